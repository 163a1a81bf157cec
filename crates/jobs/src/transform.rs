//! A stored model applied to new rows.

use std::path::{Path, PathBuf};

use derive_setters::Setters;
use levelset_core::batch::check_width;
use levelset_core::{
    Context, Differentiable, Error, Event, Features, Matrix, Message, Representation, Result, Row,
    Setting, TrainedModel, Within, message,
};
use levelset_io::{
    Dataset, Input, Output, OutputFile, PointTable, ReadOptions, read_dataset, read_features,
};
use levelset_models::feeding::{columns_for, may_pick_columns, order_note, random_note};
use levelset_report::{Document, Paragraph};
use ndarray::Axis;
use serde::Serialize;

use crate::StoredModel;
use crate::job::narrowed;
use crate::job::summary::Summarized;
use crate::job::{
    DataOptions, Rows, data_options, has_extension, layout, messages, with_gap_named,
};
use crate::molecule::{TrajectoryOptions, is_trajectory};
use crate::runner::{Answer, AnyJob, Destination, Held, Outcome, Run, TableFormat};

/// The most numbers in a Jacobian file: 8 GB.
const MAX_JACOBIAN: usize = 1_000_000_000;

/// Applies a `model.json` or an `.onnx` file to a data file.
#[derive(Debug, Clone, Default, Setters)]
#[setters(prefix = "with_")]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct TransformJob {
    /// A model.json that levelset wrote, or an .onnx file.
    #[setters(skip)]
    model: Input,
    /// The rows: a table or an array, or a trajectory if the model was fitted on one.
    #[setters(skip)]
    data: Input,
    #[setters(skip)]
    #[cfg_attr(feature = "cli", command(flatten))]
    pub(crate) frames: crate::molecule::FrameOptions,
    /// The .csv or .npy file to write.
    #[setters(skip)]
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE"))]
    out: PathBuf,
    /// Also writes the Jacobians, as (rows, outputs, inputs), with the inputs in the model's order.
    #[setters(into, strip_option)]
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE.npy"))]
    jacobian: Option<PathBuf>,
    /// Also writes the probability of each row's class, for each factor that is classes.
    #[setters(into, strip_option)]
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE"))]
    confidence_out: Option<PathBuf>,
    #[setters(skip)]
    #[cfg_attr(feature = "cli", arg(from_global))]
    format: TableFormat,
    #[setters(skip)]
    #[cfg_attr(feature = "cli", command(flatten))]
    pub(crate) reading: DataOptions,
}

/// What a [`TransformJob`] wrote. It displays as a summary in words.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct TransformResult {
    /// Rows mapped.
    pub rows: usize,
    /// The rows of the file that were dropped as incomplete.
    pub dropped_rows: Vec<usize>,
    /// The columns written.
    pub columns: Vec<String>,
    /// Rows with an empty cell, for want of predictions.
    pub incomplete_rows: Vec<usize>,
    /// Rows that lie far from all that the model was fitted on, so that their values are a guess.
    pub far_rows: Vec<usize>,
    /// The files written.
    pub files: Vec<String>,
    /// What the reader set aside, and the order of columns that could not be matched by name.
    pub notes: Vec<Message>,
}

/// Frames get the features that the model was fitted on, aligned to the same mean shape.
pub(crate) fn frames_for(
    model: &StoredModel,
    data: &Input,
    columns: &[String],
    trajectory: &TrajectoryOptions,
    cx: &Context,
) -> Result<(Matrix, Vec<Message>)> {
    let featurizer = model.featurizer().ok_or_else(|| {
        let fault = "it is a trajectory, but the model was not fitted on one; give a table";
        Error::input(fault).within(data.display())
    })?;
    let (frames, notes) = trajectory.frames(data, columns, Some(featurizer), cx)?;
    let x = featurizer.check_whole(&frames).and_then(|()| featurizer.apply(&frames, cx));
    Ok((x.within(data.display())?, notes))
}

/// The table in `data` with the columns that the model in `stored` reads, in the order in which it takes
/// them, and a note if they could not be found by name. The user may have `listed` some.
pub(crate) fn table_for(
    model: &mut StoredModel,
    stored: &Input,
    data: &Input,
    listed: &[String],
    options: ReadOptions,
    cx: &Context,
) -> Result<(Dataset, Option<String>)> {
    if model.has_categories() {
        return Ok((prepared_table(model, data, listed, options, cx)?.into(), None));
    }
    let options = options.with_arrays(model.inputs().into_iter().map(|input| input.name).collect());
    let (mut table, subject) = (
        read_for(model, data, listed, options, cx)?,
        format!("{} on {}", stored.display(), data.display()),
    );
    model.settle_sizes(layout(&table)).within(&subject)?;
    let inputs = model.inputs();
    let places = table.names.as_ref().map(|names| columns_for(&inputs, names, !listed.is_empty()));
    let places = places.transpose().within(subject)?;
    let (Some(places), Some(names)) = (places.flatten(), &mut table.names) else {
        let note =
            order_note(&stored.display().to_string(), &inputs, table.names.as_deref(), listed);
        return Ok((table, Some(note)));
    };
    if !places.iter().copied().eq(0..names.len()) {
        *names = places.iter().map(|&place| names[place].clone()).collect();
        table.values = table.values.select(Axis(1), &places).as_standard_layout().into_owned();
    }
    Ok((table, None))
}

/// Whether an embedding reads its rows in a way of its own: with categories, sparse, or as distances.
fn reads_for_itself(model: &StoredModel) -> bool {
    let reduces = model.preparation().is_some_and(|own| own.steps().pca.is_some());
    model.has_categories() || reduces || model.embedding().is_some_and(|own| own.takes_distances())
}

/// The rows in `data` for such an embedding. Only a file without names is taken in order.
fn prepared_table(
    model: &StoredModel,
    data: &Input,
    listed: &[String],
    options: ReadOptions,
    cx: &Context,
) -> Result<PointTable<Features>> {
    let recipe = model.recipe().expect("it is an embedding");
    let options = recipe.for_reader(options).with_sparse_kept(true);
    let only = |names: Vec<String>| read_features(data, &options.clone().with_columns(names), cx);
    match model.columns().filter(|_| listed.is_empty()) {
        None => only(listed.to_vec()),
        Some(features) => only(recipe.columns(features)).or_else(|error| {
            only(Vec::new()).ok().filter(|table| table.names.is_none()).ok_or(error)
        }),
    }
}

/// The `listed` columns, or else those that the model names, or else all.
fn read_for(
    model: &StoredModel,
    data: &Input,
    listed: &[String],
    all: ReadOptions,
    cx: &Context,
) -> Result<Dataset> {
    let only = |names: &[String]| read_dataset(data, &all.clone().with_columns(names.to_vec()), cx);
    match model.columns() {
        _ if !listed.is_empty() => only(listed),
        None if may_pick_columns(&model.inputs()) => {
            // A fault is reported when the columns that were read are matched.
            read_dataset(
                data,
                &narrowed(all, data, cx, |header| model.find_columns(header).ok()?)?,
                cx,
            )
        }
        None => read_dataset(data, &all, cx),
        // A file without names can only be taken in order.
        Some(names) => only(names).or_else(|error| {
            match read_dataset(data, &all.clone().with_missing_allowed(true), cx) {
                Ok(table) if table.names.is_some() => Err(error),
                Ok(table) if !table.values.iter().any(|value| value.is_nan()) => Ok(table),
                Ok(_) => read_dataset(data, &all, cx),
                Err(_) => Err(error),
            }
        }),
    }
}

impl TransformJob {
    /// Writes the model's outputs for `data` to `out`, a `.csv` or `.npy` file.
    pub fn new(model: impl Into<Input>, data: impl Into<Input>, out: impl Into<PathBuf>) -> Self {
        Self { model: model.into(), data: data.into(), out: out.into(), ..Self::default() }
    }

    fn check(&self) -> Result<()> {
        if self.format == TableFormat::Npy && !has_extension(&self.out, "npy") {
            return Err(Error::input(message![
                "with ",
                Setting::new("format").at("npy"),
                ", give ",
                Setting::new("out"),
                " a name that ends in .npy"
            ]));
        }
        let wrong = |name: &str, path: &Path, expected: &str| {
            Err(Error::parameter(name, path.display(), expected))
        };
        let is_table = |path: &Path| has_extension(path, "csv") || has_extension(path, "npy");
        let is_shared = |path: &Path| self.paths().filter(|other| *other == path).count() > 1;
        match (&self.jacobian, &self.confidence_out) {
            _ if !is_table(&self.out) => wrong("the output", &self.out, "a .csv or .npy file"),
            (Some(path), _) if !has_extension(path, "npy") || is_shared(path) => {
                wrong("the Jacobian's file", path, "a .npy file of its own")
            }
            (_, Some(path)) if !is_table(path) || is_shared(path) => {
                wrong("the confidence's file", path, "a .csv or .npy file of its own")
            }
            _ => Ok(()),
        }
    }

    /// The files to write, in the order of the outcome's.
    fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.out].into_iter().chain(&self.jacobian).chain(&self.confidence_out)
    }

    /// The rows that the model is given, and the reader's notes.
    fn read(
        &self,
        model: &mut StoredModel,
        cx: &Context,
    ) -> Result<(Features, Rows, Vec<Message>)> {
        let trajectory = TrajectoryOptions::from(self.frames.clone());
        if is_trajectory(&self.data) {
            let (x, notes) = frames_for(model, &self.data, &self.reading.columns, &trajectory, cx)?;
            let rows = Rows::new(self.data.name(), x.nrows(), false);
            return Ok((x.into(), rows, notes));
        }
        trajectory.check_unused(&self.data)?;
        let options = data_options(&[], self.reading.drop_incomplete || model.takes_nan());
        if reads_for_itself(model) {
            let PointTable { points, names, identifiers, mut notes, empty_rows, .. } =
                prepared_table(model, &self.data, &self.reading.columns, options, cx)?;
            let rows = Rows::new(self.data.name(), points.shape().0, self.reading.drop_incomplete);
            let mut rows = rows.with_table(identifiers, empty_rows);
            rows.drop_incomplete_in(&points, names.as_deref())?;
            let is_in_order = model.columns().is_some() && names.is_none();
            notes.extend(is_in_order.then(|| {
                "The columns have no names, and were taken in the order of the fit.".into()
            }));
            notes.extend(rows.note());
            return Ok((rows.keep_features(points)?, rows, messages(notes)));
        }
        let (mut data, order) =
            table_for(model, &self.model, &self.data, &self.reading.columns, options, cx)?;
        // A gap that reaches only trees or an imputer makes no row incomplete.
        let router = model.onnx().filter(|model| model.routes_nan());
        let mut rows = Rows::of(
            self.data.name(),
            &mut data,
            self.reading.drop_incomplete && router.is_none(),
        )?;
        if let Some(router) = router.filter(|_| self.reading.drop_incomplete) {
            let gaps = data
                .values
                .indexed_iter()
                .filter(|((_, column), value)| value.is_nan() && !router.routes_nan_in(*column));
            rows.drop_rows(gaps.map(|((row, _), _)| row))?;
        }
        let random =
            model.onnx().and_then(|model| random_note(&self.model.display().to_string(), model));
        data.notes.extend(order.into_iter().chain(random).chain(rows.note()));
        Ok((rows.keep(data.values).into(), rows, messages(data.notes)))
    }

    /// Reads, maps and writes. On any error nothing is written.
    pub fn run(&self, cx: &Context) -> Result<TransformResult> {
        self.check()?;
        let mut output =
            Output::sparing([&self.model, &self.data].into_iter().chain(self.frames.files()));
        self.paths().try_for_each(|path| output.plan(path))?;
        let run = Run::new(output, true, &Destination::default());
        let (outcome, mut output) = run.compute(cx, |run| self.compute(run, cx))?;
        for (path, (_, file)) in self.paths().zip(&outcome.files) {
            output.add(path, file)?;
        }
        cx.check_cancelled()?;
        output.commit().map(|_| outcome.result)
    }

    /// Reads and maps, and returns the files in place of writing them.
    pub fn outcome(&self, cx: &Context) -> Result<Outcome<TransformResult>> {
        self.check()?;
        let run = Run::new(Output::default(), true, &Destination::default());
        Ok(run.compute(cx, |run| self.compute(run, cx))?.0)
    }

    fn compute(&self, run: &mut Run, cx: &Context) -> Result<Outcome<TransformResult>> {
        let mut model = StoredModel::read(&self.model, cx)?;
        run.protect(model.files_beside())?;
        let (x, rows, mut notes) = self.read(&mut model, cx)?;
        let (count, width) = x.shape();
        // Derivatives are taken at dense rows, and only sparse ones are worth keeping as they are.
        let (x, sparse) = match x {
            Features::Sparse(_) if self.jacobian.is_none() => (Matrix::zeros((0, width)), Some(x)),
            other => (other.into_matrix(), None),
        };
        let x = x.view();
        let subject = format!("{} on {}", self.model.display(), self.data.display());
        check_width(x, model.input_dim()).within(&subject)?;
        cx.step(Event::new("mapping rows", 0, count))?;
        run.compute_on(&rows);
        let blame = |error| with_gap_named(error, x).within(&subject);
        let placed =
            sparse.map_or_else(|| model.place(x, cx), |rows| model.place_features(rows, cx));
        let (values, far_rows) = placed.map_err(blame)?;
        if far_rows.is_none() && model.factors().is_some() {
            let note = "This model does not record where the rows of its fit lie, so rows from \
                        elsewhere go unnoticed. Fit it again to have them listed.";
            notes.push(note.into());
        }
        let mut far_rows = far_rows.unwrap_or_default();
        let mut incomplete_rows: Vec<usize> =
            (0..count).filter(|&row| values.row(row).iter().any(|v| !v.is_finite())).collect();
        rows.renumber(&mut incomplete_rows);
        rows.renumber(&mut far_rows);
        let mut files = vec![(self.out.display().to_string(), rows.table(model.names(), values))];
        if let Some(path) = &self.jacobian {
            let size = (rows.total() * model.output_dim()).saturating_mul(x.ncols());
            if size > MAX_JACOBIAN {
                return Err(Error::parameter(
                    "the Jacobian's size",
                    size,
                    format!("at most {MAX_JACOBIAN}; use fewer rows"),
                ));
            }
            let (_, jacobian) = model.jacobian(x, cx).map_err(blame)?;
            if let Some(row) =
                jacobian.outer_iter().position(|row| row.iter().any(|v| !v.is_finite()))
            {
                let fault = message![
                    "the Jacobian is not finite at row ",
                    Row(row),
                    " (counting from 0); remove that row, or check its values"
                ];
                return Err(blame(Error::input(fault)));
            }
            notes.extend(model.jacobian_note().map(Into::into));
            files.push((
                path.display().to_string(),
                OutputFile::npy(rows.spread(jacobian).into_dyn()),
            ));
        }
        if let Some(path) = &self.confidence_out {
            let (names, confidence) = model.confidence(x, cx).map_err(blame)?;
            files.push((path.display().to_string(), rows.table(&names, confidence)));
        }
        let result = TransformResult {
            rows: count,
            dropped_rows: rows.dropped().to_vec(),
            columns: model.names().to_vec(),
            incomplete_rows,
            far_rows,
            files: files.iter().map(|(name, _)| name.clone()).collect(),
            notes,
        };
        Ok(Outcome { files, ..Outcome::new(result) })
    }
}

impl AnyJob for TransformJob {
    fn answer(&self, cx: &Context) -> Result<Answer> {
        Answer::of(&self.run(cx)?, false)
    }

    fn hold(&self, cx: &Context) -> Result<Held> {
        Held::of(self.outcome(cx)?)
    }
}

impl Summarized for TransformResult {
    fn summary(&self) -> Document {
        let columns = if self.columns.len() > 8 {
            format!("{} columns", self.columns.len())
        } else {
            self.columns.join(", ")
        };
        let (files, far, incomplete) =
            (self.files.join(" and "), self.far_rows.len(), self.incomplete_rows.len());
        let guessed = if far > 0 { format!(", {far} of them by a guess") } else { String::new() };
        let done = format!("Mapped {} rows to {columns}{guessed}. Wrote {files}.", self.rows);
        let incomplete = (incomplete > 0).then(|| {
            message!["{incomplete} rows lack the predictions for a factor, and have an empty cell."]
        });
        let advice = if 2 * far > self.rows {
            " Check that the columns and their units are those of the fit."
        } else {
            ""
        };
        let far = self.far_rows.first().map(|first| {
            message!["Rows far from the fitted data, whose places are a guess: {far} (the first is row {first}).{advice}"]
        });
        let notes = self.notes.iter().map(|note| message!["Note: ", note]);
        let lines = Paragraph::Line.each(incomplete.into_iter().chain(far).chain(notes));
        Document {
            verdict: [Paragraph::Headline.of(done)].into_iter().chain(lines).collect(),
            ..Document::default()
        }
    }
}
