use std::collections::HashMap;

use levelset_cluster::{Affinity, KMeans, SpectralClustering};
use levelset_io::{ReadOptions, read_dataset, read_edges, read_json, read_labels};

use super::*;

fn shared(name: &str) -> String {
    format!("{}/../../../shared/data/{name}", env!("CARGO_MANIFEST_DIR"))
}

fn graph(name: &str) -> Affinity {
    let list = read_edges(shared(name), &context()).unwrap();
    Affinity::from_edges(list.nodes.len(), &list.edges).unwrap()
}

/// Hubert and Arabie's adjusted Rand index.
fn adjusted_rand(a: &Partition, b: &Partition) -> f64 {
    let pairs = |sizes: Vec<usize>| sizes.iter().map(|n| (n * (n - 1) / 2) as f64).sum::<f64>();
    let both = pairs(Partition::of(a.labels().iter().zip(b.labels())).0.sizes());
    let (in_a, in_b) = (pairs(a.sizes()), pairs(b.sizes()));
    let chance = in_a * in_b / pairs(vec![a.len()]);
    (both - chance) / ((in_a + in_b) / 2.0 - chance)
}

#[test]
#[ignore = "reads ../shared"]
fn default_fits_reach_the_reference_losses() {
    let reference: serde_json::Value = read_json(shared("certify/reference.json")).unwrap();
    let cases = reference["cases"].as_object().unwrap();
    // That case has more clusters than distinct rows.
    for (name, case) in cases.iter().filter(|(name, _)| *name != "boundary_tie_k3") {
        let k = case["K"].as_u64().unwrap() as usize;
        let loss = if case["kind"] == "kmeans" {
            let path = shared(&format!("certify/{name}.csv"));
            let x = read_dataset(path, &ReadOptions::default(), &context()).unwrap().values;
            KMeans::new(k).fit(x.view(), &context()).unwrap().loss
        } else {
            let graph = graph(&format!("certify/{name}.edges.csv"));
            SpectralClustering::new(k).fit(&graph, &context()).unwrap().loss
        };
        let best = case["witness"]["loss"].as_f64().or(case["loss"].as_f64()).unwrap();
        assert!(loss <= best * (1.0 + 1e-12), "{name}: {loss} for {best}");
    }
}

#[test]
#[ignore = "reads ../shared"]
fn football_conferences_are_found() {
    let truth = Partition::of(
        read_labels(shared("public/football_labels.csv"), &context()).unwrap().labels,
    )
    .0;
    for regularize in [false, true] {
        let settings = SpectralClustering::new(12).with_regularize(regularize);
        let fit = settings.fit(&graph("public/football_edges.csv"), &context()).unwrap();
        let index = adjusted_rand(&fit.partition, &truth);
        assert!(index >= 0.895, "{index}");
    }
}

#[test]
#[ignore = "reads ../shared"]
fn regularisation_finds_the_parties_of_blogs() {
    let list = read_edges(shared("public/polblogs_edges.csv"), &context()).unwrap();
    let file = read_labels(shared("public/polblogs_labels.csv"), &context()).unwrap();
    let leaning: HashMap<_, _> = file.nodes.unwrap().into_iter().zip(file.labels).collect();
    let truth = Partition::of(list.nodes.iter().map(|node| &leaning[node])).0;
    // The reference counts a link in both directions as one edge.
    let mut edges: Vec<_> = list.edges.iter().map(|&(i, j, w)| (i.min(j), i.max(j), w)).collect();
    edges.sort_by_key(|&(i, j, _)| (i, j));
    edges.dedup();
    let graph = Affinity::from_edges(list.nodes.len(), &edges).unwrap();
    let fit = SpectralClustering::new(2).with_regularize(true).fit(&graph, &context()).unwrap();
    let differ = fit.partition.labels().iter().zip(truth.labels()).filter(|(a, b)| a != b).count();
    let wrong = differ.min(graph.len() - differ);
    // The reference has 64 wrong, and leaves out a component of two nodes.
    assert!(wrong <= 66, "{wrong}");
    assert!(adjusted_rand(&fit.partition, &truth) >= 0.795);
}
