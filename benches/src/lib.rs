//! Inputs and measurements that the benchmarks share.

use levelset::disentangle::{Model, Task, Tasks};
use levelset::models::{Activation, Mlp, OnnxModel};
use levelset::ndarray::Axis;
use levelset::{Matrix, Result, Seed, Vector};

/// Standard normal rows of 20 features, and four ONNX networks for each pair of three factors.
pub fn paired_networks(rows: usize) -> Result<(Matrix, Tasks)> {
    let mut random = Seed::new(0).random();
    let mut layer = |from: usize, to: usize| random.normal_matrix(from, to) / (from as f64).sqrt();
    let (hidden, to_factors) = (layer(20, 32), layer(32, 3));
    let names = ["a", "b", "c"];
    let mut tasks = Tasks::new(names);
    for pair in [[0, 1], [0, 2], [1, 2]].repeat(4) {
        let layers =
            [hidden.clone(), to_factors.select(Axis(1), &pair).dot(&layer(2, 16)), layer(16, 1)];
        let layers = layers.map(|weights| (weights.clone(), Vector::zeros(weights.ncols())));
        let model = OnnxModel::from_mlp(&Mlp::from_layers(layers.to_vec(), Activation::Relu)?)?;
        tasks = tasks.with(Task::new(Model::onnx("network", model), pair.map(|j| names[j])));
    }
    Ok((Seed::new(1).random().normal_matrix(rows, 20), tasks))
}

/// The most memory that this process has held, in MB. Only Linux reports it.
pub fn peak_megabytes() -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(line.trim().strip_suffix(" kB")?.parse::<f64>().ok()? * 1024.0 / 1e6)
}
