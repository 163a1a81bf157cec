//! A population's certificate as it is stored, and its verification.

use levelset_core::{Context, Error, Matrix, Result, View};
use serde::{Deserialize, Serialize};

use super::{PopulationClaims, Protocol, Trial};
use crate::certificate::Certificate;
use crate::claims::rejection;

/// Fitted centres, a claim about them in the population, and the certificate that it rests on.
///
/// Until [`verify`](Self::verify) succeeds, one that was read from a file is only an assertion.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PopulationCertificate {
    epsilon: Option<f64>,
    slack: f64,
    test: Protocol,
    centres: Matrix,
    /// All the rows, fitted and tested.
    fingerprint: String,
    labels: Vec<u32>,
    /// Of the tested rows.
    sample: Option<Certificate>,
}

fn fingerprint(x: View) -> String {
    crate::fingerprint::fingerprint(
        &format!("population {}x{}", x.nrows(), x.ncols()),
        x.iter().copied(),
    )
}

impl PopulationCertificate {
    /// Records what a `trial` of `centres` on the rows of `x` found. Nothing is checked until
    /// [`verify`](Self::verify).
    #[doc(hidden)]
    pub fn new(
        test: Protocol,
        x: View,
        centres: Matrix,
        slack: f64,
        trial: Trial,
        epsilon: Option<f64>,
        sample: Option<Certificate>,
    ) -> Self {
        let (fingerprint, labels) = (fingerprint(x), trial.labels);
        Self { epsilon, slack, test, centres, fingerprint, labels, sample }
    }

    /// The settings, which state the assumptions.
    pub fn test(&self) -> &Protocol {
        &self.test
    }

    /// How much larger the population loss of other centres may be.
    pub fn slack(&self) -> f64 {
        self.slack
    }

    /// The fitted centres, one per row.
    pub fn centres(&self) -> View<'_> {
        self.centres.view()
    }

    /// The nearest centre of each row.
    pub fn labels(&self) -> &[u32] {
        &self.labels
    }

    fn proved(&self, x: View, cx: &Context) -> Result<PopulationClaims> {
        let trial = Trial::new(&self.test, x, self.centres.view(), self.slack)?;
        if trial.labels != self.labels {
            return Err(Error::input("its labels are not those of the nearest centres"));
        }
        let mut proved = None;
        if let (Ok(problem), Some(sample)) = (&trial.problem, &self.sample) {
            if sample.labels() != problem.partition.labels() || sample.slack() < problem.slack {
                return Err(Error::input(
                    "the tested rows are certified with other labels, or too little slack",
                ));
            }
            proved = Some(sample.verify(&problem.loss, cx)?);
        }
        let (claims, reason) = trial.conclude(proved);
        if self
            .epsilon
            .is_some_and(|claimed| !claims.epsilon.is_some_and(|proved| proved <= claimed))
        {
            let reason =
                reason.map(|reason| format!(". {}", reason.to_string().trim_end_matches('.')));
            return Err(Error::input(format!(
                "its claim 'epsilon' does not follow{}",
                reason.unwrap_or_default()
            )));
        }
        let epsilon = claims.epsilon.filter(|_| super::refuted_independence(x).is_none());
        Ok(PopulationClaims { epsilon, ..claims })
    }

    /// Repeats the split and the test on the rows of `x`. There is no ε if they [show](super::refuted_independence)
    /// that they are not independent. It cannot confirm that they are, nor that the settings and the centres were
    /// chosen without a look at the tested ones.
    ///
    /// # Errors
    /// [`Error::Rejected`] if the data is not the certificate's, or the claim does not follow.
    pub fn verify(&self, x: View, cx: &Context) -> Result<PopulationClaims> {
        if fingerprint(x) != self.fingerprint {
            return Err(Error::Rejected(
                "it is about other data: the values, their order or the columns differ".into(),
            ));
        }
        self.proved(x, cx).map_err(rejection)
    }
}
