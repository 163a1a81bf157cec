//! The scores, against closed forms and against scikit-learn and SciPy.

mod closed_forms;
mod neighbours;
mod order;
mod reference;
mod refusals;

use std::sync::Arc;

use levelset_core::{Context, Matrix, Seed};
use levelset_validate::{Scores, Scoring};

fn context() -> Context {
    Context::new(Arc::new(levelset_linalg::Faer))
}

fn score(codes: &Matrix, factors: &Matrix) -> Scores {
    Scoring::default().score(codes.view(), factors.view(), &context()).unwrap()
}

fn normal(rows: usize, columns: usize, seed: u64) -> Matrix {
    Seed::new(seed).random().normal_matrix(rows, columns)
}

#[track_caller]
fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance, "{found} is not {expected} ± {tolerance}");
}
