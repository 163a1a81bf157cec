//! `certify --criterion block-model|preference-frame`, from files to files.

mod result;
mod stored;

use std::ops::RangeInclusive;
use std::path::PathBuf;

use levelset_cluster::SpectralClustering;
use levelset_core::{Context, Error, Message, Partition, Result, Within};
use levelset_validate::network::{Network, NetworkCertified, NetworkCertifier, NetworkModel};
use levelset_validate::{indistinct_in_graph, misclassification};

use super::earlier::keep_if_stronger;
use super::request::{Budget, check_request};
use super::scope::Selection;
use super::summary::small_cluster_sentence;
use super::{ChoiceOfK, OneK, OtherClustering};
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
    edges: PathBuf,
    judge: Judge,
    columns: Vec<String>,
    labels: Option<PathBuf>,
    clusters: Option<RangeInclusive<usize>>,
    regularize: bool,
    drop_incomplete: bool,
    settings: NetworkCertifier,
    destination: Option<Destination>,
}

/// Each cluster's share of the weight that distance is measured in.
fn shares(network: &Network, labels: &[u32], k: usize) -> Vec<f64> {
    let mut shares = vec![0.0; k];
    for (node, &label) in labels.iter().enumerate() {
        shares[label as usize] += network.weights().map_or(1.0, |weights| weights[node]);
    }
    let total: f64 = shares.iter().sum();
    shares.iter().map(|share| share / total).collect()
}

impl NetworkJob {
    /// A job on the graph in `edges`, with degree correction. It also needs labels, or a number of
    /// clusters.
    pub fn new(edges: impl Into<PathBuf>, model: NetworkModel) -> Self {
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
    pub fn with_labels(mut self, path: impl Into<PathBuf>) -> Self {
        self.labels = Some(path.into());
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

    /// Certifies each K in `range`, and keeps the one that ranks first.
    fn choose(
        &self,
        network: &Network,
        range: RangeInclusive<usize>,
        budget: &Budget,
        cx: &Context,
    ) -> Result<(NetworkCertified, Option<ChoiceOfK>)> {
        if *range.end() > network.graph().len() {
            let expected = format!("at most {}, the number of nodes", network.graph().len());
            return Err(Error::parameter("the number of clusters", range.end(), expected));
        }
        let (mut tried, mut best) = (Vec::new(), None::<([f64; 5], usize, NetworkCertified)>);
        for k in range.clone() {
            let settings = self.settings.clone().with_time_limit(budget.share(range.end() - k + 1));
            let found = if self.regularize {
                let spectral =
                    SpectralClustering::new(k).with_regularize(true).with_seed(settings.seed);
                settings.certify(network, &spectral.fit(network.graph(), cx)?.partition, cx)?
            } else {
                settings.cluster_and_certify(network, k, cx)?
            };
            let claims = found.certificate.claims();
            let p_min =
                shares(network, found.certificate.labels(), k).into_iter().fold(1.0, f64::min);
            let partition = Partition::new(found.certificate.labels().to_vec())?;
            let is_compared = range.start() < range.end();
            let indistinct = is_compared
                .then(|| indistinct_in_graph(network.graph(), &partition, settings.seed, cx));
            let distinct = indistinct.transpose()?.map(|pair| pair.is_none());
            let one = OneK::new(k, claims, p_min, distinct, found.stopped_early);
            // Without a guarantee, the estimates tell which came closest.
            let eigengap = (found.eigenvalues[k - 1] - found.eigenvalues[k]).max(f64::MIN_POSITIVE);
            let [unsuggestible, size, ratio, _] = one.rank(&claims.bound);
            let rank = [
                unsuggestible,
                size,
                ratio,
                found.estimated_gap.unwrap_or(f64::INFINITY),
                claims.loss / eigengap,
            ];
            tried.push(one);
            if best.as_ref().is_none_or(|best| rank < best.0) {
                best = Some((rank, k, found));
            }
        }
        let (rank, k, found) = best.expect("the range is not empty");
        let NetworkCertifier { slack, slack_share, .. } = self.settings;
        let suggested = (rank[0] == 0.0).then_some(k);
        let choice = ChoiceOfK { suggested, slack, slack_share, kept_rows_only: false, tried };
        Ok((found, (range.start() < range.end()).then_some(choice)))
    }

    /// Reads, clusters, certifies and writes. On any error nothing is written.
    pub fn run(&self, cx: &Context) -> Result<NetworkResult> {
        let budget = Budget::new(self.settings.time_limit);
        self.settings.check()?;
        check_request(self.labels.is_some(), &self.clusters)?;
        let inputs = self.labels.iter().chain([&self.edges]);
        let files = ["labels", "better-labels", "certificate.json"];
        let mut output = Destination::prepare(self.destination.as_ref(), inputs, &files)?;
        let _reading = start_reading(cx)?;
        let selection = Selection::new(self.drop_incomplete, self.labels.as_deref());
        let Judged { network, scope, weights, notes } =
            self.judge.read(&self.edges, &self.columns, selection)?;
        let mut names = None;
        let (found, choice_of_k) = match (&self.labels, self.clusters.clone()) {
            (None, Some(range)) => {
                self.choose(&network, range, &budget, cx).within(self.edges.display())?
            }
            (path, _) => {
                let given = path.as_ref().zip(scope.given()?);
                let (path, (partition, own)) = given.expect("labels or clusters were given");
                names = Some(own);
                let settings = self.settings.clone().with_time_limit(budget.share(1));
                (settings.certify(&network, &partition, cx).within(path.display())?, None)
            }
        };
        let partition = Partition::new(found.certificate.labels().to_vec())?;
        let names = names.unwrap_or_else(|| numbers(partition.n_clusters()));
        let (mut better, mut better_labels) = (None, None);
        if let Some(other) = &found.better {
            let apart = misclassification(&partition, other, network.weights())?;
            better = Some(OtherClustering {
                loss: network.misfit(other)?,
                distance: apart.distance,
                moved: apart.moved,
            });
            let renamed =
                other.labels().iter().map(|&own| apart.matching[own as usize].unwrap_or(own));
            better_labels = Some(renamed.collect::<Vec<u32>>());
        }
        let shares = shares(&network, partition.labels(), names.len());
        let mut result = NetworkResult::new(self, &found, names, partition.sizes(), shares, cx);
        (result.choice_of_k, result.better, result.verdict.notes) =
            (choice_of_k, better, notes.iter().map(Message::from).collect());
        result.dropped_rows = scope.dropped_rows();
        result.noise_rows = scope.rows.noise().to_vec();
        result.verdict.statement += &format!("{} {weights}", scope.caveat());
        let choice = result.choice_of_k.as_ref().map(|choice| choice.sentence(result.k));
        let epsilon = found.certificate.claims().bound.epsilon;
        let small = small_cluster_sentence(epsilon, &result.cluster_names, &result.shares);
        result.verdict.doubts =
            choice.into_iter().chain(small).chain(scope.noise_sentence()).collect();
        result.verdict.remarks = result.remarks();
        let Some(to) = &self.destination else { return Ok(result) };

        let tables =
            [("labels", Some(partition.labels())), ("better-labels", better_labels.as_deref())];
        for (stem, labels) in tables.into_iter().filter_map(|(stem, labels)| Some((stem, labels?)))
        {
            scope.rows.write_labels(&mut output, &to.table(stem), labels, &result.cluster_names)?;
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
            .save(output, &result, || result.page(&self.edges, &found, &scope.rows), cx)?
            .record(&mut result.stamp);
        result.verdict.notes.extend(notes);
        Ok(result)
    }
}
