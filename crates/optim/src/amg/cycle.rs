//! The V-cycle, in single precision, on `W` columns at once.

use std::array::from_fn;

use levelset_core::{Context, Matrix, Result, View, ViewMut};
use ndarray::Axis;
use rayon::prelude::*;

use super::Amg;
use super::single::SingleMatrix;
use crate::tall::{CHUNK_ROWS, fill_chunks};

/// Two Jacobi steps remove these eigenvalues and damp all others up to 1. They are near the roots of
/// the Chebyshev polynomial of the fourth kind (Lottes, 2023).
const SMOOTHER_ROOTS: [f32; 2] = [0.345, 0.87];

/// A level whose matrix has its eigenvalues between 0 and 1.
pub(super) struct Level {
    pub matrix: SingleMatrix,
    /// From the next level to this one, and back.
    pub up: SingleMatrix,
    pub down: SingleMatrix,
}

impl Amg {
    /// Applies the cycle to at most `W` columns.
    pub(super) fn apply_strip<const W: usize>(
        &self,
        x: View,
        out: ViewMut,
        workspace: &mut Vec<f32>,
        cx: &Context,
    ) -> Result<()> {
        let n = self.scales.len();
        let rows: usize = self.levels.iter().map(|level| level.matrix.rows).sum();
        // The slack lets the rows start on a cache line.
        let needed = (3 * rows + 2 * self.coarsest.nrows()) * W + 16;
        if workspace.len() < needed {
            *workspace = vec![0.0; needed];
        }
        let skipped = workspace.as_ptr().align_offset(64).min(16);
        let (right, rest) = workspace[skipped..].as_chunks_mut::<W>().0.split_at_mut(n);
        let (solution, rest) = rest.split_at_mut(n);

        // Each column is brought to the size of 1, since single precision has little range.
        let chunks = || {
            let rows = x.axis_chunks_iter(Axis(0), CHUNK_ROWS).into_par_iter();
            rows.zip(self.scales.par_chunks(CHUNK_ROWS))
        };
        let larger = |a: [f64; W], b: [f64; W]| from_fn(|j| if b[j] > a[j] { b[j] } else { a[j] });
        let sizes = chunks().map(|(x, scales)| {
            let rows = x.rows().into_iter().zip(scales);
            rows.map(|(row, scale)| from_fn(|j| row.get(j).map_or(0.0, |v| (v * scale).abs())))
                .fold([0.0; W], larger)
        });
        let sizes = sizes.reduce(|| [f64::MIN_POSITIVE; W], larger);
        let inverses = sizes.map(f64::recip);
        chunks().zip(right.par_chunks_mut(CHUNK_ROWS)).for_each(|((x, scales), right)| {
            for ((row, scale), target) in x.rows().into_iter().zip(scales).zip(right) {
                *target = from_fn(|j| row.get(j).map_or(0.0, |v| (v * scale * inverses[j]) as f32));
            }
        });
        self.cycle(&self.levels, right, solution, rest, cx)?;
        fill_chunks(out, |span, mut out| {
            for (i, mut target) in span.zip(out.rows_mut()) {
                for j in 0..W.min(target.len()) {
                    target[j] = f64::from(solution[i][j]) * sizes[j] * self.scales[i];
                }
            }
            Ok(())
        })
    }

    /// `x ←` the cycle of `levels`, applied to `b`.
    fn cycle<const W: usize>(
        &self,
        levels: &[Level],
        b: &[[f32; W]],
        x: &mut [[f32; W]],
        workspace: &mut [[f32; W]],
        cx: &Context,
    ) -> Result<()> {
        cx.check_cancelled()?;
        let Some((Level { matrix, up, down }, coarser)) = levels.split_first() else {
            let right = Matrix::from_shape_fn((b.len(), W), |(i, j)| f64::from(b[i][j]));
            let solution = cx.product(self.coarsest.view(), right.view())?;
            x.as_flattened_mut().iter_mut().zip(solution).for_each(|(x, value)| *x = value as f32);
            return Ok(());
        };
        let (spare, rest) = workspace.split_at_mut(matrix.rows);
        let (coarse_b, rest) = rest.split_at_mut(down.rows);
        let (coarse_x, rest) = rest.split_at_mut(down.rows);
        let [long, short] = SMOOTHER_ROOTS.map(f32::recip);

        matrix.multiply(b, x, |i, _, ab| {
            from_fn(|j| (long + short) * b[i][j] - long * short * ab[j])
        });
        matrix.multiply(x, spare, |i, _, ax| from_fn(|j| b[i][j] - ax[j]));
        down.multiply(spare, coarse_b, |_, _, restricted| restricted);
        self.cycle(coarser, coarse_b, coarse_x, rest, cx)?;
        up.multiply(coarse_x, x, |_, old, correction| from_fn(|j| old[j] + correction[j]));
        let smooth = |step: f32, from: &[[f32; W]], to: &mut [[f32; W]]| {
            matrix
                .multiply(from, to, |i, _, ax| from_fn(|j| from[i][j] + step * (b[i][j] - ax[j])));
        };
        smooth(short, x, spare);
        smooth(long, spare, x);
        Ok(())
    }
}
