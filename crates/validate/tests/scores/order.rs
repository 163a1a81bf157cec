//! The order of the rows changes no score.

use levelset_core::{Matrix, Seed};
use ndarray::Axis;

use crate::{assert_near, normal, score};

#[test]
fn sorted_and_shuffled_rows_give_the_same_bits() {
    // Rounding makes ties in the factors, which the codes must break.
    let factors = normal(600, 2, 1).mapv(|value| (2.0 * value).round());
    let codes = &factors + &(normal(600, 2, 2) / 4.0);
    let expected = score(&codes, &factors);
    assert!(expected.r2[0][0] > 0.95 && expected.dci.informativeness > 0.95, "{expected:?}");
    let sorted_by = |table: &Matrix, column: usize| {
        let mut rows = Vec::from_iter(0..600);
        rows.sort_by(|&a, &b| table[[a, column]].total_cmp(&table[[b, column]]));
        rows
    };
    let shuffled = Seed::new(3).random().distinct(600, 600);
    for rows in [sorted_by(&factors, 0), sorted_by(&codes, 1), shuffled] {
        assert_eq!(score(&codes.select(Axis(0), &rows), &factors.select(Axis(0), &rows)), expected);
    }
}

#[test]
fn every_level_of_a_grid_is_both_fitted_and_held_out() {
    // Holding out every fourth row, or the last quarter, would leave one of these constant.
    let grid = Matrix::from_shape_fn((400, 2), |(row, factor)| [row / 4, row % 4][factor] as f64);
    let halves = Matrix::from_shape_fn((400, 1), |(row, _)| f64::from(row >= 200));
    assert_near(score(&grid, &grid).r2[1][1], 1.0, 1e-9);
    assert_near(score(&halves, &halves).r2[0][0], 1.0, 1e-9);
}
