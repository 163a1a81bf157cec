//! `certify`, from files to files.

use std::ops::RangeInclusive;

use derive_setters::Setters;
use levelset_core::{Context, Matrix, Result, Setting, View, Within, message};
use levelset_io::Input;
use levelset_validate::Resampling;
use levelset_validate::analysis::{Budget, ClusterAnalysis, ClusterFindings, Clustering};
use levelset_validate::certificate::Certifier;

use super::picture::{Features, Picture};
use super::request::{check_request, clusters};
use super::result::{CertifyResult, Inputs};
use super::scope::Selection;
use super::subject::{CriterionName, Reading, Subject};
use super::summary::Terms;
use super::verify;
use crate::DominantColumn;
use crate::guarantee::numbers;
use crate::job::{DataOptions, Owner, PreparationOptions, ShownOptions, refuse, require};
use crate::molecule::TrajectoryOptions;
use crate::runner::{Destination, Job, Outcome, Run, file_name};

/// Clusters data or takes its labels, and certifies them. `docs/certify.md` describes the files.
#[derive(Debug, Clone, Default, Setters)]
#[setters(prefix = "with_")]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct CertifyJob {
    /// A table, an array, a trajectory, or the edges of a graph: source, target and optionally weight.
    #[setters(skip)]
    pub(crate) data: Input,
    /// Certifies these labels: a file with a label column.
    #[setters(into, strip_option)]
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE"))]
    pub(crate) labels: Option<Input>,
    /// Clusters the data first: into K clusters, or the most stable of a range such as 2..8.
    #[setters(into)]
    #[cfg_attr(feature = "cli", arg(short = 'k', long, value_name = "K", value_parser = crate::request::values::range))]
    pub(crate) n_clusters: Option<RangeInclusive<usize>>,
    /// Gives each row a positive weight in the loss, from a column with the data's rows. ε is then a share of the weight.
    #[setters(into, strip_option)]
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE"))]
    pub(crate) weights: Option<Input>,
    /// The data is an undirected graph.
    #[cfg_attr(feature = "cli", arg(long))]
    pub(crate) graph: bool,
    /// The data is a graph, with correlation clustering as the loss. A pair attracts by its weight less this
    /// threshold, which by default is the mean weight over all pairs.
    #[setters(strip_option)]
    #[cfg_attr(feature = "cli", arg(skip))]
    correlation: Option<Option<f64>>,
    /// How labels are found, and which rows are trimmed.
    #[cfg_attr(feature = "cli", command(flatten))]
    pub(crate) clustering: Clustering,
    /// How the certificate is sought. The time limit covers the whole job.
    #[cfg_attr(feature = "cli", command(flatten))]
    pub(crate) settings: Certifier,
    /// How the stability scores are measured.
    #[cfg_attr(feature = "cli", command(flatten))]
    pub(crate) resampling: Resampling,
    #[setters(skip)]
    #[cfg_attr(feature = "cli", command(flatten))]
    pub(crate) preparation: PreparationOptions,
    /// How a trajectory is read.
    #[cfg_attr(feature = "cli", command(flatten))]
    pub(crate) trajectory: TrajectoryOptions,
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

impl CertifyJob {
    /// A job on the points in `data`. It also needs labels, or a number of clusters.
    pub fn new(data: impl Into<Input>) -> Self {
        Self { data: data.into(), ..Self::default() }
    }

    /// How the data becomes a loss.
    fn recipe(&self) -> Reading {
        let criterion = match (self.correlation, self.graph) {
            (Some(_), _) => CriterionName::Correlation,
            (None, true) => CriterionName::Ncut,
            (None, false) => CriterionName::Kmeans,
        };
        let by_the_loss = self.preparation.at_most_standardizes();
        Reading {
            criterion,
            threshold: self.correlation.flatten(),
            standardize: by_the_loss && self.preparation.standardize,
            preparation: if by_the_loss {
                PreparationOptions::default()
            } else {
                self.preparation.clone()
            },
            weighted: self.weights.is_some(),
            columns: self.reading.columns.clone(),
            trajectory: self.trajectory.clone(),
        }
    }

    /// What was `found`, with all that concerns the files.
    fn result(
        &self,
        subject: &Subject,
        found: &ClusterFindings,
        names: Option<Vec<String>>,
        cx: &Context,
    ) -> CertifyResult {
        let (criterion, partition) = (&*subject.criterion, &found.labelled.partition);
        let names = names.unwrap_or_else(|| numbers(partition.n_clusters()));
        let mut result =
            CertifyResult::new(found, &Terms::of(criterion, self.recipe().standardize), names, cx);
        let settled = result.claims.settled.iter_mut().flat_map(|settled| &mut settled.rows);
        settled.for_each(|row| *row = subject.scope.rows.in_file(*row as usize) as u32);
        let suits_the_data = result.claims.bound.epsilon.is_some() || self.labels.is_none();
        let dominant = |(x, features): (View, Vec<String>)| match suits_the_data {
            true => DominantColumn::of_clusters(x, &features, partition),
            false => DominantColumn::of(x.into(), &features),
        };
        CertifyResult {
            statement: format!(
                "{}{} {}",
                result.statement,
                subject.scope.caveat(),
                subject.description
            ),
            dropped_rows: subject.scope.dropped_rows(),
            noise_rows: subject.scope.rows.noise().to_vec(),
            dominant_column: criterion
                .items()
                .points()
                .zip(subject.features.clone().and_then(|own| subject.recipe.names_with_units(own)))
                .and_then(dominant),
            notes: subject.notes.iter().cloned().chain(result.notes).collect(),
            settings: self.settings.clone(),
            inputs: Inputs {
                data: self.data.display().to_string(),
                labels: self.labels.as_ref().map(|path| path.display().to_string()),
                weights: self.weights.as_ref().map(|path| path.display().to_string()),
                features: subject.features.clone(),
                preparation: self.preparation.clone(),
                reading: self.recipe(),
                trajectory: subject.featurizer.as_ref().map(|_| self.trajectory.clone()),
                clustering: self.clustering.clone(),
                resampling: self.resampling.clone(),
            },
            ..result
        }
    }
}

impl Job for CertifyJob {
    type Result = CertifyResult;

    const FILES: &[&str] = &[
        "labels",
        "better-labels",
        "rival-labels",
        "distant-labels",
        "points",
        "stability",
        "certificate.json",
    ];
    const SEARCHES: bool = true;

    fn inputs(&self) -> Vec<&Input> {
        self.labels
            .iter()
            .chain(&self.weights)
            .chain(&self.coordinates)
            .chain(self.shown.files())
            .chain([&self.data])
            .chain(self.trajectory.frames.files())
            .collect()
    }

    fn check(&self) -> Result<()> {
        self.settings.check()?;
        self.resampling.check()?;
        self.preparation.refuse_distances()?;
        if self.weights.is_some() {
            refuse(
                "rows with weights",
                &[("n_resamples", self.resampling.n_resamples.is_some_and(|count| count > 0))],
            )?;
        }
        check_request(self.labels.is_some(), &self.n_clusters)?;
        let (n_init, regularize) = (
            ("n_init", self.clustering.n_init.is_some()),
            ("regularize", self.clustering.regularize),
        );
        match self.recipe().criterion {
            _ if self.labels.is_some() => {
                refuse(message!["the given ", Setting::new("labels")], &[n_init, regularize])
            }
            CriterionName::Kmeans => require(Setting::new("graph"), &[regularize]),
            _ => refuse("a graph", &[n_init]),
        }
    }

    fn compute(&self, run: &mut Run, cx: &Context) -> Result<Outcome<CertifyResult>> {
        let (budget, reading) = (Budget::new(self.settings.time_limit), self.recipe());
        let selection = Selection::new(self.reading.drop_incomplete, self.labels.as_ref())
            .with_weights(self.weights.as_ref());
        let subject = reading.read(&self.data, None, selection, cx)?;
        let (criterion, rows) = (&*subject.criterion, &subject.scope.rows);
        let (clusters, names) = clusters(subject.scope.given()?, &self.n_clusters);
        let owner = if criterion.items().points().is_some() {
            Owner::file(&self.data, rows)
        } else {
            Owner::Nodes(rows)
        };
        let shown = self.shown.read(owner, self.coordinates.as_ref(), cx)?;
        let mut resampling = self.resampling.clone();
        // Resamples would be clustered without their weights.
        if criterion.items().points().is_some() && criterion.relaxation().weights().is_some() {
            resampling.n_resamples = Some(0);
        }
        let analysis = ClusterAnalysis::default()
            .with_clustering(self.clustering.clone())
            .with_certifier(self.settings.clone())
            .with_resampling(resampling);
        run.compute_on(rows);
        let labelled =
            analysis.label(criterion, clusters, &budget, cx).within(self.data.display())?;
        let found = analysis.certify(criterion, labelled, &budget, cx)?;
        // The weaker proof of a cancelled search is still written.
        let cx = &cx.uncancellable();
        let result = self.result(&subject, &found, names, cx);
        let mut outcome = Outcome::new(result);
        if !run.wants_files {
            return Ok(outcome);
        }
        outcome.report = run.report(|| {
            let names = subject.features.clone().map(|own| subject.recipe.names(own));
            let features = Features { names, ranges: &subject.ranges };
            let picture =
                Picture::new(&outcome.result, criterion.items(), &found, features, &shown, cx)?;
            Ok(outcome.result.page(
                &file_name(self.data.name()),
                picture,
                &shown,
                "levelset verify",
            ))
        })?;
        let (partition, removed) = (&found.labelled.partition, &found.labelled.removed);
        let (names, rivals) = (outcome.result.cluster_names.clone(), &found.rivals);
        outcome.add("labels", rows.labels(partition.labels(), &names, run.wants_arrays));
        for (stem, rival) in [("better-labels", &rivals.better), ("rival-labels", &rivals.farthest)]
        {
            let Some(rival) = rival else { continue };
            outcome.add(stem, rows.labels(&found.labels_of(rival)?, &names, run.wants_arrays));
        }
        if let Some(distant) = &rivals.distant {
            outcome.add(
                "distant-labels",
                rows.labels(distant.partition.labels(), &names, run.wants_arrays),
            );
        }
        if let Some(stability) = &found.stability {
            let scores = ndarray::aview1(&stability.rows).insert_axis(ndarray::Axis(1));
            outcome.add("stability", rows.table(["stability"], scores.to_owned()));
        }
        if outcome.result.movable.is_some_and(|count| count > 0) || !removed.is_empty() {
            let flag = |rows: &[usize], row: usize| rows.binary_search(&row).is_ok();
            let may_move =
                |row| found.certified.movable.as_deref().is_none_or(|movable| flag(movable, row));
            let flags = Matrix::from_shape_fn((partition.len(), 2), |(row, column)| {
                f64::from(if column == 0 { may_move(row) } else { flag(removed, row) })
            });
            outcome.add("points", rows.table(["may_move", "removed"], flags));
        }
        outcome.add(
            "certificate.json",
            verify::file(found.certified.certificate, reading, &subject, names),
        );
        Ok(outcome)
    }
}
