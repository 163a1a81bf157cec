use std::sync::Arc;

use levelset_core::{Backend, Context};
use levelset_linalg::{Faer, Ndarray};

/// The backends that come with levelset.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum BackendKind {
    /// faer, the fastest.
    #[default]
    Faer,
    /// nalgebra, with the default feature of that name.
    #[cfg(feature = "nalgebra")]
    Nalgebra,
    /// ndarray's products, with faer's decompositions.
    Ndarray,
}

impl BackendKind {
    /// Every backend of this build.
    pub const ALL: &[Self] = &[
        Self::Faer,
        #[cfg(feature = "nalgebra")]
        Self::Nalgebra,
        Self::Ndarray,
    ];

    /// The backend, for [`Context::new`].
    pub fn backend(self) -> Arc<dyn Backend> {
        match self {
            Self::Faer => Arc::new(Faer),
            #[cfg(feature = "nalgebra")]
            Self::Nalgebra => Arc::new(levelset_linalg::Nalgebra),
            Self::Ndarray => Arc::new(Ndarray::new(Arc::new(Faer))),
        }
    }
}

/// A context with the default backend, which reports nothing and is never cancelled.
pub fn context() -> Context {
    Context::new(BackendKind::default().backend())
}
