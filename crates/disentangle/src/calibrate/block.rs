//! Axes and units for a block, from a few labelled rows.

use levelset_core::{Context, Matrix, Result, View};
use ndarray::Axis;

use super::{FOLDS, MIN_LABELS, too_few};
use crate::Calibration;
use crate::kind::Units;

/// The least squares map from `values` to `labels`.
fn affine(values: View, labels: View, cx: &Context) -> Result<Units> {
    let [centre, target] =
        [values, labels].map(|rows| rows.sum_axis(Axis(0)) / rows.nrows() as f64);
    let svd = cx.backend().svd((&values - &centre).view())?;
    let inverse =
        svd.values.mapv(|value| if value > 1e-10 * svd.values[0] { 1.0 / value } else { 0.0 });
    let weights: Matrix = (&svd.v * &inverse).dot(&svd.u.t().dot(&(&labels - &target)));
    Ok(Units::Affine { intercepts: (target - centre.dot(&weights)).to_vec(), weights })
}

/// Calibrates the block `name`, whose `values` have these `labels`. The R² is the mean over its columns.
pub(super) fn calibrate(
    name: &str,
    values: View,
    labels: View,
    cx: &Context,
) -> Result<(Units, Calibration)> {
    let (rows, least) = (values.nrows(), MIN_LABELS + values.ncols() - 1);
    if rows < least
        || labels.columns().into_iter().any(|column| column.iter().all(|&label| label == column[0]))
    {
        return Err(too_few(name, rows, least));
    }
    let (folds, mut squares) = (FOLDS.min(rows), levelset_core::Vector::zeros(labels.ncols()));
    for fold in 0..folds {
        let (unseen, seen): (Vec<usize>, Vec<usize>) =
            (0..rows).partition(|row| row % folds == fold);
        let units =
            affine(values.select(Axis(0), &seen).view(), labels.select(Axis(0), &seen).view(), cx)?;
        let misses =
            units.apply(values.select(Axis(0), &unseen).view()) - labels.select(Axis(0), &unseen);
        squares += &(misses.pow2().sum_axis(Axis(0)) / rows as f64);
    }
    let r2 = 1.0 - (&squares / &labels.var_axis(Axis(0), 0.0)).sum() / labels.ncols() as f64;
    let calibration =
        Calibration { labels: rows, error: (squares.sum() / labels.ncols() as f64).sqrt(), r2 };
    Ok((affine(values, labels, cx)?, calibration))
}
