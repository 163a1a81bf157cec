//! General solvers for levelset.
//!
//! | Solver | [`Objective`] | [`Projection`] | Suits |
//! |---|---|---|---|
//! | [`Adam`] | yes | | Noisy gradients from minibatches |
//! | [`Lbfgs`] | yes | yes | Exact gradients |
//! | [`GradientDescent`] | yes | yes | A baseline |
//! | [`GaussNewton`] | | yes | Maps whose Jacobian is affordable |
//!
//! [`Lobpcg`] solves an [`Eigenproblem`]. For a sparse positive semidefinite matrix,
//! [`SparseEigensolver`] also chooses and builds the preconditioner. [`ConjugateGradient`] solves
//! a [`LinearSystem`]. [`Amg`] preconditions either kind of problem. [`GroupLasso`] finds the few
//! groups that many small [`Regressions`] share. [`PrincipalAxes`] are the directions in which rows
//! spread. [`assign`] pairs two sets at the least cost.
//!
//! A search begins at the warm start if there is one, and otherwise at zero or at the anchor. A
//! trial point with a NaN or infinite value is a rejected step. Each iteration reports progress, as
//! the stage `training` for an objective and `projecting` for a projection.
//!
//! ```
//! use std::sync::Arc;
//!
//! use levelset_core::{Context, Result, Solver, Stop, Vector};
//! use levelset_optim::{Lbfgs, Objective};
//! use ndarray::ArrayView1;
//!
//! struct Bowl;
//!
//! impl Objective for Bowl {
//!     fn dim(&self) -> usize {
//!         2
//!     }
//!
//!     fn value_and_gradient(&self, x: ArrayView1<f64>, _: &Context) -> Result<(f64, Vector)> {
//!         let offset = &x - 3.0;
//!         Ok((offset.dot(&offset), 2.0 * offset))
//!     }
//! }
//!
//! let cx = Context::new(Arc::new(levelset_linalg::Faer));
//! let solved = Lbfgs::default().solve(&Bowl as &dyn Objective, None, &cx)?;
//! assert_eq!(solved.stop, Stop::Converged);
//! assert!((solved.solution[0] - 3.0).abs() < 1e-6);
//! # Ok::<(), levelset_core::Error>(())
//! ```

mod adam;
mod amg;
mod assignment;
mod conjugate_gradient;
mod descent;
mod gauss_newton;
mod gradient_descent;
mod group_lasso;
mod lbfgs;
mod line_search;
mod lobpcg;
mod objective;
mod principal_axes;
mod projection;
mod sparse_eigen;
mod sparse_input;
mod stopping;
mod subspace;
mod tall;

pub use adam::Adam;
pub use amg::Amg;
pub use assignment::assign;
pub use conjugate_gradient::{ConjugateGradient, LinearSystem};
pub use gauss_newton::GaussNewton;
pub use gradient_descent::GradientDescent;
pub use group_lasso::{
    GroupLasso, GroupLassoProblem, GroupLassoSolution, GroupSelection, Regressions,
};
pub use lbfgs::Lbfgs;
pub use lobpcg::{Eigenproblem, Lobpcg};
pub use objective::Objective;
pub use principal_axes::PrincipalAxes;
pub use projection::Projection;
pub use sparse_eigen::{Preconditioner, SparseEigenpairs, SparseEigenproblem, SparseEigensolver};
