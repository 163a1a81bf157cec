//! A bound on each τ from the directions of the other moves, and the test for settled rivals.
//!
//! The shift z_k is the sum of ±(x_j − μ_k)/n′_k over the points that enter or leave k. So the τ of a move
//! is a sum over the rival's moves, in which 2(x_i − μ_k)·(x_j − μ_k) = d_ik + d_jk − |x_i − x_j|². With
//! each term at its worst n′_k, every live move has a value c. Since Σ 1/t ≤ 1 over a rival's moves, and it
//! moves each point at most once, any λ ≥ 0 gives
//!
//! τ ≤ λ + Σ over the points of max(0, c − λ/t), each at its best move.

use levelset_core::{Context, Matrix, Result};
use ndarray::Axis;
use rayon::prelude::*;

use super::{Move, State, by_point};

/// Values of λ that are tried, after 0.
const TRIALS: usize = 8;
/// Moves whose products with the points are taken together.
const CHUNK: usize = 128;
const LANES: usize = 8;

type Lanes = [f64; LANES];

/// One way for each of some points to change the clusters a and b of a move.
#[derive(Clone, Copy, Default)]
struct Changes {
    /// For a and for b: 1 if it changes that cluster as the move does, −1 if the other way, and else 0.
    signs: [Lanes; 2],
    /// 1/t, rounded down.
    room: Lanes,
}

/// Points that can enter or leave a or b. Each has at most two ways to do so that differ for those clusters.
#[derive(Clone, Copy, Default)]
struct Neighbours {
    /// Their squared distances to the two centres, where a change needs them, less their squared lengths.
    distances: [Lanes; 2],
    changes: [Changes; 2],
}

/// The bound on one move's τ.
struct Pull<'a> {
    neighbours: &'a [Neighbours],
    /// The point's products with them.
    products: &'a [Lanes],
    /// Its squared distances to the two centres, less its squared length.
    distances: [f64; 2],
    /// For each of the two clusters, 1/n′ at its greatest and at its least.
    over_sizes: [[f64; 2]; 2],
    pad: f64,
    /// Room for each point's c and 1/t, twice.
    items: &'a mut [[Lanes; 4]],
}

impl pulp::WithSimd for Pull<'_> {
    type Output = f64;

    #[inline(always)]
    fn with_simd<S: pulp::Simd>(self, _: S) -> f64 {
        let Self { neighbours, products, distances, over_sizes, pad, items } = self;
        for ((item, others), products) in items.iter_mut().zip(neighbours).zip(products) {
            for (way, changes) in others.changes.iter().enumerate() {
                let mut c = [0.0; LANES];
                for (side, [most, least]) in over_sizes.into_iter().enumerate() {
                    for lane in 0..LANES {
                        let twice =
                            distances[side] + others.distances[side][lane] + 2.0 * products[lane];
                        let sign = changes.signs[side][lane];
                        let value = sign * twice + sign.abs() * pad;
                        c[lane] += value * if value > 0.0 { most } else { least };
                    }
                }
                (item[2 * way], item[2 * way + 1]) = (c, changes.room);
            }
        }
        least_bound(items)
    }
}

/// λ, the bound λ + Σ max(0, c − λ/t), and its slope. Each item holds c and 1/t, twice, for some points.
#[inline(always)]
fn bound_at(items: &[[Lanes; 4]], price: f64) -> [f64; 3] {
    let (mut sums, mut rooms) = ([0.0; LANES], [0.0; LANES]);
    for [c, room, other_c, other_room] in items {
        for lane in 0..LANES {
            let gains = [c[lane] - price * room[lane], other_c[lane] - price * other_room[lane]];
            let is_first = gains[0] > gains[1];
            let gain = if is_first { gains[0] } else { gains[1] };
            let room = if is_first { room[lane] } else { other_room[lane] };
            sums[lane] += if gain > 0.0 { gain } else { 0.0 };
            rooms[lane] += if gain > 0.0 { room } else { 0.0 };
        }
    }
    [price, price + sums.iter().sum::<f64>(), 1.0 - rooms.iter().sum::<f64>()]
}

/// The least bound at a few values of λ.
#[inline(always)]
fn least_bound(items: &[[Lanes; 4]]) -> f64 {
    // The bound is convex, and never below λ. Each trial is where the tangents on either side meet.
    let (mut left, mut right) = (bound_at(items, 0.0), [0.0, 0.0, 1.0]);
    let mut least = left[1];
    for _ in 0..TRIALS {
        let price =
            (left[1] - left[2] * left[0] - right[1] + right[2] * right[0]) / (right[2] - left[2]);
        if !(left[2] < 0.0 && price > 0.0 && left[1] + left[2] * (price - left[0]) < 0.995 * least)
        {
            break;
        }
        let trial = bound_at(items, price);
        least = least.min(trial[1]);
        *(if trial[2] < 0.0 { &mut left } else { &mut right }) = trial;
    }
    least
}

impl State<'_> {
    /// About the time for one round.
    pub(super) fn pair_seconds(&self) -> f64 {
        let points = self.groups.iter().flat_map(|group| by_point(group)).count();
        let pair = 6e-9 + 1e-10 * self.points.ncols() as f64;
        // Each pair of clusters also looks through all the moves for its neighbours.
        let scans = self.moves().min(self.t.len());
        self.moves() as f64 * (points as f64 * pair + scans as f64 * 2e-9)
    }

    fn squared_length(&self, point: u32) -> f64 {
        let x = self.points.row(point as usize);
        x.dot(&x)
    }

    /// The points that can change the clusters of a move from `a` to `b`, padded with ones that change nothing.
    fn neighbours(&self, [a, b]: [u16; 2]) -> (Vec<usize>, Vec<Neighbours>) {
        let touches = |m: &&Move| [a, b].iter().any(|&k| k == m.from || k == m.to);
        let points = self.groups.iter().flat_map(|group| by_point(group));
        let points: Vec<&[Move]> =
            points.filter(|moves| moves.iter().any(|m| touches(&m))).collect();
        let mut neighbours = vec![Neighbours::default(); points.len().div_ceil(LANES)];
        let mut rows = vec![0; neighbours.len() * LANES];
        for (j, moves) in points.into_iter().enumerate() {
            let (found, lane) = (&mut neighbours[j / LANES], j % LANES);
            let length = self.squared_length(moves[0].point);
            rows[j] = moves[0].point as usize;
            for m in moves.iter().filter(touches) {
                let enters = |k: u16| f64::from(m.to == k) - f64::from(m.from == k);
                let room = 1.0 / (self.up * self.t[[m.from as usize, m.to as usize]].max(1.0));
                let signs = [-enters(a), enters(b)];
                // Moves to other clusters differ only in t, and the largest stands for them all.
                let known = |own: &Changes| own.signs.map(|signs| signs[lane]);
                let is_taken = ![signs, [0.0; 2]].contains(&known(&found.changes[0]));
                let own = &mut found.changes[usize::from(is_taken)];
                if known(own) != signs || room < own.room[lane] {
                    (own.signs[0][lane], own.signs[1][lane], own.room[lane]) =
                        (signs[0], signs[1], room);
                }
                for (distances, k) in found.distances.iter_mut().zip([a, b]) {
                    if m.from == k || m.to == k {
                        distances[lane] =
                            if m.from == k { m.own_distance } else { m.other_distance } - length;
                    }
                }
            }
        }
        (rows, neighbours)
    }

    /// A bound on τ for each of `moves`, which are all between one pair of clusters.
    fn pulls(&self, moves: &[Move], fewest: &[f64], cx: &Context) -> Result<Vec<f64>> {
        let pair = [moves[0].from, moves[0].to];
        let (rows, neighbours) = self.neighbours(pair);
        let others = self.points.select(Axis(0), &rows);
        let over_sizes = pair.map(usize::from).map(|k| {
            let entering = self.t.column(k).fold(0.0, |most: f64, &t| most.max(t));
            [1.0 / fewest[k], 1.0 / (self.sizes[k] + entering.floor().min(self.count as f64))]
        });
        // The two stored distances are up to twice the noise too long, and |x_i − x_j|² is off by less than
        // it. What is left covers the rounding of each term, and of c − λ/t where that is positive.
        let pad = 7.0 * self.noise;
        let chunks = moves.par_chunks(CHUNK).map(|moves| {
            cx.check_cancelled()?;
            let own = Vec::from_iter(moves.iter().map(|m| m.point as usize));
            let products = cx.product(self.points.select(Axis(0), &own).view(), others.t())?;
            let products = products.as_slice().expect("a product has the standard layout");
            let mut items = vec![[[0.0; LANES]; 4]; neighbours.len()];
            let pull = |(m, products): (&Move, &[f64])| {
                let length = self.squared_length(m.point);
                let distances = [m.own_distance - length, m.other_distance - length];
                let (neighbours, products, items) =
                    (&neighbours[..], products.as_chunks().0, &mut items[..]);
                let pull = Pull { neighbours, products, distances, over_sizes, pad, items };
                self.up * pulp::Arch::new().dispatch(pull) + self.noise
            };
            Ok(moves.iter().zip(products.chunks(rows.len())).map(pull).collect())
        });
        Ok(chunks.collect::<Result<Vec<Vec<f64>>>>()?.concat())
    }

    /// Tightens the pulls. Then it charges each move half its pull, since Σ τ = 2E.
    pub(super) fn bound_by_directions(&mut self, cx: &Context) -> Result<()> {
        if !self.affords(self.pair_seconds()) {
            return Ok(());
        }
        let mut moves = self.groups.concat();
        moves.sort_by_key(|m| (m.from, m.to));
        let (fewest, k) = (self.least_sizes(), self.sizes.len());
        let by_pair: Vec<&[Move]> =
            moves.chunk_by(|a, b| (a.from, a.to) == (b.from, b.to)).collect();
        let found = by_pair.par_iter().map(|moves| self.pulls(moves, &fewest, cx));
        let mut pulls = Matrix::from_elem((self.points.nrows(), k), f64::INFINITY);
        for (m, pull) in moves.iter().zip(found.collect::<Result<Vec<_>>>()?.concat()) {
            pulls[[m.point as usize, m.to as usize]] = pull;
        }
        self.update(|m| m.pull = m.pull.min(pulls[[m.point as usize, m.to as usize]]));
        self.charge(|m| m.pull / 2.0);
        Ok(())
    }

    /// In a settled rival a moved point is no more than `tie` farther from its new mean than from the one that it
    /// left. That is m ≤ τ + |z_a|² − |z_b|² + tie, where |z_a|² ≤ E/n′_a.
    pub(super) fn drop_unsettled(&mut self, tie: f64) {
        let (fewest, Self { sizes, energy, noise, up, .. }) = (self.least_sizes(), &*self);
        // The error in a centre passes to the rival's mean, times n_k/n′_k.
        let blur = |k: u16| noise * sizes[k as usize] / fewest[k as usize];
        let can_settle = |m: &&Move| {
            let reach = m.pull + energy / fewest[m.from as usize];
            m.margin <= up * (reach + tie + blur(m.from) + blur(m.to))
        };
        let kept = |group: &Vec<Move>| group.iter().filter(can_settle).copied().collect();
        self.groups = self.groups.iter().map(kept).collect();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use levelset_core::{Partition, Seed};

    use super::*;
    use crate::certificate::Instance;
    use crate::losses::SumOfSquares;

    /// The τ of the first of `moves`, from its definition.
    fn tau(state: &State, moves: &[Move]) -> f64 {
        let offset =
            |m: &Move, k: u16| &state.points.row(m.point as usize) - &state.centres.row(k as usize);
        let along = |k: u16| {
            let signs = moves.iter().map(|m| (m, f64::from(m.to == k) - f64::from(m.from == k)));
            let sum: f64 =
                signs.clone().map(|(m, sign)| sign * offset(m, k).dot(&offset(&moves[0], k))).sum();
            2.0 * sum / (state.sizes[k as usize] + signs.map(|own| own.1).sum::<f64>())
        };
        along(moves[0].to) - along(moves[0].from)
    }

    /// The largest share of its pull that a move's τ reaches, as the moves that raise it most are added.
    fn tightest(seed: u64, cx: &Context) -> f64 {
        let mut random = Seed::new(seed).random();
        let (d, k) = (1 + random.index(3), 2 + random.index(3));
        let mut x = random.normal_matrix(80, d);
        (0..80).for_each(|row| x[[row, 0]] += 2.0 * (row % k) as f64);
        let labels = Partition::new((0..80).map(|row| row % k as u32).collect()).unwrap();
        let problem = SumOfSquares::new(x).unwrap();
        let instance = Instance::new(&problem, &labels, &[]).unwrap();
        let state = State::new(&instance, problem.features(), random.uniform(0.2, 0.7), 0.0);
        let all = state.groups.concat();
        let room = |m: &Move| 1.0 / state.t[[m.from as usize, m.to as usize]];
        let mut made = vec![all[random.index(all.len())]];
        let (pull, mut most) = (state.pulls(&made, &state.least_sizes(), cx).unwrap()[0], 0.0_f64);
        loop {
            let (now, left) = (tau(&state, &made), 1.0 - made.iter().map(room).sum::<f64>());
            most = most.max(now / pull);
            let open = all
                .iter()
                .filter(|m| room(m) <= left && made.iter().all(|own| own.point != m.point));
            let gains =
                open.map(|&m| ((tau(&state, &[&made[..], &[m]].concat()) - now) / room(&m), m));
            let Some((_, best)) = gains.max_by(|a, b| a.0.total_cmp(&b.0)) else { return most };
            made.push(best);
        }
    }

    #[test]
    fn no_set_of_moves_gives_a_move_more_than_its_pull_and_some_come_close() {
        let cx = Context::new(Arc::new(levelset_linalg::Faer));
        let most =
            (0..150).into_par_iter().map(|seed| tightest(seed, &cx)).reduce(|| 0.0, f64::max);
        assert!((0.8..=1.0).contains(&most), "{most}");
    }

    /// Once the 4 of −8 | 4, 10 has moved, it is 6 from either mean.
    #[test]
    fn a_move_that_ends_in_a_tie_can_settle_and_one_just_short_of_it_cannot() {
        for (far, can_settle) in [(-8.0, true), (-8.01, false)] {
            let problem = SumOfSquares::new(ndarray::array![[far], [4.0], [10.0]]).unwrap();
            let instance =
                Instance::new(&problem, &Partition::new(vec![0, 1, 1]).unwrap(), &[]).unwrap();
            let mut state = State::new(&instance, problem.features(), 0.9, 0.0);
            state.groups[0].retain(|m| m.point == 1);
            // The mean that is left shifts by 3, and the other by half the distance, whose square the test does without.
            let entered = (4.0 - far) / 2.0;
            state.groups[0][0].pull = tau(&state, &state.groups[0]) - entered * entered;
            state.energy = 9.0;
            state.drop_unsettled(0.0);
            assert_eq!(state.moves() == 1, can_settle, "{far}");
        }
    }
}
