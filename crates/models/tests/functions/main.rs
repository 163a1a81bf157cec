//! Known answers and errors. `levelset-properties` checks the derivatives against differences.

mod columns;
mod differences;
mod formulas;
mod networks;
mod rank;

use std::fmt::Debug;
use std::sync::Arc;

use levelset_core::{Context, Result};

fn context() -> Context {
    Context::new(Arc::new(levelset_linalg::Faer))
}

#[track_caller]
fn assert_refused<T: Debug>(outcome: Result<T>, words: &str) {
    let message = outcome.expect_err(words).to_string();
    assert!(message.contains(words), "{message}");
}
