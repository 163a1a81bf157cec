use levelset_core::{TrainedModel, Vector};
use levelset_disentangle::Doubt;

use crate::world::*;

#[test]
fn a_few_labels_give_sign_units_and_an_honest_error() {
    let x = data(1500);
    let mut fit = fit(x.view(), &tasks(&rows(0.2)));
    let truths: [Vector; 2] =
        [170.0 - 9.0 * &x.column(0), x.column(1).mapv(|b| 50.0 * (0.5 * b).exp())];
    for (j, truth) in truths.iter().enumerate() {
        let labels: Vec<(usize, f64)> = truth.iter().copied().enumerate().take(40).collect();
        fit.calibrate(FACTORS[j], &labels, None, &context()).unwrap();
        let actual = (&fit.values.column(j) - truth).pow2().mean().unwrap().sqrt();
        let claimed = fit.findings.factors[j].calibration.unwrap().error;
        assert!(actual < 0.3 * truth.std(0.0));
        // Forty labels estimate a deviation to about a tenth, and less well under heavy tails.
        assert!((0.6..1.6).contains(&(claimed / actual)), "claimed {claimed}, actual {actual}");
    }
    assert_eq!(fit.model.eval(x.view(), &context()).unwrap(), fit.values);
}

#[test]
fn labels_of_something_else_withdraw_trust_and_too_few_are_refused() {
    let x = data(500);
    let mut fit = fit(x.view(), &tasks(&rows(0.05)));
    let labels: Vec<(usize, f64)> = x.column(11).iter().copied().enumerate().take(30).collect();
    assert!(
        fit.calibrate("a", &labels[..3], None, &context())
            .unwrap_err()
            .to_string()
            .contains("at least 4")
    );
    assert!(
        fit.calibrate("a", &[(500, 1.0)], None, &context())
            .unwrap_err()
            .to_string()
            .contains("row 500")
    );
    fit.calibrate("a", &labels, None, &context()).unwrap();
    assert!(
        !fit.findings.factors[0].trusted && fit.findings.factors[0].doubts == [Doubt::Calibration]
    );
}
