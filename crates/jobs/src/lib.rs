//! One request type per command, and one runner.

#![allow(clippy::duplicated_attributes, reason = "each delegate of a setter names its field")]

mod backend;
mod bench;
pub mod certify;
pub mod disentangle;
pub mod edit;
pub mod embed;
pub mod explain;
mod export;
pub mod flow;
mod format;
mod guarantee;
mod job;
pub mod mixture;
pub mod molecule;
#[cfg(feature = "cli")]
pub mod request;
mod runner;
mod stored;
mod transform;

pub use backend::{BackendKind, context};
pub use bench::{BenchJob, BenchResult, Timing};
pub use export::{ExportJob, ExportResult};
pub use guarantee::Verdict;
pub use job::summary::Summarized;
pub use levelset_validate::DominantColumn;
pub use runner::{Destination, Outcome, TableFormat};
pub use stored::StoredModel;
pub use transform::{TransformJob, TransformResult};
#[doc(hidden)]
pub use {
    bench::best_time,
    certify::parts::{certified_parts, verify_parts},
    runner::{Answer, AnyJob, Held, save_result},
};

/// The heading in the help of the options that every command takes.
#[doc(hidden)]
pub const SHARED_OPTIONS: &str = "Every command";
