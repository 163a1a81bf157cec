//! The main job, from files to files.

use levelset_core::{Context, Error, Event, Representation, Result};
use levelset_disentangle::Disentangler;
use levelset_io::Input;

use super::depends::DependsFile;
use super::labels::Labels;
use super::result::{DisentangleResult, FORMAT, Inputs};
use super::sources::{Sources, from_models, from_predictions};
use crate::Destination;
use crate::job::{Rows, data_options, drop_incomplete_setter, side_options, start_reading};
use crate::stored::{check_room_for, write_factors};

/// Recovers the factors of a dependency table from files. `docs/disentangle.md` describes them.
#[derive(Debug, Clone)]
pub struct DisentangleJob {
    data: Option<Input>,
    predictions: Option<Input>,
    depends: Input,
    columns: Vec<String>,
    drop_incomplete: bool,
    truth: Option<Input>,
    calibration: Option<Input>,
    settings: Disentangler,
    destination: Option<Destination>,
}

impl DisentangleJob {
    /// A job on the table `depends`. It also needs data or predictions.
    pub fn new(depends: impl Into<Input>) -> Self {
        Self {
            data: None,
            predictions: None,
            depends: depends.into(),
            columns: Vec::new(),
            drop_incomplete: false,
            truth: None,
            calibration: None,
            settings: Disentangler::default(),
            destination: None,
        }
    }

    /// The rows that the table's models read. Beside predictions, it only supplies identifiers.
    #[must_use]
    pub fn with_data(mut self, input: impl Into<Input>) -> Self {
        self.data = Some(input.into());
        self
    }

    /// The models' outputs, whose columns the table then names.
    #[must_use]
    pub fn with_predictions(mut self, input: impl Into<Input>) -> Self {
        self.predictions = Some(input.into());
        self
    }

    /// Reads only these columns, in this order.
    #[must_use]
    pub fn with_columns(mut self, columns: Vec<String>) -> Self {
        self.columns = columns;
        self
    }

    drop_incomplete_setter!(drop_incomplete);

    /// Scores the result against the true factors in this file. The fit never sees them.
    #[must_use]
    pub fn with_truth(mut self, input: impl Into<Input>) -> Self {
        self.truth = Some(input.into());
        self
    }

    /// Takes sign and units from the labelled rows in this file.
    #[must_use]
    pub fn with_calibrate(mut self, input: impl Into<Input>) -> Self {
        self.calibration = Some(input.into());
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

    /// The tasks and their data, and the rows of the file that the data came from.
    fn sources(&self, depends: &DependsFile, cx: &Context) -> Result<(Sources, Rows)> {
        let options = data_options(&self.columns, self.drop_incomplete);
        let (input, mut sources) = match (&self.predictions, &self.data) {
            (Some(input), _) => (input, from_predictions(depends, input, options, cx)?),
            (None, Some(input)) => {
                (input, from_models(depends, input, options, &self.columns, cx)?)
            }
            (None, None) => {
                return Err(Error::input("give a data file, or a table of predictions"));
            }
        };
        let mut rows = Rows::of(input.name(), &mut sources.data, self.drop_incomplete)?;
        if let Some(data) = self.data.as_ref().filter(|&data| data != input) {
            let mut data = rows.read_beside(data, &side_options(&[]).with_text_sufficient(), cx)?;
            data.identifiers.retain(|new| rows.identifiers.iter().all(|own| own.name != new.name));
            rows.identifiers.append(&mut data.identifiers);
        }
        Ok((sources, rows))
    }

    /// Reads, fits, audits and writes. On any error nothing is written.
    pub fn run(&self, cx: &Context) -> Result<DisentangleResult> {
        let inputs = [&self.data, &self.predictions, &self.truth, &self.calibration];
        let inputs = inputs.into_iter().flatten().chain([&self.depends]);
        let mut output =
            Destination::prepare(self.destination.as_ref(), inputs, &["factors", "model.json"])?;
        start_reading(cx)?;
        let depends = DependsFile::read(&self.depends, cx)?;
        let (Sources { tasks, mut data, files }, mut rows) = self.sources(&depends, cx)?;
        output.protect(&files)?;
        self.destination.iter().try_for_each(|_| check_room_for(&files))?;
        let labels = |input: &Option<Input>| {
            input
                .as_ref()
                .map(|input| Labels::read(input, &rows, &depends.table.factors, cx))
                .transpose()
        };
        let (truth, calibration) = (labels(&self.truth)?, labels(&self.calibration)?);
        // Only a few rows are meant to have a label for calibration, so its gaps drop nothing.
        if let Some(truth) = truth.as_ref().filter(|_| self.drop_incomplete) {
            rows.drop_rows(truth.gaps.iter().copied())?;
        }
        let [truth, calibration] = [truth, calibration].map(|own| own.map(|own| own.kept(&rows)));
        data.values = rows.keep(data.values);
        data.notes.extend(truth.iter().flat_map(|truth| truth.notes.clone()).chain(rows.note()));

        let files = format!("{} with {}", rows.path().display(), self.depends.display());
        let mut fit =
            self.settings.fit(data.values.view(), &tasks, cx).map_err(|error| match error {
                Error::Parameter { .. } => error,
                _ => rows.explained(error, data.values.view()).within(&files),
            })?;
        if let Some(labels) = &calibration {
            labels.calibrate(&mut fit, &self.settings, cx)?;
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
        rows.renumber(&mut result.findings.incomplete_rows);
        let Some(to) = &self.destination else { return Ok(result) };

        cx.step(Event::new("writing", 0, 1))?;
        rows.write(&mut output, &to.table("factors"), fit.model.names(), fit.values.view())?;
        write_factors(
            &mut output,
            &to.file("model.json"),
            &fit.model.without_code(),
            data.names.as_deref(),
        )?;
        result.files = to.files(&output);
        let truth = truth.as_ref().map(|truth| truth.values.view());
        let page = || super::page::of_factors(&result, &fit, data.values.view(), truth, &rows, cx);
        let notes = to.save(output, &result, page, cx)?.record(&mut result.stamp);
        result.findings.notes.extend(notes);
        Ok(result)
    }
}
