//! The analysis of a graph's clustering by the fit of a model.

use derive_setters::Setters;
use levelset_cluster::SpectralClustering;
use levelset_core::{Context, Error, Partition, Result};
use serde::{Deserialize, Serialize};

use super::choice::{Candidate, choose};
use super::criterion::shares;
use super::{Budget, ChoiceOfK, Clusters, OneK};
use crate::network::{Network, NetworkCertified, NetworkCertifier};
use crate::{Rival, indistinct_in_graph};

/// Clusters a [`Network`] or takes its labels, and certifies them by the fit of its model.
///
/// It chooses K by the rule of [`ClusterAnalysis`](super::ClusterAnalysis), at the certifier's own slack, and keeps the
/// chosen K's certificate. `docs/networks.md` has the mathematics.
///
/// ```
/// use levelset_cluster::Affinity;
/// use levelset_validate::analysis::{Clusters, NetworkAnalysis};
/// use levelset_validate::network::{Network, NetworkModel};
///
/// // Three cliques of eight, in a chain.
/// let cx = levelset_core::Context::new(std::sync::Arc::new(levelset_linalg::Faer));
/// let pairs = (0..24).flat_map(|i| (0..i).map(move |j| (i, j, 1.0)));
/// let edges: Vec<_> = pairs.filter(|&(i, j, _)| i / 8 == j / 8 || i == j + 1).collect();
/// let network = Network::degree_corrected(Affinity::from_edges(24, &edges)?, NetworkModel::BlockModel)?;
///
/// let findings = NetworkAnalysis::default().run(&network, Clusters::Sought(2..=4), &cx)?;
/// assert_eq!(findings.choice_of_k.and_then(|choice| choice.suggested), Some(3));
/// # Ok::<(), levelset_core::Error>(())
/// ```
#[derive(Debug, Clone, Default, Serialize, Deserialize, Setters)]
#[serde(default, deny_unknown_fields)]
#[setters(prefix = "with_")]
#[non_exhaustive]
pub struct NetworkAnalysis {
    /// Whether the graph is clustered with the mean degree added to every degree.
    pub regularize: bool,
    /// The search for a certificate. Its seed and its time limit cover the whole analysis.
    pub certifier: NetworkCertifier,
}

/// What a [`NetworkAnalysis`] found.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct NetworkFindings {
    /// The labels that are certified.
    pub partition: Partition,
    /// Their certificate.
    pub certified: NetworkCertified,
    /// Each cluster's share of the volume or, without degree correction, of the nodes.
    pub shares: Vec<f64>,
    /// A clustering that fits better, if one was found. Its loss is the misfit.
    pub better: Option<Rival>,
    /// The comparison of numbers of clusters, if there was a range.
    pub choice_of_k: Option<ChoiceOfK>,
}

impl NetworkAnalysis {
    /// Chooses K, clusters and certifies.
    ///
    /// # Errors
    /// If a setting or the range is out of bounds, or the labels do not match the nodes.
    pub fn run(
        &self,
        network: &Network,
        clusters: Clusters,
        cx: &Context,
    ) -> Result<NetworkFindings> {
        let budget = Budget::new(self.certifier.time_limit);
        self.certifier.check()?;
        clusters.check()?;
        let range = match clusters {
            Clusters::Given(partition) => {
                return NetworkFindings::of(
                    network,
                    self.certifier.certify(network, &partition, cx)?,
                );
            }
            Clusters::Sought(range) => range,
        };
        let (last, nodes) = (*range.end(), network.graph().len());
        if last > nodes {
            let expected = format!("at most {nodes}, the number of nodes");
            return Err(Error::parameter("the number of clusters", last, expected));
        }
        // Each K that is left gets equal time.
        let certify =
            |k: usize| self.cluster_and_certify(network, k, budget.share(last - k + 1), cx);
        if *range.start() == last {
            return certify(last);
        }
        let slacks = [self.certifier.slack, self.certifier.slack_share];
        let (findings, choice) =
            choose(range, slacks, |k| self.candidate(network, certify(k)?, cx).map(Some))?;
        Ok(NetworkFindings { choice_of_k: Some(choice), ..findings })
    }

    fn cluster_and_certify(
        &self,
        network: &Network,
        n_clusters: usize,
        time_limit: Option<f64>,
        cx: &Context,
    ) -> Result<NetworkFindings> {
        let search = self.certifier.clone().with_time_limit(time_limit);
        let certified = if self.regularize {
            let spectral =
                SpectralClustering::new(n_clusters).with_regularize(true).with_seed(search.seed);
            search.certify(network, &spectral.fit(network.graph(), cx)?.partition, cx)?
        } else {
            search.cluster_and_certify(network, n_clusters, cx)?
        };
        NetworkFindings::of(network, certified)
    }

    fn candidate(
        &self,
        network: &Network,
        findings: NetworkFindings,
        cx: &Context,
    ) -> Result<Candidate<NetworkFindings>> {
        let NetworkFindings { partition, certified, shares, .. } = &findings;
        let claims = certified.certificate.claims();
        let indistinct = indistinct_in_graph(network.graph(), partition, self.certifier.seed, cx)?;
        let row = OneK::new(claims, shares, indistinct.is_none(), certified.stopped_early);
        // Without a guarantee, the estimates tell which came closest.
        let eigengap = certified.eigenvalues[row.k - 1] - certified.eigenvalues[row.k];
        let instability = [
            row.instability(row.epsilon),
            certified.estimated_gap.unwrap_or(f64::INFINITY),
            claims.loss / eigengap.max(f64::MIN_POSITIVE),
        ];
        Ok(Candidate { row, instability, outcome: findings })
    }
}

impl NetworkFindings {
    fn of(network: &Network, certified: NetworkCertified) -> Result<Self> {
        let partition = Partition::new(certified.certificate.labels().to_vec())?;
        let rival =
            |other| Rival::new(&partition, other, network.misfit(other)?, network.weights());
        let better = certified.better.as_ref().map(rival).transpose()?;
        let shares = shares(&partition, network.weights(), &[]);
        Ok(Self { partition, certified, shares, better, choice_of_k: None })
    }
}
