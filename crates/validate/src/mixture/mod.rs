//! How far the parameters of a spherical Gaussian mixture can move while its law hardly does.
//!
//! [`MixtureClass::bound`] is a theorem about two mixtures, and says nothing of any data. That a
//! mixture is near the data's law can only be assumed, and [`refutation`] can show it false.
//! `docs/mixture.md` has the mathematics.

mod bound;
mod chi_squared;
mod distance;
mod refutation;
mod sampling;

pub use bound::{ComponentCount, MixtureBound, MixtureClass};
pub use distance::{ParameterDistance, parameter_distance};
pub use refutation::refutation;
pub use sampling::{Estimate, total_variation};
