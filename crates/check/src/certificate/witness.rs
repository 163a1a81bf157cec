//! The numbers that a proof consists of. Any values are safe: poor ones prove less.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use levelset_core::Matrix;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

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
    /// 0, which bounds the optimal loss.
    Loss,
}

impl Target {
    /// A's multiples of X_k and of I_k.
    pub fn on_cluster(self, k: usize) -> (f64, f64) {
        match self {
            Self::Clustering => (1.0, 0.0),
            Self::Cluster(own) if own == k => (1.0 + SPLIT_CHARGE, -SPLIT_CHARGE),
            _ => (0.0, 0.0),
        }
    }
}

/// Multipliers v ≥ 0 for the loss and B ≥ 0 for the entries of X′, giving M = A + vL − B.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Witness {
    /// A.
    pub target: Target,
    /// The multiplier of the loss.
    pub v: f64,
    /// B, and what else the proof needs.
    pub form: Form,
}

/// The ways to give B and to bound ⟨M, X′⟩.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Form {
    /// For i in cluster a and j in b, B_ij = u_ib·u_ja with u_ib = max(0, w_ab·[1, x_i]). The rows are
    /// the w_ab, by a and then by b ≠ a. Without rows, B = 0.
    Affine {
        /// The w_ab.
        planes: Matrix,
    },
    /// Any B, entry by entry.
    Dense(Dense),
    /// For the space X̃: the rows of a factor F.
    CoMembership(#[serde(serialize_with = "encode", deserialize_with = "decode")] Vec<f32>),
    /// For the space Z, where v is all that is needed.
    Indicator,
}

/// Any B, with a proof that M − τI + FFᵀ − syᵀ − ysᵀ is positive semidefinite.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Dense {
    /// τ, the multiplier of the trace.
    pub tau: f64,
    /// F, with one row for each item.
    pub f: Matrix,
    /// y, the multipliers of X′s = s.
    pub y: Vec<f64>,
    /// The rows of B's lower triangle, with the diagonal. If empty, B = 0.
    #[serde(serialize_with = "encode", deserialize_with = "decode")]
    pub b: Vec<f32>,
}

/// As little-endian single-precision numbers, in base64.
fn encode<S: Serializer>(values: &[f32], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(
        &STANDARD.encode(values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<u8>>()),
    )
}

fn decode<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<f32>, D::Error> {
    let bytes =
        STANDARD.decode(String::deserialize(deserializer)?).map_err(serde::de::Error::custom)?;
    Ok(bytes.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect())
}
