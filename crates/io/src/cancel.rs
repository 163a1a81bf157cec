//! Lets a long read be cancelled.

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
}
