//! levelset's side of `benches/peers/compare.py`: `contest JOB [SETTING] FOLDER`. It reads the input
//! there, writes `answer.npy`, and prints the seconds that the job took.

use std::error::Error;
use std::path::Path;

use levelset::certify::{Certifier, SumOfSquares};
use levelset::cluster::KMeans;
use levelset::disentangle::{Disentangler, Method, Model, Task, Tasks};
use levelset::embed::Embedder;
use levelset::graph::NeighborSearch;
use levelset::internal::best_time;
use levelset::io::{ReadOptions, read_dataset, read_points};
use levelset::models::{Activation, Mlp, OnnxModel};
use levelset::optim::{GroupLasso, Regressions};
use levelset::{Differentiable, Matrix, Result, TrainedModel, Vector};
use levelset_io::{Output, read_arrays};
use ndarray::{Array, Array3, ArrayD, Axis, Dimension, array};

const NEIGHBORS: usize = 15;
const CLUSTERS: usize = 4;
const JUDGED_ROWS: usize = 500;
const PAIRS: [[&str; 2]; 3] = [["a", "b"], ["a", "c"], ["b", "c"]];

fn timed<D: Dimension>(work: impl Fn() -> Result<Array<f64, D>>) -> Result<(f64, ArrayD<f64>)> {
    best_time(1.0, work).map(|(seconds, answer)| (seconds, answer.into_dyn()))
}

fn tasks(count: usize, task: impl Fn(usize, [&str; 2]) -> Result<Task>) -> Result<Tasks> {
    (0..count).try_fold(Tasks::new(["a", "b", "c"]), |all, k| Ok(all.with(task(k, PAIRS[k % 3])?)))
}

fn networks(folder: &Path) -> Result<Tasks> {
    let arrays = read_arrays(folder.join("networks.npz"), &levelset::context())?;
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

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [job, setting @ .., folder] = &arguments[..] else {
        return Err("usage: contest JOB [SETTING] FOLDER".into());
    };
    let (folder, cx, all) = (Path::new(folder), &levelset::context(), ReadOptions::default());
    let read = |name: &str| {
        read_dataset(folder.join(name), &all, &levelset::context()).map(|data| data.values)
    };
    let setting = serde_json::Value::from(setting.concat());
    let (seconds, answer) = match job.as_str() {
        "paper" => {
            let (x, tasks) = (read("x.npy")?, networks(folder)?);
            let settings = Disentangler::default().with_method(Method::Paper);
            timed(|| Ok(settings.fit(x.view(), &tasks, cx)?.values))
        }
        "joint" => {
            let y = read("y.npy")?;
            let outputs = Model::predictions(y.ncols());
            let tasks = tasks(y.ncols(), |k, factors| {
                Ok(Task::new(outputs.clone(), factors).with_columns([k]))
            })?;
            let settings = Disentangler::default().with_method(Method::Joint);
            timed(|| Ok(settings.fit(y.view(), &tasks, cx)?.values))
        }
        "forward" | "jacobian" => {
            let (x, model) = (read("x.npy")?, OnnxModel::open(folder.join("model.onnx"))?);
            match job == "forward" {
                true => timed(|| model.eval(x.view(), cx)),
                false => timed(|| Ok(model.jacobian(x.view(), cx)?.1)),
            }
        }
        "kmeans" => {
            let x = read("x.npy")?;
            timed(|| Ok(array![[KMeans::new(CLUSTERS).fit(x.view(), cx)?.loss]]))
        }
        "certify" => {
            let x = read("x.npy")?;
            timed(|| {
                let labels = KMeans::new(CLUSTERS).fit(x.view(), cx)?.partition;
                let found =
                    Certifier::default().certify(&SumOfSquares::new(x.clone())?, &labels, cx)?;
                let claims = found.certificate.claims();
                Ok(array![[claims.loss, claims.bound.epsilon.unwrap_or(1.0)]])
            })
        }
        "neighbors" => {
            let x = read_points(folder.join("x.npy"), &all, &levelset::context())?.points;
            let search = NeighborSearch::default().with_method(serde_json::from_value(setting)?);
            timed(|| {
                let lists = search.nearest(x.view(), NEIGHBORS, cx)?.neighbors;
                let first = (0..JUDGED_ROWS).flat_map(|i| lists.entries(i).map(|(j, _)| j as f64));
                Ok(Matrix::from_shape_vec((JUDGED_ROWS, NEIGHBORS), first.collect())
                    .expect("the lists are full"))
            })
        }
        "embed" => {
            let (x, method) = (read("x.npy")?, serde_json::from_value(setting)?);
            let settings = Embedder::default()
                .with_method(method)
                .with_n_neighbors(NEIGHBORS)
                .with_geometry(false);
            timed(|| Ok(settings.fit(x.clone(), cx)?.coordinates))
        }
        "lasso" => {
            let (x, penalties) = (read("x.npy")?, Vec::from_iter(read("penalties.npy")?));
            let design = x.to_shape((x.nrows(), x.ncols() / 2, 2))?;
            let response = Array3::from_shape_fn((x.nrows(), 2, 2), |(_, a, b)| f64::from(a == b));
            timed(|| {
                let path = GroupLasso::default().path(
                    &Regressions::new(design.view(), response.view())?,
                    &penalties,
                    cx,
                )?;
                Ok(Vector::from_iter(path.iter().map(|own| own.solution.objective))
                    .insert_axis(Axis(0)))
            })
        }
        _ => return Err(format!("there is no job '{job}'").into()),
    }?;
    let mut output = Output::new(&[]);
    output.npy(&folder.join("answer.npy"), answer.view())?;
    output.commit()?;
    println!("{seconds}");
    Ok(())
}
