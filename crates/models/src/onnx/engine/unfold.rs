//! An image's channels as one row for each tap of a window, and back.

use levelset_core::simd::vectorised;

use super::element::Real;
use super::window::{Span, Window};

/// Spans shorter than this cost more to start than to copy, so a table of sources replaces them.
const SHORT_SPAN: usize = 16;

pub(super) struct Unfolding<'a> {
    window: &'a Window,
    /// The window's spans, joined across the ends of rows where a tap is one shift of the whole image.
    spans: Vec<Span>,
    /// The padding that joined spans run over, as places among one channel's rows.
    gaps: Vec<usize>,
    /// The input that each tap of each output reads, if spans are short. Padding is out of range.
    sources: Option<Vec<u32>>,
}

impl<'a> Unfolding<'a> {
    pub(super) fn new(window: &'a Window) -> Self {
        let (mut spans, mut gaps) = (Vec::<Span>::new(), Vec::new());
        for span in &window.spans {
            let continued = spans.last_mut().filter(|last| {
                let near = (last.output + last.length..=last.output + last.length + span.length)
                    .contains(&span.output);
                window.step == 1
                    && last.tap == span.tap
                    && near
                    && last.input + span.output == span.input + last.output
            });
            match continued {
                Some(last) => {
                    gaps.extend(
                        (last.output + last.length..span.output)
                            .map(|gap| span.tap * window.outputs + gap),
                    );
                    last.length = span.output + span.length - last.output;
                }
                None => spans.push(*span),
            }
        }
        let mut own = Self { window, spans, gaps, sources: None };
        if own.spans.iter().all(|span| span.length < SHORT_SPAN) {
            let mut sources = vec![u32::MAX; window.taps * window.outputs];
            own.copy(&Vec::from_iter(0..window.inputs as u32), &mut sources, u32::MAX);
            own.sources = Some(sources);
        }
        own
    }

    #[inline(always)]
    fn copy<T: Copy>(&self, plane: &[T], rows: &mut [T], padding: T) {
        for span in &self.spans {
            let row = &mut rows[span.tap * self.window.outputs..];
            self.window.pull(span, plane, row, |out, x| *out = x);
        }
        self.gaps.iter().for_each(|&gap| rows[gap] = padding);
    }

    /// Writes one row of `patches` for each channel and tap. Other padding must be zero already.
    pub(super) fn unfold<T: Real>(&self, planes: &[T], patches: &mut [T]) {
        let blocks = patches.chunks_exact_mut(self.window.taps * self.window.outputs);
        for (plane, rows) in planes.chunks_exact(self.window.inputs).zip(blocks) {
            match &self.sources {
                Some(sources) => {
                    for (out, &source) in rows.iter_mut().zip(sources) {
                        *out = plane.get(source as usize).copied().unwrap_or_default();
                    }
                }
                None => self.copy(plane, rows, T::zero()),
            }
        }
    }

    /// The adjoint: adds each row of `patches` to its channel. It clears their gaps.
    pub(super) fn fold<T: Real>(&self, patches: &mut [T], planes: &mut [T]) {
        let blocks = patches.chunks_exact_mut(self.window.taps * self.window.outputs);
        vectorised(
            #[inline(always)]
            || {
                for (plane, rows) in planes.chunks_exact_mut(self.window.inputs).zip(blocks) {
                    self.gaps.iter().for_each(|&gap| rows[gap] = T::zero());
                    for span in &self.spans {
                        self.window.push(span, &rows[span.tap * self.window.outputs..], plane);
                    }
                }
            },
        );
    }
}
