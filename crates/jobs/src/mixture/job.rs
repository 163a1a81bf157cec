//! `mixture`, from files to files.

use std::path::PathBuf;

use levelset_cluster::{GaussianMixture, SphericalMixture};
use levelset_core::stats::Standardization;
use levelset_core::{Context, Error, Message, Result, Seed, Stop, View, Within};
use levelset_report::rounded_down;
use levelset_validate::dependence;
use levelset_validate::mixture::ComponentCount::{Fixed, Free};
use levelset_validate::mixture::{MixtureClass, parameter_distance, refutation, total_variation};
use ndarray::Axis;
use rayon::prelude::*;

use super::components;
use super::result::{
    Comparison, Component, CurvePoint, FORMAT, MixtureResult, Plausibility, Settings,
};
use crate::certify::{Selection, Table, read_draws};
use crate::guarantee::{COMPLETE_CASES, Verdict, numbers};
use crate::job::{drop_incomplete_setter, features_sentence, start_reading};
use crate::{Destination, DominantColumn};

/// Fewer rows than this could refute almost nothing, so they are fitted instead.
const LEAST_HELD_OUT: usize = 100;
/// The rows that are searched for a misfit, or for dependence.
const INSPECTED_ROWS: usize = 20_000;
const CURVE_POINTS: u32 = 24;

/// Fits a mixture to a file or takes its parameters, and bounds how far others that fit as well can
/// be. `docs/mixture.md` describes the files.
#[derive(Debug, Clone)]
pub struct MixtureJob {
    settings: Settings,
    destination: Option<Destination>,
}

/// A mixture, and the rows that played no part in choosing it.
struct Chosen {
    mixture: SphericalMixture,
    unseen: Vec<usize>,
    collapsed: Vec<usize>,
    converged: bool,
}

impl MixtureJob {
    /// A job on the points in `data`, whose law is assumed to be within the total variation `tv` of
    /// the mixture. It also needs a number of components, or parameters.
    pub fn new(data: impl Into<PathBuf>, tv: f64) -> Self {
        let settings = Settings {
            data: data.into(),
            tv,
            holdout: 0.2,
            confidence: 0.95,
            ..Settings::default()
        };
        Self { settings, destination: None }
    }

    /// Fits the mixture with these settings.
    #[must_use]
    pub fn with_fit(mut self, fit: GaussianMixture) -> Self {
        self.settings.fit = Some(fit);
        self
    }

    /// Takes the mixture from a table of `weight`, `sigma` and the means.
    #[must_use]
    pub fn with_parameters(mut self, path: impl Into<PathBuf>) -> Self {
        self.settings.parameters = Some(path.into());
        self
    }

    /// Also measures the distances to the mixture in another such table.
    #[must_use]
    pub fn with_compare(mut self, path: impl Into<PathBuf>) -> Self {
        self.settings.compare = Some(path.into());
        self
    }

    /// Covers other mixtures with weights down to this. By default it is the mixture's own least.
    #[must_use]
    pub fn with_min_weight(mut self, min_weight: f64) -> Self {
        self.settings.min_weight = Some(min_weight);
        self
    }

    /// Covers other mixtures with a separation down to this. By default it is the mixture's own.
    #[must_use]
    pub fn with_separation(mut self, separation: f64) -> Self {
        self.settings.separation = Some(separation);
        self
    }

    /// Fits this share of the rows, and tests the assumption on the rest; 0.8 by default.
    #[must_use]
    pub fn with_fit_share(mut self, share: f64) -> Self {
        // Rounded, so that 0.8 holds out 0.2 and not 0.199…
        self.settings.holdout = ((1.0 - share) * 1e12).round() / 1e12;
        self
    }

    /// The confidence of that test; 0.95 by default.
    #[must_use]
    pub fn with_confidence(mut self, confidence: f64) -> Self {
        self.settings.confidence = confidence;
        self
    }

    /// Decides the rows held out, and the draws from the mixture.
    #[must_use]
    pub fn with_seed(mut self, seed: Seed) -> Self {
        self.settings.seed = seed;
        self
    }

    /// Reads only these columns.
    #[must_use]
    pub fn with_columns(mut self, columns: Vec<String>) -> Self {
        self.settings.columns = columns;
        self
    }

    /// Whether each column is given mean 0 and variance 1 first. The parameters are then in those units.
    #[must_use]
    pub fn with_standardize(mut self, standardize: bool) -> Self {
        self.settings.standardize = standardize;
        self
    }

    drop_incomplete_setter!(settings.drop_incomplete);

    /// Writes the labels, the components, the result and the report.
    #[must_use]
    pub fn with_destination(mut self, destination: Destination) -> Self {
        self.destination = Some(destination);
        self
    }

    fn check(&self) -> Result<()> {
        let Settings { tv, holdout, confidence, min_weight, separation, .. } = self.settings;
        let (weight, apart) = (min_weight.unwrap_or(0.5), separation.unwrap_or(0.0));
        let ranges = [
            ("the total variation", tv, (0.0..=1.0).contains(&tv), "from 0 to 1"),
            (
                "the share of rows to fit",
                1.0 - holdout,
                (0.0..1.0).contains(&holdout),
                "above 0 and at most 1",
            ),
            (
                "the confidence",
                confidence,
                confidence > 0.0 && confidence < 1.0,
                "between 0 and 1, such as 0.95",
            ),
            ("the least weight", weight, weight > 0.0 && weight <= 0.5, "above 0 and at most 0.5"),
            (
                "the separation",
                apart,
                (0.0..f64::INFINITY).contains(&apart),
                "a finite number, 0 or more",
            ),
        ];
        if let Some((name, value, _, expected)) = ranges.into_iter().find(|range| !range.2) {
            return Err(Error::parameter(name, value, expected));
        }
        if self.settings.fit.is_some() == self.settings.parameters.is_some() {
            return Err(Error::input("give either parameters or a number of components"));
        }
        Ok(())
    }

    fn fit(&self, fit: &GaussianMixture, x: View, cx: &Context) -> Result<Chosen> {
        let (n, seed) = (x.nrows(), self.settings.seed.split(0));
        let count = (self.settings.holdout * n as f64) as usize;
        let mut unseen = seed.random().distinct(n, if count < LEAST_HELD_OUT { 0 } else { count });
        unseen.sort_unstable();
        let seen: Vec<usize> = (0..n).filter(|row| unseen.binary_search(row).is_err()).collect();
        let fit = fit.fit(x.select(Axis(0), &seen).view(), cx)?;
        Ok(Chosen {
            mixture: fit.mixture,
            unseen,
            collapsed: fit.collapsed,
            converged: fit.stop == Stop::Converged,
        })
    }

    /// Of a `mixture` that was fitted to `fitted` of the rows of `x`, which have these `labels`.
    fn plausibility(
        &self,
        mixture: &SphericalMixture,
        x: View,
        labels: &[u32],
        fitted: usize,
        cx: &Context,
    ) -> Result<Plausibility> {
        let (k, d) = mixture.means().dim();
        // A file that is sorted by component is harmless, so dependence is sought within the components.
        let first: Vec<usize> =
            labels.iter().take(INSPECTED_ROWS).map(|&own| own as usize).collect();
        let offsets =
            &x.slice(ndarray::s![..first.len(), ..]) - &mixture.means().select(Axis(0), &first);
        let draws =
            fitted as f64 / dependence(offsets.view()).map_or(1.0, |found| found.rows_per_draw());
        // A fit of p parameters to n draws of a true mixture is about √(p/2πn) from it.
        let fit_error = ((k * (d + 2) - 1) as f64 / std::f64::consts::TAU / draws).sqrt().min(1.0);
        let Settings { confidence, seed, .. } = self.settings;
        let inspected =
            x.select(Axis(0), &seed.split(3).random().distinct(x.nrows(), INSPECTED_ROWS));
        let misfit = refutation(mixture, inspected.view(), confidence, seed.split(4), cx)?.lower;
        Ok(Plausibility { fit_error, misfit })
    }

    /// The bounds at the assumed total variation and at others, unless an obstacle forbids them.
    fn bound(&self, result: &mut MixtureResult, own: MixtureClass, cx: &Context) -> Result<()> {
        if !result.collapsed.is_empty() {
            return Ok(());
        }
        // The theorem is applied to a class that holds both the mixture and the class that is named.
        let MixtureClass { n_components, dim, min_weight, separation, .. } = result.class;
        let class = MixtureClass::new(
            n_components,
            dim,
            min_weight.min(own.min_weight),
            separation.min(own.separation),
        );
        let at = |tv: f64| {
            cx.check_cancelled()?;
            Ok::<_, Error>((class.bound(2.0 * tv, Free)?, own.bound(2.0 * tv, Fixed)?))
        };
        let refuted_below = result.least_plausible();
        if self.settings.tv >= refuted_below {
            (result.free_k, result.fixed_k) = at(self.settings.tv)?;
            result.bound = result.free_k.distance;
        }
        let assumed = (0..CURVE_POINTS)
            .map(|step| own.min_weight / 2.0 * f64::from(step) / f64::from(CURVE_POINTS));
        let points =
            assumed.filter(|&tv| tv >= refuted_below).collect::<Vec<_>>().into_par_iter().map(
                |tv| {
                    let (free, fixed) = at(tv)?;
                    Ok(CurvePoint {
                        tv,
                        free_k: free.distance,
                        fixed_k: fixed.distance,
                        separation_needed: free.separation_needed,
                    })
                },
            );
        result.curve = points.collect::<Result<_>>()?;
        Ok(())
    }

    /// The class that the statement names: the one asked for, or else the mixture's own to four digits.
    fn class(&self, own: MixtureClass) -> Result<MixtureClass> {
        let limit = |name: &str, asked: Option<f64>, own: f64| {
            // Rounding must not turn a weight of 0.4 into 0.3999.
            let most = own * (1.0 + 1e-9);
            match asked {
                None => Ok(rounded_down(most).parse().unwrap_or(own)),
                Some(asked) if asked <= most => Ok(asked),
                Some(asked) => Err(Error::parameter(
                    name,
                    asked,
                    format!("at most {}, the mixture's own", rounded_down(most)),
                )),
            }
        };
        let min_weight = limit("the least weight", self.settings.min_weight, own.min_weight)?;
        let separation = limit("the separation", self.settings.separation, own.separation)?;
        Ok(MixtureClass::new(own.n_components, own.dim, min_weight, separation))
    }

    /// Reads, fits, tests, bounds and writes. On any error nothing is written.
    pub fn run(&self, cx: &Context) -> Result<MixtureResult> {
        let settings = &self.settings;
        let inputs =
            [&settings.parameters, &settings.compare].into_iter().flatten().chain([&settings.data]);
        self.check()?;
        let files: &[&str] =
            if settings.fit.is_some() { &["labels", "components.csv"] } else { &["labels"] };
        let mut output = Destination::prepare(self.destination.as_ref(), inputs, files)?;
        let _reading = start_reading(cx)?;
        let selection = Selection::new(settings.drop_incomplete, None);
        let Table { mut data, features, scope } =
            read_draws(&settings.data, &settings.columns, selection)?;
        if settings.standardize {
            data.values = Standardization::of(data.values.view()).apply(data.values.view());
        }
        let (x, mut notes) = (data.values.view(), data.notes.clone());
        let mut read = |path: &Option<PathBuf>| {
            path.as_ref().map(|path| components::read(path, &data, &mut notes)).transpose()
        };
        let (given, other) = (read(&settings.parameters)?, read(&settings.compare)?);
        let Chosen { mixture, unseen, collapsed, converged } = match (given, &settings.fit) {
            (Some(mixture), _) => Chosen {
                mixture,
                unseen: (0..x.nrows()).collect(),
                collapsed: Vec::new(),
                converged: true,
            },
            (None, fit) => self
                .fit(fit.as_ref().expect("a fit or parameters were given"), x, cx)
                .map_err(|error| scope.rows.renumbered(error))
                .within(settings.data.display())?,
        };
        let (confidence, seed, tested) =
            (settings.confidence, settings.seed, !unseen.is_empty() && collapsed.is_empty());
        let test = || {
            refutation(&mixture, x.select(Axis(0), &unseen).view(), confidence, seed.split(1), cx)
        };
        let compare = |other: SphericalMixture| {
            let apart = parameter_distance(&mixture, &other).ok();
            let (distance, matching) = apart.map(|apart| (apart.distance, apart.matching)).unzip();
            let total_variation = total_variation(&mixture, &other, confidence, seed.split(2), cx)?;
            Ok::<_, Error>(Comparison { distance, matching, total_variation })
        };
        let ((logs, labels), own) = (mixture.evaluate(x, cx)?, MixtureClass::of(&mixture));
        let mut components: Vec<Component> =
            (0..own.n_components).map(|k| Component::of(&mixture, k)).collect();
        labels.iter().for_each(|&k| components[k as usize].size += 1);
        let plausibility = (settings.fit.is_some() && collapsed.is_empty())
            .then(|| self.plausibility(&mixture, x, &labels, x.nrows() - unseen.len(), cx));
        let mut result = MixtureResult {
            stamp: FORMAT.stamp(),
            bound: None,
            verdict: Verdict {
                notes: notes.iter().map(Message::from).collect(),
                ..Verdict::default()
            },
            free_k: Default::default(),
            fixed_k: Default::default(),
            class: self.class(own)?,
            separation: own.separation,
            curve: Vec::new(),
            held_out: tested.then(test).transpose()?,
            held_out_rows: unseen.len(),
            plausibility: plausibility.transpose()?.unwrap_or_default(),
            dominant_column: DominantColumn::of(x.into(), &features),
            comparison: other.map(compare).transpose()?,
            rows: x.nrows(),
            dropped_rows: scope.rows.dropped().to_vec(),
            components,
            log_likelihood: logs
                .iter()
                .map(|log| log / x.nrows() as f64)
                .sum::<f64>()
                .max(f64::MIN),
            collapsed,
            converged,
            settings: settings.clone(),
            features: Some(features.clone()),
            backend: cx.backend().name().to_owned(),
            files: Vec::new(),
        };
        self.bound(&mut result, own, cx)?;
        result.put_in_words();
        result.verdict.statement += &format!("{} {}", scope.caveat(), features_sentence(&features));
        result
            .verdict
            .assumptions
            .extend(result.dropped_rows.first().map(|_| COMPLETE_CASES.into()));
        let Some(to) = &self.destination else { return Ok(result) };

        scope.rows.write_labels(
            &mut output,
            &to.table("labels"),
            &labels,
            &numbers(own.n_components),
        )?;
        if settings.fit.is_some() {
            components::write(&mut output, &to.file("components.csv"), &mixture, &data)?;
        }
        result.files = to.files(&output);
        let notes = to
            .save(output, &result, || result.page(&data, &scope.rows, &mixture, &labels, cx), cx)?
            .record(&mut result.stamp);
        result.verdict.notes.extend(notes);
        Ok(result)
    }
}
