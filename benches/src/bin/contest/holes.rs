use std::path::Path;

use levelset::{Context, Matrix};
use levelset_flow::barcode;

use crate::{Turn, read, timed};

pub fn bars(folder: &Path, cx: &Context) -> Turn {
    let (landmarks, scale) = (read(folder, "x.npy")?, read(folder, "scale.npy")?[[0, 0]]);
    timed(|| Ok(Matrix::from(barcode(&landmarks, scale, cx)?)))
}
