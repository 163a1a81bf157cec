use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use levelset_core::{Error, Matrix, Partition};
use levelset_flow::{FlowAnalysis, Helmholtzian, track_velocities};
use ndarray::array;

use crate::shapes::annulus;
use crate::{context, fit, quick};

fn refusal(settings: FlowAnalysis, points: &Matrix, vectors: Option<&Matrix>) -> String {
    settings
        .fit(points.view().into(), vectors.map(|vectors| vectors.view()), &context())
        .unwrap_err()
        .to_string()
}

#[test]
fn too_many_triangles_are_refused_with_a_scale_that_fits() {
    let (points, settings) =
        (annulus(600, 0), quick().with_landmarks(300).with_max_triangles(5000));
    let message = refusal(settings.clone().with_scale(3.0), &points, None);
    let advice = message.split_once("a scale of ").unwrap().1.split(' ').next().unwrap();
    let fit = fit(settings.with_scale(advice.parse::<f64>().unwrap()), &points, None);
    assert!((4000..=5000).contains(&fit.helmholtzian.triangles().len()), "{message}");
}

#[test]
fn a_dense_graph_is_refused_with_its_count() {
    let edges = (0..30).flat_map(|i| (0..i).map(move |j| (i, j)));
    let error = Helmholtzian::of_graph(30, edges, Some(100), &context()).unwrap_err();
    assert!(error.to_string().contains("4060"), "{error}");
}

#[test]
fn unusable_points_vectors_and_settings_are_named() {
    let (points, unknown) = (annulus(50, 0), Matrix::from_elem((50, 2), f64::NAN));
    for (message, word) in [
        (refusal(quick(), &Matrix::ones((50, 2)), None), "1 distinct"),
        (refusal(quick(), &unknown, None), "NaN"),
        (refusal(quick(), &(&points * 1e200), None), "units"),
        (refusal(quick(), &points, Some(&Matrix::ones((50, 3)))), "vectors"),
        (refusal(quick(), &points, Some(&unknown)), "no row has a whole vector"),
        (refusal(quick().with_scale(f64::NAN), &points, None), "scale"),
        (refusal(quick().with_scale(1e-9), &points, None), "least distance"),
        (refusal(quick().with_smoothing(-1.0), &points, None), "smoothing"),
        (refusal(quick().with_intrinsic_dim(3), &points, None), "intrinsic_dim"),
    ] {
        assert!(message.contains(word), "{message}");
    }
}

#[test]
fn a_track_cannot_be_in_two_places_at_once() {
    let (points, tracks) = (array![[0.0], [1.0], [2.0]], Partition::of([0, 0, 0]).0);
    let error =
        track_velocities(points.view().into(), &tracks, Some(&[0.0, 1.0, 1.0])).unwrap_err();
    assert!(error.to_string().contains("rows 1 and 2"), "{error}");
}

#[test]
fn the_smallest_inputs_get_finite_answers() {
    for (rows, width) in (3..12).flat_map(|rows| [(rows, 1), (rows, 2), (rows, 20)]) {
        let mut random = levelset_core::Seed::new(rows as u64).random();
        let [points, vectors] = [(); 2].map(|()| random.normal_matrix(rows, width));
        let fit = fit(FlowAnalysis::default(), &points, Some(&vectors));
        let (field, spectrum) = (fit.field.unwrap(), fit.spectrum.unwrap());
        let all = field.curl.iter().chain(&field.potential).chain(&spectrum.values);
        assert!(all.chain(&spectrum.flows).all(|value| value.is_finite()), "{rows} × {width}");
    }
}

#[test]
fn it_can_be_cancelled() {
    let cx = context().with_cancel_flag(Arc::new(AtomicBool::new(true)));
    assert!(matches!(quick().fit(annulus(50, 0).view().into(), None, &cx), Err(Error::Cancelled)));
}
