//! A bound on E and on each τ from the moves' own geometry.
//!
//! For λ ≥ 0, E ≤ α + λN + Σ (τ − m − λ)₊ over all live moves. Each term lies under a parabola
//! wτ² + c, and τ = aᵀz is linear in the shifts. So E − zᵀWz ≤ κ, with W = Σ w·aaᵀ. If
//! W ⪯ (1 − q)·diag(n′), then E ≤ κ/q, and z lies in an ellipsoid that bounds every τ.

mod propose;

use levelset_core::{Context, Matrix, Result};
use ndarray::{Axis, s};
use rayon::prelude::*;

use super::{Move, State};
use crate::factor::{factor_whole, inverse_transpose};
use crate::rounding::gamma;

/// W has K·d rows.
const MAX_ORDER: usize = 3000;
/// With a smaller q the bounds are too loose to be of use.
const LEAST_Q: f64 = 1e-3;
const CHUNK: usize = 512;

/// The price λ of a move, and the least share η of its pull at which a parabola is anchored.
#[derive(Clone, Copy)]
struct Parabolas {
    price: f64,
    anchor: f64,
}

impl Parabolas {
    /// Whether [`over`](Self::over) holds for them, with w ≥ 0.
    fn are_valid(self) -> bool {
        (0.0..f64::INFINITY).contains(&self.price) && self.anchor > 0.0 && self.anchor <= 1.0
    }

    /// w and c, with (τ − m − λ)₊ ≤ wτ² + c wherever τ is at most the pull.
    fn over(self, m: &Move) -> (f64, f64) {
        let priced = m.margin + self.price;
        if priced >= m.pull {
            return (0.0, 0.0);
        }
        let root = priced.max(self.anchor * m.pull);
        // Tangent to the line, or through its end if the tangent point is out of reach.
        let weight =
            if 2.0 * root <= m.pull { 0.25 / root } else { (m.pull - root) / (m.pull * m.pull) };
        (weight, root - priced)
    }
}

/// Moves between one pair of clusters.
struct Batch {
    moves: Vec<Move>,
    /// The coordinates of z that they touch.
    columns: Vec<usize>,
}

impl State<'_> {
    fn batches(&self, mut moves: Vec<Move>) -> Vec<Batch> {
        let d = self.points.ncols();
        moves.sort_by_key(|m| (m.from, m.to));
        let chunks = moves
            .chunk_by(|a, b| (a.from, a.to) == (b.from, b.to))
            .flat_map(|pair| pair.chunks(CHUNK));
        let span = |k: u16| k as usize * d..(k as usize + 1) * d;
        chunks
            .map(|moves| Batch {
                columns: span(moves[0].from).chain(span(moves[0].to)).collect(),
                moves: moves.to_vec(),
            })
            .collect()
    }

    /// Each move's a, for shifts measured as √n·z.
    fn directions(&self, moves: &[Move], fewest: &[f64]) -> Matrix {
        let d = self.points.ncols();
        let mut a = Matrix::zeros((moves.len(), 2 * d));
        for (mut row, m) in a.rows_mut().into_iter().zip(moves) {
            for (half, k, sign) in [(s![..d], m.from as usize, -2.0), (s![d..], m.to as usize, 2.0)]
            {
                let scale = sign / fewest[k].sqrt();
                ndarray::Zip::from(row.slice_mut(half))
                    .and(self.points.row(m.point as usize))
                    .and(self.centres.row(k))
                    .for_each(|a, x, c| *a = scale * (x - c));
            }
        }
        a
    }

    /// Σ `weight`·aaᵀ over `moves`, for clusters of these `sizes`.
    pub(super) fn weighted_outer(
        &self,
        moves: Vec<Move>,
        sizes: &[f64],
        weight: impl Fn(&Move) -> f64 + Sync,
        cx: &Context,
    ) -> Result<Matrix> {
        let mut w = Matrix::zeros((self.centres.len(), self.centres.len()));
        for batches in self.batches(moves).chunks(16) {
            let parts = batches.par_iter().map(|batch| {
                let roots: ndarray::Array1<f64> =
                    batch.moves.iter().map(|m| weight(m).sqrt()).collect();
                let a = self.directions(&batch.moves, sizes) * roots.insert_axis(Axis(1));
                cx.product(a.t(), a.view())
            });
            for (batch, part) in batches.iter().zip(parts.collect::<Result<Vec<Matrix>>>()?) {
                part.indexed_iter()
                    .for_each(|((i, j), entry)| w[[batch.columns[i], batch.columns[j]]] += entry);
            }
        }
        Ok(w)
    }

    /// Tightens E and the pulls, if the proposed parabolas pass the test on W.
    pub(super) fn bound_by_ellipsoid(&mut self, cx: &Context) -> Result<()> {
        let (order, fewest, up) = (self.centres.len(), self.least_sizes(), self.up);
        if order > MAX_ORDER || !self.affords(3e-10 * (order as f64).powi(3)) {
            return Ok(());
        }
        let active: Vec<Move> = self
            .groups
            .par_iter()
            .flat_map_iter(|group| group.iter().filter(|m| m.margin < m.pull).copied())
            .collect();
        let proposed = propose::parabolas(self, &active, &fewest, cx)?;
        let Some((parabolas, estimate)) = proposed.filter(|(parabolas, _)| parabolas.are_valid())
        else {
            return Ok(());
        };
        // The sum m + λ is rounded, by less than this for each move that a rival makes.
        let price = up * parabolas.price * self.count as f64;
        let kappa = up
            * up
            * (self.slack + price + active.iter().map(|m| parabolas.over(m).1).sum::<f64>());
        let loaded = active.into_iter().filter(|m| parabolas.over(m).0 > 0.0).collect();
        let w = self.weighted_outer(loaded, &fewest, |m| parabolas.over(m).0, cx)?;
        // W's own rounding, and that of a factorisation of I − W.
        let rounding = (up - 1.0) * w.diag().sum() + gamma(order + 8) * 2.0 * order as f64;
        let below =
            |level: f64| factor_whole((Matrix::eye(order) * (level - rounding) - &w).view(), cx);
        let mut proved = None;
        for q in [1.01, 1.05, 1.15, 1.4, 2.0].map(|excess| 1.0 - excess * (1.0 - estimate) - 1e-4) {
            if proved.is_none() && q > LEAST_Q && below(1.0 - q)?.is_some() {
                proved = Some(q);
            }
        }
        let (Some(q), Some((g, _))) = (proved, below(1.0)?) else { return Ok(()) };
        self.energy = self.energy.min(up * kappa / q);

        // GGᵀ ⪯ I − W, so |τ| ≤ √κ·|G⁻¹a|. The condition number of GGᵀ is at most 2/q.
        let inverse = inverse_transpose(g.view());
        let metric = cx.product(inverse.view(), inverse.t())?;
        let scale = kappa * (up + 16.0 * order as f64 * gamma(2 * order + 8) / q);
        let (k, d, noise) = (self.sizes.len(), self.points.ncols(), self.noise);
        let mut groups = std::mem::take(&mut self.groups);
        groups.par_iter_mut().try_for_each(|group| {
            // A move whose margin far exceeds its pull gains little from a better bound.
            let mut close: Vec<usize> =
                (0..group.len()).filter(|&i| group[i].margin < 2.0 * group[i].pull).collect();
            let pair = |m: &Move| m.from as usize * k + m.to as usize;
            close.sort_by_key(|&i| pair(&group[i]));
            let pairs: Vec<&[usize]> =
                close.chunk_by(|&i, &j| pair(&group[i]) == pair(&group[j])).collect();
            for indices in pairs {
                let moves: Vec<Move> = indices.iter().map(|&i| group[i]).collect();
                let column = |i: usize| {
                    if i < d {
                        moves[0].from as usize * d + i
                    } else {
                        moves[0].to as usize * d + i - d
                    }
                };
                let block =
                    Matrix::from_shape_fn((2 * d, 2 * d), |(i, j)| metric[[column(i), column(j)]]);
                let a = self.directions(&moves, &fewest);
                for ((&i, a), image) in
                    indices.iter().zip(a.rows()).zip(cx.product(a.view(), block.view())?.rows())
                {
                    group[i].pull = group[i].pull.min((scale * a.dot(&image)).sqrt() + 2.0 * noise);
                }
            }
            Ok(())
        })?;
        self.groups = groups;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether every parabola has w ≥ 0 and lies over its gain, on a grid of margins and of τ.
    fn cover_the_gains(parabolas: Parabolas) -> bool {
        let grid = || (-20..=20).map(|step| f64::from(step) / 20.0);
        grid().all(|margin| {
            let (own_distance, other_distance) = (0.0, 0.0);
            let m =
                Move { point: 0, from: 0, to: 1, margin, own_distance, other_distance, pull: 1.0 };
            let (w, c) = parabolas.over(&m);
            // A tangent parabola touches the gain, so rounding may put it just below.
            let covers =
                |tau: f64| (tau - margin - parabolas.price).max(0.0) <= w * tau * tau + c + 1e-12;
            w >= 0.0 && grid().all(covers)
        })
    }

    #[test]
    fn only_parabolas_that_cover_the_gains_are_accepted() {
        for price in [0.0, 0.3, 5.0] {
            for anchor in [0.01, 0.5, 0.7, 1.0] {
                let parabolas = Parabolas { price, anchor };
                assert!(parabolas.are_valid() && cover_the_gains(parabolas), "{price} {anchor}");
            }
        }
        assert!(!cover_the_gains(Parabolas { price: 0.0, anchor: 1.5 }));
        for (price, anchor) in
            [(0.0, 1.5), (0.0, 0.0), (-0.1, 0.5), (f64::NAN, 0.5), (0.0, f64::NAN)]
        {
            assert!(!Parabolas { price, anchor }.are_valid(), "{price} {anchor}");
        }
    }
}
