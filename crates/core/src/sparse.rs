use ndarray::Axis;
use rayon::prelude::*;

use crate::batch::check_shape;
use crate::{Context, Error, LinearOperator, Result, View, ViewMut};

/// Rows of a product that one task computes.
const CHUNK_ROWS: usize = 512;

/// A sparse matrix in compressed rows. Within a row the columns ascend and do not repeat.
#[derive(Debug, Clone, PartialEq)]
pub struct Csr {
    columns: usize,
    starts: Vec<usize>,
    indices: Vec<u32>,
    values: Vec<f64>,
}

impl Csr {
    /// The matrix with these `(row, column, value)` entries. Repeats add up, in the order given.
    ///
    /// # Errors
    /// If an entry lies outside the matrix, or a side is too long for `u32` indices.
    pub fn from_triplets(
        rows: usize,
        columns: usize,
        triplets: impl IntoIterator<Item = (u32, u32, f64)>,
    ) -> Result<Self> {
        if rows.max(columns) > u32::MAX as usize {
            let found = format!("{rows} × {columns}");
            let expected = format!("at most {} on each side", u32::MAX);
            return Err(Error::parameter("the size of a sparse matrix", found, expected));
        }
        let triplets: Vec<_> = triplets.into_iter().collect();
        let mut ends = vec![0; rows + 1];
        for &(i, j, _) in &triplets {
            if i as usize >= rows || j as usize >= columns {
                return Err(Error::input(format!(
                    "entry ({i}, {j}) lies outside a {rows} × {columns} matrix; indices count from 0"
                )));
            }
            ends[i as usize + 1] += 1;
        }
        for i in 0..rows {
            ends[i + 1] += ends[i];
        }
        // Filling a row moves its start to its end.
        let mut entries = vec![(0, 0.0); triplets.len()];
        for (i, j, value) in triplets {
            entries[ends[i as usize]] = (j, value);
            ends[i as usize] += 1;
        }

        let mut starts = vec![0];
        let mut indices = Vec::with_capacity(entries.len());
        let mut values = Vec::with_capacity(entries.len());
        let mut start = 0;
        for &end in &ends[..rows] {
            let row = &mut entries[start..end];
            row.sort_by_key(|entry| entry.0);
            for repeats in row.chunk_by(|a, b| a.0 == b.0) {
                indices.push(repeats[0].0);
                values.push(repeats.iter().map(|entry| entry.1).sum());
            }
            starts.push(indices.len());
            start = end;
        }
        Ok(Self { columns, starts, indices, values })
    }

    /// Rows and columns.
    pub fn shape(&self) -> (usize, usize) {
        (self.starts.len() - 1, self.columns)
    }

    /// The number of stored entries, stored zeros included.
    pub fn nnz(&self) -> usize {
        self.values.len()
    }

    /// The columns and values stored in row `i`.
    ///
    /// # Panics
    /// If there is no such row.
    #[inline]
    pub fn row(&self, i: usize) -> (&[u32], &[f64]) {
        let span = self.starts[i]..self.starts[i + 1];
        (&self.indices[span.clone()], &self.values[span])
    }
}

impl LinearOperator for Csr {
    fn shape(&self) -> (usize, usize) {
        Csr::shape(self)
    }

    fn apply(&self, x: View, mut out: ViewMut, cx: &Context) -> Result<()> {
        let ((rows, columns), width) = (Csr::shape(self), x.ncols());
        check_shape("the block that a sparse matrix multiplies", x.dim(), (columns, width))?;
        check_shape("the product", out.dim(), (rows, width))?;
        let x = x.as_standard_layout();
        let x = x.as_slice().expect("the standard layout is contiguous");
        let chunks = out.axis_chunks_iter_mut(Axis(0), CHUNK_ROWS).into_par_iter();
        chunks.enumerate().for_each(|(chunk, mut block)| {
            let mut sums = vec![0.0; width];
            for (offset, mut target) in block.rows_mut().into_iter().enumerate() {
                sums.fill(0.0);
                let (indices, values) = self.row(chunk * CHUNK_ROWS + offset);
                for (&j, value) in indices.iter().zip(values) {
                    let source = &x[j as usize * width..][..width];
                    sums.iter_mut().zip(source).for_each(|(sum, entry)| *sum += value * entry);
                }
                target.assign(&ndarray::aview1(&sums));
            }
        });
        cx.check_cancelled()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_are_sorted_and_repeats_add_up() {
        let entries = [(2, 3, 1.0), (0, 1, 2.0), (2, 0, 4.0), (2, 3, 8.0)];
        let matrix = Csr::from_triplets(3, 4, entries).unwrap();
        assert_eq!((matrix.shape(), matrix.nnz()), ((3, 4), 3));
        assert_eq!(matrix.row(0), (&[1][..], &[2.0][..]));
        assert!(matrix.row(1).0.is_empty());
        assert_eq!(matrix.row(2), (&[0, 3][..], &[4.0, 9.0][..]));
    }

    #[test]
    fn an_entry_outside_is_named() {
        let error = Csr::from_triplets(2, 3, [(1, 3, 1.0)]).unwrap_err().to_string();
        assert!(error.contains("(1, 3)"), "{error}");
        assert!(Csr::from_triplets(usize::MAX, 1, []).is_err());
    }
}
