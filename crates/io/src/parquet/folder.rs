//! A folder of Parquet files as one table. Subfolders called `key=value` add identifiers.

use std::path::{Path, PathBuf};

use levelset_core::{Error, PointCloud, Result, Within};
use ndarray::Array2;
use percent_encoding::percent_decode_str;

use super::file::{ParquetFile, no_rows};
use crate::cancel::Cancel;
use crate::names::quote;
use crate::precision::Real;
use crate::table::columns::{Columns, Feature, Heading, Holds};
use crate::{SeekableFile, Table, TextColumn, limits, source};

/// What Hive, Spark and Arrow write for a key that is missing.
const NO_KEY: &str = "__HIVE_DEFAULT_PARTITION__";
const DEEPEST: usize = 16;

/// The files are opened one at a time, since there may be more than a process can hold open.
struct Folder {
    root: PathBuf,
    parts: Vec<Part>,
    /// The files' columns, and then the keys.
    headings: Vec<Heading>,
    stored: usize,
    cancel: Cancel,
}

struct Part {
    /// From the root.
    path: PathBuf,
    rows: usize,
    keys: Vec<(String, String)>,
}

/// Adds the Parquet files under `root/within`. Names that start with `_` or `.` are writers' own notes.
fn find(root: &Path, within: &Path, found: &mut Vec<PathBuf>) -> Result<()> {
    let folder = root.join(within);
    for entry in folder.read_dir().map_err(|error| Error::io(&folder, error))? {
        let name = entry.map_err(|error| Error::io(&folder, error))?.file_name();
        let (text, path) = (name.to_string_lossy(), within.join(&name));
        let is_key = text.contains('=');
        if text.starts_with('.') || (text.starts_with('_') && !is_key) {
            continue;
        }
        if root.join(&path).is_dir() {
            if is_key && path.components().count() < DEEPEST {
                find(root, &path, found)?;
            }
        } else if ["parquet", "parq", "pq"].contains(&source::extension(&path).as_str()) {
            found.push(path);
        }
    }
    Ok(())
}

/// Sorts `part.2` before `part.10`.
fn natural_order(path: &Path) -> Vec<(Option<u128>, Vec<u8>)> {
    let runs = path
        .as_os_str()
        .as_encoded_bytes()
        .chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    runs.map(|run| (str::from_utf8(run).ok().and_then(|text| text.parse().ok()), run.to_vec()))
        .collect()
}

fn keys_of(path: &Path) -> Vec<(String, String)> {
    let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let folders = path.parent().into_iter().flat_map(Path::iter);
    let pairs = folders.filter_map(|name| name.to_str()?.split_once('='));
    pairs
        .map(|(key, value)| (decoded(key), decoded(if value == NO_KEY { "" } else { value })))
        .collect()
}

pub fn open_folder(root: &Path, cancel: &Cancel) -> Result<Table> {
    let mut paths = Vec::new();
    find(root, Path::new(""), &mut paths)?;
    if paths.is_empty() {
        return Err(Error::input(
            "it is a folder with neither Parquet files nor a 10x matrix; name one file in it",
        ));
    }
    paths.sort_by_cached_key(|path| natural_order(path));
    let (parts, headings) = Default::default();
    let mut folder =
        Folder { root: root.to_owned(), parts, headings, stored: 0, cancel: cancel.clone() };
    paths.into_iter().try_for_each(|path| folder.add(path))?;
    let (first, count) = (folder.parts.first().ok_or_else(no_rows)?, folder.parts.len());
    let note = format!(
        "read {count} Parquet file(s) in the order of their names, from {}",
        quote(&first.path.to_string_lossy())
    );
    for (key, _) in first.keys.clone() {
        // Some writers keep the key's column in the files too.
        match folder.headings.iter_mut().find(|own| own.name == key) {
            Some(stored) => stored.is_index = true,
            None => folder.headings.push(Heading {
                name: key,
                holds: Holds::Text,
                list_length: None,
                is_index: true,
                is_coded: false,
            }),
        }
    }
    Ok(Table::of_columns(folder).noting(Some(note)))
}

impl Folder {
    fn open(&self, path: &Path) -> Result<Option<ParquetFile>> {
        self.cancel.check()?;
        ParquetFile::open(SeekableFile::open(&self.root.join(path), &self.cancel)?)
            .within(path.display())
    }

    fn add(&mut self, path: PathBuf) -> Result<()> {
        let Some(file) = self.open(&path)? else { return Ok(()) };
        let keys = keys_of(&path);
        let Some(first) = self.parts.first() else {
            (self.headings, self.stored) = (file.headings().to_vec(), file.headings().len());
            self.parts.push(Part { path, rows: file.rows(), keys });
            return Ok(());
        };
        let same_keys = keys.iter().map(|own| &own.0).eq(first.keys.iter().map(|own| &own.0));
        if !same_keys || file.headings() != self.headings {
            return Err(Error::input(format!(
                "{} and {} differ in their columns, types or keys, so they are not parts of one table; \
                 name one file, or save all with one schema",
                first.path.display(),
                path.display()
            )));
        }
        self.parts.push(Part { path, rows: file.rows(), keys });
        Ok(())
    }

    /// Runs `read` on each file in turn.
    fn for_each(&self, mut read: impl FnMut(ParquetFile) -> Result<()>) -> Result<()> {
        self.parts.iter().try_for_each(|part| {
            let file = self.open(&part.path)?.filter(|own| own.rows() == part.rows);
            let file = file.ok_or_else(|| Error::input("it changed while it was read"));
            file.and_then(&mut read).within(part.path.display())
        })
    }

    fn matrix<T: Real>(&self, features: &[Feature], in_single: bool) -> Result<PointCloud> {
        let shape = (self.rows(), features.iter().map(|own| own.places.len()).sum::<usize>());
        let mut values = Vec::new();
        limits::reserve(&mut values, shape.0.saturating_mul(shape.1))?;
        self.for_each(|file| {
            let part = file.numbers(features, in_single)?;
            levelset_core::with_points!(part.view(), x => values.extend(x.iter().map(|&value| T::from_f64(Into::into(value)))));
            Ok(())
        })?;
        Ok(T::cloud(Array2::from_shape_vec(shape, values).expect("one value per cell")))
    }
}

impl Columns for Folder {
    fn rows(&self) -> usize {
        self.parts.iter().map(|part| part.rows).sum()
    }

    fn headings(&self) -> &[Heading] {
        &self.headings
    }

    /// Each file repeats the range of the whole frame.
    fn row_names(&self) -> Result<Option<TextColumn>> {
        Ok(None)
    }

    fn text(&self, position: usize) -> Result<TextColumn> {
        let mut column = TextColumn::new(&self.headings[position].name, Vec::new());
        if position >= self.stored {
            for part in &self.parts {
                let value =
                    part.keys.iter().find(|own| own.0 == column.name).map(|own| own.1.clone());
                column.cells.extend(std::iter::repeat_n(value.unwrap_or_default(), part.rows));
            }
            return Ok(column);
        }
        self.for_each(|file| {
            let TextColumn { name, cells } = file.text(position)?;
            column.name = name;
            column.cells.extend(cells);
            Ok(())
        })?;
        Ok(column)
    }

    fn numbers(&self, features: &[Feature], in_single: bool) -> Result<PointCloud> {
        if in_single {
            self.matrix::<f32>(features, true)
        } else {
            self.matrix::<f64>(features, false)
        }
    }
}
