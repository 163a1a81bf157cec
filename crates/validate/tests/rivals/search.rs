use levelset_cluster::{Affinity, KMeans, normalized_cut, sum_of_squares};
use levelset_core::{Matrix, Seed};
use levelset_validate::{RivalSearch, Rivals, misclassification};

use super::*;

const ITEMS: usize = 9;

/// Checks what is found for one of the best clusterings against all clusterings. Returns whether
/// the search reached the farthest rival.
fn compare_with_enumeration(
    case: usize,
    weights: Option<&[f64]>,
    loss: impl Fn(&Partition) -> f64,
    search: impl Fn(&Partition, f64) -> Rivals,
) -> bool {
    let k = 2 + case % 2;
    let all =
        labellings(ITEMS, k).map(Partition::of).filter(|(_, names)| names.iter().copied().eq(0..k));
    let mut all: Vec<_> = all.map(|(partition, _)| (loss(&partition), partition)).collect();
    all.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (given_loss, given) = &all[[0, 0, 3][case % 3]];
    let slack = given_loss * [0.0, 0.0, 0.05, 0.2, 0.5][case % 5];
    let level = (given_loss + slack) * (1.0 + 1e-12);
    let distance = |other: &Partition| misclassification(given, other, weights).unwrap().distance;
    let within = all.iter().take_while(|(loss, _)| *loss <= level);
    let farthest = within.map(|(_, other)| distance(other)).fold(0.0, f64::max);

    let found = search(given, slack);
    for rival in found.farthest.iter().chain(&found.better) {
        let changed = given.labels().iter().zip(rival.partition.labels()).filter(|(a, b)| a != b);
        assert_eq!((rival.partition.n_clusters(), rival.moved), (k, changed.count()));
        assert!(rival.loss == loss(&rival.partition) && rival.loss <= level && rival.moved > 0);
        assert!((rival.distance - distance(&rival.partition)).abs() < 1e-14);
    }
    let lowest = found.better.map_or(*given_loss, |better| better.loss);
    assert!(lowest <= all[0].0 * (1.0 + 1e-12), "case {case}");
    found.farthest.map_or(0.0, |rival| rival.distance) > farthest - 1e-14
}

#[test]
fn rivals_of_points_are_real_and_mostly_the_farthest() {
    let reached = (0..60).filter(|&case| {
        let x = (Seed::new(case as u64).random().normal_matrix(ITEMS, 2) * 2.0).round() + 1e9;
        let search = |given: &Partition, slack| {
            RivalSearch::default().of_points(x.view(), given, slack, &context()).unwrap()
        };
        compare_with_enumeration(case, None, |p| sum_of_squares(x.view(), p).unwrap(), search)
    });
    let reached = reached.count();
    assert!(reached >= 57, "{reached} of 60");
}

#[test]
fn rivals_of_graphs_are_real_and_mostly_the_farthest() {
    let reached = (0..60).filter(|&case| {
        let mut random = Seed::new(case as u64).random();
        let edge = |at: usize| ((at % ITEMS) as u32, random.index(ITEMS) as u32, 1.0);
        let graph = Affinity::from_edges(ITEMS, &(0..18).map(edge).collect::<Vec<_>>()).unwrap();
        let search = |given: &Partition, slack| {
            RivalSearch::default().of_graph(&graph, given, slack, &context()).unwrap()
        };
        let loss = |p: &Partition| normalized_cut(&graph, p).unwrap();
        compare_with_enumeration(case, Some(graph.degrees()), loss, search)
    });
    let reached = reached.count();
    assert!(reached >= 51, "{reached} of 60");
}

#[test]
fn exact_ties_are_rivals_but_not_better() {
    let search = |values: &[f64], labels: &[u32]| {
        let x = Matrix::from_shape_fn((values.len(), 1), |(i, _)| values[i]);
        let given = Partition::of(labels).0;
        let found = RivalSearch::default().of_points(x.view(), &given, 0.0, &context()).unwrap();
        assert!(found.better.is_none());
        found.farthest.map(|rival| rival.moved)
    };
    let middle = [0.0, 0.0, 0.0, 1.0, 2.0, 2.0, 2.0].map(|value| value + 1e7);
    assert_eq!(search(&middle, &[0, 0, 0, 0, 1, 1, 1]), Some(1));
    assert_eq!(search(&[0.1, 0.1, 0.7, 0.7, 0.7, 0.7], &[0, 0, 1, 1, 2, 2]), Some(3));
    assert_eq!(search(&[5.0; 6], &[0, 0, 0, 1, 1, 1]), Some(3));
    assert_eq!(search(&[0.0, 1.0, 5.0, 6.0], &[0, 0, 1, 1]), None);
}

#[test]
fn a_round_cloud_can_be_halved_any_way_on_any_number_of_threads() {
    let x = Seed::new(2).random().normal_matrix(25_000, 2);
    let fit = KMeans::new(2).fit(x.view(), &context()).unwrap();
    let [one, three] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let slack = 0.02 * fit.loss;
        let search =
            || RivalSearch::default().of_points(x.view(), &fit.partition, slack, &context());
        pool.install(search).unwrap().farthest.unwrap()
    });
    assert!(one == three && one.distance > 0.49, "{}", one.distance);
}

#[test]
fn spoiled_labels_are_mended_under_their_own_numbers() {
    let x = Matrix::from_shape_fn((30, 1), |(i, _)| (i / 10 * 100 + i % 10) as f64);
    let truth = Partition::new((0..30).map(|i| [2, 0, 1][i / 10]).collect()).unwrap();
    let spoiled = Partition::new([&[1], &truth.labels()[1..]].concat()).unwrap();
    let improve =
        |given| RivalSearch::default().improve_points(x.view(), given, &context()).unwrap();
    let better = improve(&spoiled).unwrap();
    assert_eq!((&better.partition, better.moved, better.loss), (&truth, 1, 247.5));
    assert_eq!(improve(&truth), None);

    let graph = Affinity::from_edges(4, &[(0, 1, 1.0), (1, 2, 0.1), (2, 3, 1.0)]).unwrap();
    let better =
        RivalSearch::default().improve_graph(&graph, &Partition::of([0, 1, 1, 1]).0, &context());
    assert_eq!(better.unwrap().unwrap().partition.labels(), [0, 0, 1, 1]);
}

#[test]
fn bad_input_is_named() {
    let search = |labels: &[u32], slack| {
        let given = Partition::of(labels).0;
        RivalSearch::default().of_points(Matrix::eye(3).view(), &given, slack, &context())
    };
    assert_refused(search(&[0, 1], 0.0), "2 labels for 3 rows");
    assert_refused(search(&[0, 0, 0], 0.0), "at least 2");
    assert_refused(search(&[0, 0, 1], f64::NAN), "slack");
}
