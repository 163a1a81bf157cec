//! Closed forms, and the figures of an independent implementation of the same formulas.

use levelset_core::{Csr, Matrix, Seed, Stop, TrainedModel};
use levelset_graph::{Laplacian, NeighborSearch, shortest_paths};
use levelset_manifold::{
    Data, Distortion, Embedder, Kernel, Method, Neighborhoods, count_slope, geometric_consistency,
    levina_bickel,
};
use ndarray::array;

use crate::shapes::*;

#[test]
fn renormalising_removes_the_density_from_a_circles_spectrum() {
    let spectrum = |laplacian| {
        let embedder = Embedder::default().with_bandwidth(0.1).with_laplacian(laplacian);
        embedder.fit(uneven_circle(1000), &context()).unwrap().findings.pieces.remove(0).eigenvalues
    };
    let expected = [0.998, 1.004, 3.976, 4.000, 8.901, 8.935];
    assert_near(&spectrum(Laplacian::Renormalized), &expected, 0.005);
    assert_near(&spectrum(Laplacian::RandomWalk), &[0.836, 1.456], 0.002);
}

#[test]
fn a_path_graph_solves_the_generalised_eigenproblem() {
    let path = Csr::from_triplets(4, 4, [(0, 1, 1.0), (1, 2, 1.0), (2, 3, 1.0)]).unwrap();
    let embedder = Embedder::default().with_method(Method::Laplacian).with_radius(1.0);
    let embedding =
        embedder.with_kernel(Kernel::Connectivity).fit(Data::Distances(path), &context()).unwrap();
    assert_near(&embedding.findings.pieces[0].eigenvalues, &[0.5, 1.5], 1e-12);
    let first = &embedding.coordinates.column(0) / embedding.coordinates[[0, 0]];
    assert_near(&first.to_vec(), &[1.0, 0.5, -0.5, -1.0], 1e-12);
}

#[test]
fn the_metric_of_a_stretched_grid_is_the_stretch() {
    let (x, cx, centre) = (grid(41), context(), 20 * 41 + 20);
    let y = &x * &array![2.0, 0.5];
    let metric =
        Neighborhoods::of_laplacian(&laplacian(&x, 0.06), 2).metric(y.view(), &cx).unwrap();
    assert_near(metric.dual(centre).as_slice().unwrap(), &[3.995, 0.0, 0.0, 0.2497], 1e-3);
    let least = (0..x.nrows()).map(|i| metric.dual(i)[[0, 0]] / 4.0).fold(1.0, f64::min);
    assert_near(&[least], &[0.61], 0.01);

    // Regression has no such bias at the border.
    let geometry = Distortion::default().measure(x.view(), y.view(), &cx).unwrap();
    for row in [0, 20, centre] {
        assert_near(geometry.metric.at(row).as_slice().unwrap(), &[0.25, 0.0, 0.0, 4.0], 1e-9);
    }
    assert_near(&[geometry.distortion.mean], &[4.0 / 2.125 - 1.0], 1e-9);
}

#[test]
fn an_isometry_has_no_distortion_and_a_collapse_has_one() {
    let (x, cx) = (strip(500, 2.0), context());
    let turned = x.dot(&array![[3.0, 0.0, 4.0], [0.0, 5.0, 0.0]]) + 1e3;
    assert!(
        Distortion::default().measure(x.view(), turned.view(), &cx).unwrap().distortion.mean < 1e-9
    );
    for factors in [array![1.0, 0.0], array![0.0, 0.0]] {
        let found = Distortion::default()
            .measure(x.view(), (&x * &factors).view(), &cx)
            .unwrap()
            .distortion;
        assert_near(&[found.mean, found.collapsed_rows as f64], &[1.0, 500.0], 1e-9);
    }
}

#[test]
fn corrected_lengths_undo_the_embeddings_stretch() {
    let (x, cx) = (strip(2500, 4.5), context());
    let y = rows(2500, |i| [(0.5 * x[[i, 0]]).exp(), 7.0 * x[[i, 1]] + x[[i, 0]].sin()]);
    let metric = Distortion::default().measure(x.view(), y.view(), &cx).unwrap().metric;
    let graph = within(&x, 0.2).graph().unwrap();
    let truth = shortest_paths(&graph, &[0], &cx).unwrap();
    let corrected =
        shortest_paths(&metric.corrected_lengths(y.view(), graph).unwrap(), &[0], &cx).unwrap();
    assert!((1..2500).all(|j| (corrected[[0, j]] / truth[[0, j]] - 1.0).abs() < 0.03));
}

#[test]
fn relaxation_unstretches_a_grid() {
    let (x, cx) = (grid(15), context());
    let (y, laplacian) = (&x * &array![2.0, 0.5], laplacian(&x, 0.1));
    let neighborhoods = Neighborhoods::of_laplacian(&laplacian, 2);
    assert_near(&[neighborhoods.isometry_loss(y.view(), &cx).unwrap()], &[8.23], 0.01);
    assert_near(&[neighborhoods.isometry_loss(x.view(), &cx).unwrap()], &[0.060], 0.001);
    let relaxed = neighborhoods.relax(y.view(), 500, &cx).unwrap();
    assert!(relaxed.residual < 0.004, "{}", relaxed.residual);
    assert!(distance_correlation(&relaxed.solution, &x) > 0.985);

    let lists = within(&x, 0.3);
    let relaxed =
        Neighborhoods::of_points(x.view().into(), &lists, 2).relax(y.view(), 500, &cx).unwrap();
    assert_eq!(relaxed.stop, Stop::Converged);
    assert_near(&[distance(&relaxed.solution, 0, 224)], &[2.0_f64.sqrt()], 1e-3);
}

#[test]
fn five_steps_of_relaxation_run_with_all_else_left_alone() {
    let fit = |steps| {
        Embedder::default().with_relaxation(steps).fit(grid(10), &context()).unwrap().findings
    };
    let (before, after) = (fit(0), fit(5));
    assert_eq!(after.pieces[0].relaxation_stop, Some(Stop::IterationLimit));
    assert!(after.local_distortion.unwrap().mean < 0.8 * before.local_distortion.unwrap().mean);
}

#[test]
fn a_sphere_has_its_known_bandwidth_scores_and_dimension() {
    let (x, cx) = (sphere(1500), context());
    let lists = within(&x, 2.7);
    let scores = geometric_consistency(
        x.view().into(),
        &lists,
        &[0.02, 0.1, 0.3, 0.4, 0.9],
        Seed::new(0),
        &cx,
    );
    let scores: Vec<f64> = scores.unwrap().iter().map(|at| at.score).collect();
    assert_near(&scores, &[0.79, 0.15, 0.061, 0.066, 0.37], 0.03);
    assert_near(
        &[count_slope(&lists, 0.1, 0.4).unwrap(), levina_bickel(&lists, 10).unwrap()],
        &[2.0, 2.0],
        0.06,
    );
}

#[test]
fn a_strips_independent_coordinates_are_the_first_and_fifth() {
    let embedder = Embedder::default().with_bandwidth(0.1).with_n_eigenvectors(10);
    let selection = embedder
        .fit(strip(2500, 4.5), &context())
        .unwrap()
        .findings
        .pieces
        .remove(0)
        .selection
        .unwrap();
    assert_eq!(selection.chosen, [0, 4]);
    assert!(selection.score > -0.5 && selection.first_score < -3.0, "{selection:?}");
}

#[test]
fn the_extension_is_continuous_at_the_fitted_rows() {
    let (x, cx) = (uneven_circle(400), context());
    let embedding = Embedder::default().with_bandwidth(0.1).fit(x.view(), &cx).unwrap();
    let model = embedding.model.unwrap();
    let nudged: Matrix = model.eval((&x + 1e-12).view(), &cx).unwrap();
    assert!((nudged - &embedding.coordinates).iter().all(|miss| miss.abs() < 1e-5));
    let error = model.eval(array![[1.0, 0.0], [0.0, 0.0]].view(), &cx).unwrap_err().to_string();
    assert!(error.starts_with("row 1 ") && error.contains("reach"), "{error}");
}

#[test]
fn a_blended_coordinate_extends_continuously_too() {
    let (x, cx) = (strip(2000, 10.0), context());
    let embedding = Embedder::default().with_bandwidth(0.2).fit(x.view(), &cx).unwrap();
    assert!(!embedding.findings.pieces[0].selection.as_ref().unwrap().blend.is_empty());
    let nudged = embedding.model.unwrap().eval((&x + 1e-12).view(), &cx).unwrap();
    assert!((nudged - &embedding.coordinates).iter().all(|miss| miss.abs() < 1e-3));
}

#[test]
fn distances_alone_give_the_embedding_of_the_points() {
    let ((x, _), cx) = (holed_roll(800), context());
    let graph = NeighborSearch::default()
        .nearest(x.view().into(), 10, &cx)
        .unwrap()
        .neighbors
        .graph()
        .unwrap();
    let embedder = Embedder::default().with_method(Method::Isomap).with_n_neighbors(10);
    let from_distances = embedder.fit(Data::Distances(graph), &cx).unwrap();
    assert!(from_distances.model.is_some_and(|model| model.takes_distances()));
    assert!(
        (from_distances.coordinates - embedder.fit(x, &cx).unwrap().coordinates)
            .iter()
            .all(|miss| miss.abs() < 1e-3)
    );
}
