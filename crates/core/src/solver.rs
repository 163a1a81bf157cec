use serde::{Deserialize, Serialize};

use crate::{Context, Result};

/// An algorithm for problems of type `P`.
pub trait Solver<P: ?Sized>: Send + Sync {
    /// What a solved problem yields.
    type Solution;

    /// Solves `problem`, from `warm` if given. Running out of iterations is a status, not an error.
    fn solve(
        &self,
        problem: &P,
        warm: Option<&Self::Solution>,
        cx: &Context,
    ) -> Result<Solved<Self::Solution>>;
}

/// A solution, with how the search for it ended.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Solved<S> {
    /// The best point found.
    pub solution: S,
    /// Why the solver stopped.
    pub stop: Stop,
    /// Iterations taken.
    pub iterations: usize,
    /// The solver's measure of distance from a solution.
    pub residual: f64,
}

impl<S> Solved<S> {
    /// A solution with its status.
    pub fn new(solution: S, stop: Stop, iterations: usize, residual: f64) -> Self {
        Self { solution, stop, iterations, residual }
    }
}

/// Why an iteration stopped.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Stop {
    /// The tolerance was met.
    Converged,
    /// The iterations ran out first.
    IterationLimit,
    /// The time ran out first.
    TimeLimit,
    /// No step made progress.
    Stalled,
}
