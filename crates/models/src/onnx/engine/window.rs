//! The geometry of a window that slides over the spatial axes of an image.

use std::ops::Range;

use levelset_core::Result;

use super::element::Real;
use super::layout::Layout;
use super::movement::add_to;
use super::tensor::element_count;

const MAX_SPANS: usize = crate::onnx::limit(22);

/// Output `o` and tap `t` read the input at `o·stride + t·dilation − pad_before`.
#[derive(Clone, Copy)]
pub struct WindowAxis {
    pub input: usize,
    pub output: usize,
    pub taps: usize,
    pub stride: usize,
    pub dilation: usize,
    pub pad_before: i64,
    pub pad_after: i64,
}

impl WindowAxis {
    pub(super) fn source(&self, output: usize, tap: usize) -> i64 {
        (output * self.stride + tap * self.dilation) as i64 - self.pad_before
    }

    /// The outputs for which `tap` falls on the input and not on its padding.
    fn covered(&self, tap: usize) -> Range<usize> {
        let first_at = |index: i64| {
            let distance = (index - self.source(0, tap)).max(0) as usize;
            distance.div_ceil(self.stride).min(self.output)
        };
        first_at(0)..first_at(self.input as i64)
    }
}

/// Consecutive outputs for which one tap reads evenly spaced inputs.
#[derive(Clone, Copy)]
pub(super) struct Span {
    pub tap: usize,
    pub output: usize,
    pub input: usize,
    pub length: usize,
}

pub struct Window {
    pub(super) axes: Vec<WindowAxis>,
    /// In the order of their taps.
    pub(super) spans: Vec<Span>,
    /// The distance between the inputs of a span.
    pub(super) step: usize,
    pub(super) taps: usize,
    /// Elements in one channel of the input.
    pub(super) inputs: usize,
    /// Elements in one channel of the output.
    pub(super) outputs: usize,
}

impl Window {
    pub fn new(axes: Vec<WindowAxis>) -> Result<Self> {
        let count = |size: fn(&WindowAxis) -> usize| {
            element_count(&axes.iter().map(size).collect::<Vec<_>>())
        };
        let (taps, inputs, outputs) =
            (count(|a| a.taps)?, count(|a| a.input)?, count(|a| a.output)?);
        ensure!(taps > 0 && inputs > 0 && outputs > 0, "the window, image or result is empty");
        let last = axes.last().ok_or_else(|| fault!("the input has no spatial axis"))?;
        ensure!(
            element_count(&[taps, outputs]).is_ok() && taps * outputs / last.output <= MAX_SPANS,
            "a window of {taps} elements at {outputs} positions is past the limit"
        );
        let strides = Layout::row_major(&axes.iter().map(|a| a.input).collect::<Vec<_>>()).strides;
        let mut spans = vec![Span { tap: 0, output: 0, input: 0, length: 1 }];
        for (index, (axis, stride)) in axes.iter().zip(strides).enumerate() {
            let mut longer = Vec::new();
            for (span, tap) in spans.iter().flat_map(|s| (0..axis.taps).map(move |tap| (s, tap))) {
                let covered = axis.covered(tap);
                let length = if index + 1 == axes.len() { covered.len().max(1) } else { 1 };
                longer.extend(covered.step_by(length).map(|output| Span {
                    tap: span.tap * axis.taps + tap,
                    output: span.output * axis.output + output,
                    input: span.input + axis.source(output, tap) as usize * stride as usize,
                    length,
                }));
            }
            spans = longer;
        }
        spans.sort_by_key(|span| span.tap);
        Ok(Self { step: last.stride, axes, spans, taps, inputs, outputs })
    }

    /// Whether each output reads just the input at its own place.
    pub(super) fn is_pointwise(&self) -> bool {
        self.taps == 1
            && self.axes.iter().all(|a| a.stride == 1 && a.pad_before == 0 && a.input == a.output)
    }

    /// Whether each input is read by exactly one output.
    pub(super) fn is_tiling(&self) -> bool {
        let tiles = |a: &WindowAxis| a.stride == a.taps && a.input == a.output * a.taps;
        self.axes.iter().all(|a| tiles(a) && a.dilation == 1 && a.pad_before == 0)
    }

    pub(super) fn input_shape(&self, images: usize, channels: usize) -> Vec<usize> {
        [images, channels].into_iter().chain(self.axes.iter().map(|axis| axis.input)).collect()
    }

    pub(super) fn output_shape(&self, images: usize, channels: usize) -> Vec<usize> {
        [images, channels].into_iter().chain(self.axes.iter().map(|axis| axis.output)).collect()
    }

    /// Calls `visit` with each output of `span` in `outputs`, and the input that it reads.
    #[inline(always)]
    pub(super) fn pull<T: Copy>(
        &self,
        span: &Span,
        plane: &[T],
        outputs: &mut [T],
        visit: impl Fn(&mut T, T),
    ) {
        let outputs = &mut outputs[span.output..][..span.length];
        let inputs = &plane[span.input..][..(span.length - 1) * self.step + 1];
        match self.step {
            1 => outputs.iter_mut().zip(inputs).for_each(|(out, &value)| visit(out, value)),
            2 => {
                let (pairs, last) = inputs.as_chunks::<2>();
                outputs.iter_mut().zip(pairs).for_each(|(out, pair)| visit(out, pair[0]));
                visit(&mut outputs[span.length - 1], last[0]);
            }
            step => {
                outputs.iter_mut().enumerate().for_each(|(i, out)| visit(out, inputs[i * step]))
            }
        }
    }

    /// Adds each output of `span` to the input that it reads.
    #[inline(always)]
    pub(super) fn push<T: Real>(&self, span: &Span, outputs: &[T], plane: &mut [T]) {
        let (outputs, inputs) = (&outputs[span.output..][..span.length], &mut plane[span.input..]);
        match self.step {
            1 => add_to(inputs, outputs),
            step => outputs.iter().enumerate().for_each(|(i, &value)| inputs[i * step] += value),
        }
    }
}
