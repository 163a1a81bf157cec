//! Matrices with known structure, and a product that owes nothing to any backend.

use levelset_core::{Matrix, Random, Vector, View};

pub(crate) fn product(a: View, b: View) -> Matrix {
    let b = b.as_standard_layout();
    let mut c = Matrix::zeros((a.nrows(), b.ncols()));
    for ((i, k), &entry) in a.indexed_iter() {
        c.row_mut(i).scaled_add(entry, &b.row(k));
    }
    c
}

pub(crate) fn uniform(shape: (usize, usize), low: f64, high: f64, random: &mut Random) -> Matrix {
    Matrix::from_shape_simple_fn(shape, || random.uniform(low, high))
}

/// Random orthonormal columns, by Gram-Schmidt with a second pass against rounding.
pub(crate) fn orthonormal(rows: usize, columns: usize, random: &mut Random) -> Matrix {
    let mut basis = random.normal_matrix(columns, rows);
    for i in 0..columns {
        let mut vector = basis.row(i).to_owned();
        for j in (0..i).chain(0..i) {
            let overlap = vector.dot(&basis.row(j));
            vector.scaled_add(-overlap, &basis.row(j));
        }
        basis.row_mut(i).assign(&(&vector / vector.dot(&vector).sqrt()));
    }
    basis.reversed_axes()
}

/// `u·diag(values)·vᵀ`.
pub(crate) fn compose(u: &Matrix, values: &Vector, v: &Matrix) -> Matrix {
    product((u * values).view(), v.t())
}

/// A random matrix with singular values between 0.7 and 1.4.
pub(crate) fn well_conditioned(rows: usize, columns: usize, random: &mut Random) -> Matrix {
    let rank = rows.min(columns);
    let values = Vector::from_shape_simple_fn(rank, || random.uniform(0.7, 1.4));
    compose(&orthonormal(rows, rank, random), &values, &orthonormal(columns, rank, random))
}
