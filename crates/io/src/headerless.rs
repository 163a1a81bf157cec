//! What the columns of a table are called when it has no header.

use crate::TextColumn;

/// In a file without a header, the position of each of its `count` columns of numbers. The reader names
/// the `identifiers` between them by theirs.
pub fn positions(identifiers: &[TextColumn], count: usize) -> impl Iterator<Item = usize> {
    let is_text = |at: usize| identifiers.iter().any(|own| own.name == text_name(at));
    (0..).filter(move |&at| !is_text(at)).take(count)
}

/// What the reader calls a column of text at this `position`, if there is no header.
pub fn text_name(position: impl std::fmt::Display) -> String {
    format!("column_{position}")
}

/// The names of the `count` features that were read, as the setting `columns` takes them. Some may have been `chosen`.
pub fn feature_names(
    names: Option<&[String]>,
    identifiers: &[TextColumn],
    chosen: &[String],
    count: usize,
) -> Vec<String> {
    match names {
        Some(names) => names.to_vec(),
        None if chosen.is_empty() => {
            positions(identifiers, count).map(|at| at.to_string()).collect()
        }
        None => chosen.iter().map(|position| position.trim().to_owned()).collect(),
    }
}
