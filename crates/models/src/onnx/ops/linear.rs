//! The linear models of `ai.onnx.ml`.

use levelset_core::Result;

use super::Call;
use super::Operator::{self, Many, One};
use super::features::table;
use super::scores::{both_classes, labels, post_transform};
use crate::onnx::engine::Tensor;

pub fn find(name: &str) -> Option<Operator> {
    Some(match name {
        "LinearRegressor" => One(|c| post_transform(c, &affine(c, "intercepts")?)),
        "LinearClassifier" => Many(|c| {
            let scores = affine(c, "intercepts")?;
            if scores.shape()[1] > 1 || c.node.class_count() != 2 {
                return Ok(vec![labels(c, &scores)?, post_transform(c, &scores)?]);
            }
            // A lone score that has no transform is read as a probability.
            let total = f64::from(c.node.text("post_transform", "NONE")? == "NONE");
            let label = labels(c, &both_classes(c.run, &scores, 0.0)?)?;
            Ok(vec![label, post_transform(c, &both_classes(c.run, &scores, total)?)?])
        }),
        _ => return None,
    })
}

/// The attribute `name` as a matrix whose rows are as long as those of `x`.
pub fn rows_like(c: &Call, name: &str, x: &Tensor) -> Result<Tensor> {
    let (values, width) = (c.node.floats(name), x.shape()[1]);
    let fits = !values.is_empty() && values.len().is_multiple_of(width);
    ensure!(fits, "{} {name} do not fit an input of {width} columns", values.len());
    Tensor::new(&[values.len() / width, width], values.to_vec())
}

/// One score for each row of `coefficients`, plus the attribute `offsets`.
pub fn affine(c: &Call, offsets: &str) -> Result<Tensor> {
    let x = table(c)?;
    let scores = c.run.product(&x, false, &rows_like(c, "coefficients", &x)?, true)?;
    match c.node.floats(offsets) {
        [] => Ok(scores),
        offsets => c.run.add(&scores, &Tensor::vector(offsets)?)?.reshape(scores.shape()),
    }
}
