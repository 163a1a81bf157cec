//! Unknown and wrong cells, no table, and factors that are classes or blocks.

use serde_json::{Value, json};

use crate::folder::{Folder, csv};

fn each(result: &Value, key: &str) -> Value {
    result["factors"].as_array().unwrap().iter().map(|factor| factor[key].clone()).collect()
}

#[test]
fn the_pebbles_come_back_as_named_classes_a_place_and_a_size() {
    let folder = Folder::new();
    folder.run("example pebbles --out .");
    let labels = folder.read("labels.csv");
    let (most, last) = labels.trim_end().rsplit_once('\n').unwrap();
    folder.write("labels.csv", format!("{most}\n{}\n", last.to_uppercase()));
    let result = folder.json(
        "disentangle data.csv --depends depends.csv --block place=2 --truth truth.csv --calibrate labels.csv --out result",
    );
    assert_eq!(each(&result, "kind"), json!(["classes", "block", "line"]));
    assert_eq!(each(&result, "trusted"), json!([true, true, true]));
    let scores = &result["truth"]["by_factor"];
    assert!(scores[0]["accuracy"].as_f64() > Some(0.99) && scores[1]["r2"].as_f64() > Some(0.97));
    assert_eq!(result["factors"][0]["calibration"]["error"], 0.0);
    assert!(!result["notes"].to_string().contains("identifiers"));

    // Four models are of the rock and the size, five of the rock and the place, and five of the place and the size.
    let table = folder.read("result/table.csv");
    let rows = Vec::from_iter(table.lines().skip(1).map(|line| line.split_once(',').unwrap().1));
    assert_eq!(rows, [&["1,0,1"; 4][..], &["1,1,0"; 5], &["0,1,1"; 5]].concat());
    let (truth, factors) = (folder.read("truth.csv"), folder.matrix("result/factors.csv"));
    for (line, row) in truth.lines().skip(1).zip(factors.rows()).take(200) {
        let cells = Vec::from_iter(line.split(','));
        assert_eq!(result["factors"][0]["classes"][row[0] as usize]["name"], cells[0]);
        assert!(
            (1..4).all(|j| (cells[j].parse::<f64>().unwrap() - row[j]).abs() < 0.35),
            "{line} {row}"
        );
    }
    assert!(folder.read("result/report.html").contains("filled in"));

    folder.run("transform result/model.json data.csv --out new.csv --confidence-out sure.csv");
    assert_eq!(folder.read("new.csv"), folder.read("result/factors.csv"));
    assert_eq!(folder.read("sure.csv"), folder.read("result/confidence.csv"));
    folder.refuses(
        "transform mass.onnx data.csv --out new.csv --confidence-out sure.csv",
        &["only classes"],
    );
    folder.refuses("disentangle data.csv --depends depends.csv --block place", &["place=2"]);
    folder.refuses(
        "disentangle data.csv --depends depends.csv --block plaice=2",
        &["plaice", "place"],
    );
    assert!(folder.run("audit depends.csv --block place=2").contains("10 unknown cells"));
}

/// Four smooth outputs for each pair of a, b and c, called ab0, ab1 and so on, and their table.
fn with_predictions() -> (Folder, String) {
    let (folder, mut random) = (Folder::new(), levelset::Seed::new(1).random());
    let (z, noise) = (random.normal_matrix(700, 3), random.normal_matrix(700, 12));
    let (pairs, slopes) = (
        [("ab", 0, 1, "1,1,0"), ("ac", 0, 2, "1,0,1"), ("bc", 1, 2, "0,1,1")],
        [0.4, -0.6, 1.7, -2.1],
    );
    let outputs = levelset::Matrix::from_shape_fn((700, 12), |(row, i)| {
        let (u, v) = (z[[row, pairs[i / 4].1]], z[[row, pairs[i / 4].2]]);
        u + slopes[i % 4] * v
            + 0.6 * (u - (i % 3) as f64 * v + 0.1 * i as f64).tanh()
            + 0.05 * noise[[row, i]]
    });
    let names = Vec::from_iter((0..12).map(|i| format!("{}{}", pairs[i / 4].0, i % 4)));
    folder.write("outputs.csv", csv(&names.join(","), &outputs));
    let rows = names.iter().enumerate().map(|(i, name)| format!("{name},{}\n", pairs[i / 4].3));
    (folder, format!("model,a,b,c\n{}", String::from_iter(rows)))
}

#[test]
fn the_first_line_names_a_corrected_cell() {
    let (folder, table) = with_predictions();
    folder.write("wrong.csv", table.replace("ac2,1,0,1", "ac2,1,0,0"));
    let first_line = |more: &str| {
        let said = folder
            .run(&format!("disentangle --predictions outputs.csv --depends wrong.csv {more}"));
        said.lines().next().unwrap().to_owned()
    };
    let corrected = first_line("--out result");
    assert!(
        corrected.starts_with("Trusted: 3 of 3")
            && corrected.ends_with("corrected: ac2 depends on c.")
    );
    assert_eq!(folder.read("result/table.csv"), table);
    let held = first_line("--hold-table");
    assert!(
        !held.starts_with("Trusted: 3") && held.ends_with("contradict your row for ac2."),
        "{held}"
    );
}

#[test]
fn predictions_alone_give_a_table_that_can_be_passed_again() {
    let (folder, table) = with_predictions();
    let said = folder.run("disentangle --predictions outputs.csv --out result");
    assert!(said.starts_with("Trusted: 3 of 3") && said.contains("learned"), "{said}");
    assert_eq!(folder.read("result/table.csv"), table.replace("a,b,c", "factor0,factor1,factor2"));
    let again = folder.json("disentangle --predictions outputs.csv --depends result/table.csv");
    assert_eq!(each(&again, "trusted"), json!([true, true, true]));
}

#[test]
#[ignore = "reads ../shared"]
fn measured_data_keeps_its_table_and_does_without_a_third_of_it() {
    let folder = Folder::new();
    for case in ["public/body", "public/body-hard", "disentangle/wind-direction"] {
        let result = folder.json(&format!(
            "disentangle {{shared}}/{case}/data.csv --depends {{shared}}/{case}/depends.csv"
        ));
        assert!(result["table"]["corrected"] == json!([]) && result["repair"].is_null(), "{case}");
    }
    let body = format!("{}/../../../shared/data/public/body", env!("CARGO_MANIFEST_DIR"));
    let table = std::fs::read_to_string(format!("{body}/depends.csv")).unwrap();
    let rows = table.lines().skip(1).enumerate().map(|(i, line)| {
        let mut cells = Vec::from_iter(line.split(','));
        cells[1 + i % 3] = "?";
        format!("{body}/{}\n", cells.join(","))
    });
    folder.write("some.csv", format!("model,stature,weight,waist\n{}", String::from_iter(rows)));
    let result = folder.json(&format!(
        "disentangle {body}/data.csv --depends some.csv --truth {body}/factors.csv"
    ));
    assert!((0..3).all(|j| result["truth"]["r2"][j][j].as_f64() > Some(0.95)));
}
