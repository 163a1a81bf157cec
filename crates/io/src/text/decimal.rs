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
    /// The same for a point.
    point_is_decimal: bool,
    /// Whether a number has no mark, and whether one of those has three digits.
    has_bare: bool,
    has_hundreds: bool,
}

impl DecimalMarks {
    #[inline]
    pub fn add(&mut self, cell: Cell, text: &str, line: usize) {
        let example = || format!("{} on line {line}", quote(text));
        match cell {
            Cell::Number(_) if self.point_is_decimal => {}
            Cell::Number(_) if text.contains('.') => {
                self.point.get_or_insert_with(example);
                self.point_is_decimal = !is_grouped(text);
            }
            // A program that groups digits leaves no longer number bare.
            Cell::Number(value) if value.abs() >= 1000.0 && self.point.is_some() => {
                self.point_is_decimal = true;
            }
            Cell::Number(value) => {
                self.has_bare = true;
                self.has_hundreds |= value.abs() >= 100.0;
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
        self.point_is_decimal |= other.point_is_decimal;
        self.has_bare |= other.has_bare;
        self.has_hundreds |= other.has_hundreds;
    }

    /// Fails if every point may separate thousands, as in `1.278` beside `707`.
    pub fn check_points(&self, separator: Separator) -> Result<()> {
        // Spreadsheets separate by semicolons where points group the digits, and never by commas.
        let is_plausible = match separator {
            Separator::Byte(b';') => self.has_bare,
            Separator::Byte(b',') => false,
            _ => self.has_hundreds,
        };
        match &self.point {
            Some(point) if is_plausible && !self.point_is_decimal && self.comma.is_none() => {
                Err(Error::input(format!(
                    "the point in {point} may mark decimals or thousands; save the numbers without \
                 thousands separators or, if it marks decimals, with commas between the cells"
                )))
            }
            _ => Ok(()),
        }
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
