use levelset::{Matrix, Seed};
use serde_json::{Value, json};

use crate::folder::{Folder, csv};

/// Three clusters of 30 points in `data.csv`, and their names in `labels.csv`, `wrong` of them wrong.
fn blobs(spread: f64, wrong: usize) -> Folder {
    let (folder, mut x) = (Folder::new(), Seed::new(0).random().normal_matrix(90, 3) * spread);
    (0..90).for_each(|row| x[[row, row % 3]] += 4.0);
    folder.write("data.csv", csv("a,b,c", &x));
    let name = |row: usize| ["=cats", "<b>dogs", "7"][(row + usize::from(row < wrong)) % 3];
    folder.write(
        "labels.csv",
        (0..90).fold("Label\n".to_owned(), |text, row| format!("{text}{}\n", name(row))),
    );
    folder
}

fn edit(folder: &Folder, change: impl Fn(&mut Value)) {
    let mut certificate: Value =
        serde_json::from_str(&folder.read("out/certificate.json")).unwrap();
    change(&mut certificate);
    folder.write("edited.json", certificate.to_string());
}

#[test]
fn the_example_is_proved_optimal_on_any_number_of_threads() {
    let folder = Folder::new();
    assert!(folder.run("example blobs --out demo --run --threads 1").contains("Proved optimal"));
    folder.run("certify demo/data.csv -k 4 --out again --threads 2");
    assert_eq!(folder.read("again/certificate.json"), folder.read("demo/result/certificate.json"));
    for backend in ["faer", "nalgebra", "ndarray"] {
        let result = folder.json(&format!("verify again/certificate.json demo/data.csv --labels again/labels.csv --backend {backend}"));
        assert_eq!((&result["valid"], &result["epsilon"]), (&json!(true), &json!(0.0)));
    }
}

#[test]
fn beaten_labels_are_certified_as_they_are_and_the_better_ones_written() {
    let folder = blobs(0.6, 2);
    let result = folder.json("certify data.csv --labels labels.csv --out out");
    assert!(result["epsilon"].as_f64().unwrap() >= 2.0 / 90.0 && result["optimal"] == false);
    assert_eq!(result["better"]["moved"], 2);
    assert!(folder.read("out/better-labels.csv").starts_with("label\n'=cats\n<b>dogs\n7\n"));
    assert_eq!(folder.matrix("out/points.csv").column(0).to_vec()[..2], [1.0, 1.0]);
    assert!(!folder.read("out/report.html").contains("<b>dogs"));
    assert_eq!(folder.json("certify data.csv --labels out/better-labels.csv")["optimal"], true);
}

#[test]
fn tampering_other_data_and_other_labels_exit_with_1() {
    let folder = blobs(0.6, 2);
    folder.run(
        "certify data.csv --labels labels.csv --standardize --columns c,a,b --slack 1% --out out",
    );
    folder.run("verify out/certificate.json data.csv --labels labels.csv");
    let changes: [fn(&mut Value); 6] = [
        |c| c["cluster_names"] = json!(["a", "a", "b"]),
        |c| c["epsilon"] = json!(0.0),
        |c| c["optimal"] = json!(true),
        |c| c["standardize"] = json!(false),
        |c| c["labels"].as_array_mut().unwrap().rotate_left(1),
        |c| c["witnesses"] = json!("none"),
    ];
    for change in changes {
        edit(&folder, change);
        let result: Value =
            serde_json::from_str(&folder.ends_with(1, "verify edited.json data.csv --json").0)
                .unwrap();
        assert_eq!((&result["valid"], &result["epsilon"]), (&json!(false), &Value::Null));
    }
    folder.ends_with(1, "verify out/certificate.json data.csv --labels out/better-labels.csv");
    folder.write(
        "saved.csv",
        folder.read("data.csv").replace(',', ";").replace('.', ",").replace('\n', "\r\n"),
    );
    folder.run("verify out/certificate.json saved.csv");
    folder.write("other.csv", folder.read("data.csv") + "0,0,0\n");
    assert!(folder.ends_with(1, "verify out/certificate.json other.csv").0.contains("other data"));
    folder.refuses("verify out/result.json data.csv", &["result.json", "not a certificate"]);
    folder.refuses(
        "verify out/certificate.json data.csv --out out",
        &["result.json", "another command"],
    );
}

#[test]
fn with_a_gap_above_one_there_are_the_overlap_cluster_bounds_a_loss_bound_and_a_rival() {
    // A ring can be halved anywhere, and a far cluster stays whatever happens to the ring.
    let folder = Folder::new();
    let turn = |row: usize| row as f64 * std::f64::consts::TAU / 24.0;
    let x = Matrix::from_shape_fn((48, 2), |(row, j)| {
        if row < 24 { [turn(row).cos(), turn(row).sin()][j] } else { 9.0 + 0.002 * row as f64 }
    });
    folder.write("data.csv", csv("x,y", &x));
    let result = folder.json("certify data.csv -k 3 --slack 0.001 --out out");
    let interval =
        [&result["rival"]["distance"], &result["epsilon"]].map(|end| end.as_f64().unwrap());
    assert!(
        result["gap"].as_f64() >= Some(1.0) && 0.24 <= interval[0] && interval[0] <= interval[1]
    );
    assert!(interval[1] < 0.45 && result["distant"]["distance"].as_f64() >= Some(0.1), "{result}");
    let scores =
        result["stability"].as_array().unwrap().iter().map(|own| own["jaccard"].as_f64().unwrap());
    assert_eq!(scores.map(|jaccard| jaccard > 0.75).collect::<Vec<_>>(), [false, false, true]);
    assert_eq!(folder.matrix("out/stability.csv").column(0).slice(ndarray::s![24..]).sum(), 24.0);
    let far = result["clusters"].as_array().unwrap();
    assert!(
        far.len() == 1 && result["sizes"][far[0]["cluster"].as_u64().unwrap() as usize] == 24,
        "{far:?}"
    );
    assert!(
        (0.7..=1.0)
            .contains(&(result["least_loss"].as_f64().unwrap() / result["loss"].as_f64().unwrap()))
    );
    assert_eq!(folder.matrix("out/rival-labels.csv").nrows(), 48);
    assert_eq!(
        folder.json("verify out/certificate.json data.csv")["claims"]["clusters"]
            .as_array()
            .unwrap()
            .len(),
        1
    );
}

#[test]
fn rings_at_the_corners_of_a_rectangle_are_stable_at_the_known_k() {
    let folder = Folder::new();
    for (width, stable) in [(10.0, vec![4]), (30.0, vec![2, 4])] {
        let point = |(row, j): (usize, usize)| {
            let (angle, corner) = ((row % 8) as f64 * std::f64::consts::TAU / 8.0, row / 8);
            [angle.cos() + width * (corner % 2) as f64, angle.sin() + 10.0 * (corner / 2) as f64][j]
        };
        folder.write("data.csv", csv("x,y", &Matrix::from_shape_fn((32, 2), point)));
        let result = folder.json("certify data.csv -k 2..5 --out out");
        let tried = result["choice_of_k"]["tried"].as_array().unwrap();
        let found: Vec<u64> = tried
            .iter()
            .filter(|one| one["stable"] == true)
            .map(|one| one["k"].as_u64().unwrap())
            .collect();
        assert_eq!((found, &result["k"], &result["optimal"]), (stable, &json!(4), &json!(true)));
    }
}

#[test]
fn removed_rows_keep_their_labels_and_are_paid_for() {
    let folder = blobs(0.3, 0);
    folder.write("data.csv", folder.read("data.csv") + "6,-1,-1\n");
    let result = folder.json("certify data.csv -k 3 --remove-outliers 2% --out out");
    assert_eq!(
        (&result["removed"], &result["kept"]["optimal"], &result["optimal"]),
        (&json!(1), &json!(true), &json!(false))
    );
    // The outlier, and one point for each cluster that might have to be refilled.
    assert_eq!(result["moved"], 3);
    assert_eq!(
        (folder.matrix("out/labels.csv").nrows(), folder.matrix("out/points.csv")[[90, 1]]),
        (91, 1.0)
    );
    folder.run("verify out/certificate.json data.csv");
    assert_eq!(folder.json("certify data.csv -k 3 --remove-inliers 0.5")["removed"], 45);
}

#[test]
fn a_graph_takes_labels_by_node_name() {
    let folder = Folder::new();
    let pairs = ["abcde", "vwxyz"].into_iter().flat_map(|group| {
        group.chars().flat_map(move |a| {
            group.chars().filter(move |&b| a < b).map(move |b| format!("{a},{b}\n"))
        })
    });
    folder.write("edges.csv", format!("source,target\ne,v\n{}", pairs.collect::<String>()));
    let labels =
        "zyxwvedcba".chars().map(|node| format!("{node},{}\n", node < 'f')).collect::<String>();
    folder.write("labels.csv", format!("node,label\n{labels}"));
    for clustering in ["--labels labels.csv", "-k 2 --criterion ncut", "-k 2 --regularize"] {
        let result = folder.json(&format!("certify edges.csv --graph {clustering} --out out"));
        assert!(
            result["optimal"] == true
                && (result["loss"].as_f64().unwrap() - 2.0 / 21.0).abs() < 1e-12
        );
        folder.run("verify out/certificate.json edges.csv --labels labels.csv");
    }
    folder.write("more.csv", format!("node,label\n{labels}q,true\n"));
    folder.refuses("certify edges.csv --graph --labels more.csv", &["more.csv", "'q' is isolated"]);
    for (edge, words) in [("a,c,-1", &["line 3", "weight"][..]), ("c,d,0", &["'c' is isolated"])] {
        folder.write("bad.csv", format!("source,target,weight\na,b,1\n{edge}\n"));
        folder.refuses("certify bad.csv --graph -k 2", words);
    }
}

#[test]
fn bad_clusterings_and_settings_are_named() {
    let folder = blobs(0.6, 0);
    folder.write("short.csv", "label\na\nb\n");
    folder.write("same.csv", format!("label\n{}", "a\n".repeat(90)));
    folder.write("three.csv", format!("x\n{}", "1\n2\n3\n".repeat(5)));
    for (arguments, words) in [
        ("data.csv --labels short.csv", &["short.csv", "2 labels for 90 rows"][..]),
        ("data.csv --labels same.csv", &["same.csv", "at least two"]),
        ("data.csv -k 1", &["number of clusters is 1"]),
        ("data.csv -k 5..3", &["ascending"]),
        ("three.csv -k 4", &["three.csv", "distinct"]),
        ("data.csv -k 3 --slack -1", &["slack is -1"]),
        ("data.csv -k 3 --slack NaN", &["slack is NaN"]),
        ("data.csv -k 3 --remove-outliers 1.5", &["below 1"]),
    ] {
        folder.refuses(&format!("certify {arguments} --out out"), words);
    }
    assert!(!folder.path("out").exists());
}

#[cfg(unix)]
#[test]
fn an_interrupt_gives_a_certificate_that_verifies() {
    let folder = Folder::new();
    let mut x = Seed::new(0).random().normal_matrix(1500, 6) * 1.1;
    (0..1500).for_each(|row| x[[row, row % 3]] += 4.0);
    folder.write("data.csv", csv("a,b,c,d,e,f", &x));
    assert_eq!(
        folder.interrupt(
            "certify data.csv -k 3 --no-refine --tolerance 0 --max-iterations 100000000 --out out"
        ),
        Some(0)
    );
    assert!(folder.read("out/result.json").contains("\"stopped_early\": true"));
    assert_eq!(folder.json("verify out/certificate.json data.csv")["valid"], true);
}
