//! The Cholesky test on a matrix that is held whole, for the checks that go on to use its factor.

use levelset_core::{Context, Matrix, Result, View};
use ndarray::{Axis, s};
use rayon::prelude::*;

use crate::cholesky::{STRIP, factor, substitute};

/// The factor G of a small matrix, with the bound on ‖GGᵀ − S‖₂.
pub(crate) fn factor_whole(matrix: View, cx: &Context) -> Result<Option<(Matrix, f64)>> {
    let span = |first: usize| {
        let end = matrix.nrows().min(first + STRIP);
        s![first..end, ..end]
    };
    let firsts = (0..matrix.nrows()).step_by(STRIP);
    let mut strips: Vec<Matrix> = firsts
        .clone()
        .map(|first| matrix.slice(span(first)).as_standard_layout().into_owned())
        .collect();
    let error = factor(&mut strips, &cx.silent())?;
    let mut g = Matrix::zeros(matrix.dim());
    firsts.zip(&strips).for_each(|(first, strip)| g.slice_mut(span(first)).assign(strip));
    Ok(error.map(|error| (g, error)))
}

/// G⁻ᵀ, for a lower triangular G.
pub fn inverse_transpose(g: View) -> Matrix {
    let mut inverse = Matrix::eye(g.nrows());
    inverse.axis_iter_mut(Axis(0)).into_par_iter().with_min_len(64).enumerate().for_each(
        |(i, row)| {
            substitute(row.slice_move(s![i..]), g.slice(s![i.., i..]));
        },
    );
    inverse
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use levelset_core::Seed;

    use super::*;

    #[test]
    fn the_factor_reproduces_the_matrix_and_one_negative_eigenvalue_stops_it() {
        let cx = Context::new(Arc::new(levelset_linalg::Faer));
        for size in [1, 31, 128, 129, 300] {
            let root = Seed::new(1).random().normal_matrix(size, size + 5);
            let matrix = root.dot(&root.t());
            let (g, error) = factor_whole(matrix.view(), &cx).unwrap().unwrap();
            assert!((g.dot(&g.t()) - &matrix).iter().all(|miss| miss.abs() <= error));
            assert!(
                (inverse_transpose(g.view()).dot(&g.t()) - Matrix::eye(size))
                    .iter()
                    .all(|miss| miss.abs() < 1e-9)
            );
            let least = cx.backend().eigh(matrix.view()).unwrap().values[0];
            let shifted = |share: f64| {
                factor_whole((&matrix - Matrix::eye(size) * least * share).view(), &cx).unwrap()
            };
            assert!(shifted(0.999).is_some() && shifted(1.001).is_none());
        }
    }
}
