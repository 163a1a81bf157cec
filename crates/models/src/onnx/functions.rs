//! Functions that a file defines. Each call is replaced by the function's nodes.

use std::collections::HashMap;

use levelset_core::Result;
use prost::Message;

use super::proto::{Attribute, Function, Model, Node};
use super::subgraphs;

const MAX_DEPTH: usize = 32;
/// Calls within calls can double a graph at each level. Each node counts with its bytes.
const MAX_BYTES: usize = super::limit(30);
const BYTES_OF_A_NODE: usize = 1 << 10;

struct Inliner<'a> {
    functions: HashMap<[String; 3], &'a Function>,
    calls: usize,
    bytes: usize,
}

/// Gives the attributes of `nodes` that refer to those of a call their values. One without a value is dropped.
fn bind(nodes: &mut [Node], given: &[&Attribute]) {
    for node in nodes {
        node.attribute.retain_mut(|attribute| {
            if attribute.ref_attr_name.is_empty() {
                attribute.g.iter_mut().for_each(|body| bind(&mut body.node, given));
                return true;
            }
            let value = given.iter().find(|own| own.name == attribute.ref_attr_name);
            value
                .map(|&value| {
                    *attribute = Attribute { name: attribute.name.clone(), ..value.clone() }
                })
                .is_some()
        });
    }
}

impl Inliner<'_> {
    /// The nodes of `function`, in the names of the graph around its `call`.
    fn body(&mut self, function: &Function, call: &Node) -> Result<Vec<Node>> {
        self.calls += 1;
        let prefix = format!("{}#{}/", function.name, self.calls);
        let mut arguments = HashMap::new();
        for (place, name) in function.input.iter().enumerate() {
            arguments.insert(name.as_str(), call.input.get(place).map_or("", String::as_str));
        }
        let renamed = |name: &str| {
            arguments.get(name).map_or_else(|| format!("{prefix}{name}"), |&given| given.into())
        };
        let mut nodes = function.node.clone();
        subgraphs::rename(&mut nodes, &renamed);
        bind(&mut nodes, &Vec::from_iter(call.attribute.iter().chain(&function.attribute_proto)));
        let results =
            function.output.iter().zip(&call.output).filter(|(_, wanted)| !wanted.is_empty());
        nodes.extend(results.map(|(own, wanted)| Node::new("Identity", [renamed(own)], wanted)));
        let sized =
            |node: &Node| node.encoded_len() + BYTES_OF_A_NODE * subgraphs::with_nested(node).len();
        self.bytes += BYTES_OF_A_NODE + nodes.iter().map(sized).sum::<usize>();
        ensure!(
            self.bytes <= MAX_BYTES,
            "its functions expand past the limit of 2^20 nodes or 1 GiB"
        );
        Ok(nodes)
    }

    fn expand(&mut self, nodes: Vec<Node>, depth: usize) -> Result<Vec<Node>> {
        ensure!(depth <= MAX_DEPTH, "its functions call each other more than {MAX_DEPTH} deep");
        let mut expanded = Vec::new();
        for mut node in nodes {
            if let Some(&function) = self
                .functions
                .get(&[&node.domain, &node.op_type, &node.overload].map(String::clone))
            {
                let body = self.body(function, &node)?;
                expanded.extend(self.expand(body, depth + 1)?);
                continue;
            }
            for body in node.attribute.iter_mut().filter_map(|attribute| attribute.g.as_mut()) {
                body.node = self.expand(std::mem::take(&mut body.node), depth + 1)?;
            }
            expanded.push(node);
        }
        Ok(expanded)
    }
}

pub fn inline(model: &mut Model) -> Result<()> {
    let functions = model.functions.drain(..).map(Function::decode).collect::<Result<Vec<_>, _>>();
    let functions =
        functions.map_err(|error| fault!("one of its functions is damaged ({error})"))?;
    let Some(graph) = model.graph.as_mut().filter(|_| !functions.is_empty()) else { return Ok(()) };
    for import in functions.iter().flat_map(|function| &function.opset_import) {
        if model.opset_import.iter().all(|own| own.domain != import.domain) {
            model.opset_import.push(import.clone());
        }
    }
    let named = functions
        .iter()
        .map(|own| ([&own.domain, &own.name, &own.overload].map(String::clone), own));
    let mut inliner = Inliner { functions: named.collect(), calls: 0, bytes: 0 };
    graph.node = inliner.expand(std::mem::take(&mut graph.node), 0)?;
    Ok(())
}
