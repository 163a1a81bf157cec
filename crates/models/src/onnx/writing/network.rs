//! A network as an ONNX graph.

use levelset_core::Result;
use prost::Message;

use super::Value;
use super::parts::{declared, tensor};
use crate::onnx::proto::data_type::FLOAT;
use crate::onnx::proto::{self, Node};
use crate::{Activation, Mlp, OnnxModel};

impl Mlp {
    /// Its outputs for the rows `x`.
    #[doc(hidden)]
    pub fn written<'a>(&self, x: Value<'a>) -> Value<'a> {
        let (layers, activation) = self.parts();
        layers.iter().enumerate().fold(x, |x, (index, (weights, bias))| {
            let x = match activation {
                _ if index == 0 => x,
                Activation::Relu => x.max(0.0),
                Activation::Tanh => x.tanh(),
            };
            x.dot(weights.view()) + x.row(bias.iter().copied())
        })
    }
}

impl OnnxModel {
    /// `network` with its weights rounded to single precision, ready for [`to_bytes`](Self::to_bytes).
    pub fn from_mlp(network: &Mlp) -> Result<Self> {
        let (layers, activation) = network.parts();
        let mut graph = proto::Graph { name: "network".into(), ..Default::default() };
        let mut flowing = "input".to_owned();
        let mut apply = |operator: &str, parameters: &[String], output: String| {
            let input = std::mem::replace(&mut flowing, output.clone());
            Node::new(operator, [input].into_iter().chain(parameters.to_vec()), &output)
        };
        for (i, (matrix, bias)) in layers.iter().enumerate() {
            let names = [format!("weights{i}"), format!("bias{i}")];
            if i + 1 == layers.len() {
                graph.node.push(apply("Gemm", &names, "output".into()));
                graph.output.push(declared("output", FLOAT, &[None, Some(bias.len())]));
            } else {
                graph.node.push(apply("Gemm", &names, format!("sum{i}")));
                let operator = if activation == Activation::Relu { "Relu" } else { "Tanh" };
                graph.node.push(apply(operator, &[], format!("hidden{i}")));
            }
            let [matrix_name, bias_name] = names;
            graph.initializer.push(tensor(
                matrix_name,
                matrix.shape(),
                FLOAT,
                matrix.iter().copied(),
            ));
            graph.initializer.push(tensor(bias_name, bias.shape(), FLOAT, bias.iter().copied()));
        }
        graph.input.push(declared("input", FLOAT, &[None, Some(layers[0].0.nrows())]));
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
