//! The job of `explain`.

mod coordinates;
mod entries;
mod input;
mod job;
mod models;
mod page;
mod regressed;
mod result;
mod summary;

pub use coordinates::diffusion_coordinates;
pub use job::{ExplainJob, Method};
pub use result::ExplainResult;
