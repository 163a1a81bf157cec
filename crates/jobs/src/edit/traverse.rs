//! Changing one factor alone.

use std::path::{Path, PathBuf};

use levelset_core::{Context, Matrix, Message, Result, message};
use levelset_edit::{TraversalFindings, Traverser};
use levelset_io::Input;
use levelset_report::{Block, Cell, Document, Table, fixed};
use ndarray::{Axis, concatenate};
use serde::{Deserialize, Serialize};

use super::input::Files;
use crate::format::{Format, Stamp};
use crate::job::summary::{Summarized, answer, applicable, aside};
use crate::job::{DataOptions, Page, blamed, terms};
use crate::runner::{Destination, Job, Outcome, Run, file_name};
use crate::stored::{Fitted, fitted_file};

const FORMAT: Format = Format {
    name: "levelset-traverse-result",
    version: 1,
    description: "the result.json of levelset traverse",
};

/// Changes one factor in a representation. `docs/traverse.md` describes it.
#[derive(Debug, Clone, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct TraverseJob {
    #[cfg_attr(feature = "cli", command(flatten))]
    files: Files,
    #[cfg_attr(feature = "cli", command(flatten))]
    settings: Traverser,
    #[cfg_attr(feature = "cli", command(flatten))]
    pub(crate) reading: DataOptions,
    #[cfg_attr(feature = "cli", command(flatten))]
    pub(crate) destination: Destination,
}

impl TraverseJob {
    /// A job on the representation in `rows`, and the `factors` of the same rows.
    pub fn new(rows: impl Into<Input>, factors: impl Into<Input>, settings: Traverser) -> Self {
        let files = Files { data: rows.into(), factors: factors.into(), ..Files::default() };
        Self { files, settings, ..Self::default() }
    }

    /// Takes each value of `factor` for a class.
    #[must_use]
    pub fn with_classes(mut self, factor: impl Into<String>) -> Self {
        self.files.classes.push((factor.into(), None));
        self
    }

    /// Takes `factor` for an angle of this `period`.
    #[must_use]
    pub fn with_periodic(mut self, factor: impl Into<String>, period: f64) -> Self {
        self.files.periodic.push((factor.into(), period));
        self
    }

    /// Where the results are written.
    #[must_use]
    pub fn with_destination(self, destination: Destination) -> Self {
        Self { destination, ..self }
    }
}

/// How well a factor moved alone. It displays as a summary in words.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TraverseResult {
    #[serde(flatten)]
    pub(crate) stamp: Stamp,
    /// The evidence.
    #[serde(flatten)]
    pub findings: TraversalFindings,
    /// Rows mapped.
    pub rows: usize,
    /// The rows of the file that were dropped as incomplete.
    pub dropped_rows: Vec<usize>,
    /// The settings.
    pub settings: Traverser,
    /// What the readers set aside.
    pub notes: Vec<Message>,
    /// The files written. Only their names are stored, so that a folder can be moved.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[serde(serialize_with = "crate::runner::by_name")]
    pub files: Vec<PathBuf>,
}

impl Job for TraverseJob {
    type Result = TraverseResult;

    const FILES: &[&str] = &["edited", "nearest", "model.json"];

    fn inputs(&self) -> Vec<&Input> {
        self.files.inputs()
    }

    fn compute(&self, run: &mut Run, cx: &Context) -> Result<Outcome<TraverseResult>> {
        let read = self.files.read(&self.settings.factor, &self.reading, cx)?;
        run.compute_on(&read.rows);
        let mut fit = self
            .settings
            .fit(read.values.view(), &read.factors, cx)
            .map_err(|error| blamed(error, self.files.subject()))?;
        read.rows.renumber(&mut fit.findings.beyond_range);
        let mut outcome = Outcome::new(TraverseResult {
            stamp: FORMAT.stamp(),
            findings: fit.findings,
            rows: read.values.nrows(),
            dropped_rows: read.rows.dropped().to_vec(),
            settings: self.settings.clone(),
            notes: read.notes.clone(),
            files: Vec::new(),
        });
        if run.wants_files {
            outcome.report =
                run.report(|| Ok(outcome.result.page(&file_name(read.rows.path()))))?;
            outcome.add("edited", read.rows.table(read.names(), fit.values));
            let numbers = Matrix::from_shape_fn((fit.nearest.len(), 1), |(row, _)| {
                read.rows.in_file(fit.nearest[row]) as f64
            });
            let nearest = concatenate![Axis(1), numbers, read.values.select(Axis(0), &fit.nearest)];
            outcome.add(
                "nearest",
                read.rows.table([vec!["nearest_row".to_owned()], read.names()].concat(), nearest),
            );
            let model = Fitted::Traversal(Box::new(fit.model.with_names(read.names())));
            outcome.add("model.json", fitted_file(model, read.columns.as_deref()));
        }
        Ok(outcome)
    }
}

/// An edit is called clean while its error and its drift are within this share of the move.
const CLEAN: f64 = 0.3;
/// The rows hold a factor that is read with this R².
const HELD: f64 = 0.5;
const MEANING: &str = "A network reads the factors from each row, before the edit and after it. The figures are from rows that \
    neither the network nor the map was fitted to, and include the network's own errors.";

impl TraverseResult {
    /// Opens a `result.json` of this or any earlier release.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        FORMAT.open(path.as_ref())
    }

    fn page(&self, name: &str) -> Document {
        let TraversalFindings { readable, error, drift, beyond_range, .. } = &self.findings;
        let figure = |value: Option<f64>| value.map_or("–".into(), |value| fixed(value, 3));
        let figures = [
            fixed(self.settings.by, 2),
            figure(*error),
            figure(*drift),
            fixed(*readable, 3),
            beyond_range.len().to_string(),
        ];
        let table = Table::new(
            ["Move", "Error", "Drift", "R² of the factor", "Rows beyond its range"],
            [figures],
        );
        let miss = |(name, value): (&str, Option<f64>)| {
            let share = value.map(|value| value / self.settings.by.abs().max(f64::EPSILON));
            [name.into(), Cell::bar(share, Some(CLEAN))]
        };
        let misses = Table::new(
            ["Miss", "As a share of the move; past the line it is rough"],
            [("Error", *error), ("Drift", *drift)].map(miss),
        );
        let misses = misses.with_word_columns([0, 1]);
        let step = "Compare some rows of edited.csv with the real rows most like them, in nearest.csv. If the edit is rough, try a smaller move.";
        let page = Page {
            title: format!("Moving {} in {name}", self.settings.factor),
            subtitle: format!("{} rows.", self.rows),
            picture: vec![misses.into()],
            next: vec![step.into()],
            key: None,
            body: vec![Block::section("Checks", [table.into(), aside(MEANING)])],
            terms: terms::EDITS.into(),
        };
        page.around(self.summary())
    }
}

impl Summarized for TraverseResult {
    fn summary(&self) -> Document {
        let TraversalFindings { readable, error, drift, beyond_range, .. } = &self.findings;
        let (name, by, beyond) = (&self.settings.factor, self.settings.by, beyond_range.len());
        let others = drift
            .map(|drift| format!(", and the other factors drifted by at most {drift:.2}"))
            .unwrap_or_default();
        let headline = match error {
            _ if *readable < HELD => {
                format!("THE EDITS ARE UNRELIABLE: the rows hardly hold {name} (R² {readable:.2}).")
            }
            None => format!(
                "THE EDITS ARE A GUESS: a move of {by} takes the rows past the range of {name}."
            ),
            Some(error) if error.max(drift.unwrap_or(0.0)) > CLEAN * by.abs() => {
                format!(
                    "THE EDITS ARE ROUGH: a move of {name} by {by} missed by {error:.2}{others}."
                )
            }
            Some(error) => format!("{name} moved by {by}, with an error of {error:.2}{others}."),
        };
        let paragraphs = applicable([
            (true, message![headline]),
            (
                beyond > 0,
                message![
                    "{beyond} rows were moved past the range of {name}, so their edits are a guess."
                ],
            ),
            (
                true,
                message![
                    "Figures are in standard deviations. An edit is no observation: the nearest real row is given beside it."
                ],
            ),
        ]);
        answer(paragraphs, Vec::new(), self.notes.clone())
    }
}
