use faer::diag::Diag;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::linalg::solvers::{Llt, Solve};
use faer::linalg::svd::{ComputeSvdVectors, SvdParams, svd, svd_scratch};
use faer::traits::ComplexField;
use faer::{Accum, Auto, Mat, MatRef, Par, Side};
use faer_ext::IntoFaer;
use levelset_core::{
    Backend, Context, Csr, Eigh, LinearOperator, Matrix, Result, Svd, View, ViewMut,
};
use ndarray::{ArrayView2, ArrayViewMut2, Axis, LinalgScalar, s};

use crate::sparse_cholesky::SparseFactor;
use crate::{checks, tiles};

/// A Gram matrix is cut in two above so many columns, or so many rows and multiply-adds.
const GRAM_COLUMNS: usize = 768;
const GRAM_ROWS: usize = 2048;
const GRAM_WORK: usize = 1 << 23;

/// The default backend. It picks its SIMD kernels at run time.
#[derive(Debug, Clone, Copy, Default)]
pub struct Faer;

fn owned(a: MatRef<f64>) -> Matrix {
    Matrix::from_shape_fn(a.shape(), |(i, j)| a[(i, j)])
}

fn gemm<T: LinalgScalar + ComplexField + PartialEq>(
    alpha: T,
    a: ArrayView2<T>,
    b: ArrayView2<T>,
    beta: T,
    c: ArrayViewMut2<T>,
) -> Result<()> {
    tiles::product(a, b, beta, c, |a, b, keep, c| {
        let accumulate = if keep { Accum::Add } else { Accum::Replace };
        let (a, b, c) = (a.into_faer(), b.into_faer(), c.into_faer());
        faer::linalg::matmul::matmul(c, accumulate, a, b, alpha, Par::Seq);
    })
}

/// The lower triangle of `aᵀa`. Halves that depend on the shape alone run side by side: of the
/// columns while there are many, which needs no more memory, and then of the rows.
fn fill_lower(a: View, mut out: ViewMut) -> Result<()> {
    let (rows, size) = a.dim();
    if size > GRAM_COLUMNS {
        let half = (size / 2).next_multiple_of(48);
        let (left, right) = a.split_at(Axis(1), half);
        let (top, corner, bottom) =
            out.multi_slice_mut((s![..half, ..half], s![half.., ..half], s![half.., half..]));
        let triangles = || rayon::join(|| fill_lower(left, top), || fill_lower(right, bottom));
        let (corner, (top, bottom)) =
            rayon::join(|| gemm(1.0, right.t(), left, 0.0, corner), triangles);
        corner.and(top).and(bottom)
    } else if rows > GRAM_ROWS && rows * size * size > GRAM_WORK {
        let ((upper, lower), mut other) = (a.split_at(Axis(0), rows / 2), Matrix::zeros(out.dim()));
        let (upper, lower) = rayon::join(
            || fill_lower(upper, out.view_mut()),
            || fill_lower(lower, other.view_mut()),
        );
        out += &other;
        upper.and(lower)
    } else {
        // The transpose's upper triangle, since faer is fastest where columns are contiguous.
        let (a, out) = (a.into_faer(), out.reversed_axes().into_faer());
        let (upper, whole) = (BlockStructure::TriangularUpper, BlockStructure::Rectangular);
        triangular::matmul(
            out,
            upper,
            Accum::Replace,
            a.transpose(),
            whole,
            a,
            whole,
            1.0,
            Par::Seq,
        );
        Ok(())
    }
}

// faer's `rayon` feature is off, so the factorisations below never read its global thread setting.
impl Backend for Faer {
    fn name(&self) -> &'static str {
        "faer"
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

    fn gram(&self, a: View) -> Result<Matrix> {
        let mut gram = Matrix::zeros((a.ncols(), a.ncols()));
        fill_lower(a, gram.view_mut())?;
        for i in 0..a.ncols() {
            (0..i).for_each(|j| gram[[j, i]] = gram[[i, j]]);
        }
        Ok(gram)
    }

    fn eigh(&self, a: View) -> Result<Eigh> {
        checks::square(a)?;
        let (a, unit) = checks::normalised(a);
        let eigen = a.view().into_faer().self_adjoint_eigen(Side::Lower);
        let eigen = eigen.map_err(|_| checks::not_converged("eigenvalue"))?;
        Ok(Eigh::new(
            eigen.S().column_vector().iter().map(|value| value * unit).collect(),
            owned(eigen.U()),
        ))
    }

    fn svd(&self, a: View) -> Result<Svd> {
        checks::factorable(a)?;
        let (a, unit) = checks::normalised(a);
        // Divide and conquer, faer's choice from 128 columns, can return 1e-4 for a repeated
        // singular value of 0. QR iteration does not.
        let params = SvdParams { recursion_threshold: usize::MAX, ..Auto::<f64>::auto() }.into();
        let ((rows, columns), thin) = (a.dim(), ComputeSvdVectors::Thin);
        let size = rows.min(columns);
        let (mut u, mut v) = (Mat::zeros(rows, size), Mat::zeros(columns, size));
        let mut values = Diag::zeros(size);
        let scratch = svd_scratch::<f64>(rows, columns, thin, thin, Par::Seq, params);
        svd(
            a.view().into_faer(),
            values.as_mut(),
            Some(u.as_mut()),
            Some(v.as_mut()),
            Par::Seq,
            MemStack::new(&mut MemBuffer::new(scratch)),
            params,
        )
        .map_err(|_| checks::not_converged("singular value"))?;
        let values = values.column_vector().iter().map(|value| value * unit).collect();
        Ok(Svd::new(owned(u.as_ref()), values, owned(v.as_ref())))
    }

    fn qr(&self, a: View) -> Result<(Matrix, Matrix)> {
        checks::factorable(a)?;
        let (a, unit) = checks::normalised(a);
        let qr = a.view().into_faer().qr();
        Ok((owned(qr.compute_thin_Q().as_ref()), owned(qr.thin_R()) * unit))
    }

    fn cholesky(&self, a: View) -> Result<Box<dyn LinearOperator>> {
        checks::square(a)?;
        let factor = a.into_faer().llt(Side::Lower).map_err(|_| checks::not_positive_definite())?;
        Ok(Box::new(Inverse(factor)))
    }

    fn sparse_cholesky(
        &self,
        a: &Csr,
        max_bytes: usize,
        cx: &Context,
    ) -> Result<Option<Box<dyn LinearOperator>>> {
        Ok(SparseFactor::new(a, max_bytes, cx)?.map(|factor| Box::new(factor) as _))
    }
}

struct Inverse(Llt<f64>);

impl LinearOperator for Inverse {
    fn shape(&self) -> (usize, usize) {
        self.0.L().shape()
    }

    fn apply(&self, x: View, mut out: ViewMut, _: &Context) -> Result<()> {
        checks::solvable(self.shape().0, x, &out)?;
        out.assign(&x);
        self.0.solve_in_place(out.into_faer());
        Ok(())
    }
}
