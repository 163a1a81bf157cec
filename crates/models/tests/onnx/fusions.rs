//! Graphs whose steps are fused for their values, and some that nearly are, from `fixtures/make_fusions.py`.

use levelset_core::{Differentiable, Matrix, TrainedModel};
use levelset_models::OnnxModel;
use ndarray::{Axis, s};

use crate::archive::{assert_all, cases};
use crate::compare::{context, gap};

#[test]
fn fused_values_match_onnxruntime() {
    assert_all(&cases("fusions.npz"), |case| {
        let found = OnnxModel::from_bytes(&case.model)?.eval(case.x.view(), &context())?;
        Ok((gap(&found, &case.y), case.tolerance))
    });
}

/// Enough rows for several passes, which reuse each other's buffers.
#[test]
fn a_rows_values_do_not_depend_on_the_rows_before_it() {
    assert_all(&cases("fusions.npz"), |case| {
        let order = Vec::from_iter((0..600).map(|row: usize| row.count_ones() as usize % 2));
        let x = case.x.select(Axis(0), &order);
        let found = OnnxModel::from_bytes(&case.model)?.eval(x.view(), &context())?;
        Ok((gap(&found, &case.y.select(Axis(0), &order)), case.tolerance))
    });
}

/// These graphs take the logarithm of their input. The values beside a Jacobian are not fused.
#[test]
fn nan_and_infinity_spread_as_they_do_without_fusion() {
    let (cx, cases) = (context(), cases("fusions.npz"));
    assert_all(cases.iter().filter(|case| case.name.starts_with("logarithm")), |case| {
        let model = OnnxModel::from_bytes(&case.model)?.with_non_finite_allowed(true);
        let mut x = case.x.clone();
        x.slice_mut(s![.., 7]).assign(&ndarray::array![-1.0, 0.0]);
        let marked = |y: Matrix| y.mapv(|y| if y.is_nan() { 1e50 } else { y.clamp(-1e40, 1e40) });
        let expected = marked(model.jacobian(x.view(), &cx)?.0);
        assert!(expected.iter().any(|y| y.abs() > 1e30), "{} stays finite", case.name);
        Ok((gap(&marked(model.eval(x.view(), &cx)?), &expected), case.tolerance))
    });
}
