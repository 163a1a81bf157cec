//! Results do not depend on the number of threads. `bench` is left out: its result is times.

use std::fs;

use crate::cases::Cases;

/// Enough for several of the blocks that the work is split into.
const ROWS: usize = 5000;

/// Standard output has every figure of the result in full, and the files have every row's.
fn assert_same(cases: &Cases, all: &[&str]) {
    for case in all {
        let case =
            if case.contains("--out") { case.to_string() } else { format!("{case} --out out") };
        let [one, two] = [1, 2].map(|threads| {
            let _ = fs::remove_dir_all(cases.folder.path("out"));
            let stdout = cases.run(&format!("{case} --json --threads {threads}"));
            let mut files = cases.files("out");
            files.insert("standard output".into(), stdout.into());
            files
        });
        assert!(one.len() > 1 && one.keys().eq(two.keys()), "{case}");
        for (name, bytes) in &one {
            assert!(*bytes == two[name], "{case}: {name} differs");
        }
    }
}

#[test]
fn factors_are_the_same_on_one_and_two_threads() {
    let cases = Cases::new(ROWS);
    cases.run("example boxes --out boxes");
    let boxes = "disentangle boxes/data.csv --depends boxes/depends.csv --landmarks 40";
    assert_same(
        &cases,
        &[
            "example boxes",
            "audit @depends",
            "erase @normal --factors @truth --factor a --steps 60",
            "traverse @normal --factors @truth --factor a",
            "disentangle @normal --depends @depends --truth @truth --landmarks 40",
            &format!("{boxes} --method paper --factor length --pairs 1200 --steps 60"),
            "transform boxes/floor_area.onnx boxes/data.csv --out out/y.csv --jacobian out/j.npy",
            boxes,
        ],
    );
    fs::rename(cases.folder.path("out"), cases.folder.path("made")).unwrap();
    assert_same(
        &cases,
        &["transform made/model.json boxes/data.csv --out out/y.csv --jacobian out/j.npy"],
    );
}

#[test]
fn guarantees_are_the_same_on_one_and_two_threads() {
    // Clustering sums blocks of 4096 rows, and the order of a sum shows only with three or more.
    let cases = Cases::new(4 * ROWS);
    cases.run("example blobs --out blobs");
    let each = [
        ("@points", "--labels @labels --max-tier affine"),
        ("@points", "-k 2..4 --max-tier affine"),
        ("blobs/data.csv", "-k 4 --remove-outliers 1% --max-tier affine"),
        ("blobs/data.csv", "-k 4 --no-refine --max-iterations 15"),
        ("@points", "--population --radius 1 -k 3 --max-tier affine"),
        ("@edges", "--graph -k 3 --max-iterations 15"),
        ("@edges", "--graph --criterion correlation -k 3 --max-iterations 5"),
        ("@edges", "--graph --criterion block-model -k 3"),
        ("@edges", "--graph --criterion preference-frame --labels @members"),
    ];
    for (data, options) in each {
        assert_same(&cases, &[&format!("certify {data} {options}")]);
        fs::copy(cases.folder.path("out/certificate.json"), cases.folder.path("made.json"))
            .unwrap();
        assert_same(&cases, &[&format!("verify made.json {data}")]);
    }
    assert_same(&cases, &["mixture @points -k 3 --tv 0.02"]);
}

#[test]
fn embeddings_are_the_same_on_one_and_two_threads() {
    let cases = Cases::new(ROWS);
    let methods = [
        "diffusion --relax 3 --n-neighbors 30",
        "diffusion --search approximate --no-geometry",
        "isomap --landmarks 200 --no-geometry",
        "lle --no-geometry",
        "ltsa --no-geometry",
        "hessian --no-geometry",
        "umap --n-epochs 20 --no-geometry",
    ];
    for method in methods {
        assert_same(&cases, &[&format!("embed @sheet --method {method}")]);
        fs::copy(cases.folder.path("out/model.json"), cases.folder.path("made.json")).unwrap();
        assert_same(&cases, &["transform made.json @points --out out/y.npy"]);
    }
    assert_same(&cases, &["distortion @sheet @flat"]);
}

#[test]
fn explanations_and_flows_are_the_same_on_one_and_two_threads() {
    let cases = Cases::new(ROWS);
    cases.run("example ethanol --out .");
    assert_same(
        &cases,
        &[
            "explain ethanol.xyz --draws 4",
            "explain @sheet --embedding @flat --draws 4",
            "flow @wind --vector c,d --eigenflows --landmarks 600",
            "flow @tracks --track track --landmarks 300",
            "flow @edges --graph",
        ],
    );
}
