//! The cases that the scripts in `fixtures` store.

use std::path::{Path, PathBuf};

use levelset_core::Matrix;
use levelset_models::OnnxModel;
use ndarray::Array3;

use crate::compare::{arrays, rows};

pub struct Case {
    pub name: String,
    pub model: Vec<u8>,
    pub x: Matrix,
    /// onnxruntime's outputs.
    pub y: Matrix,
    /// PyTorch's derivatives.
    pub jacobian: Option<Array3<f64>>,
    /// Whether the model is smooth around `x`, and stays in double precision if it is given that.
    pub differences: bool,
    pub tolerance: f64,
}

fn fixture(file_name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/onnx/fixtures").join(file_name)
}

/// A model from `make_files.py`.
pub fn file(name: &str) -> Vec<u8> {
    arrays(&fixture("files.npz"))[name].iter().map(|&byte| byte as u8).collect()
}

/// A model from `make_exports.py`, and its rows.
pub fn export(name: &str) -> (OnnxModel, Matrix) {
    let case = cases("exports.npz").into_iter().find(|case| case.name == name).unwrap();
    (OnnxModel::from_bytes(&case.model).unwrap(), case.x)
}

pub fn cases(file_name: &str) -> Vec<Case> {
    let stored = arrays(&fixture(file_name));
    let bytes = |name: &str| stored[name].iter().map(|&byte| byte as u8);
    let names = String::from_utf8(bytes("names").collect()).unwrap();
    let (mut models, mut numbers) = (bytes("models"), stored["numbers"].iter().copied());
    let mut next = |count| numbers.by_ref().take(count).collect::<Vec<_>>();
    let mut cases = Vec::new();
    for (name, row) in names.lines().zip(rows(&stored["table"]).rows()) {
        let [length, n, inputs, outputs, entries] = std::array::from_fn(|at| row[at] as usize);
        cases.push(Case {
            name: name.into(),
            model: models.by_ref().take(length).collect(),
            x: Matrix::from_shape_vec((n, inputs), next(n * inputs)).unwrap(),
            y: Matrix::from_shape_vec((n, outputs), next(n * outputs)).unwrap(),
            jacobian: (entries > 0)
                .then(|| Array3::from_shape_vec((n, outputs, inputs), next(entries)).unwrap()),
            differences: row[5] != 0.0,
            tolerance: row[6],
        });
    }
    cases
}

/// Fails with a list of all the cases in which `error` fails or exceeds the bound that it returns.
pub fn assert_all<'a>(
    cases: impl IntoIterator<Item = &'a Case>,
    error: impl Fn(&Case) -> levelset_core::Result<(f64, f64)>,
) {
    let (mut failures, mut count) = (Vec::new(), 0);
    for case in cases {
        count += 1;
        match error(case) {
            Ok((error, bound)) if error <= bound => {}
            Ok((error, _)) => failures.push(format!("{}: off by {error:e}", case.name)),
            Err(error) => failures.push(format!("{}: {error}", case.name)),
        }
    }
    assert!(count > 0 && failures.is_empty(), "of {count} cases:\n{}", failures.join("\n"));
}
