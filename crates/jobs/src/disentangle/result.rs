//! The main job's `result.json`.

use std::path::{Path, PathBuf};

use levelset_core::Result;
use levelset_disentangle::{Disentangler, Findings, Kind};
use levelset_validate::Scores;
use serde::{Deserialize, Serialize};

use super::FactorDrivers;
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
    /// The columns of the data that matter most to each column of the factors.
    #[serde(default)]
    pub drivers: Vec<FactorDrivers>,
    /// The report shows rows of the data.
    #[serde(default)]
    pub shows_rows: bool,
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
    pub(super) depends: Option<String>,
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
    /// The scores. Rows are the columns of the recovered factors.
    #[serde(flatten)]
    pub scores: Scores,
    /// For each true factor, the existing output that predicts it best.
    pub best_output: Vec<String>,
    /// That output's R².
    pub best_output_r2: Vec<f64>,
    /// Each recovered factor as a whole, against its own truth.
    #[serde(default)]
    pub by_factor: Vec<FactorScore>,
}

/// One recovered factor against its truth.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FactorScore {
    /// The recovered factor.
    pub name: String,
    /// Its true columns. Those of a factor that was found without a table are the ones that it predicts best.
    pub truth: Vec<String>,
    /// The R², unless it is classes. For a block it is the mean over the true columns, from all its coordinates.
    pub r2: Option<f64>,
    /// For classes, the share of rows in the right one, when recovered and true classes are matched at best.
    pub accuracy: Option<f64>,
}

impl DisentangleResult {
    /// The stems of the files that hold rows of the data.
    pub(crate) fn holders(&self) -> &'static [&'static str] {
        if self.shows_rows { &["report"] } else { &[] }
    }

    /// Opens a `result.json` of this or any earlier release.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let mut result: Self = FORMAT.open(path.as_ref())?;
        // Earlier releases marked an angle by its period alone.
        let angles = result.findings.factors.iter_mut().filter(|factor| factor.period.is_some());
        angles.for_each(|factor| factor.kind = Kind::Angle);
        // They also gave each factor one column, and scored that alone.
        for (code, factor) in
            result.findings.factors.iter_mut().enumerate().filter(|(_, own)| own.columns.is_empty())
        {
            factor.columns = vec![factor.name.clone()];
            let Some(truth) = &mut result.truth else { continue };
            let r2 = truth
                .factors
                .iter()
                .position(|name| *name == factor.name)
                .and_then(|at| truth.scores.r2.get(code)?.get(at));
            let score = |&r2| FactorScore {
                name: factor.name.clone(),
                truth: factor.columns.clone(),
                r2: Some(r2),
                accuracy: None,
            };
            truth.by_factor.extend(r2.map(score));
        }
        Ok(result)
    }
}
