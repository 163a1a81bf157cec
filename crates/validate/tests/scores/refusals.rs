use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use levelset_core::{Error, Matrix};
use levelset_validate::Scoring;

use crate::{context, normal};

#[track_caller]
fn assert_refused(scoring: &Scoring, codes: &Matrix, factors: &Matrix, cause: &str) {
    let message = scoring.score(codes.view(), factors.view(), &context()).unwrap_err().to_string();
    assert!(message.contains(cause), "expected {cause:?} in: {message}");
}

#[test]
fn unusable_data_is_named() {
    let (scoring, good) = (Scoring::default(), normal(40, 2, 1));
    let mut holed = good.clone();
    holed[[3, 1]] = f64::NAN;
    let one_differs = Matrix::from_shape_fn((40, 1), |(row, _)| f64::from(row == 20));
    assert_refused(&scoring, &good, &normal(39, 2, 1), "40 rows and the factors have 39");
    assert_refused(&scoring, &normal(15, 1, 1), &normal(15, 1, 2), "give more rows");
    assert_refused(&scoring, &holed, &good, "codes has NaN at row 3, column 1");
    assert_refused(&scoring, &good, &holed, "factors has NaN at row 3, column 1");
    assert_refused(&scoring, &normal(40, 0, 1), &good, "no code");
    assert_refused(&scoring, &good, &Matrix::ones((40, 1)), "is constant, so");
    assert_refused(&scoring, &good, &one_differs, "the same value in nearly all rows");
    let whole_turns = good.mapv(|value| value.round() * 360.0);
    let angles = scoring.with_factor_periods(vec![None, Some(360.0)]);
    assert_refused(&angles, &good, &whole_turns, "factor 1 (counting from 0) is constant");
}

#[test]
fn unusable_settings_are_named() {
    let good = normal(40, 2, 1);
    for (scoring, cause) in [
        (Scoring::default().with_held_out(f64::NAN), "held_out is NaN"),
        (Scoring::default().with_held_out(1.0), "held_out is 1"),
        (Scoring::default().with_code_periods(vec![None]), "code_periods is 1, but must be 0 or 2"),
        (Scoring::default().with_factor_periods(vec![None, Some(0.0)]), "period of factor 1 is 0"),
    ] {
        assert_refused(&scoring, &good, &good, cause);
    }
}

#[test]
fn scoring_can_be_cancelled() {
    let (cx, data) =
        (context().with_cancel_flag(Arc::new(AtomicBool::new(true))), normal(40, 2, 1));
    assert!(matches!(
        Scoring::default().score(data.view(), data.view(), &cx),
        Err(Error::Cancelled)
    ));
}
