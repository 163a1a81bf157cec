//! Lets a long read be cancelled.

use std::cell::RefCell;
use std::io::{self, Read};

use levelset_core::{Context, Result};

thread_local! {
    static WATCHED: RefCell<Option<Context>> = const { RefCell::new(None) };
}

/// While it lives, reads on this thread stop once a context is cancelled.
#[derive(Debug)]
#[must_use = "reads are watched only until it is dropped"]
pub struct CancelScope {
    outer: Option<Context>,
}

impl CancelScope {
    /// Watches the cancel flag of `cx`.
    pub fn enter(cx: &Context) -> Self {
        Self { outer: WATCHED.replace(Some(cx.clone())) }
    }
}

impl Drop for CancelScope {
    fn drop(&mut self) {
        WATCHED.set(self.outer.take());
    }
}

pub(crate) fn check() -> Result<()> {
    WATCHED.with_borrow(|cx| cx.as_ref().map_or(Ok(()), Context::check_cancelled))
}

/// A reader that fails once the work is cancelled.
pub(crate) struct Cancellable<R>(pub(crate) R);

impl<R: Read> Read for Cancellable<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        check().map_err(io::Error::other)?;
        self.0.read(buffer)
    }
}
