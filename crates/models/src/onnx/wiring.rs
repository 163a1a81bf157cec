//! What the connections of a graph say: which nodes matter, in what order, and what reaches them.

use std::collections::{HashMap, HashSet};

use levelset_core::Result;

use super::proto::{Graph, Node, ValueInfo, data_type};
use super::{decode, subgraphs};

const TREES: &[&str] = &["TreeEnsembleClassifier", "TreeEnsembleRegressor"];
/// Operators that ignore the values of their input.
const READ_SHAPE: &[&str] = &["Shape", "Size"];
/// Operators that turn a NaN into a NaN and leave the other columns alone.
const CARRY_NAN: &[&str] = &[
    "Add",
    "ArrayFeatureExtractor",
    "Cast",
    "Concat",
    "Div",
    "FeatureVectorizer",
    "Flatten",
    "Gather",
    "Identity",
    "Mul",
    "Reshape",
    "Scaler",
    "Slice",
    "Split",
    "Squeeze",
    "Sub",
    "Unsqueeze",
];
/// Operators whose columns stand for the same classes as those of their first input.
const KEEP_CLASSES: &[&str] =
    &["Cast", "Div", "Identity", "LogSoftmax", "Mul", "Normalizer", "Sigmoid", "Softmax"];

fn is(node: &Node, operators: &[&str]) -> bool {
    operators.contains(&node.op_type.as_str())
}

pub struct Wiring<'a> {
    pub graph: &'a Graph,
    /// The inputs that data feeds. Older files list their weights as inputs too.
    pub inputs: Vec<&'a ValueInfo>,
    /// The outputs that are wanted.
    pub outputs: Vec<&'a str>,
    /// The nodes that those outputs need, each after the nodes that it reads.
    pub nodes: Vec<&'a Node>,
    producers: HashMap<&'a str, usize>,
}

impl<'a> Wiring<'a> {
    pub fn new(graph: &'a Graph, outputs: impl Iterator<Item = &'a ValueInfo>) -> Result<Self> {
        let weights: HashSet<&str> = graph.initializer.iter().map(|t| t.name.as_str()).collect();
        let inputs = graph.input.iter().filter(|input| !weights.contains(&*input.name)).collect();
        let mut producers = HashMap::new();
        for (index, node) in graph.node.iter().enumerate() {
            for name in node.output.iter().filter(|name| !name.is_empty()) {
                let first = producers.insert(name.as_str(), index).is_none();
                ensure!(first, "two nodes compute the value {name:?}");
            }
        }
        let outputs = outputs.map(|output| output.name.as_str()).collect();
        let mut wiring = Self { graph, inputs, outputs, nodes: Vec::new(), producers };
        wiring.sort()?;
        Ok(wiring)
    }

    /// A depth-first search from the outputs, on a stack of its own since graphs may be deep.
    fn sort(&mut self) -> Result<()> {
        let nodes = &self.graph.node;
        let (mut entered, mut finished) = (vec![false; nodes.len()], vec![false; nodes.len()]);
        let enter = |name: &str| self.producers.get(name).map(|&index| (index, false));
        let mut stack: Vec<_> = self.outputs.iter().rev().filter_map(|name| enter(name)).collect();
        while let Some((index, leaving)) = stack.pop() {
            if leaving {
                finished[index] = true;
                self.nodes.push(&nodes[index]);
            } else if !finished[index] {
                ensure!(!entered[index], "the {} depends on itself", nodes[index].title());
                entered[index] = true;
                stack.push((index, true));
                stack.extend(nodes[index].input.iter().rev().filter_map(|name| enter(name)));
            }
        }
        Ok(())
    }

    /// The nodes that read the data, and the values that hold it, if it stops at `absorbs`.
    fn reach(&self, absorbs: impl Fn(&Node) -> bool) -> (Vec<&'a Node>, HashSet<&'a str>) {
        let mut values: HashSet<&str> = self.inputs.iter().map(|i| i.name.as_str()).collect();
        let mut readers = Vec::new();
        for &node in self.nodes.iter().filter(|node| !is(node, READ_SHAPE)) {
            if node.input.iter().any(|name| values.contains(name.as_str())) {
                readers.push(node);
                if !absorbs(node) {
                    values.extend(node.output.iter().filter(|n| !n.is_empty()).map(String::as_str));
                }
            }
        }
        (readers, values)
    }

    pub fn gradient_obstacle(&self) -> Option<String> {
        let (readers, _) = self.reach(|_| false);
        readers
            .into_iter()
            .flat_map(subgraphs::with_nested)
            .find(|node| is(node, TREES))
            .map(|node| node.op_type.clone())
    }

    /// Whether an `If` looks at the data, and would decide for all rows of a pass at once.
    pub fn branches_on_data(&self) -> bool {
        let (readers, values) = self.reach(|_| false);
        let decides = |name: &String| values.contains(name.as_str());
        readers.iter().any(|node| node.op_type == "If" && node.input.first().is_some_and(decides))
    }

    pub fn routes_nan(&self) -> bool {
        let absorbs = |node: &Node| {
            is(node, TREES)
                || node.op_type == "Imputer" && node.float("replaced_value_float", 0.0).is_nan()
        };
        let carries = |node: &Node| {
            let to_integer = node.int("to").is_some_and(|to| !data_type::is_floating(to as i32));
            is(node, CARRY_NAN) && !to_integer
        };
        let (readers, values) = self.reach(absorbs);
        readers.iter().any(|node| absorbs(node))
            && readers.iter().all(|node| absorbs(node) || carries(node))
            && !self.outputs.iter().any(|output| values.contains(output))
    }

    /// The class of each column of an output, if the graph names them.
    pub fn classes(&self, mut value: &'a str) -> Option<Vec<String>> {
        // Exporters put a handful of nodes between the scores and the output.
        for _ in 0..16 {
            let node = &self.graph.node[*self.producers.get(value)?];
            if node.class_count() > 0 {
                // Without probabilities, a support vector machine scores pairs of classes.
                let pairs = !node.floats("support_vectors").is_empty()
                    && node.floats("prob_a").is_empty()
                    && node.class_count() > 2;
                let mut labels = decode::texts(node.strings("classlabels_strings"));
                labels.extend(node.integer_labels().iter().map(i64::to_string));
                return (!pairs).then_some(labels);
            }
            if let Some(labels) = self.label_table(value) {
                return Some(labels);
            }
            value = node.input.first().filter(|_| is(node, KEEP_CLASSES))?;
        }
        None
    }

    /// The table in which the position of the largest of `scores` is looked up.
    fn label_table(&self, scores: &str) -> Option<Vec<String>> {
        let reader = |operator: &str, place: usize, value: &str| {
            self.graph.node.iter().find(|node| {
                node.op_type == operator && node.input.get(place).is_some_and(|name| name == value)
            })
        };
        let best = reader("ArgMax", 0, scores)?.output.first()?;
        let name = &reader("ArrayFeatureExtractor", 1, best)?.input[0];
        let table = self.graph.initializer.iter().find(|tensor| &tensor.name == name)?;
        if table.data_type == data_type::STRING {
            return Some(decode::texts(&table.string_data));
        }
        Some(decode::tensor(table).ok()?.to_f64().ok()?.iter().map(f64::to_string).collect())
    }
}
