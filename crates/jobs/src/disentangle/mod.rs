//! The jobs of `disentangle` and `audit`.

mod audit;
mod columns;
mod depends;
mod job;
mod labels;
mod result;
mod selector;
mod sources;

pub use audit::{AuditJob, AuditResult};
pub use job::DisentangleJob;
pub use result::{DisentangleResult, TruthScores};
