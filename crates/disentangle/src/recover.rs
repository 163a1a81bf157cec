//! The joint method for all factors: a first fit, then the variants that the audit calls for.

use std::sync::Arc;

use levelset_core::{Context, Event, Matrix, Result, Seed, Vector, View};
use ndarray::{Axis, s};
use rayon::prelude::*;

use crate::audit::{Explanation, Judge, SECOND_VARIABLE, check};
use crate::design::Design;
use crate::head::Head;
use crate::joint::{Circle, Denoiser, Gradients, Line};
use crate::quantiles::{normal_scores, replace_by_rank};
use crate::regression::{Smoother, Smoothers};
use crate::table::FactorSet;
use crate::{Checks, Disentangler, Route, Training};

/// Smoothing regresses each output on all the rest, which is slow for more.
const MAX_SMOOTHED_SIGNALS: usize = 128;
/// Enough rows to estimate the views' noise to a few per cent.
const WEIGHING_ROWS: usize = 2000;
/// An angle's fit may be this much below a line's, since it has two columns to reproduce.
const CIRCLE_HANDICAP: f64 = 0.005;

/// Everything that the joint method works with.
#[derive(Clone, Copy)]
pub(crate) struct Bench<'a> {
    pub(crate) design: &'a Design,
    pub(crate) smoothers: &'a Smoothers,
    pub(crate) gradients: Option<&'a Gradients>,
    /// Factors that are known to be angles.
    pub(crate) periodic: FactorSet,
    pub(crate) settings: &'a Disentangler,
    pub(crate) seed: Seed,
}

/// One answer for one factor.
#[derive(Clone)]
pub(crate) struct Estimate {
    pub(crate) head: Head,
    pub(crate) route: Route,
    /// The factor on the rows of the fit: see [`on_a_common_scale`].
    pub(crate) t: Matrix,
    pub(crate) training: Option<Training>,
    pub(crate) checks: Option<Checks>,
}

pub(crate) struct Recovery {
    /// By position in the table.
    pub(crate) estimates: Vec<Option<Estimate>>,
    pub(crate) denoiser: Option<Denoiser>,
    pub(crate) explanation: Explanation,
    /// The first fit failed the audit.
    pub(crate) retried: bool,
}

/// Normal scores, or for an angle its cosine and sine; of total variance 1 either way.
pub(crate) fn on_a_common_scale(head: &Head, mut values: Vector) -> Matrix {
    if head.is_circle() {
        return ndarray::stack![Axis(1), values.cos(), values.sin()];
    }
    let scores = normal_scores(values.len());
    replace_by_rank(values.view_mut(), &scores);
    values.insert_axis(Axis(1))
}

pub(crate) fn factor_views(estimates: &[Option<Estimate>]) -> Vec<Option<View<'_>>> {
    estimates.iter().map(|estimate| estimate.as_ref().map(|estimate| estimate.t.view())).collect()
}

impl Bench<'_> {
    /// Factor `j` from `views`, which are smoothers on the signals `y`.
    fn alternate(
        &self,
        j: usize,
        views: &[Arc<Smoother>],
        y: View,
        circle: bool,
        route: Route,
        cx: &Context,
    ) -> Result<Estimate> {
        let (informative, rounds) = (self.design.informative(j), self.settings.max_iterations);
        let (head, training) = if circle {
            Circle::fit(views, y, &informative, rounds, cx)
                .map(|(head, t)| (Head::Circle(head), t))?
        } else {
            let by_fit = views.len() > 1 || route == Route::JointGradient;
            Line::fit(views, y, &informative, by_fit, rounds, cx)
                .map(|(head, t)| (Head::Line(head), t))?
        };
        // Only a network reads the data itself.
        let t = on_a_common_scale(&head, head.values(y, y, cx)?);
        Ok(Estimate { head, route, t, training: Some(training), checks: None })
    }

    fn checked(
        &self,
        j: usize,
        mut estimate: Estimate,
        views: &[Arc<Smoother>],
        smoothers: &Smoothers,
        cx: &Context,
    ) -> Result<Estimate> {
        let others = smoothers.on(&self.design.without(j), cx)?;
        estimate.checks = Some(check(estimate.t.view(), views, &others, smoothers.y(), cx)?);
        Ok(estimate)
    }

    /// Checks an estimate that another method made.
    pub(crate) fn audit(&self, j: usize, estimate: Estimate, cx: &Context) -> Result<Estimate> {
        self.checked(
            j,
            estimate,
            &self.smoothers.on_each(&self.design.views(j), cx)?,
            self.smoothers,
            cx,
        )
    }

    /// The plain joint method, unchecked.
    pub(crate) fn plain(&self, j: usize, cx: &Context) -> Result<Estimate> {
        let views = self.smoothers.on_each(&self.design.views(j), cx)?;
        self.alternate(j, &views, self.smoothers.y(), self.periodic.contains(j), Route::Joint, cx)
    }

    pub(crate) fn rough_factors(
        &self,
        factors: FactorSet,
        cx: &Context,
    ) -> Result<Vec<Option<Matrix>>> {
        self.each(factors, "", cx, |j| Ok(self.plain(j, cx)?.t))
    }

    /// `work` for each of `factors`, in parallel, by position in the table.
    fn each<T: Send>(
        &self,
        factors: FactorSet,
        stage: &str,
        cx: &Context,
        work: impl Fn(usize) -> Result<T> + Sync,
    ) -> Result<Vec<Option<T>>> {
        let done = std::sync::atomic::AtomicUsize::new(0);
        cx.step(Event::new(stage, 0, factors.len()))?;
        let one = |j: usize| {
            let result = work(j)?;
            let done = 1 + done.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
            cx.step(Event::new(stage, done, factors.len())).map(|()| result)
        };
        (0..self.design.factors.len())
            .into_par_iter()
            .map(|j| factors.contains(j).then(|| one(j)).transpose())
            .collect()
    }

    /// Builds every view once, before the factors that share them race to.
    fn prepare(&self, smoothers: &Smoothers, factors: FactorSet, cx: &Context) -> Result<()> {
        let mut sets: Vec<Vec<usize>> = factors.iter().flat_map(|j| self.design.views(j)).collect();
        sets.extend(factors.iter().map(|j| self.design.without(j)));
        sets.sort();
        sets.dedup();
        smoothers.on_each(&sets, cx).map(|_| ())
    }

    /// The joint method on these signals: a line, or a circle if declared or evident.
    fn on(&self, smoothers: &Smoothers, j: usize, route: Route, cx: &Context) -> Result<Estimate> {
        let views = smoothers.on_each(&self.design.views(j), cx)?;
        let shaped = |circle: bool| {
            let estimate = self.alternate(j, &views, smoothers.y(), circle, route, cx)?;
            self.checked(j, estimate, &views, smoothers, cx)
        };
        let first = shaped(self.periodic.contains(j))?;
        let line = first.checks.expect("it was just checked");
        if first.head.is_circle()
            || !self.settings.detect_periodic
            || route != Route::Joint
            || line.leftover <= SECOND_VARIABLE
        {
            return Ok(first);
        }
        let second = shaped(true)?;
        let circle = second.checks.expect("it was just checked");
        Ok(if circle.leftover <= SECOND_VARIABLE && circle.fit >= line.fit - CIRCLE_HANDICAP {
            second
        } else {
            first
        })
    }

    fn by_gradients(&self, gradients: &Gradients, j: usize, cx: &Context) -> Result<Estimate> {
        let views = [Arc::new(gradients.smoother(self.smoothers, &self.design.views(j), cx)?)];
        let estimate = self.alternate(
            j,
            &views,
            self.smoothers.y(),
            self.periodic.contains(j),
            Route::JointGradient,
            cx,
        )?;
        let mut estimate = self.checked(j, estimate, &views, self.smoothers, cx)?;
        estimate.checks.iter_mut().for_each(|checks| checks.views = self.design.views(j).len());
        Ok(estimate)
    }

    /// Takes those `rivals` with which the factors explain the outputs better: all at once, then one
    /// by one in either direction.
    fn choose(
        &self,
        judge: &Judge,
        estimates: &mut [Option<Estimate>],
        mut rivals: Vec<Option<Estimate>>,
        cx: &Context,
    ) -> Result<()> {
        let contested: Vec<usize> = (0..rivals.len()).filter(|&j| rivals[j].is_some()).collect();
        let score = |estimates: &[Option<Estimate>]| -> Result<f64> {
            let ratios: f64 = estimates
                .iter()
                .flatten()
                .filter_map(|e| e.checks)
                .map(|checks| checks.ratio)
                .sum();
            let explanation = judge.explain(&factor_views(estimates), false, cx)?;
            // Where no output has all its factors recovered, only the factors' own checks are left.
            Ok(if explanation.errors.iter().any(Option::is_some) {
                explanation.total_error()
            } else {
                ratios
            })
        };
        let mut best = score(estimates)?;
        for swap in std::iter::once(&contested[..]).chain(contested.chunks(1)) {
            swap.iter().for_each(|&j| std::mem::swap(&mut estimates[j], &mut rivals[j]));
            let trial = score(estimates)?;
            if trial < best {
                best = trial;
            } else {
                swap.iter().for_each(|&j| std::mem::swap(&mut estimates[j], &mut rivals[j]));
            }
        }
        Ok(())
    }

    /// Runs the cross check, and records what is unexplained in each estimate's checks.
    pub(crate) fn judge(
        &self,
        estimates: &mut [Option<Estimate>],
        cx: &Context,
    ) -> Result<Explanation> {
        let judge = Judge::new(self.design, self.smoothers.y(), self.seed);
        let explanation = judge.explain(&factor_views(estimates), true, cx)?;
        if self.smoothers.y().ncols() > MAX_SMOOTHED_SIGNALS {
            return Ok(explanation);
        }
        let noise = judge.noise(cx)?;
        for (j, estimate) in estimates.iter_mut().enumerate() {
            let Some(checks) = estimate.as_mut().and_then(|estimate| estimate.checks.as_mut())
            else {
                continue;
            };
            let own = self
                .design
                .sources
                .iter()
                .enumerate()
                .filter(|(_, source)| source.depends_on.contains(j));
            let excess =
                own.filter_map(|(i, _)| Some((explanation.errors[i]? - noise[i]).max(0.0)));
            checks.unexplained = excess.reduce(f64::max);
        }
        Ok(explanation)
    }

    /// Lets the quieter views count for more. This comes after the audit, which asks whether all agree.
    fn weigh_views(&self, estimates: &mut [Option<Estimate>], cx: &Context) -> Result<()> {
        let plain =
            |e: &&mut Estimate| e.route == Route::Joint && e.checks.is_some_and(|c| c.views > 1);
        let estimates: Vec<&mut Estimate> = estimates.iter_mut().flatten().filter(plain).collect();
        if estimates.is_empty() {
            return Ok(());
        }
        let y = self.smoothers.y();
        let noisy = y.slice(s![..;y.nrows().div_ceil(WEIGHING_ROWS), ..]);
        let denoised = Denoiser::fit(noisy, self.design, self.seed, cx)?.apply(noisy, cx)?;
        estimates.into_par_iter().try_for_each(|estimate| {
            if let Head::Line(line) = &mut estimate.head {
                line.weigh(y, noisy, denoised.view(), cx)?;
                estimate.t = on_a_common_scale(&estimate.head, estimate.head.values(y, y, cx)?);
            }
            Ok(())
        })
    }

    /// Recovers and checks `factors`, which the table identifies.
    pub(crate) fn recover(&self, factors: FactorSet, cx: &Context) -> Result<Recovery> {
        let judge = Judge::new(self.design, self.smoothers.y(), self.seed);
        cx.step(Event::new("recovering factors", 0, factors.len()))?;
        self.prepare(self.smoothers, factors, cx)?;
        let mut estimates = self.each(factors, "recovering factors", cx, |j| {
            self.on(self.smoothers, j, Route::Joint, cx)
        })?;
        let is_circle =
            |&j: &usize| estimates[j].as_ref().is_some_and(|estimate| estimate.head.is_circle());
        let shaped = Self { periodic: factors.iter().filter(is_circle).collect(), ..*self };

        if let Some(gradients) = self.gradients {
            let thin = factors.iter().filter(|&j| self.design.has_thin_view(j)).collect();
            let rivals = self.each(thin, "trying the gradient variant", cx, |j| {
                shaped.by_gradients(gradients, j, cx)
            })?;
            self.choose(&judge, &mut estimates, rivals, cx)?;
        }

        let mut explanation = self.judge(&mut estimates, cx)?;
        let doubted = estimates
            .iter()
            .flatten()
            .filter_map(|e| e.checks)
            .any(|checks| !checks.doubts().is_empty());
        let retried = doubted || !explanation.is_clean();
        let mut denoiser = None;
        // An output can be predicted from the rest only if they are enough to fix every factor.
        let spare = self.design.sources.len() > self.design.factors.len();
        let can_smooth = spare && self.smoothers.y().ncols() <= MAX_SMOOTHED_SIGNALS;
        if retried && can_smooth {
            let fitted = Denoiser::fit(self.smoothers.y(), self.design, self.seed, cx)?;
            let smoothed = Smoothers::new(
                fitted.apply(self.smoothers.y(), cx)?,
                self.settings.landmarks,
                self.seed,
            );
            self.prepare(&smoothed, factors, cx)?;
            let rivals = self.each(factors, "retrying on smoothed outputs", cx, |j| {
                shaped.on(&smoothed, j, Route::JointSmoothed, cx)
            })?;
            self.choose(&judge, &mut estimates, rivals, cx)?;
            explanation = self.judge(&mut estimates, cx)?;
            denoiser = Some(fitted);
        }
        if can_smooth {
            self.weigh_views(&mut estimates, cx)?;
        }
        Ok(Recovery { estimates, denoiser, explanation, retried })
    }
}
