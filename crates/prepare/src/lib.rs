//! What is done to rows before distances are taken: normalising counts, standardising, scaling to unit length,
//! and principal components. Sparse rows stay sparse until the last step.
//!
//! ```
//! use levelset_prepare::Preparation;
//!
//! # let cx = levelset_core::Context::new(std::sync::Arc::new(levelset_linalg::Faer));
//! let x = ndarray::array![[0.0, 0.0], [3.0, 4.0], [6.0, 8.0]];
//! let (prepared, y) = Preparation::default().with_pca(1).fit(x.into(), &cx)?;
//! assert!((y[[2, 0]] - 5.0).abs() < 1e-6);
//! let new = prepared.apply(ndarray::array![[9.0, 12.0]].into(), &cx)?;
//! assert!((new[[0, 0]] - 10.0).abs() < 1e-6);
//! # Ok::<(), levelset_core::Error>(())
//! ```

mod axes;
mod centred;
mod components;
mod prepared;
mod rows;
mod scaling;

pub use prepared::{Preparation, Prepared};
