//! From the table's first column to models, and the data that they read.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use levelset_core::{Error, Result, TrainedModel, Within, find_name};
use levelset_disentangle::{Model, Reading, Task, Tasks};
use levelset_io::{Dataset, ReadOptions, read_dataset};
use levelset_models::OnnxModel;
use ndarray::Axis;

use super::depends::DependsFile;
use super::selector::{self, Group};
use crate::job::{column_names, has_extension};
use crate::stored::code;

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
fn model_file(name: &str, depends: &DependsFile) -> Result<Option<PathBuf>> {
    let path = depends.path.parent().unwrap_or(Path::new("")).join(name.replace('\\', "/"));
    if FOREIGN.iter().any(|extension| has_extension(&path, extension)) {
        return Err(Error::input(format!(
            "{name} is not an ONNX file; export it to ONNX, or pass the models' outputs with --predictions"
        )));
    }
    if has_extension(&path, "onnx") && !path.exists() {
        return Err(Error::input(format!(
            "there is no file {}; a model's path is relative to the table's folder",
            path.display()
        )));
    }
    Ok(has_extension(&path, "onnx").then_some(path))
}

/// Rows that name ONNX files and formulas, over the data in `data`.
pub(super) fn from_models(
    depends: &DependsFile,
    data: &Path,
    options: ReadOptions,
) -> Result<Sources> {
    let mut opened: BTreeMap<PathBuf, (Model, Vec<Group>)> = BTreeMap::new();
    let mut routes_nan = true;
    let (mut from_files, mut files) = (Vec::new(), Vec::new());
    for (index, row) in depends.table.rows.iter().enumerate() {
        let mut task = || {
            let (name, selector) = selector::split(&row.name);
            let path = match code(Path::new(name)) {
                Some(model) => {
                    let all = Group {
                        name: "output".into(),
                        columns: 0..model.output_dim(),
                        classes: None,
                    };
                    opened.entry(name.into()).or_insert((model, vec![all]));
                    Some(name.into())
                }
                None => model_file(name, depends)?,
            };
            let Some(path) = path else { return Ok(None) };
            if !opened.contains_key(&path) {
                let model = OnnxModel::open(&path)?;
                routes_nan &= model.routes_nan();
                files.extend(model.side_files().iter().chain([&path]).cloned());
                let outputs = model.outputs().iter().map(Group::from).collect();
                opened.insert(path.clone(), (Model::onnx(name, model), outputs));
            }
            let (model, outputs) = &opened[&path];
            let (columns, reading) =
                selector::parse(selector.unwrap_or_default(), outputs).within(name)?;
            let task = Task::new(model.clone(), &row.depends_on)
                .with_name(&row.name)
                .with_reading(reading);
            Ok(Some(columns.into_iter().fold(task, Task::with_columns)))
        };
        from_files.push(task().within(depends.place(index))?);
    }

    let takes_nan = routes_nan && !opened.is_empty();
    let data =
        read_dataset(data, &if takes_nan { options.with_missing_allowed(true) } else { options })?;
    let columns = column_names(data.names.as_deref(), data.values.ncols());
    let mut tasks = Tasks::new(&depends.table.factors);
    for (index, (row, task)) in depends.table.rows.iter().zip(from_files).enumerate() {
        let formula = || match Model::formula(&row.name, &columns) {
            Ok(model) => Ok(Task::new(model, &row.depends_on)),
            Err(error) => Err(Error::input(format!(
                "'{}' is not an .onnx file, and as a formula: {error}",
                row.name
            ))),
        };
        tasks = tasks.with(task.map_or_else(formula, Ok).within(depends.place(index))?);
    }
    Ok(Sources { tasks, data, files })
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
    predictions: &Path,
    options: ReadOptions,
) -> Result<Sources> {
    let mut data = read_dataset(predictions, &options.with_missing_allowed(true))?;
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
