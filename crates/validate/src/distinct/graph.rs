//! For a graph: whether the cut between two clusters is cheaper than the cuts within them.

use std::collections::BTreeMap;

use levelset_cluster::{Affinity, SpectralClustering, normalized_cut};
use levelset_core::batch::check_shape;
use levelset_core::{Context, Partition, Result, Seed};

/// How much cheaper, in odds. Halving a path or a lattice doubles its best cut, and halving a random graph
/// changes it little.
const CONTRAST: f64 = 2.5;

/// Two joined clusters of `graph` whose Normalized Cut is not clearly below the best cut within each, if there
/// are any: the pair with the least contrast.
///
/// # Errors
/// If there is not one label for each node.
pub fn indistinct_in_graph(
    graph: &Affinity,
    partition: &Partition,
    seed: Seed,
    cx: &Context,
) -> Result<Option<[usize; 2]>> {
    check_shape("the labels", (partition.len(), 1), (graph.len(), 1))?;
    let label = |node: usize| partition.labels()[node] as usize;
    let (mut inner, mut between) = (vec![Vec::new(); partition.n_clusters()], BTreeMap::new());
    for i in 0..graph.len() {
        for (j, weight) in graph.matrix().entries(i).filter(|&(j, weight)| i < j && weight > 0.0) {
            let pair = [label(i).min(label(j)), label(i).max(label(j))];
            match pair[0] == pair[1] {
                true => inner[pair[0]].push((i, j, weight)),
                false => *between.entry(pair).or_insert(0.0) += weight,
            }
        }
    }
    let volumes: Vec<f64> =
        inner.iter().map(|edges| edges.iter().map(|edge| 2.0 * edge.2).sum()).collect();
    let own_cuts =
        inner.iter().map(|edges| best_cut(edges, seed, cx)).collect::<Result<Vec<_>>>()?;
    // A cut of 1 is that of a random split. Above it the clusters avoid their own kind.
    let odds = |cut: f64| cut / (1.0 - cut).abs().max(0.1);
    let contrast = |(&[a, b], &weight): (&[usize; 2], &f64)| {
        let cut = weight / (volumes[a] + weight) + weight / (volumes[b] + weight);
        (odds(own_cuts[a].min(own_cuts[b]).min(1.0)) / odds(cut), [a, b])
    };
    let weakest = between.iter().map(contrast).min_by(|a, b| a.0.total_cmp(&b.0));
    Ok(weakest.filter(|pair| pair.0 < CONTRAST).map(|pair| pair.1))
}

/// The Normalized Cut of the best split in two of the nodes that these `edges` join. A loosely tied fringe is
/// no such split, so the clustering is regularised.
fn best_cut(edges: &[(usize, usize, f64)], seed: Seed, cx: &Context) -> Result<f64> {
    let (nodes, _) = Partition::of(edges.iter().flat_map(|edge| [edge.0, edge.1]));
    if nodes.n_clusters() < 4 {
        return Ok(1.0);
    }
    let ends = nodes.labels().chunks_exact(2).zip(edges);
    let edges: Vec<_> = ends.map(|(ends, edge)| (ends[0], ends[1], edge.2)).collect();
    let graph = Affinity::from_edges(nodes.n_clusters(), &edges)?;
    let halves = SpectralClustering::new(2)
        .with_regularize(true)
        .with_seed(seed)
        .fit(&graph, &cx.silent())?;
    normalized_cut(&graph, &halves.partition)
}
