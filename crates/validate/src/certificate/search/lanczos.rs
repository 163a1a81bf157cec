//! Lanczos's method on M, for the few eigenvalues that lie below a crowd of nearly equal ones.
//!
//! A short block iteration misses those, and then promises a far smaller gap than a proof gives.

use levelset_core::{Context, LinearOperator, Matrix, Result, Seed, View};
use ndarray::{Axis, s};

/// The Ritz vectors of the `count` least values after so many `steps`, from a mixture of the `warm` vectors and noise.
pub(super) fn least_vectors(
    operator: &dyn LinearOperator,
    warm: View,
    (count, steps): (usize, usize),
    seed: Seed,
    cx: &Context,
) -> Result<Matrix> {
    let (n, mut random) = (operator.shape().0, seed.random());
    let mut next = cx.product(warm, random.normal_matrix(warm.ncols(), 1).view())?
        + random.normal_matrix(n, 1) / (n as f64).sqrt();
    let steps = steps.min(n);
    // The basis is held by rows, so that each vector is contiguous.
    let (mut basis, mut small) = (Matrix::zeros((steps, n)), Matrix::zeros((steps, steps)));
    let (mut size, mut floor) = (0, 0.0);
    while size < steps {
        cx.check_cancelled()?;
        let length = next.pow2().sum().sqrt();
        if length <= floor {
            break;
        }
        basis.row_mut(size).assign(&(&next.column(0) / length));
        operator.apply(basis.row(size).insert_axis(Axis(1)), next.view_mut(), cx)?;
        floor = 1e-6 * next.pow2().sum().sqrt();
        size += 1;
        let known = basis.slice(s![..size, ..]);
        for _ in 0..2 {
            let along = cx.product(known, next.view())?;
            cx.backend().gemm(-1.0, known.t(), along.view(), 1.0, next.view_mut())?;
            small.slice_mut(s![size - 1, ..size]).scaled_add(1.0, &along.column(0));
        }
    }
    let lower = small.slice(s![..size, ..size]);
    let whole = Matrix::from_shape_fn((size, size), |(i, j)| lower[[i.max(j), i.min(j)]]);
    let vectors = cx.backend().eigh(whole.view())?.vectors;
    cx.product(basis.slice(s![..size, ..]).t(), vectors.slice(s![.., ..count.min(size)]))
}
