use std::sync::Arc;

use levelset_disentangle::{Aux2samp, Disentangler, Method, Task, Tasks};
use levelset_optim::{GradientDescent, Lbfgs};

use crate::world::*;

/// The share of a's variance that the paper's method finds, when the other factor's gradient meets
/// a's at `degrees`.
fn recovered(degrees: f64, paper: Aux2samp) -> f64 {
    let mut x = data(1500);
    x.column_mut(11).fill(4.0);
    let (sin, cos) = degrees.to_radians().sin_cos();
    let other = format!("({cos}*a + {sin}*b)");
    let tasks = Tasks::new(["first", "second"])
        .with(Task::new(formula(&format!("a - 2*{other}")), ["first", "second"]))
        .with(Task::new(formula(&other), ["second"]));
    let settings = Disentangler::default()
        .with_method(Method::Paper)
        .with_factors(["first"])
        .with_paper(paper);
    let fit = settings.fit(x.view(), &tasks, &context()).unwrap();
    assert!(!fit.findings.factors[0].trusted);
    agreement(&fit, x.view(), 0)
}

fn quick() -> Aux2samp {
    Aux2samp::default().with_pairs(1000).with_hidden(16).with_steps(1000)
}

#[test]
fn the_euclidean_sampler_recovers_the_part_orthogonal_to_the_other_factor() {
    for degrees in [90.0_f64, 60.0, 45.0] {
        // Rank correlation runs about 0.02 below Pearson's, and 1,500 rows add as much again.
        let found = recovered(degrees, quick());
        assert!((found - degrees.to_radians().sin().powi(2)).abs() < 0.07, "{found} at {degrees}°");
    }
}

#[test]
fn the_solver_and_the_trainer_can_be_swapped() {
    let lbfgs = || Arc::new(Lbfgs::default().with_max_iterations(60));
    assert!(recovered(90.0, quick().with_solver(lbfgs())) > 0.97);
    assert!(recovered(90.0, quick().with_solver(Arc::new(GradientDescent::default()))) > 0.97);
    assert!(recovered(90.0, quick().with_steps(1).with_trainer(lbfgs())) > 0.97);
    assert!(recovered(90.0, quick().with_steps(1)) < 0.5);
}
