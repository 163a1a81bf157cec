//! What is clustered: points or a graph, read the same way by `certify` and by `verify`.

use std::path::Path;

use levelset_cluster::{Affinity, KMeans, SpectralClustering, outliers};
use levelset_core::{Context, Error, Matrix, Partition, Result, Seed, Stop, View, Within};
use levelset_explain::Featurizer;
use levelset_validate::certificate::{
    CorrelationClustering, NormalizedCut, Relaxation, SumOfSquares,
};
use levelset_validate::{RivalSearch, Rivals, indistinct_in_graph, indistinct_in_points};
use ndarray::Axis;
use serde::{Deserialize, Serialize};

use super::graph::{Asymmetry, Graph};
use super::input::{Table, read_features};
use super::scope::{Scope, Selection};
use crate::job::{Rows, features_sentence};
use crate::molecule::{TrajectoryOptions, is_trajectory};

/// How a file becomes a loss. A certificate records it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Reading {
    pub(super) criterion: Criterion,
    /// Of correlation clustering. If absent, it is the mean weight.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) threshold: Option<f64>,
    pub(super) standardize: bool,
    /// The columns asked for. If empty, the reader chose them.
    pub(super) columns: Vec<String>,
    /// A certificate keeps the featuriser that was fitted, in place of these.
    #[serde(skip)]
    pub(super) trajectory: TrajectoryOptions,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Criterion {
    #[default]
    Kmeans,
    Ncut,
    Correlation,
}

pub(super) enum Loss {
    Points(SumOfSquares),
    Graph(NormalizedCut),
    Correlation(CorrelationClustering, Affinity),
}

pub(super) struct Subject {
    pub(super) loss: Loss,
    pub(super) scope: Scope,
    pub(super) features: Option<Vec<String>>,
    pub(super) featurizer: Option<Featurizer>,
    /// What the points or the weights are, as a sentence.
    pub(super) description: String,
    pub(super) notes: Vec<String>,
}

/// How labels are made when none are given.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Clustering {
    pub(super) regularize: bool,
    pub(super) remove_outliers: f64,
    pub(super) remove_inliers: f64,
    pub(super) p_min: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) n_init: Option<usize>,
}

/// A clustering of all rows, and the rows to leave out of its certificate.
#[derive(Clone)]
pub(super) struct Labelled {
    pub(super) partition: Partition,
    pub(super) removed: Vec<usize>,
    pub(super) converged: bool,
}

impl Reading {
    /// Given the featuriser of a certificate, it reads a trajectory with that.
    pub(super) fn read(
        &self,
        path: &Path,
        stored: Option<Featurizer>,
        selection: Selection,
        cx: &Context,
    ) -> Result<Subject> {
        if let Some((featurizer, x, mut notes)) = self.read_frames(path, stored, cx)? {
            let scope = selection.apply(Rows::new(path, x.nrows(), selection.drops()), None)?;
            let x = scope.rows.keep(x);
            notes.extend(scope.notes());
            let (loss, features) =
                (self.loss(x, selection).within(path.display())?, Some(featurizer.names()));
            let description =
                format!("The points are {featurizer}, as computed in double precision.");
            return Ok(Subject {
                loss,
                scope,
                features,
                featurizer: Some(featurizer),
                description,
                notes,
            });
        }
        if self.criterion == Criterion::Kmeans {
            return self.read_points(path, selection);
        }
        if self.standardize {
            return Err(Error::input(
                "a graph has no columns to standardise; leave that option out",
            ));
        }
        self.read_graph(path, selection)
    }

    fn read_graph(&self, path: &Path, selection: Selection) -> Result<Subject> {
        let is_cut = self.criterion == Criterion::Ncut;
        let asymmetry = if is_cut { Asymmetry::Added } else { Asymmetry::Refused };
        let Graph { affinity, scope, weights, mut notes } =
            Graph::read(path, &self.columns, asymmetry, selection)?;
        let loss = if is_cut {
            Loss::Graph(NormalizedCut::new(affinity).within(path.display())?)
        } else {
            let loss = CorrelationClustering::of_graph(&affinity, self.threshold)
                .within(path.display())?;
            notes.push(format!(
                "A pair attracts by its weight less the threshold, {}.",
                loss.threshold()
            ));
            Loss::Correlation(loss, affinity)
        };
        Ok(Subject { loss, scope, features: None, featurizer: None, description: weights, notes })
    }

    fn read_frames(
        &self,
        path: &Path,
        stored: Option<Featurizer>,
        cx: &Context,
    ) -> Result<Option<(Featurizer, Matrix, Vec<String>)>> {
        if self.criterion != Criterion::Kmeans && (stored.is_some() || is_trajectory(path)) {
            return Err(Error::input("a trajectory is not a graph; leave out --graph"));
        }
        let Some(featurizer) = stored else {
            return self.trajectory.features(path, &self.columns, cx);
        };
        let (frames, notes) = self.trajectory.frames(path, &self.columns)?;
        let x = featurizer.confirm(&frames, cx).and_then(|()| featurizer.apply(&frames, cx));
        Ok(Some((featurizer, x.within(path.display())?, notes)))
    }

    fn loss(&self, x: Matrix, selection: Selection) -> Result<Loss> {
        let loss = match self.standardize {
            true if selection.is_version_1() => SumOfSquares::standardized_with_rounding(x),
            true => SumOfSquares::standardized(x),
            false => SumOfSquares::new(x),
        };
        loss.map(Loss::Points)
    }

    fn read_points(&self, path: &Path, selection: Selection) -> Result<Subject> {
        let Table { data, features, scope } = read_features(path, &self.columns, selection)?;
        let (loss, description) = (
            self.loss(data.values, selection).within(path.display())?,
            features_sentence(&features),
        );
        Ok(Subject {
            loss,
            scope,
            features: Some(features),
            featurizer: None,
            description,
            notes: data.notes,
        })
    }
}

/// K-means on all rows but the `outliers`, which then join their nearest centres.
fn kmeans_without(
    x: View,
    outliers: &[usize],
    kmeans: &KMeans,
    cx: &Context,
) -> Result<(Partition, Stop)> {
    if outliers.is_empty() {
        return kmeans.fit(x, cx).map(|fit| (fit.partition, fit.stop));
    }
    let kept: Vec<usize> =
        (0..x.nrows()).filter(|row| outliers.binary_search(row).is_err()).collect();
    let fit = kmeans.fit(x.select(Axis(0), &kept).view(), cx)?;
    let label = |row: usize| match kept.binary_search(&row) {
        Ok(index) => fit.partition.labels()[index],
        Err(_) => {
            let distances = (&fit.centres - &x.row(row)).pow2().sum_axis(Axis(1));
            (0..distances.len()).min_by(|&a, &b| distances[a].total_cmp(&distances[b])).unwrap_or(0)
                as u32
        }
    };
    Ok((Partition::new((0..x.nrows()).map(label).collect())?, fit.stop))
}

impl Subject {
    pub(super) fn relaxation(&self) -> &dyn Relaxation {
        match &self.loss {
            Loss::Points(points) => points,
            Loss::Graph(graph) => graph,
            Loss::Correlation(loss, _) => loss,
        }
    }

    /// Two neighbouring clusters that do not stand out from a single one, if there are any.
    pub(super) fn indistinct(
        &self,
        partition: &Partition,
        seed: Seed,
        cx: &Context,
    ) -> Result<Option<[usize; 2]>> {
        match &self.loss {
            Loss::Points(points) => indistinct_in_points(points.features(), partition, seed, cx),
            Loss::Graph(cut) => indistinct_in_graph(cut.graph(), partition, seed, cx),
            Loss::Correlation(_, graph) => indistinct_in_graph(graph, partition, seed, cx),
        }
    }

    /// The points, unless it is a graph.
    pub(super) fn points(&self) -> Option<View<'_>> {
        if let Loss::Points(points) = &self.loss { Some(points.features()) } else { None }
    }

    /// The `given` labels, or else ours for `k` clusters, with the rows that `how` removes.
    pub(super) fn label(
        &self,
        given: Option<Partition>,
        k: usize,
        how: &Clustering,
        seed: Seed,
        cx: &Context,
    ) -> Result<Labelled> {
        let x = match &self.loss {
            Loss::Points(_) if how.regularize => {
                return Err(Error::input("only a graph's clustering can be regularised"));
            }
            Loss::Points(points) => points.features(),
            _ if how.remove_outliers != 0.0 || how.remove_inliers != 0.0 => {
                return Err(Error::input(
                    "outliers and inliers can be removed from points only, not from a graph",
                ));
            }
            Loss::Graph(cut) => {
                let spectral =
                    SpectralClustering::new(k).with_regularize(how.regularize).with_seed(seed);
                let fit = || spectral.fit(cut.graph(), cx).map(|fit| (fit.partition, fit.stop));
                let (partition, stop) =
                    given.map_or_else(fit, |given| Ok((given, Stop::Converged)))?;
                return Ok(Labelled {
                    partition,
                    removed: Vec::new(),
                    converged: stop == Stop::Converged,
                });
            }
            Loss::Correlation(loss, graph) => {
                let spectral =
                    SpectralClustering::new(k).with_regularize(how.regularize).with_seed(seed);
                let fit = || {
                    let start = spectral.fit(graph, cx)?.partition;
                    let better = RivalSearch::default().improve_correlation(loss, &start, cx)?;
                    Ok::<_, Error>(better.map_or(start, |better| better.partition))
                };
                let partition = given.map_or_else(fit, Ok)?;
                return Ok(Labelled { partition, removed: Vec::new(), converged: true });
            }
        };
        let mut removed = Vec::new();
        if how.remove_outliers != 0.0 {
            removed = outliers(x, how.remove_outliers, how.p_min.unwrap_or(0.5 / k as f64), cx)?;
        }
        let mut kmeans = KMeans::new(k).with_seed(seed);
        kmeans.n_init = how.n_init.unwrap_or(kmeans.n_init);
        let fit = || kmeans_without(x, &removed, &kmeans, cx);
        let (partition, stop) = given.map_or_else(fit, |given| Ok((given, Stop::Converged)))?;
        if how.remove_inliers != 0.0 {
            removed.extend(levelset_cluster::inliers(x, &partition, how.remove_inliers)?);
            removed.sort_unstable();
            removed.dedup();
        }
        Ok(Labelled { partition, removed, converged: stop == Stop::Converged })
    }

    /// Clusterings that are better than `partition` and, if `far` too, as good but distant.
    pub(super) fn rivals(
        &self,
        partition: &Partition,
        slack: f64,
        far: bool,
        seed: Seed,
        cx: &Context,
    ) -> Result<Rivals> {
        let search = RivalSearch::default().with_seed(seed);
        let mut rivals = Rivals::default();
        match (&self.loss, far) {
            (Loss::Points(points), true) => {
                rivals = search.of_points(points.features(), partition, slack, cx)?
            }
            (Loss::Graph(cut), true) => {
                rivals = search.of_graph(cut.graph(), partition, slack, cx)?
            }
            (Loss::Points(points), false) => {
                rivals.better = search.improve_points(points.features(), partition, cx)?
            }
            (Loss::Graph(cut), false) => {
                rivals.better = search.improve_graph(cut.graph(), partition, cx)?
            }
            (Loss::Correlation(loss, _), _) => {
                rivals.better = search.improve_correlation(loss, partition, cx)?
            }
        }
        Ok(rivals)
    }

    /// Each cluster's share of the rows but those `removed`, or of a graph's volume.
    pub(super) fn shares(&self, partition: &Partition, removed: &[usize]) -> Vec<f64> {
        let mut shares = vec![0.0; partition.n_clusters()];
        let weights = self.relaxation().weights();
        partition
            .labels()
            .iter()
            .enumerate()
            .for_each(|(row, &k)| shares[k as usize] += weights.map_or(1.0, |w| w[row]));
        removed.iter().for_each(|&row| shares[partition.labels()[row] as usize] -= 1.0);
        let total: f64 = shares.iter().sum();
        shares.iter().map(|share| share / total).collect()
    }
}
