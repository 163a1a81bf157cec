//! The part of each row's list that a graph keeps.

use levelset_core::Partition;
use levelset_graph::{Neighbors, components};
use rayon::prelude::*;

/// The nearest `counts[i]` neighbours of each row `i`, without a copy of the lists.
pub(super) struct Kept<'a> {
    lists: &'a Neighbors,
    counts: Vec<u32>,
}

impl<'a> Kept<'a> {
    pub(super) fn nearest(lists: &'a Neighbors, most: usize) -> Self {
        let counts = (0..lists.len()).map(|i| lists.row(i).0.len().min(most) as u32);
        Self { lists, counts: counts.collect() }
    }

    pub(super) fn within(lists: &'a Neighbors, radius: impl Fn(usize) -> f64 + Sync) -> Self {
        let count = |i: usize| {
            let (distances, radius) = (lists.row(i).1, radius(i));
            distances.iter().rposition(|&distance| distance <= radius).map_or(0, |at| at as u32 + 1)
        };
        Self { lists, counts: (0..lists.len()).into_par_iter().map(count).collect() }
    }

    fn row(&self, i: usize) -> &[u32] {
        &self.lists.row(i).0[..self.counts[i] as usize]
    }

    pub(super) fn components(&self) -> Partition {
        let n = self.counts.len();
        components(n, (0..n).flat_map(|i| self.row(i).iter().map(move |&j| (i, j as usize))))
    }

    /// All rows, with neighbours near each other in the order, so that work on the graph stays in cache.
    pub(super) fn breadth_first(&self) -> Vec<usize> {
        /// Neighbours that are fetched together, so that the cache misses of their lists overlap.
        const BATCH: usize = 1024;
        let n = self.counts.len();
        let (mut order, mut seen) = (vec![0; n + 1], vec![false; n]);
        let (mut next, mut found, mut reached) = (0, 0, Vec::new());
        for start in 0..n as u32 {
            reached.push(start);
            while !reached.is_empty() {
                for row in reached.drain(..) {
                    // Written every time, since a branch here cannot be predicted.
                    order[found] = row as usize;
                    found += usize::from(!std::mem::replace(&mut seen[row as usize], true));
                }
                while next < found && reached.len() < BATCH {
                    reached.extend_from_slice(self.row(order[next]));
                    next += 1;
                }
            }
        }
        order.truncate(n);
        order
    }

    /// The lists within each of these components, numbered by their place in it.
    pub(super) fn divided(&self, pieces: &[Vec<usize>]) -> Vec<Neighbors> {
        let mut places = vec![0; self.counts.len()];
        pieces.iter().flat_map(|rows| rows.iter().zip(0..)).for_each(|(&i, at)| places[i] = at);
        pieces.iter().map(|rows| self.lists.of_component(rows, &places, &self.counts)).collect()
    }
}
