//! Matrices that are stored entry by entry.

mod distances;
pub(crate) mod matrix_market;
pub(crate) mod scipy;
pub(crate) mod tenx;

use levelset_core::{Csr, Error, Matrix, Result};
use rayon::prelude::*;

use crate::limits;
use crate::source::damaged;
pub use distances::{read_distances, read_sparse};

/// Fails before the arrays of a compressed matrix of this `shape`, with `count` entries, are read.
pub(crate) fn check_compressed(shape: [usize; 2], count: usize) -> Result<()> {
    if count > limits::COMPRESSED_ENTRIES {
        return Err(limits::exceeded(limits::COMPRESSED_ENTRIES, "entries"));
    }
    check_entries(shape[0].max(shape[1]))?;
    limits::check_declared(shape[0].max(shape[1]), count)
}

/// The matrix that these arrays hold `by_rows`, or else by columns.
pub(crate) fn compressed(
    [rows, columns]: [usize; 2],
    by_rows: bool,
    starts: Vec<usize>,
    indices: Vec<u32>,
    values: Vec<f64>,
) -> Result<Csr> {
    let [count, length] = if by_rows { [rows, columns] } else { [columns, rows] };
    if starts.len() != count + 1 {
        return Err(damaged("\"indptr\" does not fit the shape"));
    }
    let matrix = Csr::from_compressed(length, starts, indices, values)?;
    Ok(if by_rows { matrix } else { matrix.transpose() })
}

fn check_entries(count: usize) -> Result<()> {
    if count > limits::SPARSE_ENTRIES {
        return Err(limits::exceeded(limits::SPARSE_ENTRIES, "entries, rows or columns"));
    }
    Ok(())
}

pub(crate) fn zeros(rows: usize, columns: usize) -> Result<Matrix> {
    let mut values = Vec::new();
    limits::reserve(&mut values, rows.saturating_mul(columns))?;
    values.resize(rows * columns, 0.0);
    Ok(Matrix::from_shape_vec((rows, columns), values).expect("one value per cell"))
}

/// The entries of a matrix, all inside it.
pub(crate) struct Entries {
    rows: usize,
    columns: usize,
    triplets: Vec<(u32, u32, f64)>,
}

impl Entries {
    fn new(rows: usize, columns: usize, count: usize) -> Result<Self> {
        check_entries(rows.max(columns).max(count))?;
        limits::check_declared(rows.max(columns), count)?;
        if rows == 0 || columns == 0 {
            return Err(Error::input(format!(
                "the matrix is {rows} × {columns}, but needs at least one row and one column"
            )));
        }
        Ok(Self { rows, columns, triplets: Vec::new() })
    }

    fn push(&mut self, row: usize, column: usize, value: f64) -> Result<()> {
        self.triplets.try_reserve(1).map_err(limits::out_of_memory)?;
        self.triplets.push((row as u32, column as u32, value));
        Ok(())
    }

    /// Programs disagree on whether repeats add up or replace each other.
    fn refuse_repeats(&mut self) -> Result<()> {
        let place = |&(row, column, _): &(u32, u32, f64)| (row, column);
        self.triplets.par_sort_unstable_by_key(place);
        match self.triplets.windows(2).find(|pair| place(&pair[0]) == place(&pair[1])) {
            Some(&[(row, column, _), _]) => Err(Error::input(format!(
                "row {row}, column {column} (counting from 0) is given twice; give each entry once, \
                 and only one triangle in a symmetric file"
            ))),
            _ => Ok(()),
        }
    }

    fn transposed(mut self) -> Self {
        self.triplets.iter_mut().for_each(|entry| (entry.0, entry.1) = (entry.1, entry.0));
        Self { rows: self.columns, columns: self.rows, ..self }
    }

    fn into_csr(mut self) -> Result<Csr> {
        self.refuse_repeats()?;
        let start = |row: usize| self.triplets.partition_point(|entry| (entry.0 as usize) < row);
        let starts = (0..=self.rows).map(start).collect();
        let (indices, values) = self.triplets.iter().map(|entry| (entry.1, entry.2)).unzip();
        Csr::from_compressed(self.columns, starts, indices, values)
    }
}
