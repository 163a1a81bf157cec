//! Small ReLU networks in single precision, trained by AdamW.

use levelset_core::{Context, Matrix, Random, Result, View};
use ndarray::{Array1, Array2, ArrayView2, Axis, Zip};
use serde::{Deserialize, Serialize};

pub(crate) type Batch = Array2<f32>;

const WARM_UP: f32 = 50.0;
const DECAY: f32 = 0.02;
/// Adam's memory of the gradient, and of its square.
const MEMORY: (f32, f32) = (0.9, 0.99);

pub(crate) fn single(values: View) -> Batch {
    values.mapv(|value| value as f32).as_standard_layout().into_owned()
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Layer {
    /// Inputs × outputs.
    weights: Batch,
    bias: Array1<f32>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Network(Vec<Layer>);

impl Network {
    /// With layers of these `widths`, the input's first.
    pub(crate) fn new(widths: &[usize], random: &mut Random) -> Self {
        let layer = |pair: &[usize]| {
            let weights = random.normal_matrix(pair[0], pair[1]) / (2.0 * pair[0] as f64).sqrt();
            Layer { weights: single(weights.view()), bias: Array1::zeros(pair[1]) }
        };
        Self(widths.windows(2).map(layer).collect())
    }

    /// The input, and then each layer's output.
    pub(crate) fn activations(&self, input: Batch, cx: &Context) -> Result<Vec<Batch>> {
        let mut all = vec![input];
        for (depth, Layer { weights, bias }) in self.0.iter().enumerate() {
            let shape = (all[depth].nrows(), bias.len());
            let mut output =
                bias.broadcast(shape).expect("a row broadcasts").as_standard_layout().into_owned();
            cx.backend().gemm_f32(
                1.0,
                all[depth].view(),
                weights.view(),
                1.0,
                output.view_mut(),
            )?;
            if depth + 1 < self.0.len() {
                output.mapv_inplace(|sum| sum.max(0.0));
            }
            all.push(output);
        }
        Ok(all)
    }

    pub(crate) fn apply(&self, input: View, cx: &Context) -> Result<Matrix> {
        Ok(self.activations(single(input), cx)?[self.0.len()].mapv(f64::from))
    }

    /// Whether a stored network maps so many `inputs` to so many `outputs`.
    pub(crate) fn is_sound(&self, inputs: usize, outputs: usize) -> bool {
        let width = |width: usize, layer: &Layer| {
            (layer.weights.dim() == (width, layer.bias.len())).then_some(layer.bias.len())
        };
        self.0.iter().try_fold(inputs, width) == Some(outputs)
    }
}

/// A network in training.
pub(crate) struct Learner {
    pub(crate) network: Network,
    /// For each layer: its gradient, and the running means of that and of its square.
    state: Vec<[Layer; 3]>,
    /// The greatest rate, and the steps that will be taken.
    schedule: (f32, usize),
    taken: usize,
}

impl Learner {
    pub(crate) fn new(network: Network, rate: f32, steps: usize) -> Self {
        let zeros = |layer: &Layer| Layer {
            weights: Batch::zeros(layer.weights.dim()),
            bias: Array1::zeros(layer.bias.len()),
        };
        let state = network.0.iter().map(|layer| [(); 3].map(|()| zeros(layer))).collect();
        Self { network, state, schedule: (rate, steps), taken: 0 }
    }

    /// Takes one step against `slopes`, the loss's derivatives by the last of the `activations`. Returns those
    /// by the input if they are `wanted`.
    pub(crate) fn step(
        &mut self,
        activations: &[Batch],
        mut slopes: Batch,
        wanted: bool,
        cx: &Context,
    ) -> Result<Batch> {
        self.taken += 1;
        // The rate warms up, holds, and falls to 0 over the second half.
        let (taken, (rate, steps)) = (self.taken as f32, self.schedule);
        let rate =
            rate * (taken / WARM_UP).min(1.0).min(2.0 * (1.0 - (taken - 1.0) / steps as f32));
        let unbiased = (1.0 - MEMORY.1.powf(taken)).sqrt() / (1.0 - MEMORY.0.powf(taken));
        let update = |keep: f32| {
            move |weight: &mut f32, &gradient: &f32, mean: &mut f32, square: &mut f32| {
                // The offsets keep the means of a dead unit from becoming subnormal, which is slow.
                *mean += (1.0 - MEMORY.0) * (gradient + 1e-20 - *mean);
                *square += (1.0 - MEMORY.1) * (gradient * gradient + 1e-16 - *square);
                *weight = keep * *weight - rate * unbiased * *mean / square.sqrt();
            }
        };
        let product = |a: ArrayView2<f32>, b: ArrayView2<f32>, out: &mut Batch| {
            cx.backend().gemm_f32(1.0, a, b, 0.0, out.view_mut())
        };
        for (depth, (layer, [gradient, mean, square])) in
            self.network.0.iter_mut().zip(&mut self.state).enumerate().rev()
        {
            let input = &activations[depth];
            product(input.t(), slopes.view(), &mut gradient.weights)?;
            gradient.bias = slopes.sum_axis(Axis(0));
            if depth > 0 || wanted {
                let mut earlier = Batch::zeros(input.dim());
                product(slopes.view(), layer.weights.t(), &mut earlier)?;
                if depth > 0 {
                    earlier.zip_mut_with(input, |slope, &unit| {
                        *slope = if unit > 0.0 { *slope } else { 0.0 }
                    });
                }
                slopes = earlier;
            }
            Zip::from(&mut layer.weights)
                .and(&gradient.weights)
                .and(&mut mean.weights)
                .and(&mut square.weights)
                .for_each(update(1.0 - rate * DECAY));
            Zip::from(&mut layer.bias)
                .and(&gradient.bias)
                .and(&mut mean.bias)
                .and(&mut square.bias)
                .for_each(update(1.0));
        }
        Ok(slopes)
    }
}

/// The same `count` random rows of each of the `tables`.
pub(crate) fn batches<const N: usize>(
    tables: [&Batch; N],
    count: usize,
    random: &mut Random,
) -> [Batch; N] {
    let rows = Vec::from_iter((0..count).map(|_| random.index(tables[0].nrows())));
    tables.map(|table| {
        let mut batch = Batch::zeros((count, table.ncols()));
        batch
            .rows_mut()
            .into_iter()
            .zip(&rows)
            .for_each(|(mut own, &row)| own.assign(&table.row(row)));
        batch
    })
}
