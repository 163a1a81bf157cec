//! Many descents, of which the best are kept.

use std::time::Instant;

use levelset_core::{Context, Event, Result, Seed, Stop};
use rayon::prelude::*;

use super::descent::has_passed;
use super::seeding::{plus_plus, relocated, sample};
use super::swaps::swapped;
use super::{Descent, Optimum, Settled};
use crate::points::Points;

/// Restarts that run side by side. Those of one round cannot build on each other.
const ROUND: usize = 8;
/// Small data gets this much [`Points::pass_work`] per restart asked for, up to a multiple of them.
const WORK_PER_RESTART: usize = 10_000_000;
const MOST_RESTARTS_PER_ONE: usize = 10;
const SAMPLE_ROWS: usize = 10_000;
const SAMPLE_ROWS_PER_CLUSTER: usize = 100;
/// A sample's loss errs by about 1/√rows, so it cannot rank clusterings closer than this.
const SAMPLING_ERROR: f64 = 0.02;
/// The passes after which the starts on a sample are ranked. Only the best few go on.
const HEAT_PASSES: usize = 6;
/// Optima of a sample that are tried on all rows, and the passes that each gets.
const FINALISTS: usize = 3;
const TRIAL_PASSES: usize = 6;
/// Rounds of merging and splitting. Each makes all the swaps that share no cluster.
const SWAP_ROUNDS: usize = 10;

/// A search for `k` clusters of at least as many points.
#[derive(Clone, Copy)]
pub(crate) struct Restarts<'a> {
    pub points: &'a Points<'a>,
    pub k: usize,
    pub max_passes: usize,
    pub seed: Seed,
    /// No pass begins after it, and no start but the first.
    pub deadline: Option<Instant>,
}

impl<'a> Restarts<'a> {
    /// The lowest optimum from at least `n_init` starts.
    pub fn best(&self, n_init: usize, cx: &Context) -> Result<Settled> {
        let Some(sample) = self.sample(cx)? else {
            let work = WORK_PER_RESTART.saturating_mul(n_init) / self.points.pass_work(self.k);
            let count = work.clamp(n_init, n_init.saturating_mul(MOST_RESTARTS_PER_ONE));
            let lowest = self.lowest(n_init.max(count / 2), count, 1, cx)?.swap_remove(0);
            let Optimum { labels, passes, stop, .. } = self.after_swaps(lowest, cx)?;
            return Ok(Settled { labels, passes, stop });
        };
        let on_sample = Restarts { points: &sample, ..*self };
        let heats = Restarts { max_passes: HEAT_PASSES.min(self.max_passes), ..on_sample };
        let leaders = distinct(heats.lowest(n_init, n_init, 4 * FINALISTS, cx)?, 0.0);
        let optima = leaders.into_par_iter().map(|leader| {
            let rest = Descent::from_labels(&sample, leader.labels, self.k);
            on_sample.after_swaps(rest.run_until(self.max_passes, self.deadline, &cx.silent())?, cx)
        });
        let finalists = distinct(optima.collect::<Result<_>>()?, 0.0);
        let (is_contested, mut best) = (finalists.len() > 1, None::<(f64, Descent)>);
        for finalist in finalists {
            let (mut loss, mut trial) = (0.0, Descent::from_centres(self.points, finalist.centres));
            if is_contested {
                trial.advance(TRIAL_PASSES.min(self.max_passes / 2), self.deadline, cx)?;
                loss = trial.loss();
            }
            if best.as_ref().is_none_or(|best| loss < best.0) {
                best = Some((loss, trial));
            }
        }
        let (_, mut best) = best.expect("the lowest optimum is a finalist");
        let stop = best.advance(self.max_passes, self.deadline, cx)?;
        Ok(best.into_settled(stop))
    }

    fn after_swaps(&self, mut best: Optimum, cx: &Context) -> Result<Optimum> {
        for _ in 0..SWAP_ROUNDS {
            let may_go_on = best.stop == Stop::Converged && !has_passed(self.deadline);
            let Some(centres) = may_go_on.then(|| swapped(self.points, &best, self.k)).flatten()
            else {
                break;
            };
            let next = self.descend(centres, &cx.silent())?;
            if next.loss >= best.loss {
                break;
            }
            best = next;
        }
        Ok(best)
    }

    /// The optima of `count` starts, half of which are `centres` with one moved, if it is given.
    ///
    /// Large data yields only a few, whose loss is within the share `excess` of the lowest.
    pub fn varied(
        &self,
        centres: Option<&[f64]>,
        count: usize,
        excess: f64,
        cx: &Context,
    ) -> Result<Vec<Optimum>> {
        let run = |search: Restarts| {
            let start = |index| search.restart(index, centres.filter(|_| index % 2 == 1), cx);
            (0..count).into_par_iter().map(start).collect::<Result<Vec<_>>>()
        };
        let Some(sample) = self.sample(cx)? else { return run(*self) };
        let finalists = distinct(run(Restarts { points: &sample, ..*self })?, excess);
        finalists.into_iter().map(|finalist| self.descend(finalist.centres, cx)).collect()
    }

    fn sample(&self, cx: &Context) -> Result<Option<Points<'a>>> {
        let size = SAMPLE_ROWS.max(SAMPLE_ROWS_PER_CLUSTER * self.k);
        let seed = self.seed.split(0);
        (self.points.len() > 2 * size)
            .then(|| sample(self.points, self.k, size, seed, cx))
            .transpose()
    }

    fn restart(&self, index: usize, around: Option<&[f64]>, cx: &Context) -> Result<Optimum> {
        let seed = self.seed.split(1).split(index);
        let centres = match around {
            Some(centres) => relocated(self.points, centres, seed),
            None => plus_plus(self.points, self.k, seed, cx)?,
        };
        self.descend(centres, &cx.silent())
    }

    /// The `kept` lowest of `count` restarts. After `fresh` ones, they vary the best so far.
    fn lowest(
        &self,
        fresh: usize,
        count: usize,
        kept: usize,
        cx: &Context,
    ) -> Result<Vec<Optimum>> {
        let mut optima: Vec<Optimum> = Vec::new();
        for first in (0..count).step_by(ROUND) {
            let best = optima.first().map(|best| &best.centres[..]);
            let round = (first..count.min(first + ROUND)).into_par_iter();
            let round = round.filter(|&index| index == 0 || !has_passed(self.deadline));
            let round = round.map(|index| self.restart(index, best.filter(|_| index >= fresh), cx));
            optima.extend(round.collect::<Result<Vec<_>>>()?);
            optima.sort_by(|a, b| a.loss.total_cmp(&b.loss));
            optima.truncate(kept);
            let event = Event::new("clustering", count.min(first + ROUND), count);
            cx.step(event.with_residual(optima[0].loss))?;
        }
        Ok(optima)
    }

    fn descend(&self, centres: Vec<f64>, cx: &Context) -> Result<Optimum> {
        Descent::from_centres(self.points, centres).run_until(self.max_passes, self.deadline, cx)
    }
}

/// The lowest few `optima` of a sample that differ from each other.
fn distinct(mut optima: Vec<Optimum>, excess: f64) -> Vec<Optimum> {
    optima.sort_by(|a, b| a.loss.total_cmp(&b.loss));
    let mut chosen: Vec<Optimum> = Vec::new();
    for optimum in optima {
        let ratio = 1.0 + excess + SAMPLING_ERROR;
        if chosen.len() == FINALISTS
            || chosen.first().is_some_and(|best| optimum.loss > best.loss * ratio)
        {
            break;
        }
        if !chosen.iter().any(|other| alike(&other.labels, &optimum.labels)) {
            chosen.push(optimum);
        }
    }
    chosen
}

/// Whether every cluster of `a` has nineteen twentieths of its points, but for a stray one, in one cluster of `b`.
fn alike(a: &[u32], b: &[u32]) -> bool {
    let k = a.iter().max().map_or(0, |&last| last as usize + 1);
    // Boyer and Moore's vote leaves each cluster with the label of its majority, if it has one.
    let mut leads = vec![(0, 0_usize); k];
    for (&a, &b) in a.iter().zip(b) {
        let (label, lead) = &mut leads[a as usize];
        *label = if *lead == 0 { b } else { *label };
        *lead = if *label == b { *lead + 1 } else { *lead - 1 };
    }
    let mut counts = vec![(0_usize, 0_usize); k];
    for (&a, &b) in a.iter().zip(b) {
        let (all, astray) = &mut counts[a as usize];
        (*all, *astray) = (*all + 1, *astray + usize::from(leads[a as usize].0 != b));
    }
    counts.into_iter().all(|(all, astray)| astray <= 1 + all / 20)
}
