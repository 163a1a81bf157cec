//! The joint method for a block: a factor of several dimensions, such as a position or a colour.
//!
//! Its coordinates are found one at a time. Each is the leading direction of what every view can compute
//! of the outputs, once their regression on the earlier ones is taken out.

use std::sync::Arc;

use levelset_core::stats::Standardization;
use levelset_core::{Context, Error, Matrix, Result, View};
use levelset_models::writing::Value;
use levelset_optim::PrincipalAxes;
use ndarray::{ArrayView1, Axis, concatenate};
use serde::{Deserialize, Serialize};

use super::{mean_prediction, written_mean};
use crate::regression::{Regression, Smoother, Smoothers, leading_components};
use crate::table::MAX_BLOCK;

const LEAST_NOISE: f64 = 1e-4;
const PASSES: usize = 6;
/// There is a further dimension while the views share this much of some output's variance.
const FURTHER: f64 = 0.02;
/// Plain principal components are straighter, and serve unless they miss more than this multiple of
/// what the coordinates miss, plus this share.
const AS_GOOD: (f64, f64) = (1.2, 0.003);

/// The landmarks of a regression on so many coordinates.
pub(crate) fn landmarks_for(coordinates: usize) -> usize {
    (30 * coordinates).min(120)
}

fn standardised(values: Matrix) -> Matrix {
    Standardization::of(values.view()).apply(values.view())
}

/// Coordinates for `shared`, the part of the outputs that every view can compute: as many as its
/// `dimension`, or else as it takes.
pub(crate) fn block_coordinates(
    views: &[Arc<Smoother>],
    smoothers: &Smoothers,
    (outputs, shared): (View, View),
    dimension: Option<usize>,
    cx: &Context,
) -> Result<Matrix> {
    let on = |t: &Matrix| smoothers.on_all(t.view(), landmarks_for(t.ncols()), cx);
    let mut t = standardised(leading_components(shared, 1, cx)?);
    while t.ncols() < dimension.unwrap_or(MAX_BLOCK) {
        let (on_earlier, mut rest) = (on(&t)?, outputs.to_owned());
        for view in views.iter().cycle().take(PASSES * views.len()) {
            cx.check_cancelled()?;
            rest = view.apply(rest.view(), cx)?;
            rest -= &on_earlier.apply(rest.view(), cx)?;
        }
        let most =
            rest.columns().into_iter().fold(0.0, |most: f64, column| most.max(column.dot(&column)));
        if dimension.is_none() && most < FURTHER * rest.nrows() as f64 {
            break;
        }
        t = concatenate![Axis(1), t, standardised(leading_components(rest.view(), 1, cx)?)];
    }
    let plain = standardised(leading_components(shared, t.ncols(), cx)?);
    let missed = |t: &Matrix| {
        Ok::<_, Error>(
            on(t)?.errors(shared, cx)?.sum() * shared.nrows() as f64 / shared.pow2().sum(),
        )
    };
    let serves =
        plain.ncols() == t.ncols() && missed(&plain)? < AS_GOOD.0 * missed(&t)? + AS_GOOD.1;
    Ok(if serves { plain } else { t })
}

/// The weighted mean of the views' predictions, made uncorrelated with variance 1.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Block {
    views: Vec<Regression>,
    /// For each view, the matrix that weighs its prediction in a row that all views have. Without any, they count alike.
    #[serde(default)]
    weights: Vec<Matrix>,
    centre: Vec<f64>,
    whitening: Matrix,
}

impl Block {
    /// Through the coordinates `t`, which are on the rows of the signals `y`.
    pub(crate) fn through(views: &[Arc<Smoother>], t: View, y: View, cx: &Context) -> Result<Self> {
        let views: Vec<Regression> =
            views.iter().map(|view| view.regression(t, cx)).collect::<Result<_>>()?;
        let none = Self {
            views,
            weights: Vec::new(),
            centre: vec![0.0; t.ncols()],
            whitening: Matrix::eye(t.ncols()),
        };
        none.whitened(y, cx)
    }

    fn whitened(self, y: View, cx: &Context) -> Result<Self> {
        let axes = PrincipalAxes::of(self.mean(y, cx)?.view(), cx)?;
        let scaled = &axes.vectors / &axes.values.mapv(|variance| variance.max(1e-12).sqrt());
        Ok(Self { centre: axes.centre.to_vec(), whitening: scaled.dot(&axes.vectors.t()), ..self })
    }

    /// With each view weighted by the inverse covariance of its noise: of how far its prediction moves when the signals
    /// `y` are `denoised`. A view that sees one direction poorly may see another well.
    pub(crate) fn weighted(&self, y: View, denoised: View, cx: &Context) -> Result<Self> {
        let inverse = |matrix: Matrix| {
            let eigen = cx.backend().eigh(matrix.view())?;
            Ok::<Matrix, Error>((&eigen.vectors / &eigen.values).dot(&eigen.vectors.t()))
        };
        let precision = |view: &Regression| {
            let moved = view.predict(y, cx)? - view.predict(denoised, cx)?;
            inverse(
                cx.backend().gram(moved.view())? / y.nrows() as f64
                    + Matrix::eye(self.dimension()) * LEAST_NOISE,
            )
        };
        let precisions: Vec<Matrix> = self.views.iter().map(precision).collect::<Result<_>>()?;
        let covariance = inverse(
            precisions.iter().fold(Matrix::zeros(self.whitening.dim()), |sum, own| sum + own),
        )?;
        let weights = precisions.iter().map(|own| own.dot(&covariance)).collect();
        Self { weights, ..self.clone() }.whitened(y, cx)
    }

    fn mean(&self, y: View, cx: &Context) -> Result<Matrix> {
        let plain =
            || mean_prediction(&self.views, &vec![1.0; self.views.len()], self.dimension(), y, cx);
        if self.weights.is_empty() {
            return plain();
        }
        let mut mean = Matrix::zeros((y.nrows(), self.dimension()));
        for (view, weights) in self.views.iter().zip(&self.weights) {
            mean += &cx.product(view.predict(y, cx)?.view(), weights.view())?;
        }
        if mean.iter().any(|value| value.is_nan()) {
            mean.zip_mut_with(&plain()?, |own, &plain| {
                *own = if own.is_nan() { plain } else { *own }
            });
        }
        Ok(mean)
    }

    pub(crate) fn dimension(&self) -> usize {
        self.centre.len()
    }

    pub(crate) fn values(&self, y: View, cx: &Context) -> Result<Matrix> {
        cx.product(
            (self.mean(y, cx)? - ArrayView1::from(&self.centre)).view(),
            self.whitening.view(),
        )
    }

    pub(crate) fn written<'a>(&self, y: Value<'a>) -> Value<'a> {
        let views = Vec::from_iter(self.views.iter().map(|view| view.written(y)));
        let plain = written_mean(views.iter().map(|&view| (view, 1.0)));
        let weighted =
            views.iter().zip(&self.weights).map(|(view, weights)| view.dot(weights.view()));
        let mean = weighted.reduce(|a, b| a + b).map_or(plain, |mean| mean.or(plain));
        (mean - y.row(self.centre.iter().copied())).dot(self.whitening.view())
    }

    pub(crate) fn is_sound(&self, signals: usize) -> bool {
        let dimension = self.dimension();
        !self.views.is_empty()
            && dimension > 0
            && [0, self.views.len()].contains(&self.weights.len())
            && self
                .weights
                .iter()
                .chain([&self.whitening])
                .all(|own| own.dim() == (dimension, dimension))
            && self.views.iter().all(|view| view.is_sound(signals, dimension))
    }
}
