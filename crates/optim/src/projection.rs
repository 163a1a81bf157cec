use std::fmt;
use std::sync::Arc;

use levelset_core::batch::{check_finite, check_shape};
use levelset_core::{Context, Differentiable, Error, Matrix, Result, Vector, View};
use ndarray::{ArrayView1, Axis, Zip};

pub(crate) const STAGE: &str = "projecting";

/// Independent problems, one per row: minimise `|F(x) − target|² + weight·|x − anchor|²`.
///
/// Solvers evaluate `F` on all unfinished rows at once, and use one thread apart from that. To use
/// more, solve several projections of a few hundred rows each.
#[derive(Clone)]
pub struct Projection {
    map: Arc<dyn Differentiable>,
    target: Matrix,
    anchor: Matrix,
    weight: f64,
}

impl Projection {
    /// The problems for `target`, `(n, output_dim)`, and `anchor`, `(n, input_dim)`.
    ///
    /// # Errors
    /// If the shapes do not match the map, a number is not finite, or `weight` is negative.
    pub fn new(
        map: Arc<dyn Differentiable>,
        target: Matrix,
        anchor: Matrix,
        weight: f64,
    ) -> Result<Self> {
        check_shape("the anchor", anchor.dim(), (anchor.nrows(), map.input_dim()))?;
        check_shape("the target", target.dim(), (anchor.nrows(), map.output_dim()))?;
        check_finite("the anchor", anchor.view())?;
        check_finite("the target", target.view())?;
        if !(weight >= 0.0 && weight.is_finite()) {
            return Err(Error::parameter("weight", weight, "a finite number, 0 or more"));
        }
        Ok(Self { map, target, anchor, weight })
    }

    /// `F`.
    pub fn map(&self) -> &dyn Differentiable {
        self.map.as_ref()
    }

    /// The outputs to reach, one row per problem.
    pub fn target(&self) -> View<'_> {
        self.target.view()
    }

    /// The points to stay close to, one row per problem.
    pub fn anchor(&self) -> View<'_> {
        self.anchor.view()
    }

    /// The price of the squared distance from the anchor.
    pub fn weight(&self) -> f64 {
        self.weight
    }

    /// The value of problem `rows[i]` at row `i` of `x`. It is not finite where `F` is not.
    pub fn values(&self, rows: &[usize], x: View, cx: &Context) -> Result<Vector> {
        Ok(self.values_and_misfits(rows, x, cx)?.0)
    }

    /// [`values`](Self::values), and their gradients in the shape of `x`.
    pub fn values_and_gradients(
        &self,
        rows: &[usize],
        x: View,
        cx: &Context,
    ) -> Result<(Vector, Matrix)> {
        let (values, misfits) = self.values_and_misfits(rows, x, cx)?;
        let mut gradients = self.map.vjp(x, misfits.view(), cx)?;
        check_shape("the map's gradient", gradients.dim(), x.dim())?;
        Zip::from(&mut gradients)
            .and(x)
            .and(&self.anchor.select(Axis(0), rows))
            .for_each(|gradient, x, a| *gradient = 2.0 * (*gradient + self.weight * (x - a)));
        Ok((values, gradients))
    }

    /// The value of problem `row` at `x`, where `F(x) = output`.
    pub(crate) fn value(&self, row: usize, x: ArrayView1<f64>, output: ArrayView1<f64>) -> f64 {
        squared_distance(output, self.target.row(row))
            + self.weight * squared_distance(x, self.anchor.row(row))
    }

    pub(crate) fn start(&self, warm: Option<&Matrix>) -> Result<Matrix> {
        let start = warm.unwrap_or(&self.anchor);
        check_shape("the warm start", start.dim(), self.anchor.dim())?;
        check_finite("the warm start", start.view())?;
        Ok(start.as_standard_layout().into_owned())
    }

    fn values_and_misfits(
        &self,
        rows: &[usize],
        x: View,
        cx: &Context,
    ) -> Result<(Vector, Matrix)> {
        let count = self.anchor.nrows();
        if let Some(row) = rows.iter().find(|&&row| row >= count) {
            return Err(Error::parameter("a row index", row, format!("below {count}")));
        }
        check_shape("the points", x.dim(), (rows.len(), self.anchor.ncols()))?;
        let mut outputs = self.map.eval(x, cx)?;
        check_shape("the map's output", outputs.dim(), (rows.len(), self.target.ncols()))?;
        let mut values = Vector::zeros(rows.len());
        for (i, (mut output, &row)) in outputs.rows_mut().into_iter().zip(rows).enumerate() {
            values[i] = self.value(row, x.row(i), output.view());
            output -= &self.target.row(row);
        }
        Ok((values, outputs))
    }
}

impl fmt::Debug for Projection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Projection")
            .field("target", &self.target)
            .field("anchor", &self.anchor)
            .field("weight", &self.weight)
            .finish_non_exhaustive()
    }
}

fn squared_distance(a: ArrayView1<f64>, b: ArrayView1<f64>) -> f64 {
    Zip::from(a).and(b).fold(0.0, |sum, a, b| sum + (a - b) * (a - b))
}
