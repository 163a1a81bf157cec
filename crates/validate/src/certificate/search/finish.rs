//! From the proofs of a search to its claims, and to what is stored of it.

use levelset_check::certificate::{Line, Refinement, SettledProof, Target, Witness};
use levelset_core::{Partition, Result};

use super::tiers::Search;
use super::{SlackPoint, TierResult, unless_cancelled};
use crate::certificate::Claims;

const SLACK_SHARES: [f64; 8] = [0.0, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1];
/// With more moves than this, or more coordinates of centres, ε at other slacks is not refined.
const QUICK_REFINEMENT: (usize, usize) = (20_000, 200);

#[derive(Default)]
pub(super) struct Account {
    pub(super) tiers: Vec<TierResult>,
    pub(super) movable: Option<Vec<usize>>,
    pub(super) better: Option<Partition>,
    pub(super) by_slack: Vec<SlackPoint>,
    pub(super) stopped_early: bool,
    pub(super) notes: Vec<String>,
}

pub(super) struct Found {
    pub(super) claims: Claims,
    /// The witnesses, the proof about settled rivals, and how far refinement went.
    pub(super) proof: (Vec<Witness>, Option<SettledProof>, Refinement),
    pub(super) account: Account,
}

impl Search<'_> {
    /// The best claims that there is time for, with their refinement. Where the newest gaps are too late to be
    /// refined, an older one that was may prove more, and those proofs are then dropped.
    fn claims(&mut self) -> Result<(Claims, Refinement)> {
        let (lines, cx) = (self.lines(), &self.clock.finishing);
        let found = self.settled.borrow().as_ref().map(|(_, found)| found.clone());
        let claims = |count: usize, refinement: Refinement| {
            let claims =
                self.checker.claims(&lines[..count], found.as_ref(), None, refinement, cx)?;
            Ok(self.checker.worth_stating(claims, None))
        };
        let (unrefined, refinement) = (claims(lines.len(), Refinement::Off)?, self.refinement());
        for count in (1..=lines.len()).rev() {
            let Some(refined) = unless_cancelled(claims(count, refinement).map(Some))? else {
                continue;
            };
            let epsilon = |claims: &Claims| claims.bound.epsilon.unwrap_or(1.0);
            if count == lines.len() || epsilon(&refined) < epsilon(&unrefined) {
                self.proofs.truncate(count);
                return Ok((refined, refinement));
            }
        }
        Ok((unrefined, Refinement::Off))
    }

    fn by_slack(&self, claims: &Claims) -> Result<Vec<SlackPoint>> {
        let (checker, lines) = (self.checker, self.lines());
        let own = claims.kept.as_ref().unwrap_or(&claims.bound);
        let k = checker.instance.volumes.len();
        let columns = checker.instance.problem().points().map_or(0, |points| points.ncols());
        let is_quick = self.rows() * k <= QUICK_REFINEMENT.0 && k * columns <= QUICK_REFINEMENT.1;
        let refines = is_quick && self.settings.refine && !self.account.stopped_early;
        let refinement = if refines { Refinement::Linear } else { Refinement::Off };
        let point = |share: f64| {
            let slack = share * checker.kept_loss.abs();
            let bound = self.bound(checker.gap(&lines, slack), slack, refinement)?;
            let epsilon = checker.with_overlap(bound, &lines, slack).epsilon;
            let known = own.epsilon.filter(|_| slack <= checker.slack);
            let epsilon = epsilon.into_iter().chain(known).reduce(f64::min);
            Ok(SlackPoint { share, epsilon: epsilon.filter(|&own| checker.is_guarantee(own)) })
        };
        SLACK_SHARES.into_iter().map(point).collect()
    }

    pub(super) fn finish(mut self) -> Result<Found> {
        let (claims, refinement) = self.claims()?;
        let (checker, lines) = (self.checker, self.lines());
        self.account.stopped_early |= !claims.bound.optimal && self.clock.has_run_out();
        if claims.bound.optimal {
            self.account.movable = Some(Vec::new());
        } else if let Some(gap) = claims.bound.gap {
            let refined = checker.refined(gap, checker.slack, refinement, &self.clock.finishing)?;
            // A smaller bound from the overlap is for another matching of the clusters.
            let refined = refined.filter(|refined| Some(refined.moved) == claims.bound.moved);
            self.account.movable =
                refined.map(|refined| refined.movable.iter().map(|&row| row as usize).collect());
        }
        self.account.by_slack = self.by_slack(&claims)?;
        // Of the gap's witnesses, only the best at each slack claimed is stored.
        let best =
            |line: &Line, slack: f64| checker.gap(&[*line], slack) == checker.gap(&lines, slack);
        let needed = |(witness, line): &(Witness, Line)| {
            witness.target != Target::Clustering
                || best(line, checker.slack)
                || best(line, checker.extended_slack)
        };
        let witnesses = self.proofs.into_iter().filter(needed).map(|proof| proof.0).collect();
        let is_used = claims.bound.optimal || claims.settled.is_some();
        let settled = self.settled.into_inner().filter(|_| is_used).map(|(proof, _)| proof);
        Ok(Found { claims, proof: (witnesses, settled, refinement), account: self.account })
    }
}
