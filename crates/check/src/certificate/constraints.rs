//! The families of linear inequalities that a dense witness can draw on.
//!
//! Each inequality ⟨G, X′⟩ ≥ 0 holds for the matrix X′ of every clustering. With multipliers λ ≥ 0, so
//! does ⟨B, X′⟩ ≥ 0 for B = Σ λG. A kind of cutting plane is a variant of [`Family`] and a field of `Keys`.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::witness::{decode, encode};

/// The multipliers of one family of inequalities.
#[derive(Debug, Clone, Serialize)]
#[serde(untagged)]
pub enum Family {
    /// X′ᵢⱼ ≥ 0. These are the rows of a lower triangle, with the diagonal. If empty, all are 0.
    #[serde(serialize_with = "encode")]
    Nonnegativity(Vec<f32>),
}

/// An entry of B.
#[derive(Clone, Copy, Default)]
pub(super) struct Entry {
    pub(super) value: f64,
    /// The sum of its terms' magnitudes, on which its rounding depends.
    pub(super) magnitude: f64,
}

impl Family {
    /// Whether it has the shape for `n` items, and no multiplier is negative or NaN.
    pub(super) fn is_valid(&self, n: usize) -> bool {
        match self {
            Self::Nonnegativity(b) => {
                [0, n * (n + 1) / 2].contains(&b.len()) && b.iter().all(|&b| b >= 0.0)
            }
        }
    }

    /// The most terms that it adds to one entry of B.
    pub(super) fn terms(&self) -> usize {
        match self {
            Self::Nonnegativity(_) => 1,
        }
    }

    /// Adds its part of row `i` of the symmetric B, up to and with the diagonal.
    pub(super) fn add_row(&self, i: usize, row: &mut [Entry]) {
        match self {
            Self::Nonnegativity(b) => {
                let multipliers = b.get(i * (i + 1) / 2..(i + 1) * (i + 2) / 2).unwrap_or_default();
                for (entry, &multiplier) in row.iter_mut().zip(multipliers) {
                    entry.value += f64::from(multiplier);
                    entry.magnitude += f64::from(multiplier);
                }
            }
        }
    }
}

/// In a file each family is one key of its witness. Every version has `b`; later keys must be optional.
#[derive(Deserialize)]
struct Keys {
    #[serde(deserialize_with = "decode")]
    b: Vec<f32>,
}

pub(super) fn serialize<S: Serializer>(families: &[Family], to: S) -> Result<S::Ok, S::Error> {
    to.collect_map(families.iter().map(|family| match family {
        Family::Nonnegativity(_) => ("b", family),
    }))
}

pub(super) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<Family>, D::Error> {
    let Keys { b } = Keys::deserialize(from)?;
    Ok(vec![Family::Nonnegativity(b)])
}
