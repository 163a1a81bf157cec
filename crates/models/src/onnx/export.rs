//! A network as an ONNX graph, in single precision.

use levelset_core::Result;
use prost::Message;

use super::OnnxModel;
use super::proto::{self, data_type};
use crate::{Activation, Mlp};

fn rows_of(name: &str, width: usize) -> proto::ValueInfo {
    let rows = proto::Dimension { dim_value: None, dim_param: Some("rows".into()) };
    let columns = proto::Dimension { dim_value: Some(width as i64), dim_param: None };
    let shape = Some(proto::Shape { dim: vec![rows, columns] });
    let tensor_type = Some(proto::TensorType { elem_type: data_type::FLOAT, shape });
    proto::ValueInfo {
        name: name.into(),
        value_type: Some(proto::Type { tensor_type, ..Default::default() }),
    }
}

fn weights(name: String, shape: &[usize], values: &[f64]) -> proto::Tensor {
    proto::Tensor {
        name,
        dims: shape.iter().map(|&length| length as i64).collect(),
        data_type: data_type::FLOAT,
        float_data: values.iter().map(|&value| value as f32).collect(),
        ..Default::default()
    }
}

impl OnnxModel {
    /// `network` with its weights rounded to single precision, ready for [`to_bytes`](Self::to_bytes).
    pub fn from_mlp(network: &Mlp) -> Result<Self> {
        let (layers, activation) = network.parts();
        let mut graph = proto::Graph { name: "network".into(), ..Default::default() };
        let mut flowing = "input".to_owned();
        let mut apply = |operator: &str, parameters: &[String], output: String| {
            let input = [std::mem::replace(&mut flowing, output.clone())]
                .into_iter()
                .chain(parameters.to_vec());
            proto::Node {
                op_type: operator.into(),
                input: input.collect(),
                output: vec![output],
                ..Default::default()
            }
        };
        for (i, (matrix, bias)) in layers.iter().enumerate() {
            let names = [format!("weights{i}"), format!("bias{i}")];
            if i + 1 == layers.len() {
                graph.node.push(apply("Gemm", &names, "output".into()));
                graph.output.push(rows_of("output", bias.len()));
            } else {
                graph.node.push(apply("Gemm", &names, format!("sum{i}")));
                let operator = if activation == Activation::Relu { "Relu" } else { "Tanh" };
                graph.node.push(apply(operator, &[], format!("hidden{i}")));
            }
            let [matrix_name, bias_name] = names;
            graph.initializer.push(weights(
                matrix_name,
                matrix.shape(),
                &matrix.flatten().to_vec(),
            ));
            graph.initializer.push(weights(bias_name, bias.shape(), &bias.to_vec()));
        }
        graph.input.push(rows_of("input", layers[0].0.nrows()));
        let model = proto::Model {
            ir_version: 7,
            producer_name: "levelset".into(),
            graph: Some(graph),
            opset_import: vec![proto::Opset { domain: String::new(), version: 13 }],
            ..Default::default()
        };
        Self::from_bytes(&model.encode_to_vec())
    }
}
