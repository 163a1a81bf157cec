//! Tells the separator from the start of a table.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use levelset_core::Result;

use super::cell::Cell;
use super::records::{Record, Records, Separator};
use crate::limits;

/// Rows from which the separator, the header and the kinds of the columns are told.
const SAMPLE_ROWS: usize = 1000;
/// Room for a few rows of the widest table.
const SAMPLE_CELLS: usize = 4 * limits::COLUMNS;

/// The first rows of `head`, and the error that ended them early, if one did.
pub fn sample(head: &[u8], separator: Separator) -> (Vec<Record>, Result<()>) {
    let mut records = Records::new(head, separator);
    let (mut rows, mut record, mut filled) = (Vec::<Record>::new(), Record::default(), 0);
    let mut cells = 0;
    while filled < SAMPLE_ROWS && cells < SAMPLE_CELLS {
        match records.read(&mut record) {
            Ok(true) => {}
            other => return (rows, other.map(drop)),
        }
        if record.filled() > 0 {
            filled += 1;
            cells += record.len();
        } else {
            if record.line > limits::PREAMBLE_LINES && filled == 0 {
                return (
                    rows,
                    Err(limits::exceeded(
                        limits::PREAMBLE_LINES,
                        "blank lines or comments at the top",
                    )),
                );
            }
            if record.line > 2 * limits::PREAMBLE_LINES {
                break;
            }
            // The last of a run of blank lines and comments stands for them all.
            rows.pop_if(|last| last.filled() == 0);
            record.drop_cells();
        }
        rows.push(record.clone());
    }
    (rows, Ok(()))
}

/// Titles and headers come first, so the later half of the rows shows what the data looks like.
pub fn later_half<'a>(rows: &'a [&'a Record]) -> &'a [&'a Record] {
    &rows[rows.len() / 2..]
}

/// The commonest number of cells in the later half of `rows`, then in all of them.
pub fn usual_length(rows: &[&Record]) -> usize {
    let mut counts = BTreeMap::<usize, (usize, usize)>::new();
    for row in later_half(rows) {
        counts.entry(row.len()).or_default().0 += 1;
    }
    for row in rows {
        counts.entry(row.len()).or_default().1 += 1;
    }
    counts.into_iter().max_by_key(|&(_, count)| count).map_or(0, |(length, _)| length)
}

/// The separator that Excel's first line `sep=;` declares.
pub fn declared(head: &[u8]) -> Option<Separator> {
    let line = head.split(|byte| b"\r\n".contains(byte)).next()?;
    let line = line.strip_prefix(b"\"").unwrap_or(line);
    let (key, rest) = line.split_at_checked(4)?;
    let (&byte, rest) = rest.split_first()?;
    let alone = rest.iter().all(|&other| other == byte || other == b'"' || other == b' ');
    (key.eq_ignore_ascii_case(b"sep=") && alone && byte.is_ascii() && byte != b'"')
        .then_some(if byte == b' ' { Separator::Spaces } else { Separator::Byte(byte) })
}

/// How well a separator splits the sample. The order of the fields ranks separators.
#[derive(PartialEq, PartialOrd)]
struct Fit {
    has_numbers: bool,
    even_rows: usize,
    share_of_numbers: f64,
    /// Whether it ever stands elsewhere than between two digits, as a decimal comma never does.
    outside_numbers: bool,
}

fn fit(head: &[u8], separator: Separator) -> Option<Fit> {
    let (rows, _) = sample(head, separator);
    let rows: Vec<&Record> = rows.iter().filter(|row| row.filled() > 0).collect();
    let length = usual_length(&rows);
    let even = || rows.iter().filter(|row| row.len() == length);
    let (mut numbers, mut words) = (0.0, 0.0);
    for text in later_half(&rows).iter().flat_map(|row| row.cells()) {
        match Cell::parse(text) {
            Cell::Missing => {}
            Cell::Word => words += 1.0,
            _ => numbers += 1.0,
        }
    }
    (length > 1).then(|| Fit {
        has_numbers: numbers > 0.0,
        even_rows: even().count(),
        share_of_numbers: numbers / f64::max(numbers + words, 1.0),
        outside_numbers: separator != Separator::Byte(b',')
            || even().any(|row| {
                let mut sides = row.cells().zip(row.cells().skip(1));
                !sides.all(|(left, right)| {
                    left.ends_with(char::is_numeric) && right.starts_with(char::is_numeric)
                })
            }),
    })
}

pub fn detect(head: &[u8]) -> Separator {
    // Ties go to the earlier one: a comma may be a decimal mark, and the others cannot.
    let best = b"\t;,|"
        .iter()
        .filter_map(|&byte| Some((Separator::Byte(byte), fit(head, Separator::Byte(byte))?)))
        .reduce(|best, next| if next.1 > best.1 { next } else { best });
    match (best, fit(head, Separator::Spaces)) {
        (Some((other, best)), Some(spaces)) if spaces_win(&spaces, &best, other) => {
            Separator::Spaces
        }
        (Some((separator, _)), _) => separator,
        (None, Some(_)) => Separator::Spaces,
        (None, None) => Separator::Byte(b','),
    }
}

/// Spaces also occur inside cells, so they need a clear lead over the `other` separator.
fn spaces_win(spaces: &Fit, best: &Fit, other: Separator) -> bool {
    let more_numbers = spaces.share_of_numbers > best.share_of_numbers;
    let as_many = spaces.share_of_numbers == best.share_of_numbers;
    match spaces.even_rows.cmp(&best.even_rows) {
        Ordering::Less => false,
        Ordering::Equal => {
            // The spaces in `town 1,town 2` set a number free, but most cells would still be words.
            let frees_numbers = !best.has_numbers && spaces.share_of_numbers > 0.5;
            more_numbers
                && (spaces.share_of_numbers == 1.0 || frees_numbers || !best.outside_numbers)
        }
        // Tabs count as spaces too, and unlike spaces they keep empty cells.
        Ordering::Greater => more_numbers || (as_many && other != Separator::Byte(b'\t')),
    }
}
