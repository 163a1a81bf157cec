use levelset_core::{Context, Matrix, Result, Vector, View};
use ndarray::{Axis, s};
use rayon::prelude::*;

use super::tall::{BLOCK_ROWS, Block, Columns, Tall};
use super::{Basis, Regression};

/// The ridge on the features' covariance.
pub(crate) const RIDGE: f64 = 1e-6;
/// Directions that the ridge would shrink below this share are dropped, to save work.
const NEGLIGIBLE: f64 = 1e-2;
/// Blocks whose features are held at once, for one Gram matrix.
const BLOCKS_TOGETHER: usize = 4;

/// The linear map H that sends a column to its regression on a basis, over the rows of the fit.
///
/// With centred features Φ and ΦᵀΦ/N + penalty = VΛVᵀ, H = QQᵀ for Q = ΦV(Λ + ridge)^(−½)/√N.
pub(crate) struct Smoother {
    basis: Basis,
    feature_means: Vector,
    /// Features × directions: Q = Φ·transform.
    transform: Matrix,
    /// Q is well conditioned, so a few digits suffice.
    q: Tall,
    /// The trace of H, with one more for the mean.
    freedom: f64,
}

/// The columns' means, and the columns without them.
fn centred(t: View) -> (Vec<f64>, Columns) {
    let means = (t.sum_axis(Axis(0)) / t.nrows() as f64).to_vec();
    let centred = Columns::of(t, &means);
    (means, centred)
}

/// The means and the covariance of the features of `y`, which are never held whole.
fn moments(basis: &Basis, y: View, cx: &Context) -> Result<(Vector, Matrix)> {
    // Measured from rough means, the covariance loses no digits.
    let rough = basis.features(super::thinned(y, 64), cx)?;
    let rough = rough.sum_axis(Axis(0)) / rough.nrows() as f64;
    let part = |rows: View| {
        let features = basis.features(rows, cx)? - &rough;
        Ok((features.sum_axis(Axis(0)), cx.backend().gram(features.view())?))
    };
    let parts = y.axis_chunks_iter(Axis(0), BLOCKS_TOGETHER * BLOCK_ROWS).into_par_iter().map(part);
    let (mut offset, mut covariance) =
        (Vector::zeros(basis.len()), Matrix::zeros((basis.len(), basis.len())));
    for (sums, gram) in parts.collect::<Result<Vec<(Vector, Matrix)>>>()? {
        offset.scaled_add(1.0 / y.nrows() as f64, &sums);
        covariance.scaled_add(1.0 / y.nrows() as f64, &gram);
    }
    let column = offset.view().insert_axis(Axis(1));
    covariance -= &(&column * &column.t());
    Ok((rough + &offset, covariance))
}

impl Smoother {
    /// `penalty` is a quadratic form on the features' weights, beside the ridge.
    pub(crate) fn new(
        basis: Basis,
        y: View,
        ridge: f64,
        penalty: Option<Matrix>,
        cx: &Context,
    ) -> Result<Self> {
        cx.check_cancelled()?;
        let n = y.nrows() as f64;
        let (mut feature_means, mut transform) = (Vector::zeros(0), Matrix::zeros((0, 0)));
        if basis.len() > 0 {
            let mut covariance;
            (feature_means, covariance) = moments(&basis, y, cx)?;
            if let Some(penalty) = penalty {
                covariance += &penalty;
            }
            let eigen = cx.backend().eigh(covariance.view())?;
            let dropped = eigen.values.iter().filter(|&&value| value < NEGLIGIBLE * ridge).count();
            let scales =
                eigen.values.slice(s![dropped..]).mapv(|value| (n * (value + ridge)).sqrt());
            transform = &eigen.vectors.slice(s![.., dropped..]) / &scales;
        }
        let block = |rows: View| {
            let features = basis.features(rows, cx)? - &feature_means;
            let q = cx.product(transform.t(), features.t())?;
            Ok((Block::of(q.t()), q.rows().into_iter().map(|q| q.dot(&q)).sum::<f64>()))
        };
        let blocks = y.axis_chunks_iter(Axis(0), BLOCK_ROWS).into_par_iter().map(block);
        let (blocks, squares): (Vec<Block>, Vec<f64>) = blocks.collect::<Result<_>>()?;
        let (q, freedom) =
            (Tall { blocks, width: transform.ncols() }, 1.0 + squares.iter().sum::<f64>());
        Ok(Self { basis, feature_means, transform, q, freedom })
    }

    /// Nearly all the memory that it takes.
    pub(super) fn bytes(&self) -> usize {
        self.q.bytes()
    }

    /// The columns that it regresses on.
    pub(crate) fn columns(&self) -> &[usize] {
        &self.basis.columns
    }

    /// The mean of the smoothers' regressions of each column of `t`, with its columns contiguous.
    pub(crate) fn mean_of(views: &[impl AsRef<Self>], t: View, cx: &Context) -> Result<Matrix> {
        cx.check_cancelled()?;
        let (means, centred) = centred(t);
        let mut sum = Columns::zeros(t.dim());
        for view in views.iter().map(AsRef::as_ref) {
            view.q.add_combination(&view.q.coordinates(&centred), &mut sum);
        }
        Ok(sum.matrix(1.0 / views.len() as f64, &means))
    }

    /// The regression of each column of `t`.
    pub(crate) fn apply(&self, t: View, cx: &Context) -> Result<Matrix> {
        Self::mean_of(&[self], t, cx)
    }

    /// Each column's squared error on new rows, estimated by generalised cross-validation.
    pub(crate) fn errors(&self, t: View, cx: &Context) -> Result<Vector> {
        let n = t.nrows() as f64;
        let squares = (self.apply(t, cx)? - t).pow2().sum_axis(Axis(0));
        Ok(squares / (n * (1.0 - self.freedom / n).powi(2)))
    }

    /// The covariance of those errors.
    pub(crate) fn error_covariance(&self, t: View, cx: &Context) -> Result<Matrix> {
        let n = t.nrows() as f64;
        Ok(cx.backend().gram((self.apply(t, cx)? - t).view())?
            / (n * (1.0 - self.freedom / n).powi(2)))
    }

    /// The regression of `t`, for new rows.
    pub(crate) fn regression(&self, t: View, cx: &Context) -> Result<Regression> {
        let (means, centred) = centred(t);
        let coordinates = self.q.coordinates(&centred).matrix();
        let weights = cx.product(self.transform.view(), coordinates.view())?;
        let intercept = Vector::from(means) - self.feature_means.dot(&weights);
        Ok(Regression { basis: self.basis.clone(), weights, intercept: intercept.to_vec() })
    }
}

impl AsRef<Self> for Smoother {
    fn as_ref(&self) -> &Self {
        self
    }
}
