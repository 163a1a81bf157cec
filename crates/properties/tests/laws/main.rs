//! The laws, on every implementation in the workspace and on some that are wrong on purpose.

mod backends;
mod independence;
mod models;
mod samplers;
mod solvers;

use std::sync::Arc;

use levelset_core::Context;
use levelset_linalg::Faer;
use levelset_properties::Violation;

fn context() -> Context {
    Context::new(Arc::new(Faer))
}

#[track_caller]
fn assert_breaks(outcome: Result<(), Violation>, law: &str) {
    let violation = outcome.expect_err(law);
    assert_eq!(violation.law, law, "{violation}");
}
