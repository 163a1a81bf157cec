//! The cases in `../shared`, against the scores recorded beside them.

use serde_json::Value;

use crate::folder::Folder;

pub fn shared_json(path: &str) -> Value {
    let path = format!("{}/../../../shared/data/{path}", env!("CARGO_MANIFEST_DIR"));
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

fn run(case: &str, data: &str, table: &str) -> Value {
    let at = format!("{{shared}}/{case}");
    Folder::new().json(&format!(
        "disentangle {at}/{data} --depends {at}/{table} --truth {at}/factors.csv --steps 300"
    ))
}

fn r2(result: &Value, j: usize) -> f64 {
    result["truth"]["r2"][j][j].as_f64().unwrap()
}

#[test]
#[ignore = "reads ../shared"]
fn identifiable_factors_match_the_reference_and_the_rest_are_flagged() {
    let plain = ["boxes-trees", "non-identifiable", "rectangles", "relu-nets", "relu-nets-split"]
        .map(|case| (case, "data.csv"));
    let cases = plain.into_iter().chain([("digits", "data.npy"), ("sprites", "data.npy")]);
    let fixed = ("non-identifiable", "data.csv", "depends-fixed.csv", "results_with_depends_fixed");
    for (case, data, table, key) in
        cases.map(|(case, data)| (case, data, "depends.csv", "results")).chain([fixed])
    {
        let (result, reference) = (
            run(&format!("disentangle/{case}"), data, table),
            shared_json(&format!("disentangle/{case}/case.json")),
        );
        for (j, factor) in result["factors"].as_array().unwrap().iter().enumerate() {
            let expected = &reference[key][factor["name"].as_str().unwrap()];
            // These have only two models for some pair of factors, or one for a factor alone.
            let thin = ["boxes-trees", "digits", "sprites", "rectangles"].contains(&case);
            let tested = expected["identifiable"] == true && !thin;
            assert_eq!(factor["identifiable"], expected["identifiable"]);
            assert!(factor["tested"] == tested && factor["trusted"] == tested, "{case} {j}");
            assert_eq!(factor["confounded_with"], expected["confounded_with"]);
            // The reference held out other rows, which alone moves R² by up to 0.006.
            assert!(
                factor["identifiable"] == false
                    || r2(&result, j) >= expected["joint"]["r2"][j].as_f64().unwrap() - 0.01,
                "{case} {j}"
            );
        }
    }
}

#[test]
#[ignore = "reads ../shared"]
fn measured_bodies_and_winds_are_recovered() {
    for (case, least) in [
        ("public/body", [0.96, 0.99, 0.97]),
        ("public/body-hard", [0.9, 0.98, 0.87]),
        ("disentangle/wind-direction", [0.79, 0.745, 0.985]),
    ] {
        let result = run(case, "data.csv", "depends.csv");
        for (j, least) in least.into_iter().enumerate() {
            assert!(
                r2(&result, j) >= least && result["factors"][j]["trusted"] == true,
                "{case} {j}: {}",
                r2(&result, j)
            );
        }
    }
}

#[test]
#[ignore = "reads ../shared"]
fn trees_refuse_the_methods_that_need_gradients() {
    let (folder, at) = (Folder::new(), "{shared}/disentangle/boxes-trees");
    let words = ["floor_area.onnx", "TreeEnsembleRegressor"];
    folder.refuses(
        &format!("disentangle {at}/data.csv --depends {at}/depends.csv --method paper"),
        &words,
    );
    folder.refuses(
        &format!("transform {at}/floor_area.onnx {at}/data.csv --out y.csv --jacobian j.npy"),
        &words,
    );
    assert!(!folder.path("y.csv").exists());
}
