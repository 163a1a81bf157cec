//! The job of `mixture`.

mod components;
mod job;
mod page;
mod result;
mod summary;

pub use job::MixtureJob;
pub use result::MixtureResult;
