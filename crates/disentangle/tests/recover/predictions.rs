//! Problems given as predictions, with three models for each pair of factors unless a test says otherwise.

use std::f64::consts::PI;

use levelset_core::stats::{Standardization, spearman};
use levelset_core::{Matrix, Random, Seed, Vector};
use levelset_disentangle::{Disentangler, DisentanglerFit, Doubt, Model, Task, Tasks};
use ndarray::Axis;

use crate::world::context;

pub struct Problem {
    pub factors: Matrix,
    /// Each output, with the factors that the table gives it.
    pub outputs: Vec<(Vector, Vec<usize>)>,
    pub random: Random,
}

pub fn normal(rows: usize, columns: usize, seed: u64) -> Matrix {
    Seed::new(seed).split(0).random().normal_matrix(rows, columns)
}

impl Problem {
    /// With no outputs yet.
    pub fn new(factors: Matrix, seed: u64) -> Self {
        let factors = Standardization::of(factors.view()).apply(factors.view());
        Self { factors, outputs: Vec::new(), random: Seed::new(seed).random() }
    }

    /// A ring of pairs, each with `models` mildly nonlinear outputs in evenly spread directions.
    pub fn ring(factors: Matrix, models: usize, noise: f64, seed: u64) -> Self {
        let mut problem = Self::new(factors, seed);
        let count = problem.factors.ncols();
        for (p, model) in (0..count).flat_map(|p| (0..models).map(move |model| (p, model))) {
            let q = (p + 1) % count;
            let turn = model as f64 + 0.3 + problem.random.uniform(-0.15, 0.15);
            let (sin, cos) = (turn * PI / models as f64).sin_cos();
            let (u, v) = (problem.factors.column(p), problem.factors.column(q));
            let along = cos * &u + sin * &v;
            let bend = 0.5 * (&along + problem.random.normal()).tanh() + 0.1 * &u * v;
            problem.add(along + bend, noise, &[p, q]);
        }
        problem
    }

    pub fn noise(&mut self, size: f64) -> Vector {
        size * self.random.normal_matrix(self.factors.nrows(), 1).remove_axis(Axis(1))
    }

    pub fn factor(&self, j: usize) -> Vector {
        self.factors.column(j).to_owned()
    }

    pub fn add(&mut self, exact: Vector, noise: f64, row: &[usize]) {
        let output = exact + self.noise(noise);
        self.outputs.push((output, row.to_vec()));
    }

    pub fn x(&self) -> Matrix {
        let columns: Vec<_> = self.outputs.iter().map(|output| output.0.view()).collect();
        ndarray::stack(Axis(1), &columns).unwrap()
    }

    pub fn fit_with(&self, settings: Disentangler) -> DisentanglerFit {
        let (model, name) = (Model::predictions(self.outputs.len()), |j: &usize| format!("z{j}"));
        let task = |(i, (_, row)): (usize, &(Vector, Vec<usize>))| {
            Task::new(model.clone(), row.iter().map(name))
                .with_name(format!("y{i}"))
                .with_columns([i])
        };
        let tasks = Tasks::new((0..self.factors.ncols()).map(|j| name(&j)));
        let tasks = self.outputs.iter().enumerate().map(task).fold(tasks, Tasks::with);
        settings.fit(self.x().view(), &tasks, &context()).unwrap()
    }

    pub fn fit(&self) -> DisentanglerFit {
        self.fit_with(Disentangler::default())
    }

    /// With every cell as it is given.
    pub fn fit_held(&self) -> DisentanglerFit {
        self.fit_with(Disentangler::default().with_hold_table(true))
    }

    /// The squared rank correlation of `values` with true factor `j`.
    pub fn score(&self, values: ndarray::ArrayView1<f64>, j: usize) -> f64 {
        spearman(values, self.factors.column(j)).powi(2)
    }
}

pub fn trusted(fit: &DisentanglerFit) -> Vec<bool> {
    fit.findings.factors.iter().map(|factor| factor.trusted).collect()
}

pub fn all_have(fit: &DisentanglerFit, doubt: Doubt) -> bool {
    fit.findings.factors.iter().all(|factor| factor.doubts.contains(&doubt))
}
