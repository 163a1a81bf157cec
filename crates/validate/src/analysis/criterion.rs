//! What an analysis needs to know of a loss.

use levelset_cluster::Affinity;
use levelset_core::{Context, Partition, Result, Seed, Stop, View};

use crate::certificate::Relaxation;
use crate::{Resampling, Rivals, Stability, indistinct_in_graph, indistinct_in_points};

/// A loss on particular data, with a way to cluster that data. [`ClusterAnalysis`](super::ClusterAnalysis) needs no more
/// to choose K, certify and seek rivals.
///
/// Only the [`relaxation`](Self::relaxation) enters a proof. A fault in any other method can give poor labels or poor
/// advice, but no false certificate. `docs/extending.md` implements it for the Ratio Cut.
pub trait Criterion: Send + Sync {
    /// The loss as a sentence names it, such as "Normalized Cut".
    fn name(&self) -> String;

    /// The loss in the form that is certified.
    fn relaxation(&self) -> &dyn Relaxation;

    /// What is clustered, in the order of the relaxation's rows.
    fn items(&self) -> Items<'_>;

    /// A clustering of all the items with a low loss, and why its search stopped.
    fn cluster(&self, request: &ClusterRequest, cx: &Context) -> Result<(Partition, Stop)>;

    /// Other clusterings that are better than `partition`, or as good but far from it. By default none is sought.
    /// [`Rival::new`](crate::Rival::new) makes one from labels.
    fn rivals(
        &self,
        partition: &Partition,
        request: &RivalRequest,
        cx: &Context,
    ) -> Result<Rivals> {
        let _ = (partition, request, cx);
        Ok(Rivals::default())
    }

    /// Each cluster's share of the weight that ε is measured in, without the items `removed`. By default those are the
    /// relaxation's [`weights`](Relaxation::weights).
    fn shares(&self, partition: &Partition, removed: &[usize]) -> Vec<f64> {
        shares(partition, self.relaxation().weights(), removed)
    }
}

/// The things that a [`Criterion`] clusters. They decide how clusters are tested for being distinct, how they are resampled, and how they are drawn.
#[derive(Debug, Clone, Copy)]
pub enum Items<'a> {
    /// The rows of a matrix.
    Points(View<'a>),
    /// The nodes of a graph.
    Graph(&'a Affinity),
}

/// The clustering that [`Criterion::cluster`] is asked for.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct ClusterRequest<'a> {
    /// K.
    pub n_clusters: usize,
    /// Rows, ascending, that need a label but should not shape the clusters. A graph has none.
    pub outliers: &'a [usize],
    /// Whether the mean degree is added to every degree of a graph.
    pub regularize: bool,
    /// The least number of restarts, if the caller chose one.
    pub n_init: Option<usize>,
    /// Decides the starts.
    pub seed: Seed,
    /// The seconds that it should take at most, if there is a time limit.
    pub time_limit: Option<f64>,
}

/// The rivals that [`Criterion::rivals`] is asked for.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct RivalRequest {
    /// How much worse a rival may be, in units of the loss.
    pub slack: f64,
    /// Decides the starts.
    pub seed: Seed,
}

impl<'a> Items<'a> {
    /// The points, unless it is a graph.
    pub fn points(self) -> Option<View<'a>> {
        match self {
            Self::Points(x) => Some(x),
            Self::Graph(_) => None,
        }
    }

    pub(super) fn stability(
        self,
        resampling: &Resampling,
        partition: &Partition,
        seed: Seed,
        cx: &Context,
    ) -> Result<Option<Stability>> {
        match self {
            Self::Points(x) => resampling.of_points(x, partition, seed, cx),
            Self::Graph(graph) => resampling.of_graph(graph, partition, seed, cx),
        }
    }

    /// Two neighbouring clusters that do not stand out from a single one, if there are any.
    pub(super) fn indistinct(
        self,
        partition: &Partition,
        seed: Seed,
        cx: &Context,
    ) -> Result<Option<[usize; 2]>> {
        match self {
            Self::Points(x) => indistinct_in_points(x, partition, seed, cx),
            Self::Graph(graph) => indistinct_in_graph(graph, partition, seed, cx),
        }
    }
}

/// Each cluster's share of the `weights`, which are 1 by default, without the items `removed`.
pub(super) fn shares(
    partition: &Partition,
    weights: Option<&[f64]>,
    removed: &[usize],
) -> Vec<f64> {
    let (labels, mut totals) = (partition.labels(), vec![0.0; partition.n_clusters()]);
    let weight = |item: usize| weights.map_or(1.0, |weights| weights[item]);
    (0..labels.len()).for_each(|item| totals[labels[item] as usize] += weight(item));
    removed.iter().for_each(|&item| totals[labels[item] as usize] -= weight(item));
    let whole: f64 = totals.iter().sum();
    totals.iter().map(|total| total / whole).collect()
}
