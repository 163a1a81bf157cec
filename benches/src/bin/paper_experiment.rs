//! Section 6.2 of "Disentangled representations using trained models", by the paper's method.
//!
//! x is standard normal, z = A₂·relu(A₁x), and each model is a random ReLU network of its factors:
//! m models of all m factors, and m that ignore z₁. The score is the paper's: the held-out R² of a
//! degree-5 polynomial of g.

use levelset::disentangle::{Disentangler, Method, Model, Task, Tasks};
use levelset::models::{Activation, Mlp};
use levelset::ndarray::s;
use levelset::validate::Scoring;
use levelset::{Matrix, Result, Seed, TrainedModel, Vector};
use rayon::prelude::*;

/// Features, factors and hidden units.
const SIZES: [(usize, usize, usize); 3] = [(10, 2, 16), (20, 3, 32), (50, 5, 64)];
const SEEDS: usize = 10;
const ROWS: usize = 5000;
const MODEL_UNITS: usize = 16;

/// R² for z₁, the largest for another factor, and the largest that the true z₁ has for another.
fn run((features, count, units): (usize, usize, usize), seed: Seed) -> Result<[f64; 3]> {
    let cx = levelset::context();
    let mut random = seed.random();
    let x = random.normal_matrix(ROWS, features);
    let mut layer = |from: usize, to: usize| random.normal_matrix(from, to) / (from as f64).sqrt();
    let network = |layers: &[&Matrix]| {
        let layers =
            layers.iter().map(|&weights| (weights.clone(), Vector::zeros(weights.ncols())));
        Mlp::from_layers(layers.collect(), Activation::Relu)
    };
    let (hidden, to_factors) = (layer(features, units), layer(units, count));
    let names: Vec<String> = (1..=count).map(|j| format!("z{j}")).collect();
    let mut tasks = Tasks::new(&names);
    for index in 0..2 * count {
        let first = index / count;
        let mixed = to_factors.slice(s![.., first..]).dot(&layer(count - first, MODEL_UNITS));
        let model = network(&[&hidden, &mixed, &layer(MODEL_UNITS, 1)])?;
        tasks = tasks.with(Task::new(Model::network(format!("f{index}"), model), &names[first..]));
    }
    let settings = Disentangler::default()
        .with_method(Method::Paper)
        .with_factors(["z1"])
        .with_seed(seed.split(0));
    let fit = settings.fit(x.slice(s![..ROWS * 3 / 4, ..]), &tasks, &cx)?;
    let z = network(&[&hidden, &to_factors])?.eval(x.view(), &cx)?;
    let r2 = Scoring::default().r2_matrix(fit.model.eval(x.view(), &cx)?.view(), z.view(), &cx)?;
    let ideal = Scoring::default().r2_matrix(z.slice(s![.., ..1]), z.view(), &cx)?;
    let others = |r2: &Matrix| r2.slice(s![0, 1..]).fold(f64::MIN, |a, &b| a.max(b));
    Ok([r2[[0, 0]], others(&r2), others(&ideal)])
}

fn main() -> Result<()> {
    println!(
        "| Features, factors, units | R² for z₁: median | mean | range | Largest other R², median | The same for the true z₁ |"
    );
    println!("|---|---:|---:|---:|---:|---:|");
    for size in SIZES {
        let runs =
            (0..SEEDS).into_par_iter().map(|seed| run(size, Seed::new(size.0 as u64).split(seed)));
        let runs: Vec<[f64; 3]> = runs.collect::<Result<_>>()?;
        let [own, other, ideal] = [0, 1, 2].map(|figure| {
            let mut sorted: Vec<f64> = runs.iter().map(|run| run[figure]).collect();
            sorted.sort_by(f64::total_cmp);
            sorted
        });
        let median = |sorted: &[f64]| (sorted[(SEEDS - 1) / 2] + sorted[SEEDS / 2]) / 2.0;
        println!(
            "| {}, {}, {} | {:.2} | {:.2} | {:.2} to {:.2} | {:.3} | {:.3} |",
            size.0,
            size.1,
            size.2,
            median(&own),
            own.iter().sum::<f64>() / SEEDS as f64,
            own[0],
            own[SEEDS - 1],
            median(&other),
            median(&ideal)
        );
    }
    Ok(())
}
