//! How far apart clusters of points are, as two ratios of distances.

use levelset_core::batch::check_shape;
use levelset_core::{Error, Matrix, Partition, Result, Seed, Vector, View};
use ndarray::{ArrayView1, Axis};
use serde::{Deserialize, Serialize};

const SAMPLED_ROWS: usize = 3000;
/// Ratios are capped, so that a point on its centre gives a number.
const MAX_RATIO: f64 = 1e6;

/// Two ratios for each of up to 3,000 rows, which are drawn with a fixed seed. They describe the data, and prove nothing.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct SeparationRatios {
    /// The mean of each cluster, over all its rows.
    pub centres: Matrix,
    /// A point's distance to its own centre, over the least distance between two centres.
    pub own_over_separation: Vec<f64>,
    /// Its distance to the nearest other centre, over that to its own.
    pub second_over_own: Vec<f64>,
}

/// The 5%, 50% and 95% points of two ratios, over a sample of the rows.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Separation {
    /// A point's distance to its own centre, over the least distance between two centres.
    pub own_over_separation: [f64; 3],
    /// Its distance to the nearest other centre, over that to its own.
    pub second_over_own: [f64; 3],
}

fn centres(x: View, partition: &Partition) -> Matrix {
    let mut centres = Matrix::zeros((partition.n_clusters(), x.ncols()));
    for (row, &label) in x.rows().into_iter().zip(partition.labels()) {
        centres.row_mut(label as usize).scaled_add(1.0, &row);
    }
    for (mut centre, size) in centres.rows_mut().into_iter().zip(partition.sizes()) {
        centre /= size as f64;
    }
    centres
}

/// The least of the `distances` to the centres, but for that of `cluster`.
fn nearest_other(cluster: usize, distances: &Vector) -> f64 {
    (0..distances.len()).filter(|&k| k != cluster).map(|k| distances[k]).fold(f64::MAX, f64::min)
}

impl SeparationRatios {
    /// The ratios for a clustering of the rows of `x`.
    ///
    /// # Errors
    /// Unless there is one label for each row, and there are two clusters or more.
    pub fn of(x: View, partition: &Partition) -> Result<Self> {
        check_shape("the labels", (partition.len(), 1), (x.nrows(), 1))?;
        if partition.n_clusters() < 2 {
            return Err(Error::parameter(
                "the number of clusters",
                partition.n_clusters(),
                "at least 2",
            ));
        }
        let centres = centres(x, partition);
        let to_centres =
            |point: ArrayView1<f64>| (&centres - &point).pow2().sum_axis(Axis(1)).sqrt();
        let separation = (0..centres.nrows())
            .map(|k| nearest_other(k, &to_centres(centres.row(k))))
            .fold(f64::MAX, f64::min);
        let ratio = |a: f64, b: f64| if a == b { 1.0 } else { (a / b).min(MAX_RATIO) };
        let ratios = |row: usize| {
            let (cluster, distances) = (partition.labels()[row] as usize, to_centres(x.row(row)));
            let to_own = distances[cluster];
            (ratio(to_own, separation), ratio(nearest_other(cluster, &distances), to_own))
        };
        let sample = Seed::default().random().distinct(x.nrows(), SAMPLED_ROWS);
        let (own_over_separation, second_over_own) = sample.into_iter().map(ratios).unzip();
        Ok(Self { centres, own_over_separation, second_over_own })
    }

    /// The 5%, 50% and 95% points of each.
    pub fn quantiles(&self) -> Separation {
        let of = |ratios: &[f64]| {
            let mut sorted = ratios.to_vec();
            sorted.sort_unstable_by(f64::total_cmp);
            [5, 50, 95].map(|percent| sorted[sorted.len() * percent / 100])
        };
        Separation {
            own_over_separation: of(&self.own_over_separation),
            second_over_own: of(&self.second_over_own),
        }
    }
}
