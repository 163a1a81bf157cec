//! The steps against their definitions, on dense and on sparse rows.

use std::sync::Arc;

use levelset_core::stats::{Standardization, column_variances};
use levelset_core::{Context, Csr, Features, Matrix, Seed};
use levelset_prepare::{Preparation, Prepared};
use ndarray::{Axis, array};

fn context() -> Context {
    Context::new(Arc::new(levelset_linalg::Faer))
}

/// Counts in five groups, most of them zero.
fn counts(rows: usize, columns: usize) -> Matrix {
    let mut random = Seed::new(3).random();
    Matrix::from_shape_fn((rows, columns), |(i, j)| {
        let chance = if i % 5 == j % 7 { 0.4 } else { 0.05 };
        if random.uniform(0.0, 1.0) < chance { 1.0 + random.index(4) as f64 } else { 0.0 }
    })
}

fn sparse(x: &Matrix) -> Features {
    let row = |i: usize, entries: &mut Vec<_>| {
        entries.extend((0..).zip(x.row(i).iter().copied()).filter(|own| own.1 != 0.0))
    };
    Csr::from_rows(x.nrows(), x.ncols(), row).unwrap().into()
}

fn by_definition(steps: &Preparation, mut x: Matrix) -> Matrix {
    if steps.normalize_counts {
        x = (&x * 1e4 / x.sum_axis(Axis(1)).insert_axis(Axis(1))).mapv(f64::ln_1p);
    }
    if steps.standardize {
        x = Standardization::of(x.view()).apply(x.view());
    }
    if steps.unit_length {
        x = &x / x.pow2().sum_axis(Axis(1)).sqrt().insert_axis(Axis(1));
    }
    x
}

fn every_combination() -> impl Iterator<Item = Preparation> {
    (0..8).map(|bits| {
        Preparation::default()
            .with_normalize_counts(bits & 1 > 0)
            .with_standardize(bits & 2 > 0)
            .with_unit_length(bits & 4 > 0)
    })
}

#[test]
fn each_step_is_its_definition() {
    let x = counts(60, 90);
    for steps in every_combination() {
        let (prepared, y) = steps.fit(x.clone().into(), &context()).unwrap();
        assert!(
            (&y - by_definition(&steps, x.clone())).iter().all(|miss| miss.abs() < 1e-12),
            "{steps:?}"
        );
        assert_eq!(prepared.apply(sparse(&x), &context()).unwrap(), y);
    }
}

#[test]
fn components_hold_the_variances_of_a_full_decomposition_with_the_same_bits_when_sparse() {
    let cx = context();
    // The covariance matrix is formed for the first, and the second takes the iteration.
    for x in [counts(300, 80), counts(200, 1100)] {
        for steps in every_combination() {
            let z = by_definition(&steps, x.clone());
            let z = &z - z.mean_axis(Axis(0)).unwrap();
            let exact = cx.backend().svd(z.view()).unwrap().values.pow2() / x.nrows() as f64;
            let (prepared, y) = steps.clone().with_pca(12).fit(x.clone().into(), &cx).unwrap();
            let found = column_variances(y.view().into());
            assert!(
                found.iter().zip(&exact).all(|(own, exact)| (own / exact - 1.0).abs() < 1e-3),
                "{steps:?}: {found}"
            );
            assert!((prepared.variance_share().unwrap() - found.sum() / exact.sum()).abs() < 1e-6);
            assert!(
                prepared.converged()
                    && y.mean_axis(Axis(0)).unwrap().iter().all(|mean| mean.abs() < 1e-9)
            );
            assert_eq!(steps.with_pca(12).fit(sparse(&x), &cx).unwrap(), (prepared, y));
        }
    }
}

#[test]
fn repeated_variances_a_low_rank_and_a_huge_mean_do_no_harm() {
    // Forty classes of one size give 39 equal variances, and no others.
    let x =
        Matrix::from_shape_fn(
            (400, 1200),
            |(i, j)| if j == 1199 { 1e9 } else { f64::from(i % 40 == j) },
        );
    let (prepared, y) = Preparation::default().with_pca(45).fit(sparse(&x), &context()).unwrap();
    let found = column_variances(y.view().into());
    assert!(found.iter().take(39).all(|own| (own - 0.025).abs() < 1e-6), "{found}");
    assert!((prepared.variance_share().unwrap() - 1.0).abs() < 1e-6);
}

#[test]
fn the_number_of_threads_changes_no_bit() {
    let x = sparse(&counts(1500, 1100));
    let fit = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| {
            Preparation::default()
                .with_standardize(true)
                .with_pca(4)
                .fit(x.clone(), &context())
                .unwrap()
        })
    };
    assert_eq!(fit(1), fit(3));
}

#[test]
fn stored_numbers_that_are_not_the_datas_own_are_not_confirmed() {
    let (x, cx) = (counts(200, 40), context());
    let (steps, other) =
        (Preparation::default().with_pca(3), x.slice(ndarray::s![.., ..;-1]).to_owned());
    let (prepared, y) = steps.fit(x.clone().into(), &cx).unwrap();
    let stored = serde_json::to_value(&prepared).unwrap();
    let confirm =
        |json| serde_json::from_value::<Prepared>(json).unwrap().confirm(x.clone().into(), &cx);
    assert_eq!(confirm(stored.clone()).unwrap(), y);
    let foreign = serde_json::to_value(steps.fit(other.clone().into(), &cx).unwrap().0).unwrap();
    for (key, value) in [
        ("weights", foreign["axes"]["weights"].clone()),
        ("share", 0.99.into()),
        ("centre", [1e17; 3].into()),
        ("centre", [0.0; 2].into()),
    ] {
        let mut changed = stored.clone();
        changed["axes"][key] = value;
        assert!(confirm(changed).is_err(), "{key}");
    }
    // These are orthonormal, centred and give their share truly, but are not the leading axes.
    let squeezed =
        Matrix::from_shape_fn(x.dim(), |(i, j)| x[[i, j]] * if j < 3 { 1e3 } else { 1.0 });
    let mut lesser = serde_json::to_value(steps.fit(squeezed.into(), &cx).unwrap().0).unwrap();
    let apply = |json: &serde_json::Value| {
        serde_json::from_value::<Prepared>(json.clone())
            .unwrap()
            .apply(x.clone().into(), &cx)
            .unwrap()
    };
    lesser["axes"]["centre"] = [0.0; 3].into();
    let projected = apply(&lesser);
    lesser["axes"]["centre"] = projected.mean_axis(Axis(0)).unwrap().to_vec().into();
    lesser["axes"]["share"] = (column_variances(projected.view().into()).sum()
        / column_variances(x.view().into()).sum())
    .into();
    assert!(confirm(lesser).is_err());
    let scaled = Preparation::default().with_standardize(true).fit(other.into(), &cx).unwrap().0;
    assert!(scaled.confirm(x.clone().into(), &cx).is_err());
}

#[test]
fn rows_that_a_step_cannot_take_are_named() {
    let (x, none) = (array![[1.0, 2.0], [0.0, 0.0], [3.0, -1.0]], Preparation::default);
    for (steps, cause) in [
        (none().with_normalize_counts(true), "row 1 (counting from 0) has a total count of 0"),
        (none().with_unit_length(true), "row 1 (counting from 0) is all zero"),
        (none().with_pca(3), "from 1 to 2"),
    ] {
        let error = steps.fit(x.clone().into(), &context()).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
