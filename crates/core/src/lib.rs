//! The vocabulary of levelset: the traits that stages compose through, and what they all share.
//!
//! Every trait is batched, object-safe and `Send + Sync`. Rows are observations.

mod backend;
pub mod batch;
mod context;
pub mod digits;
mod error;
mod message;
mod model;
mod molecule;
mod names;
mod partition;
mod points;
mod sampler;
mod seed;
#[doc(hidden)]
pub mod simd;
pub mod small;
mod solver;
mod sparse;
pub mod stats;

pub use backend::{Backend, Eigh, LinearOperator, Svd};
pub use context::{Context, Event, Observer};
pub use error::{Error, Result, Within};
pub use message::{FLAGS, Message, Part, Row, Setting, Spelling, Suggested};
pub use model::{Differentiable, Representation, TrainedModel};
pub use molecule::{Trajectory, element};
pub use names::find_name;
pub use partition::Partition;
pub use points::{Features, PointCloud, Points};
pub use sampler::{Sampler, Samples};
pub use seed::{Random, Seed};
pub use solver::{Solved, Solver, Stop};
pub use sparse::Csr;

/// An owned matrix with one observation per row.
pub type Matrix = ndarray::Array2<f64>;
/// An owned vector.
pub type Vector = ndarray::Array1<f64>;
/// A borrowed matrix with any strides.
pub type View<'a> = ndarray::ArrayView2<'a, f64>;
/// A mutably borrowed matrix with any strides.
pub type ViewMut<'a> = ndarray::ArrayViewMut2<'a, f64>;
