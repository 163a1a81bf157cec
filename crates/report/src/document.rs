//! What a result says, apart from how it is shown.

use levelset_core::Message;

use crate::{Cloud, Figure, Table, Term, Words};

/// A result in words, tables and figures. Empty parts are left out when it is shown.
///
/// [`text`](Self::text) gives the verdict, the settings, the notes and the body. [`html`](Self::html)
/// gives every part, in the order of the fields.
#[derive(Debug, Clone, Default)]
pub struct Document {
    /// The page's heading.
    pub title: Message,
    /// The line below it.
    pub subtitle: Message,
    /// The answer, and how far to trust it.
    pub verdict: Vec<Block>,
    /// What a page shows next: a picture, what to do, and more of the verdict.
    pub opening: Vec<Block>,
    /// What was skipped, repaired or assumed.
    pub notes: Vec<Message>,
    /// The evidence.
    pub body: Vec<Block>,
    /// Each setting's name, its value, and how that was chosen.
    pub settings: Vec<[Message; 3]>,
    /// The terms that a page explains, each below the block in which it first appears.
    pub terms: Vec<Term>,
    /// What follows the release's number at the foot of the page.
    pub footer: Words,
}

/// A part of a [`Document`].
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Block {
    /// Words.
    Paragraph(Paragraph, Words),
    /// An empty line in a terminal. A page has margins instead.
    Gap,
    /// A table.
    Table(Table),
    /// A verdict on each of several things.
    Ratings(Vec<Rating>),
    /// A figure, which only a page shows.
    Figure(Box<Figure>),
    /// A heading and its blocks. It is left out if they all are.
    Section(Message, Vec<Block>),
    /// Blocks side by side, where the page is wide enough.
    Beside([Vec<Block>; 2]),
}

/// What a paragraph is for, which decides how it is set.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Paragraph {
    /// The verdict in brief. A terminal does not wrap it, so whoever reads one line has all of it.
    /// A page sets it in a box.
    Headline,
    /// More of the verdict, in the same box.
    Answer,
    /// A claim to quote: indented in a terminal, and in the box on a page.
    Statement,
    /// Indented in a terminal, and an item of a list on a page.
    Remark,
    /// What to do next, which a page highlights.
    Advice,
    /// How to read what is beside it, in grey on a page.
    Aside,
    /// Ordinary words.
    Plain,
    /// Ordinary words that a terminal does not wrap.
    Line,
}

/// The verdict on one of several things.
#[derive(Debug, Clone)]
pub struct Rating {
    /// The thing.
    pub name: String,
    /// The verdict in a word or two, such as a [badge](crate::Look::Good).
    pub status: Words,
    /// Its grounds.
    pub grounds: Words,
}

impl Paragraph {
    /// Such a paragraph of `words`.
    pub fn of(self, words: impl Into<Words>) -> Block {
        Block::Paragraph(self, words.into())
    }

    /// Such a paragraph for each of `items`.
    pub fn each(self, items: impl IntoIterator<Item: Into<Words>>) -> impl Iterator<Item = Block> {
        items.into_iter().map(move |words| self.of(words))
    }
}

impl Block {
    /// A [`Block::Section`].
    pub fn section(
        heading: impl Into<Message>,
        blocks: impl IntoIterator<Item: Into<Self>>,
    ) -> Self {
        Self::Section(heading.into(), blocks.into_iter().map(Into::into).collect())
    }
}

impl From<Table> for Block {
    fn from(table: Table) -> Self {
        Self::Table(table)
    }
}

impl From<Figure> for Block {
    fn from(figure: Figure) -> Self {
        Self::Figure(Box::new(figure))
    }
}

impl From<Cloud> for Block {
    fn from(cloud: Cloud) -> Self {
        Figure::Cloud(Box::new(cloud)).into()
    }
}
