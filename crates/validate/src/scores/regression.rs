//! Least squares of each factor on functions of one code.

use std::sync::atomic::{AtomicUsize, Ordering};

use levelset_core::stats::mean_and_deviation;
use levelset_core::{Context, Event, Matrix, Result, Vector, View};
use ndarray::{ArrayView1, Axis, concatenate, s};
use rayon::prelude::*;

use super::columns::{Column, Columns, Targets, pooled_r2};

const DEGREE: usize = 5;
const HARMONICS: usize = 3;
/// Parts that are held out in turn, at most.
const MAX_TURNS: usize = 4;
/// A function of size 1 that is this close to the span of the earlier ones adds only rounding.
const DEPENDENT: f64 = 1e-8;

/// Functions of a code (rows) at every observation (columns), orthonormal over the fitted ones.
///
/// The normal equations of raw powers lose all their digits on a heavy-tailed code, and are
/// singular on one with few values. Orthogonalising each function as it is made avoids both.
struct Basis {
    functions: Matrix,
    fit_rows: usize,
}

impl Basis {
    fn new(code: &Column, degree: usize, harmonics: usize, fit_rows: usize) -> Self {
        let mut basis = Self { functions: Matrix::ones((1, code.values.len())), fit_rows };
        if code.is_angle {
            for harmonic in (1..=harmonics).map(|harmonic| harmonic as f64) {
                basis.extend(code.values.mapv(|angle| (harmonic * angle).cos()));
                basis.extend(code.values.mapv(|angle| (harmonic * angle).sin()));
            }
            return basis;
        }
        let fitted = code.values.slice(s![..fit_rows]);
        let ((mean, deviation), (low, high)) = (mean_and_deviation(fitted), range(fitted));
        if deviation > 0.0 {
            let x = code.values.mapv(|value| (value.clamp(low, high) - mean) / deviation);
            for last in 0..degree {
                if !basis.extend(&x * &basis.functions.row(last)) {
                    break;
                }
            }
        }
        basis
    }

    /// Adds the part of `function` that is new, if there is one.
    fn extend(&mut self, mut function: Vector) -> bool {
        let fit = s![..self.fit_rows];
        let inner = |a: ArrayView1<f64>, b: ArrayView1<f64>| {
            a.slice(fit).dot(&b.slice(fit)) / self.fit_rows as f64
        };
        // A second pass of Gram-Schmidt removes what rounding leaves of the first.
        for _ in 0..2 {
            for earlier in self.functions.outer_iter() {
                let overlap = inner(function.view(), earlier);
                function.scaled_add(-overlap, &earlier);
            }
        }
        let size = inner(function.view(), function.view()).sqrt();
        if size > DEPENDENT {
            self.functions.push_row((function / size).view()).expect("one value per observation");
        }
        size > DEPENDENT
    }

    /// `(targets, functions)`: the least-squares coefficients.
    fn coefficients(&self, targets: View, cx: &Context) -> Result<Matrix> {
        let fit = s![.., ..self.fit_rows];
        Ok(cx.product(targets.slice(fit), self.functions.slice(fit).t())? / self.fit_rows as f64)
    }
}

fn range(values: ArrayView1<f64>) -> (f64, f64) {
    values.fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), &v| (low.min(v), high.max(v)))
}

/// `(targets, rows after fit_rows)`: what a polynomial of `code`, fitted before that row, predicts.
fn predictions(code: &Column, targets: View, fit_rows: usize, cx: &Context) -> Result<Matrix> {
    let basis = Basis::new(code, DEGREE, HARMONICS, fit_rows);
    let coefficients = basis.coefficients(targets, cx)?;
    let mut predicted =
        cx.product(coefficients.view(), basis.functions.slice(s![.., fit_rows..]))?;
    // Between the outliers of a heavy-tailed code the polynomial swings without bound, and one
    // held-out row there would decide the score. The margin leaves ordinary overshoot alone.
    for (mut predicted, target) in predicted.outer_iter_mut().zip(targets.outer_iter()) {
        let (low, high) = range(target.slice(s![..fit_rows]));
        let margin = (high - low) / 2.0;
        predicted.mapv_inplace(|value| value.clamp(low - margin, high + margin));
    }
    Ok(predicted)
}

/// `(codes, factors)`: the R² of a polynomial on rows that it was not fitted to. Parts as long as the
/// one after `fit_rows` are held out in turn, since one part alone leaves much to chance.
pub fn held_out_r2(
    codes: &Columns,
    targets: &Targets,
    fit_rows: usize,
    cx: &Context,
) -> Result<Matrix> {
    let rows = targets.values.ncols();
    let part = rows - fit_rows;
    let turns = 0..(rows / part).min(MAX_TURNS);
    let order =
        |turn: usize| Vec::from_iter((0..rows).map(|row| (row + rows - turn * part) % rows));
    let turned: Vec<Matrix> =
        turns.map(|turn| targets.values.select(Axis(1), &order(turn))).collect();
    let held_out: Vec<View> = turned.iter().map(|own| own.slice(s![.., fit_rows..])).collect();
    let actual = concatenate(Axis(1), &held_out).expect("each part has every target");
    for_each_code(codes, "Scoring the codes", cx, |code| {
        let mut predicted = Matrix::zeros(actual.dim());
        for (turn, mut own) in predicted.axis_chunks_iter_mut(Axis(1), part).enumerate() {
            let code = Column { values: code.values.select(Axis(0), &order(turn)), ..*code };
            own.assign(&predictions(&code, turned[turn].view(), fit_rows, cx)?);
        }
        let r2 = targets.of_factor.iter().map(|own| {
            pooled_r2(actual.slice(s![own.clone(), ..]), predicted.slice(s![own.clone(), ..]))
        });
        Ok(r2.collect())
    })
}

/// `(codes, factors)`: the R² of a straight line on all rows, which is the squared correlation.
pub fn linear_r2(codes: &Columns, targets: &Targets, cx: &Context) -> Result<Matrix> {
    let variances: Vec<f64> =
        targets.values.outer_iter().map(|target| mean_and_deviation(target).1.powi(2)).collect();
    for_each_code(codes, "Scoring SAP", cx, |code| {
        let basis = Basis::new(code, 1, 1, code.values.len());
        let coefficients = basis.coefficients(targets.values.view(), cx)?;
        let r2 = targets.of_factor.iter().map(|own| {
            let explained =
                coefficients.slice(s![own.clone(), 1..]).fold(0.0, |sum, c| sum + c * c);
            (explained / variances[own.clone()].iter().sum::<f64>()).min(1.0)
        });
        Ok(r2.collect())
    })
}

fn for_each_code(
    codes: &Columns,
    stage: &str,
    cx: &Context,
    row: impl Fn(&Column) -> Result<Vec<f64>> + Sync,
) -> Result<Matrix> {
    let done = AtomicUsize::new(0);
    let rows = codes.0.par_iter().map(|code| {
        let row = row(code)?;
        cx.step(Event::new(stage, done.fetch_add(1, Ordering::Relaxed) + 1, codes.0.len()))?;
        Ok(row)
    });
    let rows: Vec<Vec<f64>> = rows.collect::<Result<_>>()?;
    Ok(Matrix::from_shape_fn((rows.len(), rows[0].len()), |(code, factor)| rows[code][factor]))
}
