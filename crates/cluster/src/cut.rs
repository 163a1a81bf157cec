//! The descent of the Normalized Cut by single moves.

use levelset_check::losses::{cuts_and_volumes, links};
use levelset_core::{Context, Result, Stop};

use crate::Affinity;
use crate::kmeans::least_but;

/// The cut and the volume of each cluster, kept up to date as nodes move.
#[derive(Debug, Clone)]
pub struct Cuts {
    cuts: Vec<f64>,
    volumes: Vec<f64>,
    sizes: Vec<usize>,
}

impl Cuts {
    /// `labels` must leave none of the `k` clusters empty.
    pub(crate) fn of(graph: &Affinity, labels: &[u32], k: usize) -> Self {
        let (cuts, volumes) = cuts_and_volumes(graph, labels, k);
        let mut sizes = vec![0; k];
        labels.iter().for_each(|&label| sizes[label as usize] += 1);
        Self { cuts, volumes, sizes }
    }

    pub(crate) fn loss(&self) -> f64 {
        self.cuts.iter().zip(&self.volumes).map(|(cut, volume)| cut / volume).sum()
    }

    /// See [`Landscape::changes`](crate::landscape::Landscape::changes).
    pub(crate) fn changes(&self, graph: &Affinity, labels: &[u32], node: usize, out: &mut [f64]) {
        let (own, degree) = (labels[node] as usize, graph.degrees()[node]);
        // What stays behind must have a volume that rounding spares.
        if self.sizes[own] == 1 || self.volumes[own] <= degree * (1.0 + 1e-9) {
            return out.fill(f64::INFINITY);
        }
        out.fill(0.0);
        links(graph, node).for_each(|(other, weight)| out[labels[other] as usize] += weight);
        let linked: f64 = out.iter().sum();
        // (c + δ)/(v + d) − c/v = (δ − d·c/v)/(v + d), which does not subtract like quantities.
        let change = |cluster: usize, cut: f64, volume: f64| {
            let before = self.volumes[cluster];
            (cut - volume * (self.cuts[cluster] / before)) / (before + volume)
        };
        let leaving = change(own, 2.0 * out[own] - linked, -degree);
        for (cluster, link) in out.iter_mut().enumerate() {
            *link = leaving + change(cluster, linked - 2.0 * *link, degree);
        }
        out[own] = f64::INFINITY;
    }

    pub(crate) fn shift(&mut self, graph: &Affinity, labels: &mut [u32], node: usize, to: usize) {
        let (from, degree) = (labels[node] as usize, graph.degrees()[node]);
        for (other, weight) in links(graph, node) {
            self.cuts[from] += if labels[other] as usize == from { weight } else { -weight };
            self.cuts[to] += if labels[other] as usize == to { -weight } else { weight };
        }
        self.volumes[from] -= degree;
        self.volumes[to] += degree;
        self.sizes[from] -= 1;
        self.sizes[to] += 1;
        labels[node] = to as u32;
    }
}

/// Moves single nodes for as long as that lowers the loss. Returns the loss reached.
pub(crate) fn polish(
    graph: &Affinity,
    labels: &mut [u32],
    k: usize,
    max_passes: usize,
    cx: &Context,
) -> Result<(f64, Stop)> {
    let mut changes = vec![0.0; k];
    let mut sums = Cuts::of(graph, labels, k);
    for _ in 0..max_passes {
        cx.check_cancelled()?;
        let before = sums.loss();
        let rounding = 16.0 * f64::EPSILON * before;
        for node in 0..labels.len() {
            sums.changes(graph, labels, node, &mut changes);
            let (to, change) = least_but(&changes, k);
            if change < -rounding {
                sums.shift(graph, labels, node, to);
            }
        }
        sums = Cuts::of(graph, labels, k);
        if sums.loss() >= before {
            return Ok((sums.loss(), Stop::Converged));
        }
    }
    Ok((sums.loss(), Stop::IterationLimit))
}
