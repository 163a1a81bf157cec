//! How well each recovered factor measures a true one.

use std::f64::consts::TAU;

use levelset::disentangle::{self, DisentanglerFit};
use levelset::validate::{Scoring, misclassification};
use levelset::{Context, Partition, Result};
use levelset_disentangle::smooth_r2;
use ndarray::{ArrayView1, Axis, s};

use crate::kind::Kind;
use crate::monotone::monotone_r2;
use crate::problem::Problem;

/// The share of a blind guess's errors that the `classes` avoid.
fn skill(classes: ArrayView1<f64>, truth: ArrayView1<f64>) -> Result<f64> {
    let partition =
        |values: ArrayView1<f64>| Partition::of(values.iter().map(|value| value.to_bits())).0;
    let (truth, blind) = (partition(truth), Partition::of(truth.iter().map(|_| 0)).0);
    let error = |guess: &Partition| misclassification(guess, &truth, None).map(|own| own.distance);
    Ok(1.0 - error(&partition(classes))? / error(&blind)?)
}

/// For each recovered factor, the true one that it stands for, and its R² or for classes their skill.
pub fn matches(
    problem: &Problem,
    kind: Kind,
    fit: &DisentanglerFit,
    cx: &Context,
) -> Result<Vec<(usize, f64)>> {
    let quality = |own: usize, j: usize| {
        let (factor, values) =
            (&fit.findings.factors[own], fit.values.slice(s![.., fit.model.columns_of(own)]));
        let (truth, is_first) = (problem.factors.column(j), |wide: Kind| kind == wide && j == 0);
        match factor.kind {
            disentangle::Kind::Classes => skill(values.column(0), truth),
            _ if is_first(Kind::Block) => smooth_r2(values, problem.first_code.view(), cx),
            _ if is_first(Kind::Angle) || factor.period.is_some() => {
                let scoring = Scoring::default().with_code_periods(vec![factor.period]);
                let scoring =
                    scoring.with_factor_periods(vec![is_first(Kind::Angle).then_some(TAU)]);
                Ok(scoring.r2_matrix(values.slice(s![.., ..1]), truth.insert_axis(Axis(1)), cx)?
                    [[0, 0]])
            }
            // Classes without an order are served by any line that keeps them apart.
            _ if is_first(Kind::Classes) => smooth_r2(values, problem.first_code.view(), cx),
            _ => Ok(monotone_r2(values.column(0), truth)),
        }
    };
    let best = |own: usize| {
        let candidates = if kind == Kind::NoTable { 0..problem.fair.len() } else { own..own + 1 };
        let rated: Vec<(usize, f64)> =
            candidates.map(|j| Ok((j, quality(own, j)?))).collect::<Result<_>>()?;
        Ok(rated.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).expect("there is a factor"))
    };
    (0..fit.findings.factors.len()).map(best).collect()
}
