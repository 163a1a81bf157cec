//! Numbers as the smallest of a browser's typed arrays that holds them.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Serialize;

/// Single precision must keep each number to this share of its size, and of the range of all.
const OF_SIZE: f64 = 1e-6;
const OF_RANGE: f64 = 1e-5;

#[derive(Serialize)]
pub(super) struct Packed {
    kind: &'static str,
    bytes: String,
}

/// The least and the most of the finite `values`, or zeros.
pub(super) fn ends(values: &[f64]) -> [f64; 2] {
    let finite = || values.iter().copied().filter(|value| value.is_finite());
    [f64::min, f64::max].map(|pick| finite().reduce(pick).unwrap_or(0.0))
}

fn bytes<const N: usize>(values: &[f64], each: impl Fn(f64) -> [u8; N]) -> String {
    BASE64_STANDARD.encode(Vec::from_iter(values.iter().map(|&value| each(value))).as_flattened())
}

impl Packed {
    /// Whole numbers, which may be names, are kept exactly.
    pub(super) fn of(values: &[f64]) -> Self {
        let [low, high] = ends(values);
        let finite = || values.iter().filter(|value| value.is_finite());
        let are_whole = finite().all(|value| value.fract() == 0.0);
        let are_counts = are_whole && low >= 0.0 && finite().count() == values.len();
        let suits_single = |&value: &f64| {
            let allowed = (OF_SIZE * value.abs()).min(OF_RANGE * (high - low));
            (f64::from(value as f32) - value).abs() <= if are_whole { 0.0 } else { allowed }
        };
        let counts_up_to = |most: u32| are_counts && high <= f64::from(most);
        let (kind, bytes) = if counts_up_to(u8::MAX.into()) {
            ("Uint8", bytes(values, |value| [value as u8]))
        } else if counts_up_to(u16::MAX.into()) {
            ("Uint16", bytes(values, |value| (value as u16).to_le_bytes()))
        } else if counts_up_to(u32::MAX) {
            ("Uint32", bytes(values, |value| (value as u32).to_le_bytes()))
        } else if finite().all(suits_single) {
            ("Float32", bytes(values, |value| (value as f32).to_le_bytes()))
        } else {
            ("Float64", bytes(values, f64::to_le_bytes))
        };
        Self { kind, bytes }
    }

    pub(super) fn of_indices(indices: impl IntoIterator<Item = usize>) -> Self {
        Self::of(&Vec::from_iter(indices.into_iter().map(|index| index as f64)))
    }

    /// Its bytes on the page.
    pub(super) fn size(&self) -> usize {
        self.bytes.len()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_smallest_array_that_blurs_nothing_is_taken() {
        for (values, kind) in [
            ([0.0, 255.0], "Uint8"),
            ([0.0, 256.0], "Uint16"),
            ([0.0, 65_536.0], "Uint32"),
            ([-1.0, 3.0], "Float32"),
            ([0.1, 1e30], "Float32"),
            ([f64::NAN, 3.0], "Float32"),
            ([f64::NAN, 16_777_217.0], "Float64"),
            ([1e8 + 0.1, 1e8 + 0.2], "Float64"),
            ([1e-60, 0.5], "Float64"),
            ([0.5, 1e60], "Float64"),
        ] {
            assert_eq!(Packed::of(&values).kind, kind, "{values:?}");
        }
        assert_eq!(BASE64_STANDARD.decode(Packed::of(&[1.0, 258.0]).bytes).unwrap(), [1, 0, 2, 1]);
    }
}
