//! The tangent space at each landmark, which turns flows into vectors.

use levelset_core::batch::{fill_rows, row};
use levelset_core::small::{add_scaled, dot};
use levelset_core::{Context, Matrix, Result, Vector};
use levelset_graph::LocalPca;
use ndarray::ArrayView1;
use rayon::prelude::*;

use crate::network::{Network, direction};

/// The most dimensions that are looked for.
const MOST_DIMENSIONS: usize = 10;
/// A direction with this share of the first one's variance is along the manifold.
const TANGENT_SHARE: f64 = 0.15;
/// Below this share, a landmark's edges say nothing about a direction.
const UNSEEN_SHARE: f64 = 0.01;
const STAGE: &str = "fitting vectors";

pub(crate) struct Frames {
    pub points: Matrix,
    pub dim: usize,
    /// For each landmark, `dim` principal directions of its edges, each over the root of its
    /// variance. The sum of their outer products inverts Σ w·uuᵀ in the tangent space.
    axes: Matrix,
}

impl Frames {
    pub(super) fn new(
        points: Matrix,
        network: &Network,
        weights: &[f64],
        dim: Option<usize>,
        cx: &Context,
    ) -> Result<Self> {
        let (n, width) = points.dim();
        let fit = |pca: &mut LocalPca, i: usize, dim: usize| {
            let weighted = network.star(i).flat_map(|(j, edge)| {
                let offsets = row(&points, j).iter().zip(row(&points, i));
                offsets.map(move |(to, from)| weights[edge].sqrt() * (to - from))
            });
            pca.fit_factor(&weighted.collect::<Vec<_>>(), width, dim);
        };
        let joined = |i: &usize| network.star(*i).len() > 0;
        let dim = dim.unwrap_or_else(|| {
            let count = |pca: &mut LocalPca, i: usize| {
                fit(pca, i, width.min(MOST_DIMENSIONS));
                let variances = pca.variances();
                variances.iter().filter(|&&own| own >= TANGENT_SHARE * variances[0]).count()
            };
            let landmarks = (0..n).into_par_iter().filter(joined);
            let mut counts: Vec<usize> = landmarks.map_init(LocalPca::default, count).collect();
            counts.sort_unstable();
            counts[counts.len() / 2]
        });
        let axes = fill_rows((n, dim * width), STAGE, cx, LocalPca::default, |pca, i, out| {
            if !joined(&i) {
                return;
            }
            fit(pca, i, dim);
            let found = pca.directions().chunks(width).zip(pca.variances());
            for (out, (axis, &variance)) in out.chunks_mut(width).zip(found) {
                if variance > UNSEEN_SHARE * pca.variances()[0] {
                    add_scaled(out, variance.sqrt().recip(), axis);
                }
            }
        })?;
        Ok(Self { points, dim, axes })
    }

    pub fn axes(&self, i: usize) -> impl Iterator<Item = &[f64]> {
        row(&self.axes, i).chunks(self.points.ncols())
    }

    /// The trapezoid rule. A vector of NaN is unknown, and so is the flow on its edges, unless
    /// `one_sided` lets the other end stand in for it.
    pub fn integrate(&self, network: &Network, vectors: &Matrix, one_sided: bool) -> Vector {
        let along = |edge: usize| {
            let (i, j) = network.ends(edge);
            let [from, to] = [i, j].map(|end| {
                let ends = row(&self.points, j).iter().zip(row(&self.points, i));
                ends.zip(row(vectors, end)).map(|((to, from), v)| v * (to - from)).sum::<f64>()
            });
            // The larger of a number and NaN is the number.
            if one_sided && (from + to).is_nan() { from.max(to) } else { 0.5 * (from + to) }
        };
        Vector::from((0..network.edges.len()).into_par_iter().map(along).collect::<Vec<_>>())
    }

    /// At each landmark, the tangent v that minimises Σ w·(v·u − ω)² over its edges u.
    pub fn vectors(
        &self,
        network: &Network,
        weights: &[f64],
        flow: ArrayView1<f64>,
        cx: &Context,
    ) -> Result<Matrix> {
        let scratch = || vec![0.0; self.points.ncols()];
        fill_rows(self.points.dim(), STAGE, &cx.silent(), scratch, |moment, i, out| {
            moment.fill(0.0);
            for (j, edge) in network.star(i) {
                let amount = weights[edge] * direction(i, j) * flow[edge];
                let ends = row(&self.points, j).iter().zip(row(&self.points, i));
                moment
                    .iter_mut()
                    .zip(ends)
                    .for_each(|(sum, (to, from))| *sum += amount * (to - from));
            }
            self.axes(i).for_each(|axis| add_scaled(out, dot(axis, moment), axis));
        })
    }
}
