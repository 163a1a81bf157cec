//! Dense and sparse rows alike, as their entries that are not zero. Both then give the same bits.

use std::ops::Range;
use std::sync::Arc;

use levelset_core::{Error, Features, Result, Row, message, with_points};
use ndarray::Axis;
use rayon::prelude::*;

/// The total that a row of counts is scaled to.
const TOTAL_COUNT: f64 = 10_000.0;

/// Calls `visit` with the column and the value of each entry of row `i` that is not zero, from left to right.
#[inline(always)]
pub fn entries(x: &Features, i: usize, mut visit: impl FnMut(usize, f64)) {
    match x {
        Features::Sparse(matrix) => {
            let (columns, values) = matrix.row(i);
            for (&j, &value) in columns.iter().zip(values) {
                if value != 0.0 {
                    visit(j as usize, value);
                }
            }
        }
        Features::Dense(cloud) => with_points!(cloud.view(), x => {
            for (j, &value) in x.row(i).iter().enumerate() {
                if value != 0.0 {
                    visit(j, Into::into(value));
                }
            }
        }),
    }
}

/// How many entries are not zero.
pub fn filled(x: &Features) -> usize {
    let count = |i: usize| {
        let mut count = 0;
        entries(x, i, |_, _| count += 1);
        count
    };
    (0..x.shape().0).into_par_iter().map(count).sum()
}

/// Passes `part` of each of `count` runs of the `rows` to `add`, in order. Only as many parts as there are threads
/// are held at once.
pub fn in_parts<T: Send>(
    rows: usize,
    count: usize,
    part: impl Fn(Range<usize>) -> Result<T> + Sync,
    mut add: impl FnMut(T),
) -> Result<()> {
    let length = rows.div_ceil(count.max(1)).max(1);
    let firsts: Vec<usize> = (0..rows).step_by(length).collect();
    for batch in firsts.chunks(rayon::current_num_threads()) {
        let parts: Vec<_> =
            batch.par_iter().map(|&first| part(first..rows.min(first + length))).collect();
        parts.into_iter().try_for_each(|own| own.map(&mut add))?;
    }
    Ok(())
}

/// How many runs a sum over `filled` entries is split into, if each run needs `columns` sums of its own.
pub fn part_count(filled: usize, columns: usize) -> usize {
    (filled / (32 * columns).max(1 << 16)).clamp(1, 32)
}

pub fn check_finite(x: &Features) -> Result<()> {
    match x {
        Features::Dense(cloud) => cloud.view().check_finite("the data"),
        Features::Sparse(matrix) => {
            matrix.find(|value| !value.is_finite()).map_or(Ok(()), |(row, column, value)| {
                Err(Error::input(message![
                    "the data has {value} at row ",
                    Row(row),
                    ", column {column} (counting from 0); fill that value in or remove the row"
                ]))
            })
        }
    }
}

/// ln(1 + 10,000·x/total) in the first `columns`, where the total is the row's over those.
pub fn log_counts(x: Features, columns: usize) -> Result<Features> {
    let factor = |i: usize| {
        let (mut total, mut least) = (0.0, 0.0_f64);
        entries(&x, i, |j, value| {
            if j < columns {
                (total, least) = (total + value, least.min(value));
            }
        });
        let fault = match TOTAL_COUNT / total {
            _ if least < 0.0 => format!(
                "has {least}, but counts are not negative; give the raw counts, or do not normalise them"
            ),
            factor if factor.is_normal() => return Ok(factor),
            _ => {
                format!("has a total count of {total}, which cannot be normalised; remove the row")
            }
        };
        Err(Error::input(message!["row ", Row(i), " (counting from 0) {fault}"]))
    };
    let factors: Vec<Result<f64>> = (0..x.shape().0).into_par_iter().map(factor).collect();
    let factors = factors.into_iter().collect::<Result<Vec<f64>>>()?;
    // The system's logarithm may differ in its last bit from one machine to the next.
    let logged = |i: usize, j: usize, value: f64| {
        if j < columns { libm::log1p(value * factors[i]) } else { value }
    };
    Ok(match x {
        Features::Sparse(matrix) => Arc::unwrap_or_clone(matrix).map(logged).into(),
        dense => {
            let mut x = dense.into_matrix();
            x.axis_iter_mut(Axis(0)).into_par_iter().enumerate().for_each(|(i, mut row)| {
                row.iter_mut().enumerate().for_each(|(j, value)| *value = logged(i, j, *value));
            });
            x.into()
        }
    })
}
