//! Splits text into rows of cells.
//!
//! Quoting follows RFC 4180. The `csv` crate does not serve here: it cannot split at runs of
//! spaces, takes a quote after padding as text, and reads an unclosed quote to the end of the file.

use std::io::BufRead;
use std::ops::Range;

use levelset_core::{Error, Result, Setting, message};

use crate::limits;
use crate::source::unreadable;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Separator {
    /// One ASCII character.
    Byte(u8),
    /// Any run of spaces and tabs.
    Spaces,
}

impl Separator {
    fn matches(self, byte: u8) -> bool {
        match self {
            Self::Byte(separator) => byte == separator,
            Self::Spaces => is_space(byte),
        }
    }
}

fn is_space(byte: u8) -> bool {
    byte == b' ' || byte == b'\t'
}

/// One row. Its buffers are reused from row to row.
#[derive(Debug, Clone, Default)]
pub struct Record {
    /// The line that it starts on, from 1.
    pub line: usize,
    /// The row as it stands in the file.
    pub raw: String,
    /// The contents of its quoted cells.
    unquoted: String,
    cells: Vec<Span>,
}

#[derive(Debug, Clone)]
enum Span {
    Raw(Range<usize>),
    Unquoted(Range<usize>),
}

impl Record {
    pub fn len(&self) -> usize {
        self.cells.len()
    }

    /// The trimmed cell, which is empty past the end of the row.
    #[inline]
    pub fn cell(&self, column: usize) -> &str {
        match self.cells.get(column) {
            Some(Span::Raw(range)) => self.raw[range.clone()].trim(),
            Some(Span::Unquoted(range)) => self.unquoted[range.clone()].trim(),
            None => "",
        }
    }

    pub fn cells(&self) -> impl Iterator<Item = &str> {
        (0..self.len()).map(|column| self.cell(column))
    }

    pub fn is_quoted(&self, column: usize) -> bool {
        matches!(self.cells.get(column), Some(Span::Unquoted(_)))
    }

    /// The number of cells up to the last one that is not empty.
    pub fn filled(&self) -> usize {
        (0..self.len()).rfind(|&column| !self.cell(column).is_empty()).map_or(0, |last| last + 1)
    }

    pub fn drop_cells(&mut self) {
        self.cells.clear();
    }

    /// Comments are `# text` and Markdown's code fences. `#N/A` and `#12` are cells.
    pub fn is_comment(&self) -> bool {
        let line = self.raw.trim_start();
        line == "#" || ["# ", "#\t", "## ", "```"].iter().any(|mark| line.starts_with(mark))
    }
}

pub struct Records<R> {
    reader: R,
    separator: Separator,
    lines_read: usize,
    after_carriage_return: bool,
    bytes: Vec<u8>,
}

impl<R: BufRead> Records<R> {
    pub fn new(reader: R, separator: Separator) -> Self {
        Self { reader, separator, lines_read: 0, after_carriage_return: false, bytes: Vec::new() }
    }

    /// Reads the next row into `record`, or returns false at the end. A comment has no cells.
    pub fn read(&mut self, record: &mut Record) -> Result<bool> {
        record.raw.clear();
        record.unquoted.clear();
        record.cells.clear();
        if !self.append_line(&mut record.raw)? {
            return Ok(false);
        }
        record.line = self.lines_read;
        if !record.is_comment() {
            self.split(record)?;
        }
        Ok(true)
    }

    fn split(&mut self, record: &mut Record) -> Result<()> {
        let separator = self.separator;
        let is_padding =
            |byte| is_space(byte) && (separator == Separator::Spaces || !separator.matches(byte));
        let mut start = 0;
        while start <= record.raw.len() {
            start += record.raw.bytes().skip(start).take_while(|&byte| is_padding(byte)).count();
            if separator == Separator::Spaces && start == record.raw.len() {
                break;
            }
            if record.len() == limits::COLUMNS {
                return Err(limits::exceeded(limits::COLUMNS, "columns"));
            }
            let end = if record.raw[start..].starts_with('"') {
                self.push_quoted(record, start + 1)?
            } else {
                let end = self.cell_end(&record.raw, start);
                record.cells.push(Span::Raw(start..end));
                end
            };
            start = end + 1;
        }
        Ok(())
    }

    fn cell_end(&self, text: &str, start: usize) -> usize {
        let rest = &text.as_bytes()[start..];
        let length = match self.separator {
            Separator::Byte(separator) => memchr::memchr(separator, rest),
            Separator::Spaces => memchr::memchr2(b' ', b'\t', rest),
        };
        start + length.unwrap_or(rest.len())
    }

    /// Adds the cell whose opening quote ends at `at`, and returns where the cell ends.
    fn push_quoted(&mut self, record: &mut Record, mut at: usize) -> Result<usize> {
        let (opened_on, start) = (self.lines_read, record.unquoted.len());
        let unclosed = || {
            Error::input(format!(
                "line {opened_on} opens a quote (\") that is not closed; close it"
            ))
        };
        loop {
            let Some(length) = record.raw[at..].find('"') else {
                record.unquoted.push_str(&record.raw[at..]);
                at = record.raw.len();
                record.raw.push('\n');
                if record.raw.len() > limits::ROW_BYTES / 2 || !self.append_line(&mut record.raw)? {
                    return Err(unclosed());
                }
                continue;
            };
            record.unquoted.push_str(&record.raw[at..at + length]);
            at += length + 1;
            if !record.raw[at..].starts_with('"') {
                break;
            }
            record.unquoted.push('"');
            at += 1;
        }
        let end = self.cell_end(&record.raw, at);
        let after_quote = &record.raw[at..end];
        // Two stray quotes would otherwise join the rows between them into one.
        if self.lines_read > opened_on && !after_quote.trim().is_empty() {
            return Err(unclosed());
        }
        record.unquoted.push_str(after_quote);
        record.cells.push(Span::Unquoted(start..record.unquoted.len()));
        Ok(end)
    }

    /// Appends a line without its LF, CRLF or CR, or returns false at the end.
    fn append_line(&mut self, text: &mut String) -> Result<bool> {
        let line = self.lines_read + 1;
        self.bytes.clear();
        loop {
            let buffer = self.reader.fill_buf().map_err(unreadable)?;
            if buffer.is_empty() {
                if self.bytes.is_empty() {
                    return Ok(false);
                }
                break;
            }
            if std::mem::take(&mut self.after_carriage_return) && buffer[0] == b'\n' {
                self.reader.consume(1);
                continue;
            }
            let end = memchr::memchr3(b'\n', b'\r', 0, buffer);
            let length = end.unwrap_or(buffer.len());
            self.bytes.extend_from_slice(&buffer[..length]);
            if text.len() + self.bytes.len() > limits::ROW_BYTES {
                let things = format!("MiB on line {line}");
                return Err(limits::exceeded(limits::ROW_BYTES >> 20, &things));
            }
            match end.map(|end| buffer[end]) {
                None => self.reader.consume(length),
                Some(0) => {
                    return Err(Error::input(message![
                        "line {line} has a zero byte, so the file is not UTF-8 text; save the table as \"CSV UTF-8\", or the numbers as .npy",
                        message![
                            ". UTF-16 without its mark needs ",
                            Setting::new("encoding").at("utf-16le")
                        ]
                        .offered()
                    ]));
                }
                Some(byte) => {
                    self.after_carriage_return = byte == b'\r';
                    self.reader.consume(length + 1);
                    break;
                }
            }
        }
        text.push_str(str::from_utf8(&self.bytes).map_err(|_| not_text(line))?);
        self.lines_read = line;
        Ok(true)
    }
}

fn not_text(line: usize) -> Error {
    let named = message![
        "name its encoding, as with ",
        Setting::new("encoding").at("windows-1252"),
        " for Excel's plain CSV, or "
    ];
    Error::input(message![
        "line {line} is not valid UTF-8 text; ",
        named.offered(),
        "save the table as \"CSV UTF-8\""
    ])
}
