//! What the guarantees about networks, mixtures and populations share: their words and their tables.

use levelset_core::Message;
use levelset_report::{Block, Document, Paragraph, Table, Words, rounded_up};
use serde::{Deserialize, Serialize};

use crate::job::clusters::{Clusters, SET_APART, listed};
use crate::job::summary::aside;

/// The rows of a table that a page shows.
pub(crate) const TABLE_ROWS: usize = 200;

/// What a claim about a law or a population means, once rows are dropped.
pub(crate) const COMPLETE_CASES: &str = "The law or population meant is that of the complete rows. It \
    differs from that of all rows, unless values are missing completely at random.";

/// A guarantee in words.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Verdict {
    /// What is proved, as a sentence to quote, or else why nothing is.
    pub statement: Message,
    /// What a reader must know with the first line.
    #[serde(default)]
    pub doubts: Vec<String>,
    /// Why there is no guarantee, if there is none.
    pub reason: Option<Message>,
    /// What the statement takes for granted.
    pub assumptions: Vec<String>,
    /// What else a reader should know.
    pub remarks: Vec<Message>,
    /// What was decided along the way.
    pub notes: Vec<Message>,
}

impl Verdict {
    fn findings(&self, badge: Option<&str>) -> Vec<Block> {
        let guarantee =
            badge.map_or("No guarantee.".to_owned(), |badge| format!("Guaranteed: {badge}."));
        let headline = Paragraph::Headline.of([&[guarantee], &self.doubts[..]].concat().join(" "));
        [headline, Paragraph::Statement.of(&self.statement)]
            .into_iter()
            .chain(Paragraph::Remark.each(&self.remarks))
            .collect()
    }

    /// A summary, headed by the guarantee in a few words if there is one.
    pub(crate) fn summary(&self, badge: Option<String>, body: Vec<Block>) -> Document {
        let assumed = self.assumptions.iter().filter(|_| badge.is_some());
        let mut verdict = self.findings(badge.as_deref());
        verdict.push(Block::Gap);
        verdict.extend(
            Paragraph::Plain.each(assumed.map(|assumption| format!("Assumed: {assumption}"))),
        );
        Document { verdict, notes: self.notes.clone(), body, ..Document::default() }
    }

    /// The same for a page.
    pub(crate) fn on_page(&self, badge: Option<String>) -> Document {
        let mut verdict = self.findings(badge.as_deref());
        verdict.push(Block::section("What is assumed", Paragraph::Remark.each(&self.assumptions)));
        Document { verdict, notes: self.notes.clone(), ..Document::default() }
    }
}

/// An upper bound as text, if there is one.
pub(crate) fn upper_bound(bound: Option<f64>) -> String {
    bound.map_or("none".to_owned(), rounded_up)
}

/// A section that is one table.
pub(crate) fn table<const N: usize>(
    title: &str,
    headings: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> Block {
    Block::section(title, [Table::new(headings, rows.into_iter().take(TABLE_ROWS))])
}

/// A table of groups with these `names`, whose rows select them in the colouring called `group`. Each has its `figures`, and what
/// sets it apart if the groups are `clusters` of points.
pub(crate) fn groups_table<const N: usize>(
    group: &str,
    names: &[String],
    (headings, figures): ([&str; N], impl Fn(usize) -> [String; N]),
    clusters: Option<&Clusters>,
) -> Block {
    let headings = [group].into_iter().chain(headings).chain(clusters.map(|_| "Set apart by"));
    let colouring = group.to_lowercase();
    let (order, selections) = listed(&colouring, names);
    let rows = order.into_iter().map(|k| {
        [Words::of_group(k, &names[k])]
            .into_iter()
            .chain(figures(k).map(Words::from))
            .chain(clusters.map(|own| own.set_apart(k)))
    });
    let table = Table::new(headings, rows).with_word_columns([0, N + 1]).selecting(selections);
    Block::section(
        format!("The {colouring}s"),
        [table.into()].into_iter().chain(clusters.map(|_| aside(SET_APART))),
    )
}

/// The names of `k` clusters that have none of their own.
pub(crate) fn numbers(k: usize) -> Vec<String> {
    (0..k).map(|label| label.to_string()).collect()
}
