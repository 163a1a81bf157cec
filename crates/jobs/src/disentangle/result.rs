//! The main job's `result.json`.

use std::path::{Path, PathBuf};

use levelset_core::Result;
use levelset_disentangle::{Disentangler, Findings};
use levelset_validate::Scores;
use serde::{Deserialize, Serialize};

use crate::format::{Format, Stamp};

pub(super) const FORMAT: Format = Format {
    name: "levelset-disentangle-result",
    version: 2,
    description: "the result.json of levelset disentangle",
};

/// Everything that a [`DisentangleJob`](super::DisentangleJob) found and used. It displays as a
/// summary in words.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DisentangleResult {
    #[serde(flatten)]
    pub(crate) stamp: Stamp,
    /// How far to trust each factor.
    #[serde(flatten)]
    pub findings: Findings,
    /// The rows of the file that were dropped as incomplete.
    #[serde(default)]
    pub dropped_rows: Vec<usize>,
    /// The scores against the true factors, if those were given.
    pub truth: Option<TruthScores>,
    /// The settings used.
    pub settings: Disentangler,
    /// The backend used.
    pub backend: String,
    pub(super) inputs: Inputs,
    /// The files written. Only their names are stored, so that a folder can be moved.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[serde(serialize_with = "crate::runner::by_name")]
    pub files: Vec<PathBuf>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Inputs {
    pub(super) data: Option<String>,
    pub(super) predictions: Option<String>,
    pub(super) depends: String,
    pub(super) truth: Option<String>,
    pub(super) calibrate: Option<String>,
    pub(super) columns: Option<Vec<String>>,
}

/// Recovered factors against true ones.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TruthScores {
    /// The true factors, which are the columns of the scores' matrices.
    pub factors: Vec<String>,
    /// The scores. Rows are the recovered factors.
    #[serde(flatten)]
    pub scores: Scores,
    /// For each true factor, the existing output that predicts it best.
    pub best_output: Vec<String>,
    /// That output's R².
    pub best_output_r2: Vec<f64>,
}

impl DisentangleResult {
    /// Opens a `result.json` of this or any earlier release.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        FORMAT.open(path.as_ref())
    }
}
