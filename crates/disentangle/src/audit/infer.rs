//! Reading the unknown cells of a row off factors that were recovered without them.

use levelset_core::{Context, Result, View};

use super::Judge;
use crate::table::{Cells, Depends, FactorSet};

/// The share of an output's variance that a factor must explain to earn a 1.
pub(super) const PRICE_OF_A_ONE: f64 = 0.02;

impl Judge<'_> {
    /// The row of `measurement` with its unknown cells settled, and its cost: the share of the measurement's
    /// variance that its factors leave, plus a price for each.
    ///
    /// From `guess` on, one cell at a time is flipped while that lowers the cost. The cell of a
    /// factor that was not recovered keeps its guess.
    pub(super) fn infer_row(
        &self,
        measurement: usize,
        guess: FactorSet,
        factors: &[Option<View>],
        cx: &Context,
    ) -> Result<(Cells, f64)> {
        let cells = self.design.measurements[measurement].cells;
        let is_open = |&j: &usize| cells.get(j) == Depends::Unknown && factors[j].is_some();
        let cost = |set: FactorSet| {
            let error = self.on_factors(factors, &[measurement], set, false, cx)?.total_error();
            Ok((set, error + PRICE_OF_A_ONE * set.len() as f64))
        };
        let mut set = cells.settled(guess).possible();
        loop {
            let flip = |j: usize| if set.contains(j) { set.without(j) } else { set.with(j) };
            let near = (0..factors.len()).filter(is_open).map(flip).chain([set]);
            let costs = near.map(cost).collect::<Result<Vec<_>>>()?.into_iter();
            let (best, least) =
                costs.min_by(|a, b| a.1.total_cmp(&b.1)).expect("the set itself is a candidate");
            if best == set {
                return Ok((Cells::known(best), least));
            }
            set = best;
        }
    }
}
