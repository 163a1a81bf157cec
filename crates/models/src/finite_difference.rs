use std::fmt;
use std::sync::Arc;

use levelset_core::batch::{check_shape, check_width};
use levelset_core::{Context, Differentiable, Error, Matrix, Result, TrainedModel, View};
use ndarray::{Array3, Axis};

/// Numbers in one batch of displaced rows and their outputs: 8 MB.
const BATCH_ENTRIES: usize = 1 << 20;

/// Gives any model derivatives, by central differences.
///
/// Input `j` moves by `±step·scale[j]`, where the scale is `max(|x[j]|, 1)` unless it is set. A
/// Jacobian costs `2·input_dim + 1` evaluations per row, made in batches of about 8 MB. Within a
/// step of the edge of the model's domain, the derivative is NaN.
#[derive(Clone)]
pub struct FiniteDifference {
    model: Arc<dyn TrainedModel>,
    step: f64,
    scales: Option<Vec<f64>>,
}

impl FiniteDifference {
    /// Differentiates `model`.
    pub fn new(model: Arc<dyn TrainedModel>) -> Self {
        Self { model, step: f64::EPSILON.cbrt(), scales: None }
    }

    /// The step, in units of each scale. The default, 6e-6, balances truncation against rounding in
    /// double precision; a model that computes in single precision needs about 5e-3.
    #[must_use]
    pub fn with_step(mut self, step: f64) -> Self {
        self.step = step;
        self
    }

    /// The distance over which each input matters, such as its standard deviation.
    #[must_use]
    pub fn with_scales(mut self, scales: Vec<f64>) -> Self {
        self.scales = Some(scales);
        self
    }

    fn validate(&self, x: View) -> Result<()> {
        check_width(x, self.input_dim())?;
        let positive = |value: f64| value > 0.0 && value.is_finite();
        if !positive(self.step) {
            return Err(Error::parameter("step", self.step, "a finite number above 0"));
        }
        let Some(scales) = &self.scales else { return Ok(()) };
        if scales.len() != x.ncols() {
            let expected = format!("{}, one per input", x.ncols());
            return Err(Error::parameter("the number of scales", scales.len(), expected));
        }
        scales.iter().position(|&scale| !positive(scale)).map_or(Ok(()), |j| {
            Err(Error::parameter(format!("scales[{j}]"), scales[j], "a finite number above 0"))
        })
    }

    fn displacement(&self, column: usize, value: f64) -> f64 {
        let scale = self.scales.as_ref().map_or(value.abs().max(1.0), |scales| scales[column]);
        // Anything shorter could round to no move at all.
        (self.step * scale).max(value.abs() * f64::EPSILON)
    }

    /// Calls `visit(row, output, input, derivative)` for every entry of every Jacobian.
    fn differentiate(
        &self,
        x: View,
        cx: &Context,
        mut visit: impl FnMut(usize, usize, usize, f64),
    ) -> Result<()> {
        let (inputs, outputs, quiet) = (self.input_dim(), self.output_dim(), cx.silent());
        let batch = (BATCH_ENTRIES / (2 * (inputs + outputs)).max(1)).max(1);
        for first in (0..x.len()).step_by(batch) {
            cx.check_cancelled()?;
            let cells = (first..x.len().min(first + batch)).map(|i| (i / inputs, i % inputs));
            let rows: Vec<usize> = cells.clone().flat_map(|(row, _)| [row, row]).collect();
            let mut probes = x.select(Axis(0), &rows);
            for (pair, (row, column)) in cells.clone().enumerate() {
                let displacement = self.displacement(column, x[[row, column]]);
                probes[[2 * pair, column]] += displacement;
                probes[[2 * pair + 1, column]] -= displacement;
            }
            let values = self.model.eval(probes.view(), &quiet)?;
            check_shape("the model's output", values.dim(), (probes.nrows(), outputs))?;
            for (pair, (row, column)) in cells.enumerate() {
                let (above, below) = (2 * pair, 2 * pair + 1);
                // The distance after rounding, which is not quite twice the displacement.
                let run = probes[[above, column]] - probes[[below, column]];
                for output in 0..outputs {
                    let rise = values[[above, output]] - values[[below, output]];
                    visit(row, output, column, rise / run);
                }
            }
        }
        Ok(())
    }
}

impl fmt::Debug for FiniteDifference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FiniteDifference")
            .field("step", &self.step)
            .field("scales", &self.scales)
            .finish_non_exhaustive()
    }
}

impl TrainedModel for FiniteDifference {
    fn input_dim(&self) -> usize {
        self.model.input_dim()
    }

    fn output_dim(&self) -> usize {
        self.model.output_dim()
    }

    fn eval(&self, x: View, cx: &Context) -> Result<Matrix> {
        self.model.eval(x, cx)
    }
}

impl Differentiable for FiniteDifference {
    fn jacobian(&self, x: View, cx: &Context) -> Result<(Matrix, Array3<f64>)> {
        self.validate(x)?;
        let mut jacobians = Array3::zeros((x.nrows(), self.output_dim(), x.ncols()));
        self.differentiate(x, cx, |row, output, input, slope| {
            jacobians[[row, output, input]] = slope
        })?;
        Ok((self.eval(x, cx)?, jacobians))
    }

    fn vjp(&self, x: View, cotangent: View, cx: &Context) -> Result<Matrix> {
        self.validate(x)?;
        check_shape("the cotangent", cotangent.dim(), (x.nrows(), self.output_dim()))?;
        let mut gradients = Matrix::zeros(x.dim());
        self.differentiate(x, cx, |row, output, input, slope| {
            gradients[[row, input]] += cotangent[[row, output]] * slope;
        })?;
        Ok(gradients)
    }
}
