//! The parts that every summary in words has.

use std::path::PathBuf;

use levelset_report::printable;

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
