//! Errors that name a row, as the file counts them.

use std::path::Path;

use levelset_core::{Error, Setting, View, message};

use super::Rows;

impl Rows {
    /// The error of a method that saw only the kept rows, with the file's numbers for the rows that
    /// it names.
    pub fn renumbered(&self, error: Error) -> Error {
        error.renumbered(&|place| self.in_file(place))
    }
}

/// The error of a model that was given `x` with its NaNs. If the row named has one, it gives the cure.
pub fn with_gap_named(error: Error, x: View) -> Error {
    let words = error.message();
    let row = words.first_row().filter(|&row| row < x.nrows());
    let gap = row.and_then(|row| x.row(row).iter().position(|value| value.is_nan()));
    let Some(column) = gap else { return error };
    let cure = message![", and ", Setting::new("drop_incomplete"), " goes on without such rows"];
    Error::input(message![words, ". The value in its column {column} is missing", cure.offered()])
}

/// The error for a gap, which the file spells as `cell`.
pub fn missing(path: &Path, row: usize, column: &str, cell: &str) -> Error {
    let spelled = if cell.is_empty() { String::new() } else { format!(" ({cell:?})") };
    let cure = message![", or go on without such rows with ", Setting::new("drop_incomplete")];
    Error::input(message![
        "row {row} (counting from 0), column {column:?}: the value is missing{spelled}; fill it in",
        cure.offered()
    ])
    .within(path.display())
}
