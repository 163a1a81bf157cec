//! K-means.

mod centroids;
mod descent;
mod restarts;
mod screen;
mod seeding;
mod swaps;

use std::collections::HashSet;
use std::time::{Duration, Instant};

use derive_setters::Setters;
use levelset_check::losses::centres_and_loss;
use levelset_core::{Context, Error, Matrix, Partition, Result, Seed, Stop, View};
use serde::{Deserialize, Serialize};

use crate::checks::{check_at_least, check_n_init};
use crate::points::Points;
pub use centroids::Centroids;
pub(crate) use descent::{Descent, Optimum, Settled, least_but};
pub(crate) use restarts::Restarts;

pub(crate) const N_INIT: usize = 10;
pub(crate) const MAX_PASSES: usize = 3000;

/// Clusters rows so as to make their [`sum_of_squares`](crate::sum_of_squares) small.
///
/// Each restart goes from greedy k-means++ (Arthur and Vassilvitskii, 2007) through Lloyd's
/// iteration to Hartigan's single moves. The best then merge and split clusters while that pays. Large data is
/// restarted on a weighted sample, and finished on all rows. A pass takes O(nKd) time at most. Memory is about
/// 30 bytes a row, and a copy of the data if it lies far from the origin.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, Setters)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
#[setters(prefix = "with_")]
pub struct KMeans {
    /// K, from 2 to the number of distinct rows.
    #[setters(skip)]
    pub n_clusters: usize,
    /// The least number of restarts; 10 by default. Small data gets up to ten times as many.
    pub n_init: usize,
    /// The most passes over the rows in one restart; 3,000 by default.
    pub max_iterations: usize,
    /// Decides the starts and the sample.
    pub seed: Seed,
    /// Seconds after which the best clustering so far is returned. There is no limit by default.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[setters(into)]
    pub time_limit: Option<f64>,
}

/// The result of [`KMeans::fit`].
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct KMeansFit {
    /// Exactly K clusters, numbered by first appearance.
    pub partition: Partition,
    /// The mean of each cluster, one per row.
    pub centres: Matrix,
    /// The sum of squares.
    pub loss: f64,
    /// `Converged` if moving no single row lowers the loss by more than rounding.
    pub stop: Stop,
    /// Passes over the rows in the restart that won.
    pub iterations: usize,
}

impl KMeans {
    /// The default search for `n_clusters` clusters.
    pub fn new(n_clusters: usize) -> Self {
        Self {
            n_clusters,
            n_init: N_INIT,
            max_iterations: MAX_PASSES,
            seed: Seed::default(),
            time_limit: None,
        }
    }

    /// Clusters the rows of `x`.
    ///
    /// # Errors
    /// If a setting is out of range, or `x` is empty or not finite.
    pub fn fit(&self, x: View, cx: &Context) -> Result<KMeansFit> {
        let k = self.n_clusters;
        let limit = self.time_limit.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let deadline = limit.and_then(|limit| Instant::now().checked_add(limit));
        check_at_least("the number of clusters", k, 2)?;
        check_n_init(self.n_init)?;
        check_at_least("max_iterations", self.max_iterations, 1)?;
        let points = Points::centred(x)?;
        check_distinct_rows(x, k)?;
        let search = Restarts {
            points: &points,
            k,
            max_passes: self.max_iterations,
            seed: self.seed,
            deadline,
        };
        let best = search.best(self.n_init, cx)?;
        let partition = by_first_appearance(best.labels, k);
        let (centres, loss) = centres_and_loss(x, &partition)?;
        Ok(KMeansFit { partition, centres, loss, stop: best.stop, iterations: best.passes })
    }
}

pub(crate) fn check_distinct_rows(x: View, k: usize) -> Result<()> {
    let (mut seen, mut bits) = (HashSet::new(), Vec::new());
    for row in x.rows() {
        bits.clear();
        // Adding zero turns −0 into 0.
        bits.extend(row.iter().map(|value| (value + 0.0).to_bits()));
        if !seen.contains(&bits) {
            seen.insert(bits.clone());
        }
        if seen.len() == k {
            return Ok(());
        }
    }
    let expected = format!("at most {}, the number of distinct rows", seen.len());
    Err(Error::parameter("the number of clusters", k, expected))
}

/// [`Partition::of`] for labels below `k`, in place and without hashing.
pub(crate) fn by_first_appearance(mut labels: Vec<u32>, k: usize) -> Partition {
    let (mut numbers, mut used) = (vec![None; k], 0);
    for label in &mut labels {
        *label = *numbers[*label as usize].get_or_insert_with(|| {
            used += 1;
            used - 1
        });
    }
    Partition::new(labels).expect("the numbers have no gaps")
}
