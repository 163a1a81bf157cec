//! How far the parameters of a spherical Gaussian mixture can move while its law hardly does.
//!
//! [`MixtureClass::bound`] is a theorem about two mixtures, and says nothing of any data. That a
//! mixture is near the data's law can only be assumed, and [`refutation`] can show it false.
//! [`MixtureAnalysis`] does both for data. `docs/mixture.md` has the mathematics.

mod analysis;
mod bound;
mod chi_squared;
mod distance;
mod findings;
mod refutation;
mod sampling;

pub use analysis::MixtureAnalysis;
pub use bound::{ComponentCount, MixtureBound, MixtureClass};
pub use distance::{ParameterDistance, parameter_distance};
pub use findings::{
    Comparison, Component, CurvePoint, MixtureCandidate, MixtureFindings, Plausibility,
};
pub use refutation::refutation;
pub use sampling::{Estimate, total_variation};
