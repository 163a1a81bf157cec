//! What the guarantees about networks, mixtures and populations share: their words and their picture.

pub(crate) mod examples;

use std::fmt;
use std::path::Path;

use levelset_core::{Context, Matrix, Message, Result, Seed, View};
use levelset_report::{Cloud, ColourValues, Colouring, GuaranteeReport};
use ndarray::Axis;
use serde::{Deserialize, Serialize};

use crate::certify::plane;
use crate::job::{Rows, column_names, write_headline, write_wrapped};

const PLOTTED_ROWS: usize = 5000;

/// What a claim about a law or a population means, once rows are dropped.
pub(crate) const COMPLETE_CASES: &str = "The law or population meant is that of the complete rows. It \
    differs from that of all rows, unless values are missing completely at random.";

/// A guarantee in words.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Verdict {
    /// What is proved, as a sentence to quote, or else why nothing is.
    pub statement: String,
    /// What a reader must know with the first line.
    #[serde(default)]
    pub doubts: Vec<String>,
    /// Why there is no guarantee, if there is none.
    pub reason: Option<String>,
    /// What the statement takes for granted.
    pub assumptions: Vec<String>,
    /// What else a reader should know.
    pub remarks: Vec<String>,
    /// What was decided along the way.
    pub notes: Vec<Message>,
}

impl Verdict {
    /// A summary, headed by the guarantee in a few words if there is one.
    pub(crate) fn write(&self, f: &mut fmt::Formatter<'_>, badge: Option<String>) -> fmt::Result {
        let guarantee = badge
            .as_ref()
            .map_or("No guarantee.".to_owned(), |badge| format!("Guaranteed: {badge}."));
        write_headline(f, &[&[guarantee], &self.doubts[..]].concat())?;
        for sentence in [&self.statement].into_iter().chain(&self.remarks) {
            write_wrapped(f, "  ", sentence)?;
        }
        writeln!(f)?;
        for assumption in self.assumptions.iter().filter(|_| badge.is_some()) {
            write_wrapped(f, "", &format!("Assumed: {assumption}"))?;
        }
        self.notes.iter().try_for_each(|note| write_wrapped(f, "", &format!("Note: {note}")))
    }

    /// A page about the file `data`, with these words and nothing else yet.
    pub(crate) fn report(&self, kind: &str, data: &Path, badge: Option<String>) -> GuaranteeReport {
        GuaranteeReport {
            title: format!("{kind} for {}", data.file_name().unwrap_or_default().to_string_lossy()),
            badge,
            doubts: self.doubts.clone(),
            statement: self.statement.clone(),
            remarks: self.remarks.clone(),
            notes: self.notes.iter().map(Message::to_string).collect(),
            assumptions: self.assumptions.clone(),
            ..GuaranteeReport::default()
        }
    }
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
    Cloud { axes, coordinates, rows, colours, ..Cloud::default() }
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
