//! A graph as a list of steps over numbered values.

use std::collections::{BTreeSet, HashMap};

use levelset_core::{Result, Within};

use super::engine::{Run, Tensor};
use super::ops::{self, Call, Kernel};
use super::wiring::Wiring;
use super::{decode, proto, subgraphs};

/// The last version of the default operator set whose changes are known.
const MAX_OPSET: i64 = 29;

pub struct Step {
    pub node: proto::Node,
    kernel: Kernel,
    pub inputs: Vec<Option<usize>>,
    pub outputs: Vec<Option<usize>>,
    /// The values that no later step reads.
    releases: Vec<usize>,
}

impl Step {
    /// The place of an input, unless it is left out.
    pub fn input(&self, index: usize) -> Option<usize> {
        *self.inputs.get(index)?
    }

    pub fn apply(&self, run: &Run, opset: i64, values: &mut [Option<Tensor>]) -> Result<()> {
        let inputs = self.inputs.iter().map(|&place| values[place?].as_ref()).collect();
        self.store(self.evaluate(run, opset, inputs)?, values)
    }

    pub fn evaluate(
        &self,
        run: &Run,
        opset: i64,
        inputs: Vec<Option<&Tensor>>,
    ) -> Result<Vec<Tensor>> {
        (self.kernel)(&Call { run, node: &self.node, opset, inputs })
            .map_err(|error| error.within(self.node.title()))
    }

    pub fn store(&self, results: Vec<Tensor>, values: &mut [Option<Tensor>]) -> Result<()> {
        let mut results = results.into_iter();
        for (index, place) in self.outputs.iter().enumerate() {
            let result = results.next();
            if let Some(place) = *place {
                ensure!(result.is_some(), "{}: output {index} is not supported", self.node.title());
                values[place] = result;
            }
        }
        Ok(())
    }
}

pub struct Program {
    pub opset: i64,
    pub steps: Vec<Step>,
    /// Every value that does not depend on the inputs, which are the first values.
    pub constants: Vec<Option<Tensor>>,
    pub outputs: Vec<usize>,
}

pub fn default_opset(imports: &[proto::Opset]) -> Result<i64> {
    ensure!(!imports.is_empty(), "the file names no operator set, so it may be cut short");
    let versions = imports.iter().filter(|import| ops::is_default_domain(&import.domain));
    // A file with `ai.onnx.ml` operators alone need not import the default set.
    let opset = versions.map(|import| import.version).max().unwrap_or(MAX_OPSET);
    ensure!(opset <= MAX_OPSET, "the model uses opset {opset}, and the last known is {MAX_OPSET}");
    Ok(opset)
}

fn check_operators(nodes: &[&proto::Node]) -> Result<()> {
    let missing: BTreeSet<String> = nodes
        .iter()
        .flat_map(|node| subgraphs::with_nested(node))
        .filter(|node| ops::find(node).is_none())
        .map(|node| format!("{}.{}", node.domain, node.op_type).trim_start_matches('.').to_owned())
        .collect();
    let list = Vec::from_iter(missing).join(", ");
    ensure!(list.is_empty(), "the model uses operators that are not supported: {list}");
    Ok(())
}

impl Program {
    pub fn new(wiring: &Wiring, opset: i64) -> Result<Self> {
        check_operators(&wiring.nodes)?;
        let read = wiring.nodes.iter().flat_map(|node| &node.input).map(String::as_str);
        let mut read: BTreeSet<&str> = read.chain(wiring.outputs.iter().copied()).collect();
        read.remove("");

        let mut places: HashMap<&str, usize> =
            wiring.inputs.iter().map(|input| input.name.as_str()).zip(0..).collect();
        let mut constants = vec![None; wiring.inputs.len()];
        for tensor in wiring.graph.initializer.iter().filter(|t| read.contains(t.name.as_str())) {
            places.insert(&tensor.name, constants.len());
            let decoded =
                decode::tensor(tensor).within(format_args!("tensor {:?}", tensor.name))?;
            constants.push(Some(decoded));
        }
        let place = |places: &HashMap<&str, usize>, name: &str| {
            places.get(name).copied().ok_or_else(|| fault!("nothing computes the value {name:?}"))
        };

        let (folding, mut steps) = (Run::rehearsal(), Vec::new());
        for &node in &wiring.nodes {
            let inputs =
                node.input.iter().map(|name| (!name.is_empty()).then(|| place(&places, name)));
            let inputs = inputs.map(Option::transpose).collect::<Result<Vec<_>>>()?;
            let outputs = node.output.iter().map(|name| {
                read.contains(name.as_str()).then(|| {
                    places.insert(name, constants.len());
                    constants.push(None);
                    constants.len() - 1
                })
            });
            let (outputs, kernel) =
                (outputs.collect(), ops::kernel(node, opset).within(node.title())?);
            let step = Step { node: node.clone(), kernel, inputs, outputs, releases: Vec::new() };
            if step.inputs.iter().flatten().all(|&place| constants[place].is_some()) {
                let skipped = folding.skipped_products();
                step.apply(&folding, opset, &mut constants)?;
                if folding.skipped_products() == skipped {
                    continue;
                }
                step.outputs.iter().flatten().for_each(|&place| constants[place] = None);
            }
            steps.push(step);
        }
        let outputs = wiring.outputs.iter().map(|name| place(&places, name));
        let mut program =
            Self { opset, steps, constants, outputs: outputs.collect::<Result<_>>()? };
        program.plan_releases();
        Ok(program)
    }

    fn plan_releases(&mut self) {
        let mut needed = vec![false; self.constants.len()];
        self.outputs.iter().for_each(|&place| needed[place] = true);
        for step in self.steps.iter_mut().rev() {
            let inputs = step.inputs.iter().flatten().copied();
            step.releases =
                inputs.filter(|&at| !std::mem::replace(&mut needed[at], true)).collect();
        }
        for (constant, needed) in self.constants.iter_mut().zip(needed) {
            constant.take_if(|_| !needed);
        }
    }

    pub fn weight_count(&self) -> usize {
        self.constants.iter().flatten().map(Tensor::count).sum()
    }

    /// Counts a pass against the limit, and returns the values before its first step.
    pub fn start(&self, run: &Run, inputs: &[Tensor]) -> Result<Vec<Option<Tensor>>> {
        // An empty body takes time too.
        run.reserve_nodes(self.steps.len().max(1))?;
        let mut values = self.constants.clone();
        values.iter_mut().zip(inputs).for_each(|(value, input)| *value = Some(input.clone()));
        Ok(values)
    }

    pub fn run(&self, run: &Run, inputs: &[Tensor]) -> Result<Vec<Tensor>> {
        self.run_watched(run, inputs, &mut |_, _| {})
    }

    /// `watch` is shown each node with each value that it reads.
    pub fn run_watched(
        &self,
        run: &Run,
        inputs: &[Tensor],
        watch: &mut dyn FnMut(&proto::Node, &Tensor),
    ) -> Result<Vec<Tensor>> {
        let mut values = self.start(run, inputs)?;
        for step in &self.steps {
            run.check_cancelled()?;
            let read =
                step.inputs.iter().flatten().filter(|&&place| self.constants[place].is_none());
            read.filter_map(|&place| values[place].as_ref())
                .for_each(|value| watch(&step.node, value));
            step.apply(run, self.opset, &mut values)?;
            step.releases.iter().for_each(|&place| values[place] = None);
        }
        let output = |&place: &usize| values[place].clone().expect("outputs are never released");
        Ok(self.outputs.iter().map(output).collect())
    }
}
