//! Tables that describe pairs of things, and not points.

use std::collections::{HashMap, HashSet};

use levelset_core::{Csr, Error, Message, Result, Setting, message};
use ndarray::ArrayView2;

use super::column::LEAST_ROWS;
use crate::TextColumn;
use crate::names::{SOURCES, TARGETS};
use crate::precision::Real;

/// A list of edges has two ends, and perhaps a weight and a time.
const MOST_EDGE_COLUMNS: usize = 4;
/// A smaller matrix of points may be symmetric by design.
const LEAST_MATRIX: usize = 8;

/// Fails if the table is a list of edges, or a matrix of distances or weights.
pub(super) fn refuse<T: Real>(
    x: ArrayView2<T>,
    names: Option<&[String]>,
    identifiers: &[TextColumn],
) -> Result<()> {
    if x.ncols() > MOST_EDGE_COLUMNS || !(names_ends(names, identifiers) || joins_nodes(x)) {
        return refuse_matrix(x);
    }
    Err(unless_points(message![
        "it looks like a list of edges, whose nodes are no coordinates; for certify or flow, add ",
        Setting::new("graph")
    ]))
}

/// Fails if it is a matrix of distances or weights.
pub(super) fn refuse_matrix<T: Real>(x: ArrayView2<T>) -> Result<()> {
    if is_matrix_of_pairs(x) { Err(matrix_of_pairs()) } else { Ok(()) }
}

/// The same for a sparse one.
pub(crate) fn refuse_sparse_graph(x: &Csr) -> Result<()> {
    let n = x.shape().0;
    let is_mirrored =
        |i: usize| x.entries(i).all(|(j, value)| agree(value, x.get(j, i).unwrap_or(0.0)));
    if n >= LEAST_MATRIX && x.shape().1 == n && x.nnz() > n && (0..n).all(is_mirrored) {
        return Err(matrix_of_pairs());
    }
    Ok(())
}

fn matrix_of_pairs() -> Error {
    unless_points(message![
        "it is square and symmetric, like a matrix of distances or weights; embed distances with ",
        Setting::new("metric").at("precomputed"),
        ", and certify weights as edges with ",
        Setting::new("graph")
    ])
}

fn unless_points(fault: Message) -> Error {
    let cure =
        message![". If the rows are points, name the features with ", Setting::new("columns")];
    Error::input(message![fault, cure.offered()])
}

fn agree(a: f64, b: f64) -> bool {
    (a - b).abs() <= 1e-6 * a.abs().max(b.abs()).max(1.0)
}

fn names_ends(names: Option<&[String]>, identifiers: &[TextColumn]) -> bool {
    let has_both = |names: Vec<&String>| {
        let has = |wanted: &&str| names.iter().any(|name| name.eq_ignore_ascii_case(wanted));
        SOURCES.iter().any(has) && TARGETS.iter().any(has)
    };
    has_both(names.unwrap_or_default().iter().collect())
        || has_both(identifiers.iter().map(|own| &own.name).collect())
}

/// Whether the first two columns use nearly all the whole numbers from 0 or 1, in pairs that never
/// repeat and never have equal ends, where coordinates would have some.
fn joins_nodes<T: Real>(x: ArrayView2<T>) -> bool {
    if x.ncols() < 2 || x.nrows() < LEAST_ROWS {
        return false;
    }
    let (mut pairs, mut uses) = (HashSet::new(), HashMap::<u64, [f64; 2]>::new());
    for row in x.rows() {
        let ends: [f64; 2] = [row[0].into(), row[1].into()];
        let are_nodes =
            ends.iter().all(|end| end.fract() == 0.0 && *end >= 0.0) && ends[0] != ends[1];
        if !are_nodes || !pairs.insert(ends.map(|end| end as u64)) {
            return false;
        }
        (0..2).for_each(|side| uses.entry(ends[side] as u64).or_default()[side] += 1.0);
    }
    let last = uses.keys().max().map_or(0.0, |&node| node as f64);
    let ties_by_chance = uses.values().map(|[from, to]| from * to).sum::<f64>() / x.nrows() as f64;
    let on_both_sides = uses.values().filter(|[from, to]| from * to > 0.0).count();
    let is_one_way = pairs.iter().all(|[a, b]| a < b) || pairs.iter().all(|[a, b]| a > b);
    uses.len() as f64 >= 0.9 * last
        && (ties_by_chance >= 3.0 || (is_one_way && 3 * on_both_sides >= uses.len()))
}

fn is_matrix_of_pairs<T: Real>(x: ArrayView2<T>) -> bool {
    let n = x.nrows();
    let agree = |a: [usize; 2], b: [usize; 2]| agree(x[a].into(), x[b].into());
    // One-hot rows are symmetric too, and have one value off the diagonal.
    n >= LEAST_MATRIX
        && x.ncols() == n
        && (0..n).all(|i| agree([i, i], [0, 0]) && (0..i).all(|j| agree([i, j], [j, i])))
        && (0..n).any(|i| (0..i).any(|j| !agree([i, j], [1, 0])))
}
