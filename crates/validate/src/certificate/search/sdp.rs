//! The tiers that hold n × n matrices: when to stop the SDP, and what to keep of it.

use levelset_check::certificate::{Checker, Line, Witness};
use levelset_core::{Context, Error, Event, Result, Seed, Stop, View};
use levelset_optim::Lobpcg;

use super::admm::{Admm, aside};
use super::dual::{Dual, Setting};
use super::{Clock, maximise};

pub(super) struct Sdp<'a> {
    pub(super) checker: &'a Checker<'a>,
    pub(super) setting: Setting<'a>,
    /// The size of L.
    pub(super) scale: f64,
    pub(super) tolerance: f64,
    pub(super) max_iterations: usize,
    pub(super) stage: &'a str,
    pub(super) seed: Seed,
}

pub(super) struct Outcome {
    pub(super) proof: Option<(Witness, Line)>,
    pub(super) stop: Stop,
    pub(super) iterations: usize,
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
        };
        let solver = Lobpcg::default().with_tolerance(1e-5).with_max_iterations(60);
        let mut warm = Setting::indicators(self.setting.instance);
        let bound = |v: f64| {
            let estimate = dual(v).estimate(warm.view(), 0, &solver, cx)?;
            warm = estimate.pairs.vectors;
            Ok(estimate.bound)
        };
        let (v, _) = maximise(bound, 0.1 / self.scale, 1e4 / self.scale, 12)?;
        dual(v).prove(self.checker, warm.view(), cx)
    }

    /// Runs ADMM from `v` and `u`, and proves the best multipliers seen. It ends early when `enough`
    /// accepts a bound, when the clock runs out, or on cancellation, which loses nothing.
    pub(super) fn solve(
        &self,
        v: f64,
        u: Option<View>,
        clock: &Clock,
        mut enough: impl FnMut(f64) -> Result<bool>,
        cx: &Context,
    ) -> Result<Outcome> {
        let quiet = cx.uncancellable();
        let mut admm = Admm::new(self.setting, self.scale, v, u, self.seed, &quiet)?;
        let (rank, (useless, perfect)) = (self.setting.rank(), self.setting.useful_range());
        let mut best = (f64::NEG_INFINITY, admm.t.clone(), admm.multipliers(), admm.basis.clone());
        let (mut stop, mut next_look) = (Stop::IterationLimit, 10);
        while admm.iterations < self.max_iterations && stop == Stop::IterationLimit {
            admm.step(&quiet)?;
            let event = Event::new(self.stage, admm.iterations, self.max_iterations);
            if cx.step(event.with_residual(perfect - best.0)).is_err() || clock.has_run_out(cx) {
                stop = Stop::TimeLimit;
            } else if admm.iterations < next_look.min(self.max_iterations) {
                continue;
            }
            // A look costs several steps, so looks grow rarer.
            next_look += (admm.iterations / 60 + 1) * 10;
            let solver = Lobpcg::default()
                .with_tolerance(1e-4)
                .with_max_iterations(8)
                .with_spare_vectors(admm.basis.ncols().saturating_sub(rank));
            let estimate = admm.dual(&admm.t, admm.multipliers()).estimate(
                admm.basis.view(),
                rank,
                &solver,
                &quiet,
            )?;
            if estimate.bound > best.0 {
                best.1.assign(&admm.t);
                (best.0, best.2, best.3) = (estimate.bound, admm.multipliers(), admm.basis.clone());
            }
            // X is nearly feasible, and B's charge estimates what making it so would cost.
            let (objective, charge) = admm.primal;
            let closed = (objective + charge - best.0).abs().max(charge) <= self.tolerance
                || best.0 >= perfect - self.tolerance;
            let hopeless = objective + 4.0 * charge < useless - 0.05
                && objective + charge - best.0 < 0.3 * (useless - best.0);
            let satisfied = match enough(best.0) {
                Err(Error::Cancelled) => false,
                answer => answer?,
            };
            if stop == Stop::IterationLimit && (closed || hopeless || satisfied) {
                stop = Stop::Converged;
            }
        }
        let (_, t, multipliers, warm) = best;
        admm.t = Default::default();
        Ok(Outcome {
            proof: admm.dual(&t, multipliers).prove(self.checker, warm.view(), &quiet)?,
            stop,
            iterations: admm.iterations,
        })
    }
}
