//! A bound on |λ_{K+1}| that needs no factorisation, for graphs without small separators.
//!
//! R = L − VΘVᵀ differs from L by rank K, so |λ_{K+1}| ≤ ‖R‖₂ = bx. The Chebyshev polynomial Tₘ grows
//! fast beyond 1, and Tₘ(x) ≤ ‖Tₘ(R/b)‖ in the Frobenius norm, which is summed over all n columns.
//!
//! Let N bound the norm of every computed Tⱼ(R/b), and φN the error of a step. For x ≥ 1 the recurrence
//! multiplies each of m errors by at most m·Tₘ(x), so Tₘ(x)(1 − m²φN) ≤ N.

use std::sync::atomic::{AtomicUsize, Ordering};

use levelset_core::{Context, Csr, Event, Result};
use rayon::prelude::*;

use super::Witness;

/// Columns computed together.
const LANES: usize = 16;
type Row = [f64; LANES];

#[inline(always)]
fn add(sum: &mut Row, factor: f64, row: &Row) {
    (0..LANES).for_each(|lane| sum[lane] += factor * row[lane]);
}

/// The columns from `first` on. It gives the sum, over them, of each one's largest squared norm.
struct Columns<'a> {
    matrix: &'a Csr,
    values: &'a [f64],
    /// V, by rows.
    vectors: &'a [f64],
    width: f64,
    degree: usize,
    first: usize,
}

impl pulp::WithSimd for Columns<'_> {
    type Output = f64;

    #[inline(always)]
    fn with_simd<S: pulp::Simd>(self, _: S) -> f64 {
        let (n, k) = (self.matrix.shape().0, self.values.len());
        let (mut before, mut now) = (vec![[0.0; LANES]; n], vec![[0.0; LANES]; n]);
        let (mut along, mut largest) = (vec![[0.0; LANES]; k], [1.0; LANES]);
        for (lane, i) in (self.first..n).take(LANES).enumerate() {
            now[i][lane] = 1.0;
            (0..k).for_each(|c| along[c][lane] = self.vectors[i * k + c]);
        }
        for step in 0..self.degree {
            let factor = if step == 0 { 1.0 } else { 2.0 } / self.width;
            let (mut next_along, mut squares) = (vec![[0.0; LANES]; k], [0.0; LANES]);
            for (i, (next, v)) in before.iter_mut().zip(self.vectors.chunks(k)).enumerate() {
                let (mut sum, (others, entries)) = ([0.0; LANES], self.matrix.row(i));
                for (&j, &entry) in others.iter().zip(entries) {
                    add(&mut sum, entry, &now[j as usize]);
                }
                for c in 0..k {
                    add(&mut sum, -v[c] * self.values[c], &along[c]);
                }
                for lane in 0..LANES {
                    next[lane] = factor * sum[lane] - next[lane];
                    squares[lane] += next[lane] * next[lane];
                }
                for c in 0..k {
                    add(&mut next_along[c], v[c], next);
                }
            }
            if !squares.iter().all(|square| square.is_finite()) {
                return f64::INFINITY;
            }
            largest = std::array::from_fn(|lane| squares[lane].max(largest[lane]));
            (before, now, along) = (now, before, next_along);
        }
        largest.iter().sum()
    }
}

/// A bound on ‖R‖₂. The witness has ‖V‖² ≤ 1.1K and |Θ| ≤ 2, and `unit` is the checker's.
pub(super) fn norm_bound(
    matrix: &Csr,
    witness: &Witness,
    width: f64,
    degree: usize,
    unit: f64,
    cx: &Context,
) -> Result<Option<f64>> {
    let (n, values, done) = (matrix.shape().0, &witness.values[..], AtomicUsize::new(0));
    let vectors = &witness.vectors.iter().copied().collect::<Vec<f64>>();
    let parts = (0..n).into_par_iter().step_by(LANES).map(|first| {
        cx.step(Event::new("bounding the spectrum", done.fetch_add(LANES, Ordering::Relaxed), n))?;
        Ok(pulp::Arch::new().dispatch(Columns { matrix, values, vectors, width, degree, first }))
    });
    let norm = parts.collect::<Result<Vec<f64>>>()?.iter().sum::<f64>().sqrt() * (1.0 + unit);
    let step_error = unit * (1.0 + (2.0 + 5.0 * values.len() as f64) / width);
    let lost = (degree * degree) as f64 * step_error * norm;
    // Tₘ((z + 1/z)/2) > zᵐ/2. The root is only a guess, which multiplying confirms.
    let most = 2.0 * norm / (1.0 - lost) * (1.0 + unit);
    let z = most.powf(1.0 / degree as f64) * (1.0 + 1e-9);
    let confirmed =
        lost < 0.5 && (0..degree).fold(1.0, |power, _| power * z) > most * (1.0 + 1e-12);
    Ok(confirmed.then_some(width * (z + 1.0 / z) / 2.0))
}
