//! Models of one task, such as two trainings of it. They differ only by noise, so neither can check
//! an output that measures something else, and they are wrong together.

use std::collections::BTreeMap;

use levelset_core::stats::{Standardization, ranks};
use levelset_core::{Context, Result, Vector, View};
use ndarray::Axis;

use super::cross::{Judge, judged};
use crate::design::Measurements;
use crate::table::FactorSet;

/// Outputs are twins when, as functions of their factors, their ranks share this much of their variance.
pub(crate) const SAME_TASK: f64 = 0.998;
/// A regression keeps about this many rows' worth of an output's noise, which is allowed for.
const FREEDOM: f64 = 30.0;

impl Judge<'_> {
    /// Each measurement that is the twin of an earlier one, with that one.
    pub(crate) fn twins(
        &self,
        factors: &[Option<View>],
        cx: &Context,
    ) -> Result<Vec<(usize, usize)>> {
        let mut rows: BTreeMap<FactorSet, Measurements> = BTreeMap::new();
        for index in self.design.informed() {
            let measurement = &self.design.measurements[index];
            // All outputs of one factor alone must agree, so that agreeing makes no twins of them.
            if measurement.factors().len() > 1 && measurement.signals.len() == 1 {
                rows.entry(measurement.factors()).or_default().push(index);
            }
        }
        let mut twins = Vec::new();
        for (set, measurements) in rows {
            let mut y = self.y.select(Axis(1), &self.design.signals_of(&measurements));
            let allowed: Option<Vec<View>> = set.iter().map(|j| factors[j].map(judged)).collect();
            let mut blur = Vector::zeros(measurements.len());
            if let Some(allowed) = allowed {
                let (left, errors) = self.regress(y.view(), &allowed, cx)?;
                y -= &left;
                blur = errors * FREEDOM / y.nrows() as f64;
            }
            for mut column in y.columns_mut() {
                let ranked = ranks(column.view());
                column.assign(&ranked);
            }
            let y = Standardization::of(y.view()).apply(y.view());
            let shared = (cx.backend().gram(y.view())? / y.nrows() as f64).pow2();
            let mut firsts: Vec<usize> = Vec::new();
            for at in 0..measurements.len() {
                match firsts
                    .iter()
                    .find(|&&first| shared[[first, at]] + blur[first] + blur[at] > SAME_TASK)
                {
                    Some(&first) => twins.push((measurements[at], measurements[first])),
                    None => firsts.push(at),
                }
            }
        }
        Ok(twins)
    }
}
