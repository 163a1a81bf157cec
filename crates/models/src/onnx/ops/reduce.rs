//! Reductions along axes.

use levelset_core::Result;

use super::Operator::{self, One};
use super::{Call, distinct_axes};
use crate::onnx::engine::{Run, Tensor};

/// Reduces along axes, which keep the size 1.
type Reduction = fn(&Run, &Tensor, &[usize]) -> Result<Tensor>;

pub fn find(name: &str) -> Option<Operator> {
    Some(One(match name {
        "ReduceSum" => |c| reduce(c, |run, x, axes| run.sum(x, axes)),
        "ReduceMean" => |c| reduce(c, |run, x, axes| run.mean(x, axes)),
        "ReduceMax" => |c| reduce(c, |run, x, axes| run.extreme(x, axes, true)),
        "ReduceMin" => |c| reduce(c, |run, x, axes| run.extreme(x, axes, false)),
        "ReduceProd" => |c| reduce(c, product),
        "ReduceL1" => |c| reduce(c, norm_1),
        "ReduceL2" => |c| reduce(c, norm_2),
        "ReduceSumSquare" => |c| reduce(c, |run, x, axes| run.sum(&run.mul(x, x)?, axes)),
        "ReduceLogSum" => |c| reduce(c, |run, x, axes| run.ln(&run.sum(x, axes)?)),
        "ReduceLogSumExp" => |c| reduce(c, log_sum_exp),
        "GlobalAveragePool" => |c| c.run.mean(c.x()?, &spatial_axes(c)?),
        "GlobalMaxPool" => |c| c.run.extreme(c.x()?, &spatial_axes(c)?, true),
        "ArgMax" => |c| arg_extreme(c, true),
        "ArgMin" => |c| arg_extreme(c, false),
        "CumSum" => cumulative_sum,
        _ => return None,
    }))
}

fn spatial_axes(c: &Call) -> Result<Vec<usize>> {
    Ok((2..c.x()?.rank()).collect())
}

fn drop_unless_kept(c: &Call, y: Tensor, axes: &[usize]) -> Result<Tensor> {
    if c.node.flag("keepdims", true) {
        return Ok(y);
    }
    let kept = (0..y.rank()).filter(|axis| !axes.contains(axis));
    y.reshape(&kept.map(|axis| y.shape()[axis]).collect::<Vec<_>>())
}

fn reduce(c: &Call, reduction: Reduction) -> Result<Tensor> {
    let (x, mut named) = (c.x()?, c.list("axes", 1)?.to_vec());
    named.dedup();
    let mut axes = distinct_axes(&named, x.rank())?;
    if axes.is_empty() && !c.node.flag("noop_with_empty_axes", false) {
        axes.extend(0..x.rank());
    }
    drop_unless_kept(c, reduction(c.run, x, &axes)?, &axes)
}

pub fn norm_1(run: &Run, x: &Tensor, axes: &[usize]) -> Result<Tensor> {
    run.sum(&run.abs(x)?, axes)
}

/// At the origin its derivative is taken as zero.
pub fn norm_2(run: &Run, x: &Tensor, axes: &[usize]) -> Result<Tensor> {
    let squares = run.sum(&run.power(x, 2.0)?, axes)?;
    curve!(run, &squares, [], |x| x.sqrt(), |_, y| if y > 0.0 { 0.5 / y } else { 0.0 })
}

fn log_sum_exp(run: &Run, x: &Tensor, axes: &[usize]) -> Result<Tensor> {
    let largest = run.extreme(&x.detached(), axes, true)?;
    run.add(&run.ln(&run.sum(&run.exp(&run.sub(x, &largest)?)?, axes)?)?, &largest)
}

/// Multiplies halves, so that the derivative needs no division and is right at zeros.
fn product(run: &Run, x: &Tensor, axes: &[usize]) -> Result<Tensor> {
    let mut x = x.clone();
    for &axis in axes {
        while x.shape()[axis] != 1 {
            let size = x.shape()[axis];
            let half = size.div_ceil(2).max(1);
            let ones = run.expand(&x.like(1.0), &x.shape_with(axis, 2 * half - size))?;
            let even = run.concat(&[x, ones], axis)?;
            x = run.mul(
                &run.narrow(&even, axis, 0..half)?,
                &run.narrow(&even, axis, half..2 * half)?,
            )?;
        }
    }
    Ok(x)
}

fn reverse(run: &Run, x: &Tensor, axis: usize) -> Result<Tensor> {
    run.take(x, axis, (0..x.shape()[axis]).rev().collect())
}

fn arg_extreme(c: &Call, largest: bool) -> Result<Tensor> {
    let (run, x, axis) = (c.run, c.x()?, c.axis(0)?);
    let index = if c.node.flag("select_last_index", false) {
        let from_end = run.arg_extreme(&reverse(run, x, axis)?, axis, largest)?;
        run.sub(&Tensor::scalar(x.shape()[axis] as i64 - 1), &from_end)?
    } else {
        run.arg_extreme(x, axis, largest)?
    };
    drop_unless_kept(c, index, &[axis])
}

/// Adds copies that are delayed by 1, 2, 4, ... places.
fn cumulative_sum(c: &Call) -> Result<Tensor> {
    let (run, x) = (c.run, c.x()?);
    let axis = x.axis(c.input(1)?.item()? as i64)?;
    let size = x.shape()[axis];
    let delayed = |x: &Tensor, by: usize| {
        let zeros = run.expand(&x.like(0.0), &x.shape_with(axis, by))?;
        run.concat(&[zeros, run.narrow(x, axis, 0..size - by)?], axis)
    };
    let turned = |x: &Tensor| {
        if c.node.flag("reverse", false) { reverse(run, x, axis) } else { Ok(x.clone()) }
    };
    let mut sums = delayed(&turned(x)?, usize::from(c.node.flag("exclusive", false)).min(size))?;
    for by in (0..).map(|power| 1 << power).take_while(|&by| by < size) {
        sums = run.add(&sums, &delayed(&sums, by)?)?;
    }
    turned(&sums)
}
