//! The spread of values that may be angles.

use std::f64::consts::TAU;

use levelset_core::Seed;
use levelset_core::stats::quantile;

/// The mean once the top 3% are cut down to the next or to `least_cap`, so that a heavy tail does not decide it.
pub(crate) fn capped_mean(squares: impl IntoIterator<Item = f64>, least_cap: f64) -> f64 {
    let squares: Vec<f64> = squares.into_iter().collect();
    let cap = quantile(squares.iter().copied(), 0.97).max(least_cap);
    squares.iter().map(|square| square.min(cap)).sum::<f64>() / squares.len().max(1) as f64
}

/// Up to `most` of `rows`, the same on every run. Even steps could fall in time with a periodic motion.
pub(crate) fn fixed_sample(rows: usize, most: usize) -> Vec<usize> {
    let mut sample = Seed::default().random().distinct(rows, most);
    sample.sort_unstable();
    sample
}

/// A difference, taken the short way round if there is a period.
pub(crate) fn wrapped(difference: f64, period: Option<f64>) -> f64 {
    period.map_or(difference, |period| difference - period * (difference / period).round())
}

/// The direction and the length of the mean of unit vectors at these angles, in radians.
pub(crate) fn resultant(angles: impl IntoIterator<Item = f64>) -> (f64, f64) {
    let add = |(x, y, n): (f64, f64, f64), angle: f64| (x + angle.cos(), y + angle.sin(), n + 1.0);
    let (x, y, n) = angles.into_iter().fold((0.0, 0.0, 0.0), add);
    (y.atan2(x), x.hypot(y) / n.max(1.0))
}

/// `√(−2 ln R)`. It stops near 4.3, which is as good as uniform.
pub(crate) fn circular_deviation(angles: impl IntoIterator<Item = f64>) -> f64 {
    (-2.0 * resultant(angles).1.clamp(1e-4, 1.0).ln()).abs().sqrt()
}

/// Each value less the mean, which is the circular one if there is a period.
pub(crate) fn deviations(values: &[f64], period: Option<f64>) -> Vec<f64> {
    let shifted = || values.iter().map(|value| value - values[0]);
    let mean = match period {
        Some(period) => resultant(shifted().map(|value| value * TAU / period)).0 * period / TAU,
        None => shifted().sum::<f64>() / values.len() as f64,
    };
    shifted().map(|value| wrapped(value - mean, period)).collect()
}

pub(crate) fn root_mean_square(values: &[f64]) -> f64 {
    values.iter().fold(0.0, |length: f64, &value| length.hypot(value))
        / (values.len().max(1) as f64).sqrt()
}
