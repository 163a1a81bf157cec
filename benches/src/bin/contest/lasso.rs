use std::path::Path;

use levelset::optim::{GroupLasso, Regressions};
use levelset::{Context, Vector};
use ndarray::{Array3, Axis};

use crate::{Turn, read, timed};

pub fn path(folder: &Path, cx: &Context) -> Turn {
    let (x, penalties) = (read(folder, "x.npy")?, Vec::from_iter(read(folder, "penalties.npy")?));
    let design = x.to_shape((x.nrows(), x.ncols() / 2, 2))?;
    let response = Array3::from_shape_fn((x.nrows(), 2, 2), |(_, a, b)| f64::from(a == b));
    timed(|| {
        let regressions = Regressions::new(design.view(), response.view())?;
        let path = GroupLasso::default().path(&regressions, &penalties, cx)?;
        Ok(Vector::from_iter(path.iter().map(|own| own.solution.objective)).insert_axis(Axis(0)))
    })
}
