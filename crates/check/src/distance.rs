//! From a bound on the gap to a bound on the distance.

use crate::Bound;
use crate::rounding::gamma;

/// If the gap is at most `gap` < 1, the counts m_ab of weight moved from cluster a to b satisfy
/// Σ m_ab / t_ab ≤ 1. This is t_ab, rounded up, for the volumes `from` and `to`.
pub(crate) fn most_moved(gap: f64, from: f64, to: f64, weights: Option<&[f64]>) -> f64 {
    let rounding = gamma(weights.map_or(16, |weights| 8 * weights.len() + 16));
    gap * from * to / (to + (1.0 - gap) * from) * (1.0 + rounding)
}

/// part/whole, rounded up.
pub(crate) fn share(part: usize, whole: usize) -> f64 {
    let share = part as f64 / whole as f64;
    if share.mul_add(whole as f64, -(part as f64)) < 0.0 { share.next_up() } else { share }
}

impl Bound {
    /// What follows from a true bound on the gap, for two or more clusters of these `volumes`.
    pub(crate) fn of_gap(gap: f64, volumes: &[f64], weights: Option<&[f64]>) -> Self {
        let mut sorted = volumes.to_vec();
        sorted.sort_by(|a, b| b.total_cmp(a));
        let total: f64 = volumes.iter().sum();
        let bound =
            Self { gap: Some(gap), published_epsilon: Some(gap * sorted[0] / total), ..Self::NONE };
        // At a gap of 1 one cluster can split while two merge, and beyond it the formula turns negative.
        if !(0.0..1.0).contains(&gap) {
            return bound;
        }
        // The worst case moves weight from the largest cluster to the second largest.
        let weight = most_moved(gap, sorted[0], sorted[1], weights);
        let Some(weights) = weights else {
            return bound.with_moved(weight as usize, total as usize);
        };
        let lightest = weights.iter().copied().fold(f64::INFINITY, f64::min);
        let optimal = weight * (1.0 + gamma(weights.len() + 2)) < lightest;
        let epsilon =
            if optimal { 0.0 } else { weight / total * (1.0 + gamma(2 * weights.len() + 2)) };
        Self { epsilon: Some(epsilon), optimal, ..bound }
    }

    /// This bound, where a rival moves at most `moved` of the `rows`.
    pub(crate) fn with_moved(self, moved: usize, rows: usize) -> Self {
        Self { epsilon: Some(share(moved, rows)), optimal: moved == 0, moved: Some(moved), ..self }
    }
}
