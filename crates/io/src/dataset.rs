use derive_setters::Setters;
use levelset_core::{Context, Features, Matrix, Message, PointCloud, Result, Setting, message};
use ndarray::Axis;

use crate::precision::Precision;
use crate::source;
use crate::{Categories, EmptyRows, Input, Table};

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
    /// If the features are whole arrays side by side: each one's name, and the shape of one row of it.
    pub arrays: Vec<(String, Vec<usize>)>,
    #[doc(hidden)]
    pub empty_rows: EmptyRows,
    /// The columns that `FILE:MEMBER` chose. Other identifiers are there only to match the rows.
    pub picked: Vec<String>,
}

impl Dataset {
    /// Drops the named features that `is_kept` refuses. The layout need not stay standard.
    #[doc(hidden)]
    pub fn retain_features(&mut self, is_kept: impl Fn(&str) -> bool) {
        let Some(names) = &mut self.names else { return };
        let kept: Vec<usize> = (0..names.len()).filter(|&at| is_kept(&names[at])).collect();
        self.values = self.values.select(Axis(1), &kept);
        names.retain(|name| is_kept(name));
        self.arrays.clear();
    }
}

/// A [`Dataset`] whose numbers keep the precision that they were stored in. As [`Features`], they may be sparse.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct PointTable<P = PointCloud> {
    /// The features, in standard layout, with at least one row and one column.
    pub points: P,
    /// As [`Dataset::names`].
    pub names: Option<Vec<String>>,
    /// As [`Dataset::identifiers`].
    pub identifiers: Vec<TextColumn>,
    /// As [`Dataset::notes`].
    pub notes: Vec<String>,
    /// As [`Dataset::arrays`].
    pub arrays: Vec<(String, Vec<usize>)>,
    #[doc(hidden)]
    pub empty_rows: EmptyRows,
    /// The categorical columns that were asked for. Their indicators are the last features.
    pub categories: Vec<Categories>,
    /// For the log of a simulation, whose rows are in order of time: each periodic column, with its period.
    pub periods: Option<Vec<(String, f64)>>,
}

impl<P> PointTable<P> {
    pub(crate) fn new(
        points: P,
        names: Option<Vec<String>>,
        identifiers: Vec<TextColumn>,
        notes: Vec<String>,
    ) -> Self {
        let (arrays, empty_rows, categories, periods) = Default::default();
        Self { points, names, identifiers, notes, arrays, empty_rows, categories, periods }
    }

    /// The same table, with its numbers in another form.
    pub fn map<Q>(self, convert: impl FnOnce(P) -> Q) -> PointTable<Q> {
        let Self { points, names, identifiers, notes, arrays, empty_rows, categories, periods } =
            self;
        PointTable {
            points: convert(points),
            names,
            identifiers,
            notes,
            arrays,
            empty_rows,
            categories,
            periods,
        }
    }
}

impl From<PointTable<Features>> for Dataset {
    fn from(table: PointTable<Features>) -> Self {
        let PointTable { points, names, identifiers, notes, arrays, empty_rows, .. } = table;
        let values = points.into_matrix();
        Self { values, names, identifiers, notes, arrays, empty_rows, picked: Vec::new() }
    }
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

    /// A NaN becomes an empty cell.
    pub(crate) fn of_numbers(name: impl Into<String>, values: impl Iterator<Item = f64>) -> Self {
        let cell = |value: f64| if value.is_nan() { String::new() } else { value.to_string() };
        Self::new(name, values.map(cell).collect())
    }
}

/// Settings of [`read_dataset`], [`read_points`] and [`read_features`].
#[derive(Debug, Clone, Default, Setters)]
#[non_exhaustive]
#[setters(prefix = "with_")]
pub struct ReadOptions {
    /// Takes these columns as the features, in this order; an empty list takes all numeric ones.
    ///
    /// Names match as in [`find_name`](levelset_core::find_name). Columns without names go by their
    /// position in the file, from 0.
    pub(crate) columns: Vec<String>,
    /// Of a `.npz` file that has arrays for all these names, takes those side by side. The array `v` gives the
    /// columns `v_0`, `v_1` and so on, and is also found by their names.
    pub(crate) arrays: Vec<String>,
    /// Reads an empty cell, `NA`, `NaN` and the like as NaN, where otherwise they are errors.
    ///
    /// A row of empty cells above the last data row is then a row of NaN, so that later rows keep
    /// their numbers.
    pub(crate) missing_allowed: bool,
    /// Makes each of these columns a feature for each of its categories: 1 in that category, and otherwise 0.
    pub(crate) categories: Vec<Categories>,
    /// Lets [`read_features`] leave a sparse matrix sparse.
    pub(crate) sparse_kept: bool,
    /// Makes [`read_features`] give double precision, whatever was stored.
    #[setters(bool)]
    pub(crate) double_precision: bool,
    #[setters(skip)]
    pub(crate) measurements_only: bool,
    /// Makes a code for a missing value, such as −999 far from the rest of its column, an error.
    #[setters(bool)]
    pub(crate) codes_refused: bool,
    /// Takes every point for a decimal point, since a certificate's fingerprint will confirm the numbers.
    #[doc(hidden)]
    pub(crate) certified: bool,
    /// Skips empty rows even if values may be missing.
    #[doc(hidden)]
    pub(crate) empty_rows_skipped: bool,
    /// Accepts a table that has no column of numbers.
    #[doc(hidden)]
    #[setters(bool)]
    pub(crate) text_sufficient: bool,
    /// Names the setting `drop_incomplete` as a cure for a missing value.
    #[doc(hidden)]
    #[setters(bool)]
    dropping_offered: bool,
}

impl ReadOptions {
    /// For data whose rows are compared by distance. Counters, and Parquet's durations, periods and
    /// categories, become identifiers. A column that may be a time stamp or a name, and a table that may be a
    /// graph, are errors. [`with_columns`](Self::with_columns) overrides all that, but not the error for a code
    /// such as −999.
    #[must_use]
    pub fn with_measurements_only(self, measurements_only: bool) -> Self {
        Self { measurements_only, codes_refused: measurements_only, ..self }
    }

    /// Whether the column with this name, or without a header at this position, is categorical.
    pub(crate) fn is_categorical(&self, name: &str) -> bool {
        self.categories.iter().any(|own| own.is_of(name))
    }

    /// What to do about a `value` that is NaN or infinite.
    pub(crate) fn cure_for(&self, value: f64) -> Message {
        if value.is_nan() { self.cure() } else { "correct it or remove the row".into() }
    }

    /// What to do about a missing value.
    pub(crate) fn cure(&self) -> Message {
        let dropping =
            message![", or go on without such rows with ", Setting::new("drop_incomplete")];
        message![
            "fill it in",
            if self.dropping_offered { dropping.offered() } else { Message::default() }
        ]
    }
}

/// Reads a table or a matrix in any of the formats of `docs/files.md`. `FILE:MEMBER` picks a part.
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
    source::read(&input.into(), cx, |source| {
        Table::open(source, options, Precision::Double)?.into_dataset(options)
    })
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
    Ok(read_features(input, options, cx)?.map(Features::into_cloud))
}

/// Reads what [`read_points`] does. With [`ReadOptions::with_sparse_kept`], a sparse matrix stays sparse.
///
/// # Errors
/// As [`read_dataset`].
pub fn read_features(
    input: impl Into<Input>,
    options: &ReadOptions,
    cx: &Context,
) -> Result<PointTable<Features>> {
    let precision = if options.double_precision { Precision::Double } else { Precision::Stored };
    source::read(&input.into(), cx, |source| {
        Table::open(source, options, precision)?.into_features(options, precision)
    })
}
