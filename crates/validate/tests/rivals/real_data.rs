use levelset_cluster::{Affinity, KMeans, SpectralClustering};
use levelset_core::Matrix;
use levelset_io::{ReadOptions, read_dataset, read_edges, read_labels};
use levelset_validate::{Rival, RivalSearch, misclassification};

use super::*;

fn shared(name: &str) -> String {
    format!("{}/../../../shared/data/{name}.csv", env!("CARGO_MANIFEST_DIR"))
}

fn points(name: &str) -> Matrix {
    read_dataset(shared(name), &ReadOptions::default(), &context()).unwrap().values
}

fn graph(name: &str) -> Affinity {
    let list = read_edges(shared(name), &context()).unwrap();
    Affinity::from_edges(list.nodes.len(), &list.edges).unwrap()
}

fn labels(name: &str) -> Partition {
    Partition::of(read_labels(shared(name), &context()).unwrap().labels).0
}

/// The references have two or three digits.
#[track_caller]
fn assert_reaches(rival: Option<Rival>, reference: f64) {
    let distance = rival.unwrap().distance;
    assert!(distance >= 0.97 * reference, "{distance} for {reference}");
}

#[test]
#[ignore = "reads ../shared"]
fn the_stored_witnesses_are_matched() {
    let (search, cx) = (RivalSearch::default(), context());
    for name in ["boundary_tie_k3", "gauss_n200_s08_flip3", "karate_factions"] {
        let name = format!("certify/{name}");
        let [given, witness] = ["labels", "witness"].map(|part| labels(&format!("{name}.{part}")));
        let graph = name.contains("karate").then(|| graph(&format!("{name}.edges")));
        let (found, better) = match &graph {
            Some(g) => (search.of_graph(g, &given, 0.0, &cx), search.improve_graph(g, &given, &cx)),
            None => {
                let x = points(&name);
                (
                    search.of_points(x.view(), &given, 0.0, &cx),
                    search.improve_points(x.view(), &given, &cx),
                )
            }
        };
        let known = misclassification(&given, &witness, graph.as_ref().map(Affinity::degrees));
        assert!(found.unwrap().farthest.unwrap().distance >= known.unwrap().distance, "{name}");
        assert_eq!(better.unwrap().is_some(), !name.contains("tie"), "{name}");
    }
}

#[test]
#[ignore = "reads ../shared"]
fn rivals_of_points_are_as_far_as_the_references() {
    let (search, cx) = (RivalSearch::default(), context());
    for (name, k, reference) in
        [("pbmc_pca", 5, 0.16), ("pbmc_pca", 10, 0.30), ("aspirin_k2", 2, 0.013)]
    {
        let x = points(&format!("public/{name}"));
        let fit = KMeans::new(k).fit(x.view(), &cx).unwrap();
        let found = search.of_points(x.view(), &fit.partition, 0.01 * fit.loss, &cx).unwrap();
        assert!(found.better.is_none());
        assert_reaches(found.farthest, reference);
    }
    let (x, cell_types) = (points("public/pbmc_pca"), labels("public/pbmc_labels"));
    assert_reaches(search.of_points(x.view(), &cell_types, 0.0, &cx).unwrap().farthest, 0.50);
}

#[test]
#[ignore = "reads ../shared"]
fn rivals_in_football_are_as_far_as_the_references() {
    let (graph, cx) = (graph("public/football_edges"), context());
    let farthest = |given: &Partition, slack| {
        RivalSearch::default().of_graph(&graph, given, slack, &cx).unwrap().farthest
    };
    let [eleven, twelve] = [11, 12].map(|k| SpectralClustering::new(k).fit(&graph, &cx).unwrap());
    assert_reaches(farthest(&twelve.partition, 0.01 * twelve.loss), 0.009);
    assert_reaches(farthest(&labels("public/football_labels"), 0.0), 0.25);
    // The reference for eleven clusters starts from the runner-up, which the fit beats.
    let second = farthest(&eleven.partition, 0.01 * eleven.loss).unwrap();
    assert_reaches(farthest(&second.partition, 0.0), 0.035);
    assert_reaches(farthest(&second.partition, 0.01 * second.loss), 0.044);
}
