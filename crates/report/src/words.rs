//! Words with emphasis.

use levelset_core::{Message, Part, Spelling};

/// The words of a paragraph or a cell. Anything that makes a [`Message`] makes plain ones.
#[derive(Debug, Clone, Default)]
pub struct Words(pub(crate) Vec<(Look, Message)>);

/// How words look on the page. A terminal shows them all alike.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Look {
    /// Ordinary. A setting among them looks like [`Code`](Self::Code).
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
    /// The mark that figures give to the group with this `index`, and then its `name`.
    pub fn of_group(index: usize, name: &str) -> Self {
        Look::Colour(index).of(format!("{} ", crate::figure::shape(index))).and(name)
    }

    /// These words, and then `more`.
    #[must_use]
    pub fn and(mut self, more: impl Into<Self>) -> Self {
        self.0.extend(more.into().0);
        self
    }

    pub(crate) fn spelled(&self, spelling: Spelling) -> String {
        self.0.iter().map(|(_, words)| words.spelled(spelling)).collect()
    }

    /// The same text in pieces that each have one look.
    pub(crate) fn pieces(&self, spelling: Spelling) -> impl Iterator<Item = (Look, String)> {
        let pieces = self.0.iter().flat_map(move |(look, words)| {
            let apart = if *look == Look::Plain { settings_apart(words, spelling) } else { None };
            apart.unwrap_or_else(|| vec![(*look, words.spelled(spelling))])
        });
        pieces.filter(|(_, text)| !text.is_empty())
    }
}

/// `words` with each setting as code, so that no line breaks inside a flag. `None` if they have a
/// part of an unknown kind, and can only be spelled whole.
fn settings_apart(words: &Message, spelling: Spelling) -> Option<Vec<(Look, String)>> {
    let mut pieces = Vec::new();
    for part in words.parts() {
        match part {
            Part::Text(text) => pieces.push((Look::Plain, text.clone())),
            Part::Row(row) => pieces.push((Look::Plain, row.to_string())),
            Part::Setting(setting) => {
                pieces.push((Look::Code, Message::from(setting.clone()).spelled(spelling)))
            }
            Part::Offer(cure) if cure.clone().offered().spelled(spelling).is_empty() => {}
            Part::Offer(cure) => pieces.extend(settings_apart(cure, spelling)?),
            _ => return None,
        }
    }
    Some(pieces)
}
