//! Small networks, trained on the spot.

use levelset_core::stats::Standardization;
use levelset_core::{Context, Event, Matrix, Result, Seed, Solver, Vector, View};
use levelset_models::{Activation, Mlp};
use levelset_optim::{Lbfgs, Objective};
use ndarray::{ArrayView1, s};
use rayon::prelude::*;

/// Least squares for a network.
struct Regression<'a> {
    network: Mlp,
    x: View<'a>,
    target: Matrix,
}

impl Objective for Regression<'_> {
    fn dim(&self) -> usize {
        self.network.parameters().len()
    }

    fn value_and_gradient(
        &self,
        parameters: ArrayView1<f64>,
        cx: &Context,
    ) -> Result<(f64, Vector)> {
        let loss = |y: View| {
            let error = &y - &self.target;
            (error.pow2().sum() / y.len() as f64, error * (2.0 / y.len() as f64))
        };
        self.network.with_parameters(parameters)?.loss_gradient(self.x, &loss, cx)
    }
}

/// A network for each column of `targets`, which it predicts in standard units from the rows `x`.
pub(crate) fn networks(x: View, targets: View, seed: Seed, cx: &Context) -> Result<Vec<Mlp>> {
    cx.step(Event::new("training the models", 0, targets.ncols()))?;
    let train = |index: usize| {
        let target = targets.slice(s![.., index..=index]);
        let target = Standardization::of(target).apply(target);
        let network = Mlp::new(&[x.ncols(), 24, 1], Activation::Relu, seed.split(index))?;
        let start = network.parameters();
        let problem = Regression { network, x, target };
        let solver = Lbfgs::default().with_max_iterations(200);
        let solved = solver.solve(&problem as &dyn Objective, Some(&start), &cx.silent())?;
        problem.network.with_parameters(solved.solution.view())
    };
    (0..targets.ncols()).into_par_iter().map(train).collect()
}
