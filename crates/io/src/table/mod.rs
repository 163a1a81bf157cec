//! The table that every format yields, and from which features, labels and edges are taken.
//!
//! Formats store a table in one of four ways, and a [`Table`] keeps to that way, so that a large
//! file's numbers are decoded once, straight into the matrix that is returned.

mod array;
pub(crate) mod columns;
mod held;
mod sparse;

use std::collections::HashSet;
use std::io::Read;

use levelset_core::{Error, Features, Matrix, PointCloud, Result, Setting, message};

use crate::precision::Precision;
use crate::series::Series;
use crate::source::{self, Bytes, Source};
use crate::text::Text;
use crate::{
    Contents, Dataset, PointTable, ReadOptions, TextColumn, arrays, categories, names, screen,
    text, unread,
};
pub(crate) use array::Array;
use columns::Columns;
pub use held::Column;
use held::HeldColumns;
pub(crate) use sparse::SparseTable;

/// Columns of numbers and of text, as a [`TableReader`](crate::TableReader) finds them.
///
/// It says only what the file holds. The readers then choose among the columns, and check the values,
/// in the same way for every format.
pub struct Table {
    storage: Storage,
    /// The column that `FILE:MEMBER` chose, or several between commas.
    picked: Option<String>,
    /// The format holds only measurements, so no column is a counter, and no number a code.
    pub(crate) is_measured: bool,
    notes: Vec<String>,
    /// What a simulation's log says of its columns.
    pub(crate) series: Option<Series>,
}

enum Storage {
    /// Rows of cells without types, which are streamed. The first rows tell what each column holds.
    Text(Text),
    /// Named columns with types, which are decoded when they are asked for.
    Columns(Box<dyn Columns>),
    /// One matrix, which becomes the features in place.
    Array(Array),
    Sparse(SparseTable),
}

/// A table for a reader that wants its cells as text.
pub(crate) enum Cells {
    Text(Text),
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
        Self::of_text(Box::new(source::decode(text, None)))
    }

    fn of(storage: Storage) -> Self {
        Self { storage, picked: None, is_measured: false, notes: Vec::new(), series: None }
    }

    pub(crate) fn of_text(text: Bytes) -> Self {
        Text::from(text).into()
    }

    pub(crate) fn of_columns(columns: impl Columns + 'static) -> Self {
        Self::of(Storage::Columns(Box::new(columns)))
    }

    pub(crate) fn picking(self, picked: Option<String>) -> Self {
        Self { picked: picked.or(self.picked), ..self }
    }

    pub(crate) fn of_measurements(self) -> Self {
        Self { is_measured: true, ..self }
    }

    pub(crate) fn noting(mut self, note: Option<String>) -> Self {
        self.notes.extend(note);
        self
    }

    /// An array is decoded here, which is why its `precision` must be known.
    pub(crate) fn open(
        source: Source,
        options: &ReadOptions,
        precision: Precision,
    ) -> Result<Self> {
        match source {
            Source::Table(table) => Ok(table),
            Source::Text(text) => Ok(Self::of_text(text)),
            Source::Frames(_) => Err(Error::input(
                "it is a trajectory or a NetCDF file, and not a table; open a table in NetCDF with xarray, and use \
                 to_dataframe().to_parquet",
            )),
            Source::Json(_) => {
                Err(unread::named("JSON", "open it with pandas.read_json, and use to_parquet"))
            }
            Source::MatrixMarket(text) => crate::sparse::matrix_market::open(text),
            Source::Graph(format, _) => Err(Error::input(message![
                "it is a graph in the {format} format, and not a table; for certify or flow, add ",
                Setting::new("graph")
            ])),
            Source::Npy(bytes) => arrays::open_npy(bytes, options, precision).map(Self::from),
            Source::Npz(file, member) => {
                arrays::open_npz(file, member.as_deref(), &options.arrays, precision)
            }
            Source::Memory(Contents::Points { names, arrays, copy }) => {
                Ok(Array::new(copy()?, names, Vec::new())?.of_arrays(arrays).into())
            }
            Source::Memory(Contents::Table { identifiers, names, values }) => {
                Self::from_points(values.into(), Some(names), identifiers)
            }
            Source::Memory(Contents::Sparse { matrix, names }) => {
                Ok(Self::from(SparseTable::new(matrix, names, Vec::new())?).of_measurements())
            }
            Source::Memory(_) => Err(Error::input("it is not a table of numbers; give an array")),
        }
    }

    /// The matrix if it is stored sparse, and otherwise the table again.
    pub(crate) fn into_sparse(self) -> Result<SparseTable, Box<Self>> {
        match self.storage {
            Storage::Sparse(sparse) if self.picked.is_none() => Ok(sparse),
            _ => Err(Box::new(self)),
        }
    }

    fn picked_columns(&self) -> Vec<String> {
        self.picked.iter().flat_map(|own| own.split(',')).map(|name| name.trim().into()).collect()
    }

    /// The features that `options` choose, with the identifiers.
    pub(crate) fn into_features(
        self,
        options: &ReadOptions,
        precision: Precision,
    ) -> Result<PointTable<Features>> {
        let listed = if options.columns.is_empty() {
            self.picked_columns()
        } else {
            options.columns.clone()
        };
        let listed = match &self.series {
            Some(series) => series.features(listed, options.measurements_only),
            None => listed,
        };
        let mut numeric = options.clone();
        numeric.columns =
            listed.iter().filter(|name| !options.is_categorical(name.trim())).cloned().collect();
        let has_only_categories = numeric.columns.is_empty() && !listed.is_empty();
        numeric.text_sufficient |= !options.categories.is_empty();
        if has_only_categories {
            numeric = numeric.with_missing_allowed(true).with_measurements_only(false);
        }
        let mut table = match self.storage {
            Storage::Sparse(sparse) if options.sparse_kept && options.categories.is_empty() => {
                let mut table = sparse.features(&numeric)?;
                table.notes.extend(self.notes);
                return Ok(table);
            }
            Storage::Sparse(sparse) => sparse.dense_features(&numeric)?,
            Storage::Text(text) => text::read_features(text, &numeric)?,
            Storage::Columns(columns) => columns::features(&*columns, &numeric, precision)?,
            Storage::Array(array) => array.features(&numeric, precision)?,
        };
        table.notes.splice(0..0, self.notes);
        table.periods = self.series.map(|series| series.periods);
        table = screen::screened(table, self.is_measured, &numeric)?;
        if has_only_categories {
            table.points = Matrix::zeros((table.points.view().nrows(), 0)).into();
            table.names = Some(Vec::new());
        }
        if !options.categories.is_empty() {
            table = categories::expanded(table, &numeric.columns, options)?;
        }
        Ok(table.map(Features::Dense))
    }

    /// The same, dense and in double precision. If text suffices, a picked column may be text.
    pub(crate) fn into_dataset(mut self, options: &ReadOptions) -> Result<Dataset> {
        let picked = self.picked_columns();
        if picked.is_empty() || !options.text_sufficient || !options.columns.is_empty() {
            return Ok(Dataset {
                picked,
                ..self.into_features(options, Precision::Double)?.into()
            });
        }
        self.picked = None;
        let mut data = Dataset::from(self.into_features(options, Precision::Double)?);
        let texts = data.identifiers.iter().map(|own| own.name.clone());
        let all: Vec<String> = texts.chain(data.names.iter().flatten().cloned()).collect();
        let places = names::select(Some(&all), all.len(), &picked)?;
        let picked: Vec<String> = places.into_iter().map(|at| all[at].clone()).collect();
        let is_key = |column: &TextColumn| {
            HashSet::<&String>::from_iter(&column.cells).len() == column.cells.len()
        };
        data.identifiers.retain(|own| picked.contains(&own.name) || is_key(own));
        data.retain_features(|name| picked.iter().any(|own| own == name));
        data.notes.retain(|note| !note.starts_with(names::SET_ASIDE));
        Ok(Dataset { picked, ..data })
    }
}

impl From<Array> for Table {
    fn from(array: Array) -> Self {
        Self::of(Storage::Array(array))
    }
}

impl From<SparseTable> for Table {
    fn from(sparse: SparseTable) -> Self {
        Self::of(Storage::Sparse(sparse))
    }
}

impl From<Text> for Table {
    fn from(text: Text) -> Self {
        Self::of(Storage::Text(text))
    }
}

impl Cells {
    /// How a table is read for its cells.
    pub(crate) fn options() -> ReadOptions {
        ReadOptions::default().with_missing_allowed(true).with_text_sufficient()
    }

    /// All the cells of `source`, and the column that was picked.
    pub(crate) fn open(source: Source) -> Result<(Self, Option<String>)> {
        Self::of(Table::open(source, &Self::options(), Precision::Double)?)
    }

    pub(crate) fn of(mut table: Table) -> Result<(Self, Option<String>)> {
        let picked = table.picked.take();
        match table.storage {
            Storage::Text(text) => Ok((Self::Text(text), picked)),
            _ => Ok((Self::Typed(table.into_dataset(&Self::options())?), picked)),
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
