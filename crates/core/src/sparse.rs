use ndarray::Axis;
use rayon::prelude::*;

use crate::batch::check_shape;
use crate::simd::vectorised;
use crate::{Context, Error, LinearOperator, Matrix, Result, View, ViewMut};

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

fn check_size(rows: usize, columns: usize) -> Result<()> {
    if rows.max(columns) <= u32::MAX as usize {
        return Ok(());
    }
    let expected = format!("at most {} on each side", u32::MAX);
    Err(Error::parameter("the size of a sparse matrix", format!("{rows} × {columns}"), expected))
}

fn outside(i: usize, j: u32, rows: usize, columns: usize) -> Error {
    Error::input(format!(
        "entry ({i}, {j}) lies outside a {rows} × {columns} matrix; indices count from 0"
    ))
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
        check_size(rows, columns)?;
        let triplets: Vec<_> = triplets.into_iter().collect();
        let mut ends = vec![0; rows + 1];
        for &(i, j, _) in &triplets {
            if i as usize >= rows || j as usize >= columns {
                return Err(outside(i as usize, j, rows, columns));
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

        let (mut matrix, mut start) = (Self::without_rows(columns), 0);
        for &end in &ends[..rows] {
            matrix.push_row(&mut entries[start..end]);
            start = end;
        }
        Ok(matrix)
    }

    /// The matrix whose row `i` holds the `(column, value)` entries that `fill(i, entries)` pushes, in
    /// any order. Repeats add up, in the order given. Rows are filled in parallel.
    ///
    /// # Errors
    /// As [`from_triplets`](Self::from_triplets).
    pub fn from_rows(
        rows: usize,
        columns: usize,
        fill: impl Fn(usize, &mut Vec<(u32, f64)>) + Sync,
    ) -> Result<Self> {
        check_size(rows, columns)?;
        let chunk = |first: usize| {
            let (mut chunk, mut entries) = (Self::without_rows(columns), Vec::new());
            for i in first..rows.min(first + CHUNK_ROWS) {
                entries.clear();
                fill(i, &mut entries);
                chunk.push_row(&mut entries);
                if let Some(&(j, _)) = entries.last().filter(|last| last.0 as usize >= columns) {
                    return Err(outside(i, j, rows, columns));
                }
            }
            Ok(chunk)
        };
        // A batch at a time, so that the matrix is never held twice.
        let mut matrix = Self::without_rows(columns);
        let firsts: Vec<usize> = (0..rows).step_by(CHUNK_ROWS).collect();
        for batch in firsts.chunks(64) {
            for chunk in batch.par_iter().map(|&first| chunk(first)).collect::<Vec<_>>() {
                let (chunk, before) = (chunk?, matrix.nnz());
                matrix.starts.extend(chunk.starts[1..].iter().map(|end| before + end));
                matrix.indices.extend(chunk.indices);
                matrix.values.extend(chunk.values);
            }
        }
        Ok(matrix)
    }

    /// The matrix whose row `i` has the columns and values from `starts[i]` to `starts[i + 1]`, in any order.
    /// The arrays are not copied.
    ///
    /// # Errors
    /// If the arrays do not fit each other, or an entry lies outside the matrix or is given twice.
    pub fn from_compressed(
        columns: usize,
        starts: Vec<usize>,
        mut indices: Vec<u32>,
        mut values: Vec<f64>,
    ) -> Result<Self> {
        let ends = (starts.first().copied(), starts.last().copied());
        if ends != (Some(0), Some(values.len()))
            || indices.len() != values.len()
            || !starts.is_sorted()
        {
            return Err(Error::input("\"indptr\" does not rise from 0 to the number of entries"));
        }
        let rows = starts.len() - 1;
        check_size(rows, columns)?;
        for (i, span) in starts.windows(2).enumerate() {
            let (indices, values) = (&mut indices[span[0]..span[1]], &mut values[span[0]..span[1]]);
            if !indices.is_sorted_by(|a, b| a < b) {
                let mut entries: Vec<_> =
                    indices.iter().copied().zip(values.iter().copied()).collect();
                entries.sort_unstable_by_key(|entry| entry.0);
                if let Some(pair) = entries.windows(2).find(|pair| pair[0].0 == pair[1].0) {
                    return Err(Error::input(format!(
                        "entry ({i}, {}) is given twice; give each entry once",
                        pair[0].0
                    )));
                }
                entries
                    .into_iter()
                    .enumerate()
                    .for_each(|(at, own)| (indices[at], values[at]) = own);
            }
            if let Some(&j) = indices.last().filter(|&&j| j as usize >= columns) {
                return Err(outside(i, j, rows, columns));
            }
        }
        Ok(Self { columns, starts, indices, values })
    }

    /// The row, column and value of the first stored entry that passes `test`.
    pub fn find(&self, test: impl Fn(f64) -> bool + Sync) -> Option<(usize, usize, f64)> {
        (0..self.shape().0).into_par_iter().find_map_first(|i| {
            self.entries(i).find(|entry| test(entry.1)).map(|(j, value)| (i, j, value))
        })
    }

    fn without_rows(columns: usize) -> Self {
        Self { columns, starts: vec![0], indices: Vec::new(), values: Vec::new() }
    }

    fn push_row(&mut self, entries: &mut [(u32, f64)]) {
        entries.sort_by_key(|entry| entry.0);
        for repeats in entries.chunk_by(|a, b| a.0 == b.0) {
            self.indices.push(repeats[0].0);
            self.values.push(repeats.iter().map(|entry| entry.1).sum());
        }
        self.starts.push(self.indices.len());
    }

    /// Replaces each stored value by `map(row, column, value)`, in parallel.
    #[must_use]
    pub fn map(mut self, map: impl Fn(usize, usize, f64) -> f64 + Sync) -> Self {
        let (starts, indices, rows) = (&self.starts, &self.indices, self.starts.len() - 1);
        let mut rest = &mut self.values[..];
        let chunks = (0..rows).step_by(CHUNK_ROWS).map(|first| {
            let span = first..rows.min(first + CHUNK_ROWS);
            let values = rest.split_off_mut(..starts[span.end] - starts[first]);
            (span, values.expect("the rows cover the values"))
        });
        chunks.collect::<Vec<_>>().into_par_iter().for_each(|(span, values)| {
            let places =
                span.flat_map(|i| indices[starts[i]..starts[i + 1]].iter().map(move |&j| (i, j)));
            places.zip(values).for_each(|((i, j), value)| *value = map(i, j as usize, *value));
        });
        self
    }

    /// The transpose.
    #[must_use]
    pub fn transpose(&self) -> Self {
        let rows = self.shape().0;
        let mut starts = vec![0; self.columns + 1];
        self.indices.iter().for_each(|&j| starts[j as usize + 1] += 1);
        (0..self.columns).for_each(|j| starts[j + 1] += starts[j]);
        let mut next = starts.clone();
        let (mut indices, mut values) = (vec![0; self.nnz()], vec![0.0; self.nnz()]);
        for i in 0..rows {
            for (j, value) in self.entries(i) {
                (indices[next[j]], values[next[j]]) = (i as u32, value);
                next[j] += 1;
            }
        }
        Self { columns: rows, starts, indices, values }
    }

    /// The `(column, value)` pairs stored in row `i`.
    ///
    /// # Panics
    /// If there is no such row.
    #[inline]
    pub fn entries(&self, i: usize) -> impl ExactSizeIterator<Item = (usize, f64)> + Clone + '_ {
        let (indices, values) = self.row(i);
        indices.iter().zip(values).map(|(&j, &value)| (j as usize, value))
    }

    /// The entry in row `i` and column `j`, if it is stored.
    ///
    /// # Panics
    /// If there is no such row.
    #[inline]
    pub fn get(&self, i: usize, j: usize) -> Option<f64> {
        let (indices, values) = self.row(i);
        indices.binary_search(&u32::try_from(j).ok()?).ok().map(|at| values[at])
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

    /// The rows of a product from `first` on, in strips of columns whose sums fit in registers.
    fn multiply_rows(&self, first: usize, x: &[f64], width: usize, out: &mut [f64]) {
        let mut done = 0;
        while done < width {
            let (x, out) = (x.get(done..).unwrap_or_default(), &mut out[done..]);
            done += match width - done {
                1 => self.multiply_strip::<1>(first, x, width, out),
                2 => self.multiply_strip::<2>(first, x, width, out),
                3 => self.multiply_strip::<3>(first, x, width, out),
                4..8 => self.multiply_strip::<4>(first, x, width, out),
                8..12 => self.multiply_strip::<8>(first, x, width, out),
                12..16 => self.multiply_strip::<12>(first, x, width, out),
                _ => self.multiply_strip::<16>(first, x, width, out),
            };
        }
    }

    /// Does `W` columns, and returns `W`.
    fn multiply_strip<const W: usize>(
        &self,
        first: usize,
        x: &[f64],
        stride: usize,
        out: &mut [f64],
    ) -> usize {
        vectorised(
            #[inline(always)]
            move || {
                for (i, target) in (first..).zip(out.chunks_mut(stride)) {
                    let mut sums = [0.0; W];
                    for (j, value) in self.entries(i) {
                        let source = &x[j * stride..j * stride + W];
                        for lane in 0..W {
                            sums[lane] += value * source[lane];
                        }
                    }
                    target[..W].copy_from_slice(&sums);
                }
            },
        );
        W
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
            let first = chunk * CHUNK_ROWS;
            if let Some(block) = block.as_slice_mut() {
                return self.multiply_rows(first, x, width, block);
            }
            let mut packed = Matrix::zeros(block.dim());
            self.multiply_rows(first, x, width, packed.as_slice_mut().expect("it is new"));
            block.assign(&packed);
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
    fn rows_triplets_and_the_transpose_agree() {
        let (rows, entry) = (40_000, |i: usize, k: usize| ((i * k % 7) as u32, (i + k) as f64));
        let by_rows = Csr::from_rows(rows, 7, |i, row| row.extend((0..i % 5).map(|k| entry(i, k))));
        let places = (0..rows).flat_map(|i| (0..i % 5).map(move |k| (i as u32, entry(i, k))));
        let flipped = Csr::from_triplets(7, rows, places.map(|(i, (j, value))| (j, i, value)));
        let (by_rows, flipped) = (by_rows.unwrap(), flipped.unwrap());
        assert_eq!(by_rows.transpose(), flipped);
        let mapped = by_rows.map(|i, j, value| value * i as f64 - j as f64);
        assert_eq!(mapped.transpose(), flipped.map(|j, i, value| value * i as f64 - j as f64));
        assert!(Csr::from_rows(1, 2, |_, row| row.push((2, 1.0))).is_err());
    }

    #[test]
    fn an_entry_outside_is_named() {
        let error = Csr::from_triplets(2, 3, [(1, 3, 1.0)]).unwrap_err().to_string();
        assert!(error.contains("(1, 3)"), "{error}");
        assert!(Csr::from_triplets(usize::MAX, 1, []).is_err());
    }
}
