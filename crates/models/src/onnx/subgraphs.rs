//! Graphs inside nodes, which may read the values of the graphs around them.

use std::collections::BTreeSet;

use super::proto::{Attribute, Graph, Node, ValueInfo};

/// The attribute in which [`pass_captures`] notes how many inputs it added to a node.
pub const CAPTURED: &str = "levelset.captured";

fn of(node: &Node) -> impl Iterator<Item = &Graph> {
    node.attribute.iter().filter_map(|attribute| attribute.g.as_ref())
}

/// `node` and all the nodes inside it.
pub fn with_nested(node: &Node) -> Vec<&Node> {
    let nested = of(node).flat_map(|graph| &graph.node).flat_map(with_nested);
    std::iter::once(node).chain(nested).collect()
}

fn free_names(graph: &Graph) -> Vec<String> {
    let inputs = graph.input.iter().map(|input| &input.name);
    let weights = graph.initializer.iter().map(|tensor| &tensor.name);
    let own: BTreeSet<_> =
        inputs.chain(weights).chain(graph.node.iter().flat_map(|n| &n.output)).collect();
    let read = graph.node.iter().flat_map(|n| &n.input).chain(graph.output.iter().map(|o| &o.name));
    read.filter(|name| !name.is_empty() && !own.contains(name)).cloned().collect()
}

/// Makes what a subgraph reads from outside an input, both of that subgraph and of its node.
pub fn pass_captures(graph: &mut Graph) {
    for node in &mut graph.node {
        let mut captured = BTreeSet::new();
        for body in node.attribute.iter_mut().filter_map(|attribute| attribute.g.as_mut()) {
            pass_captures(body);
            captured.extend(free_names(body));
        }
        for body in node.attribute.iter_mut().filter_map(|attribute| attribute.g.as_mut()) {
            let input = |name: &String| ValueInfo { name: name.clone(), value_type: None };
            body.input.extend(captured.iter().map(input));
        }
        if !captured.is_empty() {
            let count = Some(captured.len() as i64);
            node.attribute.push(Attribute {
                name: CAPTURED.into(),
                i: count,
                ..Default::default()
            });
        }
        node.input.extend(captured);
    }
}

/// Changes the name of every value in `nodes`, and in the graphs inside them.
pub fn rename(nodes: &mut [Node], renamed: &impl Fn(&str) -> String) {
    let change =
        |name: &mut String| *name = if name.is_empty() { String::new() } else { renamed(name) };
    for node in nodes {
        node.input.iter_mut().chain(&mut node.output).for_each(change);
        for body in node.attribute.iter_mut().filter_map(|attribute| attribute.g.as_mut()) {
            body.input.iter_mut().chain(&mut body.output).for_each(|value| change(&mut value.name));
            body.initializer.iter_mut().for_each(|tensor| change(&mut tensor.name));
            rename(&mut body.node, renamed);
        }
    }
}
