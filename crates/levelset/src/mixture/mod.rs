//! Spherical Gaussian mixtures, and how far their parameters are determined by their law.
//!
//! [`GaussianMixture`] fits one and [`MixtureClass`] bounds it, in memory. [`MixtureJob`] does both on
//! files, as the command does.

mod components;
mod job;
mod page;
mod result;
mod summary;

pub use job::MixtureJob;
pub use levelset_cluster::{GaussianMixture, GaussianMixtureFit, SphericalMixture};
pub use levelset_validate::mixture::{
    ComponentCount, Estimate, MixtureBound, MixtureClass, ParameterDistance, parameter_distance,
    refutation, total_variation,
};
pub use result::{Comparison, Component, CurvePoint, MixtureResult, Plausibility};
