//! What Isomap, the local methods and UMAP each promise of a piece.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use levelset_core::{Context, Csr, Error, Matrix, Result, Seed, View};
use levelset_graph::{NeighborSearch, Neighbors};
use ndarray::{Axis, s};
use serde_json::{Value, from_value, json, to_value};

use super::isomap::{self, IsomapMap};
use super::local::{self, Kind, LocalMap};
use super::umap::{self, Umap, UmapMap};
use super::{Fit, Piece, Query, Training};

#[derive(Debug, Clone, Copy, PartialEq)]
enum Method {
    Isomap(Option<usize>),
    Local(Kind),
    Umap,
}

const ALL: [Method; 6] = [
    Method::Isomap(None),
    Method::Isomap(Some(60)),
    Method::Local(Kind::Lle),
    Method::Local(Kind::Ltsa),
    Method::Local(Kind::Hessian),
    Method::Umap,
];

fn context() -> Context {
    Context::new(Arc::new(levelset_linalg::Faer))
}

fn stored<M: serde::Serialize>(fit: Fit<M>) -> Fit<Value> {
    let Fit { coordinates, state, map, eigenvalues, notes, solver } = fit;
    Fit { coordinates, state, map: to_value(map).unwrap(), eigenvalues, notes, solver }
}

impl Method {
    fn fit_piece(self, piece: Piece, cx: &Context) -> Result<Fit<Value>> {
        match self {
            Self::Isomap(landmarks) => isomap::fit(piece, landmarks, cx).map(stored),
            Self::Local(kind) => local::fit(piece, kind, 1e-3, cx).map(stored),
            Self::Umap => {
                umap::fit(piece, &Umap::default().with_n_epochs(Some(150)), cx).map(stored)
            }
        }
    }

    fn fit_graph(self, x: &Matrix, neighbors: &Neighbors, n_components: usize) -> Fit<Value> {
        let piece =
            Piece { points: Some(x.view().into()), neighbors, n_components, seed: 0.into() };
        self.fit_piece(piece, &context()).unwrap()
    }

    fn fit(self, x: &Matrix, k: usize, n_components: usize) -> Fit<Value> {
        self.fit_graph(x, &nearest(x, k), n_components)
    }

    /// Checks the stored map, then places `new` by its ten nearest rows.
    fn place(self, x: &Matrix, fit: &Fit<Value>, new: View) -> Result<Matrix> {
        let near = |point: ndarray::ArrayView1<f64>| {
            let distances = (x - &point).pow2().sum_axis(Axis(1)).sqrt();
            let mut near: Vec<(u32, f64)> = (0..).zip(distances).collect();
            near.sort_by(|a, b| a.1.total_cmp(&b.1));
            (point.to_vec(), near.into_iter().take(10).unzip())
        };
        let lists: Vec<(_, (Vec<_>, Vec<_>))> = new.rows().into_iter().map(near).collect();
        let queries =
            lists.iter().map(|(point, (indices, distances))| Query { point, indices, distances });
        let (queries, cx): (Vec<_>, _) = (queries.collect(), context());
        let (coordinates, state) = (fit.coordinates.view(), fit.state.view());
        let training = Training { points: x.view().into(), coordinates, state };
        macro_rules! by {
            ($map:ty) => {{
                let map: $map = from_value(fit.map.clone()).unwrap();
                map.check(training).and_then(|()| map.place(training, &queries, &cx))
            }};
        }
        match self {
            Self::Isomap(_) => by!(IsomapMap),
            Self::Local(_) => by!(LocalMap),
            Self::Umap => by!(UmapMap),
        }
    }
}

fn nearest(x: &Matrix, k: usize) -> Neighbors {
    NeighborSearch::default().nearest(x.view().into(), k, &context()).unwrap().neighbors
}

/// Uniform rows of a 3 × 2 sheet bent round a cylinder, and their places on the flat sheet.
fn sheet(n: usize, seed: u64) -> (Matrix, Matrix) {
    let mut random = Seed::new(seed).random();
    let flat = Matrix::from_shape_fn((n, 2), |(_, k)| random.uniform(0.0, [3.0, 2.0][k]));
    let bent = |(i, k): (usize, usize)| [flat[[i, 0]].cos(), flat[[i, 0]].sin(), flat[[i, 1]]][k];
    (Matrix::from_shape_fn((n, 3), bent), flat)
}

/// The cosine of the widest angle between the spans of two sets of centred columns.
fn agreement(a: View, b: View) -> f64 {
    let cx = context();
    let basis = |x: View| cx.backend().qr((&x - &x.mean_axis(Axis(0)).unwrap()).view()).unwrap().0;
    let cosines = cx.backend().svd(basis(a).t().dot(&basis(b)).view()).unwrap().values;
    cosines[cosines.len() - 1]
}

fn largest(x: &Matrix) -> f64 {
    assert!(x.iter().all(|value| value.is_finite()));
    x.fold(0.0, |largest, value| largest.max(value.abs()))
}

#[test]
fn a_bent_sheet_is_flattened_and_new_rows_land_at_their_place_on_it() {
    let ((x, flat), (new, new_flat)) = (sheet(800, 0), sheet(100, 1));
    let truth = ndarray::concatenate![Axis(0), flat, new_flat];
    // Paths zigzag, and LLE is not isometric.
    for (method, least) in ALL.into_iter().zip([0.998, 0.998, 0.9, 0.9999, 0.9999, 0.85]) {
        let fit = method.fit(&x, 12, 2);
        let placed = method.place(&x, &fit, new.view()).unwrap();
        let both = ndarray::concatenate![Axis(0), fit.coordinates, placed];
        let found = agreement(both.view(), truth.view());
        assert!(found > least, "{method:?}: {found}");
        let beside = method.place(&x, &fit, (&x + 1e-6).view()).unwrap() - &fit.coordinates;
        let moved = (beside.pow2().sum() / fit.coordinates.pow2().sum()).sqrt();
        let most = if method == ALL[0] { 1e-5 } else { 0.05 };
        assert!(moved < most, "{method:?}: {moved}");
        for y in fit.coordinates.columns() {
            assert!(y.fold(0.0, |a: f64, &b| a.max(b)) >= y.fold(0.0, |a: f64, &b| a.max(-b)));
        }
    }
}

#[test]
fn bits_depend_on_neither_threads_nor_the_batch() {
    let (x, mut new) = (sheet(1500, 2).0, sheet(70, 3).0);
    new.row_mut(5).fill(1e100);
    for method in ALL {
        let [one, three] = [1, 3].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| method.fit(&x, 10, 2))
        });
        assert_eq!(one.coordinates, three.coordinates, "{method:?}");
        let together = method.place(&x, &one, new.view()).unwrap();
        for rows in [0..1, 5..6, 3..45, 69..70, 9..9] {
            let apart = method.place(&x, &one, new.slice(s![rows.clone(), ..])).unwrap();
            assert_eq!(apart, together.slice(s![rows, ..]), "{method:?}");
        }
    }
}

#[test]
fn offsets_and_units_change_nothing() {
    // On this grid the offset is added exactly.
    let x = sheet(400, 4).0.mapv(|value| (value * 1e6).round() / f64::from(1 << 20));
    for method in ALL {
        let plain = method.fit(&x, 12, 2).coordinates;
        for (offset, scale) in [(1e8, 1.0), (0.0, 1e30), (0.0, 1e-30)] {
            let unit = if matches!(method, Method::Isomap(_)) { scale } else { 1.0 };
            let moved = method.fit(&(&x * scale + offset), 12, 2).coordinates / unit;
            let change = largest(&(moved - &plain)) / largest(&plain);
            assert!(change < 1e-5, "{method:?}, {offset}, {scale}: {change}");
        }
    }
}

#[test]
fn tiny_pieces_of_any_rank_embed() {
    for (dim, columns, extra) in ndarray::indices((4, 3, 3)) {
        let (dim, n) = (dim + 1, dim + 3 + extra);
        let x = Seed::new(n as u64).random().normal_matrix(n, columns + 1);
        for method in ALL {
            let fit = method.fit(&x, n - 1, dim);
            assert_eq!(fit.coordinates.dim(), (n, dim));
            assert!(largest(&fit.coordinates) > 0.0);
            assert!(largest(&method.place(&x, &fit, (&x + 0.1).view()).unwrap()) > 0.0);
        }
    }
}

#[test]
fn isomap_keeps_a_line_to_scale_and_adds_nothing_to_it() {
    let along = |i: usize| (i as f64).powf(1.2);
    let x = Matrix::from_shape_fn((300, 2), |(i, k)| along(i) * [0.6, 0.8][k]);
    for (method, landmarks) in [(ALL[0], None), (ALL[1], Some(60))] {
        let fit = method.fit(&x, 3, 3);
        let y = &fit.coordinates;
        assert!((0..300).all(|i| (y[[i, 0]] - y[[0, 0]] - along(i)).abs() < 1e-3), "{method:?}");
        assert!(y.slice(s![.., 1..]).iter().all(|&y| y == 0.0));
        assert!(fit.notes[0].contains("only 1 of the 3"));
        assert_eq!(from_value::<IsomapMap>(fit.map).unwrap().landmarks(), landmarks);
    }
}

#[test]
fn past_2048_rows_landmarks_stand_in_for_all_paths_even_on_a_sphere() {
    let mut x = Seed::new(0).random().normal_matrix(2100, 3) * ndarray::aview1(&[1.3, 1.0, 0.8]);
    x /= &x.pow2().sum_axis(Axis(1)).sqrt().insert_axis(Axis(1));
    let [usual, full] = [None, Some(2100)].map(|count| Method::Isomap(count).fit(&x, 10, 2));
    let count = |fit: &Fit<Value>| from_value::<IsomapMap>(fit.map.clone()).unwrap().landmarks();
    assert_eq!((count(&usual), count(&full)), (Some(512), None));
    // Half a degree. Keeping only two directions among the landmarks is several degrees off.
    assert!(agreement(usual.coordinates.view(), full.coordinates.view()) > 0.99996);
    assert!((0..2).all(|k| (usual.eigenvalues[k] / full.eigenvalues[k] - 1.0).abs() < 0.01));
}

#[test]
fn rows_that_are_nobodys_neighbour_or_have_few_do_not_wreck_the_picture() {
    let (mut x, mut flat) = sheet(600, 5);
    (x[[0, 2]], flat[[0, 1]], x[[1, 2]], flat[[1, 1]]) = (2.5, 2.5, -0.5, -0.5);
    let full = nearest(&x, 10);
    assert!((0..600).all(|i| full.row(i).0.iter().all(|&j| j > 1)));
    let ragged = full.truncated(|i| if i % 7 == 0 { 1 + i % 3 } else { 10 });
    for (neighbors, note) in [(&full, "added to its own"), (&ragged, "took more")] {
        for method in [ALL[3], ALL[4]] {
            let fit = method.fit_graph(&x, neighbors, 2);
            assert!(agreement(fit.coordinates.view(), flat.view()) > 0.999, "{method:?}");
            assert!(fit.notes[0].contains(note), "{:?}", fit.notes);
        }
    }
}

#[test]
fn distances_alone_serve_isomap_and_umap() {
    let x = sheet(200, 6).0;
    let neighbors = nearest(&x, 10);
    let zeros = Csr::from_triplets(5, 5, (0..4).map(|i| (i, i + 1, 0.0))).unwrap();
    let zeros = Neighbors::from_distances(&zeros).unwrap();
    for method in ALL {
        let piece = Piece { points: None, neighbors: &neighbors, n_components: 2, seed: 0.into() };
        let fit = method.fit_piece(piece, &context());
        if let Method::Local(_) = method {
            assert!(fit.err().unwrap().to_string().contains("only distances"));
            continue;
        }
        assert_eq!(fit.unwrap().coordinates, method.fit(&x, 10, 2).coordinates);
        let fit = method.fit_piece(Piece { neighbors: &zeros, ..piece }, &context()).unwrap();
        assert!(method == Method::Umap || largest(&fit.coordinates) == 0.0);
    }
}

#[test]
fn bad_settings_are_named_and_work_can_be_cancelled() {
    let (x, cx) = (sheet(100, 7).0, context());
    let neighbors = &nearest(&x, 10);
    let piece = Piece { points: Some(x.view().into()), neighbors, n_components: 2, seed: 0.into() };
    let umap = |settings: Umap| umap::fit(piece, &settings, &cx).err();
    for (error, name) in [
        (isomap::fit(piece, Some(2), &cx).err(), "landmarks"),
        (local::fit(piece, Kind::Lle, f64::NAN, &cx).err(), "regularization"),
        (local::fit(piece, Kind::Lle, 1e-300, &cx).err(), "regularization"),
        (umap(Umap::default().with_min_dist(2.0)), "min_dist"),
        (umap(Umap::default().with_spread(0.0)), "spread"),
        (umap(Umap::default().with_learning_rate(f64::NAN)), "learning_rate"),
        (umap(Umap::default().with_n_epochs(Some(usize::MAX))), "n_epochs"),
    ] {
        assert!(
            error.unwrap().to_string().starts_with(&levelset_core::Setting::new(name).flag()),
            "{name}"
        );
    }
    for (spread, share, rate) in ndarray::indices((2, 2, 2)) {
        let spread = [1e-3, 1e3][spread];
        let settings = Umap::default().with_spread(spread).with_min_dist(spread * share as f64);
        let settings = settings.with_learning_rate(1e3).with_negative_sample_rate(rate * 9);
        let fit = umap::fit(piece, &settings.with_repulsion_strength(1e3), &cx).unwrap();
        assert!(largest(&fit.coordinates) > 0.0);
        assert_eq!(fit.map.epochs(), 500);
    }
    let cancelled = cx.clone().with_cancel_flag(Arc::new(AtomicBool::new(true)));
    for method in ALL {
        assert!(matches!(method.fit_piece(piece, &cancelled), Err(Error::Cancelled)));
    }
}

#[test]
fn a_damaged_model_is_an_error() {
    let x = sheet(100, 8).0;
    let refused = |method: Method, damage: &dyn Fn(&mut Fit<Value>)| {
        let mut fit = method.fit(&x, 10, 2);
        damage(&mut fit);
        method.place(&x, &fit, (&x + 0.1).view()).is_err()
    };
    for (column, value) in [(0, 99.0), (0, -1.0), (1, 100.0), (1, 1.5), (2, -1.0), (2, f64::NAN)] {
        assert!(refused(ALL[0], &|fit| fit.state[[0, column]] = value), "{column} {value}");
    }
    assert!(refused(ALL[0], &|fit| fit.state.fill(0.0)));
    assert!(refused(ALL[0], &|fit| fit.state = Matrix::zeros((100, 0))));
    assert!(refused(ALL[0], &|fit| fit.map["exact"]["offsets"] = json!([1.0])));
    assert!(refused(ALL[2], &|fit| fit.map["regularization"] = json!(-1.0)));
    assert!(refused(ALL[5], &|fit| fit.map["settings"]["negative_sample_rate"] = json!(u64::MAX)));
}
