//! Starting centres, and the weighted sample that stands in for large data.

use levelset_core::{Context, Random, Result, Seed};

use super::least_but;
use crate::points::Points;

/// Greedy k-means++ (Arthur and Vassilvitskii, 2007): each centre is the best of a few points drawn
/// in proportion to their cost so far.
pub(super) fn plus_plus(points: &Points, k: usize, seed: Seed, cx: &Context) -> Result<Vec<f64>> {
    let (n, mut random) = (points.len(), seed.random());
    let mut centres = Vec::with_capacity(k * points.dim);
    let (mut costs, mut trial, mut best) = (vec![f64::INFINITY; n], vec![0.0; n], vec![0.0; n]);
    let mut running = running_sums((0..n).map(|i| points.weight(i)));
    for centre in 0..k {
        cx.check_cancelled()?;
        let trials = if centre == 0 { 1 } else { 2 + (k as f64).ln() as usize };
        let (mut chosen, mut lowest) = (0, f64::INFINITY);
        for _ in 0..trials {
            let candidate = draw(&running, &mut random);
            points.distances(points.row(candidate), points.values(), &mut trial);
            for (i, (cost, before)) in trial.iter_mut().zip(&costs).enumerate() {
                *cost = before.min(*cost * points.weight(i));
            }
            let total = ndarray::aview1(&trial).sum();
            if total < lowest {
                (chosen, lowest) = (candidate, total);
                std::mem::swap(&mut trial, &mut best);
            }
        }
        centres.extend(points.row(chosen));
        std::mem::swap(&mut costs, &mut best);
        running = running_sums(costs.iter().copied());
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
pub(super) fn sample(
    points: &Points,
    k: usize,
    size: usize,
    seed: Seed,
    cx: &Context,
) -> Result<Points> {
    let (n, mut random) = (points.len(), seed.random());
    let rough = plus_plus(&points.select(&random.distinct(n, size)), k, seed.split(0), cx)?;
    let costs = points.map_chunks(|rows| {
        let mut distances = vec![0.0; k];
        let cost = |i| {
            points.distances(points.row(i), &rough, &mut distances);
            points.weight(i) * least_but(&distances, k).1
        };
        rows.map(cost).collect::<Vec<f64>>()
    });
    let loss = costs.iter().flatten().sum::<f64>().max(f64::MIN_POSITIVE);

    // Gaps drawn from (0, 2) take one point per unit of chance, and follow no period in the rows.
    let (mut rows, mut weights, mut gap) = (Vec::new(), Vec::new(), random.uniform(0.0, 1.0));
    for (i, cost) in costs.iter().flatten().enumerate() {
        let chance = (0.5 * size as f64 * (1.0 / n as f64 + cost / loss)).min(1.0);
        if chance < 1.0 {
            gap -= chance;
        }
        if chance == 1.0 || gap < 0.0 {
            rows.push(i);
            weights.push(points.weight(i) / chance);
        }
        if gap < 0.0 {
            gap += random.uniform(0.0, 2.0);
        }
    }
    Ok(points.select(&rows).with_weights(weights))
}
