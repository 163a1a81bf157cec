//! Clusterings of points and of graphs. This crate makes them and proves nothing about them.
//!
//! | Data | Method | Loss |
//! |---|---|---|
//! | Rows of numbers | [`KMeans`] | [`sum_of_squares`] |
//! | Rows of numbers | [`GaussianMixture`] | The likelihood of a [`SphericalMixture`] |
//! | An [`Affinity`] | [`SpectralClustering`] | [`normalized_cut`] |
//!
//! ```
//! use std::sync::Arc;
//!
//! use levelset_cluster::KMeans;
//! use levelset_core::Context;
//!
//! let cx = Context::new(Arc::new(levelset_linalg::Faer));
//! let x = ndarray::array![[0.0], [10.0], [2.0], [12.0]];
//! let fit = KMeans::new(2).fit(x.view(), &cx)?;
//! assert_eq!(fit.partition.labels(), [0, 1, 0, 1]);
//! assert_eq!(fit.loss, 4.0);
//! # Ok::<(), levelset_core::Error>(())
//! ```

mod checks;
mod cut;
mod kmeans;
#[doc(hidden)]
pub mod landscape;
mod mixture;
mod points;
mod spectral;
mod trimming;

pub use kmeans::{KMeans, KMeansFit};
pub use levelset_check::losses::{Affinity, normalized_cut, sum_of_squares};
pub use mixture::{GaussianMixture, GaussianMixtureFit, SphericalMixture};
pub use spectral::{SpectralClustering, SpectralFit};
pub use trimming::{inliers, outliers};
