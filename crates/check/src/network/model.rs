//! A graph as the matrix L that models are fitted to, and how well a clustering's model fits it.

use levelset_core::small::{add_scaled, eigh_descending};
use levelset_core::{Csr, Error, Matrix, Partition, Result};
use serde::{Deserialize, Serialize};

use crate::Relaxation;
use crate::losses::{Affinity, NormalizedCut};

/// The most clusters. A check holds several matrices of n × K numbers.
const MAX_CLUSTERS: usize = 1000;

/// What it means for a clustering to fit a graph. Y holds its orthonormal indicators, and B = YᵀLY.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum NetworkModel {
    /// The misfit is ‖L − YBYᵀ‖², in the Frobenius norm.
    BlockModel,
    /// The misfit is the spectral distance from L to the nearest symmetric matrix whose K leading
    /// eigenvectors span Y. It is at least ‖LY − YB‖₂, and equal to that where there is a guarantee.
    PreferenceFrame,
}

/// A graph with the kind of model that judges its clusterings.
#[derive(Debug, Clone)]
pub struct Network {
    graph: Affinity,
    model: NetworkModel,
    degree_corrected: bool,
    /// L over `scale`, which has no negative entry and a norm of at most 1.
    pub(super) matrix: Csr,
    /// A power of two.
    pub(super) scale: f64,
    pub(super) fingerprint: String,
}

/// A clustering's model, as computed and in the units of [`Network::matrix`].
pub(super) struct Fit {
    /// The one entry in each row of Y.
    pub(super) entries: Vec<f64>,
    pub(super) volumes: Vec<f64>,
    /// ‖B‖².
    pub(super) explained: f64,
    /// RᵀR for R = LY − YB, and its largest eigenvalue. Only a preference frame needs them.
    pub(super) leak: Option<(Matrix, f64)>,
    /// In the graph's own units.
    pub(super) misfit: f64,
}

impl Network {
    /// With L = D^(−½)·A·D^(−½). Distance is a share of the volume.
    ///
    /// # Errors
    /// Unless every degree is from 1e-100 to 1e100.
    pub fn degree_corrected(graph: Affinity, model: NetworkModel) -> Result<Self> {
        Self::of(graph, model, true)
    }

    /// With L = A. Distance is a share of the nodes.
    ///
    /// # Errors
    /// As [`degree_corrected`](Self::degree_corrected).
    pub fn plain(graph: Affinity, model: NetworkModel) -> Result<Self> {
        Self::of(graph, model, false)
    }

    fn of(graph: Affinity, model: NetworkModel, degree_corrected: bool) -> Result<Self> {
        let edges = NormalizedCut::new(graph.clone())?.fingerprint();
        let hash = edges.split_once(' ').map_or("", |(_, hash)| hash);
        let name = match model {
            NetworkModel::BlockModel => "block-model",
            NetworkModel::PreferenceFrame => "preference-frame",
        };
        let kind = if degree_corrected { "degree-corrected" } else { "plain" };
        let (mut scale, weights) = (1.0, graph.matrix().clone());
        let matrix = if degree_corrected {
            let roots: Vec<f64> = graph.degrees().iter().map(|degree| degree.sqrt()).collect();
            weights.map(|i, j, weight| weight / (roots[i] * roots[j]))
        } else {
            // The largest degree bounds the norm. Clearing a mantissa rounds down to a power of two.
            let largest = graph.degrees().iter().copied().fold(0.0, f64::max);
            scale = f64::from_bits((2.01 * largest).to_bits() & f64::INFINITY.to_bits());
            weights.map(|_, _, weight| weight / scale)
        };
        let fingerprint = format!("{kind} {name} {hash}");
        Ok(Self { graph, model, degree_corrected, matrix, scale, fingerprint })
    }

    /// The graph.
    pub fn graph(&self) -> &Affinity {
        &self.graph
    }

    /// L over [`scale`](Self::scale).
    #[doc(hidden)]
    pub fn matrix(&self) -> &Csr {
        &self.matrix
    }

    /// The power of two that brings the norm of L to at most 1.
    #[doc(hidden)]
    pub fn scale(&self) -> f64 {
        self.scale
    }

    /// The weight of each node in a distance, unless all count alike.
    pub fn weights(&self) -> Option<&[f64]> {
        self.degree_corrected.then(|| self.graph.degrees())
    }

    /// The misfit of a block model on `partition`, or ‖LY − YB‖₂ for a preference frame.
    ///
    /// # Errors
    /// If the labels do not match the nodes, or there are not from 2 to 1,000 clusters.
    pub fn misfit(&self, partition: &Partition) -> Result<f64> {
        Ok(self.fit(partition)?.misfit)
    }

    /// Fails unless a clustering of this graph into `k` clusters can be checked.
    #[doc(hidden)]
    pub fn check_clusters(&self, k: usize) -> Result<()> {
        let most = MAX_CLUSTERS.min(self.graph.len());
        if (2..=most).contains(&k) {
            return Ok(());
        }
        let expected = format!("at least 2, and at most {MAX_CLUSTERS} or the number of nodes");
        Err(Error::parameter("the number of clusters", k, expected))
    }

    /// It uses no backend, so a misfit has the same bits everywhere.
    pub(super) fn fit(&self, partition: &Partition) -> Result<Fit> {
        let (n, k) = (self.graph.len(), partition.n_clusters());
        if partition.len() != n {
            let count = partition.len();
            return Err(Error::input(format!(
                "there are {count} labels for {n} nodes; give one label for each"
            )));
        }
        self.check_clusters(k)?;
        let label = |i: usize| partition.labels()[i] as usize;
        let weight = |i: usize| self.weights().map_or(1.0, |weights| weights[i]);
        let mut volumes = vec![0.0; k];
        (0..n).for_each(|i| volumes[label(i)] += weight(i));
        let entries: Vec<f64> = (0..n).map(|i| (weight(i) / volumes[label(i)]).sqrt()).collect();
        let row_of_ly = |i: usize| {
            let (mut row, (others, values)) = (vec![0.0; k], self.matrix.row(i));
            for (&j, value) in others.iter().zip(values) {
                row[label(j as usize)] += value * entries[j as usize];
            }
            row
        };
        let mut b = vec![vec![0.0; k]; k];
        (0..n).for_each(|i| add_scaled(&mut b[label(i)], entries[i], &row_of_ly(i)));
        let squares = |row: &[f64]| row.iter().map(|value| value * value).sum::<f64>();
        let explained: f64 = b.iter().map(|row| squares(row)).sum();
        if self.model == NetworkModel::BlockModel {
            let total: f64 = (0..n).map(|i| squares(self.matrix.row(i).1)).sum();
            let misfit = (total - explained).max(0.0) * self.scale * self.scale;
            return Ok(Fit { entries, volumes, explained, leak: None, misfit });
        }
        let mut gram = vec![0.0; k * k];
        for i in 0..n {
            let mut row = row_of_ly(i);
            add_scaled(&mut row, -entries[i], &b[label(i)]);
            gram.chunks_mut(k).zip(&row).for_each(|(sums, &entry)| add_scaled(sums, entry, &row));
        }
        let mut values = vec![0.0; k];
        eigh_descending(&mut gram.clone(), &mut values);
        let largest = values[0].max(0.0);
        let leak = Some((Matrix::from_shape_fn((k, k), |(a, b)| gram[a * k + b]), largest));
        Ok(Fit { entries, volumes, explained, leak, misfit: largest.sqrt() * self.scale })
    }
}
