//! The operators, one file per family. To add one, add an arm to its family's `find`.

mod activation;
mod arithmetic;
mod attention;
mod cast;
mod control;
mod einsum;
mod features;
mod forest;
mod fourier;
mod indexing;
mod linear;
mod logic;
mod matrix;
mod normalization;
mod quantized;
mod recurrent;
mod reduce;
mod resize;
mod sampling;
mod scatter;
mod scores;
mod shape;
mod svm;
mod trees;
mod windows;

use levelset_core::Result;

use super::engine::{Run, Tensor};
use super::proto::Node;

pub use cast::kind_of;
pub use windows::window_axes;

/// A node that is ready to run.
pub type Kernel = Box<dyn Fn(&Call) -> Result<Vec<Tensor>> + Send + Sync>;

pub enum Operator {
    /// Has one output.
    One(fn(&Call) -> Result<Tensor>),
    /// Has several outputs.
    Many(fn(&Call) -> Result<Vec<Tensor>>),
    /// Builds tables from its attributes and the opset once, at load.
    Prepared(fn(&Node, i64) -> Result<Kernel>),
}

type Family = fn(&str) -> Option<Operator>;

const DEFAULT_DOMAIN: &[Family] = &[
    activation::find,
    arithmetic::find,
    attention::find,
    cast::find,
    control::find,
    einsum::find,
    fourier::find,
    indexing::find,
    logic::find,
    matrix::find,
    normalization::find,
    quantized::find,
    recurrent::find,
    reduce::find,
    resize::find,
    sampling::find,
    scatter::find,
    shape::find,
    windows::find,
];
const ML_DOMAIN: &[Family] = &[features::find, linear::find, svm::find, trees::find];

pub fn is_default_domain(domain: &str) -> bool {
    matches!(domain, "" | "ai.onnx")
}

pub fn find(node: &Node) -> Option<Operator> {
    let families = match node.domain.as_str() {
        "ai.onnx.ml" => ML_DOMAIN,
        domain if is_default_domain(domain) => DEFAULT_DOMAIN,
        _ => return None,
    };
    families.iter().find_map(|family| family(&node.op_type))
}

pub fn kernel(node: &Node, opset: i64) -> Result<Kernel> {
    match find(node).ok_or_else(|| fault!("the operator is not supported"))? {
        Operator::One(apply) => Ok(Box::new(move |call| Ok(vec![apply(call)?]))),
        Operator::Many(apply) => Ok(Box::new(apply)),
        Operator::Prepared(prepare) => prepare(node, opset),
    }
}

/// A node with its inputs.
pub struct Call<'a> {
    pub run: &'a Run<'a>,
    pub node: &'a Node,
    /// The version of the default operator set.
    pub opset: i64,
    pub inputs: Vec<Option<&'a Tensor>>,
}

impl<'a> Call<'a> {
    fn optional(&self, index: usize) -> Option<&'a Tensor> {
        self.inputs.get(index).copied().flatten()
    }

    fn input(&self, index: usize) -> Result<&'a Tensor> {
        self.optional(index).ok_or_else(|| fault!("input {index} is missing"))
    }

    /// The first input.
    fn x(&self) -> Result<&'a Tensor> {
        self.input(0)
    }

    fn all(&self) -> Vec<Tensor> {
        self.inputs.iter().flatten().map(|&input| input.clone()).collect()
    }

    /// Integers that early opsets give as the attribute `name`, and later ones as an input.
    fn list(&self, name: &str, index: usize) -> Result<&'a [i64]> {
        self.optional(index).map_or(Ok(self.node.ints(name)), Tensor::values)
    }

    /// The attribute `axis`, as an axis of the first input.
    fn axis(&self, default: i64) -> Result<usize> {
        self.x()?.axis(self.node.int("axis").unwrap_or(default))
    }

    /// `x` plus an input that may be absent.
    fn plus_optional(&self, x: Tensor, index: usize) -> Result<Tensor> {
        self.optional(index).map_or(Ok(x.clone()), |term| self.run.add(&x, term))
    }
}

/// Distinct axes among `rank`.
fn distinct_axes(axes: &[i64], rank: usize) -> Result<Vec<usize>> {
    let mut found = Vec::new();
    for &axis in axes {
        let axis = super::engine::position(axis, rank)?;
        ensure!(!found.contains(&axis), "axis {axis} is named twice");
        found.push(axis);
    }
    Ok(found)
}

/// Shapes a vector so that it broadcasts along axis 1 of `x`.
fn per_channel(vector: &Tensor, x: &Tensor) -> Result<Tensor> {
    let mut shape = vec![1; x.rank().max(2) - 1];
    shape[0] = x.shape().get(1).copied().unwrap_or(1);
    vector.reshape(&shape)
}

fn unknown(attribute: &str, value: &str) -> levelset_core::Error {
    fault!("the {attribute} {value:?} is not supported")
}
