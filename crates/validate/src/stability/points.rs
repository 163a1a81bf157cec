//! Resamples of points, clustered by K-means. Every row then goes to its nearest centre.

use levelset_check::losses::centres_and_loss;
use levelset_cluster::landscape::{Effort, Squares};
use levelset_core::small::squared_distance;
use levelset_core::{Context, Matrix, Partition, Result, Seed, View};
use levelset_graph::NeighborSearch;
use ndarray::Axis;
use rayon::prelude::*;

use super::leiden::Graph;
use super::tally::{agreement, scores};
use super::{Reclustering, Resampling, Stability, graph, kept_rows};

/// A resample has at most this many rows, or this many for each cluster.
const SAMPLE_ROWS: (usize, usize) = (10_000, 100);
/// Starts beside the given labels, which find out whether a resample has a better optimum elsewhere.
const FRESH_STARTS: usize = 3;
const MAX_PASSES: usize = 100;
/// The multiply-adds of one pass over all rows, times the resamples, that are afforded by default.
const WORK: f64 = 3e7;
/// Labels count as K-means' own if all but this share of the rows are nearest to their means.
const STRAYS: f64 = 0.02;
const NEIGHBOURS: usize = 15;
/// The most rows for which that graph is tried unasked.
const GRAPH_ROWS: usize = 200_000;

pub(crate) fn nearest(point: &[f64], centres: &Matrix) -> u32 {
    let centres = centres.as_slice().expect("centres have the standard layout").chunks(point.len());
    let distances = centres.map(|centre| squared_distance(point, centre)).zip(0..);
    distances.fold((f64::INFINITY, 0), |best, own| if own.0 < best.0 { own } else { best }).1
}

/// For each of the `points`, how much farther the next mean is than its own.
fn leads(points: &[f64], partition: &Partition, means: &Matrix) -> Vec<f64> {
    let (dim, means) = (means.ncols(), means.as_slice().expect("means have the standard layout"));
    let lead = |(point, &label): (&[f64], &u32)| {
        let (mut own, mut next) = (0.0, f64::INFINITY);
        for (k, mean) in (0..).zip(means.chunks_exact(dim)) {
            let distance = squared_distance(point, mean);
            (own, next) = if k == label { (distance, next) } else { (own, next.min(distance)) };
        }
        next.sqrt() - f64::sqrt(own)
    };
    points.par_chunks_exact(dim).zip(partition.labels()).map(lead).collect()
}

/// The resamples of `n` rows in `k` clusters.
pub(super) struct Plan {
    n: usize,
    k: usize,
    seed: Seed,
    pub(super) sample_rows: usize,
    /// How many of them there is time for by default.
    pub(super) affordable: f64,
    /// The fresh starts of each.
    pub(super) starts: usize,
}

impl Plan {
    pub(super) fn new((n, dim): (usize, usize), k: usize, seed: Seed) -> Self {
        let sample_rows = (n / 2).min(SAMPLE_ROWS.0.max(SAMPLE_ROWS.1 * k));
        let affordable = WORK / (sample_rows * k * (dim + 16)).max(n * k * dim / 4) as f64;
        let starts = if affordable < 3.0 { 1 } else { FRESH_STARTS };
        Self { n, k, seed, sample_rows, affordable, starts }
    }

    /// The rows of resample `index`.
    pub(super) fn rows(&self, index: usize) -> Vec<usize> {
        match self.sample_rows < self.n / 2 {
            true => self.seed.split(index).random().distinct(self.n, self.sample_rows),
            false => kept_rows(self.n, 2, index, self.seed),
        }
    }

    /// The centres of K-means in resample `index`, which is these `rows` of `x` and its `labels`.
    pub(super) fn refit(
        &self,
        (x, labels): (View, &[u32]),
        rows: &[usize],
        index: usize,
        starts: usize,
        cx: &Context,
    ) -> Result<Matrix> {
        let (sample, seed) = (x.select(Axis(0), rows), self.seed.split(index).split(0));
        let effort = Effort { starts, max_passes: MAX_PASSES, excess: 0.0, seed };
        let start = Partition::new(rows.iter().map(|&row| labels[row]).collect());
        let start = start.ok().filter(|start| start.n_clusters() == self.k);
        let squares = Squares::new(sample.view())?;
        let lowest = squares.lowest(self.k, start.as_ref(), effort, &cx.silent())?;
        Ok(centres_and_loss(sample.view(), &lowest)?.0)
    }
}

/// The `centres` in the order of the `means` that they are nearest to, and the farthest that one is from its mean.
/// If they do not pair off, that is infinite.
pub(super) fn paired(centres: Matrix, means: &Matrix) -> (Matrix, f64) {
    let partner = |mean: ndarray::ArrayView1<f64>| nearest(&mean.to_vec(), &centres) as usize;
    let order: Vec<usize> = means.rows().into_iter().map(partner).collect();
    if Partition::of(&order).0.n_clusters() < order.len() {
        return (centres, f64::INFINITY);
    }
    let centres = centres.select(Axis(0), &order).as_standard_layout().into_owned();
    let shift =
        (&centres - means).pow2().sum_axis(Axis(1)).fold(0.0, |most: f64, &own| most.max(own));
    (centres, shift.sqrt())
}

/// The graph that joins each row of `x` to its nearest neighbours.
fn neighbour_graph(x: View, seed: Seed, cx: &Context) -> Result<Graph> {
    let search = NeighborSearch::default().with_seed(seed);
    let found = search.nearest(x.into(), NEIGHBOURS.min(x.nrows() - 1), cx)?;
    Ok(Graph::of(&found.neighbors.graph()?.map(|_, _, _| 1.0)))
}

pub(super) fn stability(
    settings: &Resampling,
    x: View,
    partition: &Partition,
    seed: Seed,
    cx: &Context,
) -> Result<Stability> {
    if let Some(resolution) = settings.resolution {
        return graph::stability(
            settings,
            &neighbour_graph(x, seed, cx)?,
            partition,
            resolution,
            seed,
            cx,
        );
    }
    let (x, (n, dim), k) = (x.as_standard_layout(), x.dim(), partition.n_clusters());
    let (points, means) =
        (x.as_slice().expect("the layout is standard"), centres_and_loss(x.view(), partition)?.0);
    let point = |row: usize| &points[row * dim..][..dim];
    let leads = leads(points, partition, &means);
    let plan = Plan::new((n, dim), k, seed);
    let Plan { sample_rows, affordable, starts, .. } = plan;
    let resample = |index: usize, starts: usize| {
        plan.refit((x.view(), partition.labels()), &plan.rows(index), index, starts, cx)
    };

    let strays = leads.iter().filter(|&&lead| lead < 0.0).count();
    if strays as f64 > STRAYS * n as f64 && n > 4 * NEIGHBOURS && n <= GRAPH_ROWS {
        let (centres, graph) = (resample(0, FRESH_STARTS)?, neighbour_graph(x.view(), seed, cx)?);
        let (resolution, by_graph) = graph::suited_resolution(&graph, partition, seed, cx)?;
        let by_means = (0..n).into_par_iter().map(|row| nearest(point(row), &centres)).collect();
        if by_graph > agreement(partition, by_means) {
            return graph::stability(settings, &graph, partition, resolution, seed, cx);
        }
    }

    let found =
        settings.each(affordable, |index| Ok(paired(resample(index, starts)?, &means)), cx)?;
    // By the triangle inequality, a row whose lead is over twice any centre's shift keeps its label.
    let shift = found.iter().map(|own| own.1).fold(0.0, f64::max);
    let contested: Vec<usize> = (0..n).filter(|&row| leads[row] <= 2.0 * shift).collect();
    let labels = |(centres, _): &(Matrix, f64)| {
        contested.par_iter().map(|&row| nearest(point(row), centres)).collect()
    };
    let (clusters, rows) = scores(partition, &contested, &Vec::from_iter(found.iter().map(labels)));
    Ok(Stability {
        clusters,
        rows,
        n_resamples: found.len(),
        sample_rows,
        reclustering: Reclustering::KMeans,
    })
}
