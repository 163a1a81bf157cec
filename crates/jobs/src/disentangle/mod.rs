//! The jobs of `disentangle` and `audit`.

mod audit;
mod columns;
mod depends;
mod drivers;
mod images;
mod job;
mod labels;
mod page;
mod pictures;
mod result;
mod scores;
mod sources;
mod summary;
mod table_cells;
mod table_words;

pub use audit::{AuditJob, AuditResult};
pub use drivers::{Driver, FactorDrivers};
pub use job::DisentangleJob;
pub use result::{DisentangleResult, FactorScore, TruthScores};
