//! The built-in losses as criteria: K-means, the Normalized Cut and correlation clustering.

use levelset_cluster::{Affinity, KMeans, SpectralClustering};
use levelset_core::{Context, Partition, Result, Stop};
use ndarray::Axis;

use super::{ClusterRequest, Criterion, Items, RivalRequest};
use crate::certificate::{CorrelationClustering, NormalizedCut, Relaxation, SumOfSquares};
use crate::{RivalSearch, Rivals};

/// The [`name`](Criterion::name) of K-means' loss.
#[doc(hidden)]
pub const SUM_OF_SQUARES: &str = "within-cluster sum of squares";

impl Criterion for SumOfSquares {
    fn name(&self) -> String {
        SUM_OF_SQUARES.into()
    }

    fn relaxation(&self) -> &dyn Relaxation {
        self
    }

    fn items(&self) -> Items<'_> {
        Items::Points(self.features())
    }

    /// K-means on all rows but the outliers, which then join their nearest centres.
    fn cluster(&self, request: &ClusterRequest, cx: &Context) -> Result<(Partition, Stop)> {
        let (x, outliers) = (self.features(), request.outliers);
        let mut kmeans = KMeans::new(request.n_clusters)
            .with_seed(request.seed)
            .with_time_limit(request.time_limit);
        kmeans.n_init = request.n_init.unwrap_or(kmeans.n_init);
        if outliers.is_empty() {
            return kmeans.fit(x, cx).map(|fit| (fit.partition, fit.stop));
        }
        let kept: Vec<usize> =
            (0..x.nrows()).filter(|row| outliers.binary_search(row).is_err()).collect();
        let fit = kmeans.fit(x.select(Axis(0), &kept).view(), cx)?;
        let nearest_centre = |row: usize| {
            let distances = (&fit.centres - &x.row(row)).pow2().sum_axis(Axis(1));
            (0..distances.len()).min_by(|&a, &b| distances[a].total_cmp(&distances[b])).unwrap_or(0)
        };
        let label = |row: usize| match kept.binary_search(&row) {
            Ok(index) => fit.partition.labels()[index],
            Err(_) => nearest_centre(row) as u32,
        };
        Ok((Partition::new((0..x.nrows()).map(label).collect())?, fit.stop))
    }

    fn rivals(
        &self,
        partition: &Partition,
        request: &RivalRequest,
        cx: &Context,
    ) -> Result<Rivals> {
        let search = RivalSearch::default().with_seed(request.seed);
        search.of_points(self.features(), partition, request.slack, cx)
    }
}

fn spectral(graph: &Affinity, request: &ClusterRequest, cx: &Context) -> Result<(Partition, Stop)> {
    let settings = SpectralClustering::new(request.n_clusters).with_regularize(request.regularize);
    settings.with_seed(request.seed).fit(graph, cx).map(|fit| (fit.partition, fit.stop))
}

impl Criterion for NormalizedCut {
    fn name(&self) -> String {
        "Normalized Cut".into()
    }

    fn relaxation(&self) -> &dyn Relaxation {
        self
    }

    fn items(&self) -> Items<'_> {
        Items::Graph(self.graph())
    }

    fn cluster(&self, request: &ClusterRequest, cx: &Context) -> Result<(Partition, Stop)> {
        spectral(self.graph(), request, cx)
    }

    fn rivals(
        &self,
        partition: &Partition,
        request: &RivalRequest,
        cx: &Context,
    ) -> Result<Rivals> {
        let search = RivalSearch::default().with_seed(request.seed);
        search.of_graph(self.graph(), partition, request.slack, cx)
    }
}

/// [`CorrelationClustering`] of a graph, as a [`Criterion`]. It keeps the graph, whose spectral clustering is the start.
#[derive(Debug, Clone)]
pub struct GraphCorrelation {
    graph: Affinity,
    loss: CorrelationClustering,
    /// As it was asked for, so that the name can say "the mean weight".
    threshold: Option<f64>,
}

impl GraphCorrelation {
    /// A pair attracts by its weight less `threshold`, which by default is the mean weight over all pairs.
    ///
    /// # Errors
    /// As [`CorrelationClustering::of_graph`].
    pub fn new(graph: Affinity, threshold: Option<f64>) -> Result<Self> {
        Ok(Self { loss: CorrelationClustering::of_graph(&graph, threshold)?, graph, threshold })
    }

    /// What was subtracted from the graph's weights.
    pub fn threshold(&self) -> f64 {
        self.loss.threshold()
    }
}

impl Criterion for GraphCorrelation {
    fn name(&self) -> String {
        let threshold = self.threshold.map_or("the mean weight".into(), |value| value.to_string());
        format!("weight of disagreements (the threshold being {threshold})")
    }

    fn relaxation(&self) -> &dyn Relaxation {
        &self.loss
    }

    fn items(&self) -> Items<'_> {
        Items::Graph(&self.graph)
    }

    /// Descent by single moves from the spectral clustering. That is only a start, so it need not have converged.
    fn cluster(&self, request: &ClusterRequest, cx: &Context) -> Result<(Partition, Stop)> {
        let (start, _) = spectral(&self.graph, request, cx)?;
        let better = RivalSearch::default().improve_correlation(&self.loss, &start, cx)?;
        Ok((better.map_or(start, |better| better.partition), Stop::Converged))
    }

    /// Only a better clustering is sought.
    fn rivals(&self, partition: &Partition, _: &RivalRequest, cx: &Context) -> Result<Rivals> {
        let better = RivalSearch::default().improve_correlation(&self.loss, partition, cx)?;
        Ok(Rivals { better, ..Rivals::default() })
    }
}
