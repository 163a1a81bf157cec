//! What factorisations require of their input, and how they say that they failed.

use levelset_core::batch::{check_finite, check_shape};
use levelset_core::{Error, Matrix, Result, View, ViewMut};

pub(crate) fn factorable(a: View) -> Result<()> {
    if a.is_empty() {
        return Err(empty());
    }
    check_finite("the matrix to factor", a)
}

pub(crate) fn square(a: View) -> Result<()> {
    check_shape("the symmetric matrix", a.dim(), (a.nrows(), a.nrows()))?;
    factorable(a)
}

/// `a` divided by the power of two that brings its largest entry near 1, which is exact; and that
/// power. Far from 1, the libraries' absolute thresholds cost digits and their squares overflow.
pub(crate) fn normalised(a: View) -> (Matrix, f64) {
    let largest = a.fold(f64::MIN_POSITIVE, |most, value| most.max(value.abs()));
    let exponent_bits = f64::INFINITY.to_bits();
    let unit = f64::from_bits(largest.to_bits() & exponent_bits);
    (&a / unit, unit)
}

pub(crate) fn solvable(size: usize, x: View, out: &ViewMut) -> Result<()> {
    check_shape("the right-hand side", x.dim(), (size, x.ncols()))?;
    check_shape("the solution", out.dim(), x.dim())
}

pub(crate) fn empty() -> Error {
    Error::input("a matrix to factor needs at least one row and one column")
}

pub(crate) fn not_converged(what: &str) -> Error {
    Error::numerical(format!("the {what} decomposition did not converge"))
}

pub(crate) fn not_positive_definite() -> Error {
    Error::numerical("the matrix is not positive definite; add to its diagonal")
}
