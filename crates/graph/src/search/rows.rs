//! The caller's rows, read in place, and the one formula for the distance between two of them.

use levelset_core::{Error, PointCloud, Points, Result, Row, message, with_points};
use ndarray::Axis;
use rayon::prelude::*;

use super::kernel::{prefetch, warm};

/// Between these magnitudes, sums of squared differences neither overflow nor vanish.
const MAGNITUDES: std::ops::RangeInclusive<f64> = 1e-140..=1e140;
/// With fewer columns than this, [`squared`] is the plain sum from left to right.
pub(super) const RUNNING_SUMS: usize = 8;

/// `‖a − b‖²`, summed in the same order on every machine.
#[inline(always)]
pub(super) fn squared<T: Copy + Into<f64>>(a: &[T], b: &[T]) -> f64 {
    let square = |a: T, b: T| (a.into() - b.into()) * (a.into() - b.into());
    let (a, a_rest) = a.as_chunks::<RUNNING_SUMS>();
    let (b, b_rest) = b.as_chunks::<RUNNING_SUMS>();
    let mut sums = [0.0; RUNNING_SUMS];
    for (a, b) in a.iter().zip(b) {
        (0..RUNNING_SUMS).for_each(|lane| sums[lane] += square(a[lane], b[lane]));
    }
    let sum = sums.iter().fold(0.0, |sum, lane| sum + lane);
    a_rest.iter().zip(b_rest).fold(sum, |sum, (&a, &b)| sum + square(a, b))
}

/// Scales each row to unit length, so that Euclidean distance becomes
/// [`Distance::Cosine`](crate::Distance::Cosine).
///
/// # Errors
/// If a row is zero or not finite. The points are then left as they were.
pub fn unit_rows(points: &mut PointCloud) -> Result<()> {
    let lengths = lengths(points.view())?;
    match points {
        PointCloud::F32(x) => {
            x.axis_iter_mut(Axis(0)).into_par_iter().zip(lengths).for_each(|(mut row, length)| {
                row.mapv_inplace(|value| (f64::from(value) / length) as f32);
            })
        }
        PointCloud::F64(x) => {
            let rows = x.axis_iter_mut(Axis(0)).into_par_iter();
            rows.zip(lengths).for_each(|(mut row, length)| row /= length);
        }
        _ => unreachable!("points have one of two precisions"),
    }
    Ok(())
}

fn lengths(points: Points) -> Result<Vec<f64>> {
    points.check_finite("the data")?;
    let length = |row: &mut Vec<f64>, i: usize| {
        points.copy_row(i, row);
        let largest = row.iter().fold(f64::MIN_POSITIVE, |most, value| most.max(value.abs()));
        largest * row.iter().map(|value| (value / largest).powi(2)).sum::<f64>().sqrt()
    };
    let rows = (0..points.nrows()).into_par_iter();
    let lengths: Vec<f64> = rows.map_init(|| vec![0.0; points.ncols()], length).collect();
    match lengths.iter().position(|length| !length.is_normal()) {
        None => Ok(lengths),
        Some(i) if lengths[i] == 0.0 => Err(Error::input(message![
            "row ",
            Row(i),
            " (counting from 0) is all zeros, so it has no cosine distance; remove it or use \
             Euclidean distance"
        ])),
        Some(i) => Err(Error::input(message![
            "row ",
            Row(i),
            format!(" (counting from 0) has length {:e}", lengths[i]),
            ", which cannot be divided by; rescale it"
        ])),
    }
}

/// Points as the search sees them.
pub(crate) struct Rows<'a> {
    points: Points<'a>,
    /// What to divide each row by, for cosine distance.
    lengths: Option<Vec<f64>>,
}

impl<'a> Rows<'a> {
    /// Points that have passed [`checked`](Self::checked) before.
    pub fn trusted(points: Points<'a>) -> Self {
        Self { points, lengths: None }
    }

    /// Points to search among.
    pub fn checked(points: Points<'a>) -> Result<Self> {
        let rows = Self::trusted(points).with_valid_shape()?;
        match rows.magnitude("the data")? {
            tiny if tiny > 0.0 && tiny < *MAGNITUDES.start() => Err(out_of_range("the data", tiny)),
            _ => Ok(rows),
        }
    }

    /// Points to search from.
    pub fn queries(points: Points<'a>) -> Result<Self> {
        let rows = Self::trusted(points);
        rows.magnitude("the query").map(|_| rows)
    }

    /// The rows that [`unit_rows`] would give, without a copy.
    pub fn unit(points: Points<'a>) -> Result<Self> {
        Ok(Self { lengths: Some(lengths(points)?), ..Self::trusted(points).with_valid_shape()? })
    }

    fn with_valid_shape(self) -> Result<Self> {
        if self.dim() > 0 && (1..u32::MAX as usize).contains(&self.len()) {
            return Ok(self);
        }
        Err(Error::input(format!(
            "the data is {} × {}, but needs at least one column, and from 1 to {} rows",
            self.len(),
            self.dim(),
            u32::MAX - 1
        )))
    }

    /// The largest absolute value, which must be finite and safe to square.
    fn magnitude(&self, what: &str) -> Result<f64> {
        // As bits, magnitudes keep their order and NaN lies above them all.
        fn bits(value: impl Into<f64>) -> u64 {
            value.into().abs().to_bits()
        }
        let largest = with_points!(self.points, x => {
            let chunks = x.axis_chunks_iter(Axis(0), 1024).into_par_iter();
            chunks.map(|chunk| chunk.fold(0, |most, &value| bits(value).max(most))).max()
        });
        let largest = largest.map_or(0.0, f64::from_bits);
        if largest <= *MAGNITUDES.end() {
            return Ok(largest);
        }
        self.points.check_finite(what)?;
        Err(out_of_range(what, largest))
    }

    pub fn len(&self) -> usize {
        self.points.nrows()
    }

    pub fn dim(&self) -> usize {
        self.points.ncols()
    }

    /// Space for [`distance`](Self::distance) or [`get`](Self::get).
    pub fn scratch(&self) -> Vec<f64> {
        vec![0.0; 2 * self.dim()]
    }

    /// Row `i`, in place if possible and otherwise in `scratch`.
    #[inline(always)]
    pub fn get<'s>(&'s self, i: u32, scratch: &'s mut [f64]) -> &'s [f64] {
        if let (Points::F64(x), None) = (&self.points, &self.lengths)
            && let Some(row) = x.row(i as usize).to_slice()
        {
            return row;
        }
        let row = &mut scratch[..self.dim()];
        self.points.copy_row(i as usize, row);
        if let Some(lengths) = &self.lengths {
            let length = lengths[i as usize];
            row.iter_mut().for_each(|value| *value /= length);
            if matches!(self.points, Points::F32(_)) {
                row.iter_mut().for_each(|value| *value = f64::from(*value as f32));
            }
        }
        row
    }

    /// Row `i`, if it is stored in single precision just as it is used.
    #[inline(always)]
    pub fn single(&self, i: u32) -> Option<&[f32]> {
        match (&self.points, &self.lengths) {
            (Points::F32(x), None) => x.row(i as usize).to_slice(),
            _ => None,
        }
    }

    /// Brings these rows into the cache together.
    #[inline(always)]
    pub fn warm(&self, rows: impl Iterator<Item = u32>) {
        match &self.points {
            Points::F32(x) => {
                warm(rows.filter_map(|i| x.row(i as usize).to_slice()), |v| v.to_bits().into())
            }
            Points::F64(x) => warm(rows.filter_map(|i| x.row(i as usize).to_slice()), f64::to_bits),
            _ => {}
        }
    }

    /// Asks for row `i` ahead of its use.
    #[inline(always)]
    pub fn prefetch(&self, i: u32) {
        with_points!(&self.points, x => prefetch(x.row(i as usize).to_slice().unwrap_or_default()));
    }

    /// The distance from row `i` to row `j` of `other`.
    #[inline(always)]
    pub fn distance(&self, i: u32, other: &Rows, j: u32, scratch: &mut [f64]) -> f64 {
        if let Some((a, b)) = self.single(i).zip(other.single(j)) {
            return squared(a, b).sqrt();
        }
        let (first, second) = scratch.split_at_mut(self.dim());
        squared(self.get(i, first), other.get(j, second)).sqrt()
    }
}

fn out_of_range(what: &str, largest: f64) -> Error {
    Error::input(format!(
        "the largest value in {what} has size {largest:e}, but squared distances need it between \
         {:e} and {:e}; rescale the data",
        MAGNITUDES.start(),
        MAGNITUDES.end()
    ))
}
