//! Single-precision kernels between a panel, which holds `LEAF` rows side by side, and plain rows.

use pulp::Simd;

use super::rows::Rows;
use super::tree::LEAF;

/// One value for each row of a panel.
pub(super) type Lanes = [f32; LEAF];

/// An origin and a unit in which rows fit single precision.
#[derive(Debug, Clone)]
pub(super) struct Frame {
    pub centre: Vec<f64>,
    pub scale: f64,
}

impl Frame {
    /// Writes `(row − centre) · scale`.
    #[inline(always)]
    pub fn narrow(&self, rows: &Rows, row: u32, out: &mut [f32], scratch: &mut [f64]) {
        match rows.single(row) {
            Some(values) => self.narrow_values(values, out),
            None => self.narrow_values(rows.get(row, scratch), out),
        }
    }

    #[inline(always)]
    fn narrow_values<T: Copy + Into<f64>>(&self, values: &[T], out: &mut [f32]) {
        let (centre, scale) = (&self.centre[..values.len()], self.scale);
        // Fixed runs, of which the last overlaps, leave no slow remainder.
        const RUN: usize = 16;
        let Some(last) = values.len().checked_sub(RUN) else {
            let all = out.iter_mut().zip(values).zip(centre);
            return all.for_each(|((out, &value), at)| *out = ((value.into() - at) * scale) as f32);
        };
        for first in (0..values.len()).step_by(RUN).map(|first| first.min(last)) {
            let (values, centre) = (&values[first..first + RUN], &centre[first..first + RUN]);
            let mut run = [0.0; RUN];
            for lane in 0..RUN {
                run[lane] = ((values[lane].into() - centre[lane]) * scale) as f32;
            }
            out[first..first + RUN].copy_from_slice(&run);
        }
    }
}

/// Storage for panels, which starts on a cache line.
#[derive(Default)]
pub(super) struct Panels {
    values: Vec<f32>,
    start: usize,
    dim: usize,
}

impl Panels {
    pub fn new(count: usize, dim: usize) -> Self {
        let mut panels = Self::default();
        panels.resize(count, dim);
        panels
    }

    /// Makes room for `count` panels, whose values are then arbitrary.
    pub fn resize(&mut self, count: usize, dim: usize) {
        self.values.resize(self.values.len().max((count * dim + 1) * LEAF), 0.0);
        (self.start, self.dim) = (self.values.as_ptr().align_offset(64).min(LEAF), dim);
    }

    /// Stores `LEAF` rows, which lie end to end, as one panel.
    #[inline(always)]
    pub fn fill(&mut self, panel: usize, rows: &[f32]) {
        let dim = self.dim;
        let axes = &mut self.values[self.start..].as_chunks_mut::<LEAF>().0[panel * dim..][..dim];
        for (first, rows) in (0..LEAF).step_by(8).zip(rows.chunks_exact(8 * dim)) {
            let rows: [&[f32]; 8] = std::array::from_fn(|r| &rows[r * dim..][..dim]);
            for (axis, lanes) in axes.iter_mut().enumerate() {
                lanes[first..first + 8].copy_from_slice(&rows.map(|row| row[axis]));
            }
        }
    }

    /// Stores `row` at `place`, counting through all the panels.
    #[inline(always)]
    pub fn set(&mut self, place: usize, row: &[f32]) {
        let panel = &mut self.values[self.start + place / LEAF * self.dim * LEAF..];
        for (axis, &value) in panel.as_chunks_mut::<LEAF>().0.iter_mut().zip(row) {
            axis[place % LEAF] = value;
        }
    }

    #[inline(always)]
    pub fn get(&self, panel: usize) -> &[Lanes] {
        &self.values[self.start..].as_chunks().0[panel * self.dim..][..self.dim]
    }
}

/// For each of `rows` and each of the panel's first `lanes` rows, their inner product, or with
/// `DIFFERENCES` their squared distance. Each sum runs over the axes in order, so its bits do not
/// depend on which side a row is on. `finish` maps the sums, given their row and their vector.
#[inline(always)]
pub(super) fn tile<S: Simd, const DIFFERENCES: bool, const ROWS: usize>(
    simd: S,
    panel: &[Lanes],
    lanes: usize,
    rows: [&[f32]; ROWS],
    out: &mut [Lanes],
    finish: impl Fn(usize, usize, S::f32s) -> S::f32s,
) {
    let width = size_of::<S::f32s>() / size_of::<f32>();
    // Four axes at a time share the work on addresses.
    let (fours, rest) = panel.as_chunks::<4>();
    let mut row_fours = [&[][..]; ROWS];
    for r in 0..ROWS {
        row_fours[r] = &rows[r].as_chunks::<4>().0[..fours.len()];
    }
    for strip in 0..lanes.min(LEAF).div_ceil(2 * width) {
        let mut sums = [[simd.splat_f32s(0.0); 2]; ROWS];
        for at in 0..fours.len() {
            for axis in 0..4 {
                for r in 0..ROWS {
                    let (values, other) = (&fours[at][axis], row_fours[r][at][axis]);
                    add_axis::<S, DIFFERENCES>(simd, values, strip, other, &mut sums[r]);
                }
            }
        }
        for (values, axis) in rest.iter().zip(4 * fours.len()..) {
            for r in 0..ROWS {
                add_axis::<S, DIFFERENCES>(simd, values, strip, rows[r][axis], &mut sums[r]);
            }
        }
        for r in 0..ROWS {
            for (half, &sum) in sums[r].iter().enumerate() {
                let at = 2 * strip + half;
                S::as_mut_simd_f32s(&mut out[r]).0[at] = finish(r, at, sum);
            }
        }
    }
}

/// One term of a row's `sums` with a `strip` of two vectors.
#[inline(always)]
fn add_axis<S: Simd, const DIFFERENCES: bool>(
    simd: S,
    values: &Lanes,
    strip: usize,
    other: f32,
    sums: &mut [S::f32s; 2],
) {
    let other = simd.splat_f32s(other);
    for (sum, &value) in sums.iter_mut().zip(&S::as_simd_f32s(values).0[2 * strip..][..2]) {
        *sum = if DIFFERENCES {
            let difference = simd.sub_f32s(value, other);
            simd.mul_add_e_f32s(difference, difference, *sum)
        } else {
            simd.mul_add_e_f32s(value, other, *sum)
        };
    }
}

/// `‖a‖² + ‖b‖² − 2a·b` between a panel and `LEAF` rows that lie end to end. Each side comes with its
/// squared norms, and the count of its rows that matter.
#[inline(always)]
pub(super) fn squares_by_products<S: Simd>(
    simd: S,
    seated: (&[Lanes], &Lanes, usize),
    guests: (&[f32], &Lanes, usize),
    out: &mut [Lanes; LEAF],
) {
    if S::REGISTER_COUNT >= 32 {
        squares_in_tiles::<S, 8>(simd, seated, guests, out);
    } else {
        squares_in_tiles::<S, 4>(simd, seated, guests, out);
    }
}

#[inline(always)]
fn squares_in_tiles<S: Simd, const ROWS: usize>(
    simd: S,
    (panel, panel_norms, lanes): (&[Lanes], &Lanes, usize),
    (mut rows, norms, count): (&[f32], &Lanes, usize),
    out: &mut [Lanes; LEAF],
) {
    let tiles = out.as_chunks_mut::<ROWS>().0.iter_mut().zip(norms.as_chunks::<ROWS>().0);
    for (out, norms) in tiles.take(count.div_ceil(ROWS)) {
        let mut own = [rows; ROWS];
        for row in &mut own {
            (*row, rows) = rows.split_at(panel.len());
        }
        tile::<S, false, ROWS>(
            simd,
            panel,
            lanes,
            own,
            out,
            #[inline(always)]
            |r, at, product| {
                let other = S::as_simd_f32s(panel_norms).0[at];
                let both = simd.add_f32s(other, simd.splat_f32s(norms[r]));
                simd.mul_add_e_f32s(simd.splat_f32s(-2.0), product, both)
            },
        );
    }
}

/// `a·b`.
#[inline(always)]
pub(super) fn dot<S: Simd>(simd: S, a: &[f32], b: &[f32]) -> f32 {
    let ((a, a_rest), (b, b_rest)) = (S::as_simd_f32s(a), S::as_simd_f32s(b));
    let mut sum = simd.splat_f32s(0.0);
    for (&a, &b) in a.iter().zip(b) {
        sum = simd.mul_add_e_f32s(a, b, sum);
    }
    a_rest.iter().zip(b_rest).fold(simd.reduce_sum_f32s(sum), |sum, (a, b)| sum + a * b)
}

/// Bit `lane` is set where `values[lane] ≤ max(limits[lane], limit)`.
#[inline(always)]
pub(super) fn at_most<S: Simd>(simd: S, values: &Lanes, limits: &Lanes, limit: f32) -> u32 {
    const BITS: [u32; LEAF] = {
        let (mut bits, mut lane) = ([0; LEAF], 0);
        while lane < LEAF {
            bits[lane] = 1 << lane;
            lane += 1;
        }
        bits
    };
    let (values, limits) = (S::as_simd_f32s(values).0, S::as_simd_f32s(limits).0);
    let (limit, zero) = (simd.splat_f32s(limit), simd.splat_u32s(0));
    // With AVX-512 a comparison gives the bits themselves.
    if size_of::<S::m32s>() == 2 {
        let mut mask = 0;
        for half in 0..2 {
            let near =
                simd.less_than_or_equal_f32s(values[half], simd.max_f32s(limits[half], limit));
            let bits: u16 = pulp::bytemuck::pod_read_unaligned(pulp::bytemuck::bytes_of(&near));
            mask |= u32::from(bits) << (16 * half);
        }
        return mask;
    }
    let mut mask = zero;
    for (at, &bits) in S::as_simd_u32s(&BITS).0.iter().enumerate() {
        let near = simd.less_than_or_equal_f32s(values[at], simd.max_f32s(limits[at], limit));
        mask = simd.or_u32s(mask, simd.select_u32s(near, bits, zero));
    }
    let mut lanes = [0; LEAF];
    S::as_mut_simd_u32s(&mut lanes).0[0] = mask;
    lanes[..size_of::<S::u32s>() / size_of::<u32>()].iter().fold(0, |mask, bits| mask | bits)
}

/// The pairs of a row and a lane that passed a test. Gathering them first spares a branch on each row.
#[derive(Default)]
pub(super) struct Hits {
    /// A row in the upper half, and its lanes in the lower.
    rows: [u64; LEAF],
    len: usize,
}

impl Hits {
    /// At most once for each of `LEAF` rows.
    #[inline(always)]
    pub fn add(&mut self, row: usize, lanes: u32) {
        self.rows[self.len % LEAF] = (row as u64) << 32 | u64::from(lanes);
        self.len += usize::from(lanes != 0);
    }

    #[inline(always)]
    pub fn drain(&mut self) -> impl Iterator<Item = (usize, usize)> + '_ {
        let (len, mut at) = (std::mem::take(&mut self.len), 0);
        std::iter::from_fn(move || {
            let entry = self.rows[..len].get_mut(at)?;
            let hit = ((*entry >> 32) as usize % LEAF, entry.trailing_zeros() as usize % LEAF);
            *entry &= *entry - 1;
            at += usize::from(*entry as u32 == 0);
            Some(hit)
        })
    }
}

/// Asks for the first kilobyte of `values` to be brought into the cache, where there is a safe way.
#[inline(always)]
pub fn prefetch<T>(values: &[T]) {
    #[cfg(target_arch = "x86_64")]
    if let Some(sse) = pulp::core_arch::x86::Sse::try_new() {
        let start = values.as_ptr().cast::<i8>();
        let skipped = start.addr() % 64;
        for offset in (0..skipped + size_of_val(values).min(1024)).step_by(64) {
            let line = start.wrapping_sub(skipped).wrapping_add(offset);
            sse._mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(line);
        }
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = values;
}

/// Reads a value from each cache line of the `rows`, so that their loads overlap instead of
/// stalling one after another.
#[inline(always)]
pub(super) fn warm<'a, T: Copy + 'a>(rows: impl Iterator<Item = &'a [T]>, bits: impl Fn(T) -> u64) {
    let mut seen = 0;
    for row in rows {
        // The processor fetches the rest of a long row ahead by itself.
        let row = &row[..row.len().min(1024 / size_of::<T>())];
        for line in row.chunks_exact(64 / size_of::<T>()) {
            seen ^= bits(line[0]);
        }
        seen ^= row.last().map_or(0, |&value| bits(value));
    }
    std::hint::black_box(seen);
}
