//! The examples for `disentangle`.

use levelset_core::stats::Standardization;
use levelset_core::{Context, Matrix, Random, Result, Seed, TrainedModel, Vector};
use levelset_io::TextColumn;
use levelset_models::{Activation, Mlp};
use ndarray::{Axis, concatenate, s};

use crate::case::Case;
use crate::{ROWS, numbered, training};

/// Rows that the networks are trained on. They come before those of the data.
const TRAINING_ROWS: usize = 1000;

/// A row of a table of three factors.
fn row_of(depends: impl Fn(usize) -> bool) -> String {
    (0..3).map(|j| if depends(j) { '1' } else { '0' }).collect()
}

/// What so many noisy, saturating sensors read of the `hidden` variables.
fn sensed(hidden: &Matrix, sensors: usize, random: &mut Random) -> Matrix {
    let mixing = random.normal_matrix(hidden.ncols(), sensors);
    let mixed = Standardization::of(hidden.view()).apply(hidden.view()).dot(&mixing);
    (mixed * 0.25).tanh() + 0.02 * random.normal_matrix(hidden.nrows(), sensors)
}

fn uniform(random: &mut Random, ranges: &[(f64, f64)], rows: usize) -> Matrix {
    Matrix::from_shape_fn((rows, ranges.len()), |(_, column)| {
        random.uniform(ranges[column].0, ranges[column].1)
    })
}

pub(crate) fn rectangles(seed: Seed) -> Case {
    let drawn = uniform(&mut seed.random(), &[(4.0, 8.0), (0.5, 1.7), (0.0, 1.0)], ROWS);
    let (length, width) = (drawn.column(0), drawn.column(1));
    let width_formula = "(length_plus_2width - sqrt(abs(length_plus_2width^2 - 8*area))) / 4";
    Case {
        columns: ["area", "length_plus_2width", "brightness"].map(String::from).to_vec(),
        x: ndarray::stack![Axis(1), &length * &width, &length + 2.0 * &width, drawn.column(2)],
        factors: &["length", "width"],
        classes: Vec::new(),
        truth: (drawn.slice(s![.., ..2]).to_owned(), &["length", "width"]),
        models: vec![("area".into(), None, "11".into()), (width_formula.into(), None, "01".into())],
        options: &[],
    }
}

pub(crate) fn relu_network(seed: Seed, cx: &Context) -> Result<Case> {
    let mut random = seed.random();
    let x = random.normal_matrix(ROWS, 20);
    let mut layer = |from: usize, to: usize| random.normal_matrix(from, to) / (from as f64).sqrt();
    let network = |layers: &[&Matrix]| {
        Mlp::from_layers(
            layers.iter().map(|&w| (w.clone(), Vector::zeros(w.ncols()))).collect(),
            Activation::Relu,
        )
    };
    let (hidden, to_factors) = (layer(20, 32), layer(32, 3));
    let mut models = Vec::new();
    for (first, stem) in [(0, "all"), (1, "without_z1")] {
        for name in numbered(&format!("{stem}_"), 3) {
            let mixed = to_factors.slice(s![.., first..]).dot(&layer(3 - first, 16));
            let row = row_of(|j| j >= first);
            models.push((
                format!("{name}.onnx"),
                Some(network(&[&hidden, &mixed, &layer(16, 1)])?),
                row,
            ));
        }
    }
    let truth = network(&[&hidden, &to_factors])?.eval(x.view(), cx)?;
    Ok(Case {
        columns: numbered("x", 20),
        x,
        factors: &["z1", "z2", "z3"],
        classes: Vec::new(),
        truth: (truth, &["z1", "z2", "z3"]),
        models,
        options: &["--method", "paper", "--factor", "z1"],
    })
}

pub(crate) fn boxes(seed: Seed, cx: &Context) -> Result<Case> {
    let mut random = seed.random();
    // Three sides, and a shade that no model cares for.
    let ranges = [(2.0, 6.0), (1.0, 4.0), (1.0, 3.0), (0.0, 1.0)];
    let hidden = uniform(&mut random, &ranges, TRAINING_ROWS + ROWS);
    let x = sensed(&hidden, 12, &mut random);
    type Measure = fn(f64, f64) -> f64;
    let measures: [(&str, Measure); 3] =
        [("area", |a, b| a * b), ("diagonal", f64::hypot), ("aspect", |a, b| (a / b).ln())];
    let faces = [("floor", 0, 1), ("front", 0, 2), ("side", 1, 2)];
    let tasks =
        Vec::from_iter(faces.iter().flat_map(|&face| measures.map(|measure| (face, measure))));
    let targets = Matrix::from_shape_fn((TRAINING_ROWS, tasks.len()), |(row, task)| {
        let ((_, a, b), (_, measure)) = tasks[task];
        measure(hidden[[row, a]], hidden[[row, b]])
    });
    let networks = training::networks(x.slice(s![..TRAINING_ROWS, ..]), targets.view(), seed, cx)?;
    let models = tasks.iter().zip(networks).map(|(&((face, a, b), (name, _)), network)| {
        (format!("{face}_{name}.onnx"), Some(network), row_of(|j| j == a || j == b))
    });
    let factors = &["length", "width", "height"];
    Ok(Case {
        columns: numbered("sensor", 12),
        models: models.collect(),
        x: x.slice(s![TRAINING_ROWS.., ..]).to_owned(),
        factors,
        classes: Vec::new(),
        truth: (hidden.slice(s![TRAINING_ROWS.., ..3]).to_owned(), factors),
        options: &[],
    })
}

/// Pebbles on a tray that is lit, warmed, wetted and shaken unevenly.
pub(crate) fn pebbles(seed: Seed, cx: &Context) -> Result<Case> {
    const ROCKS: [&str; 3] = ["basalt", "granite", "quartz"];
    /// Of the rock's number, the place (x, y) and the size.
    type Measure = fn(usize, f64, f64, f64) -> f64;
    // Each with the row that its maker could give.
    let measures: [(&str, Measure, &str); 14] = [
        ("mass", |rock, _, _, size| [3.0, 2.4, 2.0][rock] * size.powi(2), "101"),
        ("strength", |rock, _, _, size| [1.0, 0.4, 1.6][rock] + size, "1?1"),
        ("pitch", |rock, _, _, size| [1.0, 1.8, 1.3][rock] / size, "101"),
        ("drying_time", |rock, _, _, size| [0.2, 1.0, 0.9][rock] * size.sqrt() + 0.6 * size, "??1"),
        ("brightness", |rock, x, _, _| [0.3, 0.9, 1.5][rock] * (1.5 + 0.5 * x), "110"),
        ("warmth", |rock, _, y, _| [1.2, 0.2, 0.6][rock] + 0.8 * y, "11?"),
        ("glint", |rock, x, y, _| [0.5, 0.0, 1.2][rock] + 0.6 * (x - y), "110"),
        ("wetness", |rock, x, y, _| [0.0, 1.0, 0.3][rock] + (x + y).tanh(), "?10"),
        ("echo", |rock, x, y, _| [0.9, 1.1, 0.0][rock] + 0.7 * (x + 2.5).hypot(y - 1.5), "11?"),
        ("shadow", |_, x, _, size| size * (2.0 + x), "011"),
        ("image_width", |_, _, y, size| size / (3.0 + y), "011"),
        ("rattle", |_, x, y, size| 0.6 * (x + y) - size, "?11"),
        ("clearance", |_, x, y, size| (x - 2.0).hypot(y + 2.0) - 1.5 * size, "01?"),
        ("drag", |_, x, y, size| size * (3.0 - 0.5 * x + y), "?1?"),
    ];
    let mut random = seed.random();
    let drawn = uniform(
        &mut random,
        &[(-1.0, 1.0), (-1.0, 1.0), (1.0, 2.5), (0.0, 3.0)],
        TRAINING_ROWS + ROWS,
    );
    let rock = |row: usize| drawn[[row, 3]] as usize;
    let marks = Matrix::from_shape_fn((drawn.nrows(), 2), |(row, j)| f64::from(rock(row) == j));
    let x = sensed(&concatenate![Axis(1), drawn.slice(s![.., ..3]), marks], 16, &mut random);
    let targets = Matrix::from_shape_fn((TRAINING_ROWS, measures.len()), |(row, task)| {
        measures[task].1(rock(row), drawn[[row, 0]], drawn[[row, 1]], drawn[[row, 2]])
    });
    let networks = training::networks(x.slice(s![..TRAINING_ROWS, ..]), targets.view(), seed, cx)?;
    let models = measures.iter().zip(networks);
    let rocks = (TRAINING_ROWS..drawn.nrows()).map(|row| ROCKS[rock(row)].to_owned());
    Ok(Case {
        columns: numbered("sensor", 16),
        models: models
            .map(|(&(name, _, row), network)| (format!("{name}.onnx"), Some(network), row.into()))
            .collect(),
        x: x.slice(s![TRAINING_ROWS.., ..]).to_owned(),
        factors: &["rock", "place", "size"],
        classes: vec![TextColumn::new("rock", rocks.collect())],
        truth: (drawn.slice(s![TRAINING_ROWS.., ..3]).to_owned(), &["place_0", "place_1", "size"]),
        options: &["--block", "place=2"],
    })
}
