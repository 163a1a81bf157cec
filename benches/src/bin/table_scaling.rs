//! The time that unknown cells and embeddings take on one thread, beside that of a whole table.

use std::time::Instant;

use levelset::disentangle::{Disentangler, Model, Task, Tasks};
use levelset::{Matrix, Random, Result, Seed};
use ndarray::{Axis, s};

const ROWS: usize = 2000;
const NOISE: f64 = 0.1;

/// So many noisy, smooth functions of the variables `own`.
fn outputs(own: &Matrix, count: usize, random: &mut Random) -> Matrix {
    let slopes = Matrix::from_shape_simple_fn((own.ncols(), count), || {
        random.uniform(0.4, 1.0).copysign(random.uniform(-1.0, 1.0))
    });
    let hidden = (own.dot(&random.normal_matrix(own.ncols(), 6)) * 0.7).tanh();
    own.dot(&slopes)
        + 0.2 * hidden.dot(&random.normal_matrix(6, count))
        + NOISE * random.normal_matrix(ROWS, count)
}

/// A ring of pairs of `factors`. Each pair has so many `models` of this `width`, and one cell in `one_in` is unknown.
fn ring(
    factors: usize,
    (models, width): (usize, usize),
    one_in: Option<usize>,
    seed: Seed,
) -> (Matrix, Tasks) {
    let (mut random, name) = (seed.random(), |j: usize| format!("z{j}"));
    let (z, mut x) =
        (random.normal_matrix(ROWS, factors), Matrix::zeros((ROWS, factors * models * width)));
    let (predictions, mut tasks) =
        (Model::predictions(x.ncols()), Tasks::new((0..factors).map(name)));
    for row in 0..factors * models {
        let (pair, columns) =
            ([row / models, (row / models + 1) % factors], row * width..(row + 1) * width);
        x.slice_mut(s![.., columns.clone()]).assign(&outputs(
            &z.select(Axis(1), &pair),
            width,
            &mut seed.split(row).random(),
        ));
        let unknown = Vec::from_iter(
            (0..factors).filter(|_| one_in.is_some_and(|count| random.index(count) == 0)),
        );
        let known = pair.into_iter().filter(|j| !unknown.contains(j));
        let task = Task::new(predictions.clone(), known.map(name))
            .with_name(row.to_string())
            .with_columns(columns);
        tasks = tasks.with(task.with_unknown(unknown.iter().copied().map(name)));
    }
    (x, tasks)
}

fn main() -> Result<()> {
    rayon::ThreadPoolBuilder::new().num_threads(1).build_global().expect("it is the first pool");
    println!("| Factors | Outputs | Table | Seconds | Trusted |\n|---:|---|---|---:|---:|");
    let cases = [
        (5, (4, 1), None),
        (5, (4, 1), Some(3)),
        (50, (4, 1), None),
        (50, (4, 1), Some(3)),
        (3, (1, 384), None),
        (3, (1, 3840), None),
    ];
    for (factors, (models, width), one_in) in cases {
        let (mut seconds, mut trusted) = (Vec::new(), 0);
        for seed in (0..if factors > 5 { 1 } else { 5 }).map(Seed::new) {
            let (x, tasks) = ring(factors, (models, width), one_in, seed);
            let start = Instant::now();
            let fit = Disentangler::default().fit(x.view(), &tasks, &levelset::context())?;
            seconds.push(start.elapsed().as_secs_f64());
            trusted += fit.findings.factors.iter().filter(|factor| factor.trusted).count();
        }
        let table = if one_in.is_some() { "a third unknown" } else { "whole" };
        let (count, median) = (factors * seconds.len(), levelset_core::stats::median(seconds));
        println!(
            "| {factors} | {} × {width} | {table} | {median:.2} | {trusted} of {count} |",
            factors * models
        );
    }
    Ok(())
}
