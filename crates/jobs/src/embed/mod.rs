//! The jobs of `embed` and `distortion`.

pub(crate) mod fitted;
mod input;
mod job;
mod judge;
mod misplaced;
mod page;
mod result;
mod sample;
pub(crate) mod store;
mod summary;
mod verdict;

pub use crate::job::RowMetric;
pub use job::EmbedJob;
pub use judge::DistortionJob;
pub use misplaced::{Misplaced, MisplacedGroup};
pub use result::{DistortionResult, EmbedResult};
