//! The search for witnesses, cheapest tier first. Whatever it finds goes through the checker.

mod admm;
mod affine;
mod best;
mod clock;
mod co_membership;
mod dual;
mod fallbacks;
mod finish;
mod lanczos;
mod partitioned;
mod sample;
mod sdp;
mod settled;
mod tiers;
mod triangles;

use derive_setters::Setters;
use levelset_check::certificate::Checker;
use levelset_core::{Context, Error, Message, Partition, Result, Seed, Setting, Stop};
use serde::{Deserialize, Serialize};

use super::{Certificate, Relaxation};
use clock::Clock;
pub use partitioned::CertifiedParts;

/// A way to bound the gap. Each is tighter and dearer than the one before.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Tier {
    /// Margins and spreads alone, for clusters of points that are far apart.
    Separation,
    /// No multipliers for the entries: a search in one variable.
    Spectral,
    /// Multipliers that are affine in the points, in linear time. K-means only.
    Affine,
    /// The full semidefinite program, in n² time per iteration and n² memory.
    Sdp,
    /// That program with triangle inequalities, which every clustering meets.
    Triangles,
}

/// Searches for the smallest ε that it can prove: see [`certify`](Self::certify).
///
/// Reference: the Sublevel Set method, in Meilă's talk "Unsupervised Learning: Validation beyond
/// Visualization".
///
/// ```
/// use std::sync::Arc;
///
/// use levelset_core::{Context, Partition};
/// use levelset_validate::certificate::{Certifier, SumOfSquares};
///
/// let cx = Context::new(Arc::new(levelset_linalg::Faer));
/// let loss = SumOfSquares::new(ndarray::array![[0.0], [0.4], [1.0], [5.0], [5.5]])?;
/// let found = Certifier::default().certify(&loss, &Partition::new(vec![0, 0, 0, 1, 1])?, &cx)?;
/// assert!(found.certificate.verify(&loss, &cx)?.bound.optimal);
/// # Ok::<(), levelset_core::Error>(())
/// ```
#[derive(Debug, Clone, Serialize, Deserialize, Setters)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
#[setters(prefix = "with_")]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct Certifier {
    /// How much worse than the clustering a rival may be, in units of the loss.
    #[cfg_attr(feature = "cli", arg(skip = Self::default().slack))]
    pub slack: f64,
    /// More slack, as a share of the clustering's loss.
    #[cfg_attr(feature = "cli", arg(long, default_value_t = Self::default().slack_share, value_name = "SHARE"))]
    pub slack_share: f64,
    /// The most expensive bound to try.
    #[cfg_attr(feature = "cli", arg(long, default_value_t = Self::default().max_tier, value_enum, help_heading = "Tuning"))]
    pub max_tier: Tier,
    /// Refinement by margins after each tier, for K-means. Without it, every tier runs to its end.
    #[cfg_attr(feature = "cli", arg(long, default_value_t = Self::default().refine, help_heading = "Tuning"))]
    pub refine: bool,
    /// The weaker claims that are tried where the gap gives no guarantee: ε from the overlap, bounds on single clusters
    /// and on the optimal loss and, with slack, the claim about settled rivals.
    #[cfg_attr(feature = "cli", arg(long, default_value_t = Self::default().fallbacks, help_heading = "Tuning"))]
    pub fallbacks: bool,
    /// Seconds after which the search stops, with a weaker certificate that is still valid. Above the 45 that
    /// a search takes at most by default, it also allows a longer one.
    #[setters(into)]
    #[cfg_attr(feature = "cli", arg(long, value_name = "S"))]
    pub time_limit: Option<f64>,
    /// Bytes for the n × n matrices, which take 14n². Past it the SDP is skipped.
    #[cfg_attr(feature = "cli", arg(skip = Self::default().memory_limit))]
    pub memory_limit: f64,
    /// The SDP stops when its primal and dual values are this close.
    #[cfg_attr(feature = "cli", arg(long, default_value_t = Self::default().tolerance, help_heading = "Tuning"))]
    pub tolerance: f64,
    /// The most iterations of the SDP.
    #[cfg_attr(feature = "cli", arg(long, default_value_t = Self::default().max_iterations, value_name = "N", help_heading = "Tuning"))]
    pub max_iterations: usize,
    /// The seed of the samples and starting vectors.
    #[cfg_attr(feature = "cli", arg(from_global))]
    pub seed: Seed,
}

impl Default for Certifier {
    fn default() -> Self {
        Self {
            slack: 0.0,
            slack_share: 0.0,
            max_tier: Tier::Triangles,
            refine: true,
            fallbacks: true,
            time_limit: None,
            memory_limit: 2e9,
            tolerance: 1e-4,
            max_iterations: 4000,
            seed: Seed::default(),
        }
    }
}

/// A certificate, and how it was found.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Certified {
    /// The claims, with their proof.
    pub certificate: Certificate,
    /// Each tier that ran.
    pub tiers: Vec<TierResult>,
    /// The only rows that a rival can move, where refinement tells. It cannot where rows were
    /// removed.
    pub movable: Option<Vec<usize>>,
    /// A clustering with a lower loss, if the search of boxes met one. Where that search ran to its end, it is the optimum.
    pub better: Option<Partition>,
    /// What the same witnesses prove at other slacks, for the rows that were kept. A search at that
    /// slack may prove more.
    pub by_slack: Vec<SlackPoint>,
    /// The time limit or cancellation cut the search short.
    pub stopped_early: bool,
    /// What was skipped, and why.
    pub notes: Vec<String>,
}

/// What one tier proved, for the rows that were kept.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TierResult {
    /// The tier.
    pub tier: Tier,
    /// Its bound on the gap.
    pub gap: f64,
    /// The ε that follows from the gap alone.
    pub epsilon: Option<f64>,
    /// That ε after margin refinement.
    pub refined_epsilon: Option<f64>,
    /// How the SDP ended. It has converged once more iterations could not improve the answer, and stalled once they
    /// hardly did, or were not expected to reach a guarantee.
    pub stop: Option<Stop>,
    /// Its iterations.
    pub iterations: Option<usize>,
}

/// ε at one slack.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SlackPoint {
    /// The slack, as a share of the loss.
    pub share: f64,
    /// The guarantee there.
    pub epsilon: Option<f64>,
}

/// A tier that is cancelled, or breaks down, finds nothing.
fn unless_cancelled<T>(result: Result<Option<T>>) -> Result<Option<T>> {
    match result {
        Err(Error::Cancelled | Error::Numerical(_)) => Ok(None),
        result => result,
    }
}

/// The argument in [`low`, `high`] at which `value` is greatest, and that value, by golden section on
/// a logarithmic scale.
fn maximise(
    mut value: impl FnMut(f64) -> Result<f64>,
    low: f64,
    high: f64,
    steps: usize,
) -> Result<(f64, f64)> {
    const INNER: f64 = 0.381_966_011_250_105;
    let (mut near, mut far) = (low.ln(), high.ln());
    let mut best = near + INNER * (far - near);
    let mut greatest = value(best.exp())?;
    for _ in 0..steps {
        let trial = best + INNER * (far - best);
        let found = value(trial.exp())?;
        if found > greatest {
            (near, best, greatest) = (best, trial, found);
        } else {
            (near, far) = (trial, near);
        }
    }
    Ok((best.exp(), greatest))
}

impl Certifier {
    /// Fails if a setting is out of range.
    #[doc(hidden)]
    pub fn check(&self) -> Result<()> {
        let setting = |name: &'static str| Message::from(Setting::new(name));
        let numbers = [
            (setting("slack"), self.slack),
            (setting("slack_share"), self.slack_share),
            (setting("time_limit"), self.time_limit.unwrap_or(0.0)),
            (setting("memory_limit"), self.memory_limit),
            (setting("tolerance"), self.tolerance),
        ];
        match numbers.into_iter().find(|(_, value)| !(*value >= 0.0 && value.is_finite())) {
            Some((name, value)) => Err(Error::parameter(name, value, "a finite number, 0 or more")),
            None if self.max_iterations == 0 => {
                Err(Error::parameter(setting("max_iterations"), 0, "at least 1"))
            }
            None => Ok(()),
        }
    }

    /// Bounds the distance from `partition` to every clustering with as many clusters and a loss no
    /// more than the slack above its own.
    ///
    /// Cancelling, like the time limit, is no error: it gives a weaker certificate that is still valid.
    ///
    /// # Errors
    /// If a setting is out of range, the labels do not match the data, or there is one cluster.
    pub fn certify(
        &self,
        problem: &dyn Relaxation,
        partition: &Partition,
        cx: &Context,
    ) -> Result<Certified> {
        self.certify_without(problem, partition, &[], cx)
    }

    /// Certifies a K-means clustering without the rows `removed`, which ascend, and extends that
    /// guarantee to all rows at the price of those.
    pub fn certify_without(
        &self,
        problem: &dyn Relaxation,
        partition: &Partition,
        removed: &[usize],
        cx: &Context,
    ) -> Result<Certified> {
        self.check()?;
        let clock = Clock::new(self.time_limit, partition.len(), cx);
        let shared = if self.slack_share > 0.0 && partition.len() == problem.size() {
            self.slack_share * problem.loss(partition)?.abs()
        } else {
            0.0
        };
        let checker = Checker::new(problem, partition, removed, self.slack + shared)?.issuing();
        let found = tiers::search(self, &checker, &clock)?;
        let certificate =
            Certificate::new(problem, partition, removed, checker.slack, found.claims, found.proof);
        let finish::Account { tiers, movable, better, by_slack, stopped_early, notes } =
            found.account;
        Ok(Certified { certificate, tiers, movable, better, by_slack, stopped_early, notes })
    }
}
