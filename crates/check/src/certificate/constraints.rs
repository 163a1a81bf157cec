//! The families of linear inequalities that a dense witness can draw on.
//!
//! Each inequality ⟨G, X′⟩ ≥ 0 holds for the matrix X′ of every clustering. With multipliers λ ≥ 0, so
//! does ⟨B, X′⟩ ≥ 0 for B = Σ λG. A kind of cutting plane is a variant of [`Family`] and a field of `Keys`.

use levelset_core::Vector;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::triangles::{self, Triangle};
use super::witness::{decode, encode};

/// The multipliers of one family of inequalities.
#[derive(Debug, Clone, Serialize)]
#[serde(untagged)]
pub enum Family {
    /// X′ᵢⱼ ≥ 0. These are the rows of a lower triangle, with the diagonal. If empty, all are 0.
    #[serde(serialize_with = "encode")]
    Nonnegativity(Vec<f32>),
    /// Some of the inequalities on three items.
    #[serde(serialize_with = "triangles::encode")]
    Triangles(Vec<Triangle>),
}

/// Gives the columns and values of a family's terms in one row of B, up to and with the diagonal.
pub(super) type Terms<'a> = Box<dyn Fn(usize) -> Vec<(usize, f64)> + Sync + 'a>;

impl Family {
    /// Whether it has the shape for `n` items, and no multiplier is negative or NaN.
    pub(super) fn is_valid(&self, n: usize) -> bool {
        match self {
            Self::Nonnegativity(b) => {
                [0, n * (n + 1) / 2].contains(&b.len()) && b.iter().all(|&b| b >= 0.0)
            }
            Self::Triangles(triangles) => triangles.iter().all(|triangle| triangle.is_valid(n)),
        }
    }

    /// The most terms that it adds to one entry of B, and its terms.
    pub(super) fn terms(&self, roots: &Vector) -> (usize, Terms<'_>) {
        match self {
            Self::Nonnegativity(b) => {
                let row = |i: usize| b.get(i * (i + 1) / 2..(i + 1) * (i + 2) / 2).unwrap_or(&[]);
                (1, Box::new(move |i| row(i).iter().map(|&b| f64::from(b)).enumerate().collect()))
            }
            Self::Triangles(triangles) => {
                let rows = triangles::terms_by_row(triangles, roots);
                (rows.iter().map(Vec::len).max().unwrap_or(0), Box::new(move |i| rows[i].clone()))
            }
        }
    }
}

/// In a file each family is one key of its witness. Every version has `b`; later keys must be optional.
#[derive(Deserialize)]
struct Keys {
    #[serde(deserialize_with = "decode")]
    b: Vec<f32>,
    #[serde(default, deserialize_with = "triangles::decode")]
    triangles: Vec<Triangle>,
}

pub(super) fn serialize<S: Serializer>(families: &[Family], to: S) -> Result<S::Ok, S::Error> {
    to.collect_map(families.iter().map(|family| match family {
        Family::Nonnegativity(_) => ("b", family),
        Family::Triangles(_) => ("triangles", family),
    }))
}

pub(super) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<Family>, D::Error> {
    let Keys { b, triangles } = Keys::deserialize(from)?;
    let triangles = (!triangles.is_empty()).then_some(Family::Triangles(triangles));
    Ok([Family::Nonnegativity(b)].into_iter().chain(triangles).collect())
}
