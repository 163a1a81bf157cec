//! Lets a long read be cancelled.

use std::io::{self, Read};

use levelset_core::{Context, Result};

/// The context that can cancel a read. The default is never cancelled.
#[derive(Clone, Default)]
pub struct Cancel(Option<Context>);

impl From<&Context> for Cancel {
    fn from(cx: &Context) -> Self {
        Self(Some(cx.clone()))
    }
}

impl Cancel {
    pub fn check(&self) -> Result<()> {
        self.0.as_ref().map_or(Ok(()), Context::check_cancelled)
    }

    /// `reader`, made to fail once the work is cancelled.
    pub fn watch<R: Read>(&self, reader: R) -> impl Read + use<R> {
        Watched { reader, cancel: self.clone() }
    }
}

struct Watched<R> {
    reader: R,
    cancel: Cancel,
}

impl<R: Read> Read for Watched<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.cancel.check().map_err(io::Error::other)?;
        self.reader.read(buffer)
    }
}
