//! What is said about the recovered factors: doubts, a repair, second opinions and notes.

use std::f64::consts::TAU;

use levelset_core::stats::{correlation, spearman};
use levelset_core::{Context, Error, Result};

use super::Run;
use crate::audit::{LIMITS, MIN_TRUSTED_ROWS, find_repair};
use crate::calibrate::Units;
use crate::factors::{Coordinate, Parts};
use crate::paper::Prepared;
use crate::recover::{Bench, Estimate, Recovery};
use crate::table::FactorSet;
use crate::{
    ClosestOutput, Cross, Doubt, FactorFindings, Factors, Findings, Method, Output, Repair, Route,
};

/// Two answers for a factor are the same when they share this much of their variance.
const SAME_ANSWER: f64 = 0.95;

impl Run<'_> {
    /// The repair of a table that fails the cross check, and the factors that it leaves as they are.
    /// Those take their checks from the repaired table, since it is what they are trusted by.
    fn repair(&self, recovery: &mut Recovery, cx: &Context) -> Result<(Option<Repair>, FactorSet)> {
        let by_paper = self.bench.settings.method == Method::Paper;
        if recovery.explanation.respects_the_zeros() || by_paper {
            return Ok((None, FactorSet::default()));
        }
        let circles = self
            .identified
            .iter()
            .filter(|&j| recovery.estimates[j].as_ref().is_some_and(|e| e.head.is_circle()));
        let bench = Bench { periodic: circles.collect(), ..self.bench };
        let Some((source, set, repaired)) = find_repair(&bench, self.bench.seed, cx)? else {
            return Ok((None, FactorSet::default()));
        };
        let unmoved = |&j: &usize| {
            let (Some(old), Some(new)) = (&recovery.estimates[j], &repaired.estimates[j]) else {
                return false;
            };
            let pairs = old
                .t
                .columns()
                .into_iter()
                .flat_map(|a| new.t.columns().into_iter().map(move |b| (a, b)));
            let shared =
                pairs.map(|(a, b)| correlation(a, b).powi(2)).sum::<f64>() / new.t.ncols() as f64;
            shared >= SAME_ANSWER && new.checks.is_some_and(|checks| checks.doubts().is_empty())
        };
        let design = self.bench.design;
        let repair = Repair {
            output: design.sources[source].name.clone(),
            depends_on: set.names(&design.factors),
            cross: repaired.explanation.cross.map_or(0.0, |cross| cross.0.max(0.0)),
        };
        let unmoved: FactorSet = self.identified.iter().filter(unmoved).collect();
        for j in unmoved.iter() {
            if let (Some(old), Some(new)) = (&mut recovery.estimates[j], &repaired.estimates[j]) {
                old.checks = new.checks;
            }
        }
        Ok((Some(repair), unmoved))
    }

    /// The paper's method's rank correlation with each joint answer that did not pass at once.
    fn second_opinions(&mut self, recovery: &Recovery, cx: &Context) -> Result<Vec<Option<f64>>> {
        let mut opinions = vec![None; recovery.estimates.len()];
        let settings = self.bench.settings;
        if !(recovery.retried && settings.second_opinion)
            || settings.method == Method::Paper
            || self.paper_obstacle().is_some()
        {
            return Ok(opinions);
        }
        let line =
            |j: usize| recovery.estimates[j].as_ref().filter(|estimate| !estimate.head.is_circle());
        let asked =
            (self.identified & self.choices.wanted).iter().filter(|&j| line(j).is_some()).collect();
        let answers = match self.by_paper(asked, cx) {
            Err(error @ (Error::Input(_) | Error::Numerical(_) | Error::Within { .. })) => {
                self.notes.push(format!("The paper's method gave no second opinion: {error}."));
                Vec::new()
            }
            answers => answers?,
        };
        for (j, paper) in answers {
            opinions[j] = line(j).map(|joint| spearman(joint.t.column(0), paper.t.column(0)).abs());
        }
        Ok(opinions)
    }

    fn closest_output(&self, j: usize, estimate: &Estimate) -> Option<ClosestOutput> {
        let (y, design) = (self.bench.smoothers.y(), self.bench.design);
        let single = design
            .sources
            .iter()
            .filter(|source| source.signals.len() == 1 && source.depends_on.contains(j));
        let (source, spearman) = single
            .filter(|_| !estimate.head.is_circle())
            .map(|source| (source, spearman(estimate.t.column(0), y.column(source.signals.start))))
            .max_by(|a, b| a.1.abs().total_cmp(&b.1.abs()))?;
        // Two views with independent errors of variance e each differ from their mean by e/2.
        let as_good = estimate.checks.is_some_and(|checks| {
            1.0 - spearman * spearman <= (2.0 * (1.0 - checks.fit)).clamp(0.005, 0.05)
        });
        Some(ClosestOutput { name: source.name.clone(), spearman, as_good })
    }

    fn note_choices(&mut self, j: usize, estimate: &Estimate) {
        let name = self.name(j).to_owned();
        let declared = self.choices.periods[j].is_some();
        if estimate.head.is_circle() && !declared {
            self.notes.push(format!(
                "The outputs show {name} to be periodic, so it is given as an angle in radians."
            ));
        } else if declared && !estimate.head.is_circle() {
            self.notes.push(format!(
                "{name} is not given as an angle: only the joint method recovers those."
            ));
        }
        if self.choices.independent.contains(j) && self.identified.contains(j) {
            self.notes
                .push(format!("The table identifies {name}, so its independence was not assumed."));
        }
    }

    /// Recovers the factors, and gathers the evidence.
    pub(crate) fn finish(mut self, cx: &Context) -> Result<(Factors, Findings)> {
        let design = self.bench.design;
        let mut recovery = self.identified_factors(cx)?;
        let (repair, unmoved) = self.repair(&mut recovery, cx)?;
        let opinions = self.second_opinions(&recovery, cx)?;
        self.other_factors(&mut recovery.estimates, cx)?;
        let table = design.structure().audit(&design.factors);

        let (mut factors, mut coordinates) = (Vec::new(), Vec::new());
        for j in self.choices.wanted.iter() {
            let estimate =
                recovery.estimates[j].take().expect("every wanted factor has taken a route");
            self.note_choices(j, &estimate);
            let mut doubts =
                estimate.checks.map_or(vec![Doubt::NotIdentifiable], |checks| checks.doubts());
            if self.identified.contains(j) {
                doubts.extend((!recovery.explanation.respects_the_zeros()).then_some(Doubt::Cross));
                if unmoved.contains(j) {
                    doubts.clear();
                }
                doubts.extend((self.x.nrows() < MIN_TRUSTED_ROWS).then_some(Doubt::FewRows));
            }
            let declared = self.choices.periods[j].filter(|_| estimate.head.is_circle());
            let identification = table.factors[j].clone();
            factors.push(FactorFindings {
                name: identification.name,
                identifiable: identification.identifiable,
                trusted: doubts.is_empty(),
                verdict: String::new(),
                doubts,
                confounded_with: identification.confounded_with,
                fix_may_depend_on: identification.fix_may_depend_on,
                method: estimate.route,
                period: estimate.head.is_circle().then(|| declared.unwrap_or(TAU)),
                checks: estimate.checks,
                training: estimate.training,
                closest_output: self.closest_output(j, &estimate),
                second_opinion: opinions[j],
                calibration: None,
            });
            let smoothed = estimate.route == Route::JointSmoothed;
            coordinates.push(Coordinate {
                head: estimate.head,
                smoothed,
                units: declared.map(Units::of_period),
            });
        }

        let denoiser = recovery.denoiser.filter(|_| coordinates.iter().any(|c| c.smoothed));
        let names = self.choices.wanted.names(&design.factors);
        let model = Factors(Parts { names, signals: self.signals.clone(), denoiser, coordinates });
        let output = |source: &crate::design::Source| Output {
            name: source.name.clone(),
            depends_on: source.depends_on.names(&design.factors),
            kind: source.kind,
        };
        let findings = Findings {
            factors,
            table_factors: design.factors.clone(),
            outputs: design.sources.iter().map(output).collect(),
            cross: recovery.explanation.cross.map(|(value, source, j)| Cross {
                value: value.max(0.0),
                output: design.sources[source].name.clone(),
                factor: design.factors[j].clone(),
            }),
            repair,
            plan: table.plan,
            limits: LIMITS,
            rows: self.x.nrows(),
            fit_rows: self.x.nrows(),
            incomplete_rows: Vec::new(),
            input_scale: self.paper.as_ref().map(Prepared::input_scale),
            notes: self.notes,
        };
        Ok((model, findings))
    }
}
