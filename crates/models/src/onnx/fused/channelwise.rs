//! Windows that treat each channel alone, with the channels side by side in a vector.

use pulp::{Simd, WithSimd};

use super::product::{Patches, load, store};

/// Pixels in flight, which hide the latency of each other's sums.
const PIXELS: usize = 8;

/// A depthwise convolution or max pooling. Each entry of `patches` is the first of a pixel's channels.
pub struct Channelwise<'a> {
    pub patches: Patches<'a>,
    /// A row of channels for each tap. Without them, the largest value is taken.
    pub weights: Option<&'a [f32]>,
    /// For each channel, the value before the first tap.
    pub initial: &'a [f32],
    pub out: &'a mut [f32],
}

impl WithSimd for Channelwise<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let (channels, lanes) = (self.initial.len(), S::F32_LANES);
        match (self.weights.is_some(), channels >= lanes) {
            (true, true) => self.sweep::<S, true>(simd, lanes),
            (false, true) => self.sweep::<S, false>(simd, lanes),
            (true, false) => self.sweep::<S, true>(simd, channels),
            (false, false) => self.sweep::<S, false>(simd, channels),
        }
    }
}

impl Channelwise<'_> {
    /// Takes `width` channels at a time. The last of them overlap those before them.
    #[inline(always)]
    fn sweep<S: Simd, const WEIGHTED: bool>(&mut self, simd: S, width: usize) {
        let Patches { values, starts, offsets } = self.patches;
        let (channels, weights) = (self.initial.len(), self.weights.unwrap_or_default());
        let reach = offsets.iter().max().map_or(0, |last| last + width);
        for (starts, out) in starts.chunks(PIXELS).zip(self.out.chunks_mut(PIXELS * channels)) {
            let mut next = 0;
            while next < channels {
                let channel = next.min(channels - width);
                // The rows have one length, so one test of an offset serves them all.
                let mut rows = [&values[..reach]; PIXELS];
                for (p, row) in rows.iter_mut().enumerate() {
                    *row = &values[starts[p.min(starts.len() - 1)] + channel..][..reach];
                }
                let mut results = [load(simd, &self.initial[channel..][..width]); PIXELS];
                for (tap, &offset) in offsets.iter().enumerate() {
                    for p in 0..PIXELS {
                        let value = load(simd, &rows[p][offset..offset + width]);
                        results[p] = if WEIGHTED {
                            let weight = load(simd, &weights[tap * channels + channel..][..width]);
                            simd.mul_add_e_f32s(value, weight, results[p])
                        } else {
                            let is_larger = simd.greater_than_f32s(value, results[p]);
                            simd.select_f32s(is_larger, value, results[p])
                        };
                    }
                }
                for (p, &result) in results.iter().enumerate() {
                    if p < starts.len() {
                        store(simd, &mut out[p * channels + channel..][..width], result);
                    }
                }
                next += width;
            }
        }
    }
}
