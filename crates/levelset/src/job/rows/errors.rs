//! Errors that name a row, as the file counts them.

use std::ops::Range;
use std::path::Path;

use levelset_core::{Error, View};

use super::Rows;

impl Rows {
    /// The error of a method that saw only the kept rows, with the file's numbers for the rows that
    /// it names.
    pub(crate) fn renumbered(&self, mut error: Error) -> Error {
        if let Some(text) = message(&mut error) {
            for (span, place) in named_rows(text).into_iter().rev() {
                text.replace_range(span, &self.in_file(place).to_string());
            }
        }
        error
    }

    /// The same, for a model that was given `x` with its NaNs. If the row named has one, it gives the cure.
    pub(crate) fn explained(&self, mut error: Error, x: View) -> Error {
        if let Some(text) = message(&mut error)
            && let Some(&(_, row)) = named_rows(text).first().filter(|named| named.1 < x.nrows())
            && let Some(column) = x.row(row).iter().position(|value| value.is_nan())
        {
            *text += &format!(
                ". The value in its column {column} is missing, and --drop-incomplete goes on without such rows"
            );
        }
        self.renumbered(error)
    }
}

fn message(error: &mut Error) -> Option<&mut String> {
    match error {
        Error::Within { source, .. } => message(source),
        Error::Input(text) | Error::Numerical(text) | Error::Rejected(text) => Some(text),
        Error::Parameter { name, .. } => Some(name),
        _ => None,
    }
}

/// The row numbers in a message, and where they stand. Methods write "row 7", "frame 7" or "rows 7 and 9".
fn named_rows(text: &str) -> Vec<(Range<usize>, usize)> {
    let words: Vec<&str> = text.split(' ').collect();
    let (mut start, mut named) = (0, Vec::new());
    for (at, word) in words.iter().enumerate() {
        let digits = word.trim_end_matches([',', ';', ':', '.', ')']);
        let follows =
            matches!(words[..at], [.., "row" | "rows" | "frame"] | [.., "rows", _, "and"]);
        named.extend(
            digits.parse().ok().filter(|_| follows).map(|row| (start..start + digits.len(), row)),
        );
        start += word.len() + 1;
    }
    named
}

/// The error for a gap, which the file spells as `cell`.
pub(crate) fn missing(path: &Path, row: usize, column: &str, cell: &str) -> Error {
    let spelled = if cell.is_empty() { String::new() } else { format!(" ({cell:?})") };
    Error::input(format!(
        "row {row} (counting from 0), column {column:?}: the value is missing{spelled}; fill it in, \
         or go on without such rows with --drop-incomplete"
    ))
    .within(path.display())
}
