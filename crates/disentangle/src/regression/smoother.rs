use levelset_core::batch::map_chunks;
use levelset_core::{Context, Matrix, Result, Vector, View};
use ndarray::{Array2, ArrayView2, Axis, ShapeBuilder, s};
use rayon::prelude::*;

use super::{Basis, CACHED_ROWS, Regression};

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
    /// Q is well conditioned, so single precision suffices, and halves the time of a round.
    q: Array2<f32>,
    /// The trace of H, with one more for the mean.
    freedom: f64,
}

/// `aᵀa`, summed over fixed blocks of rows in order.
pub(crate) fn gram(a: View, cx: &Context) -> Result<Matrix> {
    let blocks = a.axis_chunks_iter(Axis(0), CHUNK_ROWS).into_par_iter();
    let parts: Vec<Matrix> = blocks.map(|block| cx.backend().gram(block)).collect::<Result<_>>()?;
    Ok(parts.iter().fold(Matrix::zeros((a.ncols(), a.ncols())), |sum, part| sum + part))
}

/// The columns' means, and the columns without them, each contiguous.
fn centred(t: View) -> (Vector, Array2<f32>) {
    let means = t.sum_axis(Axis(0)) / t.nrows() as f64;
    let mut centred = Array2::zeros(t.dim().f());
    for ((mut to, from), mean) in centred.columns_mut().into_iter().zip(t.columns()).zip(&means) {
        to.zip_mut_with(&from, |to, from| *to = (from - mean) as f32);
    }
    (means, centred)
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
        let block = |_, y: View| basis.features(y, cx);
        let mut features = map_chunks(y, CACHED_ROWS, basis.len(), "", &cx.silent(), block)?;
        let feature_means = features.sum_axis(Axis(0)) / n;
        features
            .axis_chunks_iter_mut(Axis(0), CHUNK_ROWS)
            .into_par_iter()
            .for_each(|mut block| block -= &feature_means);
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
        let freedom = 1.0 + q.rows().into_iter().map(|row| row.dot(&row)).sum::<f64>();
        Ok(Self { basis, feature_means, transform, q: q.mapv(|value| value as f32), freedom })
    }

    /// The columns that it regresses on.
    pub(crate) fn columns(&self) -> &[usize] {
        &self.basis.columns
    }

    /// Qᵀt.
    fn coordinates(&self, t: ArrayView2<f32>, cx: &Context) -> Result<Array2<f32>> {
        let mut coordinates = Array2::zeros((self.q.ncols(), t.ncols()).f());
        cx.backend().gemm_f32(1.0, self.q.t(), t, 0.0, coordinates.view_mut())?;
        Ok(coordinates)
    }

    /// The mean of the smoothers' regressions of each column of `t`, with its columns contiguous.
    pub(crate) fn mean_of(views: &[impl AsRef<Self>], t: View, cx: &Context) -> Result<Matrix> {
        let (means, centred) = centred(t);
        let mut sum = Array2::zeros(t.dim().f());
        for view in views.iter().map(AsRef::as_ref) {
            let (q, coordinates) = (view.q.view(), view.coordinates(centred.view(), cx)?);
            cx.backend().gemm_f32(1.0, q, coordinates.view(), 1.0, sum.view_mut())?;
        }
        let mut out = sum.mapv(f64::from);
        for (mut column, mean) in out.columns_mut().into_iter().zip(means) {
            column.mapv_inplace(|sum| mean + sum / views.len() as f64);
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

    /// The covariance of those errors.
    pub(crate) fn error_covariance(&self, t: View, cx: &Context) -> Result<Matrix> {
        let n = t.nrows() as f64;
        Ok(gram((self.apply(t, cx)? - t).view(), cx)? / (n * (1.0 - self.freedom / n).powi(2)))
    }

    /// The regression of `t`, for new rows.
    pub(crate) fn regression(&self, t: View, cx: &Context) -> Result<Regression> {
        let (means, centred) = centred(t);
        let coordinates = self.coordinates(centred.view(), cx)?.mapv(f64::from);
        let weights = cx.product(self.transform.view(), coordinates.view())?;
        let intercept = means - self.feature_means.dot(&weights);
        Ok(Regression { basis: self.basis.clone(), weights, intercept: intercept.to_vec() })
    }
}

impl AsRef<Self> for Smoother {
    fn as_ref(&self) -> &Self {
        self
    }
}
