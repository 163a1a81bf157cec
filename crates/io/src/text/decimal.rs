//! Settles whether a table's points and commas mark decimals or thousands.

use levelset_core::{Error, Result};

use super::cell::{Cell, is_grouped};
use super::records::Separator;
use crate::names::quote;

const POINT: usize = 0;
const COMMA: usize = 1;
/// Fewer numbers with three digits after a mark may be slips of someone who types both marks.
const LEAST_GROUPED: usize = 10;
const MARKS: [char; 2] = ['.', ','];

/// A number with thousands separators that can mean nothing else, such as `1,002,097`, `1.234,5` or `1 234`.
pub struct Grouped {
    value: f64,
    separator: char,
    decimal: Option<char>,
}

impl Grouped {
    pub fn parse(text: &str) -> Option<Self> {
        let digits = text.trim_start_matches(['-', '+', '−']);
        let separator = digits.chars().find(|c| !c.is_ascii_digit())?;
        let decimal = MARKS.into_iter().find(|&mark| mark != separator && digits.contains(mark));
        let (whole, fraction) =
            decimal.and_then(|mark| text.split_once(mark)).unwrap_or((text, "0"));
        let is_plain = |part: &str| part.chars().all(|c| c.is_ascii_digit() || c == separator);
        if !is_grouped(whole)
            || !is_plain(whole.trim_start_matches(['-', '+', '−']))
            || !fraction.bytes().all(|byte| byte.is_ascii_digit())
        {
            return None;
        }
        let value = format!("{}.{fraction}", whole.replace(separator, "").replace('−', "-"))
            .parse()
            .ok()?;
        Some(Self { value, separator, decimal })
    }
}

/// What the numbers show of one mark. An example is a cell and its line.
#[derive(Default)]
struct Mark {
    /// The first number with one such mark.
    first: Option<String>,
    /// A number in which it must mark decimals, and one in which it must separate thousands.
    decimal: Option<String>,
    thousands: Option<String>,
    /// It stands among whole numbers in every column that has it.
    only_beside_bare: bool,
    /// The numbers in which it may be either.
    doubts: usize,
}

/// What the numbers of a column, or of a whole table, show of their marks.
#[derive(Default)]
pub struct DecimalMarks {
    marks: [Mark; 2],
    /// A bit for each row whose mark may be either, as in `6,718`.
    doubtful: [Vec<u64>; 2],
    /// Whether a number has no mark, and whether one of those has three digits.
    has_bare: bool,
    has_hundreds: bool,
}

impl DecimalMarks {
    /// The cell that `text` is. A doubtful mark is taken for a decimal one until [`thousands`](Self::thousands) is known.
    #[inline]
    pub fn read(&mut self, text: &str, row: usize, line: usize) -> Cell {
        let (cell, example) = (Cell::parse(text), || format!("{} on line {line}", quote(text)));
        let mark = match cell {
            Cell::Number(_) if self.marks[POINT].decimal.is_some() => return cell,
            Cell::Number(_) if text.contains('.') => POINT,
            // A program that groups digits leaves no longer number bare.
            Cell::Number(value) if value.abs() >= 1000.0 && self.marks[POINT].first.is_some() => {
                self.marks[POINT].decimal = self.marks[POINT].first.clone();
                return cell;
            }
            Cell::Number(value) => {
                self.has_bare = true;
                self.has_hundreds |= value.abs() >= 100.0;
                return cell;
            }
            Cell::CommaNumber(_) if self.marks[COMMA].decimal.is_none() => COMMA,
            Cell::Word => return self.read_grouped(text, &example),
            _ => return cell,
        };
        self.marks[mark].first.get_or_insert_with(example);
        if is_grouped(text) {
            let bits = &mut self.doubtful[mark];
            bits.resize(row / 64 + 1, 0);
            bits[row / 64] |= 1 << (row % 64);
            self.marks[mark].doubts += 1;
        } else {
            self.marks[mark].decimal = Some(example());
        }
        cell
    }

    #[cold]
    fn read_grouped(&mut self, text: &str, example: &dyn Fn() -> String) -> Cell {
        let Some(Grouped { value, separator, decimal }) = Grouped::parse(text) else {
            return Cell::Word;
        };
        for (mark, own) in MARKS.into_iter().zip(&mut self.marks) {
            if mark == separator {
                own.thousands.get_or_insert_with(example);
            } else if Some(mark) == decimal {
                own.decimal.get_or_insert_with(example);
            }
        }
        Cell::Number(value)
    }

    /// Adds what a `column` shows.
    pub fn merge(&mut self, column: &Self) {
        for (own, other) in self.marks.iter_mut().zip(&column.marks) {
            if other.first.is_some() {
                own.only_beside_bare =
                    column.has_bare && (own.only_beside_bare || own.first.is_none());
            }
            own.doubts += other.doubts;
            own.first = own.first.take().or_else(|| other.first.clone());
            own.decimal = own.decimal.take().or_else(|| other.decimal.clone());
            own.thousands = own.thousands.take().or_else(|| other.thousands.clone());
        }
        self.has_bare |= column.has_bare;
        self.has_hundreds |= column.has_hundreds;
    }

    /// Corrects the `values` of the column that this was read from.
    pub fn regroup<'a>(&self, thousands: Thousands, values: impl Iterator<Item = &'a mut f64>) {
        let Some(bits) = thousands.0.map(|mark| &self.doubtful[mark]) else { return };
        for (row, value) in values.enumerate().take(64 * bits.len()) {
            if bits[row / 64] >> (row % 64) & 1 == 1 {
                *value = (*value * 1000.0).round();
            }
        }
    }

    /// Which mark of the merged columns separates thousands, with a note if one does or had to be assumed.
    /// If the numbers are `certified`, a point that could be either marks decimals.
    pub fn thousands(
        &self,
        separator: Separator,
        certified: bool,
    ) -> Result<(Thousands, Option<String>)> {
        let [point, comma] = &self.marks;
        let clash = |first: &str, second: &str, fault: &str| {
            Err(Error::input(format!(
                "{first} and {second} {fault}; use one decimal mark throughout, and no thousands separators"
            )))
        };
        for mark in &self.marks {
            if let (Some(decimal), Some(thousands)) = (&mark.decimal, &mark.thousands) {
                return clash(decimal, thousands, "use one mark for decimals and for thousands");
            }
        }
        let grouping = |mark: usize, example: &str| {
            let name = ["points", "commas"][mark];
            Ok((
                Thousands(Some(mark)),
                Some(format!("read {name} as thousands separators, as in {example}")),
            ))
        };
        // Beside the other's decimals, whole numbers such as 842 show that a column has none.
        let groups = |own: &Mark, other: &Mark| {
            own.decimal.is_none()
                && other.decimal.is_some()
                && own.only_beside_bare
                && own.doubts >= LEAST_GROUPED
        };
        let shown = |mark: &Mark| mark.decimal.clone().or_else(|| mark.first.clone());
        match (&point.thousands, &comma.thousands, shown(point), shown(comma)) {
            (Some(first), Some(second), ..) => {
                clash(first, second, "separate thousands differently")
            }
            (Some(example), ..) => grouping(POINT, example),
            (_, Some(example), ..) => grouping(COMMA, example),
            (.., Some(example), _) if groups(point, comma) => grouping(POINT, &example),
            (.., Some(example)) if groups(comma, point) => grouping(COMMA, &example),
            (.., Some(point), Some(comma)) => Err(Error::input(format!(
                "{point} has a point and {comma} has a comma; use one decimal mark throughout, and \
                 no thousands separators"
            ))),
            (.., Some(example), None)
                if point.decimal.is_none() && !certified && self.points_may_group(separator) =>
            {
                Err(Error::input(format!(
                    "the point in {example} may mark decimals or thousands; save the numbers without \
                     thousands separators or, if it marks decimals, with commas between the cells"
                )))
            }
            // Spreadsheets separate by semicolons where the comma is the decimal mark.
            (.., None, Some(example)) if comma.decimal.is_none() => match separator {
                Separator::Byte(b';') => Ok((
                    Thousands(None),
                    Some(format!("read the comma in {example} as a decimal comma")),
                )),
                _ => Err(Error::input(format!(
                    "the comma in {example} may mark decimals or thousands; save the numbers with \
                     decimal points and no thousands separators"
                ))),
            },
            _ => Ok((Thousands(None), None)),
        }
    }

    /// As in `1.278` beside `707`. Spreadsheets separate by semicolons where points group the digits, and never by commas.
    fn points_may_group(&self, separator: Separator) -> bool {
        match separator {
            Separator::Byte(b';') => self.has_bare,
            Separator::Byte(b',') => false,
            _ => self.has_hundreds,
        }
    }
}

/// The mark that separates thousands, if one does.
#[derive(Clone, Copy)]
pub struct Thousands(Option<usize>);
