//! Twists and folds, where an embedding shows the other side of the data. Every row can keep its neighbours
//! across one, so no score of neighbours sees it.
//!
//! The data is covered with overlapping patches. Each gets flat coordinates from its own distances, and a sign:
//! that of the determinant of the linear map from those to the embedding. Shared rows compare two patches' signs.

use std::collections::VecDeque;

use levelset_core::{Context, Matrix, Result, View};
use levelset_graph::components;
use ndarray::{Axis, s};
use rayon::prelude::*;

/// The rows of a patch, for each dimension. Smaller ones would count the grain of a layout such as UMAP's.
const PATCH_ROWS: usize = 30;
/// A patch is flat if its leading directions hold this share of its variance, and the last of them the second share.
const FLAT: [f64; 2] = [0.9, 0.08];
/// The product of the canonical correlations from which a patch's sign is clear.
const CLEAR: f64 = 0.6;
/// The clear patches that a region needs to count.
const LEAST_PATCHES: usize = 2;

struct Patch {
    /// Ascending.
    rows: Vec<usize>,
    flat: Matrix,
    /// Between `flat` and the embedding, with the sign of the orientation.
    correlation: f64,
}

/// The product of the canonical correlations between two sets of up to three columns, with the sign of det(aᵀb).
fn signed_correlation(a: View, b: View) -> f64 {
    let [a, b] =
        [a.view(), b.view()].map(|own| &own - &own.mean_axis(Axis(0)).expect("there are rows"));
    let determinant = |left: &Matrix, right: &Matrix| {
        let m = left.ncols();
        let at = |i: usize, j: usize| {
            if i.max(j) < m { left.column(i).dot(&right.column(j)) } else { f64::from(i == j) }
        };
        (0..3)
            .map(|j| {
                at(0, j)
                    * (at(1, (j + 1) % 3) * at(2, (j + 2) % 3)
                        - at(1, (j + 2) % 3) * at(2, (j + 1) % 3))
            })
            .sum::<f64>()
    };
    let value = determinant(&a, &b) / determinant(&a, &a).sqrt() / determinant(&b, &b).sqrt();
    if value.is_finite() { value } else { 0.0 }
}

/// The rows of each patch. Every row is among the nearest quarter of some patch's centre.
fn cover(n: usize, size: usize, squared: &impl Fn(usize, usize) -> f64) -> Vec<Vec<usize>> {
    let (mut is_covered, mut patches) = (vec![false; n], Vec::new());
    for centre in 0..n {
        if is_covered[centre] {
            continue;
        }
        let mut near: Vec<(u64, usize)> =
            (0..n).map(|row| (squared(centre, row).to_bits(), row)).collect();
        near.select_nth_unstable(size);
        near[..size].sort_unstable();
        near[..size / 4].iter().for_each(|own| is_covered[own.1] = true);
        let mut rows: Vec<usize> = near[..size].iter().map(|own| own.1).collect();
        rows.sort_unstable();
        patches.push(rows);
    }
    patches
}

impl Patch {
    /// By classical scaling. `None` if the rows do not span just as many directions as `y` has.
    fn new(
        rows: Vec<usize>,
        squared: &impl Fn(usize, usize) -> f64,
        y: View,
        cx: &Context,
    ) -> Result<Option<Self>> {
        let (size, m) = (rows.len(), y.ncols());
        let mut gram = Matrix::from_shape_fn((size, size), |(i, j)| {
            -0.25 * (squared(rows[i], rows[j]) + squared(rows[j], rows[i]))
        });
        for axis in [Axis(0), Axis(1)] {
            gram -= &gram.mean_axis(axis).expect("there are rows").insert_axis(axis);
        }
        let found = cx.backend().eigh(gram.view())?;
        let (leading, total) = (found.values.slice(s![size - m..]), found.values.abs().sum());
        if !(leading.sum() > FLAT[0] * total && leading[0] > FLAT[1] * total) {
            return Ok(None);
        }
        let flat = found.vectors.slice(s![.., size - m..]).to_owned();
        let correlation = signed_correlation(flat.view(), y.select(Axis(0), &rows).view());
        Ok(Some(Self { rows, flat, correlation }))
    }

    /// Whether the embedding shows opposite sides of the two patches, if they share enough rows to tell.
    fn is_opposite(&self, other: &Self) -> Option<bool> {
        let shared = self
            .rows
            .iter()
            .zip(0..)
            .filter_map(|(row, at)| Some((at, other.rows.binary_search(row).ok()?)));
        let (ours, theirs): (Vec<usize>, Vec<usize>) = shared.unzip();
        if 4 * ours.len() < self.rows.len() {
            return None;
        }
        let between = signed_correlation(
            self.flat.select(Axis(0), &ours).view(),
            other.flat.select(Axis(0), &theirs).view(),
        );
        (between.abs() > CLEAR).then_some(between * self.correlation * other.correlation < 0.0)
    }
}

/// The changes of orientation in the embedding `y` of rows with these `squared` distances.
pub(crate) fn orientation_changes(
    squared: &(impl Fn(usize, usize) -> f64 + Sync),
    y: View,
    cx: &Context,
) -> Result<Option<usize>> {
    let (n, size) = (y.nrows(), PATCH_ROWS * y.ncols());
    if !(2..=3).contains(&y.ncols()) || n < 3 * size {
        return Ok(None);
    }
    let covering = cover(n, size, squared);
    let all = covering.len();
    let patches = covering.into_par_iter().map(|rows| Patch::new(rows, squared, y, cx));
    let patches: Vec<Patch> = patches.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
    if 2 * patches.len() < all {
        return Ok(None);
    }
    let links = |a: &Patch| {
        Vec::from_iter(patches.iter().zip(0..).filter_map(|(b, at)| Some((at, a.is_opposite(b)?))))
    };
    let links: Vec<Vec<(usize, bool)>> = patches.par_iter().map(links).collect();
    let is_clear: Vec<bool> = patches.iter().map(|patch| patch.correlation.abs() > CLEAR).collect();
    Ok(Some(count_changes(&links, &is_clear)))
}

/// Clear patches that agree form regions. Every other patch joins the nearest region, and two regions that meet
/// with the same side up are one.
fn count_changes(links: &[Vec<(usize, bool)>], is_clear: &[bool]) -> usize {
    let count = links.len();
    let pairs =
        || (0..count).flat_map(|a| links[a].iter().map(move |&(b, opposite)| (a, b, opposite)));
    let agreeing = pairs().filter(|&(a, b, opposite)| is_clear[a] && is_clear[b] && !opposite);
    let regions = components(count, agreeing.map(|(a, b, _)| (a, b)));
    let sizes = regions.sizes();
    let mut owners: Vec<usize> = regions.labels().iter().map(|&own| own as usize).collect();
    // For each patch, whether it shows the other side from the region that reached it.
    let mut is_turned: Vec<Option<bool>> =
        owners.iter().map(|&own| (sizes[own] >= LEAST_PATCHES).then_some(false)).collect();
    let mut queue: VecDeque<usize> =
        (0..count).filter(|&patch| is_turned[patch].is_some()).collect();
    while let Some(a) = queue.pop_front() {
        for &(b, opposite) in &links[a] {
            if is_turned[b].is_none() {
                (is_turned[b], owners[b]) =
                    (is_turned[a].map(|turned| turned != opposite), owners[a]);
                queue.push_back(b);
            }
        }
    }
    let meeting = || {
        pairs().filter_map(|(a, b, opposite)| {
            Some((owners[a], owners[b], is_turned[a]? ^ is_turned[b]? ^ opposite))
        })
    };
    let same_side = components(count, meeting().filter(|own| !own.2).map(|own| (own.0, own.1)));
    same_side.n_clusters() - components(count, meeting().map(|own| (own.0, own.1))).n_clusters()
}
