//! Words with emphasis.

use levelset_core::{Message, Spelling};

/// The words of a paragraph or a cell. Anything that makes a [`Message`] makes plain ones.
#[derive(Debug, Clone, Default)]
pub struct Words(pub(crate) Vec<(Look, Message)>);

/// How words look on the page. A terminal shows them all alike.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Look {
    /// Ordinary.
    Plain,
    /// Bold.
    Strong,
    /// Grey.
    Faint,
    /// Something to type.
    Code,
    /// On a line of their own.
    Below,
    /// Bold and red.
    Failing,
    /// On a grey badge.
    Badge,
    /// On a green badge.
    Good,
    /// On a red badge.
    Bad,
    /// Bold, in the colour that figures give to the group or line with this index.
    Colour(usize),
}

impl Look {
    /// `words` with this look.
    pub fn of(self, words: impl Into<Message>) -> Words {
        Words(vec![(self, words.into())])
    }
}

impl<T: Into<Message>> From<T> for Words {
    fn from(words: T) -> Self {
        Look::Plain.of(words)
    }
}

impl Words {
    /// These words, and then `more`.
    #[must_use]
    pub fn and(mut self, more: impl Into<Self>) -> Self {
        self.0.extend(more.into().0);
        self
    }

    pub(crate) fn spelled(&self, spelling: Spelling) -> String {
        self.0.iter().map(|(_, words)| words.spelled(spelling)).collect()
    }
}
