//! The jobs of `disentangle` and `audit`.

mod audit;
mod columns;
mod depends;
mod job;
mod labels;
mod page;
mod result;
mod sources;
mod summary;

pub use audit::{AuditJob, AuditResult};
pub use job::DisentangleJob;
pub use result::{DisentangleResult, TruthScores};
