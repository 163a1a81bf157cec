//! Random problems: factors, tasks that mix them, and imperfect models of those tasks.

use levelset::disentangle::{DependencyTable, Model, Task, Tasks};
use levelset::{Context, Matrix, Random, Result, Seed, TrainedModel, Vector, View};
use levelset_core::stats::Standardization;
use ndarray::{Axis, s};

use crate::training::{softmax, train};

pub const KINDS: [&str; 4] = ["noisy models", "correlated factors", "wrong tables", "classifiers"];
const TRAINING_ROWS: usize = 1200;

pub struct Problem {
    /// The models' predictions, side by side.
    pub x: Matrix,
    /// The same, with probabilities as logarithms.
    pub outputs: Matrix,
    pub factors: Matrix,
    pub tasks: Tasks,
    /// The row that the table has wrong, and its true factors.
    pub wrong_row: Option<(String, Vec<String>)>,
    pub label: String,
}

fn pick<T: Clone>(random: &mut Random, choices: &[T]) -> T {
    choices[random.index(choices.len())].clone()
}

fn standardised(x: Matrix) -> Matrix {
    Standardization::of(x.view()).apply(x.view())
}

/// Normal, bounded or skewed factors, with a common cause that correlates them at about `correlation`.
fn factors(rows: usize, count: usize, correlation: f64, random: &mut Random) -> Matrix {
    let common = random.normal_matrix(rows, 1);
    let mut z = random.normal_matrix(rows, count);
    for mut column in z.columns_mut() {
        let share = (correlation * random.uniform(0.85, 1.1)).min(0.95);
        column *= (1.0 - share).sqrt();
        column.scaled_add(share.sqrt(), &common.column(0));
        column.mapv_inplace(pick(
            random,
            &[|z| z, |z: f64| (0.8 * z).tanh(), |z: f64| (0.4 * z).exp()] as &[fn(f64) -> f64],
        ));
    }
    standardised(z)
}

/// Each model's factors: a ring of pairs or of triples, and perhaps a model of all or of one.
fn rows(count: usize, random: &mut Random) -> Vec<Vec<usize>> {
    let width = if count == 4 && random.index(3) == 0 { 3 } else { 2 };
    let mut rows = Vec::new();
    for first in 0..count {
        let mut row: Vec<usize> = (first..first + width).map(|j| j % count).collect();
        row.sort_unstable();
        rows.extend(vec![row; width + pick(random, &[0, 1, 1, 2])]);
    }
    rows.extend((random.index(2) == 0).then(|| (0..count).collect()));
    rows.extend((random.index(5) == 0).then(|| vec![random.index(count)]));
    rows
}

/// A random slope on every factor of the row, plus a random smooth bend.
fn task(z: View, row: &[usize], random: &mut Random) -> Matrix {
    let own = z.select(Axis(1), row);
    let slopes = Matrix::from_shape_simple_fn((row.len(), 1), || {
        random.uniform(0.3, 1.0) * pick(random, &[-1.0, 1.0])
    });
    let hidden =
        (own.dot(&random.normal_matrix(row.len(), 6)) * 0.7 + random.normal_matrix(1, 6)).tanh();
    let bend = standardised(hidden.dot(&random.normal_matrix(6, 1)));
    standardised(standardised(own.dot(&slopes)) + random.uniform(0.1, 0.6) * bend)
}

/// The value of a task, or the logits of two classes, five ordered ones or four in no order.
fn scores(z: View, row: &[usize], classes: usize, random: &mut Random) -> Matrix {
    let value = task(z, row, random);
    match classes {
        1 => value,
        4 => (1..4).fold(value, |all, _| ndarray::concatenate![Axis(1), all, task(z, row, random)]),
        _ => {
            let centres = Vector::linspace(-1.2, 1.2, classes);
            &value * &centres - centres.pow2() / 2.0
        }
    }
}

/// Changes one row so that the table still identifies every factor, if a hundred tries find a way.
fn spoil(
    rows: &[Vec<String>],
    names: &[String],
    random: &mut Random,
) -> Result<Option<(usize, Vec<String>)>> {
    for _ in 0..100 {
        let index = random.index(rows.len());
        let wrong: Vec<String> = names
            .iter()
            .filter(|name| rows[index].contains(name) != (random.index(3) == 0))
            .cloned()
            .collect();
        let table = rows.iter().enumerate().fold(DependencyTable::new(names), |table, (i, row)| {
            table.with_row("", if i == index { &wrong } else { row })
        });
        if !wrong.is_empty() && wrong != rows[index] && table.audit()?.plan.models.is_empty() {
            return Ok(Some((index, wrong)));
        }
    }
    Ok(None)
}

impl Problem {
    pub fn draw(kind: &str, seed: Seed, cx: &Context) -> Result<Self> {
        let random = &mut seed.random();
        let (count, n) = (pick(random, &[3, 3, 3, 4, 5]), pick(random, &[500, 1000, 2000, 3000]));
        let correlation =
            pick(random, if kind == KINDS[1] { &[0.5, 0.7, 0.85] } else { &[0.0, 0.0, 0.4] });
        let noise =
            pick(random, if kind == KINDS[0] { &[0.1, 0.2, 0.4] } else { &[0.02, 0.1, 0.2] });
        let trained = random.index(2) == 0;
        let z = factors(TRAINING_ROWS + n, count, correlation, random);
        // Trained models see noisy sensors, which also pick up two things that matter to no task.
        let causes = ndarray::concatenate![Axis(1), z, random.normal_matrix(z.nrows(), 2)];
        let sensors = (causes.dot(&random.normal_matrix(count + 2, 14)) * 0.25).tanh();
        let sensors = standardised(sensors) + noise * random.normal_matrix(z.nrows(), 14);
        let (seen, unseen) = sensors.view().split_at(Axis(0), TRAINING_ROWS);

        let rows = rows(count, random);
        let mut predictions = Vec::new();
        for (index, row) in rows.iter().enumerate() {
            let classes = if kind == KINDS[3] { pick(random, &[1, 2, 2, 5, 5, 4]) } else { 1 };
            let exact = scores(z.view(), row, classes, random);
            let prediction = if trained {
                let mut target = exact.slice(s![..TRAINING_ROWS, ..]).to_owned();
                if classes > 1 {
                    target = softmax(target * 1e6);
                }
                train(seen, target.view(), seed.split(index), cx)?.eval(unseen, cx)?
            } else {
                let size = noise * random.uniform(0.5, 1.5);
                let error = match classes {
                    2 | 5 => random.normal_matrix(n, 1) * Vector::linspace(-1.2, 1.2, classes),
                    _ => random.normal_matrix(n, classes),
                };
                (error * size + exact.slice(s![TRAINING_ROWS.., ..]))
                    * if classes > 1 { random.uniform(2.0, 6.0) } else { 1.0 }
            };
            // Real classifiers give their probabilities in single precision.
            predictions.push(if classes > 1 {
                softmax(prediction).mapv(|p| f64::from(p as f32))
            } else {
                prediction
            });
        }

        let names: Vec<String> = (0..count).map(|j| format!("z{j}")).collect();
        let mut rows: Vec<Vec<String>> =
            rows.iter().map(|row| row.iter().map(|&j| names[j].clone()).collect()).collect();
        let spoiled = if kind == KINDS[2] { spoil(&rows, &names, random)? } else { None };
        let wrong_row = spoiled.map(|(index, wrong)| {
            (format!("task{index}"), std::mem::replace(&mut rows[index], wrong))
        });
        let joined = |parts: &[Matrix]| {
            ndarray::concatenate(Axis(1), &parts.iter().map(|part| part.view()).collect::<Vec<_>>())
                .expect("equal rows")
        };
        let x = joined(&predictions);
        let model = Model::predictions(x.ncols());
        let (mut tasks, mut first) = (Tasks::new(&names), 0);
        for (index, (row, prediction)) in rows.iter().zip(&mut predictions).enumerate() {
            let columns = first..first + prediction.ncols();
            first = columns.end;
            tasks = tasks.with(
                Task::new(model.clone(), row)
                    .with_name(format!("task{index}"))
                    .with_columns(columns),
            );
            if prediction.ncols() > 1 {
                prediction.mapv_inplace(|p| (p + 1e-7).ln());
            }
        }
        let label = format!(
            "m={count} n={n} r={correlation} noise={noise} {}",
            if trained { "trained" } else { "simulated" }
        );
        let factors = z.slice(s![TRAINING_ROWS.., ..]).to_owned();
        Ok(Self { x, outputs: joined(&predictions), factors, tasks, wrong_row, label })
    }
}
