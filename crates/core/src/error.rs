use std::fmt::Display;
use std::path::{Path, PathBuf};

use crate::{Message, message};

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
        name: Message,
        /// The value given.
        found: String,
        /// The values accepted.
        expected: Message,
    },
    /// Data, a table or a model cannot be used as it is.
    #[error("{0}")]
    Input(Message),
    /// A factorisation or an iteration broke down.
    #[error("{0}")]
    Numerical(Message),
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
    Rejected(Message),
    /// The context's cancel flag was set.
    #[error("cancelled")]
    Cancelled,
}

impl Error {
    /// A setting called `name` was `found`, and must be `expected`.
    pub fn parameter(
        name: impl Into<Message>,
        found: impl Display,
        expected: impl Into<Message>,
    ) -> Self {
        Self::Parameter { name: name.into(), found: found.to_string(), expected: expected.into() }
    }

    /// Unusable input. The message names the place, the fault and the cure.
    pub fn input(message: impl Into<Message>) -> Self {
        Self::Input(message.into())
    }

    /// A breakdown of the arithmetic.
    pub fn numerical(message: impl Into<Message>) -> Self {
        Self::Numerical(message.into())
    }

    /// What it displays, with its rows and settings as values.
    pub fn message(&self) -> Message {
        match self {
            Self::Parameter { name, found, expected } => {
                message![name, " is {found}, but must be ", expected]
            }
            Self::Input(message) | Self::Numerical(message) => message.clone(),
            Self::Within { subject, source } => message!["{subject}: ", source.message()],
            Self::Rejected(reason) => message!["the certificate is rejected: ", reason],
            other => other.to_string().into(),
        }
    }

    /// Replaces the number of each row that it names by what `number` gives for it.
    #[must_use]
    pub fn renumbered(mut self, number: &dyn Fn(usize) -> usize) -> Self {
        match &mut self {
            Self::Parameter { name, expected, .. } => {
                name.renumber(number);
                expected.renumber(number);
            }
            Self::Input(message) | Self::Numerical(message) | Self::Rejected(message) => {
                message.renumber(number)
            }
            Self::Within { source, .. } => {
                **source = std::mem::replace(source.as_mut(), Self::Cancelled).renumbered(number);
            }
            _ => {}
        }
        self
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
