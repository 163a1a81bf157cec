//! What the models of `ai.onnx.ml` do with their raw scores.

use std::f64::consts::{PI, SQRT_2};

use levelset_core::Result;

use super::activation::softmax;
use super::normalization::divide_unless_zero;
use super::{Call, unknown};
use crate::onnx::engine::{Element, Run, Tensor};

/// Applies the node's `post_transform` to a matrix of scores.
pub fn post_transform(c: &Call, scores: &Tensor) -> Result<Tensor> {
    transform(c.run, scores, c.node.text("post_transform", "NONE")?)
}

pub fn transform(run: &Run, scores: &Tensor, name: &str) -> Result<Tensor> {
    match name {
        "NONE" => Ok(scores.clone()),
        "LOGISTIC" => run.logistic(scores),
        "SOFTMAX" => softmax(run, scores, 1),
        // A softmax over the scores that are not zero.
        "SOFTMAX_ZERO" => {
            let counts = compare!(run, &run.abs(scores)?, &scores.like(1e-7), gt)?;
            let weights = run.select(&counts, &softmax(run, scores, 1)?, &scores.like(0.0))?;
            divide_unless_zero(run, &weights, &run.sum(&weights, &[1])?)
        }
        "PROBIT" => {
            let root = (2.0 * PI).sqrt();
            curve!(run, scores, [root], |p| T::of(probit(p.as_f64())), |_, y| root
                * (0.5 * y * y).exp())
        }
        other => Err(unknown("post_transform", other)),
    }
}

/// The normal quantile, by Newton's method on the logarithm of the lower tail. That is concave and
/// the start lies below the root, so the steps rise to it.
fn probit(p: f64) -> f64 {
    let tail = p.min(1.0 - p);
    let mut z = -(-2.0 * tail.ln()).sqrt();
    for _ in 0..if z.is_finite() { 8 } else { 0 } {
        let below = 0.5 * libm::erfc(-z / SQRT_2);
        z -= (below / tail).ln() * below * (2.0 * PI).sqrt() * (0.5 * z * z).exp();
    }
    if p > 0.5 { -z } else { z }
}

/// The two columns of a binary classifier that scores only its second class: `total − s` and `s`.
pub fn both_classes(run: &Run, score: &Tensor, total: f64) -> Result<Tensor> {
    run.concat(&[run.sub(&score.like(total), score)?, score.clone()], 1)
}

/// The label of each row's largest score. A text label is stood in for by its position.
pub fn labels(c: &Call, scores: &Tensor) -> Result<Tensor> {
    let best = c.run.arg_extreme(scores, 1, true)?.flat();
    match c.node.integer_labels() {
        [] => Ok(best),
        labels => super::indexing::gather(c.run, &Tensor::vector(labels)?, 0, &best),
    }
}
