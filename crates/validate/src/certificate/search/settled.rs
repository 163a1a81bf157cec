//! The searches for proofs about settled rivals: boxes of centres, and a second gap with most rows merged.

use levelset_check::Settled;
use levelset_check::certificate::merged::{Merged, MergedWitness};
use levelset_check::certificate::{Checker, Line, Refinement, SettledProof, Target, boxes};
use levelset_core::{Partition, Result};

use super::clock::EFFORT;
use super::sdp::proof_effort;
use super::tiers::{RETRY, Search};
use super::{Tier, unless_cancelled};
use crate::rivals::TIE;

/// The coordinates that a search of boxes compares in a second.
const BOX_RATE: f64 = 1.8e8;
/// The most seconds for that search, unless a time limit allows more.
const BOX_SECONDS: f64 = 15.0;
/// Merging pays if it leaves no more than this share of the rows, and than this many.
const MERGED_ROWS: (f64, usize) = (0.25, 2000);

impl Search<'_> {
    /// Whether a proof about settled rivals has shown that there is no rival.
    pub(super) fn is_settled(&self) -> bool {
        let settled = self.settled.borrow();
        settled.as_ref().is_some_and(|(_, found)| self.checker.settles(found, self.checker.slack))
    }

    /// Searches boxes of centres along the principal axes, for no longer than an SDP might take.
    pub(super) fn search_boxes(&mut self) -> Result<()> {
        let Some(points) = boxes::points(self.checker) else { return Ok(()) };
        let cx = &self.clock.searching;
        let mut axes = cx.backend().eigh(cx.backend().gram(points)?.view())?.vectors;
        axes.invert_axis(ndarray::Axis(1));
        let axes = axes.as_standard_layout().into_owned();
        // With slack it cannot prove optimality, and is worth less.
        let most = if self.checker.slack == 0.0 { BOX_SECONDS } else { BOX_SECONDS / 5.0 };
        let mut seconds = (2.0 * self.proof_effort()).min(most);
        if !self.runs_sdp() {
            seconds = seconds.max(self.settings.time_limit.unwrap_or(0.0) / 2.0);
        }
        let work = (seconds * BOX_RATE).clamp(1e6, boxes::MAX_WORK);
        let (problem, mut lowest) =
            (self.checker.instance.problem(), self.checker.kept_loss * (1.0 - TIE));
        let mut keep_lowest = |labels: &[u8]| {
            let leaf = Partition::of(labels).0;
            if let Some(loss) = problem.loss(&leaf).ok().filter(|&loss| loss < lowest) {
                (lowest, self.account.better) = (loss, Some(leaf));
            }
        };
        let found =
            unless_cancelled(boxes::search(self.checker, axes.view(), work, &mut keep_lowest, cx))?;
        self.clock.spend(if found.is_some() { 0.0 } else { seconds });
        self.settled.replace(found.map(|found| (SettledProof::Boxes(axes), found)));
        Ok(())
    }

    /// Whether the `settled` rivals leave so few rows free that a second gap might prove optimality at `slack`.
    pub(super) fn is_worth_merging(&self, settled: &Settled, slack: f64) -> bool {
        let most = MERGED_ROWS.1.min((MERGED_ROWS.0 * self.rows() as f64) as usize);
        let is_allowed = self.settings.max_tier >= Tier::Sdp && self.settled.borrow().is_none();
        is_allowed
            && slack == 0.0
            && !self.checker.instance.has_removed_rows()
            && settled.rows.len() <= most
    }

    /// Seeks a second gap that leaves no settled rival, given a true bound on the gap of all.
    pub(super) fn merge(&self, first_gap: f64) -> Result<()> {
        if self.refinement() != Refinement::Full {
            return Ok(());
        }
        let (checker, cx) = (self.checker, &self.clock.searching.silent());
        let settled_at = |gap: f64| {
            let refined =
                unless_cancelled(checker.refined(gap, checker.slack, Refinement::Full, cx))?;
            Ok(refined.map(|refined| refined.settled.clone()))
        };
        let first = settled_at(first_gap)?;
        let Some(Settled { rows: free, .. }) =
            first.filter(|own| own.moved > 0 && self.is_worth_merging(own, checker.slack))
        else {
            return Ok(());
        };
        let merged = Merged::new(&checker.instance, &free)?;
        let inner = Checker::new(&merged, &merged.partition, &[], checker.slack)?.issuing();
        let clusters = checker.instance.volumes.len();
        if !self.clock.has_time_for(2.0 * proof_effort(free.len(), clusters)) {
            return Ok(());
        }
        let leaves_none = |gap: f64| Ok(settled_at(gap)?.is_some_and(|own| own.moved == 0));
        let mut tried = first_gap;
        let promising = |bound: f64| {
            let gap = (clusters as f64 - bound) * 1.05 + 1e-4;
            if gap > RETRY * tried {
                return Ok(false);
            }
            tried = gap;
            leaves_none(gap)
        };
        let suffices = |line: Line| inner.gap(&[line], 0.0).map_or(Ok(false), leaves_none);
        let effort = self.clock.effort_left().min(EFFORT) / 3.0;
        let solve = || {
            let sdp =
                self.sdp(&inner, Target::Clustering, 0.0, effort, "solving the SDP on fewer rows")?;
            Ok(sdp.solve((10.0 / sdp.scale, None), self.clock, promising, suffices)?.proof)
        };
        let Some((witness, line)) = unless_cancelled(solve())? else { return Ok(()) };
        let Some(second_gap) = inner.gap(&[line], 0.0) else { return Ok(()) };
        let witness = MergedWitness { first_gap, free, witness, second_gap };
        let found = unless_cancelled(witness.settled(checker, first_gap, &self.clock.finishing))?;
        let found = found.filter(|found| found.moved == 0);
        self.settled.replace(found.map(|found| (SettledProof::Merged(Box::new(witness)), found)));
        Ok(())
    }
}
