//! What is tried where the gap gives no guarantee, or a poor one.

use levelset_check::certificate::{Line, Target, Witness};
use levelset_core::Result;

use super::tiers::{AFFINE_STEPS, Search};
use super::{Tier, unless_cancelled};

/// From this gap on, the overlap may prove more than the gap does.
const POOR_GAP: f64 = 0.6;

impl Search<'_> {
    /// Bounds the overlap, and without a guarantee from the gap also the optimal loss and each cluster alone.
    pub(super) fn fall_back(&mut self) -> Result<()> {
        let (checker, slack) = (self.checker, self.checker.slack);
        let bound = self.best_bound(slack)?;
        if self.is_settled() || bound.optimal || bound.gap.is_some_and(|gap| gap < POOR_GAP) {
            return Ok(());
        }
        let mut targets = vec![(Target::Overlap, 0.5)];
        if !bound.epsilon.is_some_and(|epsilon| checker.is_guarantee(epsilon)) {
            self.bound_loss_in_linear_time()?;
            let clusters = checker.instance.single_clusters();
            targets.push((Target::Loss, 0.2));
            targets.extend(
                clusters.clone().map(|k| (Target::Cluster(k), 1.0 / (clusters.end - k) as f64)),
            );
        }
        for (target, share) in targets {
            // Less effort than a few proofs take would be wasted.
            let least = 3.0 * self.proof_effort();
            if !self.runs_sdp() || self.clock.effort_left() < least || self.is_too_late_for(least) {
                break;
            }
            let stage = match target {
                Target::Cluster(k) => format!("bounding cluster {}", k + 1),
                Target::Overlap => "bounding the overlap".to_owned(),
                _ => "bounding the optimal loss".to_owned(),
            };
            let effort = least.max(share * self.clock.effort_left());
            let proof =
                self.solve(target, slack, effort, &stage)?.and_then(|outcome| outcome.proof);
            // A witness takes 2n² bytes, so one that proves nothing is dropped at once.
            let useful = |&(_, line): &(Witness, Line)| match target {
                Target::Cluster(_) => checker.cluster_bounds(&[line]).next().is_some(),
                Target::Overlap => {
                    let epsilon = checker.with_overlap(bound.clone(), &[line], slack).epsilon;
                    epsilon != bound.epsilon && epsilon.is_some_and(|own| checker.is_guarantee(own))
                }
                _ => true,
            };
            self.proofs.extend(proof.filter(useful));
        }
        Ok(())
    }

    fn bound_loss_in_linear_time(&mut self) -> Result<()> {
        let Some(affine) = &self.affine else { return Ok(()) };
        let cx = &self.clock.searching;
        let spectral = affine.proposer.spectral(Target::Loss, 0.0, cx)?;
        let mut better = None;
        if self.settings.max_tier >= Tier::Affine && !self.runs_sdp() && !self.clock.has_run_out() {
            better = unless_cancelled(affine.search(Target::Loss, 0.0, AFFINE_STEPS.0, cx))?;
        }
        for witness in [Some(spectral), better] {
            self.proofs.extend(self.checked(witness)?);
        }
        Ok(())
    }
}
