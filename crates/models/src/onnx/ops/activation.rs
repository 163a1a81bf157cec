//! The activation functions of neural networks.

use std::f64::consts::{FRAC_1_SQRT_2, PI};

use levelset_core::Result;

use super::Operator::{self, One};
use super::{Call, unknown};
use crate::onnx::engine::{Real, Run, Tensor};

pub fn find(name: &str) -> Option<Operator> {
    Some(One(match name {
        "Relu" => |c| relu(c.run, c.x()?),
        "Sigmoid" => |c| c.run.logistic(c.x()?),
        "Tanh" => |c| c.run.tanh(c.x()?),
        "LeakyRelu" => |c| leaky_relu(c.run, c.x()?, c.node.float("alpha", 0.01)),
        "PRelu" => |c| {
            let x = c.x()?;
            c.run.select(&compare!(c.run, x, &x.like(0.0), gt)?, x, &c.run.mul(x, c.input(1)?)?)
        },
        "ThresholdedRelu" => |c| {
            let x = c.x()?;
            let above = compare!(c.run, x, &x.like(c.node.float("alpha", 1.0)), gt)?;
            c.run.select(&above, x, &x.like(0.0))
        },
        "Elu" => |c| elu(c.run, c.x()?, c.node.float("alpha", 1.0)),
        "Selu" => |c| {
            let y = elu(c.run, c.x()?, c.node.float("alpha", 1.673_263_2))?;
            c.run.scale(&y, c.node.float("gamma", 1.050_701))
        },
        "Celu" => |c| {
            let alpha = c.node.float("alpha", 1.0);
            c.run.scale(&elu(c.run, &c.run.scale(c.x()?, alpha.recip())?, 1.0)?, alpha)
        },
        "Gelu" => gelu,
        "HardSigmoid" => {
            |c| hard_sigmoid(c.run, c.x()?, c.node.float("alpha", 0.2), c.node.float("beta", 0.5))
        }
        "HardSwish" => |c| c.run.mul(c.x()?, &hard_sigmoid(c.run, c.x()?, 1.0 / 6.0, 0.5)?),
        "Swish" => |c| {
            let gate = c.run.logistic(&c.run.scale(c.x()?, c.node.float("alpha", 1.0))?)?;
            c.run.mul(c.x()?, &gate)
        },
        "Softplus" => |c| softplus(c.run, c.x()?),
        "Softsign" => |c| softsign(c.run, c.x()?),
        "Mish" => |c| c.run.mul(c.x()?, &c.run.tanh(&softplus(c.run, c.x()?)?)?),
        "Shrink" => |c| {
            let (bias, limit) = (c.node.float("bias", 0.0), c.node.float("lambd", 0.5));
            curve!(
                c.run,
                c.x()?,
                [bias, limit],
                |x| if x.abs() > limit { x - bias * x.signum() } else { 0.0 },
                |x, _| if x.abs() > limit { 1.0 } else { 0.0 }
            )
        },
        "Clip" => clip,
        "Softmax" => |c| along_axis(c, softmax),
        "LogSoftmax" => |c| along_axis(c, log_softmax),
        _ => return None,
    }))
}

pub fn relu(run: &Run, x: &Tensor) -> Result<Tensor> {
    if !x.is_real() {
        return run.max(x, &x.like(0.0));
    }
    curve!(run, x, [], |x| if x < 0.0 { 0.0 } else { x }, |_, y| if y > 0.0 { 1.0 } else { 0.0 })
}

pub fn leaky_relu(run: &Run, x: &Tensor, alpha: f64) -> Result<Tensor> {
    curve!(run, x, [alpha], |x| if x > 0.0 { x } else { alpha * x }, |x, _| {
        if x > 0.0 { 1.0 } else { alpha }
    })
}

pub fn elu(run: &Run, x: &Tensor, alpha: f64) -> Result<Tensor> {
    curve!(
        run,
        x,
        [alpha],
        |x| if x > 0.0 { x } else { alpha * (x.exponential() - 1.0) },
        |x, y| { if x > 0.0 { 1.0 } else { y + alpha } }
    )
}

pub fn hard_sigmoid(run: &Run, x: &Tensor, alpha: f64, beta: f64) -> Result<Tensor> {
    curve!(run, x, [alpha, beta], |x| (alpha * x + beta).clamp(0.0, 1.0), |_, y| {
        if y > 0.0 && y < 1.0 { alpha } else { 0.0 }
    })
}

pub fn softplus(run: &Run, x: &Tensor) -> Result<Tensor> {
    curve!(run, x, [], |x| x.softplus(), |x, _| x.logistic())
}

pub fn softsign(run: &Run, x: &Tensor) -> Result<Tensor> {
    curve!(run, x, [], |x| x / (1.0 + x.abs()), |x, _| (1.0 + x.abs()).powi(-2))
}

fn gelu(c: &Call) -> Result<Tensor> {
    let (run, x) = (c.run, c.x()?);
    let gate = match c.node.text("approximate", "none")? {
        "none" => {
            let (root_half, peak) = (FRAC_1_SQRT_2, (2.0 * PI).sqrt().recip());
            curve!(
                run,
                x,
                [root_half, peak],
                |x| 0.5 + 0.5 * (x * root_half).error_function(),
                |x, _| peak * (-0.5 * x * x).exponential()
            )
        }
        // (1 + tanh u) / 2 is the logistic function of 2u.
        "tanh" => {
            let (a, b) = ((8.0 / PI).sqrt(), 0.044715);
            curve!(run, x, [a, b], |x| (a * x * (1.0 + b * x * x)).logistic(), |x, y| {
                y * (1.0 - y) * a * (1.0 + 3.0 * b * x * x)
            })
        }
        other => Err(unknown("approximation", other)),
    };
    run.mul(x, &gate?)
}

pub fn clamp(run: &Run, x: &Tensor, low: f64, high: f64) -> Result<Tensor> {
    curve!(
        run,
        x,
        [low, high],
        |x| {
            let raised = if x < low { low } else { x };
            if raised > high { high } else { raised }
        },
        |x, y| if x == y { 1.0 } else { 0.0 }
    )
}

/// The bounds are attributes before opset 11, and inputs from then on.
fn clip(c: &Call) -> Result<Tensor> {
    let (run, x, low, high) = (c.run, c.x()?, c.optional(1), c.optional(2));
    if x.is_real() && [low, high].iter().flatten().all(|b| b.count() == 1 && !b.is_tracked()) {
        let low = low.map_or(Ok(c.node.float("min", f32::NEG_INFINITY)), Tensor::item)?;
        let high = high.map_or(Ok(c.node.float("max", f32::INFINITY)), Tensor::item)?;
        return clamp(run, x, low, high);
    }
    let raised = low.map_or(Ok(x.clone()), |low| run.max(x, low))?;
    high.map_or(Ok(raised.clone()), |high| run.min(&raised, high))
}

/// Before opset 13, all axes from `axis` on count as one.
fn along_axis(c: &Call, apply: fn(&Run, &Tensor, usize) -> Result<Tensor>) -> Result<Tensor> {
    let x = c.x()?;
    if c.opset >= 13 {
        return apply(c.run, x, c.axis(-1)?);
    }
    let [outer, size, inner] = x.around(c.axis(1)?);
    apply(c.run, &x.reshape(&[outer, size * inner])?, 1)?.reshape(x.shape())
}

fn below_largest(run: &Run, x: &Tensor, axis: usize) -> Result<Tensor> {
    run.sub(x, &run.extreme(&x.detached(), &[axis], true)?)
}

pub fn softmax(run: &Run, x: &Tensor, axis: usize) -> Result<Tensor> {
    let weights = run.exp(&below_largest(run, x, axis)?)?;
    run.div(&weights, &run.sum(&weights, &[axis])?)
}

fn log_softmax(run: &Run, x: &Tensor, axis: usize) -> Result<Tensor> {
    let shifted = below_largest(run, x, axis)?;
    run.sub(&shifted, &run.ln(&run.sum(&run.exp(&shifted)?, &[axis])?)?)
}
