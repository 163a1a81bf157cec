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

use std::io::Cursor;

use levelset_core::{Context, Error, Result, View};

use crate::names::is_unnamed;
use crate::source::{self, Source};
use crate::{Input, TextColumn, formula_guard, limits, output};
pub(crate) use cell::Cell;
pub use cell::is_missing;
pub use edges::{EdgeList, EdgeOptions, read_edges};
pub(crate) use features::read_dataset;
pub use labels::{LabelFile, read_labels};
use rows::Rows;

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
    /// The line of the file that it starts on, from 1.
    pub line: usize,
    /// Its trimmed cells, as many as the header has.
    pub cells: Vec<String>,
}

/// Reads a table with a header, in any of the text forms that [`read_dataset`](crate::read_dataset)
/// takes. Unnamed columns that are empty or number the rows are dropped.
pub fn read_text_table(input: impl Into<Input>, cx: &Context) -> Result<TextTable> {
    source::read(&input.into(), cx, |source| {
        let Source::Text(text) = source else {
            return Err(Error::input(
                "it is an array, a Parquet file or an archive; save the table as CSV",
            ));
        };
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
        Ok(without_index(TextTable { header, rows }))
    })
}

/// Columns of an array or a Parquet file, as the text table that they stand for.
fn as_text(identifiers: &[TextColumn], names: &[String], values: View) -> Result<Rows> {
    if values.nrows().saturating_mul(identifiers.len() + names.len()) > limits::TEXT_CELLS {
        return Err(limits::exceeded(limits::TEXT_CELLS, "cells of text"));
    }
    if values.iter().any(|value| value.abs() >= cell::EXACT) {
        return Err(Error::input(
            "it has a number too large to be told from its neighbours; save it as CSV",
        ));
    }
    let mut text = b"sep=,\n".to_vec();
    output::table::write(&mut text, identifiers, names, values).map_err(source::unreadable)?;
    Rows::open(Box::new(Cursor::new(text)))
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
