//! The search for a witness. Whatever it finds goes through the checker.

mod ceiling;
mod cut;
mod dissection;
mod spectrum;

use std::time::Instant;

use derive_setters::Setters;
use levelset_core::{Context, Error, Matrix, Partition, Result, Seed};
use serde::{Deserialize, Serialize};

use self::ceiling::{ceilings, last_where};
pub(crate) use self::cut::{PATIENCE, eigengap_witnesses};
use self::spectrum::Spectrum;
use super::{Network, NetworkCertificate};
use crate::certificate::Certifier;
use levelset_check::network::{Ceiling, Checker, Leading, Witness};

/// The most multiply-adds that a proof may take, which is a few hours on one core.
const MAX_WORK: f64 = 2e14;

/// Certifies clusterings of a [`Network`]: see [`certify`](Self::certify).
///
/// The setting is that of Wan and Meilă, "Graph clustering: block-models and model free results"
/// (2016). The bounds are levelset's own.
///
/// ```
/// use levelset_cluster::Affinity;
/// use levelset_validate::network::{Network, NetworkCertifier, NetworkModel};
///
/// let cx = levelset_core::Context::new(std::sync::Arc::new(levelset_linalg::Faer));
/// let pairs = (0..10).flat_map(|i| (0..i).map(move |j| (i, j, 1.0)));
/// let edges: Vec<_> = pairs.filter(|&(i, j, _)| i / 5 == j / 5 || (i, j) == (5, 4)).collect();
/// let cliques = Affinity::from_edges(10, &edges)?;
/// let network = Network::degree_corrected(cliques, NetworkModel::BlockModel)?;
/// let found = NetworkCertifier::default().cluster_and_certify(&network, 2, &cx)?;
/// assert!(found.certificate.verify(&network, &cx)?.bound.optimal);
/// # Ok::<(), levelset_core::Error>(())
/// ```
#[derive(Debug, Clone, Serialize, Deserialize, Setters)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
#[setters(prefix = "with_")]
pub struct NetworkCertifier {
    /// How much more misfit a rival may have.
    pub slack: f64,
    /// More slack, as a share of the clustering's misfit.
    pub slack_share: f64,
    /// Seconds after which the proof is given up. Finding the eigenvectors is not cut short.
    #[setters(into)]
    pub time_limit: Option<f64>,
    /// Bytes for a factorisation. Past it a slower or looser proof is used, which needs none.
    pub memory_limit: f64,
    /// The seed of the starting vectors and of the clustering.
    pub seed: Seed,
}

impl Default for NetworkCertifier {
    fn default() -> Self {
        Self {
            slack: 0.0,
            slack_share: 0.0,
            time_limit: None,
            memory_limit: 2e9,
            seed: Seed::default(),
        }
    }
}

/// A certificate for a graph, and how it was found.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct NetworkCertified {
    /// The claims, with their proof.
    pub certificate: NetworkCertificate,
    /// Why there is no guarantee, if there is none.
    pub reason: Option<String>,
    /// The time ran out before the proof was finished.
    pub stopped_early: bool,
    /// Estimates of the K + 1 largest magnitudes among the eigenvalues of L.
    pub eigenvalues: Vec<f64>,
    /// The gap that would follow if those were exact. It proves nothing.
    pub estimated_gap: Option<f64>,
    /// A proved bound on the last of those.
    pub ceiling: Option<f64>,
    /// How that was proved: `inertia` or `polynomial`.
    pub method: Option<&'static str>,
    /// Slacks in units of the misfit, each with the ε that the same witness proves there.
    pub by_slack: Vec<[f64; 2]>,
    /// The clustering of the leading eigenvectors, if labels were given and it fits better.
    pub better: Option<Partition>,
    /// The nodes in the K leading eigenvectors.
    pub coordinates: Matrix,
}

struct Proof {
    witness: Witness,
    leading: Leading,
    ceiling: f64,
}

/// A proof, or why there is none.
type Outcome = std::result::Result<Proof, String>;

/// Why the estimates, which are on the hopeful side, already rule a guarantee out.
fn obstacle(spectrum: &Spectrum, scale: f64, gap: Option<f64>) -> String {
    let (k, next) = (spectrum.values.len(), spectrum.next);
    let last = spectrum.sizes[k - 1];
    let both = format!(
        "eigenvalues {k} and {} have magnitudes of about {:.5} and {:.5}",
        k + 1,
        last * scale,
        next * scale
    );
    match gap {
        _ if last - next < 1e-7 => {
            format!("There is no eigengap: {both}, so the graph does not single out {k} clusters.")
        }
        _ if !spectrum.converged => format!("The eigenvectors did not converge: {both}."),
        Some(gap) => format!(
            "The bound on the gap would be about {gap:.3}, and must be below 1. The clustering fits \
             too loosely, or the slack is too large, for the eigengap: {both}."
        ),
        None => format!("The misfit, with the slack, is not below the eigengap: {both}."),
    }
}

impl NetworkCertifier {
    /// Fails if a setting is out of range.
    #[doc(hidden)]
    pub fn check(&self) -> Result<()> {
        let same = Certifier::default().with_slack(self.slack).with_slack_share(self.slack_share);
        same.with_time_limit(self.time_limit).with_memory_limit(self.memory_limit).check()
    }

    /// Bounds the distance from `partition` to every clustering with as many clusters and a misfit
    /// no more than the slack above its own.
    ///
    /// It takes two factorisations of the graph, which are sparse if it has small separators, or
    /// else about ten products with n columns in O(n) memory.
    ///
    /// # Errors
    /// If a setting is out of range, the labels do not match the nodes, or there are not from 2 to
    /// 1,000 clusters.
    pub fn certify(
        &self,
        network: &Network,
        partition: &Partition,
        cx: &Context,
    ) -> Result<NetworkCertified> {
        let start = Instant::now();
        self.check()?;
        let checker = Checker::new(network, partition, true, cx)?;
        let spectrum = Spectrum::new(network, partition.n_clusters(), self.seed, cx)?;
        let mut found = self.conclude(&checker, &spectrum, start, cx)?;
        if !found.certificate.claims().bound.optimal {
            let other = spectrum.cluster(network, self.seed, cx)?;
            let same = Partition::of(partition.labels()).0 == other;
            found.better = (!same && network.misfit(&other)? < checker.misfit() * (1.0 - 1e-9))
                .then_some(other);
        }
        Ok(found)
    }

    /// Certifies the K-means clustering of the nodes in the `n_clusters` leading eigenvectors. Those
    /// may have negative eigenvalues, so it also finds clusters that avoid their own kind.
    ///
    /// # Errors
    /// As [`certify`](Self::certify).
    pub fn cluster_and_certify(
        &self,
        network: &Network,
        n_clusters: usize,
        cx: &Context,
    ) -> Result<NetworkCertified> {
        let start = Instant::now();
        self.check()?;
        network.check_clusters(n_clusters)?;
        let spectrum = Spectrum::new(network, n_clusters, self.seed, cx)?;
        let partition = spectrum.cluster(network, self.seed, cx)?;
        self.conclude(&Checker::new(network, &partition, true, cx)?, &spectrum, start, cx)
    }

    fn prove(
        &self,
        checker: &Checker,
        spectrum: &Spectrum,
        (leading, hoped): (Option<Leading>, Option<f64>),
        slack: f64,
        cx: &Context,
    ) -> Result<Outcome> {
        let matrix = checker.network.matrix();
        let (Some(leading), Some(hoped @ ..1.0)) = (leading, hoped) else {
            return Ok(Err(obstacle(spectrum, checker.network.scale(), hoped)));
        };
        let gap = |ceiling: f64| checker.gap(&leading, ceiling, slack);
        let limits = (MAX_WORK, self.memory_limit);
        let Some(ceilings) = ceilings(matrix, spectrum, (leading.floor, hoped), gap, limits)?
        else {
            return Ok(Err(format!(
                "The estimates suggest a gap of {hoped:.3}, but the graph is too large to prove it: \
                 that would take more than the memory limit, or many hours."
            )));
        };
        for ceiling in ceilings {
            let (values, vectors) = (spectrum.values.clone(), spectrum.vectors.clone());
            let witness = Witness { values, vectors, ceiling };
            let proves = |&ceiling: &f64| {
                checker
                    .gap(&leading, ceiling, slack)
                    .is_some_and(|gap| gap < (2.5 * hoped).min(1.0))
            };
            if let Some(ceiling) = checker.ceiling(&witness, cx)?.filter(proves) {
                return Ok(Ok(Proof { witness, leading, ceiling }));
            }
        }
        Ok(Err(format!(
            "The estimates suggest a gap of {hoped:.3}, but eigenvalue {} could not be proved as \
             small as its estimate.",
            spectrum.values.len() + 1
        )))
    }

    fn conclude(
        &self,
        checker: &Checker,
        spectrum: &Spectrum,
        start: Instant,
        cx: &Context,
    ) -> Result<NetworkCertified> {
        let (network, slack) = (checker.network, self.slack + self.slack_share * checker.misfit());
        levelset_check::check_slack(slack)?;
        let (outer, seconds) = (cx.clone(), self.time_limit.unwrap_or(f64::INFINITY));
        let timed = cx.cancelled_when(move || {
            outer.check_cancelled().is_err() || start.elapsed().as_secs_f64() >= seconds
        });
        let leading = checker.leading(&spectrum.values, &spectrum.vectors, cx)?;
        let estimated_gap =
            leading.as_ref().and_then(|leading| checker.gap(leading, spectrum.next, slack));
        let outcome = self.prove(checker, spectrum, (leading, estimated_gap), slack, &timed);
        let stopped_early =
            matches!(outcome, Err(Error::Cancelled)) && cx.check_cancelled().is_ok();
        let outcome = match stopped_early {
            true => Err("The time ran out before the proof was finished.".to_owned()),
            false => outcome?,
        };
        let proof = outcome.as_ref().ok();
        let claims_at = |slack: f64| {
            checker
                .claims(proof.and_then(|proof| checker.gap(&proof.leading, proof.ceiling, slack)))
        };
        let guaranteed = |slack: f64| claims_at(slack).bound.epsilon.is_some();
        let widest = network.scale().max(network.scale().powi(2)) * spectrum.values.len() as f64;
        // Slacks are searched by their logarithms, since their scale is the graph's.
        let most = last_where(-700.0, widest.ln(), |log| guaranteed(log.exp())).exp();
        let slacks = (0..=20).map(|step| most * f64::from(step) / 20.0);
        let by_slack = slacks.filter_map(|slack| Some([slack, claims_at(slack).bound.epsilon?]));
        let sizes = spectrum.sizes.iter().chain([&spectrum.next]);
        Ok(NetworkCertified {
            eigenvalues: sizes.map(|size| size * network.scale()).collect(),
            ceiling: proof.map(|proof| proof.ceiling * network.scale()),
            method: proof.map(|proof| match proof.witness.ceiling {
                Ceiling::Inertia { .. } => "inertia",
                Ceiling::Polynomial { .. } => "polynomial",
            }),
            by_slack: by_slack.collect(),
            estimated_gap,
            stopped_early,
            better: None,
            coordinates: spectrum.coordinates(network),
            reason: outcome.as_ref().err().cloned(),
            certificate: NetworkCertificate::new(
                checker,
                slack,
                claims_at(slack),
                outcome.ok().map(|proof| proof.witness),
            ),
        })
    }
}
