//! Buffers that are used again, since a new one must be cleared and its pages mapped.

use levelset_core::Result;

use crate::onnx::engine::Tensor;

/// Values in a cache line.
const LINE: usize = 16;
const MAX_BUFFERS: usize = 16;
/// Values kept in all, unless one buffer has more.
const MAX_VALUES: usize = 1 << 23;
/// A shorter buffer is cheap to make, and would only push out a long one.
const MIN_LENGTH: usize = 1 << 10;

/// A buffer with room for `length` values from the start of a cache line.
pub(super) fn with_room(length: usize) -> Vec<f32> {
    vec![0.0; length + LINE]
}

pub(super) fn first_line(buffer: &[f32]) -> usize {
    buffer.as_ptr().align_offset(LINE * size_of::<f32>()).min(LINE)
}

/// The most recently used come last.
#[derive(Default)]
pub struct Spare(Vec<Vec<f32>>);

impl Spare {
    /// A tensor of which `write` must set every value. It gets the shortest buffer that is long enough.
    pub(super) fn tensor(
        &mut self,
        shape: &[usize],
        write: impl FnOnce(&mut [f32]) -> Result<()>,
    ) -> Result<Tensor> {
        let length = shape.iter().product();
        let fitting = (0..self.0.len()).rev().filter(|&at| self.0[at].len() >= length + LINE);
        let mut buffer = match fitting.min_by_key(|&at| self.0[at].len()) {
            Some(at) if length >= MIN_LENGTH => self.0.remove(at),
            _ => with_room(length),
        };
        let start = first_line(&buffer);
        write(&mut buffer[start..][..length])?;
        Ok(Tensor::in_buffer(shape, buffer, start))
    }

    /// Keeps the buffer of `tensor`, if nothing else shares it.
    pub(super) fn recycle(&mut self, tensor: Tensor) {
        let Some(buffer) = tensor.into_buffer().filter(|own| own.len() >= MIN_LENGTH) else {
            return;
        };
        let mut total = buffer.len() + self.0.iter().map(Vec::len).sum::<usize>();
        while !self.0.is_empty() && (self.0.len() >= MAX_BUFFERS || total > MAX_VALUES) {
            total -= self.0.remove(0).len();
        }
        self.0.push(buffer);
    }
}
