//! Reading stored answers, and comparing with them.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use levelset_core::{Context, Matrix};
use levelset_linalg::Faer;
use ndarray::{Array, ArrayD, Dimension};

pub fn context() -> Context {
    Context::new(Arc::new(Faer))
}

pub fn arrays(path: &Path) -> BTreeMap<String, ArrayD<f64>> {
    levelset_io::read_arrays(path, &context()).unwrap().into_iter().collect()
}

/// Everything after the first axis as one row.
pub fn rows(array: &ArrayD<f64>) -> Matrix {
    let count = array.shape()[0];
    array.to_shape((count, array.len() / count)).unwrap().to_owned()
}

/// The largest difference, relative to the expected value where that is above 1.
pub fn gap<D: Dimension>(found: &Array<f64, D>, expected: &Array<f64, D>) -> f64 {
    if found.shape() != expected.shape() {
        return f64::INFINITY;
    }
    let gaps = found.iter().zip(expected).map(|(a, b)| (a - b).abs() / b.abs().max(1.0));
    gaps.fold(0.0, |largest, gap| if gap.is_nan() { f64::INFINITY } else { gap.max(largest) })
}

#[track_caller]
pub fn assert_says<T: std::fmt::Debug>(result: levelset_core::Result<T>, parts: &[&str]) {
    let message = result.unwrap_err().to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{parts:?} are not all in: {message}");
}
