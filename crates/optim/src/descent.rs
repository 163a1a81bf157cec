//! Line-search descent on a batch of independent problems. An objective is a batch of one, and
//! gradient descent is L-BFGS without memory.

use std::collections::VecDeque;

use levelset_core::{Context, Event, Matrix, Result, Solved, Vector, View};
use ndarray::Axis;

use crate::line_search::{LineSearch, Point};
use crate::objective::{self, Objective};
use crate::projection::{self, Projection};
use crate::stopping::{check_tolerance, largest_entry, overall};

/// The values and gradients of the given problems, at one point each.
type Evaluate<'a> = &'a dyn Fn(&[usize], View) -> Result<(Vector, Matrix)>;

pub(crate) struct Descent {
    pub(crate) memory: usize,
    pub(crate) max_iterations: usize,
    pub(crate) tolerance: f64,
}

impl Descent {
    pub(crate) fn minimise(
        &self,
        problem: &dyn Objective,
        warm: Option<&Vector>,
        cx: &Context,
    ) -> Result<Solved<Vector>> {
        let quiet = cx.silent();
        let evaluate = |_: &[usize], x: View| {
            let (value, gradient) = problem.value_and_gradient(x.row(0), &quiet)?;
            objective::check_length("the gradient", &gradient, problem)?;
            Ok((Vector::from_elem(1, value), gradient.insert_axis(Axis(0))))
        };
        let start = objective::start(problem, warm)?.insert_axis(Axis(0));
        let Solved { solution, stop, iterations, residual, .. } =
            self.run(start, &evaluate, objective::STAGE, cx)?;
        // Only finite points are accepted, so this is still the start.
        if residual.is_infinite() {
            return Err(objective::undefined_at_start());
        }
        Ok(Solved::new(solution.remove_axis(Axis(0)), stop, iterations, residual))
    }

    pub(crate) fn project(
        &self,
        problem: &Projection,
        warm: Option<&Matrix>,
        cx: &Context,
    ) -> Result<Solved<Matrix>> {
        let quiet = cx.silent();
        let evaluate = |rows: &[usize], x: View| problem.values_and_gradients(rows, x, &quiet);
        self.run(problem.start(warm)?, &evaluate, projection::STAGE, cx)
    }

    fn run(
        &self,
        mut x: Matrix,
        evaluate: Evaluate,
        stage: &str,
        cx: &Context,
    ) -> Result<Solved<Matrix>> {
        check_tolerance(self.tolerance)?;
        let mut active: Vec<usize> = (0..x.nrows()).collect();
        let mut paths: Vec<Path> =
            points(&active, x.view(), evaluate)?.into_iter().map(Path::new).collect();
        let unfinished = |path: &Path| !path.stalled && path.residual() > self.tolerance;
        active.retain(|&row| unfinished(&paths[row]));
        let mut iterations = 0;
        while !active.is_empty() && iterations < self.max_iterations {
            let searches = search_lines(&paths, &active, x.ncols(), evaluate, cx)?;
            for (&row, search) in active.iter().zip(searches) {
                paths[row].advance(search.finish(), self.memory);
            }
            active.retain(|&row| unfinished(&paths[row]));
            iterations += 1;
            let loss = paths.iter().map(|path| path.at.value).filter(|v| v.is_finite()).sum();
            cx.step(Event::new(stage, iterations, self.max_iterations).with_residual(loss))?;
        }
        for (mut row, path) in x.rows_mut().into_iter().zip(&paths) {
            row.assign(&path.at.x);
        }
        let residual = paths.iter().map(Path::residual).fold(0.0, f64::max);
        let stop = overall(!active.is_empty(), residual, self.tolerance);
        Ok(Solved::new(x, stop, iterations, residual))
    }
}

fn points(rows: &[usize], x: View, evaluate: Evaluate) -> Result<Vec<Point>> {
    if rows.is_empty() {
        return Ok(Vec::new());
    }
    let (values, gradients) = evaluate(rows, x)?;
    let point = |i| Point {
        x: x.row(i).to_owned(),
        value: values[i],
        gradient: gradients.row(i).to_owned(),
    };
    Ok((0..rows.len()).map(point).collect())
}

/// Runs one line search per active row to its end, evaluating their trials together.
fn search_lines(
    paths: &[Path],
    active: &[usize],
    width: usize,
    evaluate: Evaluate,
    cx: &Context,
) -> Result<Vec<LineSearch>> {
    let mut searches: Vec<LineSearch> =
        active.iter().map(|&row| LineSearch::new(&paths[row].at, paths[row].direction())).collect();
    loop {
        cx.check_cancelled()?;
        let (mut rows, mut open, mut trials) = (Vec::new(), Vec::new(), Matrix::zeros((0, width)));
        for (search, &row) in searches.iter_mut().zip(active) {
            if let Some(trial) = search.next_trial(&paths[row].at) {
                trials.push_row(trial.view()).expect("every point has the same width");
                rows.push(row);
                open.push(search);
            }
        }
        if open.is_empty() {
            return Ok(searches);
        }
        for (search, point) in open.into_iter().zip(points(&rows, trials.view(), evaluate)?) {
            search.record(point);
        }
    }
}

/// A step `s`, the change `y` of the gradient along it, and `s·y`.
struct Secant {
    step: Vector,
    change: Vector,
    curvature: f64,
}

/// One problem's current point, and what its steps have shown of the curvature.
struct Path {
    at: Point,
    history: VecDeque<Secant>,
    /// `s·y / y·y` for the last step: the inverse Hessian, as one number.
    scale: Option<f64>,
    stalled: bool,
}

impl Path {
    fn new(at: Point) -> Self {
        let mut path = Self { at, history: VecDeque::new(), scale: None, stalled: false };
        path.stalled = path.residual().is_infinite();
        path
    }

    fn residual(&self) -> f64 {
        if self.at.value.is_finite() {
            largest_entry(self.at.gradient.view())
        } else {
            f64::INFINITY
        }
    }

    /// The two-loop recursion.
    fn direction(&self) -> Vector {
        let mut direction = -&self.at.gradient;
        let mut shares = Vec::with_capacity(self.history.len());
        for secant in self.history.iter().rev() {
            let share = secant.step.dot(&direction) / secant.curvature;
            direction.scaled_add(-share, &secant.change);
            shares.push(share);
        }
        direction *= self.scale.unwrap_or_else(|| self.residual().recip());
        for (secant, share) in self.history.iter().zip(shares.into_iter().rev()) {
            let excess = secant.change.dot(&direction) / secant.curvature;
            direction.scaled_add(share - excess, &secant.step);
        }
        direction
    }

    fn advance(&mut self, next: Option<Point>, memory: usize) {
        let Some(next) = next else {
            // The curvature may have misled, so try once more without it.
            self.stalled = self.scale.take().is_none();
            self.history.clear();
            return;
        };
        let (step, change) = (&next.x - &self.at.x, &next.gradient - &self.at.gradient);
        let curvature = step.dot(&change);
        let scale = curvature / change.dot(&change);
        if scale > 0.0 && scale.is_finite() {
            self.scale = Some(scale);
            self.history.push_back(Secant { step, change, curvature });
            if self.history.len() > memory {
                self.history.pop_front();
            }
        }
        self.at = next;
    }
}
