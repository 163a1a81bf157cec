//! A fully connected network.

mod kernels;
mod passes;
mod stored;

use levelset_core::batch::{check_finite, check_shape, check_width, map_chunks};
use levelset_core::{
    Context, Differentiable, Error, Matrix, Result, Seed, TrainedModel, Vector, View, Within,
};
use ndarray::{Array3, ArrayView1, Axis, s};
use serde::{Deserialize, Serialize};

use crate::rows::into_jacobians;

/// 2 GB of weights.
const MAX_PARAMETERS: usize = 1 << 28;
/// Rows whose hidden units stay in cache from one layer to the next.
const CHUNK_ROWS: usize = 512;

/// What the hidden units of an [`Mlp`] apply. The output layer is linear.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Activation {
    /// `max(z, 0)`, whose slope at 0 is taken as 0.
    Relu,
    /// The hyperbolic tangent.
    Tanh,
}

/// A fully connected network, with derivatives with respect to its input and its parameters.
///
/// It is stored as `{"activation", "layers": [{"weights", "bias"}]}`, where `weights` holds one
/// list per input of the layer. Loading checks the shapes, and that every number is finite.
///
/// ```
/// use std::sync::Arc;
///
/// use levelset_core::{Context, Seed, View};
/// use levelset_models::{Activation, Mlp};
///
/// let cx = Context::new(Arc::new(levelset_linalg::Faer));
/// let x = Seed::new(0).random().normal_matrix(100, 3);
/// let squares = |y: View| (y.pow2().sum(), 2.0 * &y);
/// let net = Mlp::new(&[3, 16, 1], Activation::Tanh, Seed::new(1))?;
/// let (before, gradient) = net.loss_gradient(x.view(), &squares, &cx)?;
/// let net = net.with_parameters((net.parameters() - 1e-4 * gradient).view())?;
/// assert!(net.loss_gradient(x.view(), &squares, &cx)?.0 < before);
/// # Ok::<(), levelset_core::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "stored::Network", into = "stored::Network")]
pub struct Mlp {
    layers: Vec<Layer>,
    activation: Activation,
}

/// `x ↦ x·weights + bias`. Both have the standard layout.
#[derive(Debug, Clone, PartialEq)]
struct Layer {
    weights: Matrix,
    bias: Vector,
}

impl Layer {
    fn parameter_count(&self) -> usize {
        self.weights.len() + self.bias.len()
    }
}

impl Mlp {
    /// Each layer's weights and bias, and the activation between layers.
    pub(crate) fn parts(&self) -> (Vec<(&Matrix, &Vector)>, Activation) {
        (self.layers.iter().map(|layer| (&layer.weights, &layer.bias)).collect(), self.activation)
    }

    /// A random network with the `widths` of its input, hidden layers and output.
    ///
    /// Weights are normal, with He's variance before a ReLU and Glorot's elsewhere. Biases are zero.
    ///
    /// # Errors
    /// If there are fewer than two widths, one is zero, or they call for over 2²⁸ parameters.
    pub fn new(widths: &[usize], activation: Activation, seed: Seed) -> Result<Self> {
        let count = widths.windows(2).fold(0, |count: usize, pair| {
            count.saturating_add(pair[0].saturating_add(1).saturating_mul(pair[1]))
        });
        if widths.len() < 2 || widths.contains(&0) || count > MAX_PARAMETERS {
            let expected = format!(
                "two or more positive numbers that call for at most {MAX_PARAMETERS} parameters"
            );
            return Err(Error::parameter("widths", format!("{widths:?}"), expected));
        }
        let layers = widths.windows(2).enumerate().map(|(index, pair)| {
            let before_relu = activation == Activation::Relu && index + 2 < widths.len();
            let fan = if before_relu { pair[0] } else { pair[0] + pair[1] };
            let weights = seed.split(index).random().normal_matrix(pair[0], pair[1]);
            Layer { weights: weights * (2.0 / fan as f64).sqrt(), bias: Vector::zeros(pair[1]) }
        });
        Ok(Self { layers: layers.collect(), activation })
    }

    /// The network with these weights, `(inputs, outputs)`, and biases, first layer first.
    ///
    /// # Errors
    /// If there is no layer, the shapes do not chain, or a number is not finite.
    pub fn from_layers(layers: Vec<(Matrix, Vector)>, activation: Activation) -> Result<Self> {
        let Some(mut width) = layers.first().map(|(weights, _)| weights.nrows()) else {
            return Err(Error::input("a network needs at least one layer"));
        };
        for (index, (weights, bias)) in layers.iter().enumerate() {
            check_layer(weights, bias, width).within(format_args!("layer {index}"))?;
            width = bias.len();
        }
        let layers = layers.into_iter().map(|(weights, bias)| Layer {
            weights: weights.as_standard_layout().into_owned(),
            bias: bias.as_standard_layout().into_owned(),
        });
        Ok(Self { layers: layers.collect(), activation })
    }

    /// Layer by layer, the weights in row-major order and then the biases.
    pub fn parameters(&self) -> Vector {
        flatten(&self.layers)
    }

    /// The same architecture with other [`parameters`](Self::parameters).
    ///
    /// # Errors
    /// If their number is wrong, or one is not finite.
    pub fn with_parameters(&self, parameters: ArrayView1<f64>) -> Result<Self> {
        let count: usize = self.layers.iter().map(Layer::parameter_count).sum();
        if parameters.len() != count {
            return Err(Error::parameter("the number of parameters", parameters.len(), count));
        }
        if let Some(i) = parameters.iter().position(|value| !value.is_finite()) {
            return Err(Error::parameter(format!("parameter {i}"), parameters[i], "finite"));
        }
        let mut rest = parameters;
        let mut take = |count| {
            let taken;
            (taken, rest) = rest.split_at(Axis(0), count);
            taken.to_vec()
        };
        let layers = self.layers.iter().map(|Layer { weights, bias }| Layer {
            weights: Matrix::from_shape_vec(weights.dim(), take(weights.len()))
                .expect("there is one number per weight"),
            bias: take(bias.len()).into(),
        });
        Ok(Self { layers: layers.collect(), activation: self.activation })
    }

    /// A loss on the rows of `x`, and its gradient with respect to the
    /// [`parameters`](Self::parameters), from one pass forward and one back.
    ///
    /// `loss` maps the outputs to its value and its gradient with respect to them.
    pub fn loss_gradient(
        &self,
        x: View,
        loss: &dyn Fn(View) -> (f64, Matrix),
        cx: &Context,
    ) -> Result<(f64, Vector)> {
        check_width(x, self.input_dim())?;
        let (hidden, outputs) = self.forward(x, cx)?;
        let (value, cotangent) = loss(outputs.view());
        check_shape("the loss's gradient", cotangent.dim(), outputs.dim())?;
        Ok((value, flatten(&self.layer_gradients(x, hidden, cotangent, cx)?)))
    }

    fn in_chunks(
        &self,
        x: View,
        width: usize,
        cx: &Context,
        map: impl Fn(usize, View) -> Result<Matrix> + Sync,
    ) -> Result<Matrix> {
        check_width(x, self.input_dim())?;
        if x.nrows() <= CHUNK_ROWS {
            return map(0, x);
        }
        map_chunks(x, CHUNK_ROWS, width, "evaluating a network", &cx.silent(), map)
    }
}

fn check_layer(weights: &Matrix, bias: &Vector, inputs: usize) -> Result<()> {
    if weights.is_empty() {
        return Err(Error::input("a layer needs at least one input and one output"));
    }
    check_shape("the weight matrix", weights.dim(), (inputs, bias.len()))?;
    check_finite("the weight matrix", weights.view())?;
    check_finite("the bias", bias.view().insert_axis(Axis(0)))
}

fn flatten(layers: &[Layer]) -> Vector {
    let mut flat = Vec::with_capacity(layers.iter().map(Layer::parameter_count).sum());
    for layer in layers {
        flat.extend_from_slice(kernels::entries(&layer.weights));
        flat.extend_from_slice(kernels::entries(&layer.bias));
    }
    flat.into()
}

impl TrainedModel for Mlp {
    fn input_dim(&self) -> usize {
        self.layers[0].weights.nrows()
    }

    fn output_dim(&self) -> usize {
        self.layers[self.layers.len() - 1].bias.len()
    }

    fn eval(&self, x: View, cx: &Context) -> Result<Matrix> {
        self.in_chunks(x, self.output_dim(), cx, |_, x| Ok(self.forward(x, cx)?.1))
    }
}

impl Differentiable for Mlp {
    fn jacobian(&self, x: View, cx: &Context) -> Result<(Matrix, Array3<f64>)> {
        check_width(x, self.input_dim())?;
        let (hidden, values) = self.forward(x, cx)?;
        let (rows, outputs) = values.dim();
        // Each row goes back once per output, starting from that output's weights.
        let last = self.layers[hidden.len()].weights.t();
        let seeds = last.broadcast((rows, outputs, last.ncols())).expect("only an axis is added");
        let seeds = seeds.as_standard_layout().into_owned();
        let seeds = seeds.into_shape_clone((rows * outputs, last.ncols())).expect("two axes merge");
        let flat = self.pull_back(&hidden, seeds, outputs, cx)?;
        Ok((values, into_jacobians(flat, (rows, outputs, self.input_dim()))))
    }

    fn vjp(&self, x: View, cotangent: View, cx: &Context) -> Result<Matrix> {
        check_shape("the cotangent", cotangent.dim(), (x.nrows(), self.output_dim()))?;
        self.in_chunks(x, self.input_dim(), cx, |first, x| {
            let (hidden, _) = self.forward(x, cx)?;
            let cotangent = cotangent.slice(s![first..first + x.nrows(), ..]);
            let seeds = cx.product(cotangent, self.layers[hidden.len()].weights.t())?;
            self.pull_back(&hidden, seeds, 1, cx)
        })
    }
}
