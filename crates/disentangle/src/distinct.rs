//! How many rows there are when near-copies, such as repeated measurements of a subject, count once.
//!
//! Rows are picked one by one, each the farthest from those before it. Over continuous data that
//! distance shrinks gradually: doubling the picks at most halves it. Among near-copies it collapses
//! as soon as every subject has been picked.

use levelset_core::small::squared_distance;
use levelset_core::{Context, Matrix, Result, Seed, View};
use ndarray::Axis;

use crate::regression::leading_components;

/// With more subjects than this shows, there are too many for a smoother to learn by rote.
const SAMPLE_ROWS: usize = 1200;
const AXES: usize = 16;
/// The distance has collapsed when half as many picks again shrink it by more than this, which even
/// rows along a curve cannot.
const COLLAPSE: f64 = 2.2;
/// So it has if they shrink it by the first of these, and three times as many again by less than the
/// second.
const STEP_DOWN: (f64, f64) = (1.6, 1.8);
/// Near-copies are closer than this share of the rows' spread.
const NEAR: f64 = 0.3;

/// Each pick's distance from the earlier ones, from the second pick on.
fn pick_distances(rows: &Matrix, picks: usize) -> Vec<f64> {
    let values = rows.as_slice().expect("the layout is standard");
    let rows: Vec<&[f64]> = values.chunks(rows.ncols()).collect();
    let (mut squares, mut pick) = (vec![f64::INFINITY; rows.len()], 0);
    let next = |_| {
        let (picked, mut farthest) = (rows[pick], 0.0);
        for (index, (square, row)) in squares.iter_mut().zip(&rows).enumerate() {
            *square = square.min(squared_distance(picked, row));
            if *square > farthest {
                (pick, farthest) = (index, *square);
            }
        }
        farthest.sqrt()
    };
    (0..picks).map(next).collect()
}

/// The number of distinct rows of the signals `y`.
pub(crate) fn distinct_rows(y: View, seed: Seed, cx: &Context) -> Result<usize> {
    let sample = y.select(Axis(0), &seed.random().distinct(y.nrows(), SAMPLE_ROWS));
    let sample = leading_components(sample.view(), AXES, cx)?.as_standard_layout().into_owned();
    let spread = (sample.pow2().sum() / sample.nrows() as f64).sqrt();
    // The last picks are rows that lie close by chance.
    let distances = pick_distances(&sample, sample.nrows() * 4 / 5);
    let collapses = |&pick: &usize| {
        let (before, after) = (distances[pick], distances[pick * 3 / 2]);
        let levels_off =
            distances.get(pick * 9 / 2).is_some_and(|later| after < STEP_DOWN.1 * later);
        after < NEAR * spread && before > after * if levels_off { STEP_DOWN.0 } else { COLLAPSE }
    };
    let collapse = (0..distances.len() * 2 / 3)
        .filter(collapses)
        .map(|pick| (distances[pick], distances[pick * 3 / 2]))
        .max_by(|a, b| (a.0 * b.1).total_cmp(&(b.0 * a.1)));
    Ok(collapse.map_or(y.nrows(), |(before, after)| {
        1 + distances.partition_point(|&distance| distance > (before * after).sqrt())
    }))
}
