//! Codes and factors in the form that the scores work on.

use std::f64::consts::TAU;
use std::ops::Range;

use levelset_core::stats::{mean_and_deviation, ranks};
use levelset_core::{Context, Error, Matrix, Result, Vector, View};
use ndarray::{Axis, s};
use rayon::prelude::*;

pub struct Column {
    /// For an angle, radians from 0 to 2π.
    pub values: Vector,
    pub is_angle: bool,
}

pub struct Columns(pub Vec<Column>);

impl Columns {
    /// `kind` is "code" or "factor". The columns hold the `rows` of `values`, in that order.
    pub fn new(kind: &str, values: View, rows: &[usize], periods: &[Option<f64>]) -> Result<Self> {
        let count = values.ncols();
        if count == 0 {
            return Err(Error::input(format!("there is no {kind} to score; give at least one")));
        }
        if !periods.is_empty() && periods.len() != count {
            let name = format!("the length of {kind}_periods");
            return Err(Error::parameter(name, periods.len(), format!("0 or {count}")));
        }
        let ordered = |index: usize| values.column(index).select(Axis(0), rows);
        let column = |index: usize| match periods.get(index).copied().flatten() {
            None => Ok(Column { values: without_overflow(ordered(index)), is_angle: false }),
            Some(period) if period > 0.0 && period.is_finite() => Ok(Column {
                values: ordered(index).mapv_into(|value| value.rem_euclid(period) / period * TAU),
                is_angle: true,
            }),
            Some(period) => {
                let name = format!("the period of {kind} {index}");
                Err(Error::parameter(name, period, "positive and finite"))
            }
        };
        (0..count).map(column).collect::<Result<_>>().map(Self)
    }

    pub fn ranks(&self, cx: &Context) -> Result<Vec<Vector>> {
        let rank = |column: &Column| cx.check_cancelled().map(|()| ranks(column.values.view()));
        self.0.par_iter().map(rank).collect()
    }
}

/// No score depends on the unit, and in this one the difference of any two values is finite.
fn without_overflow(values: Vector) -> Vector {
    let unit = if values.iter().any(|value| value.abs() > f64::MAX / 4.0) { 4.0 } else { 1.0 };
    values / unit
}

/// What a regression predicts: each factor standardised, or the cosine and sine of an angle.
pub struct Targets {
    /// One target per row, one observation per column.
    pub values: Matrix,
    /// The targets of each factor.
    pub of_factor: Vec<Range<usize>>,
}

impl Targets {
    pub fn of(factors: &Columns) -> Self {
        let mut values = Matrix::zeros((0, factors.0[0].values.len()));
        let mut of_factor = Vec::new();
        for Column { values: factor, is_angle } in &factors.0 {
            let targets = if *is_angle {
                vec![factor.mapv(f64::cos), factor.mapv(f64::sin)]
            } else {
                let (mean, deviation) = mean_and_deviation(factor.view());
                vec![factor.mapv(|value| (value - mean) / deviation)]
            };
            of_factor.push(values.nrows()..values.nrows() + targets.len());
            for target in targets {
                values.push_row(target.view()).expect("columns of equal length");
            }
        }
        Self { values, of_factor }
    }

    /// R² divides by the spread of a factor, which must be more than rounding in both parts.
    pub fn check_spread(factors: &Columns, fit_rows: usize) -> Result<()> {
        for (index, Column { values, is_angle }) in factors.0.iter().enumerate() {
            let spread = |rows: Range<usize>| {
                let part = values.slice(s![rows]);
                if *is_angle {
                    part.fold(0.0, |most: f64, angle| {
                        most.max(((angle - part[0]) / 2.0).sin().abs())
                    })
                } else {
                    mean_and_deviation(part).1
                }
            };
            let rows = values.len();
            let overall = spread(0..rows);
            let rounding = 1e-12 * if *is_angle { 1.0 } else { overall };
            if overall <= rounding {
                return Err(Error::input(format!(
                    "factor {index} (counting from 0) is constant, so nothing can be scored \
                     against it; leave it out"
                )));
            }
            if spread(0..fit_rows) <= rounding || spread(fit_rows..rows) <= rounding {
                return Err(Error::input(format!(
                    "factor {index} (counting from 0) has the same value in nearly all rows, so it \
                     does not vary among both the fitted and the held-out ones; give more rows in \
                     which it differs, or leave it out"
                )));
            }
        }
        Ok(())
    }
}

/// `1 − Σ(actual − predicted)² / Σ(actual − mean)²`, summed over the targets (rows).
pub fn pooled_r2(actual: View, predicted: View) -> f64 {
    let error: f64 = actual.iter().zip(predicted).map(|(a, p)| (a - p).powi(2)).sum();
    let variance: f64 = actual.outer_iter().map(|row| mean_and_deviation(row).1.powi(2)).sum();
    // Only a subsample of a factor that is nearly constant can have no variance.
    if variance > 0.0 { 1.0 - error / (variance * actual.ncols() as f64) } else { 0.0 }
}
