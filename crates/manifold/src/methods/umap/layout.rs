//! The epochs of UMAP. In each, a row takes one step of Adam, against the others' places at the
//! epoch's start, so no thread sees another's work. An edge pulls in proportion to its weight, which is
//! the mean of sampling it with that probability. A weak one pulls less often and as much harder.

use std::sync::atomic::{AtomicUsize, Ordering};

use levelset_core::{Context, Csr, Event, Matrix, Result, Seed, View};
use ndarray::Axis;
use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;

use super::edges::{Edges, PHASES, period};
use super::forces::{Coordinate, Forces, LANES, Lanes, steps};
use super::{Query, memberships};
use crate::methods::locality::{breadth_first, places};

/// Rows that are near in the graph are sorted by their pulls in runs of this many, to fill the lanes.
const RUN: usize = 1024;
/// The blocks that one task moves. They draw the same rows to repel them.
const TASK: usize = 8;

/// What holds for [`LANES`] rows in every epoch.
struct Block {
    phases: [Edges; PHASES],
    /// Each row's total weight.
    strengths: Lanes,
    /// The rows draw as many others to repel them, and weigh each draw by their own strength.
    draws: usize,
}

impl Block {
    fn new<R: Iterator<Item = (u32, f64)> + Clone>(
        rows: impl ExactSizeIterator<Item = R> + Clone,
        forces: &Forces,
    ) -> Self {
        let mut strengths = [0.0; LANES];
        for (strength, row) in strengths.iter_mut().zip(rows.clone()) {
            *strength = row.map(|edge| edge.1 as f32).sum();
        }
        let mean = strengths.iter().sum::<f32>() / rows.len() as f32;
        let draws = (forces.negative_sample_rate * mean).ceil() as usize;
        Self { phases: Edges::in_phases(rows), strengths, draws }
    }
}

#[inline(always)]
fn run(column: &[f32], first: usize) -> &Lanes {
    column[first..].first_chunk().expect("a column has a block's worth after each row")
}

/// The number at place `counter` of a random stream, below `n`; by SplitMix64.
#[inline(always)]
fn draw(stream: u64, counter: u64, n: usize) -> usize {
    let z = stream.wrapping_add(counter.wrapping_mul(0x9E37_79B9_7F4A_7C15));
    let z = (z ^ z >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let z = (z ^ z >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
    ((u128::from(z ^ z >> 31) * n as u128) >> 64) as usize
}

fn stream(seed: Seed, epoch: usize) -> u64 {
    seed.split(epoch).random().uniform(1.0, 2.0).to_bits()
}

/// Lays out `graph` from `start`.
pub(super) fn fit(
    graph: &Csr,
    start: Matrix,
    forces: &Forces,
    epochs: usize,
    seed: Seed,
    cx: &Context,
) -> Result<Matrix> {
    let ((n, dim), mut order) = (start.dim(), breadth_first(graph));
    let felt = |i: usize| graph.entries(i).filter(|edge| edge.1 * epochs as f64 >= 1.0);
    let pulls = |&i: &usize| felt(i).map(|edge| PHASES / period(edge.1)).sum::<usize>();
    order.par_chunks_mut(RUN).for_each(|run| run.sort_by_cached_key(pulls));
    let places = places(&order);
    let edges = |&i: &usize| felt(i).map(|(j, weight)| (places[j] as u32, weight));
    let blocks: Vec<_> =
        order.par_chunks(LANES).map(|rows| Block::new(rows.iter().map(edges), forces)).collect();

    // A column runs on into its own beginning, so that a block's worth can be read from any row.
    let column = |k: usize| (0..n + LANES).map(|i| start[[order[i % n], k]] as f32).collect();
    let mut columns: Vec<Vec<f32>> = (0..dim).map(column).collect();
    let firsts = (0..n).step_by(LANES);
    let rows =
        firsts.flat_map(|first| columns.iter().map(move |y| Coordinate::new(*run(y, first))));
    let mut rows: Vec<_> = rows.collect();
    for (epoch, step) in steps(forces.learning_rate, epochs).enumerate() {
        let (phase, stream) = (epoch % PHASES, stream(seed, epoch));
        let tasks = rows.par_chunks_mut(TASK * dim).enumerate();
        tasks.for_each_init(<[Vec<Lanes>; 2]>::default, |[near, far], (task, rows)| {
            let (blocks, columns) = (&blocks[task * TASK..], &columns[..]);
            let sweep =
                Sweep { forces, columns, step, stream, phase, task, rows, blocks, near, far };
            Arch::new().dispatch(sweep);
        });
        columns.par_iter_mut().enumerate().for_each(|(k, column)| {
            let parts = column.as_chunks_mut::<LANES>().0.iter_mut();
            parts.zip(rows.chunks(dim)).for_each(|(part, own)| *part = own[k].at);
            (n..n + LANES).for_each(|i| column[i] = column[i - n]);
        });
        cx.step(Event::new("laying out", epoch + 1, epochs))?;
    }
    Ok(Matrix::from_shape_fn((n, dim), |(i, k)| columns[k][places[i]].into()))
}

/// One epoch of one task's `rows`.
struct Sweep<'a> {
    forces: &'a Forces,
    columns: &'a [Vec<f32>],
    step: f32,
    stream: u64,
    phase: usize,
    task: usize,
    rows: &'a mut [Coordinate],
    /// Their blocks, and all later ones.
    blocks: &'a [Block],
    near: &'a mut Vec<Lanes>,
    far: &'a mut Vec<Lanes>,
}

impl WithSimd for Sweep<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let (rows, dim) = (std::mem::take(&mut self.rows), self.columns.len());
        self.draw_far_rows();
        for (at, (own, block)) in rows.chunks_mut(dim).zip(self.blocks).enumerate() {
            if let Some(next) = self.blocks.get(at + 1) {
                next.phases[self.phase].prefetch();
            }
            // A known length keeps the coordinates and their gradients in registers.
            if let [x, y] = own {
                let mut both = [x.clone(), y.clone()];
                self.move_block(simd, block, &mut both);
                [*x, *y] = both;
            } else {
                self.move_block(simd, block, own);
            }
        }
    }
}

impl Sweep<'_> {
    /// A run of rows from a random one gives each lane a uniform draw, without a gather.
    #[inline(always)]
    fn draw_far_rows(&mut self) {
        let n = self.columns[0].len() - LANES;
        let draws = self.blocks.iter().take(TASK).fold(0, |most, block| block.draws.max(most));
        self.far.clear();
        for counter in 0..draws as u64 {
            let from = draw(self.stream, (self.task as u64) << 32 | counter, n);
            for column in self.columns {
                self.far.push(*run(column, from));
            }
        }
    }

    #[inline(always)]
    fn move_block<S: Simd>(&mut self, simd: S, block: &Block, own: &mut [Coordinate]) {
        let Self { forces, step, .. } = *self;
        let (dim, near, edges) = (own.len(), &mut *self.near, &block.phases[self.phase]);
        edges.gather(&self.columns[..dim], near);
        for (others, weights) in edges.gathered(near, dim) {
            forces.attract(simd, own, others, weights);
        }
        let share = forces.negative_sample_rate / block.draws as f32;
        for others in self.far.chunks_exact(dim).take(block.draws) {
            forces.repel(simd, own, others, &block.strengths, share);
        }
        for own in own {
            own.advance(step);
        }
    }
}

/// Moves each query from the weighted mean of its neighbours, among the `fitted` rows. All queries
/// are repelled by the same random rows, so none depends on its batch.
pub(super) fn place(
    fitted: View,
    queries: &[Query],
    forces: &Forces,
    epochs: usize,
    seed: Seed,
    cx: &Context,
) -> Result<Matrix> {
    let dim = fitted.ncols();
    let columns = fitted.columns().into_iter().map(|y| y.iter().map(|&y| y as f32).collect());
    let columns: Vec<Vec<f32>> = columns.collect();
    let done = AtomicUsize::new(0);
    let mut placed = Matrix::zeros((queries.len(), dim));
    let tasks = placed.axis_chunks_iter_mut(Axis(0), LANES).into_par_iter();
    tasks.zip(queries.par_chunks(LANES)).try_for_each(|(mut placed, batch)| {
        let mut edges = Edges::default();
        for (lane, query) in batch.iter().enumerate() {
            let weighted = query.indices.iter().zip(memberships::weights(query.distances));
            weighted.for_each(|(&other, weight)| edges.push(lane, other, weight));
        }
        let (mut near, strengths) = (Vec::new(), edges.strengths());
        let mut own = vec![Coordinate::default(); dim];
        edges.gather(&columns, &mut near);
        for (others, weights) in edges.gathered(&near, dim) {
            for (lane, k) in ndarray::indices(placed.dim()) {
                own[k].at[lane] += weights[lane] / strengths[lane] * others[k][lane];
            }
        }
        let (columns, edges, near) = (&columns[..], &edges, &near[..]);
        Arch::new().dispatch(Settle { forces, columns, epochs, seed, edges, near, own: &mut own });
        placed.indexed_iter_mut().for_each(|((lane, k), y)| *y = own[k].at[lane].into());
        let done = done.fetch_add(batch.len(), Ordering::Relaxed) + batch.len();
        cx.step(Event::new("placing rows", done, queries.len()))
    })?;
    Ok(placed)
}

/// All the epochs of one block of queries, whose neighbours are at `near`.
struct Settle<'a> {
    forces: &'a Forces,
    columns: &'a [Vec<f32>],
    epochs: usize,
    seed: Seed,
    edges: &'a Edges,
    near: &'a [Lanes],
    own: &'a mut [Coordinate],
}

impl WithSimd for Settle<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { forces, columns, epochs, seed, edges, near, own } = self;
        // A row's strength is about 4 at the usual number of neighbours.
        let (draws, stream) = (4 * forces.negative_sample_rate as usize, stream(seed, 0));
        let (strengths, mut far) = (edges.strengths(), vec![[0.0; LANES]; own.len()]);
        for (epoch, step) in steps(0.25 * forces.learning_rate, epochs).enumerate() {
            for (others, weights) in edges.gathered(near, own.len()) {
                forces.attract(simd, own, others, weights);
            }
            for counter in epoch * draws..(epoch + 1) * draws {
                let j = draw(stream, counter as u64, columns[0].len());
                far.iter_mut().zip(columns).for_each(|(far, column)| far.fill(column[j]));
                forces.repel(simd, own, &far, &strengths, 0.25);
            }
            for own in &mut *own {
                own.advance(step);
            }
        }
    }
}
