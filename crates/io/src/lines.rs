//! Text that is read a line at a time.

use std::fmt::Display;
use std::io::{BufRead, BufReader};

use levelset_core::{Context, Error, Result};

use crate::Input;
use crate::limits;
use crate::names::quote;
use crate::source::{self, Bytes, Source, unreadable};

const MOST_LISTED: usize = 100_000;

/// Reads a list of up to 100,000 entries, one to a line, each with the number of its line from 1.
/// Blank lines and those that start with `#` are skipped.
pub fn read_list(input: impl Into<Input>, cx: &Context) -> Result<Vec<(usize, String)>> {
    source::read(&input.into(), cx, |source| {
        let Source::Text(text) = source else {
            return Err(Error::input("it is not text; give a list with one entry to a line"));
        };
        let (mut lines, mut entries) = (Lines::new(text), Vec::new());
        while lines.advance_to_content('#')? {
            if entries.len() == MOST_LISTED {
                return Err(limits::exceeded(MOST_LISTED, "lines in a list"));
            }
            entries.push((lines.number, lines.text.trim().to_owned()));
        }
        Ok(entries)
    })
}

pub struct Lines {
    reader: BufReader<Bytes>,
    bytes: Vec<u8>,
    after_return: bool,
    /// The current line, without its end.
    pub text: String,
    /// The number of the current line, from 1.
    pub number: usize,
    /// Whether the current line has an end, which only the last may lack.
    pub is_terminated: bool,
}

impl Lines {
    pub fn new(text: Bytes) -> Self {
        let reader = BufReader::with_capacity(1 << 16, text);
        Self {
            reader,
            bytes: Vec::new(),
            after_return: false,
            text: String::new(),
            number: 0,
            is_terminated: true,
        }
    }

    /// Moves to the next line, if there is one. Lines end in LF, CRLF or CR.
    pub fn advance(&mut self) -> Result<bool> {
        self.bytes.clear();
        loop {
            let buffer = self.reader.fill_buf().map_err(unreadable)?;
            if buffer.is_empty() {
                if self.bytes.is_empty() {
                    return Ok(false);
                }
                self.is_terminated = false;
                break;
            }
            if std::mem::take(&mut self.after_return) && buffer[0] == b'\n' {
                self.reader.consume(1);
                continue;
            }
            let end = memchr::memchr2(b'\n', b'\r', buffer);
            let length = end.unwrap_or(buffer.len());
            self.bytes.extend_from_slice(&buffer[..length]);
            self.after_return = buffer.get(length) == Some(&b'\r');
            self.reader.consume(length + usize::from(end.is_some()));
            if self.bytes.len() > limits::ROW_BYTES {
                return Err(limits::exceeded(limits::ROW_BYTES >> 20, "MiB in one line"));
            }
            if end.is_some() {
                break;
            }
        }
        self.text.clear();
        self.text.push_str(&String::from_utf8_lossy(&self.bytes));
        self.number += 1;
        Ok(true)
    }

    /// Moves to the next line that is not blank and does not start with `comment`.
    pub fn advance_to_content(&mut self, comment: char) -> Result<bool> {
        while self.advance()? {
            if self.text.trim_start().chars().next().is_some_and(|first| first != comment) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// An error in the current line.
    pub fn fault(&self, message: impl Display) -> Error {
        Error::input(format!("line {}: {message}", self.number))
    }

    /// A word of the current line as a number, perhaps with Fortran's exponent, as in `1.5D-3`.
    pub fn value(&self, word: &str) -> Result<f64> {
        word.parse().or_else(|_| word.replace(['D', 'd'], "e").parse()).map_err(|_| {
            self.fault(format!("{} is not a number such as -1.5; correct it", quote(word)))
        })
    }
}
