//! A bound on E that is a sum over a rival's moves, for when the moves are too many for the others.
//!
//! E = Σ τ − Σ n′_k|z_k|². Since Σ m_ab/t_ab ≤ 1, a share κ of each cluster's size can be dealt out to the
//! moves: n′_k ≥ (1 − κ)n_k + Σ ω, with ω = κn_k/t + 1 for a move into k and κn_k/t − 1 for one out of it.
//! By Cauchy-Schwarz a move's two terms ω|z|² add up to at least τ²/4h, where h = d_a/ω_a + d_b/ω_b.
//! The rest pays for moves with small margins: if Σ u·τ²/4 ≤ (1 − κ)Σ n_k|z_k|² over all live moves and
//! all z, which is a test on a matrix, then
//!
//! E ≤ Σ (τ − τ²/4h − uτ²/4) ≤ Σ 1/(1/h + u).

mod propose;

use levelset_core::{Context, Matrix, Result};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Move, State};
use crate::factor::factor_whole;
use crate::rounding::gamma;

/// The matrix has K·d rows, and is decomposed for each choice.
const MAX_ORDER: usize = 400;

/// What is free in the bound. Any `dealt` between 0 and 1 is valid, with any `floor` and `aim`.
#[derive(Clone, Copy)]
struct Choice {
    /// κ.
    dealt: f64,
    /// A margin counts as at least this.
    floor: f64,
    /// The share of its margin that a move's part of E is meant to take.
    aim: f64,
}

/// Each move's h and u.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Weights {
    dealt: f64,
    /// 1/ω for the cluster that is left, and for the one that is entered, by pair. Both are rounded up.
    leaving: Matrix,
    entering: Matrix,
    floor: f64,
    aim: f64,
    /// The factor on every u.
    scale: f64,
}

impl Weights {
    /// The same h, with a u that is aimed at these margins.
    pub(super) fn aimed(&self, floor: f64, aim: f64) -> Self {
        Self { floor, aim, ..self.clone() }
    }

    pub(super) fn h(&self, m: &Move) -> f64 {
        m.own_distance * self.leaving[m.pair()] + m.other_distance * self.entering[m.pair()]
    }

    /// Before its factor.
    pub(super) fn u(&self, m: &Move) -> f64 {
        (1.0 / (self.aim * m.margin.max(self.floor)) - 1.0 / self.h(m)).max(0.0)
    }

    fn part_of_energy(&self, m: &Move) -> f64 {
        1.0 / (1.0 / self.h(m) + self.scale * self.u(m))
    }
}

impl State<'_> {
    /// The weights for κ = `dealt`, without any u. `None` unless 0 < κ < 1 and every ω is positive.
    pub(super) fn deal(&self, dealt: f64) -> Option<Weights> {
        let inverse = |k: usize, t: f64, change: f64| {
            // A pair with t < 1 has no move in any rival.
            let omega = dealt * self.sizes[k] / (self.up * t) + change;
            if t < 1.0 { 1.0 } else { self.up / omega }
        };
        let leaving =
            Matrix::from_shape_fn(self.t.dim(), |(a, b)| inverse(a, self.t[[a, b]], -1.0));
        let entering =
            Matrix::from_shape_fn(self.t.dim(), |(a, b)| inverse(b, self.t[[a, b]], 1.0));
        let usable = dealt > 0.0
            && dealt < 1.0
            && leaving.iter().all(|&inverse| inverse > 0.0 && inverse.is_finite());
        usable.then_some(Weights { dealt, leaving, entering, floor: 1.0, aim: 1.0, scale: 0.0 })
    }

    /// Σ u·aaᵀ/4 over `moves`, before the factor on u.
    pub(super) fn load(&self, moves: Vec<Move>, weights: &Weights, cx: &Context) -> Result<Matrix> {
        self.weighted_outer(moves, self.sizes, |m| weights.u(m) / 4.0, cx)
    }

    /// Whether W ⪯ `level`·I, allowing for W's own rounding and for that of the factorisation.
    pub(super) fn is_below(&self, w: &Matrix, level: f64, cx: &Context) -> Result<bool> {
        let order = w.nrows();
        let rounding =
            (self.up - 1.0) * w.diag().sum() + gamma(order + 8) * 2.0 * order as f64 * level;
        Ok(factor_whole((Matrix::eye(order) * (level - rounding) - w).view(), cx)?.is_some())
    }

    /// Weights whose matrix test has passed.
    fn proved_weights(&self, cx: &Context) -> Result<Option<Weights>> {
        let order = self.centres.len();
        if order > MAX_ORDER || self.moves() == 0 {
            return Ok(None);
        }
        let Some(Choice { dealt, floor, aim }) = propose::choice(self, cx)? else {
            return Ok(None);
        };
        let Some(weights) = self.deal(dealt) else { return Ok(None) };
        let mut weights = weights.aimed(floor, aim);
        let loaded = self
            .groups
            .par_iter()
            .flat_map_iter(|group| group.iter().filter(|m| weights.u(m) > 0.0).copied());
        let w = self.load(loaded.collect(), &weights, cx)?;
        let level = (1.001 * propose::largest_eigenvalue(&w, cx)?).max(1e-3);
        weights.scale = (1.0 - weights.dealt) / (self.up * level);
        Ok(self.is_below(&w, level, cx)?.then_some(weights))
    }

    /// Charges each move its part of E, if the proposed weights pass the test.
    pub(super) fn bound_by_spread(&mut self, cx: &Context) -> Result<()> {
        if let Some(weights) = self.proved_weights(cx)? {
            let up = self.up;
            self.spend(|m| m.margin - up * weights.part_of_energy(m), self.slack);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use levelset_core::{Partition, Seed};
    use ndarray::Axis;

    use super::super::{by_point, least};
    use super::*;
    use crate::certificate::Instance;
    use crate::losses::SumOfSquares;

    /// E, from its definition, and each cluster's shift.
    fn energy(state: &State, moves: &[Move]) -> (f64, Matrix) {
        let (mut sums, mut sizes) = (Matrix::zeros(state.centres.dim()), state.sizes.to_vec());
        for m in moves {
            for (k, sign) in [(m.from as usize, -1.0), (m.to as usize, 1.0)] {
                sums.row_mut(k).scaled_add(
                    sign,
                    &(&state.points.row(m.point as usize) - &state.centres.row(k)),
                );
                sizes[k] += sign;
            }
        }
        let shifts = &sums / &ndarray::Array1::from(sizes).insert_axis(Axis(1));
        ((&shifts * &sums).sum(), shifts)
    }

    /// The largest share of its bound that E reaches, over sets that follow their own shifts.
    fn tightest(seed: u64, cx: &Context) -> Option<f64> {
        let mut random = Seed::new(seed).random();
        let (n, d, k) = (300, 1 + random.index(3), 2 + random.index(2));
        let mut x = random.normal_matrix(n, d);
        x.rows_mut()
            .into_iter()
            .enumerate()
            .for_each(|(i, mut row)| row[0] += 5.0 * (i % k) as f64);
        let nearest = x.column(0).mapv(|x| (x / 5.0).round().clamp(0.0, k as f64 - 1.0) as u32);
        let (problem, labels) =
            (SumOfSquares::new(x).unwrap(), Partition::new(nearest.to_vec()).unwrap());
        let instance = Instance::new(&problem, &labels, &[]).unwrap();
        let state =
            State::new(&instance, instance.problem().points()?, random.uniform(0.05, 0.5), 0.0);
        let weights = state.proved_weights(cx).unwrap()?;
        let mut most = 0.0_f64;
        for _ in 0..20 {
            let (mut shifts, room) =
                (random.normal_matrix(k, d), random.uniform(0.3, 2.0).min(1.0));
            for _ in 0..4 {
                let along = |m: &Move, k: u16| {
                    (&state.points.row(m.point as usize) - &state.centres.row(k as usize))
                        .dot(&shifts.row(k as usize))
                };
                let worth =
                    |m: &Move| (along(m, m.to) - along(m, m.from)) / weights.part_of_energy(m);
                let best = |moves: &[Move]| {
                    moves.iter().copied().max_by(|a, b| worth(a).total_cmp(&worth(b)))
                };
                let ranked = least(
                    state
                        .groups
                        .iter()
                        .flat_map(|group| by_point(group).filter_map(best))
                        .collect(),
                    n,
                    |m| -worth(m),
                );
                let mut used = 0.0;
                let fits = |m: &Move| {
                    used += 1.0 / state.t[[m.from as usize, m.to as usize]];
                    used <= room
                };
                let moves: Vec<Move> = ranked.into_iter().take_while(fits).collect();
                let bound: f64 = moves.iter().map(|m| weights.part_of_energy(m)).sum();
                let (reached, next) = energy(&state, &moves);
                (most, shifts) = (most.max(reached / bound), next);
            }
        }
        Some(most)
    }

    #[test]
    fn no_set_of_moves_has_more_energy_than_its_bound_and_some_come_close() {
        let cx = Context::new(Arc::new(levelset_linalg::Faer));
        let shares: Vec<f64> =
            (0..60).into_par_iter().filter_map(|seed| tightest(seed, &cx)).collect();
        let most = shares.iter().copied().fold(0.0, f64::max);
        assert!(shares.len() > 30 && (0.8..=1.0).contains(&most), "{most} of {}", shares.len());
    }
}
