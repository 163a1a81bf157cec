//! Moments and ranks of columns.

use ndarray::{ArrayView1, Axis};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{Matrix, Points, Vector, View};

/// The mean and the standard deviation (dividing by n). Both are 0 without values.
pub fn mean_and_deviation(values: ArrayView1<f64>) -> (f64, f64) {
    let Some(&first) = values.first() else { return (0.0, 0.0) };
    let n = values.len() as f64;
    // Measured from the first value, a constant column has exactly no spread.
    let shift = values.fold(0.0, |sum, v| sum + (v - first) / n);
    // In units of the largest deviation, squares neither overflow nor vanish.
    let unit = values.fold(0.0, |most: f64, v| most.max((v - first - shift).abs()));
    if unit == 0.0 {
        return (first + shift, 0.0);
    }
    let squares = values.fold(0.0, |sum, v| sum + ((v - first - shift) / unit).powi(2));
    (first + shift, unit * (squares / n).sqrt())
}

/// The value with the share `level` of the others below it, or 0 without values.
///
/// # Panics
/// If `level` is above 1.
pub fn quantile(values: impl IntoIterator<Item = f64>, level: f64) -> f64 {
    let mut values: Vec<f64> = values.into_iter().collect();
    let Some(last) = values.len().checked_sub(1) else { return 0.0 };
    *values.select_nth_unstable_by((level * last as f64).round() as usize, f64::total_cmp).1
}

/// The middle value, the upper one if there are two, or 0 without values.
pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    quantile(values, 0.5)
}

/// The variance of each column, dividing by n, in one parallel pass with the same bits on any number of threads.
pub fn column_variances(x: Points) -> Vector {
    const CHUNK_ROWS: usize = 4096;
    let (n, width) = (x.nrows(), x.ncols());
    // Measured from the first row, an offset costs no digits.
    let origin = x.gather(&Vec::from_iter(0..n.min(1))).into_raw_vec_and_offset().0;
    let moments = |first: usize| {
        let (mut row, mut sums) = (vec![0.0; width], vec![[0.0; 2]; width]);
        for i in first..n.min(first + CHUNK_ROWS) {
            x.copy_row(i, &mut row);
            for (([sum, squares], value), origin) in sums.iter_mut().zip(&row).zip(&origin) {
                (*sum, *squares) = (*sum + (value - origin), *squares + (value - origin).powi(2));
            }
        }
        sums
    };
    let chunks: Vec<_> = (0..n).into_par_iter().step_by(CHUNK_ROWS).map(moments).collect();
    let mean =
        |column: usize, k: usize| chunks.iter().map(|own| own[column][k]).sum::<f64>() / n as f64;
    (0..width).map(|column| (mean(column, 1) - mean(column, 0).powi(2)).max(0.0)).collect()
}

/// Whether `values`, which lie within `spread` of `centre`, differ by no more than the rounding of a short sum,
/// as 0.1 + 0.2 and 0.3 do. Fractions that all fit single precision are taken to have been summed in it.
pub fn is_rounding(centre: f64, spread: f64, mut values: impl Iterator<Item = f64>) -> bool {
    let is_single = |value: f64| f64::from(value as f32) == value;
    spread <= 32.0 * f64::EPSILON * centre.abs()
        || (spread <= 4.0 * f64::from(f32::EPSILON) * centre.abs()
            && spread < 0.25
            && values.all(is_single))
}

/// Pearson's correlation, or 0 if either column is constant.
pub fn correlation(a: ArrayView1<f64>, b: ArrayView1<f64>) -> f64 {
    let ((mean_a, sd_a), (mean_b, sd_b)) = (mean_and_deviation(a), mean_and_deviation(b));
    if sd_a == 0.0 || sd_b == 0.0 {
        return 0.0;
    }
    let sum: f64 = a.iter().zip(b).map(|(a, b)| (a - mean_a) / sd_a * ((b - mean_b) / sd_b)).sum();
    (sum / a.len() as f64).clamp(-1.0, 1.0)
}

/// Ranks from 0. Equal values share the mean of their ranks.
pub fn ranks(values: ArrayView1<f64>) -> Vector {
    let mut sorted: Vec<(f64, usize)> = values.iter().copied().zip(0..).collect();
    sorted.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let mut ranks = Vector::zeros(values.len());
    let mut below = 0;
    for tied in sorted.chunk_by(|a, b| a.0 == b.0) {
        for &(_, index) in tied {
            ranks[index] = below as f64 + (tied.len() - 1) as f64 / 2.0;
        }
        below += tied.len();
    }
    ranks
}

/// Spearman's rank correlation.
pub fn spearman(a: ArrayView1<f64>, b: ArrayView1<f64>) -> f64 {
    correlation(ranks(a).view(), ranks(b).view())
}

/// The map `x ↦ (x − mean) / scale`, column by column.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Standardization {
    /// What is subtracted from each column.
    pub mean: Vec<f64>,
    /// What each column is then divided by.
    pub scale: Vec<f64>,
}

impl Standardization {
    /// Gives each column of `x` mean 0 and variance 1. One that is constant up to rounding keeps the scale 1.
    pub fn of(x: View) -> Self {
        let of_column = |column: ArrayView1<f64>| {
            let (mean, deviation) = mean_and_deviation(column);
            let is_constant = is_rounding(mean, deviation, column.iter().copied());
            (mean, if is_constant { 1.0 } else { deviation })
        };
        let (mean, scale) = x.axis_iter(Axis(1)).map(of_column).unzip();
        Self { mean, scale }
    }

    /// Standardises rows as wide as those that it was made from.
    pub fn apply(&self, x: View) -> Matrix {
        let mut out = x.as_standard_layout().into_owned();
        out -= &ArrayView1::from(&self.mean);
        out /= &ArrayView1::from(&self.scale);
        out
    }

    /// Returns standardised rows to their own units.
    pub fn invert(&self, x: View) -> Matrix {
        let mut out = &x * &ArrayView1::from(&self.scale);
        out += &ArrayView1::from(&self.mean);
        out
    }
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    #[test]
    fn ties_share_their_rank() {
        assert_eq!(ranks(array![5.0, 1.0, 5.0, 0.0, -0.0].view()), array![3.5, 2.0, 3.5, 0.5, 0.5]);
    }

    #[test]
    fn moments_survive_extreme_scales_and_constants() {
        for unit in [1e-200, 1.0, 1e200] {
            let (mean, deviation) = mean_and_deviation(array![unit, 3.0 * unit].view());
            assert!((mean / unit - 2.0).abs() < 1e-15 && (deviation / unit - 1.0).abs() < 1e-15);
        }
        assert_eq!(mean_and_deviation(Vector::from_elem(7, 0.1).view()), (0.1, 0.0));
    }
}
