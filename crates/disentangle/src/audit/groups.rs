//! Groups of rows that move the outputs, and that the table has no factor for.

use levelset_core::stats::mean_and_deviation;
use levelset_core::{Context, Result, View};
use ndarray::Axis;
use rayon::prelude::*;

use super::cross::{Judge, judged};
use super::views::TELLS_APART;
use crate::design::Measurements;

/// The least share of an output's variance that groups must explain, beyond its factors, to matter.
const GROUP_EFFECT: f64 = 0.01;
/// Splits tried together, at most. They tell up to sixteen groups apart.
const MAX_SPLITS: usize = 4;

impl Judge<'_> {
    /// The measurements that are moved by those of the `splits` that the recovered `factors` do not give.
    pub(crate) fn moved_by_groups(
        &self,
        factors: &[Option<View>],
        splits: View,
        cx: &Context,
    ) -> Result<Measurements> {
        let splits = judged(splits);
        let known: Vec<View> = factors.iter().flatten().copied().map(judged).collect();
        let (_, errors) = self.regress(splits, &known, cx)?;
        let is_foreign = |&at: &usize| {
            errors[at] > TELLS_APART * mean_and_deviation(splits.column(at)).1.powi(2)
        };
        let foreign: Vec<usize> = (0..splits.ncols()).filter(is_foreign).take(MAX_SPLITS).collect();
        if foreign.is_empty() {
            return Ok(Vec::new());
        }
        let foreign = splits.select(Axis(1), &foreign);
        let moved = self.rows(factors).into_par_iter().map(|(set, measurements)| {
            let allowed: Vec<View> = set.iter().filter_map(|j| factors[j]).map(judged).collect();
            let allowed: Vec<View> = allowed.iter().map(|factor| factor.view()).collect();
            let mut conflicts =
                self.test(&measurements, &allowed, vec![(0, foreign.view())], cx)?.conflicts;
            conflicts.retain(|conflict| conflict.share > GROUP_EFFECT);
            Ok(conflicts.into_iter().map(|conflict| conflict.measurement).collect())
        });
        Ok(moved.collect::<Result<Vec<Measurements>>>()?.concat())
    }
}
