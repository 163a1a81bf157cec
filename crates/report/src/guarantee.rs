//! The page of a guarantee about a network, a mixture or a population.

use levelset_core::Result;
use serde::Serialize;

use crate::cloud::Plot;
use crate::curve::Chart;
use crate::page::render;
use crate::{Cloud, Curve};

/// What the page shows. Empty parts are left out.
#[derive(Debug, Clone, Default, Serialize)]
pub struct GuaranteeReport {
    /// The heading.
    pub title: String,
    /// The line below it.
    pub subtitle: String,
    /// The guarantee in a few words. `None` is no guarantee.
    pub badge: Option<String>,
    /// What a reader must know beside that.
    pub doubts: Vec<String>,
    /// What is proved, or why nothing is.
    pub statement: String,
    /// What a symbol in the statement means.
    pub legend: Option<String>,
    /// What else a reader should know.
    pub remarks: Vec<String>,
    /// What was skipped, repaired or assumed.
    pub notes: Vec<String>,
    /// What the statement takes for granted.
    pub assumptions: Vec<String>,
    /// The rows of the input. If the scatter has fewer, the page calls it a sample.
    pub total_rows: usize,
    /// The rows, coloured by cluster.
    #[serde(skip)]
    pub scatter: Cloud,
    /// Such as the bound against the slack.
    #[serde(skip)]
    pub curves: Vec<Curve>,
    /// The clusters, and the steps of the proof.
    pub tables: Vec<GuaranteeTable>,
}

/// A table whose first column names its rows.
#[derive(Debug, Clone, Default, Serialize)]
pub struct GuaranteeTable {
    /// The heading.
    pub title: String,
    /// The names of the columns.
    pub header: Vec<String>,
    /// The first 200 are shown.
    pub rows: Vec<Vec<String>>,
}

impl GuaranteeTable {
    /// A table with these headings.
    pub fn new<const N: usize>(
        title: &str,
        header: [&str; N],
        rows: impl IntoIterator<Item = [String; N]>,
    ) -> Self {
        let rows = rows.into_iter().map(Vec::from).collect();
        Self { title: title.to_owned(), header: header.map(String::from).to_vec(), rows }
    }
}

#[derive(Serialize)]
struct Content<'a> {
    #[serde(flatten)]
    report: &'a GuaranteeReport,
    plot: Option<Plot>,
    charts: Vec<Chart<'a>>,
}

impl GuaranteeReport {
    /// The page.
    ///
    /// # Errors
    /// If the parts of the scatter disagree in size.
    pub fn render(&self) -> Result<String> {
        let drawn = |curve: &&Curve| curve.series.iter().any(|(_, points)| !points.is_empty());
        let charts = self.curves.iter().filter(drawn).map(Curve::chart).collect();
        let plot = self.scatter.plot(self.total_rows)?;
        render("guarantee.html", Content { report: self, plot, charts })
    }
}
