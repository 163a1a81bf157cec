//! The K-means loss as a [`Relaxation`]: L = −PPᵀ for the centred points P, and the error in it.

use levelset_core::batch::check_finite;
use levelset_core::stats::is_rounding;
use levelset_core::{Context, Error, Matrix, Partition, Result, Vector, View, ViewMut};
use ndarray::{Axis, s};
use rayon::prelude::*;

use super::sum_of_squares;
use crate::Relaxation;
use crate::fingerprint::fingerprint;
use crate::rounding::{BLOCK, column_sums, depth, gamma, squares};

/// Within these, no product in a check overflows, and what underflows does not matter.
const SPREAD: std::ops::RangeInclusive<f64> = 1e-200..=1e200;

/// Subtracts `centre` from each row, and returns the largest magnitude that is left in each column.
fn subtract(x: &mut Matrix, centre: &Vector) -> Vector {
    let (centre, values) = (centre.to_vec(), x.as_slice_mut().expect("the layout is standard"));
    let blocks = values.par_chunks_mut(BLOCK * centre.len()).map(|block| {
        let mut largest = vec![0.0_f64; centre.len()];
        for row in block.chunks_exact_mut(centre.len()) {
            for ((value, centre), most) in row.iter_mut().zip(&centre).zip(&mut largest) {
                *value -= centre;
                *most = most.max(value.abs());
            }
        }
        largest
    });
    let larger = |a: Vec<f64>, b: Vec<f64>| a.into_iter().zip(b).map(|(a, b)| a.max(b)).collect();
    blocks.reduce(|| vec![0.0; centre.len()], larger).into()
}

/// Fails unless a check can work with this `total` sum of squares.
pub fn check_spread(total: f64) -> Result<()> {
    if SPREAD.contains(&total) {
        return Ok(());
    }
    Err(Error::parameter(
        "the data's sum of squares",
        format!("{total:.3e}"),
        "from 1e-200 to 1e200; rescale the data",
    ))
}

/// The error in −PPᵀ for `rows` points with this `total` of squares. Each entry is off by a `relative`
/// share of itself, and by its column's `unread`.
pub(crate) fn rounding_error(total: f64, rows: f64, relative: f64, unread: &Vector) -> f64 {
    // Entries with relative error e change −PPᵀ by at most (2e + e²)·total, and a product adds γ_d.
    let (d, unread) = (unread.len(), (rows * unread.dot(unread)).sqrt());
    (3.0 * relative + 2.0 * gamma(d)) * total + unread * (2.0 * total.sqrt() + unread)
}

/// The K-means loss: the within-cluster sum of squares of some points.
///
/// Claims hold for the numbers given, and for the decimals that they were rounded from.
#[derive(Debug, Clone)]
pub struct SumOfSquares {
    points: Matrix,
    error: f64,
    fingerprint: String,
}

impl SumOfSquares {
    /// The loss on the rows of `x`, which are centred in place.
    pub fn new(x: Matrix) -> Result<Self> {
        Self::of(x, false)
    }

    /// The loss after each column of `x` is divided by its standard deviation. A column that is constant up to
    /// rounding counts as constant, and stays 0.
    pub fn standardized(mut x: Matrix) -> Result<Self> {
        for mut column in x.columns_mut().into_iter().filter(|column| !column.is_empty()) {
            let first = column[0];
            let is_near = |&value: &f64| {
                is_rounding(first, (value - first).abs(), [first, value].into_iter())
            };
            if column.iter().all(is_near) {
                column.fill(first);
            }
        }
        Self::of(x, true)
    }

    /// The same with rounding scaled up like any other spread, as certificates of version 1 have it.
    pub fn standardized_with_rounding(x: Matrix) -> Result<Self> {
        Self::of(x, true)
    }

    fn of(x: Matrix, standardize: bool) -> Result<Self> {
        let mut x = if x.is_standard_layout() { x } else { x.as_standard_layout().into_owned() };
        check_finite("the data", x.view())?;
        let (n, d) = x.dim();
        if n == 0 || d == 0 {
            return Err(Error::input(
                "there is nothing to cluster; give at least two rows and one column",
            ));
        }
        let name = format!("k-means{} {n}x{d}", if standardize { " standardized" } else { "" });
        let origin = x.row(0).to_owned();
        let (fingerprint, shift) = rayon::join(
            || fingerprint(&name, x.iter().copied()),
            || column_sums(x.view(), |value, column| value - origin[column]),
        );
        // Any shift leaves the loss as it is, and each difference is then rounded once.
        let centre = origin + shift / n as f64;
        let largest = subtract(&mut x, &centre);
        // The numbers were rounded once before they came here, and a tie in a file must stay a tie.
        // This is that rounding's size in each column, beyond its share of the centred values.
        let mut unread = centre.abs() * gamma(1);
        unread.zip_mut_with(&largest, |unread, &largest| *unread *= f64::from(largest > 0.0));
        if standardize {
            let largest = largest.mapv(|largest| largest.max(f64::MIN_POSITIVE));
            x /= &largest;
            let mean = column_sums(x.view(), |value, _| value) / n as f64;
            let variance =
                column_sums(x.view(), |value, column| (value - mean[column]).powi(2)) / n as f64;
            let deviation = variance
                .mapv(|variance| if variance > 0.0 { variance.sqrt() } else { f64::INFINITY });
            x /= &deviation;
            // It changes the deviation too.
            unread = 4.0 * unread / largest / deviation;
        }
        let total = squares(x.view());
        if largest.iter().all(|&value| value == 0.0) {
            return Err(Error::input(
                "all the rows are equal, so every clustering is as good as any other",
            ));
        }
        check_spread(total)?;
        let relative = gamma(if standardize { 2 * depth(n) + 16 } else { 2 });
        let error = rounding_error(total, n as f64, relative, &unread);
        Ok(Self { error, points: x, fingerprint })
    }

    /// The loss on some `rows` of points whose L has this `error`.
    pub(crate) fn of_rows(points: View, error: f64, rows: &[usize]) -> Self {
        let mut points = points.select(Axis(0), rows).as_standard_layout().into_owned();
        let before = squares(points.view());
        points -= &(column_sums(points.view(), |value, _| value) / rows.len() as f64);
        Self {
            error: error + (3.0 * gamma(1) + 2.0 * gamma(points.ncols())) * before,
            points,
            fingerprint: String::new(),
        }
    }

    /// The centred points that are clustered.
    pub fn features(&self) -> View<'_> {
        self.points.view()
    }
}

impl Relaxation for SumOfSquares {
    fn size(&self) -> usize {
        self.points.nrows()
    }

    fn fingerprint(&self) -> String {
        self.fingerprint.clone()
    }

    fn loss(&self, partition: &Partition) -> Result<f64> {
        sum_of_squares(self.points.view(), partition)
    }

    fn fill(&self, first_row: usize, out: ViewMut, cx: &Context) -> Result<()> {
        let rows = self.points.slice(s![first_row..first_row + out.nrows(), ..]);
        cx.backend().gemm(-1.0, rows, self.points.slice(s![..out.ncols(), ..]).t(), 0.0, out)
    }

    fn error(&self) -> f64 {
        self.error
    }

    fn apply(&self, x: View, cx: &Context) -> Result<Matrix> {
        cx.product(self.points.view(), (-cx.product(self.points.t(), x)?).view())
    }

    fn points(&self) -> Option<View<'_>> {
        Some(self.points.view())
    }
}
