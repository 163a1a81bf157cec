//! A network's certificate as it is stored, and its verification.

use levelset_core::{Context, Error, Partition, Result};
use serde::{Deserialize, Serialize};

use super::{Checker, Network, Witness};
use crate::claims::rejection;
use crate::{Claims, check_slack};

/// A clustering of a graph, claims about it, and the witness from which anyone can prove them again.
///
/// Until [`verify`](Self::verify) succeeds, one that was read from a file is only an assertion.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct NetworkCertificate {
    #[serde(flatten)]
    claims: Claims,
    slack: f64,
    /// The model and the graph.
    fingerprint: String,
    labels: Vec<u32>,
    witness: Option<Witness>,
}

impl NetworkCertificate {
    /// Records what a search found. Nothing is checked until [`verify`](Self::verify).
    #[doc(hidden)]
    pub fn new(checker: &Checker, slack: f64, claims: Claims, witness: Option<Witness>) -> Self {
        let fingerprint = checker.network.fingerprint.clone();
        Self { claims, slack, fingerprint, labels: checker.partition.labels().to_vec(), witness }
    }

    /// What it claims. The loss is the model's misfit.
    pub fn claims(&self) -> &Claims {
        &self.claims
    }

    /// How much more misfit a rival may have.
    pub fn slack(&self) -> f64 {
        self.slack
    }

    /// The cluster of each node.
    pub fn labels(&self) -> &[u32] {
        &self.labels
    }

    fn proved(&self, network: &Network, cx: &Context) -> Result<Claims> {
        check_slack(self.slack)?;
        let partition = Partition::new(self.labels.clone())?;
        let checker = Checker::new(network, &partition, false, cx)?;
        let Some(witness) = &self.witness else { return Ok(checker.claims(None)) };
        let leading = checker.leading(&witness.values, &witness.vectors, cx)?;
        let leading = leading.ok_or_else(|| Error::input("its witness holds no eigenvectors"))?;
        let ceiling = checker.ceiling(witness, cx)?;
        let gap = ceiling.and_then(|ceiling| checker.gap(&leading, ceiling, self.slack));
        // A claimed gap that holds is kept, so that a check gives the figures that were issued.
        let claimed =
            self.claims.bound.gap.filter(|&claimed| gap.is_some_and(|gap| claimed >= gap));
        Ok(checker.claims(claimed.or(gap)))
    }

    /// Proves the claims again from the witness and the graph, trusting no number in the certificate.
    ///
    /// # Errors
    /// [`Error::Rejected`] if the graph or the model is not the certificate's, or a claim does not
    /// follow.
    pub fn verify(&self, network: &Network, cx: &Context) -> Result<Claims> {
        if network.fingerprint != self.fingerprint {
            return Err(Error::Rejected("it is about another graph, or another model".into()));
        }
        self.claims.confirmed_by(self.proved(network, cx).map_err(rejection)?)
    }
}
