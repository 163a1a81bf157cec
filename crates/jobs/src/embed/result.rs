//! The `result.json` of `embed` and of `distortion`.

use std::path::{Path, PathBuf};

use levelset_core::{Message, Result};
use levelset_manifold::{
    DimensionEstimate, Distortion, DistortionSummary, Embedder, Findings, Placement, SearchRecord,
};
use levelset_validate::Preserved;
use serde::{Deserialize, Serialize};

use super::input::Inputs;
use super::misplaced::Misplaced;
use crate::DominantColumn;
use crate::format::{Format, Stamp};

pub(super) const EMBED: Format = Format {
    name: "levelset-embed-result",
    version: 1,
    description: "the result.json of levelset embed",
};

pub(super) const DISTORTION: Format = Format {
    name: "levelset-distortion-result",
    version: 1,
    description: "the result.json of levelset distortion",
};

/// Everything that an [`EmbedJob`](super::EmbedJob) found and used. It displays as a summary in words.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct EmbedResult {
    #[serde(flatten)]
    pub(crate) stamp: Stamp,
    /// The rows used.
    pub rows: usize,
    /// The rows of the file that were dropped as incomplete.
    #[serde(default)]
    pub dropped_rows: Vec<usize>,
    /// The mean local distortion, unless geometry was turned off.
    pub distortion: Option<f64>,
    /// Trustworthiness and continuity. They need geometry, and distances between all rows.
    #[serde(flatten)]
    pub preserved: Option<Preserved>,
    /// Where the misplaced rows are.
    #[serde(flatten)]
    pub misplaced: Misplaced,
    /// The feature that holds nearly all the variance, if one does.
    #[serde(default)]
    pub dominant_column: Option<DominantColumn>,
    /// The eigenvalues of the largest piece.
    pub eigenvalues: Vec<f64>,
    /// What was chosen and measured.
    #[serde(flatten)]
    pub findings: Findings,
    /// The settings given.
    pub settings: Embedder,
    /// The backend used.
    pub backend: String,
    pub(super) inputs: Inputs,
    /// The files written. Only their names are stored, so that a folder can be moved.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[serde(serialize_with = "crate::runner::by_name")]
    pub files: Vec<PathBuf>,
}

impl EmbedResult {
    /// Opens a `result.json` of this or any earlier release.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        EMBED.open(path.as_ref())
    }
}

/// Everything that a [`DistortionJob`](super::DistortionJob) found and used. It displays as a summary in words.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DistortionResult {
    #[serde(flatten)]
    pub(crate) stamp: Stamp,
    /// The rows used.
    pub rows: usize,
    /// The rows of the file that were dropped as incomplete.
    #[serde(default)]
    pub dropped_rows: Vec<usize>,
    /// Columns of the embedding.
    pub n_components: usize,
    /// The mean local distortion.
    pub distortion: f64,
    /// Trustworthiness and continuity. They need distances between all rows.
    #[serde(flatten)]
    pub preserved: Option<Preserved>,
    /// Whether rows lie beside their neighbours. Earlier releases did not measure that.
    #[serde(flatten)]
    pub placement: Option<Placement>,
    /// Where the misplaced rows are.
    #[serde(flatten)]
    pub misplaced: Misplaced,
    /// The feature that holds nearly all the variance, if one does.
    #[serde(default)]
    pub dominant_column: Option<DominantColumn>,
    /// The local distortion in more detail.
    pub local_distortion: DistortionSummary,
    /// The data's dimension, as given or estimated.
    pub intrinsic_dim: usize,
    /// The estimates at each scale.
    pub dimension_curve: Vec<DimensionEstimate>,
    /// How neighbours were found among points.
    pub search: Option<SearchRecord>,
    /// Rows that equal an earlier one, and share its metric.
    pub repeated_rows: usize,
    /// Those of them that the embedding puts somewhere else.
    pub parted_rows: usize,
    /// What the readers set aside.
    pub notes: Vec<Message>,
    /// The settings given.
    pub settings: Distortion,
    /// The backend used.
    pub backend: String,
    pub(super) inputs: Inputs,
    pub(super) embedding: String,
    /// The files written. Only their names are stored, so that a folder can be moved.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[serde(serialize_with = "crate::runner::by_name")]
    pub files: Vec<PathBuf>,
}

impl DistortionResult {
    /// Opens a `result.json` of this or any earlier release.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        DISTORTION.open(path.as_ref())
    }
}
