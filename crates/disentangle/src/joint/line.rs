//! The joint method for a factor that lies on a line.

use std::sync::Arc;

use levelset_core::{Context, Matrix, Result, Vector, View};
use levelset_models::writing::Value;
use ndarray::{Axis, concatenate, s};
use serde::{Deserialize, Serialize};

use super::alternate::{Settled, alternate};
use super::{mean_prediction, written_mean};
use crate::Training;
use crate::kind::FactorKind;
use crate::quantiles::{QuantileMap, normal_scores, replace_by_rank};
use crate::regression::{Regression, Smoother, Smoothers, leading_components};

const KIND: FactorKind = FactorKind::Line;
/// Outputs used as starts, at most. They are taken evenly through the table.
const MAX_OUTPUT_STARTS: usize = 24;

/// The weighted mean of the views' predictions, on a scale of variance 1.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Line {
    views: Vec<Regression>,
    weights: Vec<f64>,
    scores: QuantileMap,
}

/// How a factor's values are spread.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Spread {
    /// As normal scores.
    Normal,
    /// As the outputs move with it. Rows that share a value, as at a level or at zero, stay together,
    /// where ranks would spread their noise over the scale.
    Natural,
}

/// `t` or its negative, whichever rises with the one of `outputs` that is most like it.
pub(crate) fn following(t: Matrix, outputs: View) -> Matrix {
    let covariances = t.column(0).dot(&outputs);
    let strongest = covariances.fold(0.0, |a: f64, &b| if b.abs() > a.abs() { b } else { a });
    if strongest < 0.0 { -t } else { t }
}

/// The normal scores that the `views` reproduce best, starting from `outputs`, which are their
/// signals that depend on the factor. A lone view reproduces anything, so unless `by_fit` the start
/// that best explains those signals wins.
pub(crate) fn agreed_scores(
    views: &[Arc<Smoother>],
    smoothers: &Smoothers,
    outputs: View,
    by_fit: bool,
    max_rounds: usize,
    cx: &Context,
) -> Result<(Matrix, Training)> {
    let stride = outputs.ncols().div_ceil(MAX_OUTPUT_STARTS);
    let components = leading_components(outputs, 3, cx)?;
    let starts = concatenate![Axis(1), components, outputs.slice(s![.., ..;stride])];
    let scores = normal_scores(outputs.nrows());
    let normalise = |mut t: ndarray::ArrayViewMut2<f64>| replace_by_rank(t.column_mut(0), &scores);
    let rounds = if by_fit { max_rounds } else { 1 };
    let mut settled = alternate(views, starts.view(), KIND.width(), normalise, rounds, cx)?;
    let best = if by_fit { 0 } else { most_explanatory(&settled, smoothers, outputs, cx)? };
    let Settled { t, mut training, .. } = settled.swap_remove(best);
    if !by_fit {
        training.stop = levelset_core::Stop::Converged;
    }
    Ok((following(t, outputs), training))
}

fn most_explanatory(
    settled: &[Settled],
    smoothers: &Smoothers,
    outputs: View,
    cx: &Context,
) -> Result<usize> {
    let mut best = (0, f64::INFINITY);
    for (index, start) in settled.iter().enumerate() {
        let error = smoothers.on_all(start.t.view(), 30, cx)?.errors(outputs, cx)?.sum();
        if error < best.1 {
            best = (index, error);
        }
    }
    Ok(best.0)
}

impl Line {
    /// The mean of the `views`' regressions of `t`, which is on the rows of the signals `y`, and its values there.
    pub(crate) fn through(
        views: &[Arc<Smoother>],
        t: View,
        y: View,
        spread: Spread,
        cx: &Context,
    ) -> Result<(Self, Matrix)> {
        let terms = views.iter().map(|view| Ok((view.regression(t, cx)?, 1.0)));
        Self::of(terms.collect::<Result<_>>()?, y, spread, cx)
    }

    /// The weighted mean of regressions, scaled on the signals `y`, and its values there.
    pub(crate) fn of(
        terms: Vec<(Regression, f64)>,
        y: View,
        spread: Spread,
        cx: &Context,
    ) -> Result<(Self, Matrix)> {
        let (views, weights): (Vec<Regression>, Vec<f64>) = terms.into_iter().unzip();
        let mean = mean_prediction(&views, &weights, KIND.width(), y, cx)?;
        let scores = match spread {
            Spread::Normal => QuantileMap::to_normal(mean.column(0)),
            Spread::Natural => QuantileMap::standardising(mean.column(0)),
        };
        let values = mean.mapv(|t| scores.at(t).0);
        Ok((Self { views, weights, scores }, values))
    }

    pub(crate) fn regressions(&self) -> &[Regression] {
        &self.views
    }

    pub(crate) fn values(&self, y: View, cx: &Context) -> Result<Vector> {
        Ok(mean_prediction(&self.views, &self.weights, KIND.width(), y, cx)?
            .column(0)
            .mapv(|t| self.scores.at(t).0))
    }

    pub(crate) fn written<'a>(&self, y: Value<'a>) -> Value<'a> {
        self.scores.written(written_mean(
            self.views.iter().map(|view| view.written(y)).zip(self.weights.iter().copied()),
        ))
    }

    pub(crate) fn is_sound(&self, signals: usize) -> bool {
        !self.views.is_empty()
            && self.weights.len() == self.views.len()
            && self.weights.iter().all(|&weight| weight > 0.0)
            && self.views.iter().all(|view| view.is_sound(signals, KIND.width()))
    }
}
