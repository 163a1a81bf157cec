//! Checks that the numbers of a table agree on one decimal mark.

use levelset_core::{Error, Result};

use super::cell::{Cell, is_grouped};
use super::records::Separator;
use crate::names::quote;

/// The first number seen with each mark, and its line.
#[derive(Default)]
pub struct DecimalMarks {
    point: Option<String>,
    comma: Option<String>,
    /// Whether a comma was seen that cannot separate thousands.
    comma_is_decimal: bool,
}

impl DecimalMarks {
    #[inline]
    pub fn add(&mut self, cell: Cell, text: &str, line: usize) {
        let example = || format!("{} on line {line}", quote(text));
        match cell {
            Cell::Number(_) if self.point.is_none() && text.contains('.') => {
                self.point = Some(example());
            }
            Cell::CommaNumber(_) if !self.comma_is_decimal => {
                self.comma.get_or_insert_with(example);
                self.comma_is_decimal = !is_grouped(text);
            }
            _ => {}
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.point = self.point.take().or(other.point);
        self.comma = self.comma.take().or(other.comma);
        self.comma_is_decimal |= other.comma_is_decimal;
    }

    /// A note, if the mark had to be assumed.
    pub fn check(self, separator: Separator) -> Result<Option<String>> {
        match (self.point, self.comma) {
            (Some(point), Some(comma)) => Err(Error::input(format!(
                "{point} has a point and {comma} has a comma; use one decimal mark throughout, and \
                 no thousands separators"
            ))),
            (None, Some(comma)) if !self.comma_is_decimal => {
                // Spreadsheets separate by semicolons where the comma is the decimal mark.
                if separator == Separator::Byte(b';') {
                    return Ok(Some(format!("read the comma in {comma} as a decimal comma")));
                }
                Err(Error::input(format!(
                    "the comma in {comma} may mark decimals or thousands; save the numbers with \
                     decimal points and no thousands separators"
                )))
            }
            _ => Ok(None),
        }
    }
}
