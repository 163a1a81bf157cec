//! A bound on the gap for clusters that are far apart, from their margins and spreads alone.
//!
//! Let r_i be a point's offset from its mean, Δ = μ_a − μ_b, and m_i the margin of i in a towards b. Since
//! X′1 = 1, loss(C′) − loss(C) = Σ X′_ij·c_ij, with c_ij = −r_i·r_j within a cluster, and between two
//!
//! c_ij = (m_i + m_j − |Δ|²)/2 − r_i·r_j = m_i·m_j/2|Δ|² − r_i·H·r_j, for the reflection H along Δ.
//!
//! A *far* pair of clusters takes the first form, and a *near* pair the second. That leaves c ≥ w − Q, with one
//! w_ab for each pair, and a Q that holds the products within clusters and near pairs. Now QX = 0, so
//! ⟨Q, X′⟩ ≤ ‖Q‖₂·g. And g = Σ X′_ij·(1/n_a + 1/n_b)/2 over the entries between clusters. So if each w_ab is at
//! least κ(1/n_a + 1/n_b)/2, then (κ − ‖Q‖₂)·g ≤ α.

mod propose;

use levelset_core::{Context, Matrix, Result, View};
use ndarray::Axis;
use rayon::prelude::*;

use super::centres::{centres, measure};
use super::{Checker, Form, Instance, Line, Target, Witness};
use crate::factor::factor_whole;
use crate::rounding::{gamma, squares};

/// The check holds K² numbers, and for each cluster a square matrix of its rows or of its columns.
const MAX_ORDER: usize = 5000;

/// At least the spectral norm of a cluster's `offsets` from any centre, which is no less than from its mean.
fn spread(offsets: View, cx: &Context) -> Result<f64> {
    let tall = if offsets.nrows() < offsets.ncols() { offsets.t() } else { offsets.view() };
    let whole = squares(tall);
    // It covers the rounding of the offsets, of their products, and of the matrix that is factored.
    let rounding = 2.0 * gamma(tall.nrows() + tall.ncols() + 16) * whole;
    let mut square = whole;
    if tall.ncols() <= MAX_ORDER {
        let gram = cx.product(tall.t(), tall)?;
        let trial = propose::above_eigenvalues(&gram).min(whole);
        let proved = factor_whole((Matrix::eye(gram.nrows()) * trial - gram).view(), cx)?;
        square = proved.map_or(whole, |(_, error)| trial + error);
    }
    Ok((square + rounding).sqrt())
}

/// κ − ‖Q‖₂, rounded down, for the best choice of near pairs. `None` unless it is positive.
fn stiffness(instance: &Instance, cx: &Context) -> Result<Option<f64>> {
    let (sizes, k) = (&instance.volumes, instance.volumes.len());
    let Some(points) = instance.problem().points().filter(|_| k <= MAX_ORDER) else {
        return Ok(None);
    };
    let (centres, noise) = centres(instance, points);
    // For each cluster, its least margin towards every other, and in its own place its radius.
    let extremes = instance.members.par_iter().enumerate().map(|(a, members)| {
        let (mut least, mut distances, mut radius) =
            (vec![f64::INFINITY; k], vec![0.0; k], 0.0_f64);
        for &row in members {
            cx.check_cancelled()?;
            measure(points.row(row as usize), &centres, &mut distances);
            radius = radius.max(distances[a]);
            for (least, distance) in least.iter_mut().zip(&distances) {
                *least = least.min(distance - distances[a] - 3.0 * noise);
            }
        }
        least[a] = (radius + 2.0 * noise).sqrt();
        Ok(least)
    });
    let extremes = extremes.collect::<Result<Vec<Vec<f64>>>>()?;
    // Products of squared distances must not overflow or underflow, and a NaN has made the noise infinite.
    if !(1e-140..1e120).contains(&noise) || extremes.iter().flatten().any(|&least| least <= 0.0) {
        return Ok(None);
    }
    // Each pair's κ if it is far, and if it is near.
    let (mut pairs, mut apart, down) = (Vec::new(), vec![0.0; k], 1.0 - gamma(k + 16));
    for a in 0..k {
        measure(centres.row(a), &centres, &mut apart);
        for b in 0..a {
            let (margins, square) = ([extremes[a][b], extremes[b][a]], apart[b] + 2.0 * noise);
            let far = (margins[0] + margins[1] - square) / 2.0 - extremes[a][a] * extremes[b][b];
            let near = margins[0] * margins[1] / (2.0 * square);
            pairs.push(([far, near].map(|w| 2.0 * w / (1.0 / sizes[a] + 1.0 / sizes[b])), a, b));
        }
    }
    let spreads =
        instance.members.par_iter().zip(centres.axis_iter(Axis(0))).map(|(rows, centre)| {
            let rows = Vec::from_iter(rows.iter().map(|&row| row as usize));
            cx.check_cancelled()
                .and_then(|()| spread((points.select(Axis(0), &rows) - centre).view(), cx))
        });
    let spreads = spreads.collect::<Result<Vec<f64>>>()?;

    // The pairs turn near one by one. ‖Q‖₂ is at most the largest row sum of its blocks' norms.
    pairs.sort_by(|a, b| a.0[0].total_cmp(&b.0[0]));
    let mut sums: Vec<f64> = spreads.iter().map(|spread| spread * spread).collect();
    let mut norm = sums.iter().copied().fold(0.0, f64::max);
    let (mut least_near, mut best) = (f64::INFINITY, 0.0_f64);
    for ([far, near], a, b) in pairs {
        best = best.max(far.min(least_near) * down - norm / down);
        [a, b].into_iter().for_each(|own| sums[own] += spreads[a] * spreads[b]);
        (least_near, norm) = (least_near.min(near), norm.max(sums[a]).max(sums[b]));
    }
    Ok(Some(best.max(least_near * down - norm / down) * down).filter(|&best| best > 0.0))
}

/// A lower bound on ⟨X, X′⟩ + vα, and the allowance to subtract from it. `None` if v is below 1/`stiffness`.
fn bound_from(instance: &Instance, v: f64, stiffness: f64) -> Option<(f64, f64)> {
    let k = instance.volumes.len() as f64;
    (v * stiffness >= 1.0).then(|| (k, v * instance.loss_error() + gamma(4) * k))
}

pub(super) fn lower_bound(instance: &Instance, v: f64, cx: &Context) -> Result<Option<(f64, f64)>> {
    Ok(stiffness(instance, cx)?.and_then(|stiffness| bound_from(instance, v, stiffness)))
}

impl Checker<'_> {
    /// The witness of the separation, if there is one, with its line. The check is the whole search.
    pub fn separation(&self, cx: &Context) -> Result<Option<(Witness, Line)>> {
        Ok(stiffness(&self.instance, cx)?.and_then(|stiffness| {
            let witness = Witness {
                target: Target::Clustering,
                v: 1.001 / stiffness,
                form: Form::Separation,
            };
            let line = self.allowing(&witness, bound_from(&self.instance, witness.v, stiffness));
            Some((witness, line?))
        }))
    }
}
