use levelset_core::{
    Backend, Context, Eigh, LinearOperator, Matrix, Result, Svd, Vector, View, ViewMut,
};
use nalgebra::{Cholesky, DMatrix, Dyn, RealField, SVD, SymmetricEigen};
use ndarray::{ArrayView2, ArrayViewMut2, LinalgScalar};

use crate::{checks, tiles};

/// The nalgebra backend. It copies each tile into nalgebra's own column-major storage.
#[derive(Debug, Clone, Copy, Default)]
pub struct Nalgebra;

/// Unless given a cap, nalgebra iterates for ever. LAPACK allows 30 sweeps per eigenvalue.
const SWEEPS_PER_VALUE: usize = 100;
/// Jacobi sweeps converge quadratically, and start here from nearly the answer.
const JACOBI_SWEEPS: usize = 30;

fn copied<T: RealField + Copy>(a: ArrayView2<T>) -> DMatrix<T> {
    DMatrix::from_iterator(a.nrows(), a.ncols(), a.t().iter().copied())
}

fn owned(a: &DMatrix<f64>) -> Matrix {
    Matrix::from_shape_fn(a.shape(), |at| a[at])
}

fn gemm<T: LinalgScalar + RealField>(
    alpha: T,
    a: ArrayView2<T>,
    b: ArrayView2<T>,
    beta: T,
    c: ArrayViewMut2<T>,
) -> Result<()> {
    tiles::product(a, b, beta, c, |a, b, keep, mut c| {
        // cᵀ = bᵀaᵀ, and a row-major matrix is its transpose in column-major order.
        let transposed = copied(b.t()) * copied(a.t());
        for (target, &value) in c.iter_mut().zip(transposed.as_slice()) {
            *target = if keep { *target + alpha * value } else { alpha * value };
        }
    })
}

/// `u`, the singular values and `v` of a matrix with no more columns than rows.
///
/// nalgebra's last step divides by the smaller of two singular values. Near a loss of rank that
/// spoils `u` and the values (7.71 for 7.14 on a 3 × 17 matrix of ones). So only its `v` is used,
/// and the rest is read from `a·v = u·diag(values)`.
fn tall_svd(a: DMatrix<f64>) -> Option<(DMatrix<f64>, Vector, DMatrix<f64>)> {
    let sweeps = SWEEPS_PER_VALUE * a.ncols();
    let mut v = SVD::try_new_unordered(a.clone(), false, true, 5.0 * f64::EPSILON, sweeps)?
        .v_t?
        .transpose();
    let mut scaled = a * &v;
    (0..JACOBI_SWEEPS).find(|_| !jacobi_sweep(&mut scaled, &mut v))?;
    let lengths: Vec<f64> = scaled.column_iter().map(|column| column.norm()).collect();
    let mut order: Vec<usize> = (0..lengths.len()).collect();
    order.sort_by(|&i, &j| lengths[j].total_cmp(&lengths[i]));
    // Unlike division by the lengths, this copes with columns of zeros. nalgebra's r has no
    // negative diagonal entry, so the signs are right.
    let u = scaled.select_columns(&order).qr().q();
    Some((u, order.iter().map(|&i| lengths[i]).collect(), v.select_columns(&order)))
}

/// Rotates each pair of columns of `scaled` that is not yet orthogonal, and `v` with it. Says
/// whether there was such a pair.
fn jacobi_sweep(scaled: &mut DMatrix<f64>, v: &mut DMatrix<f64>) -> bool {
    let mut squares: Vec<f64> = scaled.column_iter().map(|column| column.norm_squared()).collect();
    let longest = squares.iter().copied().fold(0.0, f64::max).sqrt();
    let rounding = 4.0 * f64::EPSILON * (scaled.nrows() as f64).sqrt() * longest;
    let mut rotated = false;
    for j in 0..squares.len() {
        for i in 0..j {
            let overlap = scaled.column(i).dot(&scaled.column(j));
            if overlap.abs() <= rounding * squares[i].max(squares[j]).sqrt() {
                continue;
            }
            let (sin, cos) = (0.5 * (2.0 * overlap / (squares[i] - squares[j])).atan()).sin_cos();
            for matrix in [&mut *scaled, &mut *v] {
                for mut row in matrix.row_iter_mut() {
                    (row[i], row[j]) = (cos * row[i] + sin * row[j], cos * row[j] - sin * row[i]);
                }
            }
            for k in [i, j] {
                squares[k] = scaled.column(k).norm_squared();
            }
            rotated = true;
        }
    }
    rotated
}

impl Backend for Nalgebra {
    fn name(&self) -> &'static str {
        "nalgebra"
    }

    fn gemm(&self, alpha: f64, a: View, b: View, beta: f64, c: ViewMut) -> Result<()> {
        gemm(alpha, a, b, beta, c)
    }

    fn gemm_f32(
        &self,
        alpha: f32,
        a: ArrayView2<f32>,
        b: ArrayView2<f32>,
        beta: f32,
        c: ArrayViewMut2<f32>,
    ) -> Result<()> {
        gemm(alpha, a, b, beta, c)
    }

    fn eigh(&self, a: View) -> Result<Eigh> {
        checks::square(a)?;
        let eigen = SymmetricEigen::try_new(copied(a), f64::EPSILON, SWEEPS_PER_VALUE * a.nrows())
            .ok_or_else(|| checks::not_converged("eigenvalue"))?;
        Ok(Eigh::new(eigen.eigenvalues.iter().copied().collect(), owned(&eigen.eigenvectors)))
    }

    fn svd(&self, a: View) -> Result<Svd> {
        checks::factorable(a)?;
        let (a, unit) = checks::normalised(a);
        let wide = a.nrows() < a.ncols();
        let (u, values, v) = tall_svd(copied(if wide { a.t() } else { a.view() }))
            .ok_or_else(|| checks::not_converged("singular value"))?;
        let (u, v) = if wide { (v, u) } else { (u, v) };
        Ok(Svd::new(owned(&u), values * unit, owned(&v)))
    }

    fn qr(&self, a: View) -> Result<(Matrix, Matrix)> {
        checks::factorable(a)?;
        let (a, unit) = checks::normalised(a);
        let (q, r) = copied(a.view()).qr().unpack();
        Ok((owned(&q), owned(&r) * unit))
    }

    fn cholesky(&self, a: View) -> Result<Box<dyn LinearOperator>> {
        checks::square(a)?;
        Ok(Box::new(Inverse(copied(a).cholesky().ok_or_else(checks::not_positive_definite)?)))
    }
}

struct Inverse(Cholesky<f64, Dyn>);

impl LinearOperator for Inverse {
    fn shape(&self) -> (usize, usize) {
        self.0.l_dirty().shape()
    }

    fn apply(&self, x: View, mut out: ViewMut, _: &Context) -> Result<()> {
        checks::solvable(self.shape().0, x, &out)?;
        out.assign(&owned(&self.0.solve(&copied(x))));
        Ok(())
    }
}
