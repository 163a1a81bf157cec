//! Models inside a written graph. Python's tests run such graphs in onnxruntime.

use levelset_core::{Matrix, Result, TrainedModel};
use levelset_models::writing::Sheet;
use levelset_models::{Formula, OnnxModel};
use ndarray::array;

use crate::archive::{assert_all, cases, file};
use crate::compare::{assert_says, context, gap};

/// `model` inside a graph of the opset of `latest`.
fn wrapped(model: &OnnxModel, latest: &OnnxModel) -> Result<OnnxModel> {
    let sheet = Sheet::new(model.input_dim(), true, &[model, latest])?;
    sheet.finish("y", model.written(sheet.input())?, model.output_dim(), &[])
}

#[test]
fn every_model_keeps_its_values_in_the_latest_opset() {
    let latest = OnnxModel::from_bytes(&file("near one")).unwrap();
    let all = [cases("operators.npz"), cases("exports.npz")];
    let (nearest, others): (Vec<_>, Vec<_>) = all
        .iter()
        .flatten()
        .partition(|case| case.name.starts_with("Resize-10 {'mode': 'nearest'"));
    assert_says(
        wrapped(&OnnxModel::from_bytes(&nearest[0].model).unwrap(), &latest),
        &["opset 10"],
    );
    // levelset follows no gap into the Scan that gives a model one row at a time.
    assert_all(
        others.into_iter().filter(|case| case.x.iter().all(|value| value.is_finite())),
        |case| {
            let model = OnnxModel::from_bytes(&case.model)?;
            Ok((
                gap(&wrapped(&model, &latest)?.eval(case.x.view(), &context())?, &case.y),
                case.tolerance,
            ))
        },
    );
}

#[test]
fn every_function_of_a_formula_keeps_its_values() {
    let names =
        "abs acos asin atan cbrt cos cosh exp expm1 log1p relu sigmoid sin sinh softplus tan tanh";
    let others = [
        "atan2(a, b)",
        "hypot(a, b)",
        "max(a, b) * min(a, b)",
        "log2(b^2) - log10(b^2) * ln(b^2)",
        "sqrt(1 + -a)",
    ];
    let x: Matrix = array![[0.3, 2.0], [-0.9, -0.1], [1e-9, -3.0], [0.0, 1.5], [0.999, 0.5]];
    for text in names.split(' ').map(|name| format!("{name}(a)")).chain(others.map(String::from)) {
        let formula = Formula::parse(&text, &["a".into(), "b".into()]).unwrap();
        let sheet = Sheet::new(2, true, &[]).unwrap();
        let written = sheet.finish("y", formula.written(sheet.input()), 1, &[]).unwrap();
        let [found, expected] = [&written as &dyn TrainedModel, &formula]
            .map(|own| own.eval(x.view(), &context()).unwrap());
        assert!(gap(&found, &expected) < 1e-12, "{text}: {found} {expected}");
    }
}
