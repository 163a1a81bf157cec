//! Factors that are classes or blocks.

use std::collections::HashSet;

use levelset_core::{Matrix, Representation, Seed, TrainedModel, Vector};
use levelset_disentangle::{DependencyTable, Disentangler, Doubt, Factors, Kind, smooth_r2};
use ndarray::{ArrayView1, Axis, concatenate, s};

use crate::predictions::*;
use crate::world::context;

const ROWS: usize = 1200;

/// Factor 0 reaches the outputs as the columns of `code`. Factors 1 and 2 are lines.
fn with_first(code: &Matrix, seed: u64) -> Problem {
    let mut problem = Problem::new(normal(ROWS, 3, seed), seed);
    let line = |j: usize| problem.factors.select(Axis(1), &[j]);
    let codes = [code.clone(), line(1), line(2)];
    for (p, q) in [(0, 1), (0, 2), (1, 2)].repeat(5) {
        let own = concatenate![Axis(1), codes[p], codes[q]];
        let slopes = Vector::from_shape_simple_fn(own.ncols(), || {
            problem.random.uniform(0.4, 1.0).copysign(problem.random.normal())
        });
        let bend = own.dot(&problem.random.normal_matrix(own.ncols(), 1)).remove_axis(Axis(1));
        problem.add(own.dot(&slopes) + 0.3 * bend.tanh(), 0.05, &[p, q]);
    }
    problem
}

/// The classes at the corners of a simplex, each blurred by this `spread`.
fn corners(labels: &[usize], spread: f64) -> Matrix {
    let count = *labels.iter().max().unwrap();
    Matrix::from_shape_fn((ROWS, count), |(row, at)| 2.5 * f64::from(labels[row] == at))
        + spread * normal(ROWS, count, 99)
}

fn labels(count: usize) -> Vec<usize> {
    let mut random = Seed::new(3).random();
    (0..ROWS).map(|_| random.index(count)).collect()
}

/// The different pairs of a found and a true class. It is their number if the two agree in every row.
fn pairs(found: ArrayView1<f64>, labels: &[usize]) -> usize {
    HashSet::<(usize, &usize)>::from_iter(found.iter().map(|&class| class as usize).zip(labels))
        .len()
}

#[test]
fn separate_classes_are_found_with_their_number_and_map_new_rows() {
    for count in [2, 4] {
        let problem = with_first(&corners(&labels(count), 0.0), 1);
        let fit = problem.fit();
        let factor = &fit.findings.factors[0];
        assert_eq!((factor.kind, factor.classes.len()), (Kind::Classes, count));
        assert_eq!(
            (pairs(fit.values.column(0), &labels(count)), trusted(&fit)),
            (count, vec![true; 3])
        );
        assert!(fit.confidence.mean().unwrap() > 0.98 && fit.confidence.iter().all(|&p| p <= 1.0));

        let stored: Factors =
            serde_json::from_str(&serde_json::to_string(&fit.model).unwrap()).unwrap();
        assert_eq!(stored.eval(problem.x().view(), &context()).unwrap(), fit.values);
        assert_eq!(stored.confidence(problem.x().view(), &context()).unwrap(), fit.confidence);
    }
}

#[test]
fn a_class_of_three_rows_in_a_hundred_is_kept() {
    let rare = Vec::from_iter((0..ROWS).map(|row| if row % 33 == 0 { 0 } else { 1 + row % 2 }));
    let fit = with_first(&corners(&rare, 0.0), 2).fit();
    assert_eq!((fit.findings.factors[0].classes.len(), pairs(fit.values.column(0), &rare)), (3, 3));
}

#[test]
fn overlapping_classes_must_be_declared_and_their_doubtful_rows_say_so() {
    let (labels, declared) = (labels(2), Disentangler::default().with_classes("z0", 2));
    let code = corners(&labels, 1.0);
    let problem = with_first(&code, 3);
    assert_eq!(problem.fit().findings.factors[0].kind, Kind::Line);
    let fit = problem.fit_with(declared);
    assert!(fit.findings.factors[0].doubts.contains(&Doubt::Overlap));
    // Two equal normal classes 2.5 apart give the likelier one the probability σ(2.5·|x − 1.25|).
    let exact = code.mapv(|x| 1.0 / (1.0 + (-2.5 * (x - 1.25).abs()).exp()));
    let miss = (&fit.confidence - exact).abs().mean().unwrap();
    assert!(miss < 0.04, "{miss}");
}

#[test]
fn classes_take_the_names_of_their_labelled_rows() {
    let (labels, names) = (labels(3), ["oak", "ash", "elm"]);
    let mut fit = with_first(&corners(&labels, 0.0), 4).fit();
    let mut misnamed = fit.clone();
    fit.name_classes("z0", &Vec::from_iter((0..20).map(|row| (row, names[labels[row]])))).unwrap();
    let name = |row: usize| fit.model.class_names("z0")[fit.values[[row, 0]] as usize].as_deref();
    assert!((0..ROWS).all(|row| name(row) == Some(names[labels[row]])));
    misnamed.name_classes("z0", &Vec::from_iter((0..40).map(|row| (row, names[row % 3])))).unwrap();
    assert!(misnamed.findings.factors[0].doubts.contains(&Doubt::Calibration));
}

#[test]
fn a_block_is_found_but_trusted_only_once_it_is_declared() {
    let place = normal(ROWS, 2, 55);
    let problem = with_first(&place, 5);
    let found = problem.fit();
    assert_eq!(found.findings.factors[0].doubts, [Doubt::UndeclaredBlock]);
    assert_eq!(trusted(&found), [false, true, true]);

    let mut fit = problem.fit_with(Disentangler::default().with_block("z0", 2));
    assert_eq!(
        (fit.model.names(), trusted(&fit)),
        (&["z0_0", "z0_1", "z1", "z2"].map(String::from)[..], vec![true; 3])
    );
    assert!(smooth_r2(fit.values.slice(s![.., ..2]), place.view(), &context()).unwrap() > 0.98);
    fit.calibrate_block("z0", &Vec::from_iter(0..40), place.slice(s![..40, ..]), &context())
        .unwrap();
    let mapped = fit.model.eval(problem.x().view(), &context()).unwrap();
    assert!((&mapped.slice(s![.., ..2]) - &place).pow2().mean().unwrap() < 0.05);
}

#[test]
fn the_audit_names_a_block_whose_parts_it_cannot_tell_apart() {
    let table = |factors: &[&str], place: &[&str]| {
        let rows = [[place, &["a"]].concat(), [place, &["b"]].concat(), vec!["a", "b"]];
        (0..9).fold(DependencyTable::new(factors.to_vec()), |table, i| {
            table.with_row(format!("m{i}"), rows[i % 3].clone())
        })
    };
    let apart = table(&["x", "y", "a", "b"], &["x", "y"]).audit().unwrap();
    assert!(!apart.factors[0].identifiable && apart.factors[2].identifiable);
    assert_eq!(apart.factors[0].identifiable_with, ["y"]);
    // Three models of a block and a line solve for two dimensions with none to spare, and never for three.
    let joined = table(&["place", "a", "b"], &["place"]);
    let verdict = |dimension: usize| {
        let audit = joined.audit_with_blocks(&[("place".to_owned(), dimension)].into()).unwrap();
        (audit.factors[0].identifiable, audit.learnable.unwrap())
    };
    assert_eq!([1, 2, 3].map(verdict), [(true, true), (true, false), (false, false)]);
}
