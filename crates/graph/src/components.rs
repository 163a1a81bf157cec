//! The connected components of a graph, and the neighbours within each.

use levelset_core::Partition;
use rayon::prelude::*;

use crate::Neighbors;

const CHUNK_ROWS: usize = 512;

/// The connected components of the undirected graph on `nodes` nodes with these `edges`. They are
/// numbered by size, largest first, and then by their first node.
///
/// # Panics
/// If an edge names a node that does not exist.
pub fn components(nodes: usize, edges: impl IntoIterator<Item = (usize, usize)>) -> Partition {
    let mut parents: Vec<u32> = (0..nodes as u32).collect();
    let root = |parents: &mut [u32], mut node: usize| {
        while parents[node] as usize != node {
            parents[node] = parents[parents[node] as usize];
            node = parents[node] as usize;
        }
        node
    };
    edges.into_iter().for_each(|(a, b)| {
        let (a, b) = (root(&mut parents, a), root(&mut parents, b));
        parents[a.max(b)] = a.min(b) as u32;
    });
    let roots: Vec<usize> = (0..nodes).map(|node| root(&mut parents, node)).collect();
    let mut sizes = vec![0_usize; nodes];
    roots.iter().for_each(|&root| sizes[root] += 1);
    let mut by_size: Vec<usize> = (0..nodes).filter(|&node| sizes[node] > 0).collect();
    by_size.sort_by_key(|&root| std::cmp::Reverse(sizes[root]));
    by_size.iter().enumerate().for_each(|(number, &root)| parents[root] = number as u32);
    Partition::new(roots.iter().map(|&root| parents[root]).collect())
        .expect("each number is that of a root")
}

impl Neighbors {
    /// The nearest `counts[row]` neighbours of each of the `rows`, renumbered. Those neighbours must
    /// be among the `rows` too, and `places` gives each one's place there.
    ///
    /// # Panics
    /// If there is no such row, or it has fewer neighbours.
    #[must_use]
    #[doc(hidden)]
    pub fn of_component(&self, rows: &[usize], places: &[u32], counts: &[u32]) -> Self {
        let mut starts = vec![0; rows.len() + 1];
        (0..rows.len()).for_each(|at| starts[at + 1] = starts[at] + counts[rows[at]] as usize);
        let total = starts[rows.len()];
        let (mut indices, mut distances) = (vec![0; total], vec![0.0; total]);
        let (mut free_indices, mut free_distances) = (&mut indices[..], &mut distances[..]);
        let chunks = (0..rows.len()).step_by(CHUNK_ROWS).map(|first| {
            let span = first..rows.len().min(first + CHUNK_ROWS);
            let room = ..starts[span.end] - starts[first];
            let parts = free_indices.split_off_mut(room).zip(free_distances.split_off_mut(room));
            (span, parts.expect("the rows cover the entries"))
        });
        chunks.collect::<Vec<_>>().into_par_iter().for_each(|(span, (indices, distances))| {
            let own =
                |at: usize| starts[at] - starts[span.start]..starts[at + 1] - starts[span.start];
            // A loop that only copies keeps many reads of far rows under way at once.
            for at in span.clone() {
                let (near, lengths) = self.row(rows[at]);
                indices[own(at)].copy_from_slice(&near[..own(at).len()]);
                distances[own(at)].copy_from_slice(&lengths[..own(at).len()]);
            }
            indices.iter_mut().for_each(|j| *j = places[*j as usize]);
            for at in span.clone() {
                let (mut rest, lengths) = (&mut indices[own(at)], &distances[own(at)]);
                if lengths.is_sorted_by(|a, b| a < b) {
                    continue;
                }
                for ties in lengths.chunk_by(|a, b| a == b) {
                    rest.split_off_mut(..ties.len()).expect("each has an index").sort_unstable();
                }
            }
        });
        Self { starts, indices, distances, points: rows.len() }
    }
}
