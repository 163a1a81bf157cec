//! What is clustered is what the user meant.

use levelset::Seed;
use serde_json::json;

use super::{THREE, blobs};
use crate::folder::{Folder, csv, matrix};
use crate::stored::sample;

/// Three clusters in `plain.csv`, and with this column before them in `data.csv`.
fn beside(name: &str, value: impl Fn(usize) -> f64) -> Folder {
    let (folder, x) = (Folder::new(), blobs(&THREE, 90));
    folder.write_rows("plain.csv", "a,b", 90, |i| format!("{},{}", x[[i, 0]], x[[i, 1]]));
    let row = |i: usize| format!("{},{},{}", value(i), x[[i, 0]], x[[i, 1]]);
    folder.write_rows("data.csv", &format!("{name},a,b"), 90, row);
    folder
}

#[test]
fn a_counter_under_any_name_is_no_feature_unless_it_is_chosen() {
    for (name, step) in [("Step", 500), ("SEQN", 1), ("weight", 7)] {
        let folder = beside(name, |i| (1000 + step * (i * 7 % 90)) as f64);
        let result = folder.json("certify data.csv -k 3 --out out");
        assert_eq!(result["loss"], folder.json("certify plain.csv -k 3")["loss"]);
        assert!(folder.read("out/certificate.json").contains(r#""features":["a","b"]"#));
        assert!(folder.read("out/labels.csv").starts_with(name));
        let verified = folder.json("verify out/certificate.json data.csv --labels out/labels.csv");
        assert!(verified["statement"].as_str().unwrap().contains("the columns a, b."));
        assert_eq!(folder.json("embed data.csv")["inputs"]["features"], json!(["a", "b"]));
        let chosen = format!("certify data.csv -k 3 --max-tier spectral --columns {name},a,b");
        assert!(folder.headline(&chosen).contains(&format!("about the column '{name}'")));
    }
}

#[test]
fn a_column_is_not_said_to_decide_clusters_that_it_cannot_tell_apart() {
    let folder = Folder::new();
    let centres = [[0.0, 0.0], [9.0, 0.0], [0.0, 60.0], [9.0, 60.0]];
    folder.write("data.csv", csv("a,b", &blobs(&centres, 80)));
    assert!(folder.headline("certify data.csv -k 2").contains("about the column 'b'"));
    assert_eq!(folder.headline("certify data.csv -k 4"), "Proved optimal: ε = 0.");
}

#[test]
fn a_column_that_may_be_something_else_is_refused() {
    let stamps = beside("when", |i| 1.7e9 + (60 * i + i % 7) as f64);
    stamps.refuses("certify data.csv -k 3", &["when", "time stamp", "--columns"]);
    let classes = beside("target", |i| (i % 3 + 1) as f64);
    classes.write_rows("labels.csv", "label", 90, |i| ["x", "y", "z"][i % 3].to_owned());
    classes.refuses("certify data.csv --labels labels.csv", &["target", "--columns"]);
    let codes = beside("depth", |i| if i % 40 == 4 { -999.0 } else { (i % 11) as f64 / 3.0 });
    for command in ["certify data.csv -k 3", "embed data.csv", "mixture data.csv -k 3 --tv 0.1"] {
        codes.refuses(command, &["depth", "-999", "row 4", "--drop-incomplete"]);
    }
    codes.write("data.csv", "a;b\n707;3\n1.278;4\n690;5\n1.301;3\n");
    codes.refuses("certify data.csv -k 2", &["1.278", "thousands"]);
}

#[test]
fn a_column_that_is_constant_up_to_rounding_is_not_scaled_up() {
    let folder = beside("total", |i| if i % 2 == 0 { 0.3 } else { 0.1 + 0.2 });
    let loss =
        |data: &str| folder.json(&format!("certify {data} -k 3 --standardize"))["loss"].as_f64();
    assert!((loss("data.csv").unwrap() / loss("plain.csv").unwrap() - 1.0).abs() < 1e-9);
}

#[test]
fn edges_are_neither_taken_for_points_nor_weighed_wrongly() {
    let (folder, mut random) = (Folder::new(), Seed::new(0).random());
    let pairs = (0..30).flat_map(|i| (0..i).map(move |j| (i, j)));
    let edges: Vec<_> = pairs.filter(|_| random.uniform(0.0, 1.0) < 0.5).collect();
    let line =
        |(i, j): (usize, usize)| format!("{i},{j},{}", if i % 2 == j % 2 { 9.0 } else { 0.1 });
    let count = edges.len();
    folder.write_rows("once.csv", "source,target,weight", count, |at| line(edges[at]));
    folder.write_rows("count.csv", "source,target,count", count, |at| line(edges[at]));
    folder.write_rows("bare.csv", "i,j,w", count, |at| line(edges[at]));
    let some_twice = |at: usize| {
        line(edges.get(at).copied().unwrap_or_else(|| (edges[at - count].1, edges[at - count].0)))
    };
    folder.write_rows("arcs.csv", "source,target,weight", count + 40, some_twice);

    folder.refuses("certify once.csv -k 2", &["--graph"]);
    folder.refuses("embed bare.csv", &["list of edges"]);
    folder.refuses("certify count.csv --graph -k 2", &["source,target,count"]);
    let loss =
        |data: &str| folder.json(&format!("certify {data} --graph -k 2 --out out"))["loss"].clone();
    assert_eq!(loss("arcs.csv"), loss("once.csv"));
    assert_eq!(loss("once.csv"), loss("count.csv --columns source,target,count"));
    folder.run("verify out/certificate.json count.csv");
}

#[test]
fn similarities_are_not_embedded_as_distances() {
    let (folder, x) = (Folder::new(), blobs(&[[0.0; 2]], 100));
    let apart = |i: usize, j: usize| (&x.row(i) - &x.row(j)).pow2().sum();
    for (diagonal, cause) in [(1.0, "diagonal"), (0.0, "alike")] {
        let entry = |(i, j)| if i == j { diagonal } else { 1.0 / (1.0 + apart(i, j)) };
        folder.write("alike.csv", csv("", &levelset::Matrix::from_shape_fn((100, 100), entry)));
        folder.refuses("embed alike.csv --metric precomputed", &[cause, "similarities"]);
    }
}

#[test]
fn version_1_files_keep_the_columns_weights_and_labels_that_they_were_made_with() {
    let (folder, cx) = (Folder::new(), levelset::context());
    for name in ["counter", "codes", "rounding", "noise", "both-directions", "other-weights"] {
        let file = |file: &str| sample(&format!("v1/readings/{name}/{file}"));
        let job = levelset::certify::VerifyJob::new(file("certificate.json"), file("data.csv"));
        let verified = job.with_labels(file("labels.csv")).run(&cx).unwrap();
        assert!(verified.valid, "{name}: {}", verified.statement);
    }
    let file = |file: &str| sample(&format!("v1/readings/counter/{file}"));
    levelset::TransformJob::new(file("model.json"), file("data.csv"), folder.path("placed.csv"))
        .run(&cx)
        .unwrap();
    let misses = folder.matrix("placed.csv") - matrix(&file("expected.csv"));
    assert!(misses.iter().all(|miss| miss.abs() < 1e-6));
}
