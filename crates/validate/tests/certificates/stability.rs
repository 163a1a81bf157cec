//! Resampling, on clusters that are real and on clusters that are an arbitrary cut.

use levelset_cluster::{Affinity, KMeans};
use levelset_core::{Matrix, Partition, Seed};
use levelset_validate::{Reclustering, Resampling};

use crate::context;

#[test]
fn a_far_cluster_comes_back_and_the_halves_of_a_round_one_do_not() {
    let (mut x, cx) = (Seed::new(0).random().normal_matrix(600, 8), context());
    (0..100).for_each(|row| x[[row, 0]] += 30.0);
    let labels = KMeans::new(3).fit(x.view(), &cx).unwrap().partition;
    let run =
        || Resampling::default().of_points(x.view(), &labels, Seed::new(1), &cx).unwrap().unwrap();
    let found = run();
    assert_eq!((found.reclustering, found.sample_rows), (Reclustering::KMeans, 300));
    assert!(
        found.clusters[0] == 1.0 && found.clusters[1..].iter().all(|&own| own < 0.75),
        "{:?}",
        found.clusters
    );
    assert!(
        found.rows[..100].iter().all(|&own| own == 1.0) && found.rows.iter().any(|&own| own < 0.6)
    );
    assert_eq!(rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap().install(run), found);
}

#[test]
fn rings_that_k_means_cannot_find_are_resampled_on_their_neighbours() {
    let mut random = Seed::new(0).random();
    let mut x = Matrix::zeros((400, 2));
    for (row, mut point) in x.rows_mut().into_iter().enumerate() {
        let (angle, radius) = (
            random.uniform(0.0, std::f64::consts::TAU),
            [1.0, 4.0][row % 2] + 0.1 * random.normal(),
        );
        (point[0], point[1]) = (radius * angle.cos(), radius * angle.sin());
    }
    let rings = Partition::new((0..400).map(|row| row % 2).collect()).unwrap();
    let found = Resampling::default()
        .of_points(x.view(), &rings, Seed::new(1), &context())
        .unwrap()
        .unwrap();
    assert!(
        matches!(found.reclustering, Reclustering::Modularity { resolution } if resolution < 0.3)
    );
    assert!(found.clusters.iter().all(|&own| own > 0.75), "{:?}", found.clusters);
}

#[test]
fn planted_groups_come_back_and_a_group_that_is_cut_in_two_scores_a_half() {
    let mut random = Seed::new(0).random();
    let pairs = (0..240_u32).flat_map(|i| (0..i).map(move |j| (i, j, 1.0)));
    let is_edge = |&(i, j, _): &(u32, u32, f64)| {
        random.uniform(0.0, 1.0) < if i / 60 == j / 60 { 0.4 } else { 0.01 }
    };
    let graph = Affinity::from_edges(240, &Vec::from_iter(pairs.filter(is_edge))).unwrap();
    let labels = Partition::new((0..240).map(|node| node / 60 + node / 210).collect()).unwrap();
    let settings = Resampling::default().with_n_resamples(20);
    let found = settings.of_graph(&graph, &labels, Seed::new(1), &context()).unwrap().unwrap();
    assert_eq!((&found.clusters[..3], found.n_resamples), (&[1.0; 3][..], 20));
    assert!(found.clusters[3..].iter().all(|own| (own - 0.5).abs() < 0.01), "{:?}", found.clusters);

    let refused = [settings.clone().with_n_resamples(2), settings.clone().with_resolution(0.0)];
    assert!(
        refused.iter().all(|own| own.of_graph(&graph, &labels, Seed::new(1), &context()).is_err())
    );
    assert!(
        settings
            .with_n_resamples(0)
            .of_graph(&graph, &labels, Seed::new(1), &context())
            .unwrap()
            .is_none()
    );
}
