//! The rows that a job runs on, and their places in the file.
//!
//! A job reads its files whole, drops the rows that have a gap in any of them, and computes on the
//! rest. Whatever it writes or says is then put back in the file's numbering.

mod edges;
mod errors;
mod matching;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use levelset_core::{
    Csr, Error, Features, Matrix, PointCloud, Points, Result, Setting, View, message, with_points,
};
use ndarray::{Array, Array2, Axis, RemoveAxis};
use rayon::prelude::*;

pub use edges::Edges;
pub use errors::{missing, with_gap_named};

use crate::{Dataset, EmptyRows, OutputFile, ReadOptions, TextColumn};

/// The dropped rows that a note lists.
const LISTED: usize = 5;
/// The label of a row that is in no cluster, as DBSCAN gives it.
pub const NOISE: &str = "-1";

/// How a job reads the `columns` of its data.
pub fn data_options(columns: &[String], drop_incomplete: bool) -> ReadOptions {
    let options = ReadOptions::default().with_columns(columns.to_vec());
    options.with_dropping_offered().with_missing_allowed(drop_incomplete)
}

/// How it reads those of a table that goes with the data.
pub fn side_options(columns: &[String]) -> ReadOptions {
    data_options(columns, true).with_empty_rows_skipped(true)
}

/// The notes on a file that is not the data, each with the file's name.
pub fn notes_on(path: &Path, notes: &[String]) -> Vec<String> {
    notes.iter().map(|note| format!("{}: {note}", path.display())).collect()
}

/// The rows that have a NaN.
pub fn incomplete(x: Points) -> Vec<usize> {
    with_points!(x, x => {
        let rows = x.axis_iter(Axis(0)).into_par_iter();
        rows.positions(|row| row.iter().any(|value| value.is_nan())).collect()
    })
}

/// All the rows of a data file, and which of them are dropped.
#[derive(Debug, Clone, Default)]
pub struct Rows {
    path: PathBuf,
    total: usize,
    /// The columns that name the rows, with a cell for every row, dropped or not.
    pub identifiers: Vec<TextColumn>,
    /// The one copy of those that all the tables share.
    written_identifiers: OnceLock<Arc<[TextColumn]>>,
    empty: EmptyRows,
    /// A gap drops its row, where otherwise it is an error.
    pub drops: bool,
    /// Ascending.
    dropped: Vec<usize>,
    /// Those of them that are complete, but labelled as noise. Ascending.
    noise: Vec<usize>,
}

impl Rows {
    /// The `total` rows of the file at `path`, all kept so far. If it `drops`, a gap will drop its row.
    pub fn new(path: &Path, total: usize, drops: bool) -> Self {
        Self { path: path.to_owned(), total, drops, ..Self::default() }
    }

    /// Adds the table's identifier columns, and the places of its empty rows.
    #[must_use]
    pub fn with_table(self, identifiers: Vec<TextColumn>, empty: EmptyRows) -> Self {
        Self { identifiers, empty, ..self }
    }

    /// The rows of `data`, whose identifiers it takes. If it `drops` any, the incomplete ones go.
    pub fn of(path: &Path, data: &mut Dataset, drops: bool) -> Result<Self> {
        let mut rows = Self::new(path, data.values.nrows(), drops)
            .with_table(std::mem::take(&mut data.identifiers), data.empty_rows.clone());
        rows.drop_incomplete(data.values.view().into(), data.names.as_deref())?;
        Ok(rows)
    }

    /// Only which rows are dropped.
    pub fn numbering(&self) -> Self {
        Self { total: self.total, dropped: self.dropped.clone(), ..Self::default() }
    }

    /// The file's name, for messages.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// How many rows the file has.
    pub fn total(&self) -> usize {
        self.total
    }

    /// The dropped rows, ascending.
    pub fn dropped(&self) -> &[usize] {
        &self.dropped
    }

    /// The rows that were set aside as noise, ascending.
    pub fn noise(&self) -> &[usize] {
        &self.noise
    }

    /// The dropped rows that are not noise.
    pub fn incomplete(&self) -> Vec<usize> {
        self.dropped.iter().copied().filter(|row| self.noise.binary_search(row).is_err()).collect()
    }

    /// Drops these ascending rows, which keep their label.
    pub fn set_noise_aside(&mut self, noise: &[usize]) -> Result<()> {
        self.noise = noise.to_vec();
        self.drop_rows(noise.iter().copied())
    }

    /// Whether the file's `row` is kept.
    pub fn is_kept(&self, row: usize) -> bool {
        self.dropped.binary_search(&row).is_err()
    }

    /// The file's numbers for the rows that are kept.
    pub fn kept(&self) -> impl Iterator<Item = usize> {
        (0..self.total).filter(|&row| self.is_kept(row))
    }

    /// Drops these rows too. It fails if none is left.
    pub fn drop_rows(&mut self, rows: impl IntoIterator<Item = usize>) -> Result<()> {
        self.dropped.extend(rows);
        self.dropped.sort_unstable();
        self.dropped.dedup();
        if self.dropped.len() < self.total {
            return Ok(());
        }
        let cure = message![", with ", Setting::new("columns")].offered();
        let fault = message![
            "every row lacks a value, here or in a file that goes with it; leave out the columns that are mostly empty",
            cure
        ];
        Err(Error::input(fault).within(self.path.display()))
    }

    /// Drops the rows in which `x` has a NaN, if any are to be dropped.
    pub fn drop_incomplete(&mut self, x: Points, names: Option<&[String]>) -> Result<()> {
        let gaps = if self.drops { incomplete(x) } else { Vec::new() };
        let is_empty = |&at: &usize| with_points!(x, x => x.column(at).iter().all(|v| v.is_nan()));
        if gaps.len() == self.total
            && let Some(at) = (0..x.ncols()).find(is_empty)
        {
            let name = names.map_or_else(|| at.to_string(), |names| names[at].clone());
            let cure = message![", or leave it out with ", Setting::new("columns")].offered();
            let fault = message!["column {name:?} has no values; delete it", cure];
            return Err(Error::input(fault).within(self.path.display()));
        }
        self.drop_rows(gaps)
    }

    /// Drops the rows in which `values`, read from `path`, has a NaN, or else fails at the first.
    /// Columns without `names` go by position.
    pub fn require_all(&mut self, path: &Path, values: View, names: &[String]) -> Result<()> {
        let gaps = incomplete(values.into());
        let Some(&row) = gaps.first().filter(|_| !self.drops) else { return self.drop_rows(gaps) };
        let column = values.row(row).iter().take_while(|value| !value.is_nan()).count();
        Err(missing(path, row, names.get(column).unwrap_or(&column.to_string()), ""))
    }

    /// `x` without the dropped rows. It is not copied.
    pub fn keep<T: Copy>(&self, x: Array2<T>) -> Array2<T> {
        if self.dropped.is_empty() {
            return x;
        }
        let shape = (self.total - self.dropped.len(), x.ncols());
        let x = if x.is_standard_layout() { x } else { x.as_standard_layout().into_owned() };
        let (mut values, offset) = x.into_raw_vec_and_offset();
        for (place, row) in self.kept().enumerate() {
            let start = offset.unwrap_or(0) + row * shape.1;
            values.copy_within(start..start + shape.1, place * shape.1);
        }
        values.truncate(shape.0 * shape.1);
        Array2::from_shape_vec(shape, values).expect("one value per cell")
    }

    /// `points` without the dropped rows.
    pub fn keep_points(&self, points: PointCloud) -> PointCloud {
        match points {
            PointCloud::F32(x) => self.keep(x).into(),
            PointCloud::F64(x) => self.keep(x).into(),
            other => other.view().select(&Vec::from_iter(self.kept())),
        }
    }

    /// As [`drop_incomplete`](Self::drop_incomplete), for rows that may be sparse.
    pub fn drop_incomplete_in(&mut self, x: &Features, names: Option<&[String]>) -> Result<()> {
        match x {
            Features::Dense(cloud) => self.drop_incomplete(cloud.view(), names),
            Features::Sparse(_) if !self.drops => Ok(()),
            Features::Sparse(x) => self
                .drop_rows((0..x.shape().0).filter(|&i| x.row(i).1.iter().any(|own| own.is_nan()))),
        }
    }

    /// `x` without the dropped rows.
    pub fn keep_features(&self, x: Features) -> Result<Features> {
        match x {
            Features::Dense(cloud) => Ok(self.keep_points(cloud).into()),
            Features::Sparse(_) if self.dropped.is_empty() => Ok(x),
            Features::Sparse(x) => {
                let kept: Vec<usize> = self.kept().collect();
                let row = |i: usize, entries: &mut Vec<_>| {
                    entries.extend(x.entries(kept[i]).map(|(j, value)| (j as u32, value)))
                };
                Ok(Csr::from_rows(kept.len(), x.shape().1, row)?.into())
            }
        }
    }

    /// One of the `cells` for each kept row.
    pub fn keep_cells<T>(&self, mut cells: Vec<T>) -> Vec<T> {
        let mut kept = (0..).map(|row| self.is_kept(row));
        cells.retain(|_| kept.next() == Some(true));
        cells
    }

    /// The file's number for the kept row at `place`.
    pub fn in_file(&self, place: usize) -> usize {
        // `dropped[k] - k` rows are kept above the k-th dropped one.
        let (mut low, mut high) = (0, self.dropped.len());
        while low < high {
            let k = low.midpoint(high);
            if self.dropped[k] - k <= place { low = k + 1 } else { high = k }
        }
        place.saturating_add(low)
    }

    /// The inverse of [`in_file`](Self::in_file).
    pub fn among_kept(&self, row: usize) -> usize {
        row - self.dropped.partition_point(|&dropped| dropped < row)
    }

    /// Replaces `places` among the kept rows by the file's numbers.
    pub fn renumber(&self, places: &mut [usize]) {
        places.iter_mut().for_each(|place| *place = self.in_file(*place));
    }

    /// Says how many rows were dropped, if any were.
    pub fn note(&self) -> Option<String> {
        let incomplete = self.incomplete();
        let (count, total) = (incomplete.len(), self.total);
        let listed: Vec<String> = incomplete.iter().take(LISTED).map(usize::to_string).collect();
        let more = if count > LISTED { ", …" } else { "" };
        (count > 0).then(|| {
            format!(
                "Dropped {count} of the {total} rows as incomplete (counting from 0): {}{more}.",
                listed.join(", ")
            )
        })
    }

    /// The `values` of the kept rows, with NaN for the others.
    pub fn spread<D: RemoveAxis>(&self, values: Array<f64, D>) -> Array<f64, D> {
        if self.dropped.is_empty() {
            return values;
        }
        let mut shape = values.raw_dim();
        shape[0] = self.total;
        let mut all = Array::from_elem(shape, f64::NAN);
        for (row, own) in self.kept().zip(values.outer_iter()) {
            all.index_axis_mut(Axis(0), row).assign(&own);
        }
        all
    }

    /// The `values` of the kept rows, as a table with every row and its identifiers.
    pub fn table(&self, names: impl IntoIterator<Item: ToString>, values: Matrix) -> OutputFile {
        OutputFile::Table {
            identifiers: self
                .written_identifiers
                .get_or_init(|| self.identifiers.as_slice().into())
                .clone(),
            names: names.into_iter().map(|name| name.to_string()).collect(),
            values: self.spread(values),
        }
    }

    /// The same for labels. Written `as_array`, it holds their `names` if those are numbers, and otherwise the labels.
    pub fn labels(&self, labels: &[u32], names: &[String], as_array: bool) -> OutputFile {
        let names = [names, &[NOISE.to_owned()]].concat();
        let label = |row| match self.is_kept(row) {
            true => Some(labels[self.among_kept(row)] as usize),
            false => self.noise.binary_search(&row).is_ok().then_some(names.len() - 1),
        };
        let labels = (0..self.total).map(label);
        if as_array {
            let numbers: Option<Vec<f64>> = names.iter().map(|name| name.parse().ok()).collect();
            let value = |label: usize| numbers.as_ref().map_or(label as f64, |all| all[label]);
            let values = ndarray::Array1::from_iter(labels.map(|own| own.map_or(f64::NAN, value)));
            return OutputFile::npy(values.into_dyn());
        }
        let cells = labels.map(|own| own.map_or_else(String::new, |label| names[label].clone()));
        let mut columns = self.identifiers.clone();
        columns.push(TextColumn::new("label", cells.collect()));
        OutputFile::Table {
            identifiers: columns.into(),
            names: Vec::new(),
            values: Matrix::zeros((self.total, 0)),
        }
    }
}

#[cfg(test)]
mod tests {
    use levelset_core::{Row, message};

    use super::*;

    #[test]
    fn kept_rows_get_their_numbers_in_the_file_back() {
        let mut rows = Rows::new(Path::new("data.csv"), 8, true);
        rows.drop_rows([4, 0, 3, 7]).unwrap();
        assert_eq!([0, 1, 2, 3].map(|place| rows.in_file(place)), [1, 2, 5, 6]);
        assert_eq!([1, 2, 5, 6].map(|row| rows.among_kept(row)), [0, 1, 2, 3]);
        let x = Matrix::from_shape_fn((8, 2), |(row, _)| row as f64);
        assert_eq!(rows.keep(x).column(1).to_vec(), [1.0, 2.0, 5.0, 6.0]);
        let error = message!["rows ", Row(0), " and ", Row(2), " of 3 clash in 'seat row 3 price'"];
        let error = Error::input(error).within("row 1");
        assert_eq!(
            rows.renumbered(error).to_string(),
            "row 1: rows 1 and 5 of 3 clash in 'seat row 3 price'"
        );
    }
}
