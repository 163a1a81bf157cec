use std::f64::consts::TAU;
use std::sync::Arc;

use levelset_core::{Context, Csr, Seed};
use levelset_graph::{GraphLaplacian, Laplacian, NeighborSearch, Neighbors};

const KINDS: [Laplacian; 4] =
    [Laplacian::Unnormalized, Laplacian::Symmetric, Laplacian::RandomWalk, Laplacian::Renormalized];

#[test]
fn every_kind_is_the_second_derivative_on_an_even_circle() {
    let (n, h) = (600, 0.05);
    let angle = |i: usize| TAU * i as f64 / n as f64;
    let distances = Csr::from_rows(n, n, |i, row| {
        let chords = (0..n).map(|j| (j as u32, 2.0 * (angle(i.abs_diff(j)) / 2.0).sin()));
        row.extend(chords.filter(|entry| entry.1 <= 3.0 * h));
    });
    let distances = distances.unwrap();
    for kind in KINDS {
        let laplacian = GraphLaplacian::gaussian(distances.clone(), h, kind).unwrap();
        for i in [0, 41, 599] {
            let applied: f64 = laplacian.entries(i).map(|(j, l)| l * (2.0 * angle(j)).cos()).sum();
            assert!((applied - 4.0 * (2.0 * angle(i)).cos()).abs() < 0.02, "{kind:?}: {applied}");
        }
    }
}

#[test]
fn three_points_match_the_matrix_worked_by_hand() {
    // A path with weights 1 and 2, and 1 on the diagonal, has row sums 2, 4 and 3.
    let path = [(0, 1, 1.0), (1, 0, 1.0), (1, 2, 2.0), (2, 1, 2.0)];
    let weights = Csr::from_triplets(3, 3, path).unwrap();
    let middle_rows = [
        [-1.0 / 3.0, 1.0, -2.0 / 3.0],
        [-(8.0_f64.sqrt().recip()), 0.75, -2.0 / 12.0_f64.sqrt()],
        [-0.25, 0.75, -0.5],
        [-6.0 / 17.0, 14.0 / 17.0, -8.0 / 17.0],
    ];
    for (kind, expected) in KINDS.into_iter().zip(middle_rows) {
        let laplacian = GraphLaplacian::new(weights.clone(), 1.0, kind).unwrap();
        assert_eq!(laplacian.density(), [2.0, 4.0, 3.0]);
        for (j, value) in laplacian.entries(1) {
            assert!((value - expected[j]).abs() < 1e-15, "{kind:?}, column {j}: {value}");
        }
        let (matrix, null) = (laplacian.symmetric_form(), laplacian.null_vector());
        assert!(
            (0..3).all(|i| matrix.entries(i).map(|(j, m)| m * null[j]).sum::<f64>().abs() < 1e-15)
        );
    }
}

#[test]
fn negative_and_one_way_weights_are_named() {
    for (back, forth, words) in [(-1.0, -1.0, "not negative"), (1.0, 2.0, "as from 1 to 0")] {
        let weights = Csr::from_triplets(2, 2, [(0, 1, forth), (1, 0, back)]).unwrap();
        let error =
            GraphLaplacian::new(weights, 0.0, Laplacian::RandomWalk).unwrap_err().to_string();
        assert!(error.contains("node 0 to 1") && error.contains(words), "{error}");
    }
}

#[test]
fn lists_give_the_same_bits_as_their_matrix() {
    let (x, cx) = (
        Seed::new(0).random().normal_matrix(700, 6),
        Context::new(Arc::new(levelset_linalg::Faer)),
    );
    let nearest = |k| NeighborSearch::default().nearest(x.view().into(), k, &cx).unwrap().neighbors;
    let two_lengths = Neighbors::of_sorted(3, vec![vec![(1, 1.0)], vec![(0, 2.0)], vec![(0, 3.0)]]);
    let weight = |_, _, distance: f64| (-distance).exp();
    for lists in [nearest(3), nearest(20), nearest(40).truncated(|i| i % 41), two_lengths] {
        for kind in KINDS {
            let direct = GraphLaplacian::of_neighbors(&lists, weight, 1.0, kind).unwrap();
            let by_matrix = GraphLaplacian::new(lists.graph().unwrap().map(weight), 1.0, kind);
            assert_eq!(direct.symmetric_form(), by_matrix.unwrap().symmetric_form());
        }
    }
}
