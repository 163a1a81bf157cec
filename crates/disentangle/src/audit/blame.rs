//! Which factor a poorly explained output speaks against.
//!
//! An output is regressed on all the recovered factors of its row, so one wrong factor spoils it for
//! the right ones too. A factor is therefore given a second hearing in which *stand-ins* replace the
//! others: the leading directions of what the factor leaves of a view's own outputs. If those explain
//! the view, and no excluded factor adds to that, the view has the rank that the table gives it, and
//! the factor is one of its coordinates. Stand-ins also serve for factors that were not recovered.

use levelset_core::stats::Standardization;
use levelset_core::{Context, Matrix, Result, View};
use ndarray::Axis;

use super::cross::{Conflict, Explanation, Judge, judged, worst};
use super::{CLEAN_CROSS, LIMITS};
use crate::design::Measurements;
use crate::regression::leading_components;
use crate::table::FactorSet;

/// Stand-ins are drawn from the outputs that they explain, and so absorb part of any fault. What
/// they leave counts this many times.
const STAND_IN_CROSS: f64 = 2.0;
const STAND_IN_UNEXPLAINED: f64 = 4.0;

/// What the outputs of a factor's views hold against it.
#[derive(Default)]
pub(crate) struct Charges {
    pub(crate) conflict: Option<Conflict>,
    /// The most that is left of a dependent output, beyond its noise, and that measurement.
    pub(crate) unexplained: Option<(f64, usize)>,
}

fn most(left: impl Iterator<Item = (f64, usize)>) -> Option<(f64, usize)> {
    left.max_by(|a, b| a.0.total_cmp(&b.0))
}

/// What all the factors are judged by.
pub(crate) struct Trial<'a> {
    pub(crate) factors: &'a [Option<View<'a>>],
    /// The measurements, explained by the recovered factors.
    pub(crate) whole: &'a Explanation,
    /// What other outputs leave of each measurement.
    pub(crate) noise: &'a [f64],
    /// The factors that their own views speak against.
    pub(crate) suspects: FactorSet,
}

impl Judge<'_> {
    /// The leading directions of what `t` leaves of `signals`.
    fn stand_ins(&self, signals: &[usize], t: View, count: usize, cx: &Context) -> Result<Matrix> {
        let (left, _) = self.regress(self.y.select(Axis(1), signals).view(), &[t], cx)?;
        let components = leading_components(left.view(), count, cx)?;
        let components = components.slice(ndarray::s![.., ..count.min(components.ncols())]);
        Ok(Standardization::of(components).apply(components))
    }

    /// Explains `view` by factor `j` and stand-ins, unless it has no output to spare for a test.
    fn with_stand_ins(
        &self,
        j: usize,
        view: &[usize],
        factors: &[Option<View>],
        cx: &Context,
    ) -> Result<Option<Explanation>> {
        let (design, structure) = (self.design, self.design.structure_of(view));
        let Some(t) = factors[j].filter(|_| structure.determined_twice().contains(j)) else {
            return Ok(None);
        };
        let stand_ins = self.stand_ins(
            &design.signals_of(view),
            judged(t),
            structure.rank() - design.dimensions[j],
            cx,
        )?;
        let excluded = (structure.all() - design.factors_of(view)).iter().map(|k| {
            let signals = design.signals_where(|set| set.contains(k));
            Ok(match factors[k] {
                Some(recovered) => Some((k, judged(recovered).to_owned())),
                None if signals.is_empty() => None,
                None => Some((k, self.stand_ins(&signals, judged(t), 1, cx)?)),
            })
        });
        let excluded: Vec<(usize, Matrix)> =
            excluded.filter_map(Result::transpose).collect::<Result<_>>()?;
        let excluded = excluded.iter().map(|(k, t)| (*k, t.view())).collect();
        self.test(view, &[judged(t).view(), stand_ins.view()], excluded, cx).map(Some)
    }

    /// The charges against factor `j`, which was fitted from `views`.
    pub(crate) fn charges(
        &self,
        j: usize,
        views: &[Measurements],
        &Trial { factors, whole, noise, suspects }: &Trial,
        cx: &Context,
    ) -> Result<Charges> {
        // What a suspect leaves unexplained is not held against a factor that its own views support.
        let answers_for = |row: FactorSet| {
            row.contains(j) && (suspects.contains(j) || (row & suspects).is_empty())
        };
        let mut all = Charges::default();
        // Gauges agree on a fold of the factor, or on another variable, just as well. Only its other
        // outputs can show that, though it rests on none of their zeros.
        let mut further = self.design.informed();
        let rests_on_gauges = views.iter().any(|view| self.design.factors_of(view).len() == 1);
        further.retain(|&i| rests_on_gauges && self.design.measurements[i].factors().contains(j));
        further.retain(|i| !views.iter().any(|view| view.contains(i)));
        let further = (!further.is_empty()).then_some((&further, false));
        for (view, rests_on_zeros) in views.iter().map(|view| (view, true)).chain(further) {
            let mut view = [view.clone(), self.design.gauges(j).concat()].concat();
            view.sort_unstable();
            view.dedup();
            // A view may well depend on more of its own factors than the table says.
            let inside = self.design.factors_of(&view);
            let charges = |explanation: &Explanation| {
                let bears = |conflict: &&Conflict| {
                    rests_on_zeros
                        && view.contains(&conflict.measurement)
                        && !inside.contains(conflict.factor)
                };
                let answered =
                    view.iter().filter(|&&i| answers_for(self.design.measurements[i].factors()));
                let excess = answered
                    .filter_map(|i| Some(((explanation.errors.get(i)? - noise[*i]).max(0.0), *i)));
                (worst(explanation.conflicts.iter().filter(bears)), most(excess))
            };
            let (mut conflict, mut unexplained) = charges(whole);
            let complete = view.iter().all(|measurement| whole.errors.contains_key(measurement))
                && factors.iter().all(Option::is_some);
            let accused = conflict.is_some_and(|conflict| conflict.share > CLEAN_CROSS)
                || unexplained.is_some_and(|(left, _)| left > LIMITS.unexplained);
            let hearing =
                (accused || !complete).then(|| self.with_stand_ins(j, &view, factors, cx));
            if let Some(second) = hearing.transpose()?.flatten() {
                let (reheard, left) = charges(&second);
                let reheard =
                    reheard.map(|found| Conflict { share: STAND_IN_CROSS * found.share, ..found });
                let share = |conflict: Option<Conflict>| conflict.map(|conflict| conflict.share);
                if !complete || share(reheard) < share(conflict) {
                    conflict = reheard;
                }
                let left = left.map(|(left, i)| ((STAND_IN_UNEXPLAINED * left).min(1.0), i));
                if unexplained.is_none() || left < unexplained {
                    unexplained = left;
                }
            }
            all.conflict = worst(all.conflict.iter().chain(&conflict));
            all.unexplained = most(all.unexplained.into_iter().chain(unexplained));
        }
        Ok(all)
    }
}
