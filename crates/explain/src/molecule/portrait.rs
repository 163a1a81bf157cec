//! A view of one frame in which few atoms hide each other.

use levelset_core::Seed;
use levelset_core::small::eigh_descending;

use super::geometry::{Point, atom, cross, dot, length, scaled, sum};

/// The views that are tried, for up to this many atoms.
const VIEWS: usize = 200;
const MOST_ATOMS: usize = 150;
/// Between separate molecules, in ångström.
const GAP: f64 = 2.0;

/// A right-handed frame that looks along `depth`, with the widest direction across.
fn view_along(depth: Point, points: &[Point]) -> Vec<Point> {
    let depth = scaled(depth, length(depth).recip());
    let flat: Vec<Point> = points.iter().map(|&at| sum(at, -dot(at, depth), depth)).collect();
    let across = axes_of_inertia(&flat)[0];
    points
        .iter()
        .map(|&at| [across, cross(depth, across), depth].map(|axis| dot(axis, at)))
        .collect()
}

/// The axes of inertia of atoms of equal mass, the one of greatest extent first.
fn axes_of_inertia(centred: &[Point]) -> [Point; 3] {
    let row = |axis: usize| centred.iter().fold([0.0; 3], |row, &at| sum(row, at[axis], at));
    let mut moments = [0, 1, 2].map(row);
    eigh_descending(moments.as_flattened_mut(), &mut [0.0; 3]);
    moments
}

fn crowding(view: &[Point]) -> f64 {
    let pairs = (0..view.len()).flat_map(|a| (0..a).map(move |b| sum(view[a], -1.0, view[b])));
    pairs.map(|[x, y, _]| (0.01 + x * x + y * y).powi(-2)).sum()
}

/// Each of `groups` is centred in `frame`.
pub(super) fn portrait(frame: &[f64], groups: &[Vec<usize>]) -> Vec<Point> {
    let (mut placed, mut left) = (vec![[0.0; 3]; frame.len() / 3], 0.0);
    let mut random = Seed::default().random();
    for group in groups {
        let points: Vec<Point> = group.iter().map(|&place| atom(frame, place)).collect();
        let mut best = view_along(axes_of_inertia(&points)[2], &points);
        for _ in (0..VIEWS).filter(|_| placed.len() <= MOST_ATOMS) {
            let view = view_along([(); 3].map(|()| random.normal()), &points);
            if crowding(&view) < crowding(&best) {
                best = view;
            }
        }
        let shift = left - best.iter().fold(0.0, |least: f64, at| least.min(at[0]));
        for (&place, [x, y, z]) in group.iter().zip(best) {
            placed[place] = [x + shift, y, z];
            left = f64::max(left, x + shift + GAP);
        }
    }
    placed
}
