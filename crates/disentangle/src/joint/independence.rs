//! The independence route: where factor j is statistically independent of the rest, it is the
//! quantile of an output that depends on it, given the outputs that do not.

use std::sync::Arc;

use levelset_core::{Context, Matrix, Result, Vector, View};
use levelset_models::writing::Value;
use levelset_optim::PrincipalAxes;
use ndarray::{ArrayView1, Axis, concatenate};
use serde::{Deserialize, Serialize};

use crate::design::Design;
use crate::quantiles::{QuantileMap, normal_quantile};
use crate::regression::{Regression, Smoother, Smoothers};

const LEVELS: usize = 32;
/// How near to 0 or 1 a conditional probability may be.
const MARGIN: f64 = 0.25 / LEVELS as f64;
const RIDGE: f64 = 1e-5;
/// The width of the smoothed step at each level, in units of the scaled residual.
const STEP_WIDTH: f64 = 0.1;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Independent {
    /// s: the mixture of dependent outputs that the other factors explain least.
    mixture: Regression,
    /// Given the other factors: the mean of s, its mean deviation, and P(e ≤ level) for each level.
    conditional: Regression,
    least_deviation: f64,
    levels: Vec<f64>,
    scores: QuantileMap,
}

fn column(values: Vector) -> Matrix {
    values.insert_axis(Axis(1))
}

impl Independent {
    pub(crate) fn fit(
        smoothers: &Smoothers,
        design: &Design,
        j: usize,
        cx: &Context,
    ) -> Result<Self> {
        let y = smoothers.y();
        let views: Vec<Arc<Smoother>> =
            smoothers.on_each(&design.signals_of_each(&design.views(j)), cx)?;
        let others = smoothers.build(&design.without(j), RIDGE, cx)?;
        let mut shared = y.select(Axis(1), &design.signals_where(|set| set.contains(j)));
        for view in views.iter().cycle().take(5 * views.len()) {
            shared = view.apply(shared.view(), cx)?;
        }
        let axes = PrincipalAxes::of((&shared - others.apply(shared.view(), cx)?).view(), cx)?;
        let target = column(shared.dot(&axes.vectors.column(shared.ncols() - 1)));
        let mixture = views[views.len() - 1].regression(target.view(), cx)?;

        let s = mixture.predict(y, cx)?;
        let residual = &s - others.apply(s.view(), cx)?;
        let size = residual.abs();
        let least_deviation = (0.1 * size.sum() / size.len() as f64).max(f64::MIN_POSITIVE);
        let e = residual / others.apply(size.view(), cx)?.mapv(|d| d.max(least_deviation));
        let mut sorted = e.column(0).to_vec();
        sorted.sort_unstable_by(f64::total_cmp);
        let levels: Vec<f64> =
            (0..LEVELS).map(|l| sorted[(2 * l + 1) * sorted.len() / (2 * LEVELS)]).collect();
        let below = Matrix::from_shape_fn((y.nrows(), LEVELS), |(row, l)| {
            1.0 / (1.0 + ((e[[row, 0]] - levels[l]) / STEP_WIDTH).exp())
        });
        let conditional = others.regression(concatenate![Axis(1), s, size, below].view(), cx)?;
        let scores = QuantileMap::to_normal(e.column(0));
        let mut fitted = Self { mixture, conditional, least_deviation, levels, scores };
        fitted.scores = QuantileMap::to_normal(fitted.quantiles(y, cx)?.view());
        Ok(fitted)
    }

    /// The conditional quantile, on a normal scale that goes on rising beyond the outer levels.
    fn quantiles(&self, y: View, cx: &Context) -> Result<Vector> {
        let (s, given) = (self.mixture.predict(y, cx)?, self.conditional.predict(y, cx)?);
        let quantile = |(&s, given): (&f64, ArrayView1<f64>)| {
            let e = (s - given[0]) / given[1].max(self.least_deviation);
            if e.is_nan() {
                return f64::NAN;
            }
            let mut below: Vec<f64> = given.iter().skip(2).copied().collect();
            below.sort_unstable_by(f64::total_cmp);
            let inside = e.max(self.levels[0]).min(self.levels[LEVELS - 1]);
            let upper = self.levels.partition_point(|&level| level < inside).clamp(1, LEVELS - 1);
            let gap = (self.levels[upper] - self.levels[upper - 1]).max(f64::MIN_POSITIVE);
            let share = (inside - self.levels[upper - 1]) / gap;
            let p = below[upper - 1] + share * (below[upper] - below[upper - 1]);
            normal_quantile(p.clamp(MARGIN, 1.0 - MARGIN)) + (e - inside)
        };
        Ok(s.iter().zip(given.rows()).map(quantile).collect())
    }

    pub(crate) fn values(&self, y: View, cx: &Context) -> Result<Vector> {
        Ok(self.quantiles(y, cx)?.mapv(|quantile| self.scores.at(quantile).0))
    }

    pub(crate) fn written<'a>(&self, y: Value<'a>) -> Value<'a> {
        let (given, levels) = (self.conditional.written(y), || self.levels.iter().copied());
        let e = (self.mixture.written(y) - given.columns([0]))
            / given.columns([1]).max(self.least_deviation);
        let below = given.columns(2..2 + LEVELS).or(0.0).least(LEVELS);
        let inside = e.max(self.levels[0]).min(self.levels[LEVELS - 1]);
        let upper = y.row(levels()).is_below(inside).count().max(1.0).min(LEVELS as f64 - 1.0);
        let lower = upper - 1.0;
        let share = (inside - lower.look_up(levels()))
            / (upper.look_up(levels()) - lower.look_up(levels())).max(f64::MIN_POSITIVE);
        let p = below.at(lower) + share * (below.at(upper) - below.at(lower));
        self.scores.written(p.max(MARGIN).min(1.0 - MARGIN).normal_quantile() + (e - inside))
    }

    pub(crate) fn is_sound(&self, signals: usize) -> bool {
        self.mixture.is_sound(signals, 1)
            && self.conditional.is_sound(signals, 2 + LEVELS)
            && self.levels.len() == LEVELS
    }
}
