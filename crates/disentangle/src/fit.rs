//! A whole fit: which route each factor takes, and what is then said about it.

use std::f64::consts::TAU;

use levelset_core::batch::{check_shape, map_chunks};
use levelset_core::stats::{correlation, spearman};
use levelset_core::{Context, Error, Matrix, Result, TrainedModel, View};
use ndarray::Axis;
use rayon::prelude::*;

use crate::audit::{LIMITS, MIN_TRUSTED_ROWS, find_repair, verdict};
use crate::calibrate::{Units, calibrate};
use crate::design::Design;
use crate::factors::{Coordinate, Parts};
use crate::head::Head;
use crate::joint::{Gradients, Independent};
use crate::paper::Prepared;
use crate::recover::{Bench, Estimate, Recovery, on_a_common_scale};
use crate::regression::Smoothers;
use crate::settings::Choices;
use crate::signals::{Discovery, Signals, check_input, discover};
use crate::table::FactorSet;
use crate::{
    ClosestOutput, Cross, Disentangler, Doubt, FactorFindings, Factors, Findings, Method, Model,
    Output, Repair, Route, Tasks,
};

/// Two answers for a factor are the same when they share this much of their variance.
const SAME_ANSWER: f64 = 0.95;
/// The least cross-validated R² on labelled rows for a factor to stay trusted.
const LEAST_CALIBRATED_R2: f64 = 0.5;

/// Recovered factors, a model for new rows, and the evidence.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct DisentanglerFit {
    /// One row per row of the data, and one column per factor. Until it is calibrated, a factor has
    /// mean 0, variance 1 and an arbitrary sign, and an angle an arbitrary origin and sense.
    pub values: Matrix,
    /// The same map, for new rows.
    pub model: Factors,
    /// How far to trust each factor.
    pub findings: Findings,
    signals: Signals,
    design: Design,
}

/// The state of one fit.
struct Run<'a> {
    bench: Bench<'a>,
    x: View<'a>,
    signals: &'a Signals,
    choices: Choices,
    identified: FactorSet,
    paper: Option<Prepared<'a>>,
    notes: Vec<String>,
}

impl Disentangler {
    /// Recovers the factors of `tasks` from the rows `x` that their models read.
    ///
    /// Time is linear in the rows. The fit itself uses at most [`fit_rows`](Self::fit_rows) of them,
    /// and holds `fit_rows × landmarks` numbers per factor.
    ///
    /// # Errors
    /// If the table or a setting is invalid, a model cannot take the data or gives a constant or
    /// non-finite output, fewer than 30 rows are complete, or the paper's method lacks gradients.
    pub fn fit(&self, x: View, tasks: &Tasks, cx: &Context) -> Result<DisentanglerFit> {
        let choices = self.validate(&tasks.table())?;
        let models: Vec<Model> = tasks.tasks.iter().map(|task| task.model.clone()).collect();
        check_input(&models, x, |row| row)?;
        if self.method == Method::Paper {
            let cure = |error| {
                Error::input(format!(
                    "{error}. The paper's method needs them; use the joint method"
                ))
            };
            models.iter().try_for_each(|model| model.gradients().map(|_| ())).map_err(cure)?;
        }
        let mut rows = self.seed.split(0).random().distinct(x.nrows(), self.fit_rows);
        rows.sort_unstable();
        let sample = x.select(Axis(0), &rows);
        let Discovery { signals, design, y, complete, notes } =
            discover(sample.view(), &rows, tasks, cx)?;
        let sample = sample.select(Axis(0), &complete);

        let seed = self.seed.split(1);
        let smoothers = Smoothers::new(y, self.landmarks, seed);
        let structure = design.structure();
        let identified = structure.identifiable();
        let mut gradients = None;
        if self.method != Method::Paper && identified.iter().any(|j| design.has_thin_view(j)) {
            gradients = Gradients::if_exact(&signals, sample.view(), design.factors.len(), cx)?;
        }
        let periodic =
            (0..design.factors.len()).filter(|&j| choices.periods[j].is_some()).collect();
        let bench = Bench {
            design: &design,
            smoothers: &smoothers,
            gradients: gradients.as_ref(),
            periodic,
            settings: self,
            seed,
        };
        let run = Run {
            bench,
            x: sample.view(),
            signals: &signals,
            choices,
            identified,
            paper: None,
            notes,
        };
        let (model, mut findings) = run.finish(cx)?;

        findings.rows = x.nrows();
        if models.iter().any(Model::is_predictions) {
            let missing =
                |_, x: View| Ok(signals.eval(x, cx)?.sum_axis(Axis(1)).insert_axis(Axis(1)));
            let sums = map_chunks(x, 4096, 1, "finding incomplete rows", cx, missing)?;
            findings.incomplete_rows =
                (0..x.nrows()).filter(|&row| sums[[row, 0]].is_nan()).collect();
        }
        let values = model.eval(x, cx)?;
        let mut fit = DisentanglerFit {
            values,
            model,
            findings,
            signals: signals.clone(),
            design: design.clone(),
        };
        fit.write_verdicts();
        Ok(fit)
    }
}

impl Run<'_> {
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

    /// The repair of a table that fails the cross check, and the factors that it leaves as they are.
    fn repair(&self, recovery: &Recovery, cx: &Context) -> Result<(Option<Repair>, FactorSet)> {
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
        Ok((Some(repair), self.identified.iter().filter(unmoved).collect()))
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

    fn finish(mut self, cx: &Context) -> Result<(Factors, Findings)> {
        let design = self.bench.design;
        let mut recovery = self.identified_factors(cx)?;
        let (repair, unmoved) = self.repair(&recovery, cx)?;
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

impl DisentanglerFit {
    fn write_verdicts(&mut self) {
        for j in 0..self.findings.factors.len() {
            self.findings.factors[j].verdict = verdict(&self.findings.factors[j], &self.findings);
        }
    }

    /// Gives `factor` the sign and units of a few `labels`, each a row of the data and its value.
    /// An angle's labels are in units of `period`, or else of the period that it has now.
    ///
    /// # Errors
    /// If the factor or a row is unknown, it is already calibrated, or fewer than four labels are usable.
    pub fn calibrate(
        &mut self,
        factor: &str,
        labels: &[(usize, f64)],
        period: Option<f64>,
        cx: &Context,
    ) -> Result<()> {
        let names = &self.model.0.names;
        let j = crate::DependencyTable::new(names).index(factor)?;
        let findings = &mut self.findings.factors[j];
        if findings.calibration.is_some() {
            return Err(Error::input(format!(
                "{factor} is already calibrated; calibrate a copy of the fit"
            )));
        }
        if let Some((row, value)) =
            labels.iter().find(|(row, value)| *row >= self.values.nrows() || value.is_infinite())
        {
            return Err(Error::input(format!(
                "{factor} has the label {value} for row {row}; labels must be finite, and rows from 0 to {}",
                self.values.nrows() - 1
            )));
        }
        let period = findings.period.map(|own| period.unwrap_or(own));
        if let Some(period) = period.filter(|period| !(*period > 0.0 && period.is_finite())) {
            return Err(Error::parameter("period", period, "above 0"));
        }
        let radians = findings.period.map_or(1.0, |period| TAU / period);
        let pairs = labels.iter().map(|&(row, label)| (self.values[[row, j]] * radians, label));
        let pairs: Vec<(f64, f64)> =
            pairs.filter(|pair| !pair.0.is_nan() && !pair.1.is_nan()).collect();
        let (units, calibration) = calibrate(factor, &pairs, period, cx)?;
        self.values.column_mut(j).mapv_inplace(|value| units.at(value * radians).0);
        if let Some(output) = findings.closest_output.as_mut().filter(|_| units.at(0.0).1 < 0.0) {
            output.spearman *= -1.0;
        }
        if calibration.r2 < LEAST_CALIBRATED_R2 {
            findings.doubts.push(Doubt::Calibration);
            findings.trusted = false;
        }
        (findings.period, findings.calibration) = (period, Some(calibration));
        self.model.0.coordinates[j].units = Some(units);
        self.write_verdicts();
        Ok(())
    }

    /// The standardised value of each of [`Findings::outputs`] for the rows `x`, as the methods read
    /// it. For unordered classes it is that of the first class.
    pub fn outputs(&self, x: View, cx: &Context) -> Result<Matrix> {
        check_shape("the data", x.dim(), (x.nrows(), self.signals.input_dim()))?;
        let firsts: Vec<usize> =
            self.design.sources.iter().map(|source| source.signals.start).collect();
        Ok(self.signals.of_rows(x, 0, cx)?.select(Axis(1), &firsts))
    }
}
