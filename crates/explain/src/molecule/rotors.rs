//! The torsions about each bond, and which of them turn.

use std::collections::BTreeMap;
use std::f64::consts::TAU;

use levelset_core::stats::median;
use levelset_core::{Matrix, Trajectory};
use rayon::prelude::*;

use super::bonds::{Forest, adjacency};
use super::geometry::measure;
use super::peptide::Peptide;
use super::wells::second_well;
use super::{Molecule, frame};
use crate::design::gram_eigenvalues;
use crate::spread::{circular_deviation, deviations, fixed_sample};

/// A torsion turns if its circular deviation is above this, in radians. At 500 K, stiff bonds stay
/// below 0.3.
const TURNS: f64 = 0.5;
/// A peptide's φ and ψ are coordinates unless they are frozen, since their wells lie close together.
const BACKBONE_TURNS: f64 = 0.15;
/// A ring may pucker if one of its torsions deviates by more than this.
const PUCKERS: f64 = 0.3;
/// Three atoms are in line if their median angle is within this of 0 or π: 25°.
const IN_LINE: f64 = 0.436;
const SPREAD_FRAMES: usize = 4000;
/// The frames in which a second well is sought.
const WELL_FRAMES: usize = 200_000;
const ANGLE_FRAMES: usize = 51;

/// A bond or a straight run of bonds, with the torsions about it. Atoms are places in the selection.
#[derive(Debug)]
pub(super) struct Pivot {
    /// The one that stands for them comes first.
    pub(super) torsions: Vec<[usize; 4]>,
    pub(super) spread: f64,
    /// The lowest atom of the ring system that it lies on.
    pub(super) ring: Option<usize>,
    pub(super) moves: bool,
    /// The standard name of the first torsion, in a peptide.
    pub(super) name: Option<String>,
    pub(super) residue: Option<String>,
    /// The share of the frames outside its main well, if it spreads little but has another.
    pub(super) second_well: Option<f64>,
    /// The equal terminal atoms at one end, which a part of a turn only swaps: 3 for a methyl group.
    pub(super) symmetry: usize,
}

#[derive(Debug, Default)]
pub(super) struct Rotors {
    pub(super) pivots: Vec<Pivot>,
    /// The bonds that turn, and the ways in which rings pucker.
    pub(super) motions: usize,
    /// The straight groups that were stepped over.
    pub(super) straight: Vec<[usize; 3]>,
}

impl Molecule {
    pub(super) fn line_test(&self) -> impl Fn(&[usize]) -> bool + Sync {
        let frames = fixed_sample(self.shapes().nrows(), ANGLE_FRAMES);
        move |three| {
            let angle = median(frames.iter().map(|&i| measure(frame(self.shapes(), i), three)));
            angle.min(TAU / 2.0 - angle) < IN_LINE
        }
    }

    pub(super) fn rotors(&self, trajectory: &Trajectory) -> Rotors {
        let count = self.featurizer.atoms().len();
        let (neighbors, in_line) = (adjacency(count, &self.bonds), self.line_test());
        let straight = |b: usize| match neighbors[b][..] {
            [a, c] => Some([a, b, c]).filter(|three| in_line(three)),
            _ => None,
        };
        let straight: Vec<Option<[usize; 3]>> = (0..count).map(straight).collect();
        let ring_bonds = Forest::new(count, &self.bonds).ring_bonds(&self.bonds);
        let systems = Forest::new(count, &ring_bonds).roots;
        let on_ring = |a: usize, b: usize| ring_bonds.binary_search(&[a.min(b), a.max(b)]).is_ok();

        let peptide = Peptide {
            trajectory,
            atoms: self.featurizer.atoms(),
            neighbors: &neighbors,
            on_ring: &on_ring,
        };
        let by_bond = |(name, atoms @ [_, b, c, _]): (String, [usize; 4])| {
            ([b.min(c), b.max(c)], (name, atoms))
        };
        let mut standard = BTreeMap::from_iter(peptide.torsions().into_iter().map(by_bond));
        let symmetry = |arms: &[usize]| {
            let is_alike = |&arm: &usize| {
                neighbors[arm].len() == 1
                    && self.featurizer.element(arm) == self.featurizer.element(arms[0])
            };
            // Two hydrogens may be the corners of a pyramid, or all that was chosen of a group.
            let is_flat = arms.len() == 2 && self.featurizer.element(arms[0]) == 8;
            if (arms.len() == 3 || is_flat) && arms.iter().all(is_alike) { arms.len() } else { 1 }
        };

        let mut pivots = Vec::new();
        let ends = (0..count).filter(|&b| straight[b].is_none());
        for (b, first) in ends.flat_map(|b| neighbors[b].iter().map(move |&first| (b, first))) {
            let (mut last, mut c) = (b, first);
            while let Some([one, _, other]) = straight[c] {
                (last, c) = (c, if one == last { other } else { one });
            }
            let arms = |end: usize, inner: usize, far: usize| -> Vec<usize> {
                let arms = neighbors[end].iter().copied().filter(|&a| a != inner && a != far);
                arms.filter(|&a| b < c && !in_line(&[a, end, far])).collect()
            };
            let (near, far) = (arms(b, first, c), arms(c, last, b));
            let pairs = near.iter().flat_map(|&a| far.iter().map(move |&d| [a, b, c, d]));
            let mut torsions: Vec<[usize; 4]> = pairs.filter(|t| t[0] != t[3]).collect();
            // By convention a torsion follows the ring, or else the heaviest atoms.
            let rank = |arm: usize, end: usize| {
                200 * usize::from(on_ring(arm, end)) + usize::from(self.featurizer.element(arm))
            };
            torsions.sort_by_key(|&[a, b, c, d]| std::cmp::Reverse(rank(a, b) + rank(d, c)));
            if !torsions.is_empty() {
                let ring = on_ring(b, first).then_some(systems[b]);
                let name =
                    standard.remove(&[b, c]).map(|(name, atoms @ [one, two, three, four])| {
                        torsions.retain(|&own| own != atoms && own != [four, three, two, one]);
                        torsions.insert(0, atoms);
                        name
                    });
                let symmetry = symmetry(&near).max(symmetry(&far));
                let residue =
                    trajectory.residues.as_ref().map(|all| all[self.featurizer.atoms()[b]].clone());
                pivots.push(Pivot {
                    torsions,
                    spread: 0.0,
                    ring,
                    moves: false,
                    name,
                    residue,
                    second_well: None,
                    symmetry,
                });
            }
        }
        let motions = self.measure_motions(&mut pivots);
        Rotors { pivots, motions, straight: straight.into_iter().flatten().collect() }
    }

    /// The torsions of a ring move together, so a ring counts its large principal components.
    fn measure_motions(&self, pivots: &mut [Pivot]) -> usize {
        let frames = fixed_sample(self.shapes().nrows(), SPREAD_FRAMES);
        let series = |atoms: &[usize; 4]| -> Vec<f64> {
            frames.iter().map(|&i| measure(frame(self.shapes(), i), atoms)).collect()
        };
        let watched = fixed_sample(self.shapes().nrows(), WELL_FRAMES);
        pivots.par_iter_mut().for_each(|pivot| {
            pivot.spread = median(pivot.torsions.iter().map(|t| circular_deviation(series(t))));
            if pivot.ring.is_some() {
                return;
            }
            if pivot.spread <= TURNS {
                let angles =
                    watched.iter().map(|&i| measure(frame(self.shapes(), i), &pivot.torsions[0]));
                pivot.second_well = second_well(&Vec::from_iter(angles));
            }
            let is_backbone = pivot
                .name
                .as_ref()
                .is_some_and(|name| name.starts_with("phi") || name.starts_with("psi"));
            pivot.moves = pivot.second_well.is_some()
                || pivot.spread > if is_backbone { BACKBONE_TURNS } else { TURNS };
        });
        let mut motions = pivots.iter().filter(|pivot| pivot.moves).count();
        let mut rings = BTreeMap::<usize, Vec<&mut Pivot>>::new();
        for pivot in pivots.iter_mut().filter(|pivot| pivot.spread > PUCKERS) {
            if let Some(ring) = pivot.ring {
                rings.entry(ring).or_default().push(pivot);
            }
        }
        for members in rings.into_values() {
            let values =
                members.iter().flat_map(|p| deviations(&series(&p.torsions[0]), Some(TAU)));
            let values = Matrix::from_shape_vec((members.len(), frames.len()), values.collect());
            let sums = gram_eigenvalues(values.expect("whole rows").view());
            let count =
                sums.iter().filter(|&&sum| sum > TURNS * TURNS * frames.len() as f64).count();
            members.into_iter().for_each(|pivot| pivot.moves = count > 0);
            motions += count;
        }
        motions
    }
}
