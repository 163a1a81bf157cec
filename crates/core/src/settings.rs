//! Setters whose option may not have been given.

/// Applies a setter if its option was given, and otherwise keeps the default.
#[doc(hidden)]
pub trait Given: Sized {
    fn given<T>(self, value: Option<T>, set: impl FnOnce(Self, T) -> Self) -> Self {
        match value {
            Some(value) => set(self, value),
            None => self,
        }
    }
}

impl<S> Given for S {}
