//! What every job on files shares: its tables, and its summary.

use std::path::{Path, PathBuf};

use levelset_core::{Error, Result, View};
use levelset_io::{Output, TextColumn};
use levelset_report::printable;

/// The columns' own names. Without a header they are x0, x1 and so on.
pub(crate) fn column_names(names: Option<&[String]>, count: usize) -> Vec<String> {
    names
        .map_or_else(|| (0..count).map(|column| format!("x{column}")).collect(), <[String]>::to_vec)
}

pub(crate) fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
}

/// Fails if a column that names the rows in both files has the same names in another order.
pub(crate) fn check_order(data: &[TextColumn], other: &[TextColumn], called: &str) -> Result<()> {
    let sorted = |column: &TextColumn| {
        let mut cells = column.cells.clone();
        cells.sort_unstable();
        cells
    };
    for ours in data {
        for theirs in other.iter().filter(|theirs| theirs.name == ours.name) {
            if let Some(row) = ours.cells.iter().zip(&theirs.cells).position(|(a, b)| a != b)
                && sorted(ours) == sorted(theirs)
            {
                return Err(Error::input(format!(
                    "row {row} (counting from 0) is '{}' in the data and '{}' in {called}; put the rows in the same order",
                    ours.cells[row], theirs.cells[row]
                )));
            }
        }
    }
    Ok(())
}

/// Stages `values` as `.npy` or CSV, by the extension of `path`.
pub(crate) fn write_table(
    output: &mut Output,
    path: &Path,
    identifiers: &[TextColumn],
    names: &[String],
    values: View,
) -> Result<()> {
    if has_extension(path, "npy") {
        output.npy(path, values.into_dyn())
    } else {
        output.csv(path, identifiers, names, values)
    }
}

/// Writes a paragraph of a summary, in lines that fit a terminal. No name in it can start a line.
pub(crate) fn write_wrapped(
    f: &mut std::fmt::Formatter<'_>,
    indent: &str,
    text: &str,
) -> std::fmt::Result {
    let options = textwrap::Options::new(100).initial_indent(indent).subsequent_indent(indent);
    writeln!(
        f,
        "{}",
        textwrap::fill(
            &printable(text),
            options.word_splitter(textwrap::WordSplitter::NoHyphenation).break_words(false)
        )
    )
}

/// Ends a summary with the files written or, if none were, with what `--out` would save. `{:#}` leaves
/// this out.
pub(crate) fn write_files(
    f: &mut std::fmt::Formatter<'_>,
    files: &[PathBuf],
    would_save: &str,
) -> std::fmt::Result {
    if f.alternate() {
        return Ok(());
    }
    if files.is_empty() {
        return write!(f, "Nothing was written: --out DIR saves {would_save}.");
    }
    let names: Vec<String> = files.iter().map(|path| path.display().to_string()).collect();
    write!(f, "Wrote {}.", printable(&names.join(", ")))
}
