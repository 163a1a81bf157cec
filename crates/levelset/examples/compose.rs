//! Closures go in, and a representation comes out that is itself a model: here it is scored, and its
//! Jacobian is tested for functional independence.

use std::sync::Arc;

use levelset::disentangle::{Disentangler, Model, Task, Tasks};
use levelset::models::{Closure, FiniteDifference, RankTest};
use levelset::validate::Scoring;
use levelset::{Matrix, Result, Seed};

const SIDES: [&str; 3] = ["length", "width", "height"];

fn main() -> Result<()> {
    let cx = levelset::context();
    let mut random = Seed::new(0).random();
    let sides = Matrix::from_shape_simple_fn((1000, 3), || random.uniform(1.0, 3.0));

    let measures: [fn(f64, f64) -> f64; 2] = [|a, b| a * b, |a, b| a / b];
    let mut tasks = Tasks::new(SIDES);
    for (a, b) in [(0, 1), (0, 2), (1, 2)] {
        for (name, measure) in ["area", "aspect"].into_iter().zip(measures) {
            let closure =
                Closure::new(3, 1, move |x: &[f64], out: &mut [f64]| out[0] = measure(x[a], x[b]));
            let model =
                Model::differentiable(name, Arc::new(FiniteDifference::new(Arc::new(closure))));
            tasks = tasks.with(Task::new(model, [SIDES[a], SIDES[b]]));
        }
    }

    let fit = Disentangler::default().fit(sides.view(), &tasks, &cx)?;
    let scores = Scoring::default().score(fit.values.view(), sides.view(), &cx)?;
    for (j, factor) in fit.findings.factors.iter().enumerate() {
        println!("{}: R² {:.4}. {}", factor.name, scores.r2[j][j], factor.verdict);
    }
    let rank = RankTest::default().run(&fit.model, sides.view(), &cx)?;
    println!("The factors' Jacobian has rank {}.", rank.median_rank);
    assert!(rank.independent);
    Ok(())
}
