//! Which atoms are bonded, and the molecules and rings that they form.

use levelset_core::element::covalent_radius;
use levelset_core::stats::median;
use levelset_core::{Context, Error, Result, Row, Trajectory, View, message};
use levelset_graph::NeighborSearch;

use rayon::prelude::*;

use super::cell::{Cell, Images};
use super::geometry::{Point, length, sum};
use crate::spread::fixed_sample;

/// Atoms are bonded if their median distance is below this many times the sum of their radii.
const REACH: f64 = 1.25;
/// The frames that the median is taken over, and those of them in which close pairs are sought.
const FRAMES: usize = 51;
const SEARCHED_FRAMES: usize = 5;
/// In ångström: more than a hopping proton moves, and less than the side of a periodic box.
const LEAP: f64 = 6.0;

pub(super) fn position(trajectory: &Trajectory, frame: usize, atom: usize) -> Point {
    let place = trajectory.place(atom).expect("only atoms that are held are looked at");
    [0, 1, 2].map(|axis| trajectory.positions[[frame, 3 * place + axis]])
}

/// The pairs of `atoms` within `radius` in one frame, across the box too.
fn close_pairs(
    trajectory: &Trajectory,
    atoms: &[usize],
    frame: usize,
    radius: f64,
    images: Images,
    cx: &Context,
) -> Result<Vec<[usize; 2]>> {
    let (cell, mut owners) = (Cell::of(trajectory, frame, images)?, atoms.to_vec());
    let mut points =
        Vec::from_iter(atoms.iter().map(|&atom| cell.in_box(position(trajectory, frame, atom))));
    for (at, &atom) in atoms.iter().enumerate() {
        points.extend(cell.images(points[at], radius));
        owners.resize(points.len(), atom);
    }
    let points = View::from_shape((points.len(), 3), points.as_flattened()).expect("whole points");
    let lists = NeighborSearch::default().within(points.into(), radius, &cx.silent())?.neighbors;
    Ok(lists.pairs().map(|(a, b)| [owners[a], owners[b]]).filter(|[a, b]| a < b).collect())
}

/// Pairs of atoms, sorted, each with its lower atom first.
pub(super) struct Contacts {
    pub(super) bonds: Vec<[usize; 2]>,
    /// Those that are close in some frame, bonded or not.
    pub(super) close: Vec<[usize; 2]>,
    /// The molecules that the bonds make.
    pub(super) forest: Forest,
}

/// Fails if, without a box, one of the `pairs` leaps from a bond's length to far apart between two frames.
pub(super) fn check_whole(trajectory: &Trajectory, pairs: &[[usize; 2]]) -> Result<()> {
    if trajectory.cells.is_some() {
        return Ok(());
    }
    let distance = |frame: usize, pair: [usize; 2]| {
        let [from, to] = pair.map(|atom| position(trajectory, frame, atom));
        length(sum(to, -1.0, from))
    };
    let bond = |pair: [usize; 2]| {
        pair.iter().map(|&atom| REACH * covalent_radius(trajectory.elements[atom])).sum::<f64>()
    };
    let frames = trajectory.positions.nrows();
    let leap = (0..frames).into_par_iter().find_map_first(|frame| {
        let is_bonded_beside = |pair| {
            [frame.wrapping_sub(1), frame + 1]
                .iter()
                .any(|&other| other < frames && distance(other, pair) < bond(pair))
        };
        pairs
            .iter()
            .find(|&&pair| distance(frame, pair) > LEAP && is_bonded_beside(pair))
            .map(|&pair| (frame, pair))
    });
    let Some((frame, [a, b])) = leap else { return Ok(()) };
    let length = distance(frame, [a, b]);
    Err(Error::input(message![
        "the bonded atoms {a} and {b} are {length:.1} Å apart in frame ",
        Row(frame),
        " (counting from 0), as if wrapped into a periodic box, but the file has none; save the \
         frames with their box, or with the molecules made whole"
    ]))
}

/// The topology's bonds among the atoms that are held or, without one, those that their distances show. Two of the
/// `chosen` atoms, which are in order, may not overlap.
pub(super) fn perceive(
    trajectory: &Trajectory,
    chosen: &[usize],
    images: Images,
    cx: &Context,
) -> Result<Contacts> {
    let contacts = |bonds: Vec<_>, close| Contacts {
        forest: Forest::new(trajectory.elements.len(), &bonds),
        bonds,
        close,
    };
    if let Some(listed) = &trajectory.bonds {
        let held =
            listed.iter().filter(|bond| bond.iter().all(|&atom| trajectory.place(atom).is_some()));
        let mut bonds = Vec::from_iter(held.map(|&[a, b]| [a.min(b), a.max(b)]));
        bonds.sort_unstable();
        bonds.dedup();
        return Ok(contacts(bonds.clone(), bonds));
    }
    let mut atoms = trajectory.held();
    atoms.retain(|&atom| trajectory.elements[atom] > 0);
    let radii: Vec<f64> = trajectory.elements.iter().map(|&z| REACH * covalent_radius(z)).collect();
    let frames = fixed_sample(trajectory.positions.nrows(), FRAMES);
    let radius = 2.0 * atoms.iter().map(|&atom| radii[atom]).fold(0.0, f64::max);
    let mut pairs = Vec::new();
    for &frame in
        frames.iter().step_by(frames.len().div_ceil(SEARCHED_FRAMES)).filter(|_| atoms.len() > 1)
    {
        pairs.extend(close_pairs(trajectory, &atoms, frame, radius, images, cx)?);
    }
    pairs.sort_unstable();
    pairs.dedup();
    let cells: Vec<Cell> =
        frames.iter().map(|&f| Cell::of(trajectory, f, images)).collect::<Result<_>>()?;
    let mut bonds = Vec::new();
    for &[a, b] in &pairs {
        let distance = median(frames.iter().zip(&cells).map(|(&frame, cell)| {
            let [from, to] = [a, b].map(|atom| position(trajectory, frame, atom));
            length(cell.reduced(sum(to, -1.0, from)))
        }));
        let overlap = distance < 0.3 * (radii[a] + radii[b]);
        if overlap && [a, b].iter().all(|atom| chosen.binary_search(atom).is_ok()) {
            return Err(Error::input(format!(
                "atoms {a} and {b} (counting from 0) are {distance:.3} Å apart in most frames, which \
                 no bond is; give the positions in ångström, and each atom once"
            )));
        }
        bonds.extend((!overlap && distance < radii[a] + radii[b]).then_some([a, b]));
    }
    Ok(contacts(bonds, pairs))
}

pub(super) fn adjacency(atoms: usize, bonds: &[[usize; 2]]) -> Vec<Vec<usize>> {
    let mut neighbors = vec![Vec::new(); atoms];
    for &[a, b] in bonds {
        neighbors[a].push(b);
        neighbors[b].push(a);
    }
    neighbors
}

/// A spanning tree of each molecule.
#[derive(Debug)]
pub(super) struct Forest {
    /// Every atom after its parent, one molecule after another.
    pub(super) order: Vec<usize>,
    /// A root is its own parent.
    pub(super) parents: Vec<usize>,
    /// The lowest atom of each atom's molecule.
    pub(super) roots: Vec<usize>,
    depths: Vec<usize>,
}

impl Forest {
    pub(super) fn new(atoms: usize, bonds: &[[usize; 2]]) -> Self {
        let neighbors = adjacency(atoms, bonds);
        let (mut order, mut depths) = (Vec::new(), vec![usize::MAX; atoms]);
        let (mut parents, mut roots): (Vec<usize>, Vec<usize>) = (0..atoms).map(|a| (a, a)).unzip();
        for root in 0..atoms {
            let mut next = order.len();
            if depths[root] == usize::MAX {
                depths[root] = 0;
                order.push(root);
            }
            while let Some(&atom) = order.get(next) {
                next += 1;
                for &other in &neighbors[atom] {
                    if depths[other] == usize::MAX {
                        (parents[other], roots[other], depths[other]) =
                            (atom, root, depths[atom] + 1);
                        order.push(other);
                    }
                }
            }
        }
        Self { order, parents, roots, depths }
    }

    pub(super) fn spans_molecules(&self, atoms: &[usize]) -> bool {
        atoms.iter().any(|&atom| self.roots[atom] != self.roots[atoms[0]])
    }

    /// The bonds that lie on a ring, sorted.
    pub(super) fn ring_bonds(&self, bonds: &[[usize; 2]]) -> Vec<[usize; 2]> {
        let mut rings = std::collections::BTreeSet::new();
        for &[mut a, mut b] in bonds {
            if self.parents[a] == b || self.parents[b] == a {
                continue;
            }
            rings.insert([a, b]);
            while a != b {
                let deeper = if self.depths[a] >= self.depths[b] { &mut a } else { &mut b };
                let parent = self.parents[*deeper];
                rings.insert([parent.min(*deeper), parent.max(*deeper)]);
                *deeper = parent;
            }
        }
        rings.into_iter().collect()
    }
}
