//! The directions in which rows spread, from a dense eigendecomposition.

use levelset_core::batch::check_width;
use levelset_core::{Context, Eigh, Matrix, Result, Vector, View};
use ndarray::{Axis, s};

/// The principal axes of some rows. For n rows of d columns it takes O(n·d² + d³) time.
///
/// ```
/// use std::sync::Arc;
///
/// use levelset_core::Context;
/// use levelset_optim::PrincipalAxes;
///
/// let cx = Context::new(Arc::new(levelset_linalg::Faer));
/// let on_a_line = ndarray::array![[1.0, 1.0], [4.0, 5.0], [7.0, 9.0]];
/// let axes = PrincipalAxes::of(on_a_line.view(), &cx)?;
/// assert_eq!(axes.rank(1e-9), 1);
/// let along = axes.scores(on_a_line.view(), 1, &cx)?;
/// assert!((along - ndarray::array![[-5.0], [0.0], [5.0]]).abs().sum() < 1e-12);
/// # Ok::<(), levelset_core::Error>(())
/// ```
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct PrincipalAxes {
    /// The point that the axes pass through.
    pub centre: Vector,
    /// The spread along each axis, ascending.
    pub values: Vector,
    /// One unit axis per column, with its largest entry positive.
    pub vectors: Matrix,
}

impl PrincipalAxes {
    /// The axes through the mean of the rows `x`. The values are variances.
    ///
    /// # Errors
    /// If the backend cannot decompose the covariance, as when it is not finite.
    pub fn of(x: View, cx: &Context) -> Result<Self> {
        let rows = x.nrows() as f64;
        let mean = x.sum_axis(Axis(0)) / rows;
        let covariance = cx.backend().gram((&x - &mean).view())? / rows;
        Self::of_moments(mean, covariance, cx)
    }

    /// The axes through the origin. The values are sums of squares, so those of `x` and of its
    /// transpose agree.
    ///
    /// # Errors
    /// As [`of`](Self::of).
    pub fn about_origin(x: View, cx: &Context) -> Result<Self> {
        Self::of_moments(Vector::zeros(x.ncols()), cx.backend().gram(x)?, cx)
    }

    fn of_moments(centre: Vector, moments: Matrix, cx: &Context) -> Result<Self> {
        let Eigh { values, vectors, .. } = cx.backend().eigh(moments.view())?;
        Ok(Self { centre, values, vectors })
    }

    /// The number of values above the share `tolerance` of the largest.
    pub fn rank(&self, tolerance: f64) -> usize {
        let least = self.values.last().map_or(0.0, |largest| tolerance * largest);
        self.values.iter().filter(|&&value| value > least).count()
    }

    /// At most `count` axes, as columns, the one of widest spread first.
    pub fn leading(&self, count: usize) -> View<'_> {
        let descending = self.vectors.slice(s![.., ..;-1]);
        descending.slice_move(s![.., ..count.min(self.values.len())])
    }

    /// The coordinates of the rows `x` along the [`leading`](Self::leading) axes.
    ///
    /// # Errors
    /// If `x` has another number of columns than the rows that gave the axes.
    pub fn scores(&self, x: View, count: usize, cx: &Context) -> Result<Matrix> {
        check_width(x, self.centre.len())?;
        cx.product((&x - &self.centre).view(), self.leading(count))
    }
}
