//! A pipeline with your own model, solver and sampler, each checked against the laws of its trait.

use std::sync::Arc;

use levelset::disentangle::{Aux2samp, Disentangler, LevelSetSampler, Method, Model, Task, Tasks};
use levelset::ndarray::{Array3, Axis};
use levelset::optim::{GaussNewton, Projection};
use levelset::validate::Scoring;
use levelset::{
    Context, Differentiable, Error, Matrix, Result, Sampler, Samples, Seed, Solved, Solver, Stop,
    TrainedModel, View,
};
use levelset_properties::Laws;

/// A model: sinh of a weighted sum, with its gradient.
struct Gauge([f64; 4]);

impl TrainedModel for Gauge {
    fn input_dim(&self) -> usize {
        4
    }

    fn output_dim(&self) -> usize {
        1
    }

    fn eval(&self, x: View, cx: &Context) -> Result<Matrix> {
        Ok(self.jacobian(x, cx)?.0)
    }
}

impl Differentiable for Gauge {
    fn jacobian(&self, x: View, _: &Context) -> Result<(Matrix, Array3<f64>)> {
        if x.ncols() != 4 {
            return Err(Error::parameter("the number of columns", x.ncols(), 4));
        }
        let sums =
            x.map_axis(Axis(1), |row| row.iter().zip(self.0).map(|(x, w)| x * w).sum::<f64>());
        let jacobian = Array3::from_shape_fn((x.nrows(), 1, 4), |(row, _, column)| {
            sums[row].cosh() * self.0[column]
        });
        Ok((sums.mapv(f64::sinh).insert_axis(Axis(1)), jacobian))
    }
}

/// A solver: Gauss-Newton in short runs, until one converges.
struct Persistent;

impl Solver<Projection> for Persistent {
    type Solution = Matrix;

    fn solve(
        &self,
        problem: &Projection,
        warm: Option<&Matrix>,
        cx: &Context,
    ) -> Result<Solved<Matrix>> {
        let mut solved = GaussNewton::default().solve(problem, warm, cx)?;
        while solved.stop == Stop::IterationLimit && solved.iterations < 100 {
            let earlier = solved.iterations;
            solved = GaussNewton::default().solve(problem, Some(&solved.solution), cx)?;
            solved.iterations += earlier;
        }
        Ok(solved)
    }
}

/// A sampler: it projects twice, which removes most of the pull that closeness has on the level.
struct Twice(LevelSetSampler);

impl Sampler for Twice {
    fn sample(&self, on: View, near: View, cx: &Context) -> Result<Samples> {
        self.0.sample(on, self.0.sample(on, near, cx)?.points.view(), cx)
    }
}

fn twice(map: Arc<dyn Differentiable>, closeness: f64) -> Box<dyn Sampler> {
    Box::new(Twice(LevelSetSampler::new(map, closeness).with_solver(Arc::new(Persistent))))
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let cx = levelset::context();
    let x = Seed::new(0).random().normal_matrix(1000, 4);
    let (both, second) = (Gauge([0.4, 0.3, 0.0, 0.0]), Gauge([0.0, 0.5, 0.0, 0.0]));

    let laws = Laws::default();
    laws.differentiable(&both, x.view(), &cx)?;
    laws.projection_solver(&Persistent, &cx)?;
    laws.sampler(&|map| twice(map, 1e-6), &cx)?;
    println!("The model, the solver and the sampler obey their laws.");

    let tasks = Tasks::new(["first", "second"])
        .with(Task::new(Model::differentiable("both", Arc::new(both)), ["first", "second"]))
        .with(Task::new(Model::differentiable("second", Arc::new(second)), ["second"]));
    let paper = Aux2samp::default().with_pairs(1000).with_sampler(twice);
    let settings = Disentangler::default()
        .with_method(Method::Paper)
        .with_factors(["first"])
        .with_paper(paper);
    let fit = settings.fit(x.view(), &tasks, &cx)?;
    let r2 = Scoring::default().r2_matrix(fit.values.view(), x.view(), &cx)?;
    println!("R² against each column of the data: {r2:.3}\n{}", fit.findings.factors[0].verdict);
    assert!(r2[[0, 0]] > 0.95);
    Ok(())
}
