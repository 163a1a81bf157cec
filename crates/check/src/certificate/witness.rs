//! The numbers that a proof consists of. Any values are safe: poor ones prove less.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use levelset_core::Matrix;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Family, Target};

/// A multiplier v ≥ 0 for the loss, and a B with ⟨B, X′⟩ ≥ 0 for every rival, giving M = A + vL − B.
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
    /// Any B that the constraint families can make.
    Dense(Dense),
    /// For clusters of points that are far apart, where v is all that is needed.
    Separation,
    /// For a Normalized Cut: its graph's leading eigenvectors, and a bound on the other eigenvalues.
    Eigengap(crate::network::Witness),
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
    /// B is the sum of their matrices. Nonnegativity comes first, even if it has no multipliers.
    #[serde(flatten, with = "super::constraints")]
    pub families: Vec<Family>,
}

/// As little-endian single-precision numbers, in base64.
pub(super) fn encode<S: Serializer>(values: &[f32], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(
        &STANDARD.encode(values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<u8>>()),
    )
}

pub(super) fn decode<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<f32>, D::Error> {
    let bytes =
        STANDARD.decode(String::deserialize(deserializer)?).map_err(serde::de::Error::custom)?;
    Ok(bytes.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect())
}
