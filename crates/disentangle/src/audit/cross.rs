//! Checks of the factors together: each output should be a function of its own row's factors.

use std::collections::BTreeMap;

use levelset_core::stats::Standardization;
use levelset_core::{Context, Matrix, Result, View};
use ndarray::{Axis, concatenate};
use rayon::prelude::*;

use crate::design::{Design, Measurements};
use crate::regression::{Smoothers, thinned};
use crate::table::FactorSet;

const LANDMARKS: usize = 60;
/// Further landmarks for each further coordinate of classes and blocks, and the most in all.
const MORE_LANDMARKS: (usize, usize) = (25, 180);
/// The checks compare errors to about a thousandth, which needs no more rows than this.
const MAX_ROWS: usize = 6000;
/// Of more excluded factors, those that follow the outputs' errors most closely are tried.
const MAX_SUSPECTS: usize = 4;

/// Regresses outputs on recovered factors.
pub(crate) struct Judge<'a> {
    pub(super) design: &'a Design,
    smoothers: &'a Smoothers,
    pub(super) y: View<'a>,
}

/// How much of a measurement's variance an excluded factor explains, beyond the measurement's own factors.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Conflict {
    pub(crate) share: f64,
    pub(crate) measurement: usize,
    pub(crate) factor: usize,
}

/// How well some variables explain some measurements.
#[derive(Clone, Default)]
pub(crate) struct Explanation {
    /// For each measurement that could be explained, the share of its variance that is left.
    pub(crate) errors: BTreeMap<usize, f64>,
    pub(crate) conflicts: Vec<Conflict>,
}

pub(crate) fn worst<'a>(conflicts: impl IntoIterator<Item = &'a Conflict>) -> Option<Conflict> {
    conflicts.into_iter().copied().max_by(|a, b| a.share.total_cmp(&b.share))
}

/// The rows of `t` that the judge uses.
pub(super) fn judged(t: View<'_>) -> View<'_> {
    thinned(t, MAX_ROWS)
}

fn landmarks(on: &[View]) -> usize {
    let further: usize = on.iter().filter(|t| t.ncols() > 2).map(|t| t.ncols() - 1).sum();
    (LANDMARKS + MORE_LANDMARKS.0 * further).min(MORE_LANDMARKS.1)
}

/// How closely `t` follows the `errors` or their size, as a sum of squared correlations.
fn suspicion(errors: &[Matrix; 2], t: View) -> f64 {
    let squares = t.pow2();
    let squares = Standardization::of(squares.view()).apply(squares.view());
    errors[0].t().dot(&t).pow2().sum() + errors[1].t().dot(&squares).pow2().sum()
}

impl<'a> Judge<'a> {
    pub(crate) fn new(design: &'a Design, smoothers: &'a Smoothers) -> Self {
        Self { design, smoothers, y: judged(smoothers.y()) }
    }

    /// What the variables `on` leave of `targets`, and each column's error.
    pub(super) fn regress(
        &self,
        targets: View,
        on: &[View],
        cx: &Context,
    ) -> Result<(Matrix, levelset_core::Vector)> {
        self.regress_with(landmarks(on), targets, on, cx)
    }

    fn regress_with(
        &self,
        landmarks: usize,
        targets: View,
        on: &[View],
        cx: &Context,
    ) -> Result<(Matrix, levelset_core::Vector)> {
        let on = concatenate(Axis(1), on).unwrap_or_else(|_| Matrix::zeros((self.y.nrows(), 0)));
        let smoother = self.smoothers.on_all(on.view(), landmarks, cx)?;
        Ok((&targets - smoother.apply(targets, cx)?, smoother.errors(targets, cx)?))
    }

    /// The error of `target`, a column on all rows, when regressed on the recovered factors in `set`.
    pub(crate) fn error_on(
        &self,
        target: View,
        factors: &[Option<View>],
        set: FactorSet,
        cx: &Context,
    ) -> Result<f64> {
        let on: Vec<View> = set.iter().filter_map(|j| factors[j]).map(judged).collect();
        Ok(self.regress(judged(target), &on, cx)?.1.sum())
    }

    /// Regresses `measurements` on the variables `allowed`, and then on each `excluded` factor besides.
    pub(super) fn test(
        &self,
        measurements: &[usize],
        allowed: &[View],
        mut excluded: Vec<(usize, View)>,
        cx: &Context,
    ) -> Result<Explanation> {
        let targets = self.y.select(Axis(1), &self.design.signals_of(measurements));
        let per_measurement = |by_signal: levelset_core::Vector| {
            let mut by_signal = by_signal.into_iter();
            let mut mean =
                |count: usize| by_signal.by_ref().take(count).sum::<f64>() / count as f64;
            measurements
                .iter()
                .map(|&i| (i, mean(self.design.measurements[i].signals.len())))
                .collect()
        };
        let (left, errors) = self.regress(targets.view(), allowed, cx)?;
        let errors: BTreeMap<usize, f64> = per_measurement(errors);
        if excluded.len() > MAX_SUSPECTS {
            let left =
                [left.clone(), left.pow2()].map(|e| Standardization::of(e.view()).apply(e.view()));
            let mut ranked: Vec<_> = excluded.iter().map(|e| (suspicion(&left, e.1), *e)).collect();
            ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
            excluded = ranked[..MAX_SUSPECTS].iter().map(|&(_, suspect)| suspect).collect();
        }
        let mut conflicts = Vec::new();
        for (factor, t) in excluded {
            let with: Vec<View> =
                allowed.iter().map(|factor| factor.view()).chain([t.view()]).collect();
            let with: BTreeMap<usize, f64> = per_measurement(
                self.regress_with(landmarks(allowed), targets.view(), &with, cx)?.1,
            );
            let conflict = |(measurement, error): (usize, f64)| Conflict {
                share: (errors[&measurement] - error).max(0.0),
                measurement,
                factor,
            };
            conflicts.extend(with.into_iter().map(conflict));
        }
        Ok(Explanation { errors, conflicts })
    }

    /// Explains `measurements` by the recovered `factors` in `set`, and with `cross` tests the others.
    fn on_factors(
        &self,
        factors: &[Option<View>],
        measurements: &[usize],
        set: FactorSet,
        cross: bool,
        cx: &Context,
    ) -> Result<Explanation> {
        let known = (0..factors.len()).filter_map(|j| Some((j, judged(factors[j]?))));
        let (allowed, excluded): (Vec<_>, Vec<_>) = known.partition(|(j, _)| set.contains(*j));
        let allowed: Vec<View> = allowed.into_iter().map(|(_, t)| t).collect();
        self.test(measurements, &allowed, if cross { excluded } else { Vec::new() }, cx)
    }

    /// The measurements whose factors were all recovered, by those factors.
    pub(super) fn rows(&self, factors: &[Option<View>]) -> BTreeMap<FactorSet, Measurements> {
        let mut rows: BTreeMap<FactorSet, Measurements> = BTreeMap::new();
        for (i, measurement) in self.design.measurements.iter().enumerate() {
            if measurement.factors().iter().all(|j| factors[j].is_some()) {
                rows.entry(measurement.factors()).or_default().push(i);
            }
        }
        rows
    }

    /// Explains each measurement by its own factors, if those were all recovered. With `changed`, only
    /// the measurements that depend on one of those factors; without, all, and their zeros are tested.
    pub(crate) fn explain(
        &self,
        factors: &[Option<View>],
        changed: Option<FactorSet>,
        cx: &Context,
    ) -> Result<Explanation> {
        let mut rows = self.rows(factors);
        rows.retain(|&set, _| changed.is_none_or(|changed| !(changed & set).is_empty()));
        let parts = rows.par_iter().map(|(&set, measurements)| {
            self.on_factors(factors, measurements, set, changed.is_none(), cx)
        });
        let mut whole = Explanation::default();
        for part in parts.collect::<Result<Vec<_>>>()? {
            whole.errors.extend(part.errors);
            whole.conflicts.extend(part.conflicts);
        }
        Ok(whole)
    }
}

impl Judge<'_> {
    /// The least that a factor adds to the others of a row in explaining one of its outputs. `whole` is
    /// what they explain together.
    pub(crate) fn weakest_one(
        &self,
        factors: &[Option<View>],
        whole: &Explanation,
        cx: &Context,
    ) -> Result<f64> {
        let rows = self.rows(factors);
        let cells = Vec::from_iter(
            rows.iter()
                .flat_map(|(&set, outputs)| set.iter().map(move |j| (set.without(j), outputs))),
        );
        let gains = cells.into_par_iter().map(|(rest, outputs)| {
            let errors = self.on_factors(factors, outputs, rest, false, cx)?.errors;
            let informed =
                errors.into_iter().filter(|(i, _)| !self.design.measurements[*i].is_noise);
            Ok(informed.map(|(i, error)| error - whole.errors[&i]).fold(f64::INFINITY, f64::min))
        });
        Ok(gains.collect::<Result<Vec<f64>>>()?.into_iter().fold(f64::INFINITY, f64::min))
    }
}

impl Explanation {
    pub(crate) fn total_error(&self) -> f64 {
        self.errors.values().sum()
    }
}
