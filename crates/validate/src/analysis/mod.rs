//! Whole analyses of a clustering: from data to labels, a certificate, and what puts it in context.
//!
//! [`ClusterAnalysis`] works for any [`Criterion`], and [`NetworkAnalysis`] for a model of a graph. Either can choose
//! the number of clusters. They only steer the search: what is proved comes from the certificate alone.

mod budget;
mod choice;
mod clustering;
mod criteria;
mod criterion;
mod findings;
mod network;
mod separation;
mod weighted;

pub use budget::Budget;
pub use choice::{ChoiceOfK, Clusters, OneK};
pub use clustering::{Clustering, Labelled};
pub use criteria::{GraphCorrelation, SUM_OF_SQUARES};
pub use criterion::{ClusterRequest, Criterion, Items, RivalRequest};
pub use findings::{ClusterAnalysis, ClusterFindings};
pub use network::{NetworkAnalysis, NetworkFindings};
pub use separation::{Separation, SeparationRatios};

/// A share as it is typed for an option: a number, or a percentage.
#[cfg(feature = "cli")]
#[doc(hidden)]
pub fn parse_share(text: &str) -> Result<f64, &'static str> {
    let (number, unit) = text.strip_suffix('%').map_or((text, 1.0), |number| (number, 100.0));
    let number: f64 =
        number.trim().parse().map_err(|_| "write a number, or a percentage such as 1%")?;
    Ok(number / unit)
}
