//! Three codes and two factors, scored by `data/make_reference.py`.

use levelset_core::Matrix;
use levelset_validate::{Scores, Scoring};
use serde::Deserialize;

use crate::{assert_near, context, score};

/// Both sides solve the same well-conditioned problems, so only rounding differs.
const ROUNDING: f64 = 1e-10;

#[derive(Deserialize)]
struct Reference {
    codes: Vec<[f64; 3]>,
    factors: Vec<[f64; 2]>,
    scores: Scores,
    periodic_r2: Vec<Vec<f64>>,
}

fn reference() -> Reference {
    serde_json::from_str(include_str!("data/reference.json")).unwrap()
}

#[track_caller]
fn assert_all_near(found: &[f64], expected: &[f64]) {
    assert_eq!(found.len(), expected.len());
    found.iter().zip(expected).for_each(|(&a, &b)| assert_near(a, b, ROUNDING));
}

#[test]
fn all_scores_match_with_more_codes_than_factors() {
    let Reference { codes, factors, scores: expected, .. } = reference();
    let found = score(&Matrix::from(codes), &Matrix::from(factors));
    assert_eq!(found.rows, expected.rows);
    assert_all_near(&found.r2.concat(), &expected.r2.concat());
    assert_all_near(&found.spearman.concat(), &expected.spearman.concat());
    assert_all_near(&[found.mig, found.sap], &[expected.mig, expected.sap]);
    // Where two codes split a small node alike, each program picks one at random.
    assert_near(found.dci.disentanglement, expected.dci.disentanglement, 3e-3);
    assert_near(found.dci.completeness, expected.dci.completeness, 3e-3);
    assert_near(found.dci.informativeness, expected.dci.informativeness, 3e-3);
}

#[test]
fn periodic_r2_matches() {
    let Reference { codes, factors, periodic_r2, .. } = reference();
    let found = Scoring::default()
        .with_code_periods(vec![None, Some(5.0), None])
        .with_factor_periods(vec![None, Some(4.0)])
        .r2_matrix(Matrix::from(codes).view(), Matrix::from(factors).view(), &context())
        .unwrap();
    assert_all_near(found.as_slice().unwrap(), &periodic_r2.concat());
}
