//! What a certificate says.

use levelset_core::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::certificate::Settled;

/// What is proved about a clustering. A *rival* has as many clusters, none empty, and a loss no more
/// than the slack above this one's.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Claims {
    /// The clustering's loss.
    pub loss: f64,
    /// The bound on all the data.
    #[serde(flatten)]
    pub bound: Bound,
    /// Where rows were removed, the bound for the rows that were kept, taken alone.
    pub kept: Option<Bound>,
    /// The kept rows' gap at the loss of the whole clustering, from which the bound on all the data
    /// follows. That bound then has no gap of its own.
    pub kept_gap_at_full_loss: Option<f64>,
    /// What holds for the settled rivals of a K-means clustering. It is no bound on the others.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub settled: Option<Settled>,
    /// Without a gap below 1, the clusters that every rival nearly has. None are claimed
    /// where rows were removed.
    pub clusters: Vec<ClusterBound>,
    /// Without a gap below 1, a lower bound on the loss of every clustering with as many clusters.
    pub least_loss: Option<f64>,
}

/// How far a rival can be.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Bound {
    /// Every rival labels all but this share of the rows (for a graph, of the volume) the same way,
    /// once its clusters are matched. `None` is no guarantee.
    pub epsilon: Option<f64>,
    /// There is no rival but the clustering itself: it is the unique optimum.
    pub optimal: bool,
    /// The most rows that a rival moves. Absent where distance is weighted.
    pub moved: Option<usize>,
    /// A bound on K − ⟨X, X′⟩ over the rivals, or what [`Space`](super::Space) says. Only
    /// below 1 does it give an ε.
    pub gap: Option<f64>,
    /// The published rule's ε: the gap times the largest cluster's share. It is a bound only if it
    /// is below the smallest cluster's share.
    pub published_epsilon: Option<f64>,
}

/// One cluster that every rival nearly has.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ClusterBound {
    /// The cluster's number.
    pub cluster: usize,
    /// Every rival has a cluster with at least this Jaccard index to it.
    pub jaccard: f64,
    /// That cluster holds at least this share of it.
    pub retained: f64,
}

/// `claimed` is absent, or `proved` is there and no larger. A NaN is not within anything.
fn within<T: PartialOrd>(claimed: Option<T>, proved: Option<T>) -> bool {
    claimed.is_none_or(|claimed| proved.is_some_and(|proved| proved <= claimed))
}

impl Bound {
    pub(crate) const NONE: Self =
        Self { epsilon: None, optimal: false, moved: None, gap: None, published_epsilon: None };

    fn excess_over(&self, proved: &Self) -> Option<&'static str> {
        let follows = [
            ("gap", within(self.gap, proved.gap)),
            ("epsilon", within(self.epsilon, proved.epsilon)),
            ("optimal", !self.optimal || proved.optimal),
            ("moved", within(self.moved, proved.moved)),
            ("published_epsilon", within(self.published_epsilon, proved.published_epsilon)),
        ];
        follows.into_iter().find(|(_, follows)| !follows).map(|(name, _)| name)
    }
}

impl Claims {
    /// A loss and a bound, and nothing else.
    pub(crate) fn of(loss: f64, bound: Bound) -> Self {
        let (kept, kept_gap_at_full_loss, settled, clusters, least_loss) = Default::default();
        Self { loss, bound, kept, kept_gap_at_full_loss, settled, clusters, least_loss }
    }

    /// `proved`, if all of these claims follow from it.
    pub(crate) fn confirmed_by(&self, proved: Self) -> Result<Self> {
        match self.excess_over(&proved) {
            Some(claim) => Err(Error::Rejected(
                format!("its claim '{claim}' does not follow from its witnesses").into(),
            )),
            None => Ok(proved),
        }
    }

    /// The first of these claims that does not follow from `proved`.
    fn excess_over(&self, proved: &Self) -> Option<&'static str> {
        let cluster_follows = |own: &ClusterBound| {
            let covers = |p: &ClusterBound| {
                p.cluster == own.cluster && p.jaccard >= own.jaccard && p.retained >= own.retained
            };
            proved.clusters.iter().any(covers)
        };
        let follows = [
            ("loss", (self.loss - proved.loss).abs() <= 1e-9 * proved.loss.abs()),
            (
                "kept_gap_at_full_loss",
                within(self.kept_gap_at_full_loss, proved.kept_gap_at_full_loss),
            ),
            ("settled", self.settled.iter().all(|own| own.follows_from(proved.settled.as_ref()))),
            ("clusters", self.clusters.iter().all(cluster_follows)),
            (
                "least_loss",
                within(self.least_loss.map(|loss| -loss), proved.least_loss.map(|loss| -loss)),
            ),
        ];
        let kept = || {
            self.kept
                .as_ref()?
                .excess_over(proved.kept.as_ref().unwrap_or(&Bound::NONE))
                .map(|_| "kept")
        };
        let own = || follows.into_iter().find(|(_, follows)| !follows).map(|(name, _)| name);
        self.bound.excess_over(&proved.bound).or_else(kept).or_else(own)
    }
}

/// Fails unless `slack` can be one.
pub fn check_slack(slack: f64) -> Result<()> {
    if slack >= 0.0 && slack.is_finite() {
        return Ok(());
    }
    Err(Error::parameter("slack", slack, "a finite number, 0 or more"))
}

/// Whatever goes wrong in a check is the certificate's fault.
pub(crate) fn rejection(error: Error) -> Error {
    match error {
        Error::Cancelled | Error::Rejected(_) => error,
        _ => Error::Rejected(error.message()),
    }
}
