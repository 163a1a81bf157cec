use std::fmt::Display;
use std::path::{Path, PathBuf};

/// The result of anything in levelset that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. Each message says what was found and what would be accepted.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting is out of range.
    #[error("{name} is {found}, but must be {expected}")]
    #[non_exhaustive]
    Parameter {
        /// The setting's name.
        name: String,
        /// The value given.
        found: String,
        /// The values accepted.
        expected: String,
    },
    /// Data, a table or a model cannot be used as it is.
    #[error("{0}")]
    Input(String),
    /// A factorisation or an iteration broke down.
    #[error("{0}")]
    Numerical(String),
    /// The operating system refused to read or write a file.
    #[error("{}: {source}", path.display())]
    #[non_exhaustive]
    Io {
        /// The file or folder.
        path: PathBuf,
        /// The system's reason.
        source: std::io::Error,
    },
    /// An error arose in a named file or model.
    #[error("{subject}: {source}")]
    #[non_exhaustive]
    Within {
        /// The file or model.
        subject: String,
        /// What went wrong there.
        source: Box<Error>,
    },
    /// The caller's own model, sampler or solver failed.
    #[error(transparent)]
    External(Box<dyn std::error::Error + Send + Sync>),
    /// A certificate does not prove what it claims.
    #[error("the certificate is rejected: {0}")]
    Rejected(String),
    /// The context's cancel flag was set.
    #[error("cancelled")]
    Cancelled,
}

impl Error {
    /// A setting called `name` was `found`, and must be `expected`.
    pub fn parameter(name: impl Display, found: impl Display, expected: impl Display) -> Self {
        Self::Parameter {
            name: name.to_string(),
            found: found.to_string(),
            expected: expected.to_string(),
        }
    }

    /// Unusable input. The message names the place, the fault and the cure.
    pub fn input(message: impl Into<String>) -> Self {
        Self::Input(message.into())
    }

    /// A failed read or write of `path`.
    pub fn io(path: impl AsRef<Path>, source: std::io::Error) -> Self {
        Self::Io { path: path.as_ref().to_owned(), source }
    }

    /// Names the file or model that the error arose in. Cancellation stays recognisable.
    #[must_use]
    pub fn within(self, subject: impl Display) -> Self {
        match self {
            Self::Cancelled => self,
            _ => Self::Within { subject: subject.to_string(), source: Box::new(self) },
        }
    }
}

/// [`Error::within`] for results.
pub trait Within {
    /// Names the file or model that an error arose in.
    #[must_use]
    fn within(self, subject: impl Display) -> Self;
}

impl<T> Within for Result<T> {
    fn within(self, subject: impl Display) -> Self {
        self.map_err(|error| error.within(subject))
    }
}
