//! A search over boxes of centres, which meets every settled rival of a K-means clustering.
//!
//! Each [`Node`] holds a box for each cluster's mean. It is narrowed, then dropped or halved, until every
//! row is decided. The leaves are clusterings, and every settled rival is among them. The search is
//! deterministic and uses no backend, so a check repeats it step for step.

mod cells;
mod node;

use std::collections::BTreeSet;

use levelset_core::{Context, Error, Event, Result, View};

use super::settled::tie_width;
use super::{Checker, Settled};
use crate::losses::k_means::check_spread;
use crate::rounding::{dot, gamma};
use cells::{Cells, Totals};
use node::{Limits, Node};

/// The most coordinates of all the centres together.
const MAX_COORDINATES: usize = 16;
/// Compensated sums are good to two roundings far beyond this many terms, but the cells take 300 bytes a row.
const MAX_ROWS: usize = 2_000_000;
/// The most coordinates of cells that a check compares with a box, which takes a few minutes.
pub const MAX_WORK: f64 = 5e10;

/// The points, if there is a search for them.
pub fn points<'a>(checker: &'a Checker) -> Option<View<'a>> {
    let instance = &checker.instance;
    instance.problem().points().filter(|points| {
        instance.volumes.len() * points.ncols() <= MAX_COORDINATES
            && points.nrows() <= MAX_ROWS
            && !instance.has_removed_rows()
    })
}

/// What holds for the settled rivals, by a search along the orthonormal columns of `axes`. `None` if that takes
/// more than `max_work`. The labels of each one that it meets are shown to `on_leaf`.
pub fn search(
    checker: &Checker,
    axes: View,
    max_work: f64,
    on_leaf: &mut dyn FnMut(&[u8]),
    cx: &Context,
) -> Result<Option<Settled>> {
    let points = points(checker).filter(|points| axes.dim() == (points.ncols(), points.ncols()));
    let points = points.ok_or_else(|| Error::input("a search of boxes does not fit the data"))?;
    match points.ncols() {
        ..=2 => Problem::<2>::new(checker, points, axes)?.search(checker, max_work, on_leaf, cx),
        3 => Problem::<3>::new(checker, points, axes)?.search(checker, max_work, on_leaf, cx),
        4 => Problem::<4>::new(checker, points, axes)?.search(checker, max_work, on_leaf, cx),
        _ => Problem::<8>::new(checker, points, axes)?.search(checker, max_work, on_leaf, cx),
    }
}

/// The rows on which two labellings differ, once the largest overlaps are matched first. Any matching would do.
fn moved_rows(own: &[u32], other: &[u8], k: usize) -> Vec<u32> {
    let mut overlaps: Vec<(usize, usize)> = (0..k * k).map(|pair| (0, pair)).collect();
    own.iter().zip(other).for_each(|(&a, &b)| overlaps[a as usize * k + b as usize].0 += 1);
    overlaps.sort_unstable();
    let mut partners = vec![None; k];
    for (a, b) in overlaps.into_iter().rev().map(|(_, pair)| (pair / k, (pair % k) as u8)) {
        if partners[a].is_none() && !partners.contains(&Some(b)) {
            partners[a] = Some(b);
        }
    }
    let is_moved = |&row: &u32| partners[own[row as usize] as usize] != Some(other[row as usize]);
    (0..own.len() as u32).filter(is_moved).collect()
}

struct Problem<const D: usize> {
    cells: Cells<D>,
    limits: Limits,
}

impl<const D: usize> Problem<D> {
    /// The points along the `axes`, padded with zeros, and the allowances for them.
    fn new(checker: &Checker, points: View, axes: View) -> Result<Self> {
        let (instance, (n, d)) = (&checker.instance, points.dim());
        let columns: Vec<Vec<f64>> = axes.columns().into_iter().map(|axis| axis.to_vec()).collect();
        let miss = |i: usize, j: usize| (dot(&columns[i], &columns[j]) - f64::from(i == j)).abs();
        let skew: f64 = (0..d * d).map(|pair| miss(pair / d, pair % d)).sum();
        if !(0.0..1e-6).contains(&skew) {
            return Err(Error::input("the axes of a search of boxes are not orthonormal"));
        }
        let along =
            |x: &[f64]| std::array::from_fn(|j| columns.get(j).map_or(0.0, |axis| dot(x, axis)));
        let values = points.as_slice().expect("an instance's points have the standard layout");
        let points: Vec<[f64; D]> = values.chunks_exact(d).map(along).collect();

        let k = instance.volumes.len();
        let mut own = vec![Totals::<D>::EMPTY; k];
        points.iter().zip(instance.partition.labels()).for_each(|(x, &k)| own[k as usize].add(x));
        let total: f64 = own.iter().map(Totals::squares).sum();
        check_spread(total)?;
        // Turning the points changes L by the skew of the axes, and by the rounding of that and of the products.
        let error = instance.problem().error() + (1.01 * skew + 4.0 * d as f64 * gamma(d)) * total;
        let loss: f64 = own.iter().map(Totals::scatter).sum();
        // The scatters of either clustering are off by at most a few γ times the total.
        let blur = 2.0 * (k as f64).sqrt() * error + 8.0 * gamma(D + k + 16) * total;
        let reach = points.iter().flatten().fold(0.0, |most: f64, x| most.max(x.abs()));
        let limits = Limits {
            level: loss + checker.slack * (1.0 + gamma(8)) + blur,
            tie: tie_width(instance.volumes.len(), error),
            rounding: gamma(n + 64),
            pad: 8.0 * gamma(n + 64) * reach,
        };
        Ok(Self { cells: Cells::new(points), limits })
    }

    fn search(
        mut self,
        checker: &Checker,
        max_work: f64,
        on_leaf: &mut dyn FnMut(&[u8]),
        cx: &Context,
    ) -> Result<Option<Settled>> {
        let (own, k) = (checker.instance.partition.labels(), checker.instance.volumes.len());
        // Depth first, so a cell's label is the one that the present node or an ancestor wrote.
        let mut stack = vec![Node::root(&self.cells, k)];
        let (mut most, mut rows, mut work, mut reported) = (0, BTreeSet::new(), 0.0, 0.0);
        while let Some(mut node) = stack.pop() {
            if work > max_work || node.is_hopeless() {
                return Ok(None);
            }
            if work > reported + 1e7 {
                let millions = |work: f64| (work / 1e6) as usize;
                cx.step(Event::new("searching the centres", millions(work), millions(max_work)))?;
                reported = work;
            }
            let (widest, mut visits) = (node.widest().2, 32);
            let is_alive = node.narrow(&mut self.cells, &self.limits, &mut visits);
            work += (visits * k * D) as f64;
            if !is_alive {
                continue;
            }
            if node.widest().2 < 0.7 * widest {
                stack.push(node);
            } else if !node.is_leaf() {
                stack.extend(node.branches(&mut self.cells, &self.limits));
            } else {
                let labels = self.cells.labels();
                on_leaf(&labels);
                let moved = moved_rows(own, &labels, k);
                work += (4 * own.len() + 32 * moved.len()) as f64;
                most = most.max(moved.len());
                rows.extend(moved);
            }
        }
        Ok(Some(Settled { moved: most, rows: rows.into_iter().collect() }))
    }
}
