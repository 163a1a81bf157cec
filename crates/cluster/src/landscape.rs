//! Both losses as things to search by single moves.
//!
//! This serves the search for rivals in `levelset-validate`. It is not a stable interface, and it
//! trusts its caller to pass labels that match the data and leave no cluster empty.

use levelset_core::{Context, Partition, Result, Seed, View};

use crate::cut::{self, Cuts};
use crate::kmeans::{Centroids, Descent, N_INIT, Restarts};
use crate::points::Points;
use crate::spectral::{self, EXTRA_VECTORS, Spectrum, affordable_iterations, whole_components};
use crate::{Affinity, normalized_cut, sum_of_squares};

/// Multiply-adds for the eigenvectors of a graph.
const EIGEN_WORK: usize = 8_000_000_000;

/// How hard to look for local optima.
#[derive(Debug, Clone, Copy)]
pub struct Effort {
    /// Starts beside those of a default fit.
    pub starts: usize,
    /// The most passes of one descent.
    pub max_passes: usize,
    /// Optima above the lowest by more than this share of it may be left out.
    pub excess: f64,
    /// Decides the starts.
    pub seed: Seed,
}

/// A loss over the clusterings of fixed items.
pub trait Landscape: Sync {
    /// What prices a move without a look at all the items.
    type Sums: Sync;

    /// What each item counts for in a distance between clusterings, unless all count alike.
    fn weights(&self) -> Option<&[f64]>;

    /// Roughly the multiply-adds in pricing every move among `k` clusters.
    fn pass_work(&self, k: usize) -> usize;

    /// The loss, from scratch.
    fn loss(&self, partition: &Partition) -> Result<f64>;

    /// The sums of `k` clusters.
    fn sums(&self, labels: &[u32], k: usize) -> Self::Sums;

    /// What moving `item` to each cluster adds to the loss. It is infinite for the item's own
    /// cluster, and for a move that would empty it.
    fn changes(&self, sums: &Self::Sums, labels: &[u32], item: usize, out: &mut [f64]);

    /// Moves `item` to cluster `to`.
    fn shift(&self, sums: &mut Self::Sums, labels: &mut [u32], item: usize, to: usize);

    /// The local optimum below `start`.
    fn polish(&self, start: &Partition, effort: Effort, cx: &Context) -> Result<Vec<u32>>;

    /// The local optima of a default fit and of further starts, some of which vary `given`.
    fn optima(&self, given: &Partition, effort: Effort, cx: &Context) -> Result<Vec<Vec<u32>>>;
}

/// The sum of squares of some rows.
pub struct Squares<'a> {
    x: View<'a>,
    points: Points<'a>,
}

impl<'a> Squares<'a> {
    /// Checks and copies `x`.
    pub fn new(x: View<'a>) -> Result<Self> {
        Ok(Self { points: Points::centred(x)?, x })
    }

    /// The lowest local optimum of `k` clusters: from the `start`, if there is one, and from the effort's fresh starts.
    pub fn lowest(
        &self,
        k: usize,
        start: Option<&Partition>,
        effort: Effort,
        cx: &Context,
    ) -> Result<Partition> {
        let Effort { starts, max_passes, seed, .. } = effort;
        let mut optima = Restarts { points: &self.points, k, max_passes, seed, deadline: None }
            .varied(None, starts, 0.0, cx)?;
        if let Some(start) = start {
            optima.insert(
                0,
                Descent::from_labels(&self.points, start.labels().to_vec(), k)
                    .run(max_passes, cx)?,
            );
        }
        let lowest = optima.into_iter().min_by(|a, b| a.loss.total_cmp(&b.loss));
        Partition::new(lowest.expect("there is a start").labels)
    }
}

impl Landscape for Squares<'_> {
    type Sums = Centroids;

    fn weights(&self) -> Option<&[f64]> {
        None
    }

    fn pass_work(&self, k: usize) -> usize {
        self.points.pass_work(k)
    }

    fn loss(&self, partition: &Partition) -> Result<f64> {
        sum_of_squares(self.x, partition)
    }

    fn sums(&self, labels: &[u32], k: usize) -> Centroids {
        Centroids::of(&self.points, labels, k)
    }

    fn changes(&self, sums: &Centroids, labels: &[u32], item: usize, out: &mut [f64]) {
        let (own, row) = (labels[item] as usize, self.points.row(item));
        if !sums.can_spare(own, 1.0) {
            return out.fill(f64::INFINITY);
        }
        self.points.distances(row, &sums.centres, out);
        // The mean of equal rows is off by rounding, which must not hide a tie at a loss of 0.
        let rounding =
            (1e3 * f64::EPSILON).powi(2) * ndarray::aview1(row).dot(&ndarray::aview1(row));
        out.iter_mut()
            .filter(|distance| **distance < rounding)
            .for_each(|distance| *distance = 0.0);
        sums.to_costs(out, own, 1.0);
        let saved = std::mem::replace(&mut out[own], f64::INFINITY);
        out.iter_mut().for_each(|cost| *cost -= saved);
    }

    fn shift(&self, sums: &mut Centroids, labels: &mut [u32], item: usize, to: usize) {
        sums.shift(&self.points, item, labels[item] as usize, to);
        labels[item] = to as u32;
    }

    fn polish(&self, start: &Partition, effort: Effort, cx: &Context) -> Result<Vec<u32>> {
        let descent =
            Descent::from_labels(&self.points, start.labels().to_vec(), start.n_clusters());
        Ok(descent.run(effort.max_passes, cx)?.labels)
    }

    fn optima(&self, given: &Partition, effort: Effort, cx: &Context) -> Result<Vec<Vec<u32>>> {
        let (points, k, max_passes) = (&self.points, given.n_clusters(), effort.max_passes);
        let search = Restarts { points, k, max_passes, seed: effort.seed, deadline: None };
        let mut optima = vec![search.best(N_INIT, cx)?.labels];
        if effort.starts > 0 {
            let centres = self.sums(given.labels(), k).centres;
            let search = Restarts { seed: effort.seed.split(2), ..search };
            let varied = search.varied(Some(&centres), effort.starts, effort.excess, cx)?;
            optima.extend(varied.into_iter().map(|optimum| optimum.labels));
        }
        Ok(optima)
    }
}

impl Landscape for Affinity {
    type Sums = Cuts;

    fn weights(&self) -> Option<&[f64]> {
        Some(self.degrees())
    }

    fn pass_work(&self, k: usize) -> usize {
        spectral::pass_work(self, k)
    }

    fn loss(&self, partition: &Partition) -> Result<f64> {
        normalized_cut(self, partition)
    }

    fn sums(&self, labels: &[u32], k: usize) -> Cuts {
        Cuts::of(self, labels, k)
    }

    fn changes(&self, sums: &Cuts, labels: &[u32], item: usize, out: &mut [f64]) {
        sums.changes(self, labels, item, out);
    }

    fn shift(&self, sums: &mut Cuts, labels: &mut [u32], item: usize, to: usize) {
        sums.shift(self, labels, item, to);
    }

    fn polish(&self, start: &Partition, effort: Effort, cx: &Context) -> Result<Vec<u32>> {
        let mut labels = start.labels().to_vec();
        cut::polish(self, &mut labels, start.n_clusters(), effort.max_passes, cx)?;
        Ok(labels)
    }

    fn optima(&self, given: &Partition, effort: Effort, cx: &Context) -> Result<Vec<Vec<u32>>> {
        let Effort { starts, max_passes, seed, .. } = effort;
        let k = given.n_clusters();
        let mut optima = Vec::from_iter(whole_components(self, k));
        let iterations = affordable_iterations(self, k, EIGEN_WORK);
        let spectrum = Spectrum::for_cuts(self, k, iterations, seed, cx)?;
        optima.push(spectrum.lowest_cut(N_INIT, max_passes, seed, cx)?.0);
        if starts > 0 {
            let count = starts.div_ceil(EXTRA_VECTORS + 1);
            let cuts = spectrum.cuts(Some(given.labels()), count, max_passes, seed.split(0), cx)?;
            optima.extend(cuts.into_iter().map(|cut| cut.labels));
        }
        Ok(optima)
    }
}
