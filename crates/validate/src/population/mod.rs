//! The split-sample test: from a K-means certificate on a sample to a claim about the population.
//!
//! Only `trial`, with the checker of certificates, has to be right for a verified claim to follow
//! from its assumptions. `docs/population.md` has those, and the mathematics.

mod stored;
mod trial;

use derive_setters::Setters;
use levelset_cluster::KMeans;
use levelset_core::{Context, Error, Matrix, Result, Seed, Stop, View};
use ndarray::Axis;
use serde::{Deserialize, Serialize};

use crate::certificate::check::rounding::gamma;
use crate::certificate::{Certifier, TierResult};
pub use stored::PopulationCertificate;
pub use trial::PopulationClaims;
use trial::Trial;

/// δ, rounded down.
pub(crate) fn risk(confidence: f64) -> Result<f64> {
    if !(confidence > 0.0 && confidence <= 1.0 - 1e-12) {
        return Err(Error::parameter(
            "the confidence",
            confidence,
            "between 0 and 1, such as 0.95",
        ));
    }
    Ok(1.0 - confidence - gamma(1))
}

/// Why the rows of `x` cannot be taken for independent draws, if they show it.
pub fn refuted_independence(x: View) -> Option<String> {
    crate::dependence(x).map(|found| {
        format!(
            "The assumption of independent rows is refuted: consecutive rows are correlated ({:.2} in feature {}, \
             counting from 0), as in a time series or in runs of one subject. Take one row from each subject, \
             or rows far apart in time. Shuffle them only if they are independent draws that were sorted.",
            found.correlation, found.column
        )
    })
}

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
    pub reason: Option<String>,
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

    /// Fails if a setting is out of range.
    #[doc(hidden)]
    pub fn check(&self) -> Result<()> {
        if !(2..=usize::from(u16::MAX)).contains(&self.n_clusters) {
            return Err(Error::parameter(
                "the number of clusters",
                self.n_clusters,
                "from 2 to 65535",
            ));
        }
        if !(1e-90..=1e90).contains(&self.radius) {
            return Err(Error::parameter("the radius", self.radius, "from 1e-90 to 1e90"));
        }
        if let Some(value) = self.centre.iter().find(|value| !(-1e90..=1e90).contains(*value)) {
            return Err(Error::parameter(
                "a coordinate of the centre",
                value,
                "from -1e90 to 1e90",
            ));
        }
        if !(self.fit_share > 0.0 && self.fit_share < 1.0) {
            return Err(Error::parameter(
                "the share of rows to fit",
                self.fit_share,
                "between 0 and 1",
            ));
        }
        risk(self.confidence).map(|_| ())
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
        let tested = self.split(x)?;
        let fitted: Vec<usize> = (0..x.nrows()).filter(|&row| !tested[row]).collect();
        let kmeans = KMeans::new(self.n_clusters).with_seed(self.seed);
        let fit = kmeans.fit(x.select(Axis(0), &fitted).view(), cx);
        let fit = fit
            .map_err(|error| error.within(format!("the {} rows that are fitted", fitted.len())))?;
        let slack = search.slack + search.slack_share * fit.loss / fitted.len() as f64;
        let centres: Matrix = fit.centres;
        let mut trial = Trial::new(self, x, centres.view(), slack)?;
        if let Some(reason) = refuted_independence(x).filter(|_| trial.problem.is_ok()) {
            trial.problem = Err(reason);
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
        let certificate = PopulationCertificate {
            epsilon: claims.epsilon,
            slack,
            test: self.clone(),
            centres,
            fingerprint: stored::fingerprint(x),
            labels: trial.labels,
            sample: sample.filter(|_| reason.is_none()),
        };
        Ok(PopulationTested { certificate, claims, reason, tested, tiers, stopped_early, notes })
    }
}
