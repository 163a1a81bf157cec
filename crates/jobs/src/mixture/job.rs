//! `mixture`, from files to files.

use levelset_cluster::GaussianMixture;
use levelset_core::stats::Standardization;
use levelset_core::{Context, Error, Message, Result, Seed, Within};
use levelset_io::Input;
use levelset_validate::mixture::{MixtureAnalysis, MixtureCandidate};

use super::components;
use super::result::{FORMAT, MixtureResult, Settings};
use crate::certify::{Selection, Table, read_draws};
use crate::guarantee::{COMPLETE_CASES, Verdict, numbers};
use crate::job::{drop_incomplete_setter, features_sentence, start_reading};
use crate::{Destination, DominantColumn};

/// Fits a mixture to a file or takes its parameters, and bounds how far others that fit as well can
/// be. `docs/mixture.md` describes the files.
#[derive(Debug, Clone)]
pub struct MixtureJob {
    settings: Settings,
    destination: Option<Destination>,
}

impl MixtureJob {
    /// A job on the points in `data`, whose law is assumed to be within the total variation `tv` of
    /// the mixture. It also needs a number of components, or parameters.
    pub fn new(data: impl Into<Input>, tv: f64) -> Self {
        let MixtureAnalysis { holdout, confidence, .. } = MixtureAnalysis::new(tv);
        let settings =
            Settings { data: data.into(), tv, holdout, confidence, ..Settings::default() };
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
    pub fn with_parameters(mut self, input: impl Into<Input>) -> Self {
        self.settings.parameters = Some(input.into());
        self
    }

    /// Also measures the distances to the mixture in another such table.
    #[must_use]
    pub fn with_compare(mut self, input: impl Into<Input>) -> Self {
        self.settings.compare = Some(input.into());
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

    fn analysis(&self) -> MixtureAnalysis {
        let Settings { tv, min_weight, separation, holdout, confidence, seed, .. } = self.settings;
        MixtureAnalysis::new(tv)
            .with_min_weight(min_weight)
            .with_separation(separation)
            .with_holdout(holdout)
            .with_confidence(confidence)
            .with_seed(seed)
    }

    /// Reads, fits, tests, bounds and writes. On any error nothing is written.
    pub fn run(&self, cx: &Context) -> Result<MixtureResult> {
        let (settings, analysis) = (&self.settings, self.analysis());
        let inputs =
            [&settings.parameters, &settings.compare].into_iter().flatten().chain([&settings.data]);
        analysis.check()?;
        if settings.fit.is_some() == settings.parameters.is_some() {
            return Err(Error::input("give either parameters or a number of components"));
        }
        let files: &[&str] =
            if settings.fit.is_some() { &["labels", "components.csv"] } else { &["labels"] };
        let mut output = Destination::prepare(self.destination.as_ref(), inputs, files)?;
        start_reading(cx)?;
        let selection = Selection::new(settings.drop_incomplete, None);
        let Table { mut data, features, scope } =
            read_draws(&settings.data, &settings.columns, selection, cx)?;
        if settings.standardize {
            data.values = Standardization::of(data.values.view()).apply(data.values.view());
        }
        let (x, mut notes) = (data.values.view(), data.notes.clone());
        let mut read = |input: &Option<Input>| {
            input.as_ref().map(|input| components::read(input, &data, &mut notes, cx)).transpose()
        };
        let (given, other) = (read(&settings.parameters)?, read(&settings.compare)?);
        let candidate = match (given, &settings.fit) {
            (Some(mixture), _) => MixtureCandidate::given(mixture, x.nrows()),
            (None, fit) => analysis
                .fit(fit.as_ref().expect("a fit or parameters were given"), x, cx)
                .map_err(|error| scope.rows.renumbered(error))
                .within(settings.data.display())?,
        };
        let found = analysis.run(&candidate, x, cx)?;
        let (mixture, labels) = (candidate.mixture, found.labels);
        let mut result = MixtureResult {
            stamp: FORMAT.stamp(),
            bound: found.free_k.distance,
            verdict: Verdict {
                notes: notes.iter().map(Message::from).collect(),
                ..Verdict::default()
            },
            free_k: found.free_k,
            fixed_k: found.fixed_k,
            class: found.class,
            separation: found.separation,
            curve: found.curve,
            held_out: found.held_out,
            held_out_rows: candidate.held_out_rows.len(),
            plausibility: found.plausibility,
            dominant_column: DominantColumn::of(x.into(), &features),
            comparison: other.map(|other| analysis.compare(&mixture, &other, cx)).transpose()?,
            rows: x.nrows(),
            dropped_rows: scope.rows.dropped().to_vec(),
            components: found.components,
            log_likelihood: found.log_likelihood,
            collapsed: candidate.collapsed,
            converged: candidate.converged,
            settings: settings.clone(),
            features: Some(features.clone()),
            backend: cx.backend().name().to_owned(),
            files: Vec::new(),
        };
        result.put_in_words();
        result.verdict.statement.push(format!(
            "{} {}",
            scope.caveat(),
            features_sentence(&features)
        ));
        result
            .verdict
            .assumptions
            .extend(result.dropped_rows.first().map(|_| COMPLETE_CASES.into()));
        let Some(to) = &self.destination else { return Ok(result) };

        scope.rows.write_labels(
            &mut output,
            &to.table("labels"),
            &labels,
            &numbers(result.components.len()),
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
