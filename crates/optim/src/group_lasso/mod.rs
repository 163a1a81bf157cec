//! The group lasso of many small regressions that share their support.

mod regressions;
mod select;

use derive_setters::Setters;
use levelset_core::small::{cholesky, cholesky_solve};
use levelset_core::{Context, Error, Event, Result, Solved, Solver, Stop};
use serde::{Deserialize, Serialize};

use crate::stopping::check_tolerance;
pub use regressions::Regressions;
use regressions::State;
pub use select::GroupSelection;

/// Groups that may join the active set in one iteration.
const ADMITTED: usize = 3;

/// Minimise `meanᵢ ‖Yᵢ − XᵢBᵢ‖²/2 + λ·Σⱼ ηⱼ`, where ηⱼ is the root mean square over i of the length
/// of row j of Bᵢ.
#[derive(Debug, Clone, Copy)]
pub struct GroupLassoProblem<'a> {
    regressions: &'a Regressions,
    penalty: f64,
}

impl<'a> GroupLassoProblem<'a> {
    /// The problem with λ = `penalty`.
    pub fn new(regressions: &'a Regressions, penalty: f64) -> Self {
        Self { regressions, penalty }
    }
}

/// The optimum of a [`GroupLassoProblem`]. [`Regressions::coefficients`] gives its B.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct GroupLassoSolution {
    /// λ.
    pub penalty: f64,
    /// η, which is exactly 0 off the support.
    pub norms: Vec<f64>,
    /// The objective's value.
    pub objective: f64,
    /// The duality gap: the optimum is at most this far below `objective`.
    pub gap: f64,
}

impl GroupLassoSolution {
    /// The groups that are not zero, in order.
    pub fn support(&self) -> Vec<usize> {
        (0..self.norms.len()).filter(|&j| self.norms[j] > 0.0).collect()
    }
}

/// Newton's method on an active set, for a [`GroupLassoProblem`].
///
/// Since `‖b‖ = min (‖b‖²/η + η)/2`, B can be eliminated. That leaves the smooth convex function
/// `meanᵢ tr(Yᵢᵀ(λI + Xᵢ·diag(η)·Xᵢᵀ)⁻¹Yᵢ) + Σⱼ ηⱼ` of η ≥ 0. An iteration costs about n·p·d². The
/// residual is the duality gap as a share of the objective.
///
/// ```
/// use std::sync::Arc;
///
/// use levelset_core::{Context, Solver};
/// use levelset_optim::{GroupLasso, GroupLassoProblem, Regressions};
/// use ndarray::array;
///
/// // With orthonormal columns, the lasso shrinks each coefficient by λ.
/// let (design, response) = (array![[[1.0, 0.0], [0.0, 1.0]]], array![[[3.0, 0.5]]]);
/// let regressions = Regressions::new(design.view(), response.view())?;
/// let cx = Context::new(Arc::new(levelset_linalg::Faer));
/// let problem = GroupLassoProblem::new(&regressions, 1.0);
/// // The coefficients are within about the root of the gap.
/// let norms = GroupLasso::default().with_tolerance(1e-14).solve(&problem, None, &cx)?.solution.norms;
/// assert!((norms[0] - 2.0).abs() < 1e-6 && norms[1] == 0.0);
/// # Ok::<(), levelset_core::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, Setters)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
#[setters(prefix = "with_")]
pub struct GroupLasso {
    /// The duality gap to reach, as a share of the objective; 1e-8 by default.
    pub tolerance: f64,
    /// The most Newton steps; 1,000 by default.
    pub max_iterations: usize,
}

impl Default for GroupLasso {
    fn default() -> Self {
        Self { tolerance: 1e-8, max_iterations: 1000 }
    }
}

impl GroupLasso {
    /// Solves at each of `penalties` in turn, each from the last solution. Descending is fastest.
    ///
    /// # Errors
    /// If a penalty is not positive and finite.
    pub fn path(
        &self,
        regressions: &Regressions,
        penalties: &[f64],
        cx: &Context,
    ) -> Result<Vec<Solved<GroupLassoSolution>>> {
        let mut path: Vec<Solved<GroupLassoSolution>> = Vec::new();
        for &penalty in penalties {
            let warm = path.last().map(|last| &last.solution);
            path.push(self.solve(&GroupLassoProblem::new(regressions, penalty), warm, cx)?);
        }
        Ok(path)
    }
}

impl Solver<GroupLassoProblem<'_>> for GroupLasso {
    type Solution = GroupLassoSolution;

    fn solve(
        &self,
        problem: &GroupLassoProblem,
        warm: Option<&GroupLassoSolution>,
        cx: &Context,
    ) -> Result<Solved<GroupLassoSolution>> {
        check_tolerance(self.tolerance)?;
        let GroupLassoProblem { regressions, penalty } = *problem;
        if !(1e-100..=1e100).contains(&penalty) {
            return Err(Error::parameter("the penalty", penalty, "from 1e-100 to 1e100"));
        }
        let groups = regressions.groups();
        let mut norms = warm.map_or_else(|| vec![0.0; groups], |warm| warm.norms.clone());
        if norms.len() != groups || !norms.iter().all(|norm| (0.0..f64::INFINITY).contains(norm)) {
            return Err(Error::input(format!(
                "the warm start must have {groups} norms that are finite and not negative"
            )));
        }
        let mut state = regressions.state(&norms, penalty).ok_or_else(|| {
            Error::numerical("the penalty is too small for this warm start; start cold")
        })?;
        let mut iterations = 0;
        loop {
            let pulls = regressions.pulls(&state);
            let (objective, gap) = problem.bounds(&norms, &state, &pulls);
            let residual = gap / objective.max(f64::MIN_POSITIVE);
            let stop = if residual <= self.tolerance {
                Stop::Converged
            } else if iterations == self.max_iterations {
                Stop::IterationLimit
            } else if let Some(next) = problem.step(&norms, &state, &pulls) {
                (norms, state) = next;
                iterations += 1;
                let event = Event::new("selecting", iterations, self.max_iterations);
                cx.step(event.with_residual(residual))?;
                continue;
            } else {
                Stop::Stalled
            };
            let solution = GroupLassoSolution { penalty, norms, objective, gap };
            return Ok(Solved::new(solution, stop, iterations, residual));
        }
    }
}

impl GroupLassoProblem<'_> {
    /// The objective and its gap. The dual point is the residual `λM⁻¹Y`, shrunk until feasible.
    fn bounds(&self, norms: &[f64], state: &State, pulls: &[f64]) -> (f64, f64) {
        let loss = self.penalty.powi(2) * state.squares / 2.0;
        let lengths: f64 = norms.iter().zip(pulls).map(|(norm, pull)| norm * pull.sqrt()).sum();
        let objective = loss + self.penalty * lengths;
        let shrink = pulls.iter().fold(1.0, |most: f64, &pull| most.max(pull)).sqrt().recip();
        let dual = shrink * self.penalty * state.fit - shrink * shrink * loss;
        (objective, (objective - dual).max(0.0))
    }

    /// One damped Newton step, which ends early where a norm reaches zero.
    fn step(&self, norms: &[f64], state: &State, pulls: &[f64]) -> Option<(Vec<f64>, State)> {
        let (mut active, mut waiting): (Vec<usize>, Vec<usize>) =
            (0..norms.len()).partition(|&j| norms[j] > 0.0);
        // A group waits while the active ones are further from their own optimum.
        let unrest = active.iter().fold(0.0, |most: f64, &j| most.max((pulls[j] - 1.0).abs()));
        waiting.retain(|&j| pulls[j] - 1.0 > unrest);
        waiting.sort_by(|&j, &k| pulls[k].total_cmp(&pulls[j]));
        active.extend(waiting.into_iter().take(ADMITTED));
        let moves = direction(&self.regressions.hessian(state, &active), &active, norms, pulls)?;

        let room =
            |&(j, change): &(usize, f64)| if change < 0.0 { norms[j] / -change } else { 2.0 };
        let mut length = moves.iter().map(room).fold(1.0, f64::min);
        let slope: f64 = moves.iter().map(|&(j, change)| (1.0 - pulls[j]) * change).sum();
        let value = state.fit + norms.iter().sum::<f64>();
        for _ in 0..50 {
            let mut trial = norms.to_vec();
            for one @ &(j, change) in &moves {
                trial[j] = if room(one) <= length { 0.0 } else { norms[j] + length * change };
            }
            // Near the optimum, the decrease is below the rounding of the value.
            let enough = value * (1.0 + 1e-13) + 1e-4 * length * slope;
            match self.regressions.state(&trial, self.penalty) {
                _ if trial == norms => break,
                Some(next) if next.fit + trial.iter().sum::<f64>() <= enough => {
                    return Some((trial, next));
                }
                _ => length /= 2.0,
            }
        }
        None
    }
}

/// The Newton direction, without the newcomers that it would make negative.
fn direction(
    hessian: &[f64],
    active: &[usize],
    norms: &[f64],
    pulls: &[f64],
) -> Option<Vec<(usize, f64)>> {
    let mut free: Vec<usize> = (0..active.len()).collect();
    // Copies of a group make the Hessian singular.
    let mut ridge = 1e-11;
    let largest = hessian.iter().fold(f64::MIN_POSITIVE, |most, &entry| most.max(entry));
    while ridge < 1e3 {
        let entries = free.iter().flat_map(|&a| free.iter().map(move |&b| (a, b)));
        let entry = |(a, b)| hessian[a * active.len() + b] + f64::from(a == b) * ridge * largest;
        let mut factor: Vec<f64> = entries.map(entry).collect();
        if !cholesky(&mut factor, free.len()) {
            ridge *= 100.0;
            continue;
        }
        let mut changes: Vec<f64> = free.iter().map(|&a| pulls[active[a]] - 1.0).collect();
        cholesky_solve(&factor, &mut changes);
        match (0..free.len()).rfind(|&at| norms[active[free[at]]] == 0.0 && changes[at] <= 0.0) {
            Some(at) => _ = free.remove(at),
            None => return Some(free.iter().map(|&a| active[a]).zip(changes).collect()),
        }
    }
    None
}
