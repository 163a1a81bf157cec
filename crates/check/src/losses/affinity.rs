//! The graphs that losses are defined on, with their degrees.

use std::sync::Arc;

use levelset_core::{Csr, Error, Result};

/// An undirected graph: a symmetric matrix of non-negative weights with no isolated node.
///
/// Cloning is cheap.
#[derive(Debug, Clone)]
pub struct Affinity {
    matrix: Arc<Csr>,
    degrees: Arc<[f64]>,
    additions: usize,
}

impl Affinity {
    /// Checks a matrix of weights. Its diagonal holds the self-loops.
    ///
    /// # Errors
    /// Unless it is square and exactly symmetric, every weight is finite and at least 0, and every
    /// degree is positive.
    pub fn new(matrix: Csr) -> Result<Self> {
        let (nodes, columns) = matrix.shape();
        if nodes != columns || nodes == 0 {
            return Err(Error::input(format!(
                "the matrix of weights is {nodes} × {columns}, but must be square and not empty"
            )));
        }
        let entries = || {
            (0..nodes).flat_map(|i| {
                let (indices, weights) = matrix.row(i);
                indices.iter().zip(weights).map(move |(&j, &weight)| (i as u32, j, weight))
            })
        };
        entries().try_for_each(check_weight)?;
        for (i, j, weight) in entries() {
            let (indices, weights) = matrix.row(j as usize);
            let mirror = indices.binary_search(&i).map_or(0.0, |at| weights[at]);
            if weight != mirror {
                return Err(Error::input(format!(
                    "the weight at ({i}, {j}) is {weight}, but at ({j}, {i}) it is {mirror}; an \
                     undirected graph needs a symmetric matrix, such as the mean of this one and \
                     its transpose"
                )));
            }
        }
        let degrees: Arc<[f64]> = (0..nodes).map(|i| matrix.row(i).1.iter().sum()).collect();
        if let Some(node) = degrees.iter().position(|&degree| degree == 0.0) {
            return Err(Error::input(format!(
                "node {node} (counting from 0) has no edge of positive weight; remove the node or \
                 connect it"
            )));
        }
        if !degrees.iter().sum::<f64>().is_finite() {
            return Err(Error::input("the sum of the weights overflows; scale them down"));
        }
        Ok(Self { matrix: Arc::new(matrix), degrees, additions: 0 })
    }

    /// The graph with these `(node, node, weight)` edges, each undirected. Repeats add up, in
    /// either direction, and a self-loop adds its weight to the degree once.
    ///
    /// # Errors
    /// As [`new`](Self::new), or if an edge names a node past the last.
    pub fn from_edges(nodes: usize, edges: &[(u32, u32, f64)]) -> Result<Self> {
        edges.iter().copied().try_for_each(check_weight)?;
        // Both directions add their repeats in the same order, so they round alike.
        let entries = edges.iter().flat_map(|&(i, j, weight)| {
            std::iter::once((i, j, weight)).chain((i != j).then_some((j, i, weight)))
        });
        let graph = Self::new(Csr::from_triplets(nodes, nodes, entries.clone())?)?;
        // Each node's listings, less its neighbours, are the repeats of all its pairs together.
        let mut listings = vec![0_usize; nodes];
        entries.for_each(|(i, ..)| listings[i as usize] += 1);
        let repeats =
            listings.iter().enumerate().map(|(i, count)| count - graph.matrix.row(i).0.len());
        Ok(Self { additions: repeats.max().unwrap_or(0), ..graph })
    }

    /// At least the rounded additions that went into any one weight, from repeated edges.
    pub(crate) fn additions(&self) -> usize {
        self.additions
    }

    /// The weights.
    pub fn matrix(&self) -> &Csr {
        &self.matrix
    }

    /// The sum of each node's weights.
    pub fn degrees(&self) -> &[f64] {
        &self.degrees
    }

    /// The number of nodes, which is never 0.
    #[expect(clippy::len_without_is_empty)]
    pub fn len(&self) -> usize {
        self.degrees.len()
    }
}

fn check_weight((i, j, weight): (u32, u32, f64)) -> Result<()> {
    if weight >= 0.0 && weight.is_finite() {
        return Ok(());
    }
    Err(Error::input(format!(
        "the weight between nodes {i} and {j} (counting from 0) is {weight}, but must be finite \
         and at least 0; use a non-negative similarity"
    )))
}
