use levelset_core::{Context, Matrix, Result, Solved, Solver, Vector};
use serde::{Deserialize, Serialize};

use crate::descent::Descent;
use crate::{Objective, Projection};

/// Limited-memory BFGS (Liu and Nocedal, 1989) with a Wolfe line search.
///
/// The residual is the largest entry of the gradient. Each row of a [`Projection`] has its own
/// line search. A row that starts where the map is not finite stays there, with an infinite
/// residual; for an [`Objective`], such a start is an error.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Lbfgs {
    memory: usize,
    max_iterations: usize,
    tolerance: f64,
}

impl Default for Lbfgs {
    fn default() -> Self {
        Self { memory: 10, max_iterations: 200, tolerance: 1e-6 }
    }
}

impl Lbfgs {
    levelset_core::setters! {
        /// The number of past steps that shape the next, at two vectors each; 10 by default.
        with_memory memory: usize,
        /// The most line searches; 200 by default.
        with_max_iterations max_iterations: usize,
        /// Stops once no entry of the gradient is larger; 1e-6 by default.
        with_tolerance tolerance: f64,
    }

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
