//! `certify --criterion block-model|preference-frame`, from files to files.

mod result;
mod stored;

use std::ops::RangeInclusive;

use derive_setters::Setters;
use levelset_core::{Context, Message, Result, Setting, Within, message};
use levelset_io::Input;
use levelset_validate::analysis::{Budget, NetworkAnalysis};
use levelset_validate::network::{NetworkCertifier, NetworkModel};

use super::request::{check_request, clusters};
use super::scope::Selection;
use super::summary::{choice_sentence, small_cluster_sentence};
use crate::guarantee::numbers;
use crate::job::{DataOptions, Owner, ShownOptions, refuse};
use crate::runner::{Destination, Job, Outcome, Run};
pub use result::NetworkResult;
pub(super) use stored::{FORMAT, proved};
use stored::{Judge, Judged};

/// Clusters a list of edges or takes its labels, and certifies them by the fit of a model.
/// `docs/networks.md` describes the files.
#[derive(Debug, Clone, Setters)]
#[setters(prefix = "with_")]
pub struct NetworkJob {
    #[setters(skip)]
    pub(crate) edges: Input,
    #[setters(skip)]
    pub(crate) model: NetworkModel,
    /// Whether the model is fitted to the weights over the roots of their degrees, or to the weights.
    pub(crate) degree_correction: bool,
    /// Certifies the labels in this file.
    #[setters(into, strip_option)]
    pub(crate) labels: Option<Input>,
    /// Clusters the graph first. Of several numbers of clusters, the largest that is stable and distinct is taken.
    #[setters(into)]
    pub(crate) n_clusters: Option<RangeInclusive<usize>>,
    /// Whether the graph is clustered with the mean degree added to every degree.
    pub(crate) regularize: bool,
    /// How the certificate is sought. The time limit covers the whole job.
    pub(crate) settings: NetworkCertifier,
    #[setters(skip)]
    pub(crate) reading: DataOptions,
    /// Draws the report's rows at these coordinates, such as a UMAP: a table with the data's rows.
    #[setters(into, strip_option)]
    pub(crate) coordinates: Option<Input>,
    #[setters(skip)]
    pub(crate) shown: ShownOptions,
    /// Where the results are written.
    pub(crate) destination: Destination,
}

impl NetworkJob {
    /// A job on the graph in `edges`, with degree correction. It also needs labels, or a number of
    /// clusters.
    pub fn new(edges: impl Into<Input>, model: NetworkModel) -> Self {
        let (labels, n_clusters, settings, reading, destination) = Default::default();
        Self {
            edges: edges.into(),
            model,
            degree_correction: true,
            labels,
            n_clusters,
            regularize: false,
            settings,
            reading,
            coordinates: None,
            shown: ShownOptions::default(),
            destination,
        }
    }

    fn judge(&self) -> Judge {
        Judge { criterion: self.model, degree_corrected: self.degree_correction }
    }
}

impl Job for NetworkJob {
    type Result = NetworkResult;

    const FILES: &[&str] = &["labels", "better-labels", "certificate.json"];
    const SEARCHES: bool = true;

    fn inputs(&self) -> Vec<&Input> {
        self.labels
            .iter()
            .chain(&self.coordinates)
            .chain(self.shown.files())
            .chain([&self.edges])
            .collect()
    }

    fn check(&self) -> Result<()> {
        self.settings.check()?;
        check_request(self.labels.is_some(), &self.n_clusters)?;
        refuse(
            message!["the given ", Setting::new("labels")],
            &[("regularize", self.regularize && self.labels.is_some())],
        )
    }

    fn compute(&self, run: &mut Run, cx: &Context) -> Result<Outcome<NetworkResult>> {
        let budget = Budget::new(self.settings.time_limit);
        let selection = Selection::new(self.reading.drop_incomplete, self.labels.as_ref());
        let Judged { network, scope, weights, notes } =
            self.judge().read(&self.edges, &self.reading.columns, selection, cx)?;
        let (clusters, names) = clusters(scope.given()?, &self.n_clusters);
        let shown = self.shown.read(Owner::Nodes(&scope.rows), self.coordinates.as_ref(), cx)?;
        run.compute_on(&scope.rows);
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
        let mut outcome = Outcome::new(result);
        if !run.wants_files {
            return Ok(outcome);
        }
        outcome.report = run.report(|| outcome.result.page(self.edges.name(), found, &shown))?;
        let better = findings.better.as_ref().map(|better| ("better-labels", &better.partition));
        for (stem, partition) in [("labels", partition)].into_iter().chain(better) {
            outcome.add(
                stem,
                scope.rows.labels(
                    partition.labels(),
                    &outcome.result.cluster_names,
                    run.wants_arrays,
                ),
            );
        }
        outcome.add(
            "certificate.json",
            self.judge().file(&self.reading.columns, findings.certified.certificate, &scope),
        );
        Ok(outcome)
    }
}
