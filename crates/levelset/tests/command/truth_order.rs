//! `--truth` on a sorted file.

use levelset::Seed;
use levelset::ndarray::Axis;

use crate::folder::{Folder, csv};

#[test]
fn a_file_that_is_sorted_by_a_factor_scores_as_well_as_any() {
    let (folder, x) = (Folder::with_formulas(), Seed::new(0).random().normal_matrix(600, 3));
    let mut rows = Vec::from_iter(0..x.nrows());
    rows.sort_by(|&a, &b| x[[a, 0]].total_cmp(&x[[b, 0]]));
    let sorted = x.select(Axis(0), &rows);
    folder.write("data.csv", csv("a,b,c", &sorted));
    folder.write("truth.csv", csv("p,q,r", &sorted));
    let result = folder.json("disentangle data.csv --depends depends.csv --truth truth.csv");
    let truth = &result["truth"];
    for score in [&truth["r2"][0][0], &truth["dci"]["informativeness"]] {
        assert!(score.as_f64().unwrap() > 0.9, "{truth}");
    }
    // The best output is the sum of this factor and another, so it has half the variance.
    assert!((truth["best_output_r2"][0].as_f64().unwrap() - 0.5).abs() < 0.15, "{truth}");
}
