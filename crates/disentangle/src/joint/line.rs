//! The joint method for a factor that lies on a line.

use std::sync::Arc;

use levelset_core::{Context, Matrix, Result, Seed, Vector, View};
use ndarray::{Axis, concatenate, s};
use serde::{Deserialize, Serialize};

use super::alternate::{Settled, alternate};
use super::mean_prediction;
use crate::Training;
use crate::quantiles::{QuantileMap, normal_scores, replace_by_rank};
use crate::regression::{Regression, Smoother, Smoothers, principal_axes};

/// Outputs used as starts, at most. They are taken evenly through the table.
const MAX_OUTPUT_STARTS: usize = 24;

/// The mean of the views' predictions, as normal scores.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Line {
    views: Vec<Regression>,
    scores: QuantileMap,
}

/// The leading principal components of `y`, at most `count`.
pub(super) fn leading_components(y: View, count: usize, cx: &Context) -> Result<Matrix> {
    let (mean, axes) = principal_axes(y, cx)?;
    let leading = axes.vectors.slice(s![.., ..;-1]);
    let real =
        axes.values.iter().filter(|&&value| value > 1e-9 * axes.values[y.ncols() - 1]).count();
    cx.product((&y - &mean).view(), leading.slice(s![.., ..count.min(real).max(1)]))
}

impl Line {
    /// `informative` holds the views' signals that depend on the factor. With `by_fit` the start
    /// that the views reproduce best wins. A lone view reproduces anything, so otherwise the start
    /// that best explains those signals does.
    pub(crate) fn fit(
        views: &[Arc<Smoother>],
        y: View,
        informative: &[usize],
        by_fit: bool,
        max_rounds: usize,
        cx: &Context,
    ) -> Result<(Self, Training)> {
        let outputs = y.select(Axis(1), informative);
        let stride = outputs.ncols().div_ceil(MAX_OUTPUT_STARTS);
        let components = leading_components(outputs.view(), 3, cx)?;
        let starts = concatenate![Axis(1), components, outputs.slice(s![.., ..;stride])];
        let scores = normal_scores(y.nrows());
        let normalise =
            |mut t: ndarray::ArrayViewMut2<f64>| replace_by_rank(t.column_mut(0), &scores);
        let rounds = if by_fit { max_rounds } else { 1 };
        let mut settled = alternate(views, starts.view(), 1, normalise, rounds, cx)?;
        let best = if by_fit { 0 } else { most_explanatory(&settled, outputs.view(), cx)? };
        let Settled { mut t, mut training, .. } = settled.swap_remove(best);
        if !by_fit {
            training.stop = levelset_core::Stop::Converged;
        }
        // The sign is arbitrary. Follow the output that is most like the factor.
        let covariances = t.column(0).dot(&outputs);
        if covariances.fold(0.0, |a: f64, &b| if b.abs() > a.abs() { b } else { a }) < 0.0 {
            t *= -1.0;
        }
        let smoothed = Smoother::mean_of(views, t.view(), cx)?;
        let views =
            views.iter().map(|view| view.regression(t.view(), cx)).collect::<Result<_>>()?;
        Ok((Self { views, scores: QuantileMap::to_normal(smoothed.column(0)) }, training))
    }

    pub(crate) fn values(&self, y: View, cx: &Context) -> Result<Vector> {
        Ok(mean_prediction(&self.views, 1, y, cx)?.column(0).mapv(|t| self.scores.at(t).0))
    }

    pub(crate) fn is_sound(&self, signals: usize) -> bool {
        !self.views.is_empty() && self.views.iter().all(|view| view.is_sound(signals, 1))
    }
}

fn most_explanatory(settled: &[Settled], outputs: View, cx: &Context) -> Result<usize> {
    let mut best = (0, f64::INFINITY);
    for (index, start) in settled.iter().enumerate() {
        let on_start = Smoothers::new(start.t.clone(), 30, Seed::default());
        let error = on_start.on(&[0], cx)?.errors(outputs, cx)?.sum();
        if error < best.1 {
            best = (index, error);
        }
    }
    Ok(best.0)
}
