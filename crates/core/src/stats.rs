//! Moments and ranks of columns.

use ndarray::{ArrayView1, Axis};
use serde::{Deserialize, Serialize};

use crate::{Matrix, Vector, View};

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
    /// Gives each column of `x` mean 0 and variance 1. A constant column keeps the scale 1.
    pub fn of(x: View) -> Self {
        let (mean, scale) = x
            .axis_iter(Axis(1))
            .map(mean_and_deviation)
            .map(|(mean, deviation)| (mean, if deviation > 0.0 { deviation } else { 1.0 }))
            .unzip();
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
