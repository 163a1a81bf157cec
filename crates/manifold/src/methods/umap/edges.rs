//! The edges of a block of rows, laid out with one row in each SIMD lane.

use levelset_graph::prefetch;

use super::forces::{LANES, Lanes};

/// The weakest edges pull once in so many epochs.
pub(super) const PHASES: usize = 4;

/// The epochs from one pull of an edge to the next. No pull then weighs more than 1.
pub(super) fn period(weight: f64) -> usize {
    1 << (usize::from(weight <= 0.5) + usize::from(weight <= 0.25))
}

/// A row with fewer edges than the others has some of weight 0.
#[derive(Default)]
pub(super) struct Edges {
    slots: Vec<([u32; LANES], Lanes)>,
    counts: [u32; LANES],
}

impl Edges {
    /// The edges that pull in each phase, spread evenly. Each is as much heavier as it is rarer.
    pub(super) fn in_phases<R: Iterator<Item = (u32, f64)> + Clone>(
        rows: impl Iterator<Item = R>,
    ) -> [Self; PHASES] {
        let mut phases: [Self; PHASES] = Default::default();
        for (lane, row) in rows.enumerate() {
            for every in [1, 2, PHASES] {
                for (other, weight) in row.clone().filter(|edge| period(edge.1) == every) {
                    let first = (0..every).min_by_key(|&phase| phases[phase].counts[lane]);
                    for phase in phases.iter_mut().skip(first.unwrap_or(0)).step_by(every) {
                        phase.push(lane, other, weight * every as f64);
                    }
                }
            }
        }
        phases.iter_mut().for_each(|phase| phase.slots.shrink_to_fit());
        phases
    }

    pub(super) fn push(&mut self, lane: usize, other: u32, weight: f64) {
        let slot = self.counts[lane] as usize;
        if slot == self.slots.len() {
            self.slots.push(([other; LANES], [0.0; LANES]));
        }
        (self.slots[slot].0[lane], self.slots[slot].1[lane]) = (other, weight as f32);
        self.counts[lane] += 1;
    }

    /// Each row's total weight.
    pub(super) fn strengths(&self) -> Lanes {
        std::array::from_fn(|lane| self.slots.iter().map(|slot| slot.1[lane]).sum())
    }

    /// Asks for the edges ahead of their use.
    #[inline(always)]
    pub(super) fn prefetch(&self) {
        self.slots.chunks(4).for_each(prefetch);
    }

    /// Writes each edge's far ends to `near`, a coordinate at a time. Doing this ahead of the
    /// arithmetic lets the loads overlap.
    #[inline(always)]
    pub(super) fn gather(&self, columns: &[Vec<f32>], near: &mut Vec<Lanes>) {
        near.resize(near.len().max(self.slots.len() * columns.len()), [0.0; LANES]);
        for (near, (others, _)) in near.chunks_mut(columns.len()).zip(&self.slots) {
            // Two columns share the reading and checking of an index.
            let (pairs, last) = near.as_chunks_mut::<2>();
            for ([near_x, near_y], [x, y]) in pairs.iter_mut().zip(columns.as_chunks().0) {
                let (x, y) = (&x[..], &y[..x.len()]);
                for lane in 0..LANES {
                    let other = others[lane] as usize;
                    (near_x[lane], near_y[lane]) = (x[other], y[other]);
                }
            }
            if let ([near], [.., column]) = (last, columns) {
                (0..LANES).for_each(|lane| near[lane] = column[others[lane] as usize]);
            }
        }
    }

    /// The far ends that [`gather`](Self::gather) wrote to `near`, with their weights.
    #[inline(always)]
    pub(super) fn gathered<'a>(
        &'a self,
        near: &'a [Lanes],
        dim: usize,
    ) -> impl Iterator<Item = (&'a [Lanes], &'a Lanes)> {
        near.chunks_exact(dim).zip(self.slots.iter().map(|slot| &slot.1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn over_the_phases_each_edge_pulls_with_its_own_weight() {
        let weights = [1.0, 0.125, 0.5, 0.75, 0.25, 0.375, 0.0625, 0.5];
        let phases = Edges::in_phases(std::iter::once((0..).zip(weights)));
        for (other, weight) in (0..).zip(weights) {
            let pulls = phases.iter().flat_map(|phase| &phase.slots).filter(|s| s.0[0] == other);
            assert_eq!(f64::from(pulls.map(|slot| slot.1[0]).sum::<f32>()), PHASES as f64 * weight);
        }
        assert!(phases.iter().all(|phase| (4..=5).contains(&phase.slots.len())));
    }
}
