//! The bound on mixtures' parameters, against worked figures and total variations by quadrature.

use levelset_cluster::SphericalMixture;
use levelset_core::{Matrix, Random, Seed};
use levelset_validate::mixture::ComponentCount::{Fixed, Free};
use levelset_validate::mixture::{MixtureClass, parameter_distance, refutation, total_variation};
use rayon::prelude::*;

use crate::{cases, context};

/// Each component's weight, place on the first axis and deviation.
type Line = Vec<[f64; 3]>;

fn mixture(line: &[[f64; 3]], dim: usize) -> SphericalMixture {
    let means =
        Matrix::from_shape_fn((line.len(), dim), |(k, c)| if c == 0 { line[k][1] } else { 0.0 });
    let [weights, deviations] = [0, 2].map(|part| line.iter().map(|own| own[part]).collect());
    SphericalMixture::new(weights, means, deviations).unwrap()
}

/// The total variation by the midpoint rule, along the axis and away from it. Each component is
/// normalised on the grid.
fn quadrature(a: &[[f64; 3]], b: &[[f64; 3]], dim: usize) -> f64 {
    let signed = || a.iter().map(|own| (1.0, own)).chain(b.iter().map(|own| (-1.0, own)));
    let (first, last) =
        signed().fold((0.0_f64, 0.0_f64), |(first, last), (_, [_, mean, sigma])| {
            (first.min(mean - 8.0 * sigma), last.max(mean + 8.0 * sigma))
        });
    let (along, away) = if dim == 1 { (40_000, 1) } else { (2500, 200) };
    let profile = |steps: usize, density: &dyn Fn(f64) -> f64| {
        let values: ndarray::Array1<f64> =
            (0..steps).map(|i| density((i as f64 + 0.5) / steps as f64)).collect();
        &values / values.sum()
    };
    let (mut lengthwise, mut radial) = (Matrix::zeros((along, 0)), Matrix::zeros((0, away)));
    for (sign, [weight, mean, sigma]) in signed() {
        let normal = |x: f64| (-0.5 * (x / sigma).powi(2)).exp();
        let masses =
            profile(along, &|at| normal(first + at * (last - first) - mean)) * (sign * weight);
        lengthwise.push_column(masses.view()).unwrap();
        let reach = if dim == 1 { 1.0 } else { 2.0 * (dim as f64).sqrt() + 10.0 };
        radial
            .push_row(profile(away, &|at| at.powi(dim as i32 - 2) * normal(at * reach)).view())
            .unwrap();
    }
    lengthwise.dot(&radial).abs().sum() / 2.0
}

/// A mixture, and one that differs from it in some of weight, mean and deviation.
fn pair(random: &mut Random) -> (Line, Line) {
    let (k, separation) = (2 + random.index(3), random.uniform(2.0, 7.0));
    let mut first: Line = Vec::new();
    for _ in 0..k {
        let sigma = random.uniform(0.7, 1.4);
        let mean =
            first.last().map_or(0.0, |[_, mean, before]| mean + separation * (sigma + before));
        first.push([random.uniform(1.0, 2.0), mean, sigma]);
    }
    let mut second = first.clone();
    let lightest = (0..k).min_by(|&a, &b| first[a][0].total_cmp(&first[b][0])).unwrap();
    for _ in 0..1 + random.index(3) {
        let (which, part) = ([lightest, random.index(k)][random.index(2)], random.index(3));
        second[which][part] += random.uniform(-1.0, 1.0) * [0.3, 0.8, 0.15][part];
    }
    for line in [&mut first, &mut second] {
        let total: f64 = line.iter().map(|own| own[0]).sum();
        line.iter_mut().for_each(|own| own[0] /= total);
    }
    (first, second)
}

#[test]
fn the_worked_figures_are_reproduced() {
    let bound = MixtureClass::new(2, 5, 0.4, 3.0).bound(0.02, Free).unwrap();
    let found = [bound.mean.map(|mean| mean / 2.0), bound.deviation, bound.weight, bound.distance];
    for (found, (expected, digits)) in
        found.into_iter().zip([(0.06924, 1e-5), (0.04631, 1e-5), (0.02249, 1e-5), (0.2073, 1e-4)])
    {
        assert!((found.unwrap() - expected).abs() < digits, "{bound:?}");
    }
    let at = |separation: f64| MixtureClass::new(4, 2, 0.2, separation).bound(0.02, Free).unwrap();
    assert!(
        at(3.0).distance.is_none() && (at(3.0).separation_needed.unwrap() - 3.985).abs() < 1e-3
    );
    assert!((at(4.5).distance.unwrap() - 0.4180).abs() < 1e-4);
    assert!(at(at(3.0).separation_needed.unwrap().next_up()).distance.is_some());
}

#[test]
fn a_total_variation_that_can_hide_a_component_gets_no_number() {
    for others in [Free, Fixed] {
        let class = MixtureClass::new(2, 3, 0.1, 1e6);
        for tau in [0.1, 0.5, 2.0] {
            let bound = class.bound(tau, others).unwrap();
            assert_eq!((bound.distance, bound.separation_needed), (None, None));
        }
        assert!(class.bound(f64::NAN, others).is_err() && class.bound(-0.1, others).is_err());
        assert!(class.bound(0.0, others).unwrap().distance.unwrap() < 1e-8);
    }
}

#[test]
fn no_pair_of_mixtures_violates_the_bound() {
    let ratios = (0..cases(120)).into_par_iter().flat_map_iter(|seed| {
        let (dim, (first, second)) =
            ([1, 2, 5, 20][seed as usize % 4], pair(&mut Seed::new(seed).random()));
        let (a, b, tau) =
            (mixture(&first, dim), mixture(&second, dim), quadrature(&first, &second, dim));
        let (own, other) = (MixtureClass::of(&a), MixtureClass::of(&b));
        let (weight, separation) =
            (own.min_weight.min(other.min_weight), own.separation.min(other.separation));
        let both = MixtureClass::new(first.len(), dim, weight, separation);
        let largest = |part: fn([f64; 3], [f64; 3]) -> f64| {
            first.iter().zip(&second).map(|(a, b)| part(*a, *b)).fold(0.0, f64::max)
        };
        let actual = [
            largest(|a, b| (a[0] - b[0]).abs()),
            largest(|a, b| 2.0 * (a[1] - b[1]).abs() / (a[2] + b[2])),
            largest(|a, b| (a[2] / b[2]).max(b[2] / a[2]) - 1.0),
            parameter_distance(&a, &b).unwrap().distance,
        ];
        [both.bound(tau, Free), own.bound(tau, Fixed)].into_iter().filter_map(move |bound| {
            let bound = bound.unwrap();
            let bounds = [bound.weight?, bound.mean?, bound.deviation?, bound.distance?];
            let ratios: [f64; 4] = std::array::from_fn(|part| actual[part] / bounds[part]);
            // The excess allowed is the quadrature's error.
            assert!(ratios.iter().all(|&ratio| ratio < 1.001), "seed {seed}: {ratios:?}");
            Some(ratios)
        })
    });
    let ratios: Vec<[f64; 4]> = ratios.collect();
    let worst = [0, 1, 2, 3].map(|part| ratios.iter().map(|own| own[part]).fold(0.0, f64::max));
    println!(
        "{} guarantees; worst ratios of weight, mean, deviation and d_param: {worst:?}",
        ratios.len()
    );
    assert!(ratios.len() as u64 > cases(120) / 2 && worst[..3].iter().all(|&ratio| ratio > 0.99));
}

#[test]
fn the_matching_minimises_the_largest_difference() {
    // The least total keeps one component in place and moves the other by 2.
    let means = |rows: [[f64; 2]; 2]| {
        SphericalMixture::new(vec![0.5; 2], ndarray::arr2(&rows), vec![1.0; 2]).unwrap()
    };
    let found =
        parameter_distance(&means([[0.0, 0.0], [1.0, 0.75]]), &means([[0.0, 0.0], [-1.0, 0.75]]))
            .unwrap();
    assert_eq!((found.distance, &found.matching[..]), (1.25, &[1, 0][..]));
    let (a, b) = ([[0.4, 0.0, 1.0], [0.6, 9.0, 2.0]], [[0.5, 9.5, 2.5], [0.5, 0.0, 1.0]]);
    assert!(
        (parameter_distance(&mixture(&a, 3), &mixture(&b, 3)).unwrap().distance - 0.55).abs()
            < 1e-12
    );
    assert!(parameter_distance(&mixture(&a, 3), &mixture(&b, 2)).is_err());
}

#[test]
fn sampling_finds_the_worked_total_variation_and_refutes_only_what_is_false() {
    let (cx, seed) = (context(), Seed::new(0));
    let (p, q) = (mixture(&[[0.5, 0.0, 1.0]; 2], 2), mixture(&[[0.5, 2.0, 2.0]; 2], 2));
    let estimate = total_variation(&p, &q, 0.95, seed, &cx).unwrap();
    assert!(
        estimate.lower < 0.6302
            && 0.6302 < estimate.upper
            && estimate.upper - estimate.lower < 0.005
    );
    let lower = |model: &SphericalMixture, truth: &SphericalMixture, draw: usize| {
        refutation(
            model,
            truth.sample(2000, seed.split(draw + 9)).view(),
            0.95,
            Seed::new(draw as u64 + 1),
            &cx,
        )
        .unwrap()
        .lower
    };
    assert!((0.46..0.6302).contains(&lower(&p, &q, 0)));
    let uneven = mixture(&[[0.3, 0.0, 1.0], [0.7, 3.0, 2.0]], 2);
    assert!((0..200).into_par_iter().all(|draw| lower(&uneven, &uneven, draw) == 0.0));
}
