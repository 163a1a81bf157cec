use std::sync::Arc;

use levelset_core::{Differentiable, Seed};
use levelset_models::{Closure, FiniteDifference};
use ndarray::{Axis, array};

use crate::{assert_refused, context};

fn logarithm() -> FiniteDifference {
    FiniteDifference::new(Arc::new(Closure::new(1, 1, |x, out| out[0] = x[0].ln())))
}

#[test]
fn steps_follow_the_size_of_the_input_or_the_given_scale() {
    for (model, x) in [(logarithm(), 1e12), (logarithm().with_scales(vec![1e-9]), 1e-9)] {
        let slope = model.jacobian(array![[x]].view(), &context()).unwrap().1[[0, 0, 0]];
        assert!((slope * x - 1.0).abs() < 1e-8, "{slope}");
    }
}

#[test]
fn a_row_may_span_several_batches() {
    let squares = Closure::new(900, 1, |x, out| out[0] = x.iter().map(|v| v * v).sum());
    let x = Seed::new(0).random().normal_matrix(3, 900);
    // Central differences of a quadratic are exact at any step.
    let model = FiniteDifference::new(Arc::new(squares)).with_step(0.5);
    let slopes = model.jacobian(x.view(), &context()).unwrap().1.remove_axis(Axis(1));
    assert!((slopes - 2.0 * x).iter().all(|error| error.abs() < 1e-10));
}

#[test]
fn bad_steps_and_scales_are_named() {
    for (model, words) in [
        (logarithm().with_step(f64::NAN), "step is NaN"),
        (logarithm().with_scales(vec![1.0, 1.0]), "scales is 2"),
        (logarithm().with_scales(vec![0.0]), "scales[0] is 0"),
    ] {
        assert_refused(model.jacobian(array![[1.0]].view(), &context()), words);
    }
}
