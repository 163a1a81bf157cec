//! What a witness is about. Each kind of guarantee has its own matrix A, and a new kind is a new variant.

use serde::{Deserialize, Serialize};

/// What a cluster's bound charges for splitting it.
pub const SPLIT_CHARGE: f64 = 0.5;

/// The matrix A whose product with a rival's X′ is bounded from below.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Target {
    /// X(C), which bounds the gap.
    Clustering,
    /// (1 + θ)·X_k − θ·I_k, which shows that cluster k survives.
    Cluster(usize),
    /// The sum of those over the clusters, weighted by their shares, which bounds ε at any gap.
    Overlap,
    /// 0, which bounds the optimal loss.
    Loss,
}

impl Target {
    /// Whether it makes sense for a clustering with this many `clusters`.
    pub(super) fn fits(self, clusters: usize) -> bool {
        match self {
            Self::Clustering | Self::Overlap | Self::Loss => true,
            Self::Cluster(k) => k < clusters,
        }
    }

    /// A's multiples of X_k and of I_k, which is all that the checks know of it. Their allowance for
    /// rounding takes the two magnitudes to sum to at most 2.
    pub fn on_cluster(self, k: usize, volumes: &[f64]) -> (f64, f64) {
        let charged = |share: f64| (share * (1.0 + SPLIT_CHARGE), -share * SPLIT_CHARGE);
        match self {
            Self::Clustering => (1.0, 0.0),
            Self::Cluster(cluster) if cluster == k => charged(1.0),
            Self::Overlap => charged(volumes[k] / volumes.iter().sum::<f64>()),
            Self::Cluster(_) | Self::Loss => (0.0, 0.0),
        }
    }
}
