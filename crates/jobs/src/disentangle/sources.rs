//! From the table's first column to models, and the data that they read.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use levelset_core::{Context, Error, Result, Setting, Within, find_name, message};
use levelset_disentangle::selector;
use levelset_disentangle::{Model, Reading, TableRow, Task, Tasks};
use levelset_io::{Dataset, Input, ReadOptions, read_dataset};
use levelset_models::list_names;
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

fn task_of(row: &TableRow, model: Model) -> Task {
    Task::new(model, &row.depends_on).with_name(&row.name).with_unknown(&row.unknown)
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
    /// For each reader: its file, or the name of its code.
    sources: Vec<Input>,
    /// All the files that they were read from.
    files: Vec<PathBuf>,
}

impl Opened {
    /// The reader that the table's row `index` names, or `None` if it holds a formula.
    fn choose(&mut self, depends: &DependsFile, index: usize) -> Result<Option<usize>> {
        let (name, _) = selector::split(&depends.table.rows[index].name);
        let named = depends.input.beside(name);
        let input = if code(&named).is_some() { Some(named) } else { model_file(name, depends)? };
        let Some(input) = input else { return Ok(None) };
        let known = self.sources.iter().position(|own| *own == input);
        if known.is_none() {
            let kind = self.open(&input)?;
            self.readers.push(Reader { name: name.into(), place: depends.place(index), kind });
            self.sources.push(input);
        }
        Ok(known.or(Some(self.sources.len() - 1)))
    }

    fn open(&mut self, input: &Input) -> Result<ReaderKind> {
        if let Some(model) = code(input) {
            return Ok(ReaderKind::Code { model, by_name: code_goes_by_name(input) });
        }
        let model = open_onnx(input)?;
        self.files
            .extend(model.side_files().iter().cloned().chain(input.path().map(Path::to_owned)));
        Ok(ReaderKind::Onnx(Box::new(model)))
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
    let chosen: Vec<Option<usize>> = chosen.collect::<Result<_>>()?;
    let formulas = rows.iter().zip(&chosen).filter(|(_, chosen)| chosen.is_none());
    let formulas: Vec<&str> = formulas.map(|(row, _)| row.name.as_str()).collect();

    let options = if opened.takes_nan() { options.with_missing_allowed(true) } else { options };
    let mut data = read_data(data, options, listed, &opened.readers, &formulas, cx)?;
    let outputs = opened
        .readers
        .iter_mut()
        .map(|reader| reader.settle(&mut data))
        .collect::<Result<Vec<_>>>()?;
    let models = connect(opened.readers, &mut data, listed)?;
    let names = column_names(data.names.as_deref(), data.values.ncols());
    let mut tasks = Tasks::new(&depends.table.factors);
    for (index, (row, chosen)) in rows.iter().zip(chosen).enumerate() {
        tasks = tasks.with(match chosen {
            Some(reader) => {
                let (name, selector) = selector::split(&row.name);
                let (columns, reading) =
                    selector::parse(selector.unwrap_or_default(), &outputs[reader])
                        .within(name)
                        .within(depends.place(index))?;
                let task = task_of(row, models[reader].clone()).with_reading(reading);
                columns.into_iter().fold(task, Task::with_columns)
            }
            None => {
                let formula = Model::formula(&row.name, &names).map_err(|error| {
                    let fault =
                        format!("'{}' is not an .onnx file, and as a formula: {error}", row.name);
                    Error::input(fault).within(depends.place(index))
                });
                task_of(row, formula?)
            }
        });
    }
    Ok(Sources { tasks, data, files: opened.files })
}

/// The names of the predictions' columns.
struct Header<'a> {
    names: &'a [String],
    /// A table may have a row for each of thousands of columns, so exact names are looked up at once.
    places: HashMap<&'a str, usize>,
}

impl Header<'_> {
    fn find(&self, name: &str) -> Option<usize> {
        self.places.get(name).copied().or_else(|| find_name(self.names, name))
    }

    /// The columns whose names go on from `start` in a way that passes `test`.
    fn starting(&self, start: &str, test: impl Fn(&str) -> bool) -> Vec<usize> {
        let start = start.to_lowercase();
        let goes_on = |&column: &usize| {
            self.names[column].to_lowercase().strip_prefix(&start).is_some_and(&test)
        };
        (0..self.names.len()).filter(goes_on).collect()
    }

    /// The columns of one model: that of its name, all that match `name*`, or `name_0`, `name_1` and so on.
    /// A table written for model files serves for their predictions too.
    fn of_model(&self, name: &str) -> Result<Vec<usize>> {
        let stem = Path::new(name).file_stem().filter(|_| has_extension(Path::new(name), "onnx"));
        let stem = stem.and_then(|stem| stem.to_str()).unwrap_or(name);
        let columns = match (self.find(name).or_else(|| self.find(stem)), name.strip_suffix('*')) {
            (Some(column), _) => vec![column],
            (None, Some(start)) => self.starting(start, |_| true),
            (None, None) => {
                self.starting(&format!("{stem}_"), |rest| rest.parse::<usize>().is_ok())
            }
        };
        if columns.is_empty() {
            let fault = format!(
                "the predictions have no numeric column '{name}'; they have {}",
                list_names(self.names)
            );
            return Err(Error::input(fault));
        }
        Ok(columns)
    }

    /// The columns that a cell names: a model's, `a<b<c` for ordered classes, or `a|b|c`.
    fn columns(&self, cell: &str) -> Result<(Vec<usize>, Reading)> {
        let (mark, reading) = if cell.contains('<') {
            ('<', Reading::OrderedClasses)
        } else {
            ('|', Reading::Classes)
        };
        let whole = self.of_model(cell).map(|columns| (columns, Reading::Auto));
        match selector::split(cell) {
            _ if whole.is_ok() => whole,
            (name, Some(said)) => match selector::parse(said, &[]) {
                Ok((None, reading)) => Ok((self.of_model(name)?, reading)),
                _ => whole,
            },
            _ if cell.contains(mark) => {
                let parts = cell.split(mark).map(|name| self.of_model(name.trim()));
                Ok((parts.collect::<Result<Vec<_>>>()?.concat(), reading))
            }
            _ => whole,
        }
    }
}

/// The predictions in `input`, in which a gap is a missing prediction.
pub(super) fn read_predictions(
    input: &Input,
    options: ReadOptions,
    cx: &Context,
) -> Result<Dataset> {
    read_dataset(input, &options.with_missing_allowed(true), cx)
}

/// Rows that name columns of the predictions `data`. Its other columns are dropped.
pub(super) fn from_predictions(depends: &DependsFile, mut data: Dataset) -> Result<Sources> {
    let names = column_names(data.names.as_deref(), data.values.ncols());
    let header =
        Header { names: &names, places: names.iter().map(String::as_str).zip(0..).collect() };
    let rows = &depends.table.rows;
    let chosen: Vec<(Vec<usize>, Reading)> = if data.names.is_none()
        && names.len() == rows.len()
        && rows.iter().all(|row| header.columns(&row.name).is_err())
    {
        data.notes.push("The predictions have no names, so their columns were taken in the order of the table's rows.".into());
        (0..rows.len()).map(|column| (vec![column], Reading::Auto)).collect()
    } else {
        let chosen = rows
            .iter()
            .enumerate()
            .map(|(i, row)| header.columns(&row.name).within(depends.place(i)));
        chosen.collect::<Result<_>>()?
    };
    let mut used: Vec<usize> = (0..names.len()).collect();
    // New rows without names must match these columns by position, so then all are kept.
    if let Some(own) = &mut data.names {
        used = chosen.iter().flat_map(|(columns, _)| columns).copied().collect();
        used.sort_unstable();
        used.dedup();
        data.arrays.clear();
        *own = used.iter().map(|&column| names[column].clone()).collect();
        data.values = data.values.select(Axis(1), &used).as_standard_layout().into_owned();
    }
    let model = Model::predictions(used.len());
    let tasks = rows.iter().zip(chosen).fold(
        Tasks::new(&depends.table.factors),
        |tasks, (row, (columns, reading))| {
            let columns = columns.iter().map(|column| used.partition_point(|other| other < column));
            tasks.with(task_of(row, model.clone()).with_columns(columns).with_reading(reading))
        },
    );
    Ok(Sources { tasks, data, files: Vec::new() })
}
