//! `certify --criterion block-model|preference-frame`, from files to files.

mod result;
mod stored;

use std::ops::RangeInclusive;

use levelset_core::{Context, Message, Result, Within};
use levelset_io::Input;
use levelset_validate::analysis::{Budget, NetworkAnalysis};
use levelset_validate::network::{NetworkCertifier, NetworkModel};

use super::earlier::keep_if_stronger;
use super::request::{check_request, clusters};
use super::scope::Selection;
use super::summary::{choice_sentence, small_cluster_sentence};
use crate::Destination;
use crate::guarantee::numbers;
use crate::job::{drop_incomplete_setter, start_reading};
pub use result::NetworkResult;
pub(super) use stored::{FORMAT, proved};
use stored::{Judge, Judged};

/// Clusters a list of edges or takes its labels, and certifies them by the fit of a model.
/// `docs/networks.md` describes the files.
#[derive(Debug, Clone)]
pub struct NetworkJob {
    edges: Input,
    judge: Judge,
    columns: Vec<String>,
    labels: Option<Input>,
    clusters: Option<RangeInclusive<usize>>,
    regularize: bool,
    drop_incomplete: bool,
    settings: NetworkCertifier,
    destination: Option<Destination>,
}

impl NetworkJob {
    /// A job on the graph in `edges`, with degree correction. It also needs labels, or a number of
    /// clusters.
    pub fn new(edges: impl Into<Input>, model: NetworkModel) -> Self {
        Self {
            edges: edges.into(),
            judge: Judge { criterion: model, degree_corrected: true },
            columns: Vec::new(),
            labels: None,
            clusters: None,
            regularize: false,
            drop_incomplete: false,
            settings: NetworkCertifier::default(),
            destination: None,
        }
    }

    /// Reads these columns as the source, the target and optionally the weight.
    #[must_use]
    pub fn with_columns(mut self, columns: Vec<String>) -> Self {
        self.columns = columns;
        self
    }

    /// Certifies the labels in this file.
    #[must_use]
    pub fn with_labels(mut self, input: impl Into<Input>) -> Self {
        self.labels = Some(input.into());
        self
    }

    /// Clusters the graph first. Of several numbers of clusters, the largest that is stable and distinct is taken.
    #[must_use]
    pub fn with_n_clusters(mut self, range: RangeInclusive<usize>) -> Self {
        self.clusters = Some(range);
        self
    }

    /// Whether the model is fitted to the weights over the roots of their degrees, or to the weights.
    #[must_use]
    pub fn with_degree_correction(mut self, corrected: bool) -> Self {
        self.judge.degree_corrected = corrected;
        self
    }

    /// Whether the graph is clustered with the mean degree added to every degree.
    #[must_use]
    pub fn with_regularize(mut self, regularize: bool) -> Self {
        self.regularize = regularize;
        self
    }

    drop_incomplete_setter!(drop_incomplete);

    /// Searches with these settings. The time limit covers the whole job.
    #[must_use]
    pub fn with_settings(mut self, settings: NetworkCertifier) -> Self {
        self.settings = settings;
        self
    }

    /// Writes the labels, the certificate, the result and the report.
    #[must_use]
    pub fn with_destination(mut self, destination: Destination) -> Self {
        self.destination = Some(destination);
        self
    }

    /// Reads, clusters, certifies and writes. On any error nothing is written.
    pub fn run(&self, cx: &Context) -> Result<NetworkResult> {
        let budget = Budget::new(self.settings.time_limit);
        self.settings.check()?;
        check_request(self.labels.is_some(), &self.clusters)?;
        let inputs = self.labels.iter().chain([&self.edges]);
        let files = ["labels", "better-labels", "certificate.json"];
        let mut output = Destination::prepare(self.destination.as_ref(), inputs, &files)?;
        start_reading(cx)?;
        let selection = Selection::new(self.drop_incomplete, self.labels.as_ref());
        let Judged { network, scope, weights, notes } =
            self.judge.read(&self.edges, &self.columns, selection, cx)?;
        let (clusters, names) = clusters(scope.given()?, &self.clusters);
        let findings = NetworkAnalysis::default()
            .with_regularize(self.regularize)
            .with_certifier(self.settings.clone().with_time_limit(budget.left()))
            .run(&network, clusters, cx)
            .within(self.labels.as_ref().unwrap_or(&self.edges).display())?;
        let (partition, found) = (&findings.partition, &findings.certified);
        let names = names.unwrap_or_else(|| numbers(partition.n_clusters()));
        let mut result = NetworkResult::new(self, &findings, names, cx);
        result.verdict.notes = notes.iter().map(Message::from).collect();
        result.dropped_rows = scope.dropped_rows();
        result.noise_rows = scope.rows.noise().to_vec();
        result.verdict.statement.push(format!("{} {weights}", scope.caveat()));
        let choice = result.choice_of_k.as_ref().map(|choice| choice_sentence(choice, result.k));
        let epsilon = found.certificate.claims().bound.epsilon;
        let small = small_cluster_sentence(epsilon, &result.cluster_names, &result.shares);
        result.verdict.doubts =
            choice.into_iter().chain(small).chain(scope.noise_sentence()).collect();
        result.verdict.remarks = result.remarks();
        let Some(to) = &self.destination else { return Ok(result) };

        let better = findings.better.as_ref().map(|better| ("better-labels", &better.partition));
        for (stem, partition) in [("labels", partition)].into_iter().chain(better) {
            scope.rows.write_labels(
                &mut output,
                &to.table(stem),
                partition.labels(),
                &result.cluster_names,
            )?;
        }
        self.judge.write(
            &mut output,
            &to.file("certificate.json"),
            &self.columns,
            &found.certificate,
            &scope,
        )?;
        keep_if_stronger(to, &result, &mut output);
        result.files = to.files(&output);
        let notes = to
            .save(output, &result, || result.page(self.edges.name(), found, &scope.rows), cx)?
            .record(&mut result.stamp);
        result.verdict.notes.extend(notes);
        Ok(result)
    }
}
