//! Products with weights that were packed once. The other factor is read in place through a table of
//! offsets, so one kernel serves dense layers and convolutions.

use std::ops::Range;

use pulp::{Arch, Simd, WithSimd};

use super::spare::{first_line, with_room};

/// Terms summed in one sweep over the rows. So many rows of a panel stay in the second-level cache.
const SWEEP_DEPTH: usize = 768;
/// The values in the largest tile.
const TILE_VALUES: usize = 6 * 4 * 16;

/// A matrix whose entry (i, k) is `values[starts[i] + offsets[k]]`.
#[derive(Clone, Copy)]
pub struct Patches<'a> {
    pub values: &'a [f32],
    pub starts: &'a [usize],
    pub offsets: &'a [usize],
}

impl Patches<'_> {
    pub fn rows(self, first: usize, count: usize) -> Self {
        Self { starts: &self.starts[first..first + count], ..self }
    }
}

/// Up to one vector of `values`.
#[inline(always)]
pub fn load<S: Simd>(simd: S, values: &[f32]) -> S::f32s {
    match S::as_simd_f32s(values).0.first() {
        Some(&whole) => whole,
        None => simd.partial_load_f32s(values),
    }
}

/// Writes as much of `vector` as fits.
#[inline(always)]
pub fn store<S: Simd>(simd: S, target: &mut [f32], vector: S::f32s) {
    match S::as_mut_simd_f32s(target) {
        ([whole, ..], _) => *whole = vector,
        (_, part) => simd.partial_store_f32s(part, vector),
    }
}

struct Registers;

impl WithSimd for Registers {
    /// The values in a vector, and the vectors across the widest panel.
    type Output = (usize, usize);

    fn with_simd<S: Simd>(self, _: S) -> Self::Output {
        (S::F32_LANES, if S::REGISTER_COUNT >= 32 { 4 } else { 2 })
    }
}

/// A matrix cut into panels of columns. A panel is one, two or four vectors wide, and row-major.
pub struct Packed {
    arch: Arch,
    depth: usize,
    /// The columns of each panel, and where it is in `values`.
    panels: Vec<(Range<usize>, Range<usize>)>,
    values: Vec<f32>,
}

impl Packed {
    /// Packs the transpose of `matrix`, which has a row for each column of the weights.
    pub fn new(arch: Arch, matrix: Patches) -> Self {
        let (lanes, widest) = arch.dispatch(Registers);
        let (depth, columns) = (matrix.offsets.len(), matrix.starts.len());
        let mut values = with_room(depth * columns.next_multiple_of(lanes));
        let mut at = first_line(&values);
        let (mut panels, mut first) = (Vec::new(), 0);
        while first < columns {
            let width = lanes << (columns - first).div_ceil(lanes).min(widest).ilog2();
            let (own, place) = (first..columns.min(first + width), at..at + depth * width);
            let starts = &matrix.starts[own.clone()];
            let are_adjacent = starts.windows(2).all(|pair| pair[0] + 1 == pair[1]);
            for (row, offset) in values[place.clone()].chunks_exact_mut(width).zip(matrix.offsets) {
                if are_adjacent {
                    row[..own.len()]
                        .copy_from_slice(&matrix.values[starts[0] + offset..][..own.len()]);
                    continue;
                }
                for (value, start) in row.iter_mut().zip(starts) {
                    *value = matrix.values[start + offset];
                }
            }
            (first, at) = (own.end, place.end);
            panels.push((own, place));
        }
        Self { arch, depth, panels, values }
    }

    pub fn depth(&self) -> usize {
        self.depth
    }

    /// Writes `patches · self + bias` to rows of `out` that are `stride` apart. Each sum runs over
    /// its terms in order, so a row's bits do not depend on its neighbours.
    pub fn multiply(&self, patches: Patches, bias: Option<&[f32]>, out: &mut [f32], stride: usize) {
        let terms = self.depth.div_ceil(self.depth.div_ceil(SWEEP_DEPTH));
        for (columns, place) in &self.panels {
            let weights = self.values[place.clone()].chunks(terms * (place.len() / self.depth));
            for (index, (weights, offsets)) in
                weights.zip(patches.offsets.chunks(terms)).enumerate()
            {
                self.arch.dispatch(Sweep {
                    patches: Patches { offsets, ..patches },
                    weights,
                    bias: bias.map(|bias| &bias[columns.clone()]),
                    continues: index > 0,
                    out: &mut out[columns.start..],
                    columns: columns.len(),
                    stride,
                });
            }
        }
    }
}

/// All rows times some terms of one panel.
struct Sweep<'a> {
    patches: Patches<'a>,
    weights: &'a [f32],
    bias: Option<&'a [f32]>,
    /// Whether `out` holds the sums of earlier terms.
    continues: bool,
    out: &'a mut [f32],
    columns: usize,
    stride: usize,
}

impl WithSimd for Sweep<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        // A tile has as many sums as the registers hold. Shorter tiles take the last rows.
        match self.weights.len() / self.patches.offsets.len() / S::F32_LANES {
            4 if S::REGISTER_COUNT >= 32 => self.tiles::<S, 6, 2, 4>(simd),
            2 if S::REGISTER_COUNT >= 32 => self.tiles::<S, 8, 2, 2>(simd),
            2 => self.tiles::<S, 6, 2, 2>(simd),
            _ => self.tiles::<S, 8, 4, 1>(simd),
        }
    }
}

impl Sweep<'_> {
    #[inline(always)]
    fn tiles<S: Simd, const TALL: usize, const SHORT: usize, const VECTORS: usize>(
        &mut self,
        simd: S,
    ) {
        let mut bias = [simd.splat_f32s(0.0); VECTORS];
        if let Some(given) = self.bias {
            for (v, bias) in bias.iter_mut().enumerate() {
                *bias = load(simd, &given[v * S::F32_LANES..]);
            }
        }
        let Patches { values, starts, offsets } = self.patches;
        let mut reach = 0;
        for &offset in offsets {
            reach = reach.max(offset + 1);
        }
        let weights = S::as_simd_f32s(self.weights).0.as_chunks().0;
        let tile = Tile { simd, values, offsets, reach, weights, bias, continues: self.continues };
        let (columns, stride, width) = (self.columns, self.stride, VECTORS * S::F32_LANES);
        // A tile that overhangs the result is computed here and copied.
        let (mut aside, mut row) = ([0.0; TILE_VALUES], 0);
        while row < starts.len() {
            let is_tall = row + TALL <= starts.len();
            let height = if is_tall { TALL } else { SHORT };
            let count = height.min(starts.len() - row);
            let (out, overhangs) =
                (&mut self.out[row * stride..], count < height || columns < width);
            if overhangs && self.continues {
                for r in 0..count {
                    aside[r * width..][..columns].copy_from_slice(&out[r * stride..][..columns]);
                }
            }
            let (target, step) =
                if overhangs { (&mut aside[..], width) } else { (&mut *out, stride) };
            if is_tall {
                tile.compute::<TALL>(&starts[row..][..TALL], target, step);
            } else {
                tile.compute::<SHORT>(&starts[row..][..count], target, step);
            }
            if overhangs {
                for (r, sums) in S::as_simd_f32s(&aside).0.chunks(VECTORS).take(count).enumerate() {
                    for (part, &sum) in
                        out[r * stride..][..columns].chunks_mut(S::F32_LANES).zip(sums)
                    {
                        store(simd, part, sum);
                    }
                }
            }
            row += height;
        }
    }
}

/// What the tiles of a sweep share.
struct Tile<'a, S: Simd, const VECTORS: usize> {
    simd: S,
    values: &'a [f32],
    offsets: &'a [usize],
    /// Above every offset.
    reach: usize,
    weights: &'a [[S::f32s; VECTORS]],
    bias: [S::f32s; VECTORS],
    continues: bool,
}

impl<S: Simd, const VECTORS: usize> Tile<'_, S, VECTORS> {
    /// The last of the `starts` is repeated until there are `ROWS`.
    #[inline(always)]
    #[expect(clippy::manual_memcpy, reason = "constant indices keep the sums in registers")]
    fn compute<const ROWS: usize>(&self, starts: &[usize], out: &mut [f32], stride: usize) {
        let (simd, width) = (self.simd, VECTORS * S::F32_LANES);
        let mut sums = [self.bias; ROWS];
        // The rows have one length, so one test of an offset serves them all.
        let mut rows = [&self.values[..self.reach]; ROWS];
        for r in 0..ROWS {
            rows[r] = &self.values[starts[r.min(starts.len() - 1)]..][..self.reach];
        }
        if self.continues {
            for r in 0..ROWS {
                let earlier = S::as_simd_f32s(&out[r * stride..][..width]).0;
                for v in 0..VECTORS {
                    sums[r][v] = earlier[v];
                }
            }
        }
        for (weights, &offset) in self.weights.iter().zip(self.offsets) {
            for r in 0..ROWS {
                let value = simd.splat_f32s(rows[r][offset]);
                for v in 0..VECTORS {
                    sums[r][v] = simd.mul_add_e_f32s(value, weights[v], sums[r][v]);
                }
            }
        }
        for r in 0..ROWS {
            let target = S::as_mut_simd_f32s(&mut out[r * stride..][..width]).0;
            for v in 0..VECTORS {
                target[v] = sums[r][v];
            }
        }
    }
}
