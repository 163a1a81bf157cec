//! Operators that pick elements by their indices.

use levelset_core::Result;

use super::Operator::{self, Many, One};
use super::{Call, distinct_axes, unknown};
use crate::onnx::engine::{Kind, Layout, Run, Tensor, position, sizes};

pub fn find(name: &str) -> Option<Operator> {
    Some(match name {
        "Gather" => One(|c| gather(c.run, c.x()?, c.axis(0)?, c.input(1)?)),
        "GatherElements" => One(|c| c.run.take_along(c.x()?, c.axis(0)?, c.input(1)?)),
        "GatherND" => One(gather_nd),
        "TopK" => Many(top_k),
        "Trilu" => One(triangle),
        "OneHot" => One(one_hot),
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

/// The slices of `x` that the last axis of `indices` points to, and the elements in a slice. The
/// first `shared` axes of both go together.
pub fn places_nd(x: &Tensor, indices: &Tensor, shared: usize) -> Result<(Vec<usize>, usize)> {
    let depth = indices.shape()[indices.axis(-1)?];
    let fits = depth > 0
        && shared < indices.rank()
        && shared + depth <= x.rank()
        && x.shape()[..shared] == indices.shape()[..shared];
    ensure!(fits, "indices of shape {:?} do not fit the shape {:?}", indices.shape(), x.shape());
    let per_block: usize = indices.shape()[shared..indices.rank() - 1].iter().product();
    let place = |(count, tuple): (usize, &[i64])| {
        let mut steps = tuple.iter().zip(&x.shape()[shared..]);
        steps.try_fold(count / per_block, |at, (&index, &size)| {
            Ok(at * size + position(index, size)?)
        })
    };
    let places = indices.values()?.chunks_exact(depth).enumerate().map(place);
    Ok((places.collect::<Result<_>>()?, x.shape()[shared + depth..].iter().product()))
}

fn gather_nd(c: &Call) -> Result<Tensor> {
    let (x, indices, shared) =
        (c.x()?, c.input(1)?, sizes(&[c.node.int("batch_dims").unwrap_or(0)])?[0]);
    let (places, length) = places_nd(x, indices, shared)?;
    let (tuples, depth) = indices.shape().split_at(indices.rank() - 1);
    let (indexed, slice) = x.shape().split_at(shared + depth[0]);
    let rows = x.reshape(&[indexed.iter().product(), length])?;
    c.run.take(&rows, 0, places)?.reshape(&[tuples, slice].concat())
}

/// Ties go to the lower index.
fn top_k(c: &Call) -> Result<Vec<Tensor>> {
    let (x, axis, largest) = (c.x()?, c.axis(-1)?, c.node.flag("largest", true));
    let k = c.optional(1).map_or(c.node.required_int("k"), |k| Ok(k.item()? as i64))?;
    let ([outer, size, inner], k, values) = (x.around(axis), sizes(&[k])?[0], x.to_f64()?);
    ensure!((1..=size).contains(&k), "k is {k}, but must be from 1 to {size}");
    let shape = x.shape_with(axis, k);
    let mut indices = c.run.zeros::<i64>(&shape)?;
    for (block, offset) in (0..outer).flat_map(|block| (0..inner).map(move |at| (block, at))) {
        // Adding zero makes the two zeros equal.
        let key = |at| {
            (if largest { -1.0 } else { 1.0 }) * values[(block * size + at) * inner + offset] + 0.0
        };
        let ranking = |&a: &usize, &b: &usize| f64::total_cmp(&key(a), &key(b)).then(a.cmp(&b));
        let mut order: Vec<usize> = (0..size).collect();
        order.select_nth_unstable_by(k - 1, ranking);
        order[..k].sort_unstable_by(ranking);
        for (rank, &at) in order[..k].iter().enumerate() {
            indices[(block * k + rank) * inner + offset] = at as i64;
        }
    }
    let indices = Tensor::new(&shape, indices)?;
    Ok(vec![c.run.take_along(x, axis, &indices)?, indices])
}

fn triangle(c: &Call) -> Result<Tensor> {
    let (x, upper) = (c.x()?, c.node.flag("upper", true));
    let (rows, columns) = (x.shape()[x.axis(-2)?], x.shape()[x.axis(-1)?]);
    let diagonal = c.optional(1).map_or(Ok(0.0), Tensor::item)? as i64;
    let above =
        (0..rows as i64).flat_map(|row| (0..columns as i64).map(move |column| column - row));
    let kept = above.map(|above| if upper { above >= diagonal } else { above <= diagonal });
    c.run.select(&Tensor::new(&[rows, columns], kept.collect())?, x, &x.like(0.0))
}

fn one_hot(c: &Call) -> Result<Tensor> {
    let (run, indices) = (c.run, c.run.cast(c.x()?, Kind::Int)?);
    let depth = run.reserve(&sizes(&[c.input(1)?.item()? as i64])?)?;
    let axis = position(c.node.int("axis").unwrap_or(-1), indices.rank() + 1)?;
    let (before, after) = indices.shape().split_at(axis);
    let classes =
        Tensor::new(&[vec![depth], vec![1; after.len()]].concat(), (0..depth as i64).collect())?;
    let hot = run.zip(
        &indices.reshape(&[before, &[1], after].concat())?,
        &classes,
        |index: i64, class| index == class || index == class - depth as i64,
    )?;
    let value = |at: i64| gather(run, &c.input(2)?.flat(), 0, &Tensor::scalar(at));
    run.select(&hot, &value(1)?, &value(0)?)
}
