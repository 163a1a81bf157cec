//! One request type per command, and one runner.

mod backend;
mod bench;
pub mod certify;
mod destination;
pub mod disentangle;
pub mod embed;
mod example;
pub mod explain;
mod feeding;
pub mod flow;
mod format;
mod guarantee;
mod job;
pub mod mixture;
pub mod molecule;
mod stored;
mod transform;

pub use backend::{BackendKind, context};
pub use bench::{BenchJob, BenchResult, Timing};
pub use destination::{Destination, TableFormat};
pub use example::Example;
pub use guarantee::Verdict;
pub use job::DominantColumn;
pub use job::summary::Summarized;
pub use stored::StoredModel;
pub use transform::{TransformJob, TransformResult};
#[doc(hidden)]
pub use {bench::best_time, certify::earlier::save_result, certify::parts::statement_of_parts};
