//! The pictures of recovered factors: the explorer, and each factor against the outputs.

use std::f64::consts::TAU;

use levelset_core::{Context, Message, Result, Seed, View};
use levelset_disentangle::{DisentanglerFit, FactorFindings, Kind};
use levelset_report::{Block, Cloud, ColourValues, Colouring, Figure, Scatter};
use ndarray::{ArrayView1, Axis};

use super::DisentangleResult;
use crate::job::summary::{aside, only_if};
use crate::job::{Drawn, Shown};

/// The least and the most rows of a small plot, and the points that all of them share.
const PLOTTED_ROWS: [usize; 2] = [100, 1000];
const PLOTTED_POINTS: usize = 120_000;
/// Plots of one factor against outputs, at most. Those that depend on it come first.
const MAX_PLOTS: usize = 24;
/// The factors that colour the explorer whatever room they take.
const COLOURS: usize = 6;

pub(super) struct Pictures {
    pub(super) explorer: Cloud,
    pub(super) against_outputs: Block,
    /// How to see more in the explorer.
    pub(super) advice: Message,
}

/// Each column of the values, with its factor.
fn columns(factors: &[FactorFindings]) -> impl Iterator<Item = (&FactorFindings, &String)> {
    factors.iter().flat_map(|factor| factor.columns.iter().map(move |column| (factor, column)))
}

/// What the page calls a class.
pub(super) fn class_names(factor: &FactorFindings) -> Vec<String> {
    factor
        .classes
        .iter()
        .map(|class| class.name.clone().unwrap_or_else(|| class.value.to_string()))
        .collect()
}

fn colouring(
    factor: &FactorFindings,
    name: &str,
    values: ArrayView1<f64>,
    drawn: &Drawn,
) -> Colouring {
    match (factor.kind, factor.period) {
        (Kind::Classes, _) => drawn.groups(name, &class_names(factor), |row| {
            factor
                .classes
                .iter()
                .position(|class| class.value == values[row])
                .map_or(u32::MAX, |at| at as u32)
        }),
        (_, Some(period)) => Colouring::new(
            name,
            ColourValues::Angles(
                drawn.rows.iter().map(|&row| values[row] * TAU / period).collect(),
            ),
        ),
        _ => drawn.numbers(name, |row| values[row]),
    }
}

/// `truth` has the names and the values of the true factors.
fn cloud(fit: &DisentanglerFit, truth: &[(&String, ArrayView1<f64>)], drawn: &Drawn) -> Cloud {
    let factors = &fit.findings.factors;
    let all = Vec::from_iter(columns(factors).zip(fit.values.columns()));
    // Classes make poor axes, so they come last.
    let mut order = Vec::from_iter(0..all.len());
    order.sort_by_key(|&at| all[at].0.0.kind == Kind::Classes);
    let mut cloud = Cloud {
        axes: order.iter().map(|&at| all[at].0.1.clone()).collect(),
        coordinates: fit.values.select(Axis(0), &drawn.rows).select(Axis(1), &order),
        is_stretched: true,
        caption: "Each row at its recovered factors. Their signs and scales are arbitrary, unless they were calibrated.".into(),
        ..Cloud::default()
    };
    // The first colour shows what the first two axes do not.
    order.rotate_left(2.min(all.len() - 1));
    for (rank, ((factor, name), values)) in order.iter().map(|&at| all[at]).enumerate() {
        let is_needed = rank < COLOURS || factor.kind == Kind::Classes;
        if is_needed { &mut cloud.colours } else { &mut cloud.spare }
            .push(colouring(factor, name, values, drawn));
    }
    let classes = factors.iter().filter(|factor| factor.kind == Kind::Classes);
    for (factor, confidence) in classes.zip(fit.confidence.columns()) {
        cloud
            .colours
            .push(drawn.numbers(&format!("confidence of {}", factor.name), |row| confidence[row]));
    }
    cloud.spare.extend(
        truth
            .iter()
            .map(|(name, values)| drawn.numbers(&format!("true {name}"), |row| values[row])),
    );
    cloud
}

impl Pictures {
    /// `x` is what the models read, and `truth` the true factors. Both have the kept rows.
    pub(super) fn new(
        result: &DisentangleResult,
        fit: &DisentanglerFit,
        x: View,
        truth: Option<View>,
        shown: &Shown,
        cx: &Context,
    ) -> Result<Self> {
        let (findings, drawn) = (&result.findings, Drawn::new(x.nrows(), &[]));
        let known = result
            .truth
            .iter()
            .zip(&truth)
            .flat_map(|(scored, values)| scored.factors.iter().zip(values.columns()));
        let truth = Vec::from_iter(known);
        let plots = fit.values.ncols()
            * (findings.outputs.len().min(MAX_PLOTS) + truth.len().min(MAX_PLOTS));
        let count = (PLOTTED_POINTS / plots.max(1)).clamp(PLOTTED_ROWS[0], PLOTTED_ROWS[1]);
        let sample = Seed::default().random().distinct(drawn.rows.len(), count);
        let sample = Vec::from_iter(sample.into_iter().map(|point| drawn.rows[point]));
        let predicted = fit.outputs(x.select(Axis(0), &sample).view(), cx)?;
        let in_file = Vec::from_iter(sample.iter().map(|&row| shown.in_file(row)));
        let section = |((factor, column), up): ((&FactorFindings, &String), ArrayView1<f64>)| {
            let scatter = |label: String, across: ArrayView1<f64>, is_marked| Scatter {
                axes: [label, column.clone()],
                points: across.iter().zip(&sample).map(|(&x, &row)| [x, up[row]]).collect(),
                is_marked,
            };
            let known = truth.iter().take(MAX_PLOTS).map(|(other, values)| {
                scatter(
                    format!("true {other}"),
                    values.select(Axis(0), &sample).view(),
                    *other == column,
                )
            });
            let mut outputs = Vec::from_iter(findings.outputs.iter().zip(predicted.columns()));
            outputs.sort_by_key(|(output, _)| !output.depends_on.contains(&factor.name));
            let outputs = (outputs.into_iter().take(MAX_PLOTS)).map(|(output, values)| {
                scatter(output.name.clone(), values, output.depends_on.contains(&factor.name))
            });
            Block::section(
                column,
                [known.collect(), outputs.collect()]
                    .map(|plots| Figure::Scatters(plots, in_file.clone())),
            )
        };
        let guide = only_if(
            sample.len() < findings.rows,
            format!("A sample of {} of the {} rows. ", sample.len(), findings.rows),
        ) + "The factor runs upwards, and outputs are standardised. Blue marks what should depend on it. Draw round \
               points with the mouse to see them in every plot.";
        let sections = columns(&findings.factors).zip(fit.values.columns()).map(section);
        Ok(Self {
            explorer: shown.explorer(&drawn, cloud(fit, &truth, &drawn)),
            against_outputs: Block::section(
                "Each factor against the outputs",
                [aside(guide)].into_iter().chain(sections),
            ),
            advice: shown.advice(false),
        })
    }
}
