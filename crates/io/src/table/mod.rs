//! The table that every format yields, and from which features, labels and edges are taken.
//!
//! Formats store a table in one of three ways, and a [`Table`] keeps to that way, so that a large
//! file's numbers are decoded once, straight into the matrix that is returned.

mod array;
pub(crate) mod columns;
mod held;

use std::io::Read;

use levelset_core::{Error, PointCloud, Result};

use crate::precision::Precision;
use crate::source::{self, Bytes, Source};
use crate::{Contents, Dataset, PointTable, ReadOptions, TextColumn, arrays, screen, sparse, text};
pub(crate) use array::Array;
use columns::Columns;
pub use held::Column;
use held::HeldColumns;

/// Columns of numbers and of text, as a [`TableReader`](crate::TableReader) finds them.
///
/// It says only what the file holds. The readers then choose among the columns, and check the values,
/// in the same way for every format.
pub struct Table(Storage);

enum Storage {
    /// Rows of cells without types, which are streamed. The first rows tell what each column holds.
    Text(Bytes),
    /// Named columns with types, which are decoded when they are asked for.
    Columns(Box<dyn Columns>),
    /// One matrix, which becomes the features in place.
    Array(Array),
}

/// A table for a reader that wants its cells as text.
pub(crate) enum Cells {
    Text(Bytes),
    /// Every column, with NaN for a missing number.
    Typed(Dataset),
}

impl Table {
    /// Named columns. Those of text identify the rows, and so do whole numbers under a name such as
    /// `id` or under none. The others are features.
    ///
    /// # Errors
    /// If there are no rows, or the columns differ in length.
    pub fn from_columns(columns: Vec<Column>) -> Result<Self> {
        HeldColumns::new(columns).map(Self::of_columns)
    }

    /// A matrix, all of whose columns are features, with the `identifiers` of its rows. A matrix in
    /// standard layout is not copied.
    ///
    /// # Errors
    /// If it is empty, or the `names` or the `identifiers` do not fit its shape.
    pub fn from_points(
        points: PointCloud,
        names: Option<Vec<String>>,
        identifiers: Vec<TextColumn>,
    ) -> Result<Self> {
        Array::new(points, names, identifiers).map(Self::from)
    }

    /// Cells without types, as CSV or in another of the text forms. It suits a spreadsheet, in which
    /// titles, the header and the kinds of the columns have yet to be found.
    pub fn from_text(text: impl Read + 'static) -> Self {
        Self(Storage::Text(Box::new(source::decode(text))))
    }

    pub(crate) fn of_columns(columns: impl Columns + 'static) -> Self {
        Self(Storage::Columns(Box::new(columns)))
    }

    /// An array is decoded here, which is why its `precision` must be known.
    pub(crate) fn open(
        source: Source,
        options: &ReadOptions,
        precision: Precision,
    ) -> Result<Self> {
        match source {
            Source::Table(table) => Ok(table),
            Source::Text(text) => Ok(Self(Storage::Text(text))),
            Source::MatrixMarket(text) => {
                Self::from_points(sparse::matrix_market::read_dense(text)?.into(), None, Vec::new())
            }
            Source::Npy(bytes) => arrays::open_npy(bytes, options, precision).map(Self::from),
            Source::Npz(file, member) => {
                arrays::open_npz(file, member.as_deref(), &options.arrays, precision)
                    .map(Self::from)
            }
            Source::Memory(Contents::Points { names, arrays, copy }) => {
                Ok(Array::new(copy()?, names, Vec::new())?.of_arrays(arrays).into())
            }
            Source::Memory(Contents::Table { identifiers, names, values }) => {
                Self::from_points(values.into(), Some(names), identifiers)
            }
            Source::Memory(_) => {
                Err(Error::input("it is not a table of numbers; give a dense array"))
            }
        }
    }

    /// The features that `options` choose, with the identifiers.
    pub(crate) fn into_points(
        self,
        options: &ReadOptions,
        precision: Precision,
    ) -> Result<PointTable> {
        let table = match self.0 {
            Storage::Text(text) => text::read_features(text, options),
            Storage::Columns(columns) => columns::features(&*columns, options, precision),
            Storage::Array(array) => array.features(options, precision),
        };
        screen::screened(table?, options)
    }

    /// The same, in double precision.
    pub(crate) fn into_dataset(self, options: &ReadOptions) -> Result<Dataset> {
        let PointTable { points, names, identifiers, notes, arrays, empty_rows } =
            self.into_points(options, Precision::Double)?;
        let PointCloud::F64(values) = points else {
            unreachable!("double precision was asked for")
        };
        Ok(Dataset { values, names, identifiers, notes, arrays, empty_rows })
    }
}

impl From<Array> for Table {
    fn from(array: Array) -> Self {
        Self(Storage::Array(array))
    }
}

impl Cells {
    pub(crate) fn open(source: Source) -> Result<Self> {
        let options = ReadOptions::default().with_missing_allowed(true).with_text_sufficient();
        match Table::open(source, &options, Precision::Double)? {
            Table(Storage::Text(text)) => Ok(Self::Text(text)),
            typed => typed.into_dataset(&options).map(Self::Typed),
        }
    }
}

/// Fails unless the column `name`, which has `length` cells, has one for each of the `rows`.
fn check_length(name: &str, length: usize, rows: usize) -> Result<()> {
    if length == rows {
        return Ok(());
    }
    Err(Error::input(format!(
        "column {} has {length} cells, but the table has {rows} rows; give all one length",
        crate::names::quote(name)
    )))
}
