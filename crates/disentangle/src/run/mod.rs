//! Which route each factor takes.

mod conclude;
mod start;

use levelset_core::{Context, Result, View};
use rayon::prelude::*;

use crate::choices::Choices;
use crate::head::Head;
use crate::joint::{Independent, Spread};
use crate::paper::Prepared;
use crate::recover::{Estimate, JointMethod, Recovery};
use crate::settle::Settled;
use crate::signals::Signals;
use crate::table::FactorSet;
use crate::{Method, Route};
pub(crate) use start::Attempt;

/// The state of one fit.
struct Run<'a> {
    joint: JointMethod<'a>,
    x: View<'a>,
    signals: &'a Signals,
    choices: &'a Choices,
    identified: FactorSet,
    settled: Settled,
    paper: Option<Prepared<'a>>,
    notes: Vec<String>,
}

impl<'a> Run<'a> {
    fn name(&self, j: usize) -> &str {
        &self.joint.design.factors[j]
    }

    fn estimate(&self, head: Head, route: Route, cx: &Context) -> Result<Estimate> {
        let values = head.values(self.x, self.joint.smoothers.y(), cx)?;
        Ok(Estimate::new(head, route, Spread::Normal, values))
    }

    /// Why the paper's method cannot run, if it cannot.
    fn paper_obstacle(&self) -> Option<String> {
        let gaps = || {
            self.x
                .iter()
                .any(|value| value.is_nan())
                .then(|| "the data has missing values".to_owned())
        };
        self.signals.require_gradients().err().map(|error| error.to_string()).or_else(gaps)
    }

    /// The estimates of the paper's method, which are checked if `audited`.
    fn by_paper(
        &mut self,
        factors: FactorSet,
        audited: bool,
        cx: &Context,
    ) -> Result<Vec<(usize, Estimate)>> {
        if factors.is_empty() {
            return Ok(Vec::new());
        }
        let settings = self.joint.settings;
        let paper = match self.paper.take() {
            Some(paper) => paper,
            None => {
                Prepared::new(&settings.paper, self.signals, self.x, settings.seed.split(2), cx)?
            }
        };
        if audited {
            self.joint.prepare(self.joint.smoothers, factors, cx)?;
        }
        let factors: Vec<usize> = factors.iter().collect();
        let estimates = factors.par_iter().map(|&j| {
            // Factors train side by side, and the first speaks for all.
            let cx = if j == factors[0] { cx.clone() } else { cx.silent() };
            let (network, training) = paper.fit(j, &self.joint.design.without(j), &cx)?;
            let estimate = self.estimate(Head::Network(network), Route::Paper, &cx)?;
            let estimate = Estimate { training: Some(training), ..estimate };
            Ok((j, if audited { self.joint.audit(j, estimate, &cx)? } else { estimate }))
        });
        let estimates = estimates.collect();
        self.paper = Some(paper);
        estimates
    }

    /// The identifiable factors: those of the joint method's `recovery`, and any that the paper's was asked for.
    fn identified_factors(&mut self, mut recovery: Recovery, cx: &Context) -> Result<Recovery> {
        let by_paper = if self.joint.settings.method == Method::Paper {
            self.identified & self.choices.wanted
        } else {
            FactorSet::default()
        };
        for (j, estimate) in self.by_paper(by_paper, true, cx)? {
            recovery.estimates[j] = Some(estimate);
        }
        if !by_paper.is_empty() {
            recovery.explanation = self.joint.judge(&mut recovery.estimates, cx)?;
        }
        for estimate in recovery.estimates.iter_mut().flatten() {
            let checks = estimate.checks.iter_mut();
            checks.for_each(|checks| checks.separate_groups |= estimate.moved_by_groups);
        }
        let sound = recovery.estimates.iter().map(|estimate| {
            estimate
                .as_ref()
                .filter(|estimate| estimate.failures() == 0)
                .map(|sound| sound.t.view())
        });
        let sound: Vec<Option<View>> = sound.collect();
        let combined =
            recovery.estimates.par_iter().enumerate().map(|(j, estimate)| match estimate.clone() {
                Some(estimate) if self.choices.wanted.contains(j) => {
                    self.joint.combined(j, estimate, &sound, cx).map(Some)
                }
                other => Ok(other),
            });
        recovery.estimates = combined.collect::<Result<_>>()?;
        Ok(recovery)
    }

    fn other_factors(&mut self, estimates: &mut [Option<Estimate>], cx: &Context) -> Result<()> {
        let mut by_paper = FactorSet::default();
        for j in (self.choices.wanted - self.identified).iter() {
            // The paper's method gives a line, and is too slow to be worth it for a factor without a name.
            let is_plain = self.joint.kinds[j].is_path() && !self.settled.table.learned;
            let method = match self.joint.settings.method {
                Method::Auto if !is_plain => Method::Joint,
                method => method,
            };
            if self.choices.independent.contains(j) {
                let head = Independent::fit(self.joint.smoothers, self.joint.design, j, cx)?;
                estimates[j] = Some(self.estimate(
                    Head::Independent(Box::new(head)),
                    Route::Independence,
                    cx,
                )?);
            } else if method == Method::Paper
                || (method == Method::Auto && self.paper_obstacle().is_none())
            {
                by_paper = by_paper.with(j);
            } else {
                if let Some(obstacle) = self.paper_obstacle().filter(|_| method == Method::Auto) {
                    self.notes.push(format!(
                        "{} comes from the joint method, not the paper's, because {obstacle}.",
                        self.name(j)
                    ));
                }
                estimates[j] = Some(self.joint.plain(j, cx)?);
            }
        }
        for (j, estimate) in self.by_paper(by_paper, false, cx)? {
            estimates[j] = Some(estimate);
        }
        Ok(())
    }
}
