//! The smoothing retry: each output is replaced by its regression on all the others.

use levelset_core::{Context, Matrix, Result, Seed, View};
use ndarray::Axis;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::design::Design;
use crate::regression::{RIDGE, Regression, Smoothers};

const LANDMARKS: usize = 100;

/// One regression per source, giving all its signals.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Denoiser(Vec<(usize, Regression)>);

impl Denoiser {
    pub(crate) fn fit(y: View, design: &Design, seed: Seed, cx: &Context) -> Result<Self> {
        let smoothers = Smoothers::new(y.to_owned(), LANDMARKS, seed);
        let regressions = design.sources.par_iter().map(|source| {
            let others: Vec<usize> =
                (0..y.ncols()).filter(|i| !source.signals.contains(i)).collect();
            let own = y.slice_axis(Axis(1), source.signals.clone().into());
            Ok((own.ncols(), smoothers.build(&others, RIDGE, cx)?.regression(own, cx)?))
        });
        regressions.collect::<Result<_>>().map(Self)
    }

    /// A row that lacks one source has it filled in from the others first. With more missing, it is NaN.
    pub(crate) fn apply(&self, y: View, cx: &Context) -> Result<Matrix> {
        let mut smoothed = self.predict(y, cx)?;
        if !y.iter().any(|value| value.is_nan()) {
            return Ok(smoothed);
        }
        smoothed
            .zip_mut_with(&y, |filled, &own| *filled = if own.is_nan() { *filled } else { own });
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

    pub(crate) fn is_sound(&self, signals: usize) -> bool {
        self.0.iter().all(|(width, regression)| regression.is_sound(signals, *width))
            && self.0.iter().map(|(width, _)| width).sum::<usize>() == signals
    }
}
