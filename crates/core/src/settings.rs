//! The setters that every settings type has.

/// Writes an infallible setter for each `setter field: Type`. One without documentation of its own
/// points to its field's.
#[doc(hidden)]
#[macro_export]
macro_rules! setters {
    ($($(#[$doc:meta])+ $setter:ident $field:ident: $type:ty,)+) => {$(
        $(#[$doc])+
        #[must_use]
        pub fn $setter(mut self, $field: $type) -> Self {
            self.$field = $field;
            self
        }
    )+};
    ($($setter:ident $field:ident: $type:ty,)+) => {
        $crate::setters! {$(
            #[doc = concat!("Sets [`", stringify!($field), "`](Self::", stringify!($field), ").")]
            $setter $field: $type,
        )+}
    };
}

/// As [`setters`], for fields that may be `None`. Each takes a value or an `Option`.
#[doc(hidden)]
#[macro_export]
macro_rules! optional_setters {
    ($($setter:ident $field:ident: $type:ty,)+) => {$(
        #[doc = concat!("Sets [`", stringify!($field), "`](Self::", stringify!($field), ").")]
        #[must_use]
        pub fn $setter(mut self, $field: impl Into<Option<$type>>) -> Self {
            self.$field = $field.into();
            self
        }
    )+};
}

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
