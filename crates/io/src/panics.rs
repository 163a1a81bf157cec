//! The decoders of binary formats assert what only an undamaged file guarantees.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use levelset_core::Result;

use crate::source::damaged;

thread_local! {
    static DECODING: Cell<bool> = const { Cell::new(false) };
}

/// Turns a panic in `decode` into an error, and keeps its text from standard error. That takes a
/// hook, which passes every other panic on to the hook that it found.
pub fn without_panic<T>(decode: impl FnOnce() -> Result<T>) -> Result<T> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let earlier = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !DECODING.get() {
                earlier(panic);
            }
        }));
    });
    let outer = DECODING.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(decode));
    DECODING.set(outer);
    result.unwrap_or_else(|_| Err(damaged("its parts contradict each other")))
}
