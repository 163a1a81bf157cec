//! The two types that numbers are read into, and what is done to a matrix of either.

use levelset_core::PointCloud;
use ndarray::Array2;
use rayon::prelude::*;

#[derive(Clone, Copy, PartialEq)]
pub enum Precision {
    Double,
    /// Single, where that loses nothing.
    Stored,
}

pub trait Real: Copy + Default + Sync + Into<f64> {
    fn from_f64(value: f64) -> Self;
    fn cloud(values: Array2<Self>) -> PointCloud;
}

impl Real for f32 {
    fn from_f64(value: f64) -> Self {
        value as f32
    }

    fn cloud(values: Array2<Self>) -> PointCloud {
        values.into()
    }
}

impl Real for f64 {
    fn from_f64(value: f64) -> Self {
        value
    }

    fn cloud(values: Array2<Self>) -> PointCloud {
        values.into()
    }
}

/// The place and value of the first infinity, or of the first NaN unless those are allowed.
pub fn first_refused<T: Real>(values: &[T], missing_allowed: bool) -> Option<(usize, f64)> {
    const CHUNK: usize = 1 << 16;
    let refused = |&value: &T| {
        let value: f64 = value.into();
        value.is_infinite() | (value.is_nan() & !missing_allowed)
    };
    // A chunk is searched without a branch, which lets the compiler vectorise it.
    let has_fault = |chunk: &[T]| chunk.iter().fold(false, |any, value| any | refused(value));
    let start = values.par_chunks(CHUNK).position_first(has_fault)? * CHUNK;
    let at = start + values[start..].iter().position(refused)?;
    Some((at, values[at].into()))
}

/// These `columns` of `x`, which is in standard layout. It works in place: a shortened row never reaches
/// the rows after it.
pub fn keep_columns<T: Copy>(x: Array2<T>, columns: &[usize]) -> Array2<T> {
    let (rows, width) = x.dim();
    let (mut values, offset) = x.into_raw_vec_and_offset();
    let (first, mut kept) = (offset.unwrap_or(0), Vec::new());
    for row in 0..rows {
        kept.clear();
        kept.extend(columns.iter().map(|column| values[first + row * width + column]));
        values[row * columns.len()..][..columns.len()].copy_from_slice(&kept);
    }
    values.truncate(rows * columns.len());
    values.shrink_to_fit();
    Array2::from_shape_vec((rows, columns.len()), values).expect("one value per cell")
}
