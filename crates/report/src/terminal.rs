//! A document as lines of text.

use levelset_core::Spelling;

use crate::{Block, Document, Paragraph, Rating, Table, printable};

const WIDTH: usize = 100;

impl Document {
    /// The text for a terminal, with settings written by `spelling`. Every line ends in a line
    /// break, and no name from a user's file can start a line or move the cursor.
    pub fn text(&self, spelling: Spelling) -> String {
        let mut text = blocks(&self.verdict, spelling);
        for setting in &self.settings {
            let [name, value, origin] = setting.each_ref().map(|words| words.spelled(spelling));
            text += &line(&format!("  {name:<21}{value} ({origin})"));
        }
        text += if self.settings.is_empty() { "" } else { "\n" };
        let notes = self.notes.iter().map(|note| note.spelled(spelling));
        text.extend(
            notes.filter(|note| !note.is_empty()).map(|note| wrapped("", &format!("Note: {note}"))),
        );
        text + &blocks(&self.body, spelling)
    }
}

fn line(words: &str) -> String {
    if words.is_empty() { String::new() } else { format!("{}\n", printable(words)) }
}

fn wrapped(indent: &str, words: &str) -> String {
    let options = textwrap::Options::new(WIDTH).initial_indent(indent).subsequent_indent(indent);
    let options = options.word_splitter(textwrap::WordSplitter::NoHyphenation).break_words(false);
    if words.is_empty() { String::new() } else { textwrap::fill(&printable(words), options) + "\n" }
}

fn blocks(all: &[Block], spelling: Spelling) -> String {
    let rating = |Rating { name, status, grounds }: &Rating| {
        line(&format!("{name}: {}", status.spelled(spelling)))
            + &wrapped("  ", &grounds.spelled(spelling))
    };
    let block = |block: &Block| match block {
        Block::Paragraph(kind, words) => match (kind, words.spelled(spelling)) {
            (Paragraph::Headline | Paragraph::Line, words) => line(&words),
            (Paragraph::Statement | Paragraph::Remark, words) => wrapped("  ", &words),
            (_, words) => wrapped("", &words),
        },
        Block::Gap => "\n".to_owned(),
        Block::Table(cells) => table(cells, spelling),
        Block::Ratings(ratings) => ratings.iter().map(rating).collect(),
        Block::Figure(_) => String::new(),
        Block::Section(heading, inner) => match blocks(inner, spelling) {
            text if text.is_empty() => text,
            text => format!("\n{}{text}", line(&heading.spelled(spelling))),
        },
        Block::Beside(sides) => sides.iter().map(|side| blocks(side, spelling)).collect(),
    };
    all.iter().map(block).collect()
}

fn table(table: &Table, spelling: Spelling) -> String {
    if table.rows.is_empty() {
        return String::new();
    }
    let mut rows = vec![Vec::from_iter(table.headings.iter().map(|words| words.spelled(spelling)))];
    rows.extend(
        table.rows.iter().map(|row| row.iter().map(|cell| cell.words.spelled(spelling)).collect()),
    );
    let fitted = |column: usize| {
        let widths = rows.iter().filter_map(|row| Some(row.get(column)?.chars().count()));
        (2, widths.max().unwrap_or(0))
    };
    let columns = 0..rows.iter().map(Vec::len).max().unwrap_or(0);
    let spacing: Vec<_> = table
        .spacing
        .iter()
        .copied()
        .chain(columns.skip(table.spacing.len()).map(fitted))
        .collect();
    let padded = |(column, words): (usize, &String)| match spacing[column] {
        (gap, width) if table.word_columns.contains(&column) => {
            format!("{:gap$}{words:<width$}", "")
        }
        (gap, width) => format!("{:gap$}{words:>width$}", ""),
    };
    rows.iter()
        .map(|row| line(row.iter().enumerate().map(padded).collect::<String>().trim_end()))
        .collect()
}

#[cfg(test)]
mod tests {
    use levelset_core::{FLAGS, Setting, message};

    use super::*;

    #[test]
    fn text_and_page_spell_settings_for_their_reader_and_leave_out_what_is_empty() {
        let offer = message!["Try ", Setting::new("scale").at(2), "."].offered();
        let document = Document {
            verdict: vec![Paragraph::Headline.of("a\nb"), Paragraph::Remark.of(&offer)],
            body: vec![Block::section("More", [Paragraph::Advice.of(&offer)])],
            notes: vec![offer],
            ..Document::default()
        };
        let text = "a\\nb\n  Try --scale 2.\nNote: Try --scale 2.\n\nMore\nTry --scale 2.\n";
        assert_eq!(document.text(FLAGS), text);
        assert_eq!(document.text(&|_| None), "a\\nb\n");
        assert_eq!(
            document
                .html(&|setting| Some(setting.name.to_string()))
                .unwrap()
                .matches("Try <code>scale</code>.")
                .count(),
            3
        );
        assert_eq!(document.html(&|_| None).unwrap().matches("<h2>").count(), 0);
    }
}
