use std::path::Path;

use levelset::disentangle::{DisentangleJob, Disentangler, Method, Model, Task, Tasks};
use levelset::models::{Activation, Mlp, OnnxModel};
use levelset::{Context, Destination, Matrix, Result, Vector};
use levelset_io::read_arrays;
use ndarray::Axis;

use crate::{Turn, read, timed};

const PAIRS: [[&str; 2]; 3] = [["a", "b"], ["a", "c"], ["b", "c"]];

fn tasks(count: usize, task: impl Fn(usize, [&str; 2]) -> Result<Task>) -> Result<Tasks> {
    (0..count).try_fold(Tasks::new(["a", "b", "c"]), |all, k| Ok(all.with(task(k, PAIRS[k % 3])?)))
}

fn networks(folder: &Path, cx: &Context) -> Result<Tasks> {
    let arrays = read_arrays(folder.join("networks.npz"), cx)?;
    let layer = |place: usize, k: usize| {
        let all = arrays[place].1.view();
        let own = if all.ndim() == 3 { all.index_axis_move(Axis(0), k) } else { all };
        let weights: Matrix = own.into_dimensionality().expect("a layer is a matrix").to_owned();
        let bias = Vector::zeros(weights.ncols());
        (weights, bias)
    };
    tasks(arrays[1].1.shape()[0], |k, factors| {
        let network =
            Mlp::from_layers((0..3).map(|place| layer(place, k)).collect(), Activation::Relu)?;
        Ok(Task::new(Model::onnx(format!("network {k}"), OnnxModel::from_mlp(&network)?), factors))
    })
}

/// Whether each factor is trusted.
pub fn main_job(folder: &Path, cx: &Context) -> Turn {
    let job = DisentangleJob::new(folder.join("depends.csv"))
        .with_predictions(folder.join("y.csv"))
        .with_destination(Destination::new(folder.join("out")));
    timed(|| {
        Ok(job
            .run(cx)?
            .findings
            .factors
            .iter()
            .map(|own| f64::from(own.trusted))
            .collect::<Vector>())
    })
}

pub fn paper(folder: &Path, cx: &Context) -> Turn {
    let (x, tasks) = (read(folder, "x.npy")?, networks(folder, cx)?);
    let settings = Disentangler::default().with_method(Method::Paper);
    timed(|| Ok(settings.fit(x.view(), &tasks, cx)?.values))
}

pub fn joint(folder: &Path, cx: &Context) -> Turn {
    let y = read(folder, "y.npy")?;
    let outputs = Model::predictions(y.ncols());
    let tasks =
        tasks(y.ncols(), |k, factors| Ok(Task::new(outputs.clone(), factors).with_columns([k])))?;
    let settings = Disentangler::default().with_method(Method::Joint);
    timed(|| Ok(settings.fit(y.view(), &tasks, cx)?.values))
}
