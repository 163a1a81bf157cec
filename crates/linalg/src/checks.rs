//! What factorisations require of their input, and how they say that they failed.

use levelset_core::batch::{check_finite, check_shape};
use levelset_core::{Error, Result, View, ViewMut};

pub(crate) fn factorable(a: View) -> Result<()> {
    if a.is_empty() {
        return Err(Error::input("a matrix to factor needs at least one row and one column"));
    }
    check_finite("the matrix to factor", a)
}

pub(crate) fn square(a: View) -> Result<()> {
    check_shape("the symmetric matrix", a.dim(), (a.nrows(), a.nrows()))?;
    factorable(a)
}

pub(crate) fn solvable(size: usize, x: View, out: &ViewMut) -> Result<()> {
    check_shape("the right-hand side", x.dim(), (size, x.ncols()))?;
    check_shape("the solution", out.dim(), x.dim())
}

pub(crate) fn not_converged(what: &str) -> Error {
    Error::Numerical(format!("the {what} decomposition did not converge"))
}

pub(crate) fn not_positive_definite() -> Error {
    Error::Numerical("the matrix is not positive definite; add to its diagonal".into())
}
