//! Using a factor: seeing what drives it, hiding it in a representation, or changing it alone.
//!
//! [`Drivers`], [`Eraser`] and [`Traverser`] work on arrays, with the [`KnownFactors`] of any
//! [`Representation`](crate::Representation). [`EraseJob`] and [`TraverseJob`] work on files, as the commands do.

pub use levelset_edit::{
    Attempt, Drivers, Eraser, EraserFit, Erasure, ErasureFindings, ErasureMethod, KnownFactors,
    Traversal, TraversalFindings, Traverser, TraverserFit,
};
pub use levelset_jobs::edit::*;
