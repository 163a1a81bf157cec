//! What speaks for a table before any output is seen: that it claims much, and changes few given cells.
//!
//! The unit is one *claim*: an output beyond the rank of a view, which the rest of that view must predict.

use std::ops::Range;

use crate::table::{Cells, Depends, FactorSet, Structure};

/// The cost of the first changed cell of a column. Each further one costs half as much again, up to a limit
/// above 1, so that no column is rewritten merely to claim more.
const CHANGE: (f64, f64) = (0.45, 1.5);
/// What it costs besides to turn a given 0 into a 1.
const CONTRADICTION: f64 = 0.55;

/// A 0 in an unknown cell is worth so much less once its column has a claim, so that a faint dependence
/// is not taken for none.
const DISCOUNT: f64 = 0.35;

/// What it costs to fill in a row as a model of one factor alone, which the user has named. Those are rare,
/// since they need its labels.
const GAUGE: f64 = 0.35;

/// For each output, the factors that it depends on.
pub(crate) type Table = Vec<FactorSet>;

/// Whether `table` has a 0 only where `other` has one.
pub(super) fn weakens(table: &[FactorSet], other: &[FactorSet]) -> bool {
    table.iter().zip(other).all(|(&row, other)| other.is_within(row))
}

/// An output that takes part in the search.
#[derive(Clone)]
pub(super) struct Output {
    pub(super) measurement: usize,
    /// Its places among the sample's signals.
    pub(super) signals: Range<usize>,
    pub(super) rank: usize,
    pub(super) given: Cells,
    /// Its 1s stay, since they speak for other outputs of the same row too.
    pub(super) keeps_ones: bool,
}

#[derive(Clone)]
pub(super) struct Prior {
    pub(super) outputs: Vec<Output>,
    pub(super) dimensions: Vec<usize>,
    /// No given cell may change.
    pub(super) holds: bool,
    /// The factors have names. Otherwise the order of the columns means nothing.
    pub(super) has_names: bool,
    /// Those names are the user's.
    pub(super) is_users: bool,
}

impl Prior {
    pub(super) fn factors(&self) -> usize {
        self.dimensions.len()
    }

    /// The output behind each row of a [`structure`](Self::structure).
    fn by_rank(&self) -> impl Iterator<Item = usize> {
        (0..self.outputs.len()).flat_map(|i| std::iter::repeat_n(i, self.outputs[i].rank))
    }

    pub(super) fn structure(&self, table: &[FactorSet]) -> Structure {
        Structure::new(&self.dimensions, self.by_rank().map(|i| table[i]).collect())
    }

    /// The given cells that `table` changes.
    pub(super) fn changes(&self, table: &[FactorSet]) -> Table {
        self.outputs.iter().zip(table).map(|(output, &row)| output.given.changed_by(row)).collect()
    }

    /// What tells `table` from other tables.
    pub(super) fn columns(&self, table: &[FactorSet]) -> Vec<Vec<bool>> {
        let column = |k: usize| Vec::from_iter(table.iter().map(|row| row.contains(k)));
        let mut columns = Vec::from_iter((0..self.factors()).map(column));
        if !self.has_names {
            columns.sort_unstable();
        }
        columns
    }

    /// Whether each output has a factor, unless it is noise or was given none.
    pub(super) fn moves_every_output(&self, table: &[FactorSet]) -> bool {
        let needs_none = |output: &Output| output.rank == 0 || output.given.possible().is_empty();
        self.outputs.iter().zip(table).all(|(output, row)| !row.is_empty() || needs_none(output))
    }

    /// The cost of giving column `k` a 0 just where `is_zero` says. It is infinite where that is not allowed.
    pub(super) fn cost_of_column(&self, k: usize, is_zero: impl Fn(usize) -> bool) -> f64 {
        let (mut cost, mut next) = (0.0, CHANGE.0);
        for (i, output) in self.outputs.iter().enumerate() {
            let besides = match (output.given.get(k), is_zero(i)) {
                (Depends::No, false) => CONTRADICTION,
                (Depends::Yes, true) if output.keeps_ones => f64::INFINITY,
                (Depends::Yes, true) => 0.0,
                _ => continue,
            };
            cost += if self.holds { f64::INFINITY } else { (next + besides) * output.rank as f64 };
            next = (1.5 * next).min(CHANGE.1);
        }
        cost
    }

    /// Its claims, less the cost of its changes.
    pub(super) fn merit(&self, table: &[FactorSet]) -> f64 {
        let structure = self.structure(table);
        let of_column = |k: usize| {
            let (claims, is_zero) = (structure.surplus(k), |i: usize| !table[i].contains(k));
            let found = self
                .by_rank()
                .filter(|&i| is_zero(i) && self.outputs[i].given.get(k) == Depends::Unknown);
            let further = found.count().min(claims.saturating_sub(1));
            claims as f64 - DISCOUNT * further as f64 - self.cost_of_column(k, is_zero)
        };
        let is_new_gauge = |(output, row): &(&Output, &FactorSet)| {
            self.is_users
                && output.rank > 0
                && row.len() == 1
                && !(output.given.unknown() - **row).is_empty()
        };
        let gauges = self.outputs.iter().zip(table).filter(is_new_gauge).count();
        (0..self.factors()).map(of_column).sum::<f64>() - GAUGE * gauges as f64
    }

    /// `table` with a 1 for each 0 that was not given, and that no output could contradict.
    pub(super) fn without_idle_zeros(&self, mut table: Table) -> Table {
        let (structure, outputs) = (self.structure(&table), Vec::from_iter(self.by_rank()));
        for k in 0..self.factors() {
            let unchecked = structure.unchecked_zeros(k);
            for i in unchecked.iter().map(|&row| outputs[row]) {
                let is_idle = unchecked.iter().filter(|&&row| outputs[row] == i).count()
                    == self.outputs[i].rank;
                if is_idle && self.outputs[i].given.get(k) != Depends::No {
                    table[i] = table[i].with(k);
                }
            }
        }
        table
    }
}
