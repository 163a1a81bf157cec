//! The models in `../shared/data`.

use std::fs;
use std::path::{Path, PathBuf};

use levelset_core::{Differentiable, Matrix, TrainedModel};
use levelset_models::OnnxModel;
use ndarray::s;

use crate::compare::{arrays, context, gap, rows};

fn shared(folder: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data").join(folder)
}

fn models_under(folder: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            found.extend(models_under(&path));
        } else if path.extension().is_some_and(|extension| extension == "onnx") {
            found.push(path);
        }
    }
    found
}

#[test]
#[ignore = "reads ../shared"]
fn exported_models_match_onnxruntime_and_autograd() {
    let (cx, paths) = (context(), models_under(&shared("onnx")));
    let mut jacobians = 0;
    for path in &paths {
        let (model, stored) = (OnnxModel::open(path).unwrap(), arrays(&path.with_extension("npz")));
        let x = rows(&stored["input"]);
        let values = model.eval(x.view(), &cx).unwrap();
        let reloaded = OnnxModel::from_bytes(&model.to_bytes()).unwrap();
        assert_eq!(reloaded.eval(x.view(), &cx).unwrap(), values, "{path:?}");
        // The first output of a classifier is its label.
        let skipped = usize::from(model.outputs()[0].classes.is_some());
        for (output, index) in model.outputs().iter().zip(skipped..) {
            let found = values.slice(s![.., output.columns.clone()]).to_owned();
            let error = gap(&found, &rows(&stored[&format!("output_{index}")]));
            assert!(error < 1e-4, "{path:?}, output {index}: {error}");
            if let Some(expected) = stored.get(&format!("jacobian_{index}")) {
                let (_, jacobian) = model.jacobian(x.view(), &cx).unwrap();
                let found = jacobian.slice(s![.., output.columns.clone(), ..]).to_owned();
                let error = gap(&found.into_dyn(), expected);
                assert!(error < 1e-4, "{path:?}, Jacobian {index}: {error}");
                jacobians += 1;
            }
        }
    }
    assert!(paths.len() >= 19 && jacobians >= 15, "{} models, {jacobians} Jacobians", paths.len());
}

#[test]
#[ignore = "reads ../shared"]
fn the_models_of_every_case_run_and_only_trees_lack_a_gradient() {
    let (cx, paths) =
        (context(), [shared("disentangle"), shared("public")].map(|f| models_under(&f)));
    assert!(paths.iter().all(|paths| paths.len() >= 10));
    for path in paths.iter().flatten() {
        let model = OnnxModel::open(path).unwrap();
        let x =
            Matrix::from_shape_fn((300, model.input_dim()), |(i, j)| ((i + 7 * j) as f64).sin());
        let values = model.eval(x.view(), &cx).unwrap();
        match model.gradient_obstacle() {
            // Values alone are fused, and so are rounded in another order.
            None => {
                assert!(gap(&model.jacobian(x.view(), &cx).unwrap().0, &values) < 1e-4, "{path:?}")
            }
            Some(operator) => assert_eq!(operator, "TreeEnsembleRegressor"),
        }
    }
}
