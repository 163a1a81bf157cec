//! From the table's first column to models, and the data that they read.

use std::path::{Path, PathBuf};

use levelset_core::{Context, Error, Result, Setting, TrainedModel, Within, find_name, message};
use levelset_disentangle::selector::{self, Group};
use levelset_disentangle::{Model, Reading, Task, Tasks};
use levelset_io::{Dataset, Input, ReadOptions, read_dataset};
use ndarray::Axis;

use super::columns::{Reader, ReaderKind, connect, read_data};
use super::depends::DependsFile;
use crate::job::{column_names, has_extension};
use crate::stored::{code, code_goes_by_name, open_onnx};

/// Files that users may take for models that levelset can run.
const FOREIGN: [&str; 11] =
    ["pkl", "pickle", "joblib", "pt", "pth", "h5", "keras", "safetensors", "json", "ubj", "rds"];

/// Tasks with their data.
pub(super) struct Sources {
    pub(super) tasks: Tasks,
    pub(super) data: Dataset,
    pub(super) files: Vec<PathBuf>,
}

/// The file that a cell names, if it names one. Otherwise it is a formula.
fn model_file(name: &str, depends: &DependsFile) -> Result<Option<Input>> {
    let file = depends.input.beside(name.replace('\\', "/"));
    let path = file.name();
    if FOREIGN.iter().any(|extension| has_extension(path, extension)) {
        return Err(Error::input(message![
            "{name} is not an ONNX file; export it to ONNX, or pass the models' outputs with ",
            Setting::new("predictions")
        ]));
    }
    if has_extension(path, "onnx") && file.path().is_some_and(|path| !path.exists()) {
        return Err(Error::input(format!(
            "there is no file {}; a model's path is relative to the table's folder",
            path.display()
        )));
    }
    Ok(has_extension(path, "onnx").then_some(file))
}

/// The models that the table names, each opened once.
#[derive(Default)]
struct Opened {
    readers: Vec<Reader>,
    /// For each reader: its file, or the name of its code, and its outputs.
    sources: Vec<(Input, Vec<Group>)>,
    /// All the files that they were read from.
    files: Vec<PathBuf>,
}

/// What a row of the table takes from one of the [`Opened`] models.
struct Chosen {
    reader: usize,
    columns: Option<Vec<usize>>,
    reading: Reading,
}

impl Opened {
    /// The outputs that the table's row `index` names, or `None` if it holds a formula.
    fn choose(&mut self, depends: &DependsFile, index: usize) -> Result<Option<Chosen>> {
        let (name, selector) = selector::split(&depends.table.rows[index].name);
        let named = depends.input.beside(name);
        let input = if code(&named).is_some() { Some(named) } else { model_file(name, depends)? };
        let Some(input) = input else { return Ok(None) };
        let known = self.sources.iter().position(|(own, _)| *own == input);
        if known.is_none() {
            let (kind, outputs) = self.open(&input)?;
            self.readers.push(Reader { name: name.into(), place: depends.place(index), kind });
            self.sources.push((input, outputs));
        }
        let reader = known.unwrap_or(self.sources.len() - 1);
        let (columns, reading) =
            selector::parse(selector.unwrap_or_default(), &self.sources[reader].1).within(name)?;
        Ok(Some(Chosen { reader, columns, reading }))
    }

    fn open(&mut self, input: &Input) -> Result<(ReaderKind, Vec<Group>)> {
        if let Some(model) = code(input) {
            let all =
                Group { name: "output".into(), columns: 0..model.output_dim(), classes: None };
            return Ok((ReaderKind::Code { model, by_name: code_goes_by_name(input) }, vec![all]));
        }
        let model = open_onnx(input)?;
        self.files
            .extend(model.side_files().iter().cloned().chain(input.path().map(Path::to_owned)));
        let outputs = model.outputs().iter().map(Group::from).collect();
        Ok((ReaderKind::Onnx(Box::new(model)), outputs))
    }

    fn takes_nan(&self) -> bool {
        let takes_nan = |reader: &Reader| match &reader.kind {
            ReaderKind::Onnx(model) => model.routes_nan(),
            ReaderKind::Code { .. } => true,
        };
        !self.readers.is_empty() && self.readers.iter().all(takes_nan)
    }
}

/// Rows that name ONNX files and formulas, over the data in `data`, of which the user may have
/// `listed` some columns.
pub(super) fn from_models(
    depends: &DependsFile,
    data: &Input,
    options: ReadOptions,
    listed: &[String],
    cx: &Context,
) -> Result<Sources> {
    let (rows, mut opened) = (&depends.table.rows, Opened::default());
    let chosen = (0..rows.len()).map(|row| opened.choose(depends, row).within(depends.place(row)));
    let chosen: Vec<Option<Chosen>> = chosen.collect::<Result<_>>()?;
    let formulas = rows.iter().zip(&chosen).filter(|(_, chosen)| chosen.is_none());
    let formulas: Vec<&str> = formulas.map(|(row, _)| row.name.as_str()).collect();

    let options = if opened.takes_nan() { options.with_missing_allowed(true) } else { options };
    let mut data = read_data(data, options, listed, &opened.readers, &formulas, cx)?;
    let models = connect(opened.readers, &mut data, listed)?;
    let names = column_names(data.names.as_deref(), data.values.ncols());
    let mut tasks = Tasks::new(&depends.table.factors);
    for (index, (row, chosen)) in rows.iter().zip(chosen).enumerate() {
        tasks = tasks.with(match chosen {
            Some(Chosen { reader, columns, reading }) => {
                let task = Task::new(models[reader].clone(), &row.depends_on);
                let task = task.with_name(&row.name).with_reading(reading);
                columns.into_iter().fold(task, Task::with_columns)
            }
            None => {
                let formula = Model::formula(&row.name, &names).map_err(|error| {
                    let fault =
                        format!("'{}' is not an .onnx file, and as a formula: {error}", row.name);
                    Error::input(fault).within(depends.place(index))
                });
                Task::new(formula?, &row.depends_on)
            }
        });
    }
    Ok(Sources { tasks, data, files: opened.files })
}

/// The prediction columns that a cell names: one, `a<b<c` for ordered classes, or `a|b|c`.
fn prediction_columns(cell: &str, names: &[String]) -> Result<(Vec<usize>, Reading)> {
    // A table written for model files serves for their predictions too.
    let find = |name: &str| {
        let stem = Path::new(name).file_stem().filter(|_| has_extension(Path::new(name), "onnx"));
        find_name(names, name).or_else(|| find_name(names, stem?.to_str()?))
    };
    if let Some(column) = find(cell) {
        return Ok((vec![column], Reading::Auto));
    }
    let (mark, reading) =
        if cell.contains('<') { ('<', Reading::OrderedClasses) } else { ('|', Reading::Classes) };
    let columns = cell.split(mark).map(str::trim).map(|name| {
        find(name).ok_or_else(|| {
            Error::input(format!(
                "the predictions have no numeric column '{name}'; they have {}",
                names.join(", ")
            ))
        })
    });
    Ok((columns.collect::<Result<_>>()?, reading))
}

/// Rows that name columns of the table `predictions`. Its other columns are dropped.
pub(super) fn from_predictions(
    depends: &DependsFile,
    predictions: &Input,
    options: ReadOptions,
    cx: &Context,
) -> Result<Sources> {
    let mut data = read_dataset(predictions, &options.with_missing_allowed(true), cx)?;
    let names = column_names(data.names.as_deref(), data.values.ncols());
    let rows = &depends.table.rows;
    let chosen: Vec<(Vec<usize>, Reading)> = if data.names.is_none()
        && names.len() == rows.len()
        && rows.iter().all(|row| prediction_columns(&row.name, &names).is_err())
    {
        data.notes.push("The predictions have no names, so their columns were taken in the order of the table's rows.".into());
        (0..rows.len()).map(|column| (vec![column], Reading::Auto)).collect()
    } else {
        let chosen = rows
            .iter()
            .enumerate()
            .map(|(i, row)| prediction_columns(&row.name, &names).within(depends.place(i)));
        chosen.collect::<Result<_>>()?
    };
    let mut used: Vec<usize> = (0..names.len()).collect();
    // New rows without names must match these columns by position, so then all are kept.
    if let Some(own) = &mut data.names {
        used.retain(|column| chosen.iter().any(|(columns, _)| columns.contains(column)));
        *own = used.iter().map(|&column| names[column].clone()).collect();
        data.values = data.values.select(Axis(1), &used).as_standard_layout().into_owned();
    }
    let model = Model::predictions(used.len());
    let tasks = rows.iter().zip(chosen).fold(
        Tasks::new(&depends.table.factors),
        |tasks, (row, (columns, reading))| {
            let columns = columns.iter().map(|column| used.partition_point(|other| other < column));
            tasks.with(
                Task::new(model.clone(), &row.depends_on)
                    .with_name(&row.name)
                    .with_columns(columns)
                    .with_reading(reading),
            )
        },
    );
    Ok(Sources { tasks, data, files: Vec::new() })
}
