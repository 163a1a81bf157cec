//! Property tests for levelset's traits, to run on any implementation.
//!
//! Each method of [`Laws`] checks one trait on generated cases, and returns the first
//! [`Violation`]. The cases follow from a seed, and nothing is written to disk.
//! `docs/properties.md` lists the laws.
//!
//! ```
//! use std::sync::Arc;
//!
//! use levelset_core::{Context, Seed};
//! use levelset_models::Closure;
//! use levelset_properties::Laws;
//!
//! let cx = Context::new(Arc::new(levelset_linalg::Faer));
//! let x = Seed::new(0).random().normal_matrix(20, 1);
//! let square = Closure::new(1, 1, |x, out| out[0] = x[0] * x[0]);
//!
//! let right = square.clone().with_jacobian(|x, out| out[0] = 2.0 * x[0]);
//! Laws::default().differentiable(&right, x.view(), &cx)?;
//!
//! let wrong = square.with_jacobian(|x, out| out[0] = x[0]);
//! let violation = Laws::default().differentiable(&wrong, x.view(), &cx).unwrap_err();
//! assert_eq!(violation.law, "the Jacobian matches differences");
//! # Ok::<(), levelset_properties::Violation>(())
//! ```

mod backend;
mod compare;
mod dense;
mod laws;
mod layout;
mod model;
mod objective;
mod projection;
mod sampler;

pub use laws::{Laws, Violation};
pub use sampler::SamplerFactory;
