//! Appendix B of Aux2samp: functional and statistical independence are different things.

use std::sync::Arc;

use levelset_core::stats::correlation;
use levelset_core::{Matrix, Seed};
use levelset_models::{Closure, FiniteDifference, FunctionalRank, RankTest};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::context;

const ROWS: usize = 2000;
/// Over four standard errors of a share of `ROWS` rows.
const SAMPLING_ERROR: f64 = 0.05;

/// The values and the rank of two functions of a uniform point in the unit square.
fn observe(
    seed: u64,
    pair: impl Fn(f64, f64) -> [f64; 2] + Send + Sync + 'static,
) -> (Matrix, FunctionalRank) {
    let mut random = Seed::new(seed).random();
    let x = Matrix::from_shape_simple_fn((ROWS, 2), || random.uniform(0.0, 1.0));
    let values = Matrix::from_shape_fn(x.dim(), |(i, j)| pair(x[[i, 0]], x[[i, 1]])[j]);
    let model = Closure::new(2, 2, move |x, out| out.copy_from_slice(&pair(x[0], x[1])));
    let rank =
        RankTest::default().run(&FiniteDifference::new(Arc::new(model)), x.view(), &context());
    (values, rank.unwrap())
}

/// `p(a < cut, b > cut) − p(a < cut)·p(b > cut)`, which is 0 under statistical independence.
fn dependence(values: &Matrix, cut: f64) -> f64 {
    let share = |event: &dyn Fn(f64, f64) -> bool| {
        values.outer_iter().filter(|row| event(row[0], row[1])).count() as f64 / ROWS as f64
    };
    share(&|a, b| a < cut && b > cut) - share(&|a, _| a < cut) * share(&|_, b| b > cut)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 16,
        failure_persistence: None,
        rng_seed: RngSeed::Fixed(0),
        ..ProptestConfig::default()
    })]

    /// B.0.1: the second variable is uniform on the half that holds the first.
    #[test]
    fn statistically_dependent_variables_can_be_functionally_independent(seed: u64) {
        let (values, rank) = observe(seed, |u, v| [u, (u.round() + v) / 2.0]);
        prop_assert!((dependence(&values, 0.5) + 0.25).abs() < SAMPLING_ERROR);
        prop_assert!(rank.independent);
    }

    /// B.0.2: two fair coins.
    #[test]
    fn discrete_variables_can_be_statistically_independent_but_functionally_dependent(seed: u64) {
        let (values, rank) = observe(seed, |u, v| [u.round(), v.round()]);
        prop_assert!(dependence(&values, 0.5).abs() < SAMPLING_ERROR);
        prop_assert_eq!((rank.independent, rank.median_rank), (false, 0));
    }

    /// Fact 1, on Box and Muller's independent normal pair.
    #[test]
    fn continuous_statistically_independent_variables_are_functionally_independent(seed: u64, turn in 0.0..1.0_f64) {
        let (values, rank) = observe(seed, move |u, v| {
            let (sin, cos) = (std::f64::consts::TAU * (v + turn)).sin_cos();
            [sin, cos].map(|side| side * (-2.0 * u.ln()).sqrt())
        });
        prop_assert!(dependence(&values, 0.0).abs() < SAMPLING_ERROR);
        prop_assert!(rank.independent);
    }

    /// Fact 1 as the paper states it, on a pair that correlation does not see.
    #[test]
    fn continuous_functionally_dependent_variables_are_statistically_dependent(seed: u64) {
        let (values, rank) = observe(seed, |u, v| [u - v, (u - v).abs()]);
        prop_assert_eq!((rank.independent, rank.median_rank), (false, 1));
        prop_assert!(correlation(values.column(0), values.column(1)).abs() < 0.15);
        // With p = p(u − v > 0.3) = 0.245, the dependence is p − (1 − p)·2p.
        prop_assert!((dependence(&values, 0.3) + 0.125).abs() < SAMPLING_ERROR);
    }
}
