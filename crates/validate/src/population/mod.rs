//! The split-sample test: from a K-means certificate on a sample to a claim about the population.
//!
//! Only the crate `levelset-check` has to be right for a verified claim to follow from its
//! assumptions. `docs/population.md` has those, and the mathematics.

use derive_setters::Setters;
use levelset_check::population::Trial;
pub use levelset_check::population::{
    PopulationCertificate, PopulationClaims, Protocol, refuted_independence,
};
use levelset_cluster::KMeans;
use levelset_core::{Context, Matrix, Message, Result, Seed, Stop, View};
use ndarray::Axis;
use serde::{Deserialize, Serialize};

use crate::certificate::{Certifier, TierResult};

/// Tests whether all good K-means centres of a population label it nearly as the fitted ones do.
///
/// It assumes that the rows are independent draws from a law within a known ball, and that no setting
/// was chosen by looking at them. The test is levelset's own.
///
/// ```
/// use levelset_core::{Context, Matrix};
/// use levelset_validate::certificate::Certifier;
/// use levelset_validate::population::PopulationTest;
///
/// let cx = Context::new(std::sync::Arc::new(levelset_linalg::Faer));
/// let mut random = levelset_core::Seed::new(0).random();
/// let x = Matrix::from_shape_simple_fn((20_000, 1), || [-1.0, -0.9, 0.9, 1.0][random.index(4)]);
/// let tested = PopulationTest::new(2, 1.0).run(x.view(), &Certifier::default(), &cx)?;
/// assert!(tested.certificate.verify(x.view(), &cx)?.epsilon.is_some_and(|epsilon| epsilon < 0.03));
/// # Ok::<(), levelset_core::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, Setters)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
#[setters(prefix = "with_")]
pub struct PopulationTest {
    /// K.
    #[setters(skip)]
    pub n_clusters: usize,
    /// The radius of a ball that holds the whole population, and not merely the sample.
    #[setters(skip)]
    pub radius: f64,
    /// That ball's centre. If empty, it is the origin.
    pub centre: Vec<f64>,
    /// A false claim is made with probability at most 1 less this; 0.95 by default.
    pub confidence: f64,
    /// The share of the rows that the centres are fitted on; 0.2 by default. The rest test them.
    pub fit_share: f64,
    /// Decides the split and the fit.
    pub seed: Seed,
}

/// A population's certificate, and how it was found.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct PopulationTested {
    /// The claim, with its proof.
    pub certificate: PopulationCertificate,
    /// What it proves, step by step.
    pub claims: PopulationClaims,
    /// Why there is no guarantee, if there is none.
    pub reason: Option<Message>,
    /// Whether each row was tested, and so not fitted.
    pub tested: Vec<bool>,
    /// Each tier that ran on the tested rows.
    pub tiers: Vec<TierResult>,
    /// The time limit or cancellation cut the search short.
    pub stopped_early: bool,
    /// What was skipped, and why.
    pub notes: Vec<String>,
}

impl PopulationTest {
    /// The test of `n_clusters` centres, for a population within `radius` of the origin.
    pub fn new(n_clusters: usize, radius: f64) -> Self {
        Self {
            n_clusters,
            radius,
            centre: Vec::new(),
            confidence: 0.95,
            fit_share: 0.2,
            seed: Seed::default(),
        }
    }

    /// These settings, as a certificate records them.
    fn protocol(&self) -> Protocol {
        let Self { n_clusters, radius, centre, confidence, fit_share, seed } = self.clone();
        Protocol { n_clusters, radius, centre, confidence, fit_share, seed }
    }

    /// Fails if a setting is out of range.
    #[doc(hidden)]
    pub fn check(&self) -> Result<()> {
        self.protocol().check()
    }

    /// The talk's Ψ(n, δ): with probability 1 − δ, no centres in the ball have losses on `rows` draws
    /// and on the population that differ by more. It is for comparison, and enters no claim.
    #[doc(hidden)]
    pub fn uniform_deviation(&self, rows: usize, risk: f64) -> f64 {
        let tail = 4.0 * ((2.0 / risk).ln() / 2.0).sqrt();
        self.radius.powi(2) * (5.0 * self.n_clusters as f64 + tail) / (rows as f64).sqrt()
    }

    /// Fits centres on some rows of `x`, and tests them on the others.
    ///
    /// The slack of `search` is in units of the mean squared distance to the nearest centre, and its
    /// share is of that mean on the fitted rows.
    ///
    /// # Errors
    /// If a setting is out of range, `x` is not finite, or too few distinct rows are fitted.
    pub fn run(&self, x: View, search: &Certifier, cx: &Context) -> Result<PopulationTested> {
        search.check()?;
        let protocol = self.protocol();
        let tested = protocol.split(x)?;
        let fitted: Vec<usize> = (0..x.nrows()).filter(|&row| !tested[row]).collect();
        let kmeans = KMeans::new(self.n_clusters).with_seed(self.seed);
        let fit = kmeans.fit(x.select(Axis(0), &fitted).view(), cx);
        let fit = fit
            .map_err(|error| error.within(format!("the {} rows that are fitted", fitted.len())))?;
        let slack = search.slack + search.slack_share * fit.loss / fitted.len() as f64;
        let centres: Matrix = fit.centres;
        let mut trial = Trial::new(&protocol, x, centres.view(), slack)?;
        if let Some(reason) = refuted_independence(x).filter(|_| trial.problem.is_ok()) {
            trial.problem = Err(reason.into());
        }
        let (mut sample, mut tiers, mut stopped_early, mut notes) =
            (None, Vec::new(), false, Vec::new());
        if let Ok(problem) = &trial.problem {
            let search =
                search.clone().with_slack(problem.slack * (1.0 + 1e-9)).with_slack_share(0.0);
            let found =
                search.with_fallbacks(false).certify(&problem.loss, &problem.partition, cx)?;
            sample = Some(found.certificate);
            (tiers, stopped_early, notes) = (found.tiers, found.stopped_early, found.notes);
        }
        notes.extend((fit.stop != Stop::Converged).then(|| {
            "K-means ran out of iterations. The test is of the centres as they stand.".to_owned()
        }));
        let (claims, reason) =
            trial.conclude(sample.as_ref().map(|sample| sample.claims().clone()));
        let sample = sample.filter(|_| reason.is_none());
        let certificate =
            PopulationCertificate::new(protocol, x, centres, slack, trial, claims.epsilon, sample);
        Ok(PopulationTested { certificate, claims, reason, tested, tiers, stopped_early, notes })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_uniform_deviation_gives_the_worked_figures() {
        let psi = |risk: f64| PopulationTest::new(2, 1.0).uniform_deviation(2000, risk);
        assert!(
            (psi(0.05) - 0.3451).abs() < 5e-5 && (0.01 + 2.0 * psi(0.025) - 0.722).abs() < 5e-4
        );
    }
}
