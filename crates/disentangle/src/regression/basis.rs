use levelset_core::{Context, Eigh, Matrix, Result, Vector, View};
use ndarray::{ArrayView1, Axis, s};
use serde::{Deserialize, Serialize};

/// Added to each principal variance before whitening, so that noise is not blown up.
const VARIANCE_FLOOR: f64 = 0.1;
/// The squared width of the radial features.
const WIDTH_SQUARED: f64 = 0.25;

/// Features of some standardised columns: their damped whitening u, and √(|u − c|² + ¼) for
/// landmark rows c.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Basis {
    columns: Vec<usize>,
    mean: Vec<f64>,
    /// Columns × axes.
    whitening: Matrix,
    /// Axes × landmarks.
    landmarks: Matrix,
}

/// The columns' means, and the eigenpairs of their covariance.
pub(crate) fn principal_axes(y: View, cx: &Context) -> Result<(Vector, Eigh)> {
    let mean = y.sum_axis(Axis(0)) / y.nrows() as f64;
    let covariance = cx.backend().gram((&y - &mean).view())? / y.nrows() as f64;
    Ok((mean, cx.backend().eigh(covariance.view())?))
}

impl Basis {
    pub(crate) fn new(
        y: View,
        columns: &[usize],
        landmarks: &[usize],
        cx: &Context,
    ) -> Result<Self> {
        let empty = Matrix::zeros((0, 0));
        let mut basis = Self {
            columns: columns.to_vec(),
            mean: Vec::new(),
            whitening: empty.clone(),
            landmarks: empty,
        };
        if columns.is_empty() {
            return Ok(basis);
        }
        let (mean, axes) = principal_axes(y.select(Axis(1), columns).view(), cx)?;
        let damped = axes.values.mapv(|variance| variance.max(0.0) + VARIANCE_FLOOR);
        let total = (&axes.values / &damped).sum().max(f64::EPSILON);
        basis.mean = mean.to_vec();
        basis.whitening = axes.vectors / (damped * total).sqrt();
        let centres = basis.whiten(y.select(Axis(0), landmarks).view(), cx)?;
        basis.landmarks = centres.t().as_standard_layout().into_owned();
        Ok(basis)
    }

    pub(crate) fn len(&self) -> usize {
        self.landmarks.nrows() + self.landmarks.ncols()
    }

    pub(super) fn is_sound(&self, inputs: usize) -> bool {
        let k = self.columns.len();
        self.columns.iter().all(|&column| column < inputs)
            && (self.mean.len(), self.whitening.dim(), self.landmarks.nrows()) == (k, (k, k), k)
            && (k > 0 || self.len() == 0)
    }

    fn whiten(&self, y: View, cx: &Context) -> Result<Matrix> {
        let centred = y.select(Axis(1), &self.columns) - ArrayView1::from(&self.mean);
        cx.product(centred.view(), self.whitening.view())
    }

    /// Rows × features.
    pub(crate) fn features(&self, y: View, cx: &Context) -> Result<Matrix> {
        let mut features = Matrix::zeros((y.nrows(), self.len()));
        if self.len() == 0 {
            return Ok(features);
        }
        let axes = self.columns.len();
        features.slice_mut(s![.., ..axes]).assign(&self.whiten(y, cx)?);
        let landmarks = self.landmarks.as_standard_layout();
        let landmarks = landmarks.as_slice().expect("the layout is standard");
        let rows = features.as_slice_mut().expect("a new matrix is contiguous");
        pulp::Arch::new().dispatch(
            #[inline(always)]
            || {
                for row in rows.chunks_exact_mut(self.len()) {
                    let (u, radial) = row.split_at_mut(axes);
                    for (&u, centres) in u.iter().zip(landmarks.chunks_exact(radial.len().max(1))) {
                        for (sum, centre) in radial.iter_mut().zip(centres) {
                            *sum += (u - centre) * (u - centre);
                        }
                    }
                    radial.iter_mut().for_each(|sum| *sum = (*sum + WIDTH_SQUARED).sqrt());
                }
            },
        );
        Ok(features)
    }

    /// The derivative of each row's `features` along that row's `direction` in the basis's columns.
    pub(crate) fn slopes(&self, features: View, direction: View, cx: &Context) -> Result<Matrix> {
        let axes = self.columns.len();
        let du = cx.product(direction, self.whitening.view())?;
        // d√(|u − c|² + ¼) = (u·du − c·du) / √(|u − c|² + ¼)
        let along = (&features.slice(s![.., ..axes]) * &du).sum_axis(Axis(1)).insert_axis(Axis(1));
        let radial = (along - cx.product(du.view(), self.landmarks.view())?)
            / features.slice(s![.., axes..]);
        Ok(ndarray::concatenate![Axis(1), du, radial])
    }
}
