//! The page for recovered factors.

use levelset_core::batch::check_shape;
use levelset_core::{Result, View};
use levelset_disentangle::{FactorFindings, Findings};
use levelset_validate::Scores;
use serde::Serialize;

use crate::page::render;
use crate::scatter::Scatter;

/// Plots of one factor against outputs, at most. Those that depend on it come first.
const MAX_PLOTS: usize = 24;

/// What the page shows. The matrices hold the same sample of rows.
#[derive(Debug)]
pub struct DisentangleReport<'a> {
    /// The data's name.
    pub data: &'a str,
    /// The audit.
    pub findings: &'a Findings,
    /// One column per factor of the findings.
    pub factors: View<'a>,
    /// One column per output of the findings.
    pub outputs: View<'a>,
    /// The true factors, if they are known.
    pub truth: Option<Truth<'a>>,
}

/// True factors, and the scores against them.
#[derive(Debug)]
pub struct Truth<'a> {
    /// One name per column.
    pub names: &'a [String],
    /// Their values.
    pub values: View<'a>,
    /// The recovered factors' scores.
    pub scores: &'a Scores,
}

#[derive(Serialize)]
struct Plots {
    outputs: Vec<Scatter>,
    truth: Vec<Scatter>,
}

#[derive(Serialize)]
struct Content<'a> {
    data: &'a str,
    findings: &'a Findings,
    notes: &'a [levelset_core::Message],
    /// For each factor, whether its only doubt is that it is untested.
    untested: Vec<bool>,
    may_be_angle: Vec<bool>,
    plotted_rows: usize,
    plots: Vec<Plots>,
    truth_names: &'a [String],
    scores: Option<&'a Scores>,
}

impl DisentangleReport<'_> {
    fn plots(&self, index: usize, name: &String) -> Plots {
        let factor = self.factors.column(index);
        let mut outputs: Vec<_> =
            self.findings.outputs.iter().zip(self.outputs.columns()).collect();
        outputs.sort_by_key(|(output, _)| !output.depends_on.contains(name));
        let against = outputs.into_iter().take(MAX_PLOTS);
        let truth =
            self.truth.iter().flat_map(|truth| truth.names.iter().zip(truth.values.columns()));
        Plots {
            outputs: against
                .map(|(o, values)| {
                    Scatter::new(&o.name, values, factor, o.depends_on.contains(name))
                })
                .collect(),
            truth: truth
                .take(MAX_PLOTS)
                .map(|(own, values)| {
                    Scatter::new(&format!("true {own}"), values, factor, own == name)
                })
                .collect(),
        }
    }

    /// The page.
    pub fn html(&self) -> Result<String> {
        let rows = self.factors.nrows();
        check_shape("the factors", self.factors.dim(), (rows, self.findings.factors.len()))?;
        check_shape("the outputs", self.outputs.dim(), (rows, self.findings.outputs.len()))?;
        let factors = self.findings.factors.iter().enumerate();
        let content = Content {
            data: self.data,
            findings: self.findings,
            notes: &self.findings.notes,
            untested: self
                .findings
                .factors
                .iter()
                .map(FactorFindings::is_right_if_the_table_is)
                .collect(),
            may_be_angle: self.findings.factors.iter().map(FactorFindings::may_be_angle).collect(),
            plotted_rows: rows,
            plots: factors.map(|(index, factor)| self.plots(index, &factor.name)).collect(),
            truth_names: self.truth.as_ref().map_or(&[], |truth| truth.names),
            scores: self.truth.as_ref().map(|truth| truth.scores),
        };
        render("disentangle.html", content)
    }
}
