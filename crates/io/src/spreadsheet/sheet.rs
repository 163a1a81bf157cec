//! A sheet's typed cells as lines of text, one for each of its rows.

use std::io::{Cursor, Write};

use calamine::Data;
use chrono::NaiveTime;
use levelset_core::{Error, Result};

use crate::source::damaged;
use crate::text::Text;
use crate::{Table, formula_guard, limits};

/// Of a sheet in Excel.
const MOST_ROWS: usize = 1 << 20;

#[derive(Default)]
pub struct Sheet {
    /// Each filled row: its number, its first and last columns, and its cells between those.
    rows: Vec<(usize, [usize; 2], Vec<u8>)>,
    bytes: u64,
    /// The last row with a number, and how many rows have one.
    numeric: (Option<usize>, usize),
}

impl Sheet {
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// A sheet of remarks may have a number or two.
    pub fn has_numbers(&self) -> bool {
        self.numeric.1 > 2
    }

    /// Cells come in reading order.
    pub fn add(&mut self, row: usize, column: usize, cell: &Data) -> Result<()> {
        if matches!(cell, Data::Empty)
            || matches!(cell, Data::String(text) if text.trim().is_empty())
        {
            return Ok(());
        }
        let last = self.rows.last().map(|own| (own.0, own.1[1]));
        if last >= Some((row, column)) || row >= MOST_ROWS || column >= limits::COLUMNS {
            return Err(damaged("its cells are out of order, or outside the sheet"));
        }
        if last.is_none_or(|own| own.0 < row) {
            self.rows.push((row, [column; 2], Vec::new()));
        }
        let (_, [_, end], line) = self.rows.last_mut().expect("the row was added");
        let before = line.len();
        line.resize(before + column - *end, b',');
        *end = column;
        write(cell, line).expect("memory takes every write");
        // One shared string may fill every cell.
        self.bytes += (line.len() - before) as u64;
        if self.bytes > limits::WORKBOOK_BYTES / 2 {
            return Err(limits::exceeded(limits::WORKBOOK_BYTES >> 31, "GiB of text in a sheet"));
        }
        if matches!(cell, Data::Int(_) | Data::Float(_)) && self.numeric.0 != Some(row) {
            self.numeric = (Some(row), self.numeric.1 + 1);
        }
        Ok(())
    }

    /// The margin on the left is dropped. Each line has the number of its row.
    pub fn into_table(self) -> Result<Table> {
        let left = self.rows.iter().map(|own| own.1[0]).min();
        let (Some(left), Some(right)) = (left, self.rows.iter().map(|own| own.1[1]).max()) else {
            return Err(Error::input("the sheet is empty; choose another as FILE:SHEET"));
        };
        let height = self.rows[self.rows.len() - 1].0 + 1;
        if height * (right + 1 - left) > limits::TEXT_CELLS {
            let fault =
                limits::exceeded(limits::TEXT_CELLS, "cells, with the empty ones among them");
            return Err(fault);
        }
        let (mut text, mut next) = (Vec::new(), 0);
        for (row, [first, last], line) in self.rows {
            for _ in next..row {
                text.resize(text.len() + right - left, b',');
                text.push(b'\n');
            }
            text.resize(text.len() + first - left, b',');
            text.extend(line);
            text.resize(text.len() + right - last, b',');
            text.push(b'\n');
            next = row + 1;
        }
        Ok(Text::with_commas(Box::new(Cursor::new(text))).into())
    }
}

/// Text is quoted, so that a header of numbers typed as text is known for one. Dates are in ISO 8601.
fn write(cell: &Data, line: &mut Vec<u8>) -> std::io::Result<()> {
    match cell {
        Data::String(text) => {
            let text =
                formula_guard::add(text).replace('"', "\"\"").replace(['\r', '\n', '\0'], " ");
            write!(line, "\"{text}\"")
        }
        Data::DateTime(time) if time.is_duration() => {
            let seconds = (time.as_f64() * 86_400.0).round() as i64;
            write!(
                line,
                "{}:{:02}:{:02}",
                seconds / 3600,
                (seconds / 60 % 60).abs(),
                (seconds % 60).abs()
            )
        }
        Data::DateTime(time) => match time.as_datetime() {
            Some(moment) if time.as_f64() < 1.0 => write!(line, "{}", moment.time()),
            Some(moment) if moment.time() == NaiveTime::MIN => write!(line, "{}", moment.date()),
            Some(moment) => write!(line, "{moment}"),
            None => write!(line, "#NUM!"),
        },
        Data::DateTimeIso(text) => write!(
            line,
            "{}",
            text.trim_end_matches("T00:00:00").replace(['T', ',', '"', '\r', '\n'], " ")
        ),
        Data::DurationIso(text) => write(&Data::String(text.clone()), line),
        Data::Error(_) => write!(line, "#N/A"),
        number => write!(line, "{number}"),
    }
}
