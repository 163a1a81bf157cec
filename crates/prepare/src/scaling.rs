//! The means and deviations of columns, and the lengths of rows.

use levelset_core::stats::is_rounding;
use levelset_core::{Context, Error, Features, Result, Row, message};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::rows::{entries, filled, in_parts, part_count};

/// A column's value x becomes x·scale − shift.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Scaling {
    pub scale: Vec<f64>,
    pub shift: Vec<f64>,
}

/// For each column, the sums of `terms(row, column, value)` over its entries that are not zero.
pub fn column_sums<const N: usize>(
    x: &Features,
    cx: &Context,
    terms: impl Fn(usize, usize, f64) -> [f64; N] + Sync,
) -> Result<Vec<[f64; N]>> {
    let ((rows, columns), add) =
        (x.shape(), |sums: &mut [f64; N], more: [f64; N]| (0..N).for_each(|k| sums[k] += more[k]));
    let part = |span: std::ops::Range<usize>| {
        let mut sums = vec![[0.0; N]; columns];
        span.for_each(|i| entries(x, i, |j, value| add(&mut sums[j], terms(i, j, value))));
        cx.check_cancelled().map(|()| sums)
    };
    let mut totals = vec![[0.0; N]; columns];
    in_parts(rows, part_count(filled(x), columns), part, |sums| {
        totals.iter_mut().zip(sums).for_each(|(total, sum)| add(total, sum));
    })?;
    Ok(totals)
}

/// Each column's mean and variance. One that is constant up to rounding has no variance.
pub fn moments(x: &Features, cx: &Context) -> Result<Vec<[f64; 2]>> {
    let n = x.shape().0 as f64;
    let rough: Vec<f64> =
        column_sums(x, cx, |_, _, value| [value / n])?.into_iter().map(|own| own[0]).collect();
    let sums = column_sums(x, cx, |_, j, value| {
        let (offset, is_double) = (value - rough[j], f64::from(value as f32) != value);
        [1.0, offset, offset * offset, f64::from(is_double)]
    })?;
    let moments = |(j, (rough, [count, offsets, squares, doubles])): (usize, (f64, [f64; 4]))| {
        let zeros = n - count;
        let correction = (offsets - zeros * rough) / n;
        let (mean, variance) =
            (rough + correction, (squares + zeros * rough * rough) / n - correction * correction);
        if !variance.is_finite() {
            return Err(Error::input(format!(
                "the squares of column {j} (counting from 0) overflow; rescale it"
            )));
        }
        // 0.1 stands for the values that single precision cannot hold.
        let sample = std::iter::once(if doubles > 0.0 { 0.1 } else { 1.0 });
        let is_constant = variance <= 0.0 || is_rounding(mean, variance.sqrt(), sample);
        Ok([mean, if is_constant { 0.0 } else { variance }])
    };
    rough.into_iter().zip(sums).enumerate().map(moments).collect()
}

impl Scaling {
    pub fn identity(columns: usize) -> Self {
        Self { scale: vec![1.0; columns], shift: vec![0.0; columns] }
    }

    /// Gives the first `count` columns mean 0 and variance 1. A constant one becomes 0.
    pub fn standardizing(x: &Features, count: usize, cx: &Context) -> Result<Self> {
        let mut scaling = Self::identity(x.shape().1);
        for (j, [mean, variance]) in moments(x, cx)?.into_iter().enumerate().take(count) {
            scaling.scale[j] = if variance > 0.0 { variance.sqrt().recip() } else { 0.0 };
            scaling.shift[j] = mean * scaling.scale[j];
        }
        Ok(scaling)
    }

    /// Writes row `i`, scaled, to `out`.
    pub fn write_row(&self, x: &Features, i: usize, out: &mut [f64]) {
        out.iter_mut().zip(&self.shift).for_each(|(out, shift)| *out = 0.0 - shift);
        entries(x, i, |j, value| out[j] += value * self.scale[j]);
    }

    /// What each scaled row is multiplied by to have length 1.
    pub fn to_unit_length(&self, x: &Features) -> Result<Vec<f64>> {
        let is_shifted = self.shift.iter().any(|&shift| shift != 0.0);
        let factor = |row: &mut Vec<f64>, i: usize| {
            let mut squares = 0.0;
            if is_shifted {
                self.write_row(x, i, row);
                squares = row.iter().map(|value| value * value).sum();
            } else {
                entries(x, i, |j, value| {
                    squares += (value * self.scale[j]) * (value * self.scale[j])
                });
            }
            f64::sqrt(squares).recip()
        };
        let factors: Vec<f64> = (0..x.shape().0)
            .into_par_iter()
            .map_init(|| vec![0.0; self.scale.len()], factor)
            .collect();
        match factors.iter().position(|factor| !factor.is_normal()) {
            None => Ok(factors),
            Some(row) => Err(Error::input(message![
                "row ",
                Row(row),
                " (counting from 0) is all zero or out of range, so it has no direction for the cosine; remove it"
            ])),
        }
    }
}
