//! The Normalized Cut: its value, and its form as a [`Relaxation`].

use levelset_core::{
    Context, Error, LinearOperator, Matrix, Partition, Result, Vector, View, ViewMut,
};
use ndarray::Axis;

use super::{Affinity, check_labels};
use crate::Relaxation;
use crate::fingerprint::fingerprint;
use crate::rounding::gamma;

/// Σₖ cutₖ / volₖ, where cutₖ is the weight that leaves cluster k and volₖ the sum of its degrees.
///
/// # Errors
/// If the labels do not match the nodes.
pub fn normalized_cut(graph: &Affinity, partition: &Partition) -> Result<f64> {
    check_labels(partition, graph.len(), "nodes")?;
    let (cuts, volumes) = cuts_and_volumes(graph, partition.labels(), partition.n_clusters());
    Ok(cuts.iter().zip(&volumes).map(|(cut, volume)| cut / volume).sum())
}

/// cutₖ and volₖ for each of `k` clusters, given a label below `k` for every node.
pub fn cuts_and_volumes(graph: &Affinity, labels: &[u32], k: usize) -> (Vec<f64>, Vec<f64>) {
    let (mut cuts, mut volumes) = (vec![0.0; k], vec![0.0; k]);
    for (node, &label) in labels.iter().enumerate() {
        let leaving = links(graph, node).filter(|&(other, _)| labels[other] != label);
        cuts[label as usize] += leaving.map(|(_, weight)| weight).sum::<f64>();
        volumes[label as usize] += graph.degrees()[node];
    }
    (cuts, volumes)
}

/// The other ends and the weights of a node's edges, without its self-loop.
#[inline]
pub fn links(graph: &Affinity, node: usize) -> impl Iterator<Item = (usize, f64)> {
    let (others, weights) = graph.matrix().row(node);
    let edges = others.iter().zip(weights).map(|(&other, &weight)| (other as usize, weight));
    edges.filter(move |&(other, _)| other != node)
}

/// The Normalized Cut of a graph: the sum over clusters of the weight leaving, over the cluster's
/// volume. Distance is a share of volume.
#[derive(Debug, Clone)]
pub struct NormalizedCut {
    graph: Affinity,
    roots: Vector,
}

impl NormalizedCut {
    /// The loss on `graph`.
    pub fn new(graph: Affinity) -> Result<Self> {
        if let Some(node) =
            graph.degrees().iter().position(|degree| !(1e-100..=1e100).contains(degree))
        {
            let name = format!("the degree of node {node}");
            return Err(Error::parameter(
                name,
                graph.degrees()[node],
                "from 1e-100 to 1e100; rescale the weights",
            ));
        }
        Ok(Self { roots: graph.degrees().iter().map(|degree| degree.sqrt()).collect(), graph })
    }

    /// The graph.
    pub fn graph(&self) -> &Affinity {
        &self.graph
    }
}

impl Relaxation for NormalizedCut {
    fn size(&self) -> usize {
        self.graph.len()
    }

    fn fingerprint(&self) -> String {
        let entries = (0..self.size()).flat_map(|i| {
            let (columns, weights) = self.graph.matrix().row(i);
            columns
                .iter()
                .zip(weights)
                .flat_map(move |(&j, &weight)| [i as f64, f64::from(j), weight])
        });
        fingerprint(&format!("normalized-cut {}", self.size()), entries)
    }

    fn loss(&self, partition: &Partition) -> Result<f64> {
        normalized_cut(&self.graph, partition)
    }

    /// L = I − D^(−½)·S·D^(−½).
    fn fill(&self, first_row: usize, mut out: ViewMut, _: &Context) -> Result<()> {
        let width = out.ncols();
        for (i, mut row) in (first_row..).zip(out.rows_mut()) {
            row.fill(0.0);
            row.get_mut(i).into_iter().for_each(|diagonal| *diagonal = 1.0);
            let (columns, weights) = self.graph.matrix().row(i);
            for (&j, weight) in columns.iter().zip(weights).filter(|(j, _)| (**j as usize) < width)
            {
                row[j as usize] -= weight / (self.roots[i] * self.roots[j as usize]);
            }
        }
        Ok(())
    }

    fn error(&self) -> f64 {
        // Both terms have norm at most √n, and a degree is a sum of at most n weights, each itself a sum.
        2.0 * gamma(self.size() + 8 + self.graph.additions()) * (self.size() as f64).sqrt()
    }

    fn weights(&self) -> Option<&[f64]> {
        Some(self.graph.degrees())
    }

    fn cut_graph(&self) -> Option<&Affinity> {
        Some(&self.graph)
    }

    fn apply(&self, x: View, cx: &Context) -> Result<Matrix> {
        let roots = self.roots.view().insert_axis(Axis(1));
        let mut spread = Matrix::zeros(x.dim());
        self.graph.matrix().apply((&x / &roots).view(), spread.view_mut(), cx)?;
        Ok(&x - &(spread / roots))
    }
}
