//! Finds the runs of steps that can be fused.

use std::collections::HashMap;
use std::f64::consts::{FRAC_1_SQRT_2, SQRT_2};
use std::sync::Arc;

use pulp::Arch;

use super::layers::{Layer, Usage};
use super::stages::{Operation, Stage};
use super::{Fusion, Link};
use crate::onnx::engine::{Kind, Tensor};
use crate::onnx::ops::is_default_domain;
use crate::onnx::program::Program;

/// A run that is found and dropped is searched again from its next step, so its length is bounded.
const MAX_LINKS: usize = 16;

pub struct Matcher<'a> {
    program: &'a Program,
    /// The steps that read each value, once for each use.
    readers: Vec<Vec<usize>>,
    /// The step that computes each value.
    writers: Vec<Option<usize>>,
    is_output: Vec<bool>,
    is_fused: Vec<bool>,
    /// Weights that several steps share are packed once.
    layers: HashMap<(usize, Usage), Option<Arc<Layer>>>,
}

impl<'a> Matcher<'a> {
    pub fn new(program: &'a Program) -> Self {
        let count = program.constants.len();
        let (mut readers, mut writers) = (vec![Vec::new(); count], vec![None; count]);
        for (index, step) in program.steps.iter().enumerate() {
            step.inputs.iter().flatten().for_each(|&place| readers[place].push(index));
            step.outputs.iter().flatten().for_each(|&place| writers[place] = Some(index));
        }
        let (mut is_output, is_fused) = (vec![false; count], vec![false; program.steps.len()]);
        program.outputs.iter().for_each(|&place| is_output[place] = true);
        Self { program, readers, writers, is_output, is_fused, layers: HashMap::new() }
    }

    pub fn is_fused(&self, step: usize) -> bool {
        self.is_fused[step]
    }

    /// Takes the longest fusion that starts at `step`, if that saves anything.
    pub fn fuse(&mut self, step: usize) -> Option<Fusion> {
        let (layer, first) = match self.layer(step) {
            Some((layer, link)) => (Some(layer), link),
            None => {
                let mut inputs = self.program.steps[step].inputs.iter().flatten();
                (None, self.link(step, *inputs.find(|&&place| self.constant(place).is_none())?)?)
            }
        };
        let mut links = vec![first];
        while links.len() < MAX_LINKS
            && let Some(next) = self.next_link(links[links.len() - 1].output)
        {
            links.push(next);
        }
        if layer.is_none() && !links.iter().flat_map(|link| &link.stages).any(Stage::saves_passes) {
            return None;
        }
        links.iter().flat_map(|link| &link.steps).for_each(|&step| self.is_fused[step] = true);
        Some(Fusion { layer, links })
    }

    /// The operator of a step that is free to be fused.
    fn name(&self, step: usize) -> Option<&'a str> {
        let node = &self.program.steps[step].node;
        (is_default_domain(&node.domain) && !self.is_fused[step]).then_some(&node.op_type)
    }

    /// The first output, if no other is used.
    fn output(&self, step: usize) -> Option<usize> {
        let (first, others) = self.program.steps[step].outputs.split_first()?;
        first.filter(|_| others.iter().all(Option::is_none))
    }

    fn constant(&self, place: usize) -> Option<&'a Tensor> {
        self.program.constants[place].as_ref()
    }

    /// A constant that changes neither the type nor the shape of what it is combined with.
    fn scalar(&self, place: usize) -> Option<f64> {
        self.constant(place).filter(|own| own.kind() <= Kind::F32 && own.rank() <= 1)?.item().ok()
    }

    /// Whether `place` holds `number`, to single precision.
    fn holds(&self, place: usize, number: f64) -> bool {
        self.scalar(place).is_some_and(|own| (own / number - 1.0).abs() <= f64::from(f32::EPSILON))
    }

    /// The other operand, if `step` applies the operator `name` to `x` and something else.
    fn other(&self, step: usize, name: &str, x: usize) -> Option<usize> {
        let own = &self.program.steps[step];
        let &[Some(a), Some(b)] = &own.inputs[..] else { return None };
        let fits = self.name(step)? == name && a != b && own.node.int("axis").is_none();
        let commutes = matches!(name, "Add" | "Mul");
        (fits && (a == x || (commutes && b == x))).then_some(if a == x { b } else { a })
    }

    /// The steps that read `place`, if they are `N` and the model does not return it.
    fn readers<const N: usize>(&self, place: usize) -> Option<[usize; N]> {
        self.readers[place][..].try_into().ok().filter(|_| !self.is_output[place])
    }

    /// The only step that reads the output of `step`, if its operator is `name`.
    fn then(&self, step: usize, name: &str) -> Option<usize> {
        let [next] = self.readers(self.output(step)?)?;
        (self.name(next)? == name).then_some(next)
    }

    /// The same for an operator of two operands, with the other one.
    fn then_with(&self, step: usize, name: &str) -> Option<(usize, usize)> {
        let next = self.then(step, name)?;
        Some((next, self.other(next, name, self.output(step)?)?))
    }

    fn linked(&self, input: usize, mut steps: Vec<usize>, stages: Vec<Stage>) -> Option<Link> {
        steps.sort_unstable();
        Some(Link { input, output: self.output(*steps.last()?)?, steps, stages })
    }

    fn layer(&mut self, index: usize) -> Option<(Arc<Layer>, Link)> {
        let step = &self.program.steps[index];
        let (node, mut stages) = (&step.node, Vec::new());
        let usage = match self.name(index)? {
            "MaxPool" if step.inputs.len() == 1 => {
                let link = self.linked(step.input(0)?, vec![index], stages)?;
                return Some((Arc::new(Layer::MaxPool), link));
            }
            "Conv" => {
                Usage::Convolution { groups: node.int("group").unwrap_or(1).try_into().ok()? }
            }
            "MatMul" if self.constant(step.input(1)?).is_none() => {
                let link = self.linked(step.input(0)?, vec![index], stages)?;
                return Some((Arc::new(Layer::Product), link));
            }
            "MatMul" => Usage::Dense { transposed: false },
            "Gemm"
                if !node.flag("transA", false)
                    && [node.float("alpha", 1.0), node.float("beta", 1.0)] == [1.0; 2] =>
            {
                stages.extend(step.input(2).map(|term| Stage::With(Operation::Add, term)));
                Usage::Dense { transposed: node.flag("transB", false) }
            }
            _ => return None,
        };
        let (link, place) = (self.linked(step.input(0)?, vec![index], stages)?, step.input(1)?);
        let weights = self.constant(place)?;
        let pack = || Layer::new(Arch::new(), weights, usage).map(Arc::new);
        Some((self.layers.entry((place, usage)).or_insert_with(pack).clone()?, link))
    }

    /// A link that holds every use of `x`, which can then be overwritten.
    fn next_link(&self, x: usize) -> Option<Link> {
        let readers = Some(&self.readers[x]).filter(|own| own.len() <= 2 && !self.is_output[x])?;
        let mut links = readers.iter().filter_map(|&step| self.link(step, x));
        links.find(|link| {
            readers.iter().all(|step| link.steps.contains(step))
                && !link.stages.iter().any(|stage| matches!(*stage, Stage::With(_, at) if at == x))
        })
    }

    /// The link that starts with `step` reading `x`.
    fn link(&self, step: usize, x: usize) -> Option<Link> {
        let pattern = self
            .gelu(step, x)
            .or_else(|| self.swish(step, x))
            .or_else(|| self.standardize(step, x));
        match pattern {
            Some((steps, stage)) => self.linked(x, steps, vec![stage]),
            None => self.linked(x, vec![step], self.single(step, x)?),
        }
    }

    fn single(&self, index: usize, x: usize) -> Option<Vec<Stage>> {
        let (step, name) = (&self.program.steps[index], self.name(index)?);
        let (node, with) = (&step.node, |own| Some(Stage::With(own, self.other(index, name, x)?)));
        let bound = |input: usize, attribute: &str, default: f32| {
            let given = step.input(input).map(|place| self.scalar(place));
            given.unwrap_or(Some(node.float(attribute, default))).map(|bound| bound as f32)
        };
        let axis = |default: i64| node.int("axis").unwrap_or(default);
        Some(vec![match name {
            "Add" => with(Operation::Add)?,
            "Mul" => with(Operation::Multiply)?,
            "Div" => with(Operation::Divide)?,
            _ if step.input(0) != Some(x) => return None,
            "Relu" => Stage::Clamp(0.0, f32::INFINITY),
            "Clip" => {
                Stage::Clamp(bound(1, "min", f32::NEG_INFINITY)?, bound(2, "max", f32::INFINITY)?)
            }
            "LeakyRelu" => Stage::LeakyRelu(node.float("alpha", 0.01) as f32),
            "Gelu" if node.text("approximate", "none").ok()? == "none" => Stage::Gelu,
            "HardSwish" => Stage::HardSwish,
            "Softmax" => {
                Stage::Softmax { axis: axis(if self.program.opset < 13 { 1 } else { -1 }) }
            }
            "BatchNormalization"
                if step.outputs.len() == 1
                    && node.flag("spatial", true)
                    && !node.flag("training_mode", false) =>
            {
                let stored = |input| step.input(input).filter(|&at| self.constant(at).is_some());
                let parameters = [stored(1)?, stored(2)?, stored(3)?, stored(4)?];
                Stage::BatchNorm { parameters, epsilon: node.float("epsilon", 1e-5) as f32 }
            }
            "LayerNormalization" => {
                let epsilon = node.float("epsilon", 1e-5) as f32;
                let mut stages = vec![
                    Stage::Standardize { axis: axis(-1), epsilon },
                    Stage::With(Operation::Multiply, step.input(1)?),
                ];
                stages.extend(step.input(2).map(|term| Stage::With(Operation::Add, term)));
                return Some(stages);
            }
            _ => return None,
        }])
    }

    /// `x · (erf(x / √2) + 1) · 0.5`, with the three factors in any order.
    fn gelu(&self, scaled: usize, x: usize) -> Option<(Vec<usize>, Stage)> {
        let by = |name, number| self.other(scaled, name, x).filter(|&at| self.holds(at, number));
        by("Div", SQRT_2).or_else(|| by("Mul", FRAC_1_SQRT_2))?;
        let erf = self.then(scaled, "Erf")?;
        let (raised, _) = self.then_with(erf, "Add").filter(|&(_, one)| self.holds(one, 1.0))?;
        let (product, factor) = self.then_with(raised, "Mul")?;
        let (third, fits) = if factor == x || self.holds(factor, 0.5) {
            let (last, other) = self.then_with(product, "Mul")?;
            (last, if factor == x { self.holds(other, 0.5) } else { other == x })
        } else {
            let halved = self.writers[factor]?;
            let is_half = self.holds(self.other(halved, "Mul", x)?, 0.5);
            (halved, is_half && self.readers(factor) == Some([product]))
        };
        fits.then(|| (vec![scaled, erf, raised, product, third], Stage::Gelu))
    }

    /// `x · sigmoid(x)`.
    fn swish(&self, gate: usize, x: usize) -> Option<(Vec<usize>, Stage)> {
        let (product, factor) = self.then_with(gate, "Mul")?;
        let fits = self.name(gate)? == "Sigmoid" && self.program.steps[gate].input(0) == Some(x);
        (fits && factor == x).then(|| (vec![gate, product], Stage::Swish))
    }

    /// The one axis along which a step takes the mean of `x`, keeping it.
    fn mean_axis(&self, index: usize, x: usize) -> Option<i64> {
        let step = &self.program.steps[index];
        let fits = self.name(index)? == "ReduceMean" && step.input(0) == Some(x);
        let axes = match step.input(1) {
            Some(place) => self.constant(place)?.values().ok()?,
            None => step.node.ints("axes"),
        };
        (fits && step.node.flag("keepdims", true) && axes.len() == 1).then(|| axes[0])
    }

    /// `d / √(mean(d²) + ε)` with `d = x − mean(x)`: layer normalisation before opset 17.
    fn standardize(&self, mean: usize, x: usize) -> Option<(Vec<usize>, Stage)> {
        let (axis, centre) = (self.mean_axis(mean, x)?, self.then(mean, "Sub")?);
        let centred = self.output(centre)?;
        let [square, quotient] = self.readers(centred)?;
        let variance = self.then(square, "ReduceMean")?;
        let (guarded, epsilon) = self.then_with(variance, "Add")?;
        let root = self.then(guarded, "Sqrt")?;
        let fits = self.other(centre, "Sub", x)? == self.output(mean)?
            && self.scalar(self.other(square, "Pow", centred)?)? == 2.0
            && self.mean_axis(variance, self.output(square)?)? == axis
            && self.then(root, "Div")? == quotient
            && self.other(quotient, "Div", centred)? == self.output(root)?;
        let stage = Stage::Standardize { axis, epsilon: self.scalar(epsilon)? as f32 };
        fits.then(|| (vec![mean, centre, square, variance, guarded, root, quotient], stage))
    }
}
