//! A smaller graph with about the same lowest eigenvectors, whose nodes are clumps of rows.

use levelset_core::{Csr, Matrix, Result};
use ndarray::Axis;
use rayon::prelude::*;

const FREE: u32 = u32::MAX;
/// The steps of a random walk that smooth over the borders of the clumps.
const SMOOTHING: usize = 4;

pub(super) struct Coarse {
    /// The total weight between two clumps, and on the diagonal that within one.
    pub(super) graph: Csr,
    /// The clump of each row.
    clumps: Vec<u32>,
}

impl Coarse {
    /// A row founds a clump with its strong neighbours if they are all free. Each row that is left
    /// joins the clump that it is most strongly tied to.
    pub(super) fn new(fine: &Csr) -> Result<Self> {
        let n = fine.shape().0;
        let others = |i: usize| fine.entries(i).filter(move |edge| edge.0 != i);
        let (mut founded, mut count) = (vec![FREE; n], 0);
        for i in 0..n {
            if founded[i] != FREE {
                continue;
            }
            let strongest = others(i).fold(0.0, |most, edge| edge.1.max(most));
            let strong = others(i).filter(|edge| 2.0 * edge.1 >= strongest).map(|edge| edge.0);
            if strong.clone().all(|j| founded[j] == FREE) {
                strong.chain([i]).for_each(|j| founded[j] = count);
                count += 1;
            }
        }
        let clump = |i: usize| {
            let ties = others(i).filter(|edge| founded[edge.0] != FREE);
            let strongest = || ties.max_by(|a, b| a.1.total_cmp(&b.1)).expect("one was not free");
            founded[if founded[i] == FREE { strongest().0 } else { i }]
        };
        let clumps: Vec<u32> = (0..n).into_par_iter().map(clump).collect();
        let mut members = vec![Vec::new(); count as usize];
        clumps.iter().enumerate().for_each(|(i, &clump)| members[clump as usize].push(i));
        // Entries in one column are summed.
        let graph = Csr::from_rows(members.len(), members.len(), |clump, row| {
            let edges = members[clump].iter().flat_map(|&i| fine.entries(i));
            row.extend(edges.map(|(j, weight)| (clumps[j], weight)));
        })?;
        Ok(Self { graph, clumps })
    }

    /// Carries `values`, which have a row for each clump, to the rows of the `fine` graph.
    pub(super) fn spread(&self, values: &Matrix, fine: &Csr) -> Matrix {
        let shape = (self.clumps.len(), values.ncols());
        let mut spread =
            Matrix::from_shape_fn(shape, |(i, k)| values[[self.clumps[i] as usize, k]]);
        let mut next = spread.clone();
        for _ in 0..SMOOTHING {
            let rows = next.axis_iter_mut(Axis(0)).into_par_iter().enumerate();
            rows.with_min_len(1024).for_each(|(i, mut row)| {
                let total: f64 = fine.row(i).1.iter().sum();
                for (k, out) in row.iter_mut().enumerate() {
                    let around: f64 = fine.entries(i).map(|(j, w)| w * spread[[j, k]]).sum();
                    *out = 0.25 * spread[[i, k]] + 0.75 * around / total;
                }
            });
            std::mem::swap(&mut spread, &mut next);
        }
        spread
    }
}

#[cfg(test)]
mod tests {
    use std::f64::consts::TAU;

    use super::*;

    #[test]
    fn the_clumps_of_a_ring_keep_its_weight_and_carry_a_wave_back() {
        let n = 3000;
        let ring = Csr::from_rows(n, n, |i, row| {
            row.extend([1, 2, n - 2, n - 1].map(|step| (((i + step) % n) as u32, 1.0)));
        })
        .unwrap();
        let coarse = Coarse::new(&ring).unwrap();
        let clumps = coarse.graph.shape().0;
        let weight: f64 = (0..clumps).flat_map(|i| coarse.graph.row(i).1).sum();
        assert_eq!((clumps, weight), (n / 5, 4.0 * n as f64));
        let wave =
            |n: usize| Matrix::from_shape_fn((n, 1), |(i, _)| (TAU * i as f64 / n as f64).sin());
        // Without smoothing, a row at the end of a clump would be off by two steps of the wave.
        let miss = coarse.spread(&wave(clumps), &ring) - wave(n);
        assert!(miss.iter().all(|miss| miss.abs() < 0.2 * TAU / n as f64));
    }
}
