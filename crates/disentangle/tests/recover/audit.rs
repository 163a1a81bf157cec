use levelset_core::{Matrix, Seed, TrainedModel};
use levelset_disentangle::{Disentangler, Doubt, Model, Task, Tasks};
use ndarray::Axis;

use crate::world::*;

#[test]
fn a_wrong_zero_in_a_held_table_is_caught_and_a_repair_suggested() {
    let (x, mut wrong) = (data(1500), rows(0.05));
    wrong[0].0 += " + c";
    let held = Disentangler::default().with_hold_table(true);
    let fit = held.fit(x.view(), &tasks(&wrong), &context()).unwrap();
    let repair = fit.findings.repair.as_ref().unwrap();
    assert_eq!(
        (&repair.output, &repair.depends_on[..]),
        (&wrong[0].0, &FACTORS.map(String::from)[..])
    );
    assert!(fit.findings.cross.as_ref().unwrap().value > fit.findings.limits.cross);
    for (j, factor) in fit.findings.factors.iter().enumerate() {
        assert!(!factor.trusted || agreement(&fit, x.view(), j) > 0.9, "{}", factor.verdict);
    }
    assert!(fit.findings.factors.iter().any(|factor| factor.doubts.contains(&Doubt::Cross)));
}

#[test]
fn models_that_share_nothing_are_not_trusted() {
    let noise: Vec<_> =
        rows(0.0).into_iter().enumerate().map(|(i, (_, row))| (format!("n{i}"), row)).collect();
    let fit = fit(data(800).view(), &tasks(&noise));
    assert!(
        fit.findings
            .factors
            .iter()
            .all(|factor| factor.identifiable && factor.doubts.contains(&Doubt::Ratio))
    );
}

#[test]
fn few_rows_are_not_trusted_and_no_verdict_says_accurate() {
    for (count, trusted) in [(60, false), (600, true)] {
        for factor in fit(data(count).view(), &tasks(&rows(0.02))).findings.factors {
            assert_eq!(factor.trusted, trusted);
            assert_eq!(factor.verdict.starts_with("Consistent"), trusted);
            assert!(!factor.verdict.contains("accurate"));
        }
    }
}

#[test]
fn a_model_in_other_units_is_no_second_model() {
    let twins: Vec<_> = PAIRS
        .iter()
        .flat_map(|&[p, q]| {
            [format!("{p} + {q}"), format!("-exp({p} + {q})")].map(|text| (text, vec![p, q]))
        })
        .collect();
    let settings = Disentangler::default().with_method(levelset_disentangle::Method::Joint);
    let fit = settings.fit(data(300).view(), &tasks(&twins), &context()).unwrap();
    assert!(fit.findings.factors.iter().all(|factor| !factor.identifiable));
}

/// The formulas' outputs as a table, with a task for each column.
fn predictions(x: &Matrix) -> (Matrix, Tasks) {
    let (rows, model) = (rows(0.05), Model::predictions(9));
    let columns: Vec<Matrix> =
        rows.iter().map(|row| formula(&row.0).eval(x.view(), &context()).unwrap()).collect();
    let table =
        ndarray::concatenate(Axis(1), &columns.iter().map(|c| c.view()).collect::<Vec<_>>())
            .unwrap();
    let task = |(i, row): (usize, &(String, Vec<&str>))| {
        Task::new(model.clone(), row.1.clone()).with_columns([i])
    };
    (table, rows.iter().enumerate().map(task).fold(Tasks::new(FACTORS), Tasks::with))
}

#[test]
fn predictions_give_what_their_models_do() {
    let x = data(500);
    let (table, from_table) = predictions(&x);
    assert_eq!(fit(table.view(), &from_table).values, fit(x.view(), &tasks(&rows(0.05))).values);
}

#[test]
fn gaps_codes_and_heavy_tails_in_predictions_do_no_harm() {
    let x = data(1500);
    let (mut table, tasks) = predictions(&x);
    table.column_mut(4).mapv_inplace(|value| (2.0 * value).exp());
    let mut gaps = Seed::new(5).random().distinct(1500, 60);
    for (i, &row) in gaps.iter().enumerate() {
        table[[row, i % 3]] = if i % 2 == 0 { f64::NAN } else { -999.0 };
    }
    gaps.sort_unstable();
    let whole = fit(table.view(), &tasks);
    assert_eq!(whole.findings.incomplete_rows, gaps);
    // Each factor has a view without the gaps, so those rows get values too.
    assert!((0..3).all(|j| agreement(&whole, x.view(), j) > 0.98));
    table.row_mut(0).fill(f64::NAN);
    assert!(
        whole
            .model
            .eval(table.view(), &context())
            .unwrap()
            .row(0)
            .iter()
            .all(|value| value.is_nan())
    );
}

#[test]
fn copies_of_rows_do_not_pass_for_evidence() {
    let x = data(40);
    let copies = x.select(Axis(0), &(0..800).map(|row| row % 40).collect::<Vec<_>>());
    let (once, often) = (fit(x.view(), &tasks(&rows(1.0))), fit(copies.view(), &tasks(&rows(1.0))));
    assert_eq!((often.findings.fit_rows, often.values.nrows()), (40, 800));
    assert!(often.findings.factors.iter().all(|factor| factor.doubts.contains(&Doubt::FewRows)));
    assert_eq!(once.findings.factors[0].checks, often.findings.factors[0].checks);
}

#[test]
fn a_row_with_two_wrong_cells_is_repaired() {
    let mut wrong = rows(0.05);
    wrong[2].1 = vec!["b", "c"];
    let findings = fit(data(600).view(), &tasks(&wrong)).findings;
    assert_eq!(findings.repair.unwrap().depends_on, ["a", "b"]);
    assert!(findings.factors.iter().all(|factor| factor.trusted));
}

#[test]
fn a_code_that_only_new_rows_have_is_missing_too() {
    let (table, tasks) = predictions(&data(300));
    let model = fit(table.view(), &tasks).model;
    let mapped = |value: f64| {
        let mut row = table.select(Axis(0), &[0]);
        row[[0, 4]] = value;
        model.eval(row.view(), &context()).unwrap()
    };
    assert_eq!(mapped(-999.0), mapped(f64::NAN));
}
