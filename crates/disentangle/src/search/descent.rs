//! From the first candidates to the best table, by changes of single cells and of whole columns.

use levelset_core::{Context, Event, Result};
use rayon::prelude::*;

use super::candidates::Candidates;
use super::prior::Table;
use super::trial::{Bench, Trial};
use crate::latent::{Fit, Places};
use crate::table::FactorSet;

/// Rounds for a table whose factors are new, and for one that starts from those of another table.
const COLD_ROUNDS: usize = 10;
const WARM_ROUNDS: usize = 6;
const MAX_STEPS: usize = 10;
/// Single cells and whole columns that are tried in one step.
const CELLS: usize = 4;
const COLUMNS: usize = 4;
/// A cell is tried if its flip is expected to cost fewer claims than this.
const DOUBTFUL: f64 = 1.0;
/// A table within so many claims of the best is fitted further, since it may not have converged.
const WITHIN_REACH: f64 = 4.0;
/// It is fitted at most so many times more, and only while that gains so many claims.
const FURTHER_FITS: usize = 3;
const CONVERGED: f64 = 0.15;

/// So many claims between two factors without names are chance, if the misfit falls by so much without them.
const BY_CHANCE: (f64, f64) = (2.0, 0.1);

pub(super) struct Descent<'a> {
    pub(super) bench: &'a Bench<'a>,
    pub(super) candidates: Candidates<'a>,
    pub(super) free: &'a Fit,
    /// Every table that was fitted, the best first.
    pub(super) trials: Vec<Trial>,
}

impl Descent<'_> {
    fn cold_start(&self, table: &Table, cx: &Context) -> Result<Places> {
        let z = self.bench.sample.beyond_held(self.free.places.z.view(), cx)?;
        Ok(Places::at(self.candidates.rotation(table, cx)?.dot(&z).t()))
    }

    fn is_new(&self, table: &Table) -> bool {
        let columns = self.bench.prior.columns(table);
        self.trials.iter().all(|trial| self.bench.prior.columns(&trial.table) != columns)
            && self.bench.prior.merit(table).is_finite()
    }

    /// Fits each table from its start, or from its still directions. A table keeps its best fit.
    pub(super) fn fit(
        &mut self,
        mut tables: Vec<(Table, Option<Places>)>,
        cx: &Context,
    ) -> Result<()> {
        let (prior, mut seen) = (self.bench.prior, std::collections::HashSet::new());
        tables.retain(|(table, start)| seen.insert((prior.columns(table), start.is_some())));
        let fitted = tables.into_par_iter().map(|(table, start)| match start {
            Some(start) => self.bench.fit(table, start, WARM_ROUNDS, cx),
            None => self.bench.fit(table.clone(), self.cold_start(&table, cx)?, COLD_ROUNDS, cx),
        });
        self.trials.extend(fitted.collect::<Result<Vec<_>>>()?);
        self.trials.sort_by(|a, b| a.score.total_cmp(&b.score));
        let mut seen = std::collections::HashSet::new();
        self.trials.retain(|trial| seen.insert(prior.columns(&trial.table)));
        Ok(())
    }

    /// The best table with its most doubtful cells flipped: one at a time, and all that should gain at once.
    fn flipped(&self) -> Vec<Table> {
        let best = &self.trials[0];
        let rises = self.bench.flips(best);
        let mut cells = Vec::from_iter(rises.indexed_iter().filter(|(_, rise)| **rise < DOUBTFUL));
        cells.sort_by(|a, b| a.1.total_cmp(b.1));
        let with = |cells: &[(usize, usize)]| {
            let mut table = best.table.clone();
            cells.iter().for_each(|&(i, k)| table[i] = table[i].flipped(k));
            self.bench.prior.without_idle_zeros(table)
        };
        let gaining =
            Vec::from_iter(cells.iter().filter(|(_, rise)| **rise < 0.0).map(|(cell, _)| *cell));
        // One wrong cell spreads misfit over its neighbours, so the clearest flips are also tried by themselves.
        let clearest =
            gaining.iter().copied().filter(|&cell| rises[cell] < 0.3 * rises[gaining[0]]);
        let together = [with(&gaining), with(&Vec::from_iter(clearest))];
        let single = cells
            .iter()
            .take(4 * CELLS)
            .map(|(cell, _)| with(&[*cell]))
            .filter(|table| self.is_new(table));
        single.take(CELLS).chain(together).filter(|table| self.is_new(table)).collect()
    }

    /// The best table, with factors joined into a block where only a few claims part them. Among the
    /// many outputs of a block, some follow one direction of it by chance.
    pub(super) fn with_blocks(&self, cx: &Context) -> Result<Trial> {
        let (mut best, prior) = (self.trials[0].clone(), self.bench.prior);
        let count = prior.factors();
        let joined = |table: &Table, (j, k): (usize, usize)| {
            let alike = |other: usize| {
                (0..count).filter(move |&own| {
                    table.iter().all(|row| row.contains(own) == row.contains(other))
                })
            };
            let block: FactorSet = alike(j).chain(alike(k)).collect();
            let widened =
                table.iter().map(|&row| if (row & block).is_empty() { row } else { row | block });
            let widened = prior.without_idle_zeros(widened.collect());
            let is_block = widened.iter().any(|&row| (row & block).is_empty())
                && widened.iter().all(|&row| (row & block).is_empty() || block.is_within(row));
            (is_block && widened != *table)
                .then(|| (prior.merit(table) - prior.merit(&widened), widened))
        };
        let pairs = (0..count).flat_map(|j| (0..j).map(move |k| (j, k)));
        'joining: loop {
            let mut wider =
                Vec::from_iter(pairs.clone().filter_map(|pair| joined(&best.table, pair)));
            wider.retain(|(lost, _)| *lost <= BY_CHANCE.0);
            wider.sort_by(|a, b| a.0.total_cmp(&b.0));
            wider.dedup();
            for (lost, table) in wider {
                let trial = self.bench.fit(table, best.fit.places.clone(), WARM_ROUNDS, cx)?;
                if lost == 0.0 || trial.excess < best.excess - BY_CHANCE.1 {
                    best = Trial { score: best.score, ..trial };
                    continue 'joining;
                }
            }
            return Ok(best);
        }
    }

    /// Goes on with so many tables that have other factors than the best and are within reach, while they gain.
    fn converge(&mut self, count: usize, cx: &Context) -> Result<()> {
        let (best, mut going) = (&self.trials[0], Vec::new());
        for trial in
            self.trials[1..].iter().take_while(|trial| trial.score < best.score + WITHIN_REACH)
        {
            if going.len() < count && !self.bench.differing(best, trial, cx)?.is_empty() {
                going.push(trial.clone());
            }
        }
        for _ in 0..FURTHER_FITS {
            self.fit(
                going
                    .iter()
                    .map(|trial| (trial.table.clone(), Some(trial.fit.places.clone())))
                    .collect(),
                cx,
            )?;
            let gaining = |old: &Trial| {
                let new = self.trials.iter().find(|new| new.table == old.table)?;
                let gain = old.score - new.score;
                (gain > CONVERGED && new.score - 3.0 * gain < self.trials[0].score + 1.0)
                    .then(|| new.clone())
            };
            going = going.iter().filter_map(gaining).collect();
        }
        Ok(())
    }

    /// Changes the best table until nothing near it is better.
    pub(super) fn descend(&mut self, cx: &Context) -> Result<()> {
        for step in 0..MAX_STEPS {
            cx.step(Event::new("comparing tables", step, MAX_STEPS))?;
            let (before, start) = (self.trials[0].table.clone(), self.trials[0].fit.places.clone());
            // The best table goes on as far as its neighbours do, or they would win by their further rounds.
            let flipped = self.flipped().into_iter().chain([before.clone()]);
            self.fit(flipped.map(|table| (table, Some(start.clone()))).collect(), cx)?;
            if self.trials[0].table != before {
                continue;
            }
            self.candidates.explore_around(&before);
            let columns = if self.bench.prior.has_names { COLUMNS } else { 3 * COLUMNS };
            let swaps =
                self.candidates.swaps(&before).into_iter().filter(|table| self.is_new(table));
            let swaps = Vec::from_iter(swaps.take(columns));
            self.fit(swaps.iter().map(|table| (table.clone(), None)).collect(), cx)?;
            self.converge(columns, cx)?;
            if self.trials[0].table == before {
                break;
            }
        }
        Ok(())
    }
}
