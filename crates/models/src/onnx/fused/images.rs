//! Images with their padding written out, so that every window reads the same offsets.

use levelset_core::Result;

use super::values::{Order, Values};
use crate::onnx::engine::{Tensor, WindowAxis, element_count};

/// Padding may make an image so many times larger. Beyond that, the ordinary kernels skip it.
const MAX_GROWTH: usize = 32;

/// Each of `starts` plus each of the first `count` multiples of `step`.
pub fn spread(starts: &[usize], count: usize, step: usize) -> Vec<usize> {
    let offsets = Vec::from_iter((0..count).map(|i| i * step));
    let mut places = Vec::with_capacity(starts.len() * count);
    for &start in starts {
        places.extend(offsets.iter().map(|offset| start + offset));
    }
    places
}

/// The places of an array whose `axes` each have a count and a step, in row-major order.
pub fn grid(axes: impl IntoIterator<Item = (usize, usize)>) -> Vec<usize> {
    axes.into_iter().fold(vec![0], |starts, (count, step)| spread(&starts, count, step))
}

fn padded_size(axis: &WindowAxis) -> usize {
    let covered = (axis.output - 1) * axis.stride + (axis.taps - 1) * axis.dilation + 1;
    covered.max(axis.pad_before as usize + axis.input)
}

/// Whether the windows over images of this `shape` are within the limits once padded.
pub fn can_pad(shape: &[usize], axes: &[WindowAxis]) -> bool {
    let padded = Vec::from_iter(shape[..2].iter().copied().chain(axes.iter().map(padded_size)));
    let reads = Vec::from_iter(axes.iter().flat_map(|axis| [axis.taps, axis.output]));
    element_count(&reads).is_ok()
        && element_count(&padded).is_ok_and(|count| count / MAX_GROWTH <= shape.iter().product())
}

/// Padded images, and where windows read them.
pub struct Windows {
    pub images: Tensor,
    /// The first value under each window, image by image.
    pub starts: Vec<usize>,
    /// The distance from there to each tap.
    pub taps: Vec<usize>,
    /// The distance between a pixel's channels.
    pub channel_step: usize,
}

impl Windows {
    /// Stores the images at `place` in `order`, with `filler` as their padding.
    pub fn new(
        values: &mut Values,
        place: usize,
        order: Order,
        axes: &[WindowAxis],
        filler: f32,
    ) -> Result<Self> {
        let (shape, x) = (values.shape(place), values.arranged(place, order, axes.len() + 2)?);
        let (count, channels) = (shape[0], shape[1]);
        let pixel = if order == Order::ChannelsLast { channels } else { 1 };
        let (mut steps, mut plane) = (vec![0; axes.len()], pixel);
        for (step, axis) in steps.iter_mut().zip(axes).rev() {
            (*step, plane) = (plane, plane * padded_size(axis));
        }
        let (planes, along) = (count * channels / pixel, || axes.iter().zip(&steps));
        let images = if planes * plane == x.count() {
            x
        } else {
            let corner: usize = along().map(|(axis, step)| axis.pad_before as usize * step).sum();
            let outer = along().take(axes.len() - 1).map(|(axis, &step)| (axis.input, step));
            let lines = x.values::<f32>()?.chunks_exact(axes[axes.len() - 1].input * pixel);
            values.spare.tensor(&[planes * plane], |padded| {
                let mut written = 0;
                for (line, start) in lines.zip(grid([(planes, plane)].into_iter().chain(outer))) {
                    padded[written..corner + start].fill(filler);
                    written = corner + start + line.len();
                    padded[corner + start..written].copy_from_slice(line);
                }
                padded[written..].fill(filler);
                Ok(())
            })?
        };
        let outputs = along().map(|(axis, step)| (axis.output, axis.stride * step));
        Ok(Self {
            images,
            starts: grid([(count, planes / count * plane)].into_iter().chain(outputs)),
            taps: grid(along().map(|(axis, step)| (axis.taps, axis.dilation * step))),
            channel_step: if order == Order::ChannelsLast { 1 } else { plane },
        })
    }
}
