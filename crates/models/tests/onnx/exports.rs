//! Whole models, from `fixtures/make_exports.py`.

use levelset_core::{Differentiable, Matrix, TrainedModel};
use levelset_models::OnnxModel;
use ndarray::Axis;

use crate::archive::{assert_all, cases, export};
use crate::compare::{context, gap};

#[test]
fn values_match_onnxruntime() {
    assert_all(&cases("exports.npz"), |case| {
        let found = OnnxModel::from_bytes(&case.model)?.eval(case.x.view(), &context())?;
        Ok((gap(&found, &case.y), case.tolerance))
    });
}

#[test]
fn jacobians_and_vjps_match_autograd() {
    let cx = context();
    assert_all(cases("exports.npz").iter().filter(|case| case.jacobian.is_some()), |case| {
        let (model, expected) =
            (OnnxModel::from_bytes(&case.model)?, case.jacobian.as_ref().unwrap());
        let (values, jacobian) = model.jacobian(case.x.view(), &cx)?;
        let cotangent = Matrix::from_shape_fn(values.dim(), |(i, j)| ((i + 3 * j) as f64).cos());
        let product = (expected * &cotangent.view().insert_axis(Axis(2))).sum_axis(Axis(1));
        let vjp = model.vjp(case.x.view(), cotangent.view(), &cx)?;
        let error = gap(&jacobian, expected).max(gap(&vjp, &product)).max(gap(&values, &case.y));
        Ok((error, case.tolerance))
    });
}

#[test]
fn class_labels_come_from_a_zipmap_a_classifier_or_a_label_table() {
    let classes =
        |name| export(name).0.outputs()[0].classes.as_ref().map(|labels| labels.join(" "));
    for name in ["forest of words", "svc probabilities", "label table"] {
        assert_eq!(classes(name).as_deref(), Some("high low middle"), "{name}");
    }
    for name in ["xgboost binary", "lightgbm binary", "binary forest"] {
        assert_eq!(classes(name).as_deref(), Some("0 1"), "{name}");
    }
    assert_eq!(classes("two targets"), None);
}

#[test]
fn several_outputs_are_joined_in_graph_order() {
    let (model, _) = export("formula legacy");
    let columns: Vec<_> = model.outputs().iter().map(|output| output.columns.clone()).collect();
    assert_eq!((model.input_dim(), model.output_dim(), columns), (4, 3, vec![0..1, 1..3]));
}

#[test]
fn trees_block_gradients_and_trees_or_an_imputer_route_nan() {
    for (name, obstacle, routes) in [
        ("xgboost multiclass", Some("TreeEnsembleClassifier"), true),
        ("lightgbm categories", Some("TreeEnsembleRegressor"), true),
        ("imputed ridge", None, true),
        ("gaussian process", None, false),
    ] {
        let (model, _) = export(name);
        assert_eq!((model.gradient_obstacle(), model.routes_nan()), (obstacle, routes), "{name}");
    }
}
