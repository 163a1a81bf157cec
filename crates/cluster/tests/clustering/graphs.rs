use levelset_cluster::{Affinity, SpectralClustering, normalized_cut};
use levelset_core::{Csr, LinearOperator, Stop};

use super::*;

/// Each node has six edges, one in eight of which may leave its block, the node mod `k`.
fn planted(n: usize, k: usize, weight: f64) -> Affinity {
    let mut random = Seed::new(3).random();
    let edge = |at: usize| {
        let i = at % n;
        let j =
            if random.index(8) == 0 { random.index(n) } else { random.index(n / k) * k + i % k };
        (i as u32, j as u32, weight)
    };
    Affinity::from_edges(n, &(0..6 * n).map(edge).collect::<Vec<_>>()).unwrap()
}

fn rings(count: u32, size: u32) -> Affinity {
    let edges: Vec<_> =
        (0..count * size).map(|i| (i, i / size * size + (i + 1) % size, 1.0)).collect();
    Affinity::from_edges(edges.len(), &edges).unwrap()
}

#[test]
fn repeats_add_up_and_a_loop_counts_once() {
    let edges = [(0, 1, 0.1), (1, 0, 0.2), (0, 1, 0.3), (1, 1, 2.0), (1, 2, 0.4)];
    let graph = Affinity::from_edges(3, &edges).unwrap();
    let sum = 0.1 + 0.2 + 0.3;
    assert_eq!(graph.degrees(), [sum, sum + 2.0 + 0.4, 0.4]);
    let loss = normalized_cut(&graph, &Partition::of([0, 0, 1]).0).unwrap();
    assert!((loss - (0.4 / 3.6 + 1.0)).abs() < 1e-15);
}

#[test]
fn a_sparse_product_matches_the_dense_one() {
    let dense = Seed::new(1).random().normal_matrix(1100, 9).mapv(|value| value.max(0.0));
    let entries = dense.indexed_iter().map(|((i, j), &value)| (i as u32, j as u32, value));
    let sparse = Csr::from_triplets(1100, 9, entries.filter(|entry| entry.2 != 0.0)).unwrap();
    let (x, mut out) = (blobs(3, 9, 1, 0.0), Matrix::ones((3, 1100)));
    sparse.apply(x.t(), out.view_mut().reversed_axes(), &context()).unwrap();
    assert!((&out.t() - dense.dot(&x.t())).iter().all(|error| error.abs() < 1e-13));
    assert_refused(sparse.apply(x.view(), out.view_mut(), &context()), "must be 9 × 9");
}

#[test]
fn small_graphs_reach_the_enumerated_optimum() {
    for case in 0..20 {
        let (mut random, k) = (Seed::new(case).random(), 2 + case as usize % 2);
        let edge = |at: u32| (at % 9, random.index(9) as u32, random.uniform(0.1, 2.0));
        let graph = Affinity::from_edges(9, &(0..16).map(edge).collect::<Vec<_>>()).unwrap();
        let losses = clusterings(9, k).map(|p| normalized_cut(&graph, &p).unwrap());
        let best = losses.fold(f64::INFINITY, f64::min);
        let fit = SpectralClustering::new(k).fit(&graph, &context()).unwrap();
        assert!((fit.loss - best).abs() < 1e-12, "case {case}: {} for {best}", fit.loss);
    }
}

#[test]
fn planted_blocks_are_found_at_any_scale_and_on_any_number_of_threads() {
    let blocks = Partition::of((0..600).map(|i| i % 3)).0;
    for (weight, threads) in [(1.0, 1), (1e-200, 2), (1e200, 3)] {
        for regularize in [false, true] {
            let (graph, settings) = (planted(600, 3, weight), SpectralClustering::new(3));
            let fit = || settings.with_regularize(regularize).fit(&graph, &context()).unwrap();
            let fit = on_threads(threads, fit);
            assert_eq!((&fit.partition, fit.stop), (&blocks, Stop::Converged));
        }
    }
}

#[test]
fn no_single_move_improves_a_cut() {
    let graph = planted(240, 1, 1.0);
    let fit = SpectralClustering::new(4).fit(&graph, &context()).unwrap();
    for moved in neighbours(&fit.partition) {
        assert!(normalized_cut(&graph, &moved).unwrap() >= fit.loss - 1e-14);
    }
}

#[test]
fn components_are_kept_whole_or_cut_in_half() {
    // Halving a ring cuts two edges from each half, whose volume is 70.
    for (k, loss) in [(2, 0.0), (4, 0.0), (5, 4.0 / 70.0)] {
        let fit = SpectralClustering::new(k).fit(&rings(4, 70), &context()).unwrap();
        assert_eq!((fit.partition.n_clusters(), fit.stop), (k, Stop::Converged));
        assert!((fit.loss - loss).abs() < 1e-15, "K = {k}: {}", fit.loss);
    }
    let regularized = SpectralClustering::new(4).with_regularize(true);
    assert_eq!(regularized.fit(&rings(4, 70), &context()).unwrap().loss, 0.0);
    assert_eq!(SpectralClustering::new(5).fit(&rings(1, 5), &context()).unwrap().loss, 5.0);
}

#[test]
fn bad_graphs_are_named() {
    let new = |rows, entries: &[_]| Affinity::new(Csr::from_triplets(rows, 2, entries.to_vec())?);
    assert_refused(new(3, &[]), "square");
    assert_refused(new(2, &[(0, 1, 1.0), (1, 1, 1.0)]), "at (1, 0) it is 0");
    assert_refused(new(2, &[(0, 1, -1.0), (1, 0, -1.0)]), "nodes 0 and 1");
    assert_refused(Affinity::from_edges(2, &[(0, 1, 2.0), (0, 1, -1.0)]), "is -1");
    assert_refused(Affinity::from_edges(2, &[(0, 1, f64::NAN)]), "is NaN");
    assert_refused(Affinity::from_edges(2, &[(0, 1, f64::MAX)]), "overflows");
    assert_refused(Affinity::from_edges(3, &[(0, 1, 1.0), (1, 2, 0.0)]), "node 2");
    assert_refused(Affinity::from_edges(2, &[(0, 2, 1.0)]), "outside");
    assert_refused(SpectralClustering::new(6).fit(&rings(1, 5), &context()), "at most 5");
    assert_refused(normalized_cut(&rings(1, 5), &Partition::of([0, 1]).0), "2 labels for 5 nodes");
}
