//! Hiding a factor in a representation, and changing it alone, from files to files.

mod erase;
mod input;
mod traverse;

pub use erase::{EraseJob, EraseResult};
pub use traverse::{TraverseJob, TraverseResult};
