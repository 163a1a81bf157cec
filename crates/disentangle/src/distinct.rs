//! How many rows there are when near-copies, such as repeated measurements of a subject, count once.
//!
//! In continuous data the distance to a row's k-th neighbour grows no faster than k, even along a
//! curve. Among near-copies it leaps when k passes the number of copies.

use levelset_core::small::squared_distance;
use levelset_core::{Context, Result, Seed, View};
use ndarray::Axis;
use rayon::prelude::*;

use crate::regression::leading_components;

/// With more subjects than this many rows show, there are too many for a smoother to learn by rote.
const SAMPLE_ROWS: usize = 4000;
/// Rows whose neighbours are measured.
const PROBES: usize = 101;
const AXES: usize = 16;
/// The distance leaps when it grows this many times as fast as it could along a curve.
const LEAP: f64 = 1.08;
/// Near-copies are closer than this share of the rows' spread.
const NEAR: f64 = 0.45;
/// Fewer groups than this are sites or classes rather than subjects, unless they are a quarter as wide.
const FEW_GROUPS: usize = 16;

/// A distance that parts a row's near-copies from other rows, if there is one.
fn radius_of_copies(rows: &[&[f64]], spread: f64) -> Option<f64> {
    let sorted_squares = |probe: &&[f64]| {
        let mut squares: Vec<f64> = rows.iter().map(|row| squared_distance(probe, row)).collect();
        squares.sort_unstable_by(f64::total_cmp);
        squares
    };
    let probes: Vec<Vec<f64>> = rows.par_iter().take(PROBES).map(sorted_squares).collect();
    let median = |k: usize| {
        let mut squares: Vec<f64> = probes.iter().map(|squares| squares[k]).collect();
        squares.select_nth_unstable_by(probes.len() / 2, f64::total_cmp).1.sqrt()
    };
    let neighbours = std::iter::successors(Some(1_usize), |k| Some(k + k.div_ceil(8)));
    let steps = neighbours.map(|k| (k, k + k.div_ceil(3))).take_while(|step| step.1 < rows.len());
    // Along a curve the median distance of the k-th neighbour is proportional to k − ⅓. The first
    // few vary most by chance, and get a margin.
    let leaps = steps.filter_map(|(k, next)| {
        let (near, far) = (median(k), median(next));
        let curve = (next as f64 - 1.0 / 3.0) / (k as f64 - 1.0 / 3.0) * (1.0 + 0.8 / k as f64);
        let widest = NEAR * spread / if k * FEW_GROUPS > rows.len() { 4.0 } else { 1.0 };
        (near < widest && far > LEAP * curve * near).then_some((near + far) / 2.0)
    });
    leaps.last()
}

/// The number of distinct rows of the signals `y`.
pub(crate) fn distinct_rows(y: View, seed: Seed, cx: &Context) -> Result<usize> {
    let sample = y.select(Axis(0), &seed.random().distinct(y.nrows(), SAMPLE_ROWS));
    let sample = leading_components(sample.view(), AXES, cx)?.as_standard_layout().into_owned();
    let spread = (sample.pow2().sum() / sample.nrows() as f64).sqrt();
    let values = sample.as_slice().expect("the layout is standard");
    let rows: Vec<&[f64]> = values.chunks(sample.ncols()).collect();
    let Some(radius) = radius_of_copies(&rows, spread) else { return Ok(y.nrows()) };
    let mut distinct: Vec<&[f64]> = Vec::new();
    for row in rows {
        if distinct.iter().all(|other| squared_distance(row, other) > radius * radius) {
            distinct.push(row);
        }
    }
    Ok(distinct.len())
}
