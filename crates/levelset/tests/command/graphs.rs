//! Small ONNX files, written field by field.

use prost::encoding::{bytes, int64};

pub const FLOAT: i64 = 1;
pub const INT64: i64 = 7;

/// A field of a message in `onnx.proto`.
pub fn field(tag: u32, value: impl AsRef<[u8]>) -> Vec<u8> {
    let mut message = Vec::new();
    bytes::encode(tag, &value.as_ref().to_vec(), &mut message);
    message
}

pub fn integers(tag: u32, values: &[i64]) -> Vec<u8> {
    let mut message = Vec::new();
    int64::encode_repeated(tag, values, &mut message);
    message
}

pub fn node(
    operator: &str,
    inputs: &[&str],
    output: &str,
    attributes: &[(&str, Vec<u8>)],
) -> Vec<u8> {
    let inputs = inputs.iter().map(|name| field(1, name));
    let attributes =
        attributes.iter().map(|(name, value)| field(5, [field(1, name), value.clone()].concat()));
    let fields = inputs.chain([field(2, output), field(4, operator)]).chain(attributes);
    field(1, fields.collect::<Vec<_>>().concat())
}

/// An initialiser of 64-bit integers.
pub fn constant(name: &str, shape: &[i64], values: &[i64]) -> Vec<u8> {
    field(5, [integers(1, shape), integers(2, &[7]), integers(7, values), field(8, name)].concat())
}

/// An input with any number of rows of this `width`.
pub fn rows_input(name: &str, element: i64, width: i64) -> Vec<u8> {
    let shape = [field(1, field(2, "rows")), field(1, integers(1, &[width]))].concat();
    let kind = field(2, field(1, [integers(1, &[element]), field(2, shape)].concat()));
    field(11, [field(1, name), kind].concat())
}

/// A model of these inputs, nodes and constants, whose output is `y`.
pub fn graph_to_y(parts: &[Vec<u8>]) -> Vec<u8> {
    let graph = [parts.concat(), field(12, field(1, "y"))].concat();
    [field(7, graph), field(8, integers(2, &[17]))].concat()
}
