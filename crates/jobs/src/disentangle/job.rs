//! The main job, from files to files.

use derive_setters::Setters;
use levelset_core::{Context, Error, Representation, Result};
use levelset_disentangle::Disentangler;
use levelset_io::Input;

use super::depends::DependsFile;
use super::labels::Labels;
use super::result::{DisentangleResult, FORMAT, Inputs};
use super::sources::{Sources, from_models, from_predictions};
use crate::job::{DataOptions, Rows, blamed, side_options, with_gap_named};
use crate::runner::{Destination, Job, Outcome, Run};
use crate::stored::{check_room_for, factors_file};

/// Recovers the factors of a dependency table from files. `docs/disentangle.md` describes them.
#[derive(Debug, Clone, Default, Setters)]
#[setters(prefix = "with_")]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct DisentangleJob {
    /// The rows that the models read: a table or an array. Beside predictions, it only supplies identifiers.
    #[setters(into, strip_option)]
    data: Option<Input>,
    /// A table with the header `model,FACTOR,...`. Each row has an .onnx file (relative to the table), a formula or
    /// a column of predictions, then 0 or 1 for each factor.
    #[setters(skip)]
    #[cfg_attr(feature = "cli", arg(long, value_name = "TABLE"))]
    depends: Input,
    /// Takes the models' outputs from this table, in place of model files. Without a file, the data holds them.
    #[setters(skip)]
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE"))]
    predictions: Option<Option<Input>>,
    /// Recovers this factor as an angle, in radians unless a period is given.
    #[setters(skip)]
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME[=PERIOD]", value_parser = crate::request::values::period, value_delimiter = ','))]
    periodic: Vec<(String, f64)>,
    /// Scores the result against these true factors. The fit never sees them.
    #[setters(into, strip_option)]
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE"))]
    truth: Option<Input>,
    /// Takes sign, units and an error from a few labelled rows, with the columns `row,FACTOR,...`.
    #[setters(into, strip_option)]
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE"))]
    calibrate: Option<Input>,
    /// How the factors are fitted.
    #[cfg_attr(feature = "cli", command(flatten))]
    settings: Disentangler,
    /// Says that the default is wanted.
    #[setters(skip)]
    #[cfg_attr(feature = "cli", arg(long, hide = true, conflicts_with = "second_opinion"))]
    #[allow(dead_code, reason = "it changes nothing")]
    no_second_opinion: bool,
    #[setters(skip)]
    #[cfg_attr(feature = "cli", command(flatten))]
    pub(crate) reading: DataOptions,
    /// Where the results are written.
    #[cfg_attr(feature = "cli", command(flatten))]
    pub(crate) destination: Destination,
}

impl DisentangleJob {
    /// A job on the table `depends`. It also needs data or predictions.
    pub fn new(depends: impl Into<Input>) -> Self {
        Self { depends: depends.into(), ..Self::default() }
    }

    /// Takes the models' outputs from this table, whose columns `depends` then names.
    #[must_use]
    pub fn with_predictions(self, input: impl Into<Input>) -> Self {
        Self { predictions: Some(Some(input.into())), ..self }
    }

    fn predictions(&self) -> Option<&Input> {
        self.predictions.as_ref()?.as_ref().or(self.data.as_ref())
    }

    fn settings(&self) -> Disentangler {
        let mut settings = self.settings.clone();
        settings.periodic.extend(self.periodic.iter().cloned());
        settings
    }

    /// The tasks and their data, and the rows of the file that the data came from.
    fn sources(&self, depends: &DependsFile, cx: &Context) -> Result<(Sources, Rows)> {
        let options = self.reading.for_reader();
        let (input, mut sources) = match (self.predictions(), &self.data) {
            (Some(input), _) => (input, from_predictions(depends, input, options, cx)?),
            (None, Some(input)) => {
                (input, from_models(depends, input, options, &self.reading.columns, cx)?)
            }
            (None, None) => {
                return Err(Error::input("give a data file, or a table of predictions"));
            }
        };
        let mut rows = Rows::of(input.name(), &mut sources.data, self.reading.drop_incomplete)?;
        if let Some(data) = self.data.as_ref().filter(|&data| data != input) {
            let mut data = rows.read_beside(data, &side_options(&[]).with_text_sufficient(), cx)?;
            data.identifiers.retain(|new| rows.identifiers.iter().all(|own| own.name != new.name));
            rows.identifiers.append(&mut data.identifiers);
        }
        Ok((sources, rows))
    }
}

impl Job for DisentangleJob {
    type Result = DisentangleResult;

    const FILES: &[&str] = &["factors", "model.json"];

    fn inputs(&self) -> Vec<&Input> {
        [
            self.data.as_ref(),
            self.predictions(),
            self.truth.as_ref(),
            self.calibrate.as_ref(),
            Some(&self.depends),
        ]
        .into_iter()
        .flatten()
        .collect()
    }

    fn compute(&self, run: &mut Run, cx: &Context) -> Result<Outcome<DisentangleResult>> {
        let settings = self.settings();
        let depends = DependsFile::read(&self.depends, cx)?;
        let (Sources { tasks, mut data, files }, mut rows) = self.sources(&depends, cx)?;
        run.protect(&files)?;
        if run.wants_files {
            check_room_for(&files)?;
        }
        let labels = |input: &Option<Input>| {
            input
                .as_ref()
                .map(|input| Labels::read(input, &rows, &depends.table.factors, cx))
                .transpose()
        };
        let (truth, calibration) = (labels(&self.truth)?, labels(&self.calibrate)?);
        // Only a few rows are meant to have a label for calibration, so its gaps drop nothing.
        if let Some(truth) = truth.as_ref().filter(|_| self.reading.drop_incomplete) {
            rows.drop_rows(truth.gaps.iter().copied())?;
        }
        let [truth, calibration] =
            [truth, calibration].map(|given| given.map(|labels| labels.kept(&rows)));
        data.values = rows.keep(data.values);
        data.notes.extend(truth.iter().flat_map(|truth| truth.notes.clone()).chain(rows.note()));

        run.compute_on(&rows);
        let files = format!("{} with {}", rows.path().display(), self.depends.display());
        let mut fit = settings
            .fit(data.values.view(), &tasks, cx)
            .map_err(|error| blamed(with_gap_named(error, data.values.view()), &files))?;
        if let Some(labels) = &calibration {
            labels.calibrate(&mut fit, &settings, cx)?;
            fit.findings.notes.extend(labels.notes.iter().map(Into::into));
        }
        fit.findings.notes.splice(0..0, data.notes.iter().map(Into::into));
        let shown = |input: &Option<Input>| input.as_ref().map(|input| input.display().to_string());
        let mut result = DisentangleResult {
            stamp: FORMAT.stamp(),
            findings: fit.findings.clone(),
            dropped_rows: rows.dropped().to_vec(),
            truth: truth
                .as_ref()
                .map(|truth| truth.score(&fit, &data, &settings, cx))
                .transpose()?,
            settings,
            backend: cx.backend().name().to_owned(),
            inputs: Inputs {
                data: shown(&self.data),
                predictions: self.predictions().map(|input| input.display().to_string()),
                depends: self.depends.display().to_string(),
                truth: shown(&self.truth),
                calibrate: shown(&self.calibrate),
                columns: data.names.clone(),
            },
            files: Vec::new(),
        };
        rows.renumber(&mut result.findings.incomplete_rows);
        let mut outcome = Outcome::new(result);
        if !run.wants_files {
            return Ok(outcome);
        }
        let (x, truth) = (data.values.view(), truth.as_ref().map(|truth| truth.values.view()));
        outcome.report =
            run.report(|| super::page::of_factors(&outcome.result, &fit, x, truth, &rows, cx))?;
        outcome.add("factors", rows.table(fit.model.names(), fit.values));
        outcome.add("model.json", factors_file(&fit.model.without_code(), data.names.as_deref()));
        Ok(outcome)
    }
}
