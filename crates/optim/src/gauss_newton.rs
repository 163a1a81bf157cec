use derive_setters::Setters;
use levelset_core::batch::check_shape;
use levelset_core::{Context, Error, Event, Matrix, Result, Solved, Solver, Vector, View};
use ndarray::linalg::general_mat_vec_mul;
use ndarray::{ArrayView1, ArrayViewMut1, Axis};
use serde::{Deserialize, Serialize};

use crate::projection::{self, Projection};
use crate::stopping::{check_tolerance, largest_entry, overall};

const FRACTIONS: [f64; 4] = [1.0, 0.5, 0.25, 0.1];
/// Jacobian entries held at once: 16 MB.
const JACOBIAN_ENTRIES: usize = 1 << 21;
/// The least damping, as a share of the Gram matrix's trace, that keeps it positive definite.
const LEAST_DAMPING: f64 = 1e-13;

/// The Gauss-Newton method for a [`Projection`]. With anchor `a`, target `t` and weight `ρ`, it
/// moves each row towards
///
/// ```text
/// a + Jᵀ (J Jᵀ + ρI)⁻¹ (t − F(x) + J (x − a))
/// ```
///
/// by the first of the fractions 1, 0.5, 0.25 and 0.1 that lowers the row's value. If none does,
/// the row has stalled. A step costs one Jacobian and `O(inputs · outputs · min(inputs, outputs))`
/// per unfinished row.
///
/// The residual is the largest entry of any row's last full step. A row whose value or Jacobian is
/// not finite stays where it is, and makes the residual infinite.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, Setters)]
#[serde(default, deny_unknown_fields)]
#[setters(prefix = "with_")]
pub struct GaussNewton {
    /// The most steps, at least 1; 8 by default.
    max_iterations: usize,
    /// A row is finished once no entry of its full step is larger; 1e-6 by default.
    tolerance: f64,
}

impl Default for GaussNewton {
    fn default() -> Self {
        Self { max_iterations: 8, tolerance: 1e-6 }
    }
}

impl GaussNewton {
    /// Takes one step on `rows`, records their residuals, and returns those that moved.
    fn advance(
        &self,
        problem: &Projection,
        rows: &[usize],
        x: &mut Matrix,
        residuals: &mut Vector,
        cx: &Context,
    ) -> Result<Vec<usize>> {
        let points = x.select(Axis(0), rows);
        let (values, steps) = full_steps(problem, rows, points.view(), cx)?;
        let mut open = Vec::new();
        for (i, &row) in rows.iter().enumerate() {
            residuals[row] =
                if values[i].is_finite() { largest_entry(steps.row(i)) } else { f64::INFINITY };
            if residuals[row] > self.tolerance && residuals[row].is_finite() {
                open.push(i);
            }
        }
        let mut moved = Vec::new();
        for fraction in FRACTIONS {
            if open.is_empty() {
                break;
            }
            let mut trials = points.select(Axis(0), &open);
            trials.scaled_add(fraction, &steps.select(Axis(0), &open));
            let open_rows: Vec<usize> = open.iter().map(|&i| rows[i]).collect();
            let reached = problem.values(&open_rows, trials.view(), cx)?;
            for (trial, i) in std::mem::take(&mut open).into_iter().enumerate() {
                if reached[trial] < values[i] {
                    x.row_mut(rows[i]).assign(&trials.row(trial));
                    moved.push(rows[i]);
                } else {
                    open.push(i);
                }
            }
        }
        Ok(moved)
    }
}

impl Solver<Projection> for GaussNewton {
    type Solution = Matrix;

    fn solve(
        &self,
        problem: &Projection,
        warm: Option<&Matrix>,
        cx: &Context,
    ) -> Result<Solved<Matrix>> {
        check_tolerance(self.tolerance)?;
        if self.max_iterations == 0 {
            return Err(Error::parameter("max_iterations", 0, "at least 1"));
        }
        let quiet = cx.silent();
        let mut x = problem.start(warm)?;
        let chunk_rows = (JACOBIAN_ENTRIES / (x.ncols() * problem.target().ncols()).max(1)).max(1);
        let mut residuals = Vector::zeros(x.nrows());
        let mut active: Vec<usize> = (0..x.nrows()).collect();
        let (mut iterations, mut residual) = (0, 0.0);
        while !active.is_empty() && iterations < self.max_iterations {
            for rows in std::mem::take(&mut active).chunks(chunk_rows) {
                cx.check_cancelled()?;
                active.extend(self.advance(problem, rows, &mut x, &mut residuals, &quiet)?);
            }
            iterations += 1;
            residual = largest_entry(residuals.view());
            let event = Event::new(projection::STAGE, iterations, self.max_iterations);
            cx.step(event.with_residual(residual))?;
        }
        let stop = overall(!active.is_empty(), residual, self.tolerance);
        Ok(Solved::new(x, stop, iterations, residual))
    }
}

/// The values of problems `rows` at `points`, and the full step from each.
fn full_steps(
    problem: &Projection,
    rows: &[usize],
    points: View,
    cx: &Context,
) -> Result<(Vector, Matrix)> {
    let (target, anchor) = (problem.target(), problem.anchor());
    let (mut misfits, jacobians) = problem.map().jacobian(points, cx)?;
    let (count, outputs, inputs) = jacobians.dim();
    check_shape("the map's output", misfits.dim(), (rows.len(), target.ncols()))?;
    check_shape("the map's Jacobians, by row and output,", (count, outputs), misfits.dim())?;
    check_shape("the map's Jacobians, by row and input,", (count, inputs), points.dim())?;
    let mut system = System::new(inputs.min(outputs), problem.weight());
    let (mut values, mut steps) = (Vector::zeros(count), Matrix::zeros(points.dim()));
    for (i, &row) in rows.iter().enumerate() {
        let (mut misfit, mut step) = (misfits.row_mut(i), steps.row_mut(i));
        values[i] = problem.value(row, points.row(i), misfit.view());
        misfit -= &target.row(row);
        step.assign(&anchor.row(row));
        step -= &points.row(i);
        system.solve(jacobians.index_axis(Axis(0), i), misfit, step);
    }
    Ok((values, steps))
}

/// One row's normal equations, `(JᵀJ + ρI) step = ρ (a − x) − Jᵀ (F − t)`, in the smaller of their
/// two forms. The systems are too small and too many for a backend call each.
struct System {
    weight: f64,
    /// The lower Cholesky factor.
    factor: Matrix,
}

impl System {
    fn new(size: usize, weight: f64) -> Self {
        Self { weight, factor: Matrix::zeros((size, size)) }
    }

    /// Turns `step` from `a − x` into the solution, using up `misfit`, which is `F − t`.
    fn solve(&mut self, j: View, mut misfit: ArrayViewMut1<f64>, mut step: ArrayViewMut1<f64>) {
        if j.nrows() <= j.ncols() {
            step *= self.weight / self.factorise(j);
            general_mat_vec_mul(1.0, &j, &step, 1.0, &mut misfit);
            self.substitute(misfit.view_mut());
            subtract_combination(j, misfit.view(), step);
        } else {
            self.factorise(j.t().as_standard_layout().view());
            step *= self.weight;
            subtract_combination(j, misfit.view(), step.view_mut());
            self.substitute(step);
        }
    }

    /// Factors `a·aᵀ + damping·I`, and returns the damping: the weight, unless that is too small.
    fn factorise(&mut self, a: View) -> f64 {
        let lower = &mut self.factor;
        for (i, row) in a.outer_iter().enumerate() {
            for (j, other) in a.outer_iter().enumerate().take(i + 1) {
                lower[[i, j]] = row.dot(&other);
            }
        }
        let damping = self.weight.max(LEAST_DAMPING * lower.diag().sum()).max(f64::MIN_POSITIVE);
        for i in 0..a.nrows() {
            for j in 0..=i {
                let known: f64 = (0..j).map(|k| lower[[i, k]] * lower[[j, k]]).sum();
                let rest = lower[[i, j]] - known;
                lower[[i, j]] = if i == j { (rest + damping).sqrt() } else { rest / lower[[j, j]] };
            }
        }
        damping
    }

    fn substitute(&self, mut b: ArrayViewMut1<f64>) {
        let (lower, size) = (&self.factor, b.len());
        for i in 0..size {
            let known: f64 = (0..i).map(|k| lower[[i, k]] * b[k]).sum();
            b[i] = (b[i] - known) / lower[[i, i]];
        }
        for i in (0..size).rev() {
            let known: f64 = (i + 1..size).map(|k| lower[[k, i]] * b[k]).sum();
            b[i] = (b[i] - known) / lower[[i, i]];
        }
    }
}

/// `out ← out − aᵀ·weights`, reading `a` by rows.
fn subtract_combination(a: View, weights: ArrayView1<f64>, mut out: ArrayViewMut1<f64>) {
    for (row, weight) in a.outer_iter().zip(weights) {
        out.scaled_add(-weight, &row);
    }
}
