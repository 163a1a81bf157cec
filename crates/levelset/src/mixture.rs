//! Spherical Gaussian mixtures, and how far their parameters are determined by their law.
//!
//! [`GaussianMixture`] fits one and [`MixtureClass`] bounds it, in memory. [`MixtureJob`] does both on
//! files, as the command does.

pub use levelset_cluster::{GaussianMixture, GaussianMixtureFit, SphericalMixture};
pub use levelset_jobs::mixture::*;
pub use levelset_validate::mixture::{
    ComponentCount, Estimate, MixtureBound, MixtureClass, ParameterDistance, parameter_distance,
    refutation, total_variation,
};
