//! Disentanglement, completeness and informativeness.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use levelset_core::{Context, Event, Matrix, Result, Seed, Vector, View};
use ndarray::{Axis, s};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::boosting::{BinnedCode, boost};
use super::columns::{Columns, Targets, pooled_r2};
use super::mig::entropy;

/// The most rows that the trees are fitted on, and the most that they are tested on.
const MAX_ROWS: usize = 10_000;

/// The DCI scores, from gradient-boosted trees that predict each factor from all codes.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Dci {
    /// From 0 to 1: how far each code matters for one factor only.
    pub disentanglement: f64,
    /// From 0 to 1: how far each factor depends on one code only.
    pub completeness: f64,
    /// The held-out R² of the trees, averaged over the factors.
    pub informativeness: f64,
}

pub(super) fn score(
    codes: &Columns,
    targets: &Targets,
    fit_rows: usize,
    seed: Seed,
    cx: &Context,
) -> Result<Dci> {
    let mut rows = subsample(0..fit_rows, seed.split(0));
    let fitted = rows.len();
    rows.extend(subsample(fit_rows..targets.values.ncols(), seed.split(1)));
    let binned: Vec<BinnedCode> = codes
        .0
        .par_iter()
        .map(|code| BinnedCode::new(code.values.select(Axis(0), &rows).view(), fitted))
        .collect();
    let actual = targets.values.select(Axis(1), &rows);

    let (done, factors) = (AtomicUsize::new(0), targets.of_factor.len());
    let fits = targets.of_factor.par_iter().map(|own| {
        let mut gains = Vector::zeros(binned.len());
        let mut predicted = Matrix::zeros((own.len(), rows.len()));
        for (target, mut prediction) in own.clone().zip(predicted.outer_iter_mut()) {
            let fit = boost(&binned, actual.row(target), fitted, seed.split(2).split(target), cx)?;
            gains += &fit.gains;
            prediction.assign(&fit.predicted);
        }
        cx.step(Event::new("Scoring DCI", done.fetch_add(1, Ordering::Relaxed) + 1, factors))?;
        let held_out = actual.slice(s![own.clone(), fitted..]);
        Ok((gains, pooled_r2(held_out, predicted.slice(s![.., fitted..]))))
    });
    let fits: Vec<(Vector, f64)> = fits.collect::<Result<_>>()?;

    let mut importance = Matrix::zeros((binned.len(), factors));
    for (mut column, (gains, _)) in importance.columns_mut().into_iter().zip(&fits) {
        if gains.sum() > 0.0 {
            column.assign(&(gains / gains.sum()));
        }
    }
    Ok(Dci {
        disentanglement: concentration(importance.view()),
        completeness: concentration(importance.t()),
        informativeness: fits.iter().map(|(_, r2)| r2).sum::<f64>() / factors as f64,
    })
}

fn subsample(rows: Range<usize>, seed: Seed) -> Vec<usize> {
    if rows.len() <= MAX_ROWS {
        return rows.collect();
    }
    seed.random().distinct(rows.len(), MAX_ROWS).into_iter().map(|row| rows.start + row).collect()
}

/// The mean over the rows, weighted by their sums, of 1 − entropy / log(columns).
fn concentration(importance: View) -> f64 {
    let total = importance.sum();
    if total == 0.0 {
        return 0.0;
    }
    if importance.ncols() == 1 {
        return 1.0;
    }
    let spread: f64 = importance.outer_iter().map(|row| row.sum() * entropy(row)).sum();
    (1.0 - spread / (total * (importance.ncols() as f64).ln())).clamp(0.0, 1.0)
}
