//! The standard model of rounding: a sum or product of k operations, in any order, is off by at most
//! γ_k times the sum of its terms' magnitudes (Higham, Accuracy and Stability of Numerical
//! Algorithms, section 3.1).

use levelset_core::{Vector, View};
use ndarray::Axis;
use rayon::prelude::*;

/// Long sums are taken in blocks of this many rows, which keeps their depth small.
pub(crate) const BLOCK: usize = 1024;
/// More than all that can underflow in a check: each such error is below 1e-323, and v is at most 1e230.
pub(crate) const UNDERFLOW: f64 = 1e-50;

/// At least γ_k = ku/(1 − ku), for the unit roundoff u. It is about twice that, which also covers the
/// rounding of the allowances themselves.
pub fn gamma(operations: usize) -> f64 {
    operations as f64 * f64::EPSILON
}

/// The most additions that a term goes through when `count` are summed in blocks.
pub(crate) fn depth(count: usize) -> usize {
    count.min(BLOCK) + count / BLOCK + 1
}

/// For each column, the sum of `term(value, column)`, taken in blocks so that its depth is small.
pub fn column_sums(x: View, term: impl Fn(f64, usize) -> f64 + Sync) -> Vector {
    let blocks = x.axis_chunks_iter(Axis(0), BLOCK).into_par_iter().map(|block| {
        let mut sums = vec![0.0; x.ncols()];
        for row in block.rows() {
            sums.iter_mut()
                .zip(row)
                .enumerate()
                .for_each(|(column, (sum, &value))| *sum += term(value, column));
        }
        Vector::from(sums)
    });
    blocks.collect::<Vec<_>>().iter().fold(Vector::zeros(x.ncols()), |sum, block| sum + block)
}

/// The squared Frobenius norm.
pub(crate) fn squares(x: View) -> f64 {
    column_sums(x, |value, _| value * value).sum()
}

/// a·b, with the same bits on every processor.
#[inline]
pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let lanes = a
        .iter()
        .zip(b)
        .fold([0.0; 8], |sums, (a, b)| std::array::from_fn(|i| sums[i] + a[i] * b[i]));
    a_rest.iter().zip(b_rest).fold(lanes.iter().sum(), |sum, (a, b)| sum + a * b)
}
