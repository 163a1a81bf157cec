//! Frames as rows of numbers that do not depend on where the molecule is, or how it is turned.

use std::collections::BTreeMap;
use std::fmt;

use derive_setters::Setters;
use levelset_core::batch::{check_finite, fill_rows};
use levelset_core::small::dot;
use levelset_core::{
    Context, Error, Matrix, Message, Result, Setting, Trajectory, element, message,
};
use levelset_optim::PrincipalAxes;
use ndarray::Axis;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::align::align;
use super::bonds::{Contacts, Forest, check_whole, perceive, position};
use super::cell::{Cell, Images};
use super::geometry::{Point, gradient, measure, scatter, sum};
use super::selection::{ranges, select, with_atoms};
use crate::spread::fixed_sample;

/// The frames that the mean shape and the principal axes come from.
const FITTED_FRAMES: usize = 1000;
const ALIGNMENT_PASSES: usize = 4;
const PRINCIPAL_AXES: usize = 50;
/// A smaller molecule has no torsion, and counts as solvent beside a larger one.
const LEAST_SOLUTE: usize = 4;
/// A smaller molecule is held whole, even if only some of its atoms are chosen.
const LEAST_POLYMER: usize = 100;
const MOST_ATOMS_FOR_DISTANCES: usize = 200;
const MOST_ATOMS_FOR_ANGLES: usize = 30;
/// 4 GB.
const MOST_NUMBERS: usize = 500_000_000;

/// What describes a frame.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Features {
    /// The atoms' coordinates, with each molecule centred and turned onto its mean shape.
    #[default]
    Aligned,
    /// The same with all the atoms as one body, which keeps how molecules lie to each other.
    AlignedTogether,
    /// The distances between all pairs of up to 200 atoms. Mirror images look the same.
    Distances,
    /// The first 50 principal components of the angles of all triangles of up to 30 atoms, as in
    /// Koelle et al. Mirror images look the same.
    Angles,
}

impl fmt::Display for Features {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Aligned => "aligned coordinates",
            Self::AlignedTogether => "jointly aligned coordinates",
            Self::Distances => "pairwise distances",
            Self::Angles => "principal components of the angles",
        })
    }
}

/// How a trajectory becomes a table.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, Setters)]
#[serde(default)]
#[non_exhaustive]
#[setters(prefix = "with_")]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct Featurization {
    /// `all`, `heavy`, `protein`, `backbone`, residues such as `resid 10-20`, or a list of indices from 0, ranges, and
    /// names of atoms, residues or elements: `0-8,12,CA,LIG`. Two of these can be joined by `and`.
    #[setters(skip)]
    #[cfg_attr(feature = "cli", arg(long, default_value_t = Self::default().atoms, value_name = "WHICH", help_heading = "Trajectories"))]
    pub atoms: String,
    /// What describes a frame.
    #[cfg_attr(feature = "cli", arg(long, default_value_t = Self::default().features, value_enum, help_heading = "Trajectories"))]
    pub features: Features,
}

impl Default for Featurization {
    fn default() -> Self {
        Self { atoms: "all".into(), features: Features::default() }
    }
}

/// A fitted [`Featurization`], which maps any frames of the same atoms to the same columns.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Featurizer {
    features: Features,
    /// Of all the atoms in the file.
    elements: Vec<u8>,
    atoms: Vec<usize>,
    /// In turn, the second atom of each moves to its image nearest to the first.
    links: Vec<[usize; 2]>,
    #[serde(default)]
    images: Images,
    /// The bodies that are aligned, as places in `atoms`.
    groups: Vec<Vec<usize>>,
    /// The mean shape.
    reference: Vec<f64>,
    /// The principal axes of the angles.
    axes: Vec<Vec<f64>>,
}

impl fmt::Display for Featurizer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the {} of atoms {}", self.features, ranges(&self.atoms))
    }
}

impl Featurization {
    /// Sets [`atoms`](Self::atoms).
    #[must_use]
    pub fn with_atoms(mut self, atoms: impl Into<String>) -> Self {
        self.atoms = atoms.into();
        self
    }

    /// From the `first` frame, the atoms whose positions a [`Molecule`](super::Molecule) needs: the chosen ones that
    /// it keeps, and those through which they are bonded to each other.
    ///
    /// # Errors
    /// If the atoms asked for do not exist.
    pub fn needed_atoms(&self, first: &Trajectory, cx: &Context) -> Result<Vec<usize>> {
        first.check()?;
        let (mut atoms, forest) =
            (select(first, &self.atoms)?, perceive(first, &[], Images::Nearest, cx)?.forest);
        self.keep_solutes(&mut atoms, &first.elements, &forest);
        let (mut sizes, mut is_needed) =
            (vec![0; forest.roots.len()], vec![false; forest.roots.len()]);
        forest.roots.iter().for_each(|&root| sizes[root] += 1);
        for mut atom in atoms {
            while !std::mem::replace(&mut is_needed[atom], true) {
                atom = forest.parents[atom];
            }
        }
        let is_whole = |root: usize| is_needed[root] && sizes[root] < LEAST_POLYMER;
        Ok((0..sizes.len())
            .filter(|&atom| is_needed[atom] || is_whole(forest.roots[atom]))
            .collect())
    }

    /// If molecules are aligned each on its own, it leaves the solvent out of `atoms`, and gives how many went.
    fn keep_solutes(
        &self,
        atoms: &mut Vec<usize>,
        elements: &[u8],
        forest: &Forest,
    ) -> Option<usize> {
        // Three sites or beads count as one atom, so that no model of water is a solute.
        let mut thirds = vec![0; elements.len()];
        forest
            .roots
            .iter()
            .zip(elements)
            .for_each(|(&root, &z)| thirds[root] += if z > 0 { 3 } else { 1 });
        let is_solute = |atom: &usize| thirds[forest.roots[*atom]] >= 3 * LEAST_SOLUTE;
        let count = atoms.len();
        (self.features == Features::Aligned && atoms.iter().any(is_solute)).then(|| {
            atoms.retain(is_solute);
            count - atoms.len()
        })
    }

    /// The featuriser, and the contacts among the atoms that are held.
    pub(super) fn fit(
        &self,
        trajectory: &Trajectory,
        images: Images,
        notes: &mut Vec<Message>,
        cx: &Context,
    ) -> Result<(Featurizer, Contacts)> {
        trajectory.check()?;
        let mut atoms = select(trajectory, &self.atoms)?;
        let contacts = perceive(trajectory, &atoms, images, cx)?;
        let forest = &contacts.forest;
        let together = || Setting::new("features").at("aligned-together");
        let left_out = self.keep_solutes(&mut atoms, &trajectory.elements, forest);
        let apart = left_out.is_some();
        if let Some(small @ 1..) = left_out {
            notes.push(message![
                "Left out {small} atoms in molecules of under {LEAST_SOLUTE} atoms, such as water \
                 and ions",
                message!["; ", together(), " keeps them"].offered(),
                "."
            ]);
        }
        let mut bodies = BTreeMap::<usize, Vec<usize>>::new();
        for (place, &atom) in atoms.iter().enumerate() {
            bodies.entry(if apart { forest.roots[atom] } else { 0 }).or_default().push(place);
        }
        if bodies.len() > 1 {
            let cures = message![
                "; ",
                together(),
                " keeps how they lie to each other, and ",
                Setting::new("atoms"),
                " picks one"
            ];
            let count = bodies.len();
            notes.push(message![
                "Aligned each of {count} molecules on its own",
                cures.offered(),
                "."
            ]);
        }
        let mut featurizer = Featurizer {
            features: self.features,
            elements: trajectory.elements.clone(),
            links: links(forest, &atoms),
            images,
            reference: vec![0.0; 3 * atoms.len()],
            groups: bodies.into_values().collect(),
            axes: Vec::new(),
            atoms,
        };
        featurizer.check(trajectory)?;
        let frames = fixed_sample(trajectory.positions.nrows(), FITTED_FRAMES);
        let mut sample = featurizer.shapes(trajectory, &frames, cx)?;
        featurizer.reference = sample.row(0).to_vec();
        for _ in 0..ALIGNMENT_PASSES {
            sample = featurizer.shapes(trajectory, &frames, cx)?;
            featurizer.reference = (sample.sum_axis(Axis(0)) / frames.len() as f64).to_vec();
        }
        if self.features == Features::Angles {
            featurizer.axes = axes_of_angles(featurizer.describe(&sample, cx)?, cx)?;
        }
        Ok((featurizer, contacts))
    }
}

/// The bonds of the trees that hold `atoms`. Each further molecule goes beside the first.
fn links(forest: &Forest, atoms: &[usize]) -> Vec<[usize; 2]> {
    let mut is_needed = vec![false; forest.roots.len()];
    atoms.iter().for_each(|&atom| is_needed[forest.roots[atom]] = true);
    let needed = || forest.order.iter().copied().filter(|&atom| is_needed[forest.roots[atom]]);
    let first = needed().next().unwrap_or(0);
    let anchor = |atom: usize| Some(forest.parents[atom]).filter(|&parent| parent != atom);
    needed().map(|atom| [anchor(atom).unwrap_or(first), atom]).collect()
}

/// The unit vectors along which the angles `x` vary most.
fn axes_of_angles(mut x: Matrix, cx: &Context) -> Result<Vec<Vec<f64>>> {
    x -= &(x.sum_axis(Axis(0)) / x.nrows() as f64);
    // With more angles than frames the transpose is cheaper. For each of its axes u, xᵀu is an axis of x.
    let is_wide = x.ncols() > x.nrows();
    let found = PrincipalAxes::about_origin(if is_wide { x.t() } else { x.view() }, cx)?;
    // The angles of a triangle sum to π, so many directions have no variance, and no definite axis.
    let leading = found.leading(found.rank(1e-10).clamp(1, PRINCIPAL_AXES));
    let axes = if is_wide { cx.product(x.t(), leading)? } else { leading.to_owned() };
    let unit = |axis: ndarray::ArrayView1<f64>| (&axis / axis.dot(&axis).sqrt().max(1e-6)).to_vec();
    Ok(axes.columns().into_iter().map(unit).collect())
}

impl Featurizer {
    /// The atoms that it reads, in file order from 0.
    pub fn atoms(&self) -> &[usize] {
        &self.atoms
    }

    /// The atoms whose positions it needs, in no order.
    pub fn needed_atoms(&self) -> Vec<usize> {
        [&self.atoms, self.links.as_flattened()].concat()
    }

    /// What describes a frame.
    pub fn features(&self) -> Features {
        self.features
    }

    /// One row for each frame. Molecules are first made whole across a periodic box.
    ///
    /// # Errors
    /// If the trajectory has other atoms than the one that this was fitted to.
    pub fn apply(&self, trajectory: &Trajectory, cx: &Context) -> Result<Matrix> {
        trajectory.check()?;
        self.check(trajectory)?;
        let frames: Vec<usize> = (0..trajectory.positions.nrows()).collect();
        let shapes = self.shapes(trajectory, &frames, cx)?;
        if self.is_cartesian() { Ok(shapes) } else { self.describe(&shapes, cx) }
    }

    /// Fails if the frames were wrapped into a periodic box that they lack, so that they cannot be made whole.
    ///
    /// # Errors
    /// Also as [`apply`](Self::apply).
    pub fn check_whole(&self, trajectory: &Trajectory) -> Result<()> {
        trajectory.check()?;
        self.check(trajectory).and_then(|()| check_whole(trajectory, &self.links))
    }

    /// Fails unless fitting these atoms and features to `trajectory` gives this again, up to rounding.
    /// A stored featuriser could otherwise map frames to any points that its author liked.
    ///
    /// # Errors
    /// Also as [`apply`](Self::apply).
    #[doc(hidden)]
    pub fn confirm(&self, trajectory: &Trajectory, cx: &Context) -> Result<()> {
        self.check(trajectory)?;
        let how = Featurization { atoms: ranges(&self.atoms), features: self.features };
        let (fresh, _) = how.fit(trajectory, self.images, &mut Vec::new(), cx)?;
        let overlap = |a: &[Vec<f64>], b: &[Vec<f64>]| -> f64 {
            a.iter().flat_map(|a| b.iter().map(|b| dot(a, b).powi(2))).sum()
        };
        // ‖AᵀA − BᵀB‖², which the signs of the axes do not affect.
        let (a, b) = (&self.axes[..], &fresh.axes[..]);
        let is_same = (&self.atoms, &self.links, &self.groups)
            == (&fresh.atoms, &fresh.links, &fresh.groups)
            && self.reference.iter().zip(&fresh.reference).all(|(a, b)| (a - b).abs() <= 1e-9)
            && a.len() == b.len()
            && (overlap(a, a) + overlap(b, b) - 2.0 * overlap(a, b)).abs() <= 1e-11;
        let fault = "the stored features were not fitted to this trajectory";
        is_same.then_some(()).ok_or_else(|| Error::input(fault))
    }

    /// The name of each column.
    pub fn names(&self) -> Vec<String> {
        let label = |place: usize| self.label(self.atoms[place]);
        match self.features {
            Features::Angles => (1..=self.axes.len()).map(|k| format!("angles_{k}")).collect(),
            Features::Distances => self
                .terms()
                .iter()
                .map(|pair| format!("{}_{}", label(pair[0]), label(pair[1])))
                .collect(),
            _ => (0..3 * self.atoms.len())
                .map(|column| format!("{}_{}", label(column / 3), ["x", "y", "z"][column % 3]))
                .collect(),
        }
    }

    /// An atom's symbol and its index in the file, such as `C4`.
    #[doc(hidden)]
    pub fn label(&self, atom: usize) -> String {
        format!("{}{atom}", element::symbol(self.elements.get(atom).copied().unwrap_or(0)))
    }

    pub(super) fn is_cartesian(&self) -> bool {
        matches!(self.features, Features::Aligned | Features::AlignedTogether)
    }

    pub(super) fn groups(&self) -> &[Vec<usize>] {
        &self.groups
    }

    pub(super) fn element(&self, place: usize) -> u8 {
        self.elements[self.atoms[place]]
    }

    /// It may have been read from a file, so nothing about it is taken for granted.
    fn check(&self, trajectory: &Trajectory) -> Result<()> {
        let (ours, theirs) = (&self.elements, &trajectory.elements);
        if ours != theirs {
            let first = ours.iter().zip(theirs).take_while(|(a, b)| a == b).count();
            return Err(Error::input(format!(
                "the trajectory's {} atoms are not the {} that the features were made for: they \
                 differ from atom {first} on; give the same atoms in the same order",
                theirs.len(),
                ours.len()
            )));
        }
        let count = self.atoms.len();
        let (least, most, width) = match self.features {
            Features::Distances => (2, MOST_ATOMS_FOR_DISTANCES, count * count / 2),
            Features::Angles => (3, MOST_ATOMS_FOR_ANGLES, 3 * count),
            _ => (2, MOST_NUMBERS, 3 * count),
        };
        if count < least {
            return Err(Error::parameter(
                "the number of atoms",
                count,
                format!("at least {least}"),
            ));
        }
        if count > most || width * trajectory.positions.nrows() > MOST_NUMBERS {
            return Err(Error::input(message![
                "these features of {count} atoms are too many (the limits are {most} atoms and \
                 {MOST_NUMBERS} numbers); choose fewer",
                with_atoms(),
                message![", or use ", Setting::new("features").at("aligned")].offered()
            ]));
        }
        let is_sound = self.atoms.iter().chain(self.links.as_flattened()).all(|&a| a < ours.len())
            && self.groups.iter().flatten().all(|&place| place < count)
            && self.reference.len() == 3 * count
            && self.axes.len() <= PRINCIPAL_AXES
            && self.axes.first().is_none_or(|first| {
                first.len() == self.terms().len()
                    && self.axes.iter().all(|a| a.len() == first.len())
            });
        if !is_sound {
            return Err(Error::input("the stored features are damaged"));
        }
        match self.needed_atoms().into_iter().find(|&atom| trajectory.place(atom).is_none()) {
            Some(atom) => Err(Error::input(message![
                "atom {atom} is bonded in most frames, but not in the first, so it was not read; name the atoms",
                with_atoms()
            ])),
            None => Ok(()),
        }
    }

    /// The chosen atoms in these frames, made whole and aligned.
    pub(super) fn shapes(
        &self,
        trajectory: &Trajectory,
        frames: &[usize],
        cx: &Context,
    ) -> Result<Matrix> {
        frames
            .iter()
            .try_for_each(|&frame| Cell::of(trajectory, frame, Images::InBox).map(drop))?;
        let (shape, scratch) =
            ((frames.len(), self.reference.len()), || vec![[0.0; 3]; self.elements.len()]);
        let cx = &if frames.len() > FITTED_FRAMES { cx.clone() } else { cx.silent() };
        let shapes = fill_rows(shape, "aligning frames", cx, scratch, |whole, i, out| {
            self.shape(trajectory, frames[i], whole, out);
        })?;
        check_finite("the aligned trajectory", shapes.view()).map(|()| shapes)
    }

    /// Writes one frame's shape to `out`, and returns the rotation of its last body. `whole` is room for every atom.
    fn shape(
        &self,
        trajectory: &Trajectory,
        frame: usize,
        whole: &mut [Point],
        out: &mut [f64],
    ) -> [Point; 3] {
        let at = |atom: usize| position(trajectory, frame, atom);
        self.atoms.iter().chain(self.links.as_flattened()).for_each(|&a| whole[a] = at(a));
        if let Some(cell) =
            Cell::sides(trajectory, frame).and_then(|sides| Cell::new(sides, self.images))
        {
            for &[from, to] in &self.links {
                whole[to] = sum(whole[from], 1.0, cell.reduced(sum(at(to), -1.0, at(from))));
            }
        }
        for (out, &atom) in out.chunks_exact_mut(3).zip(&self.atoms) {
            out.copy_from_slice(&whole[atom]);
        }
        self.groups.iter().fold([[0.0; 3]; 3], |_, group| align(out, group, &self.reference))
    }

    /// Each frame's box, turned as its one body is. There are none without a box.
    pub(super) fn turned_cells(&self, trajectory: &Trajectory) -> Vec<Cell> {
        let scratch = || (vec![[0.0; 3]; self.elements.len()], self.reference.clone());
        let turned = |(whole, out): &mut (Vec<Point>, Vec<f64>), frame: usize| {
            let (sides, rotation) =
                (Cell::sides(trajectory, frame)?, self.shape(trajectory, frame, whole, out));
            Cell::new(sides.map(|side| rotation.map(|row| dot(&row, &side))), Images::Nearest)
        };
        let cells = (0..trajectory.positions.nrows()).into_par_iter().map_init(scratch, turned);
        cells.collect::<Option<_>>().unwrap_or_default()
    }

    /// The atoms of each distance or angle.
    pub(super) fn terms(&self) -> Vec<Vec<usize>> {
        let count = self.atoms.len();
        let pairs = (0..count).flat_map(|a| (a + 1..count).map(move |b| (a, b)));
        let corners =
            |(a, c)| (0..count).filter(move |&b| b != a && b != c).map(move |b| vec![a, b, c]);
        match self.features {
            Features::Distances => pairs.map(|(a, b)| vec![a, b]).collect(),
            Features::Angles => pairs.flat_map(corners).collect(),
            _ => Vec::new(),
        }
    }

    /// The distances or angles of `shapes`, on the principal axes if there are any.
    pub(super) fn describe(&self, shapes: &Matrix, cx: &Context) -> Result<Matrix> {
        let terms = self.terms();
        let width = if self.axes.is_empty() { terms.len() } else { self.axes.len() };
        fill_rows((shapes.nrows(), width), "describing frames", cx, Vec::new, |measured, i, out| {
            let frame = super::frame(shapes, i);
            measured.clear();
            measured.extend(terms.iter().map(|atoms| measure(frame, atoms)));
            if self.axes.is_empty() {
                out.copy_from_slice(measured);
            }
            out.iter_mut().zip(&self.axes).for_each(|(out, axis)| *out = dot(axis, measured));
        })
    }

    /// The derivatives of [`describe`](Self::describe) with respect to one frame's coordinates.
    pub(super) fn jacobian(&self, frame: &[f64], terms: &[Vec<usize>]) -> Matrix {
        let rows = if self.axes.is_empty() { terms.len() } else { self.axes.len() };
        let mut entries = vec![0.0; rows * frame.len()];
        for (term, atoms) in terms.iter().enumerate() {
            let found = gradient(frame, atoms);
            if self.axes.is_empty() {
                scatter(&found, atoms, 1.0, &mut entries[term * frame.len()..]);
            }
            for (row, axis) in entries.chunks_exact_mut(frame.len()).zip(&self.axes) {
                scatter(&found, atoms, axis[term], row);
            }
        }
        Matrix::from_shape_vec((rows, frame.len()), entries).expect("whole rows")
    }
}
