//! Functions with derivatives: closures, formulas, networks and ONNX files.

mod closure;
mod columns;
pub mod feeding;
mod finite_difference;
mod formula;
mod mlp;
mod onnx;
mod rank;
mod rows;

pub use closure::{Closure, DifferentiableClosure};
pub use columns::{ColumnMatch, NamedInput, list_names};
pub use finite_difference::FiniteDifference;
pub use formula::Formula;
pub use mlp::{Activation, Mlp};
pub use onnx::{OnnxModel, OnnxOutput, RowLayout, Selection, writing};
pub use rank::{FunctionalRank, RankTest};
