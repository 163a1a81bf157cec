//! The joint method: factor j is the one variable that every view V_k, k ≠ j, can compute.
//!
//! It is found by alternating regression, t ← scores(H t), where H is the mean of the views'
//! smoothers. The rank step and the many starts keep the answer monotone; the top eigenvector of H is
//! often folded.

mod alternate;
mod block;
mod circle;
mod classes;
mod denoise;
mod gradient;
mod independence;
mod line;
mod overlapping;

use std::sync::Arc;

use levelset_core::{Context, Matrix, Result, View};
use levelset_models::writing::Value;
use ndarray::Zip;

use crate::regression::{Regression, Smoother, leading_components};
pub(crate) use block::{Block, block_coordinates, landmarks_for};
pub(crate) use circle::Circle;
pub(crate) use classes::{Classifier, Contrasts, Gathering, MOST_CLASSES};
pub(crate) use denoise::Denoiser;
pub(crate) use gradient::Gradients;
pub(crate) use independence::Independent;
pub(crate) use line::{Line, Spread, agreed_scores, following};

/// Passes of H that strip outputs of what the views do not share.
const SHARING_PASSES: usize = 20;
/// The Chebyshev terms that give that power of H to within 0.002.
const SHARING_TERMS: usize = 10;
/// Of more outputs than this, the leading principal components are kept.
const MAX_SHARED: usize = 16;

/// The part of `outputs` that every view can compute, which is nearly a function of the factor.
pub(crate) fn shared_part(views: &[Arc<Smoother>], outputs: View, cx: &Context) -> Result<Matrix> {
    let mut shared = Smoother::mean_of(views, outputs, cx)?;
    if shared.ncols() > MAX_SHARED {
        shared = leading_components(shared.view(), MAX_SHARED, cx)?;
    }
    // xᵖ = Σ cₖTₖ(2x − 1), with c₀ = C(2p, p)/4ᵖ and cₖ = 2·C(2p, p − k)/4ᵖ.
    let power = (SHARING_PASSES - 1) as f64;
    let mut weight: f64 = (1..SHARING_PASSES).map(|i| 1.0 - 0.5 / i as f64).product();
    let (mut sum, mut before) = (weight * &shared, None);
    for term in 1..=SHARING_TERMS {
        cx.check_cancelled()?;
        let shifted = 2.0 * Smoother::mean_of(views, shared.view(), cx)? - &shared;
        let next = match before {
            Some(before) => 2.0 * shifted - before,
            None => shifted,
        };
        weight *= (power + 1.0 - term as f64) / (power + term as f64);
        sum.scaled_add(2.0 * weight, &next);
        before = Some(std::mem::replace(&mut shared, next));
    }
    Ok(sum)
}

/// [`mean_prediction`], in a graph, from each view's prediction and weight.
fn written_mean<'a>(views: impl Iterator<Item = (Value<'a>, f64)>) -> Value<'a> {
    let terms = views.map(|(own, weight)| (own.or(0.0) * weight, own.is_nan().choose(0.0, weight)));
    let (sums, counts) = terms.reduce(|a, b| (a.0 + b.0, a.1 + b.1)).expect("a factor has a view");
    sums / counts
}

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
