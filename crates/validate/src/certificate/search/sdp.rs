//! The tiers that hold n × n matrices: when to stop the SDP, and what to keep of it.

use levelset_check::certificate::{Checker, Line, Witness};
use levelset_core::{Context, Event, Result, Seed, Stop, View};
use levelset_optim::Lobpcg;

use super::admm::{Admm, aside};
use super::best::{Best, SPARE};
use super::dual::{Dual, Entries, Setting};
use super::{Clock, maximise, unless_cancelled};

/// Iterations before triangles join, if they are to.
const PLAIN_ITERATIONS: usize = 30;
/// Iterations between looks from then on, since each also steers v.
const STEERING_ITERATIONS: usize = 20;
/// With triangles, ρ starts from this times v times the loss per cluster.
const PENALTY: f64 = 11.0;

pub(super) struct Sdp<'a> {
    pub(super) checker: &'a Checker<'a>,
    pub(super) setting: Setting<'a>,
    /// The size of L.
    pub(super) scale: f64,
    pub(super) tolerance: f64,
    pub(super) max_iterations: usize,
    /// The most effort, with that of the proof.
    pub(super) effort: f64,
    pub(super) uses_triangles: bool,
    pub(super) stage: &'a str,
    pub(super) seed: Seed,
}

pub(super) struct Outcome {
    pub(super) proof: Option<(Witness, Line)>,
    pub(super) stop: Stop,
    pub(super) iterations: usize,
    pub(super) used_triangles: bool,
}

/// About the seconds that it takes to complete multipliers on so many `rows` to a witness, and to check it.
pub(super) fn proof_effort(rows: usize, clusters: usize) -> f64 {
    let n = rows as f64;
    n * n * (1e-7 + 6e-9 * (clusters + SPARE) as f64 + 1.2e-11 * n)
}

/// About two thirds of the norm of L, by power iteration.
pub(super) fn size_of_loss(setting: Setting, seed: Seed, cx: &Context) -> Result<f64> {
    let mut x = seed.random().normal_matrix(setting.instance.roots.len(), 1);
    let mut length = 0.0;
    for _ in 0..20 {
        x = setting.instance.problem().apply(x.view(), cx)?;
        length = x.pow2().sum().sqrt();
        x /= length.max(f64::MIN_POSITIVE);
    }
    Ok(if length > 0.0 { length / 1.5 } else { 1.0 })
}

impl Sdp<'_> {
    /// The best witness with B = 0.
    pub(super) fn spectral(&self, cx: &Context) -> Result<Option<(Witness, Line)>> {
        let dual = |v: f64| Dual {
            setting: self.setting,
            v,
            b: None,
            aside: aside(self.setting, v * self.scale),
            is_rough: false,
        };
        let solver = Lobpcg::default().with_tolerance(1e-5).with_max_iterations(60);
        let mut warm = Setting::indicators(self.setting.instance);
        let bound = |v: f64| {
            let estimate = dual(v).estimate(warm.view(), &solver, cx)?;
            warm = estimate.pairs.vectors;
            Ok(estimate.bound)
        };
        let (v, _) = maximise(bound, 0.1 / self.scale, 1e4 / self.scale, 12)?;
        dual(v).prove(self.checker, warm.view(), cx)
    }

    /// Why to stop, given the best bound at each look so far, with its iteration.
    fn verdict(&self, admm: &Admm, history: &[(usize, f64)]) -> Option<Stop> {
        let ((useless, perfect), &(now, best)) = (self.setting.useful_range(), history.last()?);
        let gained_since = |iteration: usize| {
            let before = history.iter().rfind(|look| look.0 <= iteration);
            before.map_or(f64::INFINITY, |look| best - look.1)
        };
        if best >= perfect - self.tolerance {
            return Some(Stop::Converged);
        }
        if admm.has_triangles() {
            // New triangles keep coming, so only the bound's own progress tells. At zero slack it has plateaus while v
            // grows, which are waited out where steps are cheap.
            let longest = if self.checker.slack == 0.0 { 600.0 } else { 120.0 };
            let patience = (5e7 / (self.setting.instance.roots.len() as f64).powi(2))
                .clamp(120.0, longest) as usize;
            let gained = gained_since((2 * now / 3).min(now.saturating_sub(patience)));
            let is_slow = gained <= self.tolerance.max(0.02 * (perfect - best));
            return (is_slow || best + 4.0 * gained < useless).then_some(Stop::Stalled);
        }
        // X is nearly feasible, and B's charge estimates what making it so would cost.
        let (objective, charge) = admm.primal;
        let distance = (objective + charge - best).abs().max(charge);
        if self.uses_triangles {
            None
        } else if distance.max(gained_since(now - 1)) <= self.tolerance {
            Some(Stop::Converged)
        } else {
            let hopeless = objective + 4.0 * charge < useless - 0.05
                && objective + charge - best < 0.3 * (useless - best);
            hopeless.then_some(Stop::Stalled)
        }
    }

    /// Runs ADMM from `v` and `u`, and proves the best multipliers seen. It ends early with a proof that `suffices`,
    /// which it seeks once an estimate is `promising`.
    pub(super) fn solve(
        &self,
        (v, u): (f64, Option<View>),
        clock: &Clock,
        mut promising: impl FnMut(f64) -> Result<bool>,
        suffices: impl Fn(Line) -> Result<bool>,
    ) -> Result<Outcome> {
        let (cx, instance) = (&clock.finishing, self.setting.instance);
        let mut admm = Admm::new(self.setting, self.scale, v, u, self.seed, cx)?;
        let (n, k) = (instance.partition.len(), instance.volumes.len());
        let (for_proof, floor) = (proof_effort(n, k), clock.effort_left() - self.effort);
        let prove = |admm: &Admm, best: &Best| {
            clock.spend(for_proof);
            unless_cancelled(admm.dual(&best.entries, best.v).prove(
                self.checker,
                best.warm.view(),
                cx,
            ))
        };
        let mut best = Best::none(n);
        let (mut history, mut next_look, mut proof) = (Vec::new(), 10, None);
        let stop = loop {
            if self.uses_triangles && admm.iterations == PLAIN_ITERATIONS {
                let penalty = PENALTY * self.checker.kept_loss.abs() / k as f64;
                admm.add_triangles(penalty.max(1e-3 * self.scale));
            }
            admm.step(cx)?;
            clock.spend(std::mem::take(&mut admm.seconds));
            let event = Event::new(self.stage, admm.iterations, self.max_iterations);
            cx.step(event.with_residual(self.setting.useful_range().1 - best.bound))?;
            // A bound that is far from any use at half time leaves the rest to the fallbacks.
            let is_far = best.bound < self.setting.useful_range().0 - 0.5;
            let floor = floor + if is_far { self.effort / 2.0 } else { 0.0 };
            let is_spent = admm.iterations >= self.max_iterations
                || clock.effort_left() < floor.max(0.0) + for_proof;
            let limit = match clock.has_time_for(for_proof) {
                true => is_spent.then_some(Stop::IterationLimit),
                false => Some(Stop::TimeLimit),
            };
            if limit.is_none() && admm.iterations < next_look {
                continue;
            }
            // A look costs several steps, so looks grow rarer.
            next_look += if admm.has_triangles() {
                STEERING_ITERATIONS
            } else {
                (admm.iterations / 60 + 1) * 10
            };
            let bound = best.improve(&mut admm, self.seed.split(history.len()), cx)?;
            admm.steer(bound);
            clock.spend(for_proof / 20.0);
            history.push((admm.iterations, best.bound));
            if let Some(stop) = self.verdict(&admm, &history).or(limit) {
                break stop;
            }
            if promising(best.bound)? {
                proof = prove(&admm, &best)?;
                if proof.as_ref().map_or(Ok(false), |proof| suffices(proof.1))? {
                    break Stop::Converged;
                }
                proof = None;
            }
        };
        admm.entries = Entries::default();
        if proof.is_none() {
            proof = prove(&admm, &best)?;
        }
        let (iterations, used_triangles) = (admm.iterations, best.entries.triangles.len() > 0);
        Ok(Outcome { proof, stop, iterations, used_triangles })
    }
}
