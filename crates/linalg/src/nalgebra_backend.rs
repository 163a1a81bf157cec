use levelset_core::{Backend, Context, Eigh, LinearOperator, Matrix, Result, Svd, View, ViewMut};
use nalgebra::{Cholesky, DMatrix, Dyn, RealField, SVD, SymmetricEigen};
use ndarray::{ArrayView2, ArrayViewMut2, LinalgScalar};

use crate::{checks, tiles};

/// The nalgebra backend. It copies each tile into nalgebra's own column-major storage.
#[derive(Debug, Clone, Copy, Default)]
pub struct Nalgebra;

/// Unless given a cap, nalgebra iterates for ever. LAPACK allows 30 sweeps per eigenvalue.
const SWEEPS_PER_VALUE: usize = 100;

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
        let sweeps = SWEEPS_PER_VALUE * a.nrows().min(a.ncols());
        match SVD::try_new(copied(a), true, true, 5.0 * f64::EPSILON, sweeps) {
            Some(SVD { u: Some(u), v_t: Some(v_t), singular_values }) => {
                let values = singular_values.iter().copied().collect();
                Ok(Svd::new(owned(&u), values, owned(&v_t.transpose())))
            }
            _ => Err(checks::not_converged("singular value")),
        }
    }

    fn qr(&self, a: View) -> Result<(Matrix, Matrix)> {
        checks::factorable(a)?;
        let (q, r) = copied(a).qr().unpack();
        Ok((owned(&q), owned(&r)))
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
