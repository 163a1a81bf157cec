//! Ridge regression on radial features: the smoother behind the joint method and the audit.

mod basis;
mod cache;
mod smoother;
mod tall;

use levelset_core::batch::map_chunks;
use levelset_core::stats::Standardization;
use levelset_core::{Context, Matrix, Result, Seed, View};
use levelset_models::writing::Value;
use ndarray::ArrayView1;
use serde::{Deserialize, Serialize};

pub(crate) use basis::{Basis, leading_components, shortened};
pub(crate) use cache::Smoothers;
pub(crate) use smoother::{RIDGE, Smoother};
pub(crate) use tall::nearest_whole;

/// The features of so many rows stay in the cache.
const CACHED_ROWS: usize = 128;

/// At most `most` rows, evenly spread.
pub(crate) fn thinned(y: View<'_>, most: usize) -> View<'_> {
    let stride = y.nrows().div_ceil(most).max(1);
    y.slice_move(ndarray::s![..;stride, ..])
}

/// A fitted regression, for new rows.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Regression {
    basis: Basis,
    /// Features × targets.
    weights: Matrix,
    intercept: Vec<f64>,
}

impl Regression {
    /// One column per target. A row with a NaN among the basis's columns gives NaN.
    pub(crate) fn predict(&self, y: View, cx: &Context) -> Result<Matrix> {
        let block =
            |_, y: View| cx.product(self.basis.features(y, cx)?.view(), self.weights.view());
        let mut out = map_chunks(y, CACHED_ROWS, self.weights.ncols(), "", &cx.silent(), block)?;
        out += &ArrayView1::from(&self.intercept);
        Ok(out)
    }

    /// [`predict`](Self::predict), in a graph.
    pub(crate) fn written<'a>(&self, y: Value<'a>) -> Value<'a> {
        let varying = match self.basis.len() {
            0 => 0.0 * y.columns([0]).or(0.0),
            _ => self.basis.written(y).dot(self.weights.view()),
        };
        varying + y.row(self.intercept.iter().copied())
    }

    /// The columns that it reads.
    pub(crate) fn columns(&self) -> &[usize] {
        &self.basis.columns
    }

    /// The same regression on other columns: `place` gives the new position of each.
    pub(crate) fn reading(mut self, place: impl Fn(usize) -> usize) -> Self {
        self.basis.columns.iter_mut().for_each(|column| *column = place(*column));
        self
    }

    /// Whether a stored regression maps `inputs` columns to `targets`.
    pub(crate) fn is_sound(&self, inputs: usize, targets: usize) -> bool {
        self.basis.is_sound(inputs)
            && self.weights.dim() == (self.basis.len(), targets)
            && self.intercept.len() == targets
    }
}

/// The mean over the columns of `targets` of the cross-validated R² of their smooth regression on `coordinates`.
///
/// # Errors
/// If a value is not finite.
#[doc(hidden)]
pub fn smooth_r2(coordinates: View, targets: View, cx: &Context) -> Result<f64> {
    let standardised = |values: View| {
        let values = thinned(values, 20_000);
        Standardization::of(values).apply(values)
    };
    let (coordinates, targets) = (standardised(coordinates), standardised(targets));
    let (rows, all) = (coordinates.nrows(), Vec::from_iter(0..coordinates.ncols()));
    let smoother =
        Smoothers::new(coordinates, 100, rows, Seed::default()).build(&all, RIDGE, cx)?;
    Ok(1.0 - smoother.errors(targets.view(), cx)?.sum() / targets.ncols() as f64)
}
