use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use levelset_core::{Differentiable, Matrix, Seed, Solver, Stop};
use levelset_models::{Activation, Closure, Mlp};
use levelset_optim::{GaussNewton, GradientDescent, Lbfgs, Projection};
use ndarray::{array, s};

use crate::context;

fn solvers() -> [Box<dyn Solver<Projection, Solution = Matrix>>; 3] {
    [
        Box::new(GaussNewton::default()),
        Box::new(Lbfgs::default()),
        Box::new(GradientDescent::default()),
    ]
}

/// `u + v`, as each of `copies` outputs.
fn sum(copies: usize) -> Arc<dyn Differentiable> {
    Arc::new(
        Closure::new(2, copies, |x, out| out.fill(x[0] + x[1]))
            .with_jacobian(|_, out| out.fill(1.0)),
    )
}

#[test]
fn values_and_gradients_are_those_of_the_rows_asked_for() {
    let problem =
        Projection::new(sum(1), array![[9.0], [1.0]], array![[9.0, 9.0], [0.0, 1.0]], 0.5).unwrap();
    let x = array![[1.0, 3.0]];
    let found = problem.values_and_gradients(&[1], x.view(), &context()).unwrap();
    assert_eq!(found, (array![11.5], array![[7.0, 8.0]]));
    assert!(problem.values(&[2], x.view(), &context()).is_err());
}

#[test]
fn bad_problems_are_refused() {
    let (target, anchor) = (|| array![[1.0]], || array![[0.0, 0.0]]);
    for (outcome, words) in [
        (Projection::new(sum(2), target(), anchor(), 1.0), "the target is 1 × 1"),
        (Projection::new(sum(1), target(), target(), 1.0), "the anchor is 1 × 1"),
        (Projection::new(sum(1), array![[f64::NAN]], anchor(), 1.0), "row 0"),
        (Projection::new(sum(1), target(), anchor(), -1.0), "weight is -1"),
    ] {
        let message = outcome.unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
}

#[test]
fn repeated_outputs_without_a_weight_lead_to_the_nearest_solution() {
    for solver in solvers() {
        for copies in [2, 3] {
            let problem = Projection::new(
                sum(copies),
                Matrix::from_elem((1, copies), 3.0),
                array![[1.0, 0.0]],
                0.0,
            );
            let solved = solver.solve(&problem.unwrap(), None, &context()).unwrap();
            assert_eq!(solved.stop, Stop::Converged);
            // Nothing but the least damping holds the free direction against rounding.
            assert!((solved.solution - array![[2.0, 1.0]]).iter().all(|e| e.abs() < 1e-2));
        }
    }
}

#[test]
fn a_map_without_outputs_leads_to_the_anchor() {
    let problem = Projection::new(sum(0), Matrix::zeros((1, 0)), array![[1.0, 2.0]], 0.5).unwrap();
    for solver in solvers() {
        let solved = solver.solve(&problem, Some(&array![[5.0, 5.0]]), &context()).unwrap();
        assert!((solved.solution - problem.anchor()).iter().all(|e| e.abs() < 1e-6));
    }
}

#[test]
fn a_row_takes_the_same_path_alone_as_in_a_batch() {
    let map = Arc::new(Mlp::new(&[4, 8, 2], Activation::Tanh, Seed::new(0)).unwrap());
    let mut random = Seed::new(1).random();
    let (target, anchor) = (random.normal_matrix(9, 2), random.normal_matrix(9, 4));
    for solver in solvers() {
        let solve = |first: usize| {
            let [target, anchor] = [&target, &anchor].map(|m| m.slice(s![first.., ..]).to_owned());
            let problem = Projection::new(map.clone(), target, anchor, 0.1).unwrap();
            solver.solve(&problem, None, &context()).unwrap().solution
        };
        // Products may round differently with the size of the batch.
        assert!((&solve(0).row(8) - &solve(8).row(0)).iter().all(|e| e.abs() < 1e-5));
    }
}

#[test]
fn gauss_newton_differentiates_only_unfinished_rows() {
    let calls = Arc::new(AtomicUsize::new(0));
    let counter = calls.clone();
    let map = Closure::new(1, 1, |x, out| out[0] = x[0] * x[0]).with_jacobian(move |x, out| {
        counter.fetch_add(1, Ordering::Relaxed);
        out[0] = 2.0 * x[0];
    });
    let problem =
        Projection::new(Arc::new(map), array![[1.0], [2.0]], array![[1.0], [1.0]], 0.0).unwrap();
    let solved =
        GaussNewton::default().with_max_iterations(3).solve(&problem, None, &context()).unwrap();
    // Heron's iteration for √2 goes 1, 3/2, 17/12, 577/408.
    assert!((solved.solution[[1, 0]] - 577.0 / 408.0).abs() < 1e-12);
    assert_eq!((solved.stop, calls.load(Ordering::Relaxed)), (Stop::IterationLimit, 1 + 3));
}
