//! A certificate as it is stored, and its verification.

use levelset_core::{Context, Error, Partition, Result};
use serde::{Deserialize, Serialize};

use super::{Checker, Refinement, SettledProof, Witness};
use crate::claims::rejection;
use crate::{Claims, Relaxation};

/// A clustering, claims about it, and the witnesses from which anyone can prove them again.
///
/// Until [`verify`](Self::verify) succeeds, one that was read from a file is only an assertion.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Certificate {
    #[serde(flatten)]
    claims: Claims,
    slack: f64,
    /// The loss and the data.
    fingerprint: String,
    labels: Vec<u32>,
    /// Rows left out of the witnesses' problem, ascending.
    removed: Vec<usize>,
    witnesses: Vec<Witness>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    settled_proof: Option<SettledProof>,
    #[serde(default)]
    refinement: Refinement,
}

impl Certificate {
    /// Records what a search found. Nothing is checked until [`verify`](Self::verify).
    #[doc(hidden)]
    pub fn new(
        problem: &dyn Relaxation,
        partition: &Partition,
        removed: &[usize],
        slack: f64,
        claims: Claims,
        (witnesses, settled_proof, refinement): (Vec<Witness>, Option<SettledProof>, Refinement),
    ) -> Self {
        let (labels, removed) = (partition.labels().to_vec(), removed.to_vec());
        let fingerprint = problem.fingerprint();
        Self { claims, slack, fingerprint, labels, removed, witnesses, settled_proof, refinement }
    }

    /// What it claims.
    pub fn claims(&self) -> &Claims {
        &self.claims
    }

    /// How much worse than the clustering a rival may be, in units of the loss.
    pub fn slack(&self) -> f64 {
        self.slack
    }

    /// The cluster of each row.
    pub fn labels(&self) -> &[u32] {
        &self.labels
    }

    /// The rows that were removed before certifying.
    pub fn removed(&self) -> &[usize] {
        &self.removed
    }

    /// Proves the claims again from the witnesses and the data, trusting no number in the certificate.
    /// Returns what is proved, which is at least what is claimed.
    ///
    /// # Errors
    /// [`Error::Rejected`] if the data is not the certificate's, or a claim does not follow.
    pub fn verify(&self, problem: &dyn Relaxation, cx: &Context) -> Result<Claims> {
        if problem.fingerprint() != self.fingerprint {
            return Err(Error::Rejected(
                "it is about other data: the values, their order or the columns differ".into(),
            ));
        }
        let proved = || {
            let partition = Partition::new(self.labels.clone())?;
            let checker = Checker::new(problem, &partition, &self.removed, self.slack)?;
            let mut lines = Vec::new();
            for witness in &self.witnesses {
                let line = checker.line(witness, cx)?;
                lines.push(line.ok_or_else(|| {
                    Error::input("a witness's matrix is not positive semidefinite")
                })?);
            }
            let check = |proof: &SettledProof| proof.check(&checker, &lines, cx);
            let found = self.settled_proof.as_ref().map_or(Ok(None), check)?;
            let claimed = &self.claims;
            let proved = checker.claims(&lines, found.as_ref(), Some(claimed), self.refinement, cx);
            Ok(checker.worth_stating(proved?, Some(claimed)))
        };
        self.claims.confirmed_by(proved().map_err(rejection)?)
    }
}
