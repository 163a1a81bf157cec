//! Untrusted: chooses the parabolas, and estimates q.
//!
//! No claim rests on this file. The parent module checks that the parabolas are valid and proves its own
//! q by a factorisation, so a poor choice only proves less.

use levelset_core::{Context, Matrix, Result};
use ndarray::Axis;

use super::{Batch, Parabolas};
use crate::certificate::refine::{Move, State, least};

/// Moves on which the parabolas are chosen.
const SAMPLE: usize = 4000;
const POWER_STEPS: usize = 12;

/// The parabolas with the least κ/q on a sample, and that q.
pub(super) fn parabolas(
    state: &State,
    active: &[Move],
    fewest: &[f64],
    cx: &Context,
) -> Result<Option<(Parabolas, f64)>> {
    let sample: Vec<Move> =
        active.iter().step_by(active.len().div_ceil(SAMPLE).max(1)).copied().collect();
    let scale = active.len() as f64 / sample.len().max(1) as f64;
    let median = least(sample.iter().map(|m| m.pull).collect(), sample.len() / 2 + 1, |&pull| pull)
        .last()
        .copied();
    let prices = [0.0, 0.1, 0.3].map(|share| share * median.unwrap_or(0.0));
    let choices: Vec<Parabolas> = prices
        .iter()
        .flat_map(|&price| [0.01, 0.05, 0.15, 0.3, 0.5].map(|anchor| Parabolas { price, anchor }))
        .collect();
    let batches = state.batches(sample.clone());
    let weights = |batch: &Batch| {
        Matrix::from_shape_fn((batch.moves.len(), choices.len()), |(i, c)| {
            scale * choices[c].over(&batch.moves[i]).0
        })
    };
    let parts: Vec<(Matrix, Matrix)> = batches
        .iter()
        .map(|batch| (state.directions(&batch.moves, fewest), weights(batch)))
        .collect();

    // Power iteration on every choice's W at once.
    let mut z =
        levelset_core::Seed::default().random().normal_matrix(state.centres.len(), choices.len());
    let mut largest = ndarray::Array1::zeros(choices.len());
    for _ in 0..POWER_STEPS {
        let mut next = Matrix::zeros(z.dim());
        for (batch, (a, weights)) in batches.iter().zip(&parts) {
            let pulls = cx.product(a.view(), z.select(Axis(0), &batch.columns).view())? * weights;
            let back = cx.product(a.t(), pulls.view())?;
            batch
                .columns
                .iter()
                .zip(back.rows())
                .for_each(|(&column, row)| next.row_mut(column).scaled_add(1.0, &row));
        }
        largest = next.pow2().sum_axis(Axis(0)).sqrt();
        z = next / largest.mapv(|length: f64| length.max(f64::MIN_POSITIVE));
    }
    let energy = |(choice, q): &(Parabolas, f64)| {
        (state.slack
            + choice.price * state.count as f64
            + scale * sample.iter().map(|m| choice.over(m).1).sum::<f64>())
            / q
    };
    let usable = choices.iter().copied().zip(1.0 - largest).filter(|(_, q)| *q > 0.03);
    Ok(usable
        .map(|choice| (energy(&choice), choice))
        .min_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, choice)| choice))
}
