//! When a search is over.

use levelset_core::{Error, Result, Stop};
use ndarray::ArrayView1;

pub(crate) fn check_tolerance(tolerance: f64) -> Result<()> {
    if tolerance >= 0.0 && tolerance.is_finite() {
        return Ok(());
    }
    Err(Error::parameter("tolerance", tolerance, "a finite number, 0 or more"))
}

/// The largest magnitude, or infinity if any entry is NaN.
pub(crate) fn largest_entry(values: ArrayView1<f64>) -> f64 {
    values.fold(0.0, |most: f64, v| if v.is_nan() { f64::INFINITY } else { most.max(v.abs()) })
}

/// A batch has converged only if every row has, and has stalled only if no row can go on.
pub(crate) fn overall(any_active: bool, residual: f64, tolerance: f64) -> Stop {
    if any_active {
        Stop::IterationLimit
    } else if residual <= tolerance {
        Stop::Converged
    } else {
        Stop::Stalled
    }
}
