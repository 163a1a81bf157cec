//! The joint method for a periodic factor: t is a point on the unit circle, and angles are ranked.

use std::f64::consts::TAU;
use std::sync::Arc;

use levelset_core::{Context, Result, Vector, View};
use levelset_models::writing::Value;
use ndarray::{ArrayViewMut2, Axis};
use serde::{Deserialize, Serialize};

use super::alternate::{Settled, alternate};
use super::{mean_prediction, written_mean};
use crate::Training;
use crate::kind::FactorKind;
use crate::quantiles::{QuantileMap, replace_by_rank};
use crate::regression::{Regression, Smoother, leading_components};

const KIND: FactorKind = FactorKind::RADIANS;
/// A start whose error is within this multiple of the best one's is as good for the views.
const NEARLY_AS_GOOD: f64 = 3.0;

/// The angle of the mean of the views' predictions, spread evenly around the circle.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Circle {
    views: Vec<Regression>,
    turns: QuantileMap,
}

impl Circle {
    /// The starts come from `shared`, the part of the outputs that every view can compute.
    pub(crate) fn fit(
        views: &[Arc<Smoother>],
        shared: View,
        max_rounds: usize,
        cx: &Context,
    ) -> Result<(Self, Training)> {
        let (mut components, rows) = (leading_components(shared, 4, cx)?, shared.nrows());
        for mut component in components.columns_mut() {
            component /= component.dot(&component).sqrt().max(f64::MIN_POSITIVE);
        }
        let count = components.ncols();
        let mut pairs: Vec<usize> =
            (0..count).flat_map(|a| (a + 1..count).flat_map(move |b| [a, b])).collect();
        if pairs.is_empty() {
            // One component cannot span a circle. The audit then finds the fit poor.
            pairs = vec![0, 0];
        }
        let even: Vec<f64> =
            (0..rows).map(|r| TAU * ((r as f64 + 0.5) / rows as f64 - 0.5)).collect();
        let normalise = |mut t: ArrayViewMut2<f64>| {
            let mut angles = KIND.places(t.view());
            replace_by_rank(angles.view_mut(), &even);
            for (mut point, angle) in t.rows_mut().into_iter().zip(angles) {
                (point[1], point[0]) = angle.sin_cos();
            }
        };
        let starts = components.select(Axis(1), &pairs);
        let settled = alternate(views, starts.view(), KIND.width(), normalise, max_rounds, cx)?;
        // The views agree nearly as well on a circle that goes round twice, or doubles back. The
        // outputs follow the true one most closely.
        let most_error = NEARLY_AS_GOOD * (1.0 - settled[0].fit).max(0.003);
        let followed = |start: &Settled| start.t.t().dot(&shared).pow2().sum();
        let contenders = settled.iter().filter(|start| 1.0 - start.fit <= most_error);
        let best =
            contenders.max_by(|a, b| followed(a).total_cmp(&followed(b))).unwrap_or(&settled[0]);
        let smoothed = Smoother::mean_of(views, best.t.view(), cx)?;
        let turns = QuantileMap::to_uniform(KIND.places(smoothed.view()).view()).closed();
        let views =
            views.iter().map(|view| view.regression(best.t.view(), cx)).collect::<Result<_>>()?;
        Ok((Self { views, turns }, best.training))
    }

    /// Angles from 0 to 2π.
    pub(crate) fn values(&self, y: View, cx: &Context) -> Result<Vector> {
        let equal = vec![1.0; self.views.len()];
        let angles = KIND.places(mean_prediction(&self.views, &equal, KIND.width(), y, cx)?.view());
        Ok(angles.mapv(|angle| TAU * self.turns.at(angle).0.rem_euclid(1.0)))
    }

    pub(crate) fn written<'a>(&self, y: Value<'a>) -> Value<'a> {
        let point = written_mean(self.views.iter().map(|view| (view.written(y), 1.0)));
        TAU * self.turns.written(point.columns([1]).atan2(point.columns([0]))).fraction()
    }

    pub(crate) fn is_sound(&self, signals: usize) -> bool {
        !self.views.is_empty() && self.views.iter().all(|view| view.is_sound(signals, KIND.width()))
    }
}
