//! Molecules: their features, their bonds, and the dictionaries of their shape.

mod align;
mod bonds;
mod cell;
mod ethanol;
mod features;
mod geometry;
mod internal;
mod peptide;
mod plumed;
mod portrait;
mod rotors;
mod selection;
mod wells;

use levelset_core::{Context, Matrix, Message, Result, Trajectory, View, message};
use serde::{Deserialize, Serialize};

use bonds::{Contacts, Forest, check_whole};
use cell::{Cell, Images};
pub use ethanol::rigid_ethanol;
pub use features::{Features, Featurization, Featurizer};
pub use internal::Family;
use rotors::Rotors;

/// A trajectory, ready to be explained, embedded or clustered.
#[derive(Debug)]
pub struct Molecule {
    featurizer: Featurizer,
    features: Matrix,
    /// The aligned coordinates, unless those are the features.
    shapes: Option<Matrix>,
    /// Between places in the selection, sorted.
    bonds: Vec<[usize; 2]>,
    /// Of all the file's atoms.
    forest: Forest,
    /// Each frame's box, turned with its shape, if one body holds several molecules.
    cells: Vec<Cell>,
    rotors: Rotors,
    notes: Vec<Message>,
}

/// How freely a bond turns.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct BondTorsion {
    /// A torsion about it, in file order from 0. The middle two atoms are the bond's, or the ends of
    /// a straight group such as an alkyne.
    pub atoms: [usize; 4],
    /// The circular standard deviation of the torsions about it, in radians.
    pub spread: f64,
    /// Whether it lies on a ring.
    pub in_ring: bool,
    /// Whether it turns, or its ring puckers.
    pub moves: bool,
    /// In a peptide, the standard name of that torsion, such as `phi_ALA2`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The residue of the bond's first atom, if the file names residues.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub residue: Option<String>,
    /// If it spreads little but has a second well, the share of the frames that lie outside the main one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub second_well: Option<f64>,
}

fn frame(shapes: &Matrix, index: usize) -> &[f64] {
    shapes.row(index).to_slice().expect("shapes have the standard layout")
}

impl Molecule {
    /// Finds the bonds, makes molecules whole across a periodic box, and describes each frame.
    ///
    /// # Errors
    /// If the atoms asked for do not exist or are too many for the features, atoms overlap, or the frames
    /// were wrapped into a box that they lack.
    pub fn new(trajectory: &Trajectory, how: &Featurization, cx: &Context) -> Result<Self> {
        let mut notes = Vec::new();
        let (featurizer, Contacts { bonds, mut close, forest }) =
            how.fit(trajectory, Images::Nearest, &mut notes, cx)?;
        close.retain(|pair| pair.iter().any(|atom| featurizer.atoms().binary_search(atom).is_ok()));
        check_whole(trajectory, &close)?;
        let joins_molecules =
            featurizer.groups().len() == 1 && forest.spans_molecules(featurizer.atoms());
        let cells = if joins_molecules { featurizer.turned_cells(trajectory) } else { Vec::new() };
        if bonds.is_empty() && !trajectory.elements.contains(&0) {
            notes.push("No two atoms are bonded; check that the positions are in ångström.".into());
        }
        let frames: Vec<usize> = (0..trajectory.positions.nrows()).collect();
        let shapes = featurizer.shapes(trajectory, &frames, cx)?;
        let (features, shapes) = match featurizer.is_cartesian() {
            true => (shapes, None),
            false => (featurizer.describe(&shapes, cx)?, Some(shapes)),
        };
        let place = |atom: usize| featurizer.atoms().binary_search(&atom).ok();
        let bonds = bonds.iter().filter_map(|&[a, b]| Some([place(a)?, place(b)?])).collect();
        let mut molecule = Self {
            featurizer,
            features,
            shapes,
            bonds,
            forest,
            cells,
            rotors: Rotors::default(),
            notes,
        };
        molecule.rotors = molecule.rotors(trajectory);
        if let Some(first) = molecule.rotors.straight.first() {
            let others = match molecule.rotors.straight.len() - 1 {
                0 => String::new(),
                more => format!(" (as are {more} more groups)"),
            };
            let atoms = molecule.labels(first);
            molecule.notes.push(message![
                "The atoms {atoms} are collinear{others}, so torsions step over them."
            ]);
        }
        Ok(molecule)
    }

    /// One row for each frame.
    pub fn features(&self) -> View<'_> {
        self.features.view()
    }

    /// What made the features, and can make them for other frames.
    pub fn featurizer(&self) -> &Featurizer {
        &self.featurizer
    }

    /// The featuriser and the features, without a copy.
    #[doc(hidden)]
    pub fn into_features(self) -> (Featurizer, Matrix) {
        (self.featurizer, self.features)
    }

    /// The atomic numbers of the chosen atoms.
    pub fn elements(&self) -> Vec<u8> {
        (0..self.featurizer.atoms().len()).map(|place| self.featurizer.element(place)).collect()
    }

    /// The chosen atoms of the first frame, for a picture. Along the first two axes few hide each
    /// other, and separate molecules stand side by side.
    #[doc(hidden)]
    pub fn portrait(&self) -> Vec<[f64; 3]> {
        portrait::portrait(frame(self.shapes(), 0), self.featurizer.groups())
    }

    /// The bonds among the chosen atoms, in file order from 0.
    pub fn bonds(&self) -> Vec<[usize; 2]> {
        self.bonds.iter().map(|bond| bond.map(|place| self.featurizer.atoms()[place])).collect()
    }

    /// The bonds that have a torsion, the freest first.
    pub fn torsions(&self) -> Vec<BondTorsion> {
        let torsions = self.rotors.pivots.iter().map(|pivot| BondTorsion {
            atoms: pivot.torsions[0].map(|place| self.featurizer.atoms()[place]),
            spread: pivot.spread,
            in_ring: pivot.ring.is_some(),
            moves: pivot.moves,
            name: pivot.name.clone(),
            residue: pivot.residue.clone(),
            second_well: pivot.second_well,
        });
        let mut torsions: Vec<BondTorsion> = torsions.collect();
        torsions.sort_by(|a, b| b.spread.total_cmp(&a.spread));
        torsions
    }

    /// What was left out or assumed, for the user.
    pub fn notes(&self) -> &[Message] {
        &self.notes
    }

    fn shapes(&self) -> &Matrix {
        self.shapes.as_ref().unwrap_or(&self.features)
    }

    /// The frame's positions of the atoms at these `places`, in their order. Within a molecule they are those of the
    /// whole molecule. Between molecules, each atom is at its image nearest to the one before.
    fn positions(&self, index: usize, places: &[usize]) -> [f64; 12] {
        let mut points = [[0.0; 3]; 4];
        points.iter_mut().zip(places).for_each(|(point, &place)| {
            *point = geometry::atom(frame(self.shapes(), index), place)
        });
        if let Some(cell) =
            self.cells.get(index).filter(|_| self.forest.spans_molecules(&self.in_file(places)))
        {
            for k in 1..places.len() {
                let step = cell.reduced(geometry::sum(points[k], -1.0, points[k - 1]));
                points[k] = geometry::sum(points[k - 1], 1.0, step);
            }
        }
        std::array::from_fn(|at| points[at / 3][at % 3])
    }

    fn in_file(&self, places: &[usize]) -> Vec<usize> {
        places.iter().map(|&place| self.featurizer.atoms()[place]).collect()
    }

    fn labels(&self, places: &[usize]) -> String {
        let labels = self.in_file(places).into_iter().map(|atom| self.featurizer.label(atom));
        labels.collect::<Vec<_>>().join(", ")
    }
}
