use ndarray::{Array3, Axis};

use crate::batch::check_shape;
use crate::{Context, Matrix, Result, View};

/// A function of rows. Each output row depends on its own input row alone.
pub trait TrainedModel: Send + Sync {
    /// Columns that the model reads.
    fn input_dim(&self) -> usize;

    /// Columns that the model writes.
    fn output_dim(&self) -> usize;

    /// Maps `(n, input_dim)` to `(n, output_dim)`.
    fn eval(&self, x: View, cx: &Context) -> Result<Matrix>;
}

/// A model that knows its derivatives with respect to its input.
pub trait Differentiable: TrainedModel {
    /// The values, and the Jacobians as `(n, output_dim, input_dim)`. Pass rows in chunks.
    fn jacobian(&self, x: View, cx: &Context) -> Result<(Matrix, Array3<f64>)>;

    /// For each row, its `cotangent` times its Jacobian: `(n, input_dim)`.
    fn vjp(&self, x: View, cotangent: View, cx: &Context) -> Result<Matrix> {
        check_shape("the cotangent", cotangent.dim(), (x.nrows(), self.output_dim()))?;
        let (_, jacobian) = self.jacobian(x, cx)?;
        Ok((jacobian * cotangent.insert_axis(Axis(2))).sum_axis(Axis(1)))
    }
}

/// Learned coordinates. Being a model, a representation feeds the next stage.
pub trait Representation: TrainedModel {
    /// One name per output column.
    fn names(&self) -> &[String];
}
