//! Gaps between groups of rows.
//!
//! A smoother blurs a step wherever rows lie on both sides of it. So a step that every view
//! reproduces with no row in between runs through a gap. Across a gap the views agree on any
//! function of the groups, and their agreement no longer shows that a factor is right.

use std::f64::consts::TAU;
use std::sync::Arc;

use levelset_core::stats::{correlation, ranks};
use levelset_core::{Context, Matrix, Result, View};
use ndarray::{Axis, ShapeBuilder};
use rayon::prelude::*;

use crate::regression::{Smoother, Smoothers, leading_components, nearest_whole};

/// Steps tried along each variable, and round a circle.
const STEPS_ALONG: usize = 7;
const STEPS_ROUND: usize = 32;
/// The principal components and landmarks with which all signals are searched at once.
const SPLIT_COMPONENTS: usize = 12;
const SPLIT_LANDMARKS: usize = 60;
/// Rounds in which a step may slide into a gap.
const ROUNDS: usize = 5;
/// A row is in between when a view misses it by more than this share of the step.
const BETWEEN: f64 = 0.3;
/// A group holds at least this share of the rows, and this many.
const LEAST_GROUP: (f64, f64) = (0.04, 20.0);
/// A gap has fewer rows in it than this share of the smaller group.
const IN_A_GAP: f64 = 0.01;
/// At every place on a circle, the rows in between must exceed this share of all rows, and this share
/// of their usual number.
const JOINING: (f64, f64) = (0.004, 0.25);

/// Moves each row of the columns `steps` by a whole step where the views put it on the other side.
/// Returns how many rows are then in between, for each column.
fn settle(views: &[Arc<Smoother>], steps: &mut Matrix, cx: &Context) -> Result<Vec<f64>> {
    for _ in 0..ROUNDS {
        let smoothed = Smoother::mean_of(views, steps.view(), cx)?;
        steps.zip_mut_with(&smoothed, |turns, smooth| *turns += nearest_whole(smooth - *turns));
    }
    let mut misses = Matrix::zeros(steps.dim().f());
    for view in views {
        let moves = view.apply(steps.view(), cx)? - &*steps;
        misses.zip_mut_with(&moves, |most, miss| *most = most.max(miss.abs()));
    }
    let between = misses.mapv(|miss| f64::from(miss > BETWEEN));
    Ok(between.sum_axis(Axis(0)).to_vec())
}

/// Steps from 0 to 1 at evenly spaced ranks of each column of `along`.
pub(super) fn thresholds(along: View) -> Matrix {
    let mut steps = Matrix::zeros((along.nrows(), STEPS_ALONG * along.ncols()).f());
    let groups = steps.axis_chunks_iter_mut(Axis(1), STEPS_ALONG).into_par_iter();
    groups.enumerate().for_each(|(variable, mut group)| {
        let ranked = ranks(along.column(variable));
        for (at, mut step) in group.columns_mut().into_iter().enumerate() {
            let threshold = (along.nrows() * (1 + at) / (1 + STEPS_ALONG)) as f64;
            step.zip_mut_with(&ranked, |step, &rank| *step = f64::from(rank >= threshold));
        }
    });
    steps
}

/// Splits of the rows in two with a gap between, as columns of 0s and 1s, found from the `steps`.
pub(super) fn clean_cuts(
    views: &[Arc<Smoother>],
    mut steps: Matrix,
    cx: &Context,
) -> Result<Matrix> {
    let count = steps.nrows() as f64;
    let between = settle(views, &mut steps, cx)?;
    let is_clean = |&at: &usize| {
        let ones = steps.column(at).sum();
        let smaller = ones.min(count - ones);
        smaller >= (LEAST_GROUP.0 * count).max(LEAST_GROUP.1) && between[at] < IN_A_GAP * smaller
    };
    let mut clean: Vec<usize> = Vec::new();
    for at in (0..steps.ncols()).filter(is_clean) {
        if clean
            .iter()
            .all(|&other| correlation(steps.column(other), steps.column(at)).abs() < 0.99)
        {
            clean.push(at);
        }
    }
    Ok(steps.select(Axis(1), &clean))
}

/// The splits that all the signals together show, which a view alone may blur.
pub(crate) fn splits(signals: &Smoothers, cx: &Context) -> Result<Matrix> {
    let components = leading_components(signals.y(), SPLIT_COMPONENTS, cx)?;
    let mut steps = thresholds(components.view());
    // A plane turns towards a gap far sooner than a flexible surface slides into it.
    let plane = signals.on_all(components.view(), 0, cx)?;
    // So few columns at a time stay in the cache.
    steps.axis_chunks_iter_mut(Axis(1), 4).into_par_iter().try_for_each(|mut steps| {
        (0..3 * ROUNDS).try_for_each(|_| {
            let heights = plane.apply(steps.view(), cx);
            heights.map(|all| {
                steps.zip_mut_with(&all, |step, &height| *step = f64::from(height > 0.5))
            })
        })
    })?;
    let surface = signals.on_all(components.view(), SPLIT_LANDMARKS, cx)?;
    clean_cuts(&[Arc::new(surface)], steps, cx)
}

/// Whether rows lie all the way round the circle of `t`, a cosine and a sine. Separate groups can
/// be laid end to end into a circle, but not without a gap at each joint.
pub(super) fn is_unbroken(views: &[Arc<Smoother>], t: View, cx: &Context) -> Result<bool> {
    // Each column counts turns from one place on the circle, and so has its only step there.
    let mut steps = Matrix::from_shape_fn((t.nrows(), STEPS_ROUND).f(), |(row, at)| {
        (t[[row, 1]].atan2(t[[row, 0]]) / TAU - at as f64 / STEPS_ROUND as f64).rem_euclid(1.0)
    });
    let between = settle(views, &mut steps, cx)?;
    let usual = between.iter().sum::<f64>() / STEPS_ROUND as f64;
    Ok(between.into_iter().all(|rows| rows > (JOINING.0 * t.nrows() as f64).max(JOINING.1 * usual)))
}
