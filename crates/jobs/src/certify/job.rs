//! `certify`, from files to files.

use std::ops::RangeInclusive;

use levelset_core::{Context, Event, Matrix, Message, Result, View, Within};
use levelset_io::Input;
use levelset_validate::analysis::{Budget, ClusterAnalysis, ClusterFindings, Clustering};
use levelset_validate::certificate::Certifier;

use super::earlier::keep_if_stronger;
use super::picture::Picture;
use super::request::{check_request, clusters};
use super::result::{CertifyResult, Inputs};
use super::scope::Selection;
use super::subject::{CriterionName, Reading, Subject};
use super::summary::Terms;
use super::verify;
use crate::guarantee::numbers;
use crate::job::{drop_incomplete_setter, start_reading};
use crate::molecule::TrajectoryOptions;
use crate::{Destination, DominantColumn};

const FILES: [&str; 5] = ["labels", "better-labels", "rival-labels", "points", "certificate.json"];

/// Clusters a file or takes its labels, and certifies them. `docs/certify.md` describes the files.
#[derive(Debug, Clone)]
pub struct CertifyJob {
    data: Input,
    labels: Option<Input>,
    clusters: Option<RangeInclusive<usize>>,
    reading: Reading,
    drop_incomplete: bool,
    clustering: Clustering,
    settings: Certifier,
    destination: Option<Destination>,
}

impl CertifyJob {
    /// A job on the points in `data`. It also needs labels, or a number of clusters.
    pub fn new(data: impl Into<Input>) -> Self {
        let (reading, clustering, settings) = Default::default();
        Self {
            data: data.into(),
            labels: None,
            clusters: None,
            reading,
            drop_incomplete: false,
            clustering,
            settings,
            destination: None,
        }
    }

    /// Certifies the labels in this file.
    #[must_use]
    pub fn with_labels(mut self, input: impl Into<Input>) -> Self {
        self.labels = Some(input.into());
        self
    }

    /// Clusters the data first. Of several numbers of clusters, the largest that is stable and distinct is taken.
    #[must_use]
    pub fn with_n_clusters(mut self, range: RangeInclusive<usize>) -> Self {
        self.clusters = Some(range);
        self
    }

    /// Whether the data is a graph's edges, with the Normalized Cut as the loss.
    #[must_use]
    pub fn with_graph(mut self, graph: bool) -> Self {
        self.reading.criterion = if graph { CriterionName::Ncut } else { CriterionName::Kmeans };
        self
    }

    /// The data is a graph's edges, with correlation clustering as the loss. A pair attracts by its
    /// weight less `threshold`, which by default is the mean weight over all pairs.
    #[must_use]
    pub fn with_correlation(mut self, threshold: Option<f64>) -> Self {
        (self.reading.criterion, self.reading.threshold) = (CriterionName::Correlation, threshold);
        self
    }

    /// Whether each column is divided by its standard deviation.
    #[must_use]
    pub fn with_standardize(mut self, standardize: bool) -> Self {
        self.reading.standardize = standardize;
        self
    }

    /// Reads only these columns. Those of a graph are its source, its target and optionally its weight.
    #[must_use]
    pub fn with_columns(mut self, columns: Vec<String>) -> Self {
        self.reading.columns = columns;
        self
    }

    drop_incomplete_setter!(drop_incomplete);

    /// Reads a trajectory in this way.
    #[must_use]
    pub fn with_trajectory(mut self, trajectory: TrajectoryOptions) -> Self {
        self.reading.trajectory = trajectory;
        self
    }

    /// Whether a graph is clustered with the mean degree added to every degree.
    #[must_use]
    pub fn with_regularize(mut self, regularize: bool) -> Self {
        self.clustering.regularize = regularize;
        self
    }

    /// The least number of restarts when points are clustered; 10 by default.
    #[must_use]
    pub fn with_n_init(mut self, n_init: usize) -> Self {
        self.clustering.n_init = Some(n_init);
        self
    }

    /// Removes this share of the rows, the farthest from their ⌈n·`p_min`/2⌉ neighbours.
    #[must_use]
    pub fn with_remove_outliers(mut self, share: f64) -> Self {
        self.clustering.remove_outliers = share;
        self
    }

    /// The share of the rows in the smallest real cluster, when outliers are removed; 1/(2K) by default.
    #[must_use]
    pub fn with_p_min(mut self, p_min: f64) -> Self {
        self.clustering.p_min = Some(p_min);
        self
    }

    /// Removes this share of the rows, the nearest to their centres.
    #[must_use]
    pub fn with_remove_inliers(mut self, share: f64) -> Self {
        self.clustering.remove_inliers = share;
        self
    }

    /// Searches with these settings. The time limit covers the whole job.
    #[must_use]
    pub fn with_settings(mut self, settings: Certifier) -> Self {
        self.settings = settings;
        self
    }

    /// Writes the labels, the certificate, the result and the report.
    #[must_use]
    pub fn with_destination(mut self, destination: Destination) -> Self {
        self.destination = Some(destination);
        self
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
        let result =
            CertifyResult::new(found, &Terms::of(criterion, self.reading.standardize), names, cx);
        let suits_the_data = result.claims.bound.epsilon.is_some() || self.labels.is_none();
        let dominant = |(x, features): (View, &Vec<String>)| match suits_the_data {
            true => DominantColumn::of_clusters(x, features, partition),
            false => DominantColumn::of(x.into(), features),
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
                .zip(subject.features.as_ref())
                .and_then(dominant),
            notes: subject.notes.iter().map(Message::from).chain(result.notes).collect(),
            settings: self.settings.clone(),
            inputs: Inputs {
                data: self.data.display().to_string(),
                labels: self.labels.as_ref().map(|path| path.display().to_string()),
                features: subject.features.clone(),
                reading: self.reading.clone(),
                trajectory: subject.featurizer.as_ref().map(|_| self.reading.trajectory.clone()),
                clustering: self.clustering.clone(),
            },
            ..result
        }
    }

    /// Reads, clusters, certifies and writes. Cancelling gives a weaker certificate once there are
    /// labels. On any error nothing is written.
    pub fn run(&self, cx: &Context) -> Result<CertifyResult> {
        let budget = Budget::new(self.settings.time_limit);
        self.settings.check()?;
        check_request(self.labels.is_some(), &self.clusters)?;
        let inputs =
            self.labels.iter().chain([&self.data]).chain(&self.reading.trajectory.topology);
        let mut output = Destination::prepare(self.destination.as_ref(), inputs, &FILES)?;
        start_reading(cx)?;
        let selection = Selection::new(self.drop_incomplete, self.labels.as_ref());
        let subject = self.reading.read(&self.data, None, selection, cx)?;
        let (criterion, rows) = (&*subject.criterion, &subject.scope.rows);
        let (clusters, names) = clusters(subject.scope.given()?, &self.clusters);
        let analysis = ClusterAnalysis::default()
            .with_clustering(self.clustering.clone())
            .with_certifier(self.settings.clone());
        let labelled = analysis.label(criterion, clusters, &budget, cx);
        let labelled =
            labelled.map_err(|error| rows.renumbered(error)).within(self.data.display())?;
        let found = analysis.certify(criterion, labelled, &budget, cx)?;
        // The weaker proof of a cancelled search is still written.
        let cx = &cx.uncancellable();
        let mut result = self.result(&subject, &found, names, cx);
        let Some(to) = &self.destination else { return Ok(result) };

        let picture = Picture::new(criterion.items(), &found, cx)?;
        let (partition, removed) = (&found.labelled.partition, &found.labelled.removed);
        let (movable, rivals) = (&found.certified.movable, &found.rivals);
        cx.step(Event::new("writing", 0, 1))?;
        rows.write_labels(
            &mut output,
            &to.table("labels"),
            partition.labels(),
            &result.cluster_names,
        )?;
        for (stem, rival) in [("better-labels", &rivals.better), ("rival-labels", &rivals.farthest)]
        {
            let Some(rival) = rival else { continue };
            let labels = found.labels_of(rival)?;
            rows.write_labels(&mut output, &to.table(stem), &labels, &result.cluster_names)?;
        }
        if result.movable.is_some_and(|count| count > 0) || !removed.is_empty() {
            let flag = |rows: &[usize], row: usize| rows.binary_search(&row).is_ok();
            let may_move = |row: usize| movable.as_deref().is_none_or(|movable| flag(movable, row));
            let flags = Matrix::from_shape_fn((partition.len(), 2), |(row, column)| {
                f64::from(if column == 0 { may_move(row) } else { flag(removed, row) })
            });
            rows.write(
                &mut output,
                &to.table("points"),
                &["may_move", "removed"].map(String::from),
                flags.view(),
            )?;
        }
        verify::write(
            &mut output,
            &to.file("certificate.json"),
            found.certified.certificate,
            &self.reading,
            &subject,
            &result.cluster_names,
        )?;
        keep_if_stronger(to, &result, &mut output);
        result.files = to.files(&output);
        let name = self.data.name().file_name().unwrap_or_default().to_string_lossy();
        let notes = to
            .save(output, &result, || result.page(&name, &picture, rows), cx)?
            .record(&mut result.stamp);
        result.notes.extend(notes);
        Ok(result)
    }
}
