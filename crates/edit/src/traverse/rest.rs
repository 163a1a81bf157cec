//! What a row holds besides its factors: u, the leading principal components of H − S(z).
//!
//! A factor may change rows differently as that differs, as a word does in different sentences.

use levelset_core::{Context, Matrix, Result, Vector, View};
use ndarray::Axis;
use serde::{Deserialize, Serialize};

use crate::frame::Spectrum;
use crate::surface::Surface;

const MAX_AXES: usize = 8;
/// An axis counts if it has this share of the first one's variance.
const LEAST_SHARE: f64 = 0.1;
/// Factors that leave less than this share of the rows' variance leave only the regression's own error.
const NEGLIGIBLE: f64 = 0.01;

/// u = H·axes − S(z)·axes − centre. Its first component has variance 1.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Rest {
    axes: Matrix,
    along_axes: Surface,
    centre: Vector,
}

impl Rest {
    /// Of the `rows` with the codes `z`. The `surface` was fitted to `varying`, which is those less their mean.
    pub(super) fn fit(
        rows: View,
        varying: View,
        z: View,
        surface: &Surface,
        cx: &Context,
    ) -> Result<Option<Self>> {
        let left = &varying - surface.at(z, cx)?;
        if left.var_axis(Axis(0), 0.0).sum() < NEGLIGIBLE * varying.var_axis(Axis(0), 0.0).sum() {
            return Ok(None);
        }
        let axes = Spectrum::of(left.view(), cx)?.leading(MAX_AXES, LEAST_SHARE);
        let mut rest = Self {
            along_axes: surface.along(axes.view(), cx)?,
            centre: Vector::zeros(axes.ncols()),
            axes,
        };
        rest.centre = rest.of(rows, z, cx)?.sum_axis(Axis(0)) / rows.nrows() as f64;
        Ok(Some(rest))
    }

    pub(super) fn of(&self, rows: View, z: View, cx: &Context) -> Result<Matrix> {
        Ok(cx.product(rows, self.axes.view())? - self.along_axes.at(z, cx)? - &self.centre)
    }

    pub(super) fn width(&self) -> usize {
        self.centre.len()
    }

    pub(super) fn is_sound(&self, codes: usize, columns: usize) -> bool {
        self.axes.dim() == (columns, self.width()) && self.along_axes.is_sound(codes, self.width())
    }
}
