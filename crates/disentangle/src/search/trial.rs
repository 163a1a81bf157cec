//! Fitting one table, and judging it.
//!
//! A table's *score* is its misfit less its [merit](Prior::merit), both in claims. The misfit is Σ rᵢ²/ψᵢ with
//! Mallows' correction for the surfaces' freedom, on the scale of an output of median noise.

use std::collections::BTreeMap;
use std::ops::Range;

use levelset_core::small::{cholesky, cholesky_solve};
use levelset_core::stats::spearman;
use levelset_core::{Context, Matrix, Result};
use ndarray::{ArrayView1, Axis, s};

use super::prior::{Prior, Table};
use crate::latent::{Family, Fit, Places, Sample};
use crate::table::FactorSet;

/// A claim is worth this share of an output's variance, and this share of the median noise. Trained
/// models follow factors that they should ignore by about that much.
const CLAIM: (f64, f64) = (0.001, 0.06);
/// It is worth at least this share, since the surfaces miss about that much even of exact models.
const LEAST_CLAIM: f64 = 0.0018;
/// An output's noise is taken to be greater by this much, and by this share of the median noise, so
/// that no output is relied on alone.
const DISTRUST: (f64, f64) = (0.002, 0.5);
/// Two answers that share less than this of their variance are different factors.
pub(super) const SAME_FACTOR: f64 = 0.95;

#[derive(Clone)]
pub(super) struct Trial {
    pub(super) table: Table,
    pub(super) fit: Fit,
    /// Its misfit beyond that of the free fit.
    pub(super) excess: f64,
    pub(super) score: f64,
}

/// What tables are fitted to.
pub(super) struct Bench<'a> {
    pub(super) prior: &'a Prior,
    pub(super) sample: &'a Sample,
    /// Each factor's variables.
    pub(super) variables: Vec<Range<usize>>,
    /// The signals' noise variances, as the fits take them.
    pub(super) noise: Vec<f64>,
    /// The same, as the free fit found them.
    true_noise: Vec<f64>,
    /// The claims that a misfit of 1 costs.
    price: f64,
    /// The misfit of the free fit.
    least_misfit: f64,
}

impl<'a> Bench<'a> {
    pub(super) fn new(
        prior: &'a Prior,
        sample: &'a Sample,
        variables: Vec<Range<usize>>,
        free: &Fit,
        cx: &Context,
    ) -> Result<Self> {
        let usual = free.median_noise();
        let true_noise = Vec::from_iter(free.accounts.iter().map(|account| account.noise));
        let raised = |noise: f64| noise + DISTRUST.0 + DISTRUST.1 * usual;
        let noise = true_noise.iter().copied().map(raised).collect();
        let price = (usual + DISTRUST.0) / (CLAIM.0 + CLAIM.1 * usual).max(LEAST_CLAIM);
        let bench = Self { prior, sample, variables, noise, true_noise, price, least_misfit: 0.0 };
        let refitted = sample.fit(
            &sample.one_family(free.places.z.nrows()),
            free.places.clone(),
            Some(&bench.noise),
            2,
            cx,
        )?;
        Ok(Self { least_misfit: bench.misfit(&refitted), ..bench })
    }

    fn misfit(&self, fit: &Fit) -> f64 {
        let misfits = fit.accounts.iter().enumerate().map(|(signal, account)| {
            let optimism =
                2.0 * account.freedom * self.true_noise[signal] * (1.0 - account.leverage);
            (account.left + optimism) / self.noise[signal]
        });
        self.price * misfits.sum::<f64>()
    }

    pub(super) fn fit(
        &self,
        table: Table,
        start: Places,
        rounds: usize,
        cx: &Context,
    ) -> Result<Trial> {
        let mut signals: BTreeMap<FactorSet, Vec<usize>> = BTreeMap::new();
        for (output, &row) in self.prior.outputs.iter().zip(&table) {
            signals.entry(row).or_default().extend(output.signals.clone());
        }
        let family = |(row, signals): (FactorSet, Vec<usize>)| {
            let mut variables = Vec::from_iter(row.iter().flat_map(|j| self.variables[j].clone()));
            variables.sort_unstable();
            Family { variables, signals }
        };
        let families = Vec::from_iter(signals.into_iter().map(family));
        let fit = self.sample.fit(&families, start, Some(&self.noise), rounds, cx)?;
        let excess = self.misfit(&fit) - self.least_misfit;
        let score = excess - self.prior.merit(&table);
        Ok(Trial { table, fit, excess, score })
    }

    /// For each output and factor, about how much the score would rise if that cell were flipped.
    pub(super) fn flips(&self, trial: &Trial) -> Matrix {
        let z = self.sample.variables(&trial.fit.places);
        let rows = z.ncols() as f64;
        let mut rises = Matrix::zeros((self.prior.outputs.len(), self.prior.factors()));
        for ((i, output), mut rises) in self.prior.outputs.iter().enumerate().zip(rises.rows_mut())
        {
            for signal in output.signals.clone() {
                let (account, weight) =
                    (&trial.fit.accounts[signal], self.price / self.noise[signal]);
                let (own, slack) =
                    (z.select(Axis(0), &account.variables), (1.0 - account.leverage).max(0.05));
                let residuals = ArrayView1::from(&account.residuals);
                // What is left, alone and times each of its own variables, shows a variable's slope and its interplay.
                let products = &own * &residuals;
                let squares = residuals.dot(&residuals) / rows;
                for (k, rise) in rises.iter_mut().enumerate() {
                    for variable in self.variables[k].clone() {
                        let values = z.row(variable);
                        *rise += weight
                            * match account.variables.binary_search(&variable) {
                                // No row lies between classes, so the slopes there mean nothing.
                                Ok(at) if variable >= trial.fit.places.z.nrows() => {
                                    slack * lost_without(&own, at, self.sample.y.row(signal))
                                }
                                Ok(at) => {
                                    slack * account.slopes.row(at).pow2().sum() / rows
                                        * unshared(&own, at)
                                }
                                Err(_) => {
                                    let terms = [
                                        values.dot(&residuals),
                                        values.pow2().dot(&residuals) / 2_f64.sqrt(),
                                    ];
                                    let terms = terms.into_iter().chain(products.dot(&values));
                                    -terms
                                        .map(|sum| (sum / rows).powi(2) - squares / rows)
                                        .sum::<f64>()
                                        / slack
                                }
                            };
                    }
                }
            }
            for (k, rise) in rises.iter_mut().enumerate() {
                let is_zero = |at: usize| !trial.table[at].contains(k);
                let cost = self.prior.cost_of_column(k, |at| is_zero(at) != (at == i))
                    - self.prior.cost_of_column(k, is_zero);
                *rise += cost + if is_zero(i) { 1.0 } else { -1.0 } * output.rank as f64;
            }
        }
        rises
    }

    /// The share of its variance that factor `j` of `one` has in common with factor `k` of `other`.
    pub(super) fn likeness(
        &self,
        (one, j): (&Trial, usize),
        (other, k): (&Trial, usize),
        cx: &Context,
    ) -> Result<f64> {
        let [a, b] = [(one, j), (other, k)].map(|(trial, factor)| {
            self.sample
                .variables(&trial.fit.places)
                .slice(s![self.variables[factor].clone(), ..])
                .to_owned()
        });
        if a.nrows() == 1 && b.nrows() == 1 {
            return Ok(spearman(a.row(0), b.row(0)).powi(2));
        }
        let (a, b) = (cx.backend().qr(a.t())?.0, cx.backend().qr(b.t())?.0);
        Ok(a.t().dot(&b).pow2().sum() / a.ncols().max(b.ncols()) as f64)
    }

    /// The factors that `other` makes something else of than `one` does.
    pub(super) fn differing(&self, one: &Trial, other: &Trial, cx: &Context) -> Result<FactorSet> {
        let differs =
            |j: usize| Ok((self.likeness((one, j), (other, j), cx)? < SAME_FACTOR).then_some(j));
        (0..self.prior.factors()).map(differs).filter_map(Result::transpose).collect()
    }
}

/// What the linear regression of `y` on the variables `own` loses without variable `at`.
fn lost_without(own: &Matrix, at: usize, y: ArrayView1<f64>) -> f64 {
    let (size, rows) = (own.nrows(), own.ncols() as f64);
    let mut factor = Vec::from_iter(own.dot(&own.t()) / rows + Matrix::eye(size) * 1e-6);
    cholesky(&mut factor, size);
    let (mut slopes, mut unit) =
        ((own.dot(&y) / rows).to_vec(), Matrix::eye(size).row(at).to_vec());
    cholesky_solve(&factor, &mut slopes);
    cholesky_solve(&factor, &mut unit);
    slopes[at].powi(2) / unit[at]
}

/// Roughly the share of the variance of variable `at` that the others of `own` cannot stand in for.
fn unshared(own: &Matrix, at: usize) -> f64 {
    let correlations = own.dot(&own.row(at)) / own.ncols() as f64;
    let others = correlations.iter().enumerate().filter(|(other, _)| *other != at);
    1.0 - others.fold(0.0, |most: f64, (_, correlation)| most.max(correlation * correlation))
}
