//! The page of an explanation.

use levelset_core::Result;
use serde::Serialize;

use crate::cloud::{Plot, Still};
use crate::curve::Chart;
use crate::page::render;
use crate::structure::Drawing;
use crate::{Cloud, Curve, Structure};

/// Selected functions that get a small picture of their own.
const PANELS: usize = 12;

/// A table whose rows each have a bar.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Bars {
    /// The heading.
    pub title: String,
    /// How to read it.
    pub caption: String,
    /// The names of the columns.
    pub header: Vec<String>,
    /// Each row's cells, the length of its bar from 0 to 1, and whether it stands out.
    pub rows: Vec<(Vec<String>, f64, bool)>,
}

/// What the page of `explain` shows. Empty parts are left out.
#[derive(Debug, Clone, Default)]
pub struct ExplainReport {
    /// The heading.
    pub title: String,
    /// The line below it.
    pub subtitle: String,
    /// The answer in a sentence.
    pub headline: String,
    /// Each selected function's name, what it is, how often it came up, and what it adds to the fit.
    pub selected: Vec<[String; 4]>,
    /// The evidence, as paragraphs.
    pub support: Vec<String>,
    /// The molecule, if there is one.
    pub structure: Option<Structure>,
    /// The embedding, with one colouring for each selected function.
    pub scatter: Cloud,
    /// The rows of the input. If the scatter has fewer, the page calls it a sample.
    pub total_rows: usize,
    /// Such as the regularisation path.
    pub curves: Vec<Curve>,
    /// Such as the frequencies.
    pub tables: Vec<Bars>,
    /// What was skipped, repaired or assumed.
    pub notes: Vec<String>,
    /// Each setting's name, its value, and how it was chosen.
    pub settings: Vec<[String; 3]>,
}

#[derive(Serialize)]
struct Content<'a> {
    title: &'a str,
    subtitle: &'a str,
    headline: &'a str,
    selected: &'a [[String; 4]],
    support: &'a [String],
    drawing: Option<Drawing<'a>>,
    plot: Option<Plot>,
    panels: Vec<(String, Still)>,
    charts: Vec<Chart<'a>>,
    tables: &'a [Bars],
    notes: &'a [String],
    settings: &'a [[String; 3]],
}

impl ExplainReport {
    /// The page.
    ///
    /// # Errors
    /// If the parts of the scatter disagree in size.
    pub fn render(&self) -> Result<String> {
        let Self { subtitle, headline, selected, support, tables, notes, settings, .. } = self;
        let plot = self.scatter.plot(self.total_rows)?;
        let content = Content {
            title: &self.title,
            subtitle,
            headline,
            selected,
            support,
            drawing: self.structure.as_ref().map(Structure::drawing),
            panels: plot.iter().flat_map(|plot| plot.stills().take(PANELS)).collect(),
            plot,
            charts: self.curves.iter().map(Curve::chart).collect(),
            tables,
            notes,
            settings,
        };
        render("explain.html", content)
    }
}
