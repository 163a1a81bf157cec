//! A file has one opset, so nodes from an earlier one are rewritten. Most changes turned an attribute into an input.

use levelset_core::Result;

use super::Sheet;
use crate::onnx::ops::is_default_domain;
use crate::onnx::proto::data_type::{FLOAT, INT64};
use crate::onnx::proto::{Attribute, Node};

/// The opset of each such change, the operator, the attribute, and the place of the input.
const MOVED: &[(i64, &str, &str, usize)] = &[
    (9, "Upsample", "scales", 1),
    (10, "Slice", "starts", 1),
    (10, "Slice", "ends", 2),
    (10, "Slice", "axes", 3),
    (10, "TopK", "k", 1),
    (11, "Clip", "min", 1),
    (11, "Clip", "max", 2),
    (11, "Pad", "pads", 1),
    (11, "Pad", "value", 2),
    (12, "Dropout", "ratio", 1),
    (13, "ReduceSum", "axes", 1),
    (13, "Split", "split", 1),
    (13, "Squeeze", "axes", 1),
    (13, "Unsqueeze", "axes", 1),
    (20, "DFT", "axis", 2),
];

fn take(node: &mut Node, name: &str) -> Option<Attribute> {
    node.attribute.extract_if(.., |attribute| attribute.name == name).next()
}

impl Sheet {
    fn move_to_input(&self, node: &mut Node, name: &str, place: usize) {
        let Some(attribute) = take(node, name) else { return };
        let value = match attribute {
            Attribute { f: Some(number), .. } => self.constant(&[], FLOAT, [number.into()]),
            Attribute { i: Some(number), .. } if name == "k" => self.integers(&[number]),
            Attribute { i: Some(number), .. } => self.constant(&[], INT64, [number as f64]),
            Attribute { floats, .. } if !floats.is_empty() => {
                self.constant(&[floats.len()], FLOAT, floats.into_iter().map(f64::from))
            }
            Attribute { ints, .. } => self.integers(&ints),
        };
        node.input.resize(node.input.len().max(place + 1), String::new());
        node.input[place] = value.name();
    }

    /// Before opset 13, a softmax took all axes from `axis` on as one.
    fn flat_softmax(&self, node: &Node) -> Vec<Node> {
        let [shape, flat, normalised] = [(); 3].map(|()| self.fresh().name());
        let attribute = vec![Attribute::of_int("axis", node.int("axis").unwrap_or(1))];
        vec![
            Node::new("Shape", node.input.clone(), &shape),
            Node { attribute, ..Node::new("Flatten", node.input.clone(), &flat) },
            Node::new(&node.op_type, [flat], &normalised),
            Node::new("Reshape", [normalised, shape], &node.output[0]),
        ]
    }

    /// What does in the sheet's opset what `node` does in `opset`.
    pub(super) fn upgraded(&self, mut node: Node, opset: i64) -> Result<Vec<Node>> {
        for body in node.attribute.iter_mut().filter_map(|attribute| attribute.g.as_mut()) {
            let nodes = body.node.drain(..).map(|node| self.upgraded(node, opset));
            body.node = nodes.collect::<Result<Vec<_>>>()?.concat();
        }
        if !is_default_domain(&node.domain) {
            return Ok(vec![node]);
        }
        let (passes, operator) =
            (|change: i64| opset < change && change <= self.opset, node.op_type.clone());
        if operator == "DFT" && passes(20) && node.find("axis").is_none() {
            node.attribute.push(Attribute::of_int("axis", 1));
        }
        for &(_, _, name, place) in
            MOVED.iter().filter(|moved| passes(moved.0) && moved.1 == operator)
        {
            self.move_to_input(&mut node, name, place);
        }
        match operator.as_str() {
            "BatchNormalization" => _ = take(&mut node, "spatial"),
            "Scatter" => node.op_type = "ScatterElements".into(),
            "Softmax" | "LogSoftmax" if passes(13) => return Ok(self.flat_softmax(&node)),
            "Resize" if passes(11) && node.text("mode", "nearest")? == "nearest" => {
                return Err(fault!(
                    "the nearest Resize of opset 10 has no equal in later ones; export the trained model in a later opset"
                ));
            }
            "Upsample" | "Resize" if passes(11) => {
                node.op_type = "Resize".into();
                node.input.insert(1, String::new());
                node.attribute
                    .push(Attribute::of_text("coordinate_transformation_mode", "asymmetric"));
                node.attribute.push(Attribute::of_text("nearest_mode", "floor"));
            }
            "Split" if passes(18) && node.input.len() < 2 => {
                node.attribute.push(Attribute::of_int("num_outputs", node.output.len() as i64));
            }
            "GridSample" if passes(20) => {
                let mode = take(&mut node, "mode").and_then(|mode| mode.s);
                let renamed = ["nearest", "cubic"]
                    .into_iter()
                    .find(|name| mode.as_ref().is_some_and(|own| own.ends_with(name.as_bytes())));
                node.attribute.push(Attribute::of_text("mode", renamed.unwrap_or("linear")));
            }
            "GroupNormalization" if passes(21) => {
                return Err(fault!(
                    "GroupNormalization changed in opset 21, and the trained models lie on both sides of that; export them in one opset"
                ));
            }
            _ if operator.starts_with("Reduce") && passes(18) => {
                self.move_to_input(&mut node, "axes", 1)
            }
            _ => {}
        }
        Ok(vec![node])
    }
}
