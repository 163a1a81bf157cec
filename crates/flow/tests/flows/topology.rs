use std::f64::consts::{PI, TAU};

use levelset_core::{Matrix, Partition, Seed};
use levelset_flow::{FlowAnalysis, barcode};
use ndarray::{Axis, concatenate};

use crate::shapes::{HOLES, annulus, circle, flat_torus, plate, sample, sphere, vortex};
use crate::{context, fit, quick};

fn winding(points: &Matrix, rows: &[usize], centre: f64) -> i32 {
    let angle = |row: usize| points[[row, 1]].atan2(points[[row, 0]] - centre);
    let turn = |(&a, &b)| (angle(b) - angle(a) + PI).rem_euclid(TAU) - PI;
    (rows.iter().zip(rows.iter().cycle().skip(1)).map(turn).sum::<f64>() / TAU).round() as i32
}

#[test]
fn each_of_three_holes_gets_its_own_loop_length_and_flow() {
    let points = plate(10_000, 0);
    let fit = fit(quick().with_landmarks(700).with_scale(0.5), &points, None);
    assert!(fit.loops.shortest && fit.loops.loops.len() == 3);
    let flows = fit.loops.flows.as_ref().unwrap();
    for (k, path) in fit.loops.loops.iter().enumerate() {
        // The landmarks stand a little back from the rim.
        assert!((0.98..1.06).contains(&(path.length / (TAU * HOLES[k].1))), "{}", path.length);
        let rows: Vec<usize> = path.nodes.iter().map(|&node| fit.landmarks[node]).collect();
        for (j, (centre, _)) in HOLES.into_iter().enumerate() {
            assert_eq!(winding(&points, &rows, centre).abs(), i32::from(j == k));
            let steps = path.nodes.iter().zip(path.nodes.iter().cycle().skip(1));
            let steps =
                steps.map(|(&a, &b)| fit.helmholtzian.edge_between(a as u32, b as u32).unwrap());
            let circulation: f64 = steps.map(|(edge, sign)| sign * flows[[edge, j]]).sum();
            assert!((circulation - f64::from(j == k)).abs() < 1e-9);
        }
    }
}

#[test]
fn the_defaults_count_the_holes_of_raw_samples() {
    let shapes =
        [(circle(200, 5), 1), (sphere(600, 5), 0), (flat_torus(1200, 5), 2), (plate(2000, 5), 3)];
    for (points, holes) in shapes {
        let fit = fit(quick(), &points, None);
        let topology = &fit.topology;
        assert_eq!((fit.helmholtzian.betti_1(), topology.stable), (holes, true));
        assert_eq!(topology.holes.iter().filter(|hole| hole.counted).count(), holes);
        assert!(
            holes == 0
                || (topology.from_scale..topology.to_scale.unwrap()).contains(&topology.scale)
        );
    }
}

#[test]
fn the_curve_gives_the_betti_number_of_the_complex_at_each_scale() {
    let points = plate(400, 1);
    let curve = fit(quick(), &points, None).topology.betti_by_scale;
    assert!(curve.iter().any(|&(_, count)| count > 3));
    for &(scale, count) in curve.iter().step_by(16).filter(|(scale, _)| *scale < 1.5) {
        let settings = quick().with_landmarks(200).with_scale(scale);
        assert_eq!(fit(settings, &points, None).helmholtzian.betti_1(), count, "at {scale}");
    }
}

#[test]
fn a_scale_that_counts_gaps_or_fills_a_hole_is_not_stable() {
    for scale in [0.22, 1.3] {
        let fit = fit(quick().with_landmarks(500).with_scale(scale), &plate(1500, 2), None);
        assert!(fit.helmholtzian.betti_1() != 3 && !fit.topology.stable, "at {scale}");
    }
}

#[test]
fn a_ring_whose_opening_is_half_its_width_is_in_doubt() {
    let arc = Matrix::from_shape_fn((100, 2), |(i, k)| {
        let angle = (TAU - 0.9) * i as f64 / 99.0;
        [angle.cos(), angle.sin()][k]
    });
    let fit = fit(quick(), &arc, None);
    assert_eq!((fit.helmholtzian.betti_1(), fit.topology.stable), (0, false));
}

#[test]
fn the_lanes_between_orbits_are_not_holes() {
    for seed in 0..4 {
        let starts = sample(50, seed, |r| Some([r.uniform(1.0, 2.0), r.uniform(0.0, TAU)]));
        let points = Matrix::from_shape_fn((3000, 2), |(i, k)| {
            let (radius, start) = (starts[[i / 60, 0]], starts[[i / 60, 1]]);
            let angle = start + 0.1 * (i % 60) as f64 / (radius * radius);
            radius * [angle.cos(), angle.sin()][k]
        });
        let (tracks, _) = Partition::of((0..3000).map(|i| i / 60));
        let fit = quick()
            .with_smoothing(0.0)
            .fit_tracks(points.view().into(), vortex(&points).view(), &tracks, &context())
            .unwrap();
        assert_eq!(fit.helmholtzian.betti_1(), 1, "{:?}", &fit.topology.holes[..4]);
        assert!((6.2..7.0).contains(&fit.loops.loops[0].length), "{:?}", fit.loops.loops);
        assert!(fit.field.unwrap().energy.harmonic > 0.85);
    }
}

#[test]
fn the_twist_of_a_klein_bottle_is_not_a_loop() {
    let points = sample(6000, 0, |random| {
        let (a, b) = (random.uniform(0.0, TAU), random.uniform(0.0, TAU));
        let radius = 2.0 + b.cos();
        Some([
            radius * a.cos(),
            radius * a.sin(),
            b.sin() * (a / 2.0).cos(),
            b.sin() * (a / 2.0).sin(),
        ])
    });
    assert_eq!(
        fit(quick().with_landmarks(600).with_scale(0.9), &points, None).helmholtzian.betti_1(),
        1
    );
}

#[test]
fn pieces_repeats_and_a_stray_point_keep_their_loops() {
    let ring = circle(150, 0);
    let points = concatenate![Axis(0), ring, ring, &ring + 10.0, Matrix::from_elem((1, 2), -30.0)];
    let fit = fit(FlowAnalysis::default(), &points, Some(&vortex(&points)));
    assert_eq!((fit.helmholtzian.betti_1(), fit.helmholtzian.pieces().n_clusters()), (2, 3));
    assert!(fit.field.unwrap().potential.iter().all(|value| value.is_finite()));
}

#[test]
fn units_change_lengths_and_nothing_else() {
    let points = annulus(500, 0);
    let [plain, tiny] = [1.0, 2_f64.powi(-60)].map(|unit| {
        let fit = fit(FlowAnalysis::default(), &(&points * unit), Some(&vortex(&points)));
        let gap = fit.spectrum.unwrap().values[1] * unit * unit;
        [fit.loops.loops[0].length / unit, fit.field.unwrap().energy.harmonic, gap]
    });
    assert!(plain.iter().zip(tiny).all(|(a, b)| (a / b - 1.0).abs() < 1e-6), "{plain:?} {tiny:?}");
}

#[test]
fn the_number_of_threads_changes_no_bit() {
    let points = annulus(800, 0);
    let vectors = vortex(&points) + Seed::new(1).random().normal_matrix(800, 2);
    let [one, three] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let fit = pool.install(|| fit(FlowAnalysis::default(), &points, Some(&vectors)));
        (fit.topology, fit.loops.loops, fit.spectrum.unwrap().values, fit.field.unwrap().curl)
    });
    assert!(one == three);
}

#[test]
fn a_polygon_and_a_grid_have_their_known_bars() {
    // A regular polygon is filled by the first chord across a third of it.
    let corner =
        |(i, k): (usize, usize)| (TAU * (7 * i) as f64 / 200.0 + k as f64 * PI / 2.0).cos();
    let polygon = Matrix::from_shape_fn((200, 2), corner);
    let chord = |steps: f64| 2.0 * (PI * steps / 200.0).sin();
    let bars = barcode(&polygon, 2.0, &context()).unwrap();
    assert_eq!(bars.len(), 1);
    assert!((bars[0][0] - chord(1.0)).abs() + (bars[0][1] - chord(67.0)).abs() < 1e-12);
    assert_eq!(barcode(&polygon, 1.0, &context()).unwrap(), [[bars[0][0], f64::INFINITY]]);

    let grid = Matrix::from_shape_fn((400, 2), |(i, k)| [i / 20, i % 20][k] as f64);
    assert_eq!(barcode(&grid, 5.0, &context()).unwrap(), [[1.0, 2.0_f64.sqrt()]; 19 * 19]);
    assert!(barcode(&grid, f64::NAN, &context()).is_err());
    assert!(barcode(&(grid / 0.0), 1.0, &context()).is_err());
}
