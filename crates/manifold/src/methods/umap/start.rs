//! Where the layout starts: eigenvectors of the symmetric Laplacian, stretched over a cube.

use levelset_core::{Context, Csr, Matrix, Result, Seed, Solver, View};
use levelset_optim::{SparseEigenproblem, SparseEigensolver};
use ndarray::Axis;
use rayon::prelude::*;

use super::Piece;
use super::coarse::Coarse;

const SIDE: f64 = 10.0;
/// Past this many rows, a sheet that starts as a curve unfolds with twists, which never come out.
const SELF_UNTANGLING_ROWS: usize = 10_000;
/// Past this many rows, the eigenvectors are those of clumps of them.
const COARSENED_ROWS: usize = 20_000;
/// The further eigenvectors among which a new direction is sought.
const SPARE: usize = 6;
const SAMPLE: usize = 1000;
/// With less than this share of its variance left, an eigenvector is a function of those before it.
const REPEATED: f64 = 0.05;

/// The share of a `candidate` column's variance between rows that are nearest in the `chosen` ones.
fn novelty(sample: View, chosen: &[usize], candidate: usize) -> f64 {
    let apart = |i: usize, j: usize, k: usize| (sample[[i, k]] - sample[[j, k]]).powi(2);
    let change = |i: usize| {
        let distance = |j: usize| (chosen.iter().map(|&k| apart(i, j, k)).sum::<f64>(), j);
        let others = (0..sample.nrows()).filter(|&j| j != i).map(distance);
        others.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(0.0, |(_, j)| apart(i, j, candidate))
    };
    let changes: Vec<f64> = (0..sample.nrows()).into_par_iter().map(change).collect();
    changes.iter().sum::<f64>() / (2.0 * changes.len() as f64 * sample.column(candidate).var(0.0))
}

/// Up to `count` columns, in order, of which none is a function of those before it.
fn independent(sample: View, count: usize) -> Vec<usize> {
    (1..sample.ncols()).fold(vec![0], |mut chosen, candidate| {
        if chosen.len() < count && novelty(sample, &chosen, candidate) > REPEATED {
            chosen.push(candidate);
        }
        chosen
    })
}

/// `m` rough eigenvectors, so it does not matter whether they converged. With `untangled`, those
/// that repeat an earlier one are passed over.
fn modes(graph: &Csr, m: usize, untangled: bool, seed: Seed, cx: &Context) -> Result<Matrix> {
    let n = graph.shape().0;
    if n > COARSENED_ROWS {
        let coarse = Coarse::new(graph)?;
        if coarse.graph.shape().0 >= SAMPLE.max(100 * m) {
            return Ok(coarse.spread(&modes(&coarse.graph, m, untangled, seed, cx)?, graph));
        }
    }
    let roots: Vec<f64> = (0..n).map(|i| graph.row(i).1.iter().sum::<f64>().sqrt()).collect();
    let laplacian = Csr::from_rows(n, n, |i, row| {
        row.extend(graph.entries(i).map(|(j, w)| (j as u32, -w / (roots[i] * roots[j]))));
        row.push((i as u32, 1.0));
    })?;
    let solver = SparseEigensolver::default()
        .with_seed(seed.split(0))
        .with_tolerance(1e-2)
        .with_max_iterations(100);
    let lowest = |count: usize| -> Result<Matrix> {
        let problem = SparseEigenproblem::new(&laplacian, count).with_null_vector(&roots);
        let vectors = solver.solve(&problem, None, cx)?.solution.vectors;
        Ok(vectors / ndarray::aview1(&roots).insert_axis(Axis(1)))
    };
    let first = lowest(m)?;
    if untangled {
        let rows = seed.split(4).random().distinct(n, SAMPLE);
        let choose = |vectors: &Matrix| independent(vectors.select(Axis(0), &rows).view(), m);
        if choose(&first).len() < m {
            let more = lowest(m + SPARE)?;
            let chosen = choose(&more);
            if chosen.len() == m {
                return Ok(more.select(Axis(1), &chosen));
            }
        }
    }
    Ok(first)
}

pub(super) fn spectral(graph: &Csr, piece: Piece, cx: &Context) -> Result<Matrix> {
    // In more than two coordinates a twist can pass through itself.
    let untangled = graph.shape().0 > SELF_UNTANGLING_ROWS && piece.n_components == 2;
    let mut start = modes(graph, piece.n_components, untangled, piece.seed, cx)?;
    // A large sheet that starts cramped buckles as it spreads, so ten times the rows get twice the side.
    let crowding = graph.shape().0 as f64 / SELF_UNTANGLING_ROWS as f64;
    let side = SIDE * if untangled { crowding.powf(0.3) } else { 1.0 };
    let mut random = piece.seed.split(1).random();
    for mut column in start.columns_mut() {
        let low = column.fold(f64::INFINITY, |low, &y| low.min(y));
        let span = column.fold(f64::MIN_POSITIVE, |span, &y| span.max(y - low));
        // The noise parts rows that start at one place.
        column.mapv_inplace(|y| side * ((y - low) / span - 0.5) + 1e-4 * random.normal());
    }
    Ok(start)
}

#[cfg(test)]
mod tests {
    use std::f64::consts::PI;

    use super::*;

    #[test]
    fn harmonics_along_a_strip_are_passed_over_but_a_ring_keeps_both_of_its_own() {
        let mut random = Seed::new(0).random();
        let places = Matrix::from_shape_simple_fn((SAMPLE, 2), || random.uniform(0.0, PI));
        let modes = |modes: &[fn(f64, f64) -> f64]| {
            Matrix::from_shape_fn((SAMPLE, modes.len()), |(i, k)| {
                modes[k](places[[i, 0]], places[[i, 1]])
            })
        };
        let strip = modes(&[
            |x, _| x.cos(),
            |x, _| (2.0 * x).cos(),
            |x, _| (5.0 * x).cos(),
            |_, y| y.cos(),
        ]);
        assert_eq!(independent(strip.view(), 2), [0, 3]);
        let ring = modes(&[|x, _| (2.0 * x).cos(), |x, _| (2.0 * x).sin(), |_, y| y.cos()]);
        assert_eq!(independent(ring.view(), 2), [0, 1]);
    }
}
