//! Centred rows, and the distances between them.

use std::borrow::Cow;

use derive_setters::Setters;
use levelset_core::batch::check_finite;
use levelset_core::simd::vectorised;
use levelset_core::stats::median;
use levelset_core::{Error, Result, View};
use ndarray::{ArrayView1, Axis, s};
use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;

/// Rows that one task takes. Sums are reduced chunk by chunk, in order.
pub(crate) const CHUNK_ROWS: usize = 4096;
/// Within this spread, sums of squared differences neither overflow nor vanish.
const SPREADS: std::ops::RangeInclusive<f64> = 1e-140..=1e140;

/// Rows whose median is within so many of their typical deviations of the origin stay where they are.
const NEAR: f64 = 4.0;

/// Finite rows near the origin, with a positive weight each.
#[derive(Setters)]
#[setters(prefix = "with_", generate = false)]
pub(crate) struct Points<'a> {
    values: Cow<'a, [f64]>,
    /// No entry is larger in size.
    spread: f64,
    #[setters(generate, strip_option)]
    weights: Option<Vec<f64>>,
    pub dim: usize,
    arch: Arch,
}

/// The largest entry in size, or NaN if there is one.
fn spread_of(values: &[f64]) -> f64 {
    // As bits, magnitudes keep their order and NaN lies above them all.
    let largest = |block: &[f64]| {
        vectorised(
            #[inline(always)]
            || block.iter().fold(0, |most, value| value.abs().to_bits().max(most)),
        )
    };
    values.par_chunks(1 << 16).map(largest).max().map_or(0.0, f64::from_bits)
}

fn shifted(x: View, origin: &[f64]) -> Vec<f64> {
    let (mut values, dim) = (vec![0.0; x.len()], x.ncols());
    let blocks =
        values.par_chunks_mut(CHUNK_ROWS * dim).zip(x.axis_chunks_iter(Axis(0), CHUNK_ROWS));
    blocks.for_each(|(target, block)| {
        let block = block.as_standard_layout();
        let source = block.as_slice().expect("the standard layout is contiguous");
        for (target, row) in target.chunks_exact_mut(dim).zip(source.chunks_exact(dim)) {
            for ((target, value), origin) in target.iter_mut().zip(row).zip(origin) {
                *target = value - origin;
            }
        }
    });
    values
}

impl<'a> Points<'a> {
    /// `x` itself if it lies about the origin, and else a copy less a median row. Unlike the mean,
    /// that is not dragged off by one far point, and subtracting it keeps whole numbers whole.
    pub fn centred(x: View<'a>) -> Result<Self> {
        let (rows, dim) = x.dim();
        if x.is_empty() {
            return Err(Error::input(format!(
                "the data is {rows} × {dim}, but needs at least one row and one column"
            )));
        }
        let spaced = x.slice(s![..;rows.div_ceil(255), ..]);
        let middle = |column: ArrayView1<f64>| {
            let middle = median(column.iter().copied());
            (middle, median(column.iter().map(|value| (value - middle).abs())))
        };
        let (mut origin, deviations): (Vec<f64>, Vec<f64>) =
            spaced.columns().into_iter().map(middle).unzip();
        let length = |vector: &[f64]| vector.iter().fold(0.0, |length, &v| v.hypot(length));
        let is_near = length(&origin) <= NEAR * length(&deviations);
        if is_near {
            origin.fill(0.0);
        }
        let values = match x.to_slice().filter(|_| is_near) {
            Some(values) => Cow::Borrowed(values),
            None => Cow::Owned(shifted(x, &origin)),
        };
        let spread = spread_of(&values);
        if spread != 0.0 && !SPREADS.contains(&spread) {
            check_finite("the data", x)?;
            return Err(Error::input(format!(
                "the data spreads over {spread:e}, but squared distances need a spread between \
                 {:e} and {:e}; rescale it",
                SPREADS.start(),
                SPREADS.end()
            )));
        }
        Ok(Self { values, spread, weights: None, dim, arch: Arch::new() })
    }

    /// These rows, without their weights.
    pub fn select(&self, rows: &[usize]) -> Self {
        let values = Cow::Owned(Vec::from_iter(rows.iter().map(|&i| self.row(i))).concat());
        Self { values, weights: None, ..*self }
    }

    pub fn len(&self) -> usize {
        self.values.len() / self.dim
    }

    pub fn spread(&self) -> f64 {
        self.spread
    }

    pub fn values(&self) -> &[f64] {
        &self.values
    }

    #[inline]
    pub fn row(&self, i: usize) -> &[f64] {
        &self.values[i * self.dim..][..self.dim]
    }

    #[inline]
    pub fn weight(&self, i: usize) -> f64 {
        self.weights.as_ref().map_or(1.0, |weights| weights[i])
    }

    pub fn largest_weight(&self) -> f64 {
        self.weights.as_ref().map_or(1.0, |weights| weights.iter().copied().fold(0.0, f64::max))
    }

    /// Roughly the multiply-adds in comparing every row with `k` centres, overheads included.
    pub fn pass_work(&self, k: usize) -> usize {
        self.len().saturating_mul(k * (self.dim + 16))
    }

    /// The squared distance from `point` to each of the rows laid end to end in `others`.
    #[inline]
    pub fn distances(&self, point: &[f64], others: &[f64], out: &mut [f64]) {
        self.arch.dispatch(Distances { point, others, out });
    }

    /// The squared distance between two points.
    #[inline]
    pub fn distance(&self, a: &[f64], b: &[f64]) -> f64 {
        let mut squared = [0.0];
        self.distances(a, b, &mut squared);
        squared[0]
    }

    /// The results of `work` on each chunk of row numbers, in order.
    pub fn map_chunks<T: Send>(&self, work: impl Fn(std::ops::Range<usize>) -> T + Sync) -> Vec<T> {
        let len = self.len();
        let chunks = (0..len.div_ceil(CHUNK_ROWS)).into_par_iter();
        chunks.map(|c| work(c * CHUNK_ROWS..len.min((c + 1) * CHUNK_ROWS))).collect()
    }
}

/// True differences, because ‖a‖² + ‖b‖² − 2a·b loses the digits of near points.
struct Distances<'a> {
    point: &'a [f64],
    others: &'a [f64],
    out: &'a mut [f64],
}

impl WithSimd for Distances<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let dim = self.point.len();
        let (fours, rest) = self.out.as_chunks_mut::<4>();
        let (in_fours, in_rest) = self.others.split_at(4 * dim * fours.len());
        for (i, out) in fours.iter_mut().enumerate() {
            *out = side_by_side(simd, self.point, &in_fours[4 * dim * i..]);
        }
        for (i, out) in rest.iter_mut().enumerate() {
            [*out] = side_by_side(simd, self.point, &in_rest[dim * i..]);
        }
    }
}

/// The distances to the first `N` of `others`, whose independent sums keep the processor busy.
#[inline(always)]
fn side_by_side<S: Simd, const N: usize>(simd: S, point: &[f64], others: &[f64]) -> [f64; N] {
    let dim = point.len();
    let (head, tail) = S::as_simd_f64s(point);
    let tail = simd.partial_load_f64s(tail);
    let (mut heads, mut sums) = ([head; N], [tail; N]);
    for k in 0..N {
        let (other_head, other_tail) = S::as_simd_f64s(&others[k * dim..][..dim]);
        heads[k] = &other_head[..head.len()];
        let difference = simd.sub_f64s(tail, simd.partial_load_f64s(other_tail));
        sums[k] = simd.mul_f64s(difference, difference);
    }
    for (j, &lanes) in head.iter().enumerate() {
        for k in 0..N {
            let difference = simd.sub_f64s(lanes, heads[k][j]);
            sums[k] = simd.mul_add_e_f64s(difference, difference, sums[k]);
        }
    }
    let mut out = [0.0; N];
    for k in 0..N {
        out[k] = simd.reduce_sum_f64s(sums[k]);
    }
    out
}
