use std::sync::Arc;

use levelset_core::{Backend, Context};
use levelset_linalg::{Faer, Nalgebra, Ndarray};

/// The backends that come with levelset.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum BackendKind {
    /// faer, the fastest.
    #[default]
    Faer,
    /// nalgebra.
    Nalgebra,
    /// ndarray's products, with faer's decompositions.
    Ndarray,
}

impl BackendKind {
    /// Every backend.
    pub const ALL: &[Self] = &[Self::Faer, Self::Nalgebra, Self::Ndarray];

    /// The backend, for [`Context::new`].
    pub fn backend(self) -> Arc<dyn Backend> {
        match self {
            Self::Faer => Arc::new(Faer),
            Self::Nalgebra => Arc::new(Nalgebra),
            Self::Ndarray => Arc::new(Ndarray::new(Arc::new(Faer))),
        }
    }
}

/// A context with the default backend, which reports nothing and is never cancelled.
pub fn context() -> Context {
    Context::new(BackendKind::default().backend())
}
