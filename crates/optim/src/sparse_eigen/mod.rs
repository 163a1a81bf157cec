//! The smallest eigenpairs of a sparse positive semidefinite matrix.

mod iteration;
mod prepared;

use derive_setters::Setters;
use levelset_core::batch::{check_finite, check_shape};
use levelset_core::{
    Context, Csr, Eigh, Error, LinearOperator, Matrix, Result, Seed, Solved, Solver, Stop, Vector,
};
use serde::{Deserialize, Serialize};

use self::iteration::Iteration;
use self::prepared::Prepared;
use crate::amg::{Amg, NullSpace};
use crate::lobpcg::suits_dense;
use crate::stopping::check_tolerance;

/// The smallest eigenvalues of a sparse symmetric positive semidefinite matrix, with their vectors.
#[derive(Debug, Clone, Copy)]
pub struct SparseEigenproblem<'a> {
    matrix: &'a Csr,
    count: usize,
    null_vector: Option<&'a [f64]>,
}

impl<'a> SparseEigenproblem<'a> {
    /// Asks for `count` eigenpairs. Both triangles of the matrix must be stored.
    pub fn new(matrix: &'a Csr, count: usize) -> Self {
        Self { matrix, count, null_vector: None }
    }

    /// A vector of any length that the matrix maps to zero. It is not among the `count` returned,
    /// which are orthogonal to it. Multigrid builds its coarse levels from it.
    #[must_use]
    pub fn with_null_vector(mut self, vector: &'a [f64]) -> Self {
        self.null_vector = Some(vector);
        self
    }
}

/// What stands in for the inverse of the matrix in a [`SparseEigensolver`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Preconditioner {
    /// `Dense` for a small problem. Otherwise `Amg` if no entry off the diagonal is positive, as in
    /// a graph Laplacian, and `Cholesky` if one is. When that is unavailable or makes too little
    /// progress, the other takes over.
    #[default]
    Auto,
    /// The backend's sparse factor of the matrix, with a slightly larger diagonal.
    Cholesky,
    /// Algebraic multigrid.
    Amg,
    /// The diagonal. It suffices only if the eigenvalues sought are not tiny.
    Jacobi,
    /// No iteration: the matrix is decomposed in full.
    #[cfg_attr(feature = "cli", value(skip))]
    Dense,
}

/// The solution of a [`SparseEigenproblem`].
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct SparseEigenpairs {
    /// Eigenvalues, ascending. One that rounding takes below zero is given as zero.
    pub values: Vector,
    /// One unit eigenvector per column, with its largest entry positive, in the standard layout.
    pub vectors: Matrix,
    /// The one that produced them; never `Auto`.
    pub preconditioner: Preconditioner,
}

/// Block LOBPCG, as in [`Lobpcg`](crate::Lobpcg), with a preconditioner that it builds itself and a
/// tolerance that holds for tiny eigenvalues.
///
/// The block has spare vectors, and finds every copy of a repeated eigenvalue. The residual is the
/// largest ‖Av − λv‖ of the pairs asked for, relative to the last of their eigenvalues, in the norm
/// of the preconditioner. It is about the angle to the true eigenvectors, times the relative gap to
/// the next eigenvalue. What is no larger than the rounding of a product counts as converged.
/// Convergence is confirmed with a fresh product.
///
/// A warm start may have any number of vectors. With b vectors in the block the search holds 6nb
/// numbers, besides the preconditioner and, if neighbouring rows lie far apart, a reordered copy of
/// the matrix. It reports progress as the stage `finding eigenvectors`.
///
/// ```
/// use std::sync::Arc;
///
/// use levelset_core::{Context, Csr, Solver, Stop};
/// use levelset_optim::{SparseEigenproblem, SparseEigensolver};
///
/// let n = 5000;
/// let ring = Csr::from_rows(n, n, |i, row| {
///     row.extend([(i, 2.0), (i + 1, -1.0), (i + n - 1, -1.0)].map(|(j, a)| ((j % n) as u32, a)));
/// })?;
/// let (ones, cx) = (vec![1.0; n], Context::new(Arc::new(levelset_linalg::Faer)));
/// let problem = SparseEigenproblem::new(&ring, 2).with_null_vector(&ones);
/// let solved = SparseEigensolver::default().solve(&problem, None, &cx)?;
/// assert_eq!(solved.stop, Stop::Converged);
/// let exact = 2.0 - 2.0 * (std::f64::consts::TAU / n as f64).cos();
/// assert!(solved.solution.values.iter().all(|value| (value / exact - 1.0).abs() < 1e-5));
/// # Ok::<(), levelset_core::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, Setters)]
#[serde(default, deny_unknown_fields)]
#[setters(prefix = "with_")]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct SparseEigensolver {
    /// Stops once the residual is no larger; 1e-4 by default.
    #[cfg_attr(feature = "cli", arg(skip = Self::default().tolerance))]
    tolerance: f64,
    /// The most iterations, over all preconditioners tried; 1,000 by default.
    #[cfg_attr(feature = "cli", arg(skip = Self::default().max_iterations))]
    max_iterations: usize,
    /// Decides the starting vectors.
    #[cfg_attr(feature = "cli", arg(skip))]
    seed: Seed,
    /// The eigensolver's preconditioner. A problem too small to iterate on is still decomposed in full.
    #[cfg_attr(feature = "cli", arg(long, default_value_t = Self::default().preconditioner, value_enum, help_heading = "Tuning"))]
    preconditioner: Preconditioner,
    /// The most memory for a sparse factor or a full decomposition; 2 GB by default.
    #[cfg_attr(feature = "cli", arg(skip = Self::default().max_factor_bytes))]
    max_factor_bytes: usize,
}

impl Default for SparseEigensolver {
    fn default() -> Self {
        Self {
            tolerance: 1e-4,
            max_iterations: 1000,
            seed: Seed::default(),
            preconditioner: Preconditioner::Auto,
            max_factor_bytes: 2_000_000_000,
        }
    }
}

impl SparseEigensolver {
    /// The preconditioner of this kind, if it can be had.
    fn build(
        &self,
        kind: Preconditioner,
        prepared: &Prepared,
        cx: &Context,
    ) -> Result<Option<Box<dyn LinearOperator>>> {
        match kind {
            Preconditioner::Cholesky => prepared.factor(self.max_factor_bytes, cx),
            Preconditioner::Amg => {
                let null = prepared.null_vector.as_ref().and_then(|null| null.as_slice());
                Ok(Some(Box::new(Amg::build(&prepared.matrix, null, NullSpace::Amplified, cx)?)))
            }
            _ => Ok(Some(Box::new(prepared.inverse_diagonal()?))),
        }
    }

    fn decompose(&self, prepared: &Prepared, count: usize, cx: &Context) -> Result<Solved<Eigh>> {
        let n = prepared.matrix.shape().0;
        // The matrix, its eigenvectors and the backend's workspace.
        let bytes = n.saturating_mul(n).saturating_mul(4 * size_of::<f64>());
        if !suits_dense(n, 0) && bytes > self.max_factor_bytes {
            let expected = format!(
                "at least {bytes} to decompose {n} rows in full; or iterate, on fewer eigenpairs"
            );
            return Err(Error::parameter("max_factor_bytes", self.max_factor_bytes, expected));
        }
        Ok(Solved::new(prepared.decompose(count, cx)?, Stop::Converged, 0, 0.0))
    }

    /// Tries the preconditioners in turn, each from where the last one stopped.
    fn iterate(
        &self,
        prepared: &Prepared,
        count: usize,
        mut guesses: Option<Matrix>,
        cx: &Context,
    ) -> Result<(Solved<Eigh>, Preconditioner)> {
        use Preconditioner::{Amg, Auto, Cholesky};
        let kinds = match self.preconditioner {
            Auto if prepared.resembles_laplacian() => vec![Amg, Cholesky, Amg],
            Auto => vec![Cholesky, Amg],
            kind => vec![kind],
        };
        let mut done = 0;
        for (turn, &kind) in kinds.iter().enumerate() {
            let Some(inverse) = self.build(kind, prepared, cx)? else { continue };
            let iteration = Iteration {
                settings: self,
                prepared,
                count,
                inverse: inverse.as_ref(),
                exact: kind == Cholesky,
                impatient: turn + 1 < kinds.len() && kind != Cholesky,
            };
            let solved = iteration.run(guesses.take(), done, cx)?;
            if solved.stop != Stop::Stalled || !iteration.impatient {
                return Ok((solved, kind));
            }
            (done, guesses) = (solved.iterations, Some(solved.solution.vectors));
        }
        Err(Error::input(format!(
            "the {} backend has no sparse Cholesky factor of this matrix within max_factor_bytes = \
             {} and a reasonable time; use the preconditioner auto or amg",
            cx.backend().name(),
            self.max_factor_bytes
        )))
    }
}

/// The vectors asked for and some spare ones, in whole SIMD registers.
fn block_size(count: usize) -> usize {
    (count + (count / 5).max(2)).next_multiple_of(4)
}

impl Solver<SparseEigenproblem<'_>> for SparseEigensolver {
    type Solution = SparseEigenpairs;

    fn solve(
        &self,
        problem: &SparseEigenproblem<'_>,
        warm: Option<&SparseEigenpairs>,
        cx: &Context,
    ) -> Result<Solved<SparseEigenpairs>> {
        let SparseEigenproblem { matrix, count, null_vector } = *problem;
        let n = matrix.shape().0;
        check_tolerance(self.tolerance)?;
        check_shape("the matrix", matrix.shape(), (n, n))?;
        let most = n.saturating_sub(usize::from(null_vector.is_some()));
        if !(1..=most).contains(&count) {
            let expected = format!("1 to {most}");
            return Err(Error::parameter("the number of eigenpairs", count, expected));
        }
        if let Some(SparseEigenpairs { vectors, .. }) = warm {
            check_shape("the warm start", vectors.dim(), (n, vectors.ncols()))?;
            check_finite("the warm start", vectors.view())?;
        }

        let prepared = Prepared::new(matrix, null_vector, cx)?;
        let dense =
            self.preconditioner == Preconditioner::Dense || suits_dense(n, block_size(count));
        let (solved, preconditioner) = if dense {
            (self.decompose(&prepared, count, cx)?, Preconditioner::Dense)
        } else {
            let guesses = warm.map(|warm| prepared.to_inner_order(warm.vectors.view()));
            self.iterate(&prepared, count, guesses, cx)?
        };
        let Eigh { values, vectors, .. } = prepared.restore(solved.solution)?;
        let pairs = SparseEigenpairs { values, vectors, preconditioner };
        Ok(Solved::new(pairs, solved.stop, solved.iterations, solved.residual))
    }
}
