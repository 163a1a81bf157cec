//! The messages that a written graph is made of.

use crate::onnx::proto::{self, Attribute, Node, data_type};

impl Node {
    pub fn new(operator: &str, inputs: impl IntoIterator<Item = String>, output: &str) -> Self {
        Self {
            op_type: operator.into(),
            input: inputs.into_iter().collect(),
            output: vec![output.into()],
            ..Self::default()
        }
    }
}

/// The numbers of their types are those of `AttributeProto.AttributeType`.
impl Attribute {
    pub fn of_int(name: &str, value: i64) -> Self {
        Self { name: name.into(), i: Some(value), attribute_type: 2, ..Self::default() }
    }

    pub fn of_text(name: &str, value: &'static str) -> Self {
        Self { name: name.into(), s: Some(value.into()), attribute_type: 3, ..Self::default() }
    }

    pub fn of_graph(name: &str, value: proto::Graph) -> Self {
        Self { name: name.into(), g: Some(value), attribute_type: 5, ..Self::default() }
    }
}

/// A tensor of the type `code`, which is 64-bit integers, floats or doubles.
pub fn tensor(
    name: String,
    shape: &[usize],
    code: i32,
    values: impl IntoIterator<Item = f64>,
) -> proto::Tensor {
    let dims = shape.iter().map(|&length| length as i64).collect();
    let (mut tensor, values) =
        (proto::Tensor { name, dims, data_type: code, ..Default::default() }, values.into_iter());
    match code {
        data_type::INT64 => tensor.int64_data.extend(values.map(|value| value as i64)),
        data_type::FLOAT => tensor.float_data.extend(values.map(|value| value as f32)),
        _ => tensor.double_data.extend(values),
    }
    tensor
}

/// A value of the type `code`. An axis without a size counts rows.
pub fn declared(name: &str, code: i32, sizes: &[Option<usize>]) -> proto::ValueInfo {
    let dimension = |size: &Option<usize>| proto::Dimension {
        dim_value: size.map(|size| size as i64),
        dim_param: size.is_none().then(|| "rows".into()),
    };
    let shape = Some(proto::Shape { dim: sizes.iter().map(dimension).collect() });
    let tensor_type = Some(proto::TensorType { elem_type: code, shape });
    proto::ValueInfo {
        name: name.into(),
        value_type: Some(proto::Type { tensor_type, ..Default::default() }),
    }
}
