//! ONNX models, loaded, evaluated and differentiated.

use levelset::models::OnnxModel;
use levelset::{Differentiable, Matrix, TrainedModel};
use levelset_io::read_arrays;

pub use crate::mutate::protobuf::change as mutate;
use crate::repository;

/// The models of the operators' tests, apart from the few long ones.
pub fn seeds() -> Vec<Vec<u8>> {
    let mut seeds: Vec<Vec<u8>> = Vec::new();
    for name in ["operators.npz", "exports.npz", "files.npz"] {
        let arrays = read_arrays(
            repository("crates/models/tests/onnx/fixtures").join(name),
            &levelset::context(),
        )
        .unwrap();
        let find = |name: &str| arrays.iter().find(|array| array.0 == name).map(|array| &array.1);
        if let (Some(table), Some(models)) = (find("table"), find("models")) {
            let mut bytes = models.iter().map(|&byte| byte as u8);
            let lengths = table.outer_iter().map(|row| row[0] as usize);
            seeds.extend(lengths.map(|length| bytes.by_ref().take(length).collect()));
        } else {
            seeds.extend(arrays.iter().map(|array| array.1.iter().map(|&b| b as u8).collect()));
        }
    }
    seeds.retain(|seed| seed.len() < 8000);
    seeds
}

/// Results have the declared shapes, and values are finite.
pub fn check(file: &[u8]) {
    let Ok(model) = OnnxModel::from_bytes(file) else { return };
    let (inputs, outputs, cx) = (model.input_dim(), model.output_dim(), levelset::context());
    // Whole numbers, which inputs of every type but booleans take.
    let x = Matrix::from_shape_fn((3, inputs), |(i, j)| (i * (j + 1) % (i + 1 + j % 3)) as f64);
    let Ok(values) = model.eval(x.view(), &cx) else { return };
    assert!(values.dim() == (3, outputs) && values.iter().all(|value| value.is_finite()));
    if let Ok(slopes) = model.vjp(x.view(), Matrix::ones((3, outputs)).view(), &cx) {
        assert_eq!(slopes.dim(), x.dim());
    }
    if outputs <= 4
        && let Ok((_, slopes)) = model.jacobian(x.view(), &cx)
    {
        assert_eq!(slopes.dim(), (3, outputs, inputs));
    }
}
