//! Untrusted: chooses the weights, and estimates the eigenvalue that scales them.
//!
//! No claim rests on this file. The parent module makes the weights anew from a [`Choice`] and tests
//! them on all moves by a factorisation, so a poor choice only proves less.

use levelset_core::{Context, Matrix, Result};

use super::{Choice, Weights};
use crate::certificate::refine::{Move, State, least};

/// Moves on which the weights are chosen.
const SAMPLE: usize = 30_000;
const DEALT: [f64; 2] = [0.65, 0.85];
/// Margins count as at least these shares of the median h.
const FLOORS: [f64; 2] = [0.15, 0.4];
/// The shares of its margin that a move's part of E is meant to take.
const AIMS: [f64; 2] = [0.7, 1.0];
/// Past this estimate of the factor on t, nothing would shrink, and the pass over all moves is spared.
const HOPELESS: f64 = 1.5;

/// The largest eigenvalue of the positive semidefinite `w`, as the backend computes it.
pub(super) fn largest_eigenvalue(w: &Matrix, cx: &Context) -> Result<f64> {
    Ok(cx.backend().eigh(w.view())?.values[w.nrows() - 1].max(0.0))
}

/// The factor on t that the budget rule would give, if each of `sample` stood for `count` moves.
fn estimate(state: &State, sample: &[Move], count: f64, weights: &Weights) -> f64 {
    let priced = |m: &Move| {
        (m.margin - weights.part_of_energy(m), state.t[[m.from as usize, m.to as usize]])
    };
    let moves: Vec<(f64, f64)> = sample.iter().map(priced).filter(|&(_, t)| t >= 1.0).collect();
    let factor = |price: f64| {
        let gains: f64 = moves.iter().map(|(cost, t)| (price / t - cost).max(0.0)).sum();
        (state.slack + count * gains) / price
    };
    [0.25, 1.0, 4.0]
        .map(|share| factor(share * weights.floor * state.largest_t()))
        .into_iter()
        .fold(f64::INFINITY, f64::min)
}

/// The choice that shrinks t most on a sample of the moves, unless none is worth testing.
pub(super) fn choice(state: &State, cx: &Context) -> Result<Option<Choice>> {
    // A step that is prime to the moves of one point reaches every pair.
    let step = (state.moves().div_ceil(SAMPLE)..)
        .find(|step| (2..state.sizes.len()).all(|count| step % count != 0))
        .unwrap_or(1);
    let sample: Vec<Move> = state.groups.iter().flatten().step_by(step).copied().collect();
    let mut best = (HOPELESS, None);
    for dealt in DEALT.into_iter().filter_map(|dealt| state.deal(dealt)) {
        let lower_half =
            least(sample.iter().map(|m| dealt.h(m)).collect(), sample.len() / 2 + 1, |&h| h);
        let median = lower_half[lower_half.len() - 1];
        for (floor, aim) in
            FLOORS.into_iter().flat_map(|floor| AIMS.map(|aim| (floor * median, aim)))
        {
            let mut weights = Weights { floor, aim, ..dealt.clone() };
            let loaded = sample.iter().filter(|m| weights.u(m) > 0.0).copied().collect();
            let largest = step as f64 * largest_eigenvalue(&state.load(loaded, &weights, cx)?, cx)?;
            weights.scale = (1.0 - weights.dealt) / largest.max(1e-3);
            let estimate = estimate(state, &sample, step as f64, &weights);
            if estimate < best.0 {
                best = (estimate, Some(Choice { dealt: weights.dealt, floor, aim }));
            }
        }
    }
    Ok(best.1)
}
