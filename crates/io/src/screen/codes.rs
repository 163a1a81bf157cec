//! Numbers such as −999, which stand for a missing value.

use levelset_core::{Error, Result, Setting, message};
use ndarray::{ArrayView1, ArrayView2, Axis};
use rayon::prelude::*;

use crate::names::quote;
use crate::precision::Real;

/// The codes of surveys, weather stations, well logs and 16-bit rasters, and the fill values of climate
/// models and NetCDF. Either sign counts.
const CODES: [f64; 18] = [
    99.0,
    99.9,
    99.99,
    999.0,
    999.25,
    999.9,
    999.99,
    9999.0,
    9999.9,
    99_999.0,
    999_999.0,
    9_999_999.0,
    32_767.0,
    32_768.0,
    1e20,
    1e30,
    9.969_21e36,
    f32::MAX as f64,
];
/// The other values that a column needs, for a code to stand out from them.
const LEAST_OTHERS: usize = 10;
const CHUNK_ROWS: usize = 4096;

/// Fails if the least or the greatest value of a column is a code, far from its other values.
pub(super) fn refuse<T: Real>(x: ArrayView2<T>, labels: &[String]) -> Result<()> {
    for (at, extremes) in extremes(x).into_iter().enumerate() {
        let column = x.column(at);
        let is_code =
            |value: &f64| CODES.iter().any(|code| (value.abs() / code - 1.0).abs() < 1e-7);
        if let Some(code) =
            extremes.into_iter().filter(is_code).find(|&own| stands_out(own, column))
        {
            let rows: Vec<usize> =
                (0..x.nrows()).filter(|&row| column[row].into() == code).collect();
            let found = format!(
                "column {} has {} in {} row(s), first in row {} (counting from 0)",
                quote(&labels[at]),
                ryu::Buffer::new().format(code as f32).trim_end_matches(".0"),
                rows.len(),
                rows[0]
            );
            let dropping =
                message!["empty those cells and pass ", Setting::new("drop_incomplete"), ", or "];
            return Err(Error::input(message![
                "{found}, far from its other values and like a code for a missing one; ",
                dropping.offered(),
                "if it was measured, change its last digit"
            ]));
        }
    }
    Ok(())
}

/// The least and the greatest value of each column, in one pass over the rows.
fn extremes<T: Real>(x: ArrayView2<T>) -> Vec<[f64; 2]> {
    let none = || vec![[f64::INFINITY, f64::NEG_INFINITY]; x.ncols()];
    let of_chunk = |chunk: ArrayView2<T>| {
        let mut found = none();
        for row in chunk.rows() {
            for ([least, most], &value) in found.iter_mut().zip(row) {
                (*least, *most) = (least.min(value.into()), most.max(value.into()));
            }
        }
        found
    };
    let merged = |a: Vec<[f64; 2]>, b: Vec<[f64; 2]>| {
        a.iter().zip(b).map(|(a, b)| [a[0].min(b[0]), a[1].max(b[1])]).collect()
    };
    x.axis_chunks_iter(Axis(0), CHUNK_ROWS).into_par_iter().map(of_chunk).reduce(none, merged)
}

fn stands_out<T: Real>(code: f64, column: ArrayView1<T>) -> bool {
    // Surveys use 997, 998, 777 and 888 beside 999.
    let is_related = |value: f64| {
        let ninths = [7.0, 8.0].map(|digit| code * digit / 9.0);
        value == code
            || (value.fract() == 0.0 && ((value - code).abs() <= 2.0 || ninths.contains(&value)))
    };
    let values = || column.iter().map(|&value| value.into()).filter(|v: &f64| !v.is_nan());
    let others = || values().filter(|&value| !is_related(value));
    let (least, most) = (others().fold(f64::MAX, f64::min), others().fold(f64::MIN, f64::max));
    let is_far = (least - code).max(code - most) > most - least;
    let is_only_negative = code <= -999.0 && least >= 0.0;
    // One 99, or one huge number, is as likely an outlier.
    let is_telling = (-1e7..0.0).contains(&code)
        || (999.0..1e7).contains(&code)
        || values().filter(|&v| v == code).count() > 1;
    others().count() >= LEAST_OTHERS && is_telling && (is_far || is_only_negative)
}
