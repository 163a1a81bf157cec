use levelset_cluster::{KMeans, KMeansFit, sum_of_squares};
use levelset_core::{Error, Stop};
use ndarray::{Axis, s};

use super::*;

/// The loss by another formula: the squared distances within each cluster, over twice its size.
fn pairwise_loss(x: &Matrix, partition: &Partition) -> f64 {
    let (labels, sizes, n) = (partition.labels(), partition.sizes(), x.nrows());
    let pairs = (0..n * n).map(|at| (at / n, at % n)).filter(|&(i, j)| labels[i] == labels[j]);
    let term = |(i, j): (usize, usize)| {
        (&x.row(i) - &x.row(j)).pow2().sum() / (2 * sizes[labels[i] as usize]) as f64
    };
    pairs.map(term).sum()
}

fn assert_no_move_gains(x: &Matrix, fit: &KMeansFit) {
    let sizes: ndarray::Array1<f64> = fit.partition.sizes().iter().map(|&n| n as f64).collect();
    for (row, &own) in x.rows().into_iter().zip(fit.partition.labels()) {
        let (own, distances) = (own as usize, (&fit.centres - &row).pow2().sum_axis(Axis(1)));
        let saved = distances[own] * sizes[own] / (sizes[own] - 1.0);
        let costs = &distances * &sizes / (&sizes + 1.0);
        assert!((0..sizes.len()).all(|other| other == own || costs[other] >= saved - 1e-9));
    }
}

#[test]
fn small_sets_reach_the_enumerated_optimum() {
    for case in 0..24 {
        let (k, dim) = (2 + case % 3, 1 + case % 7);
        // Rounding makes ties and duplicates.
        let x = (Seed::new(case as u64).random().normal_matrix(8, dim) * 3.0).round();
        let best = clusterings(8, k).map(|p| pairwise_loss(&x, &p)).fold(f64::INFINITY, f64::min);
        let fit = KMeans::new(k).fit(x.view(), &context()).unwrap();
        assert!((fit.loss - best).abs() < 1e-10, "case {case}: {} for {best}", fit.loss);
        assert_eq!(fit.partition, Partition::of(fit.partition.labels()).0);
    }
}

#[test]
fn no_single_move_improves_a_fit() {
    let x = blobs(300, 5, 1, 0.0);
    for seed in 0..4 {
        let settings = KMeans::new(7).with_n_init(1).with_seed(Seed::new(seed));
        let fit = settings.fit(x.view(), &context()).unwrap();
        assert_eq!(fit.stop, Stop::Converged);
        for moved in neighbours(&fit.partition) {
            assert!(sum_of_squares(x.view(), &moved).unwrap() >= fit.loss);
        }
    }
}

#[test]
fn large_data_ends_at_a_single_move_optimum_on_any_number_of_threads() {
    let x = blobs(30_000, 3, 3, 1.0);
    let fit = |threads| on_threads(threads, || KMeans::new(5).fit(x.view(), &context()).unwrap());
    let (one, three) = (fit(1), fit(3));
    assert!(one.partition == three.partition && one.loss == three.loss);
    assert_eq!(one.stop, Stop::Converged);
    assert_no_move_gains(&x, &one);
}

#[test]
fn a_long_descent_ends_at_a_single_move_optimum_even_far_from_the_origin() {
    // Without clusters the descent is slow. Far out, single precision cannot tell centres apart.
    let mut x = Seed::new(5).random().normal_matrix(3000, 6);
    x.slice_mut(s![..1000, 0]).mapv_inplace(|value| value + 1e5);
    let fit = KMeans::new(12).with_n_init(1).fit(x.view(), &context()).unwrap();
    assert!(fit.stop == Stop::Converged && fit.iterations > 12, "{}", fit.iterations);
    assert_no_move_gains(&x, &fit);
}

#[test]
fn many_clusters_are_all_found_from_one_start() {
    for rows in [6000, 30_000] {
        let mut random = Seed::new(2).random();
        let centres = random.normal_matrix(60, 64) * 1.1;
        let planted = Partition::of((0..rows).map(|row| row % 60)).0;
        let x =
            Matrix::from_shape_fn((rows, 64), |(row, j)| centres[[row % 60, j]] + random.normal());
        let fit = KMeans::new(60).with_n_init(1).fit(x.view(), &context()).unwrap();
        assert!(fit.partition == planted, "{rows} rows");
    }
}

#[test]
fn the_sample_does_not_miss_a_few_far_rows() {
    let mut x = blobs(200_000, 2, 2, 20.0);
    x.slice_mut(s![777..779, ..]).fill(1e3);
    let fit = KMeans::new(3).fit(x.view(), &context()).unwrap();
    assert_eq!(fit.partition.sizes(), [99_999, 99_999, 2]);
}

#[test]
fn offset_scale_and_layout_change_nothing() {
    // Multiples of 2⁻¹⁰ survive the offset exactly.
    let x = (blobs(200, 6, 4, 3.0) * 1024.0).round() / 1024.0;
    let fit = |x: Matrix| KMeans::new(4).fit(x.view(), &context()).unwrap();
    let plain = fit(x.clone());
    let by_columns = x.t().as_standard_layout().into_owned().reversed_axes();
    for (changed, factor) in
        [(&x + 1e9, 1.0), (&x * 1e6, 1e12), (&x * 1e-6, 1e-12), (by_columns, 1.0)]
    {
        let changed = fit(changed);
        assert_eq!(changed.partition, plain.partition);
        assert!((changed.loss / factor / plain.loss - 1.0).abs() < 1e-13);
    }
}

#[test]
fn duplicates_give_exactly_k_clusters_or_a_refusal() {
    for n in [30, 30_000] {
        let x = Matrix::from_shape_fn((n, 2), |(i, _)| [0.1, 0.7, 1e9 + 0.3][i % 3]);
        let fit = KMeans::new(3).fit(x.view(), &context()).unwrap();
        assert_eq!((fit.partition.sizes(), fit.loss), (vec![n / 3; 3], 0.0));
        assert_eq!(fit.stop, Stop::Converged);
        assert_refused(
            KMeans::new(4).fit(x.view(), &context()),
            "at most 3, the number of distinct",
        );
    }
    assert_refused(KMeans::new(2).fit(column(&[0.0, -0.0]).view(), &context()), "at most 1");
}

#[test]
fn running_out_of_passes_is_reported() {
    let fit = KMeans::new(6).with_max_iterations(2).fit(blobs(900, 4, 1, 0.0).view(), &context());
    let fit = fit.unwrap();
    assert_eq!((fit.stop, fit.iterations), (Stop::IterationLimit, 2));
}

#[test]
fn bad_input_is_named() {
    let fit = |settings: KMeans, values: &[f64]| settings.fit(column(values).view(), &context());
    assert_refused(fit(KMeans::new(1), &[0.0, 1.0]), "at least 2");
    assert_refused(fit(KMeans::new(usize::MAX), &[0.0, 1.0]), "at most 2");
    assert_refused(fit(KMeans::new(2).with_n_init(0), &[0.0, 1.0]), "n_init");
    assert_refused(fit(KMeans::new(2), &[]), "at least one row");
    assert_refused(fit(KMeans::new(2), &[0.0, f64::NAN, 1.0]), "row 1");
    assert_refused(fit(KMeans::new(2), &[0.0, 1e200]), "rescale");
    assert_refused(fit(KMeans::new(2), &[0.0, 1e-200]), "rescale");
    let pair = Partition::of([0, 1]).0;
    assert_refused(sum_of_squares(column(&[0.0; 3]).view(), &pair), "2 labels for 3 rows");
    assert_refused(sum_of_squares(column(&[0.0, f64::INFINITY]).view(), &pair), "row 1");
}

#[test]
fn a_fit_can_be_cancelled_and_its_settings_saved() {
    let settings = KMeans::new(3).with_n_init(4);
    let saved = serde_json::to_string(&settings).unwrap();
    assert_eq!(serde_json::from_str::<KMeans>(&saved).unwrap(), settings);
    let cancelled = context().with_cancel_flag(Arc::new(true.into()));
    assert!(matches!(settings.fit(blobs(50, 3, 3, 1.0).view(), &cancelled), Err(Error::Cancelled)));
}
