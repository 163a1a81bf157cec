//! The main job's `result.json`, and its summary in words.

use std::fmt;
use std::path::{Path, PathBuf};

use levelset_core::{Result, Stop};
use levelset_disentangle::{Disentangler, FactorFindings, Findings, Route};
use levelset_report::printable;
use levelset_validate::Scores;
use serde::{Deserialize, Serialize};

use super::audit::write_plan;
use crate::format::{Format, Stamp};
use crate::job::{write_files, write_wrapped};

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
    pub(super) stamp: Stamp,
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
    #[serde(serialize_with = "crate::destination::by_name")]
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

    fn write_factor(
        &self,
        f: &mut fmt::Formatter<'_>,
        index: usize,
        factor: &FactorFindings,
    ) -> fmt::Result {
        let status = match (factor.trusted, factor.identifiable) {
            (true, _) => "trusted",
            _ if factor.is_right_if_the_table_is() => "UNTESTED",
            (_, true) => "NOT TRUSTED",
            _ => "NOT IDENTIFIABLE",
        };
        let method = match factor.method {
            Route::Paper => "the paper's method",
            Route::Independence => "assumed independence",
            Route::JointSmoothed => "joint method, smoothed outputs",
            Route::JointGradient => "joint method, with gradients",
            _ => "joint method",
        };
        let angle = factor
            .period
            .map(|period| format!(", an angle of period {}", (period * 1e3).round() / 1e3));
        // The paper's method always trains for a fixed number of steps.
        let unconverged =
            factor.training.filter(|t| t.stop != Stop::Converged && factor.method != Route::Paper);
        let unconverged = unconverged
            .map(|training| format!(", still moving after {} rounds", training.iterations));
        writeln!(
            f,
            "\n{}: {status} ({method}{}{})",
            printable(&factor.name),
            angle.unwrap_or_default(),
            unconverged.unwrap_or_default()
        )?;
        write_wrapped(f, "  ", &factor.verdict)?;
        if factor.may_be_angle() {
            let advice = format!("If it is an angle, pass --periodic {}.", factor.name);
            write_wrapped(f, "  ", &advice)?;
        }
        let Some(truth) = &self.truth else { return Ok(()) };
        let Some(own) = truth.factors.iter().position(|name| *name == factor.name) else {
            return Ok(());
        };
        let (r2, best) = (truth.scores.r2[index][own], truth.best_output_r2[own]);
        writeln!(
            f,
            "  Against the truth: R² {r2:.3}. The best existing output, {}, has {best:.3}.",
            printable(&truth.best_output[own])
        )
    }
}

impl fmt::Display for DisentangleResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Findings { factors, rows, outputs, incomplete_rows, .. } = &self.findings;
        let trusted = factors.iter().filter(|factor| factor.trusted).count();
        let untested = match factors.iter().filter(|own| own.is_right_if_the_table_is()).count() {
            0 => String::new(),
            count => format!(" Right if your table is, but untested: {count}."),
        };
        writeln!(
            f,
            "Trusted: {trusted} of {} factors, from {} model outputs on {rows} rows.{untested}",
            factors.len(),
            outputs.len()
        )?;
        for (index, factor) in factors.iter().enumerate() {
            self.write_factor(f, index, factor)?;
        }
        writeln!(f)?;
        if let Some(truth) = &self.truth {
            let Scores { mig, sap, dci, .. } = &truth.scores;
            writeln!(
                f,
                "MIG {mig:.2}, SAP {sap:.2}, DCI disentanglement {:.2}, completeness {:.2}, informativeness {:.2}.",
                dci.disentanglement, dci.completeness, dci.informativeness
            )?;
        }
        if let Some(repair) = &self.findings.repair {
            let factors = if repair.depends_on.is_empty() {
                "no factor".to_owned()
            } else {
                repair.depends_on.join(", ")
            };
            let advice = format!(
                "The table may have a wrong row: the cross check passes if {} depends on {factors}.",
                repair.output
            );
            write_wrapped(f, "", &format!("{advice} Correct that row and run again."))?;
        }
        write_plan(f, &self.findings.plan)?;
        if !incomplete_rows.is_empty() {
            writeln!(
                f,
                "{} rows lack a prediction and were left out of the fit, the first being row {}.",
                incomplete_rows.len(),
                incomplete_rows[0]
            )?;
        }
        for note in &self.findings.notes {
            write_wrapped(f, "", &format!("Note: {note}"))?;
        }
        if factors.iter().any(|factor| factor.trusted && factor.calibration.is_none()) {
            let caveat = "Trusted means consistent: a factor is what the models believe, errors included. Its sign and \
                          scale are arbitrary; --calibrate takes units and an error from a few labelled rows.";
            write_wrapped(f, "", caveat)?;
        }
        write_files(f, &self.files, "the factors, a model for new rows and a report")
    }
}
