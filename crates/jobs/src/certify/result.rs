//! The `result.json` of `certify`.

use std::path::{Path, PathBuf};

use levelset_core::{Context, Message, Result};
use levelset_validate::analysis::{
    ChoiceOfK, ClusterFindings, Clustering, Separation, SeparationRatios,
};
use levelset_validate::certificate::{Certifier, Claims, SlackPoint, TierResult};
use levelset_validate::{Reclustering, Resampling, Rival};
use serde::{Deserialize, Serialize};

use super::subject::Reading;
use super::summary::{Terms, statement};
use crate::DominantColumn;
use crate::format::{Format, Stamp};

const FORMAT: Format = Format {
    name: "levelset-certify-result",
    version: 1,
    description: "the result.json of levelset certify",
};

/// Everything that a [`CertifyJob`](super::CertifyJob) found and used. It displays as a summary in words.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CertifyResult {
    #[serde(flatten)]
    pub(crate) stamp: Stamp,
    /// What is proved.
    #[serde(flatten)]
    pub claims: Claims,
    /// The same, as one sentence to quote.
    pub statement: String,
    /// How much worse a rival may be, in units of the loss.
    pub slack: f64,
    /// The rows, or nodes, that were clustered.
    pub rows: usize,
    /// The rows of the file that were dropped as incomplete.
    #[serde(default)]
    pub dropped_rows: Vec<usize>,
    /// The rows, or nodes, that were set aside for having the label −1.
    #[serde(default)]
    pub noise_rows: Vec<usize>,
    /// The feature that holds nearly all the variance, if one does.
    #[serde(default)]
    pub dominant_column: Option<DominantColumn>,
    /// The labels of two neighbouring clusters that do not stand out from a single one, if there are any. A graph is
    /// only tested beside a guarantee.
    #[serde(default)]
    pub indistinct: Option<[String; 2]>,
    /// The number of clusters.
    pub k: usize,
    /// Each cluster's label.
    pub cluster_names: Vec<String>,
    /// Each cluster's rows.
    pub sizes: Vec<usize>,
    /// Each cluster's share of the rows, or of a graph's volume.
    pub shares: Vec<f64>,
    /// Rows that were removed before certifying.
    pub removed: usize,
    /// How many rows a rival could move at all, where refinement tells.
    pub movable: Option<usize>,
    /// The best clustering found, if it beats the given one.
    pub better: Option<OtherClustering>,
    /// The farthest rival found. No true ε is below its distance.
    pub rival: Option<OtherClustering>,
    /// The best local optimum found that labels a tenth or more differently, however much worse it is.
    #[serde(default)]
    pub distant: Option<OtherClustering>,
    /// How well each cluster comes back in resamples. It is not proved.
    #[serde(default)]
    pub stability: Vec<ClusterStability>,
    /// How that was measured.
    #[serde(default)]
    pub resamples: Option<Resamples>,
    /// The comparison of numbers of clusters, if there was a range.
    pub choice_of_k: Option<ChoiceOfK>,
    /// How far apart clusters of points are.
    pub separation: Option<Separation>,
    /// Each tier that ran.
    pub tiers: Vec<TierResult>,
    /// What the same proof gives at other slacks.
    pub by_slack: Vec<SlackPoint>,
    /// The time limit or Ctrl-C cut the search short. The claims hold all the same.
    pub stopped_early: bool,
    /// What was decided along the way, in words.
    pub notes: Vec<Message>,
    /// The settings used.
    pub settings: Certifier,
    /// The backend used.
    pub backend: String,
    pub(super) inputs: Inputs,
    /// The files written. Only their names are stored, so that a folder can be moved.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[serde(serialize_with = "crate::runner::by_name")]
    pub files: Vec<PathBuf>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Inputs {
    pub(super) data: String,
    pub(super) labels: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) weights: Option<String>,
    pub(super) features: Option<Vec<String>>,
    #[serde(default, skip_serializing_if = "crate::job::PreparationOptions::is_default")]
    pub(super) preparation: crate::job::PreparationOptions,
    #[serde(flatten)]
    pub(super) reading: Reading,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) trajectory: Option<crate::molecule::TrajectoryOptions>,
    #[serde(flatten)]
    pub(super) clustering: Clustering,
    #[serde(flatten)]
    pub(super) resampling: Resampling,
}

/// One cluster's score in resamples.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ClusterStability {
    /// Its label.
    pub name: String,
    /// Its mean Jaccard index with its best match.
    pub jaccard: f64,
}

/// The resamples behind the stability scores.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Resamples {
    /// How many there were.
    pub count: usize,
    /// The rows in each.
    pub rows: usize,
    /// How they were clustered.
    #[serde(flatten)]
    pub reclustering: Reclustering,
}

/// Another clustering, against the certified one.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct OtherClustering {
    /// Its loss.
    pub loss: f64,
    /// The share of the rows, or of the volume, that it labels differently.
    pub distance: f64,
    /// The number of those rows.
    pub moved: usize,
}

impl OtherClustering {
    pub(super) fn of(rival: &Rival) -> Self {
        Self { loss: rival.loss, distance: rival.distance, moved: rival.moved }
    }
}

impl CertifyResult {
    /// What an analysis `found`. All that concerns files, and the settings, is left for a job to fill in.
    pub(super) fn new(
        found: &ClusterFindings,
        terms: &Terms,
        cluster_names: Vec<String>,
        cx: &Context,
    ) -> Self {
        let ClusterFindings { labelled, certified, rivals, .. } = found;
        let (claims, slack) = (certified.certificate.claims(), certified.certificate.slack());
        let (rows, k) = (labelled.partition.len(), labelled.partition.n_clusters());
        Self {
            stamp: FORMAT.stamp(),
            claims: claims.clone(),
            statement: statement(&claims.bound, terms, rows, k, slack),
            slack,
            rows,
            dropped_rows: Vec::new(),
            noise_rows: Vec::new(),
            dominant_column: None,
            indistinct: found
                .indistinct
                .map(|pair| pair.map(|cluster| cluster_names[cluster].clone())),
            stability: (found.stability.iter().flat_map(|own| &own.clusters).zip(&cluster_names))
                .map(|(&jaccard, name)| ClusterStability { name: name.clone(), jaccard })
                .collect(),
            resamples: found.stability.as_ref().map(|own| Resamples {
                count: own.n_resamples,
                rows: own.sample_rows,
                reclustering: own.reclustering,
            }),
            k,
            cluster_names,
            sizes: labelled.partition.sizes(),
            shares: found.shares.clone(),
            removed: labelled.removed.len(),
            movable: certified.movable.as_ref().map(Vec::len),
            better: rivals.better.as_ref().map(OtherClustering::of),
            rival: rivals.farthest.as_ref().map(OtherClustering::of),
            distant: rivals.distant.as_ref().map(OtherClustering::of),
            choice_of_k: labelled.choice_of_k.clone(),
            separation: found.separation.as_ref().map(SeparationRatios::quantiles),
            tiers: certified.tiers.clone(),
            by_slack: certified.by_slack.clone(),
            stopped_early: certified.stopped_early,
            notes: certified.notes.iter().map(Message::from).collect(),
            settings: Certifier::default(),
            backend: cx.backend().name().to_owned(),
            inputs: Inputs::default(),
            files: Vec::new(),
        }
    }

    /// Opens a `result.json` of this or any earlier release.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        FORMAT.open(path.as_ref())
    }
}
