//! Random problems: factors, tasks that mix them, and imperfect models of those tasks.

use levelset::disentangle::{Model, Task, Tasks};
use levelset::{Context, Matrix, Random, Result, Seed, TrainedModel, Vector, View};
use levelset_core::stats::Standardization;
use ndarray::{Axis, s};

use crate::factors::TrueFactors;
use crate::kind::Kind;
use crate::table::{Rows, behind_thin_table, factor_name, testable, true_rows, with_wrong_row};
use crate::training::{softmax, train};

const TRAINING_ROWS: usize = 1200;

pub struct Problem {
    /// The models' predictions, side by side.
    pub x: Matrix,
    /// The same, with probabilities as logarithms, and an embedding as a few random directions.
    pub outputs: Matrix,
    pub factors: Matrix,
    /// What the tasks see of the first factor.
    pub first_code: Matrix,
    pub tasks: Tasks,
    /// The factors that each model depends on, and those that the table gives it.
    pub rows: Rows,
    pub given: Rows,
    /// For each factor: the table is whole, it is right or can be corrected, and the models and rows can test it.
    pub fair: Vec<bool>,
    pub label: String,
}

pub fn pick<T: Clone>(random: &mut Random, choices: &[T]) -> T {
    choices[random.index(choices.len())].clone()
}

pub fn standardised(x: Matrix) -> Matrix {
    Standardization::of(x.view()).apply(x.view())
}

/// A random slope on every variable of `own`, plus a random smooth bend.
fn task(own: View, random: &mut Random) -> Matrix {
    let slopes = Matrix::from_shape_simple_fn((own.ncols(), 1), || {
        random.uniform(0.3, 1.0) * pick(random, &[-1.0, 1.0])
    });
    let hidden =
        (own.dot(&random.normal_matrix(own.ncols(), 6)) * 0.7 + random.normal_matrix(1, 6)).tanh();
    let bend = standardised(hidden.dot(&random.normal_matrix(6, 1)));
    standardised(standardised(own.dot(&slopes)) + random.uniform(0.1, 0.6) * bend)
}

/// The value of a task, or the logits of two classes, five ordered ones or four in no order.
fn scores(own: View, classes: usize, random: &mut Random) -> Matrix {
    let value = task(own, random);
    match classes {
        1 => value,
        4 => (1..4).fold(value, |all, _| ndarray::concatenate![Axis(1), all, task(own, random)]),
        _ => {
            let centres = Vector::linspace(-1.2, 1.2, classes);
            &value * &centres - centres.pow2() / 2.0
        }
    }
}

fn joined(parts: &[Matrix]) -> Matrix {
    ndarray::concatenate(Axis(1), &parts.iter().map(|part| part.view()).collect::<Vec<_>>())
        .expect("equal rows")
}

/// A hidden layer of ReLU units over the `own` variables and one of its own, with a tenth of them dead.
fn hidden_layer(own: View, noise: f64, random: &mut Random) -> Matrix {
    let width = pick(random, &[32, 128, 384]);
    let private = pick(random, &[0.0, 1.0]) * random.normal_matrix(own.nrows(), 1);
    let inputs =
        joined(&[own.to_owned() + noise * random.normal_matrix(own.nrows(), own.ncols()), private]);
    let mut shifts = random.normal_matrix(1, width);
    shifts.slice_mut(s![.., ..width / 10]).fill(-1e3);
    (inputs.dot(&random.normal_matrix(inputs.ncols(), width)) + shifts).mapv(|sum| sum.max(0.0))
}

/// The models that give pure noise. Sometimes they are added, as the only models of one more factor.
fn noise_models(rows: &mut Rows, count: usize, random: &mut Random) -> Vec<usize> {
    let (first, number) = (rows.len(), 1 + random.index(3));
    match random.index(3) {
        0 => return random.distinct(first, number),
        1 => rows.extend((0..number).map(|_| pick(random, rows)).collect::<Vec<_>>()),
        _ => rows.extend(vec![vec![count]; number]),
    }
    (first..rows.len()).collect()
}

impl Problem {
    pub fn draw(kind: Kind, seed: Seed, cx: &Context) -> Result<Self> {
        let random = &mut seed.random();
        let (mut count, n) =
            (pick(random, &[3, 3, 3, 4, 5]), pick(random, &[500, 1000, 2000, 3000]));
        let correlation = pick(
            random,
            if kind == Kind::Correlated { &[0.5, 0.7, 0.85] } else { &[0.0, 0.0, 0.4] },
        );
        let noise =
            pick(random, if kind == Kind::Noisy { &[0.1, 0.2, 0.4] } else { &[0.02, 0.1, 0.2] });
        let trained = random.index(2) == 0;

        let mut rows = true_rows(kind, count, random);
        let mut given = rows.clone();
        let mut useless = Vec::new();
        match kind {
            Kind::WrongTable => given = with_wrong_row(&rows, count, random)?,
            Kind::ThinTable => rows = behind_thin_table(&given, count, random),
            Kind::NoiseOutputs => {
                useless = noise_models(&mut rows, count, random);
                count += usize::from(rows.contains(&vec![count]));
                given = rows.clone();
            }
            _ => {}
        }
        let truth = TrueFactors::draw(kind, (TRAINING_ROWS + n, count), correlation, random);
        let mut codes = Vec::from_iter((0..count).map(|j| truth.values.select(Axis(1), &[j])));
        codes[0] = truth.first_code.clone();
        let nuisance = (kind == Kind::Nuisance).then_some(count);
        codes.extend(nuisance.map(|_| random.normal_matrix(TRAINING_ROWS + n, 1)));
        // Trained models see noisy sensors, which also pick up two things that matter to no task.
        let causes = joined(&[joined(&codes), random.normal_matrix(TRAINING_ROWS + n, 2)]);
        let sensors = (causes.dot(&random.normal_matrix(causes.ncols(), 14)) * 0.25).tanh();
        let sensors = standardised(sensors) + noise * random.normal_matrix(causes.nrows(), 14);
        let (seen, unseen) = sensors.view().split_at(Axis(0), TRAINING_ROWS);
        // Sites that do not move the factors move the outputs, which the table does not say.
        let site_effect = if kind == Kind::Sites && truth.label.ends_with("apart=0") {
            pick(random, &[0.5, 1.0, 2.0])
        } else {
            0.0
        };

        let mut predictions = Vec::new();
        for (index, row) in rows.iter().enumerate() {
            let classes =
                if kind == Kind::Classifiers { pick(random, &[1, 2, 2, 5, 5, 4]) } else { 1 };
            let own =
                joined(&Vec::from_iter(row.iter().chain(&nuisance).map(|&j| codes[j].clone())));
            let is_gauge = kind == Kind::Gauge && row.len() == 1;
            let exact = if is_gauge || kind == Kind::Embeddings {
                own
            } else {
                scores(own.view(), classes, random)
            };
            let mut prediction = if useless.contains(&index) {
                random.normal_matrix(n, 1)
            } else if kind == Kind::Embeddings {
                hidden_layer(exact.slice(s![TRAINING_ROWS.., ..]), noise, random)
            } else if trained {
                let mut target = exact.slice(s![..TRAINING_ROWS, ..]).to_owned();
                if classes > 1 {
                    target = softmax(target * 1e6);
                }
                train(seen, target.view(), seed.split(index), cx)?.eval(unseen, cx)?
            } else {
                let size = if is_gauge {
                    pick(random, &[0.02, 0.1, 0.4])
                } else {
                    noise * random.uniform(0.5, 1.5)
                };
                let error = match classes {
                    2 | 5 => random.normal_matrix(n, 1) * Vector::linspace(-1.2, 1.2, classes),
                    _ => random.normal_matrix(n, classes),
                };
                (error * size + exact.slice(s![TRAINING_ROWS.., ..]))
                    * if classes > 1 { random.uniform(2.0, 6.0) } else { 1.0 }
            };
            let shifts = site_effect * random.normal_matrix(5, 1);
            prediction += &shifts.select(Axis(0), &truth.sites[TRAINING_ROWS..]);
            // Real classifiers give their probabilities in single precision.
            predictions.push(if classes > 1 {
                softmax(prediction).mapv(|p| f64::from(p as f32))
            } else {
                prediction
            });
        }

        let x = joined(&predictions);
        let model = Model::predictions(x.ncols());
        let named = if kind == Kind::NoTable { 0 } else { count };
        let (mut tasks, mut first) = (Tasks::new((0..named).map(factor_name)), 0);
        let cells = given.len() * count;
        let unknown =
            if kind == Kind::UnknownCells { random.distinct(cells, cells / 3) } else { Vec::new() };
        for (index, (row, prediction)) in given.iter().zip(&mut predictions).enumerate() {
            let columns = first..first + prediction.ncols();
            first = columns.end;
            let is_unknown = |j: &usize| unknown.contains(&(index * count + j));
            let known = (0..named).filter(|j| row.contains(j) && !is_unknown(j));
            let task = Task::new(model.clone(), known.map(factor_name));
            let task = task.with_unknown((0..named).filter(is_unknown).map(factor_name));
            tasks = tasks.with(task.with_name(index.to_string()).with_columns(columns));
            if kind == Kind::Embeddings {
                *prediction = prediction.dot(&random.normal_matrix(prediction.ncols(), 6));
            } else if prediction.ncols() > 1 {
                prediction.mapv_inplace(|p| (p + 1e-7).ln());
            }
        }
        let working: Rows =
            (0..rows.len()).filter(|i| !useless.contains(i)).map(|i| rows[i].clone()).collect();
        let working = if kind == Kind::Embeddings { [&working[..]; 4].concat() } else { working };
        // A wrong row is there to be corrected.
        let is_right = rows == given || kind == Kind::WrongTable;
        let right = is_right && site_effect == 0.0 && !truth.untestable && nuisance.is_none();
        let fair = testable(&working, count, 1 + usize::from(kind == Kind::Block))?
            .into_iter()
            .map(|own| own && right)
            .collect();
        let label = format!(
            "m={count} n={n} r={correlation} noise={noise} {} {} shift={site_effect}",
            if trained { "trained" } else { "simulated" },
            truth.label
        );
        let factors = truth.values.slice(s![TRAINING_ROWS.., ..]).to_owned();
        let first_code = truth.first_code.slice(s![TRAINING_ROWS.., ..]).to_owned();
        Ok(Self {
            x,
            outputs: joined(&predictions),
            factors,
            first_code,
            tasks,
            rows,
            given,
            fair,
            label,
        })
    }
}
