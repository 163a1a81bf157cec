//! Fitting a mixture by expectation and maximisation.

use derive_setters::Setters;
use levelset_core::{Context, Error, Event, Matrix, Result, Seed, Stop, View};
use ndarray::{Axis, s};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::merge::merged;
use super::{SphericalMixture, check_components};
use crate::KMeans;
use crate::checks::{check_at_least, check_n_init};
use crate::kmeans::{Restarts, check_distinct_rows};
use crate::points::{CHUNK_ROWS, Points};

/// No deviation goes below this share of the data's own.
const FLOOR: f64 = 1e-9;
/// A component with fewer rows than this, by weight, has no deviation to speak of.
const LEAST_ROWS: f64 = 1.5;
/// The rows and the iterations that a further start gets, to show that it is better.
const TRIAL: (usize, usize) = (4000, 30);
/// The most components that a start has beyond K.
const MOST_SPARE: usize = 20;

/// Fits a [`SphericalMixture`] by maximum likelihood (Dempster, Laird and Rubin, 1977).
///
/// The first start is [`KMeans`]. Others are tried on a sample, and take over only if they are
/// likelier and have not collapsed. An iteration takes O(nKd) time and no memory per row.
///
/// ```
/// use levelset_cluster::GaussianMixture;
///
/// let cx = levelset_core::Context::new(std::sync::Arc::new(levelset_linalg::Faer));
/// let x = ndarray::array![[-1.0], [1.0], [98.0], [102.0]];
/// assert_eq!(GaussianMixture::new(2).fit(x.view(), &cx)?.mixture.deviations(), [1.0, 2.0]);
/// # Ok::<(), levelset_core::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, Setters)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
#[setters(prefix = "with_")]
pub struct GaussianMixture {
    /// K, from 2 to 1,000 and at most the number of distinct rows.
    #[setters(skip)]
    pub n_components: usize,
    /// The number of starts; 5 by default.
    pub n_init: usize,
    /// The most iterations; 500 by default.
    pub max_iterations: usize,
    /// It stops once the mean log-likelihood gains no more; 1e-7 by default.
    pub tolerance: f64,
    /// Decides the starts.
    pub seed: Seed,
}

/// The result of [`GaussianMixture::fit`].
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct GaussianMixtureFit {
    /// The mixture.
    pub mixture: SphericalMixture,
    /// The mean over the rows. It may well be positive.
    pub log_likelihood: f64,
    /// Components that shrank onto one point or lost their rows. The likelihood has no maximum
    /// there, and their deviations are only a floor.
    pub collapsed: Vec<usize>,
    /// How the iteration ended.
    pub stop: Stop,
    /// Iterations from the start that won.
    pub iterations: usize,
}

/// The rows to fit, in the standard layout.
#[derive(Clone, Copy)]
struct Rows<'a> {
    x: View<'a>,
    floor: f64,
}

impl Rows<'_> {
    /// The likeliest mixture for the shares that `assign` gives each row, with the sum of what it
    /// returns. It also fills in squared distances to the `origins`, about which the sums are taken.
    fn maximise(
        self,
        origins: View,
        assign: impl Fn(usize, &[f64], &mut [f64], &mut [f64]) -> f64 + Sync,
    ) -> (SphericalMixture, f64) {
        let (k, dim) = origins.dim();
        let chunks = self.x.axis_chunks_iter(Axis(0), CHUNK_ROWS).into_par_iter().enumerate();
        let parts = chunks.map(|(index, chunk)| {
            let (mut sums, mut total) = (vec![0.0; k * (dim + 2)], 0.0);
            let (mut squares, mut shares) = (vec![0.0; k], vec![0.0; k]);
            let [values, origins] =
                [chunk.view(), origins.view()].map(|x| x.to_slice().expect("rows are contiguous"));
            for (row, point) in (index * CHUNK_ROWS..).zip(values.chunks(dim)) {
                total += assign(row, point, &mut squares, &mut shares);
                for (c, &share) in shares.iter().enumerate().filter(|(_, share)| **share > 0.0) {
                    let sums = &mut sums[c * (dim + 2)..][..dim + 2];
                    let offsets = point.iter().zip(&origins[c * dim..]);
                    sums.iter_mut()
                        .zip(offsets)
                        .for_each(|(sum, (x, origin))| *sum += share * (x - origin));
                    sums[dim] += share;
                    sums[dim + 1] += share * squares[c];
                }
            }
            (Matrix::from_shape_vec((k, dim + 2), sums).expect("the sizes agree"), total)
        });
        let start = (Matrix::zeros((k, dim + 2)), 0.0);
        let (sums, total) =
            parts.collect::<Vec<_>>().into_iter().fold(start, |a, b| (a.0 + b.0, a.1 + b.1));
        let counts = sums.column(dim).mapv(|count| count.max(1e-10));
        let shifts = &sums.slice(s![.., ..dim]) / &counts.view().insert_axis(Axis(1));
        let variances =
            (&sums.column(dim + 1) / &counts - shifts.pow2().sum_axis(Axis(1))) / dim as f64;
        let mixture = SphericalMixture {
            weights: (&counts / counts.sum()).to_vec(),
            means: (shifts + origins).as_standard_layout().into_owned(),
            deviations: variances
                .iter()
                .map(|variance| variance.max(0.0).sqrt().max(self.floor))
                .collect(),
        };
        (mixture, total / self.x.nrows() as f64)
    }

    fn start(self, labels: &[u32], k: usize) -> SphericalMixture {
        let mut origins = Matrix::zeros((k, self.x.ncols()));
        labels
            .iter()
            .enumerate()
            .for_each(|(row, &c)| origins.row_mut(c as usize).assign(&self.x.row(row)));
        let assign = |row: usize, point: &[f64], squares: &mut [f64], shares: &mut [f64]| {
            let own = labels[row] as usize;
            shares.fill(0.0);
            shares[own] = 1.0;
            squares[own] =
                point.iter().zip(origins.row(own)).map(|(x, origin)| (x - origin).powi(2)).sum();
            0.0
        };
        self.maximise(origins.view(), assign).0
    }

    fn iterate(
        self,
        mut mixture: SphericalMixture,
        most: usize,
        tolerance: f64,
        cx: &Context,
    ) -> Result<GaussianMixtureFit> {
        let (mut before, mut iterations) = (f64::NEG_INFINITY, 0);
        loop {
            let terms = mixture.terms();
            let (next, log_likelihood) = self
                .maximise(mixture.means(), |_, point, squares, shares| {
                    terms.at(point, squares, shares).0
                });
            let gain = log_likelihood - before;
            if gain <= tolerance || iterations == most {
                let gone = |&k: &usize| {
                    mixture.deviations[k] <= self.floor
                        || mixture.weights[k] * (self.x.nrows() as f64) < LEAST_ROWS
                };
                let collapsed = (0..mixture.weights.len()).filter(gone).collect();
                let stop = if gain <= tolerance { Stop::Converged } else { Stop::IterationLimit };
                return Ok(GaussianMixtureFit {
                    mixture,
                    log_likelihood,
                    collapsed,
                    stop,
                    iterations,
                });
            }
            cx.step(
                Event::new("fitting the mixture", iterations, most).with_residual(-log_likelihood),
            )?;
            (mixture, before, iterations) = (next, log_likelihood, iterations + 1);
        }
    }
}

impl GaussianMixture {
    /// The default fit of `n_components` components.
    pub fn new(n_components: usize) -> Self {
        Self {
            n_components,
            n_init: 5,
            max_iterations: 500,
            tolerance: 1e-7,
            seed: Seed::default(),
        }
    }

    /// The best of the further starts that does not collapse.
    fn challenger(&self, rows: Rows, cx: &Context) -> Result<Option<SphericalMixture>> {
        let (k, seed) = (self.n_components, self.seed.split(1));
        let sample = rows.x.select(Axis(0), &seed.random().distinct(rows.x.nrows(), TRIAL.0));
        let sample = sample.as_standard_layout();
        let enough = |count: usize| check_distinct_rows(sample.view(), count).is_ok();
        if self.n_init == 1 || !enough(k) {
            return Ok(None);
        }
        let (points, rows) =
            (Points::centred(sample.view())?, Rows { x: sample.view(), floor: rows.floor });
        // K-means splits a wide component sooner than it parts two narrow ones, so half of the starts
        // have components to spare, and merge them.
        let ample = (3 * k).min(k + MOST_SPARE);
        let merging = if enough(ample) { self.n_init / 2 } else { 0 };
        let mut starts = Vec::new();
        for (k, count) in [(k, self.n_init - 1 - merging), (ample, merging)] {
            if count > 0 {
                // A few passes leave the starts more varied than K-means would.
                let restarts = Restarts {
                    points: &points,
                    k,
                    max_passes: 2,
                    seed: seed.split(k),
                    deadline: None,
                };
                let found = restarts.varied(None, count, f64::INFINITY, cx)?;
                starts.extend(found.iter().map(|start| rows.start(&start.labels, k)));
            }
        }
        let tried = starts
            .into_par_iter()
            .map(|start| rows.iterate(merged(start, k), TRIAL.1, self.tolerance, cx));
        let whole =
            tried.collect::<Result<Vec<_>>>()?.into_iter().filter(|fit| fit.collapsed.is_empty());
        Ok(whole
            .max_by(|a, b| a.log_likelihood.total_cmp(&b.log_likelihood))
            .map(|fit| fit.mixture))
    }

    /// Fits the rows of `x`.
    ///
    /// # Errors
    /// If a setting is out of range, or `x` is empty or not finite.
    pub fn fit(&self, x: View, cx: &Context) -> Result<GaussianMixtureFit> {
        let k = self.n_components;
        check_components(k)?;
        check_n_init(self.n_init)?;
        check_at_least("max_iterations", self.max_iterations, 1)?;
        if !(0.0..f64::INFINITY).contains(&self.tolerance) {
            return Err(Error::parameter(
                "tolerance",
                self.tolerance,
                "a finite number, 0 or more",
            ));
        }
        let partition = KMeans::new(k).with_seed(self.seed).fit(x, cx)?.partition;
        let x = x.as_standard_layout();
        let spread = x.var_axis(Axis(0), 0.0).mean().unwrap_or(0.0).sqrt();
        let rows = Rows { x: x.view(), floor: (FLOOR * spread).max(1e-150) };
        let finish = |start, most| rows.iterate(start, most, self.tolerance, cx);
        let first = finish(rows.start(partition.labels(), k), self.max_iterations)?;
        let Some(other) = self.challenger(rows, &cx.silent())? else { return Ok(first) };
        let other = finish(other, 0)?;
        if other.log_likelihood <= first.log_likelihood + self.tolerance {
            return Ok(first);
        }
        let other = finish(other.mixture, self.max_iterations)?;
        Ok(if other.collapsed.is_empty() { other } else { first })
    }
}
