use levelset_core::{Context, Error, Matrix, Message, PointCloud, Result, Setting, message};

use crate::names::select;
use crate::precision::Precision;
use crate::source::{self, Source};
use crate::{Contents, EmptyRows, Input, arrays, parquet, screen, sparse, text};

/// The numbers of a table or an array, one observation per row.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Dataset {
    /// The features, in standard layout, with at least one row and one column.
    pub values: Matrix,
    /// One name per feature, or `None` for an array or a table without a header.
    pub names: Option<Vec<String>>,
    /// Text columns, unnamed index columns, and whole numbers under a name such as `id`.
    pub identifiers: Vec<TextColumn>,
    /// What was skipped, set aside or assumed, for the user.
    pub notes: Vec<String>,
    #[doc(hidden)]
    pub empty_rows: EmptyRows,
}

/// A [`Dataset`] whose numbers keep the precision that they were stored in.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct PointTable {
    /// The features, in standard layout, with at least one row and one column.
    pub points: PointCloud,
    /// As [`Dataset::names`].
    pub names: Option<Vec<String>>,
    /// As [`Dataset::identifiers`].
    pub identifiers: Vec<TextColumn>,
    /// As [`Dataset::notes`].
    pub notes: Vec<String>,
    #[doc(hidden)]
    pub empty_rows: EmptyRows,
}

/// A column that is carried from the input to the output as it is.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct TextColumn {
    /// Its name, which is empty for an unnamed index.
    pub name: String,
    /// One cell per row.
    pub cells: Vec<String>,
}

impl TextColumn {
    /// A column with its name.
    pub fn new(name: impl Into<String>, cells: Vec<String>) -> Self {
        Self { name: name.into(), cells }
    }
}

/// Settings of [`read_dataset`] and [`read_points`].
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct ReadOptions {
    pub(crate) columns: Vec<String>,
    pub(crate) missing_allowed: bool,
    pub(crate) skips_empty_rows: bool,
    pub(crate) text_suffices: bool,
    pub(crate) measurements_only: bool,
    pub(crate) refuses_codes: bool,
    pub(crate) is_certified: bool,
    can_drop: bool,
}

impl ReadOptions {
    /// Takes these columns as the features, in this order; an empty list takes all numeric ones.
    ///
    /// Names match as in [`find_name`](levelset_core::find_name). Columns without names go by their
    /// position in the file, from 0.
    #[must_use]
    pub fn with_columns(mut self, columns: Vec<String>) -> Self {
        self.columns = columns;
        self
    }

    /// Reads an empty cell, `NA`, `NaN` and the like as NaN, where otherwise they are errors.
    ///
    /// A row of empty cells above the last data row is then a row of NaN, so that later rows keep
    /// their numbers.
    #[must_use]
    pub fn with_missing_allowed(mut self, allowed: bool) -> Self {
        self.missing_allowed = allowed;
        self
    }

    /// For data whose rows are compared by distance. Counters, and Parquet's durations, periods and
    /// categories, become identifiers. A column that may be a time stamp or a name, and a table that may be a
    /// graph, are errors. [`with_columns`](Self::with_columns) overrides all that, but not the error for a code
    /// such as −999.
    #[must_use]
    pub fn with_measurements_only(self, measurements_only: bool) -> Self {
        Self { measurements_only, refuses_codes: measurements_only, ..self }
    }

    /// Makes a code for a missing value, such as −999 far from the rest of its column, an error.
    #[must_use]
    pub fn with_codes_refused(self) -> Self {
        Self { refuses_codes: true, ..self }
    }

    /// Takes every point for a decimal point, since a certificate's fingerprint will confirm the numbers.
    #[doc(hidden)]
    #[must_use]
    pub fn with_certified(self, is_certified: bool) -> Self {
        Self { is_certified, ..self }
    }

    /// Skips empty rows even if values may be missing.
    #[doc(hidden)]
    #[must_use]
    pub fn with_empty_rows_skipped(self, skips_empty_rows: bool) -> Self {
        Self { skips_empty_rows, ..self }
    }

    /// Accepts a table that has no column of numbers.
    #[doc(hidden)]
    #[must_use]
    pub fn with_text_sufficient(self) -> Self {
        Self { text_suffices: true, ..self }
    }

    /// Names the setting `drop_incomplete` as a cure for a missing value.
    #[doc(hidden)]
    #[must_use]
    pub fn with_dropping_offered(self) -> Self {
        Self { can_drop: true, ..self }
    }

    /// What to do about a missing value.
    pub(crate) fn cure(&self) -> Message {
        let dropping =
            message![", or go on without such rows with ", Setting::new("drop_incomplete")];
        message!["fill it in", if self.can_drop { dropping.offered() } else { Message::default() }]
    }
}

/// Reads a text or Parquet table, a Matrix Market file, a `.npy` file or one array of a `.npz` file
/// (`file.npz:name` picks it).
///
/// Text is read in one pass, and only the numbers and the identifiers are kept.
///
/// # Errors
/// If the file is damaged, ambiguous or past a limit, or if a feature is not a finite number.
pub fn read_dataset(
    input: impl Into<Input>,
    options: &ReadOptions,
    cx: &Context,
) -> Result<Dataset> {
    source::read(&input.into(), cx, |source| dataset(source, options))
}

/// Reads what [`read_dataset`] does, in single precision if that holds the stored type exactly:
/// floats of up to 32 bits, integers of up to 16, and booleans. The numbers are held only once.
///
/// # Errors
/// As [`read_dataset`].
pub fn read_points(
    input: impl Into<Input>,
    options: &ReadOptions,
    cx: &Context,
) -> Result<PointTable> {
    source::read(&input.into(), cx, |source| table(source, options, Precision::Stored))
}

pub(crate) fn dataset(source: Source, options: &ReadOptions) -> Result<Dataset> {
    match table(source, options, Precision::Double)? {
        PointTable { points: PointCloud::F64(values), names, identifiers, notes, empty_rows } => {
            Ok(Dataset { values, names, identifiers, notes, empty_rows })
        }
        _ => unreachable!("double precision was asked for"),
    }
}

fn table(source: Source, options: &ReadOptions, precision: Precision) -> Result<PointTable> {
    screen::screened(as_stored(source, options, precision)?, options)
}

fn as_stored(source: Source, options: &ReadOptions, precision: Precision) -> Result<PointTable> {
    match source {
        Source::Text(bytes) => {
            let Dataset { values, names, identifiers, notes, empty_rows } =
                text::read_dataset(bytes, options)?;
            Ok(PointTable { points: values.into(), names, identifiers, notes, empty_rows })
        }
        Source::MatrixMarket(bytes) => {
            arrays::into_table(sparse::matrix_market::read_dense(bytes)?.into_dyn(), options)
        }
        Source::Parquet(file) => parquet::read(file, options, precision),
        Source::Npy(bytes) => arrays::npy_table(bytes, options, precision),
        Source::Npz(file, member) => arrays::npz_table(file, member.as_deref(), options, precision),
        Source::Memory(Contents::Points { names, copy }) => {
            from_memory(copy()?, names, options, precision)
        }
        Source::Memory(_) => Err(Error::input("it is not a table of numbers; give a dense array")),
    }
}

fn from_memory(
    points: PointCloud,
    names: Option<Vec<String>>,
    options: &ReadOptions,
    precision: Precision,
) -> Result<PointTable> {
    let width = points.view().ncols();
    if names.as_ref().is_some_and(|names| names.len() != width) {
        return Err(Error::input(format!("it has {width} columns; give one name for each")));
    }
    let columns = select(names.as_deref(), width, &options.columns)?;
    let by_position = options.clone().with_columns(columns.iter().map(usize::to_string).collect());
    let table = match points {
        PointCloud::F32(x) if precision == Precision::Stored && x.is_standard_layout() => {
            arrays::into_table(x.into_dyn(), &by_position)
        }
        PointCloud::F64(x) if x.is_standard_layout() => {
            arrays::into_table(x.into_dyn(), &by_position)
        }
        other => {
            let rows = Vec::from_iter(0..other.view().nrows());
            arrays::into_table(other.view().gather(&rows).into_dyn(), &by_position)
        }
    }?;
    let chosen = |names: Vec<String>| match columns.is_empty() {
        true => names,
        false => columns.iter().map(|&column| names[column].clone()).collect(),
    };
    Ok(PointTable { names: names.map(chosen), ..table })
}
