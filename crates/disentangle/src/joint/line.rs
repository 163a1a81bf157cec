//! The joint method for a factor that lies on a line.

use std::sync::Arc;

use levelset_core::stats::correlation;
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
/// A view's noise is taken to be at least this share of the factor's variance.
const LEAST_NOISE: f64 = 1e-4;
/// A start whose error is within this multiple of the best one's may be a reordering of it.
const NEARLY_AS_GOOD: f64 = 2.0;

/// The weighted mean of the views' predictions, as normal scores.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Line {
    views: Vec<Regression>,
    weights: Vec<f64>,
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
        let best = if by_fit {
            straightest(&settled, outputs.view(), cx)?
        } else {
            most_explanatory(&settled, outputs.view(), cx)?
        };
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
        let weights = vec![1.0; views.len()];
        let views =
            views.iter().map(|view| view.regression(t.view(), cx)).collect::<Result<_>>()?;
        Ok((Self { views, weights, scores: QuantileMap::to_normal(smoothed.column(0)) }, training))
    }

    /// Weights each view by the inverse of its noise, which is how far its prediction moves between
    /// some `noisy` rows of the signals `y` and their `denoised` form.
    pub(crate) fn weigh(
        &mut self,
        y: View,
        noisy: View,
        denoised: View,
        cx: &Context,
    ) -> Result<()> {
        for (view, weight) in self.views.iter().zip(&mut self.weights) {
            let moved = view.predict(noisy, cx)? - view.predict(denoised, cx)?;
            *weight = 1.0 / (moved.var(0.0) + LEAST_NOISE);
        }
        let mean = mean_prediction(&self.views, &self.weights, 1, y, cx)?;
        self.scores = QuantileMap::to_normal(mean.column(0));
        Ok(())
    }

    pub(crate) fn values(&self, y: View, cx: &Context) -> Result<Vector> {
        Ok(mean_prediction(&self.views, &self.weights, 1, y, cx)?
            .column(0)
            .mapv(|t| self.scores.at(t).0))
    }

    pub(crate) fn is_sound(&self, signals: usize) -> bool {
        !self.views.is_empty()
            && self.weights.len() == self.views.len()
            && self.weights.iter().all(|&weight| weight > 0.0)
            && self.views.iter().all(|view| view.is_sound(signals, 1))
    }
}

/// The summed error of `targets`, regressed on where a start ended.
fn error_on(start: &Settled, targets: View, cx: &Context) -> Result<f64> {
    let smoothers = Smoothers::new(start.t.clone(), 30, Seed::default());
    Ok(smoothers.on(&[0], cx)?.errors(targets, cx)?.sum())
}

/// The best start, unless the factor has a few separate levels. The views reproduce those in any
/// order, so of the starts that only reorder them, the one that `outputs` follow most linearly wins.
fn straightest(settled: &[Settled], outputs: View, cx: &Context) -> Result<usize> {
    let best = &settled[0];
    let linearity = |start: &Settled| start.t.column(0).dot(&outputs).pow2().sum();
    let slack = NEARLY_AS_GOOD * (1.0 - best.fit);
    let mut chosen = 0;
    for (index, start) in settled.iter().enumerate().skip(1) {
        let apart = 1.0 - correlation(start.t.column(0), best.t.column(0)).powi(2);
        if 1.0 - start.fit > slack || linearity(start) <= linearity(&settled[chosen]) {
            continue;
        }
        // Each is a function of the other, and far from a linear one.
        let error = error_on(best, start.t.view(), cx)?.max(error_on(start, best.t.view(), cx)?);
        if error < apart / 3.0 {
            chosen = index;
        }
    }
    Ok(chosen)
}

fn most_explanatory(settled: &[Settled], outputs: View, cx: &Context) -> Result<usize> {
    let mut best = (0, f64::INFINITY);
    for (index, start) in settled.iter().enumerate() {
        let error = error_on(start, outputs, cx)?;
        if error < best.1 {
            best = (index, error);
        }
    }
    Ok(best.0)
}
