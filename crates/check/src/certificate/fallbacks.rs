//! What lines prove without a gap below 1: ε from the overlap, single clusters, and the least loss.

use super::{Checker, ISSUE_MARGIN, LOSS_ACCURACY, Line, SPLIT_CHARGE, Settled, Target};
use crate::rounding::gamma;
use crate::{Bound, Claims, ClusterBound};

impl Checker<'_> {
    /// The better of `bound` and what the overlap proves: a rival keeps the share ⟨A, X′⟩ of the weight.
    pub fn with_overlap(&self, bound: Bound, lines: &[Line], slack: f64) -> Bound {
        let lost = Self::least_shortfall(lines, Target::Overlap, 1.0, slack);
        let Some(lost) = lost.filter(|&lost| lost < bound.epsilon.unwrap_or(1.0)) else {
            return bound;
        };
        if self.instance.problem().weights().is_some() {
            return Bound { epsilon: Some(lost), ..bound };
        }
        let rows = self.instance.partition.len();
        bound.with_moved((lost * rows as f64 * (1.0 + gamma(2))) as usize, rows)
    }

    /// Whether `epsilon` is below 1 − 1/K. That always holds: the average matching keeps 1/K of the weight.
    pub fn is_guarantee(&self, epsilon: f64) -> bool {
        epsilon < 1.0 - 1.0 / self.instance.volumes.len() as f64 - gamma(4)
    }

    /// The `proved` claims without those that say nothing, unless they were `claimed`.
    pub fn worth_stating(&self, mut proved: Claims, claimed: Option<&Claims>) -> Claims {
        let withdraw = |bound: &mut Bound, claimed: Option<&Bound>| {
            let is_claimed = claimed.is_some_and(|claimed| claimed.epsilon.is_some());
            if !is_claimed && !bound.epsilon.is_some_and(|epsilon| self.is_guarantee(epsilon)) {
                (bound.epsilon, bound.moved) = (None, None);
            }
        };
        withdraw(&mut proved.bound, claimed.map(|claims| &claims.bound));
        if let Some(kept) = &mut proved.kept {
            withdraw(kept, claimed.and_then(|claims| claims.kept.as_ref()));
        }
        // It tells something if it fixes most rows, and leaves less room than the bound on all rivals.
        let tells = |settled: &Settled| {
            let is_tighter = proved.bound.moved.is_none_or(|moved| settled.moved < moved);
            is_tighter && !proved.bound.optimal && 2 * settled.rows.len() < self.rows
        };
        let is_claimed = claimed.is_some_and(|claims| claims.settled.is_some());
        proved.settled = proved.settled.take().filter(|settled| is_claimed || tells(settled));
        proved
    }

    /// If ⟨A_k, X′⟩ ≥ 1 − γ with γ < θ, one cluster of the rival has Jaccard index 1 − γ with cluster k.
    pub fn cluster_bounds(&self, lines: &[Line]) -> impl Iterator<Item = ClusterBound> {
        self.instance.single_clusters().filter_map(move |cluster| {
            let lost =
                Self::least_shortfall(lines, Target::Cluster(cluster), 1.0, self.slack)? + gamma(2);
            (lost < SPLIT_CHARGE).then_some(ClusterBound {
                cluster,
                jaccard: 1.0 - lost,
                retained: 1.0 - lost / (1.0 + SPLIT_CHARGE),
            })
        })
    }

    /// A clustering is a rival at the slack α by which it is worse, so 0 ≥ at_zero − vα.
    pub(super) fn least_loss(&self, lines: &[Line]) -> Option<f64> {
        let margin = if self.issuing { ISSUE_MARGIN } else { 0.0 };
        let excesses = lines
            .iter()
            .filter(|line| line.target == Target::Loss)
            .map(|line| line.at_zero / line.v);
        excesses.filter(|excess| excess.is_finite()).reduce(f64::max).map(|excess| {
            self.kept_loss + excess
                - (LOSS_ACCURACY + margin) * (self.kept_loss.abs() + excess.abs())
                - self.instance.loss_error() * (1.0 + margin)
        })
    }
}
