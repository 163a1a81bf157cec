//! The order that every command's page has: the verdict, a picture, what to do next, and then the evidence.

use levelset_core::Message;
use levelset_report::{Block, Document, Look, Paragraph, Term};

/// What a page adds to a summary.
#[derive(Default)]
pub(crate) struct Page {
    pub(crate) title: String,
    pub(crate) subtitle: String,
    pub(crate) picture: Vec<Block>,
    /// What to do next, after any advice in the summary's verdict.
    pub(crate) next: Vec<Message>,
    /// The table that goes with the picture.
    pub(crate) key: Option<Block>,
    pub(crate) body: Vec<Block>,
    pub(crate) terms: Vec<Term>,
}

impl Page {
    /// A command's `report.html`, with the verdict, the notes and the settings of its `summary`.
    pub(crate) fn around(self, summary: Document) -> Document {
        let (mut verdict, mut advice, mut details) = (Vec::new(), Vec::new(), Vec::new());
        for block in summary.verdict {
            match block {
                Block::Paragraph(Paragraph::Headline | Paragraph::Statement, _)
                | Block::Ratings(_)
                | Block::Beside(_) => verdict.push(block),
                Block::Paragraph(Paragraph::Advice, _) => advice.push(block),
                Block::Paragraph(Paragraph::Answer, words) => {
                    details.push(Paragraph::Plain.of(words))
                }
                _ => details.push(block),
            }
        }
        advice.extend(Paragraph::Remark.each(self.next));
        let mut opening = self.picture;
        opening.push(Block::section("What to do next", advice));
        opening
            .extend(self.key.into_iter().chain([Block::section("The verdict in detail", details)]));
        Document {
            title: self.title.into(),
            subtitle: self.subtitle.into(),
            verdict,
            opening,
            body: self.body,
            terms: self.terms,
            footer: Look::Code
                .of("result.json")
                .and(" has every figure in full, and every setting."),
            ..summary
        }
    }
}
