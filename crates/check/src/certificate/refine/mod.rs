//! Margin refinement: which moves a rival of a K-means clustering can make at all.
//!
//! Moving point i from cluster a to b has the margin m = d_ib − d_ia, in squared distances to the
//! centres. If a rival's moves shift the centres by z_k, with E = Σ n′_k|z_k|², then
//!
//! loss(C′) − loss(C) = Σ m − E = E + Σ (m − τ), where τ = 2(x_i − μ_b)·z_b − 2(x_i − μ_a)·z_a.
//!
//! Few moves keep E and τ small, and then few moves are affordable. The [`State`] holds for every
//! rival, and each step only tightens it. The modules named `propose` are untrusted: they read the
//! state, and their parents check what they return.

mod budget;
pub(super) mod census;
mod directional;
mod ellipsoid;
mod enumerate;
mod spread;

use std::sync::{Arc, Mutex, PoisonError};

use levelset_core::{Context, Event, Matrix, Result, View};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::centres::{centres, measure};
use super::settled::tie_width;
use super::{Checker, Instance, Settled};
use crate::distance::most_moved;
use crate::rounding::gamma;

/// Points whose moves are stored, and worked on, together.
const GROUP: usize = 8192;
/// A move takes 40 bytes, so this is 2 GB.
const MAX_MOVES: usize = 50_000_000;
/// The time for the ellipsoids, and again for the pairs of moves. It is reckoned from sizes, and never measured,
/// so that a check takes the same steps.
const SECONDS: f64 = 4.0;
/// A step is left out unless that time allows this many rounds of it.
const LEAST_ROUNDS: f64 = 4.0;
const MAX_ROUNDS: usize = 200;
/// A round must shrink something to this share for another to follow.
const PROGRESS: f64 = 0.98;
/// Multipliers ν of the loss constraint in the bound on E.
const MULTIPLIERS: [f64; 4] = [0.0, 0.5, 1.5, 4.0];

/// How far refinement goes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Refinement {
    /// The gap stands alone.
    Off,
    /// Only the steps that take linear time.
    Linear,
    /// The same with no limit on the work. A certificate that does not say was refined so.
    #[default]
    Unlimited,
    /// Also those that take pairs of moves, and the test for settled rivals.
    Full,
}

/// Refinements that are finished, by gap, slack and kind.
pub(super) type Done = Mutex<Vec<((f64, f64, Refinement), Arc<Refined>)>>;

/// What refinement proves.
#[derive(Debug)]
pub struct Refined {
    /// The most points that a rival moves.
    pub moved: usize,
    /// No rival moves any other point.
    pub movable: Vec<u32>,
    /// The same for settled rivals.
    pub settled: Settled,
    /// About the seconds that it takes on one core.
    pub seconds: f64,
}

/// A move that is not ruled out. Margins are rounded down, and the rest up.
#[derive(Clone, Copy)]
struct Move {
    point: u32,
    from: u16,
    to: u16,
    margin: f64,
    own_distance: f64,
    other_distance: f64,
    /// A positive bound on τ, in any rival that makes this move.
    pull: f64,
}

impl Move {
    fn pair(&self) -> [usize; 2] {
        [self.from as usize, self.to as usize]
    }
}

#[derive(Clone)]
struct State<'a> {
    points: View<'a>,
    centres: Matrix,
    sizes: &'a [f64],
    slack: f64,
    /// In the order of their points.
    groups: Vec<Vec<Move>>,
    /// The counts m_ab of moves satisfy Σ m_ab / t_ab ≤ 1.
    t: Matrix,
    /// A bound on the number of moves.
    count: usize,
    /// A bound on E.
    energy: f64,
    /// More than the error of any squared distance, of any τ, and of one move's part of E.
    noise: f64,
    /// 1, plus more than the relative error of any sum of positive terms here.
    up: f64,
    /// The seconds spent on the dear steps, and the most that may be.
    spent: f64,
    most_seconds: f64,
}

fn by_point(group: &[Move]) -> impl Iterator<Item = &[Move]> {
    group.chunk_by(|a, b| a.point == b.point)
}

/// The `count` least of `items`, in order.
fn least<T: Send>(mut items: Vec<T>, count: usize, key: impl Fn(&T) -> f64) -> Vec<T> {
    if count < items.len() {
        items.select_nth_unstable_by(count, |a, b| key(a).total_cmp(&key(b)));
        items.truncate(count);
    }
    items.sort_unstable_by(|a, b| key(a).total_cmp(&key(b)));
    items
}

/// The moves of the `point` in cluster `from`, given its squared `distances` to the centres.
fn moves_of(point: usize, from: u32, distances: &[f64], noise: f64) -> impl Iterator<Item = Move> {
    let own = distances[from as usize];
    (0..distances.len()).filter(move |&to| to != from as usize).map(move |to| Move {
        point: point as u32,
        from: from as u16,
        to: to as u16,
        // Two distances, and τ or E as they are computed from the rounded centres.
        margin: distances[to] - own - 4.0 * noise,
        own_distance: own + noise,
        other_distance: distances[to] + noise,
        pull: f64::INFINITY,
    })
}

impl<'a> State<'a> {
    fn new(instance: &'a Instance, points: View<'a>, gap: f64, slack: f64) -> Self {
        let (centres, noise) = centres(instance, points);
        let slack = slack + instance.loss_error();
        Self::without_moves(points, centres, noise, &instance.volumes, gap, slack)
            .with_moves(instance.partition.labels())
    }

    /// What the `gap` says of clusters of these `sizes`. No move is listed yet.
    fn without_moves(
        points: View<'a>,
        centres: Matrix,
        noise: f64,
        sizes: &'a [f64],
        gap: f64,
        slack: f64,
    ) -> Self {
        let (n, k) = (sizes.iter().sum::<f64>() as usize, sizes.len());
        let t = Matrix::from_shape_fn((k, k), |(a, b)| {
            if a == b { 0.0 } else { most_moved(gap, sizes[a], sizes[b], None) }
        });
        let up = 1.0 + gamma(n * k + 64);
        Self {
            points,
            centres,
            sizes,
            slack: slack * up,
            groups: Vec::new(),
            t,
            count: n,
            energy: f64::INFINITY,
            noise,
            up,
            spent: 0.0,
            most_seconds: SECONDS,
        }
    }

    /// Lists every move of its points, which have these `labels`.
    fn with_moves(self, labels: &[u32]) -> Self {
        let (n, k) = (labels.len(), self.sizes.len());
        let group = |first: usize| {
            let (mut moves, mut distances) =
                (Vec::with_capacity((k - 1) * GROUP.min(n - first)), vec![0.0; k]);
            for (point, &from) in labels.iter().enumerate().skip(first).take(GROUP) {
                measure(self.points.row(point), &self.centres, &mut distances);
                moves.extend(moves_of(point, from, &distances, self.noise));
            }
            moves
        };
        let groups = (0..n).into_par_iter().step_by(GROUP).map(group).collect();
        Self { groups, ..self }
    }

    /// `value` of each point's moves, where there is one.
    fn each_point<T: Send>(&self, value: impl Fn(&[Move]) -> Option<T> + Sync) -> Vec<T> {
        self.groups.par_iter().flat_map_iter(|group| by_point(group).filter_map(&value)).collect()
    }

    fn update(&mut self, change: impl Fn(&mut Move) + Sync) {
        self.groups.par_iter_mut().for_each(|group| group.iter_mut().for_each(&change));
    }

    fn moves(&self) -> usize {
        self.groups.iter().map(Vec::len).sum()
    }

    /// Whether there is time for a step of so many `seconds`, which are then counted.
    fn affords(&mut self, seconds: f64) -> bool {
        let affords = LEAST_ROUNDS * seconds <= self.most_seconds
            && self.spent + seconds <= self.most_seconds;
        self.spent += if affords { seconds } else { 0.0 };
        affords
    }

    fn largest_t(&self) -> f64 {
        self.t.fold(0.0, |a: f64, &b| a.max(b))
    }

    /// For each cluster, the fewest points that it has in any rival.
    fn least_sizes(&self) -> Vec<f64> {
        let mut movable = vec![self.count; self.sizes.len()];
        // Counting pays only once few points are left.
        if self.moves() < 100_000 {
            movable.fill(0);
            self.groups
                .iter()
                .flat_map(|group| by_point(group))
                .for_each(|moves| movable[moves[0].from as usize] += 1);
        }
        self.sizes_without(&movable)
    }

    /// The same, if no rival takes more than its `movable` points out of a cluster.
    fn sizes_without(&self, movable: &[usize]) -> Vec<f64> {
        let leaving = |k: usize| {
            self.t
                .row(k)
                .fold(0.0, |a: f64, &b| a.max(b))
                .floor()
                .min(self.count.min(movable[k]) as f64)
        };
        (0..self.sizes.len()).map(|k| (self.sizes[k] - leaving(k)).max(1.0)).collect()
    }

    /// Each move's share of E, by Cauchy-Schwarz: n′_k|z_k|² ≤ θ_k·Σ d_ik over the points that enter or leave
    /// k, where θ_k ≥ (in + out)/n′_k. That ratio peaks where all moves are between one pair of clusters.
    fn shares(&self, fewest: &[f64]) -> impl Fn(&Move) -> f64 + use<> {
        let up = self.up;
        let theta: Vec<f64> = (0..self.sizes.len())
            .map(|k| {
                let entering =
                    self.t.column(k).fold(0.0, |most: f64, t| most.max(t / (self.sizes[k] + t)));
                let leaving = self
                    .t
                    .row(k)
                    .fold(0.0, |most: f64, t| most.max(t / (self.sizes[k] - t).max(0.0)));
                up * up * entering.max(leaving).min(self.count as f64 / fewest[k])
            })
            .collect();
        move |m| theta[m.from as usize] * m.own_distance + theta[m.to as usize] * m.other_distance
    }

    fn bound_by_distances(&mut self) {
        self.charge(self.shares(&self.least_sizes()));
        let (reach, noise, fewest) =
            (2.0 * self.up * self.energy.sqrt(), self.noise, self.least_sizes());
        self.update(|m| {
            let spread =
                m.own_distance / fewest[m.from as usize] + m.other_distance / fewest[m.to as usize];
            m.pull = m.pull.min(reach * spread.sqrt() + noise);
        });
    }

    /// Tightens the state, given that each rival has E ≤ Σ `share`.
    fn charge(&mut self, share: impl Fn(&Move) -> f64 + Sync) {
        let (up, slack) = (self.up, self.slack);
        self.spend(|m| m.margin - share(m), slack);

        // E ≤ Σ e and E ≥ Σ m − α give E ≤ να + Σ ((1 + ν)e − νm).
        for nu in MULTIPLIERS {
            // The bound without ν rests on the farthest points, and is no use while they are many.
            if nu == 0.0 && self.moves() > 100_000 {
                continue;
            }
            let term = |m: &Move| (1.0 + nu) * share(m) - nu * m.margin;
            let terms = self.each_point(|moves| {
                moves.iter().map(term).reduce(f64::max).filter(|&term| term > 0.0)
            });
            let sum: f64 = least(terms, self.count, |term| -term).iter().sum();
            self.energy = self.energy.min(up * (nu * slack + sum));
        }
    }

    fn sizes_of_state(&self) -> [f64; 4] {
        [self.count as f64, self.energy, self.moves() as f64, self.largest_t()]
    }

    fn has_stalled(&self, before: [f64; 4]) -> bool {
        self.sizes_of_state().iter().zip(before).all(|(now, before)| *now >= PROGRESS * before)
    }

    /// Repeats the steps, each round after those of `also`, until nothing shrinks.
    fn tighten(
        &mut self,
        mut also: impl FnMut(&mut Self) -> Result<()>,
        cx: &Context,
    ) -> Result<()> {
        let start = self.count;
        for _ in 0..MAX_ROUNDS {
            if self.count == 0 {
                return Ok(());
            }
            cx.step(Event::new("refining by margins", start - self.count, start))?;
            let before = self.sizes_of_state();
            also(self)?;
            self.bound_by_distances();
            if self.count > 0 {
                self.bound_by_ellipsoid(cx)?;
                self.spend(|m| m.margin - m.pull, self.slack);
                self.spend(|m| m.margin, (self.slack + self.energy) * self.up);
            }
            // It comes last, so that it can only add to what the other bounds prove.
            if self.count > 0 && self.has_stalled(before) {
                self.bound_by_spread(cx)?;
            }
            if self.has_stalled(before) {
                break;
            }
        }
        self.enumerate();
        Ok(())
    }

    fn movable(&self) -> Vec<u32> {
        if self.count == 0 { Vec::new() } else { self.each_point(|moves| Some(moves[0].point)) }
    }

    /// Refinement multiplies squared distances together, which must neither overflow nor underflow.
    fn is_in_range(&self) -> bool {
        (1e-140..1e120).contains(&self.noise) && self.slack <= 1e140
    }

    /// Takes every step that `refinement` allows. Another mean can seem nearer by `tie` to a settled row.
    fn finish(mut self, refinement: Refinement, tie: f64, cx: &Context) -> Result<Refined> {
        if refinement == Refinement::Unlimited {
            self.most_seconds = f64::INFINITY;
        }
        self.tighten(|_| Ok(()), cx)?;
        self.most_seconds = self.spent + SECONDS;
        let goes_on =
            refinement == Refinement::Full && LEAST_ROUNDS * self.pair_seconds() <= SECONDS;
        if goes_on {
            self.tighten(|state| state.bound_by_directions(cx), cx)?;
        }
        let (moved, movable) = (self.count, self.movable());
        if goes_on {
            // From here on the state holds for settled rivals only.
            let settle = |state: &mut State| {
                state.drop_unsettled(tie);
                state.bound_by_directions(cx).map(|()| state.drop_unsettled(tie))
            };
            self.tighten(settle, cx)?;
        }
        let settled = Settled { moved: self.count, rows: self.movable() };
        Ok(Refined { moved, movable, settled, seconds: self.spent })
    }
}

/// Refines the bound that follows from `gap`. `None` if the loss is not K-means, or is too large.
fn refine(
    instance: &Instance,
    (gap, slack, refinement): (f64, f64, Refinement),
    cx: &Context,
) -> Result<Option<Refined>> {
    let small = |points: &View| {
        points.nrows() * (instance.volumes.len() - 1) <= MAX_MOVES && (0.0..1.0).contains(&gap)
    };
    let Some(points) = instance.problem().points().filter(small) else { return Ok(None) };
    let mut state = State::new(instance, points, gap, slack);
    if !state.is_in_range() {
        return Ok(None);
    }
    state.count = state.largest_t() as usize;
    let tie = tie_width(instance.volumes.len(), instance.problem().error());
    state.finish(refinement, tie, cx).map(Some)
}

impl Checker<'_> {
    /// The moves that a rival of a K-means clustering can make, given a true bound on the gap.
    pub fn refined(
        &self,
        gap: f64,
        slack: f64,
        refinement: Refinement,
        cx: &Context,
    ) -> Result<Option<Arc<Refined>>> {
        let key = (gap, slack, refinement);
        let done = || self.refined.lock().unwrap_or_else(PoisonError::into_inner);
        let known = done().iter().find(|(own, _)| *own == key).map(|(_, known)| known.clone());
        if known.is_some() || refinement == Refinement::Off {
            return Ok(known);
        }
        let refined = refine(&self.instance, key, cx)?.map(Arc::new);
        done().extend(refined.clone().map(|refined| (key, refined)));
        Ok(refined)
    }
}
