//! Many descents, of which the best are kept.

use std::time::Instant;

use levelset_core::{Context, Event, Result, Seed};
use rayon::prelude::*;

use super::descent::has_passed;
use super::seeding::{plus_plus, relocated, sample};
use super::{Descent, Optimum};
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
/// Optima of a sample that are tried on all rows, and the passes that each gets.
const FINALISTS: usize = 3;
const TRIAL_PASSES: usize = 10;

/// A search for `k` clusters of at least as many points.
#[derive(Clone, Copy)]
pub(crate) struct Restarts<'a> {
    pub points: &'a Points,
    pub k: usize,
    pub max_passes: usize,
    pub seed: Seed,
    /// No pass begins after it, and no start but the first.
    pub deadline: Option<Instant>,
}

impl Restarts<'_> {
    /// The lowest optimum from at least `n_init` starts.
    pub fn best(&self, n_init: usize, cx: &Context) -> Result<Optimum> {
        let Some(sample) = self.sample(cx)? else {
            let work = WORK_PER_RESTART.saturating_mul(n_init) / self.points.pass_work(self.k);
            let count = work.clamp(n_init, n_init.saturating_mul(MOST_RESTARTS_PER_ONE));
            return Ok(self.lowest(n_init.max(count / 2), count, 1, cx)?.swap_remove(0));
        };
        let on_sample = Restarts { points: &sample, ..*self };
        let optima = on_sample.lowest(n_init, n_init, 4 * FINALISTS, cx)?;
        let mut finalists = self.finalists(optima, 0.0);
        if let [only] = &mut finalists[..] {
            return Descent::from_centres(self.points, std::mem::take(only)).run_until(
                self.max_passes,
                self.deadline,
                cx,
            );
        }
        let trials = self.descend(finalists, TRIAL_PASSES.min(self.max_passes), cx)?;
        let best = trials.into_iter().min_by(|a, b| a.loss.total_cmp(&b.loss));
        let best = best.expect("the lowest optimum is a finalist");
        let rest = Descent::from_labels(self.points, best.labels, self.k);
        let last = rest.run_until(self.max_passes - best.passes, self.deadline, cx)?;
        Ok(Optimum { passes: best.passes + last.passes, ..last })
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
        let finalists = self.finalists(run(Restarts { points: &sample, ..*self })?, excess);
        self.descend(finalists, self.max_passes, cx)
    }

    fn sample(&self, cx: &Context) -> Result<Option<Points>> {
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
        Descent::from_centres(self.points, centres).run_until(
            self.max_passes,
            self.deadline,
            &cx.silent(),
        )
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

    /// The centres of the lowest few `optima` of a sample that differ from each other.
    fn finalists(&self, mut optima: Vec<Optimum>, excess: f64) -> Vec<Vec<f64>> {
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
        chosen.into_iter().map(|optimum| optimum.centres).collect()
    }

    fn descend(&self, starts: Vec<Vec<f64>>, passes: usize, cx: &Context) -> Result<Vec<Optimum>> {
        let run = |centres| {
            Descent::from_centres(self.points, centres).run_until(passes, self.deadline, cx)
        };
        starts.into_iter().map(run).collect()
    }
}

/// Whether every cluster of `a` has nineteen twentieths of its points in one cluster of `b`.
fn alike(a: &[u32], b: &[u32]) -> bool {
    let mut pairs: Vec<_> = a.iter().zip(b).collect();
    pairs.sort_unstable();
    pairs.chunk_by(|p, q| p.0 == q.0).all(|cluster| {
        cluster.chunk_by(|p, q| p == q).any(|part| 20 * part.len() >= 19 * cluster.len())
    })
}
