//! The `result.json` of `explain`.

use std::path::{Path, PathBuf};

use levelset_core::{Message, Result};
use levelset_explain::{BondTorsion, Explainer, Findings};
use serde::{Deserialize, Serialize};

use super::Method;
use crate::format::{Format, Stamp};
use crate::molecule::TrajectoryOptions;

pub(super) const FORMAT: Format = Format {
    name: "levelset-explain-result",
    version: 1,
    description: "the result.json of levelset explain",
};

/// Everything that an [`ExplainJob`](super::ExplainJob) found and used. It displays as a summary in words.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ExplainResult {
    #[serde(flatten)]
    pub(crate) stamp: Stamp,
    /// The method used.
    pub method: Method,
    /// The rows, or frames, used.
    pub rows: usize,
    /// The rows of the file that were dropped as incomplete.
    #[serde(default)]
    pub dropped_rows: Vec<usize>,
    /// What was chosen and measured.
    #[serde(flatten)]
    pub findings: Findings,
    /// For a molecule, how freely each bond turns, the freest first.
    pub torsions: Vec<BondTorsion>,
    /// For a molecule, the index in the file and the symbol of each atom that was read.
    pub elements: Vec<(usize, String)>,
    /// For ManifoldLasso, the coordinates explained, in the order of each function's `loadings`.
    pub coordinates: Vec<String>,
    /// What was skipped or assumed.
    pub notes: Vec<Message>,
    /// The settings given.
    pub settings: Explainer,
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
    pub(super) features: Vec<String>,
    pub(super) trajectory: Option<TrajectoryOptions>,
    pub(super) dictionary: Vec<String>,
    pub(super) periodic: Vec<(String, f64)>,
    pub(super) embedding: Option<String>,
}

impl ExplainResult {
    /// Opens a `result.json` of this or any earlier release.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        FORMAT.open(path.as_ref())
    }
}
