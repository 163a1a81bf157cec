//! A sparse matrix in single precision, laid out for products with a few columns.
//!
//! A row of a neighbour graph is short, so a loop over one row mostly waits: for the last sum, and
//! for the branch that ends it. Here rows of about equal length are multiplied side by side.

use levelset_core::Csr;
use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;

use crate::tall::CHUNK_ROWS;

/// The rows that are multiplied side by side.
const ABREAST: usize = 4;
/// Rows are sorted by length in runs of so many. Longer runs would scatter the reads of the columns.
const SORTED_RUN: usize = 16;

pub(super) struct SingleMatrix {
    pub rows: usize,
    chunks: Vec<Chunk>,
}

struct Chunk {
    /// The chunk's rows, longest first within each run. Each [`ABREAST`] of them form a group.
    order: Vec<u16>,
    /// Where each group's steps end.
    ends: Vec<usize>,
    steps: Vec<Step>,
}

/// The next entry of each row of a group, or a zero for a row that has ended.
#[derive(Clone, Copy, Default)]
struct Step {
    columns: [u32; ABREAST],
    values: [f32; ABREAST],
}

impl SingleMatrix {
    /// `matrix` with each entry multiplied by `factor(row, column)`.
    pub(super) fn new(matrix: &Csr, factor: impl Fn(usize, usize) -> f64 + Sync) -> Self {
        let rows = matrix.shape().0;
        let chunk = |first: usize| {
            let length = |row: u16| matrix.row(first + usize::from(row)).0.len();
            let mut order: Vec<u16> = (0..CHUNK_ROWS.min(rows - first) as u16).collect();
            for run in order.chunks_mut(SORTED_RUN) {
                run.sort_by_key(|&row| std::cmp::Reverse(length(row)));
            }
            let total = order.chunks(ABREAST).map(|group| length(group[0])).sum();
            let (mut steps, mut ends, mut start) = (vec![Step::default(); total], Vec::new(), 0);
            for group in order.chunks(ABREAST) {
                for (lane, &row) in group.iter().enumerate() {
                    let i = first + usize::from(row);
                    for (step, (j, value)) in steps[start..].iter_mut().zip(matrix.entries(i)) {
                        // Products with smaller entries would be subnormal, which is slow.
                        let value = value * factor(i, j);
                        step.values[lane] = if value.abs() > 1e-20 { value as f32 } else { 0.0 };
                        step.columns[lane] = j as u32;
                    }
                }
                start += length(group[0]);
                ends.push(start);
            }
            Chunk { order, ends, steps }
        };
        Self { rows, chunks: (0..rows).into_par_iter().step_by(CHUNK_ROWS).map(chunk).collect() }
    }

    /// Sets each row `i` of `out` to `finish(i, its old value, row i of self·x)`.
    pub(super) fn multiply<const W: usize>(
        &self,
        x: &[[f32; W]],
        out: &mut [[f32; W]],
        finish: impl Fn(usize, &[f32; W], [f32; W]) -> [f32; W] + Sync,
    ) {
        let tasks = self.chunks.par_iter().zip(out.par_chunks_mut(CHUNK_ROWS)).enumerate();
        tasks.for_each_init(Vec::new, |products, (index, (chunk, out))| {
            products.resize(out.len(), [0.0; W]);
            Arch::new().dispatch(Product { chunk, x, out: products });
            for ((i, target), &product) in (index * CHUNK_ROWS..).zip(out).zip(&*products) {
                *target = finish(i, target, product);
            }
        });
    }
}

/// The product of a chunk with `x`.
struct Product<'a, const W: usize> {
    chunk: &'a Chunk,
    x: &'a [[f32; W]],
    out: &'a mut [[f32; W]],
}

impl<const W: usize> WithSimd for Product<'_, W> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let (Self { chunk, x, out }, mut start) = (self, 0);
        for (group, &end) in chunk.order.chunks(ABREAST).zip(&chunk.ends) {
            let sums = group_product(&chunk.steps[start..end], x);
            for (&row, sum) in group.iter().zip(&sums) {
                out[usize::from(row)] = *sum;
            }
            start = end;
        }
    }
}

#[inline(always)]
fn group_product<const W: usize>(steps: &[Step], x: &[[f32; W]]) -> [[f32; W]; ABREAST] {
    let mut sums = [[0.0; W]; ABREAST];
    for step in steps {
        for ((sum, &j), &value) in sums.iter_mut().zip(&step.columns).zip(&step.values) {
            let source = &x[j as usize];
            for lane in 0..W {
                sum[lane] += value * source[lane];
            }
        }
    }
    sums
}
