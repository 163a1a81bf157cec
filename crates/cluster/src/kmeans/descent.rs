//! From a start to a local optimum: Lloyd's iteration, then Hartigan's single moves.
//!
//! Both skip settled points by the bounds of Hamerly (2010), and [screen](super::screen) the rest.

use std::time::Instant;

use levelset_core::{Context, Event, Result, Stop};
use ndarray::aview1;
use rayon::prelude::*;

use super::Centroids;
use super::screen::{Screen, Sight};
use crate::points::{CHUNK_ROWS, Points};

/// Single moves converge in fewer passes, so Lloyd's iteration only does the bulk of the work.
const LLOYD_PASSES: usize = 30;
const LLOYD_ROWS_PER_MOVE: usize = 100;
/// The bounds allow for the farthest centre heading straight for a point, which it seldom does. After
/// so many passes, only this share of each drift is charged, until a pass finds no move.
const HASTE: (usize, f64) = (8, 0.1);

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

/// The nearest of `centres` to point `i`, the first if several are. `distances` is scratch.
#[inline]
fn nearest(
    points: &Points,
    centres: &[f64],
    i: usize,
    sight: &Sight,
    distances: &mut [f64],
) -> (usize, Bounds) {
    if sight.within < sight.others {
        return (sight.nearest, Bounds { own: sight.within, other: sight.others });
    }
    points.distances(points.row(i), centres, distances);
    let nearest = least_but(distances, distances.len()).0;
    (nearest, Bounds::of(distances, nearest))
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
    points: &'a Points<'a>,
    labels: Vec<u32>,
    centroids: Centroids,
    bounds: Vec<Bounds>,
    /// The centres that `bounds` refer to.
    bounded_centres: Vec<f64>,
    /// Some drift has gone uncharged, so that `bounds` are only estimates.
    is_hasty: bool,
    passes: usize,
}

/// The end of a descent that is not compared with others, and so needs no pass for its loss.
pub(crate) struct Settled {
    pub labels: Vec<u32>,
    pub passes: usize,
    pub stop: Stop,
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
        Self { points, labels, centroids, bounds, bounded_centres, is_hasty: false, passes: 0 }
    }

    /// Starts from the nearest of `centres`, of which there must be no more than points.
    pub fn from_centres(points: &'a Points, centres: Vec<f64>) -> Self {
        let (n, k) = (points.len(), centres.len() / points.dim);
        let (mut labels, mut bounds) = (vec![0; n], Vec::new());
        bounds.par_extend(rayon::iter::repeat_n(Bounds::UNKNOWN, n));
        let screen = Screen::new(points, &centres);
        let chunks = labels.par_chunks_mut(CHUNK_ROWS).zip(bounds.par_chunks_mut(CHUNK_ROWS));
        let parts = chunks.enumerate().map(|(chunk, (labels, bounds))| {
            let (first, mut distances) = (chunk * CHUNK_ROWS, vec![0.0; k]);
            screen.look(&Vec::from_iter(first..first + labels.len()), |i, sight| {
                let (label, found) = nearest(points, &centres, i, sight, &mut distances);
                (labels[i - first], bounds[i - first]) = (label as u32, found);
            });
            Centroids::part(points, first, labels, k)
        });
        let mut centroids = Centroids::whole(parts.collect(), points.dim);

        // A centre that wins no point takes the nearest one that can be spared.
        let mut sizes = centroids.sizes.clone();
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
        if sizes != centroids.sizes {
            centroids = Centroids::of(points, &labels, k);
        }
        Self {
            points,
            labels,
            centroids,
            bounds,
            bounded_centres: centres,
            is_hasty: false,
            passes: 0,
        }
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
        let stop = self.advance(max_passes, deadline, cx)?;
        let loss = self.loss();
        let Self { labels, centroids, passes, .. } = self;
        Ok(Optimum { labels, centres: centroids.centres, loss, passes, stop })
    }

    /// Goes on until `max_passes` have been made in all.
    pub fn advance(
        &mut self,
        max_passes: usize,
        deadline: Option<Instant>,
        cx: &Context,
    ) -> Result<Stop> {
        let (points, k) = (self.points, self.centroids.sizes.len());
        let mut rule = if self.passes == 0 { Rule::NearestCentre } else { Rule::LowerLoss };
        let mut sums_are_fresh = self.passes == 0;
        while self.passes < max_passes {
            cx.step(Event::new("settling clusters", self.passes, max_passes))?;
            if has_passed(deadline) {
                return Ok(Stop::TimeLimit);
            }
            let mut moved = 0;
            self.is_hasty |= self.passes >= HASTE.0 && !sums_are_fresh;
            for (i, to) in self.scan(rule) {
                let own = self.labels[i] as usize;
                // Earlier moves have shifted the centres.
                if self.centroids.can_spare(own, points.weight(i))
                    && (rule == Rule::NearestCentre || self.still_gains(i, own, to))
                {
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
                return Ok(Stop::Converged);
            } else if moved == 0 {
                // Running sums gather rounding errors, so fresh ones have the last word.
                (self.centroids, sums_are_fresh) = (Centroids::of(points, &self.labels, k), true);
                if std::mem::take(&mut self.is_hasty) {
                    self.bounds.fill(Bounds::UNKNOWN);
                }
            }
        }
        Ok(Stop::IterationLimit)
    }

    fn still_gains(&self, i: usize, own: usize, to: usize) -> bool {
        let (points, centroids, weight) = (self.points, &self.centroids, self.points.weight(i));
        let distance = |c: usize| points.distance(points.row(i), centroids.centre(c, points.dim));
        let (stay, leave) = (centroids.leaving(own, weight), centroids.joining(to, weight));
        is_gain(points.row(i), weight, stay * distance(own), leave * distance(to))
    }

    /// The points that `rule` would move, each with its destination.
    fn scan(&mut self, rule: Rule) -> Vec<(usize, usize)> {
        let (points, labels, centroids) = (self.points, &self.labels, &self.centroids);
        let k = centroids.sizes.len();
        let charged = if self.is_hasty { HASTE.1 } else { 1.0 };
        let drift = |(now, before)| charged * points.distance(now, before).sqrt();
        let now = centroids.centres.chunks(points.dim);
        let drifts: Vec<f64> =
            now.zip(self.bounded_centres.chunks(points.dim)).map(drift).collect();
        let farthest = (0..k).max_by(|&a, &b| drifts[a].total_cmp(&drifts[b])).unwrap_or(0);
        let others = (0..k).filter(|&c| c != farthest);
        let second = others.map(|c| drifts[c]).fold(0.0, f64::max);
        let mut shrinks = vec![drifts[farthest]; k];
        shrinks[farthest] = second;

        // A point stays if its own distance, times this, is below the others. See `to_costs`.
        let weight = points.largest_weight();
        let (lightest, least_mass) = least_but(&centroids.masses, k);
        let joining = 1.0 + weight / least_mass;
        let handicap = |&mass: &f64| match rule {
            Rule::NearestCentre => 1.0,
            Rule::LowerLoss => (joining * mass / (mass - weight).max(0.0)).sqrt(),
        };
        let handicaps: Vec<f64> = centroids.masses.iter().map(handicap).collect();

        let screen = Screen::new(points, &centroids.centres);
        let scan_chunk = |(chunk, bounds): (usize, &mut [Bounds])| {
            let settled = |own: usize, bounds: &Bounds| bounds.own * handicaps[own] < bounds.other;
            let (first, mut open, mut count) = (chunk * CHUNK_ROWS, vec![0; bounds.len()], 0);
            for (i, bounds) in (first..).zip(bounds.iter_mut()) {
                let own = labels[i] as usize;
                bounds.own += drifts[own];
                bounds.other -= shrinks[own];
                // Without a branch, which would be guessed wrong too often.
                open[count] = i;
                count += usize::from(!settled(own, bounds));
            }
            let (mut distances, mut moves) = (vec![0.0; k], Vec::new());
            screen.look(&open[..count], |i, sight| {
                let (own, bounds) = (labels[i] as usize, &mut bounds[i - first]);
                *bounds = Bounds { own: sight.within, other: sight.others };
                if sight.nearest != own || !settled(own, bounds) {
                    sight.lower_bounds(&mut distances);
                    let to = destination(points, centroids, i, own, &mut distances, rule, lightest);
                    *bounds = Bounds::of(&distances, own);
                    moves.extend((to != own).then_some((i, to)));
                }
            });
            moves
        };
        let moves: Vec<_> =
            self.bounds.par_chunks_mut(CHUNK_ROWS).enumerate().map(scan_chunk).collect();
        self.bounded_centres.clone_from(&self.centroids.centres);
        moves.concat()
    }

    pub fn into_settled(self, stop: Stop) -> Settled {
        Settled { labels: self.labels, passes: self.passes, stop }
    }

    pub fn loss(&self) -> f64 {
        let points = self.points;
        let cost = |i: usize| {
            let centre = self.centroids.centre(self.labels[i] as usize, points.dim);
            points.weight(i) * points.distance(points.row(i), centre)
        };
        points.map_chunks(|rows| rows.map(cost).sum::<f64>()).iter().sum()
    }
}

/// Where point `i` belongs. Of the lower bounds on its squared `distances`, those that decide are made exact.
fn destination(
    points: &Points,
    centroids: &Centroids,
    i: usize,
    own: usize,
    distances: &mut [f64],
    rule: Rule,
    lightest: usize,
) -> usize {
    let distance = |c: usize| points.distance(points.row(i), centroids.centre(c, points.dim));
    distances[own] = distance(own);
    let weight = if rule == Rule::LowerLoss { points.weight(i) } else { 1.0 };
    let joining =
        |c: usize| if rule == Rule::LowerLoss { centroids.joining(c, weight) } else { 1.0 };
    let staying = match rule {
        Rule::NearestCentre => distances[own],
        Rule::LowerLoss if centroids.can_spare(own, weight) => {
            centroids.leaving(own, weight) * distances[own]
        }
        Rule::LowerLoss => return own,
    };
    let (mut best, mut least, cheapest) = (own, staying, joining(lightest));
    for (c, known) in distances.iter_mut().enumerate() {
        if cheapest * *known < least && c != own && joining(c) * *known < least {
            *known = distance(c);
            if joining(c) * *known < least {
                (best, least) = (c, joining(c) * *known);
            }
        }
    }
    if best != own && is_gain(points.row(i), weight, staying, least) { best } else { own }
}

/// A gain within the rounding of the centres could be undone by the next move, for ever.
fn is_gain(row: &[f64], weight: f64, stay: f64, leave: f64) -> bool {
    let length = (weight * aview1(row).dot(&aview1(row))).sqrt();
    stay.sqrt() - leave.sqrt() > 16.0 * f64::EPSILON * (length + stay.sqrt())
}
