use std::f64::consts::{PI, TAU};

use levelset_core::{Matrix, Seed};
use levelset_validate::Scoring;
use ndarray::{Axis, array};

use crate::{assert_near, context, normal, score};

const ROUNDING: f64 = 1e-9;
/// The held-out rows are a sample of the grid, and six coefficients fitted to chance cost about 6 / 1200.
const SAMPLING: f64 = 0.01;

/// Four copies of a full 20 × 20 grid, so the factors are exactly independent.
fn grid() -> Matrix {
    Matrix::from_shape_fn((1600, 2), |(row, factor)| ([row, row / 20][factor] % 20) as f64)
}

#[test]
fn codes_equal_to_the_factors_score_one() {
    let scores = score(&grid().dot(&array![[0.0, -3.0], [2.0, 0.0]]), &grid());
    for own in 0..2 {
        assert_near(scores.r2[own][1 - own], 1.0, ROUNDING);
        assert_near(scores.r2[own][own], 0.0, SAMPLING);
    }
    for (found, expected) in [
        (scores.spearman.concat(), [0.0, 1.0, -1.0, 0.0]),
        (
            vec![scores.mig, scores.sap, scores.dci.disentanglement, scores.dci.completeness],
            [1.0; 4],
        ),
    ] {
        found.into_iter().zip(expected).for_each(|(a, b)| assert_near(a, b, ROUNDING));
    }
    // A hundred shrunken steps come close to the factor without reaching it.
    assert_near(scores.dci.informativeness, 1.0, 1e-4);
}

#[test]
fn shuffled_codes_score_nothing() {
    let factors = normal(20_000, 2, 1);
    let order = Seed::new(2).random().distinct(20_000, 20_000);
    let scores = score(&factors.select(Axis(0), &order), &factors);
    let dci = scores.dci;
    let summaries = vec![scores.mig, scores.sap, dci.disentanglement, dci.informativeness];
    // Three standard errors of a correlation on 20,000 rows.
    for value in [scores.r2.concat(), scores.spearman.concat(), summaries].concat() {
        assert_near(value, 0.0, 0.021);
    }
}

#[test]
fn a_rotation_of_normal_factors_has_the_known_correlations() {
    let factors = normal(40_000, 2, 3);
    let (cos, sin) = (0.8, 0.6);
    let scores = score(&factors.dot(&array![[cos, -sin], [sin, cos]]), &factors);
    // Three standard errors on the 10,000 held-out rows.
    let noise = 0.025;
    assert_near(scores.r2[0][0], cos * cos, noise);
    assert_near(scores.r2[0][1], sin * sin, noise);
    assert_near(scores.sap, cos * cos - sin * sin, noise);
    assert_near(scores.spearman[1][0], -6.0 / PI * (sin / 2.0).asin(), noise);
    let entropy = -[cos * cos, sin * sin].map(|share| share * share.log2()).iter().sum::<f64>();
    assert_near(scores.dci.disentanglement, 1.0 - entropy, noise);
}

#[test]
fn one_code_and_one_factor_have_defined_scores() {
    let one = grid().select(Axis(1), &[0]);
    let one_code = score(&one, &grid());
    assert_near(one_code.mig, 0.5, ROUNDING);
    assert_near(one_code.sap, 0.5, ROUNDING);
    assert_eq!(one_code.dci.completeness, 1.0);

    let copies = score(&grid().select(Axis(1), &[0, 0]), &one);
    assert_eq!((copies.mig, copies.sap, copies.dci.disentanglement), (0.0, 0.0, 1.0));
    // The copies share the importance at random, about evenly.
    assert_near(copies.dci.completeness, 0.0, 0.1);
}

#[test]
fn constant_and_tied_codes_score_what_they_know() {
    let factor = grid().select(Axis(1), &[0]);
    let constant = score(&Matrix::from_elem((1600, 1), 0.1), &factor);
    let dci = constant.dci;
    assert_near(constant.r2[0][0], 0.0, SAMPLING);
    for value in [constant.spearman[0][0], constant.mig, constant.sap] {
        assert_near(value, 0.0, ROUNDING);
    }
    assert_eq!((dci.disentanglement, dci.completeness), (0.0, 0.0));

    // Each half has 10 levels, of variance (10² − 1) / 12, and tells one bit.
    let halves = score(&factor.mapv(|level| f64::from(level >= 10.0)), &factor);
    assert_near(halves.r2[0][0], 1.0 - 99.0 / 399.0, SAMPLING);
    assert_near(halves.mig, 1.0 / 20f64.log2(), ROUNDING);
}

#[test]
fn heavy_tails_do_not_blow_up_the_polynomial() {
    for seed in 0..20 {
        let mut random = Seed::new(seed).random();
        let factor = Matrix::from_shape_simple_fn((2000, 1), || random.uniform(-PI, PI) / 2.0);
        let cauchy = factor.mapv(f64::tan);
        for code in [cauchy.mapv(|value| value.powi(5)), cauchy] {
            let r2 = Scoring::default().r2_matrix(code.view(), factor.view(), &context()).unwrap();
            // A few held-out outliers can each cost the square of the factor's range, no more.
            assert!((-0.25..1.0).contains(&r2[[0, 0]]), "{r2}");
        }
    }
}

#[test]
fn units_and_origins_do_not_matter() {
    let codes = grid().dot(&array![[1.0, 0.0], [2.0, 1.0]]);
    let plain = score(&codes, &grid());
    for (unit, origin) in [(1e-200, 0.0), (2f64.powi(1019), -28.0), (1.0, 1e8)] {
        let moved = score(&((&codes + origin) * unit), &((grid() + origin) * unit));
        // An origin of 1e8 takes eight of the sixteen digits.
        assert_near(moved.r2[0][1], plain.r2[0][1], 1e-7);
        assert_near(moved.sap, plain.sap, 1e-7);
        assert_eq!(moved.mig, plain.mig);
    }
}

#[test]
fn an_angle_is_recovered_up_to_a_turn_and_a_reflection() {
    let degrees = grid() * 18.0;
    let radians = degrees.mapv(|angle| (1.0 - angle.to_radians()).rem_euclid(TAU) - 3.0 * TAU);
    let scores = Scoring::default()
        .with_code_periods(vec![Some(TAU); 2])
        .with_factor_periods(vec![Some(360.0); 2])
        .score(radians.view(), degrees.view(), &context())
        .unwrap();
    assert_near(scores.r2[0][1], 0.0, SAMPLING);
    for value in [scores.r2[0][0], scores.sap, scores.mig] {
        assert_near(value, 1.0, ROUNDING);
    }
}

#[test]
fn threads_do_not_change_the_bits() {
    let factors = normal(15_000, 3, 4);
    let codes = &factors + &normal(15_000, 3, 5);
    let [one, three] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| score(&codes, &factors))
    });
    assert_eq!(one, three);
}
