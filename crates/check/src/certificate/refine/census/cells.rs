//! What one part tells of its moves: how many lie in each cell, their matrix, or the rows that can still move.
//!
//! A *cell* holds the moves between one pair of clusters whose margins, and whose distances to their own
//! centres, share their leading bits. Each is treated as the worst move that the cell could hold.

use levelset_core::{Context, Error, Matrix, Result, Vector, View};
use serde::{Deserialize, Serialize};

use super::super::spread::Weights;
use super::super::{GROUP, Move, State, moves_of};
use crate::certificate::centres::measure;

/// A cell keeps a number's sign, its exponent and four more bits, so it is at most 6% wide.
const DROPPED_BITS: u32 = 48;
/// A distance counts as at least this share of the margin, which leaves few cells between far clusters.
const LEAST_DISTANCE: f64 = 0.125;
/// Moves that are sorted together.
const BATCH: usize = 1 << 20;

/// The two clusters, then the leading bits of the margin and of the distance.
pub(super) type Cell = u64;

fn leading(value: f64) -> u64 {
    value.to_bits() >> DROPPED_BITS
}

/// The least and the greatest number with these `leading` bits, or beyond.
fn edges(leading: u64) -> (f64, f64) {
    let [near, far] = [leading, leading + 1].map(|bits| f64::from_bits(bits << DROPPED_BITS));
    (near.min(far), near.max(far))
}

/// The next edge of a cell above `value`.
pub(super) fn rounded_up(value: f64) -> f64 {
    edges(leading(value)).1
}

fn cell_of(m: &Move) -> Cell {
    let distance = m.own_distance.max(LEAST_DISTANCE * m.margin);
    u64::from(m.from) << 48 | u64::from(m.to) << 32 | leading(m.margin) << 16 | leading(distance)
}

/// A move with no larger a margin, and no smaller distances, than any in the `cell`.
pub(super) fn worst_move(cell: Cell, noise: f64) -> Move {
    let ((margin, most_margin), own_distance) =
        (edges(cell >> 16 & 0xffff), edges(cell & 0xffff).1);
    Move {
        point: 0,
        from: (cell >> 48) as u16,
        to: (cell >> 32) as u16,
        margin,
        own_distance,
        // A margin is the difference of the two distances less 4ν. One more ν covers this sum.
        other_distance: own_distance + most_margin + 5.0 * noise,
        pull: f64::INFINITY,
    }
}

/// Sorts the `counts`, and adds up those of one cell.
fn coalesce(counts: &mut Vec<(Cell, u64)>) {
    counts.sort_by_key(|&(cell, _)| cell);
    counts.dedup_by(|next, kept| {
        kept.1 += if next.0 == kept.0 { next.1 } else { 0 };
        next.0 == kept.0
    });
}

/// The clustering, as refinement measures it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Frame {
    /// What is subtracted from each row.
    pub(crate) centre: Vector,
    /// The means of the rows that are left.
    pub(crate) means: Matrix,
    pub(crate) sizes: Vec<f64>,
    /// ν, which also covers the rounding of the rows themselves.
    pub(crate) noise: f64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) enum Wanted {
    Counts,
    /// Σ u·aaᵀ/4 over all moves, each with its cell's u.
    Load(Weights),
    /// The rows that have a move whose cell's margin is at most its pair's entry.
    Rows(Matrix),
}

/// What refinement asks of every part.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Query {
    pub(super) frame: Frame,
    pub(super) wanted: Wanted,
}

/// What was wanted, from some consecutive parts. The other fields are empty.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Reply {
    pub(super) counts: Vec<(Cell, u64)>,
    pub(super) load: Matrix,
    /// Centred rows, one after another.
    pub(super) points: Vec<f64>,
    pub(super) labels: Vec<u32>,
}

impl Query {
    pub(crate) fn centre(&self) -> &Vector {
        &self.frame.centre
    }

    /// The reply of the part with these centred `points`.
    pub(crate) fn reply(&self, points: View, labels: &[u32], cx: &Context) -> Result<Reply> {
        let Frame { means, sizes, noise, .. } = &self.frame;
        let (mut reply, mut distances) = (Reply::default(), vec![0.0; sizes.len()]);
        let mut cells_of = |row: usize, cells: &mut Vec<Cell>| {
            measure(points.row(row), means, &mut distances);
            cells.extend(moves_of(row, labels[row], &distances, *noise).map(|m| cell_of(&m)));
        };
        let (mut cells, rows) = (Vec::new(), labels.len());
        match &self.wanted {
            Wanted::Counts => {
                for row in 0..rows {
                    cells_of(row, &mut cells);
                    if cells.len() >= BATCH || row + 1 == rows {
                        cx.check_cancelled()?;
                        cells.sort_unstable();
                        let runs = cells.chunk_by(|a, b| a == b);
                        reply.counts.extend(runs.map(|run| (run[0], run.len() as u64)));
                        coalesce(&mut reply.counts);
                        cells.clear();
                    }
                }
            }
            Wanted::Load(weights) => {
                let state = State::without_moves(points, means.clone(), *noise, sizes, 0.0, 0.0);
                reply.load = Matrix::zeros((means.len(), means.len()));
                for first in (0..rows).step_by(GROUP) {
                    cx.check_cancelled()?;
                    let mut loaded = Vec::new();
                    for row in first..rows.min(first + GROUP) {
                        cells_of(row, &mut cells);
                        let moves = cells.drain(..).map(|cell| worst_move(cell, *noise));
                        let moves = moves.filter(|m| weights.u(m) > 0.0);
                        loaded.extend(moves.map(|m| Move { point: row as u32, ..m }));
                    }
                    reply.load += &state.load(loaded, weights, cx)?;
                }
            }
            Wanted::Rows(limits) => {
                for (row, &label) in labels.iter().enumerate() {
                    cells_of(row, &mut cells);
                    let mut moves = cells.drain(..).map(|cell| worst_move(cell, *noise));
                    if moves.any(|m| m.margin <= limits[m.pair()]) {
                        reply.points.extend(points.row(row));
                        reply.labels.push(label);
                    }
                }
            }
        }
        Ok(reply)
    }
}

impl Reply {
    /// Adds the reply of the `next` parts.
    pub(crate) fn append(&mut self, next: Self) -> Result<()> {
        if self.load.dim() != next.load.dim() {
            return Err(Error::input("the parts answered different questions"));
        }
        self.counts.extend(next.counts);
        coalesce(&mut self.counts);
        self.load += &next.load;
        self.points.extend(next.points);
        self.labels.extend(next.labels);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use levelset_core::Seed;

    use super::*;

    #[test]
    fn no_move_is_worse_than_its_cell() {
        let mut random = Seed::new(0).random();
        for case in 0..20_000 {
            let mut distance = || [0.0, 1.0, random.uniform(-30.0, 3.0).exp()][random.index(3)];
            let (distances, noise) = ([distance(), distance()], 1e-11);
            let m = moves_of(0, case % 2, &distances, noise).next().unwrap();
            let worst = worst_move(cell_of(&m), noise);
            assert_eq!(worst.pair(), m.pair());
            assert!(worst.margin <= m.margin && m.margin - worst.margin <= m.margin.abs() / 16.0);
            assert!(worst.own_distance >= m.own_distance, "{distances:?}");
            assert!(worst.other_distance >= m.other_distance, "{distances:?}");
        }
    }
}
