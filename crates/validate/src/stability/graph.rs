//! Resamples of a graph's nodes, clustered by modularity.

use levelset_core::{Context, Event, Partition, Result, Seed};
use rayon::prelude::*;

use super::leiden::Graph;
use super::tally::{ABSENT, agreement, scores};
use super::{Reclustering, Resampling, Stability, kept_rows};

/// The resolutions that are tried, each after those that are more usual.
const RESOLUTIONS: [f64; 16] =
    [1.0, 0.5, 0.8, 1.5, 2.0, 0.3, 0.6, 1.2, 0.4, 0.2, 3.0, 0.1, 0.05, 5.0, 0.02, 10.0];
/// Two runs of Leiden on one graph differ in modularity by about this much.
const CHANCE: f64 = 0.002;
/// Two runs differ in their agreement with given labels by about this much.
const LOOSE_AGREEMENT: f64 = 0.05;
/// Beyond a resolution that gives this many times too many clusters, or too few, none is tried.
const OVERSHOOT: f64 = 1.25;
/// Each resample leaves out one of this many parts of the nodes.
const FOLDS: usize = 5;
/// The ends of edges, times the resamples, that are afforded by default.
const WORK: f64 = 6e7;

/// Leiden at one resolution, against the given labels.
struct Trial {
    resolution: f64,
    /// Leiden's clusters, over the given ones.
    fineness: f64,
    agreement: f64,
    /// How far the labels' modularity falls short of Leiden's.
    shortfall: f64,
}

/// The resolution that suits `partition` best, and how well Leiden gives it back there.
///
/// Of those at which it comes back about best, that is the one where its modularity falls least short of Leiden's. Of those
/// that are as good but for chance, it is the most usual.
pub(super) fn suited_resolution(
    graph: &Graph,
    partition: &Partition,
    seed: Seed,
    cx: &Context,
) -> Result<(f64, f64)> {
    let run = |&resolution: &f64| {
        let found = graph.leiden(resolution, seed, cx)?;
        let [best, own] =
            [&found[..], partition.labels()].map(|labels| graph.modularity(labels, resolution));
        Ok(Trial {
            resolution,
            fineness: Partition::of(&found).0.n_clusters() as f64 / partition.n_clusters() as f64,
            agreement: agreement(partition, found),
            shortfall: (best - own).max(0.0),
        })
    };
    let mut tried: Vec<Trial> = Vec::new();
    for pair in RESOLUTIONS.chunks(2) {
        cx.step(Event::new("matching the resolution", tried.len(), RESOLUTIONS.len()))?;
        // Clusters only get smaller as the resolution rises.
        let is_open = |&&resolution: &&f64| {
            let overshoots = |own: &Trial| match resolution > own.resolution {
                true => own.fineness > OVERSHOOT,
                false => own.fineness < 1.0 / OVERSHOOT,
            };
            !tried.iter().any(overshoots)
        };
        let open: Vec<&f64> = pair.iter().filter(is_open).collect();
        tried.extend(open.into_par_iter().map(run).collect::<Result<Vec<_>>>()?);
        if tried[0].shortfall <= CHANCE {
            return Ok((tried[0].resolution, tried[0].agreement));
        }
    }
    let most = tried.iter().map(|own| own.agreement).fold(0.0, f64::max);
    tried.retain(|own| own.agreement >= most - LOOSE_AGREEMENT);
    let least = tried.iter().map(|own| own.shortfall).fold(f64::INFINITY, f64::min);
    let suited = tried.iter().find(|own| own.shortfall <= least + CHANCE).unwrap_or(&tried[0]);
    Ok((suited.resolution, suited.agreement))
}

pub(super) fn stability(
    settings: &Resampling,
    graph: &Graph,
    partition: &Partition,
    resolution: f64,
    seed: Seed,
    cx: &Context,
) -> Result<Stability> {
    let n = partition.len();
    let resample = |index: usize| {
        let (nodes, mut labels) = (kept_rows(n, FOLDS, index, seed), vec![ABSENT; n]);
        let found = graph.among(&nodes).leiden(resolution, seed.split(index).split(0), cx)?;
        nodes.iter().zip(found).for_each(|(&node, label)| labels[node] = label);
        Ok(labels)
    };
    let found = settings.each(WORK / graph.ends() as f64, resample, cx)?;
    let (clusters, rows) = scores(partition, &Vec::from_iter(0..n), &found);
    let reclustering = Reclustering::Modularity { resolution };
    Ok(Stability {
        clusters,
        rows,
        n_resamples: found.len(),
        sample_rows: n - n / FOLDS,
        reclustering,
    })
}
