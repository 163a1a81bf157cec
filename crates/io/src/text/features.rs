//! Sorts the columns of a table into features and identifiers, and reads them.

use std::collections::HashSet;

use levelset_core::{Error, Matrix, Result, message};

use super::cell::{Cell, Tally, is_formatted_number};
use super::decimal::DecimalMarks;
use super::layout::Layout;
use super::records::Record;
use super::rows::{Rows, Text};
use crate::names::{
    is_identifier, is_unnamed, or_leave_out, quote, refuse_twins, select, set_aside,
};
use crate::{PointTable, ReadOptions, TextColumn, formula_guard, limits, text_name};

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Feature,
    Identifier,
    /// The sample shows no plain column of numbers, so the whole column decides.
    Open,
}

struct Column {
    position: usize,
    name: Option<String>,
    role: Role,
    /// The text of a column that is not known to be a feature.
    cells: Vec<String>,
    /// The same as numbers, while it may be one.
    numbers: Vec<f64>,
    tally: Tally,
    marks: DecimalMarks,
    /// The error that an open column gives if it turns out to be a feature.
    fault: Option<Error>,
}

pub fn read_features(text: Text, options: &ReadOptions) -> Result<PointTable> {
    let mut rows = Rows::open(text)?;
    let mut columns = plan(&rows.layout, options)?;
    let width = columns.iter().filter(|column| column.role == Role::Feature).count();
    let (mut values, mut count) = (Vec::new(), 0);
    let keep_empty = options.missing_allowed && !options.empty_rows_skipped;
    let skipped = rows.for_each(keep_empty, |record| {
        limits::reserve(&mut values, width)?;
        if (count + 1) * (columns.len() - width) > limits::TEXT_CELLS {
            return Err(limits::exceeded(limits::TEXT_CELLS, "cells of text"));
        }
        for column in &mut columns {
            if column.role == Role::Feature {
                let value = column.number(record, count, options.missing_allowed);
                values.push(value.ok_or_else(|| column.refusal(record, count, options))?);
            } else {
                column.keep_text(record, count, options);
            }
        }
        count += 1;
        Ok(())
    })?;
    values.shrink_to_fit();
    let mut values = Matrix::from_shape_vec((count, width), values).expect("one value per cell");

    let (mut names, mut identifiers) = (Vec::new(), Vec::new());
    let (mut marks, mut late) = (Vec::new(), Vec::new());
    for mut column in columns {
        let name = column.name.clone().unwrap_or_else(|| text_name(column.position));
        if column.role == Role::Identifier || (column.role == Role::Open && column.labels_rows()) {
            column.refuse_total()?;
            identifiers.push(TextColumn::new(name, column.cells));
            continue;
        }
        if let Some(fault) = column.fault.take() {
            if !column.tally.is_numeric() {
                return Err(Error::input(message![
                    "column ",
                    column.label(),
                    " has no values; delete it",
                    or_leave_out()
                ]));
            }
            return Err(fault);
        }
        if column.role == Role::Open {
            late.push((names.len(), column.numbers));
        }
        marks.push(column.marks);
        names.push(name);
    }
    if !late.is_empty() {
        values = insert_columns(&values, &late);
    }

    let mut notes = rows.layout.notes;
    notes.extend(skipped);
    let mut all = DecimalMarks::default();
    marks.iter().for_each(|own| all.merge(own));
    let (thousands, note) = all.thousands(rows.separator, options.certified)?;
    for (own, mut column) in marks.iter().zip(values.columns_mut()) {
        own.regroup(thousands, column.iter_mut());
    }
    notes.extend(note);
    notes.extend(serial_dates(&names, &values));
    notes.extend(set_aside(&identifiers, names.len(), options)?);
    let names = rows.layout.header.map(|_| names);
    Ok(PointTable {
        empty_rows: rows.empty,
        ..PointTable::new(values.into(), names, identifiers, notes)
    })
}

/// A note on a feature that is named as a date, and holds what a spreadsheet saves for 1954 to 2064.
fn serial_dates(names: &[String], values: &Matrix) -> Option<String> {
    let is_date = |name: &String| {
        let name = name.to_lowercase();
        ["date", "day", "time"].iter().any(|word| name.contains(word))
    };
    let is_serial = |value: &f64| value.is_nan() || (20_000.0..60_000.0).contains(value);
    let mut columns = names.iter().zip(values.columns());
    let (name, _) = columns.find(|(name, column)| is_date(name) && column.iter().all(is_serial))?;
    Some(format!("read {} as numbers, though they look like a spreadsheet's dates", quote(name)))
}

/// The columns to read. Features come in the order of the result.
fn plan(layout: &Layout, options: &ReadOptions) -> Result<Vec<Column>> {
    let header = layout.header.as_deref();
    let chosen = select(header, layout.width, &options.columns)?;
    let is_chosen: HashSet<usize> = chosen.iter().copied().collect();
    let index_columns =
        header.map_or(0, |names| names.iter().take_while(|n| is_unnamed(n)).count());
    let mut roles: Vec<_> = chosen.iter().map(|&position| (position, Role::Feature)).collect();
    for position in (0..layout.width).filter(|position| !is_chosen.contains(position)) {
        let (name, tally) = (header.map(|names| &*names[position]), layout.tallies[position]);
        let is_empty = !tally.is_text() && !tally.is_numeric();
        let labels = tally.is_text() || (name.is_some_and(is_identifier) && !tally.has_fractions());
        let role = match name {
            Some("") if is_empty => continue,
            _ if options.is_categorical(name.unwrap_or(&position.to_string())) => Role::Identifier,
            _ if position < index_columns => Role::Identifier,
            _ if !chosen.is_empty() && labels => Role::Identifier,
            _ if !chosen.is_empty() => continue,
            _ if labels || is_empty => Role::Open,
            Some("") => {
                return Err(Error::input(message![
                    "column {position} (counting from 0) has numbers but no name in the header; name it",
                    or_leave_out()
                ]));
            }
            _ => Role::Feature,
        };
        roles.push((position, role));
    }
    if let Some(names) = header {
        let features = roles.iter().filter(|(_, role)| *role == Role::Feature);
        refuse_twins(names, features.map(|&(position, _)| &*names[position]).collect())?;
    }
    let column = |(position, role): (usize, Role)| Column {
        position,
        name: header.map(|names| names[position].clone()),
        role,
        cells: Vec::new(),
        numbers: Vec::new(),
        tally: Tally::default(),
        marks: DecimalMarks::default(),
        fault: None,
    };
    Ok(roles.into_iter().map(column).collect())
}

/// Adds columns, each at its position in the result.
fn insert_columns(values: &Matrix, late: &[(usize, Vec<f64>)]) -> Matrix {
    Matrix::from_shape_fn((values.nrows(), values.ncols() + late.len()), |(row, column)| match late
        .binary_search_by_key(&column, |(position, _)| *position)
    {
        Ok(index) => late[index].1[row],
        Err(before) => values[[row, column - before]],
    })
}

impl Column {
    /// The value of this column in `record`, or `None` if a feature cannot have it.
    #[inline]
    fn number(&mut self, record: &Record, row: usize, missing_allowed: bool) -> Option<f64> {
        let cell = self.marks.read(record.cell(self.position), row, record.line);
        match cell {
            Cell::Missing => missing_allowed.then_some(f64::NAN),
            _ => cell.value().filter(|value| value.is_finite()),
        }
    }

    fn keep_text(&mut self, record: &Record, row: usize, options: &ReadOptions) {
        let text = record.cell(self.position);
        self.cells.push(formula_guard::remove(text).into_owned());
        if self.role == Role::Open {
            self.tally.add(text);
            if self.fault.is_none() {
                match self.number(record, row, options.missing_allowed) {
                    Some(value) => self.numbers.push(value),
                    None => self.fault = Some(self.refusal(record, row, options)),
                }
            }
        }
    }

    fn labels_rows(&self) -> bool {
        let named_so = self.name.as_deref().is_some_and(is_identifier);
        self.tally.is_text() || (named_so && !self.tally.has_fractions())
    }

    #[cold]
    fn refusal(&self, record: &Record, row: usize, options: &ReadOptions) -> Error {
        let text = record.cell(self.position);
        let shown = quote(text);
        let kinds = || record.cells().filter(|text| !text.is_empty()).map(Cell::parse);
        let no_numbers = kinds().count() > 1
            && kinds().all(|cell| cell.value().is_none())
            && record.cells().skip(self.position).any(|text| Cell::parse(text) == Cell::Word);
        let fault = match Cell::parse(text) {
            _ if no_numbers && row == 0 => message![
                "{shown} is not a number, nor is the rest of the line; delete the line if it holds \
                 units or a second header, or fill in its missing values"
            ],
            Cell::Word if row == 0 && self.name.is_none() => message![
                "{shown} is not a number; correct it, or if this line is the header, put each of \
                 its names in quotes"
            ],
            Cell::Missing => message!["the value is missing ({shown}); ", options.cure()],
            Cell::Word if is_formatted_number(text) => message![
                "{shown} is not a plain number; save it without units or symbols",
                or_leave_out()
            ],
            Cell::Word => message![
                "{shown} is not a number; correct it, empty the cell if it is missing",
                or_leave_out()
            ],
            _ => message!["{shown} is infinite; correct it or remove the row"],
        };
        let (line, column) = (record.line, self.label());
        Error::input(message!["line {line} (row {row}), column {column}: ", fault])
    }

    fn label(&self) -> String {
        self.name.as_deref().map_or_else(|| self.position.to_string(), quote)
    }

    /// A spreadsheet's row of totals would pass for an observation.
    fn refuse_total(&self) -> Result<()> {
        let [earlier @ .., last] = &self.cells[..] else { return Ok(()) };
        let word = last.trim_end_matches(':').to_lowercase();
        let is_total = matches!(word.as_str(), "total" | "totals" | "grand total" | "sum");
        if self.position > 0 || !is_total || earlier.is_empty() || earlier.contains(last) {
            return Ok(());
        }
        Err(Error::input(format!(
            "the last row is called {}, like a summary of the others; delete it, or rename it if \
             it is an observation",
            quote(last)
        )))
    }
}
