use std::sync::atomic::AtomicBool;

use levelset_core::{Error, PointCloud};
use levelset_graph::{Distance, Index, NeighborSearch, SearchMethod, unit_rows};
use ndarray::{Axis, s};

use super::*;

const METHODS: [SearchMethod; 2] = [SearchMethod::Tree, SearchMethod::Scan];

fn hard_cases(n: usize, dim: usize) -> Vec<(&'static str, Matrix)> {
    let x = normal(n, dim);
    let by_row = |change: &dyn Fn(usize, f64) -> f64| {
        Matrix::from_shape_fn((n, dim), |(i, j)| change(i, x[[i, j]]))
    };
    vec![
        ("normal", x.clone()),
        ("offset", &x + 1e8),
        ("huge", &x * 1e30),
        ("tiny", &x * 1e-30),
        ("tight clusters", by_row(&|i, value| (i % 5) as f64 * 1e4 + 1e-4 * value)),
        (
            "mixed scales",
            by_row(&|i, value| if i % 3 == 0 { 1e-30 * value } else { value })
                .slice(s![..;3, ..])
                .to_owned(),
        ),
        ("grid", coarse(n, dim, 1.0)),
        ("copies", x.select(Axis(0), &(0..n).map(|i| i * i % 37).collect::<Vec<_>>())),
        ("all equal", Matrix::ones((n, dim))),
        ("flat", normal(n, 2).dot(&normal(2, dim))),
    ]
}

#[test]
fn both_methods_match_all_pairs_on_hard_data() {
    for dim in [1, 3, 9, 40] {
        for (name, x) in hard_cases(700, dim) {
            let truth = all_pairs(x.view(), x.view(), true);
            let radius = truth[0][20].1 * (1.0 + 1e-12);
            for method in METHODS {
                let (search, case) = (
                    NeighborSearch::default().with_method(method),
                    format!("{name}, {dim}, {method:?}"),
                );
                for k in [1, 12, 100] {
                    let found = search.nearest(x.view().into(), k, &context()).unwrap();
                    assert_eq!((found.method, found.recall), (method, None));
                    assert_lists(&found.neighbors, &truth, |at, _| at < k, &case);
                }
                let found = search.within(x.view().into(), radius, &context()).unwrap();
                assert_lists(&found.neighbors, &truth, |_, d| d <= radius, &case);
            }
        }
    }
}

#[test]
fn every_small_size_works_up_to_all_other_rows() {
    for (n, method) in
        [2, 3, 31, 32, 33, 65, 256, 257].into_iter().flat_map(|n| METHODS.map(|m| (n, m)))
    {
        let x = coarse(n, 20, 2.0);
        let search = NeighborSearch::default().with_method(method);
        let found = search.nearest(x.view().into(), n - 1, &context()).unwrap().neighbors;
        assert_lists(&found, &all_pairs(x.view(), x.view(), true), |_, _| true, "all");
    }
}

#[test]
fn methods_precisions_layouts_and_threads_give_the_same_bits() {
    let mut single = normal(3000, 4).dot(&normal(4, 30)).mapv(|value| value as f32);
    single.row_mut(7).fill(1e30);
    single.slice_mut(s![100..200, ..]).mapv_inplace(|value| value * 1e-30);
    let double = single.mapv(f64::from);
    let by_column = double.t().as_standard_layout().into_owned();
    let search = |method, points, threads| {
        let search = NeighborSearch::default().with_method(method);
        on_threads(threads, || search.nearest(points, 9, &context()).unwrap().neighbors)
    };
    let expected = search(SearchMethod::Tree, double.view().into(), 1);
    assert_eq!(search(SearchMethod::Scan, double.view().into(), 1), expected);
    assert_eq!(search(SearchMethod::Scan, single.view().into(), 4), expected);
    assert_eq!(search(SearchMethod::Scan, by_column.t().into(), 3), expected);
    for i in 0..expected.len() {
        for (j, distance) in expected.entries(i) {
            assert!(expected.entries(j).all(|back| back.0 != i || back.1 == distance));
        }
    }
}

#[test]
fn a_heap_of_copies_is_not_compared_pair_by_pair() {
    let mut x = Matrix::zeros((200_000, 10));
    x.slice_mut(s![..50, ..]).assign(&normal(50, 10));
    let found = NeighborSearch::default().nearest(x.view().into(), 3, &context()).unwrap();
    assert_eq!(found.neighbors.row(51), (&[50, 52, 53][..], &[0.0; 3][..]));
    assert_eq!(found.neighbors.row(199_999).0, [50, 51, 52]);
    let refusal = NeighborSearch::default().within(x.view().into(), 0.1, &context()).unwrap_err();
    assert!(refusal.to_string().contains("remove the copies"), "{refusal}");
}

#[test]
fn an_index_answers_each_query_alone_as_in_a_batch() {
    for dim in [2, 25] {
        let (x, mut queries, cx) = (coarse(900, dim, 2.0), coarse(300, dim, 2.0), context());
        queries.row_mut(0).assign(&x.row(5));
        queries.row_mut(1).fill(2.0_f64.powi(200));
        let (points, truth) = (x.view().into(), all_pairs(x.view(), queries.view(), false));
        let (index, radius) = (Index::new(points, &cx).unwrap(), truth[0][30].1);
        for k in [7, 5000] {
            let found = index.nearest(points, queries.view(), k, &cx).unwrap();
            assert_lists(&found, &truth, |at, _| at < k, "batch");
        }
        let found = index.within(points, queries.view(), radius, &cx).unwrap();
        assert_lists(&found, &truth, |_, distance| distance <= radius, "radius");
        for span in [0..0, 0..1, 1..2, 2..3] {
            let found = index.nearest(points, queries.slice(s![span.clone(), ..]), 7, &cx).unwrap();
            assert_lists(&found, &truth[span], |at, _| at < 7, "alone");
        }
    }
}

#[test]
fn cosine_is_the_chord_between_unit_rows() {
    let (x, cx) = (normal(400, 12), context());
    let cosine = NeighborSearch::default().with_distance(Distance::Cosine);
    for mut cloud in [PointCloud::from(&x * 1e200), x.mapv(|value| value as f32).into()] {
        let found = cosine.nearest(cloud.view(), 5, &cx).unwrap();
        for (j, distance) in found.neighbors.entries(0) {
            let (a, b) = (x.row(0), x.row(j));
            let cos = a.dot(&b) / (a.dot(&a) * b.dot(&b)).sqrt();
            // Single precision has seven digits.
            assert!((distance - (2.0 - 2.0 * cos).sqrt()).abs() < 1e-6);
        }
        unit_rows(&mut cloud).unwrap();
        assert_eq!(NeighborSearch::default().nearest(cloud.view(), 5, &cx).unwrap(), found);
    }
}

#[test]
fn too_wide_a_radius_is_refused_with_one_that_fits() {
    let n = 100_000;
    let x = Matrix::from_shape_fn((n, 1), |(i, _)| i as f64);
    let refusal = NeighborSearch::default().within(x.view().into(), 5e3, &context()).unwrap_err();
    let text = refusal.to_string();
    let named = text.split("use a radius of ").nth(1).unwrap().split(' ').next().unwrap();
    let entries = 2.0 * named.parse::<f64>().unwrap() * n as f64;
    assert!((5e7..2e8).contains(&entries), "{text}");
}

#[test]
fn bad_input_is_named() {
    let (search, cx, good) = (NeighborSearch::default(), context(), normal(10, 3));
    let with = |value: f64| {
        let mut x = good.clone();
        x.row_mut(4).fill(value);
        x
    };
    let nearest =
        |search: &NeighborSearch, x: &Matrix, k| search.nearest(x.view().into(), k, &cx).err();
    let (points, cosine) = (good.view().into(), search.clone().with_distance(Distance::Cosine));
    let index = Index::new(points, &cx).unwrap();
    for (error, expected) in [
        (nearest(&search, &good, 0), "n_neighbors is 0"),
        (nearest(&search, &good, 10), "n_neighbors is 10"),
        (nearest(&search, &normal(40_000, 1), 30_000), "at most 25000"),
        (nearest(&search, &with(f64::NAN), 2), "NaN at row 4"),
        (nearest(&search, &with(1e200), 2), "rescale"),
        (nearest(&search, &(&good * 1e-200), 2), "rescale"),
        (nearest(&search, &normal(5, 0), 2), "5 × 0"),
        (nearest(&cosine, &with(0.0), 2), "row 4"),
        (nearest(&search.clone().with_recall(f64::NAN), &good, 2), "recall is NaN"),
        (search.within(points, f64::NAN, &cx).err(), "radius is NaN"),
        (unit_rows(&mut with(0.0).into()).err(), "row 4"),
        (index.nearest(points, with(f64::INFINITY).view(), 1, &cx).err(), "inf at row 4"),
        (index.nearest(points, normal(1, 2).view(), 1, &cx).err(), "3 columns"),
        (index.within(normal(9, 3).view().into(), good.view(), 1.0, &cx).err(), "9 × 3"),
    ] {
        let text = error.expect(expected).to_string();
        assert!(text.contains(expected), "{text}");
    }
}

#[test]
fn progress_is_reported_and_cancelling_from_it_stops_the_search() {
    struct Cancel(Arc<AtomicBool>);
    impl levelset_core::Observer for Cancel {
        fn on_event(&self, _: &levelset_core::Event<'_>) {
            self.0.store(true, std::sync::atomic::Ordering::Relaxed);
        }
    }
    for method in [SearchMethod::Tree, SearchMethod::Scan, SearchMethod::Approximate] {
        let flag = Arc::new(AtomicBool::new(false));
        let cx = context().with_observer(Arc::new(Cancel(flag.clone()))).with_cancel_flag(flag);
        let search = NeighborSearch::default().with_method(method);
        let result = search.nearest(normal(2000, 10).view().into(), 5, &cx);
        assert!(matches!(result, Err(Error::Cancelled)));
    }
}

#[test]
fn the_scan_stays_exact_where_it_copies_rows_whose_neighbours_are_far() {
    // Most rows suit a copy about the centre. A tight clump far out and a huge outlier do not.
    let mut x = coarse(2400, 30, 1024.0);
    x.slice_mut(ndarray::s![..400, ..]).mapv_inplace(|value| 64.0 + value / 1024.0);
    x[[500, 0]] = 2.0_f64.powi(80);
    let search = NeighborSearch::default().with_method(SearchMethod::Scan);
    let found = search.nearest(x.view().into(), 15, &context()).unwrap().neighbors;
    for (i, truth) in all_pairs(x.view(), x.view(), true).iter().enumerate() {
        assert!(found.entries(i).map(|entry| entry.0).eq(truth[..15].iter().map(|entry| entry.0)));
    }
}
