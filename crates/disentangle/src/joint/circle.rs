//! The joint method for a periodic factor: t is a point on the unit circle, and angles are ranked.

use std::f64::consts::TAU;
use std::sync::Arc;

use levelset_core::{Context, Result, Vector, View};
use ndarray::{ArrayViewMut2, Axis};
use serde::{Deserialize, Serialize};

use super::alternate::alternate;
use super::line::leading_components;
use super::mean_prediction;
use crate::Training;
use crate::quantiles::{QuantileMap, replace_by_rank};
use crate::regression::{Regression, Smoother};

/// Passes of H that strip the starts of what the views do not share.
const SMOOTHING_PASSES: usize = 20;

/// The angle of the mean of the views' predictions, spread evenly around the circle.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Circle {
    views: Vec<Regression>,
    turns: QuantileMap,
}

fn angles(t: View) -> Vector {
    t.map_axis(Axis(1), |point| point[1].atan2(point[0]))
}

impl Circle {
    pub(crate) fn fit(
        views: &[Arc<Smoother>],
        y: View,
        informative: &[usize],
        max_rounds: usize,
        cx: &Context,
    ) -> Result<(Self, Training)> {
        let mut shared = y.select(Axis(1), informative);
        for _ in 0..SMOOTHING_PASSES {
            shared = Smoother::mean_of(views, shared.view(), cx)?;
        }
        let mut components = leading_components(shared.view(), 4, cx)?;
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
            (0..y.nrows()).map(|r| TAU * ((r as f64 + 0.5) / y.nrows() as f64 - 0.5)).collect();
        let normalise = |mut t: ArrayViewMut2<f64>| {
            let mut angles = angles(t.view());
            replace_by_rank(angles.view_mut(), &even);
            for (mut point, angle) in t.rows_mut().into_iter().zip(angles) {
                (point[1], point[0]) = angle.sin_cos();
            }
        };
        let starts = components.select(Axis(1), &pairs);
        let best = alternate(views, starts.view(), 2, normalise, max_rounds, cx)?.swap_remove(0);
        let smoothed = Smoother::mean_of(views, best.t.view(), cx)?;
        let turns = QuantileMap::to_uniform(angles(smoothed.view()).view()).closed();
        let views =
            views.iter().map(|view| view.regression(best.t.view(), cx)).collect::<Result<_>>()?;
        Ok((Self { views, turns }, best.training))
    }

    /// Angles from 0 to 2π.
    pub(crate) fn values(&self, y: View, cx: &Context) -> Result<Vector> {
        let equal = vec![1.0; self.views.len()];
        let angles = angles(mean_prediction(&self.views, &equal, 2, y, cx)?.view());
        Ok(angles.mapv(|angle| TAU * self.turns.at(angle).0.rem_euclid(1.0)))
    }

    pub(crate) fn is_sound(&self, signals: usize) -> bool {
        !self.views.is_empty() && self.views.iter().all(|view| view.is_sound(signals, 2))
    }
}
