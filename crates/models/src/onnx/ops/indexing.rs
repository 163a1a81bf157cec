//! Operators that pick elements by their indices.

use levelset_core::Result;

use super::Operator::{self, One};
use super::{Call, distinct_axes, unknown};
use crate::onnx::engine::{Layout, Run, Tensor, position, sizes};

pub fn find(name: &str) -> Option<Operator> {
    Some(match name {
        "Gather" => One(|c| gather(c.run, c.x()?, c.axis(0)?, c.input(1)?)),
        "GatherElements" => One(|c| c.run.take_along(c.x()?, c.axis(0)?, c.input(1)?)),
        "Slice" => One(slice),
        "Pad" => One(pad),
        _ => return None,
    })
}

pub fn gather(run: &Run, x: &Tensor, axis: usize, indices: &Tensor) -> Result<Tensor> {
    let places = indices.values::<i64>()?.iter().map(|&index| position(index, x.shape()[axis]));
    let shape = [&x.shape()[..axis], indices.shape(), &x.shape()[axis + 1..]].concat();
    run.take(x, axis, places.collect::<Result<_>>()?)?.reshape(&shape)
}

/// The named axes, or by default the first `count`.
fn axes_or_first(named: &[i64], count: usize, x: &Tensor) -> Result<Vec<usize>> {
    let first: Vec<i64> = (0..count as i64).collect();
    distinct_axes(if named.is_empty() { &first } else { named }, x.rank())
}

fn slice(c: &Call) -> Result<Tensor> {
    let (x, starts, ends, steps) =
        (c.x()?, c.list("starts", 1)?, c.list("ends", 2)?, c.list("steps", 4)?);
    let axes = axes_or_first(c.list("axes", 3)?, starts.len(), x)?;
    let agree = starts.len() == axes.len()
        && ends.len() == axes.len()
        && (steps.is_empty() || steps.len() == axes.len());
    ensure!(agree, "the starts, ends, axes and steps differ in number");
    let mut layout = Layout::row_major(x.shape());
    for (index, axis) in axes.into_iter().enumerate().filter(|&(_, axis)| x.shape()[axis] > 0) {
        let size = x.shape()[axis] as i64;
        let step = steps.get(index).map_or(1, |&step| step.clamp(-size, size));
        ensure!(step != 0, "a step is 0");
        let [start, end] =
            [starts[index], ends[index]].map(|at| if at < 0 { at + size } else { at });
        let (start, end) = match step {
            1.. => (start.clamp(0, size), end.clamp(0, size)),
            _ => (start.clamp(0, size - 1), end.clamp(-1, size - 1)),
        };
        let distance = ((end - start) * step.signum()).max(0) as usize;
        layout.shape[axis] = distance.div_ceil(step.unsigned_abs() as usize);
        layout.offset += start as isize * layout.strides[axis];
        layout.strides[axis] *= step as isize;
    }
    c.run.view(x, layout)
}

/// Negative pads crop.
fn pad(c: &Call) -> Result<Tensor> {
    let (run, mut x, pads) = (c.run, c.x()?.clone(), c.list("pads", 1)?);
    let axes = axes_or_first(c.list("axes", 3)?, x.rank(), &x)?;
    ensure!(pads.len() == 2 * axes.len(), "{} axes need two pads each", axes.len());
    let fill = c.optional(2).map_or(Ok(x.like(c.node.float("value", 0.0))), |v| v.reshape(&[]))?;
    let source: Option<fn(i64, i64) -> i64> = match c.node.text("mode", "constant")? {
        "constant" => None,
        "edge" => Some(|at, size| at.clamp(0, size - 1)),
        "wrap" => Some(i64::rem_euclid),
        "reflect" => {
            Some(|at, size| size - 1 - (at.rem_euclid((2 * size - 2).max(1)) - size + 1).abs())
        }
        other => return Err(unknown("mode", other)),
    };
    for (index, &axis) in axes.iter().enumerate() {
        let ends = [pads[index], pads[index + axes.len()]];
        let added = sizes(&ends.map(|pad| pad.max(0)))?;
        let cut = sizes(&ends.map(|pad| pad.min(0).saturating_neg()))?;
        if cut != [0, 0] {
            x = run.narrow(&x, axis, cut[0]..x.shape()[axis].saturating_sub(cut[1]))?;
        }
        if added == [0, 0] {
            continue;
        }
        let size = x.shape()[axis] as i64;
        run.reserve(&x.shape_with(axis, size as usize + added[0] + added[1]))?;
        x = if let Some(source) = source {
            ensure!(size > 0, "an empty axis has no values to repeat");
            let places = -(added[0] as i64)..size + added[1] as i64;
            run.take(&x, axis, places.map(|at| source(at, size) as usize).collect())?
        } else {
            let margin = |length| run.expand(&fill, &x.shape_with(axis, length));
            run.concat(&[margin(added[0])?, x.clone(), margin(added[1])?], axis)?
        };
    }
    Ok(x)
}
