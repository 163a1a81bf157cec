//! Total variations that are found by drawing from a mixture.

use levelset_check::rounding::gamma;
use levelset_cluster::SphericalMixture;
use levelset_core::{Context, Event, Matrix, Result, Seed};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

/// Draws that are held at once.
pub(super) const BATCH: usize = 2000;
pub(super) const DRAWS: usize = 400_000;

/// A total variation, with bounds that hold at a stated confidence.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Estimate {
    /// The value measured.
    pub value: f64,
    /// The truth is at least this.
    pub lower: f64,
    /// The truth is at most this.
    pub upper: f64,
}

/// √(ln(2/δ)/2n), by which a mean of n terms in [0, 1] strays to one side with probability δ/2.
pub(super) fn deviation(confidence: f64, n: usize) -> Result<f64> {
    Ok((libm::log(2.0 / levelset_check::population::risk(confidence)?) / (2 * n) as f64).sqrt()
        * (1.0 + gamma(8)))
}

/// What `measure` makes of each batch of `draws` draws from `mixture`.
pub(super) fn batches<T: Send>(
    mixture: &SphericalMixture,
    draws: usize,
    seed: Seed,
    cx: &Context,
    measure: impl Fn(Matrix) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let each = (0..draws / BATCH).into_par_iter().map(|index| {
        cx.step(Event::new("drawing from the mixture", index * BATCH, draws))?;
        measure(mixture.sample(BATCH, seed.split(index)))
    });
    each.collect()
}

/// The total variation between two mixtures, as the mean of (1 − b/a)₊ over 400,000 draws from `a`.
/// The bounds are Hoeffding's, and allow for sampling alone.
///
/// # Errors
/// If the dimensions differ, or `confidence` is not between 0 and 1.
pub fn total_variation(
    a: &SphericalMixture,
    b: &SphericalMixture,
    confidence: f64,
    seed: Seed,
    cx: &Context,
) -> Result<Estimate> {
    let error = deviation(confidence, DRAWS)?;
    let sums = batches(a, DRAWS, seed, cx, |x| {
        let logs = b.evaluate(x.view(), cx)?.0 - a.evaluate(x.view(), cx)?.0;
        Ok(logs.iter().map(|log| -log.min(0.0).exp_m1()).sum::<f64>())
    })?;
    let value = sums.iter().sum::<f64>() / DRAWS as f64;
    Ok(Estimate { value, lower: (value - error).max(0.0), upper: (value + error).min(1.0) })
}
