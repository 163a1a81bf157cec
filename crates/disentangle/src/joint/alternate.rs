use std::sync::Arc;

use levelset_core::{Context, Matrix, Result, Stop, View};
use ndarray::{ArrayViewMut2, Axis, s};
use rayon::prelude::*;

use crate::Training;
use crate::regression::Smoother;

/// A start has converged when a round changes it by less than this share of its variance.
const TOLERANCE: f64 = 2.5e-6;
/// Two starts that differ by less than this share are bound for one answer, and one is dropped.
const MERGED: f64 = 0.01;

/// The share of its last move that a start carries on with. It halves the rounds, and moves no fixed point.
const MOMENTUM: f64 = 0.35;

/// Where the iteration from one start ended.
pub(super) struct Settled {
    pub(super) t: Matrix,
    /// tᵀHt / tᵀt.
    pub(super) fit: f64,
    pub(super) training: Training,
}

/// The squared correlation of two centred variables; for a circle, up to rotation and reflection.
fn alike(a: View, b: View) -> f64 {
    let squares = |t: View| t.columns().into_iter().map(|c| c.dot(&c)).sum::<f64>();
    let products =
        a.columns().into_iter().flat_map(|a| b.columns().into_iter().map(move |b| a.dot(&b)));
    a.ncols() as f64 * products.map(|p| p * p).sum::<f64>() / (squares(a) * squares(b))
}

/// Repeats t ← normalise(H t) from each start of `width` columns, all starts in one product.
pub(super) fn alternate(
    views: &[Arc<Smoother>],
    starts: View,
    width: usize,
    normalise: impl Fn(ArrayViewMut2<f64>) + Sync,
    max_rounds: usize,
    cx: &Context,
) -> Result<Vec<Settled>> {
    let normalise_each = |t: &mut Matrix| {
        t.axis_chunks_iter_mut(Axis(1), width).into_par_iter().for_each(&normalise)
    };
    let mut t = starts.t().as_standard_layout().into_owned().reversed_axes();
    normalise_each(&mut t);
    let (mut settled, mut before) = (Vec::<Settled>::new(), None::<Matrix>);
    for round in 1..=max_rounds {
        cx.check_cancelled()?;
        let smoothed = Smoother::mean_of(views, t.view(), cx)?;
        let mut next =
            before.map_or(smoothed.clone(), |before| &smoothed + MOMENTUM * (&smoothed - before));
        normalise_each(&mut next);
        let mut going: Vec<usize> = Vec::new();
        for first in (0..t.ncols()).step_by(width) {
            let block = |first: usize| s![.., first..first + width];
            let (old, new) = (t.slice(block(first)), next.slice(block(first)));
            // The comparison costs more than a round when there are many starts.
            let others = settled
                .iter()
                .map(|s| s.t.view())
                .chain(going.iter().map(|&g| next.slice(block(g))));
            if round % 2 == 0 && others.into_iter().any(|other| alike(new, other) > 1.0 - MERGED) {
                continue;
            }
            let converged = alike(old, new) > 1.0 - TOLERANCE;
            if !converged && round < max_rounds {
                going.push(first);
                continue;
            }
            let fit = (&old * &smoothed.slice(block(first))).sum()
                / old.pow2().sum().max(f64::MIN_POSITIVE);
            let stop = if converged { Stop::Converged } else { Stop::IterationLimit };
            settled.push(Settled {
                t: old.to_owned(),
                fit,
                training: Training::rounds(stop, round),
            });
        }
        if going.is_empty() {
            break;
        }
        let columns: Vec<usize> = going.iter().flat_map(|&first| first..first + width).collect();
        let kept = |all: &Matrix| all.t().select(Axis(0), &columns).reversed_axes();
        // The first moves are too long to be carried on.
        (t, before) = (kept(&next), (round > 1).then(|| kept(&smoothed)));
    }
    settled.sort_by(|a, b| b.fit.total_cmp(&a.fit));
    Ok(settled)
}
