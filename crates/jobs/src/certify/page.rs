//! The picture of a clustering: a sample of its rows in two dimensions, and how far apart they are.

use levelset_cluster::Affinity;
use levelset_core::{Context, Matrix, Partition, Result, Seed, View};
use levelset_report::{CertifyReport, ClusterRow, Dot, Histogram, KRow};
use ndarray::{Axis, s};

use super::subject::{Loss, Subject};
use super::{CertifyResult, Separation};

const PLOTTED_ROWS: usize = 3000;
/// Movable rows shown beyond the sample, so that a few among a million are seen.
const PLOTTED_MOVABLE: usize = 300;
/// Ratios are capped, so that a point on its centre gives a number.
const MAX_RATIO: f64 = 1e6;

pub(super) struct Picture {
    dots: Vec<Dot>,
    axes: [&'static str; 2],
    projected: bool,
    /// The two ratios of [`Separation`], for the sampled points.
    ratios: Option<[Vec<f64>; 2]>,
}

fn centres(x: View, partition: &Partition) -> Matrix {
    let mut centres = Matrix::zeros((partition.n_clusters(), x.ncols()));
    x.rows()
        .into_iter()
        .zip(partition.labels())
        .for_each(|(row, &k)| centres.row_mut(k as usize).scaled_add(1.0, &row));
    centres
        .rows_mut()
        .into_iter()
        .zip(partition.sizes())
        .for_each(|(mut centre, size)| centre /= size as f64);
    centres
}

fn ratios(sample: View, labels: &[usize], centres: &Matrix) -> [Vec<f64>; 2] {
    let distances =
        |point: ndarray::ArrayView1<f64>| (centres - &point).pow2().sum_axis(Axis(1)).sqrt();
    let nearest_but = |own: usize, all: &ndarray::Array1<f64>| {
        (0..all.len()).filter(|&k| k != own).map(|k| all[k]).fold(f64::MAX, f64::min)
    };
    let separation = (0..centres.nrows())
        .map(|k| nearest_but(k, &distances(centres.row(k))))
        .fold(f64::MAX, f64::min);
    let ratio = |a: f64, b: f64| if a == b { 1.0 } else { (a / b).min(MAX_RATIO) };
    let both = sample.rows().into_iter().zip(labels).map(|(point, &own)| {
        let all = distances(point);
        (ratio(all[own], separation), ratio(nearest_but(own, &all), all[own]))
    });
    let (own, second) = both.unzip();
    [own, second]
}

/// The sample's two leading directions, by subspace iteration from those between the centres.
pub(crate) fn plane(sample: View, centres: &Matrix, cx: &Context) -> Result<Matrix> {
    if sample.ncols() < 3 {
        // One feature is spread out vertically, so that the points can be told apart.
        let jitter = Seed::default().random().normal_matrix(sample.nrows(), 2 - sample.ncols());
        return Ok(ndarray::concatenate![Axis(1), sample, jitter]);
    }
    let scale = sample.fold(f64::MIN_POSITIVE, |most, value| most.max(value.abs()));
    let mut directions = Seed::default().random().normal_matrix(sample.ncols(), 2);
    for _ in 0..12 {
        let pulled = |x: &Matrix| {
            Ok::<_, levelset_core::Error>(
                cx.product(x.t(), cx.product(x.view(), directions.view())?.view())?
                    / x.nrows() as f64,
            )
        };
        directions = cx
            .backend()
            .qr((pulled(&(&sample / scale))? + 100.0 * pulled(&(centres / scale))?).view())?
            .0;
    }
    cx.product(sample, directions.view())
}

impl Picture {
    pub(super) fn new(
        subject: &Subject,
        partition: &Partition,
        movable: &[usize],
        removed: &[usize],
        cx: &Context,
    ) -> Result<Self> {
        let mut rows = Seed::default().random().distinct(partition.len(), PLOTTED_ROWS);
        let sampled = rows.len();
        if sampled < partition.len() {
            rows.extend(movable.iter().take(if movable.len() <= PLOTTED_MOVABLE {
                PLOTTED_MOVABLE
            } else {
                0
            }));
        }
        let labels: Vec<usize> = rows.iter().map(|&row| partition.labels()[row] as usize).collect();
        let by_cluster = |graph: &Affinity| {
            let place = |(i, axis): (usize, usize)| {
                let ((neighbours, weights), degree) =
                    (graph.matrix().row(rows[i]), graph.degrees()[rows[i]]);
                let inside = neighbours
                    .iter()
                    .zip(weights)
                    .filter(|(j, _)| partition.labels()[**j as usize] as usize == labels[i]);
                // Rows are in random order, so this spreads a cluster's nodes across its column.
                let across = labels[i] as f64 + 0.6 * (i as f64 / rows.len() as f64 - 0.5);
                if axis == 0 {
                    across
                } else {
                    inside.fold(0.0, |share, (_, weight)| share + weight / degree)
                }
            };
            (
                Matrix::from_shape_fn((rows.len(), 2), place),
                ["the clusters, side by side", "share of a node's weight inside its cluster"],
                None,
            )
        };
        let (places, axes, ratios) = match &subject.loss {
            Loss::Points(points) => {
                let (sample, centres) = (
                    points.features().select(Axis(0), &rows),
                    centres(points.features(), partition),
                );
                let axes = match sample.ncols() {
                    1 => ["the feature, centred", "random spread"],
                    2 => ["the first feature, centred", "the second"],
                    _ => ["the direction that parts the centres most", "the next"],
                };
                (
                    plane(sample.view(), &centres, cx)?,
                    axes,
                    Some(ratios(sample.slice(s![..sampled, ..]), &labels, &centres)),
                )
            }
            Loss::Graph(cut) => by_cluster(cut.graph()),
            Loss::Correlation(_, graph) => by_cluster(graph),
        };
        // Rings on every point would say nothing.
        let movable = if movable.len() < partition.len() { movable } else { &[] };
        let dot = |(i, row): (usize, &usize)| Dot {
            place: [places[[i, 0]], places[[i, 1]]],
            cluster: labels[i],
            movable: movable.binary_search(row).is_ok(),
            removed: removed.binary_search(row).is_ok(),
        };
        let projected = matches!(&subject.loss, Loss::Points(own) if own.features().ncols() > 2);
        Ok(Self { dots: rows.iter().enumerate().map(dot).collect(), axes, projected, ratios })
    }

    pub(super) fn separation(&self) -> Option<Separation> {
        let [own_over_separation, second_over_own] = self.ratios.clone()?.map(|mut ratios| {
            ratios.sort_unstable_by(f64::total_cmp);
            [5, 50, 95].map(|percent| ratios[ratios.len() * percent / 100])
        });
        Some(Separation { own_over_separation, second_over_own })
    }

    pub(super) fn html(&self, data: &str, result: &CertifyResult) -> Result<String> {
        let titles = [
            "distance to own centre, over the least distance between centres",
            "distance to the next centre, over that to its own",
        ];
        let cluster = |(k, name): (usize, &String)| ClusterRow {
            name: name.clone(),
            size: result.sizes[k],
            share: result.shares[k],
        };
        let tried = result.choice_of_k.iter().flat_map(|choice| &choice.tried);
        CertifyReport {
            data,
            claims: &result.claims,
            doubts: &[result.doubts(), result.limits()].concat(),
            is_indistinct: result.indistinct.is_some() && !result.is_of_graph(),
            statement: &result.statement,
            remarks: &result.remarks(),
            notes: &Vec::from_iter(result.notes.iter().map(ToString::to_string)),
            rows: result.rows,
            clusters: result.cluster_names.iter().enumerate().map(cluster).collect(),
            tiers: &result.tiers,
            by_slack: &result.by_slack,
            by_k: tried
                .map(|one| KRow {
                    k: one.k,
                    epsilon: one.epsilon,
                    gap: one.gap,
                    p_min: one.p_min,
                    stable: one.stable,
                    distinct: one.distinct == Some(true),
                })
                .collect(),
            dots: &self.dots,
            axes: self.axes,
            projected: self.projected,
            separation: self
                .ratios
                .iter()
                .flatten()
                .zip(titles)
                .map(|(ratios, title)| Histogram::new(title, ratios))
                .collect(),
        }
        .html()
    }
}
