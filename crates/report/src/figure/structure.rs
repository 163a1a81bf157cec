//! A molecule in static SVG, with some of its atoms marked.

use levelset_core::element;
use serde::Serialize;

use super::palette::DISTINCT;

/// The size of the drawing area, as in the template.
const WIDTH: f64 = 400.0;
const HEIGHT: f64 = 300.0;
/// The most that one ångström takes, and the least at which every atom has room for a label.
const LARGEST_SCALE: f64 = 70.0;
const LABELLED_SCALE: f64 = 22.0;

/// One frame of a molecule. Atoms go by their place in `atoms`.
#[derive(Debug, Clone, Default)]
pub struct Structure {
    /// Each atom's atomic number, its label, and its position in ångström. The third axis is depth.
    pub atoms: Vec<(u8, String, [f64; 3])>,
    /// The bonded pairs.
    pub bonds: Vec<[usize; 2]>,
    /// Each name, with the chain of atoms to mark for it.
    pub marks: Vec<(String, Vec<usize>)>,
    /// How to read it.
    pub caption: String,
}

#[derive(Serialize)]
pub(super) struct Drawing<'a> {
    bonds: Vec<String>,
    marks: Vec<(&'a str, &'static str, String)>,
    atoms: Vec<Ball<'a>>,
    scale: f64,
    caption: &'a str,
}

#[derive(Serialize)]
struct Ball<'a> {
    at: [f64; 2],
    radius: f64,
    fill: &'static str,
    label: Option<&'a str>,
}

/// Pale, so that a label can stand on it.
fn fill(z: u8) -> &'static str {
    match element::symbol(z) {
        "H" => "#ffffff",
        "C" => "#cfd4db",
        "N" => "#a9c6f5",
        "O" => "#f5aaa4",
        "S" => "#f0e08a",
        "P" => "#f7c58f",
        "F" | "Cl" | "Br" | "I" => "#b4e3ae",
        _ => "#dcc0ea",
    }
}

impl Structure {
    pub(super) fn drawing(&self) -> Drawing<'_> {
        let ends = |axis: usize| {
            let along = || self.atoms.iter().map(|atom| atom.2[axis]);
            (along().fold(f64::INFINITY, f64::min), along().fold(f64::NEG_INFINITY, f64::max))
        };
        let ((left, right), (bottom, top)) = (ends(0), ends(1));
        let scale =
            (WIDTH / (right - left + 1.0)).min(HEIGHT / (top - bottom + 1.0)).min(LARGEST_SCALE);
        let place = |[x, y, _]: [f64; 3]| {
            let across = WIDTH / 2.0 + scale * (x - (left + right) / 2.0);
            [across, HEIGHT / 2.0 - scale * (y - (bottom + top) / 2.0)]
                .map(|at| (10.0 * at).round() / 10.0)
        };
        let line = |chain: &[usize]| {
            let places =
                chain.iter().filter_map(|&atom| self.atoms.get(atom)).map(|atom| place(atom.2));
            places.map(|[x, y]| format!("{x},{y} ")).collect::<String>()
        };
        let mut order: Vec<usize> = (0..self.atoms.len()).collect();
        order.sort_by(|&a, &b| self.atoms[a].2[2].total_cmp(&self.atoms[b].2[2]));
        let ball = |index: usize| {
            let (z, label, position) = &self.atoms[index];
            let is_marked = self.marks.iter().any(|(_, chain)| chain.contains(&index));
            Ball {
                at: place(*position),
                radius: (scale * if *z == 1 { 2.2 } else { 3.0 }).round() / 10.0,
                fill: fill(*z),
                label: (is_marked || scale >= LABELLED_SCALE).then_some(label.as_str()),
            }
        };
        let marks = self.marks.iter().zip(DISTINCT.into_iter().cycle());
        Drawing {
            bonds: self.bonds.iter().map(|bond| line(bond)).collect(),
            marks: marks
                .map(|((name, chain), colour)| (name.as_str(), colour, line(chain)))
                .collect(),
            atoms: order.into_iter().map(ball).collect(),
            scale,
            caption: &self.caption,
        }
    }
}
