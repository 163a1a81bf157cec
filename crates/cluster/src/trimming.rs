//! The rows to set aside before a clustering is certified.

use std::sync::atomic::{AtomicUsize, Ordering};

use levelset_check::losses::check_labels;
use levelset_core::{Context, Error, Event, Partition, Result, Seed, View};
use rayon::prelude::*;

use crate::checks::check_at_least;
use crate::kmeans::Centroids;
use crate::points::Points;

/// Pairs of rows that one round of scoring compares: all of them, up to 20,000 rows.
const PAIRS: usize = 400_000_000;
/// A sample is large enough to hold this many of a row's neighbours, up to a limit on its rows.
const SAMPLED_NEIGHBOURS: f64 = 16.0;
const LARGEST_SAMPLE: usize = 20_000;
/// Rows that are scored again for each one to be dropped.
const SHORTLIST: usize = 3;
const BLOCK_ROWS: usize = 32;
/// Values of the other rows that a block visits at a time, so that they stay in the cache.
const TILE_VALUES: usize = 1 << 14;

/// The ⌊`share`·n⌋ rows that lie farthest from their neighbours, ascending.
///
/// A row's score is the sum of squared distances to its ⌈n·`p_min`/2⌉ nearest other rows, where
/// `p_min` is the share of the smallest cluster worth keeping. Among equal scores the earlier row
/// goes. Up to 20,000 rows this is exact. Beyond, rows are scored against a fixed sample, and the
/// highest again against a larger one, so those near the threshold may differ from the exact rule's.
///
/// # Errors
/// Unless 0 ≤ `share` < 1, 0 < `p_min` ≤ 1, and `x` is finite and not empty.
pub fn outliers(x: View, share: f64, p_min: f64, cx: &Context) -> Result<Vec<usize>> {
    let count = count_of(share, x.nrows())?;
    if !(p_min > 0.0 && p_min <= 1.0) {
        return Err(Error::parameter("p_min", p_min, "above 0 and at most 1"));
    }
    let points = Points::centred(x)?;
    if count == 0 {
        return Ok(Vec::new());
    }
    let n = points.len();
    let least_sample = ((2.0 * SAMPLED_NEIGHBOURS / p_min) as usize).min(LARGEST_SAMPLE);
    let highest = |rows: Vec<usize>, kept: usize| {
        let mut others = Seed::default().random().distinct(n, least_sample.max(PAIRS / rows.len()));
        others.sort_unstable();
        let scores = scores(&points, &rows, &others, p_min, cx)?;
        let mut ranked: Vec<_> = scores.into_iter().zip(rows).collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut rows: Vec<usize> = ranked.into_iter().take(kept).map(|(_, row)| row).collect();
        rows.sort_unstable();
        Ok::<_, Error>(rows)
    };
    let mut rows: Vec<usize> = (0..n).collect();
    if PAIRS / n < n && SHORTLIST * count < n {
        rows = highest(rows, (SHORTLIST * count).max(PAIRS / n))?;
    }
    highest(rows, count)
}

/// The score of each of `rows` among the ascending `others`.
fn scores(
    points: &Points,
    rows: &[usize],
    others: &[usize],
    p_min: f64,
    cx: &Context,
) -> Result<Vec<f64>> {
    let neighbours = (others.len() as f64 * p_min / 2.0 * (1.0 - 4.0 * f64::EPSILON)).ceil();
    let neighbours = (neighbours as usize).clamp(1, others.len() - 1);
    let (reference, tile) = (points.select(others), TILE_VALUES.div_ceil(points.dim));
    let done = AtomicUsize::new(0);
    let score_block = |distances: &mut Vec<f64>, block: &[usize]| {
        distances.resize(block.len() * others.len(), 0.0);
        for (index, values) in reference.values().chunks(tile * points.dim).enumerate() {
            for (&row, out) in block.iter().zip(distances.chunks_mut(others.len())) {
                let out = &mut out[index * tile..][..values.len() / points.dim];
                points.distances(points.row(row), values, out);
            }
        }
        let score = |(row, distances): (&usize, &mut [f64])| {
            if let Ok(itself) = others.binary_search(row) {
                distances[itself] = f64::INFINITY;
            }
            // Without a sign, numbers are in the order of their bits.
            let (nearer, _, _) = distances.select_nth_unstable_by_key(neighbours, |d| d.to_bits());
            // The last bits depend on the order of the sum, and would split ties.
            f64::from_bits(nearer.iter().sum::<f64>().to_bits() & !0xfff)
        };
        let scores: Vec<f64> =
            block.iter().zip(distances.chunks_mut(others.len())).map(score).collect();
        let done = done.fetch_add(block.len(), Ordering::Relaxed) + block.len();
        cx.step(Event::new("scoring outliers", done, rows.len())).map(|()| scores)
    };
    let blocks = rows.par_chunks(BLOCK_ROWS).map_init(Vec::new, score_block);
    Ok(blocks.collect::<Result<Vec<_>>>()?.concat())
}

/// The ⌊`share`·n⌋ rows that lie nearest to their own centres, ascending.
///
/// Each cluster gives the same share of its rows, the earlier first among equals. The last row of a
/// cluster always stays, so at most n − K rows are returned.
///
/// # Errors
/// Unless 0 ≤ `share` < 1, `x` is finite, and the labels match its rows and have two clusters or more.
pub fn inliers(x: View, partition: &Partition, share: f64) -> Result<Vec<usize>> {
    let count = count_of(share, x.nrows())?;
    let (labels, k) = (partition.labels(), partition.n_clusters());
    check_labels(partition, x.nrows(), "rows")?;
    check_at_least("the number of clusters", k, 2)?;
    let points = Points::centred(x)?;
    let (centres, mut sizes) = (Centroids::of(&points, labels, k).centres, partition.sizes());
    let distances = points.map_chunks(|rows| {
        let distance = |row: usize| {
            let mut distance = [0.0];
            points.distances(
                points.row(row),
                &centres[labels[row] as usize * points.dim..][..points.dim],
                &mut distance,
            );
            (distance[0], row)
        };
        rows.map(distance).collect::<Vec<_>>()
    });
    let mut depths = distances.concat();
    depths.par_sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut seen = vec![0.0; k];
    for (depth, row) in &mut depths {
        let own = labels[*row] as usize;
        seen[own] += 1.0;
        *depth = seen[own] / sizes[own] as f64;
    }
    depths.par_sort_by(|a, b| a.0.total_cmp(&b.0));
    let spare = |&row: &usize| {
        sizes[labels[row] as usize] -= 1;
        sizes[labels[row] as usize] > 0
    };
    let mut rows: Vec<_> =
        depths.into_iter().map(|(_, row)| row).filter(spare).take(count).collect();
    rows.sort_unstable();
    Ok(rows)
}

/// ⌊share·n⌋, where 0.29 of 100 is 29 although the product rounds to just below.
fn count_of(share: f64, n: usize) -> Result<usize> {
    if !(0.0..1.0).contains(&share) {
        return Err(Error::parameter(
            "the share of rows to remove",
            share,
            "at least 0 and below 1",
        ));
    }
    Ok(((share * n as f64 * (1.0 + 4.0 * f64::EPSILON)) as usize).min(n.saturating_sub(1)))
}
