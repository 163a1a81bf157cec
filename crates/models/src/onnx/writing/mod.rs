//! Writing a calculation as an ONNX graph. Arithmetic on a [`Value`] adds nodes to its [`Sheet`].
#![doc(hidden)]

mod network;
mod parts;
mod trained;
mod upgrade;
mod value;

use std::cell::{Cell, RefCell};

use levelset_core::Result;
use prost::Message;

use super::OnnxModel;
use super::proto::{self, Attribute, Node, data_type};
pub use value::{Operand, Value};

/// The opset in which nodes are written, and the version of the file format that came with it.
const OPSET: i64 = 13;
const IR_VERSION: i64 = 7;
const ML_DOMAIN: &str = "ai.onnx.ml";
/// The name of the graph's one input.
const INPUT: &str = "input";

/// A graph that is being written.
pub struct Sheet {
    /// Each with the opset that it follows.
    nodes: RefCell<Vec<(Node, i64)>>,
    constants: RefCell<Vec<proto::Tensor>>,
    values: Cell<usize>,
    width: usize,
    /// The element type of the input and the output.
    code: i32,
    /// The latest among the trained models.
    opset: i64,
    ir_version: i64,
    ml_opset: Option<i64>,
}

impl Sheet {
    /// For rows of `width`, which come and go in single precision unless `double`. It will hold these `trained` models.
    pub fn new(width: usize, double: bool, trained: &[&OnnxModel]) -> Result<Self> {
        let mut sheet = Self {
            nodes: RefCell::default(),
            constants: RefCell::default(),
            values: Cell::new(0),
            width,
            code: if double { data_type::DOUBLE } else { data_type::FLOAT },
            opset: OPSET,
            ir_version: IR_VERSION,
            ml_opset: None,
        };
        for model in trained {
            let mut file = model.message();
            super::functions::inline(&mut file)?;
            sheet.opset = sheet.opset.max(trained::opset_of(&file));
            sheet.ir_version = sheet.ir_version.max(file.ir_version);
            let ml = file.opset_import.iter().find(|import| import.domain == ML_DOMAIN);
            sheet.ml_opset = sheet.ml_opset.max(ml.map(|import| import.version));
        }
        Ok(sheet)
    }

    /// The rows, as a matrix of doubles.
    pub fn input(&self) -> Value<'_> {
        self.named(INPUT.into()).cast(data_type::DOUBLE)
    }

    fn fresh(&self) -> Value<'_> {
        Value { sheet: self, number: self.values.replace(self.values.get() + 1) }
    }

    fn node(&self, operator: &str, inputs: Vec<String>, attributes: &[(&str, i64)], output: &str) {
        let attribute =
            attributes.iter().map(|&(name, value)| Attribute::of_int(name, value)).collect();
        self.nodes
            .borrow_mut()
            .push((Node { attribute, ..Node::new(operator, inputs, output) }, OPSET));
    }

    fn apply(&self, operator: &str, inputs: &[Value], attributes: &[(&str, i64)]) -> Value<'_> {
        let result = self.fresh();
        self.node(
            operator,
            inputs.iter().map(|input| input.name()).collect(),
            attributes,
            &result.name(),
        );
        result
    }

    fn named(&self, name: String) -> Value<'_> {
        let value = self.fresh();
        self.node("Identity", vec![name], &[], &value.name());
        value
    }

    fn constant(
        &self,
        shape: &[usize],
        code: i32,
        values: impl IntoIterator<Item = f64>,
    ) -> Value<'_> {
        let value = self.fresh();
        self.constants.borrow_mut().push(parts::tensor(value.name(), shape, code, values));
        value
    }

    fn integers(&self, values: &[i64]) -> Value<'_> {
        let value = self.constant(&[values.len()], data_type::INT64, []);
        self.constants.borrow_mut().last_mut().expect("it was just added").int64_data =
            values.to_vec();
        value
    }

    /// The nodes from the one at `start` on, taken off the sheet and brought to its opset.
    fn take_from(&self, start: usize) -> Result<Vec<Node>> {
        let taken = self.nodes.borrow_mut().split_off(start);
        let upgraded = taken.into_iter().map(|(node, opset)| self.upgraded(node, opset));
        Ok(upgraded.collect::<Result<Vec<_>>>()?.concat())
    }

    /// The model whose one output is called `name`, and is `result`, of `width` columns. Each of the `notes` is a key and its text.
    pub fn finish(
        &self,
        name: &str,
        result: Value,
        width: usize,
        notes: &[(&str, String)],
    ) -> Result<OnnxModel> {
        self.node("Cast", vec![result.name()], &[("to", self.code.into())], name);
        let node = self.take_from(0)?;
        let has = |operator: &str| {
            node.iter().flat_map(super::subgraphs::with_nested).any(|node| node.op_type == operator)
        };
        ensure!(
            !(has("TreeEnsemble")
                && (has("TreeEnsembleRegressor") || has("TreeEnsembleClassifier"))),
            "some trained models use TreeEnsemble and others the operators that it replaced, which no one file may; export them with one version of ai.onnx.ml"
        );
        let ml =
            self.ml_opset.map(|version| if has("TreeEnsemble") { version } else { version.min(4) });
        let imports = [("", self.opset)].into_iter().chain(ml.map(|version| (ML_DOMAIN, version)));
        let entry = |(key, text): &(&str, String)| {
            proto::Entry { key: (*key).into(), value: text.clone() }.encode_to_vec().into()
        };
        let graph = proto::Graph {
            node,
            name: name.to_owned().into(),
            initializer: self.constants.take(),
            input: vec![parts::declared(INPUT, self.code, &[None, Some(self.width)])],
            output: vec![parts::declared(name, self.code, &[None, Some(width)])],
            ..Default::default()
        };
        let model = proto::Model {
            ir_version: self.ir_version,
            producer_name: "levelset".into(),
            producer_version: env!("CARGO_PKG_VERSION").into(),
            graph: Some(graph),
            opset_import: imports
                .map(|(domain, version)| proto::Opset { domain: domain.into(), version })
                .collect(),
            metadata_props: notes.iter().map(entry).collect(),
            ..Default::default()
        };
        OnnxModel::from_bytes(&model.encode_to_vec())
    }
}
