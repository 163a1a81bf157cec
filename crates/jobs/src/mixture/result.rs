//! The `result.json` of `mixture`.

use std::path::{Path, PathBuf};

use levelset_cluster::GaussianMixture;
use levelset_core::{Result, Seed};
use levelset_io::Input;
use levelset_validate::mixture::{
    Comparison, Component, CurvePoint, Estimate, MixtureBound, MixtureClass, Plausibility,
};
use serde::{Deserialize, Serialize};

use crate::DominantColumn;
use crate::format::{Format, Stamp};
use crate::guarantee::Verdict;

pub(super) const FORMAT: Format = Format {
    name: "levelset-mixture-result",
    version: 1,
    description: "the result.json of levelset mixture",
};

/// Everything that a [`MixtureJob`](super::MixtureJob) found and used. It displays as a summary in words.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct MixtureResult {
    #[serde(flatten)]
    pub(crate) stamp: Stamp,
    /// If the assumed total variation is true, every mixture of the `class` that fits as well is
    /// within this d_param. `None` is no guarantee.
    pub bound: Option<f64>,
    /// The same in words.
    #[serde(flatten)]
    pub verdict: Verdict,
    /// The parts of that bound, which allows other mixtures any number of components.
    pub free_k: MixtureBound,
    /// The bound for other mixtures with at most K components, in the class or not.
    pub fixed_k: MixtureBound,
    /// The least weight and separation of the other mixtures.
    pub class: MixtureClass,
    /// The mixture's own separation.
    pub separation: f64,
    /// The bounds at other assumed total variations, but for those that are refuted.
    pub curve: Vec<CurvePoint>,
    /// What the held-out rows say of the true total variation. Its lower bound can refute the assumption.
    pub held_out: Option<Estimate>,
    /// The number of those rows.
    pub held_out_rows: usize,
    /// Signs, short of a test, that a small total variation cannot be true.
    #[serde(default)]
    pub plausibility: Plausibility,
    /// The feature that holds nearly all the variance, if one does.
    #[serde(default)]
    pub dominant_column: Option<DominantColumn>,
    /// The distances to another mixture, if one was given.
    pub comparison: Option<Comparison>,
    /// The rows, fitted and held out.
    pub rows: usize,
    /// The rows of the file that were dropped as incomplete.
    #[serde(default)]
    pub dropped_rows: Vec<usize>,
    /// The mixture.
    pub components: Vec<Component>,
    /// The mean over all the rows.
    pub log_likelihood: f64,
    /// Components that shrank onto one point or lost their rows.
    pub collapsed: Vec<usize>,
    /// Whether the fit converged. The bound is about the mixture as it stands.
    pub converged: bool,
    pub(super) settings: Settings,
    pub(super) features: Option<Vec<String>>,
    /// The backend used.
    pub backend: String,
    /// The files written. Only their names are stored, so that a folder can be moved.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[serde(serialize_with = "crate::runner::by_name")]
    pub files: Vec<PathBuf>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Settings {
    pub(super) data: Input,
    pub(super) columns: Vec<String>,
    #[serde(default)]
    pub(super) drop_incomplete: bool,
    #[serde(default)]
    pub(super) standardize: bool,
    #[serde(default, skip_serializing_if = "crate::job::PreparationOptions::is_default")]
    pub(super) preparation: crate::job::PreparationOptions,
    pub(super) tv: f64,
    pub(super) fit: Option<GaussianMixture>,
    pub(super) parameters: Option<Input>,
    pub(super) compare: Option<Input>,
    pub(super) min_weight: Option<f64>,
    pub(super) separation: Option<f64>,
    pub(super) holdout: f64,
    pub(super) confidence: f64,
    pub(super) seed: Seed,
}

impl MixtureResult {
    /// Opens a `result.json` of this or any earlier release.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        FORMAT.open(path.as_ref())
    }
}
