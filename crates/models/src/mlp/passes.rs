//! The forward and backward passes.

use levelset_core::{Context, Matrix, Result, View};
use ndarray::Axis;

use super::{Layer, Mlp, kernels};

impl Layer {
    fn apply(&self, x: View, cx: &Context) -> Result<Matrix> {
        let biases = kernels::entries(&self.bias).repeat(x.nrows());
        let mut out = Matrix::from_shape_vec((x.nrows(), self.bias.len()), biases)
            .expect("there is one copy of the bias per row");
        cx.backend().gemm(1.0, x, self.weights.view(), 1.0, out.view_mut())?;
        Ok(out)
    }
}

impl Mlp {
    /// The units of each hidden layer, and the outputs.
    pub(super) fn forward(&self, x: View, cx: &Context) -> Result<(Vec<Matrix>, Matrix)> {
        let (last, inner) = self.layers.split_last().expect("a network has a layer");
        let mut hidden: Vec<Matrix> = Vec::with_capacity(inner.len());
        for layer in inner {
            let mut units =
                layer.apply(hidden.last().map_or(x.view(), |below| below.view()), cx)?;
            kernels::activate(self.activation, &mut units);
            hidden.push(units);
        }
        let outputs = last.apply(hidden.last().map_or(x.view(), |below| below.view()), cx)?;
        Ok((hidden, outputs))
    }

    /// Carries gradients with respect to the last layer's input back to the network's input. There
    /// are `per_row` consecutive gradients for each row of the data.
    pub(super) fn pull_back(
        &self,
        hidden: &[Matrix],
        mut gradients: Matrix,
        per_row: usize,
        cx: &Context,
    ) -> Result<Matrix> {
        for (layer, units) in self.layers.iter().zip(hidden).rev() {
            kernels::scale_by_slopes(self.activation, units, per_row, &mut gradients);
            gradients = cx.product(gradients.view(), layer.weights.t())?;
        }
        Ok(gradients)
    }

    /// The gradient with respect to each layer, given `delta`, that with respect to the outputs.
    pub(super) fn layer_gradients(
        &self,
        x: View,
        mut hidden: Vec<Matrix>,
        mut delta: Matrix,
        cx: &Context,
    ) -> Result<Vec<Layer>> {
        let mut gradients = Vec::with_capacity(self.layers.len());
        let mut bias = delta.sum_axis(Axis(0));
        while let Some(mut units) = hidden.pop() {
            let layer = &self.layers[hidden.len() + 1];
            if delta.ncols() == 1 {
                let (weights, bias_below) = kernels::back_through_column(
                    self.activation,
                    &layer.weights,
                    delta.column(0),
                    &mut units,
                );
                gradients.push(Layer { weights: weights.insert_axis(Axis(1)), bias });
                (delta, bias) = (units, bias_below);
            } else {
                gradients.push(Layer { weights: cx.product(units.t(), delta.view())?, bias });
                delta = cx.product(delta.view(), layer.weights.t())?;
                kernels::scale_by_slopes(self.activation, &units, 1, &mut delta);
                bias = delta.sum_axis(Axis(0));
            }
        }
        gradients.push(Layer { weights: cx.product(x.t(), delta.view())?, bias });
        gradients.reverse();
        Ok(gradients)
    }
}
