//! The Matrix Market exchange format.

use levelset_core::{Error, Matrix, Result};

use super::{Entries, zeros};
use crate::lines::Lines;
use crate::names::quote;
use crate::source::Bytes;
use crate::table::SparseTable;
use crate::{Table, limits};

pub fn open(text: Bytes) -> Result<Table> {
    let reader = Reader::open(text)?;
    match reader.entries {
        Some(count) => SparseTable::new(reader.coordinates(count)?.into_csr()?, None, Vec::new())
            .map(Table::from),
        None => Table::from_points(reader.array()?.into(), None, Vec::new()),
    }
}

/// The entries of a file in the coordinate form.
pub fn entries(text: Bytes) -> Result<Entries> {
    let reader = Reader::open(text)?;
    let count = reader.entries.ok_or_else(|| Error::input("it must be in the coordinate form"))?;
    reader.coordinates(count)
}

/// A file, read as far as its line of sizes.
struct Reader {
    lines: Lines,
    rows: usize,
    columns: usize,
    /// `None` for the array form.
    entries: Option<usize>,
    /// Whether entries have no values.
    pattern: bool,
    /// The factor from an entry to its mirror image, if only one triangle is stored.
    mirror: Option<f64>,
}

impl Reader {
    fn open(text: Bytes) -> Result<Self> {
        let mut lines = Lines::new(text);
        lines.advance()?;
        let banner = lines.text.to_lowercase();
        let unknown = || {
            lines.fault(format!(
                "{} is not a matrix of real numbers; expected a line such as \"%%MatrixMarket \
                 matrix coordinate real general\"",
                quote(&lines.text)
            ))
        };
        let [_, "matrix", form, field, symmetry] =
            banner.split_whitespace().collect::<Vec<_>>()[..]
        else {
            return Err(unknown());
        };
        let pattern = match (form, field) {
            ("coordinate", "pattern") => true,
            ("coordinate" | "array", "real" | "double" | "integer" | "unsigned-integer") => false,
            _ => return Err(unknown()),
        };
        let mirror = match symmetry {
            "general" => None,
            "symmetric" | "hermitian" => Some(1.0),
            "skew-symmetric" => Some(-1.0),
            _ => return Err(unknown()),
        };
        if !lines.advance_to_content('%')? {
            return Err(Error::input("the file ends before its line of sizes; save it again"));
        }
        let sizes: Result<Vec<usize>, _> = lines.text.split_whitespace().map(str::parse).collect();
        let (rows, columns, entries) = match (form, sizes.as_deref()) {
            ("array", Ok(&[rows, columns])) if rows.min(columns) > 0 => (rows, columns, None),
            ("coordinate", Ok(&[rows, columns, entries])) => (rows, columns, Some(entries)),
            _ => {
                let expected =
                    if form == "array" { " and columns" } else { ", columns and entries" };
                let found = quote(&lines.text);
                return Err(lines.fault(format!("{found} must be the numbers of rows{expected}")));
            }
        };
        if mirror.is_some() && rows != columns {
            return Err(lines.fault(format!(
                "a {symmetry} matrix is square, not {rows} × {columns}; declare it general"
            )));
        }
        Ok(Self { lines, rows, columns, entries, pattern, mirror })
    }

    /// Runs `entry` on each remaining line, of which there must be `count`.
    fn for_each(
        &mut self,
        count: usize,
        mut entry: impl FnMut(&Lines) -> Result<()>,
    ) -> Result<()> {
        for found in 0..count {
            if !self.lines.advance_to_content('%')? {
                return Err(Error::input(format!(
                    "the file ends after {found} of its {count} entries; copy or save it again"
                )));
            }
            entry(&self.lines)?;
        }
        if self.lines.advance_to_content('%')? {
            return Err(self.lines.fault(format!(
                "more follows the {count} entries that the file declares; correct its line of sizes"
            )));
        }
        Ok(())
    }

    fn coordinates(mut self, count: usize) -> Result<Entries> {
        let Self { rows, columns, pattern, mirror, .. } = self;
        let mut entries = Entries::new(rows, columns, count)?;
        self.for_each(count, |lines| {
            let mut words = lines.text.split_whitespace();
            let (row, column, value) = match [(); 4].map(|()| words.next()) {
                [Some(row), Some(column), None, _] if pattern => (row, column, 1.0),
                [Some(row), Some(column), Some(value), None] if !pattern => {
                    (row, column, lines.value(value)?)
                }
                _ => {
                    let expected = if pattern { " and a column" } else { ", a column and a value" };
                    let found = quote(&lines.text);
                    return Err(
                        lines.fault(format!("{found} must be a row{expected}, between spaces"))
                    );
                }
            };
            let index = |word: &str, side: &str, length: usize| match word.parse::<usize>() {
                Ok(index) if (1..=length).contains(&index) => Ok(index - 1),
                _ => Err(lines.fault(format!(
                    "the {side} is {}, but must be from 1 to {length}",
                    quote(word)
                ))),
            };
            let (row, column) = (index(row, "row", rows)?, index(column, "column", columns)?);
            entries.push(row, column, value)?;
            match mirror {
                Some(factor) if row != column => entries.push(column, row, factor * value),
                _ => Ok(()),
            }
        })?;
        Ok(entries)
    }

    /// Values run down the columns: from the diagonal if symmetric, from below it if skew.
    fn array(mut self) -> Result<Matrix> {
        let Self { rows, columns, mirror, .. } = self;
        limits::check_count::<f64>(rows.saturating_mul(columns))?;
        let top = |column: usize| mirror.map_or(0, |factor| column + usize::from(factor < 0.0));
        let count = mirror.map_or(rows * columns, |_| (rows - top(0)) * (rows - top(0) + 1) / 2);
        let mut stored = Vec::new();
        self.for_each(count, |lines| {
            limits::reserve(&mut stored, 1)?;
            stored.push(lines.value(lines.text.trim())?);
            Ok(())
        })?;
        let mut values = zeros(rows, columns)?;
        let places =
            (0..columns).flat_map(|column| (top(column)..rows).map(move |row| (row, column)));
        for ((row, column), value) in places.zip(stored) {
            values[[row, column]] = value;
            if let Some(factor) = mirror {
                values[[column, row]] = factor * value;
            }
        }
        Ok(values)
    }
}
