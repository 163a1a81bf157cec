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
mod ellipsoid;
mod enumerate;
mod spread;

use levelset_core::{Context, Event, Matrix, Result, View};
use ndarray::{Axis, Zip};
use rayon::prelude::*;

use super::Instance;
use crate::rounding::{BLOCK, depth, gamma};

/// Points whose moves are stored, and worked on, together.
const GROUP: usize = 8192;
/// A move takes 40 bytes, so this is 2 GB.
const MAX_MOVES: usize = 50_000_000;
const MAX_ROUNDS: usize = 200;
/// A round must shrink something to this share for another to follow.
const PROGRESS: f64 = 0.98;
/// Multipliers ν of the loss constraint in the bound on E.
const MULTIPLIERS: [f64; 4] = [0.0, 0.5, 1.5, 4.0];

/// What refinement proves.
#[derive(Debug)]
pub struct Refined {
    /// The most points that a rival moves.
    pub moved: usize,
    /// No rival moves any other point.
    pub movable: Vec<u32>,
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
    /// A bound on |τ|.
    pull: f64,
}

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

impl<'a> State<'a> {
    fn new(instance: &'a Instance, points: View<'a>, gap: f64, slack: f64) -> Self {
        let ((n, d), k) = (points.dim(), instance.volumes.len());
        let mut centres = Matrix::zeros((k, d));
        centres.axis_iter_mut(Axis(0)).into_par_iter().zip(&instance.members).for_each(
            |(mut centre, members)| {
                for block in members.chunks(BLOCK) {
                    centre += &block.iter().fold(ndarray::Array1::zeros(d), |sum, &row| {
                        sum + points.row(row as usize)
                    });
                }
                centre /= members.len() as f64;
            },
        );
        // With all points within R of the origin, a centre is off by at most γR, and no difference or
        // shift is longer than 2R. A NaN counts as infinite.
        let radius_squared = points
            .axis_iter(Axis(0))
            .into_par_iter()
            .map(|x| x.dot(&x).min(f64::INFINITY))
            .reduce(|| 0.0, f64::max);
        let noise = 16.0 * gamma(depth(n) + d + 64) * radius_squared + f64::MIN_POSITIVE * 1e30;
        let labels = instance.partition.labels();
        let group = |first: usize| {
            let (mut moves, mut distances) =
                (Vec::with_capacity((k - 1) * GROUP.min(n - first)), vec![0.0; k]);
            for (point, &from) in labels.iter().enumerate().skip(first).take(GROUP) {
                for (distance, centre) in distances.iter_mut().zip(centres.rows()) {
                    *distance = Zip::from(points.row(point))
                        .and(centre)
                        .fold(0.0, |sum, x, c| sum + (x - c) * (x - c));
                }
                let own = distances[from as usize];
                moves.extend((0..k).filter(|&to| to != from as usize).map(|to| Move {
                    point: point as u32,
                    from: from as u16,
                    to: to as u16,
                    // Two distances, and τ or E as they are computed from the rounded centres.
                    margin: distances[to] - own - 4.0 * noise,
                    own_distance: own + noise,
                    other_distance: distances[to] + noise,
                    pull: f64::INFINITY,
                }));
            }
            moves
        };
        let groups = (0..n).into_par_iter().step_by(GROUP).map(group).collect();
        let t = Matrix::from_shape_fn((k, k), |(a, b)| {
            if a == b { 0.0 } else { instance.most_moved(gap, a, b) }
        });
        let (slack, up) = (slack + instance.loss_error(), 1.0 + gamma(n * k + 64));
        Self {
            points,
            centres,
            sizes: &instance.volumes,
            slack: slack * up,
            groups,
            t,
            count: n,
            energy: f64::INFINITY,
            noise,
            up,
        }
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
        let leaving = |k: usize| {
            self.t
                .row(k)
                .fold(0.0, |a: f64, &b| a.max(b))
                .floor()
                .min(self.count.min(movable[k]) as f64)
        };
        (0..self.sizes.len()).map(|k| (self.sizes[k] - leaving(k)).max(1.0)).collect()
    }

    /// Bounds E by Cauchy-Schwarz: n′_k|z_k|² ≤ θ_k·Σ d_ik over the points that enter or leave k, where
    /// θ_k ≥ (in + out)/n′_k. That ratio peaks where all moves are between one pair of clusters.
    fn bound_by_distances(&mut self) {
        let (fewest, up, slack) = (self.least_sizes(), self.up, self.slack);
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
        let share = |m: &Move| {
            theta[m.from as usize] * m.own_distance + theta[m.to as usize] * m.other_distance
        };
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
        let (reach, noise, fewest) =
            (2.0 * up * self.energy.sqrt(), self.noise, self.least_sizes());
        self.update(|m| {
            let spread =
                m.own_distance / fewest[m.from as usize] + m.other_distance / fewest[m.to as usize];
            m.pull = m.pull.min(reach * spread.sqrt() + noise);
        });
    }

    fn sizes_of_state(&self) -> [f64; 4] {
        [self.count as f64, self.energy, self.moves() as f64, self.largest_t()]
    }

    fn has_stalled(&self, before: [f64; 4]) -> bool {
        self.sizes_of_state().iter().zip(before).all(|(now, before)| *now >= PROGRESS * before)
    }
}

/// Refines the bound that follows from `gap`. `None` if the loss is not K-means, or is too large.
pub(super) fn refine(
    instance: &Instance,
    gap: f64,
    slack: f64,
    cx: &Context,
) -> Result<Option<Refined>> {
    let small = |points: &View| {
        points.nrows() * (instance.volumes.len() - 1) <= MAX_MOVES && (0.0..1.0).contains(&gap)
    };
    let Some(points) = instance.problem().points().filter(small) else { return Ok(None) };
    let mut state = State::new(instance, points, gap, slack);
    // Refinement multiplies squared distances together.
    if !(1e-140..1e120).contains(&state.noise) || state.slack > 1e140 {
        return Ok(None);
    }
    state.count = state.largest_t() as usize;
    let start = state.count;
    for _ in 0..MAX_ROUNDS {
        cx.step(Event::new("refining by margins", start - state.count, start))?;
        let before = state.sizes_of_state();
        state.bound_by_distances();
        if state.count > 0 {
            state.bound_by_ellipsoid(cx)?;
            state.spend(|m| m.margin - m.pull, state.slack);
            state.spend(|m| m.margin, (state.slack + state.energy) * state.up);
        }
        // It comes last, so that it can only add to what the other bounds prove.
        if state.count > 0 && state.has_stalled(before) {
            state.bound_by_spread(cx)?;
        }
        if state.count == 0 || state.has_stalled(before) {
            break;
        }
    }
    state.enumerate();
    let movable =
        if state.count == 0 { Vec::new() } else { state.each_point(|moves| Some(moves[0].point)) };
    Ok(Some(Refined { moved: state.count, movable }))
}
