//! Rows, chunks, threads, and data that a model cannot take.

use std::f64::consts::{E, LN_2};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use levelset_core::{Differentiable, Error, Matrix, TrainedModel};
use levelset_models::OnnxModel;
use ndarray::{Axis, array, s};

use crate::archive::{export, file};
use crate::compare::{assert_says, context, gap};

fn load(name: &str) -> OnnxModel {
    OnnxModel::from_bytes(&file(name)).unwrap()
}

#[test]
fn a_row_has_the_same_values_in_any_chunk_and_any_memory_order() {
    let cx = context();
    for name in ["squeezed legacy", "squeezed dynamo", "four rows dynamo", "lstm legacy"] {
        let (model, x) = export(name);
        // One more than a whole number of chunks.
        let picks: Vec<usize> = (0..513).map(|row| row % x.nrows()).collect();
        let long = x.select(Axis(0), &picks).t().as_standard_layout().into_owned();
        let (values, jacobian) = model.jacobian(x.view(), &cx).unwrap();
        let found = model.jacobian(long.t(), &cx).unwrap();
        // Products may sum in another order at another size.
        assert!(gap(&found.0, &values.select(Axis(0), &picks)) < 1e-6, "{name}");
        assert!(gap(&found.1, &jacobian.select(Axis(0), &picks)) < 1e-6, "{name}");
        assert_eq!(model.eval(x.slice(s![..0, ..]), &cx).unwrap().dim(), (0, values.ncols()));
    }
}

#[test]
fn the_number_of_threads_changes_no_bit() {
    let (model, _) = export("u-net dynamo");
    let x = Matrix::from_shape_fn((700, model.input_dim()), |(i, j)| ((i * 31 + j) as f64).sin());
    let [one, three] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| model.jacobian(x.view(), &context()).unwrap())
    });
    assert_eq!(one, three);
}

#[test]
fn models_that_take_one_row_at_a_time_are_given_one() {
    let x = array![[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]];
    for name in ["no row axis", "traced with one row"] {
        assert_eq!(load(name).eval(x.view(), &context()).unwrap(), x, "{name}");
    }
}

#[test]
fn each_row_takes_its_own_branch() {
    let found = load("branches on data").eval(array![[1.0, 2.0], [-3.0, 1.0]].view(), &context());
    assert_eq!(found.unwrap(), array![[1.0, 2.0], [3.0, -1.0]]);
}

#[test]
fn a_model_that_mixes_rows_is_refused() {
    let x = Matrix::ones((3, 2));
    assert_says(load("mixes rows").eval(x.view(), &context()), &["depends on the other rows"]);
}

#[test]
fn a_value_that_the_model_cannot_take_is_named_by_row_and_column() {
    let cx = context();
    let with = |value| {
        let mut x = Matrix::ones((600, 2));
        (x[[300, 1]], x[[599, 0]]) = (value, value);
        x
    };
    let place = "row 300, column 1";
    assert_says(load("log").eval(with(f64::NAN).view(), &cx), &["NaN", place]);
    assert_says(load("log").jacobian(with(1e300).view(), &cx), &["float32", place]);
    assert_says(load("tree").eval(with(f64::INFINITY).view(), &cx), &["infinity", place]);
    assert_eq!(load("tree").eval(with(f64::NAN).view(), &cx).unwrap()[[599, 0]], 2.0);
    assert_says(load("log").eval(with(-1.0).view(), &cx), &["output \"y\" is NaN at row 300"]);
    assert_says(load("root").jacobian(with(0.0).view(), &cx), &["derivative is inf at row 300"]);
    assert_says(load("log").eval(Matrix::ones((1, 3)).view(), &cx), &["reads 2 columns", "has 3"]);
    let (columns, _) = export("one input per column");
    assert_says(columns.eval(array![[0.5, 0.5, 0.5]].view(), &cx), &["column 2", "whole numbers"]);
}

#[test]
fn derivatives_of_trees_are_refused_by_name() {
    let (model, x, cx) = (load("tree"), Matrix::ones((1, 2)), context());
    assert_says(model.jacobian(x.view(), &cx), &["TreeEnsembleRegressor"]);
    assert_says(model.vjp(x.view(), array![[1.0]].view(), &cx), &["TreeEnsembleRegressor"]);
}

#[test]
fn a_target_without_votes_has_its_base_value() {
    let found = load("tree with an unvoted target").eval(array![[-1.0, 0.0]].view(), &context());
    assert_eq!(found.unwrap(), array![[1.5, 0.25]]);
}

#[test]
fn the_probit_transform_is_the_normal_quantile() {
    let found = load("probit").eval(array![[1e-10], [0.5], [0.975]].view(), &context()).unwrap();
    assert!(gap(&found, &array![[-6.361_340_9], [0.0], [1.959_964]]) < 1e-6, "{found}");
}

#[test]
fn log1p_and_expm1_match_their_closed_forms() {
    let (values, jacobian) = load("near one").jacobian(array![[1.0]].view(), &context()).unwrap();
    assert!(gap(&values, &array![[LN_2, E - 1.0]]) < 1e-6);
    assert!(gap(&jacobian, &array![[[0.5], [E]]]) < 1e-6);
}

#[test]
fn cancelling_stops_the_work() {
    let cx = context().with_cancel_flag(Arc::new(AtomicBool::new(true)));
    assert!(matches!(load("log").eval(Matrix::ones((9, 2)).view(), &cx), Err(Error::Cancelled)));
}

#[test]
fn functions_in_the_file_take_their_attributes_or_their_defaults() {
    let (values, jacobian) =
        load("functions").jacobian(array![[2.0, -8.0]].view(), &context()).unwrap();
    assert_eq!((values, jacobian), (array![[6.0, -3.0]], array![[[3.0, 0.0], [0.0, 0.375]]]));
}

#[test]
fn a_gap_is_taken_only_in_the_columns_that_reach_an_imputer() {
    let (model, cx) = (load("imputer beside a threshold"), context());
    assert_eq!(model.eval(array![[f64::NAN, 3.0]].view(), &cx).unwrap(), array![[7.0, 1.0]]);
    assert_says(model.eval(array![[1.0, 1.0], [1.0, f64::NAN]].view(), &cx), &["row 1, column 1"]);
    assert_eq!([0, 1].map(|column| model.routes_nan_in(column)), [true, false]);
}

#[test]
fn a_tree_of_version_five_tests_sets_and_routes_gaps() {
    let x = array![[2.0, 1.0], [5.0, -1.0], [3.0, -1.0], [3.0, f64::NAN], [f64::NAN, 0.0]];
    let found = load("tree of sets").eval(x.view(), &context()).unwrap();
    assert_eq!(found, array![[1.0], [1.0], [10.0], [10.0], [100.0]]);
}

#[test]
fn open_sizes_are_settled_by_the_data_and_then_stored() {
    let (x, cx) = (Matrix::ones((2, 12)), context());
    assert_says(load("variable width").eval(x.view(), &cx), &["leaves the sizes", "with_width"]);
    let stored = load("variable width").with_width(12).unwrap().to_bytes();
    assert_eq!(OnnxModel::from_bytes(&stored).unwrap().eval(x.view(), &cx).unwrap(), x);
    assert_says(load("variable image").with_width(12), &["'x' (rows, 2, ?, ?)", "12 columns"]);
    assert_says(load("variable image").with_row_shapes(&[vec![3, 2, 2]]), &["'x'", "[3, 2, 2]"]);
    assert_eq!(load("variable image").with_row_shapes(&[vec![2, 3, 2]]).unwrap().input_dim(), 12);
}
