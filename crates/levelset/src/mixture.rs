//! Spherical Gaussian mixtures, and how far their parameters are determined by their law.
//!
//! [`GaussianMixture`] fits one and [`MixtureClass`] bounds it. [`MixtureAnalysis`] does both for data in memory, and tests
//! the assumption on held-out rows. [`MixtureJob`] does that on files, as the command does.

pub use levelset_cluster::{GaussianMixture, GaussianMixtureFit, SphericalMixture};
pub use levelset_jobs::mixture::*;
pub use levelset_validate::mixture::{
    Comparison, Component, ComponentCount, CurvePoint, Estimate, MixtureAnalysis, MixtureBound,
    MixtureCandidate, MixtureClass, MixtureFindings, ParameterDistance, Plausibility,
    parameter_distance, refutation, total_variation,
};
