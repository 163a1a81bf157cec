//! Tables in text: CSV, TSV and columns between spaces.
//!
//! `records` splits rows into cells. From a sample of them, `separator` and `layout` tell the form
//! of the table; `rows` then streams its data, to `features`, `edges`, `labels` or
//! [`read_text_table`].

mod cell;
mod decimal;
mod edges;
mod features;
mod labels;
mod layout;
mod records;
mod rows;
mod separator;
mod units;

use std::io::Cursor;

use levelset_core::{Context, Error, Result, View};

use crate::names::is_unnamed;
use crate::source::{self, Source};
use crate::table::Cells;
use crate::table::columns::check_text_cells;
use crate::{Dataset, Input, TextColumn, formula_guard, limits, output};
pub use cell::is_missing;
pub(crate) use cell::{Cell, canonical_name};
pub(crate) use edges::read_edge_table;
pub(crate) use features::read_features;
pub use labels::{LabelFile, read_labels};
use rows::Rows;
pub(crate) use rows::Text;

/// A small table, with every cell as text.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct TextTable {
    /// The names of the columns.
    pub header: Vec<String>,
    /// The data rows, of which there is at least one.
    pub rows: Vec<TextRow>,
}

/// A row of a [`TextTable`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct TextRow {
    /// The line of the file that it starts on, from 1. In a format without lines, the header counts as the first.
    pub line: usize,
    /// Its trimmed cells, as many as the header has.
    pub cells: Vec<String>,
}

/// Reads a table with a header, in any form that [`read_dataset`](crate::read_dataset) takes. Unnamed
/// columns that are empty or number the rows are dropped. Where columns have types, the identifiers come first.
pub fn read_text_table(input: impl Into<Input>, cx: &Context) -> Result<TextTable> {
    let nameless = || Error::input("it is an array or an archive; save the table as CSV");
    source::read(&input.into(), cx, |source| {
        // These never have names, and may be large.
        if matches!(source, Source::MatrixMarket(_) | Source::Npy(_) | Source::Npz(..)) {
            return Err(nameless());
        }
        let table = match Cells::open(source)? {
            (_, Some(_)) => {
                Err(Error::input("all its columns are needed; give it without a column's name"))
            }
            (Cells::Text(text), _) => untyped_table(text),
            (Cells::Typed(Dataset { names: None, .. }), _) => Err(nameless()),
            (Cells::Typed(data), _) => typed_table(data),
        };
        table.map(without_index)
    })
}

fn untyped_table(text: Text) -> Result<TextTable> {
    let mut source = Rows::open(text)?;
    let header = source.layout.header.take().ok_or_else(|| {
        Error::input(format!(
            "line {} looks like data; put a header with the names of the columns above it",
            source.layout.first_line
        ))
    })?;
    let mut rows = Vec::new();
    source.for_each(false, |record| {
        if (rows.len() + 1) * header.len() > limits::TEXT_CELLS {
            return Err(limits::exceeded(limits::TEXT_CELLS, "cells of text"));
        }
        if record.filled() == 0 {
            return Ok(());
        }
        let cells = record.cells().take(header.len()).map(formula_guard::remove);
        rows.push(TextRow { line: record.line, cells: cells.map(String::from).collect() });
        Ok(())
    })?;
    Ok(TextTable { header, rows })
}

fn typed_table(
    Dataset { values, names, identifiers: mut columns, .. }: Dataset,
) -> Result<TextTable> {
    check_text_cells(values.nrows(), columns.len() + values.ncols())?;
    let numbers = names.into_iter().flatten().zip(values.columns());
    columns
        .extend(numbers.map(|(name, column)| TextColumn::of_numbers(name, column.iter().copied())));
    let row = |row: usize| TextRow {
        line: row + 2,
        cells: columns.iter().map(|column| column.cells[row].trim().to_owned()).collect(),
    };
    let header = columns.iter().map(|column| column.name.clone()).collect();
    Ok(TextTable { header, rows: (0..values.nrows()).map(row).collect() })
}

/// Typed columns, as the text table that they stand for.
fn as_text(identifiers: &[TextColumn], names: &[String], values: View) -> Result<Rows> {
    check_text_cells(values.nrows(), identifiers.len() + names.len())?;
    if values.iter().any(|value| value.abs() >= cell::EXACT) {
        return Err(Error::input(
            "it has a number too large to be told from its neighbours; save it as CSV",
        ));
    }
    let mut text = Vec::new();
    output::table::write(&mut text, identifiers, names, values).map_err(source::unreadable)?;
    Rows::open(Text::with_commas(Box::new(Cursor::new(text))))
}

/// Unnamed text stays: in a table saved from pandas with the models as its index, it is the models.
fn without_index(mut table: TextTable) -> TextTable {
    let is_index = |column: usize| {
        let mut cells = table.rows.iter().map(|row| &row.cells[column]);
        is_unnamed(&table.header[column])
            && cells.all(|cell| cell.is_empty() || (column == 0 && cell.parse::<i64>().is_ok()))
    };
    let dropped: Vec<bool> = (0..table.header.len()).map(is_index).collect();
    for cells in table.rows.iter_mut().map(|row| &mut row.cells).chain([&mut table.header]) {
        let mut dropped = dropped.iter();
        cells.retain(|_| dropped.next() == Some(&false));
    }
    table
}
