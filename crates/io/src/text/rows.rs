//! Streams the data rows of a table.

use std::io::{BufReader, Chain, Cursor, Read};

use levelset_core::{Error, Result};

use super::layout::{self, Layout};
use super::records::{Record, Records, Separator};
use super::separator;
use crate::names::quote;
use crate::source::{Bytes, unreadable};
use crate::{EmptyRows, limits};

/// A table's text.
pub struct Text {
    bytes: Bytes,
    /// If it is known, and need not be told from the text.
    separator: Option<Separator>,
}

impl Text {
    pub fn with_commas(bytes: Bytes) -> Self {
        Self { bytes, separator: Some(Separator::Byte(b',')) }
    }
}

impl From<Bytes> for Text {
    fn from(bytes: Bytes) -> Self {
        Self { bytes, separator: None }
    }
}

pub struct Rows {
    pub layout: Layout,
    pub separator: Separator,
    /// Known once the rows have been streamed.
    pub empty: EmptyRows,
    records: Records<BufReader<Chain<Cursor<Vec<u8>>, Bytes>>>,
}

impl Rows {
    pub fn open(text: Text) -> Result<Self> {
        Self::open_with(text, separator::detect)
    }

    /// `detect` tells the separator from the first lines, unless they declare one.
    pub fn open_with(text: Text, detect: fn(&[u8]) -> Separator) -> Result<Self> {
        let Text { bytes: mut text, separator: known } = text;
        let (head, whole_lines) = read_head(&mut text)?;
        let lines = &head[..whole_lines];
        let declared = separator::declared(lines);
        let separator = known.or(declared).unwrap_or_else(|| detect(lines));
        let (sample, ending) = separator::sample(lines, separator);
        // The cut at the end of the head may fall inside a quoted cell. A true fault so far down
        // is met again when the rows are streamed.
        if whole_lines == head.len() || sample.len() < HEAD_LINES / 2 {
            ending?;
        }
        let titles = usize::from(declared.is_some()).min(sample.len());
        let layout = layout::find(&sample[titles..], separator)?;
        let reader = BufReader::with_capacity(1 << 16, Cursor::new(head).chain(text));
        Ok(Self {
            layout,
            separator,
            empty: EmptyRows::default(),
            records: Records::new(reader, separator),
        })
    }

    /// Passes each data row to `visit`, and returns notes on what was skipped.
    ///
    /// With `keep_empty`, a row of empty cells is passed on if data follows it. One that starts with
    /// `""` was written on purpose, and always is.
    pub fn for_each(
        &mut self,
        keep_empty: bool,
        mut visit: impl FnMut(&Record) -> Result<()>,
    ) -> Result<Vec<String>> {
        let Layout { width, first_line, .. } = self.layout;
        let (mut record, mut empty_row) = (Record::default(), Record::default());
        let (mut comments, mut pending) = (Lines::default(), Lines::default());
        let (mut inner, mut visited) = (Lines::default(), 0);
        self.empty.kept = keep_empty;
        while self.records.read(&mut record)? {
            if record.line < first_line {
                continue;
            }
            if record.is_comment() || (record.raw.starts_with('#') && record.len() < width) {
                comments.add(record.line, 1);
                continue;
            }
            let filled = record.filled();
            if filled == 0 && !record.is_quoted(0) {
                // With one column, a blank line is how a spreadsheet saves an empty cell.
                if record.len() > 1 || width == 1 {
                    pending.add(record.line, 1);
                }
                continue;
            }
            if record.len() < width || filled > width {
                return Err(uneven(&record, width));
            }
            let Lines { first, count } = std::mem::take(&mut pending);
            inner.add(first, count);
            self.empty.runs.extend((count > 0).then_some((visited, count)));
            if keep_empty {
                empty_row.line = first;
                (0..count).try_for_each(|_| visit(&empty_row))?;
            }
            visit(&record)?;
            visited += 1;
        }
        if visited == 0 {
            return Err(Error::input("it has a header but no rows of data"));
        }
        let inner_note = if keep_empty {
            inner.note("read", "empty row(s) as missing values")
        } else {
            inner.note("skipped", "empty row(s) within the data")
        };
        let notes = [
            comments.note("skipped", "comment(s) within the data"),
            inner_note,
            pending.note("skipped", "empty row(s) below the data").filter(|_| keep_empty),
        ];
        Ok(notes.into_iter().flatten().collect())
    }
}

const HEAD_LINES: usize = 20;

/// The start of the text, and how much of it is whole lines.
fn read_head(text: &mut Bytes) -> Result<(Vec<u8>, usize)> {
    const BLOCK: usize = 1 << 20;
    let (mut head, mut lines) = (Vec::new(), 0);
    while lines < HEAD_LINES && head.len() <= limits::ROW_BYTES {
        let start = head.len();
        if text.take(BLOCK as u64).read_to_end(&mut head).map_err(unreadable)? < BLOCK {
            let length = head.len();
            return Ok((head, length));
        }
        let block = head[start..].split(|byte| b"\r\n".contains(byte));
        lines += block.skip(1).filter(|line| !matches!(line, [] | [b'#', ..])).count();
    }
    let whole_lines = memchr::memrchr2(b'\n', b'\r', &head).unwrap_or(head.len());
    Ok((head, whole_lines))
}

fn uneven(record: &Record, width: usize) -> Error {
    let (count, cure) = if record.len() < width {
        (record.len(), "complete the row, or delete the line if it is not data")
    } else if width == 1 && record.raw.contains(',') {
        (record.filled(), "if that is a decimal comma, put the line sep=; at the top")
    } else {
        (record.filled(), "put quotes around a cell that holds the separator")
    };
    Error::input(format!(
        "line {} ({}) has {count} cell(s), but the table has {width} column(s); {cure}",
        record.line,
        quote(&record.raw)
    ))
}

/// Lines of one kind.
#[derive(Default)]
struct Lines {
    first: usize,
    count: usize,
}

impl Lines {
    fn add(&mut self, first: usize, count: usize) {
        if self.count == 0 {
            self.first = first;
        }
        self.count += count;
    }

    fn note(&self, action: &str, kind: &str) -> Option<String> {
        let Self { first, count } = self;
        (*count > 0).then(|| format!("{action} {count} {kind}, the first on line {first}"))
    }
}
