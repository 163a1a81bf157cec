use levelset_cluster::{inliers, outliers};
use ndarray::Axis;

use super::*;

#[test]
fn outliers_follow_the_rule() {
    let x = blobs(100, 5, 2, 4.0);
    let score = |i: usize| {
        let mut distances = (&x - &x.row(i)).pow2().sum_axis(Axis(1)).to_vec();
        distances.sort_by(f64::total_cmp);
        distances[1..=7].iter().sum::<f64>()
    };
    let mut expected: Vec<usize> = (0..100).collect();
    expected.sort_by(|&i, &j| score(j).total_cmp(&score(i)));
    expected.truncate(29);
    expected.sort_unstable();
    assert_eq!(outliers(x.view(), 0.29, 0.14, &context()).unwrap(), expected);
}

#[test]
fn the_far_row_goes_first_and_ties_go_by_index() {
    let x = column(&[vec![-1.0; 100], vec![1.0; 100], vec![1000.0]].concat());
    let dropped = |share| outliers(x.view(), share, 0.25, &context()).unwrap();
    assert_eq!(
        (dropped(0.0), dropped(0.005), dropped(0.015)),
        (vec![], vec![200], vec![0, 1, 200])
    );
}

#[test]
fn a_sample_finds_the_far_rows_of_large_data() {
    let mut x = blobs(21_000, 2, 2, 10.0);
    let far: Vec<usize> = (0..21).map(|i| 999 * i).collect();
    far.iter().for_each(|&i| x[[i, 0]] -= 30.0);
    assert_eq!(outliers(x.view(), 0.001, 0.25, &context()).unwrap(), far);
}

#[test]
fn inliers_lie_near_their_centres_and_leave_each_a_row() {
    let x = column(&[0.0, 1.0, 4.0, 6.5, 9.0, 10.0]) + 1e9;
    let halves = Partition::of([0, 0, 0, 1, 1, 1]).0;
    assert_eq!(inliers(x.view(), &halves, 0.34).unwrap(), [1, 4]);
    assert_eq!(inliers(x.view(), &halves, 0.99).unwrap(), [0, 1, 4, 5]);
}

#[test]
fn bad_shares_are_named() {
    let x = column(&[0.0, 1.0]);
    assert_refused(outliers(x.view(), f64::NAN, 0.5, &context()), "share");
    assert_refused(outliers(x.view(), 0.5, 0.0, &context()), "p_min");
    assert_refused(inliers(x.view(), &Partition::of([0, 1]).0, 1.0), "below 1");
    assert_refused(inliers(x.view(), &Partition::of([0, 0]).0, 0.5), "at least 2");
}
