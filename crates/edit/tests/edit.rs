//! Erasing and traversing, in a representation whose generator can be inverted.

use std::f64::consts::TAU;
use std::sync::Arc;

use levelset_core::stats::correlation;
use levelset_core::{Context, Matrix, Representation, Result, Sampler, Seed, TrainedModel, View};
use levelset_edit::{Eraser, Erasure, ErasureMethod, KnownFactors, Traversal, Traverser};
use ndarray::{Axis, s};

const ROWS: usize = 1600;

fn context() -> Context {
    Context::new(Arc::new(levelset_linalg::Faer))
}

/// The factors a and b, and a nuisance.
fn hidden(seed: u64) -> Matrix {
    Seed::new(seed).random().normal_matrix(ROWS, 3)
}

/// The last column is constant.
fn sensed(hidden: &Matrix) -> Matrix {
    Matrix::from_shape_fn((hidden.nrows(), 6), |(row, column)| {
        let [a, b, w] = [0, 1, 2].map(|at| hidden[[row, at]]);
        [a + b, b - 0.5 * a, w + 0.4 * a * a, (a + w).tanh(), 0.5 * a * b, 0.1][column]
    })
}

/// The inverse of [`sensed`], as a user's own representation.
struct Inverse([String; 3]);

impl TrainedModel for Inverse {
    fn input_dim(&self) -> usize {
        6
    }

    fn output_dim(&self) -> usize {
        self.0.len()
    }

    fn eval(&self, x: View, _: &Context) -> Result<Matrix> {
        Ok(Matrix::from_shape_fn((x.nrows(), 3), |(row, at)| {
            let a = (x[[row, 0]] - x[[row, 1]]) / 1.5;
            [a, x[[row, 0]] - a, x[[row, 2]] - 0.4 * a * a][at]
        }))
    }
}

impl Representation for Inverse {
    fn names(&self) -> &[String] {
        &self.0
    }
}

fn inverted(rows: &Matrix) -> Matrix {
    Inverse(Default::default()).eval(rows.view(), &context()).unwrap()
}

fn known(hidden: &Matrix) -> KnownFactors {
    KnownFactors::new(["a", "b"], hidden.slice(s![.., ..2]).to_owned())
}

/// The R² with which the five nearest other rows predict `target`.
fn by_neighbours(rows: &Matrix, target: &[f64]) -> f64 {
    let miss = |row: usize| {
        let gaps = (rows - &rows.row(row)).pow2().sum_axis(Axis(1));
        let mut others = Vec::from_iter((0..rows.nrows()).filter(|&other| other != row));
        others.select_nth_unstable_by(5, |&a, &b| gaps[a].total_cmp(&gaps[b]));
        (others[..5].iter().map(|&other| target[other]).sum::<f64>() / 5.0 - target[row]).powi(2)
    };
    1.0 - (0..400).map(miss).sum::<f64>() / 400.0 / ndarray::aview1(target).var(0.0)
}

#[test]
fn an_erased_factor_is_lost_to_neighbours_in_new_rows_and_the_rest_stays() {
    let (fitted, fresh, cx) = (hidden(1), hidden(2), context());
    let fit = Eraser::new("a")
        .with_steps(1000)
        .fit(sensed(&fitted).view(), &known(&fitted), &cx)
        .unwrap();
    assert!(fit.findings.passed && fit.findings.before > 0.95, "{:?}", fit.findings);
    assert_eq!(fit.findings.method, ErasureMethod::Autoencoder);
    let stored: Erasure =
        serde_json::from_str(&serde_json::to_string(&fit.model).unwrap()).unwrap();
    assert_eq!(stored.eval(sensed(&fitted).view(), &cx).unwrap(), fit.values);

    let erased = stored.eval(sensed(&fresh).view(), &cx).unwrap();
    let [a, b, nuisance] = [0, 1, 2].map(|at| by_neighbours(&erased, &fresh.column(at).to_vec()));
    assert!(a < 0.05 && b > 0.95 && nuisance > 0.9, "{a} {b} {nuisance}");
    assert!(erased.column(5).iter().all(|&value| value == 0.1));
}

#[test]
fn the_linear_map_leaves_no_correlation_and_is_kept_only_where_that_suffices() {
    let (hidden, cx) = (hidden(3), context());
    let linear = Eraser::new("a").with_method(ErasureMethod::Linear);
    let fit = linear.fit(sensed(&hidden).view(), &known(&hidden), &cx).unwrap();
    assert!(
        (0..5).all(|column| correlation(fit.values.column(column), hidden.column(0)).abs() < 0.06)
    );
    assert!(!fit.findings.passed && fit.findings.leak > 0.5);

    // With independent columns, the least change is to drop that of the factor: a third of the variance.
    let fit = Eraser::new("a").with_steps(50).fit(hidden.view(), &known(&hidden), &cx).unwrap();
    assert!(
        fit.findings.passed && (fit.findings.change - 1.0 / 3.0).abs() < 0.03,
        "{:?}",
        fit.findings
    );
    assert_ne!(fit.findings.method, ErasureMethod::Autoencoder);
}

#[test]
fn the_floor_is_what_a_correlated_factor_tells_until_the_dial_takes_that_too() {
    let mut hidden = hidden(4);
    let b = 0.8 * &hidden.column(0) + 0.6 * &hidden.column(1);
    hidden.column_mut(1).assign(&b);
    let found = |correlated: f64| {
        let eraser = Eraser::new("a")
            .with_method(ErasureMethod::Autoencoder)
            .with_steps(800)
            .with_correlated(correlated);
        eraser.fit(sensed(&hidden).view(), &known(&hidden), &context()).unwrap().findings
    };
    let (whole, cut) = (found(0.0), found(1.0));
    // ρ² is 0.64, and 1 − ρ² of b is left without it.
    assert!((whole.floor - 0.62).abs() < 0.08 && whole.kept[0].2 > 0.95, "{whole:?}");
    assert!(cut.floor < 0.05 && cut.leak < 0.1 && (cut.kept[0].2 - 0.36).abs() < 0.1, "{cut:?}");
}

#[test]
fn classes_are_hidden_though_the_nuisance_has_another_law_in_each() {
    let mut hidden = hidden(5);
    for (row, mut own) in hidden.rows_mut().into_iter().enumerate() {
        own[0] = (row % 2) as f64;
        own[2] = if row % 2 == 0 { own[2] } else { own[2].signum() + 0.2 * own[2] };
    }
    let fit = Eraser::new("a")
        .with_steps(800)
        .fit(sensed(&hidden).view(), &known(&hidden), &context())
        .unwrap();
    assert!(fit.findings.passed, "{:?}", fit.findings);
    assert!(by_neighbours(&fit.values, &hidden.column(0).to_vec()) < 0.05);
}

#[test]
fn a_traversal_moves_one_factor_and_leaves_the_other_and_the_nuisance() {
    let (hidden, cx) = (hidden(6), context());
    let (rows, inverse) = (sensed(&hidden), Inverse(["a", "b", "w"].map(String::from)));
    let factors = KnownFactors::of(&inverse, rows.view(), &cx).unwrap();
    let fit = Traverser::new("a").with_by(-0.5).fit(rows.view(), &factors, &cx).unwrap();
    let wanted = &hidden + ndarray::array![-0.5 * hidden.column(0).std(0.0), 0.0, 0.0];
    let misses =
        |rows: &Matrix| (inverted(rows) - &wanted).pow2().mean_axis(Axis(0)).unwrap().sqrt();
    assert!(misses(&fit.values).iter().all(|&miss| miss < 0.05), "{}", misses(&fit.values));
    assert!(misses(&rows.select(Axis(0), &fit.nearest)).iter().all(|&miss| miss < 0.25));
    assert!(fit.findings.error < Some(0.1) && fit.findings.drift < Some(0.1), "{:?}", fit.findings);
    let least = hidden.column(0).fold(0.0, |a: f64, &b| a.min(b));
    assert_eq!(
        fit.findings.beyond_range,
        Vec::from_iter((0..ROWS).filter(|&row| wanted[[row, 0]] < least))
    );

    let stored: Traversal =
        serde_json::from_str(&serde_json::to_string(&fit.model).unwrap()).unwrap();
    assert_eq!(stored.eval(rows.view(), &cx).unwrap(), fit.values);
    let (on, near) = (s![..200, ..], s![200..400, ..]);
    let mut wanted = hidden.slice(on).to_owned();
    wanted.column_mut(0).assign(&hidden.slice(near).column(0));
    let samples = stored.sample(rows.slice(on), rows.slice(near), &cx).unwrap();
    assert!((inverted(&samples.points) - wanted).abs().mean().unwrap() < 0.06);
}

#[test]
fn an_angle_turns() {
    let mut factors = hidden(7).slice_move(s![.., ..2]);
    factors.column_mut(0).mapv_inplace(|value| (value * 1e3).rem_euclid(360.0));
    let ring = |turn: f64| {
        Matrix::from_shape_fn((ROWS, 3), |(row, at)| {
            let angle = factors[[row, 0]] * TAU / 360.0 + turn;
            [angle.cos(), angle.sin(), factors[[row, 1]]][at]
        })
    };
    let known =
        KnownFactors::new(["angle", "height"], factors.clone()).with_periodic("angle", 360.0);
    let fit =
        Traverser::new("angle").with_by(2.0).fit(ring(0.0).view(), &known, &context()).unwrap();
    assert!(
        (fit.values - ring(2.0)).abs().mean().unwrap() < 0.02
            && fit.findings.beyond_range.is_empty()
    );
}
