use derive_setters::Setters;
use levelset_core::{Context, Matrix, Result, Solved, Solver, Vector};
use serde::{Deserialize, Serialize};

use crate::descent::Descent;
use crate::{Objective, Projection};

/// Steepest descent. Each Wolfe line search starts from the step of Barzilai and Borwein (1988).
///
/// The residual is the largest entry of the gradient. Each row of a [`Projection`] has its own
/// line search. A row that starts where the map is not finite stays there, with an infinite
/// residual; for an [`Objective`], such a start is an error.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, Setters)]
#[serde(default, deny_unknown_fields)]
#[setters(prefix = "with_")]
pub struct GradientDescent {
    /// The most line searches; 500 by default.
    max_iterations: usize,
    /// Stops once no entry of the gradient is larger; 1e-6 by default.
    tolerance: f64,
}

impl Default for GradientDescent {
    fn default() -> Self {
        Self { max_iterations: 500, tolerance: 1e-6 }
    }
}

impl GradientDescent {
    fn descent(&self) -> Descent {
        Descent { memory: 0, max_iterations: self.max_iterations, tolerance: self.tolerance }
    }
}

impl<'a> Solver<dyn Objective + 'a> for GradientDescent {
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

impl Solver<Projection> for GradientDescent {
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
