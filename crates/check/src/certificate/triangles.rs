//! Triangle inequalities: if j and k each share a cluster with i, they share it with each other.
//!
//! The entry X′ᵢⱼ/(sᵢsⱼ) is 1/W within a cluster of weight W, and 0 elsewhere. So with rⱼ = sᵢ/sⱼ,
//!
//! ⟨G, X′⟩ = X′ᵢᵢ + rⱼrₖ·X′ⱼₖ − rⱼ·X′ᵢⱼ − rₖ·X′ᵢₖ ≥ 0.
//!
//! If both j and k are with i, the four terms are equal. Otherwise at most one is subtracted.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use levelset_core::Vector;
use serde::{Deserialize, Deserializer, Serializer};

/// One inequality, and its multiplier.
#[derive(Debug, Clone, Copy)]
pub struct Triangle {
    /// i, j and k.
    pub items: [u16; 3],
    /// λ.
    pub multiplier: f32,
}

impl Triangle {
    /// Whether it names three different items of `n`, and λ is neither negative nor NaN.
    pub(super) fn is_valid(&self, n: usize) -> bool {
        let [i, j, k] = self.items.map(usize::from);
        i.max(j).max(k) < n && i != j && i != k && j != k && self.multiplier >= 0.0
    }

    /// The row, column and value of each entry of the symmetric G, on or below its diagonal.
    pub fn entries(&self, roots: &Vector) -> [(usize, usize, f64); 4] {
        let [i, j, k] = self.items.map(usize::from);
        let (rj, rk) = (roots[i] / roots[j], roots[i] / roots[k]);
        [(i, i, 1.0), (j, k, rj * rk / 2.0), (i, j, -rj / 2.0), (i, k, -rk / 2.0)]
            .map(|(a, b, value)| (a.max(b), a.min(b), value))
    }
}

/// For each row of Σ λG, the columns and values of its terms.
pub(super) fn terms_by_row(triangles: &[Triangle], roots: &Vector) -> Vec<Vec<(usize, f64)>> {
    let mut rows = vec![Vec::new(); roots.len()];
    for triangle in triangles {
        for (row, column, value) in triangle.entries(roots) {
            rows[row].push((column, f64::from(triangle.multiplier) * value));
        }
    }
    rows
}

/// Ten little-endian bytes each, in base64: i, j and k, then λ in single precision.
pub(super) fn encode<S: Serializer>(triangles: &[Triangle], to: S) -> Result<S::Ok, S::Error> {
    let bytes = triangles.iter().flat_map(|triangle| {
        let items = triangle.items.into_iter().flat_map(u16::to_le_bytes);
        items.chain(triangle.multiplier.to_le_bytes())
    });
    to.serialize_str(&STANDARD.encode(bytes.collect::<Vec<u8>>()))
}

pub(super) fn decode<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<Triangle>, D::Error> {
    let bytes = STANDARD.decode(String::deserialize(from)?).map_err(serde::de::Error::custom)?;
    let triangle = |bytes: &[u8; 10]| Triangle {
        items: [0, 2, 4].map(|at| u16::from_le_bytes([bytes[at], bytes[at + 1]])),
        multiplier: f32::from_le_bytes([bytes[6], bytes[7], bytes[8], bytes[9]]),
    };
    Ok(bytes.as_chunks().0.iter().map(triangle).collect())
}
