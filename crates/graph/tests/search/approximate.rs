use levelset_graph::{Found, NeighborSearch, SearchMethod};
use ndarray::Axis;

use super::*;

fn approximate() -> NeighborSearch {
    NeighborSearch::default().with_method(SearchMethod::Approximate)
}

/// The recall over all rows. Also checks that the lists are sound, and the recall reported fair.
fn checked_recall(x: &Matrix, search: &NeighborSearch, k: usize) -> f64 {
    let Found { neighbors, method, recall, .. } =
        search.nearest(x.view().into(), k, &context()).unwrap();
    assert_eq!(method, SearchMethod::Approximate);
    let scan = NeighborSearch::default().with_method(SearchMethod::Scan);
    let truth = scan.nearest(x.view().into(), k, &context()).unwrap().neighbors;
    let mut hits = 0;
    for i in 0..x.nrows() {
        assert!(neighbors.entries(i).is_sorted_by(|a, b| (a.1, a.0) < (b.1, b.0)));
        for (j, distance) in neighbors.entries(i) {
            let exact = (&x.row(i) - &x.row(j)).mapv(|d| d * d).sum().sqrt();
            assert!(j != i && (distance - exact).abs() <= 1e-14 * exact);
            hits += usize::from(distance <= truth.row(i).1[k - 1]);
        }
    }
    let share = hits as f64 / (k * x.nrows()) as f64;
    // The greatest standard error that a mean of 500 shares can have.
    let error = (share * (1.0 - share) / 500.0).sqrt();
    assert!((share - recall.unwrap()).abs() <= 3.0 * error, "{share} against {recall:?}");
    share
}

#[test]
fn the_target_is_reached_at_any_offset_scale_and_count() {
    let x = normal(4000, 16);
    let copies = x.select(Axis(0), &(0..5000).map(|i| i % 2000).collect::<Vec<_>>());
    for (x, k) in [
        (&x + 1e8, 15),
        (&x * 1e30, 1),
        (&x * 1e-30, 90),
        (copies, 10),
        (coarse(4000, 12, 0.5), 10),
    ] {
        assert!(checked_recall(&x, &approximate(), k) >= 0.95);
    }
}

#[test]
fn a_higher_target_makes_it_work_harder() {
    let x = normal(5000, 60);
    assert!((0.5..0.9).contains(&checked_recall(&x, &approximate().with_recall(0.5), 10)));
    assert!(checked_recall(&x, &approximate().with_recall(0.99), 10) >= 0.99);
}

#[test]
fn wide_rows_reach_the_target_whether_or_not_a_projection_holds_them() {
    for x in [normal(1500, 10).dot(&normal(10, 300)), normal(1500, 300)] {
        assert!(checked_recall(&x, &approximate(), 10) >= 0.95);
    }
}

#[test]
fn rows_wide_enough_to_be_projected_first_reach_the_target() {
    for x in [normal(700, 10).dot(&normal(10, 1030)), normal(700, 1030)] {
        assert!(checked_recall(&x, &approximate(), 10) >= 0.95);
    }
}

#[test]
fn far_outliers_and_a_dense_core_do_not_spoil_the_cells() {
    let mut x = normal(5000, 12);
    x.indexed_iter_mut().for_each(|((i, _), value)| match i % 100 {
        0 => *value *= 1e6,
        1..40 => *value *= 1e-3,
        _ => {}
    });
    assert!(checked_recall(&x, &approximate(), 10) >= 0.95);
}

#[test]
fn descent_finds_what_the_products_round_away() {
    // Clusters share a cell, and lie too far from its centre for products to order their rows.
    let x =
        normal(3000, 10) + 1e4 * normal(50, 10).select(Axis(0), &Vec::from_iter(0..50).repeat(60));
    assert!(checked_recall(&x, &approximate(), 10) >= 0.95);
    let run = |threads| {
        on_threads(threads, || approximate().nearest(x.view().into(), 10, &context()).unwrap())
    };
    assert!(run(1) == run(4));
}

#[test]
fn a_missed_target_is_reported() {
    // Single precision cannot tell the rows of the far clusters apart.
    let mut x = normal(6000, 10);
    x.indexed_iter_mut().for_each(|((i, _), value)| *value += (i % 3) as f64 * 1e10);
    assert!(checked_recall(&x, &approximate(), 5) < 0.95);
}

#[test]
fn the_seed_decides_the_result_and_the_threads_do_not() {
    let x = coarse(4000, 40, 1.0);
    let run = |threads, seed| {
        let search = approximate().with_recall(0.9).with_seed(Seed::new(seed));
        on_threads(threads, || search.nearest(x.view().into(), 10, &context()).unwrap())
    };
    let expected = run(1, 0);
    assert!(expected == run(4, 0) && expected != run(4, 1));
}

#[test]
fn the_automatic_choice_goes_by_how_the_rows_lie() {
    let method = |x: Matrix, search: NeighborSearch| {
        search.nearest(x.view().into(), 5, &context()).unwrap().method
    };
    assert_eq!(method(normal(100, 20), approximate()), SearchMethod::Scan);
    let auto = || NeighborSearch::default().with_recall(0.3);
    assert_eq!(method(normal(100_000, 2), auto()), SearchMethod::Tree);
    assert_eq!(method(normal(100_000, 2).dot(&normal(2, 24)), auto()), SearchMethod::Scan);
    assert_eq!(method(normal(100_000, 24), auto()), SearchMethod::Approximate);
}
