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

/// Writes the first line of a summary. It is not wrapped, so that whoever reads one line has all of the verdict.
pub(crate) fn write_headline(
    f: &mut std::fmt::Formatter<'_>,
    sentences: &[String],
) -> std::fmt::Result {
    writeln!(f, "{}", printable(&sentences.join(" ")))
}

/// Says which of the `files` hold rows of the user's data: those among the `holders`, by their names up to the
/// first point. `{:#}` leaves this out.
pub(crate) fn write_holders(
    f: &mut std::fmt::Formatter<'_>,
    files: &[PathBuf],
    holders: &[&str],
) -> std::fmt::Result {
    let holds = |path: &&PathBuf| {
        path.file_prefix().is_some_and(|own| holders.iter().any(|name| own == *name))
    };
    let names: Vec<String> =
        files.iter().filter(holds).map(crate::destination::file_name).collect();
    if f.alternate() || names.is_empty() {
        return Ok(());
    }
    write_wrapped(
        f,
        "",
        &format!(
            "Rows of your data are held in {}. Take the same care with sharing as for the data itself.",
            names.join(", ")
        ),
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
