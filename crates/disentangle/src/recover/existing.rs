//! When an existing output is a better answer than what the views agree on.
//!
//! Agreement averages independent noise away, but not an error that follows another factor. If one
//! view has such an error, a quieter view that knows that other factor can copy it, and their
//! agreement then rises while both are wrong. The copied part leaves no trace. The rest does: the
//! size of the view's error depends on a factor that the view is said to ignore.
//!
//! With that sign, a small gain in agreement is no evidence. So the plainest answer that the faulty
//! view does not contradict is taken, if there is one: a single output of the quiet view.

use levelset_core::stats::{Standardization, correlation};
use levelset_core::{Context, Matrix, Result, View};
use ndarray::Axis;

use super::{Estimate, JointMethod};
use crate::audit::Judge;
use crate::quantiles::ranked;
use crate::regression::Smoother;

/// An output is not contradicted when the other views miss it by at most this multiple of what they
/// miss its view's estimate by: a fifth more in root mean square.
const DISCREPANCY: f64 = 1.44;
/// The least share of the variance of the error's size that the ignored factors must explain.
const FOLLOWS: f64 = 0.01;

impl JointMethod<'_> {
    /// The measurement to take in place of `estimate` of factor `j`, whose view `quiet` has the least noise.
    /// `factors` are those that pass their checks.
    pub(super) fn better_output(
        &self,
        j: usize,
        estimate: &Estimate,
        quiet: &[usize],
        factors: &[Option<View>],
        cx: &Context,
    ) -> Result<Option<usize>> {
        let (design, y, t) = (self.design, self.smoothers.y(), estimate.t.view());
        let apart = estimate.views.iter().filter(|view| view.iter().all(|i| !quiet.contains(i)));
        let apart: Vec<_> = apart.cloned().collect();
        if !design.factors_of(&estimate.views.concat()).iter().all(|k| factors[k].is_some()) {
            return Ok(None);
        }
        let single = quiet.iter().copied().filter(|&i| {
            design.measurements[i].signals.len() == 1
                && design.measurements[i].factors().contains(j)
        });
        let signal = |measurement: usize| {
            y.select(Axis(1), &[design.measurements[measurement].signals.start])
        };
        let likeness =
            |measurement: usize| correlation(signal(measurement).column(0), t.column(0)).abs();
        let closest = single.max_by(|&a, &b| likeness(a).total_cmp(&likeness(b)));
        let Some(measurement) = closest.filter(|_| !apart.is_empty()) else { return Ok(None) };

        let others = self.smoothers.on_each(&design.signals_of_each(&apart), cx)?;
        let missed =
            |u: &Matrix| -> Result<Matrix> { Ok(Smoother::mean_of(&others, u.view(), cx)? - u) };
        let by_view = ranked(self.smoothers.on(&design.signals_of(quiet), cx)?.apply(t, cx)?);
        let (miss, miss_of_output): (Matrix, Matrix) =
            (missed(&by_view)?, missed(&ranked(signal(measurement)))?);
        let ratio = miss_of_output.pow2().sum() / miss.pow2().sum();
        if ratio > DISCREPANCY {
            return Ok(None);
        }
        let size = Standardization::of(miss.abs().view()).apply(miss.abs().view());
        let seen = design.factors_of(&apart.concat());
        let judge = Judge::new(design, self.smoothers);
        let left = |set| judge.error_on(size.view(), factors, set, cx);
        let follows = left(seen)? - left(seen | design.factors_of(quiet))?;
        Ok((follows > FOLLOWS).then_some(measurement))
    }
}
