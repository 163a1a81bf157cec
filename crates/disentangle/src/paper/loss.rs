//! L1 + L2 + L3, as a function of g's parameters.

use std::sync::Arc;

use levelset_core::{Context, Matrix, Result, Seed, Vector, View};
use levelset_models::Mlp;
use levelset_optim::Objective;
use ndarray::{ArrayView1, s};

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
    pub(super) network: Mlp,
    pub(super) x: Arc<Matrix>,
    /// From M1, then from M2 if any model ignores the factor. Equally many in each.
    pub(super) pairs: Vec<Arc<Pairs>>,
    pub(super) seed: Seed,
}

impl Loss {
    /// The loss on the `chosen` pairs of each sampler. The variance is taken over the pairs' own
    /// data rows, which are a random sample, so it needs no further pass through the network.
    fn on(
        &self,
        parameters: ArrayView1<f64>,
        chosen: &[usize],
        cx: &Context,
    ) -> Result<(f64, Vector)> {
        let count = chosen.len() * self.pairs.len();
        let mut batch = Matrix::zeros((2 * count, self.x.ncols()));
        let each =
            self.pairs.iter().flat_map(|pairs| chosen.iter().map(move |&pair| (pairs, pair)));
        for (i, (pairs, pair)) in each.enumerate() {
            batch.row_mut(i).assign(&self.x.row(pairs.rows[pair]));
            batch.row_mut(count + i).assign(&pairs.sampled.row(pair));
        }
        let loss = |g: View| {
            let (at_rows, at_samples) = g.column(0).split_at(ndarray::Axis(0), count);
            let change = &at_samples - &at_rows;
            let centred = &at_rows - at_rows.sum() / count as f64;
            let freedom = (count as f64 - 1.0).max(1.0);
            let excess = centred.dot(&centred) / freedom - 1.0;
            let by_sample = &change * (2.0 / chosen.len() as f64);
            let mut gradient = Matrix::zeros(g.dim());
            gradient
                .slice_mut(s![..count, 0])
                .assign(&(centred * (4.0 * excess / freedom) - &by_sample));
            gradient.slice_mut(s![count.., 0]).assign(&by_sample);
            (change.dot(&change) / chosen.len() as f64 + excess * excess, gradient)
        };
        self.network.with_parameters(parameters)?.loss_gradient(batch.view(), &loss, cx)
    }
}

impl Objective for Loss {
    fn dim(&self) -> usize {
        self.network.parameters().len()
    }

    fn value_and_gradient(&self, x: ArrayView1<f64>, cx: &Context) -> Result<(f64, Vector)> {
        self.on(x, &(0..self.pairs[0].rows.len()).collect::<Vec<_>>(), cx)
    }

    fn estimate(&self, x: ArrayView1<f64>, step: usize, cx: &Context) -> Result<(f64, Vector)> {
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
    fn the_gradient_matches_differences() {
        let cx = Context::new(Arc::new(levelset_linalg::Faer));
        let mut random = Seed::new(1).random();
        let mut pairs = || {
            let sampled = random.normal_matrix(6, 3);
            Arc::new(Pairs { rows: random.distinct(9, 6), sampled, residual: 0.0 })
        };
        let pairs = vec![pairs(), pairs()];
        let network = Mlp::new(&[3, 4, 1], Activation::Tanh, Seed::new(2)).unwrap();
        let at = network.parameters();
        let loss =
            Loss { network, x: Arc::new(random.normal_matrix(9, 3)), pairs, seed: Seed::new(0) };
        let (_, gradient) = loss.value_and_gradient(at.view(), &cx).unwrap();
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
