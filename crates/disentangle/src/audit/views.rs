//! Checks of one factor against its views alone, so that no other factor's failure bears on them.

use std::sync::Arc;

use levelset_core::stats::{Standardization, column_variances};
use levelset_core::{Context, Matrix, Result, Vector, View};
use ndarray::{Axis, concatenate};

use super::SAME_FAULT;
use super::gaps::{clean_cuts, is_unbroken, thresholds};
use super::order::sharpest_bend;
use crate::Checks;
use crate::design::{Design, Measurements};
use crate::joint::{following, landmarks_for, shared_part};
use crate::kind::FactorKind;
use crate::quantiles::ranked;
use crate::regression::{Smoother, Smoothers, leading_components};

const LEFTOVER_PASSES: usize = 5;
/// A signal with less variance left than this is followed no further.
const GONE: f64 = 5e-4;
/// Coarse smoothers have this many times fewer landmarks, and keep about as much less of a true leftover.
const COARSENESS: usize = 4;
const FACTOR_LANDMARKS: usize = 30;
/// Rows share values when ranking them raises the views' error by more than this factor and this sum.
const RANKING_COST: (f64, f64) = (1.5, 0.01);
/// Of more signals that ignore the factor, those most correlated with it stand for all.
const MAX_OTHERS: usize = 32;
/// An angle leaves less than this share of what its views have in common. The angle round the middle
/// of two normal variables leaves 1 − π/4.
const OFF_LOOP: f64 = 0.07;
/// A smoother tells two groups apart when it leaves less than this share of their variance.
pub(super) const TELLS_APART: f64 = 0.2;

/// What one factor is fitted from and checked against.
pub(crate) struct Evidence<'a> {
    pub(crate) smoothers: &'a Smoothers,
    pub(crate) measurements: Vec<Measurements>,
    pub(crate) views: Vec<Arc<Smoother>>,
    /// The views' signals that depend on the factor.
    pub(crate) outputs: Matrix,
    /// The part of those that every view can compute.
    pub(crate) shared: Matrix,
    /// The leading direction of that part, with variance 1: the factor on its natural scale.
    pub(crate) natural: Matrix,
    /// Many rows share a value of the factor, as at a level or at zero.
    pub(crate) has_ties: bool,
    /// The signals that ignore the factor.
    others: Vec<usize>,
}

impl<'a> Evidence<'a> {
    /// For factor `j`, with one smoother on each of `measurements`.
    pub(crate) fn of_views(
        design: &Design,
        j: usize,
        measurements: Vec<Measurements>,
        smoothers: &'a Smoothers,
        cx: &Context,
    ) -> Result<Self> {
        let views = smoothers.on_each(&design.signals_of_each(&measurements), cx)?;
        Self::new(design, j, measurements, views, smoothers, cx)
    }

    pub(crate) fn new(
        design: &Design,
        j: usize,
        measurements: Vec<Measurements>,
        views: Vec<Arc<Smoother>>,
        smoothers: &'a Smoothers,
        cx: &Context,
    ) -> Result<Self> {
        let outputs = smoothers.y().select(Axis(1), &design.informative(j, &measurements));
        let shared = shared_part(&views, outputs.view(), cx)?;
        let leading = leading_components(shared.view(), 1, cx)?;
        let natural =
            following(Standardization::of(leading.view()).apply(leading.view()), outputs.view());
        let others = design.without(j);
        let evidence = Self {
            smoothers,
            measurements,
            views,
            outputs,
            shared,
            natural,
            has_ties: false,
            others,
        };
        let [ranked, natural] = [ranked(evidence.natural.clone()), evidence.natural.clone()]
            .map(|t| evidence.error(t.view(), cx));
        Ok(Self { has_ties: ranked? > RANKING_COST.0 * natural? + RANKING_COST.1, ..evidence })
    }

    /// The share of the variance of `t` that a view misses, on average.
    pub(crate) fn error(&self, t: View, cx: &Context) -> Result<f64> {
        let errors = self.views.iter().map(|view| Ok(view.errors(t, cx)?.sum()));
        let variance = variances(t).sum().max(f64::MIN_POSITIVE);
        Ok(errors.sum::<Result<f64>>()? / (variance * self.views.len() as f64))
    }

    /// Whether ties can be behind an answer's `error`. The natural scale also has ties where the
    /// outputs fold, but the ranks of the factor itself are then reproduced well.
    pub(crate) fn ties_cost(&self, error: f64) -> bool {
        self.has_ties && error > RANKING_COST.1 / 2.0
    }

    fn others(&self, t: View, cx: &Context) -> Result<Arc<Smoother>> {
        if self.others.len() <= MAX_OTHERS {
            return self.smoothers.on(&self.others, cx);
        }
        let y = self.smoothers.y();
        let covariances =
            cx.product(Standardization::of(t).apply(t).t(), y)?.pow2().sum_axis(Axis(0));
        let spreads = column_variances(y.into());
        let likeness = |&signal: &usize| {
            (covariances[signal] / spreads[signal].max(f64::MIN_POSITIVE), signal)
        };
        let mut alike: Vec<(f64, usize)> = self.others.iter().map(likeness).collect();
        alike.sort_by(|a, b| b.0.total_cmp(&a.0));
        let closest: Vec<usize> = alike[..MAX_OTHERS].iter().map(|&(_, signal)| signal).collect();
        self.smoothers.on_all(y.select(Axis(1), &closest).view(), 60, cx).map(Arc::new)
    }

    /// Those of the `splits` that every view tells apart.
    fn seen_by_all(&self, splits: View, cx: &Context) -> Result<Matrix> {
        let (mut seen, limits) =
            (Vec::from_iter(0..splits.ncols()), TELLS_APART * variances(splits));
        for view in &self.views {
            let errors = view.errors(splits, cx)?;
            seen.retain(|&split| errors[split] < limits[split]);
        }
        Ok(splits.select(Axis(1), &seen))
    }

    /// Whether `t` is a loop that separate groups of rows cannot have
    /// faked: it has no gap, and none of the `splits` is an arc of it.
    pub(crate) fn is_unbroken_loop(&self, t: View, splits: View, cx: &Context) -> Result<bool> {
        let on_loop = self.smoothers.on_all(t, FACTOR_LANDMARKS, cx)?;
        let margins = on_loop.errors(splits, cx)? - TELLS_APART * variances(splits);
        Ok(margins.iter().all(|&margin| margin >= 0.0) && is_unbroken(&self.views, t, cx)?)
    }

    /// The share of what the views have in common that the coordinates `t` leave.
    pub(crate) fn shared_beyond(&self, t: View, cx: &Context) -> Result<f64> {
        let left =
            self.smoothers.on_all(t, FACTOR_LANDMARKS, cx)?.errors(self.shared.view(), cx)?;
        Ok(left.sum() / variances(self.shared.view()).sum().max(f64::MIN_POSITIVE))
    }

    /// Whether the loop `t` is no filled disc.
    pub(crate) fn is_hollow(&self, t: View, cx: &Context) -> Result<bool> {
        Ok(self.shared_beyond(t, cx)? < OFF_LOOP)
    }

    /// The views' error over that of the `others`, in the direction of `t` where that is greatest.
    fn worst_ratio(&self, t: View, others: &Smoother, cx: &Context) -> Result<f64> {
        let mut errors = Matrix::zeros((t.ncols(), t.ncols()));
        for view in &self.views {
            errors.scaled_add(1.0 / self.views.len() as f64, &view.error_covariance(t, cx)?);
        }
        let theirs = cx.backend().eigh(others.error_covariance(t, cx)?.view())?;
        let whitening = &theirs.vectors / &theirs.values.mapv(|value| value.max(1e-12).sqrt());
        let ratios = cx.backend().eigh(whitening.t().dot(&errors).dot(&whitening).view())?.values;
        Ok(ratios[t.ncols() - 1])
    }

    /// What survives each of `views`, again and again, while the factor is taken out.
    fn leftover(
        &self,
        views: &[Arc<Smoother>],
        on_factor: &Smoother,
        cx: &Context,
    ) -> Result<Matrix> {
        let mut signals: Vec<usize> =
            self.views.iter().flat_map(|v| v.columns()).copied().collect();
        signals.sort_unstable();
        signals.dedup();
        let mut leftover = self.smoothers.y().select(Axis(1), &signals);
        for view in views.iter().cycle().take(LEFTOVER_PASSES * views.len()) {
            leftover = view.apply(leftover.view(), cx)?;
            leftover -= &on_factor.apply(leftover.view(), cx)?;
            let variances = variances(leftover.view());
            let live = Vec::from_iter((0..variances.len()).filter(|&at| variances[at] > GONE));
            leftover = leftover.t().select(Axis(0), &live).reversed_axes();
            if live.is_empty() {
                break;
            }
        }
        Ok(leftover)
    }

    /// Checks the coordinates `t` of a factor of this `kind`. `splits` are groups of rows that all the
    /// signals together separate.
    pub(crate) fn check(
        &self,
        kind: FactorKind,
        t: View,
        splits: View,
        cx: &Context,
    ) -> Result<Checks> {
        let (error, others) = (self.error(t, cx)?, self.others(t, cx)?);
        let error_of_others =
            others.errors(t, cx)?.sum() / variances(t).sum().max(f64::MIN_POSITIVE);

        let on_factor = self.smoothers.on_all(t, landmarks_for(kind.columns()), cx)?;
        let leftover = self.leftover(&self.views, &on_factor, cx)?;
        let largest = |columns: &Matrix| variances(columns.view()).fold(0.0, |a: f64, &b| a.max(b));
        let mut share_left = largest(&leftover);
        // Fine smoothers also share what they have learned by rote of rows that are much alike.
        if share_left > SAME_FAULT.0 && self.views.len() == self.measurements.len() {
            let coarse = self.views.iter().map(|view| {
                let signals = self.smoothers.y().select(Axis(1), view.columns());
                self.smoothers
                    .on_all(signals.view(), self.smoothers.landmarks() / COARSENESS, cx)
                    .map(Arc::new)
            });
            let coarse: Vec<Arc<Smoother>> = coarse.collect::<Result<_>>()?;
            share_left = share_left
                .min(COARSENESS as f64 * largest(&self.leftover(&coarse, &on_factor, cx)?));
        }

        // Groups that every view tells apart are levels of the factor only if it tells them apart
        // too, and the outputs that ignore it do not.
        let further = if leftover.is_empty() {
            leftover
        } else {
            leading_components(leftover.view(), 2, cx)?
        };
        let along = concatenate![Axis(1), t, further];
        let cuts = clean_cuts(&self.views, thresholds(along.view()), cx)?;
        let cuts = concatenate![Axis(1), cuts, self.seen_by_all(splits, cx)?];
        let limits = TELLS_APART * variances(cuts.view());
        let (by_factor, by_others) =
            (on_factor.errors(cuts.view(), cx)?, others.errors(cuts.view(), cx)?);
        Ok(Checks {
            views: self.measurements.len(),
            fit: 1.0 - error,
            ratio: match kind.is_path() {
                true => error / error_of_others.max(1e-12),
                false => self.worst_ratio(t, &others, cx)?,
            },
            leftover: share_left,
            unexplained: None,
            cross: None,
            overlap: None,
            // Where rows join all values of the factor, they fix its order.
            bend: ((!cuts.is_empty() && kind.is_path())
                || (self.ties_cost(error) && kind.has_ranks()))
            .then(|| sharpest_bend(kind, t, self.shared.view())),
            separate_groups: (0..cuts.ncols())
                .any(|cut| by_factor[cut] > limits[cut] || by_others[cut] < limits[cut]),
        })
    }
}

/// Each column's. `var_axis` is several times slower, for want of a fused multiply-add.
fn variances(t: View) -> Vector {
    t.map_axis(Axis(0), |column| {
        let offsets = &column - column.mean().unwrap_or(0.0);
        offsets.dot(&offsets) / column.len().max(1) as f64
    })
}
