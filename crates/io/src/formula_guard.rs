//! Keeps a spreadsheet from running a cell as a formula, by a leading apostrophe.

use std::borrow::Cow;

/// Apostrophes are looked past, so that text which starts with one also survives a round trip.
fn needs_guard(text: &str) -> bool {
    let start = text.trim_start_matches(|c: char| c == '\'' || c.is_whitespace());
    let negative_number = start.starts_with('-') && start.parse().is_ok_and(f64::is_finite);
    start.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']) && !negative_number
}

pub fn add(text: &str) -> Cow<'_, str> {
    if needs_guard(text) { format!("'{text}").into() } else { text.into() }
}

pub fn remove(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|text| needs_guard(text)).unwrap_or(cell)
}
