//! Ready inputs for the commands, made from a seed.

mod ethanol;
mod guarantees;
mod islands;

use std::path::Path;

use levelset_core::stats::Standardization;
use levelset_core::{
    Context, Event, Matrix, Random, Result, Seed, Solver, TrainedModel, Vector, View,
};
use levelset_io::{Output, TextColumn};
use levelset_models::{Activation, Mlp, OnnxModel};
use levelset_optim::{Lbfgs, Objective};
use ndarray::{ArrayView1, Axis, concatenate, s};
use rayon::prelude::*;

const ROWS: usize = 3000;
/// The rows whose factors are given, for calibration.
const LABELLED: usize = 20;

/// An input that levelset can make for itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Example {
    /// Boxes seen through noisy sensors, with nine trained networks. All three sides are identifiable.
    Boxes,
    /// The paper's rectangles (section 4.1), as formulas. The length is not identifiable.
    Rectangles,
    /// The paper's random ReLU networks (section 6.2), with its own table, which identifies nothing.
    ReluNetwork,
    /// Four overlapping Gaussian clusters in 15 dimensions, for `certify`.
    Blobs,
    /// A graph with three planted communities, for a block model's certificate.
    Communities,
    /// Three spherical Gaussians, for `mixture`.
    Gaussians,
    /// A large sample from within the unit disc, for the population test.
    Population,
    /// A swiss roll with a rectangular hole, for `embed`, with its true flat coordinates.
    SwissRoll,
    /// Frames of a model of ethanol whose methyl and hydroxyl groups turn, for `explain`.
    Ethanol,
    /// A noisy current round two islands, with a spring and an eddy, for `flow`.
    Islands,
}

struct Case {
    columns: Vec<String>,
    x: Matrix,
    factors: &'static [&'static str],
    truth: Matrix,
    /// A formula, or a file's name with its network; and the row of the table.
    models: Vec<(String, Option<Mlp>, Vec<f64>)>,
    options: &'static [&'static str],
}

fn numbered(prefix: &str, count: usize) -> Vec<String> {
    (1..=count).map(|i| format!("{prefix}{i}")).collect()
}

fn uniform(random: &mut Random, ranges: &[(f64, f64)], rows: usize) -> Matrix {
    Matrix::from_shape_fn((rows, ranges.len()), |(_, column)| {
        random.uniform(ranges[column].0, ranges[column].1)
    })
}

fn rectangles(seed: Seed) -> Case {
    let drawn = uniform(&mut seed.random(), &[(4.0, 8.0), (0.5, 1.7), (0.0, 1.0)], ROWS);
    let (length, width) = (drawn.column(0), drawn.column(1));
    let width_formula = "(length_plus_2width - sqrt(abs(length_plus_2width^2 - 8*area))) / 4";
    Case {
        columns: ["area", "length_plus_2width", "brightness"].map(String::from).to_vec(),
        x: ndarray::stack![Axis(1), &length * &width, &length + 2.0 * &width, drawn.column(2)],
        factors: &["length", "width"],
        truth: drawn.slice(s![.., ..2]).to_owned(),
        models: vec![
            ("area".into(), None, vec![1.0, 1.0]),
            (width_formula.into(), None, vec![0.0, 1.0]),
        ],
        options: &[],
    }
}

fn relu_network(seed: Seed, cx: &Context) -> Result<Case> {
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
            let row = (0..3).map(|j| f64::from(j >= first)).collect();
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
        truth,
        models,
        options: &["--method", "paper", "--factor", "z1"],
    })
}

/// Least squares for a network.
struct Regression<'a> {
    network: Mlp,
    x: View<'a>,
    target: Matrix,
}

impl Objective for Regression<'_> {
    fn dim(&self) -> usize {
        self.network.parameters().len()
    }

    fn value_and_gradient(
        &self,
        parameters: ArrayView1<f64>,
        cx: &Context,
    ) -> Result<(f64, Vector)> {
        let loss = |y: View| {
            let error = &y - &self.target;
            (error.pow2().sum() / y.len() as f64, error * (2.0 / y.len() as f64))
        };
        self.network.with_parameters(parameters)?.loss_gradient(self.x, &loss, cx)
    }
}

fn boxes(seed: Seed, cx: &Context) -> Result<Case> {
    const TRAINING_ROWS: usize = 1000;
    let mut random = seed.random();
    // Three sides, and a shade that no model cares for.
    let hidden = uniform(
        &mut random,
        &[(2.0, 6.0), (1.0, 4.0), (1.0, 3.0), (0.0, 1.0)],
        TRAINING_ROWS + ROWS,
    );
    let mixed =
        Standardization::of(hidden.view()).apply(hidden.view()).dot(&random.normal_matrix(4, 12));
    let x = (mixed * 0.25).tanh() + 0.02 * random.normal_matrix(hidden.nrows(), 12);
    type Measure = fn(f64, f64) -> f64;
    let measures: [(&str, Measure); 3] =
        [("area", |a, b| a * b), ("diagonal", f64::hypot), ("aspect", |a, b| (a / b).ln())];
    let faces = [("floor", 0, 1), ("front", 0, 2), ("side", 1, 2)];
    let tasks: Vec<_> = faces
        .iter()
        .flat_map(|face| measures.iter().map(move |measure| (*face, *measure)))
        .collect();
    cx.step(Event::new("training the models", 0, tasks.len()))?;
    let models = tasks.par_iter().enumerate().map(|(index, &((face, a, b), (name, measure)))| {
        let target = Matrix::from_shape_fn((TRAINING_ROWS, 1), |(row, _)| {
            measure(hidden[[row, a]], hidden[[row, b]])
        });
        let target = Standardization::of(target.view()).apply(target.view());
        let network = Mlp::new(&[12, 24, 1], Activation::Relu, seed.split(index))?;
        let start = network.parameters();
        let problem = Regression { network, x: x.slice(s![..TRAINING_ROWS, ..]), target };
        let solved = Lbfgs::default().with_max_iterations(200).solve(
            &problem as &dyn Objective,
            Some(&start),
            &cx.silent(),
        )?;
        let row = (0..3).map(|j| f64::from(j == a || j == b)).collect();
        Ok((
            format!("{face}_{name}.onnx"),
            Some(problem.network.with_parameters(solved.solution.view())?),
            row,
        ))
    });
    Ok(Case {
        columns: numbered("sensor", 12),
        models: models.collect::<Result<_>>()?,
        x: x.slice(s![TRAINING_ROWS.., ..]).to_owned(),
        factors: &["length", "width", "height"],
        truth: hidden.slice(s![TRAINING_ROWS.., ..3]).to_owned(),
        options: &[],
    })
}

/// Unit noise about the centres 4eₖ, with shares 0.1, 0.2, 0.3 and 0.4.
fn blobs(folder: &Path, seed: Seed) -> Result<Vec<String>> {
    let mut x = seed.random().normal_matrix(1000, 15);
    for (row, mut point) in x.rows_mut().into_iter().enumerate() {
        point[[0, 1, 1, 2, 2, 2, 3, 3, 3, 3][row % 10]] += 4.0;
    }
    let mut output = Output::new(&[]);
    output.csv(
        &folder.join("data.csv"),
        &[],
        &numbered("x", 15),
        ((x * 1e4).round() / 1e4).view(),
    )?;
    output.commit_without_replacing()?;
    let [data, out] = ["data.csv", "result"].map(|name| folder.join(name).display().to_string());
    Ok(["levelset", "certify", &data, "-k", "4", "--out", &out].map(String::from).to_vec())
}

/// The spiral (t cos t, t sin t) for t from 1.5π to 4.5π, 21 high, sampled evenly by area.
fn swiss_roll(folder: &Path, seed: Seed) -> Result<Vec<String>> {
    let (mut random, pi) = (seed.random(), std::f64::consts::PI);
    let draws = std::iter::repeat_with(|| {
        (pi * random.uniform(2.25, 20.25).sqrt(), random.uniform(0.0, 21.0))
    });
    let outside =
        draws.filter(|(t, height)| !((9.5..11.5).contains(t) && (7.0..14.0).contains(height)));
    let row = |(t, height): (f64, f64)| {
        let length = 0.5 * (t * t.hypot(1.0) + t.asinh());
        [t * t.cos(), height, t * t.sin(), length, height].map(|value| (value * 1e6).round() / 1e6)
    };
    let table = Matrix::from(outside.take(ROWS).map(row).collect::<Vec<_>>());
    let [data, truth, out] = ["data.csv", "truth.csv", "result"].map(|name| folder.join(name));
    let mut output = Output::new(&[]);
    output.csv(&data, &[], &["x", "y", "z"].map(String::from), table.slice(s![.., ..3]))?;
    output.csv(&truth, &[], &["length", "height"].map(String::from), table.slice(s![.., 3..]))?;
    output.commit_without_replacing()?;
    let [data, truth, out] = [data, truth, out].map(|path| path.display().to_string());
    Ok(["levelset", "embed", &data, "--color", &truth, "--out", &out].map(String::from).to_vec())
}

impl Example {
    /// Writes `data.csv`, and any table, truth, labels, models and predictions, to `folder`, and returns the words
    /// of the command to run on them.
    ///
    /// # Errors
    /// If one of those files exists with other contents: it may be the user's own.
    pub fn write(self, folder: impl AsRef<Path>, seed: Seed, cx: &Context) -> Result<Vec<String>> {
        Output::new(&[]).plan(&folder.as_ref().join("data.csv"))?;
        let case = match self {
            Self::Islands => return islands::islands(folder.as_ref(), seed),
            Self::Blobs => return blobs(folder.as_ref(), seed),
            Self::Communities => {
                return guarantees::communities(folder.as_ref(), seed);
            }
            Self::Gaussians => return guarantees::gaussians(folder.as_ref(), seed),
            Self::Population => {
                return guarantees::population(folder.as_ref(), seed);
            }
            Self::SwissRoll => return swiss_roll(folder.as_ref(), seed),
            Self::Ethanol => return ethanol::write(folder.as_ref(), seed),
            Self::Boxes => boxes(seed, cx)?,
            Self::Rectangles => rectangles(seed),
            Self::ReluNetwork => relu_network(seed, cx)?,
        };
        let file = |name: &str| folder.as_ref().join(name);
        let factors: Vec<String> = case.factors.iter().map(|&name| name.to_owned()).collect();
        let names =
            TextColumn::new("model", case.models.iter().map(|model| model.0.clone()).collect());
        let table = Matrix::from_shape_fn((case.models.len(), factors.len()), |(row, j)| {
            case.models[row].2[j]
        });
        let rounded = |values: &Matrix| (values * 1e6).round() / 1e6;
        let mut output = Output::new(&[]);
        output.csv(&file("data.csv"), &[], &case.columns, rounded(&case.x).view())?;
        output.csv(&file("truth.csv"), &[], &factors, rounded(&case.truth).view())?;
        output.csv(&file("depends.csv"), &[names], &factors, table.view())?;
        let labelled = TextColumn::new("row", (0..LABELLED).map(|row| row.to_string()).collect());
        let labels = rounded(&case.truth).slice_move(s![..LABELLED, ..]);
        output.csv(&file("labels.csv"), &[labelled], &factors, labels.view())?;
        let (mut predicted, mut predictions) = (Vec::new(), Matrix::zeros((ROWS, 0)));
        for (name, network, _) in &case.models {
            if let Some(network) = network {
                output.bytes(&file(name), &OnnxModel::from_mlp(network)?.to_bytes())?;
                predicted.push(name.trim_end_matches(".onnx").to_owned());
                predictions = concatenate![Axis(1), predictions, network.eval(case.x.view(), cx)?];
            }
        }
        if !predicted.is_empty() {
            output.csv(&file("predictions.csv"), &[], &predicted, rounded(&predictions).view())?;
        }
        output.commit_without_replacing()?;
        let [data, depends, truth, out] = ["data.csv", "depends.csv", "truth.csv", "result"]
            .map(|name| file(name).display().to_string());
        let command = [
            "levelset",
            "disentangle",
            &data,
            "--depends",
            &depends,
            "--truth",
            &truth,
            "--out",
            &out,
        ];
        Ok(command.iter().chain(case.options).map(|&word| word.to_owned()).collect())
    }
}
