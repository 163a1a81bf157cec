//! The order of the tiers, and what is tried when there is no guarantee.

use levelset_check::certificate::{Checker, Form, Line, MAX_DENSE, Target, Witness, spaces};
use levelset_core::{Context, Error, Event, Result, Stop};

use super::affine::Affine;
use super::dual::Setting;
use super::sdp::{Outcome, Sdp, size_of_loss};
use super::{Certifier, Clock, SlackPoint, Tier, TierResult, co_membership, maximise};
use crate::certificate::{Claims, Space};

/// T, its best copy, B's triangle and the checker's: bytes per n², with room to spare.
const DENSE_BYTES: f64 = 12.0;
/// Steps of L-BFGS at each temperature, and fewer where the SDP would soon overtake them.
pub(super) const AFFINE_STEPS: (usize, usize) = (60, 20);
const SLACK_SHARES: [f64; 8] = [0.0, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1];
/// With more moves than this, ε at other slacks is not refined.
const QUICK_REFINEMENT: usize = 20_000;

#[derive(Default)]
pub(super) struct Account {
    pub(super) tiers: Vec<TierResult>,
    pub(super) movable: Option<Vec<usize>>,
    pub(super) by_slack: Vec<SlackPoint>,
    pub(super) stopped_early: bool,
    pub(super) notes: Vec<String>,
}

pub(super) struct Found {
    pub(super) claims: Claims,
    pub(super) witnesses: Vec<Witness>,
    pub(super) account: Account,
}

struct Search<'a> {
    settings: &'a Certifier,
    checker: &'a Checker<'a>,
    clock: &'a Clock,
    affine: Option<Affine<'a>>,
    proofs: Vec<(Witness, Line)>,
    account: Account,
    cx: &'a Context,
    /// The same, deaf to cancellation.
    steady: Context,
}

impl Search<'_> {
    fn lines(&self) -> Vec<Line> {
        self.proofs.iter().map(|proof| proof.1).collect()
    }

    fn rows(&self) -> usize {
        self.checker.instance.partition.len()
    }

    fn fits_dense(&self) -> bool {
        DENSE_BYTES * (self.rows() as f64).powi(2) <= self.settings.memory_limit
            && self.rows() <= MAX_DENSE
    }

    fn runs_sdp(&self) -> bool {
        self.settings.max_tier >= Tier::Sdp && self.fits_dense()
    }

    /// Whether to stop here. If it is the clock that says so, that is recorded.
    fn out_of_time(&mut self) -> bool {
        self.account.stopped_early |= self.clock.has_run_out(self.cx);
        self.account.stopped_early
    }

    fn epsilon(&self, slack: f64) -> Result<Option<f64>> {
        Ok(self
            .checker
            .bound(
                self.checker.gap(&self.lines(), slack),
                slack,
                self.settings.refine,
                &self.steady,
            )?
            .epsilon)
    }

    fn checked(&self, witness: Option<Witness>) -> Result<Option<(Witness, Line)>> {
        let Some(witness) = witness else { return Ok(None) };
        Ok(self.checker.line(&witness, &self.steady)?.map(|line| (witness, line)))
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
            let epsilon = |refine: bool| {
                self.checker
                    .bound(Some(gap), slack, refine, &self.steady)
                    .map(|bound| bound.epsilon)
            };
            let (stop, iterations) = run.unzip();
            let result = TierResult {
                tier,
                gap,
                epsilon: epsilon(false)?,
                refined_epsilon: epsilon(self.settings.refine)?,
                stop,
                iterations,
            };
            self.account.tiers.push(result);
        }
        Ok(())
    }

    fn sdp<'b>(&'b self, target: Target, slack: f64, stage: &'b str) -> Result<Sdp<'b>> {
        let Certifier { seed, tolerance, max_iterations, .. } = *self.settings;
        let setting = Setting::new(&self.checker.instance, target, slack, &self.steady)?;
        let scale = match self.checker.instance.problem().points() {
            Some(points) => points.pow2().sum().max(f64::MIN_POSITIVE),
            None => size_of_loss(setting, seed, &self.steady)?,
        };
        // Small problems can afford a closer look, and the fallbacks need less.
        let tolerance = match self.rows() {
            ..=50 => 0.1 * tolerance,
            51..=200 => 0.4 * tolerance,
            _ => tolerance,
        };
        let (tolerance, max_iterations) = match target {
            Target::Clustering => (tolerance, max_iterations),
            _ => (
                tolerance.max(2e-3),
                max_iterations.min(((1e9 / (self.rows() as f64).powi(2)) as usize).clamp(100, 600)),
            ),
        };
        Ok(Sdp { checker: self.checker, setting, scale, tolerance, max_iterations, stage, seed })
    }

    /// The SDP, from the latest affine witness for the gap if there is one.
    fn solve(&self, target: Target, slack: f64, stage: &str) -> Result<Outcome> {
        let sdp = self.sdp(target, slack, stage)?;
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
        let mut tried = 1.0;
        // Once refinement would leave no move, a smaller gap proves nothing more.
        let enough = |bound: f64| {
            let gap = (clusters - bound) * 1.01 + 1e-4;
            if target != Target::Clustering || !self.settings.refine || gap > 0.97 * tried {
                return Ok(false);
            }
            tried = gap;
            Ok(self.checker.bound(Some(gap), slack, true, &self.cx.silent())?.optimal)
        };
        sdp.solve(v, u.as_ref().map(|u| u.view()), self.clock, enough, self.cx)
    }

    /// Runs the tiers for the gap at `slack`, until no move is left.
    fn bound_gap(&mut self, slack: f64) -> Result<()> {
        let target = Target::Clustering;
        self.cx.step(Event::new("bounding the gap", 0, 1)).ok();
        let spectral = match &self.affine {
            Some(affine) => {
                self.checked(Some(affine.proposer.spectral(target, slack, &self.steady)?))?
            }
            None if self.fits_dense() && !self.clock.has_run_out(self.cx) => {
                unless_cancelled(self.sdp(target, slack, "")?.spectral(self.cx))?
            }
            None => None,
        };
        self.keep(Tier::Spectral, slack, spectral, None)?;
        let done = |search: &mut Self, next: Tier| -> Result<bool> {
            Ok(next > search.settings.max_tier
                || (search.settings.refine && search.epsilon(slack)? == Some(0.0))
                || search.out_of_time())
        };
        if self.affine.is_some() && !done(self, Tier::Affine)? {
            let steps = if self.runs_sdp() && self.rows() <= 1000 {
                AFFINE_STEPS.1
            } else {
                AFFINE_STEPS.0
            };
            let witness = self.affine.as_ref().map_or(Ok(None), |affine| {
                unless_cancelled(affine.search(target, slack, steps, self.cx))
            })?;
            self.keep(Tier::Affine, slack, self.checked(witness)?, None)?;
        }
        if done(self, Tier::Sdp)? {
            return Ok(());
        }
        if !self.fits_dense() {
            let needed = DENSE_BYTES * (self.rows() as f64).powi(2) / 1e9;
            let limit = self.settings.memory_limit / 1e9;
            let note = format!(
                "The SDP was skipped: {} rows need {needed:.3} GB, and the memory limit is {limit} GB.",
                self.rows()
            );
            self.account.notes = vec![note];
            return Ok(());
        }
        let Outcome { proof, stop, iterations } = self.solve(target, slack, "solving the SDP")?;
        self.account.stopped_early |= stop == Stop::TimeLimit;
        self.keep(Tier::Sdp, slack, proof, Some((stop, iterations)))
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
        let Outcome { proof, stop, iterations } =
            co_membership::solve(self.checker, self.settings, self.clock, self.cx)?;
        self.account.stopped_early |= stop == Stop::TimeLimit;
        self.keep(Tier::Sdp, self.checker.slack, proof, Some((stop, iterations)))
    }

    /// The one tier of the space Z: the bound is concave in v.
    fn bound_indicators(&mut self) -> Result<()> {
        let (instance, slack) = (&self.checker.instance, self.checker.slack);
        let l = spaces::indicator_loss(instance, &self.steady)?;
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

    /// Bounds the optimal loss, and then each cluster alone.
    fn fall_back(&mut self) -> Result<()> {
        let slack = self.checker.slack;
        if let Some(affine) = &self.affine {
            let searched = self.settings.max_tier >= Tier::Affine
                && !self.runs_sdp()
                && !self.clock.has_run_out(self.cx);
            let better = if searched {
                unless_cancelled(affine.search(Target::Loss, 0.0, AFFINE_STEPS.0, self.cx))?
            } else {
                None
            };
            for witness in
                [Some(affine.proposer.spectral(Target::Loss, 0.0, &self.steady)?), better]
            {
                self.proofs.extend(self.checked(witness)?);
            }
        }
        let clusters = self.checker.instance.single_clusters();
        for target in [Target::Loss].into_iter().chain(clusters.clone().map(Target::Cluster)) {
            if !self.runs_sdp() || self.out_of_time() {
                break;
            }
            let stage = match target {
                Target::Cluster(k) => format!("bounding cluster {} of {}", k + 1, clusters.len()),
                _ => "bounding the optimal loss".to_owned(),
            };
            let outcome = self.solve(target, slack, &stage)?;
            self.account.stopped_early |= outcome.stop == Stop::TimeLimit;
            // A witness takes 2n² bytes, so one that proves nothing is dropped at once.
            let useful = |(_, line): &(Witness, Line)| {
                target == Target::Loss || self.checker.cluster_bounds(&[*line]).next().is_some()
            };
            self.proofs.extend(outcome.proof.filter(useful));
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Found> {
        let (checker, lines, refine) = (self.checker, self.lines(), self.settings.refine);
        let claims = checker.claims(&lines, None, refine, &self.steady)?;
        let own = claims.kept.as_ref().unwrap_or(&claims.bound);
        if claims.bound.optimal {
            self.account.movable = Some(Vec::new());
        } else if let Some(gap) = claims.bound.gap.filter(|_| refine) {
            let refined = checker.refined(gap, checker.slack, &self.steady)?;
            self.account.movable =
                refined.map(|refined| refined.movable.iter().map(|&row| row as usize).collect());
        }
        let quick = refine
            && self.rows() * checker.instance.volumes.len() <= QUICK_REFINEMENT
            && !self.account.stopped_early;
        for share in SLACK_SHARES {
            let slack = share * checker.kept_loss.abs();
            let mut epsilon = checker
                .bound(checker.gap(&lines, slack), slack, quick, &self.steady.silent())?
                .epsilon;
            if slack <= checker.slack {
                epsilon = own.epsilon.into_iter().chain(epsilon).reduce(f64::min);
            }
            self.account.by_slack.push(SlackPoint { share, epsilon });
        }
        // Of the gap's witnesses, only the best at each slack claimed is stored.
        let best =
            |line: &Line, slack: f64| checker.gap(&[*line], slack) == checker.gap(&lines, slack);
        let needed = |(witness, line): &(Witness, Line)| {
            witness.target != Target::Clustering
                || best(line, checker.slack)
                || best(line, checker.extended_slack)
        };
        let witnesses = self.proofs.into_iter().filter(needed).map(|proof| proof.0).collect();
        Ok(Found { claims, witnesses, account: self.account })
    }
}

/// A tier that is cancelled, or breaks down, finds nothing.
fn unless_cancelled<T>(result: Result<Option<T>>) -> Result<Option<T>> {
    match result {
        Err(Error::Cancelled | Error::Numerical(_)) => Ok(None),
        result => result,
    }
}

pub(super) fn search(
    settings: &Certifier,
    checker: &Checker,
    clock: &Clock,
    cx: &Context,
) -> Result<Found> {
    let steady = cx.uncancellable();
    let affine = Affine::new(&checker.instance, settings.seed, &steady)?;
    let mut search = Search {
        settings,
        checker,
        clock,
        affine,
        proofs: Vec::new(),
        account: Account::default(),
        cx,
        steady,
    };
    match checker.instance.problem().space() {
        Space::Projection => search.bound_gap(checker.slack)?,
        Space::CoMembership => return search.bound_pairs().and_then(|()| search.finish()),
        Space::Indicator => return search.bound_indicators().and_then(|()| search.finish()),
        space => return Err(Error::input(format!("there is no search in the space {space:?}"))),
    }
    let guaranteed = search.epsilon(checker.slack)?.is_some();
    if guaranteed && checker.extended_slack > checker.slack {
        search.bound_gap(checker.extended_slack)?;
    }
    if !guaranteed && settings.fallbacks {
        search.fall_back()?;
    }
    search.finish()
}
