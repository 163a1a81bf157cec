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
