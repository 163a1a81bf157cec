use levelset_core::{Context, Matrix, Result, View};
use levelset_models::writing::Value;
use levelset_optim::PrincipalAxes;
use ndarray::{Axis, s};
use serde::{Deserialize, Serialize};

/// Added to each principal variance before whitening, so that noise is not blown up.
const VARIANCE_FLOOR: f64 = 0.1;
/// The squared width of the radial features.
const WIDTH_SQUARED: f64 = 0.25;

/// The most principal axes kept: two for each factor that a table may have.
const MAX_AXES: usize = 128;

/// Features of some standardised columns: their damped whitening u, and √(|u − c|² + ¼) for
/// landmarks c. A landmark is the mean of several rows, so that a stored model holds no row.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Basis {
    pub(super) columns: Vec<usize>,
    mean: Vec<f64>,
    /// Columns × axes.
    whitening: Matrix,
    /// Axes × landmarks.
    landmarks: Matrix,
}

/// The leading principal components of `y`: at most `count`, and at least one.
pub(crate) fn leading_components(y: View, count: usize, cx: &Context) -> Result<Matrix> {
    let axes = PrincipalAxes::of(y, cx)?;
    axes.scores(y, count.min(axes.rank(1e-9)).max(1), cx)
}

/// Six decimals lose nothing here, and halve the stored model.
pub(crate) fn shortened(value: f64) -> f64 {
    (value * 1e6).round() / 1e6
}

/// Cuts `rows` of `u` into `count` cells of equal size, each time across the widest axis, and adds
/// the cells' means to `means`.
fn cell_means(u: View, rows: &mut [usize], count: usize, means: &mut Vec<f64>) {
    let column = |axis: usize| rows.iter().map(move |&row| u[[row, axis]]);
    let mean = |axis: usize| column(axis).sum::<f64>() / rows.len() as f64;
    if count <= 1 {
        return means.extend((0..u.ncols() * count).map(mean).map(shortened));
    }
    let spread = |axis: usize| {
        let centre = mean(axis);
        (column(axis).map(|value| (value - centre).powi(2)).sum::<f64>(), axis)
    };
    let widest = (0..u.ncols()).map(spread).max_by(|a, b| a.0.total_cmp(&b.0)).map_or(0, |w| w.1);
    let cut = rows.len() * (count / 2) / count;
    rows.select_nth_unstable_by(cut, |&a, &b| u[[a, widest]].total_cmp(&u[[b, widest]]));
    let (lower, upper) = rows.split_at_mut(cut);
    cell_means(u, lower, count / 2, means);
    cell_means(u, upper, count - count / 2, means);
}

/// Fills the radial features of `rows`, each of which starts with its whitened `axes`.
struct Radial<'a> {
    rows: &'a mut [f64],
    axes: usize,
    /// Axes × landmarks.
    landmarks: &'a [f64],
}

impl pulp::WithSimd for Radial<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: pulp::Simd>(self, simd: S) {
        let count = self.landmarks.len() / self.axes;
        // The sums of four vectors stay in registers while the axes pass.
        let group = 4 * S::F64_LANES;
        for row in self.rows.chunks_exact_mut(self.axes + count) {
            let (u, radial) = row.split_at_mut(self.axes);
            if count < group {
                for (at, feature) in radial.iter_mut().enumerate() {
                    let gaps = u.iter().zip(self.landmarks[at..].iter().step_by(count));
                    *feature =
                        gaps.fold(WIDTH_SQUARED, |sum, (u, c)| sum + (u - c) * (u - c)).sqrt();
                }
                continue;
            }
            // The last group overlaps the one before it.
            for first in (0..count).step_by(group).map(|first| first.min(count - group)) {
                let mut sums = [simd.splat_f64s(WIDTH_SQUARED); 4];
                for (&u, centres) in u.iter().zip(self.landmarks.chunks_exact(count)) {
                    let centres = S::as_simd_f64s(&centres[first..][..group]).0;
                    for (sum, &centre) in sums.iter_mut().zip(centres) {
                        let gap = simd.sub_f64s(simd.splat_f64s(u), centre);
                        *sum = simd.mul_add_e_f64s(gap, gap, *sum);
                    }
                }
                let features = S::as_mut_simd_f64s(&mut radial[first..][..group]).0;
                for (feature, sum) in features.iter_mut().zip(sums) {
                    *feature = simd.sqrt_f64s(sum);
                }
            }
        }
    }
}

impl Basis {
    /// The `landmarks` are spread over the rows `sample` of `y`.
    pub(crate) fn new(
        y: View,
        columns: &[usize],
        sample: &[usize],
        landmarks: usize,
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
        let axes = PrincipalAxes::of(y.select(Axis(1), columns).view(), cx)?;
        let first = columns.len().saturating_sub(MAX_AXES);
        let variances = axes.values.slice(s![first..]);
        let damped = variances.mapv(|variance| variance.max(0.0) + VARIANCE_FLOOR);
        let total = (&variances / &damped).sum().max(f64::EPSILON);
        basis.mean = axes.centre.to_vec();
        let whitening = &axes.vectors.slice(s![.., first..]) / (damped * total).sqrt();
        basis.whitening = whitening.mapv(shortened);
        let u = basis.whiten(y.select(Axis(0), sample).view(), cx)?;
        let mut means = Vec::new();
        cell_means(u.view(), &mut Vec::from_iter(0..sample.len()), landmarks, &mut means);
        basis.landmarks =
            Matrix::from_shape_fn((u.ncols(), landmarks), |(axis, l)| means[l * u.ncols() + axis]);
        Ok(basis)
    }

    pub(crate) fn len(&self) -> usize {
        self.landmarks.nrows() + self.landmarks.ncols()
    }

    pub(super) fn is_sound(&self, inputs: usize) -> bool {
        let k = self.columns.len();
        self.columns.iter().all(|&column| column < inputs)
            && (self.mean.len(), self.whitening.dim()) == (k, (k, self.landmarks.nrows()))
            && (self.landmarks.nrows() > 0 || self.len() == 0)
    }

    fn whiten(&self, y: View, cx: &Context) -> Result<Matrix> {
        let mut centred = Matrix::zeros((self.columns.len(), y.nrows()));
        for ((mut to, &column), mean) in
            centred.rows_mut().into_iter().zip(&self.columns).zip(&self.mean)
        {
            to.zip_mut_with(&y.column(column), |to, value| *to = value - mean);
        }
        cx.product(centred.t(), self.whitening.view())
    }

    /// Rows × features.
    pub(crate) fn features(&self, y: View, cx: &Context) -> Result<Matrix> {
        let mut features = Matrix::zeros((y.nrows(), self.len()));
        if self.len() == 0 {
            return Ok(features);
        }
        let axes = self.whitening.ncols();
        features.slice_mut(s![.., ..axes]).assign(&self.whiten(y, cx)?);
        let landmarks = self.landmarks.as_standard_layout();
        let landmarks = landmarks.as_slice().expect("the layout is standard");
        let rows = features.as_slice_mut().expect("a new matrix is contiguous");
        pulp::Arch::new().dispatch(Radial { rows, axes, landmarks });
        Ok(features)
    }

    /// [`features`](Self::features), in a graph. There must be some.
    pub(super) fn written<'a>(&self, y: Value<'a>) -> Value<'a> {
        let u = (y.columns(self.columns.iter().copied()) - y.row(self.mean.iter().copied()))
            .dot(self.whitening.view());
        if self.landmarks.is_empty() {
            return u;
        }
        let fixed = y.row(self.landmarks.pow2().sum_axis(Axis(0)) + WIDTH_SQUARED);
        Value::join([u, ((u * u).sum() - 2.0 * u.dot(self.landmarks.view()) + fixed).sqrt()])
    }

    /// The derivative of each row's `features` along that row's `direction` in the basis's columns.
    pub(crate) fn slopes(&self, features: View, direction: View, cx: &Context) -> Result<Matrix> {
        let axes = self.whitening.ncols();
        let du = cx.product(direction, self.whitening.view())?;
        // d√(|u − c|² + ¼) = (u·du − c·du) / √(|u − c|² + ¼)
        let along = (&features.slice(s![.., ..axes]) * &du).sum_axis(Axis(1)).insert_axis(Axis(1));
        let radial = (along - cx.product(du.view(), self.landmarks.view())?)
            / features.slice(s![.., axes..]);
        Ok(ndarray::concatenate![Axis(1), du, radial])
    }
}
