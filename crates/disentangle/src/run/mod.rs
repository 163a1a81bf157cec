//! Which route each factor takes.

mod conclude;

use levelset_core::{Context, Result, View};
use rayon::prelude::*;

use crate::head::Head;
use crate::joint::Independent;
use crate::paper::Prepared;
use crate::recover::{Bench, Estimate, Recovery, on_a_common_scale};
use crate::settings::Choices;
use crate::signals::Signals;
use crate::table::FactorSet;
use crate::{Method, Route};

/// The state of one fit.
pub(crate) struct Run<'a> {
    bench: Bench<'a>,
    x: View<'a>,
    signals: &'a Signals,
    choices: Choices,
    identified: FactorSet,
    paper: Option<Prepared<'a>>,
    notes: Vec<String>,
}

impl<'a> Run<'a> {
    pub(crate) fn new(
        bench: Bench<'a>,
        x: View<'a>,
        signals: &'a Signals,
        choices: Choices,
        notes: Vec<String>,
    ) -> Self {
        let identified = bench.design.structure().identifiable();
        Self { bench, x, signals, choices, identified, paper: None, notes }
    }

    fn name(&self, j: usize) -> &str {
        &self.bench.design.factors[j]
    }

    fn estimate(&self, head: Head, route: Route, cx: &Context) -> Result<Estimate> {
        let t = on_a_common_scale(&head, head.values(self.x, self.bench.smoothers.y(), cx)?);
        Ok(Estimate { head, route, t, training: None, checks: None })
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

    fn by_paper(&mut self, factors: FactorSet, cx: &Context) -> Result<Vec<(usize, Estimate)>> {
        if factors.is_empty() {
            return Ok(Vec::new());
        }
        let settings = self.bench.settings;
        let paper = match self.paper.take() {
            Some(paper) => paper,
            None => {
                Prepared::new(&settings.paper, self.signals, self.x, settings.seed.split(2), cx)?
            }
        };
        let factors: Vec<usize> = factors.iter().collect();
        let estimates = factors.par_iter().map(|&j| {
            // Factors train side by side, and the first speaks for all.
            let cx = if j == factors[0] { cx.clone() } else { cx.silent() };
            let (network, training) = paper.fit(j, &self.bench.design.without(j), &cx)?;
            let estimate = self.estimate(Head::Network(network), Route::Paper, &cx)?;
            Ok((j, Estimate { training: Some(training), ..estimate }))
        });
        let estimates = estimates.collect();
        self.paper = Some(paper);
        estimates
    }

    /// The identifiable factors, by the method asked for. All are recovered, since the cross check
    /// of one needs the others.
    fn identified_factors(&mut self, cx: &Context) -> Result<Recovery> {
        let by_paper = if self.bench.settings.method == Method::Paper {
            self.identified & self.choices.wanted
        } else {
            FactorSet::default()
        };
        let mut recovery = self.bench.recover(self.identified - by_paper, cx)?;
        for (j, estimate) in self.by_paper(by_paper, cx)? {
            recovery.estimates[j] = Some(self.bench.audit(j, estimate, cx)?);
        }
        if !by_paper.is_empty() {
            recovery.explanation = self.bench.judge(&mut recovery.estimates, cx)?;
        }
        Ok(recovery)
    }

    fn other_factors(&mut self, estimates: &mut [Option<Estimate>], cx: &Context) -> Result<()> {
        let mut by_paper = FactorSet::default();
        for j in (self.choices.wanted - self.identified).iter() {
            let method = self.bench.settings.method;
            if self.choices.independent.contains(j) {
                let head = Independent::fit(self.bench.smoothers, self.bench.design, j, cx)?;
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
                estimates[j] = Some(self.bench.plain(j, cx)?);
            }
        }
        for (j, estimate) in self.by_paper(by_paper, cx)? {
            estimates[j] = Some(estimate);
        }
        Ok(())
    }
}
