use derive_setters::Setters;
use levelset_core::{Context, Matrix, Result, Solved, Solver, Vector};
use serde::{Deserialize, Serialize};

use crate::descent::Descent;
use crate::{Objective, Projection};

/// Limited-memory BFGS (Liu and Nocedal, 1989) with a Wolfe line search.
///
/// The residual is the largest entry of the gradient. Each row of a [`Projection`] has its own
/// line search. A row that starts where the map is not finite stays there, with an infinite
/// residual; for an [`Objective`], such a start is an error.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, Setters)]
#[serde(default, deny_unknown_fields)]
#[setters(prefix = "with_")]
pub struct Lbfgs {
    /// The number of past steps that shape the next, at two vectors each; 10 by default.
    memory: usize,
    /// The most line searches; 200 by default.
    max_iterations: usize,
    /// Stops once no entry of the gradient is larger; 1e-6 by default.
    tolerance: f64,
}

impl Default for Lbfgs {
    fn default() -> Self {
        Self { memory: 10, max_iterations: 200, tolerance: 1e-6 }
    }
}

impl Lbfgs {
    fn descent(&self) -> Descent {
        Descent {
            memory: self.memory,
            max_iterations: self.max_iterations,
            tolerance: self.tolerance,
        }
    }
}

impl<'a> Solver<dyn Objective + 'a> for Lbfgs {
    type Solution = Vector;

    fn solve(
        &self,
        problem: &(dyn Objective + 'a),
        warm: Option<&Vector>,
        cx: &Context,
    ) -> Result<Solved<Vector>> {
        self.descent().minimise(problem, warm, cx)
    }
}

impl Solver<Projection> for Lbfgs {
    type Solution = Matrix;

    fn solve(
        &self,
        problem: &Projection,
        warm: Option<&Matrix>,
        cx: &Context,
    ) -> Result<Solved<Matrix>> {
        self.descent().project(problem, warm, cx)
    }
}
