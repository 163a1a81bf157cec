use levelset_core::Csr;
use levelset_graph::{Neighbors, components};

#[test]
fn given_distances_count_both_ways_and_keep_their_zeros() {
    let entries = [(0, 1, 3.0), (1, 0, 2.0), (0, 2, 0.0), (3, 3, 9.0)];
    let neighbors = Neighbors::from_distances(&Csr::from_triplets(4, 4, entries).unwrap()).unwrap();
    assert_eq!(neighbors.row(0), (&[2, 1][..], &[0.0, 2.0][..]));
    assert_eq!(neighbors.row(2), (&[0][..], &[0.0][..]));
    assert!(neighbors.row(3).0.is_empty());
    assert_eq!(neighbors.select(&[1, 3, 0]).row(2), (&[0][..], &[2.0][..]));

    // Row 0 no longer lists row 1, but row 1 lists row 0.
    let graph = neighbors.truncated(|_| 1).graph().unwrap();
    assert_eq!(graph.row(0), (&[1, 2][..], &[2.0, 0.0][..]));
    assert_eq!(graph, graph.transpose());
}

#[test]
fn a_negative_distance_is_named() {
    let matrix = Csr::from_triplets(3, 3, [(2, 1, -1.0)]).unwrap();
    let error = Neighbors::from_distances(&matrix).unwrap_err().to_string();
    assert!(error.contains("row 2, column 1"), "{error}");
}

#[test]
fn components_are_numbered_by_size() {
    let found = components(7, [(6, 2), (1, 5), (2, 4)]);
    assert_eq!(found.labels(), [2, 1, 0, 3, 0, 1, 0]);
}

#[test]
fn a_component_is_renumbered_with_its_ties_in_the_new_order() {
    let n = 1200;
    let steps = [(2, 1.0), (n - 2, 1.0), (4, 2.0), (1, 3.0)];
    let row = |i: usize| steps.map(|(step, distance)| ((i + step) % n, distance)).to_vec();
    let lists = Neighbors::of_sorted(n, (0..n).map(row).collect());
    let even: Vec<usize> = (0..n / 2).map(|at| 14 * at % n).collect();
    let mut places = vec![0; n];
    even.iter().zip(0..).for_each(|(&row, at)| places[row] = at);
    assert_eq!(lists.of_component(&even, &places, &vec![3; n]), lists.select(&even));
}
