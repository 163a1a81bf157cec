//! Declared classes that have no gaps between them, as a mixture of normal laws with one covariance.
//!
//! Without gaps the views agree on any function of the factor, so that its eigenfunctions mean nothing.
//! The mixture is fitted to the leading directions of what the views share.

use levelset_cluster::KMeans;
use levelset_core::{Context, Matrix, Result, Seed, View};
use levelset_optim::PrincipalAxes;
use ndarray::Axis;

use super::classes::{Gathering, MOST_CLASSES};
use crate::regression::thinned;

const MAX_ROWS: usize = 3000;
const ROUNDS: usize = 40;
/// A direction takes part if it has this share of the first one's variance.
const LEAST_SHARE: f64 = 0.02;
/// Added to the variance within classes, as a share of the whole.
const VARIANCE_FLOOR: f64 = 1e-3;

struct Mixture {
    /// Classes × directions, and the rows' map to the same whitened directions.
    centres: Matrix,
    whitening: Matrix,
    shares: Vec<f64>,
}

impl Mixture {
    /// The best one for the rows `u`, which belong to the classes by these `probabilities`.
    fn of(u: View, probabilities: &Matrix, cx: &Context) -> Result<Self> {
        let (rows, counts) = (u.nrows() as f64, probabilities.sum_axis(Axis(0)) + 1e-9);
        let centres = probabilities.t().dot(&u) / counts.view().insert_axis(Axis(1));
        let between = (&centres.t() * &counts).dot(&centres);
        let within = cx.backend().eigh(((u.t().dot(&u) - between) / rows).view())?;
        let whitening =
            &within.vectors / &within.values.mapv(|value| (value.max(0.0) + VARIANCE_FLOOR).sqrt());
        Ok(Self { centres: centres.dot(&whitening), whitening, shares: (counts / rows).to_vec() })
    }

    /// Rows × classes, and the log-likelihood.
    fn probabilities(&self, u: View) -> (Matrix, f64) {
        let u = u.dot(&self.whitening);
        let offsets =
            self.centres.pow2().sum_axis(Axis(1)) / -2.0 + ndarray::aview1(&self.shares).ln();
        let mut odds = u.dot(&self.centres.t()) + offsets;
        // The whitening's columns are at right angles, so its determinant is the product of their lengths.
        let mut likelihood = 0.5
            * (u.nrows() as f64 * self.whitening.pow2().sum_axis(Axis(0)).ln().sum()
                - u.pow2().sum());
        for mut row in odds.rows_mut() {
            let most = row.fold(f64::MIN, |a, &b| a.max(b));
            row.mapv_inplace(|log| (log - most).exp());
            likelihood += most + row.sum().ln();
            row /= row.sum();
        }
        (odds, likelihood)
    }

    /// By expectation maximisation from K-means, with its integrated completed likelihood: the Bayesian
    /// criterion plus twice the entropy of the classes, so that a bent class is not split in two.
    fn fit(u: View, count: usize, seed: Seed, cx: &Context) -> Result<(Self, f64)> {
        let centres =
            KMeans::new(count).with_n_init(4).with_seed(seed).fit(u, &cx.silent())?.centres;
        let sharp = Matrix::eye(u.ncols()) * 100.0;
        let mut mixture =
            Self { centres: centres.dot(&sharp), whitening: sharp, shares: vec![1.0; count] };
        for _ in 0..ROUNDS {
            cx.check_cancelled()?;
            mixture = Self::of(u, &mixture.probabilities(u).0, cx)?;
        }
        let parameters = (count * (u.ncols() + 1)) as f64;
        let (probabilities, likelihood) = mixture.probabilities(u);
        let entropy = -probabilities.fold(0.0, |sum, &p| sum + p * p.max(1e-300).ln());
        let criterion = parameters * (u.nrows() as f64).ln() + 2.0 * (entropy - likelihood);
        Ok((mixture, criterion))
    }
}

impl Gathering {
    /// In `count` classes, or in as many as explain `shared` best. The overlap is the share of the variance of
    /// a row's class that the row leaves open.
    pub(crate) fn overlapping(
        shared: View,
        count: Option<usize>,
        seed: Seed,
        cx: &Context,
    ) -> Result<Self> {
        let axes = PrincipalAxes::of(shared, cx)?;
        let u = axes.scores(
            shared,
            axes.rank(LEAST_SHARE).clamp(1, count.unwrap_or(MOST_CLASSES.0) - 1),
            cx,
        )?;
        let u = &u / (u.pow2().sum() / u.nrows() as f64).sqrt();
        let fit = |count: usize| Mixture::fit(thinned(u.view(), MAX_ROWS), count, seed, cx);
        let mut best = fit(count.unwrap_or(2))?;
        for count in (3..=MOST_CLASSES.0).filter(|_| count.is_none()) {
            let next = fit(count)?;
            if next.1 >= best.1 {
                break;
            }
            best = next;
        }
        let members = best.0.probabilities(u.view()).0;
        let by_shares = 1.0 - best.0.shares.iter().map(|share| share * share).sum::<f64>();
        let overlap = (1.0 - members.pow2().sum() / members.nrows() as f64)
            / by_shares.max(f64::MIN_POSITIVE);
        Ok(Self { members, overlap, is_soft: true })
    }
}
