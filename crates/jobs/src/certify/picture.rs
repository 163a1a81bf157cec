//! The picture of a clustering: a sample of its rows in two dimensions, and how far apart they are.

use levelset_cluster::Affinity;
use levelset_core::{Context, Error, Matrix, Result, Seed, View};
use levelset_report::Dot;
use levelset_validate::analysis::{ClusterFindings, Items, SeparationRatios};
use ndarray::Axis;

const PLOTTED_ROWS: usize = 3000;
/// Movable rows shown beyond the sample, so that a few among a million are seen.
const PLOTTED_MOVABLE: usize = 300;

pub(super) struct Picture {
    pub(super) dots: Vec<Dot>,
    pub(super) axes: [&'static str; 2],
    pub(super) projected: bool,
    /// The two ratios of the separation, for the sampled points.
    pub(super) ratios: Option<[Vec<f64>; 2]>,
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
    let (scaled, centres) = (&sample / scale, centres / scale);
    for _ in 0..12 {
        let pulled = |x: &Matrix| {
            Ok::<_, Error>(
                cx.product(x.t(), cx.product(x.view(), directions.view())?.view())?
                    / x.nrows() as f64,
            )
        };
        directions = cx.backend().qr((pulled(&scaled)? + 100.0 * pulled(&centres)?).view())?.0;
    }
    cx.product(sample, directions.view())
}

impl Picture {
    pub(super) fn new(items: Items, found: &ClusterFindings, cx: &Context) -> Result<Self> {
        let (partition, removed) = (&found.labelled.partition, &found.labelled.removed);
        let movable = found.certified.movable.as_deref().unwrap_or_default();
        let mut rows = Seed::default().random().distinct(partition.len(), PLOTTED_ROWS);
        if rows.len() < partition.len() {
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
            )
        };
        let (places, axes) = match (items, &found.separation) {
            (Items::Points(x), Some(SeparationRatios { centres, .. }))
                if x.dim() == (partition.len(), centres.ncols()) =>
            {
                let axes = match x.ncols() {
                    1 => ["the feature, centred", "random spread"],
                    2 => ["the first feature, centred", "the second"],
                    _ => ["the direction that parts the centres most", "the next"],
                };
                (plane(x.select(Axis(0), &rows).view(), centres, cx)?, axes)
            }
            (Items::Graph(graph), None) if graph.len() == partition.len() => by_cluster(graph),
            _ => return Err(Error::input("the findings are not about the criterion's items")),
        };
        // Rings on every point would say nothing.
        let movable = if movable.len() < partition.len() { movable } else { &[] };
        let dot = |(i, row): (usize, &usize)| Dot {
            place: [places[[i, 0]], places[[i, 1]]],
            row: *row,
            group: removed.binary_search(row).is_err().then_some(labels[i]),
            is_ringed: movable.binary_search(row).is_ok(),
        };
        let projected = items.points().is_some_and(|x| x.ncols() > 2);
        let ratios =
            found.separation.clone().map(|all| [all.own_over_separation, all.second_over_own]);
        Ok(Self { dots: rows.iter().enumerate().map(dot).collect(), axes, projected, ratios })
    }
}
