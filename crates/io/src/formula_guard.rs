//! Keeps a spreadsheet from running a cell as a formula, by a leading apostrophe.

use std::borrow::Cow;

/// A spreadsheet that expects semicolons or tabs does not see the quotes around a cell within a line.
/// It starts a new cell after each of these, so each part of the text is guarded.
const BREAKS: [char; 4] = [';', '\t', '\n', '\r'];

/// Apostrophes are looked past, so that text which starts with one also survives a round trip.
fn needs_guard(text: &str) -> bool {
    let unseen = |c: char| matches!(c, '\'' | '"') || c.is_whitespace() || c.is_control();
    let start = text.trim_start_matches(unseen).trim_end_matches(BREAKS);
    let negative_number = start.starts_with('-') && start.parse().is_ok_and(f64::is_finite);
    start.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']) && !negative_number
}

pub fn add(text: &str) -> Cow<'_, str> {
    let parts = || text.split_inclusive(BREAKS);
    if !parts().any(needs_guard) {
        return text.into();
    }
    parts().flat_map(|part| [if needs_guard(part) { "'" } else { "" }, part]).collect()
}

pub fn remove(cell: &str) -> Cow<'_, str> {
    if !cell.contains('\'') {
        return cell.into();
    }
    let parts = cell.split_inclusive(BREAKS);
    parts
        .map(|part| part.strip_prefix('\'').filter(|own| needs_guard(own)).unwrap_or(part))
        .collect()
}
