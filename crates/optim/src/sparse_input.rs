//! What the sparse solvers read from a caller's matrix and null vector.

use levelset_core::{Csr, Error, Result, Vector};
use rayon::prelude::*;

use crate::stopping::largest_entry;

/// Σⱼ|aᵢⱼ| for each row. Fails unless all are finite.
pub(crate) fn absolute_row_sums(matrix: &Csr) -> Result<Vec<f64>> {
    let row_sum = |i| matrix.row(i).1.iter().map(|value| value.abs()).sum();
    let sums: Vec<f64> = (0..matrix.shape().0).into_par_iter().map(row_sum).collect();
    match sums.iter().position(|sum| !sum.is_finite()) {
        Some(row) => Err(Error::input(format!("the matrix is not finite in row {row}"))),
        None => Ok(sums),
    }
}

pub(crate) fn diagonal_entry(matrix: &Csr, i: usize) -> f64 {
    matrix.get(i, i).unwrap_or(0.0)
}

pub(crate) fn unit_vector(vector: &[f64], n: usize) -> Result<Vector> {
    if vector.len() != n {
        let expected = format!("{n}, the number of rows");
        return Err(Error::parameter(
            "the number of entries of the null vector",
            vector.len(),
            expected,
        ));
    }
    let largest = largest_entry(vector.into());
    if largest == 0.0 || largest.is_infinite() {
        return Err(Error::input("the null vector must be finite, and not all zero"));
    }
    let scaled: Vector = vector.iter().map(|entry| entry / largest).collect();
    Ok(&scaled / scaled.dot(&scaled).sqrt())
}
