use std::sync::Arc;

use levelset_core::{Matrix, Seed};
use levelset_models::{Closure, FiniteDifference, FunctionalRank, RankTest};
use ndarray::{Array1, s};

use crate::{assert_refused, context};

type Functions = fn([f64; 3]) -> [f64; 3];

fn data() -> Matrix {
    Seed::new(0).random().normal_matrix(200, 3)
}

fn model(functions: Functions, units: [f64; 3]) -> FiniteDifference {
    let closure = Closure::new(3, 3, move |x, out| {
        let values = functions([0, 1, 2].map(|j| x[j] / units[j]));
        out.copy_from_slice(&[0, 1, 2].map(|j| values[j] * units[j]));
    });
    FiniteDifference::new(Arc::new(closure)).with_scales(units.to_vec())
}

fn rank(functions: Functions, units: [f64; 3]) -> FunctionalRank {
    let x = data() * Array1::from(units.to_vec());
    RankTest::default().run(&model(functions, units), x.view(), &context()).unwrap()
}

#[test]
fn the_rank_counts_independent_functions_in_any_units() {
    let cases: [(Functions, usize); 4] = [
        (|[a, b, c]| [a + b, a - c, a * b * c], 3),
        (|[a, b, c]| [a + b, b * c, (a + b).sin() * b * c], 2),
        (|[a, b, _]| [a + b, (a + b).exp(), 7.0], 1),
        (|_| [1.0; 3], 0),
    ];
    for (functions, expected) in cases {
        let found = rank(functions, [1.0; 3]);
        assert_eq!(
            (found.functions, found.median_rank, found.independent),
            (3, expected, expected == 3)
        );
        assert_eq!(rank(functions, [1e-9, 1.0, 1e12]), found);
    }
}

#[test]
fn shares_count_only_rows_with_a_jacobian() {
    let found = rank(|[a, b, c]| [a.sqrt(), b.max(0.0), c], [1.0; 3]);
    let count =
        |keep: fn(f64, f64) -> bool| data().outer_iter().filter(|x| keep(x[0], x[1])).count();
    let (defined, full) = (count(|a, _| a > 0.0), count(|a, b| a > 0.0 && b > 0.0));
    assert_eq!((found.rows, found.skipped_rows), (defined, 200 - defined));
    assert_eq!(found.full_rank_share, full as f64 / defined as f64);
}

#[test]
fn tests_that_could_not_tell_are_refused() {
    let (identity, x, cx) = (model(|x| x, [1.0; 3]), data(), context());
    let test = RankTest::default;
    assert_refused(test().run(&identity, x.slice(s![..1, ..]), &cx), "two different rows");
    assert_refused(test().with_tolerance(1.0).run(&identity, x.view(), &cx), "tolerance");
    assert_refused(test().with_max_rows(0).run(&identity, x.view(), &cx), "max_rows");
    assert_refused(test().run(&model(|_| [f64::NAN; 3], [1.0; 3]), x.view(), &cx), "all 200 rows");
}
