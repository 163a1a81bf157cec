//! L1 + L2 + L3, as a function of g's parameters.

use std::sync::Arc;

use levelset_core::batch::check_shape;
use levelset_core::{Context, Matrix, Result, Seed, Vector, View};
use levelset_models::Mlp;
use levelset_optim::Objective;
use ndarray::{ArrayView1, Axis, concatenate, s};

use super::minibatch::Inputs;

const BATCH_PAIRS: usize = 128;
const BATCH_ROWS: usize = 256;

/// Sampled points, each with the data row at which g should take the same value.
#[derive(Default)]
pub(super) struct Pairs {
    pub(super) rows: Vec<usize>,
    pub(super) sampled: Matrix,
    pub(super) residual: f64,
}

pub(super) struct Loss {
    /// It has one hidden layer of ReLUs.
    network: Mlp,
    x: Arc<Matrix>,
    /// From M1, then from M2 if any model ignores the factor. Equally many in each.
    pairs: Vec<Arc<Pairs>>,
    /// The data rows of all the pairs, and then their sampled points.
    inputs: Inputs,
    seed: Seed,
}

/// The loss and its gradient in `g`, which holds the values at the data rows of `each` pairs from every
/// sampler, and then those at their sampled points. The variance is taken over those data rows, which
/// are a random sample, so it needs no further pass through the network.
fn of_outputs(g: View, each: usize) -> (f64, Matrix) {
    let count = g.nrows() / 2;
    let (at_rows, at_samples) = g.column(0).split_at(Axis(0), count);
    let change = &at_samples - &at_rows;
    let centred = &at_rows - at_rows.sum() / count as f64;
    let freedom = (count as f64 - 1.0).max(1.0);
    let excess = centred.dot(&centred) / freedom - 1.0;
    let by_sample = &change * (2.0 / each as f64);
    let mut gradient = Matrix::zeros(g.dim());
    gradient.slice_mut(s![..count, 0]).assign(&(centred * (4.0 * excess / freedom) - &by_sample));
    gradient.slice_mut(s![count.., 0]).assign(&by_sample);
    (change.dot(&change) / each as f64 + excess * excess, gradient)
}

impl Loss {
    pub(super) fn new(network: Mlp, x: Arc<Matrix>, pairs: Vec<Arc<Pairs>>, seed: Seed) -> Self {
        let rows = pairs.iter().flat_map(|pairs| &pairs.rows).map(|&row| x.row(row));
        let sampled = pairs.iter().flat_map(|pairs| pairs.sampled.rows());
        let inputs = Inputs::of(rows.chain(sampled), x.ncols());
        Self { network, x, pairs, inputs, seed }
    }

    /// The loss on the `chosen` pairs of each sampler.
    fn on(
        &self,
        parameters: ArrayView1<f64>,
        chosen: &[usize],
        cx: &Context,
    ) -> Result<(f64, Vector)> {
        let firsts = (0..2 * self.pairs.len()).map(|part| part * self.pairs[0].rows.len());
        let rows = firsts.flat_map(|first| chosen.iter().map(move |pair| first + pair));
        self.inputs.select(rows).loss_gradient(parameters, |g| of_outputs(g, chosen.len()), cx)
    }
}

impl Objective for Loss {
    fn dim(&self) -> usize {
        self.network.parameters().len()
    }

    fn value_and_gradient(&self, x: ArrayView1<f64>, cx: &Context) -> Result<(f64, Vector)> {
        let rows = Vec::from_iter(self.pairs.iter().flat_map(|pairs| &pairs.rows).copied());
        let rows = self.x.select(Axis(0), &rows);
        let sampled = self.pairs.iter().map(|pairs| pairs.sampled.view());
        let all =
            concatenate(Axis(0), &Vec::from_iter(std::iter::once(rows.view()).chain(sampled)))
                .expect("a sampled point is as wide as a row");
        let loss = |g: View| of_outputs(g, self.pairs[0].rows.len());
        self.network.with_parameters(x)?.loss_gradient(all.view(), &loss, cx)
    }

    fn estimate(&self, x: ArrayView1<f64>, step: usize, cx: &Context) -> Result<(f64, Vector)> {
        check_shape("the parameters", (x.len(), 1), (self.dim(), 1))?;
        let mut random = self.seed.split(step).random();
        let count = BATCH_PAIRS.max(BATCH_ROWS / self.pairs.len());
        let chosen: Vec<usize> =
            (0..count).map(|_| random.index(self.pairs[0].rows.len())).collect();
        self.on(x, &chosen, cx)
    }
}

#[cfg(test)]
mod tests {
    use levelset_models::Activation;

    use super::*;

    #[test]
    fn both_gradients_match_differences() {
        let cx = Context::new(Arc::new(levelset_linalg::Faer));
        let mut random = Seed::new(1).random();
        let mut pairs = || {
            let sampled = random.normal_matrix(6, 3);
            Arc::new(Pairs { rows: random.distinct(9, 6), sampled, residual: 0.0 })
        };
        let pairs = vec![pairs(), pairs()];
        let network = Mlp::new(&[3, 19, 1], Activation::Relu, Seed::new(2)).unwrap();
        let at = network.parameters();
        let loss = Loss::new(network, Arc::new(random.normal_matrix(9, 3)), pairs, Seed::new(0));
        let (exact, gradient) = loss.value_and_gradient(at.view(), &cx).unwrap();
        let (rough, single) = loss.on(at.view(), &[0, 1, 2, 3, 4, 5], &cx).unwrap();
        assert!((rough / exact - 1.0).abs() < 1e-5);
        assert!((single - &gradient).iter().all(|miss| miss.abs() < 1e-4));
        for i in 0..at.len() {
            let value = |step: f64| {
                let mut moved = at.clone();
                moved[i] += step;
                loss.value_and_gradient(moved.view(), &cx).unwrap().0
            };
            assert!(((value(1e-6) - value(-1e-6)) / 2e-6 - gradient[i]).abs() < 1e-7);
        }
    }
}
