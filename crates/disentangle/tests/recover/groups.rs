//! Rows in groups, and factors with levels or a mass at zero.

use std::f64::consts::TAU;

use levelset_core::stats::correlation;
use levelset_core::{Seed, Vector};
use levelset_disentangle::{Disentangler, Doubt};
use ndarray::Axis;

use crate::predictions::*;

fn drawn(rows: usize, count: usize, seed: u64) -> Vec<usize> {
    let mut random = Seed::new(seed).split(1).random();
    (0..rows).map(|_| random.index(count)).collect()
}

#[test]
fn a_second_site_gives_no_angle_and_no_trust() {
    for (seed, shift) in [(0, 0.5), (1, 1.0), (2, 2.0), (3, 2.0)] {
        let mut problem = Problem::ring(normal(800, 3, seed), 3, 0.02, seed);
        let site: Vector = drawn(800, 2, seed).into_iter().map(|site| site as f64).collect();
        for (output, _) in &mut problem.outputs {
            output.scaled_add(shift * problem.random.normal(), &site);
        }
        let fit = problem.fit();
        assert_eq!((fit.model.periods(), trusted(&fit)), (vec![None; 3], vec![false; 3]), "{seed}");
        assert!(fit.findings.factors.iter().any(|factor| factor.doubts.contains(&Doubt::Groups)));
    }
}

#[test]
fn separate_groups_give_no_angle_and_no_trust() {
    for seed in 0..3 {
        let centres = 6.0 * normal(5, 3, 100 + seed).select(Axis(0), &drawn(800, 5, seed));
        let fit = Problem::ring(normal(800, 3, seed) + centres, 3, 0.03, seed).fit();
        assert_eq!((fit.model.periods(), trusted(&fit)), (vec![None; 3], vec![false; 3]), "{seed}");
    }
}

#[test]
fn repeated_subjects_count_once() {
    let repeated = |subjects: usize| {
        let own = normal(subjects, 3, 1).select(Axis(0), &drawn(1500, subjects, 1));
        Problem::ring(own + 0.02 * normal(1500, 3, 2), 3, 0.02, 1).fit()
    };
    let few = repeated(30);
    assert!(all_have(&few, Doubt::FewRows) && few.model.periods() == [None; 3]);
    // Two subjects may themselves be nearly alike.
    assert!((25..=32).contains(&few.findings.distinct_rows.unwrap()));
    let many = repeated(200);
    assert!(trusted(&many) == [true; 3] && many.findings.distinct_rows <= Some(220));
    let continuous = Problem::ring(normal(1500, 3, 1), 3, 0.0, 1).fit();
    assert_eq!(continuous.findings.distinct_rows, Some(1500));
    // One factor puts the rows on a curve, where each has close neighbours.
    for seed in 0..10 {
        let mut curve = Problem::new(normal(150 << (seed % 5), 1, seed), seed);
        curve.add(curve.factor(0), 0.0, &[0]);
        curve.add(curve.factor(0).tanh(), 0.01 * (seed % 3) as f64, &[0]);
        assert_eq!(curve.fit().findings.distinct_rows, Some(curve.factors.nrows()));
    }
}

#[test]
fn a_factor_that_is_mostly_zero_keeps_its_order() {
    for seed in 0..4 {
        let mut factors = normal(800, 3, seed);
        factors.column_mut(0).mapv_inplace(|value| (value - 0.25).max(0.0));
        let problem = Problem::ring(factors, 3, 0.05, seed);
        let fit = problem.fit();
        assert_eq!(trusted(&fit), [true; 3]);
        assert!(
            correlation(fit.values.column(0), problem.factors.column(0)).abs() > 0.98,
            "{seed}"
        );
    }
}

#[test]
fn outputs_that_turn_back_along_a_continuous_factor_do_not_fold_it() {
    let mut problem = Problem::ring(normal(2000, 3, 5), 3, 0.0, 5);
    problem.outputs.retain(|(_, row)| !row.contains(&0));
    for other in [1, 2] {
        let (a, b) = (problem.factor(0), problem.factor(other));
        let kink = (&a - 0.5).mapv(|value| value.max(0.0));
        for exact in [&kink + 0.3 * &b, &kink - 0.2 * &b, 2.0 * &kink - 0.5 * &a + 0.5 * &b] {
            problem.add(exact, 0.0, &[0, other]);
        }
    }
    let fit = problem.fit();
    assert!(trusted(&fit)[0] && problem.score(fit.values.column(0), 0) > 0.99);
}

#[test]
fn few_levels_keep_their_order_and_those_without_one_are_classes() {
    let with_levels = |count: usize, effect: &dyn Fn(usize, usize) -> f64| {
        let (mut factors, levels) = (normal(800, 3, 7), drawn(800, count, 7));
        factors.column_mut(0).assign(&levels.iter().map(|&level| level as f64).collect::<Vector>());
        let mut problem = Problem::ring(factors, 3, 0.03, count as u64);
        for (index, (output, row)) in problem.outputs.iter_mut().enumerate() {
            let own =
                levels.iter().map(|&level| f64::from(row.contains(&0)) * effect(index, level));
            *output += &own.collect::<Vector>();
        }
        (problem.fit(), problem)
    };
    for count in 2..=6 {
        let (fit, problem) = with_levels(count, &|_, _| 0.0);
        assert_eq!(trusted(&fit), [true; 3], "{count}");
        assert!(correlation(fit.values.column(0), problem.factors.column(0)).abs() > 0.99);
    }
    let effects = 2.0 * normal(9, 5, 8);
    let (fit, problem) = with_levels(5, &|output, level| effects[[output, level]]);
    assert_eq!((fit.findings.factors[0].classes.len(), trusted(&fit)), (5, vec![true; 3]));
    let fit = problem.fit_with(Disentangler::default().with_detect_classes(false));
    assert!(fit.findings.factors[0].doubts.contains(&Doubt::Order));
}

#[test]
fn an_angle_with_gaps_is_no_angle_until_it_is_declared() {
    let mut problem = Problem::ring(normal(1200, 3, 9), 3, 0.02, 9);
    let angle: Vector =
        drawn(1200, 8, 9).into_iter().map(|point| point as f64 * TAU / 8.0).collect();
    problem.outputs.retain(|(_, row)| !row.contains(&0));
    for (other, phase) in [1, 2].into_iter().flat_map(|j| [0.0, 1.0, 2.0].map(|phase| (j, phase))) {
        problem.add(
            (0.2 * problem.factor(other)).exp() * (&angle - phase).cos(),
            0.02,
            &[0, other],
        );
    }
    assert_eq!(problem.fit().findings.factors[0].classes.len(), 8);
    let without_classes = Disentangler::default().with_detect_classes(false);
    let line = problem.fit_with(without_classes).findings.factors.swap_remove(0);
    assert!(line.period.is_none() && !line.trusted && line.may_be_angle(), "{line:?}");
    let declared = problem.fit_with(Disentangler::default().with_periodic("z0", TAU));
    let gaps = [1.0, -1.0].map(|sense| sense * &angle + declared.values.column(0));
    let coherence = gaps.map(|gaps| gaps.sin().sum().hypot(gaps.cos().sum()) / 1200.0);
    // Each of the eight points is spread over an eighth of the circle, which leaves 0.974.
    assert!(coherence[0].max(coherence[1]) > 0.96, "{coherence:?}");
}
