//! A matrix of distances, as users keep it: sparse, square, one triangle, or SciPy's condensed vector.

use std::sync::Arc;

use levelset_core::{Context, Csr, Error, Matrix, Result};

use super::check_entries;
use crate::precision::Precision;
use crate::table::SparseTable;
use crate::{Dataset, Input, PointTable, ReadOptions, Table, source};

/// Reads a sparse matrix, such as one of precomputed distances. Stored zeros stay stored.
///
/// Of a dense table or array, which must be square, every entry is stored. One of its triangles may be
/// left empty or zero, and is then the mirror image of the other.
///
/// # Errors
/// If the file is damaged or past a limit, or if an entry is given twice or is not finite.
pub fn read_sparse(input: impl Into<Input>, cx: &Context) -> Result<Csr> {
    read_distances(input, cx).map(|table| table.points)
}

/// As [`read_sparse`], with a table's names and identifiers, and the notes on it.
pub fn read_distances(input: impl Into<Input>, cx: &Context) -> Result<PointTable<Csr>> {
    let options = ReadOptions::default().with_missing_allowed(true).with_empty_rows_skipped(true);
    source::read(&input.into(), cx, |source| {
        let may_be_oblong = matches!(source, source::Source::MatrixMarket(_));
        let table = match Table::open(source, &options, Precision::Double)?.into_sparse() {
            Ok(SparseTable { matrix, names, identifiers }) => {
                PointTable::new(Arc::unwrap_or_clone(matrix), names, identifiers, Vec::new())
            }
            Err(dense) => of_dense(dense.into_dataset(&options)?, may_be_oblong)?,
        };
        match table.points.find(|value| !value.is_finite()) {
            None => Ok(table),
            Some((row, column, value)) => Err(Error::input(format!(
                "row {row}, column {column} (counting from 0) is {value}; correct it, or leave that \
                 entry out of a sparse file"
            ))),
        }
    })
}

fn of_dense(
    Dataset { values, mut names, identifiers, mut notes, .. }: Dataset,
    may_be_oblong: bool,
) -> Result<PointTable<Csr>> {
    let (rows, columns) = values.dim();
    // A vector of n(n − 1)/2 lists the upper triangle, row by row.
    let side = (1 + 8 * rows).isqrt().div_ceil(2);
    let matrix = if columns == 1
        && rows > 1
        && identifiers.is_empty()
        && side * (side - 1) == 2 * rows
    {
        notes.push(format!("read the {rows} numbers as the distances between {side} rows, in the order of SciPy's pdist"));
        names = None;
        mirrored(side, |i, j| values[[i * side - i * (i + 1) / 2 + j - i - 1, 0]], |_| 0.0)
    } else if rows != columns && may_be_oblong {
        every_entry((rows, columns), |i, j| values[[i, j]])
    } else if rows != columns {
        return Err(Error::input(format!(
            "it has {rows} rows and {columns} columns of numbers, but must be square; leave a \
             column of row names unnamed, and save a sparse matrix as Matrix Market or with \
             scipy.sparse.save_npz"
        )));
    } else {
        square(&values, &mut notes)
    };
    Ok(PointTable::new(matrix?, names, identifiers, notes))
}

fn square(values: &Matrix, notes: &mut Vec<String>) -> Result<Csr> {
    let n = values.nrows();
    let is_blank = |value: &f64| value.is_nan() || *value == 0.0;
    let upper_is_blank =
        |x: ndarray::ArrayView2<f64>| (0..n).all(|i| x.row(i).iter().skip(i + 1).all(is_blank));
    let diagonal = |i: usize| Some(values[[i, i]]).filter(|value| !value.is_nan()).unwrap_or(0.0);
    let (name, filled) = match (upper_is_blank(values.view()), upper_is_blank(values.t())) {
        (true, false) => ("lower", values.t()),
        (false, true) => ("upper", values.view()),
        _ => return every_entry((n, n), |i, j| if i == j { diagonal(i) } else { values[[i, j]] }),
    };
    notes.push(format!("only the {name} triangle is filled, and the other was taken to mirror it"));
    mirrored(n, |i, j| filled[[i, j]], diagonal)
}

/// `upper(i, j)` is asked only for `i < j`.
fn mirrored(
    n: usize,
    upper: impl Fn(usize, usize) -> f64 + Sync,
    diagonal: impl Fn(usize) -> f64 + Sync,
) -> Result<Csr> {
    every_entry((n, n), |i, j| if i == j { diagonal(i) } else { upper(i.min(j), i.max(j)) })
}

fn every_entry(
    (rows, columns): (usize, usize),
    entry: impl Fn(usize, usize) -> f64 + Sync,
) -> Result<Csr> {
    check_entries(rows.saturating_mul(columns))?;
    Csr::from_rows(rows, columns, |i, entries| {
        entries.extend((0..columns).map(|j| (j as u32, entry(i, j))))
    })
}
