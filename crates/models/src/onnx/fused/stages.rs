//! What is done in place to the rows of a result while they are in the cache. A row is the last axis.

use std::f32::consts::FRAC_1_SQRT_2;

use levelset_core::Result;
use pulp::{Arch, Simd, WithSimd};

use super::values::{Order, Values};
use crate::onnx::engine::{Kind, Layout, Real, Tensor, position};

/// Values that go through all the stages together, within the first-level cache.
const BLOCK_VALUES: usize = 1 << 12;
/// Partial results of a reduction, which vectorise.
const LANES: usize = 16;

#[derive(Clone, Copy)]
pub enum Operation {
    Add,
    Multiply,
    Divide,
}

#[derive(Clone, Copy)]
pub enum Stage {
    /// Arithmetic with the value at a place.
    With(Operation, usize),
    Clamp(f32, f32),
    LeakyRelu(f32),
    Gelu,
    Swish,
    HardSwish,
    /// The `parameters` are the places of each channel's scale, bias, mean and variance.
    BatchNorm {
        parameters: [usize; 4],
        epsilon: f32,
    },
    /// To mean 0 and variance 1, with `epsilon` added to the variance.
    Standardize {
        axis: i64,
        epsilon: f32,
    },
    Softmax {
        axis: i64,
    },
}

/// The other side of some arithmetic.
struct Operand {
    tensor: Tensor,
    /// Where each row's values start, unless there is one value in all, or one for each of the result's.
    starts: Option<Vec<usize>>,
}

/// Stages with their operands, for a result of one shape.
pub struct Stages {
    shape: Vec<usize>,
    order: Order,
    bound: Vec<(Stage, Option<Operand>)>,
}

impl Stages {
    /// No stages yet. The `shape` is the stored one, and has an axis and an element.
    pub fn new(shape: Vec<usize>, order: Order) -> Self {
        Self { shape, order, bound: Vec::new() }
    }

    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    pub fn order(&self) -> Order {
        self.order
    }

    pub fn width(&self) -> usize {
        self.shape[self.shape.len() - 1]
    }

    /// Adds all the `stages` if they suit the result, and otherwise none.
    pub fn extend(&mut self, stages: &[Stage], values: &Values) -> Result<bool> {
        let (rank, mut bound) = (self.shape.len(), Vec::new());
        for &stage in stages {
            let operand = match stage {
                Stage::With(_, place) => match self.operand(place, values)? {
                    None => return Ok(false),
                    found => found,
                },
                Stage::BatchNorm { parameters, epsilon } => {
                    let Some([factor, term]) = self.normalization(parameters, epsilon, values)
                    else {
                        return Ok(false);
                    };
                    bound.push((Stage::With(Operation::Multiply, parameters[0]), Some(factor)));
                    bound.push((Stage::With(Operation::Add, parameters[1]), Some(term)));
                    continue;
                }
                Stage::Standardize { axis, .. } | Stage::Softmax { axis }
                    if self.order != Order::Plain
                        || position(axis, rank).ok() != Some(rank - 1) =>
                {
                    return Ok(false);
                }
                _ => None,
            };
            bound.push((stage, operand));
        }
        self.bound.append(&mut bound);
        Ok(true)
    }

    /// The value at `place`, if it changes neither the shape nor the type of the result.
    fn operand(&self, place: usize, values: &Values) -> Result<Option<Operand>> {
        let (stored, rank) = (values.stored(place), self.shape.len());
        if stored.kind() != Kind::F32 || stored.rank() > rank {
            return Ok(None);
        }
        Ok(self.aligned(values.arranged(place, self.order, rank)?))
    }

    /// The factor and the term that batch normalisation comes to.
    fn normalization(
        &self,
        parameters: [usize; 4],
        epsilon: f32,
        values: &Values,
    ) -> Option<[Operand; 2]> {
        let axis = if self.order == Order::Plain { 1 } else { self.shape.len() - 1 };
        let channels = *self.shape.get(axis)?;
        let [scale, bias, mean, variance] = parameters.map(|place| {
            values.stored(place).values::<f32>().ok().filter(|own| own.len() == channels)
        });
        let factors = scale?
            .iter()
            .zip(variance?)
            .map(|(scale, variance)| scale * (variance + epsilon).sqrt().recip());
        let factors = Vec::from_iter(factors);
        let terms = bias?
            .iter()
            .zip(mean?)
            .zip(&factors)
            .map(|((bias, mean), factor)| bias - mean * factor)
            .collect();
        let mut shape = vec![1; self.shape.len() - axis];
        shape[0] = channels;
        let operand = |own| self.aligned(Tensor::new(&shape, own).ok()?);
        Some([operand(factors)?, operand(terms)?])
    }

    fn aligned(&self, tensor: Tensor) -> Option<Operand> {
        let mut layout = Layout::broadcast(tensor.shape(), &self.shape).ok()?;
        let is_regular = [1, self.shape.iter().product()].contains(&tensor.count());
        layout.shape[self.shape.len() - 1] = 1;
        Some(Operand { tensor, starts: (!is_regular).then(|| layout.positions().collect()) })
    }

    /// Takes the result's `rows`, from number `first`, through the stages.
    pub fn apply(&self, first: usize, rows: &mut [f32]) {
        if !self.bound.is_empty() {
            Arch::new().dispatch(Sweep { stages: self, first, rows });
        }
    }
}

/// A closure this long would not be inlined, and so would be compiled without vectors.
struct Sweep<'a> {
    stages: &'a Stages,
    first: usize,
    rows: &'a mut [f32],
}

impl WithSimd for Sweep<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let width = self.stages.width();
        let height = BLOCK_VALUES.div_ceil(width);
        for (index, block) in self.rows.chunks_mut(height * width).enumerate() {
            for (stage, operand) in &self.stages.bound {
                stage.apply(operand.as_ref(), block, self.first + index * height, width);
            }
        }
    }
}

#[inline(always)]
fn each(values: &mut [f32], f: impl Fn(f32) -> f32) {
    for value in values {
        *value = f(*value);
    }
}

/// Folds `values` with `step` in several lanes, and then the lanes with `join`.
#[inline(always)]
fn reduce(
    values: &[f32],
    start: f32,
    step: impl Fn(f32, f32) -> f32,
    join: impl Fn(f32, f32) -> f32,
) -> f32 {
    let (blocks, rest) = values.as_chunks::<LANES>();
    let mut result = start;
    if !blocks.is_empty() {
        let mut lanes = [start; LANES];
        for block in blocks {
            for lane in 0..LANES {
                lanes[lane] = step(lanes[lane], block[lane]);
            }
        }
        // Without the barrier, the compiler narrows the loop above to suit the joining.
        let lanes = std::hint::black_box(lanes);
        for quarter in lanes.as_chunks::<4>().0 {
            result = join(result, join(join(quarter[0], quarter[1]), join(quarter[2], quarter[3])));
        }
    }
    for &value in rest {
        result = step(result, value);
    }
    result
}

#[inline(always)]
fn standardize(row: &mut [f32], epsilon: f32) {
    let (count, add) = (row.len() as f32, |a, b| a + b);
    let mean = reduce(row, 0.0, add, add) / count;
    let variance = reduce(row, 0.0, |sum, x| sum + (x - mean) * (x - mean), add) / count;
    let inverse = (variance + epsilon).sqrt().recip();
    each(row, |x| (x - mean) * inverse);
}

#[inline(always)]
fn softmax(block: &mut [f32], width: usize) {
    let (larger, add) = (|a, b| if b > a { b } else { a }, |a, b| a + b);
    for row in block.chunks_exact_mut(width) {
        let largest = reduce(row, f32::NEG_INFINITY, larger, larger);
        each(row, |x| x - largest);
    }
    for x in block.iter_mut() {
        // Masked scores give 0. Reaching it by underflow is slow on many processors.
        let vanishes = *x < -104.0;
        let weight = if vanishes { 0.0 } else { *x }.exponential();
        *x = if vanishes { 0.0 } else { weight };
    }
    for row in block.chunks_exact_mut(width) {
        let inverse = reduce(row, 0.0, add, add).recip();
        each(row, |x| x * inverse);
    }
}

impl Operand {
    #[inline(always)]
    fn combine(&self, block: &mut [f32], first: usize, width: usize, f: impl Fn(f32, f32) -> f32) {
        let values: &[f32] = self.tensor.values().expect("the type was checked");
        let (length, starts, is_repeated) = match &self.starts {
            Some(starts) => (width, &starts[first..], self.tensor.shape().last() == Some(&1)),
            None if values.len() == 1 => (block.len(), &[0][..], true),
            None => (block.len(), &[first * width][..], false),
        };
        for (line, &start) in block.chunks_exact_mut(length).zip(starts) {
            if is_repeated {
                let other = values[start];
                each(line, |x| f(x, other));
            } else {
                for (x, &other) in line.iter_mut().zip(&values[start..]) {
                    *x = f(*x, other);
                }
            }
        }
    }
}

impl Stage {
    /// Whether the ordinary operators go over the values several times for this.
    pub fn saves_passes(&self) -> bool {
        !matches!(self, Self::With(..) | Self::Clamp(..) | Self::LeakyRelu(_))
    }

    #[inline(always)]
    fn apply(self, operand: Option<&Operand>, block: &mut [f32], first: usize, width: usize) {
        match self {
            Self::With(operation, _) => {
                let operand = operand.expect("arithmetic has an operand");
                match operation {
                    Operation::Add => operand.combine(block, first, width, |a, b| a + b),
                    Operation::Multiply => operand.combine(block, first, width, |a, b| a * b),
                    Operation::Divide => operand.combine(block, first, width, |a, b| a / b),
                }
            }
            Self::Clamp(low, high) => each(block, |x| {
                let raised = if x < low { low } else { x };
                if raised > high { high } else { raised }
            }),
            Self::LeakyRelu(slope) => each(block, |x| if x > 0.0 { x } else { slope * x }),
            Self::Gelu => {
                for x in block {
                    *x *= 0.5 + 0.5 * (*x * FRAC_1_SQRT_2).error_function();
                }
            }
            Self::Swish => {
                for x in block {
                    *x *= x.logistic();
                }
            }
            Self::HardSwish => each(block, |x| x * (x * (1.0 / 6.0) + 0.5).clamp(0.0, 1.0)),
            Self::Standardize { epsilon, .. } => {
                for row in block.chunks_exact_mut(width) {
                    standardize(row, epsilon);
                }
            }
            Self::BatchNorm { .. } => unreachable!("it is bound as arithmetic"),
            Self::Softmax { .. } => softmax(block, width),
        }
    }
}
