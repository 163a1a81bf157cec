//! Hiding a factor.

use std::path::{Path, PathBuf};

use levelset_core::{Context, Message, Result, Setting, message};
use levelset_edit::{Attempt, Eraser, ErasureFindings, ErasureMethod};
use levelset_io::Input;
use levelset_report::{Block, Cell, Document, Table, fixed};
use serde::{Deserialize, Serialize};

use super::input::Files;
use crate::format::{Format, Stamp};
use crate::job::summary::{Summarized, answer, applicable, aside, stored_name};
use crate::job::{DataOptions, Page, blamed, terms};
use crate::runner::{Destination, Job, Outcome, Run, file_name};
use crate::stored::{Fitted, fitted_file};

const FORMAT: Format = Format {
    name: "levelset-erase-result",
    version: 1,
    description: "the result.json of levelset erase",
};

/// Hides a factor in a representation. `docs/erase.md` describes it.
#[derive(Debug, Clone, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct EraseJob {
    #[cfg_attr(feature = "cli", command(flatten))]
    files: Files,
    #[cfg_attr(feature = "cli", command(flatten))]
    settings: Eraser,
    #[cfg_attr(feature = "cli", command(flatten))]
    pub(crate) reading: DataOptions,
    #[cfg_attr(feature = "cli", command(flatten))]
    pub(crate) destination: Destination,
}

impl EraseJob {
    /// A job on the representation in `rows`, and the `factors` of the same rows.
    pub fn new(rows: impl Into<Input>, factors: impl Into<Input>, settings: Eraser) -> Self {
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

/// How much of a factor can still be read. It displays as a summary in words.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct EraseResult {
    #[serde(flatten)]
    pub(crate) stamp: Stamp,
    /// The evidence.
    #[serde(flatten)]
    pub findings: ErasureFindings,
    /// Rows mapped.
    pub rows: usize,
    /// The rows of the file that were dropped as incomplete.
    pub dropped_rows: Vec<usize>,
    /// The settings.
    pub settings: Eraser,
    /// What the readers set aside.
    pub notes: Vec<Message>,
    /// The files written. Only their names are stored, so that a folder can be moved.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[serde(serialize_with = "crate::runner::by_name")]
    pub files: Vec<PathBuf>,
}

impl Job for EraseJob {
    type Result = EraseResult;

    const FILES: &[&str] = &["erased", "model.json"];

    fn inputs(&self) -> Vec<&Input> {
        self.files.inputs()
    }

    fn compute(&self, run: &mut Run, cx: &Context) -> Result<Outcome<EraseResult>> {
        let read = self.files.read(&self.settings.factor, &self.reading, cx)?;
        run.compute_on(&read.rows);
        let fit = self
            .settings
            .fit(read.values.view(), &read.factors, cx)
            .map_err(|error| blamed(error, self.files.subject()))?;
        let mut outcome = Outcome::new(EraseResult {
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
            outcome.add("erased", read.rows.table(read.names(), fit.values));
            let model = Fitted::Erasure(Box::new(fit.model.with_names(read.names())));
            outcome.add("model.json", fitted_file(model, read.columns.as_deref()));
        }
        Ok(outcome)
    }
}

/// A probe with fewer rows finds much less than one with 10,000.
const FEW_ROWS: usize = 5000;
/// A floor above this is worth lowering, and another factor's R² is worth naming once it falls by this.
const NOTABLE: f64 = 0.1;
const MEANING: &str =
    "The leak is scored on rows that neither the network nor the map was fitted to.";

impl EraseResult {
    /// Opens a `result.json` of this or any earlier release.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        FORMAT.open(path.as_ref())
    }

    fn page(&self, name: &str) -> Document {
        let ErasureFindings { attempts, kept, method, floor, .. } = &self.findings;
        let attempt = |own: &Attempt| {
            let remark = if own.method == *method { "kept" } else { "" };
            let leak = own.leak.map_or("not probed".into(), |leak| fixed(leak, 3));
            let [name, change, leak] =
                [stored_name(own.method), fixed(own.change, 3), leak].map(Cell::from);
            [name, change, leak, Cell::bar(own.leak, Some(*floor)), remark.into()]
        };
        let header = ["Map", "Change", "Leak", "0 to 1, with the floor", "Choice"];
        let maps = Table::new(header, attempts.iter().map(attempt)).with_word_columns([0, 3, 4]);
        let others = kept
            .iter()
            .map(|(name, before, after)| [name.clone(), fixed(*before, 3), fixed(*after, 3)]);
        let others =
            (!kept.is_empty()).then(|| Table::new(["Factor", "R² before", "R² after"], others));
        let picture =
            vec![Block::section("The maps that were tried", [maps.into(), aside(MEANING)])];
        let step = "If the leak is near the floor, use erased.csv in place of your data, and map new rows with model.json. \
                    A low leak is evidence and no proof: a stronger reader may find more.";
        let page = Page {
            title: format!("Hiding {} in {name}", self.settings.factor),
            subtitle: format!("{} rows.", self.rows),
            picture,
            next: vec![step.into()],
            key: None,
            body: vec![Block::section("The other factors", others)],
            terms: terms::EDITS.into(),
        };
        page.around(self.summary())
    }
}

impl Summarized for EraseResult {
    fn summary(&self) -> Document {
        let ErasureFindings {
            method, passed, leak, floor, before, probe_rows, change, kept, ..
        } = &self.findings;
        let (name, is_auto) = (&self.settings.factor, self.settings.method == ErasureMethod::Auto);
        let verdict = match (passed, before - floor > NOTABLE) {
            (true, true) if *floor > NOTABLE => {
                format!("{name} is hidden from our probe, except for what the other factors tell")
            }
            (true, true) => format!("{name} is hidden from our probe"),
            (true, false) => format!("Our probe could read little of {name} even before"),
            (false, _) => format!("{name} CAN STILL BE READ"),
        };
        let map = match method {
            ErasureMethod::Linear => "linear map",
            ErasureMethod::Smoother => "smoother",
            ErasureMethod::Snapped => "snapped autoencoder",
            _ => "autoencoder",
        };
        let harmed = kept.iter().filter(|(_, before, after)| before - after > NOTABLE);
        let harmed = Vec::from_iter(
            harmed.map(|(name, before, after)| format!("{name} from {before:.2} to {after:.2}")),
        );
        let paragraphs = applicable([
            (
                true,
                message![format!(
                    "{verdict}: R² {leak:.2}, against {before:.2} before and a floor of {floor:.2}."
                )],
            ),
            (
                true,
                message![format!(
                    "The {map} changed the rows by {:.0}% of their variance.",
                    100.0 * change
                )],
            ),
            (
                !harmed.is_empty(),
                message!["Other factors suffered. Their R² fell: ", harmed.join(", "), "."],
            ),
            (
                *floor > NOTABLE && self.settings.correlated < 1.0,
                message![
                    "To lower the floor at the other factors' cost, raise ",
                    Setting::new("correlated"),
                    "."
                ],
            ),
            (
                !passed && is_auto,
                message!["More rows may help, or more ", Setting::new("steps"), "."],
            ),
            (!passed && !is_auto, message!["Another ", Setting::new("method"), " may do better."]),
            (
                true,
                message![
                    "The probe learned from {probe_rows} rows. A stronger one",
                    if *probe_rows < FEW_ROWS { ", or one with more rows," } else { "" },
                    " may read more."
                ],
            ),
        ]);
        answer(paragraphs, Vec::new(), self.notes.clone())
    }
}
