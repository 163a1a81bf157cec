//! A trained model's graph inside a written one.

use std::collections::{HashMap, HashSet};

use levelset_core::Result;

use super::parts::declared;
use super::{OPSET, Value};
use crate::onnx::batching::Feed;
use crate::onnx::engine::Kind;
use crate::onnx::proto::data_type::{DOUBLE, INT64};
use crate::onnx::proto::{self, Attribute, Node};
use crate::onnx::wiring::Wiring;
use crate::onnx::{OnnxModel, functions, ops, subgraphs};

/// The version of the default operator set that `file` follows.
pub fn opset_of(file: &proto::Model) -> i64 {
    let imports = file.opset_import.iter().filter(|import| ops::is_default_domain(&import.domain));
    imports.map(|import| import.version).max().unwrap_or(OPSET)
}

impl OnnxModel {
    /// Whether it reads some column in double precision.
    #[doc(hidden)]
    pub fn takes_doubles(&self) -> bool {
        self.feeds.iter().any(|feed| feed.kind == Kind::F64)
    }

    /// Its outputs for the rows `x`. If it was exported for some number of rows, it is given one row at a time.
    #[doc(hidden)]
    pub fn written<'a>(&self, x: Value<'a>) -> Result<Value<'a>> {
        let sheet = x.sheet;
        let x = self
            .selection
            .as_ref()
            .map_or(x, |selection| x.columns(selection.columns.iter().copied()));
        if self.batching.is_free {
            return self.copied(x, None);
        }
        let (start, row, rows) =
            (sheet.nodes.borrow().len(), sheet.fresh(), self.batching.least_rows);
        let repeated =
            row.with("Expand", sheet.integers(&[rows as i64, self.graph_width() as i64]));
        let outputs =
            self.copied(repeated, Some(rows))?.with("Gather", sheet.constant(&[], INT64, [0.0]));
        let width = self.outputs.last().map(|output| output.columns.end);
        let body = proto::Graph {
            node: sheet.take_from(start)?,
            name: "row".into(),
            input: vec![declared(&row.name(), DOUBLE, &[Some(self.graph_width())])],
            output: vec![declared(&outputs.name(), DOUBLE, &[width])],
            ..Default::default()
        };
        let (all, attribute) = (
            sheet.fresh(),
            vec![Attribute::of_graph("body", body), Attribute::of_int("num_scan_inputs", 1)],
        );
        sheet
            .nodes
            .borrow_mut()
            .push((Node { attribute, ..Node::new("Scan", [x.name()], &all.name()) }, sheet.opset));
        Ok(all)
    }

    /// Copies the nodes that its outputs need, and feeds them `x`, which has so many `rows` if their number is known.
    fn copied<'a>(&self, x: Value<'a>, rows: Option<usize>) -> Result<Value<'a>> {
        let (sheet, mut file) = (x.sheet, self.message());
        functions::inline(&mut file)?;
        let (opset, plain) = (opset_of(&file), file.graph.unwrap_or_default());
        let mut graph = plain.clone();
        subgraphs::pass_captures(&mut graph);
        let is_used =
            |output: &&proto::ValueInfo| self.outputs.iter().any(|own| own.name == output.name);
        let wiring = Wiring::new(&graph, graph.output.iter().filter(is_used))?;
        let prefix = sheet.fresh().name();
        let renamed = |name: &str| format!("{prefix}/{name}");

        for (input, feed) in wiring.inputs.iter().zip(&self.feeds) {
            let own = x.columns(feed.columns.clone()).reshaped(&shape_of(feed, rows));
            let code = input.tensor_type().map_or(DOUBLE, |declared| declared.elem_type);
            sheet.node("Cast", vec![own.name()], &[("to", code.into())], &renamed(&input.name));
        }
        let read = wiring.nodes.iter().flat_map(|node| &node.input).map(String::as_str);
        let read: HashSet<&str> = read.chain(wiring.outputs.iter().copied()).collect();
        let weights =
            plain.initializer.into_iter().filter(|tensor| read.contains(tensor.name.as_str()));
        sheet
            .constants
            .borrow_mut()
            .extend(weights.map(|tensor| proto::Tensor { name: renamed(&tensor.name), ..tensor }));

        let originals: HashMap<_, _> = plain.node.iter().map(|node| (&node.output, node)).collect();
        let mut nodes =
            Vec::from_iter(wiring.nodes.iter().map(|node| match originals[&node.output] {
                // The maps stay a matrix.
                own if own.op_type == "ZipMap" => {
                    Node::new("Identity", own.input.clone(), &own.output[0])
                }
                own => Node { name: String::new(), ..own.clone() },
            }));
        subgraphs::rename(&mut nodes, &renamed);
        sheet.nodes.borrow_mut().extend(nodes.into_iter().map(|node| (node, opset)));
        let outputs = self.outputs.iter().map(|own| {
            sheet.named(renamed(&own.name)).reshaped(&[-1, own.columns.len() as i64]).cast(DOUBLE)
        });
        Ok(Value::join(outputs))
    }
}

/// The shape of an input, with −1 for a number of `rows` that is not known.
fn shape_of(feed: &Feed, rows: Option<usize>) -> Vec<i64> {
    feed.shape(rows.unwrap_or(0))
        .into_iter()
        .map(|size| if size == 0 { -1 } else { size as i64 })
        .collect()
}
