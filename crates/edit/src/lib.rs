//! Using a factor: seeing what drives it, hiding it in a representation, or changing it alone.
//!
//! All take the rows of any representation, and the [factors](KnownFactors) of the same rows.

mod autoencoder;
mod codes;
mod drivers;
mod erase;
mod frame;
mod known;
mod network;
mod probe;
mod snap;
mod surface;
mod traverse;

pub use drivers::Drivers;
pub use erase::{Attempt, Eraser, EraserFit, Erasure, ErasureFindings, ErasureMethod};
pub use known::KnownFactors;
pub use traverse::{Traversal, TraversalFindings, Traverser, TraverserFit};

/// The rows that a fit uses, at most.
const MAX_ROWS: usize = 12_000;

fn numbered(columns: usize) -> Vec<String> {
    (0..columns).map(|column| format!("x{column}")).collect()
}

/// The rows of a fit in a random order, and how many of the first are trained on. The others are kept for the audit.
fn shuffled(rows: usize, seed: levelset_core::Seed) -> (Vec<usize>, usize) {
    let (mut random, mut order) = (seed.random(), Vec::from_iter(0..rows));
    let count = rows.min(MAX_ROWS);
    (0..count).for_each(|at| order.swap(at, at + random.index(rows - at)));
    order.truncate(count);
    (order, count - (count / 4).min(2000))
}
