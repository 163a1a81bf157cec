//! The joint method for all factors: a first fit, then the variants that the audit calls for.

mod combine;
mod estimate;
mod existing;
mod gauges;
mod shape;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use levelset_core::{Context, Event, Result, View};
use rayon::prelude::*;

use crate::audit::{CLEAN_CROSS, Evidence, Explanation, Judge, LIMITS, SECOND_VARIABLE, Trial};
use crate::design::{Design, Measurements};
use crate::head::Head;
use crate::joint::{Denoiser, Gradients};
use crate::kind::FactorKind;
use crate::regression::Smoothers;
use crate::table::FactorSet;
use crate::{Disentangler, Route};
use estimate::those;
pub(crate) use estimate::{Estimate, Preference, factor_views, kinds_found};

/// Everything that the joint method works with.
#[derive(Clone, Copy)]
pub(crate) struct JointMethod<'a> {
    pub(crate) design: &'a Design,
    pub(crate) smoothers: &'a Smoothers,
    pub(crate) gradients: Option<&'a Gradients>,
    pub(crate) denoiser: &'a Denoiser,
    /// The signals, each replaced by its regression on its peers.
    pub(crate) denoised: View<'a>,
    /// For each measurement, the share of its variance that its peers do not predict.
    pub(crate) noise: &'a [f64],
    /// Splits of the rows into groups that the outputs together separate, as columns of 0s and 1s.
    pub(crate) splits: View<'a>,
    /// What each factor is taken to be. A line may yet turn out to be of another kind.
    pub(crate) kinds: &'a [FactorKind],
    pub(crate) settings: &'a Disentangler,
}

pub(crate) struct Recovery {
    /// By position in the table.
    pub(crate) estimates: Vec<Option<Estimate>>,
    pub(crate) explanation: Explanation,
    /// The first fit failed the audit.
    pub(crate) retried: bool,
}

impl JointMethod<'_> {
    fn evidence(&self, j: usize, cx: &Context) -> Result<Evidence<'_>> {
        Evidence::of_views(self.design, j, self.design.views(j), self.smoothers, cx)
    }

    /// Checks an estimate that another method made.
    pub(crate) fn audit(&self, j: usize, estimate: Estimate, cx: &Context) -> Result<Estimate> {
        estimate.checked(&self.evidence(j, cx)?, self.splits, cx)
    }

    /// The plain joint method, unchecked.
    pub(crate) fn plain(&self, j: usize, cx: &Context) -> Result<Estimate> {
        self.alternated(&self.evidence(j, cx)?, self.kinds[j], Route::Joint, cx)
    }

    /// `work` for each of `factors`, in parallel, by position in the table.
    fn each<T: Send>(
        &self,
        factors: FactorSet,
        stage: &str,
        cx: &Context,
        work: impl Fn(usize) -> Result<T> + Sync,
    ) -> Result<Vec<Option<T>>> {
        let done = AtomicUsize::new(0);
        cx.step(Event::new(stage, 0, factors.len()))?;
        let one = |j: usize| {
            cx.check_cancelled()?;
            let result = work(j)?;
            let done = 1 + done.fetch_add(1, Ordering::Relaxed);
            cx.step(Event::new(stage, done, factors.len())).map(|()| result)
        };
        // In the table's order, since neighbours there tend to share the views that are kept.
        let results: Vec<_> = factors.iter().par_bridge().map(|j| (j, one(j))).collect();
        let mut results = BTreeMap::from_iter(results);
        (0..self.design.factors.len()).map(|j| results.remove(&j).transpose()).collect()
    }

    pub(crate) fn prepare(
        &self,
        smoothers: &Smoothers,
        factors: FactorSet,
        cx: &Context,
    ) -> Result<()> {
        let mut views: Vec<Measurements> =
            factors.iter().flat_map(|j| self.design.views(j)).collect();
        views.sort();
        views.dedup();
        smoothers.prepare(&self.design.signals_of_each(&views), cx)
    }

    /// Factor `j` from its views, or from its gauges if they agree where the views do not.
    fn first_answer(&self, j: usize, cx: &Context) -> Result<Estimate> {
        let answer = self.shaped(j, &self.evidence(j, cx)?, Route::Joint, cx)?;
        let gauges = self.design.gauges(j);
        if answer.failures() == 0 || gauges.len() < 2 || gauges == answer.views {
            return Ok(answer);
        }
        let evidence = Evidence::of_views(self.design, j, gauges, self.smoothers, cx)?;
        let rival = self.shaped(j, &evidence, Route::Joint, cx)?;
        Ok(if rival.failures() == 0 { rival } else { answer })
    }

    fn by_gradients(&self, gradients: &Gradients, j: usize, cx: &Context) -> Result<Estimate> {
        let measurements = self.design.views(j);
        let view =
            gradients.smoother(self.smoothers, &self.design.signals_of_each(&measurements), cx)?;
        let views = vec![Arc::new(view)];
        let mut evidence = Evidence::new(self.design, j, measurements, views, self.smoothers, cx)?;
        // The penalised smoother is too stiff to follow any ranking, so the plain views judge ties.
        evidence.has_ties = self.evidence(j, cx)?.has_ties;
        self.shaped(j, &evidence, Route::JointGradient, cx)
    }

    /// Takes those `rivals` with which the factors explain the outputs better: all at once, then one
    /// by one in either direction. A rival that fails more of its own checks is not considered.
    fn choose(
        &self,
        estimates: &mut [Option<Estimate>],
        mut rivals: Vec<Option<Estimate>>,
        cx: &Context,
    ) -> Result<()> {
        let judge = Judge::new(self.design, self.smoothers);
        let failures = |estimate: &Option<Estimate>| estimate.as_ref().map(Estimate::own_failures);
        let contends =
            |&j: &usize| rivals[j].is_some() && failures(&rivals[j]) <= failures(&estimates[j]);
        let contested: Vec<usize> = (0..rivals.len()).filter(contends).collect();
        let score = |estimates: &[Option<Estimate>], swap: &[usize]| -> Result<f64> {
            let changed = Some(swap.iter().copied().collect());
            let explanation = judge.explain(&factor_views(estimates), changed, cx)?;
            let ratio = |&j: &usize| Some(estimates[j].as_ref()?.checks?.ratio);
            // Where no output has all its factors recovered, only the factors' own checks are left.
            Ok(if explanation.errors.is_empty() {
                swap.iter().filter_map(ratio).sum()
            } else {
                explanation.total_error()
            })
        };
        for swap in std::iter::once(&contested[..]).chain(contested.chunks(1)) {
            let before = score(estimates, swap)?;
            swap.iter().for_each(|&j| std::mem::swap(&mut estimates[j], &mut rivals[j]));
            if score(estimates, swap)? >= before {
                swap.iter().for_each(|&j| std::mem::swap(&mut estimates[j], &mut rivals[j]));
            }
        }
        Ok(())
    }

    /// Runs the checks that need all the factors, and records each one's charges in its estimate.
    pub(crate) fn judge(
        &self,
        estimates: &mut [Option<Estimate>],
        cx: &Context,
    ) -> Result<Explanation> {
        let (judge, factors) = (Judge::new(self.design, self.smoothers), factor_views(estimates));
        let explanation = judge.explain(&factors, None, cx)?;
        let is_suspect = |estimate: &Estimate| {
            estimate.checks.is_some_and(|checks| {
                estimate.own_failures() > 0 || checks.leftover > SECOND_VARIABLE
            })
        };
        let trial = Trial {
            factors: &factors,
            whole: &explanation,
            noise: self.noise,
            suspects: those(estimates, is_suspect),
        };
        let charged = estimates.par_iter().enumerate().map(|(j, estimate)| {
            let views = estimate.as_ref().map_or(&[][..], |estimate| &estimate.views);
            judge.charges(j, views, &trial, cx)
        });
        let charged = charged.collect::<Result<Vec<_>>>()?;
        let moved = judge.moved_by_groups(&factors, self.splits, cx)?;
        for (estimate, charges) in estimates.iter_mut().zip(charged) {
            if let Some(Estimate {
                checks: Some(checks),
                conflict,
                least_explained,
                views,
                moved_by_groups,
                ..
            }) = estimate
            {
                *moved_by_groups =
                    views.iter().flatten().any(|measurement| moved.contains(measurement));
                (checks.unexplained, *least_explained) = charges.unexplained.unzip();
                checks.cross = charges.conflict.map(|conflict| conflict.share);
                *conflict = charges.conflict;
            }
        }
        Ok(explanation)
    }

    /// Refits the factors near a doubt on denoised signals, and takes those that do better.
    fn smooth(
        &self,
        estimates: &mut [Option<Estimate>],
        doubted: FactorSet,
        cx: &Context,
    ) -> Result<()> {
        let rows = self.design.measurements.iter().map(|measurement| measurement.factors());
        let near = rows.filter(|&row| !(row & doubted).is_empty()).fold(doubted, |a, b| a | b);
        // Smoothing would make the views of classes agree by copying each other.
        let near = near & those(estimates, |estimate| !matches!(estimate.head, Head::Classes(_)));
        let smoothed = self.smoothers.beside(self.denoised.to_owned(), self.settings.landmarks);
        self.prepare(&smoothed, near, cx)?;
        let rivals = self.each(near, "retrying on smoothed outputs", cx, |j| {
            let evidence = Evidence::of_views(self.design, j, self.design.views(j), &smoothed, cx)?;
            self.shaped(j, &evidence, Route::JointSmoothed, cx)
        })?;
        self.choose(estimates, rivals, cx)
    }

    /// Withdraws what was only adopted for its fit, where the outputs contradict the table: a wrong
    /// row can pass for an angle or a block, and smoothing spreads it over every view. `plain` are the estimates
    /// before smoothing. Returns whether anything changed.
    fn retreat(
        &self,
        estimates: &mut [Option<Estimate>],
        plain: Vec<Option<Estimate>>,
        cx: &Context,
    ) -> Result<bool> {
        let contradicted = those(estimates, |estimate| {
            estimate.checks.is_some_and(|c| c.cross > Some(LIMITS.cross))
        });
        let mut changed = false;
        for (j, (estimate, plain)) in estimates.iter_mut().zip(plain).enumerate() {
            let Some((estimate, plain)) = estimate.as_mut().zip(plain) else { continue };
            let may_be_angle = estimate.kind().is_closed();
            let is_adopted = self.kinds[j] == FactorKind::Line
                && (may_be_angle || estimate.kind().columns() > 1);
            if is_adopted && contradicted.contains(j) {
                let line = self.line(&self.evidence(j, cx)?, Route::Joint, cx)?;
                (*estimate, changed) = (Estimate { may_be_angle, ..line }, true);
            } else if estimate.route == Route::JointSmoothed
                && !(self.design.factors_of(&estimate.views.concat()) & contradicted).is_empty()
            {
                (*estimate, changed) = (plain, true);
            }
        }
        Ok(changed)
    }

    /// Recovers and checks `factors`, which the table identifies.
    pub(crate) fn recover(&self, factors: FactorSet, cx: &Context) -> Result<Recovery> {
        cx.step(Event::new("recovering factors", 0, factors.len()))?;
        self.prepare(self.smoothers, factors, cx)?;
        let mut estimates =
            self.each(factors, "recovering factors", cx, |j| self.first_answer(j, cx))?;
        let kinds = kinds_found(&estimates);
        let shaped = JointMethod { kinds: &kinds, ..*self };
        let may_be_angles = those(&estimates, |estimate| estimate.may_be_angle);

        if let Some(gradients) = self.gradients {
            let thin = those(&estimates, |estimate| {
                estimate.kind().is_path() && self.design.has_thin_view(&estimate.views)
            });
            let rivals = self.each(thin, "trying the gradient variant", cx, |j| {
                shaped.by_gradients(gradients, j, cx)
            })?;
            self.choose(&mut estimates, rivals, cx)?;
        }

        let mut explanation = self.judge(&mut estimates, cx)?;
        let conflicts =
            explanation.conflicts.iter().filter(|conflict| conflict.share > CLEAN_CROSS);
        let doubted = conflicts.fold(
            those(&estimates, |estimate| estimate.failures() > 0),
            |set, conflict| {
                set | self.design.measurements[conflict.measurement].factors().with(conflict.factor)
            },
        );
        let plain = estimates.clone();
        if self.design.has_spare_outputs() && !doubted.is_empty() {
            shaped.smooth(&mut estimates, doubted, cx)?;
            explanation = self.judge(&mut estimates, cx)?;
        }
        if self.retreat(&mut estimates, plain, cx)? {
            explanation = self.judge(&mut estimates, cx)?;
        }
        for j in may_be_angles.iter() {
            estimates[j].iter_mut().for_each(|estimate| estimate.may_be_angle = true);
        }
        Ok(Recovery { estimates, explanation, retried: !doubted.is_empty() })
    }
}
