//! Parquet tables.

mod leaf;
mod metadata;
mod pages;

use std::fs::File;

use levelset_core::{Error, PointCloud, Result, message};
use ndarray::Array2;
use parquet::file::reader::{FileReader, RowGroupReader, SerializedFileReader};

use crate::cancel::Cancel;
use crate::names::{is_identifier, is_unnamed, list, quote, refuse_twins, select, set_aside};
use crate::panics::without_panic;
use crate::precision::{Precision, Real, first_refused};
use crate::source::{Seekable, damaged};
use crate::{PointTable, ReadOptions, TextColumn, limits};
use leaf::{Chunk, Kind, Value};
use metadata::{Metadata, PandasIndex};

/// Rows and stored columns that are decoded together, so that the result is written in runs.
const BLOCK_ROWS: usize = 1024;
const BLOCK_COLUMNS: usize = 16;

struct Table {
    reader: SerializedFileReader<File>,
    rows: usize,
    cancel: Cancel,
}

struct Column {
    /// Its position among the stored columns.
    leaf: usize,
    name: String,
    kind: Kind,
    is_single: bool,
    /// How deep its values lie in lists.
    depth: i16,
    /// How many numbers a row holds.
    width: usize,
}

pub fn read(file: Seekable, options: &ReadOptions, precision: Precision) -> Result<PointTable> {
    without_panic(|| Table::open(file)?.read(options, precision))
}

impl Table {
    fn open(Seekable { file, cancel }: Seekable) -> Result<Self> {
        let reader = SerializedFileReader::new(file).map_err(damaged)?;
        let mut groups = reader.metadata().row_groups().iter();
        let rows = groups
            .try_fold(0_usize, |sum, group| sum.checked_add(group.num_rows().try_into().ok()?))
            .ok_or_else(|| damaged("its number of rows is out of range"))?;
        if rows == 0 {
            return Err(Error::input("the table has no rows; save it again"));
        }
        limits::check_count::<f32>(rows)?;
        let chunks = reader.metadata().row_groups().iter().flat_map(|group| group.columns());
        let sizes = chunks.map(|chunk| chunk.uncompressed_size().unsigned_abs());
        if sizes.fold(0, u64::saturating_add) > limits::UNPACKED_BYTES {
            return Err(limits::exceeded(limits::UNPACKED_BYTES >> 30, "GiB when unpacked"));
        }
        Ok(Self { reader, rows, cancel })
    }

    fn read(&self, options: &ReadOptions, precision: Precision) -> Result<PointTable> {
        let columns = self.columns()?;
        let header: Vec<String> = columns.iter().map(|column| column.name.clone()).collect();
        let chosen = choose(&columns, &header, &options.columns)?;
        let Metadata { index, not_numbers } = Metadata::of(self.reader.metadata().file_metadata());
        let (mut features, mut identifiers, mut unread) = (Vec::new(), Vec::new(), Vec::new());
        for column in &columns {
            let Column { name, kind, depth, .. } = column;
            let is_index = is_unnamed(name)
                || index
                    .iter()
                    .any(|index| matches!(index, PandasIndex::Stored(stored) if stored == name))
                || (options.measurements_only && not_numbers.contains(name));
            if chosen.iter().any(|(chosen, _)| chosen.leaf == column.leaf) {
                continue;
            } else if *kind == Kind::Other || *depth > i16::from(kind.is_numeric()) {
                unread.push(name.clone());
                continue;
            } else if *depth == 0 && (is_index || !kind.is_numeric() || is_identifier(name)) {
                self.check_text_cells(identifiers.len() + 1)?;
                let cells = self.cells(column)?;
                if is_index || !kind.is_numeric() || !cells.iter().any(|cell| cell.contains('.')) {
                    let name = if name.starts_with("__index_level_") { "" } else { name };
                    identifiers.push(TextColumn::new(name, cells));
                    continue;
                }
            }
            features.push((column, None));
        }
        if !chosen.is_empty() {
            features = chosen;
        }
        refuse_twins(&header, features.iter().map(|(column, _)| column.name.as_str()).collect())?;

        let mut names = Vec::new();
        for &(column, place) in &features {
            names.extend(places(column, place).map(|place| column.name_at(place)));
            if names.len() > limits::COLUMNS {
                return Err(limits::exceeded(limits::COLUMNS, "columns"));
            }
        }
        let points = if precision == Precision::Stored && features.iter().all(|(c, _)| c.is_single)
        {
            self.numbers::<f32>(&features, &names, options)?
        } else {
            self.numbers::<f64>(&features, &names, options)?
        };
        // pandas stores a range as its ends. The default one only numbers the rows.
        if let [PandasIndex::Range { name, start, step }] = &index[..]
            && (name.is_some() || (*start, *step) != (0, 1))
        {
            self.check_text_cells(identifiers.len() + 1)?;
            let cell = |row: i128| (i128::from(*start) + i128::from(*step) * row).to_string();
            let cells = (0..self.rows as i128).map(cell).collect();
            identifiers.insert(0, TextColumn::new(name.clone().unwrap_or_default(), cells));
        }
        let mut notes = Vec::from_iter(set_aside(&identifiers, names.len(), options)?);
        if !unread.is_empty() {
            notes.push(format!("skipped as empty, binary or nested: {}", list(&unread)));
        }
        Ok(PointTable {
            points,
            names: Some(names),
            identifiers,
            notes,
            empty_rows: Default::default(),
        })
    }

    fn check_text_cells(&self, columns: usize) -> Result<()> {
        if self.rows.saturating_mul(columns) > limits::TEXT_CELLS {
            return Err(limits::exceeded(limits::TEXT_CELLS, "cells of text"));
        }
        Ok(())
    }

    fn columns(&self) -> Result<Vec<Column>> {
        let schema = self.reader.metadata().file_metadata().schema_descr();
        let column = |leaf: usize| {
            let stored = schema.column(leaf);
            let (mut path, depth) = (stored.path().parts(), stored.max_rep_level());
            // A list adds two levels to the path, whose names differ between writers.
            if let [outer @ .., _, _] = path
                && depth > 0
                && !outer.is_empty()
            {
                path = outer;
            }
            let (kind, is_single) = (Kind::of(&stored), leaf::is_single(&stored));
            let width = if depth == 1 && kind.is_numeric() { self.list_length(leaf)? } else { 1 };
            Ok(Column { leaf, name: path.join("."), kind, is_single, depth, width })
        };
        (0..schema.num_columns()).map(column).collect()
    }

    /// Each row group with its number of rows.
    fn groups(&self) -> impl Iterator<Item = Result<(Box<dyn RowGroupReader + '_>, usize)>> {
        (0..self.reader.num_row_groups()).map(|index| {
            let group = self.reader.get_row_group(index).map_err(damaged)?;
            let rows = group.metadata().num_rows() as usize;
            Ok((group, rows))
        })
    }

    /// The length of the first list that is not null.
    fn list_length(&self, leaf: usize) -> Result<usize> {
        for group in self.groups() {
            let (group, rows) = group?;
            let mut chunk = Chunk::open(&*group, leaf)?;
            for _ in 0..rows {
                let mut length = 0;
                chunk.read(1, |_, place, value| {
                    length = if place == 0 && matches!(value, Value::Null) { 0 } else { place + 1 };
                    Ok(())
                })?;
                if length > 0 {
                    return Ok(length);
                }
            }
        }
        Ok(1)
    }

    fn cells(&self, column: &Column) -> Result<Vec<String>> {
        let (mut cells, mut bytes) = (Vec::new(), 0);
        for group in self.groups() {
            let (group, rows) = group?;
            let mut chunk = Chunk::open(&*group, column.leaf)?;
            for first in (0..rows).step_by(BLOCK_ROWS) {
                chunk.read(BLOCK_ROWS.min(rows - first), |_, _, value| {
                    // A dictionary can repeat one long text in every row.
                    let cell = column.kind.text(value);
                    bytes += cell.len() as u64;
                    if bytes > limits::COLUMN_TEXT_BYTES {
                        let limit = limits::COLUMN_TEXT_BYTES >> 30;
                        return Err(limits::exceeded(limit, "GiB of text in one column"));
                    }
                    cells.push(cell);
                    Ok(())
                })?;
            }
        }
        Ok(cells)
    }

    fn numbers<T: Real>(
        &self,
        features: &[Feature],
        names: &[String],
        options: &ReadOptions,
    ) -> Result<PointCloud> {
        let (width, mut values, mut decoded) = (names.len(), Vec::new(), Vec::new());
        limits::reserve(&mut values, self.rows.saturating_mul(width))?;
        let mut top = 0;
        for group in self.groups() {
            let (group, rows) = group?;
            let mut left = 0;
            for block in features.chunks(BLOCK_COLUMNS) {
                let open = |(column, _): &Feature| Chunk::open(&*group, column.leaf);
                let mut chunks = block.iter().map(open).collect::<Result<Vec<_>>>()?;
                for first in (top..top + rows).step_by(BLOCK_ROWS) {
                    self.cancel.check()?;
                    let (count, mut left) = (BLOCK_ROWS.min(top + rows - first), left);
                    for (&(column, place), chunk) in block.iter().zip(&mut chunks) {
                        column.decode(chunk, first, count, &mut decoded)?;
                        // Memory is touched as data is found, not as the file declares it.
                        values.resize(values.len().max((first + count) * width), T::default());
                        let targets = values[first * width..].chunks_exact_mut(width);
                        let places = places(column, place);
                        for (target, row) in targets.zip(decoded.chunks_exact(column.width)) {
                            let pairs = target[left..].iter_mut().zip(&row[places.clone()]);
                            pairs.for_each(|(target, &value)| *target = T::from_f64(value));
                        }
                        left += places.len();
                    }
                }
                left +=
                    block.iter().map(|&(column, place)| places(column, place).len()).sum::<usize>();
            }
            top += rows;
        }
        if let Some((at, value)) = first_refused(&values, options.missing_allowed) {
            let (fault, cure) = match value.is_nan() {
                true => ("missing", options.cure()),
                false => ("infinite", "correct it or remove the row".into()),
            };
            let (row, column) = (at / width, quote(&names[at % width]));
            return Err(Error::input(message![
                "row {row} (counting from 0), column {column}: the value is {fault}; ",
                cure
            ]));
        }
        Ok(T::cloud(
            Array2::from_shape_vec((self.rows, width), values).expect("one value per cell"),
        ))
    }
}

/// A column, or one place in its lists.
type Feature<'a> = (&'a Column, Option<usize>);

fn places(column: &Column, place: Option<usize>) -> std::ops::Range<usize> {
    place.map_or(0..column.width, |place| place..place + 1)
}

/// The features that `wanted` names: whole columns, or places such as `embedding_3`.
fn choose<'a>(
    columns: &'a [Column],
    header: &[String],
    wanted: &[String],
) -> Result<Vec<Feature<'a>>> {
    let mut names = header.to_vec();
    let mut features: Vec<Feature> = columns.iter().map(|column| (column, None)).collect();
    for column in columns.iter().filter(|column| column.depth == 1 && !wanted.is_empty()) {
        names.extend((0..column.width).map(|place| column.name_at(place)));
        features.extend((0..column.width).map(|place| (column, Some(place))));
    }
    let numeric = |position: usize| match features[position] {
        (column, place) if column.kind.is_numeric() && column.depth <= 1 => Ok((column, place)),
        (column, _) => Err(Error::input(format!(
            "column {} does not hold numbers or lists of numbers; convert it, or leave it out of \
             `columns`",
            quote(&column.name)
        ))),
    };
    select(Some(&names), names.len(), wanted)?.into_iter().map(numeric).collect()
}

impl Column {
    fn name_at(&self, place: usize) -> String {
        if self.depth == 0 { self.name.clone() } else { format!("{}_{place}", self.name) }
    }

    /// Replaces `decoded` by the `count` rows from `first`. A null list is a row of NaN.
    fn decode(
        &self,
        chunk: &mut Chunk,
        first: usize,
        count: usize,
        decoded: &mut Vec<f64>,
    ) -> Result<()> {
        decoded.clear();
        if self.depth == 0 {
            return chunk.read(count, |_, _, value| {
                decoded.push(self.kind.number(value));
                Ok(())
            });
        }
        limits::reserve(decoded, count * self.width)?;
        decoded.resize(count * self.width, f64::NAN);
        let mut lengths = vec![0; count];
        chunk.read(count, |row, place, value| {
            if place > 0 || !matches!(value, Value::Null) {
                lengths[row] = place + 1;
            }
            if place < self.width {
                decoded[row * self.width + place] = self.kind.number(value);
            }
            Ok(())
        })?;
        match lengths.iter().position(|&length| length != 0 && length != self.width) {
            Some(row) => Err(Error::input(format!(
                "row {} (counting from 0), column {}: the list has {} numbers, but earlier ones \
                 have {}; give all one length, or leave the column out with `columns`",
                first + row,
                quote(&self.name),
                lengths[row],
                self.width
            ))),
            None => Ok(()),
        }
    }
}
