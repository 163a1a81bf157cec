//! The single-precision coordinates in which the approximate search compares rows.

use levelset_core::simd::vectorised;
use levelset_core::{Context, Result};
use rayon::prelude::*;

use super::kernel::{Frame, prefetch};
use super::projection::Projection;
use super::rows::Rows;

/// Coordinates are clamped to this size, so that squared distances stay finite.
const LARGEST: f32 = 1e15;

/// Rows are known here by their place in an order that keeps near ones close in memory.
pub(super) struct Space<'a> {
    pub dim: usize,
    source: Source<'a>,
}

enum Source<'a> {
    Stored(Vec<f32>),
    InPlace { rows: &'a Rows<'a>, order: &'a [u32], frame: &'a Frame },
}

impl<'a> Space<'a> {
    /// Whole rows, narrowed each time that they are read.
    pub fn in_place(rows: &'a Rows<'a>, order: &'a [u32], frame: &'a Frame) -> Self {
        Self { dim: rows.dim(), source: Source::InPlace { rows, order, frame } }
    }

    /// Rows that lie end to end.
    pub fn stored(values: Vec<f32>, dim: usize) -> Self {
        Self { dim, source: Source::Stored(values) }
    }

    /// A copy of whole rows.
    pub fn copied(rows: &Rows, order: &[u32], frame: &Frame) -> Self {
        const RUN: usize = 1024;
        let space = Space::in_place(rows, order, frame);
        let mut values = vec![0.0; order.len() * space.dim];
        values.par_chunks_mut(RUN * space.dim).enumerate().for_each(|(run, values)| {
            let mut scratch = rows.scratch();
            vectorised(
                #[inline(always)]
                || {
                    for (place, out) in (run * RUN..).zip(values.chunks_mut(space.dim)) {
                        space.prefetch((place + 8).min(order.len() - 1) as u32);
                        space.read(place as u32, out, &mut scratch);
                    }
                },
            );
        });
        Self::stored(values, space.dim)
    }

    /// Coordinates on the `width` leading principal axes.
    pub fn projected(rows: &Rows, order: &[u32], width: usize, cx: &Context) -> Result<Self> {
        let by = Projection::fit(rows, order, width, cx)?;
        let narrow = |value: f64| ((value * by.frame.scale) as f32).clamp(-LARGEST, LARGEST);
        Ok(Self::stored(by.apply(rows, order, narrow, cx)?, by.width()))
    }

    pub fn len(&self) -> usize {
        match &self.source {
            Source::Stored(values) => values.len() / self.dim,
            Source::InPlace { order, .. } => order.len(),
        }
    }

    /// Writes the row at `place`. `scratch` holds at least `dim` values.
    #[inline(always)]
    pub fn read(&self, place: u32, out: &mut [f32], scratch: &mut [f64]) {
        match &self.source {
            Source::Stored(values) => {
                out.copy_from_slice(&values[place as usize * self.dim..][..self.dim]);
            }
            Source::InPlace { rows, order, frame } => {
                frame.narrow(rows, order[place as usize], out, scratch);
                out.iter_mut().for_each(|value| *value = value.clamp(-LARGEST, LARGEST));
            }
        }
    }

    /// As [`read`](Self::read), less `origin`.
    #[inline(always)]
    pub fn read_about(&self, place: u32, origin: &[f32], out: &mut [f32], scratch: &mut [f64]) {
        if let Some(row) = self.get(place) {
            out.iter_mut().zip(row).zip(origin).for_each(|((out, value), at)| *out = value - at);
        } else {
            self.read(place, out, scratch);
            out.iter_mut().zip(origin).for_each(|(out, at)| *out -= at);
        }
    }

    /// Writes the mean of the rows at `places`.
    #[inline(always)]
    pub fn mean(&self, places: &[u32], out: &mut [f32]) {
        let (mut sums, mut scratch) = (vec![0.0; self.dim], vec![0.0; self.dim]);
        for (at, &place) in places.iter().enumerate() {
            self.prefetch(*places.get(at + 8).unwrap_or(&place));
            self.read(place, out, &mut scratch);
            sums.iter_mut().zip(&*out).for_each(|(sum, &value)| *sum += f64::from(value));
        }
        out.iter_mut().zip(sums).for_each(|(out, sum)| *out = (sum / places.len() as f64) as f32);
    }

    /// Asks for the row at `place` ahead of its use.
    #[inline(always)]
    pub fn prefetch(&self, place: u32) {
        match &self.source {
            Source::Stored(_) => prefetch(self.row(place as usize)),
            Source::InPlace { rows, order, .. } => rows.prefetch(order[place as usize]),
        }
    }

    /// The row at `place`, if it is stored.
    #[inline(always)]
    pub fn get(&self, place: u32) -> Option<&[f32]> {
        let Source::Stored(values) = &self.source else { return None };
        Some(&values[place as usize * self.dim..][..self.dim])
    }

    /// A row of a space that is stored.
    #[inline(always)]
    pub fn row(&self, place: usize) -> &[f32] {
        self.get(place as u32).expect("the space is stored")
    }
}
