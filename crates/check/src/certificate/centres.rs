//! The clusters' means, and the error of a squared distance to one.

use levelset_core::{Matrix, View};
use ndarray::{ArrayView1, Axis, Zip};
use rayon::prelude::*;

use super::Instance;
use crate::rounding::{BLOCK, depth, gamma};

/// The means, one in each row, and more than the error of any squared distance between points or means.
pub(super) fn centres(instance: &Instance, points: View) -> (Matrix, f64) {
    let ((n, d), k) = (points.dim(), instance.volumes.len());
    let mut centres = Matrix::zeros((k, d));
    centres.axis_iter_mut(Axis(0)).into_par_iter().zip(&instance.members).for_each(
        |(mut centre, members)| {
            for block in members.chunks(BLOCK) {
                centre += &block
                    .iter()
                    .fold(ndarray::Array1::zeros(d), |sum, &row| sum + points.row(row as usize));
            }
            centre /= members.len() as f64;
        },
    );
    // With all points within R of the origin, a centre is off by at most γR, and no difference or
    // shift is longer than 2R. A NaN counts as infinite.
    let radius_squared = points
        .axis_iter(Axis(0))
        .into_par_iter()
        .map(|x| x.dot(&x).min(f64::INFINITY))
        .reduce(|| 0.0, f64::max);
    let noise = 16.0 * gamma(depth(n) + d + 64) * radius_squared + f64::MIN_POSITIVE * 1e30;
    (centres, noise)
}

/// Writes the squared distance from `point` to each of the `centres`.
#[inline]
pub(super) fn measure(point: ArrayView1<f64>, centres: &Matrix, distances: &mut [f64]) {
    for (distance, centre) in distances.iter_mut().zip(centres.rows()) {
        *distance = Zip::from(point).and(centre).fold(0.0, |sum, x, c| sum + (x - c) * (x - c));
    }
}
