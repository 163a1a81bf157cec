//! Operators that make constants, or read or change shapes.

use levelset_core::Result;

use super::Operator::{self, Many, One};
use super::{Call, distinct_axes, unknown};
use crate::onnx::engine::{Layout, Tensor, broadcast_shape, element_count, sizes};

pub fn find(name: &str) -> Option<Operator> {
    Some(match name {
        "Identity" => One(|c| Ok(c.x()?.clone())),
        "Constant" => One(constant),
        "ConstantOfShape" => One(|c| {
            let value = c.node.tensor("value")?.unwrap_or(Tensor::scalar(0.0_f32));
            c.run.expand(&value.reshape(&[])?, &sizes(c.x()?.values()?)?)
        }),
        "Range" => One(range),
        "Shape" => One(shape),
        "Size" => One(|c| Ok(Tensor::scalar(c.x()?.count() as i64))),
        "Reshape" => One(reshape),
        "Flatten" => One(flatten),
        "Squeeze" => One(squeeze),
        "Unsqueeze" => One(unsqueeze),
        "Transpose" => One(|c| {
            let x = c.x()?;
            match c.node.ints("perm") {
                [] => c.run.transpose(x, &(0..x.rank()).rev().collect::<Vec<_>>()),
                order => c.run.transpose(x, &distinct_axes(order, x.rank())?),
            }
        }),
        "Expand" => One(|c| {
            let shape = broadcast_shape(c.x()?.shape(), &sizes(c.input(1)?.values()?)?)?;
            c.run.expand(c.x()?, &shape)
        }),
        "Tile" => One(tile),
        "Concat" => One(|c| c.run.concat(&c.all(), c.axis(1)?)),
        "Split" => Many(split),
        "DepthToSpace" => One(depth_to_space),
        "SpaceToDepth" => One(space_to_depth),
        _ => return None,
    })
}

fn constant(c: &Call) -> Result<Tensor> {
    let name = c.node.attribute.first().map_or("", |attribute| &attribute.name);
    match name {
        "value_float" => Ok(Tensor::scalar(c.node.float(name, 0.0) as f32)),
        "value_floats" => Tensor::vector(c.node.floats(name)),
        "value_int" => Ok(Tensor::scalar(c.node.required_int(name)?)),
        "value_ints" => Tensor::vector(c.node.ints(name)),
        _ => c.node.tensor("value")?.ok_or_else(|| unknown("attribute", name)),
    }
}

fn range(c: &Call) -> Result<Tensor> {
    let (start, step) = (c.x()?, c.input(2)?);
    let count = ((c.input(1)?.item()? - start.item()?) / step.item()?).ceil();
    ensure!(count.is_finite(), "the range has no end");
    let count = c.run.reserve(&[count as usize])?;
    let indices = Tensor::new(&[count], (0..count as i64).collect())?;
    c.run.add(&c.run.mul(&indices, &step.reshape(&[])?)?, &start.reshape(&[])?)
}

/// A bound of a range over `count` items. Negative ones count from the end.
fn bound(index: i64, count: usize) -> usize {
    (if index < 0 { index + count as i64 } else { index }).clamp(0, count as i64) as usize
}

fn shape(c: &Call) -> Result<Tensor> {
    let x = c.x()?;
    let start = bound(c.node.int("start").unwrap_or(0), x.rank());
    let end = bound(c.node.int("end").unwrap_or(i64::MAX), x.rank()).max(start);
    Tensor::vector(&x.shape()[start..end].iter().map(|&size| size as i64).collect::<Vec<_>>())
}

/// A size of 0 copies the input's size, unless `allowzero`, and one of −1 takes what is left.
fn reshape(c: &Call) -> Result<Tensor> {
    let (x, mut wanted) = (c.x()?, c.list("shape", 1)?.to_vec());
    if !c.node.flag("allowzero", false) {
        let copied = wanted.iter_mut().zip(x.shape()).filter(|(size, _)| **size == 0);
        copied.for_each(|(size, &own)| *size = own as i64);
    }
    if let Some(free) = wanted.iter().position(|&size| size == -1) {
        wanted[free] = 1;
        wanted[free] = (x.count() / element_count(&sizes(&wanted)?)?.max(1)) as i64;
    }
    x.reshape(&sizes(&wanted)?)
}

fn flatten(c: &Call) -> Result<Tensor> {
    let x = c.x()?;
    let at_end = c.node.int("axis").unwrap_or(1) == x.rank() as i64;
    let (before, after) = x.shape().split_at(if at_end { x.rank() } else { c.axis(1)? });
    x.reshape(&[before.iter().product(), after.iter().product()])
}

fn squeeze(c: &Call) -> Result<Tensor> {
    let x = c.x()?;
    let axes = distinct_axes(c.list("axes", 1)?, x.rank())?;
    let kept = |&(axis, &size): &(usize, &usize)| {
        if axes.is_empty() { size != 1 } else { !axes.contains(&axis) }
    };
    x.reshape(&x.shape().iter().enumerate().filter(kept).map(|(_, &size)| size).collect::<Vec<_>>())
}

fn unsqueeze(c: &Call) -> Result<Tensor> {
    let (x, axes) = (c.x()?, c.list("axes", 1)?);
    element_count(&vec![1; x.rank() + axes.len()])?;
    let mut axes = distinct_axes(axes, x.rank() + axes.len())?;
    axes.sort_unstable();
    let mut shape = x.shape().to_vec();
    axes.into_iter().for_each(|axis| shape.insert(axis, 1));
    x.reshape(&shape)
}

fn tile(c: &Call) -> Result<Tensor> {
    let (mut x, repeats) = (c.x()?.clone(), sizes(c.input(1)?.values()?)?);
    ensure!(repeats.len() == x.rank(), "there must be one count for each of {} axes", x.rank());
    for (axis, repeats) in repeats.into_iter().enumerate().filter(|&(_, repeats)| repeats != 1) {
        let [outer, size, inner] = x.around(axis);
        let layout = Layout::broadcast(&[outer, 1, size * inner], &[outer, repeats, size * inner])?;
        x = c.run.view(&x, layout)?.reshape(&x.shape_with(axis, size * repeats))?;
    }
    Ok(x)
}

fn split(c: &Call) -> Result<Vec<Tensor>> {
    let (x, axis, parts) = (c.x()?, c.axis(0)?, c.node.output.len());
    let (size, mut lengths) = (x.shape()[axis], sizes(c.list("split", 1)?)?);
    if lengths.is_empty() {
        let length = size.div_ceil(parts);
        lengths.extend((0..parts).map(|part| length.min(size.saturating_sub(part * length))));
    }
    let fits = lengths.len() == parts && lengths.iter().sum::<usize>() == size;
    ensure!(fits, "the lengths do not split {size} into {parts} parts");
    let mut end = 0;
    let part = |length| {
        end += length;
        c.run.narrow(x, axis, end - length..end)
    };
    lengths.into_iter().map(part).collect()
}

fn block_size(c: &Call) -> Result<usize> {
    let block = sizes(&[c.node.required_int("blocksize")?])?[0];
    ensure!(block > 0, "the block size is 0");
    Ok(block)
}

fn depth_to_space(c: &Call) -> Result<Tensor> {
    let ([n, channels, h, w], b) = (c.x()?.dims()?, block_size(c)?);
    let depth = channels / (b * b);
    let (shape, order) = match c.node.text("mode", "DCR")? {
        "DCR" => ([n, b, b, depth, h, w], [0, 3, 4, 1, 5, 2]),
        "CRD" => ([n, depth, b, b, h, w], [0, 1, 4, 2, 5, 3]),
        other => return Err(unknown("mode", other)),
    };
    c.run.transpose(&c.x()?.reshape(&shape)?, &order)?.reshape(&[n, depth, h * b, w * b])
}

fn space_to_depth(c: &Call) -> Result<Tensor> {
    let ([n, channels, h, w], b) = (c.x()?.dims()?, block_size(c)?);
    let blocks = c.x()?.reshape(&[n, channels, h / b, b, w / b, b])?;
    let order = match c.node.text("mode", "DCR")? {
        "DCR" => [0, 3, 5, 1, 2, 4],
        "CRD" => [0, 1, 3, 5, 2, 4],
        other => return Err(unknown("mode", other)),
    };
    c.run.transpose(&blocks, &order)?.reshape(&[n, channels * b * b, h / b, w / b])
}
