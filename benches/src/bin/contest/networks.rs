use std::path::Path;

use levelset::models::OnnxModel;
use levelset::{Context, Differentiable, TrainedModel};

use crate::{Turn, read, timed};

pub fn forward(folder: &Path, cx: &Context) -> Turn {
    let (x, model) = (read(folder, "x.npy")?, OnnxModel::open(folder.join("model.onnx"))?);
    let model = model.with_width(x.ncols())?;
    timed(|| model.eval(x.view(), cx))
}

pub fn jacobian(folder: &Path, cx: &Context) -> Turn {
    let (x, model) = (read(folder, "x.npy")?, OnnxModel::open(folder.join("model.onnx"))?);
    timed(|| Ok(model.jacobian(x.view(), cx)?.1))
}
