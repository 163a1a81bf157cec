use levelset_core::LinearOperator;
use levelset_flow::{FlowAnalysis, FlowKind};
use ndarray::{Array1, Axis};

use crate::shapes::{circle, fibonacci_sphere, flat_torus, sphere};
use crate::{context, fit};

/// The bias of a kernel as wide as these is a few percent, and the curls of uneven landmarks add to it.
fn assert_near(found: &[f64], exact: f64) {
    assert!(found.iter().all(|value| (value / exact - 1.0).abs() < 0.08), "{found:?}, not {exact}");
}

#[test]
fn the_sphere_has_three_gradients_and_three_curls_at_2_and_then_6() {
    let settings = FlowAnalysis::default().with_landmarks(500).with_scale(0.5);
    let spectrum = fit(settings, &fibonacci_sphere(500), None).spectrum.unwrap();
    assert!(spectrum.converged);
    assert_near(&spectrum.values[..6], 2.0);
    assert_near(&spectrum.values[6..], 6.0);
    for kind in [FlowKind::Gradient, FlowKind::Curl] {
        assert_eq!(spectrum.kinds[..6].iter().filter(|&&own| own == kind).count(), 3);
    }
}

#[test]
fn a_random_sphere_s_eigenvalues_are_within_a_tenth_by_default() {
    for (rows, seed) in [(1000, 0), (1000, 1), (2000, 2)] {
        let values =
            fit(FlowAnalysis::default(), &sphere(rows, seed), None).spectrum.unwrap().values;
        let exact = [2.0, 2.0, 2.0, 2.0, 2.0, 2.0, 6.0, 6.0];
        assert!((0..8).all(|k| (values[k] / exact[k] - 1.0).abs() < 0.1), "{values:?}");
    }
}

#[test]
fn the_flat_torus_has_two_zeros_then_four_ninths_and_its_two_circles() {
    let settings = FlowAnalysis::default().with_landmarks(600).with_scale(0.9);
    let fit = fit(settings, &flat_torus(10_000, 0), None);
    let values = fit.spectrum.unwrap().values;
    assert!(values[..2].iter().all(|&zero| zero < 1e-12), "{values:?}");
    assert_near(&values[2..6], 4.0 / 9.0);
    for (path, radius) in fit.loops.loops.iter().zip([1.0, 1.5]) {
        assert_near(&[path.length], std::f64::consts::TAU * radius);
    }
    assert_eq!((fit.loops.loops.len(), fit.intrinsic_dim), (2, 2));
}

#[test]
fn the_circle_has_one_zero_and_then_the_squares() {
    let values = fit(FlowAnalysis::default(), &circle(1000, 0), None).spectrum.unwrap().values;
    assert!(values[0] < 1e-10);
    assert_near(&values[1..3], 1.0);
    assert_near(&values[3..5], 4.0);
}

#[test]
fn the_eigenpairs_are_those_of_the_dense_operator() {
    let (cx, settings) = (context(), FlowAnalysis::default().with_landmarks(90).with_scale(1.5));
    let fit = fit(settings, &flat_torus(2000, 1), None);
    let (operator, spectrum) = (&fit.helmholtzian, fit.spectrum.unwrap());
    let mut dense = levelset_core::Matrix::zeros(operator.shape());
    operator.apply(ndarray::Array2::eye(dense.nrows()).view(), dense.view_mut(), &cx).unwrap();
    let exact = cx.backend().eigh(dense.view()).unwrap().values;
    let roots = Array1::from(operator.edge_weights().to_vec()).sqrt().insert_axis(Axis(1));
    let (flows, largest) = (spectrum.flows * roots, spectrum.values[spectrum.values.len() - 1]);
    for ((value, exact), flow) in spectrum.values.iter().zip(exact).zip(flows.columns()) {
        // A curl's residual may be 3%, and its eigenvalue's error about the square of that.
        assert!((value - exact).abs() < 3e-3 * largest, "{value}, not {exact}");
        assert!((dense.dot(&flow) - &flow * *value).pow2().sum().sqrt() < 0.05 * largest);
    }
}
