//! The explorer of a certified clustering: its rows, those that can move, and the other clusterings found.

use levelset_cluster::Affinity;
use levelset_core::{Context, Error, Matrix, Result};
use levelset_report::{Cloud, Colouring, Layer, Marks, Words};
use levelset_validate::analysis::{ClusterFindings, Items};

use super::CertifyResult;
use super::remarks::reading;
use crate::job::clusters::{Clusters, ranges, restore};
use crate::job::{Drawn, Shown, column_names};

/// The colouring by cluster.
pub(super) const CLUSTER: &str = "cluster";

/// What is known of the features beside the loss's own points.
#[derive(Default)]
pub(super) struct Features<'a> {
    pub(super) names: Option<Vec<String>>,
    /// Of the first, before the loss centred them.
    pub(super) ranges: &'a [[f64; 2]],
}

pub(super) struct Picture {
    pub(super) cloud: Cloud,
    /// What sets each cluster of points apart.
    pub(super) set_apart: Vec<Words>,
    /// The two ratios of the separation, for a sample of the points.
    pub(super) ratios: Option<[Vec<f64>; 2]>,
}

/// Where each cluster's column stands. The ticks are numbers, so a cluster that is named by one stands there.
fn places(names: &[String]) -> Vec<f64> {
    let numbers: Option<Vec<f64>> =
        names.iter().map(|name| name.parse::<i32>().ok().map(f64::from)).collect();
    numbers.unwrap_or_else(|| (0..names.len()).map(|place| place as f64).collect())
}

/// Each cluster's nodes in a column, at the share of their weight that stays inside it.
fn by_cluster(graph: &Affinity, labels: &[u32], names: &[String], drawn: &Drawn) -> Cloud {
    let places = places(names);
    let place = |(point, axis): (usize, usize)| {
        let node = drawn.rows[point];
        if axis == 0 {
            // The golden ratio spreads a cluster's nodes evenly across its column.
            return places[labels[node] as usize]
                + 0.6 * ((point as f64 * 0.618_033_988_749_895).fract() - 0.5);
        }
        let (neighbours, weights) = graph.matrix().row(node);
        let inside =
            neighbours.iter().zip(weights).filter(|(j, _)| labels[**j as usize] == labels[node]);
        inside.fold(0.0, |share, (_, weight)| share + weight / graph.degrees()[node])
    };
    Cloud {
        axes: ["the clusters, side by side", "share of weight inside the cluster"]
            .map(String::from)
            .into(),
        coordinates: Matrix::from_shape_fn((drawn.rows.len(), 2), place),
        is_stretched: true,
        caption: "A node that lies low has much of its edges' weight in other clusters.".into(),
        ..Cloud::default()
    }
}

/// Another clustering: its name, its labels, and the rows that it moves.
struct Other(&'static str, Vec<u32>, Vec<usize>);

/// The clusterings that were found, the most telling first.
fn others(found: &ClusterFindings) -> Result<Vec<Other>> {
    let (rivals, labels) = (&found.rivals, found.labelled.partition.labels());
    let matched =
        |rival: &Option<_>| rival.as_ref().map(|rival| found.labels_of(rival)).transpose();
    let all = [
        ("the rival", matched(&rivals.farthest)?),
        ("a better clustering", matched(&rivals.better)?),
        (
            "a worse, distant clustering",
            rivals
                .distant
                .as_ref()
                .filter(|own| own.loss > found.certified.certificate.claims().loss)
                .map(|own| own.partition.labels().to_vec()),
        ),
    ];
    let other = |(name, own): (_, Option<Vec<u32>>)| {
        let own = own?;
        let moved = (0..own.len()).filter(|&row| own[row] != labels[row]).collect();
        Some(Other(name, own, moved))
    };
    Ok(all.into_iter().filter_map(other).collect())
}

impl Picture {
    pub(super) fn new(
        result: &CertifyResult,
        items: Items,
        found: &ClusterFindings,
        features: Features,
        shown: &Shown,
        cx: &Context,
    ) -> Result<Self> {
        let (labels, removed) = (found.labelled.partition.labels(), &found.labelled.removed);
        // Rings on every point would say nothing.
        let movable = found
            .certified
            .movable
            .as_deref()
            .filter(|own| own.len() < labels.len())
            .unwrap_or_default();
        let (others, names) = (others(found)?, &result.cluster_names);
        let of_note = Vec::from_iter(others.iter().map(|other| &other.2[..]).chain([movable]));
        let drawn = Drawn::new(labels.len(), &of_note);
        let (mut cloud, set_apart) = match (items, &found.separation) {
            (Items::Points(x), Some(apart)) if x.dim() == (labels.len(), apart.centres.ncols()) => {
                let columns = features.names.filter(|names| names.len() == x.ncols());
                let clusters = Clusters::new(
                    x,
                    column_names(columns.as_deref(), x.ncols()),
                    labels,
                    result.k,
                    &drawn,
                );
                let mut own = clusters.features();
                restore(&mut own, features.ranges, &ranges(x));
                let is_stretched = x.ncols() < 3 && result.inputs.reading.standardize;
                (
                    Cloud { is_stretched, ..clusters.cloud(own, cx)? },
                    (0..result.k).map(|k| clusters.set_apart(k)).collect(),
                )
            }
            (Items::Graph(graph), None) if graph.len() == labels.len() => {
                (by_cluster(graph, labels, names, &drawn), Vec::new())
            }
            _ => return Err(Error::input("the findings are not about the criterion's items")),
        };

        let remarks = result.stability.iter().map(|own| reading(own.jaccard).to_owned()).collect();
        cloud
            .colours
            .push(Colouring { remarks, ..drawn.groups(CLUSTER, names, |row| labels[row]) });
        cloud.colours.extend(
            found.stability.as_ref().map(|own| drawn.numbers("stability", |row| own.rows[row])),
        );
        let of_movable = "It is proved that only the ringed rows can change cluster.";
        cloud.layers.push(Layer::new("can move", of_movable, Marks::Rings(drawn.points(movable))));
        for (at, Other(name, own, moved)) in others.iter().enumerate() {
            cloud.colours.push(drawn.groups(&format!("cluster in {name}"), names, |row| own[row]));
            let caption = format!("Crosses mark the rows that {name} puts in another cluster.");
            let layer = Layer::new(
                format!("moved by {name}"),
                caption,
                Marks::Crosses(drawn.points(moved)),
            );
            cloud
                .layers
                .push(layer.on(at == 0 && (result.rival.is_some() || result.better.is_some())));
        }
        let of_removed = "Crosses mark the rows that were removed before the second claim.";
        cloud.layers.push(
            Layer::new("removed", of_removed, Marks::Crosses(drawn.points(removed))).on(false),
        );
        let ratios =
            found.separation.clone().map(|all| [all.own_over_separation, all.second_over_own]);
        Ok(Self { cloud: shown.explorer(&drawn, cloud), set_apart, ratios })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_numbered_cluster_stands_at_its_number() {
        assert_eq!(places(&["10", "-1", "2"].map(String::from)), [10.0, -1.0, 2.0]);
        assert_eq!(places(&["b", "7", "a"].map(String::from)), [0.0, 1.0, 2.0]);
    }
}
