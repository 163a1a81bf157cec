//! `certify`, from files to files.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use levelset_core::{Context, Error, Event, Matrix, Message, Partition, Result, Within};
use levelset_validate::certificate::{Certified, Certifier};
use levelset_validate::{Rivals, misclassification};

use super::choose::choose;
use super::earlier::keep_if_stronger;
use super::page::Picture;
use super::request::{Budget, check_request};
use super::result::{CertifyResult, FORMAT, Inputs, OtherClustering};
use super::scope::Selection;
use super::subject::{Clustering, Criterion, Labelled, Reading, Subject};
use super::summary::statement;
use super::verify;
use crate::job::{drop_incomplete_setter, start_reading};
use crate::molecule::TrajectoryOptions;
use crate::{Destination, DominantColumn};

/// Up to this many rows, the farthest rival is sought even where there is a guarantee.
const RIVAL_ROWS: usize = 5000;
const FILES: [&str; 5] = ["labels", "better-labels", "rival-labels", "points", "certificate.json"];

/// Clusters a file or takes its labels, and certifies them. `docs/certify.md` describes the files.
#[derive(Debug, Clone)]
pub struct CertifyJob {
    data: PathBuf,
    labels: Option<PathBuf>,
    clusters: Option<RangeInclusive<usize>>,
    reading: Reading,
    drop_incomplete: bool,
    clustering: Clustering,
    settings: Certifier,
    destination: Option<Destination>,
}

impl CertifyJob {
    /// A job on the points in `data`. It also needs labels, or a number of clusters.
    pub fn new(data: impl Into<PathBuf>) -> Self {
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
    pub fn with_labels(mut self, path: impl Into<PathBuf>) -> Self {
        self.labels = Some(path.into());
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
        self.reading.criterion = if graph { Criterion::Ncut } else { Criterion::Kmeans };
        self
    }

    /// The data is a graph's edges, with correlation clustering as the loss. A pair attracts by its
    /// weight less `threshold`, which by default is the mean weight over all pairs.
    #[must_use]
    pub fn with_correlation(mut self, threshold: Option<f64>) -> Self {
        (self.reading.criterion, self.reading.threshold) = (Criterion::Correlation, threshold);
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

    /// The certificate, and the rivals that put it in context. Our own labels give way to better ones.
    fn certify(
        &self,
        subject: &Subject,
        labelled: &mut Labelled,
        budget: &Budget,
        cx: &Context,
    ) -> Result<(Certified, Rivals)> {
        let mut may_replace =
            self.labels.is_none() && labelled.removed.is_empty() && !self.clustering.regularize;
        loop {
            let settings = self.settings.clone().with_time_limit(budget.share(1));
            let found = settings.certify_without(
                subject.relaxation(),
                &labelled.partition,
                &labelled.removed,
                cx,
            )?;
            let bound = &found.certificate.claims().bound;
            let far = !found.stopped_early
                && (bound.epsilon.is_none() || labelled.partition.len() <= RIVAL_ROWS);
            let rivals = match bound.optimal || !(far || self.labels.is_some()) {
                true => Rivals::default(),
                false => match subject.rivals(
                    &labelled.partition,
                    found.certificate.slack(),
                    far,
                    self.settings.seed,
                    cx,
                ) {
                    Err(Error::Cancelled) => Rivals::default(),
                    rivals => rivals?,
                },
            };
            match rivals.better.as_ref().filter(|_| may_replace && budget.share(1) != Some(0.0)) {
                Some(better) => {
                    (labelled.partition, may_replace) = (better.partition.clone(), false)
                }
                None => return Ok((found, rivals)),
            }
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
        let _reading = start_reading(cx)?;
        let selection = Selection::new(self.drop_incomplete, self.labels.as_deref());
        let subject = self.reading.read(&self.data, None, selection, cx)?;
        let (given, rows) = (subject.scope.given()?, &subject.scope.rows);
        let (mut names, mut notes, mut choice_of_k) = (None, subject.notes.clone(), None);
        let (how, seed) = (&self.clustering, self.settings.seed);
        let mut labelled = match (given, self.clusters.clone()) {
            (Some((partition, own)), _) => {
                subject.label(Some(partition), names.insert(own).len(), how, seed, cx)
            }
            (None, Some(range)) if range.start() < range.end() => {
                choose(&subject, range, how, &self.settings, &budget, cx).map(
                    |(labelled, choice)| {
                        choice_of_k = Some(choice);
                        labelled
                    },
                )
            }
            (None, range) => {
                subject.label(None, range.map_or(0, |range| *range.start()), how, seed, cx)
            }
        }
        .map_err(|error| rows.renumbered(error))
        .within(self.data.display())?;
        let (found, rivals) = self.certify(&subject, &mut labelled, &budget, cx)?;

        // The weaker proof of a cancelled search is still written.
        let cx = &cx.uncancellable();
        let Certified {
            certificate, tiers, movable, by_slack, stopped_early, notes: skipped, ..
        } = found;
        let Labelled { partition, removed, converged } = labelled;
        notes.extend(skipped);
        notes.extend((!converged).then(|| "The clustering ran out of iterations. The certificate is for the labels as they stand.".to_owned()));
        let k = partition.n_clusters();
        let blur = 2.0 * (k as f64).sqrt() * subject.relaxation().error();
        if blur > 1e-6 * certificate.claims().loss && !certificate.claims().bound.optimal {
            notes.push(format!("Losses within {blur:.1e} of each other cannot be told apart in double precision, and count as ties."));
        }
        let picture = Picture::new(
            &subject,
            &partition,
            movable.as_deref().unwrap_or_default(),
            &removed,
            cx,
        )?;
        let cluster_names = names.unwrap_or_else(|| crate::guarantee::numbers(k));
        // A graph's test clusters each cluster again, which is only worth it beside a guarantee.
        let is_tested = subject.points().is_some() || certificate.claims().bound.epsilon.is_some();
        let indistinct =
            is_tested.then(|| subject.indistinct(&partition, seed, cx)).transpose()?.flatten();
        let dominant_column = subject.points().zip(subject.features.as_ref()).and_then(
            |(x, names)| match certificate.claims().bound.epsilon.is_some() || self.labels.is_none()
            {
                true => DominantColumn::of_clusters(x, names, &partition),
                false => DominantColumn::of(x.into(), names),
            },
        );
        let mut result = CertifyResult {
            stamp: FORMAT.stamp(),
            claims: certificate.claims().clone(),
            statement: statement(
                &certificate.claims().bound,
                &self.reading,
                partition.len(),
                k,
                certificate.slack(),
            ) + &subject.scope.caveat()
                + " "
                + &subject.description,
            slack: certificate.slack(),
            rows: partition.len(),
            dropped_rows: subject.scope.dropped_rows(),
            noise_rows: rows.noise().to_vec(),
            dominant_column,
            indistinct: indistinct.map(|pair| pair.map(|cluster| cluster_names[cluster].clone())),
            k,
            cluster_names,
            sizes: partition.sizes(),
            shares: subject.shares(&partition, &[]),
            removed: removed.len(),
            movable: movable.as_ref().map(Vec::len),
            better: rivals.better.as_ref().map(OtherClustering::of),
            rival: rivals.farthest.as_ref().map(OtherClustering::of),
            choice_of_k,
            separation: picture.separation(),
            tiers,
            by_slack,
            stopped_early,
            notes: notes.iter().map(Message::from).collect(),
            settings: self.settings.clone(),
            backend: cx.backend().name().to_owned(),
            inputs: Inputs {
                data: self.data.display().to_string(),
                labels: self.labels.as_ref().map(|path| path.display().to_string()),
                features: subject.features.clone(),
                reading: self.reading.clone(),
                trajectory: subject.featurizer.as_ref().map(|_| self.reading.trajectory.clone()),
                clustering: how.clone(),
            },
            files: Vec::new(),
        };
        let Some(to) = &self.destination else { return Ok(result) };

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
            let labels = matched_as_proved(&partition, &rival.partition, movable.as_deref())?;
            rows.write_labels(&mut output, &to.table(stem), &labels, &result.cluster_names)?;
        }
        if result.movable.is_some_and(|count| count > 0) || !removed.is_empty() {
            let flag = |rows: &[usize], row: usize| rows.binary_search(&row).is_ok();
            let may_move = |row: usize| movable.as_deref().is_none_or(|movable| flag(movable, row));
            let flags = Matrix::from_shape_fn((partition.len(), 2), |(row, column)| {
                f64::from(if column == 0 { may_move(row) } else { flag(&removed, row) })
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
            certificate,
            &self.reading,
            &subject,
            &result.cluster_names,
        )?;
        keep_if_stronger(to, &result, &mut output);
        result.files = to.files(&output);
        let name = self.data.file_name().unwrap_or_default().to_string_lossy();
        let notes = to
            .save(output, &result, || picture.html(&name, &result), cx)?
            .record(&mut result.stamp);
        result.notes.extend(notes);
        Ok(result)
    }
}

/// The labels of a `rival`, with its clusters matched so that only `movable` rows change. The proof shows that such
/// a matching exists, but among small clusters another may move as few rows.
fn matched_as_proved(
    given: &Partition,
    rival: &Partition,
    movable: Option<&[usize]>,
) -> Result<Vec<u32>> {
    let Some(movable) = movable else { return Ok(rival.labels().to_vec()) };
    let mut weights = vec![given.len() as f64; given.len()];
    movable.iter().for_each(|&row| weights[row] = 1.0);
    let matching = misclassification(given, rival, Some(&weights))?.matching;
    Ok(rival.labels().iter().map(|&label| matching[label as usize].unwrap_or(label)).collect())
}
