//! Untrusted: chooses the multiplier of a budget, the weights of the spread, and the level of their matrix.
//!
//! No claim rests on this file. Any multiplier from 0 and any weights are valid, and the parent module tests
//! the level by a factorisation, so a poor choice only proves less.

use levelset_core::{Context, Matrix, Result};

use super::super::Move;
use super::super::spread::Weights;
use super::cells::rounded_up;
use super::{Census, DEALT, Load};

/// Margins count as at least these shares of the median h.
const FLOORS: [f64; 4] = [0.02, 0.06, 0.15, 0.4];
/// The shares of its margin that a move's part of E is meant to take.
const AIMS: [f64; 2] = [0.7, 1.0];
/// A pass is made only if it is expected to shrink t to this share.
const WORTH_A_PASS: f64 = 0.9;
const LEAST_LEVEL: f64 = 1e-3;

/// The gain for each cost at which a knapsack fills. Each item holds a gain, a cost and a number of copies.
pub(super) fn multiplier(items: &[[f64; 3]], budget: f64) -> f64 {
    let refund: f64 = items.iter().map(|[_, cost, copies]| copies * (-cost).max(0.0)).sum();
    let dear = items.iter().filter(|[gain, cost, _]| *gain > 0.0 && *cost > 0.0);
    let mut offers: Vec<(f64, f64)> =
        dear.map(|[gain, cost, copies]| (gain / cost, cost * copies)).collect();
    offers.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut left = budget + refund;
    let fills = |(_, cost): &&(f64, f64)| {
        left -= cost;
        left < 0.0
    };
    offers.iter().find(fills).map_or(0.0, |offer| offer.0)
}

/// Chooses weights without their matrix, by taking its largest eigenvalue for a share of its trace.
pub(super) struct Guide {
    /// As it was in the last pass.
    share: f64,
    /// The largest t at the last pass, and the passes since it last shrank.
    last_t: f64,
    idle: usize,
}

impl Guide {
    /// The first share is hopeful, so that a pass is not left out for a guess.
    pub(super) fn new(clusters: usize) -> Self {
        Self { share: 0.1 / clusters as f64, last_t: f64::INFINITY, idle: 0 }
    }

    /// The weights that are expected to shrink t most, unless none is worth a pass.
    pub(super) fn weights(&mut self, census: &Census) -> Option<Weights> {
        let state = &census.state;
        let has_shrunk = state.largest_t() < WORTH_A_PASS * self.last_t;
        (self.last_t, self.idle) = (state.largest_t(), if has_shrunk { 0 } else { self.idle + 1 });
        if self.idle > 1 {
            return None;
        }
        let squared_length = |m: &Move| {
            m.own_distance / state.sizes[m.from as usize]
                + m.other_distance / state.sizes[m.to as usize]
        };
        let mut best = (WORTH_A_PASS, None);
        for dealt in DEALT {
            let Some(plain) = state.deal(dealt) else { continue };
            let median = median(census.cells.iter().map(|(m, n)| (plain.h(m), *n)).collect())?;
            for (floor, aim) in FLOORS.into_iter().flat_map(|floor| AIMS.map(|aim| (floor, aim))) {
                let weights = plain.aimed(floor * median, aim);
                let terms = census.cells.iter().map(|(m, n)| n * weights.u(m) * squared_length(m));
                let level = (self.share * terms.sum::<f64>()).max(LEAST_LEVEL);
                let load = Load { weights, level };
                let part = census.spread(&load, dealt)?;
                let room = census.most(|m| census.room(m), |m| m.margin - part(m), state.slack);
                if room < best.0 {
                    best = (room, Some(load.weights.clone()));
                }
            }
        }
        best.1
    }

    /// A little more than the largest eigenvalue of `w`. It has few bits, so other processors find the same.
    pub(super) fn level(&mut self, w: &Matrix, cx: &Context) -> Result<f64> {
        let largest = cx.backend().eigh(w.view())?.values[w.nrows() - 1];
        let level = rounded_up((1.001 * largest).max(LEAST_LEVEL));
        self.share = rounded_up(level / w.diag().sum().max(level));
        Ok(level)
    }
}

/// Of values that each have a number of copies.
fn median(mut values: Vec<(f64, f64)>) -> Option<f64> {
    values.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut left = values.iter().map(|value| value.1).sum::<f64>() / 2.0;
    let reaches = |(_, copies): &&(f64, f64)| {
        left -= copies;
        left <= 0.0
    };
    values.iter().find(reaches).map(|value| value.0)
}
