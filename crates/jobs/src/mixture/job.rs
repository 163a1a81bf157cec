//! `mixture`, from files to files.

use derive_setters::Setters;
use levelset_cluster::GaussianMixture;
use levelset_core::{Context, Error, Matrix, Message, Result, Seed, Setting, Within, message};
use levelset_io::{Dataset, Input};
use levelset_validate::mixture::{MixtureAnalysis, MixtureCandidate};

use super::components;
use super::result::{FORMAT, MixtureResult, Settings};
use crate::DominantColumn;
use crate::certify::{Selection, Table, read_unprepared_draws};
use crate::guarantee::{COMPLETE_CASES, Verdict, numbers};
use crate::job::{DataOptions, Owner, PreparationOptions, ShownOptions, blamed, refuse};
use crate::runner::{Destination, Job, Outcome, Run};

/// Fits a mixture to a file or takes its parameters, and bounds how far others that fit as well can
/// be. `docs/mixture.md` describes the files.
#[derive(Debug, Clone, Default, Setters)]
#[setters(prefix = "with_")]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct MixtureJob {
    /// The points: a table or an array.
    #[setters(skip)]
    data: Input,
    /// Fits this many spherical Gaussians.
    #[setters(into)]
    #[cfg_attr(feature = "cli", arg(short = 'k', long, value_name = "K"))]
    n_components: Option<usize>,
    /// Takes the mixture from a table with the columns weight, sigma and the mean's coordinates.
    #[setters(into, strip_option)]
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE"))]
    parameters: Option<Input>,
    /// Assumes that the data's distribution is within this total variation of the mixture, such as 0.02.
    #[setters(skip)]
    #[cfg_attr(feature = "cli", arg(long, value_name = "T", value_parser = crate::request::values::share))]
    tv: f64,
    /// Covers other mixtures with weights down to this. By default it is the mixture's own least.
    #[setters(into)]
    #[cfg_attr(feature = "cli", arg(long, value_name = "W", value_parser = crate::request::values::share))]
    min_weight: Option<f64>,
    /// Covers other mixtures whose means are down to this many sums of sigmas apart. By default it is the mixture's own.
    #[setters(into)]
    #[cfg_attr(feature = "cli", arg(long, value_name = "C"))]
    separation: Option<f64>,
    /// Also gives the distance in parameters, and the total variation, to the mixture in this table.
    #[setters(into, strip_option)]
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE"))]
    compare: Option<Input>,
    /// The share of the rows that are fitted; the rest test the assumption. By default 0.8.
    #[setters(into)]
    #[cfg_attr(feature = "cli", arg(long, value_name = "SHARE", value_parser = crate::request::values::share))]
    fit_share: Option<f64>,
    /// The confidence with which the assumption is tested. By default 0.95.
    #[setters(into)]
    #[cfg_attr(feature = "cli", arg(long, value_name = "P", value_parser = crate::request::values::share))]
    confidence: Option<f64>,
    /// Starts of the fit. By default 5.
    #[setters(into)]
    #[cfg_attr(feature = "cli", arg(long, value_name = "N", help_heading = "Tuning"))]
    n_init: Option<usize>,
    /// Iterations of each start. By default 500.
    #[setters(into)]
    #[cfg_attr(feature = "cli", arg(long, value_name = "N", help_heading = "Tuning"))]
    max_iterations: Option<usize>,
    /// Decides the starts, the rows held out, and the draws from the mixture.
    #[cfg_attr(feature = "cli", arg(from_global))]
    seed: Seed,
    #[setters(skip)]
    #[cfg_attr(feature = "cli", command(flatten))]
    pub(crate) preparation: PreparationOptions,
    #[setters(skip)]
    #[cfg_attr(feature = "cli", command(flatten))]
    pub(crate) reading: DataOptions,
    /// Draws the report's rows at these coordinates, such as a UMAP: a table with the data's rows.
    #[setters(into, strip_option)]
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE"))]
    pub(crate) coordinates: Option<Input>,
    #[setters(skip)]
    #[cfg_attr(feature = "cli", command(flatten))]
    pub(crate) shown: ShownOptions,
    /// Where the results are written.
    #[cfg_attr(feature = "cli", command(flatten))]
    pub(crate) destination: Destination,
}

impl MixtureJob {
    /// A job on the points in `data`, whose law is assumed to be within the total variation `tv` of
    /// the mixture. It also needs a number of components, or parameters.
    pub fn new(data: impl Into<Input>, tv: f64) -> Self {
        Self { data: data.into(), tv, ..Self::default() }
    }

    fn analysis(&self) -> MixtureAnalysis {
        let default = MixtureAnalysis::new(self.tv);
        // Rounded, so that 0.8 holds out 0.2 and not 0.199…
        let holdout =
            self.fit_share.map_or(default.holdout, |share| ((1.0 - share) * 1e12).round() / 1e12);
        let confidence = self.confidence.unwrap_or(default.confidence);
        default
            .with_min_weight(self.min_weight)
            .with_separation(self.separation)
            .with_holdout(holdout)
            .with_confidence(confidence)
            .with_seed(self.seed)
    }

    /// As the result records them.
    fn settings(&self) -> Settings {
        let MixtureAnalysis { tv, min_weight, separation, holdout, confidence, seed, .. } =
            self.analysis();
        let fit = self.n_components.map(|count| {
            let mut fit = GaussianMixture::new(count).with_seed(seed);
            fit.n_init = self.n_init.unwrap_or(fit.n_init);
            fit.max_iterations = self.max_iterations.unwrap_or(fit.max_iterations);
            fit
        });
        let Self {
            data,
            preparation,
            parameters,
            compare,
            reading: DataOptions { columns, drop_incomplete },
            ..
        } = self.clone();
        Settings {
            data,
            columns,
            drop_incomplete,
            standardize: preparation.standardize,
            preparation,
            tv,
            fit,
            parameters,
            compare,
            min_weight,
            separation,
            holdout,
            confidence,
            seed,
        }
    }
}

impl Job for MixtureJob {
    type Result = MixtureResult;

    const FILES: &[&str] = &["labels", "components.csv"];

    fn inputs(&self) -> Vec<&Input> {
        let tables = [&self.parameters, &self.compare, &self.coordinates].into_iter().flatten();
        tables.chain(self.shown.files()).chain([&self.data]).collect()
    }

    /// Given parameters may be the components.csv of the same folder.
    fn files(&self) -> &[&str] {
        if self.parameters.is_some() { &["labels"] } else { Self::FILES }
    }

    fn check(&self) -> Result<()> {
        self.analysis().check()?;
        self.preparation.refuse_distances()?;
        if self.n_components.is_some() == self.parameters.is_some() {
            return Err(Error::input(message![
                "give either ",
                Setting::new("parameters"),
                " or a number of components, ",
                Setting::new("n_components")
            ]));
        }
        let for_a_fit = [
            ("fit_share", self.fit_share.is_some()),
            ("n_init", self.n_init.is_some()),
            ("max_iterations", self.max_iterations.is_some()),
        ];
        self.parameters.as_ref().map_or(Ok(()), |_| {
            refuse(message!["the given ", Setting::new("parameters")], &for_a_fit)
        })
    }

    fn compute(&self, run: &mut Run, cx: &Context) -> Result<Outcome<MixtureResult>> {
        let (settings, analysis) = (&self.settings(), self.analysis());
        let selection = Selection::new(settings.drop_incomplete, None);
        let for_reader = |options| self.preparation.for_reader(options);
        let Table { mut data, features, scope } =
            read_unprepared_draws(&settings.data, &settings.columns, &for_reader, selection, cx)?;
        let unprepared = std::mem::replace(&mut data.points, Matrix::zeros((0, 0)).into());
        let prepared = self.preparation.fit(unprepared, std::mem::take(&mut data.categories), cx);
        let (x, recipe) = prepared
            .map_err(|error| blamed(scope.rows.renumbered(error), settings.data.display()))?;
        let (mut data, names) = (Dataset::from(data.map(|_| x)), recipe.names(features.clone()));
        if self.preparation.pca.is_some() {
            data.names = Some(names);
        }
        let (x, mut notes) = (data.values.view(), data.notes.clone());
        let mut read = |input: &Option<Input>| {
            input.as_ref().map(|input| components::read(input, &data, &mut notes, cx)).transpose()
        };
        let (given, other) = (read(&settings.parameters)?, read(&settings.compare)?);
        let shown =
            self.shown.read(Owner::file(&self.data, &scope.rows), self.coordinates.as_ref(), cx)?;
        run.compute_on(&scope.rows);
        let candidate = match (given, &settings.fit) {
            (Some(mixture), _) => MixtureCandidate::given(mixture, x.nrows()),
            (None, fit) => analysis
                .fit(fit.as_ref().expect("a fit or parameters were given"), x, cx)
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
            dominant_column: recipe
                .names_with_units(features.clone())
                .and_then(|names| DominantColumn::of(x.into(), &names)),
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
        result.verdict.statement.push(format!("{} {}", scope.caveat(), recipe.describe(&features)));
        result
            .verdict
            .assumptions
            .extend(result.dropped_rows.first().map(|_| COMPLETE_CASES.into()));
        let mut outcome = Outcome::new(result);
        if !run.wants_files {
            return Ok(outcome);
        }
        outcome.report =
            run.report(|| outcome.result.page(&data, &shown, &mixture, &labels, cx))?;
        outcome.add(
            "labels",
            scope.rows.labels(&labels, &numbers(outcome.result.components.len()), run.wants_arrays),
        );
        if settings.fit.is_some() {
            outcome.add("components.csv", components::table(&mixture, &data));
        }
        Ok(outcome)
    }
}
