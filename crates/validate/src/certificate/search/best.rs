//! The best multipliers that ADMM has come to.
//!
//! They swing about the optimum, and the bound is concave in them. So a mixture of the present ones with the best
//! so far is often much better than either.

use levelset_core::{Context, Matrix, Result, Seed};
use ndarray::{Axis, concatenate, s};

use super::admm::{Admm, beyond};
use super::dual::{Dual, Entries};
use super::lanczos::least_vectors;

/// Vectors beyond the K − 1 in the search for M's least eigenvalues.
pub(super) const SPARE: usize = 8;
/// The steps of that search: so many, and so many more for each cluster.
const LANCZOS_STEPS: (usize, usize) = (50, 12);
/// The shares of the present multipliers in the mixtures that are tried.
const SHARES: [f64; 6] = [1.0, 0.7, 0.5, 0.3, 0.15, 0.05];

pub(super) struct Best {
    /// The bound on ⟨A, X′⟩ that they are estimated to give.
    pub(super) bound: f64,
    pub(super) entries: Entries,
    pub(super) v: f64,
    /// Near M's least eigenvectors.
    pub(super) warm: Matrix,
}

/// Lanczos's vectors for the least eigenvalues of `dual`.
fn missed(dual: Dual, warm: &Matrix, seed: Seed, cx: &Context) -> Result<Matrix> {
    let rank = dual.setting.rank();
    let sizes = (rank + SPARE, LANCZOS_STEPS.0 + LANCZOS_STEPS.1 * rank);
    least_vectors(&Dual { is_rough: true, ..dual }, warm.view(), sizes, seed, cx)
}

impl Best {
    pub(super) fn none(rows: usize) -> Self {
        let warm = Matrix::zeros((rows, 0));
        Self { bound: f64::NEG_INFINITY, entries: Entries::default(), v: 0.0, warm }
    }

    /// Takes in the present multipliers of `admm`, and returns the bound that they are estimated to give alone.
    pub(super) fn improve(&mut self, admm: &mut Admm, seed: Seed, cx: &Context) -> Result<f64> {
        admm.widen(missed(admm.dual(&admm.entries, admm.v()), &admm.basis, seed, cx)?, cx)?;
        let present = admm.dual(&admm.entries, admm.v());
        let (fixed, rank) = (present.setting.fixed(), present.setting.rank());
        let with = |basis: &Matrix, more: Matrix| -> Result<Matrix> {
            let more = beyond(more, concatenate![Axis(1), fixed, *basis].view(), cx)?;
            Ok(concatenate![Axis(1), *basis, more])
        };
        let mut basis = with(&admm.basis, self.warm.clone())?;
        let mut restricted = present.restricted(basis.view(), cx)?;
        let own = restricted.bound(rank, cx)?.0;
        let mut share = 1.0;
        if self.bound.is_finite() {
            let old = admm.dual(&self.entries, self.v).restricted(basis.view(), cx)?;
            let mut greatest = own;
            // The bound is concave in the share.
            for trial in SHARES.into_iter().skip(1) {
                let bound = restricted.mixed(&old, trial).bound(rank, cx)?.0;
                if bound < greatest {
                    break;
                }
                (greatest, share) = (bound, trial);
            }
            if greatest <= self.bound {
                return Ok(own);
            }
        }
        self.entries.mix(&admm.entries, share, &present.setting.instance.roots);
        self.v += share * (admm.v() - self.v);
        if share < 1.0 {
            let mixture = admm.dual(&self.entries, self.v);
            basis = with(&basis, missed(mixture, &basis, seed, cx)?)?;
            restricted = mixture.restricted(basis.view(), cx)?;
        }
        let vectors;
        (self.bound, vectors) = restricted.bound(rank, cx)?;
        let count = basis.ncols().min(2 * (rank + SPARE));
        self.warm = cx.product(basis.view(), vectors.slice(s![.., ..count]))?;
        Ok(own)
    }
}
