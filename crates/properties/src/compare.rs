//! The assertions that laws are made of. A NaN fails each of them.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use levelset_core::{Context, Error, Result};
use ndarray::{ArrayRef, Dimension};
use proptest::test_runner::TestCaseError;

pub(crate) type Outcome<T = ()> = Result<T, TestCaseError>;

pub(crate) fn ensure(holds: bool, fault: impl Into<String>) -> Outcome {
    if holds { Ok(()) } else { Err(TestCaseError::fail(fault.into())) }
}

pub(crate) fn largest<D: Dimension>(array: &ArrayRef<f64, D>) -> f64 {
    array.fold(0.0, |most: f64, value| most.max(value.abs()))
}

pub(crate) fn shaped(what: &str, found: &[usize], expected: &[usize]) -> Outcome {
    ensure(found == expected, format!("the shape of {what} is {found:?}, not {expected:?}"))
}

/// No entry is further than `allowed` from the one expected.
pub(crate) fn close<D: Dimension>(
    what: &str,
    found: &ArrayRef<f64, D>,
    expected: &ArrayRef<f64, D>,
    allowed: f64,
) -> Outcome {
    shaped(what, found.shape(), expected.shape())?;
    for ((at, found), expected) in found.indexed_iter().zip(expected) {
        if (found - expected).abs() <= allowed {
            continue;
        }
        return Err(TestCaseError::fail(format!(
            "{what} has {found:?} at {at:?}, not {expected:?} within {allowed:.1e}"
        )));
    }
    Ok(())
}

pub(crate) fn refused<T>(what: &str, result: Result<T>) -> Outcome {
    ensure(result.is_err(), format!("{what} was accepted"))
}

/// `work` notices a cancel flag that is already set.
pub(crate) fn cancels<T>(cx: &Context, work: impl FnOnce(&Context) -> Result<T>) -> Outcome {
    let cancelled = cx.clone().with_cancel_flag(Arc::new(AtomicBool::new(true)));
    ensure(matches!(work(&cancelled), Err(Error::Cancelled)), "it did not return Error::Cancelled")
}

/// `work` gives the same bits on one thread and on two.
pub(crate) fn same_on_any_threads(work: impl Fn() -> Result<Vec<f64>> + Sync) -> Outcome {
    let bits = |threads| -> Outcome<Vec<u64>> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build()?;
        Ok(pool.install(&work)?.into_iter().map(f64::to_bits).collect())
    };
    ensure(bits(1)? == bits(2)?, "one thread and two give different bits")
}
