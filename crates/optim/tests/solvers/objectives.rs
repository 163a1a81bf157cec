use std::sync::{Arc, Mutex};

use levelset_core::{Context, Event, Observer, Result, Solved, Solver, Stop, Vector};
use levelset_optim::{Adam, GradientDescent, Lbfgs, Objective};
use ndarray::{ArrayView1, array};

use crate::context;

type AnySolver = dyn Solver<dyn Objective, Solution = Vector>;

/// A function of two variables, with its gradient.
struct Surface(fn(f64, f64) -> (f64, [f64; 2]));

impl Objective for Surface {
    fn dim(&self) -> usize {
        2
    }

    fn value_and_gradient(&self, x: ArrayView1<f64>, _: &Context) -> Result<(f64, Vector)> {
        let (value, gradient) = self.0(x[0], x[1]);
        Ok((value, gradient.into_iter().collect()))
    }
}

fn rosenbrock(x: f64, y: f64) -> (f64, [f64; 2]) {
    let valley = y - x * x;
    (
        100.0 * valley * valley + (1.0 - x).powi(2),
        [-400.0 * x * valley - 2.0 * (1.0 - x), 200.0 * valley],
    )
}

fn solve(solver: &AnySolver, surface: Surface) -> Result<Solved<Vector>> {
    solver.solve(&surface, Some(&array![-1.2, 1.0]), &context())
}

#[test]
fn lbfgs_follows_rosenbrocks_valley_far_faster_than_gradient_descent() {
    let solved = solve(&Lbfgs::default(), Surface(rosenbrock)).unwrap();
    assert_eq!(solved.stop, Stop::Converged);
    // The Hessian's least eigenvalue is 0.4, and the gradient is below 1e-6.
    assert!(solved.solution.iter().all(|v| (v - 1.0).abs() < 1e-5));
    assert!(solved.iterations < 50, "{}", solved.iterations);
    let slow =
        solve(&GradientDescent::default().with_max_iterations(50), Surface(rosenbrock)).unwrap();
    assert_eq!((slow.stop, slow.iterations), (Stop::IterationLimit, 50));
}

#[test]
fn lbfgs_converges_where_a_large_offset_hides_the_last_decreases() {
    let lifted = Surface(|x, y| (rosenbrock(x, y).0 + 1e9, rosenbrock(x, y).1));
    assert_eq!(solve(&Lbfgs::default(), lifted).unwrap().stop, Stop::Converged);
}

#[test]
fn a_gradient_that_points_uphill_stalls_at_the_start() {
    let solved = solve(&Lbfgs::default(), Surface(|x, y| (x * x + y * y, [-x, -y]))).unwrap();
    assert_eq!(
        (solved.stop, solved.solution, solved.residual),
        (Stop::Stalled, array![-1.2, 1.0], 1.2)
    );
}

#[test]
fn on_a_plane_adam_travels_the_sum_of_its_cosine_schedule() {
    let solved = solve(&Adam::default(), Surface(|x, y| (5.0 * x - y, [5.0, -1.0]))).unwrap();
    // Each step is the rate itself, up to epsilon, and the rates average (T + 1) / 2T of the first.
    let distance = 3e-3 * 2001.0 / 2.0;
    let error = solved.solution - array![-1.2 - distance, 1.0 + distance];
    assert!(error.iter().all(|e| e.abs() < 1e-6), "{error}");
    assert_eq!(
        (solved.stop, solved.iterations, solved.residual),
        (Stop::IterationLimit, 2000, 5.0)
    );
}

/// The mean of `(x − c)² / 2` over c = 0, 2 and 4. The first minibatch is flat at the start.
struct Minibatches;

impl Objective for Minibatches {
    fn dim(&self) -> usize {
        1
    }

    fn value_and_gradient(&self, x: ArrayView1<f64>, _: &Context) -> Result<(f64, Vector)> {
        Ok(((x[0] - 2.0).powi(2) / 2.0 + 4.0 / 3.0, &x - 2.0))
    }

    fn estimate(&self, x: ArrayView1<f64>, step: usize, _: &Context) -> Result<(f64, Vector)> {
        let offset = &x - 2.0 * (step % 3) as f64;
        Ok((offset[0].powi(2) / 2.0, offset))
    }
}

#[derive(Default)]
struct Log(Mutex<Vec<(String, usize, Option<f64>)>>);

impl Observer for Log {
    fn on_event(&self, event: &Event<'_>) {
        self.0.lock().unwrap().push((event.stage.to_owned(), event.done, event.residual));
    }
}

#[test]
fn adam_averages_minibatches_and_reports_each() {
    let log = Arc::new(Log::default());
    let adam: &AnySolver = &Adam::default().with_learning_rate(0.02);
    let solved = adam.solve(&Minibatches, None, &context().with_observer(log.clone())).unwrap();
    assert!((solved.solution[0] - 2.0).abs() < 1e-2);
    let log = log.0.lock().unwrap();
    assert_eq!((log.len(), &log[1]), (2000, &("training".to_owned(), 2, Some(2.0))));
}

#[test]
fn bad_settings_and_starts_are_named() {
    let undefined = || Surface(|x, _| (x.ln(), [1.0 / x, 0.0]));
    for (outcome, words) in [
        (
            solve(&Adam::default().with_learning_rate(0.0), Surface(rosenbrock)),
            "learning_rate is 0",
        ),
        (
            solve(&Lbfgs::default().with_tolerance(f64::NAN), Surface(rosenbrock)),
            "tolerance is NaN",
        ),
        (solve(&Adam::default(), undefined()), "starting point"),
        (solve(&Lbfgs::default(), undefined()), "starting point"),
    ] {
        let message = outcome.unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
}
