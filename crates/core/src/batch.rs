//! Checking blocks of rows, and working on them in parallel.

use std::sync::atomic::{AtomicUsize, Ordering};

use ndarray::Axis;
use rayon::prelude::*;

use crate::{Context, Error, Event, Matrix, Result, View};

/// Row `i` of a matrix, as a slice.
///
/// # Panics
/// If there is no such row, or the layout is not the standard one.
#[inline]
pub fn row(matrix: &Matrix, i: usize) -> &[f64] {
    let width = matrix.ncols();
    &matrix.as_slice().expect("the layout is standard")[i * width..][..width]
}

/// Fails unless `x` has as many columns as a model reads.
pub fn check_width(x: View, expected: usize) -> Result<()> {
    if x.ncols() == expected {
        return Ok(());
    }
    Err(Error::input(format!(
        "the model reads {expected} columns, but the data has {}; give it the columns that it was \
         trained on, in the same order",
        x.ncols()
    )))
}

/// Fails unless the matrix called `what` has the `expected` rows and columns.
pub fn check_shape(what: &str, found: (usize, usize), expected: (usize, usize)) -> Result<()> {
    if found == expected {
        return Ok(());
    }
    Err(Error::input(format!(
        "{what} is {} × {}, but must be {} × {}",
        found.0, found.1, expected.0, expected.1
    )))
}

/// The row and column of the first entry that is NaN or infinite.
pub fn first_non_finite(x: View) -> Option<(usize, usize)> {
    if x.fold(true, |all, value| all & value.is_finite()) {
        return None;
    }
    x.indexed_iter().find(|(_, value)| !value.is_finite()).map(|(at, _)| at)
}

/// Fails at the first entry of the matrix called `what` that is NaN or infinite.
pub fn check_finite(what: &str, x: View) -> Result<()> {
    first_non_finite(x).map_or(Ok(()), |(row, column)| {
        Err(crate::points::not_finite(what, row, column, x[[row, column]]))
    })
}

/// Fills a matrix of `rows × width` in parallel, reporting as `stage`. `fill` gets scratch space
/// from `scratch`, which must not affect its result, then a row's index and that row, zeroed.
pub fn fill_rows<S>(
    (rows, width): (usize, usize),
    stage: &str,
    cx: &Context,
    scratch: impl Fn() -> S + Sync,
    fill: impl Fn(&mut S, usize, &mut [f64]) + Sync,
) -> Result<Matrix> {
    let chunk_rows = (rows / 64).clamp(8, 1024);
    let mut out = Matrix::zeros((rows, width));
    let cells = out.as_slice_mut().expect("a new matrix is contiguous");
    let done = AtomicUsize::new(0);
    cells.par_chunks_mut(chunk_rows * width.max(1)).enumerate().try_for_each(
        |(index, chunk)| {
            let mut scratch = scratch();
            for (offset, row) in chunk.chunks_mut(width).enumerate() {
                fill(&mut scratch, index * chunk_rows + offset, row);
            }
            let count = chunk.len() / width;
            cx.step(Event::new(stage, done.fetch_add(count, Ordering::Relaxed) + count, rows))
        },
    )?;
    Ok(out)
}

/// Maps `x` to `width` columns, `chunk_rows` at a time and in parallel, reporting as `stage`.
///
/// `map` gets the index of its chunk's first row. Chunks do not depend on the number of threads,
/// and the error returned is that of the earliest chunk.
pub fn map_chunks(
    x: View,
    chunk_rows: usize,
    width: usize,
    stage: &str,
    cx: &Context,
    map: impl Fn(usize, View) -> Result<Matrix> + Sync,
) -> Result<Matrix> {
    let chunk_rows = chunk_rows.max(1);
    let mut out = Matrix::zeros((x.nrows(), width));
    let done = AtomicUsize::new(0);
    let failure = out
        .axis_chunks_iter_mut(Axis(0), chunk_rows)
        .into_par_iter()
        .zip(x.axis_chunks_iter(Axis(0), chunk_rows))
        .enumerate()
        .map(|(index, (mut target, rows))| {
            let mapped = map(index * chunk_rows, rows)?;
            check_shape("the output", mapped.dim(), target.dim())?;
            target.assign(&mapped);
            let done = done.fetch_add(rows.nrows(), Ordering::Relaxed) + rows.nrows();
            cx.step(Event::new(stage, done, x.nrows()))
        })
        .find_map_first(Result::err);
    failure.map_or(Ok(out), Err)
}
