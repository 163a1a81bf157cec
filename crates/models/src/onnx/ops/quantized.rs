//! Quantised operators. An integer q stands for (q − zero point)·scale.
//!
//! Sums of products of integers are taken in double precision, where they are exact.

use std::sync::OnceLock;

use levelset_core::Result;

use super::Operator::{self, Many, One, Prepared};
use super::matrix::matmul;
use super::windows::convolve;
use super::{Call, Kernel, kind_of, per_channel};
use crate::onnx::engine::{Element, Kind, Run, Tensor, map, sizes};
use crate::onnx::proto::data_type::{UINT8, narrow_integer};

pub fn find(name: &str) -> Option<Operator> {
    Some(match name {
        "QuantizeLinear" => One(quantize),
        "DequantizeLinear" => One(dequantize),
        "DynamicQuantizeLinear" => Many(quantize_to_range),
        "MatMulInteger" => Prepared(|_, _| Ok(integer_product(Product::Matrix))),
        "ConvInteger" => Prepared(|_, _| Ok(integer_product(Product::Convolution))),
        "QLinearMatMul" => Prepared(|_, _| Ok(scaled_product(Product::Matrix))),
        "QLinearConv" => Prepared(|_, _| Ok(scaled_product(Product::Convolution))),
        _ => return None,
    })
}

/// A scale or zero point, shaped for `x`: it is one value, or one for each place along `axis`, or
/// for each block of such places.
fn spread(c: &Call, given: &Tensor, x: &Tensor, axis: i64) -> Result<Tensor> {
    let block = sizes(&[c.node.int("block_size").unwrap_or(0)])?[0];
    if given.count() == 1 {
        return given.reshape(&[]);
    }
    let axis = x.axis(axis)?;
    match given.rank() {
        _ if block > 0 => c.run.take(
            given,
            given.axis(axis as i64)?,
            (0..x.shape()[axis]).map(|at| at / block).collect(),
        ),
        1 => given.reshape(&[vec![given.count()], vec![1; x.rank() - axis - 1]].concat()),
        _ => Ok(given.clone()),
    }
}

/// `steps` rounded, plus the `zero` point, and cut to the range of the integer type `code`.
fn saturated(run: &Run, steps: &Tensor, zero: &Tensor, code: Option<i32>) -> Result<Tensor> {
    let known = code.and_then(|code| Some((code, narrow_integer(code)?)));
    let (code, (bits, is_signed)) =
        known.ok_or_else(|| fault!("it must give integers of 2 to 16 bits"))?;
    let least = if is_signed { -(1 << (bits - 1)) } else { 0 };
    let whole = with_real!(
        steps.kind(),
        map(run, steps, |step: T| step.as_f64().round_ties_even() as i64)?
    );
    let cut = move |whole: i64, zero: i64| {
        whole.saturating_add(zero).clamp(least, least + (1 << bits) - 1)
    };
    Ok(run.zip(&whole, zero, cut)?.of_integer_type(code))
}

fn parameter(c: &Call, index: usize) -> Result<Tensor> {
    spread(
        c,
        c.optional(index).unwrap_or(&Tensor::scalar(0_i64)),
        c.x()?,
        c.node.int("axis").unwrap_or(1),
    )
}

fn output_type(c: &Call) -> Option<i32> {
    c.node.int("output_dtype").filter(|&code| code != 0).map(|code| code as i32)
}

fn quantize(c: &Call) -> Result<Tensor> {
    let code = output_type(c).or(c.optional(2).map_or(Some(UINT8), |zero| zero.integer_type));
    saturated(c.run, &c.run.div(c.x()?, &parameter(c, 1)?)?, &parameter(c, 2)?, code)
}

fn dequantize(c: &Call) -> Result<Tensor> {
    let kind = output_type(c).map_or(Ok(c.input(1)?.kind()), kind_of)?;
    let steps = c.run.cast(&c.run.sub(c.x()?, &parameter(c, 2)?)?, kind)?;
    c.run.mul(&steps, &c.run.cast(&parameter(c, 1)?, kind)?)
}

/// To bytes that span the values and 0.
fn quantize_to_range(c: &Call) -> Result<Vec<Tensor>> {
    let values = c.x()?.values::<f32>()?.iter();
    let (least, most) =
        values.fold((0.0_f32, 0.0_f32), |(least, most), &x| (least.min(x), most.max(x)));
    let scale = if most > least { (most - least) / 255.0 } else { 1.0 };
    let zero = Tensor::scalar((-least / scale).clamp(0.0, 255.0).round_ties_even() as i64);
    let scale = Tensor::scalar(scale);
    let bytes = saturated(c.run, &c.run.div(c.x()?, &scale)?, &zero, Some(UINT8))?;
    Ok(vec![bytes, scale, zero.of_integer_type(UINT8)])
}

#[derive(Clone, Copy)]
enum Product {
    Matrix,
    Convolution,
}

/// A node's stored weights and their zero point, and the difference, which is taken only once.
type Weights = OnceLock<([Option<Tensor>; 2], Tensor)>;

impl Product {
    /// The axes of the two factors along which their scales and zero points may vary.
    fn axes(self) -> [i64; 2] {
        match self {
            Self::Matrix => [-2, -1],
            Self::Convolution => [1, 0],
        }
    }

    /// Each factor is given by the places among the inputs of its integers and its zero point.
    fn of(self, c: &Call, [first, second]: [[usize; 2]; 2], known: &Weights) -> Result<Tensor> {
        let centred = |[own, zero]: [usize; 2], axis: i64| {
            let own = c.run.cast(c.input(own)?, Kind::F64)?;
            c.optional(zero)
                .map_or(Ok(own.clone()), |zero| c.run.sub(&own, &spread(c, zero, &own, axis)?))
        };
        let given = second.map(|index| c.optional(index).cloned());
        let is_same =
            |(a, b): (&Option<Tensor>, &Option<Tensor>)| a.iter().zip(b).all(|(a, b)| a.is(b));
        let weights = match known.get() {
            Some((own, weights)) if own.iter().zip(&given).all(is_same) => weights.clone(),
            _ => centred(second, self.axes()[1])?,
        };
        known.get_or_init(|| (given, weights.clone()));
        let x = centred(first, self.axes()[0])?;
        match self {
            Self::Matrix => matmul(c.run, &x, &weights),
            Self::Convolution => convolve(c, &x, &weights, false),
        }
    }
}

fn integer_product(product: Product) -> Kernel {
    let known = Weights::new();
    Box::new(move |c| Ok(vec![c.run.cast(&product.of(c, [[0, 2], [1, 3]], &known)?, Kind::Int)?]))
}

/// The inputs are integers, scale and zero point of each factor, the last two of the result, and a bias.
fn scaled_product(product: Product) -> Kernel {
    let known = Weights::new();
    Box::new(move |c| {
        let (run, mut sums) = (c.run, product.of(c, [[0, 2], [3, 5]], &known)?);
        if let Some(bias) = c.optional(8) {
            sums = run.add(&sums, &per_channel(bias, &sums)?)?;
        }
        let [left, right] = match product {
            Product::Matrix => product.axes(),
            Product::Convolution => [1, 1],
        };
        let scales =
            run.mul(&spread(c, c.input(1)?, &sums, left)?, &spread(c, c.input(4)?, &sums, right)?)?;
        let steps =
            run.mul(&run.cast(&sums, Kind::F32)?, &run.div(&scales, &c.input(6)?.reshape(&[])?)?)?;
        let zero = c.input(7)?;
        Ok(vec![saturated(run, &steps, &zero.reshape(&[])?, zero.integer_type)?])
    })
}
