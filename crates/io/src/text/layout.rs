//! Finds the header and the first data row among the first rows of a table.

use std::collections::HashSet;

use levelset_core::{Error, Result};

use super::cell::{Cell, Tally};
use super::decimal::Grouped;
use super::records::{Record, Separator};
use super::separator::{later_half, sample, usual_length};
use super::units::holds_units;
use crate::formula_guard;
use crate::names::{is_identifier, is_unnamed, quote};

pub struct Layout {
    /// One name per column, empty for an unnamed one.
    pub header: Option<Vec<String>>,
    /// Columns, without the empty ones at the end.
    pub width: usize,
    /// Rows that start on this line or later are data.
    pub first_line: usize,
    /// What each column holds in the sample.
    pub tallies: Vec<Tally>,
    pub notes: Vec<String>,
}

impl Layout {
    /// For tables of text, whose first row always looks like a header.
    pub fn read_header_as_data(&mut self) {
        self.header = None;
        self.first_line -= 1;
        self.notes.push(no_header_note(self.first_line));
    }
}

fn no_header_note(line: usize) -> String {
    format!("found no header, so line {line} is the first row of data")
}

/// What the data rows look like.
struct Body {
    /// Cells in a row, counting empty ones at its end.
    length: usize,
    width: usize,
    numeric_columns: Vec<usize>,
    quotes_numbers: bool,
}

#[derive(PartialEq)]
enum Kind {
    Title,
    Header,
    Data,
}

impl Body {
    fn of(rows: &[&Record]) -> Self {
        let (length, later) = (usual_length(rows), later_half(rows));
        let width = width_of(later, length);
        let tallies = tallies_of(later, width);
        let numeric_columns: Vec<usize> = (0..width).filter(|&c| tallies[c].is_numeric()).collect();
        // R quotes its row numbers alone, so the last numeric column is the one to look at.
        let quotes_numbers =
            numeric_columns.last().is_some_and(|&c| later.iter().any(|row| row.is_quoted(c)));
        Self { length, width, numeric_columns, quotes_numbers }
    }

    /// Whether `row` names every column but an index, which is the only one of numbers.
    fn heads_index(&self, row: &Record) -> bool {
        self.numeric_columns == [0] && row.cell(0).is_empty() && row.filled() == self.width
    }

    fn kind(&self, row: &Record) -> Kind {
        let (mut numbers, mut words) = (0, 0);
        for &column in &self.numeric_columns {
            let text = row.cell(column);
            let quoted_name =
                row.is_quoted(self.width - 1) && row.is_quoted(column) && !self.quotes_numbers;
            match Cell::parse(text) {
                _ if text.is_empty() => {}
                Cell::Word if Grouped::parse(text).is_some() => numbers += 1,
                Cell::Word => words += 1,
                _ if quoted_name => words += 1,
                _ => numbers += 1,
            }
        }
        let spans = row.len() >= self.width && row.filled() <= self.length;
        let names = row.cells().enumerate().filter(|(c, text)| *c == 0 || !text.is_empty()).count();
        let full = spans && 2 * names > self.width;
        if full && (words > numbers || self.numeric_columns.is_empty()) {
            Kind::Header
        } else if numbers > 0 && (words == 0 || (full && row.filled() >= self.width)) {
            Kind::Data
        } else {
            Kind::Title
        }
    }
}

fn width_of(rows: &[&Record], length: usize) -> usize {
    rows.iter().map(|row| row.filled()).max().unwrap_or(0).min(length)
}

fn tallies_of(rows: &[&Record], width: usize) -> Vec<Tally> {
    let mut tallies = vec![Tally::default(); width];
    for row in rows {
        tallies.iter_mut().zip(row.cells()).for_each(|(tally, text)| tally.add(text));
    }
    tallies
}

fn names_of(row: &Record) -> Vec<String> {
    row.cells().take(row.filled()).map(|name| formula_guard::remove(name).into_owned()).collect()
}

/// `sample` holds the first rows after any `sep=` line, with comments and blank lines among them.
pub fn find(sample: &[Record], separator: Separator) -> Result<Layout> {
    let rows: Vec<&Record> = sample.iter().filter(|row| row.filled() > 0).collect();
    if rows.is_empty() {
        return Err(Error::input("it has no rows, only blank lines or comments"));
    }
    let body = Body::of(&rows);
    let mut notes = Vec::new();
    let first_data = rows.iter().position(|row| body.kind(row) == Kind::Data);
    let header = match (plain_header(sample, &rows, first_data, &body), first_data) {
        (_, Some(first)) if let Some(names) = short_header(&rows, first, &body, separator)? => {
            Some((rows[first - 1].line, names))
        }
        (None, None) if let Some(names) = short_header(&rows, 1, &body, separator)? => {
            Some((rows[0].line, names))
        }
        (Some(row), _) => Some((row.line, header_names(row))),
        (None, Some(first)) if first > 0 && body.heads_index(rows[first - 1]) => {
            Some((rows[first - 1].line, names_of(rows[first - 1])))
        }
        (None, Some(first)) if names_are_numbers(&rows[first..])? => {
            notes.push(format!("read the numbers on line {} as column names", rows[first].line));
            Some((rows[first].line, names_of(rows[first])))
        }
        (None, Some(first)) => {
            if let Some(above) = rows[..first].last().filter(|_| separator != Separator::Spaces) {
                refuse_uneven_header(above, rows[first])?;
            }
            commented_header(sample, rows[first].line, body.width, separator)
        }
        (None, None) => {
            refuse_uneven_header(rows[0], rows[rows.len() - 1])?;
            return Err(Error::input(
                "no line of it looks like a header or a row of numbers; save it as a table with \
                 commas, semicolons or tabs between the cells",
            ));
        }
    };

    let top = header.as_ref().map_or_else(|| rows[first_data.unwrap_or(0)].line, |(line, _)| *line);
    let mut first_line = top + usize::from(header.is_some());
    let titles: Vec<_> = rows.iter().filter(|row| row.line < top).collect();
    if let Some(title) = titles.first() {
        let (count, text) = (titles.len(), quote(title.raw.trim()));
        notes.push(format!("skipped {count} line(s) above the table, starting with {text}"));
    }
    let mut data = &rows[rows.partition_point(|row| row.line < first_line)..];
    if let [first, later @ ..] = data
        && header.is_some()
        && holds_units(first, &tallies_of(later, body.length))
    {
        notes.push(format!(
            "skipped line {} ({}) as a row of units",
            first.line,
            quote(first.raw.trim())
        ));
        (first_line, data) = (first.line + 1, later);
    }
    if header.is_none()
        && may_be_decimal_commas(data, separator)
        && data.iter().any(|row| has_needless_zero(row))
    {
        return Err(decimal_commas_or_pairs(data[0]));
    }
    let mut header = header.map(|(_, names)| names);
    let width = width_of(data, body.length).max(header.as_ref().map_or(0, Vec::len));
    match &mut header {
        Some(names) => names.resize(width, String::new()),
        None => notes.push(no_header_note(top)),
    }
    Ok(Layout { header, width, first_line, tallies: tallies_of(data, width), notes })
}

/// The first row of names, unless a blank line or a `#` marks it as part of a preamble, or its gaps
/// as names of groups of columns.
fn plain_header<'a>(
    sample: &[Record],
    rows: &[&'a Record],
    first_data: Option<usize>,
    body: &Body,
) -> Option<&'a Record> {
    let mut candidates = rows[..first_data.unwrap_or(rows.len())]
        .iter()
        .copied()
        .filter(|row| body.kind(row) == Kind::Header);
    if first_data.is_none() {
        return candidates.next();
    }
    candidates.reduce(|earlier, later| {
        let mut between =
            sample.iter().filter(|row| (earlier.line..later.line).contains(&row.line));
        let apart = between.any(|row| row.filled() == 0);
        let gaps = |row: &Record| (1..body.width).filter(|&c| row.cell(c).is_empty()).count();
        let is_units = holds_units(later, &tallies_of(later_half(rows), body.width)) && !apart;
        if !is_units && (apart || earlier.raw.starts_with('#') || gaps(earlier) > gaps(later)) {
            later
        } else {
            earlier
        }
    })
}

/// A `#` in front of the first name marks the header, and alone it heads a column of row numbers.
fn header_names(row: &Record) -> Vec<String> {
    let mut names = names_of(row);
    if row.raw.starts_with('#') {
        names[0].remove(0);
    }
    names
}

/// R's `write.table` gives the column of row names no cell in the header.
fn short_header(
    rows: &[&Record],
    first: usize,
    body: &Body,
    separator: Separator,
) -> Result<Option<Vec<String>>> {
    let (Some(header), data @ [_, ..]) = (rows[..first].last(), &rows[first..]) else {
        return Ok(None);
    };
    let has_full_header = rows[..first].iter().any(|row| body.kind(row) == Kind::Header);
    if has_full_header || header.len() + 1 != body.length || header.filled() != header.len() {
        return Ok(None);
    }
    if may_be_decimal_commas(data, separator) {
        return Err(decimal_commas_or_pairs(data[0]));
    }
    let labels: Vec<&str> = data.iter().map(|row| row.cell(0)).collect();
    let distinct = labels.iter().collect::<HashSet<_>>().len() == labels.len();
    let counts = labels.iter().zip(1..).all(|(label, number)| label.parse() == Ok(number));
    // An open bracket is the first half of an unquoted `atan2(y, x)`.
    let is_name = |label: &&str| {
        Cell::parse(label) == Cell::Word && label.contains('(') == label.contains(')')
    };
    let quoted = data.iter().all(|row| row.is_quoted(0)) && !body.quotes_numbers;
    let row_names = distinct && (counts || quoted || labels.iter().all(is_name));
    Ok(row_names.then(|| [vec![String::new()], names_of(header)].concat()))
}

/// Whether a table split at commas could as well be one column of numbers.
fn may_be_decimal_commas(data: &[&Record], separator: Separator) -> bool {
    separator == Separator::Byte(b',')
        && data.iter().all(|row| Cell::parse(row.raw.trim()) != Cell::Word)
}

/// `-0,5` and `1,05` are unlikely as pairs of whole numbers.
fn has_needless_zero(row: &Record) -> bool {
    row.cell(0) == "-0" || (row.cell(1).len() > 1 && row.cell(1).starts_with('0'))
}

fn decimal_commas_or_pairs(row: &Record) -> Error {
    Error::input(format!(
        "from line {} ({}), the rows may be numbers with a decimal comma or pairs of numbers; put \
         the line sep=; at the top for decimal commas, or name both columns",
        row.line,
        quote(&row.raw)
    ))
}

/// Several cells just above the data are more likely a faulty header than a title.
fn refuse_uneven_header(above: &Record, row: &Record) -> Result<()> {
    if above.filled() < 2 || above.raw.starts_with('#') {
        return Ok(());
    }
    Err(Error::input(format!(
        "line {} has {} names, but line {} has {} cells; give each column one name, put quotes \
         around a cell that holds the separator, or start a title with \"# \"",
        above.line,
        above.cells().filter(|name| !name.is_empty()).count(),
        row.line,
        row.len()
    )))
}

/// `numpy.savetxt` writes the header as a comment on the line above the data.
fn commented_header(
    rows: &[Record],
    data_line: usize,
    width: usize,
    separator: Separator,
) -> Option<(usize, Vec<String>)> {
    let comment = rows.iter().find(|row| row.line + 1 == data_line && row.is_comment())?;
    let text = comment.raw.trim_start().strip_prefix("# ").or(comment.raw.strip_prefix('#'))?;
    let row = sample(text.as_bytes(), separator).0.pop()?;
    let fits = row.filled() == width && row.cells().all(|name| Cell::parse(name).value().is_none());
    fits.then(|| (comment.line, names_of(&row)))
}

/// Whether the first of `rows` names the columns with numbers: pandas' 0, 1, 2, or wavelengths.
fn names_are_numbers(rows: &[&Record]) -> Result<bool> {
    let [first, later @ ..] = rows else { return Ok(false) };
    let corner = first.cell(0);
    let has_corner = Cell::parse(corner).value().is_none();
    let numbers = |row: &Record| -> Option<Vec<f64>> {
        let cells = row.cells().take(row.filled()).skip(usize::from(has_corner));
        cells.map(|text| Cell::parse(text).value()).collect()
    };
    let Some(names) = numbers(first).filter(|_| !later.is_empty()) else { return Ok(false) };
    let counts = names.iter().zip(0..).all(|(&name, number)| name == f64::from(number));
    if is_identifier(corner) || (is_unnamed(corner) && counts) {
        return Ok(true);
    }
    let in_order = |values: &[f64]| {
        values.len() > 1 && (values.is_sorted_by(|a, b| a < b) || values.is_sorted_by(|a, b| a > b))
    };
    let later_numbers = || later.iter().filter_map(|row| numbers(row));
    // Ten measurements are in order by chance less than once in a million rows.
    if in_order(&names)
        && (names.len() >= 10 || (counts && names.len() >= 4))
        && !later_numbers().any(|row| in_order(&row))
    {
        return Ok(true);
    }
    let whole = |values: &[f64]| values.iter().all(|value| value.fract() == 0.0);
    let stands_out = whole(&names) && !later_numbers().any(|row| whole(&row));
    if counts && stands_out && names.len() >= 4 && later.len() >= 10 {
        return Ok(true);
    }
    if in_order(&names) && (counts || has_corner) && stands_out {
        return Err(Error::input(format!(
            "line {} ({}) may be data or column names that are numbers; put each name in quotes, \
             or add a header above the data",
            first.line,
            quote(&first.raw)
        )));
    }
    Ok(false)
}
