//! Text from a user's files, made safe to show.

use std::borrow::Cow;
use std::fmt::Write;

/// Whether `c` could move a terminal's cursor, start a line, or reverse the text after it.
fn acts(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `text` on one line, with control characters spelt out as JSON spells them.
///
/// ```
/// assert_eq!(levelset_report::printable("a\n\x1b[2J"), r"a\n\u001b[2J");
/// ```
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(acts) {
        return text.into();
    }
    let mut shown = String::new();
    for c in text.chars() {
        let _ = match c {
            '\n' => shown.write_str("\\n"),
            '\t' => shown.write_str("\\t"),
            _ if acts(c) => write!(shown, "\\u{:04x}", u32::from(c)),
            _ => shown.write_char(c),
        };
    }
    shown.into()
}

/// As [`printable`], for text whose line breaks are its own.
pub fn printable_lines(text: &str) -> String {
    text.lines().map(printable).collect::<Vec<_>>().join("\n")
}
