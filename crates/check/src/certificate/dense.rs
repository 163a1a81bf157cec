//! The check of a witness with any B, by weak duality.
//!
//! A rival's X′ has 0 ⪯ X′ ⪯ I, trace K, X′s = s, ⟨B, X′⟩ ≥ 0, and ⟨L, X′⟩ ≤ ⟨L, X⟩ + α. So if
//! S = A + vL − B − τI + FFᵀ − syᵀ − ysᵀ is positive semidefinite,
//!
//! ⟨A, X′⟩ ≥ τK − ‖F‖² + 2yᵀs − v(⟨L, X⟩ + α).

use levelset_core::{Context, Error, Matrix, Result};
use ndarray::{ArrayView1, s};
use rayon::prelude::*;

use super::constraints::Terms;
use super::{Dense, Instance, Target};
use crate::cholesky::{STRIP, factor};
use crate::rounding::{UNDERFLOW, gamma, squares};

/// A check holds half of an n × n matrix: at this size, 16 GB.
pub const MAX_DENSE: usize = 64_000;

/// Rows of S, with their parts of ⟨L, X⟩, ‖vL‖² and ‖B‖², the last for the magnitudes of B's terms.
fn strip(
    instance: &Instance,
    target: Target,
    v: f64,
    (dense, terms): (&Dense, &[Terms]),
    first: usize,
    cx: &Context,
) -> Result<(Matrix, [f64; 3])> {
    let (labels, s, y) = (instance.partition.labels(), &instance.roots, &dense.y);
    let end = labels.len().min(first + STRIP);
    let mut rows = Matrix::zeros((end - first, end));
    instance.problem().fill(first, rows.view_mut(), cx)?;
    let (mut sums, mut b_row) = ([0.0; 3], vec![[0.0; 2]; end]);
    for (i, mut row) in (first..).zip(rows.rows_mut()) {
        let (block, diagonal) = target.on_cluster(labels[i] as usize, &instance.volumes);
        let share = s[i] / instance.volumes[labels[i] as usize];
        b_row.fill([0.0; 2]);
        for (j, term) in terms.iter().flat_map(|of_row| of_row(i)) {
            b_row[j] = [b_row[j][0] + term, b_row[j][1] + term.abs()];
        }
        let mut row_sums = [0.0; 3];
        for (j, entry) in row.iter_mut().enumerate().take(i + 1) {
            let x = if labels[j] == labels[i] { share * s[j] } else { 0.0 };
            let (l, [b, magnitude], copies) = (*entry, b_row[j], if j < i { 2.0 } else { 1.0 });
            row_sums = [
                row_sums[0] + copies * l * x,
                row_sums[1] + copies * (v * l).powi(2),
                row_sums[2] + copies * magnitude * magnitude,
            ];
            *entry = block * x + v * l - b - s[i] * y[j] - y[i] * s[j];
        }
        row[i] += diagonal - dense.tau;
        sums = [0, 1, 2].map(|part| sums[part] + row_sums[part]);
    }
    let f = dense.f.view();
    cx.backend().gemm(
        1.0,
        f.slice(s![first..end, ..]),
        f.slice(s![..end, ..]).t(),
        1.0,
        rows.view_mut(),
    )?;
    Ok((rows, sums))
}

/// A lower bound on ⟨A, X′⟩ + vα as computed, and the allowance to subtract from it. `None` if S is
/// not seen to be positive semidefinite.
pub(super) fn lower_bound(
    instance: &Instance,
    target: Target,
    v: f64,
    dense: &Dense,
    cx: &Context,
) -> Result<Option<(f64, f64)>> {
    let (n, k) = (instance.partition.len(), instance.partition.n_clusters() as f64);
    let shaped = n <= MAX_DENSE && dense.y.len() == n && dense.f.nrows() == n;
    if !shaped || !dense.families.iter().all(|family| family.is_valid(n)) {
        return Err(Error::input("a witness has the wrong size, or a negative multiplier"));
    }
    let firsts: Vec<usize> = (0..n).step_by(STRIP).collect();
    let (counts, terms): (Vec<usize>, Vec<Terms>) =
        dense.families.iter().map(|family| family.terms(&instance.roots)).unzip();
    let built = firsts.par_iter().map(|&first| {
        cx.check_cancelled().and_then(|()| strip(instance, target, v, (dense, &terms), first, cx))
    });
    let (mut strips, sums): (Vec<Matrix>, Vec<[f64; 3]>) = built.collect::<Result<_>>()?;
    let [clustering_loss, vl_squares, b_squares] =
        [0, 1, 2].map(|part| sums.iter().map(|sums| sums[part]).sum::<f64>());
    let Some(indefiniteness) = factor(&mut strips, cx)? else { return Ok(None) };

    let (y, s, f_squares) = (ArrayView1::from(&dense.y), &instance.roots, squares(dense.f.view()));
    let bound = dense.tau * k - f_squares + 2.0 * y.dot(s) - v * clustering_loss;
    // Each entry of S, and each term of the bound, is off by at most γ times its terms' magnitudes.
    // An error E in S costs ⟨E, X′⟩ ≤ √K·‖E‖, and so does one in L for ⟨L, X⟩.
    let norms = (2.0 + dense.tau.abs()) * (n as f64).sqrt() + vl_squares.sqrt() + b_squares.sqrt();
    let magnitude = norms + f_squares + 2.0 * (s.dot(s).sqrt() * y.dot(&y).sqrt());
    let additions_in_b = counts.iter().sum::<usize>().saturating_sub(1);
    let rounding = 3.0 * gamma(4 * n + dense.f.ncols() + additions_in_b + 16) * magnitude
        + 2.0 * v * instance.problem().error();
    Ok(Some((bound, k.sqrt() * rounding + k * indefiniteness + UNDERFLOW)))
}
