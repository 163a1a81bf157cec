//! Starting centres, and the weighted sample that stands in for large data.

use levelset_core::{Context, Random, Result, Seed};
use ndarray::aview1;
use rayon::prelude::*;

use super::least_but;
use super::screen::{Screen, TILE_ROWS, Tile, scale};
use crate::points::Points;

/// A distance whose bounds differ by more than this factor is computed anew.
const LOOSE: f64 = 1.1;

/// Greedy k-means++ (Arthur and Vassilvitskii, 2007): each centre is the best of a few points drawn
/// in proportion to their cost so far.
pub(super) fn plus_plus(points: &Points, k: usize, seed: Seed, cx: &Context) -> Result<Vec<f64>> {
    let (n, mut random) = (points.len(), seed.random());
    let first = draw(&running_sums((0..n).map(|i| points.weight(i))), &mut random);
    let (mut centres, mut nearest) = (points.row(first).to_vec(), vec![0.0; n]);
    points.distances(&centres, points.values(), &mut nearest);
    let mut staging = Vec::new();
    let tile = |rows: &[usize]| {
        let mut tile = Tile::new(points.dim);
        tile.fill(points, rows, &mut staging);
        tile
    };
    let tiles = Vec::from_iter(Vec::from_iter(0..n).chunks(TILE_ROWS).map(tile));
    let (trials, to_screen) = (2 + (k as f64).ln() as usize, scale(points).powi(2));
    for _ in 1..k {
        cx.check_cancelled()?;
        let running = running_sums(nearest.iter().enumerate().map(|(i, d)| points.weight(i) * d));
        let drawn = Vec::from_iter((0..trials).map(|_| points.row(draw(&running, &mut random))));
        let screen = Screen::new(points, &drawn.concat());
        // For each trial, how far the loss would fall, and the points that it would win.
        let (mut lower, mut wins) = (screen.room(), vec![(0.0, Vec::new()); trials]);
        for (at, (tile, nearest)) in tiles.iter().zip(nearest.chunks(TILE_ROWS)).enumerate() {
            screen.lower_bounds(tile, &mut lower);
            for ((lower, centre), (gain, won)) in lower.iter().zip(&drawn).zip(&mut wins) {
                for (lane, (&lower, &before)) in lower.iter().zip(nearest).enumerate() {
                    if f64::from(lower) < before * to_screen {
                        let i = at * TILE_ROWS + lane;
                        let now = points.distance(points.row(i), centre).min(before);
                        *gain += points.weight(i) * (before - now);
                        won.push((i, now));
                    }
                }
            }
        }
        let best = (0..trials).rev().max_by(|&a, &b| wins[a].0.total_cmp(&wins[b].0)).unwrap_or(0);
        centres.extend(drawn[best]);
        wins[best].1.iter().for_each(|&(i, now)| nearest[i] = now);
    }
    Ok(centres)
}

fn running_sums(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let add = |sum: &mut f64, value| {
        *sum += value;
        Some(*sum)
    };
    values.scan(0.0, add).collect()
}

/// An index drawn in proportion to the steps of `running`, or uniformly if they are all 0.
fn draw(running: &[f64], random: &mut Random) -> usize {
    let target = random.uniform(0.0, running[running.len() - 1]);
    match running.partition_point(|&sum| sum <= target) {
        at if at < running.len() => at,
        _ => random.index(running.len()),
    }
}

/// `centres`, with one of them moved to a random point.
pub(super) fn relocated(points: &Points, centres: &[f64], seed: Seed) -> Vec<f64> {
    let (mut centres, mut random, dim) = (centres.to_vec(), seed.random(), points.dim);
    let moved = random.index(centres.len() / dim);
    centres[moved * dim..][..dim].copy_from_slice(points.row(random.index(points.len())));
    centres
}

/// About `size` points, weighted so that their loss estimates that of all.
///
/// Half of a point's chance is its share of the loss at rough centres, so that a small, far cluster
/// is not missed. The other half is even, so more than `size / 4` points are taken.
pub(super) fn sample<'a>(
    points: &Points<'a>,
    k: usize,
    size: usize,
    seed: Seed,
    cx: &Context,
) -> Result<Points<'a>> {
    let (n, mut random) = (points.len(), seed.random());
    let rough = plus_plus(&points.select(&random.distinct(n, size)), k, seed.split(0), cx)?;
    let screen = Screen::new(points, &rough);
    let chunks = points.map_chunks(|rows| {
        let (mut distances, mut costs) = (vec![0.0; k], Vec::with_capacity(rows.len()));
        screen.look(&Vec::from_iter(rows.clone()), |i, sight| {
            let mut squared = sight.within * sight.within;
            if sight.within > LOOSE * sight.beyond {
                points.distances(points.row(i), &rough, &mut distances);
                squared = least_but(&distances, k).1;
            }
            costs.push(points.weight(i) * squared);
        });
        (rows, aview1(&costs).sum(), costs)
    });
    let loss = chunks.iter().map(|chunk| chunk.1).sum::<f64>().max(f64::MIN_POSITIVE);

    let even = 0.5 * size as f64 / n as f64;
    let taken = chunks.into_par_iter().flat_map_iter(|(rows, _, costs)| {
        // Gaps drawn from (0, 2) take one point per unit of chance, and follow no period in the rows.
        let mut random = seed.split(1).split(rows.start).random();
        // What is left of such a gap at a random place, so that a chunk's first rows are not favoured.
        let mut gap = 2.0 - 2.0 * random.uniform(0.0, 1.0).sqrt();
        rows.zip(costs).filter_map(move |(i, cost)| {
            let chance = even + 0.5 * size as f64 * (cost / loss);
            if chance >= 1.0 {
                return Some((i, points.weight(i)));
            }
            gap -= chance;
            (gap < 0.0).then(|| {
                gap += random.uniform(0.0, 2.0);
                (i, points.weight(i) / chance)
            })
        })
    });
    let (rows, weights): (Vec<usize>, Vec<f64>) = taken.unzip();
    Ok(points.select(&rows).with_weights(weights))
}
