use std::sync::Arc;

use levelset_core::stats::spearman;
use levelset_core::{Context, Matrix, Seed, View};
use levelset_disentangle::{Disentangler, DisentanglerFit, Model, Task, Tasks};

pub const FACTORS: [&str; 3] = ["a", "b", "c"];
pub const PAIRS: [[&str; 2]; 3] = [["a", "b"], ["a", "c"], ["b", "c"]];

pub fn context() -> Context {
    Context::new(Arc::new(levelset_linalg::Faer))
}

/// Standard normal columns: the factors a, b and c, then n0, n1, ... for models to use as noise.
pub fn data(rows: usize) -> Matrix {
    Seed::new(7).random().normal_matrix(rows, 12)
}

pub fn formula(text: &str) -> Model {
    let names = FACTORS.map(String::from).into_iter().chain((0..9).map(|i| format!("n{i}")));
    Model::formula(text, &names.collect::<Vec<_>>()).unwrap()
}

/// Three formulas for each pair of factors, each with its own noise.
pub fn rows(noise: f64) -> Vec<(String, Vec<&'static str>)> {
    let forms = ["P + tanh(Q)", "Q - 0.5*P + 0.2*P*Q", "P + 2*Q + sin(P)"];
    let all = PAIRS.iter().flat_map(|pair| forms.map(|form| (form, pair))).enumerate();
    all.map(|(i, (form, [p, q]))| {
        (format!("{} + {noise}*n{i}", form.replace('P', p).replace('Q', q)), vec![*p, *q])
    })
    .collect()
}

pub fn tasks(rows: &[(String, Vec<&str>)]) -> Tasks {
    rows.iter().fold(Tasks::new(FACTORS), |tasks, (text, row)| {
        tasks.with(Task::new(formula(text), row.clone()))
    })
}

pub fn fit(x: View, tasks: &Tasks) -> DisentanglerFit {
    Disentangler::default().fit(x, tasks, &context()).unwrap()
}

/// The squared rank correlation of recovered factor `j` with column `j` of the data.
pub fn agreement(fit: &DisentanglerFit, x: View, j: usize) -> f64 {
    spearman(fit.values.column(j), x.column(j)).powi(2)
}
