use std::sync::Arc;

use levelset_core::stats::correlation;
use levelset_core::{Context, Matrix, Result, Sampler, Samples, Seed, Solver, View};
use levelset_disentangle::LevelSetSampler;
use levelset_models::Formula;
use levelset_optim::{GaussNewton, GradientDescent, Lbfgs, Projection};
use levelset_properties::Laws;
use ndarray::array;

use crate::{assert_breaks, context};

/// Small enough that the samples miss their level by less than the laws' tolerance.
const CLOSENESS: f64 = 1e-6;

fn obeys_the_laws(solver: Arc<dyn Solver<Projection, Solution = Matrix>>) {
    let factory = |map| -> Box<dyn Sampler> {
        Box::new(LevelSetSampler::new(map, CLOSENESS).with_solver(solver.clone()))
    };
    Laws::default().with_cases(16).sampler(&factory, &context()).unwrap();
}

#[test]
fn the_sampler_obeys_the_laws_with_gauss_newton() {
    obeys_the_laws(Arc::new(GaussNewton::default()));
}

#[test]
fn the_sampler_obeys_the_laws_with_lbfgs() {
    obeys_the_laws(Arc::new(Lbfgs::default()));
}

#[test]
fn the_sampler_obeys_the_laws_with_gradient_descent() {
    obeys_the_laws(Arc::new(GradientDescent::default()));
}

#[derive(Clone, Copy)]
enum Fault {
    SwapsItsArguments,
    StaysOnTheLevel,
    StopsJustShort,
    HidesItsResiduals,
}

struct Faulty(LevelSetSampler, Fault);

impl Sampler for Faulty {
    fn sample(&self, on: View, near: View, cx: &Context) -> Result<Samples> {
        let mut samples = self.0.sample(on, near, cx)?;
        match self.1 {
            Fault::SwapsItsArguments => samples = self.0.sample(near, on, cx)?,
            Fault::StaysOnTheLevel => samples.points.assign(&on),
            Fault::StopsJustShort => samples.points = 0.99 * samples.points + 0.01 * &near,
            Fault::HidesItsResiduals => samples.residuals.fill(0.0),
        }
        Ok(samples)
    }
}

#[test]
fn faulty_samplers_are_caught() {
    for (fault, law) in [
        (Fault::SwapsItsArguments, "Z(M1(x1, x2)) = Z(x1)"),
        (Fault::StaysOnTheLevel, "Y(M1(x1, x2)) = Y(x2)"),
        (Fault::StopsJustShort, "Z(M1(x1, x2)) = Z(x1)"),
        (Fault::HidesItsResiduals, "residuals are distances from the level"),
    ] {
        let factory = |map| -> Box<dyn Sampler> {
            Box::new(Faulty(LevelSetSampler::new(map, CLOSENESS), fault))
        };
        assert_breaks(Laws::default().with_cases(8).sampler(&factory, &context()), law);
    }
}

fn sampler_of(formula: &str) -> LevelSetSampler {
    let map = Formula::parse(formula, &["u".into(), "v".into()]).unwrap();
    LevelSetSampler::new(Arc::new(map), CLOSENESS)
}

/// The gradients of z₁ and z₂ meet at θ, and Fⁱ = z₂.
#[test]
fn with_slanted_factors_the_euclidean_m2_moves_z1_and_recovers_only_sin_squared() {
    let mut random = Seed::new(0).random();
    let (on, near) = (random.normal_matrix(4000, 2), random.normal_matrix(4000, 2));
    for degrees in [90.0_f64, 60.0, 45.0, 30.0] {
        let (sin, cos) = degrees.to_radians().sin_cos();
        let (z1, z2) = (array![1.0, 0.0], array![cos, sin]);
        let m2 = sampler_of(&format!("{cos} * u + {sin} * v"));
        let moves = m2.sample(on.view(), near.view(), &context()).unwrap().points - &near;
        // Lemma 7 would have z₁ stay. It moves by cos θ times the change of z₂.
        let drift = moves.dot(&z1) - cos * (&on - &near).dot(&z2);
        assert!(drift.iter().all(|d| d.abs() < 1e-4));
        // So L2 vanishes for another function: the part of z₁ at right angles to z₂.
        let g = &z1 - cos * &z2;
        assert!(moves.dot(&g).iter().all(|gap| gap.abs() < 1e-9));
        // With 4000 rows, the standard error of R² is at most 0.013.
        let r_squared = correlation(near.dot(&g).view(), near.dot(&z1).view()).powi(2);
        assert!((r_squared - sin * sin).abs() < 0.04, "{degrees}°: {r_squared}");
    }
}

/// F = z² is not injective, as Lemma 6 requires.
#[test]
fn with_a_folded_model_m1_keeps_the_output_but_not_the_factor() {
    let (on, near) = (array![[1.0, 0.0]], array![[-0.8, 5.0]]);
    let samples = sampler_of("u^2").sample(on.view(), near.view(), &context()).unwrap();
    assert!((samples.points - array![[-1.0, 5.0]]).iter().all(|gap| gap.abs() < 1e-4));
}
