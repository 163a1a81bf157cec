//! Decision trees, checked and laid out for walking.

use std::ops::Range;

use levelset_core::Result;

use crate::onnx::engine::{Run, Tensor};

/// Rows that walk a tree together, so that the processor overlaps their steps.
const LANES: usize = 8;

/// The outcomes of a comparison that send a row to the true branch, as bits.
pub mod outcome {
    pub const LESS: u8 = 1;
    pub const EQUAL: u8 = 2;
    pub const GREATER: u8 = 4;
    pub const MISSING: u8 = 8;
}

/// A branch, or a leaf, which is its own child.
#[derive(Clone, Copy)]
pub struct Fork {
    pub threshold: f64,
    pub feature: u32,
    pub accepts: u8,
    /// The false branch, then the true one.
    pub children: [u32; 2],
}

impl Fork {
    pub fn leaf(index: usize) -> Self {
        Self { threshold: 0.0, feature: 0, accepts: 0, children: [index as u32; 2] }
    }

    #[inline(always)]
    fn child(&self, value: f64) -> u32 {
        let found = (u8::from(value < self.threshold) * outcome::LESS)
            | (u8::from(value == self.threshold) * outcome::EQUAL)
            | (u8::from(value > self.threshold) * outcome::GREATER)
            | (u8::from(value.is_nan()) * outcome::MISSING);
        self.children[usize::from(found & self.accepts != 0)]
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Aggregate {
    Sum,
    Average,
    Min,
    Max,
}

/// What a leaf adds to one column of the scores.
#[derive(Clone, Copy)]
pub struct Vote {
    pub leaf: usize,
    pub column: usize,
    pub weight: f64,
}

pub struct Forest {
    forks: Vec<Fork>,
    roots: Vec<u32>,
    votes: Vec<Vote>,
    /// Each fork's part of `votes`.
    ballots: Vec<Range<u32>>,
    columns: usize,
    aggregate: Aggregate,
}

impl Forest {
    /// Every index must be in range. Those forks that are not `leaves` must lead to one.
    pub fn new(
        forks: Vec<Fork>,
        leaves: &[bool],
        roots: Vec<u32>,
        mut votes: Vec<Vote>,
        columns: usize,
        aggregate: Aggregate,
    ) -> Result<Self> {
        ensure!(!roots.is_empty() && columns > 0, "it has no trees or no targets");
        ensure!(votes.iter().all(|vote| vote.column < columns), "a leaf's target is out of range");
        check_acyclic(&forks, leaves)?;
        votes.sort_by_key(|vote| vote.leaf);
        let first = |leaf| votes.partition_point(|vote| vote.leaf < leaf) as u32;
        let ballots = (0..forks.len()).map(|leaf| first(leaf)..first(leaf + 1)).collect();
        Ok(Self { forks, roots, votes, ballots, columns, aggregate })
    }

    /// The aggregated votes for each row of the matrix `x`, in double precision.
    pub fn scores(&self, run: &Run, x: &Tensor) -> Result<Tensor> {
        let [rows, width] = x.dims()?;
        let values = x.to_f64()?;
        let mut scores = run.zeros::<f64>(&[rows, self.columns])?;
        if matches!(self.aggregate, Aggregate::Min | Aggregate::Max) {
            scores.fill(f64::NAN);
        }
        for &root in &self.roots {
            for first in (0..rows).step_by(LANES) {
                let starts = std::array::from_fn(|lane| (first + lane).min(rows - 1) * width);
                for (row, leaf) in (first..rows).zip(self.descend(root, &values, starts)) {
                    self.count(leaf, &mut scores[row * self.columns..]);
                }
            }
        }
        let trees = if self.aggregate == Aggregate::Average { self.roots.len() } else { 1 };
        for score in &mut scores {
            *score = if score.is_nan() { 0.0 } else { *score / trees as f64 };
        }
        Tensor::new(&[rows, self.columns], scores)
    }

    /// The columns that the input must have.
    pub fn width(&self) -> usize {
        self.forks.iter().map(|fork| fork.feature as usize + 1).max().unwrap_or(1)
    }

    fn descend(&self, root: u32, values: &[f64], starts: [usize; LANES]) -> [u32; LANES] {
        let (mut at, mut moved) = ([root; LANES], true);
        while moved {
            moved = false;
            for (at, start) in at.iter_mut().zip(starts) {
                let fork = &self.forks[*at as usize];
                let next = fork.child(values[start + fork.feature as usize]);
                moved |= next != *at;
                *at = next;
            }
        }
        at
    }

    fn count(&self, leaf: u32, scores: &mut [f64]) {
        let ballot = &self.ballots[leaf as usize];
        for vote in &self.votes[ballot.start as usize..ballot.end as usize] {
            let score = &mut scores[vote.column];
            *score = match self.aggregate {
                Aggregate::Sum | Aggregate::Average => *score + vote.weight,
                Aggregate::Min => score.min(vote.weight),
                Aggregate::Max => score.max(vote.weight),
            };
        }
    }
}

/// Removes forks that have no parent left. Any that remain lie on or below a cycle.
fn check_acyclic(forks: &[Fork], leaves: &[bool]) -> Result<()> {
    let children = |at: usize| forks[at].children.into_iter().filter(move |_| !leaves[at]);
    let mut parents = vec![0_usize; forks.len()];
    (0..forks.len()).flat_map(children).for_each(|child| parents[child as usize] += 1);
    let mut free: Vec<usize> = (0..forks.len()).filter(|&at| parents[at] == 0).collect();
    while let Some(at) = free.pop() {
        for child in children(at).map(|child| child as usize) {
            parents[child] -= 1;
            if parents[child] == 0 {
                free.push(child);
            }
        }
    }
    ensure!(parents.iter().all(|&count| count == 0), "a tree has a cycle");
    Ok(())
}
