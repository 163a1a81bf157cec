//! A tall matrix Q in 16 bits, and its products with a few columns in single precision.
//!
//! Those products take as long as reading Q does. So Q is kept small, in the order in which both
//! Qᵀt and Qc read it. Each column of a block has its own unit, 1/32,767 of its largest entry, so
//! rounding adds about 10⁻⁸ to the variance of a regression.

use levelset_core::{Matrix, View};
use ndarray::{Array2, ArrayView1, Axis, ShapeBuilder, s};
use pulp::{Arch, Simd, WithSimd, bytemuck};
use rayon::prelude::*;

/// The rows of a block, which is one thread's task.
pub(super) const BLOCK_ROWS: usize = 512;
/// The rows of a strip: one vector of the widest kind.
const STRIP_ROWS: usize = 16;
/// The columns of a strip, whose products with as many others stay in registers.
const GROUP: usize = 4;

#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Strip<T>([[T; STRIP_ROWS]; GROUP]);

/// Up to [`BLOCK_ROWS`] rows: one group of columns after another, each from the top. Zeros fill the edges.
#[derive(Clone)]
struct Strips<T> {
    all: Vec<Strip<T>>,
    height: usize,
}

impl<T: Copy + Default> Strips<T> {
    fn zeros((rows, columns): (usize, usize)) -> Self {
        let height = rows.div_ceil(STRIP_ROWS);
        Self { all: vec![Strip::default(); height * columns.div_ceil(GROUP)], height }
    }

    /// `values`, each as `entry` turns it, given its column.
    #[inline(always)]
    fn of(values: View, entry: impl Fn(usize, f64) -> T) -> Self {
        let mut strips = Self::zeros(values.dim());
        for (c, column) in values.columns().into_iter().enumerate() {
            let (column, own) =
                (column.as_standard_layout(), &mut strips.all[c / GROUP * strips.height..]);
            let (whole, rest) =
                column.as_slice().expect("the layout is standard").as_chunks::<STRIP_ROWS>();
            for (strip, values) in own.iter_mut().zip(whole) {
                strip.0[c % GROUP] = std::array::from_fn(|lane| entry(c, values[lane]));
            }
            for (lane, &value) in rest.iter().enumerate() {
                own[whole.len()].0[c % GROUP][lane] = entry(c, value);
            }
        }
        strips
    }

    fn groups(&self) -> std::slice::ChunksExact<'_, Strip<T>> {
        self.all.chunks_exact(self.height)
    }
}

/// A block of Q.
pub(super) struct Block {
    counts: Strips<i16>,
    /// What each column is counted in.
    units: Vec<f32>,
}

/// Adding 1.5·2⁵² leaves the nearest whole number in the lowest bits. Unlike `round`, it is no call.
const ROUNDING: f64 = 1.5 / f64::EPSILON;

pub(crate) fn nearest_whole(value: f64) -> f64 {
    (value + ROUNDING) - ROUNDING
}

impl Block {
    pub(super) fn of(values: View) -> Self {
        // As bits, magnitudes keep their order.
        let largest = |column: ArrayView1<f64>| {
            let bits =
                column.fold(0, |most, &value| ((value as f32).abs().to_bits() as i32).max(most));
            (f32::from_bits(bits as u32) / f32::from(i16::MAX)).max(f32::MIN_POSITIVE)
        };
        let mut units = Vec::from_iter(values.columns().into_iter().map(largest));
        let per_unit = Vec::from_iter(units.iter().map(|&unit| 1.0 / f64::from(unit)));
        let counts =
            Strips::of(values, |c, value| (value * per_unit[c] + ROUNDING).to_bits() as i16);
        units.resize(units.len().next_multiple_of(GROUP), 0.0);
        Self { counts, units }
    }
}

/// Vector `v` of each column of `strip`.
#[inline(always)]
fn widened<S: Simd>(simd: S, strip: &Strip<i16>, v: usize) -> [S::f32s; GROUP] {
    let mut vectors = [simd.splat_f32s(0.0); GROUP];
    for (vector, counts) in vectors.iter_mut().zip(&strip.0) {
        let lanes: &mut [f32] = bytemuck::cast_slice_mut(std::slice::from_mut(vector));
        for (lane, &count) in lanes.iter_mut().zip(&counts[v * S::F32_LANES..]) {
            *lane = f32::from(count);
        }
    }
    vectors
}

/// Qᵀt for one block of each. `out` has a row as wide as the `units` of Q for each column of `t`.
struct Inner<'a> {
    q: &'a Block,
    t: &'a Strips<f32>,
    out: &'a mut [f32],
}

impl WithSimd for Inner<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { q: Block { counts, units }, t, out } = self;
        for (j, q) in (0..).step_by(GROUP).zip(counts.groups()) {
            for (c, t) in (0..).step_by(GROUP).zip(t.groups()) {
                let mut sums = [[simd.splat_f32s(0.0); GROUP]; GROUP];
                for (q, t) in q.iter().zip(t) {
                    for v in 0..STRIP_ROWS / S::F32_LANES {
                        let q = widened(simd, q, v);
                        for (sums, t) in sums.iter_mut().zip(&t.0) {
                            let t = S::as_simd_f32s(t).0[v];
                            for (sum, q) in sums.iter_mut().zip(q) {
                                *sum = simd.mul_add_e_f32s(q, t, *sum);
                            }
                        }
                    }
                }
                for (a, sums) in sums.into_iter().enumerate() {
                    for (b, sum) in sums.into_iter().enumerate() {
                        out[(c + a) * units.len() + j + b] =
                            units[j + b] * simd.reduce_sum_f32s(sum);
                    }
                }
            }
        }
    }
}

/// out += Qc for one block. The `coordinates` are laid out as [`Inner`] leaves them.
struct Outer<'a> {
    q: &'a Block,
    coordinates: &'a [f32],
    out: &'a mut Strips<f32>,
}

impl WithSimd for Outer<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { q: Block { counts, units }, coordinates, out } = self;
        for (j, q) in (0..).step_by(GROUP).zip(counts.groups()) {
            for (c, out) in (0..).step_by(GROUP).zip(out.all.chunks_exact_mut(out.height)) {
                let mut weights = [[simd.splat_f32s(0.0); GROUP]; GROUP];
                for (a, weights) in weights.iter_mut().enumerate() {
                    for (b, weight) in weights.iter_mut().enumerate() {
                        *weight = simd
                            .splat_f32s(units[j + b] * coordinates[(c + a) * units.len() + j + b]);
                    }
                }
                for (q, out) in q.iter().zip(out) {
                    for v in 0..STRIP_ROWS / S::F32_LANES {
                        let q = widened(simd, q, v);
                        for (weights, out) in weights.iter().zip(&mut out.0) {
                            let sum = &mut S::as_mut_simd_f32s(out).0[v];
                            for (&weight, q) in weights.iter().zip(q) {
                                *sum = simd.mul_add_e_f32s(q, weight, *sum);
                            }
                        }
                    }
                }
            }
        }
    }
}

/// A few columns, in blocks like those of Q.
pub(super) struct Columns {
    blocks: Vec<Strips<f32>>,
    shape: (usize, usize),
}

impl Columns {
    /// `t`, less `origin` in every row.
    pub(super) fn of(t: View, origin: &[f64]) -> Self {
        let block = |rows: View| Strips::of(rows, |c, value| (value - origin[c]) as f32);
        let blocks = t.axis_chunks_iter(Axis(0), BLOCK_ROWS).into_par_iter().map(block);
        Self { blocks: blocks.collect(), shape: t.dim() }
    }

    pub(super) fn zeros(shape: (usize, usize)) -> Self {
        let block = |first: usize| Strips::zeros((BLOCK_ROWS.min(shape.0 - first), shape.1));
        Self {
            blocks: (0..shape.0).into_par_iter().step_by(BLOCK_ROWS).map(block).collect(),
            shape,
        }
    }

    /// `scale` times these, plus `origin` in every row, with each column contiguous.
    pub(super) fn matrix(&self, scale: f64, origin: &[f64]) -> Matrix {
        let mut out = Matrix::zeros(self.shape.f());
        let columns = out.axis_iter_mut(Axis(1)).into_par_iter().enumerate();
        columns.with_min_len(GROUP).for_each(|(c, column)| {
            let strips = self
                .blocks
                .iter()
                .flat_map(|block| &block.all[c / GROUP * block.height..][..block.height]);
            let (column, origin) =
                (column.into_slice().expect("the columns are contiguous"), origin[c]);
            for (values, strip) in column.chunks_mut(STRIP_ROWS).zip(strips) {
                for (value, &lane) in values.iter_mut().zip(&strip.0[c % GROUP]) {
                    *value = origin + scale * f64::from(lane);
                }
            }
        });
        out
    }
}

/// Q.
pub(super) struct Tall {
    /// All but the last have [`BLOCK_ROWS`] rows.
    pub(super) blocks: Vec<Block>,
    pub(super) width: usize,
}

/// Qᵀt.
pub(super) struct Coordinates {
    /// Transposed, and filled up to whole groups.
    padded: Array2<f32>,
    shape: (usize, usize),
}

impl Coordinates {
    pub(super) fn matrix(&self) -> Matrix {
        self.padded.t().slice(s![..self.shape.0, ..self.shape.1]).mapv(f64::from)
    }
}

impl Tall {
    pub(super) fn bytes(&self) -> usize {
        self.blocks.iter().map(|block| size_of_val(&block.counts.all[..])).sum()
    }

    /// Summed over the blocks in order.
    pub(super) fn coordinates(&self, t: &Columns) -> Coordinates {
        let shape = (self.width, t.shape.1);
        let zeros =
            || Array2::zeros((shape.1.next_multiple_of(GROUP), shape.0.next_multiple_of(GROUP)));
        let parts = self.blocks.par_iter().zip(&t.blocks).map(|(q, t)| {
            let mut part = zeros();
            let out = part.as_slice_mut().expect("a new matrix is contiguous");
            Arch::new().dispatch(Inner { q, t, out });
            part
        });
        let parts: Vec<Array2<f32>> = parts.collect();
        Coordinates { padded: parts.iter().fold(zeros(), |sum, part| sum + part), shape }
    }

    /// out += Qc.
    pub(super) fn add_combination(&self, coordinates: &Coordinates, out: &mut Columns) {
        let coordinates = coordinates.padded.as_slice().expect("a sum is contiguous");
        let blocks = self.blocks.par_iter().zip(&mut out.blocks);
        blocks.for_each(|(q, out)| Arch::new().dispatch(Outer { q, coordinates, out }));
    }
}

#[cfg(test)]
mod tests {
    use levelset_core::Seed;

    use super::*;

    #[test]
    fn both_products_match_the_plain_ones_on_ragged_shapes() {
        for (rows, width, columns) in [(1, 1, 1), (70, 0, 2), (513, 7, 0), (1100, 13, 5)] {
            let mut random = Seed::new(rows as u64).random();
            let q = random.normal_matrix(rows, width) / (rows as f64).sqrt();
            let (t, ones) = (random.normal_matrix(rows, columns), vec![1.0; columns]);
            let blocks = q.axis_chunks_iter(Axis(0), BLOCK_ROWS).map(Block::of).collect();
            let (tall, mut sum) = (Tall { blocks, width }, Columns::zeros(t.dim()));
            let coordinates = tall.coordinates(&Columns::of(t.view(), &ones));
            tall.add_combination(&coordinates, &mut sum);
            let expected = q.t().dot(&(t - 1.0));
            let misses = sum.matrix(0.5, &ones) - (0.5 * q.dot(&expected) + 1.0);
            let misses = misses.into_iter().chain(coordinates.matrix() - expected);
            assert!(misses.map(f64::abs).all(|miss| miss < 2e-4));
        }
    }
}
