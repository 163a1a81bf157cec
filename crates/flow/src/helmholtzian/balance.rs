//! Evens out the weights of the edges, so that a constant field has no divergence.
//!
//! Landmarks are not a perfect lattice. The edges of each pull to one side, by Σw·u over its edge
//! vectors u, and that pull would pass several percent of any rotation off as a gradient.

use levelset_core::batch::row;
use levelset_core::small::{add_scaled, dot};
use rayon::prelude::*;

use super::Frames;
use crate::network::Network;

/// Pulls, in root mean square edges. Up to the first a pull is chance, and is removed. From the second
/// it marks a border, where it is about √(2/π), and stays.
const PULLS: [f64; 2] = [0.4, 0.6];
const SWEEPS: usize = 20;
/// The most that a weight is multiplied or divided by.
const MOST_CHANGE: f64 = 4.0;

/// The edges of one landmark.
struct Star {
    edges: Vec<usize>,
    /// Their vectors, in tangent coordinates in which Σw·uuᵀ was I at first.
    vectors: Vec<f64>,
    first_weight: f64,
    /// The pull that it is to keep. At a border there is none to aim at.
    target: Option<Vec<f64>>,
}

impl Star {
    fn new(i: usize, network: &Network, frames: &Frames, weights: &[f64]) -> Self {
        let (mut edges, mut vectors, mut offset) = (Vec::new(), Vec::new(), Vec::new());
        for (j, edge) in network.star(i) {
            offset.clear();
            offset.extend(
                row(&frames.points, j).iter().zip(row(&frames.points, i)).map(|(a, b)| a - b),
            );
            vectors.extend(frames.axes(i).map(|axis| dot(axis, &offset)));
            edges.push(edge);
        }
        let mut star = Self { edges, vectors, first_weight: 0.0, target: None };
        let (pull, weight) = star.pull(weights, frames.dim);
        let kept = ((dot(&pull, &pull) / weight).sqrt() - PULLS[0]) / (PULLS[1] - PULLS[0]);
        star.target = (kept < 1.0).then(|| pull.iter().map(|part| part * kept.max(0.0)).collect());
        Self { first_weight: weight, ..star }
    }

    /// Σw·u and Σw.
    fn pull(&self, weights: &[f64], dim: usize) -> (Vec<f64>, f64) {
        let (mut pull, mut total) = (vec![0.0; dim], 0.0);
        for (&edge, vector) in self.edges.iter().zip(self.vectors.chunks(dim)) {
            add_scaled(&mut pull, weights[edge], vector);
            total += weights[edge];
        }
        (pull, total)
    }

    /// The change in the logarithm of each weight that would bring this landmark alone to its target.
    fn tilts(&self, weights: &[f64], dim: usize) -> Vec<f64> {
        let Some(target) = &self.target else { return Vec::new() };
        let (mut excess, weight) = self.pull(weights, dim);
        add_scaled(&mut excess, -1.0, target);
        self.vectors.chunks(dim).map(|u| -dot(&excess, u) * self.first_weight / weight).collect()
    }
}

/// Jacobi's iteration: each edge takes the mean of what its two ends ask for.
pub(super) fn balanced(network: &Network, frames: &Frames, first: &[f64]) -> Vec<f64> {
    let nodes = (0..network.nodes()).into_par_iter();
    let stars: Vec<Star> = nodes.map(|i| Star::new(i, network, frames, first)).collect();
    let mut weights = first.to_vec();
    for _ in 0..SWEEPS {
        let asked: Vec<_> = stars.par_iter().map(|star| star.tilts(&weights, frames.dim)).collect();
        let mut tilts = vec![0.0; first.len()];
        for (star, asked) in stars.iter().zip(asked) {
            star.edges.iter().zip(asked).for_each(|(&edge, tilt)| tilts[edge] += 0.5 * tilt);
        }
        weights.par_iter_mut().zip(tilts).zip(first).for_each(|((weight, tilt), first)| {
            *weight = (*weight * tilt.exp()).clamp(first / MOST_CHANGE, first * MOST_CHANGE);
        });
    }
    weights
}
