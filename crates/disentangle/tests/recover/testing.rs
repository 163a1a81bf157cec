//! Trust needs a test that could have failed, and a failure counts against the right factor.

use levelset_core::{Message, Vector};
use levelset_disentangle::Doubt;

use crate::predictions::*;

#[test]
fn two_models_for_each_pair_leave_every_factor_untested() {
    let mut problem = Problem::ring(normal(600, 3, 0), 2, 0.05, 0);
    problem.outputs[0].0 += &(0.7 * problem.factors.column(2).to_owned());
    let fit = problem.fit();
    assert!(all_have(&fit, Doubt::Untested) && trusted(&fit) == [false; 3]);
    let first = &fit.findings.factors[0];
    let cells =
        first.testing.rests_on.iter().map(|cell| format!("{} {}", cell.output, cell.factor));
    assert_eq!(Vec::from_iter(cells), ["y4 z1", "y5 z1", "y0 z2", "y1 z2"]);
    assert_eq!(first.testing.test_with, [["z0", "z2"], ["z0", "z1"]]);
    assert!(
        first.verdict.starts_with("Right if your table is. No output can check that y4 and y5")
    );
}

#[test]
fn a_wrong_zero_counts_against_the_factors_that_rest_on_it_and_no_other() {
    for seed in 0..3 {
        let mut problem = Problem::ring(normal(800, 3, seed), 3, 0.05, seed);
        problem.outputs[0].0 += &(0.7 * problem.factors.column(2).to_owned());
        let fit = problem.fit_held();
        assert_eq!(trusted(&fit), [false, false, true]);
        assert_eq!(fit.findings.factors[0].conflict.as_ref().unwrap().factor, "z2");
        assert!(problem.score(fit.values.column(2), 2) > 0.99);
    }
}

#[test]
fn swapped_rows_leave_no_wrong_factor_trusted() {
    for seed in 0..3 {
        let mut problem = Problem::ring(normal(600, 3, seed), 3, 0.05, seed);
        problem.outputs.swap(3, 7);
        (problem.outputs[3].1, problem.outputs[7].1) = (vec![1, 2], vec![2, 0]);
        let fit = problem.fit_held();
        assert!(!fit.findings.factors[2].trusted);
        assert!((0..2).all(|j| !trusted(&fit)[j] || problem.score(fit.values.column(j), j) > 0.95));
    }
}

#[test]
fn a_second_variable_that_the_views_share_makes_no_angle() {
    for seed in 0..4 {
        let mut problem = Problem::ring(normal(800, 3, seed), 3, 0.02, seed);
        problem.outputs[1].0 += &problem.factors.column(2).to_owned();
        assert_eq!(problem.fit().model.periods(), [None; 3]);
    }
}

#[test]
fn a_second_training_of_a_model_tests_nothing() {
    let mut problem = Problem::ring(normal(800, 3, 1), 2, 0.0, 1);
    for (exact, row) in problem.outputs.clone().into_iter().step_by(2) {
        problem.add(exact, 0.05, &row);
    }
    let fit = problem.fit();
    assert!(all_have(&fit, Doubt::Untested));
    assert!(Message::join(&fit.findings.notes, "").contains("y0 and y6"));
}

#[test]
fn the_mean_of_two_models_tests_nothing() {
    let mut problem = Problem::ring(normal(600, 3, 1), 2, 0.05, 1);
    for pair in problem.outputs.clone().chunks(2) {
        problem.add((&pair[0].0 + &pair[1].0) / 2.0, 0.0, &pair[0].1);
    }
    let fit = problem.fit();
    assert!(all_have(&fit, Doubt::Untested));
    assert!(Message::join(&fit.findings.notes, "").contains("y6 is the mean of y0 and y1"));
}

#[test]
fn a_noisy_output_that_is_listed_twice_costs_no_trust() {
    let mut problem = Problem::ring(normal(600, 3, 1), 3, 0.4, 1);
    problem.outputs.push(problem.outputs[0].clone());
    assert_eq!(trusted(&problem.fit()), [true; 3]);
}

#[test]
fn models_of_one_factor_that_agree_on_a_fold_are_contradicted_by_its_other_outputs() {
    let mut problem = Problem::ring(normal(800, 2, 2), 2, 0.05, 2);
    problem.outputs.iter_mut().for_each(|(_, row)| row.sort_unstable());
    let (a, b) = (problem.factor(0), problem.factor(1));
    for (exact, j) in [(a.pow2(), 0), (a.abs(), 0), (b.tanh(), 1), (b, 1)] {
        problem.add(exact, 0.05, &[j]);
    }
    assert_eq!(trusted(&problem.fit()), [false, true]);
}

#[test]
fn noise_neither_tests_a_table_nor_makes_a_factor() {
    let mut problem = Problem::ring(normal(800, 3, 2), 3, 0.05, 2);
    problem.outputs[0].0 = problem.noise(1.0);
    let fit = problem.fit();
    assert_eq!(trusted(&fit), [false, false, true]);
    assert!(fit.findings.outputs[0].is_noise && problem.score(fit.values.column(0), 0) > 0.99);

    // The models of each factor depend on nothing else, so one view would hold them all.
    let mut problem = Problem::new(normal(800, 2, 3), 3);
    for _ in 0..3 {
        problem.add(Vector::zeros(800), 1.0, &[0]);
        problem.add(problem.factor(1), 0.1, &[1]);
    }
    assert_eq!(trusted(&problem.fit()), [false, true]);
}

#[test]
fn a_wrong_zero_shows_where_the_other_factors_are_not_identified() {
    for (leak, expected) in [(0.0, true), (0.8, false)] {
        let mut problem = Problem::ring(normal(800, 3, 4), 4, 0.05, 4);
        problem.outputs.truncate(8);
        problem.outputs[0].0 += &(leak * problem.factors.column(2).to_owned());
        let factor = problem.fit_held().findings.factors.swap_remove(1);
        assert_eq!((factor.trusted, factor.doubts.contains(&Doubt::Cross)), (expected, !expected));
    }
}

#[test]
fn a_variable_that_the_table_lacks_shows_among_many_outputs() {
    for (size, expected) in [(0.0, true), (0.8, false)] {
        let mut problem = Problem::ring(normal(500, 3, 5), 48, 0.05, 5);
        let hidden = problem.noise(size);
        for (output, _) in &mut problem.outputs[..48] {
            output.scaled_add(problem.random.normal(), &hidden);
        }
        let fit = problem.fit();
        let checks = fit.findings.factors[0].checks.unwrap();
        assert_eq!(checks.unexplained.unwrap() <= fit.findings.limits.unexplained, expected);
        assert_eq!(trusted(&fit), [expected, expected, true]);
    }
}

#[test]
fn a_constant_output_is_left_out() {
    let mut problem = Problem::ring(normal(400, 3, 6), 3, 0.05, 6);
    let without = problem.fit();
    problem.outputs.insert(4, (Vector::zeros(400), vec![1, 2]));
    let with = problem.fit();
    assert!(with.values == without.values && trusted(&with) == [true; 3]);
    assert!(Message::join(&with.findings.notes, "").contains("left out: y4."));
}
