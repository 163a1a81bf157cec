//! The embedding methods. Each fits one connected piece of distinct rows, and places new rows on it.

pub(crate) mod diffusion;
pub(crate) mod isomap;
#[cfg(test)]
mod laws;
pub(crate) mod local;
mod locality;
pub(crate) mod umap;

use levelset_core::{Matrix, Message, Points, Seed, Solved, Stop, View};
use levelset_graph::Neighbors;
use levelset_optim::SparseEigenpairs;
use serde::{Deserialize, Serialize};

/// What a method embeds.
#[derive(Clone, Copy)]
pub(crate) struct Piece<'a> {
    /// `None` if only distances were given.
    pub(crate) points: Option<Points<'a>>,
    /// A connected graph. No row lists itself, and rows may differ in length.
    pub(crate) neighbors: &'a Neighbors,
    pub(crate) n_components: usize,
    pub(crate) seed: Seed,
}

/// What a method made of a [`Piece`].
pub(crate) struct Fit<M> {
    pub(crate) coordinates: Matrix,
    /// What placing new rows needs to know of each fitted row, beyond its point and coordinates.
    pub(crate) state: Matrix,
    /// The rest of what that needs, which is small.
    pub(crate) map: M,
    pub(crate) eigenvalues: Vec<f64>,
    pub(crate) solver: Option<SolverRecord>,
    pub(crate) notes: Vec<Message>,
}

/// A fitted piece, as a model keeps it.
#[derive(Clone, Copy)]
pub(crate) struct Training<'a> {
    pub(crate) points: Points<'a>,
    pub(crate) coordinates: View<'a>,
    pub(crate) state: View<'a>,
}

/// A new row that equals no fitted one, with at least one fitted neighbour, nearest first.
#[derive(Clone, Copy)]
pub(crate) struct Query<'a> {
    pub(crate) point: &'a [f64],
    pub(crate) indices: &'a [u32],
    pub(crate) distances: &'a [f64],
}

/// How the eigenvectors were found.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SolverRecord {
    /// The preconditioner, or the method if it needs none.
    pub name: String,
    /// Why it stopped.
    pub stop: Stop,
    /// Iterations taken.
    pub iterations: usize,
    /// The largest relative residual.
    pub residual: f64,
}

impl SolverRecord {
    pub(crate) fn new<S>(name: &str, solved: &Solved<S>) -> Self {
        let Solved { stop, iterations, residual, .. } = *solved;
        Self { name: name.to_owned(), stop, iterations, residual }
    }

    pub(crate) fn of(solved: &Solved<SparseEigenpairs>) -> Self {
        Self::new(&format!("{:?}", solved.solution.preconditioner).to_lowercase(), solved)
    }
}
