//! Fourier transforms. A signal's last axis holds its real part, and its imaginary part if it has one.

use levelset_core::Result;

use super::Call;
use super::Operator::{self, One};
use crate::onnx::engine::{Run, Tensor, sizes};

pub fn find(name: &str) -> Option<Operator> {
    Some(One(match name {
        "DFT" => whole,
        "STFT" => short_time,
        _ => return None,
    }))
}

fn size(c: &Call, index: usize) -> Result<Option<usize>> {
    c.optional(index).map(|size| Ok(sizes(&[size.item()? as i64])?[0])).transpose()
}

/// `x` cut, or padded with zeros, to `length` along `axis`.
fn resized(run: &Run, x: &Tensor, axis: usize, length: usize) -> Result<Tensor> {
    match length.checked_sub(x.shape()[axis]) {
        Some(0) => Ok(x.clone()),
        Some(more) => {
            run.concat(&[x.clone(), run.expand(&x.like(0.0), &x.shape_with(axis, more))?], axis)
        }
        None => run.narrow(x, axis, 0..length),
    }
}

/// The transform of `length` along the last axis but one. A spectrum that is `onesided` stops at
/// the middle, since the rest of a real signal's is its mirror image, conjugated.
fn transform(
    run: &Run,
    x: &Tensor,
    length: usize,
    inverse: bool,
    onesided: bool,
) -> Result<Tensor> {
    let (axis, parts, half) = (x.axis(-2)?, x.axis(-1)?, length / 2 + 1);
    let mut x = resized(
        run,
        &resized(run, x, parts, 2)?,
        axis,
        if inverse && onesided { half } else { length },
    )?;
    if inverse && onesided {
        let mirrored = run.take(&x, axis, (half..length).map(|bin| length - bin).collect())?;
        let conjugate = run.cast(&Tensor::vector(&[1.0, -1.0])?, x.kind())?;
        x = run.concat(&[x, run.mul(&mirrored, &conjugate)?], axis)?;
    }
    let y = run.fourier(&x, inverse)?;
    match (inverse, onesided) {
        (false, false) => Ok(y),
        (false, true) => run.narrow(&y, axis, 0..half),
        (true, _) => {
            run.scale(&run.narrow(&y, parts, 0..2 - usize::from(onesided))?, 1.0 / length as f64)
        }
    }
}

fn whole(c: &Call) -> Result<Tensor> {
    let (x, inverse, onesided) =
        (c.x()?, c.node.flag("inverse", false), c.node.flag("onesided", false));
    let axis = match c.optional(2) {
        Some(axis) => x.axis(axis.item()? as i64)?,
        None => c.axis(if c.opset < 20 { 1 } else { -2 })?,
    };
    ensure!(
        axis + 1 < x.rank(),
        "the last axis holds the two parts of a number, and has no transform"
    );
    let given = x.shape()[axis];
    let length = size(c, 1)?.unwrap_or(if inverse && onesided {
        2 * given.saturating_sub(1)
    } else {
        given
    });
    let mut order = Vec::from_iter(0..x.rank());
    order.swap(axis, x.rank() - 2);
    c.run.transpose(
        &transform(c.run, &c.run.transpose(x, &order)?, length, inverse, onesided)?,
        &order,
    )
}

fn short_time(c: &Call) -> Result<Tensor> {
    let (run, x, window) = (c.run, c.x()?, c.optional(2));
    // PyTorch leaves out the last axis of a real signal.
    let [rows, samples, parts] =
        x.dims().or_else(|_| x.dims().map(|[rows, samples]| [rows, samples, 1]))?;
    let length = size(c, 3)?.or(window.map(Tensor::count)).unwrap_or(samples);
    let step = size(c, 1)?.unwrap_or(0);
    ensure!(
        step > 0 && length <= samples,
        "frames of {length} at steps of {step} do not fit {samples} samples"
    );
    let frames = (samples - length) / step + 1;
    run.reserve(&[frames, length])?;
    let places = (0..frames).flat_map(|frame| frame * step..frame * step + length).collect();
    let mut framed = run
        .take(&x.reshape(&[rows, samples, parts])?, 1, places)?
        .reshape(&[rows, frames, length, parts])?;
    if let Some(window) = window {
        framed = run.mul(&framed, &window.reshape(&[length, 1])?)?;
    }
    transform(run, &framed, length, false, c.node.flag("onesided", true))
}
