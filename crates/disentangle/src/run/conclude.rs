//! What is said about the recovered factors: doubts, second opinions and notes.

use levelset_core::stats::{correlation, ranks, spearman};
use levelset_core::{Context, Error, Representation, Result};
use rayon::prelude::*;

use super::Run;
use crate::audit::{Conflict, Judge, LIMITS, MIN_TRUSTED_ROWS, listed, worst};
use crate::design::Measurement;
use crate::extent::Extent;
use crate::factors::{Coordinate, Parts};
use crate::head::Head;
use crate::paper::Prepared;
use crate::recover::{Estimate, Preference, Recovery, factor_views};
use crate::settle::Settled;
use crate::{
    Checks, Class, ClosestOutput, Cross, Doubt, FactorFindings, Factors, Findings, Kind, Method,
    Model, Output, Route, Testing,
};

/// Classes with less overlap than this have gaps between them.
const SEPARATE: f64 = 0.08;

fn classes_of(head: &Head) -> Vec<Class> {
    let Head::Classes(classifier) = head else { return Vec::new() };
    let class = |(number, &share): (usize, &f64)| Class { value: number as f64, name: None, share };
    classifier.shares.iter().enumerate().map(class).collect()
}

impl Run<'_> {
    fn output(&self, measurement: usize) -> String {
        self.joint.design.measurements[measurement].name.clone()
    }

    fn named(&self, Conflict { share, measurement, factor }: Conflict) -> Cross {
        Cross {
            value: share,
            output: self.output(measurement),
            factor: self.name(factor).to_owned(),
        }
    }

    /// The doubts of factor `j`, given the `checks` of all.
    fn doubts(
        &self,
        j: usize,
        estimate: &Estimate,
        tested: bool,
        checks: &[Option<Checks>],
    ) -> Vec<Doubt> {
        let Settled { contested, missing_factors, is_shaky, .. } = self.settled;
        let contested = contested.contains(j).then_some(Doubt::Rivals);
        let Some(its_checks) = estimate.checks else {
            return [Doubt::NotIdentifiable].into_iter().chain(contested).collect();
        };
        let few_rows = self.joint.smoothers.distinct_rows() < MIN_TRUSTED_ROWS;
        let companions = self.joint.design.factors_of(&estimate.views.concat()).without(j);
        let mut doubts = Vec::from_iter(few_rows.then_some(Doubt::FewRows));
        doubts.extend(
            its_checks.doubts_beside(&Vec::from_iter(companions.iter().filter_map(|k| checks[k]))),
        );
        doubts.extend(estimate.may_be_angle.then_some(Doubt::MayBeAngle));
        // Cells that were read off the outputs rest on the number of factors.
        let is_searched = self.settled.table.learned || !self.settled.table.filled.is_empty();
        let is_touched = is_searched || !its_checks.is_spotless();
        doubts.extend(
            (missing_factors > 0 && is_touched)
                .then_some(Doubt::MissingFactor)
                .into_iter()
                .chain(contested),
        );
        doubts.extend((is_shaky && doubts.is_empty()).then_some(Doubt::LearnedTable));
        let is_undeclared = estimate.kind().columns() > self.choices.kinds[j].columns();
        doubts.extend(is_undeclared.then_some(Doubt::UndeclaredBlock));
        doubts.extend((!tested).then_some(Doubt::Untested));
        doubts
    }

    /// For each factor, whether the outputs test the table. Noise and twins do not count.
    fn testing(&mut self, recovery: &Recovery, cx: &Context) -> Result<Vec<Testing>> {
        let design = self.joint.design;
        let judge = Judge::new(design, self.joint.smoothers);
        let twins = judge.twins(&factor_views(&recovery.estimates), cx)?;
        let mut witnesses = design.informed();
        witnesses.retain(|measurement| twins.iter().all(|(twin, _)| twin != measurement));
        let mut testing = design.testing(&witnesses);
        let as_ranked = testing.clone();
        // No mixture of continuous factors has gaps, so classes that every view separates have passed a
        // test without an output to spare.
        for j in design.structure_of(&witnesses).identifiable().iter() {
            let checks = recovery.estimates[j].as_ref().and_then(|estimate| estimate.checks);
            if checks.is_some_and(|checks| {
                checks.views > 1 && checks.overlap.is_some_and(|share| share < SEPARATE)
            }) {
                testing[j] = Testing { tested: Some(true), ..Testing::default() };
            }
        }

        let noise = design.measurements.iter().filter(|measurement| measurement.is_noise);
        let noise: Vec<String> = noise.map(|measurement| measurement.name.clone()).collect();
        if !noise.is_empty() {
            self.notes.push(format!(
                "These outputs have next to nothing in common with the others, so they do not count \
                 as tests of the table: {}.",
                listed(&noise, "and")
            ));
        }
        let tested = |all: &[Testing]| Vec::from_iter(all.iter().map(|factor| factor.tested));
        if !twins.is_empty() && tested(&as_ranked) != tested(&design.testing(&design.informed())) {
            let name = |measurement: usize| &design.measurements[measurement].name;
            let pair =
                |&(twin, first): &(usize, usize)| format!("{} and {}", name(first), name(twin));
            self.notes.push(format!(
                "These outputs measure the same thing, so each pair counts as one test of the table: {}.",
                listed(&Vec::from_iter(twins.iter().map(pair)), "and also")
            ));
        }
        Ok(testing)
    }

    /// The paper's method's rank correlation with each joint answer that did not pass at once.
    fn second_opinions(&mut self, recovery: &Recovery, cx: &Context) -> Result<Vec<Option<f64>>> {
        let mut opinions = vec![None; recovery.estimates.len()];
        let settings = self.joint.settings;
        if !(recovery.retried && settings.second_opinion)
            || settings.method == Method::Paper
            || self.paper_obstacle().is_some()
        {
            return Ok(opinions);
        }
        let line = |j: usize| {
            recovery.estimates[j].as_ref().filter(|estimate| estimate.kind().has_ranks())
        };
        let asked =
            (self.identified & self.choices.wanted).iter().filter(|&j| line(j).is_some()).collect();
        let answers = match self.by_paper(asked, false, cx) {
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
        let (y, design) = (self.joint.smoothers.y(), self.joint.design);
        let single = design.measurements.iter().filter(|measurement| {
            measurement.signals.len() == 1 && measurement.factors().contains(j)
        });
        let ranked = estimate.kind().has_ranks().then(|| ranks(estimate.t.column(0)))?;
        let agreement = |measurement: &Measurement| {
            correlation(ranked.view(), ranks(y.column(measurement.signals.start)).view())
        };
        let single = Vec::from_iter(single);
        let agreements: Vec<f64> = single.par_iter().map(|own| agreement(own)).collect();
        let (measurement, spearman) =
            single.into_iter().zip(agreements).max_by(|a, b| a.1.abs().total_cmp(&b.1.abs()))?;
        // Two views with independent errors of variance e each differ from their mean by e/2.
        let as_good = estimate.checks.is_some_and(|checks| {
            1.0 - spearman * spearman <= (2.0 * (1.0 - checks.fit)).clamp(0.005, 0.05)
        });
        Some(ClosestOutput { name: measurement.name.clone(), spearman, as_good })
    }

    fn note_choices(&mut self, j: usize, estimate: &Estimate) {
        let name = self.name(j).to_owned();
        let (declared, found) = (self.choices.kinds[j].public(), estimate.kind().public());
        let words = |kind: Kind| match kind {
            Kind::Angle => "an angle",
            Kind::Classes => "classes",
            _ => "a block",
        };
        self.notes.extend(match (declared, found) {
            (Kind::Line, Kind::Angle) => Some(format!(
                "The outputs show {name} to be periodic, so it is given as an angle in radians."
            )),
            (Kind::Line, Kind::Classes) => Some(format!(
                "The outputs show {name} to be classes, so it is given as their numbers."
            )),
            (Kind::Line, _) => None,
            _ => (declared != found).then(|| {
                format!(
                    "{name} is not given as {}: only the joint method recovers those.",
                    words(declared)
                )
            }),
        });
        if let Some((measurement, why)) = estimate.taken_from {
            let output = &self.joint.design.measurements[measurement].name;
            self.notes.push(match why {
                Preference::ViewsInDoubt => {
                    format!(
                        "The views of {name} are in doubt, so its column is taken from {output}."
                    )
                }
                Preference::BiasedView => format!(
                    "The column of {name} is taken from {output}. The errors of its other views \
                     follow a factor that they should ignore, and could account for any difference."
                ),
            });
        }
        if self.choices.independent.contains(j) && self.identified.contains(j) {
            self.notes
                .push(format!("The table identifies {name}, so its independence was not assumed."));
        }
    }

    /// Recovers the factors, and gathers the evidence.
    pub(super) fn finish(
        mut self,
        recovery: Recovery,
        cx: &Context,
    ) -> Result<(Factors, Findings)> {
        let design = self.joint.design;
        let mut recovery = self.identified_factors(recovery, cx)?;
        let testing = self.testing(&recovery, cx)?;
        let opinions = self.second_opinions(&recovery, cx)?;
        self.other_factors(&mut recovery.estimates, cx)?;
        let table = design.structure().audit(&design.factors, testing);

        let checks =
            Vec::from_iter(recovery.estimates.iter().map(|estimate| estimate.as_ref()?.checks));
        let (mut factors, mut coordinates) = (Vec::new(), Vec::new());
        for j in self.choices.wanted.iter() {
            let estimate =
                recovery.estimates[j].take().expect("every wanted factor has taken a route");
            self.note_choices(j, &estimate);
            let coordinate = Coordinate {
                head: estimate.head.clone(),
                smoothed: estimate.route == Route::JointSmoothed,
                units: estimate.kind().units_as(self.choices.kinds[j]),
                class_names: Vec::new(),
            };
            let identification = table.factors[j].clone();
            let doubts =
                self.doubts(j, &estimate, identification.testing.tested == Some(true), &checks);
            factors.push(FactorFindings {
                name: identification.name,
                kind: estimate.kind().public(),
                columns: Vec::new(),
                classes: classes_of(&estimate.head),
                identifiable_with: identification.identifiable_with,
                identifiable: identification.identifiable,
                testing: identification.testing,
                trusted: doubts.is_empty(),
                verdict: String::new(),
                doubts,
                confounded_with: identification.confounded_with,
                fix_may_depend_on: identification.fix_may_depend_on,
                method: estimate.route,
                period: coordinate.kind().period(),
                checks: estimate.checks,
                conflict: estimate.conflict.map(|conflict| self.named(conflict)),
                least_explained: estimate.least_explained.map(|i| self.output(i)),
                views: estimate
                    .views
                    .iter()
                    .map(|view| view.iter().map(|&i| self.output(i)).collect())
                    .collect(),
                training: estimate.training,
                closest_output: self.closest_output(j, &estimate),
                second_opinion: opinions[j],
                calibration: None,
            });
            coordinates.push(coordinate);
        }

        let denoiser = coordinates.iter().any(|c| c.smoothed).then(|| self.joint.denoiser.clone());
        let names = self.choices.wanted.names(&design.factors);
        let (signals, y) = (self.signals.clone(), self.joint.smoothers.y());
        let predictions = signals.models().iter().any(Model::is_predictions);
        let extent = Extent::of(self.x, y, predictions, self.joint.settings.seed.split(3), cx)?;
        let model =
            Factors::new(Parts { names, signals, denoiser, coordinates, extent: Some(extent) });
        for (j, factor) in factors.iter_mut().enumerate() {
            factor.columns = model.names()[model.columns_of(j)].to_vec();
        }
        let output = |measurement: &Measurement| Output {
            name: measurement.name.clone(),
            depends_on: measurement.factors().names(&design.factors),
            kind: measurement.kind,
            is_noise: measurement.is_noise,
        };
        let findings = Findings {
            factors,
            table_factors: design.factors.clone(),
            outputs: design.measurements.iter().map(output).collect(),
            cross: worst(&recovery.explanation.conflicts).map(|conflict| self.named(conflict)),
            repair: self.settled.repair,
            table: self.settled.table,
            missing_factors: self.settled.missing_factors,
            plan: table.plan,
            limits: LIMITS,
            rows: self.x.nrows(),
            fit_rows: self.x.nrows(),
            distinct_rows: Some(self.joint.smoothers.distinct_rows()),
            incomplete_rows: Vec::new(),
            input_scale: self.paper.as_ref().map(Prepared::input_scale),
            notes: self.notes.into_iter().map(Into::into).collect(),
        };
        Ok((model, findings))
    }
}
