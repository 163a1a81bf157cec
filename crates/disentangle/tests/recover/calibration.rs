use levelset_core::{TrainedModel, Vector};
use levelset_disentangle::Doubt;

use crate::world::*;

#[test]
fn a_few_labels_give_sign_units_and_an_honest_error() {
    let x = data(1500);
    let fit = fit(x.view(), &tasks(&rows(0.2)));
    let truths: [Vector; 2] =
        [170.0 - 9.0 * &x.column(0), x.column(1).mapv(|b| 50.0 * (0.5 * b).exp())];
    for (j, truth) in truths.iter().enumerate() {
        let (mut claimed, mut actual) = (0.0, 0.0);
        for first in (0..1200).step_by(40) {
            let labels: Vec<(usize, f64)> =
                (first..first + 40).map(|row| (row, truth[row])).collect();
            let mut fit = fit.clone();
            fit.calibrate(FACTORS[j], &labels, None, &context()).unwrap();
            claimed += fit.findings.factors[j].calibration.unwrap().error.powi(2) / 30.0;
            actual += (&fit.values.column(j) - truth).pow2().mean().unwrap() / 30.0;
            assert_eq!(fit.model.eval(x.view(), &context()).unwrap(), fit.values);
        }
        assert!(actual < 0.06 * truth.var(0.0));
        // Over thirty sets of labels the claim should be right to about a tenth.
        assert!(
            (0.8..1.25).contains(&(claimed / actual).sqrt()),
            "claimed {claimed}, actual {actual}"
        );
    }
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
