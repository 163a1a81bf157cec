//! The network g on one minibatch. Its gradient is noisy by nature, so single precision loses nothing.

use levelset_core::{Context, Matrix, Result, Vector, View};
use ndarray::{Array2, ArrayView1, ArrayView2, ArrayViewMut2, Axis};
use pulp::{Arch, Simd, WithSimd};

/// Rows in single precision, each followed by a 1 for the bias.
pub(super) struct Inputs {
    values: Vec<f32>,
    width: usize,
}

impl Inputs {
    pub(super) fn of<'a>(rows: impl Iterator<Item = ArrayView1<'a, f64>>, columns: usize) -> Self {
        let row =
            |row: ArrayView1<'a, f64>| row.into_iter().map(|&value| value as f32).chain([1.0]);
        Self { values: rows.flat_map(row).collect(), width: columns + 1 }
    }

    pub(super) fn select(&self, rows: impl Iterator<Item = usize>) -> Self {
        let rows = Vec::from_iter(rows.map(|row| &self.values[row * self.width..][..self.width]));
        Self { values: rows.concat(), width: self.width }
    }

    /// `loss` of g on these rows, and its gradient in the `parameters`, which are those of an
    /// [`Mlp`](levelset_models::Mlp) with one hidden ReLU layer and one output.
    pub(super) fn loss_gradient(
        &self,
        parameters: ArrayView1<f64>,
        loss: impl Fn(View) -> (f64, Matrix),
        cx: &Context,
    ) -> Result<(f64, Vector)> {
        let (rows, hidden) =
            (self.values.len() / self.width, (parameters.len() - 1) / (self.width + 1));
        let single = Vec::from_iter(parameters.iter().map(|&value| value as f32));
        let (first, second) = single.split_at(self.width * hidden);
        let x = ArrayView2::from_shape((rows, self.width), &self.values).expect("rows are whole");
        let first =
            ArrayView2::from_shape((self.width, hidden), first).expect("it was cut to size");
        let mut units = Array2::zeros((rows, hidden));
        cx.backend().gemm_f32(1.0, x, first, 0.0, units.view_mut())?;

        let (weights, bias) = (&second[..hidden], f64::from(second[hidden]));
        let entries = units.as_slice_mut().expect("a new matrix is contiguous");
        let g = Vector::from(Arch::new().dispatch(Forward { units: entries, weights })) + bias;
        let (value, slopes) = loss(g.view().insert_axis(Axis(1)));
        let by_output = Vec::from_iter(slopes.iter().map(|&slope| slope as f32));

        let mut gradient = vec![0.0; parameters.len() - 1];
        let (by_first, by_weights) = gradient.split_at_mut(self.width * hidden);
        Arch::new().dispatch(Backward {
            units: entries,
            weights,
            by_output: &by_output,
            by_weights,
        });
        let by_first =
            ArrayViewMut2::from_shape(first.dim(), by_first).expect("it was cut to size");
        cx.backend().gemm_f32(1.0, x.t(), units.view(), 0.0, by_first)?;
        Ok((value, gradient.into_iter().map(f64::from).chain([slopes.sum()]).collect()))
    }
}

/// Each row's weighted sum of its active `units`.
struct Forward<'a> {
    units: &'a [f32],
    weights: &'a [f32],
}

impl WithSimd for Forward<'_> {
    type Output = Vec<f64>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Vec<f64> {
        let (zero, (whole, rest)) = (simd.splat_f32s(0.0), S::as_simd_f32s(self.weights));
        let mut outputs = vec![0.0; self.units.len() / self.weights.len()];
        for (output, row) in outputs.iter_mut().zip(self.units.chunks_exact(self.weights.len())) {
            let (mut sum, (units, last)) = (zero, S::as_simd_f32s(row));
            for (&unit, &weight) in units.iter().zip(whole) {
                sum = simd.mul_add_e_f32s(simd.max_f32s(unit, zero), weight, sum);
            }
            let last: f32 =
                last.iter().zip(rest).map(|(unit, weight)| unit.max(0.0) * weight).sum();
            *output = f64::from(simd.reduce_sum_f32s(sum) + last);
        }
        outputs
    }
}

/// Turns `units` into the gradient in them, and adds up that in the `weights`.
struct Backward<'a> {
    units: &'a mut [f32],
    weights: &'a [f32],
    by_output: &'a [f32],
    by_weights: &'a mut [f32],
}

impl WithSimd for Backward<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let (zero, (whole, rest)) = (simd.splat_f32s(0.0), S::as_simd_f32s(self.weights));
        let (sums, last_sums) = S::as_mut_simd_f32s(self.by_weights);
        for (row, &slope) in self.units.chunks_exact_mut(self.weights.len()).zip(self.by_output) {
            let ((units, last), slopes) = (S::as_mut_simd_f32s(row), simd.splat_f32s(slope));
            for ((unit, &weight), sum) in units.iter_mut().zip(whole).zip(&mut *sums) {
                let passed = simd.select_f32s(simd.greater_than_f32s(*unit, zero), slopes, zero);
                (*sum, *unit) =
                    (simd.mul_add_e_f32s(passed, *unit, *sum), simd.mul_f32s(passed, weight));
            }
            for ((unit, weight), sum) in last.iter_mut().zip(rest).zip(&mut *last_sums) {
                let passed = if *unit > 0.0 { slope } else { 0.0 };
                (*sum, *unit) = (*sum + passed * *unit, passed * weight);
            }
        }
    }
}
