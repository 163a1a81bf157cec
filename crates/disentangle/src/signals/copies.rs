//! Outputs that only repeat others with the same factors, and so add nothing to a rank.

use levelset_core::stats::{correlation, mean_and_deviation, ranks};
use levelset_core::{Vector, View};
use ndarray::Axis;

use crate::audit::listed;
use crate::design::Design;

const ROWS: usize = 2000;
/// Outputs whose ranks agree this closely are one measurement in two forms.
const SAME_RANKS: f64 = 0.99999;
/// An ensemble differs from the mean of its members by less than this share of its deviation.
const ROUNDING: f64 = 1e-4;

/// Marks the copies in other units, and the ensembles, among the measurements. These `columns`
/// of `raw` hold the signals before they are scaled. Returns a note for each.
pub(super) fn discount_copies(design: &mut Design, raw: View, columns: &[usize]) -> Vec<String> {
    let raw = raw.slice(ndarray::s![..raw.nrows().min(ROWS), ..]).select(Axis(1), columns);
    let firsts: Vec<_> = design
        .measurements
        .iter()
        .map(|measurement| raw.column(measurement.signals.start))
        .collect();
    let ranked: Vec<Vector> = firsts.iter().copied().map(ranks).collect();
    let mut notes = Vec::new();
    for at in 0..firsts.len() {
        let (measurements, candidate) = (&design.measurements, &design.measurements[at]);
        let alike = |&i: &usize| {
            i != at && measurements[i].counts && measurements[i].cells.allows(candidate.cells)
        };
        let alike: Vec<usize> = (0..measurements.len()).filter(alike).collect();
        let repeats = |&&i: &&usize| {
            i < at && correlation(ranked[i].view(), ranked[at].view()).abs() > SAME_RANKS
        };
        let is_their_mean = || {
            let tolerance = ROUNDING * mean_and_deviation(firsts[at]).1;
            let mean = |row: usize| {
                alike.iter().map(|&i| firsts[i][row]).sum::<f64>() / alike.len() as f64
            };
            (0..raw.nrows()).all(|row| (firsts[at][row] - mean(row)).abs() <= tolerance)
        };
        let original = alike.iter().find(repeats).copied();
        if let Some(first) = original {
            notes.push(format!(
                "{} puts the rows in the same order as {}, so the two count as one output.",
                candidate.name, measurements[first].name
            ));
        } else if alike.len() > 1 && is_their_mean() {
            let members: Vec<String> =
                alike.iter().map(|&i| measurements[i].name.clone()).collect();
            let members = listed(&members, "and");
            notes.push(format!(
                "{} is the mean of {members}, so it adds nothing to them.",
                candidate.name
            ));
        } else {
            continue;
        }
        (design.measurements[at].counts, design.measurements[at].copy_of) = (false, original);
    }
    notes
}
