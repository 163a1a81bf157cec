//! One time limit, shared among several searches.

use std::time::Instant;

use levelset_core::Context;

/// What is left of a time limit.
#[derive(Debug, Clone, Copy)]
pub struct Budget {
    start: Instant,
    seconds: Option<f64>,
}

impl Budget {
    /// Starts the clock. `None` is no limit.
    pub fn new(seconds: Option<f64>) -> Self {
        Self { start: Instant::now(), seconds }
    }

    /// The seconds left, which are never negative.
    pub fn left(&self) -> Option<f64> {
        self.seconds.map(|seconds| (seconds - self.start.elapsed().as_secs_f64()).max(0.0))
    }

    /// A context that is also cancelled once one of `parts` equal parts of the time left has passed, and then the `grace`.
    pub(super) fn context(&self, parts: usize, grace: f64, cx: &Context) -> Context {
        let (outer, own) = (cx.clone(), Self::new(self.share(parts).map(|share| share + grace)));
        cx.cancelled_when(move || outer.check_cancelled().is_err() || own.left() == Some(0.0))
    }

    /// One of `parts` equal parts of the time left.
    pub(super) fn share(&self, parts: usize) -> Option<f64> {
        self.left().map(|seconds| seconds / parts as f64)
    }
}
