//! Molecules: their features, their bonds, and the dictionaries of their shape.

mod align;
mod bonds;
mod cell;
mod ethanol;
mod features;
mod geometry;
mod internal;
mod portrait;
mod rotors;
mod selection;

use std::fmt::Write;

use levelset_core::{Context, Matrix, Result, Trajectory, View};
use serde::{Deserialize, Serialize};

use crate::Selected;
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
    rotors: Rotors,
    notes: Vec<String>,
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
}

fn frame(shapes: &Matrix, index: usize) -> &[f64] {
    shapes.row(index).to_slice().expect("shapes have the standard layout")
}

impl Molecule {
    /// Finds the bonds, makes molecules whole across a periodic box, and describes each frame.
    ///
    /// # Errors
    /// If the atoms asked for do not exist or are too many for the features, or atoms overlap.
    pub fn new(trajectory: &Trajectory, how: &Featurization, cx: &Context) -> Result<Self> {
        let mut notes = Vec::new();
        let (featurizer, bonds) = how.fit(trajectory, &mut notes, cx)?;
        if bonds.is_empty() {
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
        let mut molecule =
            Self { featurizer, features, shapes, bonds, rotors: Rotors::default(), notes };
        molecule.rotors = molecule.rotors();
        if let Some(first) = molecule.rotors.straight.first() {
            let others = match molecule.rotors.straight.len() - 1 {
                0 => String::new(),
                more => format!(" (as are {more} more groups)"),
            };
            let atoms = molecule.labels(first);
            molecule.notes.push(format!(
                "The atoms {atoms} are collinear{others}, so torsions step over them."
            ));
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
        });
        let mut torsions: Vec<BondTorsion> = torsions.collect();
        torsions.sort_by(|a, b| b.spread.total_cmp(&a.spread));
        torsions
    }

    /// What was left out or assumed, for the user.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    fn shapes(&self) -> &Matrix {
        self.shapes.as_ref().unwrap_or(&self.features)
    }

    fn in_file(&self, places: &[usize]) -> Vec<usize> {
        places.iter().map(|&place| self.featurizer.atoms()[place]).collect()
    }

    fn labels(&self, places: &[usize]) -> String {
        let labels = self.in_file(places).into_iter().map(|atom| self.featurizer.label(atom));
        labels.collect::<Vec<_>>().join(", ")
    }
}

/// An input for PLUMED that prints those of `selected` that have atoms, if any do.
pub fn plumed_input(selected: &[Selected]) -> Option<String> {
    let mut text =
        "# Atoms count from 1 here, and from 0 in the labels.\nUNITS LENGTH=A\n".to_owned();
    let mut labels = Vec::new();
    for function in selected {
        let Some(atoms) = &function.atoms else { continue };
        let action = ["DISTANCE", "ANGLE", "TORSION"].get(atoms.len().wrapping_sub(2))?;
        let numbers: Vec<String> = atoms.iter().map(|atom| (atom + 1).to_string()).collect();
        let _ = writeln!(text, "{}: {action} ATOMS={}", function.name, numbers.join(","));
        labels.push(function.name.as_str());
    }
    (!labels.is_empty())
        .then(|| format!("{text}PRINT ARG={} FILE=COLVAR STRIDE=1\n", labels.join(",")))
}
