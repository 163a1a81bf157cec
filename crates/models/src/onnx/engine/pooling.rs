//! The largest value and the sum under a sliding window.

use std::cell::OnceCell;

use levelset_core::Result;
use levelset_core::simd::vectorised;

use super::element::Real;
use super::run::Run;
use super::tensor::Tensor;
use super::window::Window;

/// Values that pooling may read for one image.
const MAX_READS: usize = crate::onnx::limit(30);

/// Combines each `taps` consecutive runs of `inner` values into one run.
fn pool_axis<T: Real>(
    x: &[T],
    taps: usize,
    inner: usize,
    start: T,
    combine: impl Fn(&mut T, T),
) -> Vec<T> {
    let mut out = vec![start; x.len() / taps];
    vectorised(
        #[inline(always)]
        || {
            if (taps, inner) == (2, 1) {
                for (out, pair) in out.iter_mut().zip(x.as_chunks::<2>().0) {
                    pair.iter().for_each(|&value| combine(out, value));
                }
                return;
            }
            for (out, runs) in out.chunks_exact_mut(inner).zip(x.chunks_exact(taps * inner)) {
                for run in runs.chunks_exact(inner) {
                    out.iter_mut().zip(run).for_each(|(out, &value)| combine(out, value));
                }
            }
        },
    );
    out
}

fn pool<T: Real>(
    run: &Run,
    x: &Tensor,
    window: &Window,
    start: T,
    combine: impl Fn(&mut T, T) + Copy,
) -> Result<Tensor> {
    let reads = x.shape[1].saturating_mul(window.taps * window.outputs);
    ensure!(reads <= MAX_READS, "pooling reads {reads} values a row; the limit is 2^30");
    let shape = window.output_shape(x.shape[0], x.shape[1]);
    let count = run.reserve(&shape)?;
    if window.is_tiling() {
        let (mut out, mut inner) = (Vec::new(), window.inputs);
        for (done, axis) in window.axes.iter().enumerate() {
            inner /= axis.input;
            out = pool_axis(
                if done == 0 { x.values()? } else { &out },
                axis.taps,
                inner,
                start,
                combine,
            );
        }
        return Tensor::new(&shape, out);
    }
    let mut out = vec![start; count];
    let planes = x.values::<T>()?.chunks_exact(window.inputs);
    for (plane, pooled) in planes.zip(out.chunks_exact_mut(window.outputs)) {
        window.spans.iter().for_each(|span| window.pull(span, plane, pooled, combine));
    }
    Tensor::new(&shape, out)
}

/// For each output, the place in its channel of the first input that equals it; out of range if none does.
fn winners<T: Real>(x: &[T], y: &[T], window: &Window) -> Vec<u32> {
    let mut winners = vec![u32::MAX; y.len()];
    let outputs = y.chunks(window.outputs).zip(winners.chunks_mut(window.outputs));
    for (x, (y, winners)) in x.chunks_exact(window.inputs).zip(outputs) {
        for span in &window.spans {
            let places = (span.input..).step_by(window.step);
            let own = y[span.output..][..span.length].iter().zip(&mut winners[span.output..]);
            for (place, (&y, winner)) in places.zip(own) {
                // Without a branch, which no processor could predict.
                *winner = (*winner).min(place as u32 | u32::from(x[place] != y).wrapping_neg());
            }
        }
    }
    winners
}

fn unpool_max<T: Real>(run: &Run, g: &Tensor, winners: &[u32], window: &Window) -> Result<Tensor> {
    let shape = window.input_shape(g.shape[0], g.shape[1]);
    let mut out = run.zeros::<T>(&shape)?;
    let outputs = g.values::<T>()?.chunks(window.outputs).zip(winners.chunks(window.outputs));
    for (plane, (gradients, winners)) in out.chunks_exact_mut(window.inputs).zip(outputs) {
        for (&gradient, &winner) in gradients.iter().zip(winners) {
            plane.get_mut(winner as usize).into_iter().for_each(|input| *input += gradient);
        }
    }
    Tensor::new(&shape, out)
}

fn unpool_sum<T: Real>(run: &Run, g: &Tensor, window: &Window) -> Result<Tensor> {
    let shape = window.input_shape(g.shape[0], g.shape[1]);
    let mut out = run.zeros::<T>(&shape)?;
    let gradients = g.values::<T>()?.chunks_exact(window.outputs);
    for (plane, gradient) in out.chunks_exact_mut(window.inputs).zip(gradients) {
        window.spans.iter().for_each(|span| window.push(span, gradient, plane));
    }
    Tensor::new(&shape, out)
}

impl Window {
    /// How many taps of each output fall on the input, or with `padding` on the padded input.
    pub fn tap_counts(&self, padding: bool) -> Result<Tensor> {
        let mut counts = vec![1];
        for axis in &self.axes {
            let (before, after) = if padding { (axis.pad_before, axis.pad_after) } else { (0, 0) };
            let inside = -before..axis.input as i64 + after;
            let count = |o| (0..axis.taps).filter(|&t| inside.contains(&axis.source(o, t))).count();
            let along: Vec<i64> = (0..axis.output).map(|o| count(o).max(1) as i64).collect();
            counts = counts.iter().flat_map(|a| along.iter().map(move |b| a * b)).collect();
        }
        Tensor::new(&self.output_shape(1, 1), counts)
    }
}

impl Run<'_> {
    pub fn max_pool(&self, x: &Tensor, window: Window) -> Result<Tensor> {
        with_real!(x.kind(), {
            let larger = |out: &mut T, x: T| *out = if x > *out { x } else { *out };
            let y = pool(self, x, &window, T::MIN, larger)?;
            // A Jacobian goes back once for each output, through the same winners.
            let (input, output, found) = (x.clone(), y.clone(), OnceCell::new());
            Ok(self.link(y, x, move |run, g| {
                let (x, y) = (input.values::<T>()?, output.values::<T>()?);
                unpool_max::<T>(run, g, found.get_or_init(|| winners(x, y, &window)), &window)
            }))
        })
    }

    pub fn sum_pool(&self, x: &Tensor, window: Window) -> Result<Tensor> {
        with_real!(x.kind(), {
            let y = pool(self, x, &window, 0.0, |out: &mut T, x| *out += x)?;
            Ok(self.link(y, x, move |run, g| unpool_sum::<T>(run, g, &window)))
        })
    }
}
