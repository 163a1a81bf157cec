//! Colours that stay apart for readers who lack any one kind of cone.

pub(super) const GREY: &str = "#d3d6db";
/// Six of Okabe and Ito's colours, and two of Tol's.
pub(super) const DISTINCT: [&str; 8] =
    ["#0072b2", "#e69f00", "#009e73", "#882255", "#56b4e9", "#d55e00", "#332288", "#cc79a7"];
/// Viridis.
pub(super) const RISING: [&str; 11] = [
    "#440154", "#482475", "#414487", "#355f8d", "#2a788e", "#21918c", "#22a884", "#44bf70",
    "#7ad151", "#bddf26", "#fde725",
];
/// A circle in lightness and in blue against yellow, which needs no sense of red against green.
pub(super) const CYCLIC: [&str; 9] = [
    "#404040", "#2d5384", "#4783cd", "#95b4ec", "#c9c9c9", "#dcaa7b", "#b17434", "#714920",
    "#404040",
];
/// Each time that the colours start again, the shape changes.
pub(super) const SHAPES: [char; 5] = ['●', '▲', '■', '◆', '▼'];

/// The colour of the group or line with this index.
pub(crate) fn colour(index: usize) -> &'static str {
    DISTINCT[index % DISTINCT.len()]
}

/// The shape of the points of the group with this index.
pub(crate) fn shape(index: usize) -> char {
    SHAPES[index / DISTINCT.len() % SHAPES.len()]
}

#[cfg(test)]
mod tests {
    use ndarray::{Array1, arr1, arr2};

    use super::*;

    /// Normal sight, then protanopia, deuteranopia and tritanopia in linear RGB (Machado, Oliveira and Fernandes, 2009).
    const SIGHTS: [[[f64; 3]; 3]; 4] = [
        [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]],
        [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
        [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
        [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
    ];
    /// From linear RGB to XYZ, as shares of white.
    const XYZ: [[f64; 3]; 3] =
        [[0.434, 0.376, 0.190], [0.213, 0.715, 0.072], [0.018, 0.109, 0.873]];

    fn lab(colour: &str, sight: &[[f64; 3]; 3]) -> Array1<f64> {
        let linear = [1, 3, 5].map(|at| {
            let share = f64::from(u8::from_str_radix(&colour[at..at + 2], 16).unwrap()) / 255.0;
            if share < 0.04045 { share / 12.92 } else { ((share + 0.055) / 1.055).powf(2.4) }
        });
        let seen = arr2(sight).dot(&arr1(&linear)).mapv(|share| share.clamp(0.0, 1.0));
        let f = arr2(&XYZ).dot(&seen).mapv(f64::cbrt);
        arr1(&[116.0 * f[1] - 16.0, 500.0 * (f[0] - f[1]), 200.0 * (f[1] - f[2])])
    }

    /// The least CIE76 difference between two of the `colours`, under any sight.
    fn least_difference(colours: &[&str]) -> f64 {
        let pairs = (1..colours.len()).flat_map(|a| (0..a).map(move |b| (colours[a], colours[b])));
        let apart =
            |(a, b)| SIGHTS.map(|sight| (lab(a, &sight) - lab(b, &sight)).pow2().sum().sqrt());
        pairs.flat_map(apart).fold(f64::INFINITY, f64::min)
    }

    #[test]
    fn colours_differ_for_colour_blind_readers() {
        assert!(least_difference(&[&DISTINCT[..], &[GREY]].concat()) > 15.0);
        assert!(least_difference(&CYCLIC[1..]) > 15.0);
        assert!(least_difference(&["#2ca02c", "#e8790c"]) < 15.0, "green and orange are confused");
        for sight in &SIGHTS {
            assert!(RISING.is_sorted_by(|a, b| lab(a, sight)[0] < lab(b, sight)[0]));
        }
    }
}
