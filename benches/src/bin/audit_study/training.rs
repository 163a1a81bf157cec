//! Small networks, really trained, so that their errors are those of real models.

use levelset::models::{Activation, Mlp};
use levelset::optim::{Lbfgs, Objective};
use levelset::{Context, Matrix, Result, Seed, Solver, Vector, View};
use ndarray::ArrayView1;

const WEIGHT_DECAY: f64 = 2e-4;

struct Supervised<'a> {
    network: Mlp,
    x: View<'a>,
    target: View<'a>,
}

pub fn softmax(mut logits: Matrix) -> Matrix {
    for mut row in logits.rows_mut() {
        let most = row.fold(f64::MIN, |a, &b| a.max(b));
        row.mapv_inplace(|logit| (logit - most).exp());
        row /= row.sum();
    }
    logits
}

impl Objective for Supervised<'_> {
    fn dim(&self) -> usize {
        self.network.parameters().len()
    }

    fn value_and_gradient(&self, p: ArrayView1<f64>, cx: &Context) -> Result<(f64, Vector)> {
        let n = self.x.nrows() as f64;
        let loss = |y: View| {
            if y.ncols() == 1 {
                let error = &y - &self.target;
                return (error.pow2().sum() / (2.0 * n), error / n);
            }
            let probabilities = softmax(y.to_owned());
            (
                -(probabilities.mapv(|p| (p + 1e-300).ln()) * self.target).sum() / n,
                (probabilities - self.target) / n,
            )
        };
        let (value, gradient) =
            self.network.with_parameters(p)?.loss_gradient(self.x, &loss, cx)?;
        Ok((value + WEIGHT_DECAY * p.dot(&p), gradient + 2.0 * WEIGHT_DECAY * &p))
    }
}

/// Least squares for one target column, and cross-entropy for several.
pub fn train(x: View, target: View, seed: Seed, cx: &Context) -> Result<Mlp> {
    let network = Mlp::new(&[x.ncols(), 24, target.ncols()], Activation::Relu, seed)?;
    let start = network.parameters();
    let problem = Supervised { network, x: x.view(), target: target.view() };
    let solved = Lbfgs::default().with_max_iterations(120).solve(
        &problem as &dyn Objective,
        Some(&start),
        cx,
    )?;
    problem.network.with_parameters(solved.solution.view())
}
