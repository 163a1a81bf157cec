//! The checks for losses in the spaces X̃ and Z. Neither needs a factorisation.

use levelset_core::{Context, Error, Matrix, Result, View};
use ndarray::{ArrayView2, Axis, s};
use rayon::prelude::*;

use super::Instance;
use crate::Bound;
use crate::cholesky::STRIP;
use crate::rounding::{UNDERFLOW, gamma};

/// A lower bound on ⟨A, X̃′⟩ + vα as computed, and the allowance to subtract, for A = 2X̃ − 11ᵀ.
///
/// A rival's X̃′ has a unit diagonal, entries from 0 to 1, and X̃′ ⪰ 11ᵀ/K. So for any F, with
/// E = A + vL − FFᵀ, ⟨A, X̃′⟩ ≥ tr E + Σ_{i≠j} min(Eᵢⱼ, 0) + ‖Fᵀ1‖²/K − v(⟨L, X̃⟩ + α).
pub(crate) fn co_membership(
    instance: &Instance,
    v: f64,
    f: &[f32],
    cx: &Context,
) -> Result<(f64, f64)> {
    let (labels, n) = (instance.partition.labels(), instance.partition.len());
    let f = ArrayView2::from_shape((n, f.len() / n), f).ok().filter(|own| own.len() == f.len());
    let f = f.ok_or_else(|| Error::input("a witness has the wrong size"))?.mapv(f64::from);
    let strips = (0..n).into_par_iter().step_by(STRIP).map(|first| {
        cx.check_cancelled()?;
        let mut l = Matrix::zeros((STRIP.min(n - first), n));
        instance.problem().fill(first, l.view_mut(), cx)?;
        let products = cx.product(f.slice(s![first..first + l.nrows(), ..]), f.t())?;
        let (mut sum, mut size) = (0.0, 0.0);
        for (i, (l, products)) in (first..).zip(l.outer_iter().zip(products.outer_iter())) {
            let term = |(j, (l, product)): (usize, (&f64, &f64))| {
                let together = f64::from(labels[i] == labels[j]);
                let e = 2.0 * together - 1.0 + v * l - product;
                (if i != j && e > 0.0 { 0.0 } else { e }) - v * l * together
            };
            sum += l.iter().zip(products).enumerate().map(term).sum::<f64>();
            size += (v * &l).abs().sum();
        }
        Ok([sum, size])
    });
    let strips = strips.collect::<Result<Vec<[f64; 2]>>>()?;
    let [sum, size] = [0, 1].map(|part| strips.iter().map(|strip| strip[part]).sum::<f64>());
    let squared_sums = |f: View| f.sum_axis(Axis(0)).pow2().sum();
    let bound = sum + squared_sums(f.view()) / instance.volumes.len() as f64;
    let magnitude = (n * n) as f64 + 2.0 * size + 2.0 * squared_sums(f.abs().view());
    // Two clusterings' matrices are at most n apart, which is what an error in L is multiplied by.
    let inexact = 2.0 * v * n as f64 * instance.problem().error();
    Ok((bound, gamma(4 * n + f.ncols() + 16) * magnitude + inexact + UNDERFLOW))
}

/// The same for ⟨Z, Z′⟩ + vα, given the n × K matrix `l`.
///
/// A column of a rival's Z′ has length 1 and no negative entry. So its product with a column of
/// M = Z + vL is at least minus the length of that column's negative part.
pub fn indicator(instance: &Instance, v: f64, l: View) -> (f64, f64) {
    let (labels, k) = (instance.partition.labels(), instance.volumes.len());
    let (mut bound, mut magnitude) = (0.0, 0.0);
    for (cluster, column) in l.columns().into_iter().enumerate() {
        let (mut negative, mut own, mut squares) = (0.0, 0.0, 0.0);
        for (&label, l) in labels.iter().zip(column) {
            let z = f64::from(label as usize == cluster) / instance.volumes[cluster].sqrt();
            negative += (z + v * l).min(0.0).powi(2);
            own += v * l * z;
            squares += (v * l).powi(2);
        }
        bound -= negative.sqrt() + own;
        magnitude += 1.0 + 2.0 * squares.sqrt();
    }
    let inexact = 2.0 * v * (k as f64).sqrt() * instance.problem().error();
    (bound, gamma(labels.len() + k + 16) * magnitude + inexact + UNDERFLOW)
}

/// The n × K matrix L of a loss in the space Z.
pub fn indicator_loss(instance: &Instance, cx: &Context) -> Result<Matrix> {
    let mut l = Matrix::zeros((instance.partition.len(), instance.volumes.len()));
    instance.problem().fill(0, l.view_mut(), cx)?;
    Ok(l)
}

impl Bound {
    /// [`of_gap`](Self::of_gap) in the space X̃, where a rival disagrees on at most `gap`·m₁²/2 ordered pairs, for the
    /// smallest `sizes` m₁ ≤ m₂. Below a gap of 1 it moves M < m₁/4 rows, which account for
    /// 2M(m₁ + m₂ − M) pairs.
    #[doc(hidden)]
    pub fn of_pairs(gap: f64, sizes: &[f64]) -> Self {
        let bound = Self { gap: Some(gap), ..Self::NONE };
        if !(0.0..1.0).contains(&gap) {
            return bound;
        }
        let mut sorted = sizes.to_vec();
        sorted.sort_by(f64::total_cmp);
        let pairs = gap * sorted[0] * sorted[0] / 2.0 * (1.0 + gamma(8));
        let possible =
            |&moved: &usize| 2.0 * moved as f64 * (sorted[0] + sorted[1] - moved as f64) <= pairs;
        let moved = (1..=sorted[0] as usize / 4).take_while(possible).count();
        bound.with_moved(moved, sizes.iter().sum::<f64>() as usize)
    }
}
