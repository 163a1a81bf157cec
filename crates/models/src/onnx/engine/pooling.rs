//! The largest value and the sum under a sliding window.

use levelset_core::Result;

use super::element::Real;
use super::run::Run;
use super::tensor::Tensor;
use super::window::Window;

/// Values that pooling may read for one image.
const MAX_READS: usize = 1 << 30;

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
    let mut out = vec![start; run.reserve(&shape)?];
    let planes = x.values::<T>()?.chunks_exact(window.inputs);
    for (plane, pooled) in planes.zip(out.chunks_exact_mut(window.outputs)) {
        window.spans.iter().for_each(|span| window.pull(span, plane, pooled, combine));
    }
    Tensor::new(&shape, out)
}

/// Gives each output's gradient to the first input that equals it.
fn unpool_max<T: Real>(run: &Run, [x, y, g]: [&Tensor; 3], window: &Window) -> Result<Tensor> {
    let (mut out, mut unclaimed) = (run.zeros::<T>(x.shape())?, g.values::<T>()?.to_vec());
    let inputs = x.values::<T>()?.chunks_exact(window.inputs).zip(out.chunks_mut(window.inputs));
    let outputs = y.values::<T>()?.chunks(window.outputs).zip(unclaimed.chunks_mut(window.outputs));
    for ((x, out), (y, unclaimed)) in inputs.zip(outputs) {
        for span in &window.spans {
            for i in 0..span.length {
                let (from, to) = (span.output + i, span.input + i * window.step);
                let claimed = if x[to] == y[from] { unclaimed[from] } else { T::zero() };
                out[to] += claimed;
                unclaimed[from] -= claimed;
            }
        }
    }
    Tensor::new(x.shape(), out)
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
            let (input, output) = (x.clone(), y.clone());
            Ok(self.link(y, x, move |run, g| unpool_max::<T>(run, [&input, &output, g], &window)))
        })
    }

    pub fn sum_pool(&self, x: &Tensor, window: Window) -> Result<Tensor> {
        with_real!(x.kind(), {
            let y = pool(self, x, &window, 0.0, |out: &mut T, x| *out += x)?;
            Ok(self.link(y, x, move |run, g| unpool_sum::<T>(run, g, &window)))
        })
    }
}
