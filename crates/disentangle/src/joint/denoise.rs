//! Each output's regression on its peers: an estimate of its noise, and a smoothed copy of it.

use levelset_core::{Context, Matrix, Result, View};
use levelset_models::writing::Value;
use ndarray::Axis;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::design::Design;
use crate::regression::{RIDGE, Regression, Smoothers, thinned};

const LANDMARKS: usize = 100;
const MAX_ROWS: usize = 4000;

/// One regression per measurement, giving all its signals.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Denoiser(Vec<(usize, Regression)>);

impl Denoiser {
    /// Also returns the share of each measurement's variance that its peers do not predict.
    pub(crate) fn fit(
        signals: &Smoothers,
        design: &Design,
        cx: &Context,
    ) -> Result<(Self, Vec<f64>)> {
        let y = thinned(signals.y(), MAX_ROWS);
        let smoothers = signals.beside(y.to_owned(), LANDMARKS);
        let fitted = design.measurements.par_iter().enumerate().map(|(index, measurement)| {
            let smoother = smoothers.build(&design.peers(index), RIDGE, cx)?;
            let targets = y.slice_axis(Axis(1), measurement.signals.clone().into());
            let noise = smoother.errors(targets, cx)?.sum() / targets.ncols() as f64;
            Ok(((targets.ncols(), smoother.regression(targets, cx)?), noise))
        });
        let (regressions, noise) = fitted.collect::<Result<Vec<_>>>()?.into_iter().unzip();
        Ok((Self(regressions), noise))
    }

    /// The smoothed signals, with the signals `y` themselves after them.
    pub(crate) fn beside(&self, y: View, cx: &Context) -> Result<Matrix> {
        Ok(ndarray::concatenate![Axis(1), self.apply(y, cx)?, y])
    }

    /// A row that lacks one measurement has it filled in from the others first. With more missing, it is NaN.
    pub(crate) fn apply(&self, y: View, cx: &Context) -> Result<Matrix> {
        let mut smoothed = self.predict(y, cx)?;
        if !y.iter().any(|value| value.is_nan()) {
            return Ok(smoothed);
        }
        smoothed.zip_mut_with(&y, |filled, &given| {
            *filled = if given.is_nan() { *filled } else { given }
        });
        self.predict(smoothed.view(), cx)
    }

    fn predict(&self, y: View, cx: &Context) -> Result<Matrix> {
        let mut smoothed = Matrix::zeros(y.dim());
        let mut first = 0;
        for (width, regression) in &self.0 {
            let columns = (first..first + width).into();
            smoothed.slice_axis_mut(Axis(1), columns).assign(&regression.predict(y, cx)?);
            first += width;
        }
        Ok(smoothed)
    }

    /// [`beside`](Self::beside), in a graph, for signals that may have gaps if `are_predictions`.
    pub(crate) fn written<'a>(&self, y: Value<'a>, are_predictions: bool) -> Value<'a> {
        let predict = |y| Value::join(self.0.iter().map(|(_, regression)| regression.written(y)));
        Value::join([predict(if are_predictions { y.or(predict(y)) } else { y }), y])
    }

    pub(crate) fn is_sound(&self, signals: usize) -> bool {
        self.0.iter().all(|(width, regression)| regression.is_sound(signals, *width))
            && self.0.iter().map(|(width, _)| width).sum::<usize>() == signals
    }
}
