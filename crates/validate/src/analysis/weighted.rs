//! K-means with weights, as a criterion.

use levelset_cluster::KMeans;
use levelset_core::{Context, Error, Partition, Result, Stop, View};
use ndarray::Axis;
use rayon::prelude::*;

use super::{ClusterRequest, Criterion, Items};
use crate::certificate::{Relaxation, WeightedSumOfSquares};

/// Rows that are drawn by weight for a start, beyond as many as there are.
const LEAST_DRAWS: usize = 2_000;
const MOST_ITERATIONS: usize = 300;

impl Criterion for WeightedSumOfSquares {
    fn name(&self) -> String {
        "weighted within-cluster sum of squares".into()
    }

    fn relaxation(&self) -> &dyn Relaxation {
        self
    }

    fn items(&self) -> Items<'_> {
        Items::Points(self.unweighted().features())
    }

    /// Weighted Lloyd's iterations from two starts: K-means on the rows, and on the rows repeated by weight.
    fn cluster(&self, request: &ClusterRequest, cx: &Context) -> Result<(Partition, Stop)> {
        let (x, weights) = (self.unweighted().features(), self.weights().unwrap_or_default());
        let plain = self.unweighted().cluster(request, cx)?.0;
        let mut kmeans = KMeans::new(request.n_clusters)
            .with_seed(request.seed)
            .with_time_limit(request.time_limit);
        kmeans.n_init = request.n_init.unwrap_or(kmeans.n_init);
        let by_weight = match kmeans.fit(x.select(Axis(0), &drawn(weights)).view(), cx) {
            Err(Error::Cancelled) => return Err(Error::Cancelled),
            // The draws may hold fewer distinct rows than clusters.
            fit => fit.ok().and_then(|fit| nearest(x, fit.centres.view())),
        };
        let mut best = lloyd(self, plain, cx)?;
        if let Some(start) = by_weight {
            let other = lloyd(self, start, cx)?;
            best = if self.loss(&other.0)? < self.loss(&best.0)? { other } else { best };
        }
        Ok((Partition::of(best.0.labels()).0, best.1))
    }
}

/// Each row as often as evenly spaced marks fall within its weight.
fn drawn(weights: &[f64]) -> Vec<usize> {
    let spacing = weights.iter().sum::<f64>() / (weights.len() + LEAST_DRAWS) as f64;
    let (mut rows, mut total) = (Vec::new(), 0.0);
    for (row, weight) in weights.iter().enumerate() {
        total += weight;
        rows.resize((total / spacing).round() as usize, row);
    }
    rows
}

/// The rows by their nearest centres, unless a centre has none.
fn nearest(x: View, centres: View) -> Option<Partition> {
    let label = |row: ndarray::ArrayView1<f64>| {
        let square =
            |k: usize| row.iter().zip(centres.row(k)).map(|(a, b)| (a - b) * (a - b)).sum::<f64>();
        (0..centres.nrows())
            .map(|k| (square(k), k as u32))
            .min_by(|a, b| a.0.total_cmp(&b.0))
            .map_or(0, |own| own.1)
    };
    let labels = x.axis_iter(Axis(0)).into_par_iter().map(label).collect();
    Partition::new(labels).ok().filter(|own| own.n_clusters() == centres.nrows())
}

fn lloyd(
    loss: &WeightedSumOfSquares,
    mut partition: Partition,
    cx: &Context,
) -> Result<(Partition, Stop)> {
    for _ in 0..MOST_ITERATIONS {
        cx.check_cancelled()?;
        match nearest(loss.unweighted().features(), loss.centres(&partition)?.view()) {
            Some(next) if next != partition => partition = next,
            _ => return Ok((partition, Stop::Converged)),
        }
    }
    Ok((partition, Stop::IterationLimit))
}
