//! Whether a factor's values are in the right order.
//!
//! The views agree on any reordering of separate stretches of a factor, and nearly so on a cut
//! through a thin one. The outputs tell the orders apart: along the true one they trace a smooth
//! path, and along another they turn back.

use levelset_core::small::dot;
use levelset_core::{Vector, View};
use ndarray::Axis;

use crate::kind::FactorKind;

/// The path runs through the means of so many equal shares of the rows.
const BINS: usize = 24;
/// A bend is measured between chords of at least this share of the path's spread, and this many
/// standard errors.
const CHORD: (f64, f64) = (0.5, 8.0);

/// The sharpest turn, in degrees, that the `shared` part of the outputs takes along the
/// coordinates `t` of a factor of this `kind`.
pub(super) fn sharpest_bend(kind: FactorKind, t: View, shared: View) -> f64 {
    let place = kind.places(t);
    let mut order: Vec<usize> = (0..t.nrows()).collect();
    order.sort_by(|&a, &b| place[a].total_cmp(&place[b]));
    let mean = |rows: &[usize]| shared.select(Axis(0), rows).sum_axis(Axis(0)) / rows.len() as f64;
    let bin = |bin: usize| mean(&order[bin * order.len() / BINS..(bin + 1) * order.len() / BINS]);
    let (path, centre): (Vec<Vector>, _) = ((0..BINS).map(bin).collect(), mean(&order));
    let squared_spread =
        path.iter().map(|at| (at - &centre).pow2().sum()).sum::<f64>() / BINS as f64;
    let within = (&shared - &centre).pow2().sum() / t.nrows() as f64 - squared_spread;
    let squared_error = 2.0 * within * BINS as f64 / t.nrows() as f64;
    let least = (CHORD.0.powi(2) * squared_spread).max(CHORD.1.powi(2) * squared_error);

    // The unit vector from `at` to the first point far enough away in one direction.
    let chord = |at: usize, sense: isize| {
        let places = (1..BINS as isize).map(|steps| at as isize + sense * steps);
        let places =
            places.take_while(|place| kind.is_closed() || (0..BINS as isize).contains(place));
        let chords =
            places.map(|place| &path[place.rem_euclid(BINS as isize) as usize] - &path[at]);
        let mut chords = chords.map(|chord| (chord.pow2().sum(), chord));
        let (square, chord) = chords.find(|(square, _)| *square > least)?;
        Some((chord / square.sqrt()).to_vec())
    };
    let cosines = (0..BINS).filter_map(|at| Some(-dot(&chord(at, -1)?, &chord(at, 1)?)));
    cosines.fold(1.0, f64::min).max(-1.0).acos().to_degrees()
}
