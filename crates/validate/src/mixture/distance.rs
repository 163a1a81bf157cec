//! The distance d_param between two mixtures' parameters.

use levelset_cluster::SphericalMixture;
use levelset_core::{Error, Matrix, Result};

use levelset_optim::assign;

/// How two mixtures' parameters differ.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct ParameterDistance {
    /// d_param.
    pub distance: f64,
    /// For each component of the first mixture, its partner in the second.
    pub matching: Vec<usize>,
}

/// The Euclidean length, with no square that overflows or matters when it underflows.
pub(super) fn length(values: impl Iterator<Item = f64> + Clone) -> f64 {
    let largest = values.clone().fold(f64::MIN_POSITIVE, |most, value| most.max(value.abs()));
    largest * values.map(|value| (value / largest).powi(2)).sum::<f64>().sqrt()
}

/// The least, over matchings of the components, of the largest
/// |w − w′| + ‖μ − μ′‖/max(σ, σ′) + max(σ/σ′, σ′/σ) − 1. It takes O(K²d + K³ log K) time at most.
///
/// # Errors
/// If the mixtures differ in dimension or in their number of components.
pub fn parameter_distance(a: &SphericalMixture, b: &SphericalMixture) -> Result<ParameterDistance> {
    let ((k, dim), (other_k, other_dim)) = (a.means().dim(), b.means().dim());
    if (k, dim) != (other_k, other_dim) {
        return Err(Error::input(format!(
            "one mixture has {k} components in {dim} dimensions and the other {other_k} in \
             {other_dim}; parameters can be compared only if both agree"
        )));
    }
    let costs = Matrix::from_shape_fn((k, k), |(i, j)| {
        let (first, second) = (a.deviations()[i], b.deviations()[j]);
        let (wide, narrow) = (first.max(second), first.min(second));
        let apart = length((0..dim).map(|c| a.means()[[i, c]] - b.means()[[j, c]]));
        (a.weights()[i] - b.weights()[j]).abs() + apart / wide + (wide / narrow - 1.0)
    });
    let within = |level: f64| assign(k, k, |i, j| f64::from(costs[[i, j]] > level));
    let mut levels: Vec<f64> = costs.iter().copied().collect();
    levels.sort_by(f64::total_cmp);
    let too_low =
        |&level: &f64| within(level).iter().enumerate().any(|(i, &j)| costs[[i, j]] > level);
    let distance = levels[levels.partition_point(too_low)];
    Ok(ParameterDistance { distance, matching: within(distance) })
}
