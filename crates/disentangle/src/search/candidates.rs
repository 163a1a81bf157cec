//! Whole tables, put together from still sets with independent directions.

use std::collections::HashSet;

use levelset_core::stats::median;
use levelset_core::{Context, Event, Matrix, Result, Seed};
use ndarray::s;

use super::prior::{Prior, Table, weakens};
use super::stillness::{Jacobians, Members, Pool, Stillness, orthonormalise};
use crate::table::{Depends, FactorSet};

/// Climbs from random sets, in a table with names and in one without.
const RANDOM_STARTS: (usize, usize) = (60, 400);
/// Climbs from each column's given zeros with random others.
const COLUMN_STARTS: usize = 24;
/// The most wrong zeros of one column that are looked for.
const SHED: usize = 3;
/// The shares of movement that a claim is worth. Each gives candidates.
const TOLERANCES: [f64; 3] = [0.0016, 0.0048, 0.0005];
/// Sets that are considered for a named column, and for each column of a table without names.
const CHOICES: (usize, usize) = (4, 6);
/// Partial tables that are carried from one column to the next.
const BEAM: usize = 24;
/// The least median sine between a column's direction and those of the other columns.
const INDEPENDENT: f64 = 0.15;
/// A column with a smaller sine to the present one is no alternative to it, but differs in doubtful cells.
const DIFFERENT: f64 = 0.15;
/// An alternative may be worth so many claims less than the present column.
const NEARLY_AS_GOOD: f64 = 2.5;

/// The still sets that were found, and how to make tables of them.
pub(super) struct Candidates<'a> {
    prior: &'a Prior,
    jacobians: Jacobians,
    pool: Pool,
    /// The factors that are not held.
    moving: FactorSet,
}

/// A set that could be the zeros of a column.
#[derive(Clone, Copy)]
struct Choice<'a> {
    worth: f64,
    zeros: &'a Members,
    stillness: &'a Stillness,
}

/// A table with some of its columns chosen.
#[derive(Clone)]
struct Partial {
    table: Table,
    span: Span,
    worth: f64,
    /// The place of the first choice that is left, where the columns share one list.
    next: usize,
}

/// For each point, orthonormal directions.
#[derive(Clone)]
struct Span(Vec<Vec<f64>>);

impl Span {
    /// The span with the directions of `stillness` too, and the median of their least sine to it.
    fn with(&self, stillness: &Stillness, variables: usize) -> (Self, f64) {
        let mut span = self.clone();
        let sines = span.0.iter_mut().zip(&stillness.directions).map(|(own, directions)| {
            let first = own.len() / variables;
            own.extend(directions);
            orthonormalise(own, variables, first)
        });
        let sine = median(Vec::from_iter(sines));
        (span, sine)
    }
}

fn zeros_of(table: &[FactorSet], k: usize) -> Members {
    table.iter().map(|row| !row.contains(k)).collect()
}

fn with_zeros(mut table: Table, k: usize, zeros: &[bool]) -> Table {
    for (row, &is_zero) in table.iter_mut().zip(zeros) {
        *row = if is_zero { row.without(k) } else { row.with(k) };
    }
    table
}

impl<'a> Candidates<'a> {
    pub(super) fn explore(
        prior: &'a Prior,
        jacobians: Jacobians,
        moving: FactorSet,
        seed: Seed,
        cx: &Context,
    ) -> Result<Self> {
        let (mut pool, mut random, count) = (Pool::default(), seed.random(), prior.outputs.len());
        // Adds random outputs until `set` has the rank that leaves `dimension` directions, and `extra` more.
        let mut filled =
            |mut set: Members, allowed: &[bool], dimension: usize, mut extra: usize| {
                let rank = |set: &[bool]| {
                    (0..count).filter(|&i| set[i]).map(|i| prior.outputs[i].rank).sum::<usize>()
                };
                for i in random.distinct(count, count).into_iter().filter(|&i| allowed[i]) {
                    if rank(&set) + dimension >= jacobians.variables() && !set[i] {
                        let Some(fewer) = extra.checked_sub(1) else { break };
                        extra = fewer;
                    }
                    set[i] = true;
                }
                set
            };
        for (done, k) in moving.iter().enumerate() {
            cx.step(Event::new("looking for the table's zeros", done, moving.len()))?;
            let cells = Vec::from_iter(prior.outputs.iter().map(|output| output.given.get(k)));
            let allowed = Vec::from_iter(cells.iter().map(|&cell| cell != Depends::Yes));
            let (mut given, dimension) = (
                Vec::from_iter(cells.iter().map(|&cell| cell == Depends::No)),
                prior.dimensions[k],
            );
            pool.climb(&jacobians, given.clone(), dimension, &allowed);
            for start in 0..COLUMN_STARTS {
                pool.climb(
                    &jacobians,
                    filled(given.clone(), &allowed, dimension, start % 3),
                    dimension,
                    &allowed,
                );
            }
            for _ in (0..SHED).filter(|_| !prior.holds) {
                let Some(rest) = Pool::shed(&jacobians, &given, dimension) else { break };
                pool.climb(&jacobians, rest.clone(), dimension, &allowed);
                given = rest;
            }
        }
        let mut dimensions = Vec::from_iter(moving.iter().map(|k| prior.dimensions[k]));
        dimensions.sort_unstable();
        dimensions.dedup();
        for dimension in dimensions {
            for _ in 0..if prior.has_names { RANDOM_STARTS.0 } else { RANDOM_STARTS.1 } {
                cx.check_cancelled()?;
                let all = vec![true; count];
                pool.climb(
                    &jacobians,
                    filled(vec![false; count], &all, dimension, 0),
                    dimension,
                    &all,
                );
            }
        }
        Ok(Self { prior, jacobians, pool, moving })
    }

    /// What these `zeros` would be worth in column `k`, in claims.
    fn worth(&self, k: usize, zeros: &[bool], stillness: &Stillness, tolerance: f64) -> f64 {
        let rank = |is_zero: bool| -> f64 {
            let own = self.prior.outputs.iter().zip(zeros).filter(|own| *own.1 == is_zero);
            own.map(|(output, _)| output.rank as f64).sum()
        };
        let claims = rank(true) - (self.jacobians.variables() - self.prior.dimensions[k]) as f64;
        // The more outputs share a factor's movement, the less each has of it.
        let movement =
            stillness.share * (rank(false) / 8.0).max(1.0) / self.prior.dimensions[k] as f64;
        claims.max(0.0) - movement / tolerance - self.prior.cost_of_column(k, |i| zeros[i])
    }

    /// The best sets for column `k` that are worth more than `least`, have different directions, and pass `test`.
    fn choices(
        &self,
        k: usize,
        (tolerance, least): (f64, f64),
        count: usize,
        test: impl Fn(&Stillness) -> bool,
    ) -> Vec<Choice<'_>> {
        let own =
            self.pool.0.iter().filter(|((dimension, _), _)| *dimension == self.prior.dimensions[k]);
        let rated = own.map(|((_, zeros), stillness)| Choice {
            worth: self.worth(k, zeros, stillness, tolerance),
            zeros,
            stillness,
        });
        let mut sets = Vec::from_iter(rated.filter(|set| set.worth > least));
        sets.sort_by(|a, b| b.worth.total_cmp(&a.worth));
        let mut kept: Vec<Choice> = Vec::new();
        for set in sets {
            if kept.len() == count {
                break;
            }
            if kept
                .iter()
                .all(|other| self.jacobians.sine(other.stillness, set.stillness) > DIFFERENT)
                && test(set.stillness)
            {
                kept.push(set);
            }
        }
        kept
    }

    fn no_span(&self) -> Span {
        Span(vec![Vec::new(); self.jacobians.points()])
    }

    /// The best ways to give `base` columns with independent directions, by beam search.
    fn assembled(&self, base: &Table, tolerance: f64) -> Vec<Partial> {
        let has_names = self.prior.has_names;
        let count = if has_names { CHOICES.0 } else { CHOICES.1 * self.moving.len() };
        let mut beam =
            vec![Partial { table: base.clone(), span: self.no_span(), worth: 0.0, next: 0 }];
        let mut choices = Vec::new();
        for (done, k) in self.moving.iter().enumerate() {
            let zeros = zeros_of(base, k);
            let stillness = self.jacobians.stillness(&zeros, self.prior.dimensions[k]);
            let present = self.worth(k, &zeros, &stillness, tolerance).min(0.0) - 1.0;
            if has_names || done == 0 {
                choices = self.choices(k, (tolerance, present), count, |_| true);
            }
            let mut wider = Vec::new();
            for partial in &beam {
                wider.push(Partial { worth: partial.worth + present, ..partial.clone() });
                for (at, choice) in choices.iter().enumerate().skip(partial.next) {
                    let table = with_zeros(partial.table.clone(), k, choice.zeros);
                    let (span, sine) =
                        partial.span.with(choice.stillness, self.jacobians.variables());
                    if sine > INDEPENDENT && self.prior.moves_every_output(&table) {
                        let next = if has_names { 0 } else { at + 1 };
                        wider.push(Partial {
                            table,
                            span,
                            worth: partial.worth + choice.worth + sine.ln(),
                            next,
                        });
                    }
                }
            }
            wider.sort_by(|a, b| b.worth.total_cmp(&a.worth));
            let mut seen = HashSet::new();
            wider.retain(|partial| seen.insert(self.prior.columns(&partial.table)));
            wider.truncate(BEAM);
            beam = wider;
        }
        beam
    }

    /// For each tolerance, so many of the best tables that can be made of `base`.
    pub(super) fn tables(&self, base: &Table, count: usize) -> Vec<Table> {
        let best = TOLERANCES
            .iter()
            .flat_map(|&tolerance| self.assembled(base, tolerance).into_iter().take(count));
        best.map(|partial| self.prior.without_idle_zeros(partial.table)).collect()
    }

    /// Climbs from each column of `table` with one more 0, where its view leaves room for one.
    pub(super) fn explore_around(&mut self, table: &Table) {
        let (structure, all) = (self.prior.structure(table), vec![true; table.len()]);
        for k in self.moving.iter() {
            for i in structure.beyond_view(k, table) {
                let mut zeros = zeros_of(table, k);
                zeros[i] = true;
                if self.prior.cost_of_column(k, |i| zeros[i]).is_finite() {
                    self.pool.climb(&self.jacobians, zeros, self.prior.dimensions[k], &all);
                }
            }
        }
    }

    /// Tables that differ from `table` in one column, the most promising first.
    pub(super) fn swaps(&self, table: &Table) -> Vec<Table> {
        let variables = self.jacobians.variables();
        let present =
            |k: usize| (k, self.jacobians.stillness(&zeros_of(table, k), self.prior.dimensions[k]));
        let present = Vec::from_iter(self.moving.iter().map(present));
        let mut swaps = Vec::new();
        for (k, own) in &present {
            let others = present.iter().filter(|(other, _)| other != k);
            let others =
                others.fold(self.no_span(), |span, (_, other)| span.with(other, variables).0);
            let is_independent = |set: &Stillness| others.with(set, variables).1 > INDEPENDENT;
            for tolerance in TOLERANCES {
                let worth = self.worth(*k, &zeros_of(table, *k), own, tolerance);
                for choice in
                    self.choices(*k, (tolerance, worth - NEARLY_AS_GOOD), CHOICES.0, is_independent)
                {
                    let swapped = with_zeros(table.clone(), *k, choice.zeros);
                    let is_other = choice.worth > worth
                        || self.jacobians.sine(own, choice.stillness) > DIFFERENT;
                    if is_other && self.prior.moves_every_output(&swapped) {
                        let likely =
                            |set: &[bool], stillness| self.worth(*k, set, stillness, TOLERANCES[0]);
                        swaps.push((
                            likely(choice.zeros, choice.stillness)
                                - likely(&zeros_of(table, *k), own),
                            swapped,
                        ));
                    }
                }
            }
        }
        swaps.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut seen = HashSet::new();
        let swaps =
            swaps.into_iter().take(48).map(|(_, table)| self.prior.without_idle_zeros(table));
        // A table that only claims less is reached by single cells.
        swaps.filter(|swap| !weakens(swap, table) && seen.insert(swap.clone())).collect()
    }

    /// The linear map from the free fit's variables to those of `table`, in which each factor's still
    /// directions move that factor alone.
    pub(super) fn rotation(&self, table: &Table, cx: &Context) -> Result<Matrix> {
        let size = self.jacobians.variables();
        let (mut directions, mut first, mut vague) = (Matrix::zeros((size, size)), 0, Vec::new());
        for k in self.moving.iter() {
            let (zeros, dimension) = (zeros_of(table, k), self.prior.dimensions[k]);
            let rank: usize = self
                .prior
                .outputs
                .iter()
                .zip(&zeros)
                .filter(|own| *own.1)
                .map(|own| own.0.rank)
                .sum();
            if rank == 0 {
                vague.extend(first..first + dimension);
            } else {
                let own = self
                    .jacobians
                    .mean_directions(&self.jacobians.stillness(&zeros, dimension), cx)?;
                directions.slice_mut(s![.., first..first + dimension]).assign(&own);
            }
            first += dimension;
        }
        // A factor without zeros takes a direction that the others leave.
        let left = cx.backend().eigh(directions.dot(&directions.t()).view())?.vectors;
        vague
            .into_iter()
            .zip(left.columns())
            .for_each(|(at, own)| directions.column_mut(at).assign(&own));
        let svd = cx.backend().svd(directions.view())?;
        Ok((&svd.v / &svd.values.mapv(|value| value.max(0.05))).dot(&svd.u.t()))
    }
}
