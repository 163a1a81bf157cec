//! What an embedding does to lengths, and what the data says of its own scale and dimension.

mod bandwidth;
mod dimension;
mod metric;
mod neighborhoods;
mod placement;
mod relax;
pub(crate) mod selection;

pub use bandwidth::{BandwidthScore, geometric_consistency};
pub use dimension::{DimensionEstimate, count_slope, levina_bickel};
pub(crate) use dimension::{dimension_curve, plateau};
pub use metric::Metric;
pub use neighborhoods::Neighborhoods;
pub use placement::Placement;
pub use selection::Selection;

/// The value that a `share` of `values` lie below, or 0 if there are none.
pub(crate) fn quantile(values: impl IntoIterator<Item = f64>, share: f64) -> f64 {
    let mut values: Vec<f64> = values.into_iter().collect();
    let Some(last) = values.len().checked_sub(1) else { return 0.0 };
    *values.select_nth_unstable_by((share * last as f64).round() as usize, f64::total_cmp).1
}
