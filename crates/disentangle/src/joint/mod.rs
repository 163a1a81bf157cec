//! The joint method: factor j is the one variable that every view V_k, k ≠ j, can compute.
//!
//! It is found by alternating regression, t ← scores(H t), where H is the mean of the views'
//! smoothers. The rank step and the many starts keep the answer monotone; the top eigenvector of H is
//! often folded.

mod alternate;
mod circle;
mod denoise;
mod gradient;
mod independence;
mod line;

use levelset_core::{Context, Matrix, Result, View};
use ndarray::Zip;

use crate::regression::Regression;
pub(crate) use circle::Circle;
pub(crate) use denoise::Denoiser;
pub(crate) use gradient::Gradients;
pub(crate) use independence::Independent;
pub(crate) use line::Line;

/// The weighted mean of the views' predictions, over those that have all their signals in each row.
fn mean_prediction(
    views: &[Regression],
    weights: &[f64],
    targets: usize,
    y: View,
    cx: &Context,
) -> Result<Matrix> {
    let mut sums = Matrix::zeros((y.nrows(), targets));
    let mut counts = sums.clone();
    for (view, weight) in views.iter().zip(weights) {
        Zip::from(&mut sums).and(&mut counts).and(&view.predict(y, cx)?).for_each(
            |sum, count, &p| {
                if !p.is_nan() {
                    *sum += weight * p;
                    *count += weight;
                }
            },
        );
    }
    Ok(sums / counts)
}
