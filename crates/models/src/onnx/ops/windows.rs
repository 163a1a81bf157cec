//! Convolution and pooling, over any number of spatial axes.

use levelset_core::Result;

use super::Operator::{self, One};
use super::{Call, per_channel, unknown};
use crate::onnx::engine::{Tensor, Window, WindowAxis, sizes};
use crate::onnx::proto::Node;

pub fn find(name: &str) -> Option<Operator> {
    Some(One(match name {
        "Conv" => |c| biased(c, false),
        "ConvTranspose" => |c| biased(c, true),
        "MaxPool" => |c| c.run.max_pool(c.x()?, pooling_window(c)?),
        "AveragePool" => |c| {
            let window = pooling_window(c)?;
            let counts = window.tap_counts(c.node.flag("count_include_pad", false))?;
            c.run.div(&c.run.sum_pool(c.x()?, window)?, &counts)
        },
        "LpPool" => |c| {
            let p = c.node.int("p").unwrap_or(2) as f64;
            let powers = c.run.power(&c.run.abs(c.x()?)?, p)?;
            c.run.power(&c.run.sum_pool(&powers, pooling_window(c)?)?, p.recip())
        },
        _ => return None,
    }))
}

#[derive(Clone, Copy, PartialEq)]
enum Padding {
    Given,
    Valid,
    /// As much as keeps the size at stride 1. An odd pad goes after the data if `upper`.
    Same {
        upper: bool,
    },
}

fn padding(node: &Node) -> Result<Padding> {
    match node.text("auto_pad", "NOTSET")? {
        "NOTSET" | "" => Ok(Padding::Given),
        "VALID" => Ok(Padding::Valid),
        "SAME_UPPER" => Ok(Padding::Same { upper: true }),
        "SAME_LOWER" => Ok(Padding::Same { upper: false }),
        other => Err(unknown("auto_pad", other)),
    }
}

fn per_axis(node: &Node, name: &str, count: usize, default: usize) -> Result<Vec<usize>> {
    let given = sizes(node.ints(name))?;
    ensure!(given.is_empty() || given.len() == count, "{name} must have {count} values");
    Ok(if given.is_empty() { vec![default; count] } else { given })
}

/// The axes as the attributes give them, with the input's size as both `input` and `output`.
fn declared_axes(node: &Node, shape: &[usize], kernel: &[usize]) -> Result<Vec<WindowAxis>> {
    let count = kernel.len();
    ensure!(shape.len() == count + 2, "a window of {count} axes does not fit the shape {shape:?}");
    let (strides, dilations) =
        (per_axis(node, "strides", count, 1)?, per_axis(node, "dilations", count, 1)?);
    let positive = [kernel, &strides, &dilations].iter().all(|values| !values.contains(&0));
    ensure!(positive, "the window's sizes, strides and dilations must be at least 1");
    let given = padding(node)? == Padding::Given;
    let pads = if given { per_axis(node, "pads", 2 * count, 0)? } else { vec![0; 2 * count] };
    let axis = |i: usize| WindowAxis {
        input: shape[i + 2],
        output: shape[i + 2],
        taps: kernel[i],
        stride: strides[i],
        dilation: dilations[i],
        pad_before: pads[i] as i64,
        pad_after: pads[i + count] as i64,
    };
    Ok((0..count).map(axis).collect())
}

/// The length of input that the windows of all outputs cover.
fn extent(axis: &WindowAxis, outputs: usize) -> i64 {
    (outputs as i64 - 1) * axis.stride as i64 + ((axis.taps - 1) * axis.dilation) as i64 + 1
}

fn share_padding(axis: &mut WindowAxis, total: i64, upper: bool) {
    axis.pad_before = if upper { total / 2 } else { total - total / 2 };
    axis.pad_after = total - axis.pad_before;
}

/// How `node` slides a window of the sizes `kernel` over an input of this `shape`.
pub fn window_axes(node: &Node, shape: &[usize], kernel: &[usize]) -> Result<Vec<WindowAxis>> {
    let mut axes = declared_axes(node, shape, kernel)?;
    for axis in &mut axes {
        if let Padding::Same { upper } = padding(node)? {
            axis.output = axis.input.div_ceil(axis.stride);
            share_padding(axis, (extent(axis, axis.output) - axis.input as i64).max(0), upper);
            continue;
        }
        let (end, stride) = (axis.pad_before + axis.input as i64, axis.stride as i64);
        let room = end + axis.pad_after - extent(axis, 1);
        let mut steps = room.div_euclid(stride);
        // A last, partial window counts only if it starts before the padding at the end.
        if node.flag("ceil_mode", false) {
            steps = (room + stride - 1).div_euclid(stride);
            steps -= i64::from(steps * stride >= end);
        }
        ensure!(steps >= 0, "the window is larger than the padded input");
        axis.output = steps as usize + 1;
    }
    Ok(axes)
}

fn window(c: &Call, kernel: &[usize]) -> Result<Window> {
    Window::new(window_axes(c.node, c.x()?.shape(), kernel)?)
}

/// The window of the convolution whose adjoint this node is.
fn transposed_window(c: &Call, kernel: &[usize]) -> Result<Window> {
    let mut axes = declared_axes(c.node, c.x()?.shape(), kernel)?;
    let (extra, padding) = (per_axis(c.node, "output_padding", axes.len(), 0)?, padding(c.node)?);
    let wanted = sizes(c.node.ints("output_shape"))?;
    // Some exporters put the rows and channels in front.
    let wanted = &wanted[wanted.len().saturating_sub(axes.len())..];
    for (index, axis) in axes.iter_mut().enumerate() {
        let full = extent(axis, axis.output) + extra[index] as i64;
        let same = matches!(padding, Padding::Same { .. }).then_some(axis.output * axis.stride);
        if let Some(size) = wanted.get(index).copied().or(same) {
            let upper = padding == Padding::Same { upper: true };
            share_padding(axis, (full - size as i64).max(0), upper);
            axis.input = size;
        } else {
            axis.input = sizes(&[full - axis.pad_before - axis.pad_after])?[0];
        }
    }
    Window::new(axes)
}

fn pooling_window(c: &Call) -> Result<Window> {
    window(c, &sizes(c.node.ints("kernel_shape"))?)
}

/// The first input convolved with the second, plus the third.
fn biased(c: &Call, transposed: bool) -> Result<Tensor> {
    let y = convolve(c, c.x()?, c.input(1)?, transposed)?;
    let Some(bias) = c.optional(2) else { return Ok(y) };
    c.run.add(&y, &per_channel(bias, &y)?)
}

/// `x` has the shape of the first input.
pub fn convolve(c: &Call, x: &Tensor, weights: &Tensor, transposed: bool) -> Result<Tensor> {
    let kernel = weights.shape().get(2..).unwrap_or_default();
    let window = if transposed { transposed_window(c, kernel)? } else { window(c, kernel)? };
    let groups = sizes(&[c.node.int("group").unwrap_or(1)])?[0];
    c.run.convolve(x, weights, groups, window, transposed)
}
