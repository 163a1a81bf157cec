//! Running a function of single rows over a batch, in parallel.

use levelset_core::batch::check_width;
use levelset_core::{Context, Matrix, Result, View};
use ndarray::Array3;
use rayon::prelude::*;

/// Few enough to share out a small batch of costly rows, and enough to hide the cost of a task.
const CHUNK_ROWS: usize = 64;

/// Calls `write(scratch, row, out)` on each row of `x`, with `width` zeros in `out`.
pub(crate) fn map_rows<S: Default>(
    x: View,
    input_dim: usize,
    width: usize,
    cx: &Context,
    write: impl Fn(&mut S, &[f64], &mut [f64]) + Sync,
) -> Result<Matrix> {
    check_width(x, input_dim)?;
    let x = x.as_standard_layout();
    let inputs = x.as_slice().expect("the layout is standard");
    let mut out = Matrix::zeros((x.nrows(), width));
    if width == 0 {
        return Ok(out);
    }
    let outputs = out.as_slice_mut().expect("a new matrix has the standard layout");
    outputs.par_chunks_mut(CHUNK_ROWS * width).enumerate().try_for_each(|(chunk, outputs)| {
        let mut scratch = S::default();
        for (row, output) in (chunk * CHUNK_ROWS..).zip(outputs.chunks_exact_mut(width)) {
            write(&mut scratch, &inputs[row * input_dim..][..input_dim], output);
        }
        cx.check_cancelled()
    })?;
    Ok(out)
}

/// Reads the entries of `flat`, in row-major order, as one Jacobian per row.
pub(crate) fn into_jacobians(flat: Matrix, shape: (usize, usize, usize)) -> Array3<f64> {
    flat.into_shape_clone(shape).expect("there is one entry per row, output and input")
}
