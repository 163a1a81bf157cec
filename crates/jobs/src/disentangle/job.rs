//! The main job, from files to files.

use derive_setters::Setters;
use levelset_core::{Context, Error, Representation, Result, Setting, message};
use levelset_disentangle::Disentangler;
use levelset_io::{Dataset, Input};

use super::audit::Blocks;
use super::depends::{DependsFile, table_file};
use super::drivers::{Described, Ranking};
use super::images::Image;
use super::labels::Labels;
use super::pictures::Pictures;
use super::result::{DisentangleResult, FORMAT, Inputs};
use super::sources::{Sources, from_models, from_predictions, read_predictions};
use crate::job::{
    DataOptions, Owner, Rows, ShownOptions, blamed, column_names, refuse, side_options,
    with_gap_named,
};
use crate::runner::{Destination, Job, Outcome, Run, file_name};
use crate::stored::{check_room_for, factors_file};

/// Recovers the factors of a dependency table from files. `docs/disentangle.md` describes them.
#[derive(Debug, Clone, Setters)]
#[setters(prefix = "with_")]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct DisentangleJob {
    /// The rows that the models read: a table or an array. Beside predictions, it only supplies identifiers, and the columns that describe the factors.
    #[setters(into, strip_option)]
    data: Option<Input>,
    /// A table with the header `model,FACTOR,...`. Each row has an .onnx file (relative to the table), a formula or
    /// a column of predictions, then 0, 1 or ? for each factor. With the column `model` alone, or with predictions and no
    /// table, the factors are found.
    #[setters(skip)]
    #[cfg_attr(feature = "cli", arg(long, value_name = "TABLE"))]
    depends: Option<Input>,
    /// Takes the models' outputs from this table, in place of model files. Without a file, the data holds them.
    #[setters(skip)]
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE"))]
    predictions: Option<Option<Input>>,
    /// Recovers this factor as an angle, in radians unless a period is given.
    #[setters(skip)]
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME[=PERIOD]", value_parser = crate::request::values::period, value_delimiter = ','))]
    periodic: Vec<(String, f64)>,
    /// Recovers this factor as classes: K of them, or as many as the outputs show.
    #[setters(skip)]
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME[=K]", value_parser = crate::request::values::count, value_delimiter = ','))]
    classes: Vec<(String, Option<usize>)>,
    #[setters(skip)]
    #[cfg_attr(feature = "cli", command(flatten))]
    blocks: Blocks,
    /// Scores the result against these true factors. The fit never sees them.
    #[setters(into, strip_option)]
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE"))]
    truth: Option<Input>,
    /// Takes sign, units and an error from a few labelled rows, with the columns `row,FACTOR,...`.
    #[setters(into, strip_option)]
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE"))]
    calibrate: Option<Input>,
    /// The ranking of the data's columns for each factor.
    #[cfg_attr(feature = "cli", arg(long, default_value_t = true))]
    drivers: bool,
    /// Shows real rows along each factor in the report, which then holds some of your data.
    #[cfg_attr(feature = "cli", arg(long))]
    show_rows: bool,
    /// Draws each row as an image of this shape, with any channels first or last. An array's shape, a model's or a square is found without it.
    #[cfg_attr(feature = "cli", arg(long, value_name = "H,W", value_delimiter = ','))]
    image: Vec<usize>,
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
    #[setters(skip)]
    #[cfg_attr(feature = "cli", command(flatten))]
    pub(crate) shown: ShownOptions,
    /// Where the results are written.
    #[cfg_attr(feature = "cli", command(flatten))]
    pub(crate) destination: Destination,
}

impl Default for DisentangleJob {
    fn default() -> Self {
        Self {
            data: None,
            depends: None,
            predictions: None,
            periodic: Vec::new(),
            classes: Vec::new(),
            blocks: Blocks::default(),
            truth: None,
            calibrate: None,
            drivers: true,
            show_rows: false,
            image: Vec::new(),
            settings: Disentangler::default(),
            no_second_opinion: false,
            reading: DataOptions::default(),
            shown: ShownOptions::default(),
            destination: Destination::default(),
        }
    }
}

impl DisentangleJob {
    /// A job on the table `depends`. It also needs data or predictions. The default job has no
    /// table, and finds the factors of its predictions.
    pub fn new(depends: impl Into<Input>) -> Self {
        Self { depends: Some(depends.into()), ..Self::default() }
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
        settings.classes.extend(self.classes.iter().cloned());
        settings.blocks.extend(self.blocks.block.iter().cloned());
        settings
    }

    /// The tasks and their data, the rows of the file that it came from, and any numbers beside predictions.
    fn sources(&self, cx: &Context) -> Result<(Sources, Rows, Option<Dataset>)> {
        let options = self.reading.for_reader();
        let depends =
            self.depends.as_ref().map(|depends| DependsFile::read(depends, cx)).transpose()?;
        let (input, mut sources) = match (self.predictions(), &self.data, depends) {
            (Some(input), _, depends) => {
                let data = read_predictions(input, options, cx)?;
                let all = || {
                    DependsFile::listing(
                        input,
                        &column_names(data.names.as_deref(), data.values.ncols()),
                    )
                };
                (input, from_predictions(&depends.unwrap_or_else(all), data)?)
            }
            (None, Some(input), Some(depends)) => {
                (input, from_models(&depends, input, options, &self.reading.columns, cx)?)
            }
            (None, Some(_), None) => {
                return Err(Error::input(message![
                    "list the models in a table for ",
                    Setting::new("depends"),
                    ", or if the data holds their outputs, pass ",
                    Setting::new("predictions")
                ]));
            }
            (None, None, _) => {
                return Err(Error::input("give a data file, or a table of predictions"));
            }
        };
        let mut rows = Rows::of(input.name(), &mut sources.data, self.reading.drop_incomplete)?;
        let Some(data) = self.data.as_ref().filter(|&data| data != input) else {
            return Ok((sources, rows, None));
        };
        let mut data = rows.read_beside(data, &side_options(&[]).with_text_sufficient(), cx)?;
        data.identifiers.retain(|new| rows.identifiers.iter().all(|own| own.name != new.name));
        rows.identifiers.append(&mut data.identifiers);
        Ok((sources, rows, Some(data).filter(|data| data.values.ncols() > 0)))
    }
}

impl Job for DisentangleJob {
    type Result = DisentangleResult;

    const FILES: &[&str] = &["factors", "confidence", "drivers", "table.csv", "model.json"];

    fn inputs(&self) -> Vec<&Input> {
        [
            self.data.as_ref(),
            self.predictions(),
            self.truth.as_ref(),
            self.calibrate.as_ref(),
            self.depends.as_ref(),
        ]
        .into_iter()
        .flatten()
        .chain(self.shown.files())
        .collect()
    }

    fn check(&self) -> Result<()> {
        if self.drivers {
            return Ok(());
        }
        refuse(
            "a run without drivers",
            &[("show_rows", self.show_rows), ("image", !self.image.is_empty())],
        )
    }

    fn compute(&self, run: &mut Run, cx: &Context) -> Result<Outcome<DisentangleResult>> {
        let mut settings = self.settings();
        let (Sources { tasks, mut data, files }, mut rows, mut beside) = self.sources(cx)?;
        run.protect(&files)?;
        if run.wants_files {
            check_room_for(&files)?;
        }
        let labels = |input: &Option<Input>| {
            input
                .as_ref()
                .map(|input| Labels::read(input, &rows, &tasks.table().factors, cx))
                .transpose()
        };
        let (truth, calibration) = (labels(&self.truth)?, labels(&self.calibrate)?);
        // Labels that are names say that a factor is classes.
        for name in calibration.iter().flat_map(Labels::of_names) {
            let is_declared = settings.classes.keys().any(|own| own.eq_ignore_ascii_case(name));
            if !is_declared && tasks.table().factors.contains(name) {
                settings.classes.insert(name.clone(), None);
            }
        }
        // Only a few rows are meant to have a label for calibration, so its gaps drop nothing.
        if let Some(truth) = truth.as_ref().filter(|_| self.reading.drop_incomplete) {
            rows.drop_rows(truth.gaps.iter().copied())?;
        }
        let [truth, calibration] =
            [truth, calibration].map(|given| given.map(|labels| labels.kept(&rows)));
        data.values = rows.keep(data.values);
        if let Some(beside) = &mut beside {
            beside.values = rows.keep(std::mem::take(&mut beside.values));
        }
        data.notes.extend(truth.iter().flat_map(|truth| truth.notes.clone()).chain(rows.note()));

        let Dataset { values, names, arrays, .. } = beside.as_ref().unwrap_or(&data);
        let described = Described {
            x: values.view(),
            names: column_names(names.as_deref(), values.ncols()),
            image: Image::of(&self.image, arrays, values.view())?,
            is_read: self.predictions().is_none(),
        };
        let source =
            self.data.as_ref().or(self.predictions()).expect("the rows were read from one of them");
        let own = self.shown.read(Owner::file(source, &rows), None, cx)?;
        run.compute_on(&rows);
        let table = self.depends.iter().map(|depends| format!(" with {}", depends.display()));
        let files = format!("{}{}", rows.path().display(), String::from_iter(table));
        let mut fit = settings
            .fit(data.values.view(), &tasks, cx)
            .map_err(|error| blamed(with_gap_named(error, data.values.view()), &files))?;
        if let Some(labels) = &calibration {
            labels.calibrate(&mut fit, &settings, cx)?;
            fit.findings.notes.extend(labels.notes.iter().map(Into::into));
        }
        fit.findings.notes.splice(0..0, data.notes.iter().map(Into::into));
        // Predictions alone are already plotted against the factors.
        let is_ranked = self.drivers && (described.is_read || beside.is_some() || self.show_rows);
        let ranking =
            is_ranked.then(|| Ranking::new(described, &fit, settings.seed, cx)).transpose()?;
        let shown = |input: &Option<Input>| input.as_ref().map(|input| input.display().to_string());
        let mut result = DisentangleResult {
            stamp: FORMAT.stamp(),
            findings: fit.findings.clone(),
            dropped_rows: rows.dropped().to_vec(),
            drivers: ranking.as_ref().map_or(Vec::new(), Ranking::listed),
            shows_rows: (self.show_rows || !self.shown.is_empty()) && run.wants_report,
            truth: truth
                .as_ref()
                .map(|truth| truth.score(&fit, &data, &settings, cx))
                .transpose()?,
            settings,
            backend: cx.backend().name().to_owned(),
            inputs: Inputs {
                data: shown(&self.data),
                predictions: self.predictions().map(|input| input.display().to_string()),
                depends: shown(&self.depends),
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
        outcome.report = run.report(|| {
            let drivers = ranking.as_ref().map(|ranking| ranking.section(&rows, self.show_rows));
            let pictures = Pictures::new(&outcome.result, &fit, x, truth, &own, cx)?;
            Ok(super::page::of_factors(
                &outcome.result,
                &fit,
                &file_name(rows.path()),
                pictures,
                drivers,
            ))
        })?;
        let drivers = ranking.and_then(|ranking| ranking.table());
        outcome.add("factors", rows.table(fit.model.names(), fit.values));
        if fit.confidence.ncols() > 0 {
            outcome.add("confidence", rows.table(fit.model.class_factors(), fit.confidence));
        }
        drivers.into_iter().for_each(|table| outcome.add("drivers", table));
        outcome.add("table.csv", table_file(&fit.findings.table_factors, &fit.findings.table.rows));
        outcome.add("model.json", factors_file(&fit.model.without_code(), data.names.as_deref()));
        Ok(outcome)
    }
}
