//! The `result.json` of `certify`.

use std::path::{Path, PathBuf};

use levelset_core::{Message, Result};
use levelset_validate::Rival;
use levelset_validate::certificate::{Certifier, Claims, SlackPoint, TierResult};
use serde::{Deserialize, Serialize};

use super::subject::{Clustering, Reading};
use crate::DominantColumn;
use crate::format::{Format, Stamp};

pub(super) const FORMAT: Format = Format {
    name: "levelset-certify-result",
    version: 1,
    description: "the result.json of levelset certify",
};

/// Everything that a [`CertifyJob`](super::CertifyJob) found and used. It displays as a summary in words.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CertifyResult {
    #[serde(flatten)]
    pub(super) stamp: Stamp,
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
    #[serde(serialize_with = "crate::destination::by_name")]
    pub files: Vec<PathBuf>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Inputs {
    pub(super) data: String,
    pub(super) labels: Option<String>,
    pub(super) features: Option<Vec<String>>,
    #[serde(flatten)]
    pub(super) reading: Reading,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) trajectory: Option<crate::molecule::TrajectoryOptions>,
    #[serde(flatten)]
    pub(super) clustering: Clustering,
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

/// Which numbers of clusters are stable. Each ε is proved, but the choice among them is a heuristic.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ChoiceOfK {
    /// The largest K that is both stable and distinct, if any is.
    pub suggested: Option<usize>,
    /// The comparison's slack, in units of the loss.
    pub slack: f64,
    /// Its further slack, as a share of each loss.
    pub slack_share: f64,
    /// Rows were removed, and each ε and share is for the rest alone.
    pub kept_rows_only: bool,
    /// Each K.
    pub tried: Vec<OneK>,
}

/// The certificate for one number of clusters.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct OneK {
    /// The number of clusters.
    pub k: usize,
    /// The best loss found.
    pub loss: f64,
    /// The guarantee.
    pub epsilon: Option<f64>,
    /// The bound on the gap.
    pub gap: Option<f64>,
    /// The smallest cluster's share.
    pub p_min: f64,
    /// ε is below that share.
    pub stable: bool,
    /// Each pair of neighbouring clusters stands out from a single cluster. Earlier releases did not test that.
    #[serde(default)]
    pub distinct: Option<bool>,
    /// The search was cut short.
    pub stopped_early: bool,
}

/// The 5%, 50% and 95% points of two ratios, over a sample of the rows.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Separation {
    /// A point's distance to its own centre, over the least distance between two centres.
    pub own_over_separation: [f64; 3],
    /// Its distance to the nearest other centre, over that to its own.
    pub second_over_own: [f64; 3],
}

impl CertifyResult {
    /// Opens a `result.json` of this or any earlier release.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        FORMAT.open(path.as_ref())
    }
}
