use levelset_core::{Context, Matrix, Result, Vector, View};
use ndarray::{Axis, ShapeBuilder, s};
use rayon::prelude::*;

use super::{Basis, Regression};

/// The ridge on the features' covariance.
pub(crate) const RIDGE: f64 = 1e-6;
/// Directions that the ridge would shrink below this share are dropped, to save work.
const NEGLIGIBLE: f64 = 1e-2;
const CHUNK_ROWS: usize = 1024;

/// The linear map H that sends a column to its regression on a basis, over the rows of the fit.
///
/// With centred features Φ and ΦᵀΦ/N + penalty = VΛVᵀ, H = QQᵀ for Q = ΦV(Λ + ridge)^(−½)/√N.
pub(crate) struct Smoother {
    basis: Basis,
    feature_means: Vector,
    /// Features × directions: Q = Φ·transform.
    transform: Matrix,
    q: Matrix,
    /// The trace of H, with one more for the mean.
    freedom: f64,
}

/// `aᵀa`, summed over fixed blocks of rows in order.
pub(crate) fn gram(a: View, cx: &Context) -> Result<Matrix> {
    let blocks = a.axis_chunks_iter(Axis(0), CHUNK_ROWS).into_par_iter();
    let parts: Vec<Matrix> = blocks.map(|block| cx.backend().gram(block)).collect::<Result<_>>()?;
    Ok(parts.iter().fold(Matrix::zeros((a.ncols(), a.ncols())), |sum, part| sum + part))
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
        let mut features = basis.features(y, cx)?;
        let feature_means = features.sum_axis(Axis(0)) / n;
        features -= &feature_means;
        let mut transform = Matrix::zeros((0, 0));
        if basis.len() > 0 {
            let mut covariance = gram(features.view(), cx)? / n;
            if let Some(penalty) = penalty {
                covariance += &penalty;
            }
            let eigen = cx.backend().eigh(covariance.view())?;
            let dropped = eigen.values.iter().filter(|&&value| value < NEGLIGIBLE * ridge).count();
            let scales =
                eigen.values.slice(s![dropped..]).mapv(|value| (n * (value + ridge)).sqrt());
            transform = &eigen.vectors.slice(s![.., dropped..]) / &scales;
        }
        let q = cx.product(features.view(), transform.view())?;
        let freedom = 1.0 + q.fold(0.0, |sum, value| sum + value * value);
        Ok(Self { basis, feature_means, transform, q, freedom })
    }

    /// `out ← weight·H·t + out`, leaving out the mean of `t`.
    fn add_to(&self, out: &mut Matrix, weight: f64, t: View, cx: &Context) -> Result<()> {
        let coordinates = cx.product(self.q.t(), t)?;
        cx.backend().gemm(weight, self.q.view(), coordinates.view(), 1.0, out.view_mut())
    }

    /// The mean of the smoothers' regressions of each column of `t`, with its columns contiguous.
    pub(crate) fn mean_of(views: &[impl AsRef<Self>], t: View, cx: &Context) -> Result<Matrix> {
        let mut out = Matrix::zeros(t.dim().f());
        for (mut column, t) in out.columns_mut().into_iter().zip(t.columns()) {
            column.fill(t.sum() / t.len() as f64);
        }
        for view in views {
            view.as_ref().add_to(&mut out, 1.0 / views.len() as f64, t, cx)?;
        }
        Ok(out)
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

    /// The regression of `t`, for new rows.
    pub(crate) fn regression(&self, t: View, cx: &Context) -> Result<Regression> {
        let weights = cx.product(self.transform.view(), cx.product(self.q.t(), t)?.view())?;
        let intercept = t.sum_axis(Axis(0)) / t.nrows() as f64 - self.feature_means.dot(&weights);
        Ok(Regression { basis: self.basis.clone(), weights, intercept: intercept.to_vec() })
    }
}

impl AsRef<Self> for Smoother {
    fn as_ref(&self) -> &Self {
        self
    }
}
