//! How well each cluster, and each row's place in it, comes back when part of the data is left out. Nothing here is proved.

mod graph;
mod leiden;
mod parts;
mod points;
mod tally;

use derive_setters::Setters;
use levelset_cluster::Affinity;
use levelset_core::batch::check_shape;
use levelset_core::{Context, Error, Event, Partition, Result, Seed, Setting, View};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub use parts::{RowScorer, StabilityOfParts};
pub(crate) use points::nearest;

/// Resamples are made in rounds of this many, in which every row is left out equally often.
const ROUND: usize = 10;
/// The fewest and the most resamples by default. Large data gets fewer.
const RESAMPLES: (usize, usize) = (10, 200);
const MOST_RESAMPLES: usize = 10_000;

/// Clusters part of the data again and again, and measures how well the given clusters come back. K-means gets half of
/// the points, which varies as much as a bootstrap does. Modularity gets four fifths of a graph's nodes.
///
/// A cluster's score in one resample is its largest Jaccard index with a cluster found there: the rows that the two
/// share, over the rows in either. Reference: Hennig, "Cluster-wise assessment of cluster stability" (2007).
///
/// ```
/// use levelset_core::{Context, Partition, Seed};
/// use levelset_validate::Resampling;
///
/// let cx = Context::new(std::sync::Arc::new(levelset_linalg::Faer));
/// let mut x = Seed::new(0).random().normal_matrix(100, 2);
/// (0..50).for_each(|row| x[[row, 0]] += 12.0);
/// let labels = Partition::new((0..100).map(|row| row / 50).collect())?;
/// let stability = Resampling::default().of_points(x.view(), &labels, Seed::new(0), &cx)?.unwrap();
/// assert_eq!(stability.clusters, [1.0, 1.0]);
/// # Ok::<(), levelset_core::Error>(())
/// ```
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, Setters)]
#[serde(default)]
#[setters(prefix = "with_", into)]
#[non_exhaustive]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct Resampling {
    /// The resamples behind the stability scores, or 0 for no scores. By default 200, and down to 10 for large data.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "cli", arg(long, value_name = "N", help_heading = "Tuning"))]
    pub n_resamples: Option<usize>,
    /// Resamples are clustered by modularity at this resolution, such as the one that Leiden made the labels at. By
    /// default it is the one that suits the labels best.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "cli", arg(long, value_name = "R"))]
    pub resolution: Option<f64>,
}

/// How the resamples were clustered.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(tag = "method", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Reclustering {
    /// By K-means, with as many clusters.
    KMeans,
    /// By the Leiden algorithm, on the graph or on that of the points' 15 nearest neighbours.
    Modularity {
        /// A higher one gives smaller clusters.
        resolution: f64,
    },
}

/// What [`Resampling`] measured.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Stability {
    /// Each cluster's mean Jaccard index. From 0.75 it counts as stable, and up to 0.5 as dissolved.
    pub clusters: Vec<f64>,
    /// For each row, the share of the resamples in which it lies in the best match of its cluster.
    pub rows: Vec<f64>,
    /// The resamples that were finished.
    pub n_resamples: usize,
    /// The rows in each.
    pub sample_rows: usize,
    /// How they were clustered.
    pub reclustering: Reclustering,
}

impl Resampling {
    /// Fails if a setting is out of range.
    #[doc(hidden)]
    pub fn check(&self) -> Result<()> {
        match (self.n_resamples, self.resolution) {
            (Some(count), _) if count != 0 && !(ROUND..=MOST_RESAMPLES).contains(&count) => {
                let expected = format!("0, or from {ROUND} to {MOST_RESAMPLES}");
                Err(Error::parameter(Setting::new("n_resamples"), count, expected))
            }
            (_, Some(resolution)) if !(resolution > 0.0 && resolution.is_finite()) => Err(
                Error::parameter(Setting::new("resolution"), resolution, "a finite number above 0"),
            ),
            _ => Ok(()),
        }
    }

    /// The stability of a clustering of the rows of `x`, under K-means. Labels that K-means would change may have been
    /// made on a graph of neighbours: if modularity there gives them back better, that is used.
    ///
    /// `None` if no resample is asked for, or the rows are too few to leave any out. Cancelling gives the scores of the
    /// resamples that are finished, if there are ten.
    ///
    /// # Errors
    /// If a setting is out of range, `x` is not finite, or there is not one label for each row.
    pub fn of_points(
        &self,
        x: View,
        partition: &Partition,
        seed: Seed,
        cx: &Context,
    ) -> Result<Option<Stability>> {
        if !self.applies(partition, x.nrows())? {
            return Ok(None);
        }
        points::stability(self, x, partition, seed, cx).map(Some)
    }

    /// [`of_points`](Self::of_points) for the nodes of a graph, under modularity.
    pub fn of_graph(
        &self,
        graph: &Affinity,
        partition: &Partition,
        seed: Seed,
        cx: &Context,
    ) -> Result<Option<Stability>> {
        if !self.applies(partition, graph.len())? {
            return Ok(None);
        }
        let graph = leiden::Graph::of(graph.matrix());
        let resolution = match self.resolution {
            Some(resolution) => resolution,
            None => graph::suited_resolution(&graph, partition, seed, cx)?.0,
        };
        graph::stability(self, &graph, partition, resolution, seed, cx).map(Some)
    }

    fn applies(&self, partition: &Partition, rows: usize) -> Result<bool> {
        self.check()?;
        check_shape("the labels", (partition.len(), 1), (rows, 1))?;
        Ok(self.n_resamples != Some(0) && rows >= ROUND.max(2 * partition.n_clusters()))
    }

    /// As many resamples as are asked for, or by default as are `affordable`.
    fn count(&self, affordable: f64) -> usize {
        let usual = (affordable as usize).clamp(RESAMPLES.0, RESAMPLES.1) / ROUND * ROUND;
        self.n_resamples.unwrap_or(usual)
    }

    /// What `resample` gives for each of that [`count`](Self::count) of resamples.
    fn each<T: Send>(
        &self,
        affordable: f64,
        resample: impl Fn(usize) -> Result<T> + Sync,
        cx: &Context,
    ) -> Result<Vec<T>> {
        let (count, mut finished) = (self.count(affordable), Vec::new());
        for first in (0..count).step_by(ROUND) {
            let round = cx.step(Event::new("resampling", first, count)).and_then(|()| {
                (first..count.min(first + ROUND))
                    .into_par_iter()
                    .map(&resample)
                    .collect::<Result<Vec<T>>>()
            });
            match round {
                Err(Error::Cancelled) if first > 0 => break,
                round => finished.extend(round?),
            }
        }
        Ok(finished)
    }
}

/// The rows of resample `index`, ascending. So many `folds` in turn leave every one of the `rows` out once.
fn kept_rows(rows: usize, folds: usize, index: usize, seed: Seed) -> Vec<usize> {
    let order = leiden::shuffled(rows, &mut seed.split(index / folds).random());
    (0..rows).filter(|&row| order[row] as usize % folds != index % folds).collect()
}
