//! Steps outside fusions. Those that can take images with their channels last leave them so.

use levelset_core::Result;

use super::values::{Order, Values};
use crate::onnx::engine::{Kind, Tensor, element_count, position};
use crate::onnx::program::Step;

/// Operators that treat each element alone, so that any order of the axes suits them.
const ELEMENTWISE: &str = "Abs Add Celu Clip Div Elu Erf Exp Gelu HardSigmoid HardSwish Identity \
    LeakyRelu Max Min Mish Mul Neg PRelu Pow Relu Selu Sigmoid Softplus Sqrt Sub Sum Swish Tanh";

/// A result, unless the step needs its ordinary kernel.
type Shortcut = Result<Option<(Tensor, Order)>>;

pub fn apply(step: &Step, values: &mut Values) -> Result<()> {
    let (name, places) = (step.node.op_type.as_str(), || step.inputs.iter().flatten().copied());
    let image = places().find(|&place| values.orders[place] == Order::ChannelsLast);
    if let (Some(x), &[Some(output)]) = (step.input(0), &step.outputs[..]) {
        let shortcut = match name {
            "Transpose" => transpose(step, x, values),
            "Concat" if image.is_some() => concat(step, x, values)?,
            "GlobalAveragePool" | "ReduceMean" if image == Some(x) => {
                spatial_mean(step, x, values)?
            }
            _ => None,
        };
        if let Some((result, order)) = shortcut {
            values.set(output, result, order);
            return Ok(());
        }
    }
    let Some(rank) = image.map(|place| values.stored(place).rank()) else {
        return step.apply(values.run, values.opset, &mut values.tensors);
    };
    let is_elementwise = ELEMENTWISE.split(' ').any(|own| own == name)
        && places().all(|place| values.stored(place).rank() <= rank);
    let order = if is_elementwise { Order::ChannelsLast } else { Order::Plain };
    let input = |place: usize| match name {
        // It reads no values, so they need not move.
        "Shape" => values.stored(place).reshape(&values.shape(place)),
        _ => values.arranged(place, order, rank),
    };
    let inputs = step.inputs.iter().map(|place| place.map(input).transpose());
    let inputs = inputs.collect::<Result<Vec<_>>>()?;
    let results =
        step.evaluate(values.run, values.opset, inputs.iter().map(Option::as_ref).collect())?;
    step.outputs.iter().flatten().for_each(|&place| values.orders[place] = order);
    step.store(results, &mut values.tensors)
}

/// Moving the channels to the end, or back, changes only how the stored values are read.
fn transpose(step: &Step, place: usize, values: &Values) -> Option<(Tensor, Order)> {
    let x = values.stored(place);
    let order = match (values.orders[place], step.node.ints("perm")) {
        (Order::ChannelsLast, [0, 2, 3, 1]) => Order::Plain,
        (Order::Plain, [0, 3, 1, 2]) => Order::ChannelsLast,
        _ => return None,
    };
    (x.rank() == 4 && x.kind() == Kind::F32 && x.count() > 0).then(|| (x.clone(), order))
}

/// Joins the channels of images.
fn concat(step: &Step, first: usize, values: &mut Values) -> Shortcut {
    let (places, mut shape) = (|| step.inputs.iter().flatten().copied(), values.shape(first));
    let fits = |place| {
        let (x, own) = (values.stored(place), values.shape(place));
        x.kind() == Kind::F32
            && x.count() > 0
            && x.rank() > 2
            && own[0] == shape[0]
            && own[2..] == shape[2..]
    };
    if step.node.int("axis") != Some(1) || !places().all(fits) {
        return Ok(None);
    }
    let width = places().map(|place| values.shape(place)[1]).sum();
    shape.remove(1);
    shape.push(width);
    if element_count(&shape).is_err() {
        return Ok(None);
    }
    let mut parts = Vec::new();
    for place in places() {
        // Dense blocks join the same images again and again, so each is rearranged once.
        let part = values.arranged(place, Order::ChannelsLast, shape.len())?;
        values.set(place, part.clone(), Order::ChannelsLast);
        parts.push(part);
    }
    let joined = values.spare.tensor(&shape, |out| {
        let mut start = 0;
        for part in &parts {
            let channels = part.shape()[shape.len() - 1];
            for (pixel, own) in
                out.chunks_exact_mut(width).zip(part.values()?.chunks_exact(channels))
            {
                pixel[start..start + channels].copy_from_slice(own);
            }
            start += channels;
        }
        Ok(())
    })?;
    Ok(Some((joined, Order::ChannelsLast)))
}

/// Each channel's mean over its image.
fn spatial_mean(step: &Step, place: usize, values: &Values) -> Shortcut {
    let (x, mut shape) = (values.stored(place), values.shape(place));
    if step.node.op_type == "ReduceMean" {
        let given = step.input(1).map(|axes| values.stored(axes).values().unwrap_or_default());
        let axes = given.unwrap_or(step.node.ints("axes")).iter();
        let mut axes = Vec::from_iter(axes.map(|&axis| position(axis, x.rank()).ok()));
        axes.sort_unstable();
        if !axes.into_iter().eq((2..x.rank()).map(Some)) {
            return Ok(None);
        }
    }
    // One axis at a time, since shorter sums lose fewer digits.
    let mean = (1..x.rank() - 1).try_fold(x.clone(), |x, axis| values.run.mean(&x, &[axis]))?;
    shape[2..].fill(1);
    let rank = if step.node.flag("keepdims", true) { shape.len() } else { 2 };
    Ok(Some((mean.reshape(&shape[..rank])?, Order::Plain)))
}
