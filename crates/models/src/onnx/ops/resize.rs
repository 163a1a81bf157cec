//! Resampling, one axis at a time.

use levelset_core::Result;

use super::Operator::{self, One};
use super::{Call, distinct_axes, unknown};
use crate::onnx::engine::{Tensor, sizes};

pub fn find(name: &str) -> Option<Operator> {
    matches!(name, "Resize" | "Upsample").then_some(One(resize))
}

/// One axis goes from `input` to `output` elements, which is `scale` times as many before rounding.
struct Stretch {
    axis: usize,
    input: usize,
    output: usize,
    scale: f32,
}

fn stretches(c: &Call) -> Result<Vec<Stretch>> {
    let x = c.x()?;
    let axes = match c.node.ints("axes") {
        [] => (0..x.rank()).collect(),
        axes => distinct_axes(axes, x.rank())?,
    };
    let inputs = axes.iter().map(|&axis| x.shape()[axis]);
    let given = |index| c.optional(index).filter(|tensor| tensor.count() > 0);
    let outputs: Vec<(f32, f32)> = if let Some(wanted) = given(3) {
        ensure!(wanted.count() == axes.len(), "there must be {} sizes", axes.len());
        let wanted = sizes(wanted.values()?)?;
        let own = wanted
            .iter()
            .zip(inputs.clone())
            .map(|(&to, from)| (to as f32, to as f32 / from as f32));
        let scales = own.clone().map(|(_, scale)| scale);
        let common = match c.node.text("keep_aspect_ratio_policy", "stretch")? {
            "stretch" => None,
            "not_larger" => scales.reduce(f32::min),
            "not_smaller" => scales.reduce(f32::max),
            other => return Err(unknown("keep_aspect_ratio_policy", other)),
        };
        match common {
            Some(scale) => inputs.map(|size| ((size as f32 * scale).round(), scale)).collect(),
            None => own.collect(),
        }
    } else {
        let scales = given(if c.opset < 11 { 1 } else { 2 });
        let scales = scales.map_or(Ok(c.node.floats("scales")), Tensor::values)?;
        ensure!(scales.len() == axes.len(), "there must be {} scales", axes.len());
        inputs.zip(scales).map(|(size, &scale)| (size as f32 * scale, scale)).collect()
    };
    let stretch = |(axis, (output, scale)): (usize, (f32, f32))| {
        let (input, output) = (x.shape()[axis], sizes(&[output as i64])?[0]);
        ensure!(input > 0 && output > 0, "axis {axis} is empty before or after resizing");
        Ok(Stretch { axis, input, output, scale })
    };
    axes.into_iter().zip(outputs).map(stretch).collect()
}

/// Where each output lies on the input's axis. Single precision settles ties as onnxruntime does.
fn coordinates(c: &Call, stretch: &Stretch) -> Result<Vec<f32>> {
    let (input, output, scale) = (stretch.input as f32, stretch.output as f32, stretch.scale);
    let default = if c.opset < 11 { "asymmetric" } else { "half_pixel" };
    let mode = c.node.text("coordinate_transformation_mode", default)?;
    let coordinate = |at: f32| match mode {
        "pytorch_half_pixel" | "align_corners" if output == 1.0 => Ok(0.0),
        "half_pixel" | "pytorch_half_pixel" => Ok((at + 0.5) / scale - 0.5),
        "half_pixel_symmetric" => Ok((input - output / scale) / 2.0 + (at + 0.5) / scale - 0.5),
        "tf_half_pixel_for_nn" => Ok((at + 0.5) / scale),
        "align_corners" => Ok(at * (input - 1.0) / (output - 1.0)),
        "asymmetric" => Ok(at / scale),
        other => Err(unknown("coordinate_transformation_mode", other)),
    };
    (0..stretch.output).map(|at| coordinate(at as f32)).collect()
}

fn nearest(c: &Call, x: &Tensor, stretch: &Stretch) -> Result<Tensor> {
    let old_default = if stretch.scale < 1.0 { "ceil" } else { "floor" };
    let default = if c.opset < 11 { old_default } else { "round_prefer_floor" };
    let round: fn(f32) -> f32 = match c.node.text("nearest_mode", default)? {
        "round_prefer_floor" => |at| (at - 0.5).ceil(),
        "round_prefer_ceil" => |at| (at + 0.5).floor(),
        "floor" => f32::floor,
        "ceil" => f32::ceil,
        other => return Err(unknown("nearest_mode", other)),
    };
    let index = |at| (round(at) as usize).min(stretch.input - 1);
    c.run.take(x, stretch.axis, coordinates(c, stretch)?.into_iter().map(index).collect())
}

/// Averages with `filter`, which is zero from the distance `reach` on.
fn interpolate(
    c: &Call,
    x: &Tensor,
    stretch: &Stretch,
    reach: f64,
    filter: impl Fn(f64) -> f64,
) -> Result<Tensor> {
    let (run, antialias) = (c.run, c.node.flag("antialias", false));
    let narrowing = if antialias { f64::from(stretch.scale).min(1.0) } else { 1.0 };
    let (half, last) = ((reach / narrowing).ceil() as i64, stretch.input as i64 - 1);
    let ([outer, _, inner], taps) = (x.around(stretch.axis), 2 * half as usize);
    run.reserve(&[stretch.output, taps])?;
    let (mut indices, mut weights) = (Vec::new(), Vec::new());
    for at in coordinates(c, stretch)?.into_iter().map(f64::from) {
        let sources = (1 - half..=half).map(|tap| at.floor() as i64 + tap);
        let weight = |source: i64| {
            let counts = (0..=last).contains(&source) || !c.node.flag("exclude_outside", false);
            f64::from(counts) * filter((source as f64 - at).abs() * narrowing)
        };
        let total: f64 = sources.clone().map(weight).sum();
        weights.extend(sources.clone().map(|source| weight(source) / total));
        indices.extend(sources.map(|source| source.clamp(0, last) as usize));
    }
    let weights = run.cast(&Tensor::new(&[stretch.output, taps, 1], weights)?, x.kind())?;
    let samples =
        run.take(x, stretch.axis, indices)?.reshape(&[outer, stretch.output, taps, inner])?;
    run.sum(&run.mul(&samples, &weights)?, &[2])?
        .reshape(&x.shape_with(stretch.axis, stretch.output))
}

fn resize(c: &Call) -> Result<Tensor> {
    let (mode, a) = (c.node.text("mode", "nearest")?, c.node.float("cubic_coeff_a", -0.75));
    ensure!(mode == "nearest" || c.x()?.is_real(), "only floating-point values are interpolated");
    let cubic = |d: f64| match d {
        ..=1.0 => ((a + 2.0) * d - (a + 3.0)) * d * d + 1.0,
        ..2.0 => a * (((d - 5.0) * d + 8.0) * d - 4.0),
        _ => 0.0,
    };
    let mut changed = stretches(c)?.into_iter().filter(|stretch| stretch.scale != 1.0);
    changed.try_fold(c.x()?.clone(), |x, stretch| match mode {
        "nearest" => nearest(c, &x, &stretch),
        "linear" => interpolate(c, &x, &stretch, 1.0, |d| (1.0 - d).max(0.0)),
        "cubic" => interpolate(c, &x, &stretch, 2.0, cubic),
        other => Err(unknown("mode", other)),
    })
}
