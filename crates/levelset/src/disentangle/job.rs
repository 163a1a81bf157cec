//! The main job, from files to files.

use std::path::PathBuf;

use levelset_core::{Context, Error, Event, Representation, Result, Seed};
use levelset_disentangle::{Disentangler, DisentanglerFit};
use levelset_io::{Dataset, ReadOptions, read_dataset};
use levelset_report::{DisentangleReport, Truth};
use ndarray::Axis;

use super::depends::DependsFile;
use super::labels::Labels;
use super::result::{DisentangleResult, FORMAT, Inputs};
use super::sources::{Sources, from_models, from_predictions};
use crate::Destination;
use crate::job::write_table;
use crate::stored::write_factors;

const PLOTTED_ROWS: usize = 1000;

/// Recovers the factors of a dependency table from files. `docs/disentangle.md` describes them.
#[derive(Debug, Clone)]
pub struct DisentangleJob {
    data: Option<PathBuf>,
    predictions: Option<PathBuf>,
    depends: PathBuf,
    columns: Vec<String>,
    truth: Option<PathBuf>,
    calibration: Option<PathBuf>,
    settings: Disentangler,
    destination: Option<Destination>,
}

impl DisentangleJob {
    /// A job on the table `depends`. It also needs data or predictions.
    pub fn new(depends: impl Into<PathBuf>) -> Self {
        Self {
            data: None,
            predictions: None,
            depends: depends.into(),
            columns: Vec::new(),
            truth: None,
            calibration: None,
            settings: Disentangler::default(),
            destination: None,
        }
    }

    /// The rows that the table's models read. Beside predictions, it only supplies identifiers.
    #[must_use]
    pub fn with_data(mut self, path: impl Into<PathBuf>) -> Self {
        self.data = Some(path.into());
        self
    }

    /// The models' outputs, whose columns the table then names.
    #[must_use]
    pub fn with_predictions(mut self, path: impl Into<PathBuf>) -> Self {
        self.predictions = Some(path.into());
        self
    }

    /// Reads only these columns, in this order.
    #[must_use]
    pub fn with_columns(mut self, columns: Vec<String>) -> Self {
        self.columns = columns;
        self
    }

    /// Scores the result against the true factors in this file. The fit never sees them.
    #[must_use]
    pub fn with_truth(mut self, path: impl Into<PathBuf>) -> Self {
        self.truth = Some(path.into());
        self
    }

    /// Takes sign and units from the labelled rows in this file.
    #[must_use]
    pub fn with_calibration(mut self, path: impl Into<PathBuf>) -> Self {
        self.calibration = Some(path.into());
        self
    }

    /// Fits with these settings.
    #[must_use]
    pub fn with_settings(mut self, settings: Disentangler) -> Self {
        self.settings = settings;
        self
    }

    /// Writes the factors, the model, the result and the report.
    #[must_use]
    pub fn with_destination(mut self, destination: Destination) -> Self {
        self.destination = Some(destination);
        self
    }

    /// The tasks and their data, and the file that the data came from.
    fn sources(&self, depends: &DependsFile) -> Result<(Sources, &PathBuf)> {
        let mut options = ReadOptions::default();
        if !self.columns.is_empty() {
            options = options.with_columns(self.columns.clone());
        }
        let Some(predictions) = &self.predictions else {
            let data = self
                .data
                .as_ref()
                .ok_or_else(|| Error::input("give a data file, or a table of predictions"))?;
            return Ok((from_models(depends, data, options)?, data));
        };
        let mut sources = from_predictions(depends, predictions, options)?;
        if let Some(path) = self.data.as_ref().filter(|&data| data != predictions) {
            let data = read_dataset(path, &ReadOptions::default().with_missing_allowed(true))?;
            let rows = (data.values.nrows(), sources.data.values.nrows());
            if rows.0 != rows.1 {
                let fault = format!(
                    "there are {} rows, but {} has {}; give one row of predictions for each",
                    rows.1,
                    path.display(),
                    rows.0
                );
                return Err(Error::input(fault).within(predictions.display()));
            }
            if sources.data.identifiers.is_empty() {
                sources.data.identifiers = data.identifiers;
            }
        }
        Ok((sources, predictions))
    }

    /// Reads, fits, audits and writes. On any error nothing is written.
    pub fn run(&self, cx: &Context) -> Result<DisentangleResult> {
        let inputs = [&self.data, &self.predictions, &self.truth, &self.calibration];
        let inputs = inputs.into_iter().flatten().chain([&self.depends]);
        let mut output =
            Destination::prepare(self.destination.as_ref(), inputs, &["factors", "model.json"])?;
        cx.step(Event::new("reading", 0, 1))?;
        let depends = DependsFile::read(&self.depends)?;
        let (Sources { tasks, data, files }, data_path) = self.sources(&depends)?;
        output.protect(&files)?;
        let labels = |path: &Option<PathBuf>| {
            path.as_ref().map(|path| Labels::read(path, &data, &depends.table.factors)).transpose()
        };
        let (truth, calibration) = (labels(&self.truth)?, labels(&self.calibration)?);

        let mut fit =
            self.settings.fit(data.values.view(), &tasks, cx).map_err(|error| match error {
                Error::Parameter { .. } => error,
                _ => {
                    error.within(format!("{} with {}", data_path.display(), self.depends.display()))
                }
            })?;
        if let Some(labels) = &calibration {
            labels.calibrate(&mut fit, &self.settings, cx)?;
            fit.findings.notes.extend_from_slice(&labels.notes);
        }
        fit.findings.notes.splice(0..0, data.notes.iter().cloned());
        let shown = |path: &Option<PathBuf>| path.as_ref().map(|path| path.display().to_string());
        let mut result = DisentangleResult {
            stamp: FORMAT.stamp(),
            findings: fit.findings.clone(),
            truth: truth
                .as_ref()
                .map(|truth| truth.score(&fit, &data, &self.settings, cx))
                .transpose()?,
            settings: self.settings.clone(),
            backend: cx.backend().name().to_owned(),
            inputs: Inputs {
                data: shown(&self.data),
                predictions: shown(&self.predictions),
                depends: self.depends.display().to_string(),
                truth: shown(&self.truth),
                calibrate: shown(&self.calibration),
                columns: data.names.clone(),
            },
            files: Vec::new(),
        };
        let Some(to) = &self.destination else { return Ok(result) };

        cx.step(Event::new("writing", 0, 1))?;
        write_table(
            &mut output,
            &to.table("factors"),
            &data.identifiers,
            fit.model.names(),
            fit.values.view(),
        )?;
        write_factors(
            &mut output,
            &to.file("model.json"),
            &fit.model.without_code(),
            data.names.as_deref(),
        )?;
        result.files = to.files(&output);
        let name = data_path.file_name().unwrap_or_default().to_string_lossy();
        let page = || report(&name, &fit, &data, truth.as_ref(), &result, cx);
        let notes = to.save(output, &result, page, cx)?;
        result.findings.notes.extend(notes);
        Ok(result)
    }
}

fn report(
    name: &str,
    fit: &DisentanglerFit,
    data: &Dataset,
    truth: Option<&Labels>,
    result: &DisentangleResult,
    cx: &Context,
) -> Result<String> {
    let rows = Seed::default().random().distinct(data.values.nrows(), PLOTTED_ROWS);
    let factors = fit.values.select(Axis(0), &rows);
    let outputs = fit.outputs(data.values.select(Axis(0), &rows).view(), cx)?;
    let true_values = truth.map(|truth| truth.values.select(Axis(0), &rows));
    let truth = true_values.as_ref().zip(result.truth.as_ref());
    let truth = truth.map(|(values, scored)| Truth {
        names: &scored.factors,
        values: values.view(),
        scores: &scored.scores,
    });
    DisentangleReport {
        data: name,
        findings: &fit.findings,
        factors: factors.view(),
        outputs: outputs.view(),
        truth,
    }
    .html()
}
