use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::{Backend, Error, Matrix, Result, View};

/// What a computation needs from its caller: a backend, an observer and a cancel flag.
///
/// Threads come from the caller's rayon pool. Cloning is cheap.
#[derive(Clone)]
pub struct Context {
    backend: Arc<dyn Backend>,
    observer: Option<Arc<dyn Observer>>,
    is_cancelled: Arc<dyn Fn() -> bool + Send + Sync>,
    stage: Option<&'static str>,
}

impl Context {
    /// A context that reports nothing and is never cancelled.
    pub fn new(backend: Arc<dyn Backend>) -> Self {
        Self { backend, observer: None, is_cancelled: Arc::new(|| false), stage: None }
    }

    /// Computes with another backend.
    #[must_use]
    pub fn with_backend(mut self, backend: Arc<dyn Backend>) -> Self {
        self.backend = backend;
        self
    }

    /// Sends progress to `observer`, from any thread.
    #[must_use]
    pub fn with_observer(mut self, observer: Arc<dyn Observer>) -> Self {
        self.observer = Some(observer);
        self
    }

    /// Work returns [`Error::Cancelled`] soon after `flag` is set.
    #[must_use]
    pub fn with_cancel_flag(self, flag: Arc<AtomicBool>) -> Self {
        self.cancelled_when(move || flag.load(Ordering::Relaxed))
    }

    /// The same context, cancelled by `condition` and by nothing else. It is asked often.
    #[doc(hidden)]
    #[must_use]
    pub fn cancelled_when(&self, condition: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        Self { is_cancelled: Arc::new(condition), ..self.clone() }
    }

    /// The same context without its observer, for inner loops whose caller reports progress.
    #[must_use]
    pub fn silent(&self) -> Self {
        Self { observer: None, ..self.clone() }
    }

    /// The same context without its cancel flag, for the work that turns a stopped search into a result.
    #[doc(hidden)]
    #[must_use]
    pub fn uncancellable(&self) -> Self {
        self.cancelled_when(|| false)
    }

    /// The same context, reporting all progress as `stage`. It names what a general solver is doing.
    #[must_use]
    pub fn in_stage(&self, stage: &'static str) -> Self {
        Self { stage: Some(stage), ..self.clone() }
    }

    /// The linear algebra in use.
    pub fn backend(&self) -> &dyn Backend {
        self.backend.as_ref()
    }

    /// `a·b`, through the backend.
    pub fn product(&self, a: View, b: View) -> Result<Matrix> {
        let mut c = Matrix::zeros((a.nrows(), b.ncols()));
        self.backend.gemm(1.0, a, b, 0.0, c.view_mut())?;
        Ok(c)
    }

    /// Tells the observer of one iteration or chunk, and fails once the work is cancelled.
    pub fn step(&self, event: Event<'_>) -> Result<()> {
        if let Some(observer) = &self.observer {
            observer.on_event(&Event { stage: self.stage.unwrap_or(event.stage), ..event });
        }
        self.check_cancelled()
    }

    /// Fails once the work is cancelled.
    pub fn check_cancelled(&self) -> Result<()> {
        if (self.is_cancelled)() { Err(Error::Cancelled) } else { Ok(()) }
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context").field("backend", &self.backend.name()).finish_non_exhaustive()
    }
}

/// Receives progress.
pub trait Observer: Send + Sync {
    /// Called once per iteration or chunk, so it should return quickly.
    fn on_event(&self, event: &Event<'_>);
}

/// How far a stage has come.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Event<'a> {
    /// What is being done, in words for a user.
    pub stage: &'a str,
    /// Units finished.
    pub done: usize,
    /// Units in all, at most.
    pub total: usize,
    /// The iteration's residual or loss, if it has one.
    pub residual: Option<f64>,
}

impl<'a> Event<'a> {
    /// `done` of `total` units of `stage` are finished.
    pub fn new(stage: &'a str, done: usize, total: usize) -> Self {
        Self { stage, done, total, residual: None }
    }

    /// Adds the current residual or loss.
    #[must_use]
    pub fn with_residual(mut self, residual: f64) -> Self {
        self.residual = Some(residual);
        self
    }
}
