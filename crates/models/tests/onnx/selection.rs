//! A graph whose inputs are named after some of a table's columns.

use levelset_core::{Differentiable, Matrix, TrainedModel};
use levelset_models::Selection;
use ndarray::{Axis, concatenate, s};

use crate::archive::export;
use crate::compare::{assert_says, context};

#[test]
fn values_derivatives_and_faults_follow_the_columns_names() {
    let ((model, x), cx) = (export("one input per column"), context());
    let (values, jacobian) = model.jacobian(x.view(), &cx).unwrap();
    let mut names = Vec::from_iter(model.inputs().iter().rev().map(|input| input.name.clone()));
    names.push("unread".into());
    let unread = Matrix::from_elem((x.nrows(), 1), f64::NAN);
    let mut table = concatenate![Axis(1), x.slice(s![.., ..;-1]), unread];

    let model = model.with_column_names(&names).unwrap();
    let found = model.jacobian(table.view(), &cx).unwrap();
    assert_eq!(found.0, values);
    assert_eq!(found.1.slice(s![.., .., ..3;-1]), jacobian);
    assert!(found.1.slice(s![.., .., 3]).iter().all(|&slope| slope == 0.0));
    let cotangent = Matrix::from_shape_fn(values.dim(), |(_, output)| f64::from(output == 0));
    let pulled = model.vjp(table.view(), cotangent.view(), &cx).unwrap();
    assert_eq!(pulled, found.1.index_axis(Axis(1), 0));

    table[[1, 0]] = 0.5;
    assert_says(model.eval(table.view(), &cx), &["row 1, column 0", "whole numbers"]);
}

#[test]
fn a_selection_that_does_not_fit_the_graph_is_refused() {
    for columns in [vec![0, 1], vec![0, 1, 1], vec![0, 1, 4]] {
        let model = export("one input per column").0;
        assert_says(
            model.with_selection(Selection { columns, width: 4 }),
            &["3 different columns"],
        );
    }
}
