//! What the guarantees about networks, mixtures and populations share: their words and their picture.

use levelset_core::{Context, Matrix, Message, Result, Seed, View};
use levelset_report::{
    Block, Cloud, ColourValues, Colouring, Curve, Document, Figure, Look, Paragraph, Table,
    rounded_up,
};
use ndarray::Axis;
use serde::{Deserialize, Serialize};

use crate::certify::plane;
use crate::job::summary::aside;
use crate::job::{Rows, column_names};

const PLOTTED_ROWS: usize = 5000;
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
    /// A summary, headed by the guarantee in a few words if there is one.
    pub(crate) fn summary(&self, badge: Option<String>, body: Vec<Block>) -> Document {
        let assumed = self.assumptions.iter().filter(|_| badge.is_some());
        let guarantee = badge
            .as_ref()
            .map_or("No guarantee.".to_owned(), |badge| format!("Guaranteed: {badge}."));
        let headline = Paragraph::Headline.of([&[guarantee], &self.doubts[..]].concat().join(" "));
        let mut verdict = vec![headline, Paragraph::Statement.of(&self.statement)];
        verdict.extend(Paragraph::Remark.each(&self.remarks).chain([Block::Gap]));
        verdict.extend(
            Paragraph::Plain.each(assumed.map(|assumption| format!("Assumed: {assumption}"))),
        );
        Document { verdict, notes: self.notes.clone(), body, ..Document::default() }
    }

    /// The same for the top of a page. A `legend` says what a symbol in the statement means.
    pub(crate) fn on_page(&self, badge: Option<String>, legend: Option<&str>) -> Document {
        let badge = badge.map_or(Look::Bad.of("no guarantee"), |badge| Look::Good.of(badge));
        let doubts = self.doubts.iter().map(|doubt| Look::Strong.of(doubt));
        let mut verdict = Vec::from_iter(Paragraph::Plain.each([badge].into_iter().chain(doubts)));
        verdict.push(Paragraph::Statement.of(&self.statement));
        verdict.extend(legend.map(aside).into_iter().chain(Paragraph::Remark.each(&self.remarks)));
        verdict.push(Block::section("What is assumed", Paragraph::Remark.each(&self.assumptions)));
        Document { verdict, notes: self.notes.clone(), ..Document::default() }
    }
}

/// An upper bound as text, if there is one.
pub(crate) fn upper_bound(bound: Option<f64>) -> String {
    bound.map_or("none".to_owned(), rounded_up)
}

/// The body of a page: the data, the curves of the bound, and then `tables`.
pub(crate) fn evidence(
    data: Cloud,
    curves: Vec<Curve>,
    tables: [Block; 2],
) -> impl Iterator<Item = Block> {
    let curves = Block::section("What the bound depends on", [Figure::Curves(curves)]);
    [Block::section("The data", [Figure::Cloud(data)]), curves].into_iter().chain(tables)
}

/// A section that is one table.
pub(crate) fn table<const N: usize>(
    title: &str,
    headings: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> Block {
    Block::section(title, [Table::new(headings, rows.into_iter().take(TABLE_ROWS))])
}

/// A sample of the rows of `x`, with the colours that `colours` give each row by name.
pub(crate) fn scatter(
    x: View,
    in_file: &Rows,
    axes: Vec<String>,
    colours: &[(&str, &dyn Fn(usize) -> String)],
) -> Cloud {
    let mut rows = Seed::default().random().distinct(x.nrows(), PLOTTED_ROWS);
    rows.sort_unstable();
    let colouring = |(name, of): &(&str, &dyn Fn(usize) -> String)| Colouring {
        name: (*name).to_owned(),
        values: ColourValues::Text(rows.iter().map(|&row| of(row)).collect()),
    };
    let colours = colours.iter().map(colouring).collect();
    let coordinates = x.select(Axis(0), &rows);
    in_file.renumber(&mut rows);
    Cloud { axes, coordinates, rows, colours, total_rows: x.nrows(), ..Cloud::default() }
}

/// As [`scatter`], for points. Beyond two columns, the plane that parts the `centres` comes first.
pub(crate) fn point_scatter(
    x: View,
    rows: &Rows,
    names: Option<&[String]>,
    centres: View,
    colours: &[(&str, &dyn Fn(usize) -> String)],
    cx: &Context,
) -> Result<Cloud> {
    let mut cloud = scatter(x, rows, column_names(names, x.ncols()), colours);
    if x.ncols() > 2 {
        let middle = centres.sum_axis(Axis(0)) / centres.nrows() as f64;
        let places: Matrix =
            plane((&cloud.coordinates - &middle).view(), &(&centres - &middle), cx)?;
        cloud.coordinates = ndarray::concatenate![Axis(1), places, cloud.coordinates];
        cloud.axes.splice(0..0, ["direction 1", "direction 2"].map(String::from));
    }
    Ok(cloud)
}

/// The names of `k` clusters that have none of their own.
pub(crate) fn numbers(k: usize) -> Vec<String> {
    (0..k).map(|label| label.to_string()).collect()
}
