//! The intrinsic dimension, which depends on the scale at which one looks.

use std::cmp::Reverse;
use std::ops::RangeInclusive;

use levelset_core::stats::quantile;
use levelset_core::{Context, Points, Result, Seed};
use levelset_graph::{NeighborSearch, Neighbors};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

/// The most rows that an estimate averages over, and the most in a thinned sample.
const MOST_ROWS: usize = 8192;
/// A neighbourhood with more than this share of the rows sees the manifold's shape, not its dimension.
const WIDEST_SHARE: f64 = 0.05;

/// The dimension at one scale.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DimensionEstimate {
    /// The rows in a neighbourhood of this scale.
    pub neighbors: usize,
    /// Its median radius.
    pub radius: f64,
    /// The [`levina_bickel`] estimate.
    pub dimension: f64,
    /// The [`count_slope`] just inside that radius.
    pub slope: Option<f64>,
}

fn some_rows(neighbors: &Neighbors) -> impl Iterator<Item = &[f64]> {
    let step = neighbors.len().div_ceil(MOST_ROWS).max(1);
    (0..neighbors.len()).step_by(step).map(|i| neighbors.row(i).1)
}

fn pooled(neighbors: &Neighbors, counts: RangeInclusive<usize>) -> Option<f64> {
    let (mut sum, mut terms) = (0.0, 0.0);
    for distances in some_rows(neighbors) {
        let mut logs = 0.0;
        let positive = distances.iter().filter(|&&distance| distance > 0.0);
        for (nearer, distance) in positive.take(*counts.end()).enumerate() {
            let log = distance.ln();
            if nearer > 0 && counts.contains(&(nearer + 1)) {
                sum += log - logs / nearer as f64;
                terms += 1.0;
            }
            logs += log;
        }
    }
    (sum > 1e-9 * terms).then(|| terms / sum)
}

/// The pooled estimate of Levina and Bickel (2004): 1/d is the mean of ln(rₖ/rⱼ) over the rows and
/// j < `k`. There is none if no row has `k` neighbours at more than one distance.
pub fn levina_bickel(neighbors: &Neighbors, k: usize) -> Option<f64> {
    pooled(neighbors, k..=k)
}

/// The slope of the log of the mean number of neighbours against the log of the radius, between the
/// radii `inner` and `outer`. There is none if no row has a neighbour within `inner`.
pub fn count_slope(neighbors: &Neighbors, inner: f64, outer: f64) -> Option<f64> {
    let count = |radius: f64| {
        some_rows(neighbors).map(|row| row.partition_point(|&d| d <= radius)).sum::<usize>() as f64
    };
    Some((count(outer) / count(inner)).ln() / (outer / inner).ln())
        .filter(|slope| slope.is_finite())
}

/// Averages over several k about `k`, which evens out the ties of a grid.
fn estimate(lists: &Neighbors, k: usize, thinning: f64) -> Option<DimensionEstimate> {
    let radius = |k: usize| {
        quantile(some_rows(lists).filter_map(|row| row.get(k - 1).or(row.last()).copied()), 0.5)
    };
    let longest = some_rows(lists).map(<[f64]>::len).max()?;
    Some(DimensionEstimate {
        neighbors: (k.min(longest) as f64 * thinning).round() as usize,
        radius: radius(k),
        dimension: pooled(lists, (k * 3 / 5).min(longest)..=k * 7 / 5)?,
        slope: count_slope(lists, radius(k / 2), radius(k)),
    })
}

/// The dimension from the finest scale up. Wider scales come from ever thinner samples of the points.
pub(crate) fn dimension_curve(
    points: Option<Points>,
    lists: &Neighbors,
    seed: Seed,
    cx: &Context,
) -> Result<Vec<DimensionEstimate>> {
    let n = lists.len();
    let narrow_enough = |count: usize| count as f64 <= WIDEST_SHARE * n as f64;
    let (sample, silent) = (seed.random().distinct(n, (n / 4).min(MOST_ROWS)), cx.silent());
    let sizes: Vec<usize> = std::iter::successors(Some(sample.len()), |size| Some(size / 2))
        .take_while(|&size| size > 0 && narrow_enough(10 * n / size))
        .collect();
    let thinned = |&size: &usize| {
        let Some(points) = points else { return Ok(None) };
        let thinned = points.select(&sample[..size]);
        let lists = NeighborSearch::default().nearest(thinned.view(), 30, &silent)?.neighbors;
        Ok(estimate(&lists, 10, n as f64 / size as f64))
    };
    let (fine, wide) = rayon::join(
        || [estimate(lists, 10, 1.0), estimate(lists, 20, 1.0).filter(|_| narrow_enough(20))],
        || sizes.par_iter().map(thinned).collect::<Result<Vec<_>>>(),
    );
    Ok(fine.into_iter().chain(wide?).flatten().collect())
}

/// The whole number that the curve keeps for the most scales in a row. Noise raises the estimate at
/// fine scales, and a narrow shape lowers it at wide ones. So a tie goes to a run that the curve starts
/// with, and otherwise to the lower number.
pub(crate) fn plateau(curve: &[DimensionEstimate]) -> Option<usize> {
    let whole: Vec<usize> = curve.iter().map(|at| (at.dimension.round() as usize).max(1)).collect();
    let runs = whole.chunk_by(|a, b| a == b).enumerate();
    runs.max_by_key(|&(place, run)| (run.len(), place == 0, Reverse(run[0]))).map(|(_, run)| run[0])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tie_is_read_as_noise_or_as_a_narrow_shape() {
        let of = |values: &[f64]| {
            let at = |&dimension| DimensionEstimate {
                neighbors: 0,
                radius: 0.0,
                dimension,
                slope: None,
            };
            plateau(&values.iter().map(at).collect::<Vec<_>>())
        };
        assert_eq!(of(&[20.0, 5.1, 3.7, 3.0, 2.6, 2.3, 2.0]), Some(2));
        assert_eq!(of(&[2.0, 1.8, 1.3, 1.1]), Some(2));
    }
}
