//! Normal scores: the rank step of the joint method, and its extension to new values.

use levelset_core::stats::mean_and_deviation;
use levelset_core::{Matrix, Vector};
use levelset_models::writing::Value;
use ndarray::{ArrayView1, ArrayViewMut1};
use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, Normal};

/// Enough to follow any smooth distribution, and few enough for the map's slope to be steady.
const KNOTS: usize = 65;
/// A knot is the mean of so many neighbouring values, so that a stored map holds none of them.
const BLOCK: usize = 5;

pub(crate) fn normal_quantile(p: f64) -> f64 {
    Normal::standard().inverse_cdf(p)
}

pub(crate) fn normal_cdf(z: f64) -> f64 {
    Normal::standard().cdf(z)
}

/// The normal quantiles of (r + ½)/N for r = 0..N, scaled to unit variance.
pub(crate) fn normal_scores(count: usize) -> Vec<f64> {
    let n = count as f64;
    let scores: Vec<f64> = (0..count).map(|r| normal_quantile((r as f64 + 0.5) / n)).collect();
    let deviation = (scores.iter().map(|s| s * s).sum::<f64>() / n).sqrt();
    scores.iter().map(|s| s / deviation).collect()
}

/// Replaces the value of rank r by `scores[r]`. Ties, to single precision, share their mean score.
pub(crate) fn replace_by_rank(mut values: ArrayViewMut1<f64>, scores: &[f64]) {
    // One integer holds the value's place in the order and its row, which sorts fastest.
    let key = |(row, &value): (usize, &f64)| {
        let bits = (value as f32 + 0.0).to_bits();
        let ordered = if bits >> 31 == 1 { !bits } else { bits | 1 << 31 };
        u64::from(ordered) << 32 | row as u64
    };
    let mut keys: Vec<u64> = values.iter().enumerate().map(key).collect();
    keys.sort_unstable();
    let mut rest = scores;
    for tied in keys.chunk_by(|a, b| a >> 32 == b >> 32) {
        let (own, later) = rest.split_at(tied.len());
        let score =
            if let [only] = own { *only } else { own.iter().sum::<f64>() / own.len() as f64 };
        tied.iter().for_each(|&key| values[key as u32 as usize] = score);
        rest = later;
    }
}

/// The normal scores of a single column.
pub(crate) fn ranked(mut column: Matrix) -> Matrix {
    let scores = normal_scores(column.nrows());
    replace_by_rank(column.column_mut(0), &scores);
    column
}

/// An increasing, piecewise linear map that goes on straight beyond its ends.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct QuantileMap {
    /// Points (input, output), with both coordinates increasing.
    knots: Vec<(f64, f64)>,
}

impl QuantileMap {
    /// Sends the distribution of `values` to the standard normal.
    pub(crate) fn to_normal(values: ArrayView1<f64>) -> Self {
        let n = values.len() as f64;
        let reach = normal_quantile(1.0 - 0.5 / n);
        let rank = |share: f64| normal_cdf(reach * (2.0 * share - 1.0)) * n - 0.5;
        let mut map = Self::through(values, rank, |rank| normal_quantile((rank + 0.5) / n));
        // The end knots lie a power of two beyond the outer blocks, and take in the extreme values.
        let (first, last) = (map.knots[0], map.knots[map.knots.len() - 1]);
        let beyond = |gaps: Vector| gaps.fold(0.0, |a: f64, &b| a.max(b)).log2().ceil().exp2();
        map.knots.insert(0, (first.0 - beyond(first.0 - &values), first.1.min(-reach)));
        map.knots.push((last.0 + beyond(&values - last.0), last.1.max(reach)));
        map.knots.dedup_by(|a, b| a.0 == b.0);
        if map.knots[0].0 == first.0 {
            map.knots[0] = first;
        }
        map
    }

    /// Gives `values` mean 0 and variance 1, and keeps their shape.
    pub(crate) fn standardising(values: ArrayView1<f64>) -> Self {
        let (mean, deviation) = mean_and_deviation(values);
        let mut knots = vec![(mean - deviation, -1.0), (mean + deviation, 1.0)];
        knots.dedup_by(|a, b| a.0 == b.0);
        Self { knots }
    }

    /// Sends the distribution of `values` to the uniform one on (0, 1).
    pub(crate) fn to_uniform(values: ArrayView1<f64>) -> Self {
        let n = values.len() as f64;
        Self::through(values, |share| share * (n - 1.0), |rank| (rank + 0.5) / n)
    }

    fn through(
        values: ArrayView1<f64>,
        rank: impl Fn(f64) -> f64,
        score: impl Fn(f64) -> f64,
    ) -> Self {
        let mut sorted = values.to_vec();
        sorted.sort_unstable_by(f64::total_cmp);
        let own_score = |&value: &f64| {
            let first = sorted.partition_point(|&v| v < value);
            let end = sorted.partition_point(|&v| v <= value);
            score((first + end).saturating_sub(1) as f64 / 2.0)
        };
        let (count, blocks) = (sorted.len(), (sorted.len() / BLOCK).max(1));
        let knot = |index: usize| {
            let at = rank(index as f64 / (KNOTS - 1) as f64).round() as usize;
            let block = (at * blocks / count).min(blocks - 1);
            let own = &sorted[block * count / blocks..(block + 1) * count / blocks];
            let scores = own.iter().map(own_score).sum::<f64>();
            (mean_and_deviation(own.into()).0, scores / own.len() as f64)
        };
        let mut knots: Vec<(f64, f64)> = (0..KNOTS).map(knot).collect();
        knots.dedup_by(|a, b| a.0 == b.0);
        Self { knots }
    }

    /// Closes a map of angles in (−π, π) to (0, 1), so that it is continuous around the circle.
    pub(crate) fn closed(mut self) -> Self {
        let turn = std::f64::consts::TAU;
        let (first, last) = (self.knots[0], self.knots[self.knots.len() - 1]);
        self.knots.insert(0, (last.0 - turn, last.1 - 1.0));
        self.knots.push((first.0 + turn, first.1 + 1.0));
        self.knots.dedup_by(|a, b| a.0 == b.0);
        self
    }

    /// The most that it rises for a relative change of its input.
    pub(crate) fn steepest_by_ratio(&self) -> f64 {
        self.knots.iter().map(|knot| knot.0.abs() * self.at(knot.0).1).fold(0.0, f64::max)
    }

    /// [`at`](Self::at), in a graph.
    pub(crate) fn written<'a>(&self, x: Value<'a>) -> Value<'a> {
        let [first, _, ..] = self.knots[..] else { return 0.0 * x };
        // A knot starts each segment, and the first also ends the one before them all.
        let starts = || [first].into_iter().chain(self.knots.iter().copied());
        let slopes = [f64::NEG_INFINITY]
            .into_iter()
            .chain(self.knots.iter().map(|knot| knot.0))
            .map(|start| self.at(start).1);
        let segment = self.knots.len() as f64
            - x.is_below(x.row(self.knots.iter().map(|knot| knot.0))).count();
        segment.look_up(starts().map(|knot| knot.1))
            + segment.look_up(slopes) * (x - segment.look_up(starts().map(|knot| knot.0)))
    }

    /// The map's value and slope.
    pub(crate) fn at(&self, x: f64) -> (f64, f64) {
        let [first, .., last] = self.knots[..] else { return (0.0 * x, 0.0) };
        let above = self.knots.partition_point(|knot| knot.0 <= x);
        // The end segments span a few values, so their slopes are noise. Beyond them the
        // map takes its mean slope.
        let (from, slope) = if above == 0 || above == self.knots.len() {
            (if above == 0 { first } else { last }, (last.1 - first.1) / (last.0 - first.0))
        } else {
            let (a, b) = (self.knots[above - 1], self.knots[above]);
            (a, (b.1 - a.1) / (b.0 - a.0))
        };
        (from.1 + slope * (x - from.0), slope)
    }
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    #[test]
    fn ranks_follow_the_order_across_zero_and_share_ties() {
        let mut values = array![2.0, -1.0, 0.0, -3.0, -0.0];
        replace_by_rank(values.view_mut(), &[0.0, 1.0, 2.0, 3.0, 4.0]);
        assert_eq!(values, array![4.0, 1.0, 2.5, 0.0, 2.5]);
    }

    #[test]
    fn a_lognormal_maps_to_its_logarithm() {
        let z: Vector = (0..5000).map(|r| normal_quantile((r as f64 + 0.5) / 5000.0)).collect();
        let map = QuantileMap::to_normal(z.exp().view());
        // Chords of width h = 0.12 miss the logarithm by h²/8.
        assert!([-2.0_f64, 0.3, 2.5].iter().all(|z| (map.at(z.exp()).0 - z).abs() < 3e-3));
    }
}
