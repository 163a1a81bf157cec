//! Plain loops, compiled for the processor that runs them.

/// Runs `work` with the widest vectors that the processor has. Mark the closure `#[inline(always)]`.
///
/// The bound makes it `FnOnce` alone. Any other closure is reached through a shim, which is compiled
/// without those vectors.
#[inline(always)]
pub fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    pulp::Arch::new().dispatch(work)
}
