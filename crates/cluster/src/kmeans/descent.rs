//! From a start to a local optimum: Lloyd's iteration, then Hartigan's single moves.
//!
//! Both skip settled points by the bounds of Hamerly (2010).

use std::time::Instant;

use levelset_core::{Context, Event, Result, Stop};
use rayon::prelude::*;

use super::Centroids;
use crate::points::{CHUNK_ROWS, Points};

/// Single moves converge in fewer passes, so Lloyd's iteration only does the bulk of the work.
const LLOYD_PASSES: usize = 30;
const LLOYD_ROWS_PER_MOVE: usize = 100;

#[derive(Clone, Copy, PartialEq)]
enum Rule {
    NearestCentre,
    LowerLoss,
}

/// A point is within `own` of its centre, and at least `other` from every other one.
#[derive(Clone, Copy)]
struct Bounds {
    own: f64,
    other: f64,
}

impl Bounds {
    const UNKNOWN: Self = Self { own: f64::INFINITY, other: 0.0 };

    #[inline]
    fn of(distances: &[f64], own: usize) -> Self {
        Self { own: distances[own].sqrt(), other: least_but(distances, own).1.sqrt() }
    }
}

/// The first smallest of `values`, leaving out the one at `skipped`.
#[inline]
pub(crate) fn least_but(values: &[f64], skipped: usize) -> (usize, f64) {
    let mut least = (skipped, f64::INFINITY);
    for (at, &value) in values.iter().enumerate() {
        if at != skipped && value < least.1 {
            least = (at, value);
        }
    }
    least
}

pub(super) fn has_passed(deadline: Option<Instant>) -> bool {
    deadline.is_some_and(|deadline| Instant::now() >= deadline)
}

/// A clustering on its way down. No cluster is ever empty.
pub(crate) struct Descent<'a> {
    points: &'a Points,
    labels: Vec<u32>,
    centroids: Centroids,
    bounds: Vec<Bounds>,
    /// The centres that `bounds` refer to.
    bounded_centres: Vec<f64>,
    passes: usize,
}

/// Where a descent ended.
#[derive(Clone)]
pub(crate) struct Optimum {
    pub labels: Vec<u32>,
    pub centres: Vec<f64>,
    pub loss: f64,
    pub passes: usize,
    pub stop: Stop,
}

impl<'a> Descent<'a> {
    pub fn from_labels(points: &'a Points, labels: Vec<u32>, k: usize) -> Self {
        let centroids = Centroids::of(points, &labels, k);
        let (bounds, bounded_centres) =
            (vec![Bounds::UNKNOWN; labels.len()], centroids.centres.clone());
        Self { points, labels, centroids, bounds, bounded_centres, passes: 0 }
    }

    /// Starts from the nearest of `centres`, of which there must be no more than points.
    pub fn from_centres(points: &'a Points, centres: Vec<f64>) -> Self {
        let (n, k) = (points.len(), centres.len() / points.dim);
        let (mut labels, mut bounds) = (vec![0; n], vec![Bounds::UNKNOWN; n]);
        let chunks = labels.par_chunks_mut(CHUNK_ROWS).zip(bounds.par_chunks_mut(CHUNK_ROWS));
        chunks.enumerate().for_each(|(chunk, (labels, bounds))| {
            let mut distances = vec![0.0; k];
            for (i, (label, bounds)) in (chunk * CHUNK_ROWS..).zip(labels.iter_mut().zip(bounds)) {
                points.distances(points.row(i), &centres, &mut distances);
                let nearest = least_but(&distances, k).0;
                (*label, *bounds) = (nearest as u32, Bounds::of(&distances, nearest));
            }
        });

        // A centre that wins no point takes the nearest one that can be spared.
        let mut sizes = vec![0_usize; k];
        labels.iter().for_each(|&label| sizes[label as usize] += 1);
        while let Some(empty) = sizes.iter().position(|&size| size == 0) {
            let mut distances = vec![0.0; n];
            let centre = &centres[empty * points.dim..][..points.dim];
            points.distances(centre, points.values(), &mut distances);
            let spare = (0..n).filter(|&i| sizes[labels[i] as usize] > 1);
            let i = spare.min_by(|&i, &j| distances[i].total_cmp(&distances[j]));
            let i = i.expect("there are at least as many points as clusters");
            sizes[labels[i] as usize] -= 1;
            (sizes[empty], labels[i], bounds[i]) = (1, empty as u32, Bounds::UNKNOWN);
        }
        let centroids = Centroids::of(points, &labels, k);
        Self { points, labels, centroids, bounds, bounded_centres: centres, passes: 0 }
    }

    /// Descends until no single move lowers the loss, or for `max_passes` over the points.
    pub fn run(self, max_passes: usize, cx: &Context) -> Result<Optimum> {
        self.run_until(max_passes, None, cx)
    }

    /// The same, but with no pass after the `deadline`.
    pub fn run_until(
        mut self,
        max_passes: usize,
        deadline: Option<Instant>,
        cx: &Context,
    ) -> Result<Optimum> {
        let (points, k) = (self.points, self.centroids.sizes.len());
        let (mut rule, mut stop) = (Rule::NearestCentre, Stop::IterationLimit);
        let (mut costs, mut sums_are_fresh) = (vec![0.0; k], true);
        while self.passes < max_passes {
            cx.step(Event::new("settling clusters", self.passes, max_passes))?;
            if has_passed(deadline) {
                stop = Stop::TimeLimit;
                break;
            }
            let mut moved = 0;
            for (i, mut to) in self.scan(rule) {
                let own = self.labels[i] as usize;
                if rule == Rule::LowerLoss {
                    // Earlier moves have shifted the centres.
                    points.distances(points.row(i), &self.centroids.centres, &mut costs);
                    to = destination(points, &self.centroids, i, own, &mut costs, rule);
                }
                if to != own && self.centroids.can_spare(own, points.weight(i)) {
                    self.centroids.shift(points, i, own, to);
                    (self.labels[i], self.bounds[i]) = (to as u32, Bounds::UNKNOWN);
                    moved += 1;
                }
            }
            self.passes += 1;
            sums_are_fresh &= moved == 0;
            if rule == Rule::NearestCentre {
                if moved * LLOYD_ROWS_PER_MOVE <= points.len() || self.passes >= LLOYD_PASSES {
                    rule = Rule::LowerLoss;
                }
            } else if sums_are_fresh {
                stop = Stop::Converged;
                break;
            } else if moved == 0 {
                // Running sums gather rounding errors, so fresh ones have the last word.
                (self.centroids, sums_are_fresh) = (Centroids::of(points, &self.labels, k), true);
            }
        }
        let loss = self.loss();
        let Self { labels, centroids, passes, .. } = self;
        Ok(Optimum { labels, centres: centroids.centres, loss, passes, stop })
    }

    /// The points that `rule` would move, each with its destination.
    fn scan(&mut self, rule: Rule) -> Vec<(usize, usize)> {
        let (points, labels, centroids) = (self.points, &self.labels, &self.centroids);
        let k = centroids.sizes.len();
        let drift = |(now, before): (&[f64], &[f64])| {
            let mut squared = [0.0];
            points.distances(now, before, &mut squared);
            squared[0].sqrt()
        };
        let now = centroids.centres.chunks(points.dim);
        let drifts: Vec<f64> =
            now.zip(self.bounded_centres.chunks(points.dim)).map(drift).collect();
        let farthest = (0..k).max_by(|&a, &b| drifts[a].total_cmp(&drifts[b])).unwrap_or(0);
        let others = (0..k).filter(|&c| c != farthest);
        let second = others.map(|c| drifts[c]).fold(0.0, f64::max);

        // A point stays if its own distance, times this, is below the others. See `to_costs`.
        let weight = points.largest_weight();
        let joining = 1.0 + weight / least_but(&centroids.masses, k).1;
        let handicap = |&mass: &f64| match rule {
            Rule::NearestCentre => 1.0,
            Rule::LowerLoss => (joining * mass / (mass - weight).max(0.0)).sqrt(),
        };
        let handicaps: Vec<f64> = centroids.masses.iter().map(handicap).collect();

        let scan_chunk = |(chunk, bounds): (usize, &mut [Bounds])| {
            let (mut distances, mut moves) = (vec![0.0; k], Vec::new());
            for (i, bounds) in (chunk * CHUNK_ROWS..).zip(bounds) {
                let own = labels[i] as usize;
                let settled = |bounds: &Bounds| bounds.own * handicaps[own] < bounds.other;
                bounds.own += drifts[own];
                bounds.other -= if own == farthest { second } else { drifts[farthest] };
                if settled(bounds) {
                    continue;
                }
                points.distances(points.row(i), &centroids.centres, &mut distances);
                *bounds = Bounds::of(&distances, own);
                if !settled(bounds) {
                    let to = destination(points, centroids, i, own, &mut distances, rule);
                    moves.extend((to != own).then_some((i, to)));
                }
            }
            moves
        };
        let moves: Vec<_> =
            self.bounds.par_chunks_mut(CHUNK_ROWS).enumerate().map(scan_chunk).collect();
        self.bounded_centres.clone_from(&self.centroids.centres);
        moves.concat()
    }

    fn loss(&self) -> f64 {
        let points = self.points;
        let cost = |i: usize| {
            let centre = &self.centroids.centres[self.labels[i] as usize * points.dim..];
            let mut squared = [0.0];
            points.distances(points.row(i), centre, &mut squared);
            points.weight(i) * squared[0]
        };
        points.map_chunks(|rows| rows.map(cost).sum::<f64>()).iter().sum()
    }
}

/// Where point `i` belongs, given its squared `distances` to the centres, which are overwritten.
fn destination(
    points: &Points,
    centroids: &Centroids,
    i: usize,
    own: usize,
    distances: &mut [f64],
    rule: Rule,
) -> usize {
    let mut weight = 1.0;
    if rule == Rule::LowerLoss {
        weight = points.weight(i);
        if !centroids.can_spare(own, weight) {
            return own;
        }
        centroids.to_costs(distances, own, weight);
    }
    let (best, cost) = least_but(distances, own);
    if cost >= distances[own] {
        return own;
    }
    // A gain within the rounding of the centres could be undone by the next move, for ever.
    let length = (weight * points.row(i).iter().map(|x| x * x).sum::<f64>()).sqrt();
    let (stay, leave) = (distances[own].sqrt(), cost.sqrt());
    if stay - leave > 16.0 * f64::EPSILON * (length + stay) { best } else { own }
}
