//! Which other cells each row visits.
//!
//! A row's neighbours in another cell lie beyond the plane halfway between that cell's centre and
//! its own. The *depth* of the visit is the distance to that plane, as a share of the row's reach
//! within its own cell. All visits up to one depth are made, and that is chosen on a sample.

use levelset_core::{Context, Result};
use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;

use super::cells::Cells;
use super::hall::Hall;
use super::kernel::at_most;
use super::space::Space;
use super::tree::{LEAF, set_bits};

/// A row may visit so many of the cells nearest to its own.
const NEAR: usize = 512;
/// Lengths are kept within this range, so that a depth is never NaN.
const LENGTHS: [f32; 2] = [1e-18, 1e18];

fn length(squared: f32) -> f32 {
    squared.max(0.0).sqrt().clamp(LENGTHS[0], LENGTHS[1])
}

pub(super) struct Planner<'a> {
    space: &'a Space<'a>,
    cells: &'a Cells,
    near: Vec<Vec<u32>>,
    /// The cell of each place.
    homes: Vec<u32>,
    reaches: Vec<f32>,
}

impl<'a> Planner<'a> {
    /// `limits` are the squared reaches of the places.
    pub fn new(space: &'a Space, cells: &'a Cells, limits: Vec<f32>, cx: &Context) -> Result<Self> {
        let mut homes = vec![0; space.len()];
        for (members, cell) in cells.members.iter().zip(0..) {
            members.iter().for_each(|&place| homes[place as usize] = cell);
        }
        let reaches = limits.into_iter().map(length).collect();
        Ok(Self { space, cells, near: cells.near(NEAR, cx)?, homes, reaches })
    }

    /// The depths of the visits of the row at `place` to `cells`.
    fn depths(&self, place: u32, cells: &[u32]) -> Vec<f32> {
        let (centres, mut row) = (&self.cells.centres, vec![0.0; self.space.dim]);
        let own = centres.row(self.homes[place as usize] as usize);
        self.space.read_about(place, own, &mut row, &mut vec![0.0; self.space.dim]);
        let depth = |&cell: &u32| {
            let (mut gap, mut along) = ([0.0; 8], [0.0; 8]);
            let axes = centres.row(cell as usize).chunks(8).zip(own.chunks(8)).zip(row.chunks(8));
            for ((other, own), row) in axes {
                for (lane, ((other, own), row)) in other.iter().zip(own).zip(row).enumerate() {
                    gap[lane] += (other - own) * (other - own);
                    along[lane] += (other - own) * row;
                }
            }
            let (gap, along): (f32, f32) = (gap.iter().sum(), along.iter().sum());
            (0.5 * gap - along) / length(gap) / self.reaches[place as usize]
        };
        cells.iter().map(depth).collect()
    }

    /// The least depth at which two places meet, which is infinite if they never do.
    pub fn meeting_depth(&self, a: u32, b: u32) -> f32 {
        let visit = |from: u32, to: u32| {
            let (near, cell) = (self.near_to(from), self.homes[to as usize]);
            match near.binary_search(&cell) {
                Ok(_) => self.depths(from, &[cell])[0],
                Err(_) => f32::INFINITY,
            }
        };
        if self.homes[a as usize] == self.homes[b as usize] {
            return f32::NEG_INFINITY;
        }
        visit(a, b).min(visit(b, a))
    }

    fn near_to(&self, place: u32) -> &[u32] {
        &self.near[self.homes[place as usize] as usize][1..]
    }

    /// For each of `budgets`, the depth at which the `places` visit so many rows on average.
    pub fn affordable_depths<const N: usize>(
        &self,
        places: &[u32],
        budgets: [usize; N],
    ) -> [f32; N] {
        let visits = places.par_iter().flat_map_iter(|&place| {
            let near = self.near_to(place);
            let sizes = near.iter().map(|&cell| self.cells.members[cell as usize].len());
            self.depths(place, near).into_iter().zip(sizes)
        });
        let mut visits: Vec<(f32, usize)> = visits.collect();
        visits.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        budgets.map(|budget| {
            let mut rows = 0;
            let beyond = visits.iter().find(|visit| {
                rows += visit.1;
                rows > budget * places.len()
            });
            beyond.map_or(f32::MAX, |visit| visit.0)
        })
    }

    /// For each cell, the places that visit it at `depth` or less.
    pub fn visitors(&self, depth: f32, cx: &Context) -> Result<Vec<Vec<u32>>> {
        let cells = (0..self.cells.len()).into_par_iter();
        let parties = cells.map_init(Hall::default, |hall, cell| {
            hall.seat(self.space, &self.cells.members[cell], self.cells.centres.row(cell));
            let parties = Arch::new().dispatch(Parties { planner: self, hall, cell, depth });
            cx.check_cancelled().map(|()| parties)
        });
        let parties: Vec<Vec<Party>> = parties.collect::<Result<_>>()?;
        let mut counts = vec![0; self.cells.len()];
        for party in parties.iter().flatten() {
            counts[party.host as usize] += party.lanes.count_ones() as usize;
        }
        let mut visitors: Vec<Vec<u32>> = counts.into_iter().map(Vec::with_capacity).collect();
        for (members, parties) in self.cells.members.iter().zip(parties) {
            for Party { host, panel, lanes } in parties {
                let places = set_bits(lanes).map(|lane| members[panel as usize * LEAF + lane]);
                visitors[host as usize].extend(places);
            }
        }
        Ok(visitors)
    }
}

/// The rows of one panel that visit the cell `host`.
struct Party {
    host: u32,
    panel: u32,
    lanes: u32,
}

/// The visits of the rows of `cell`, which are seated about its centre.
struct Parties<'a> {
    planner: &'a Planner<'a>,
    hall: &'a mut Hall,
    cell: usize,
    depth: f32,
}

impl WithSimd for Parties<'_> {
    type Output = Vec<Party>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let Self { planner, hall, cell, depth } = self;
        let (mut parties, mut allowed) = (Vec::new(), vec![[0.0; LEAF]; hall.panels()]);
        for (out, &place) in allowed.as_flattened_mut().iter_mut().zip(&planner.cells.members[cell])
        {
            *out = 2.0 * depth * planner.reaches[place as usize];
        }
        for hosts in planner.near[cell][1..].chunks(LEAF) {
            hall.admit(simd, &planner.cells.centres, hosts);
            let gaps = hall.guest_norms.map(length);
            for (panel, allowed) in allowed.iter().enumerate() {
                let (norms, taken) = (hall.norms[panel], hall.taken(panel));
                for ((squares, &host), gap) in hall.squares(simd, panel).iter().zip(hosts).zip(gaps)
                {
                    // The distance to the plane is (‖x − c′‖² − ‖x − c‖²) / (2‖c′ − c‖).
                    let mut limits = norms;
                    (0..LEAF).for_each(|lane| limits[lane] += allowed[lane] * gap);
                    let lanes = at_most(simd, squares, &limits, f32::NEG_INFINITY) & taken;
                    if lanes != 0 {
                        parties.push(Party { host, panel: panel as u32, lanes });
                    }
                }
            }
        }
        parties
    }
}
