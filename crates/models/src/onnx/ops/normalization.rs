//! Normalisation layers, as they act after training.

use levelset_core::Result;

use super::Operator::{self, Many, One};
use super::reduce::{norm_1, norm_2};
use super::{Call, distinct_axes, per_channel};
use crate::onnx::engine::{Run, Tensor, Window, WindowAxis, sizes};

pub fn find(name: &str) -> Option<Operator> {
    Some(match name {
        "BatchNormalization" => One(batch),
        "LayerNormalization" => Many(layer),
        "RMSNormalization" => One(|c| {
            let axes: Vec<usize> = (c.axis(-1)?..c.x()?.rank()).collect();
            let scaled = c.run.mul(c.x()?, &inverse_root_mean_square(c, c.x()?, &axes)?)?;
            c.run.mul(&scaled, c.input(1)?)
        }),
        "InstanceNormalization" => One(|c| grouped(c, c.x()?.shape()[c.x()?.axis(1)?])),
        "GroupNormalization" => {
            One(|c| grouped(c, sizes(&[c.node.required_int("num_groups")?])?[0]))
        }
        "MeanVarianceNormalization" => One(mean_variance),
        "LpNormalization" => One(|c| {
            let norm = match c.node.int("p").unwrap_or(2) {
                1 => norm_1,
                2 => norm_2,
                p => return Err(fault!("p is {p}, but must be 1 or 2")),
            };
            divide_unless_zero(c.run, c.x()?, &norm(c.run, c.x()?, &[c.axis(-1)?])?)
        }),
        "LRN" => One(local_response),
        "Dropout" => Many(|c| {
            let training = c.optional(2).map_or(Ok(0.0), Tensor::item)? != 0.0;
            ensure!(!training, "it is in training mode, so the model's outputs are random");
            Ok(vec![c.x()?.clone(), c.run.expand(&Tensor::scalar(true), c.x()?.shape())?])
        }),
        _ => return None,
    })
}

pub fn divide_unless_zero(run: &Run, x: &Tensor, norm: &Tensor) -> Result<Tensor> {
    let zero = compare!(run, norm, &norm.like(0.0), eq)?;
    run.div(x, &run.select(&zero, &norm.like(1.0), norm)?)
}

fn inverse_root(c: &Call, variance: &Tensor) -> Result<Tensor> {
    let root = c.run.sqrt(&c.run.shift(variance, c.node.float("epsilon", 1e-5))?)?;
    c.run.div(&root.like(1.0), &root)
}

fn inverse_root_mean_square(c: &Call, x: &Tensor, axes: &[usize]) -> Result<Tensor> {
    inverse_root(c, &c.run.mean(&c.run.power(x, 2.0)?, axes)?)
}

/// The standardised values, their mean and their inverse standard deviation.
fn standardize(c: &Call, x: &Tensor, axes: &[usize]) -> Result<[Tensor; 3]> {
    let mean = c.run.mean(x, axes)?;
    let centred = c.run.sub(x, &mean)?;
    let inverse = inverse_root_mean_square(c, &centred, axes)?;
    Ok([c.run.mul(&centred, &inverse)?, mean, inverse])
}

fn batch(c: &Call) -> Result<Tensor> {
    let (run, x) = (c.run, c.x()?);
    let training = c.node.flag("training_mode", false)
        || c.node.output.iter().skip(1).any(|name| !name.is_empty());
    ensure!(!training, "it is in training mode, so each row's output depends on the other rows");
    let parameter = |index| {
        let stored = run.cast(c.input(index)?, x.kind())?;
        if c.node.flag("spatial", true) { per_channel(&stored, x) } else { Ok(stored) }
    };
    let factor = run.mul(&parameter(1)?, &inverse_root(c, &parameter(4)?)?)?;
    let term = run.sub(&parameter(2)?, &run.mul(&parameter(3)?, &factor)?)?;
    run.add(&run.mul(x, &factor)?, &term)
}

fn layer(c: &Call) -> Result<Vec<Tensor>> {
    let axes: Vec<usize> = (c.axis(-1)?..c.x()?.rank()).collect();
    let [standard, mean, inverse] = standardize(c, c.x()?, &axes)?;
    Ok(vec![c.plus_optional(c.run.mul(&standard, c.input(1)?)?, 2)?, mean, inverse])
}

/// The scale and bias have one value per group in opset 18, and one per channel elsewhere.
fn grouped(c: &Call, groups: usize) -> Result<Tensor> {
    let (run, x) = (c.run, c.x()?);
    let [rows, channels, plane] = x.around(x.axis(1)?);
    let divides = groups > 0 && channels.is_multiple_of(groups);
    ensure!(divides, "{channels} channels do not form {groups} groups");
    let [standard, ..] =
        standardize(c, &x.reshape(&[rows, groups, channels / groups, plane])?, &[2, 3])?;
    let parameter = |index| {
        let stored = c.input(index)?;
        stored.reshape(&[groups, stored.count() / groups, 1])
    };
    run.add(&run.mul(&standard, &parameter(1)?)?, &parameter(2)?)?.reshape(x.shape())
}

fn mean_variance(c: &Call) -> Result<Tensor> {
    let (run, x) = (c.run, c.x()?);
    let axes = c.node.find("axes").map_or(&[0, 2, 3][..], |axes| &axes.ints);
    let axes =
        if axes.is_empty() { (0..x.rank()).collect() } else { distinct_axes(axes, x.rank())? };
    let centred = run.sub(x, &run.mean(x, &axes)?)?;
    let deviation = run.sqrt(&run.mean(&run.power(&centred, 2.0)?, &axes)?)?;
    run.div(&centred, &run.shift(&deviation, c.node.float("epsilon", 1e-9))?)
}

fn local_response(c: &Call) -> Result<Tensor> {
    let (run, x, taps) = (c.run, c.x()?, sizes(&[c.node.required_int("size")?])?[0]);
    let [rows, channels, plane] = x.around(x.axis(1)?);
    let axis = |size, taps: usize| WindowAxis {
        input: size,
        output: size,
        taps,
        stride: 1,
        dilation: 1,
        pad_before: (taps as i64 - 1) / 2,
        pad_after: taps as i64 / 2,
    };
    let squares = run.power(x, 2.0)?.reshape(&[rows, 1, channels, plane])?;
    let sums = run.sum_pool(&squares, Window::new(vec![axis(channels, taps), axis(plane, 1)])?)?;
    let scaled = run.scale(&sums.reshape(x.shape())?, c.node.float("alpha", 1e-4) / taps as f64)?;
    let base = run.shift(&scaled, c.node.float("bias", 1.0))?;
    run.mul(x, &run.power(&base, -c.node.float("beta", 0.75))?)
}
