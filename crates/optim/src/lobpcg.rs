use derive_setters::Setters;
use levelset_core::batch::{check_finite, check_shape};
use levelset_core::{
    Context, Eigh, Error, Event, LinearOperator, Matrix, Result, Seed, Solved, Solver, Stop,
};
use ndarray::{Axis, s};
use serde::{Deserialize, Serialize};

use crate::stopping::{check_tolerance, largest_entry};
use crate::subspace::Subspace;

/// Whether a full decomposition is faster than iterating on `block` vectors of `rows` entries.
pub(crate) fn suits_dense(rows: usize, block: usize) -> bool {
    rows <= block.saturating_mul(5).max(200)
}

/// The smallest eigenvalues of a symmetric operator, with their vectors.
#[derive(Clone, Copy)]
pub struct Eigenproblem<'a> {
    operator: &'a dyn LinearOperator,
    count: usize,
    preconditioner: Option<&'a dyn LinearOperator>,
}

impl<'a> Eigenproblem<'a> {
    /// Asks for `count` eigenpairs. For the largest, negate the operator.
    pub fn new(operator: &'a dyn LinearOperator, count: usize) -> Self {
        Self { operator, count, preconditioner: None }
    }

    /// A positive definite operator near the inverse, which saves iterations.
    #[must_use]
    pub fn with_preconditioner(mut self, preconditioner: &'a dyn LinearOperator) -> Self {
        self.preconditioner = Some(preconditioner);
        self
    }
}

/// The locally optimal block preconditioned conjugate gradient method (Knyazev, 2001), with an
/// orthonormal basis throughout (Hetmaniuk and Lehoucq, 2006).
///
/// A block finds every copy of a repeated eigenvalue. The residual is the largest ‖Av − λv‖ of the
/// pairs asked for, over an estimate of ‖A‖ from below; convergence is confirmed with a fresh
/// product. The values found are upper bounds on the true ones. A warm start may have any number of
/// vectors. A small problem is decomposed in full, in no iterations.
///
/// With b vectors in the block, an iteration takes one product and O(nb²) time, in about 6nb
/// numbers. It reports progress as the stage `finding eigenvectors`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, Setters)]
#[serde(default, deny_unknown_fields)]
#[setters(prefix = "with_")]
pub struct Lobpcg {
    /// Vectors in the block beyond those asked for; 3 by default. They speed up the last ones when
    /// the next eigenvalue is close.
    spare_vectors: usize,
    /// The most iterations; 1,000 by default.
    max_iterations: usize,
    /// Stops once the residual is no larger; 1e-8 by default. To get far below that, the block must
    /// hold every copy of the last eigenvalue: rounding mixes in a copy that is only partly found.
    tolerance: f64,
    /// Decides the starting vectors.
    seed: Seed,
}

impl Default for Lobpcg {
    fn default() -> Self {
        Self { spare_vectors: 3, max_iterations: 1000, tolerance: 1e-8, seed: Seed::default() }
    }
}

impl Solver<Eigenproblem<'_>> for Lobpcg {
    type Solution = Eigh;

    fn solve(
        &self,
        problem: &Eigenproblem<'_>,
        warm: Option<&Eigh>,
        cx: &Context,
    ) -> Result<Solved<Eigh>> {
        let Eigenproblem { operator, count, preconditioner } = *problem;
        let n = operator.shape().0;
        check_tolerance(self.tolerance)?;
        check_shape("the operator", operator.shape(), (n, n))?;
        check_shape("the preconditioner", preconditioner.map_or((n, n), |p| p.shape()), (n, n))?;
        if !(1..=n).contains(&count) {
            return Err(Error::parameter("the number of eigenpairs", count, format!("1 to {n}")));
        }
        if let Some(Eigh { vectors, .. }) = warm {
            check_shape("the warm start", vectors.dim(), (n, vectors.ncols()))?;
            check_finite("the warm start", vectors.view())?;
        }

        let block = count.saturating_add(self.spare_vectors).min(n);
        let dense = suits_dense(n, block);
        let start = if dense { Matrix::eye(n) } else { self.start(n, block, warm) };
        let mut search = Subspace::new(operator, None, start, block, cx)?;
        let (mut iterations, mut fresh, mut stalled) = (0, true, dense);
        loop {
            let norms = search.residual_lengths(cx)?;
            let residual = largest_entry(norms.slice(s![..count]));
            let stop = if residual <= self.tolerance {
                Some(Stop::Converged)
            } else if stalled {
                Some(Stop::Stalled)
            } else {
                (iterations >= self.max_iterations).then_some(Stop::IterationLimit)
            };
            match stop {
                Some(stop) if fresh => {
                    return Ok(Solved::new(search.into_pairs(count), stop, iterations, residual));
                }
                Some(_) => search.refresh(cx)?,
                None => {
                    let event = Event::new("finding eigenvectors", iterations, self.max_iterations);
                    cx.step(event.with_residual(residual))?;
                    let active: Vec<_> =
                        (0..block).filter(|&j| norms[j] > self.tolerance).collect();
                    search.propose(&active, preconditioner, cx)?;
                    stalled = !search.advance(cx)?;
                    iterations += 1;
                }
            }
            fresh = stop.is_some();
        }
    }
}

impl Lobpcg {
    /// The warm vectors beside a whole random block, so that a poor guess hides no eigenvalue.
    fn start(&self, n: usize, block: usize, warm: Option<&Eigh>) -> Matrix {
        let mut start = self.seed.random().normal_matrix(n, block);
        if let Some(warm) = warm {
            let guesses = warm.vectors.slice(s![.., ..warm.vectors.ncols().min(block)]);
            start.append(Axis(1), guesses).expect("the rows were checked");
        }
        start
    }
}
