//! The element-wise loops of a network, compiled for the widest SIMD that the processor has.

use levelset_core::simd::vectorised;
use levelset_core::{Matrix, Vector};
use ndarray::{Array, ArrayView1, Dimension};

use super::Activation;

pub(super) fn entries<D: Dimension>(array: &Array<f64, D>) -> &[f64] {
    array.as_slice().expect("a network's arrays have the standard layout")
}

fn entries_mut(matrix: &mut Matrix) -> &mut [f64] {
    matrix.as_slice_mut().expect("a network's arrays have the standard layout")
}

/// `gradient` times the activation's slope, given the activation's value.
#[inline(always)]
fn through(activation: Activation, unit: f64, gradient: f64) -> f64 {
    match activation {
        Activation::Relu if unit > 0.0 => gradient,
        // Zero or NaN.
        Activation::Relu => unit,
        Activation::Tanh => gradient * (1.0 - unit * unit),
    }
}

pub(super) fn activate(activation: Activation, units: &mut Matrix) {
    let units = entries_mut(units);
    match activation {
        Activation::Relu => vectorised(
            #[inline(always)]
            || {
                for unit in units {
                    // Unlike `max`, this keeps a NaN.
                    *unit = if *unit < 0.0 { 0.0 } else { *unit };
                }
            },
        ),
        Activation::Tanh => units.iter_mut().for_each(|unit| *unit = unit.tanh()),
    }
}

/// Multiplies each run of `per_row` gradients by the slopes at one row of `units`.
pub(super) fn scale_by_slopes(
    activation: Activation,
    units: &Matrix,
    per_row: usize,
    gradients: &mut Matrix,
) {
    let width = units.ncols();
    let runs = entries_mut(gradients).chunks_exact_mut(width * per_row);
    let rows = entries(units).chunks_exact(width);
    vectorised(
        #[inline(always)]
        move || {
            for (run, units) in runs.zip(rows) {
                for gradient in run.chunks_exact_mut(width) {
                    for (entry, &unit) in gradient.iter_mut().zip(units) {
                        *entry = through(activation, unit, *entry);
                    }
                }
            }
        },
    );
}

/// Goes back through a layer with one output, in a single pass over its input `units`.
///
/// Turns `units` into the gradient with respect to their pre-activations. Returns the gradients
/// with respect to `weights` and to the bias of the layer below.
pub(super) fn back_through_column(
    activation: Activation,
    weights: &Matrix,
    delta: ArrayView1<f64>,
    units: &mut Matrix,
) -> (Vector, Vector) {
    let weights = entries(weights);
    let rows = entries_mut(units).chunks_exact_mut(weights.len());
    vectorised(
        #[inline(always)]
        move || {
            let (mut by_weight, mut by_bias) = (vec![0.0; weights.len()], vec![0.0; weights.len()]);
            for (row, &delta) in rows.zip(delta) {
                let sums = by_weight.iter_mut().zip(&mut by_bias);
                for ((unit, weight), (by_weight, by_bias)) in row.iter_mut().zip(weights).zip(sums)
                {
                    *by_weight += delta * *unit;
                    *unit = through(activation, *unit, delta * weight);
                    *by_bias += *unit;
                }
            }
            (by_weight.into(), by_bias.into())
        },
    )
}
