//! The order of the tiers that bound the gap.

use std::cell::RefCell;

use levelset_check::certificate::{
    Checker, Form, Line, MAX_DENSE, Refinement, SettledProof, Target, Witness, spaces,
};
use levelset_check::{Bound, Settled};
use levelset_core::{Error, Event, Result, Stop};

use super::affine::Affine;
use super::dual::Setting;
use super::finish::{Account, Found};
use super::sdp::{Outcome, Sdp, proof_effort, size_of_loss};
use super::{Certifier, Clock, Tier, TierResult, co_membership, maximise, unless_cancelled};
use crate::certificate::Space;
use crate::network::{PATIENCE, eigengap_witnesses};

/// T, its best copy, B's triangle and the checker's: bytes per n².
const DENSE_BYTES: f64 = 14.0;
/// Steps of L-BFGS at each temperature, and fewer where the SDP would soon overtake them.
pub(super) const AFFINE_STEPS: (usize, usize) = (60, 20);
/// From this K·max(K, d) on, the next tiers are dear enough for the separation to be tried first.
const SEPARATION_ORDER: usize = 100;
/// Up to this many columns the linear tiers are quick in any case.
const WIDE_COLUMNS: usize = 500;
/// Where refinement costs little beside the SDP, it is tried again once the gap has fallen to this share.
const EAGER_RETRY: f64 = 0.92;
/// Elsewhere, to this share.
pub(super) const RETRY: f64 = 0.7;

pub(super) struct Search<'a> {
    pub(super) settings: &'a Certifier,
    pub(super) checker: &'a Checker<'a>,
    pub(super) clock: &'a Clock,
    pub(super) affine: Option<Affine<'a>>,
    pub(super) proofs: Vec<(Witness, Line)>,
    /// A proof about settled rivals, and what it shows.
    pub(super) settled: RefCell<Option<(SettledProof, Settled)>>,
    pub(super) account: Account,
}

impl Search<'_> {
    pub(super) fn lines(&self) -> Vec<Line> {
        self.proofs.iter().map(|proof| proof.1).collect()
    }

    pub(super) fn rows(&self) -> usize {
        self.checker.instance.partition.len()
    }

    fn fits_dense(&self) -> bool {
        DENSE_BYTES * (self.rows() as f64).powi(2) <= self.settings.memory_limit
            && self.rows() <= MAX_DENSE
    }

    pub(super) fn runs_sdp(&self) -> bool {
        self.settings.max_tier >= Tier::Sdp && self.fits_dense()
    }

    pub(super) fn proof_effort(&self) -> f64 {
        proof_effort(self.rows(), self.checker.instance.volumes.len())
    }

    /// Whether there is no time for work of this `effort`, which is then recorded.
    pub(super) fn is_too_late_for(&mut self, effort: f64) -> bool {
        let is_late = !self.clock.has_time_for(effort);
        self.account.stopped_early |= is_late;
        is_late
    }

    pub(super) fn refinement(&self) -> Refinement {
        // With slack, what holds for settled rivals is only a lesser claim.
        match (self.settings.refine, self.checker.slack == 0.0 || self.settings.fallbacks) {
            (false, _) => Refinement::Off,
            (true, false) => Refinement::Linear,
            (true, true) => Refinement::Full,
        }
    }

    /// What follows from `gap`, after as much of the `refinement` as there is time for.
    pub(super) fn bound(
        &self,
        gap: Option<f64>,
        slack: f64,
        refinement: Refinement,
    ) -> Result<Bound> {
        match self.checker.bound(gap, slack, refinement, &self.clock.finishing) {
            Err(Error::Cancelled) => {
                self.checker.bound(gap, slack, Refinement::Off, &self.clock.finishing)
            }
            bound => bound,
        }
    }

    /// What the proofs so far give at `slack`.
    pub(super) fn best_bound(&self, slack: f64) -> Result<Bound> {
        self.bound(self.checker.gap(&self.lines(), slack), slack, self.refinement())
    }

    pub(super) fn checked(&self, witness: Option<Witness>) -> Result<Option<(Witness, Line)>> {
        let Some(witness) = witness else { return Ok(None) };
        let line = unless_cancelled(self.checker.line(&witness, &self.clock.finishing))?;
        Ok(line.map(|line| (witness, line)))
    }

    /// Keeps a proof of the gap, and records it if it is for the slack that was asked for.
    fn keep(
        &mut self,
        tier: Tier,
        slack: f64,
        proof: Option<(Witness, Line)>,
        run: Option<(Stop, usize)>,
    ) -> Result<()> {
        let Some(proof) = proof else { return Ok(()) };
        let gap = self.checker.gap(&[proof.1], slack);
        self.proofs.push(proof);
        if let Some(gap) = gap.filter(|_| slack == self.checker.slack) {
            let epsilon = |refinement: Refinement| -> Result<Option<f64>> {
                let epsilon = self.bound(Some(gap), slack, refinement)?.epsilon;
                Ok(epsilon.filter(|&epsilon| self.checker.is_guarantee(epsilon)))
            };
            let (stop, iterations) = run.unzip();
            let result = TierResult {
                tier,
                gap,
                epsilon: epsilon(Refinement::Off)?,
                refined_epsilon: epsilon(self.refinement())?,
                stop,
                iterations,
            };
            self.account.tiers.push(result);
        }
        Ok(())
    }

    pub(super) fn sdp<'b>(
        &'b self,
        checker: &'b Checker<'b>,
        target: Target,
        slack: f64,
        effort: f64,
        stage: &'b str,
    ) -> Result<Sdp<'b>> {
        let Certifier { seed, tolerance, max_iterations, max_tier, .. } = *self.settings;
        let cx = &self.clock.finishing;
        let setting = Setting::new(&checker.instance, target, slack, cx)?;
        let scale = match self.checker.instance.problem().points() {
            Some(points) => points.pow2().sum().max(f64::MIN_POSITIVE),
            None => size_of_loss(setting, seed, cx)?,
        };
        // Small problems can afford a closer look, and the fallbacks need less.
        let tolerance = match self.rows() {
            ..=50 => 0.1 * tolerance,
            51..=200 => 0.4 * tolerance,
            _ => tolerance,
        };
        let (tolerance, max_iterations) = match target {
            Target::Clustering => (tolerance, max_iterations),
            _ => (tolerance.max(2e-3), max_iterations.min(600)),
        };
        let uses_triangles = max_tier >= Tier::Triangles && target != Target::Loss;
        Ok(Sdp {
            checker,
            setting,
            scale,
            tolerance,
            max_iterations,
            effort,
            uses_triangles,
            stage,
            seed,
        })
    }

    /// The SDP, from the latest affine witness for the gap if there is one. `None` if it is cut off without a proof.
    pub(super) fn solve(
        &mut self,
        target: Target,
        slack: f64,
        effort: f64,
        stage: &str,
    ) -> Result<Option<Outcome>> {
        let outcome = unless_cancelled(self.run_sdp(target, slack, effort, stage).map(Some))?;
        self.account.stopped_early |=
            outcome.as_ref().is_some_and(|own| own.stop == Stop::TimeLimit);
        Ok(outcome)
    }

    fn run_sdp(&self, target: Target, slack: f64, effort: f64, stage: &str) -> Result<Outcome> {
        let sdp = self.sdp(self.checker, target, slack, effort, stage)?;
        let start = self.proofs.iter().rev().find_map(|(witness, _)| match &witness.form {
            Form::Affine { planes }
                if planes.nrows() > 0 && witness.target == Target::Clustering =>
            {
                Some((witness.v, planes))
            }
            _ => None,
        });
        let v = start.map_or(10.0 / sdp.scale, |(v, _)| v.max(2.0 / sdp.scale));
        let u = self
            .affine
            .as_ref()
            .zip(start)
            .map(|(affine, (own, planes))| affine.factors((planes * (v / own).sqrt()).view()));
        let clusters = self.checker.instance.volumes.len() as f64;
        // Settled rivals tell nothing of optimality at any other slack.
        let refinement = if slack == 0.0 { Refinement::Full } else { Refinement::Linear };
        let mut tried = self.checker.gap(&self.lines(), slack).unwrap_or(f64::MAX).min(1.0 / RETRY);
        let mut retry = RETRY;
        // Once refinement would leave no move, a smaller gap proves nothing more.
        let promising = |bound: f64| {
            let gap = (clusters - bound) * 1.05 + 1e-4;
            if target != Target::Clustering || !self.settings.refine || gap > retry * tried {
                return Ok(false);
            }
            tried = gap;
            let cx = self.clock.searching.silent();
            let Some(refined) =
                unless_cancelled(self.checker.refined(gap, slack, refinement, &cx))?
            else {
                return Ok(self.bound(Some(gap), slack, Refinement::Off)?.optimal);
            };
            self.clock.spend(refined.seconds);
            let settled = &refined.settled;
            let is_cheap = 20.0 * refined.seconds.max(0.05) < self.proof_effort();
            retry = if is_cheap && !self.is_worth_merging(settled, slack) {
                EAGER_RETRY
            } else {
                RETRY
            };
            Ok(refined.moved == 0
                || self.checker.settles(settled, slack)
                || self.is_worth_merging(settled, slack))
        };
        let suffices = |line: Line| {
            let gap = self.checker.gap(&[line], slack);
            gap.map_or(Ok(()), |gap| self.merge(gap))?;
            Ok(self.is_settled() || self.bound(gap, slack, self.refinement())?.optimal)
        };
        sdp.solve((v, u.as_ref().map(|u| u.view())), self.clock, promising, suffices)
    }

    /// Whether the tier `next` is not wanted, not needed, or too late.
    fn stops_before(&mut self, next: Tier, slack: f64) -> Result<bool> {
        Ok(next > self.settings.max_tier
            || self.is_settled()
            || (self.settings.refine && self.best_bound(slack)?.optimal)
            || (next > Tier::Spectral && self.is_too_late_for(0.0)))
    }

    fn bound_by_separation(&mut self, slack: f64) -> Result<()> {
        let instance = &self.checker.instance;
        let k = instance.volumes.len();
        let order = instance.problem().points().map_or(0, |points| k * k.max(points.ncols()));
        if order < SEPARATION_ORDER && self.settings.max_tier > Tier::Separation {
            return Ok(());
        }
        let proof = unless_cancelled(self.checker.separation(&self.clock.finishing))?;
        self.keep(Tier::Separation, slack, proof, None)
    }

    fn bound_by_eigengap(&mut self, slack: f64) -> Result<Option<(Witness, Line)>> {
        let Certifier { seed, memory_limit, time_limit, .. } = *self.settings;
        let (instance, cx) = (&self.checker.instance, &self.clock.searching);
        let limits = (PATIENCE.max(time_limit.unwrap_or(0.0)), memory_limit);
        match unless_cancelled(eigengap_witnesses(instance, slack, limits, seed, cx).map(Some))? {
            Some(Ok(witnesses)) => {
                let mut proofs = witnesses.into_iter().map(|witness| self.checked(Some(witness)));
                return proofs.find_map(Result::transpose).transpose();
            }
            Some(Err(reason)) if !self.runs_sdp() => self.account.notes.push(reason),
            _ => {}
        }
        Ok(None)
    }

    /// The best witness with B = 0. A graph too large for that has its eigengap.
    fn spectral(&mut self, slack: f64) -> Result<Option<(Witness, Line)>> {
        let (target, seed) = (Target::Clustering, self.settings.seed);
        let (instance, cx) = (&self.checker.instance, &self.clock.finishing);
        // The linear tiers decompose matrices of the columns' order, which is no saving where the rows are fewer.
        let columns = instance.problem().points().map_or(0, |points| points.ncols());
        let is_wide = columns > self.rows().max(WIDE_COLUMNS) && self.fits_dense();
        let effort = 1.5e-9 * (columns as f64).powi(3);
        if self.affine.is_none() && !is_wide && (effort < 0.1 || !self.is_too_late_for(effort)) {
            self.affine = unless_cancelled(Affine::new(instance, seed, cx))?;
        }
        if let Some(affine) = &self.affine {
            let witness = unless_cancelled(affine.proposer.spectral(target, slack, cx).map(Some))?;
            return self.checked(witness);
        }
        let cx = &self.clock.searching;
        if instance.problem().cut_graph().is_some()
            && !(self.fits_dense() && self.proof_effort() < 1.0)
        {
            return self.bound_by_eigengap(slack);
        }
        if !self.fits_dense() || self.is_too_late_for(self.proof_effort()) {
            return Ok(None);
        }
        self.clock.spend(2.0 * self.proof_effort());
        unless_cancelled(
            self.sdp(self.checker, target, slack, 0.0, "").and_then(|sdp| sdp.spectral(cx)),
        )
    }

    /// Runs the tiers for the gap at `slack`, until no move is left.
    fn bound_gap(&mut self, slack: f64) -> Result<()> {
        let target = Target::Clustering;
        self.clock.searching.step(Event::new("bounding the gap", 0, 1)).ok();
        self.bound_by_separation(slack)?;
        if self.stops_before(Tier::Spectral, slack)? {
            return Ok(());
        }
        let spectral = self.spectral(slack)?;
        self.keep(Tier::Spectral, slack, spectral, None)?;
        if self.affine.is_some() && !self.stops_before(Tier::Affine, slack)? {
            let is_small = self.runs_sdp() && self.rows() <= 1000;
            let steps = if is_small { AFFINE_STEPS.1 } else { AFFINE_STEPS.0 };
            let witness = self.affine.as_ref().map_or(Ok(None), |affine| {
                unless_cancelled(affine.search(target, slack, steps, &self.clock.searching))
            })?;
            self.keep(Tier::Affine, slack, self.checked(witness)?, None)?;
        }
        if self.refinement() == Refinement::Full && !self.stops_before(Tier::Affine, slack)? {
            self.search_boxes()?;
            self.checker.gap(&self.lines(), slack).map_or(Ok(()), |gap| self.merge(gap))?;
        }
        if self.stops_before(Tier::Sdp, slack)? {
            return Ok(());
        }
        if !self.fits_dense() {
            let needed = DENSE_BYTES * (self.rows() as f64).powi(2) / 1e9;
            let limit = self.settings.memory_limit / 1e9;
            let note = format!(
                "The SDP was skipped: {} rows need {needed:.3} GB, and the memory limit is {limit} GB.",
                self.rows()
            );
            self.account.notes.push(note);
            self.account.notes.dedup();
            return Ok(());
        }
        if self.is_too_late_for(1.5 * self.proof_effort()) {
            return Ok(());
        }
        // Another search may follow: for the fallbacks, or at the slack that pays for removed rows.
        let share = if slack < self.checker.extended_slack { 0.5 } else { 0.7 };
        let effort = share * self.clock.effort_left();
        let Some(outcome) = self.solve(target, slack, effort, "solving the SDP")? else {
            return Ok(());
        };
        let tier = if outcome.used_triangles { Tier::Triangles } else { Tier::Sdp };
        self.keep(tier, slack, outcome.proof, Some((outcome.stop, outcome.iterations)))?;
        self.checker.gap(&self.lines(), slack).map_or(Ok(()), |gap| self.merge(gap))
    }

    /// The one tier of the space X̃.
    fn bound_pairs(&mut self) -> Result<()> {
        let (rows, most) = (self.rows(), co_membership::MAX_ROWS);
        let fits = rows <= most
            && co_membership::BYTES * (rows as f64).powi(2) <= self.settings.memory_limit;
        if self.settings.max_tier < Tier::Sdp || !fits {
            self.account.notes.push(format!(
                "Only the SDP can bound this loss, and it was skipped. It takes at most {most} rows, and {} n² bytes.",
                co_membership::BYTES
            ));
            return Ok(());
        }
        let Outcome { proof, stop, iterations, .. } =
            co_membership::solve(self.checker, self.settings, self.clock)?;
        self.account.stopped_early |= stop == Stop::TimeLimit;
        self.keep(Tier::Sdp, self.checker.slack, proof, Some((stop, iterations)))
    }

    /// The one tier of the space Z: the bound is concave in v.
    fn bound_indicators(&mut self) -> Result<()> {
        let (instance, slack) = (&self.checker.instance, self.checker.slack);
        let l = spaces::indicator_loss(instance, &self.clock.finishing.uncancellable())?;
        let size = l.pow2().sum().sqrt().max(1e-200);
        let bound = |v: f64| {
            let (value, allowance) = spaces::indicator(instance, v, l.view());
            Ok(value - allowance - v * slack)
        };
        let (v, _) = maximise(bound, 1e-2 / size, 1e8 / size, 30)?;
        let proof =
            self.checked(Some(Witness { target: Target::Clustering, v, form: Form::Indicator }))?;
        self.keep(Tier::Spectral, slack, proof, None)
    }
}

pub(super) fn search(settings: &Certifier, checker: &Checker, clock: &Clock) -> Result<Found> {
    let (affine, proofs, settled, account) = Default::default();
    let mut search = Search { settings, checker, clock, affine, proofs, settled, account };
    match checker.instance.problem().space() {
        Space::Projection => search.bound_gap(checker.slack)?,
        Space::CoMembership => return search.bound_pairs().and_then(|()| search.finish()),
        Space::Indicator => return search.bound_indicators().and_then(|()| search.finish()),
        space => return Err(Error::input(format!("there is no search in the space {space:?}"))),
    }
    let is_bounded = search.best_bound(checker.slack)?.epsilon.is_some();
    if is_bounded && checker.extended_slack > checker.slack {
        search.bound_gap(checker.extended_slack)?;
    }
    if settings.fallbacks {
        search.fall_back()?;
    }
    search.finish()
}
