//! Single operators, from `fixtures/make_operators.py`.

use levelset_core::{Differentiable, Matrix, TrainedModel};
use levelset_models::OnnxModel;
use ndarray::{Array3, Axis};

use crate::archive::{assert_all, cases};
use crate::compare::{context, gap};

#[test]
fn values_and_shapes_match_onnxruntime() {
    assert_all(&cases("operators.npz"), |case| {
        let found = OnnxModel::from_bytes(&case.model)?.eval(case.x.view(), &context())?;
        Ok((gap(&found, &case.y), case.tolerance))
    });
}

/// Declares the inputs `x0`, `x1`, ... as double. All that is computed from them follows.
fn with_double_inputs(model: &[u8]) -> Vec<u8> {
    let mut model = model.to_vec();
    for end in 10..model.len() {
        // The name, the type, its tensor type, and then the element type.
        if let [0x0a, 2, b'x', _, 0x12, _, 0x0a, _, 0x08, code] = &mut model[end - 10..end] {
            *code = 11;
        }
    }
    model
}

#[test]
fn derivatives_match_central_differences() {
    // The step leaves errors of about 1e-16 / STEP from rounding and STEP² from curvature.
    const STEP: f64 = 1e-6;
    let cx = context();
    assert_all(cases("operators.npz").iter().filter(|case| case.differences), |case| {
        let model = OnnxModel::from_bytes(&with_double_inputs(&case.model))?;
        let steps = Matrix::eye(model.input_dim()) * STEP;
        let [above, below] =
            [&case.x + &steps, &case.x - &steps].map(|x| model.eval(x.view(), &cx));
        let slopes = (above? - below?) / (2.0 * STEP);
        let expected: Array3<f64> = slopes.reversed_axes().insert_axis(Axis(0));
        Ok((gap(&model.jacobian(case.x.view(), &cx)?.1, &expected), 1e-6))
    });
}

#[test]
fn single_precision_derivatives_match_double_precision_ones() {
    let cx = context();
    assert_all(cases("operators.npz").iter().filter(|case| case.differences), |case| {
        let jacobian = |bytes: &[u8]| OnnxModel::from_bytes(bytes)?.jacobian(case.x.view(), &cx);
        let expected = jacobian(&with_double_inputs(&case.model))?.1;
        Ok((gap(&jacobian(&case.model)?.1, &expected), 1e-4))
    });
}
