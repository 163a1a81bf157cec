//! Labels for a criterion's items, with the rows that are trimmed from the certificate.

use derive_setters::Setters;
use levelset_cluster::{inliers, outliers};
use levelset_core::{Context, Error, Partition, Result, Seed, Stop};
use serde::{Deserialize, Serialize};

use super::{ChoiceOfK, ClusterRequest, Criterion};

/// How items are clustered, and which rows are trimmed.
///
/// A few far points can spoil a certificate that the rest deserve. Trimmed rows keep a label. The certificate then has one
/// claim for the kept rows, and one for all rows that pays for the trimmed ones. Only points can be trimmed.
///
/// ```
/// use levelset_core::{Context, Seed};
/// use levelset_validate::analysis::{ClusterAnalysis, Clustering, Clusters};
/// use levelset_validate::certificate::SumOfSquares;
///
/// // Two clusters, and one point far from both.
/// let cx = Context::new(std::sync::Arc::new(levelset_linalg::Faer));
/// let mut x = Seed::new(0).random().normal_matrix(100, 2);
/// (0..50).for_each(|row| x[[row, 0]] += 12.0);
/// x[[7, 1]] = 500.0;
///
/// let trimming = Clustering::default().with_remove_outliers(0.01);
/// let analysis = ClusterAnalysis::default().with_clustering(trimming);
/// let findings = analysis.run(&SumOfSquares::new(x)?, Clusters::Sought(2..=2), &cx)?;
/// assert_eq!(findings.labelled.removed, [7]);
/// assert_eq!(findings.labelled.partition.sizes(), [50, 50]);
/// assert!(findings.certified.certificate.claims().kept.as_ref().is_some_and(|kept| kept.optimal));
/// # Ok::<(), levelset_core::Error>(())
/// ```
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, Setters)]
#[serde(default)]
#[setters(prefix = "with_")]
#[non_exhaustive]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct Clustering {
    /// Clusters a graph with the mean degree added to every degree.
    #[cfg_attr(feature = "cli", arg(long, alias = "regularise"))]
    pub regularize: bool,
    /// The share of the rows that are trimmed for being farthest from their neighbours. A row has half as
    /// many neighbours as the smallest cluster has rows.
    #[cfg_attr(feature = "cli", arg(long, value_name = "SHARE", value_parser = super::parse_share, default_value_t))]
    pub remove_outliers: f64,
    /// The share of the rows that are trimmed for being nearest to their centres.
    #[cfg_attr(feature = "cli", arg(long, value_name = "SHARE", value_parser = super::parse_share, default_value_t))]
    pub remove_inliers: f64,
    /// The share of the rows in the smallest real cluster, when outliers are trimmed; 1/(2K) by default.
    #[setters(into)]
    #[cfg_attr(feature = "cli", arg(long, value_name = "SHARE", value_parser = super::parse_share))]
    pub p_min: Option<f64>,
    /// The least number of restarts when points are clustered; 10 by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[setters(into)]
    #[cfg_attr(feature = "cli", arg(long, value_name = "N", help_heading = "Tuning"))]
    pub n_init: Option<usize>,
}

/// A clustering of all the items, ready to be certified.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Labelled {
    /// The labels, of the trimmed rows too.
    pub partition: Partition,
    /// The trimmed rows, ascending.
    pub removed: Vec<usize>,
    /// The caller gave the labels, so they are never replaced by better ones.
    pub is_given: bool,
    /// False if the search for the labels ran out of iterations.
    pub converged: bool,
    /// The comparison of numbers of clusters, if there was a range.
    pub choice_of_k: Option<ChoiceOfK>,
}

impl Clustering {
    /// The `given` labels of `n_clusters` clusters, or else the criterion's, with the rows to trim.
    pub(super) fn label(
        &self,
        criterion: &dyn Criterion,
        n_clusters: usize,
        given: Option<Partition>,
        (seed, time_limit): (Seed, Option<f64>),
        cx: &Context,
    ) -> Result<Labelled> {
        let Self { regularize, remove_outliers, remove_inliers, p_min, n_init } = *self;
        let points = criterion.items().points();
        if points.is_some() && regularize {
            return Err(Error::input("only a graph's clustering can be regularised"));
        }
        if points.is_none() && (remove_outliers != 0.0 || remove_inliers != 0.0) {
            return Err(Error::input(
                "outliers and inliers can be removed from points only, not from a graph",
            ));
        }
        if criterion.relaxation().weights().is_some()
            && (remove_outliers != 0.0 || remove_inliers != 0.0)
        {
            return Err(Error::input(
                "outliers and inliers cannot be removed from points with weights",
            ));
        }
        let mut removed = Vec::new();
        if let Some(x) = points.filter(|_| remove_outliers != 0.0) {
            removed = outliers(x, remove_outliers, p_min.unwrap_or(0.5 / n_clusters as f64), cx)?;
        }
        let is_given = given.is_some();
        let request =
            ClusterRequest { n_clusters, outliers: &removed, regularize, n_init, seed, time_limit };
        let (partition, stop) = match given {
            Some(partition) => (partition, Stop::Converged),
            None => criterion.cluster(&request, cx)?,
        };
        if let Some(x) = points.filter(|_| remove_inliers != 0.0) {
            removed.extend(inliers(x, &partition, remove_inliers)?);
            removed.sort_unstable();
            removed.dedup();
        }
        let converged = stop == Stop::Converged;
        Ok(Labelled { partition, removed, is_given, converged, choice_of_k: None })
    }
}
