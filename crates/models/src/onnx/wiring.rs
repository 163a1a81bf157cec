//! What the connections of a graph say: which nodes matter, in what order, and what reaches them.

use std::collections::{HashMap, HashSet};

use levelset_core::Result;

use super::proto::{Graph, Node, ValueInfo, data_type};
use super::{decode, subgraphs};

const TREES: &[&str] = &["TreeEnsemble", "TreeEnsembleClassifier", "TreeEnsembleRegressor"];
/// Operators that round real numbers to a few levels.
const QUANTISERS: &[&str] = &["DynamicQuantizeLinear", "QuantizeLinear"];
const RANDOM: &[&str] = &[
    "Bernoulli",
    "Multinomial",
    "RandomNormal",
    "RandomNormalLike",
    "RandomUniform",
    "RandomUniformLike",
];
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
    "Where",
];
/// Operators whose columns stand for the same classes as those of their first input.
const KEEP_CLASSES: &[&str] =
    &["Cast", "Div", "Identity", "LogSoftmax", "Mul", "Normalizer", "Sigmoid", "Softmax"];

fn is(node: &Node, operators: &[&str]) -> bool {
    operators.contains(&node.op_type.as_str())
}

/// Whether a NaN means "missing" to `node`, and goes no further.
fn absorbs_nan(node: &Node) -> bool {
    is(node, TREES)
        || is(node, &["IsNaN"])
        || node.op_type == "Imputer" && node.float("replaced_value_float", 0.0).is_nan()
}

fn carries_nan(node: &Node) -> bool {
    let to_integer = node.int("to").is_some_and(|to| !data_type::is_floating(to as i32));
    is(node, CARRY_NAN) && !to_integer
}

/// Whether `node` would turn a NaN into a number that means nothing.
pub fn hides_nan(node: &Node) -> bool {
    !(absorbs_nan(node) || carries_nan(node) || is(node, READ_SHAPE))
}

/// Which columns may hold a NaN.
#[derive(Clone, Copy, PartialEq)]
pub enum Gaps {
    Nowhere,
    /// It depends on where the column leads.
    Somewhere,
    Anywhere,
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
            .find(|node| is(node, TREES) || is(node, QUANTISERS))
            .map(|node| node.op_type.clone())
    }

    /// Whether something would be decided for all rows of a pass at once: a branch, or a range to quantise.
    pub fn needs_single_rows(&self) -> bool {
        let (readers, values) = self.reach(|_| false);
        let decides = |name: &String| values.contains(name.as_str());
        readers.iter().any(|node| node.op_type == "If" && node.input.first().is_some_and(decides))
            || readers
                .into_iter()
                .flat_map(subgraphs::with_nested)
                .any(|node| node.op_type == "DynamicQuantizeLinear")
    }

    pub fn gaps(&self) -> Gaps {
        let (readers, values) = self.reach(|node| !carries_nan(node));
        if !readers.iter().any(|node| absorbs_nan(node)) {
            return Gaps::Nowhere;
        }
        let escapes = readers.iter().any(|node| hides_nan(node))
            || self.outputs.iter().any(|output| values.contains(output));
        if escapes { Gaps::Somewhere } else { Gaps::Anywhere }
    }

    /// The outputs that are drawn at random.
    pub fn random_outputs(&self) -> Vec<&'a str> {
        let mut random = HashSet::new();
        for node in self.nodes.iter().filter(|node| !is(node, READ_SHAPE)) {
            let draws = subgraphs::with_nested(node).into_iter().any(|node| is(node, RANDOM));
            if draws || node.input.iter().any(|name| random.contains(name.as_str())) {
                random
                    .extend(node.output.iter().filter(|name| !name.is_empty()).map(String::as_str));
            }
        }
        self.outputs.iter().copied().filter(|output| random.contains(output)).collect()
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
