use std::sync::Arc;

use levelset_disentangle::{Disentangler, Method, Model, OutputKind, Reading, Task, Tasks};
use levelset_models::Closure;

use crate::world::*;

const COLUMNS: [[usize; 2]; 3] = [[0, 1], [0, 2], [1, 2]];

/// Softmax probabilities in single precision, for classes at these points of the plane of a pair.
fn classifier(pair: usize, centres: Vec<[f64; 2]>) -> Model {
    let [p, q] = COLUMNS[pair];
    let model = Closure::new(12, centres.len(), move |x: &[f64], out: &mut [f64]| {
        let weight =
            |c: &[f64; 2]| (2.0 * (c[0] * x[p] + c[1] * x[q]) - c[0] * c[0] - c[1] * c[1]).exp();
        let total: f64 = centres.iter().map(weight).sum();
        out.iter_mut()
            .zip(&centres)
            .for_each(|(out, c)| *out = f64::from((weight(c) / total) as f32));
    });
    Model::new(format!("classifier {pair}"), Arc::new(model))
}

fn graded(pair: usize, slope: f64, grades: &[f64]) -> Model {
    classifier(pair, grades.iter().map(|grade| [*grade, slope * grade]).collect())
}

#[test]
fn binary_and_ordered_classifiers_serve_as_well_as_regressors() {
    let x = data(1200);
    let mut tasks = Tasks::new(FACTORS);
    for (pair, row) in PAIRS.into_iter().enumerate() {
        tasks = tasks.with(Task::new(graded(pair, -1.0, &[-0.8, 0.8]), row));
        // The columns are out of order, as alphabetical labels leave them.
        tasks = tasks.with(Task::new(graded(pair, 0.7, &[0.5, -1.0, 1.0, -0.5, 0.0]), row));
        tasks = tasks.with(Task::new(graded(pair, -0.2, &[-0.8, 0.8]), row));
    }
    let fit = fit(x.view(), &tasks);
    let kinds: Vec<OutputKind> = fit.findings.outputs.iter().map(|output| output.kind).collect();
    let (two, ordered) = (OutputKind::TwoClasses, OutputKind::OrderedClasses);
    assert_eq!(kinds, [[two, ordered, two]; 3].concat());
    assert!((0..3).all(|j| agreement(&fit, x.view(), j) > 0.99 && fit.findings.factors[j].trusted));
}

#[test]
fn unordered_classes_are_used_but_count_once() {
    let x = data(1200);
    let corners = || vec![[0.7, 0.0], [-0.4, 0.6], [-0.4, -0.6]];
    let mut tasks = Tasks::new(FACTORS);
    for (pair, row) in PAIRS.into_iter().enumerate() {
        tasks = tasks.with(Task::new(classifier(pair, corners()), row));
    }
    let joint = Disentangler::default().with_method(Method::Joint);
    let alone = joint.fit(x.view(), &tasks, &context()).unwrap().findings;
    assert!(alone.outputs.iter().all(|output| output.kind == OutputKind::UnorderedClasses));
    assert!(alone.factors.iter().all(|factor| !factor.identifiable));
    for [p, q] in PAIRS {
        tasks = tasks.with(Task::new(formula(&format!("{p} * {q}")), [p, q]));
    }
    let fit = fit(x.view(), &tasks);
    assert!((0..3).all(|j| agreement(&fit, x.view(), j) > 0.98));
}

#[test]
fn a_table_row_for_each_probability_fakes_nothing() {
    let x = data(400);
    // All four columns, or all but one, as advice on collinearity would have it.
    for columns in [4, 3] {
        let mut tasks = Tasks::new(FACTORS);
        for (pair, row) in PAIRS.into_iter().enumerate() {
            let model = graded(pair, 0.7, &[-1.0, -0.3, 0.3, 1.0]);
            tasks = (0..columns).fold(tasks, |tasks, c| {
                tasks.with(Task::new(model.clone(), row).with_columns([c]))
            });
        }
        assert!(tasks.table().audit().unwrap().plan.models.is_empty());
        let findings = fit(x.view(), &tasks).findings;
        assert_eq!(findings.outputs.len(), 3);
        assert!(findings.factors.iter().all(|factor| !factor.identifiable && !factor.trusted));
    }
}

#[test]
fn one_network_may_have_a_row_for_each_output() {
    let x = data(600);
    let heads = Closure::new(12, 6, |x: &[f64], out: &mut [f64]| {
        for (out, [p, q]) in out.chunks_mut(2).zip(COLUMNS) {
            out.copy_from_slice(&[x[p] + x[q], x[p] - 2.0 * x[q]]);
        }
    });
    let model = Model::new("heads", Arc::new(heads));
    let task = |(pair, row)| {
        Task::new(model.clone(), row)
            .with_columns([2 * pair, 2 * pair + 1])
            .with_reading(Reading::Values)
    };
    let fit = fit(
        x.view(),
        &PAIRS.into_iter().enumerate().map(task).fold(Tasks::new(FACTORS), Tasks::with),
    );
    assert!((0..3).all(|j| agreement(&fit, x.view(), j) > 0.999));
}

#[test]
fn a_class_left_out_of_an_order_is_noted_and_one_named_twice_is_refused() {
    let x = data(300);
    let with = |columns: &[usize]| {
        let task = Task::new(graded(0, 1.0, &[-1.0, 0.0, 1.0]), PAIRS[0]);
        let task = task.with_columns(columns.to_vec()).with_reading(Reading::OrderedClasses);
        let joint = Disentangler::default().with_method(Method::Joint);
        joint.fit(x.view(), &tasks(&rows(0.02)).with(task), &context())
    };
    assert!(with(&[0, 2]).unwrap().findings.notes[0].contains("name every class"));
    assert!(with(&[0, 0, 2]).unwrap_err().to_string().contains("named twice"));
}
