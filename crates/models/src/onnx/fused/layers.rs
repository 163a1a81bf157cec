//! The layers that start a fusion: products, convolutions and max pooling.

use levelset_core::Result;
use pulp::Arch;

use super::channelwise::Channelwise;
use super::images::{Windows, can_pad, grid, spread};
use super::product::{Packed, Patches};
use super::stages::Stages;
use super::values::{Order, Values};
use crate::onnx::engine::{Kind, Tensor, WindowAxis, sizes};
use crate::onnx::ops::window_axes;
use crate::onnx::program::Step;

/// With fewer columns, most of each vector would be padding.
const MIN_COLUMNS: usize = 4;
/// Weights that stay in the second-level cache, so that short blocks of rows cost no more reading.
const CACHED_WEIGHTS: usize = 1 << 16;
/// Rows that are computed before their stages, with such weights and with larger ones. Every tile divides them.
const BLOCK_ROWS: [usize; 2] = [96, 384];
/// With fewer rows or columns, packing a factor that varies costs more than it saves.
const MIN_PRODUCT_SIDE: usize = 16;
/// An image with so few channels is convolved in the order that it comes in.
const FEW_CHANNELS: usize = 4;

/// How a step uses its weights.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Usage {
    Dense { transposed: bool },
    Convolution { groups: usize },
}

pub enum Layer {
    Dense {
        weights: Packed,
        columns: usize,
    },
    /// `shape` is that of the graph's weights: filters, channels in a group, and the window.
    Convolution {
        groups: Vec<Packed>,
        shape: Vec<usize>,
    },
    /// The weights have a row of channels for each tap.
    Depthwise {
        weights: Vec<f32>,
        shape: Vec<usize>,
    },
    MaxPool,
    /// Two stacks of matrices that both vary, as in attention.
    Product,
}

/// A layer whose input suits it.
pub struct Fit {
    /// The stored shape of the result.
    pub shape: Vec<usize>,
    pub order: Order,
    axes: Vec<WindowAxis>,
    /// The bias of a convolution, or the second factor of a product.
    operand: Option<Tensor>,
}

/// The result that `stages` describe. `compute` writes its rows from a given one, `height` at a time.
pub fn staged(
    values: &mut Values,
    stages: &Stages,
    height: usize,
    compute: &dyn Fn(usize, &mut [f32]),
) -> Result<Tensor> {
    values.spare.tensor(stages.shape(), |out| {
        for (block, first) in out.chunks_mut(height * stages.width()).zip((0..).step_by(height)) {
            values.run.check_cancelled()?;
            compute(first, block);
            stages.apply(first, block);
        }
        Ok(())
    })
}

fn block_rows(weights: usize) -> usize {
    BLOCK_ROWS[usize::from(weights > CACHED_WEIGHTS)]
}

impl Layer {
    /// Packs the `weights`, if a kernel here suits them.
    pub fn new(arch: Arch, weights: &Tensor, usage: Usage) -> Option<Self> {
        let values = weights.values::<f32>().ok().filter(|values| !values.is_empty())?;
        let pack = |values: &[f32], starts: &[usize], offsets: &[usize]| {
            Packed::new(arch, Patches { values, starts, offsets })
        };
        match (usage, weights.shape()) {
            (Usage::Dense { transposed }, &[rows, width]) => {
                let (down, across) = ((rows, width), (width, 1));
                let (columns, terms) = if transposed { (down, across) } else { (across, down) };
                (columns.0 >= MIN_COLUMNS).then(|| Self::Dense {
                    weights: pack(values, &grid([columns]), &grid([terms])),
                    columns: columns.0,
                })
            }
            (Usage::Convolution { groups }, shape @ &[filters, channels, _, ..]) => {
                let (shape, taps) = (shape.to_vec(), values.len() / (filters * channels));
                if channels == 1 && groups == filters && filters >= MIN_COLUMNS {
                    let places = grid([(taps, 1), (filters, taps)]);
                    let weights = places.into_iter().map(|place| values[place]).collect();
                    return Some(Self::Depthwise { weights, shape });
                }
                (filters.is_multiple_of(groups) && filters / groups >= MIN_COLUMNS).then(|| {
                    let starts = grid([(filters / groups, channels * taps)]);
                    let offsets = grid([(taps, 1), (channels, taps)]);
                    let each = values.chunks_exact(values.len() / groups);
                    let groups = each.map(|own| pack(own, &starts, &offsets)).collect();
                    Self::Convolution { groups, shape }
                })
            }
            _ => None,
        }
    }

    /// What `step` gives for its input at `place`, unless its ordinary kernel must run or report a fault.
    pub fn fit(&self, step: &Step, place: usize, values: &Values) -> Option<Fit> {
        let (x, mut shape) = (values.stored(place), values.shape(place));
        if x.kind() != Kind::F32 || x.count() == 0 || x.rank() < 2 {
            return None;
        }
        let (kernel, channels, filters) = match self {
            Self::Dense { weights, columns } => {
                let fits = std::mem::replace(shape.last_mut()?, *columns) == weights.depth();
                return fits.then_some(Fit {
                    shape,
                    order: Order::Plain,
                    axes: vec![],
                    operand: None,
                });
            }
            Self::Product => {
                let (right, split) = (values.plain(step.input(1)?).ok()?, shape.len() - 2);
                let &[depth, columns] = right.shape().strip_prefix(&shape[..split])? else {
                    return None;
                };
                let fits = right.kind() == Kind::F32
                    && std::mem::replace(&mut shape[split + 1], columns) == depth
                    && shape[split].min(columns) >= MIN_PRODUCT_SIDE;
                let operand = Some(right);
                return fits.then_some(Fit { shape, order: Order::Plain, axes: vec![], operand });
            }
            Self::Convolution { groups, shape } => {
                (shape[2..].to_vec(), groups.len() * shape[1], shape[0])
            }
            Self::Depthwise { shape, .. } => (shape[2..].to_vec(), shape[0], shape[0]),
            Self::MaxPool if values.orders[place] == Order::Plain => return None,
            Self::MaxPool => (sizes(step.node.ints("kernel_shape")).ok()?, shape[1], shape[1]),
        };
        let axes = window_axes(&step.node, &shape, &kernel).ok()?;
        let bias = step.input(2).map(|place| values.plain(place)).transpose().ok()?;
        let fits = shape[1] == channels
            && can_pad(&shape, &axes)
            && bias.as_ref().is_none_or(|own| own.kind() == Kind::F32 && own.count() == filters);
        let outputs = axes.iter().map(|axis| axis.output);
        let shape = [shape[0]].into_iter().chain(outputs).chain([filters]).collect();
        fits.then_some(Fit { shape, order: Order::ChannelsLast, axes, operand: bias })
    }

    pub fn apply(
        &self,
        place: usize,
        fit: &Fit,
        stages: &Stages,
        values: &mut Values,
    ) -> Result<Tensor> {
        let operand = fit.operand.as_ref().map(Tensor::values).transpose()?;
        let windows = |values: &mut Values, order, filler| {
            Windows::new(values, place, order, &fit.axes, filler)
        };
        match self {
            Self::Dense { weights, .. } => dense(&values.plain(place)?, weights, stages, values),
            Self::Product => {
                product(&values.plain(place)?, operand.unwrap_or_default(), stages, values)
            }
            Self::Convolution { groups, shape } => {
                let is_thin = shape[1] <= FEW_CHANNELS;
                let order = if is_thin { values.orders[place] } else { Order::ChannelsLast };
                convolve(windows(values, order, 0.0)?, groups, operand, stages, values)
            }
            Self::Depthwise { weights, .. } => {
                let initial = operand.map_or_else(|| vec![0.0; stages.width()], <[f32]>::to_vec);
                let windows = windows(values, Order::ChannelsLast, 0.0)?;
                channelwise(windows, Some(weights), &initial, stages, values)
            }
            Self::MaxPool => {
                let windows = windows(values, Order::ChannelsLast, f32::MIN)?;
                channelwise(windows, None, &vec![f32::MIN; stages.width()], stages, values)
            }
        }
    }
}

fn dense(x: &Tensor, weights: &Packed, stages: &Stages, values: &mut Values) -> Result<Tensor> {
    let (depth, width) = (weights.depth(), stages.width());
    let (starts, offsets) = (grid([(x.count() / depth, depth)]), grid([(depth, 1)]));
    let all = Patches { values: x.values()?, starts: &starts, offsets: &offsets };
    staged(values, stages, block_rows(depth * width), &|first, out| {
        weights.multiply(all.rows(first, out.len() / width), None, out, width);
    })
}

/// Multiplies each matrix of `left` by its own of `right`.
fn product(left: &Tensor, right: &[f32], stages: &Stages, values: &mut Values) -> Result<Tensor> {
    let ([_, height, depth], width) = (left.around(left.rank() - 2), stages.width());
    let (starts, offsets) = (grid([(left.count() / depth, depth)]), grid([(depth, 1)]));
    let all = Patches { values: left.values()?, starts: &starts, offsets: &offsets };
    let (columns, terms) = (grid([(width, 1)]), grid([(depth, width)]));
    staged(values, stages, height, &|first, out| {
        let values = &right[first / height * depth * width..];
        let packed =
            Packed::new(Arch::new(), Patches { values, starts: &columns, offsets: &terms });
        packed.multiply(all.rows(first, height), None, out, width);
    })
}

fn convolve(
    windows: Windows,
    groups: &[Packed],
    bias: Option<&[f32]>,
    stages: &Stages,
    values: &mut Values,
) -> Result<Tensor> {
    let Windows { images, starts, taps, channel_step } = windows;
    let (depth, width) = (groups[0].depth(), stages.width());
    let (channels, filters) = (depth / taps.len(), width / groups.len());
    let offsets = spread(&taps, channels, channel_step);
    let all = Patches { values: images.values()?, starts: &starts, offsets: &offsets };
    let result = staged(values, stages, block_rows(depth * width), &|first, out| {
        let rows = all.rows(first, out.len() / width);
        for (group, weights) in groups.iter().enumerate() {
            let patches =
                Patches { values: &all.values[group * channels * channel_step..], ..rows };
            let bias = bias.map(|bias| &bias[group * filters..]);
            weights.multiply(patches, bias, &mut out[group * filters..], width);
        }
    });
    values.spare.recycle(images);
    result
}

fn channelwise(
    windows: Windows,
    weights: Option<&[f32]>,
    initial: &[f32],
    stages: &Stages,
    values: &mut Values,
) -> Result<Tensor> {
    let Windows { images, starts, taps, .. } = windows;
    let all = Patches { values: images.values()?, starts: &starts, offsets: &taps };
    let result = staged(values, stages, BLOCK_ROWS[0], &|first, out| {
        let patches = all.rows(first, out.len() / initial.len());
        Arch::new().dispatch(Channelwise { patches, weights, initial, out });
    });
    values.spare.recycle(images);
    result
}
