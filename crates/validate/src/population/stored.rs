use levelset_core::{Context, Error, Matrix, Result, View};
use serde::{Deserialize, Serialize};

use super::trial::Trial;
use super::{PopulationClaims, PopulationTest};
use crate::certificate::{self, Certificate, rejection};

/// Fitted centres, a claim about them in the population, and the certificate that it rests on.
///
/// Until [`verify`](Self::verify) succeeds, one that was read from a file is only an assertion.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PopulationCertificate {
    pub(super) epsilon: Option<f64>,
    pub(super) slack: f64,
    pub(super) test: PopulationTest,
    pub(super) centres: Matrix,
    /// All the rows, fitted and tested.
    pub(super) fingerprint: String,
    pub(super) labels: Vec<u32>,
    /// Of the tested rows.
    pub(super) sample: Option<Certificate>,
}

pub(super) fn fingerprint(x: View) -> String {
    certificate::fingerprint(&format!("population {}x{}", x.nrows(), x.ncols()), x.iter().copied())
}

impl PopulationCertificate {
    /// The settings, which state the assumptions.
    pub fn test(&self) -> &PopulationTest {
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
            let reason = reason.map(|reason| format!(". {}", reason.trim_end_matches('.')));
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
