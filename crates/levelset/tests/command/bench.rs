//! `levelset bench`. No time is judged here.

use levelset::BenchResult;

use crate::folder::Folder;
use crate::stored::{assert_whole, sample};

#[test]
fn every_backend_gives_the_same_answers_at_the_sizes_asked_for() {
    let folder = Folder::new();
    let summary = folder.run("bench --rows 300 --n-features 4 --order 20 --out result");
    assert!(summary.contains("300 × 4 data and 20 × 20 matrices"), "{summary}");
    let result = BenchResult::open(folder.path("result/result.json")).unwrap();
    assert_eq!(result.backends, ["faer", "nalgebra", "ndarray"]);
    assert_eq!(result.timings.iter().filter(|own| own.agree && own.seconds.len() == 3).count(), 9);
}

#[test]
fn sizes_past_the_limits_are_refused_at_once() {
    for (flags, name) in
        [("--rows 1000000000", "rows"), ("--n-features 2", "features"), ("--order 0", "order")]
    {
        assert!(Folder::new().ends_with(2, &format!("bench {flags}")).1.contains(name));
    }
}

#[test]
fn a_version_1_result_opens_whole() {
    assert_whole(&sample("v1/bench.json"), &BenchResult::open(sample("v1/bench.json")).unwrap());
}
