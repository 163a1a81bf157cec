//! Untrusted: estimates a cluster's largest eigenvalue.
//!
//! No claim rests on this file. The parent module proves the number by a factorisation, or does without it.

use levelset_core::{Matrix, Seed, Vector};

const POWER_STEPS: usize = 30;
/// Power iteration falls short where the top of the spectrum is crowded.
const EXCESS: f64 = 1.1;

/// A number that is likely to be above the eigenvalues of the positive semidefinite `gram`.
pub(super) fn above_eigenvalues(gram: &Matrix) -> f64 {
    let mut random = Seed::default().random();
    let (mut x, mut length) = (Vector::from_shape_fn(gram.nrows(), |_| random.normal()), 0.0);
    for _ in 0..POWER_STEPS {
        x = gram.dot(&x);
        length = x.dot(&x).sqrt();
        x /= length.max(f64::MIN_POSITIVE);
    }
    EXCESS * length
}
