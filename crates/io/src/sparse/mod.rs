//! Matrices that are stored entry by entry.

pub(crate) mod matrix_market;
pub(crate) mod scipy;

use levelset_core::{Context, Csr, Error, Matrix, Result};
use rayon::prelude::*;

use crate::arrays::Archive;
use crate::source::{self, Source};
use crate::{Input, ReadOptions, dataset, limits};

/// Reads a sparse matrix, such as one of precomputed distances. Stored zeros stay stored.
///
/// The file is in Matrix Market form or from `scipy.sparse.save_npz`; or it is a square table or
/// array that [`read_dataset`](crate::read_dataset) takes, and then every entry is stored.
///
/// # Errors
/// If the file is damaged or past a limit, or if an entry is given twice or is not finite.
pub fn read_sparse(input: impl Into<Input>, cx: &Context) -> Result<Csr> {
    read_sparse_table(input, cx).map(|read| read.0)
}

/// As [`read_sparse`], with a table's identifiers and the notes on it.
pub fn read_sparse_table(
    input: impl Into<Input>,
    cx: &Context,
) -> Result<(Csr, Vec<crate::TextColumn>, Vec<String>)> {
    let bare = |matrix| (matrix, Vec::new(), Vec::new());
    source::read(&input.into(), cx, |source| {
        match source {
            Source::MatrixMarket(text) => return matrix_market::read_sparse(text).map(bare),
            Source::Memory(crate::Contents::Sparse(matrix)) => return Ok(bare(matrix)),
            Source::Npz(ref file, None) => {
                let mut archive = Archive::open(file.try_clone().map_err(source::unreadable)?)?;
                if let Some(entries) = scipy::read(&mut archive)? {
                    return entries.into_csr().map(bare);
                }
            }
            _ => {}
        }
        let crate::Dataset { values, identifiers, notes, .. } =
            dataset::dataset(source, &ReadOptions::default())?;
        let (rows, columns) = values.dim();
        if rows != columns {
            return Err(Error::input(format!(
                "it has {rows} rows and {columns} columns of numbers, but must be square; leave a \
                 column of row names unnamed, and save a sparse matrix as Matrix Market or with \
                 scipy.sparse.save_npz"
            )));
        }
        Ok((every_entry(&values)?, identifiers, notes))
    })
}

fn every_entry(values: &Matrix) -> Result<Csr> {
    check_entries(values.len())?;
    if let Some((row, column)) = levelset_core::batch::first_non_finite(values.view()) {
        return Err(not_finite(row, column, values[[row, column]]));
    }
    Csr::from_rows(values.nrows(), values.ncols(), |i, entries| {
        entries.extend((0..).zip(values.row(i).iter().copied()));
    })
}

fn check_entries(count: usize) -> Result<()> {
    if count > limits::SPARSE_ENTRIES {
        return Err(limits::exceeded(limits::SPARSE_ENTRIES, "entries, rows or columns"));
    }
    Ok(())
}

fn not_finite(row: usize, column: usize, value: f64) -> Error {
    Error::input(format!(
        "row {row}, column {column} (counting from 0) is {value}; correct it, or leave that entry \
         out of a sparse file"
    ))
}

fn zeros(rows: usize, columns: usize) -> Result<Matrix> {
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

    fn into_csr(mut self) -> Result<Csr> {
        self.refuse_repeats()?;
        if let Some(&(row, column, value)) = self.triplets.iter().find(|entry| !entry.2.is_finite())
        {
            return Err(not_finite(row as usize, column as usize, value));
        }
        Csr::from_triplets(self.rows, self.columns, self.triplets)
    }

    pub(crate) fn into_dense(mut self) -> Result<Matrix> {
        let mut values = zeros(self.rows, self.columns)?;
        self.refuse_repeats()?;
        for (row, column, value) in self.triplets {
            values[[row as usize, column as usize]] = value;
        }
        Ok(values)
    }
}
