//! Formats a table as CSV.

use std::io::{self, Write};
use std::ops::Range;

use levelset_core::{Error, Result, View};
use rayon::prelude::*;

use crate::names::quote;
use crate::text::Cell;
use crate::{TextColumn, formula_guard};

const CELLS_PER_CHUNK: usize = 1 << 15;
const CHUNKS_IN_MEMORY: usize = 32;

pub fn check(identifiers: &[TextColumn], names: &[String], values: View) -> Result<()> {
    if names.len() != values.ncols() {
        let expected = format!("{}, one per column", values.ncols());
        return Err(Error::parameter("the number of names", names.len(), expected));
    }
    match identifiers.iter().find(|column| column.cells.len() != values.nrows()) {
        Some(column) => Err(Error::parameter(
            format!("the number of cells in column {}", quote(&column.name)),
            column.cells.len(),
            format!("{}, one per row", values.nrows()),
        )),
        None => Ok(()),
    }
}

pub fn write(
    file: &mut impl Write,
    identifiers: &[TextColumn],
    names: &[String],
    values: View,
) -> io::Result<()> {
    let all_names = || identifiers.iter().map(|column| &column.name).chain(names);
    // Quotes tell a reader that numbers on the first line are names.
    let has_numbers = all_names().any(|name| !name.is_empty() && Cell::parse(name) != Cell::Word);
    let mut header = String::new();
    all_names().for_each(|name| push_text(&mut header, name, has_numbers));
    header.pop();
    writeln!(file, "{header}")?;

    let rows = values.nrows();
    let step = (CELLS_PER_CHUNK / all_names().count().max(1)).max(1);
    let chunks: Vec<_> = (0..rows).step_by(step).map(|row| row..rows.min(row + step)).collect();
    for batch in chunks.chunks(CHUNKS_IN_MEMORY) {
        let texts: Vec<String> =
            batch.par_iter().map(|rows| format_rows(identifiers, values, rows.clone())).collect();
        texts.iter().try_for_each(|text| file.write_all(text.as_bytes()))?;
    }
    Ok(())
}

fn format_rows(identifiers: &[TextColumn], values: View, rows: Range<usize>) -> String {
    let (mut text, mut digits) = (String::new(), ryu::Buffer::new());
    for row in rows {
        let start = text.len();
        identifiers.iter().for_each(|column| push_text(&mut text, &column.cells[row], false));
        for &value in values.row(row) {
            if !value.is_nan() {
                let number = digits.format(value);
                text.push_str(number.strip_suffix(".0").unwrap_or(number));
            }
            text.push(',');
        }
        // Readers skip a row that looks blank, which would shift the rows after it.
        if text[start..].bytes().all(|byte| byte == b',') {
            text.insert_str(start, "\"\"");
        }
        if text.ends_with(',') {
            text.pop();
        }
        text.push('\n');
    }
    text
}

/// Appends a cell and a comma.
fn push_text(line: &mut String, text: &str, always_quote: bool) {
    let text = formula_guard::add(text);
    if always_quote || text.contains([',', ';', '|', '\t', '"', '\r', '\n', '#']) {
        line.extend(["\"", &text.replace('"', "\"\""), "\""]);
    } else {
        line.push_str(&text);
    }
    line.push(',');
}
