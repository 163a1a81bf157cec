//! The one test that every proof ends in: whether a Cholesky factorisation runs to its end.
//!
//! If it does, the computed factor has GGᵀ = S + E with |E| ≤ γ_{n+1}|G||G|ᵀ, in any order of
//! summation (Higham, theorem 10.3). So ‖E‖₂ ≤ γ_{n+1}·tr S/(1 − γ_{n+1}), and no eigenvalue of S is
//! below minus that. No eigensolver is trusted, and of the backend only its product.

use levelset_core::{Context, Event, Matrix, Result, View};
use ndarray::{ArrayViewMut1, Axis, s};
use rayon::prelude::*;

use crate::rounding::{dot, gamma};

/// Rows in a strip.
pub(crate) const STRIP: usize = 128;
/// Columns eliminated together.
const PANEL: usize = 32;

/// Solves `row·Gᵀ = row` in place, for the lower triangular `g`. All rows are contiguous.
pub(crate) fn substitute(row: ArrayViewMut1<f64>, g: View) {
    let row = row.into_slice().expect("rows are contiguous");
    for (j, g) in g.rows().into_iter().enumerate() {
        let g = g.to_slice().expect("rows are contiguous");
        row[j] = (row[j] - dot(&row[..j], &g[..j])) / g[j];
    }
}

/// Factors the square `block` in place. Returns false at a pivot that is not positive and finite.
fn factor_block(block: &mut Matrix) -> bool {
    for i in 0..block.nrows() {
        let (above, mut rest) = block.view_mut().split_at(Axis(0), i);
        substitute(rest.slice_mut(s![0, ..i]), above.view());
        let pivot = rest[[0, i]] - rest.slice(s![0, ..i]).pow2().sum();
        if !(pivot > 0.0 && pivot.is_finite()) {
            return false;
        }
        rest[[0, i]] = pivot.sqrt();
        rest.slice_mut(s![0, i + 1..]).fill(0.0);
    }
    true
}

/// Solves for the columns of `strip` that the finished strip `done` covers, from `first` on.
fn eliminate(strip: &mut Matrix, done: View, first: usize, cx: &Context) -> Result<()> {
    let mut subtract = |from: usize, at: usize, width: usize| {
        let (known, mut next) = strip.multi_slice_mut((s![.., from..at], s![.., at..at + width]));
        cx.backend().gemm(
            -1.0,
            known.view(),
            done.slice(s![at - first..at - first + width, from..at]).t(),
            1.0,
            next.view_mut(),
        )?;
        if from == first && width <= PANEL {
            let triangle = done.slice(s![at - first..at - first + width, at..at + width]);
            next.rows_mut().into_iter().for_each(|row| substitute(row, triangle));
        }
        Ok(())
    };
    if first > 0 {
        subtract(0, first, STRIP)?;
    }
    (first..first + STRIP).step_by(PANEL).try_for_each(|at| subtract(first, at, PANEL))
}

/// Factors a symmetric matrix in place. Strip i holds its rows from i·[`STRIP`] on, up to and with the
/// diagonal block, of which only the lower triangle is read.
///
/// Returns the bound on ‖E‖₂, or `None` if the factorisation breaks down.
pub(crate) fn factor(strips: &mut [Matrix], cx: &Context) -> Result<Option<f64>> {
    let trace: f64 = strips
        .iter()
        .enumerate()
        .map(|(i, strip)| strip.slice(s![.., i * STRIP..]).diag().sum())
        .sum();
    let size = strips.last().map_or(0, |strip| strip.ncols());
    for index in 0..strips.len() {
        cx.step(Event::new("checking the proof", index * STRIP, size))?;
        let first = index * STRIP;
        let (current, below) = strips[index..].split_first_mut().expect("the index is in range");
        let known = current.slice(s![.., ..first]);
        let mut block = current.slice(s![.., first..]).as_standard_layout().into_owned();
        cx.backend().gemm(-1.0, known, known.t(), 1.0, block.view_mut())?;
        if !factor_block(&mut block) {
            return Ok(None);
        }
        current.slice_mut(s![.., first..]).assign(&block);
        below.par_iter_mut().try_for_each(|strip| eliminate(strip, current.view(), first, cx))?;
    }
    Ok(Some(gamma(size + 2) * trace))
}
