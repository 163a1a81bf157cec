//! The clusterings in `../shared`, against the bounds and the rivals recorded beside them.

use serde_json::Value;

use crate::folder::Folder;
use crate::real_data::shared_json;

fn certified(data: &str, options: &str) -> Value {
    let folder = Folder::new();
    let result = folder.json(&format!("certify {{shared}}/{data} {options} --out out"));
    let verified = folder.json(&format!("verify out/certificate.json {{shared}}/{data}"));
    assert_eq!(
        (&verified["valid"], &verified["epsilon"]),
        (&true.into(), &result["epsilon"]),
        "{data}"
    );
    result
}

#[test]
#[ignore = "reads ../shared"]
fn every_case_is_as_tight_as_its_reference_and_admits_its_witness() {
    for (name, case) in shared_json("certify/reference.json")["cases"].as_object().unwrap() {
        let (data, graph) =
            if case["kind"] == "ncut" { ("edges.csv", " --graph") } else { ("csv", "") };
        let result = certified(
            &format!("certify/{name}.{data}"),
            &format!("--labels {{shared}}/certify/{name}.labels.csv{graph}"),
        );
        let number = |value: &Value| value.as_f64().unwrap_or(f64::INFINITY);
        let of_tier = |tier: &Value| {
            number(&tier["eps_sharp"]).min(number(&tier["refined_moves"]) / number(&case["n"]))
        };
        let reference =
            case["tiers"].as_object().unwrap().values().map(of_tier).fold(f64::INFINITY, f64::min);
        // The reference has six decimals.
        assert!(number(&result["epsilon"]) <= reference + 5e-7, "{name}: {}", result["epsilon"]);
        assert!(
            number(&result["epsilon"]) >= case["witness"]["distance"].as_f64().unwrap_or(0.0),
            "{name}"
        );
        assert!(
            (number(&result["loss"]) - number(&case["loss"])).abs() <= 1e-9 * number(&case["loss"]),
            "{name}"
        );
    }
}

#[test]
#[ignore = "reads ../shared"]
fn measured_data_gets_the_known_guarantees() {
    assert_eq!(
        certified("public/aspirin_k2.csv", "--labels {shared}/public/aspirin_k2.labels.csv")["optimal"],
        true
    );
    assert_eq!(certified("public/fermentation_spectra.csv", "-k 2")["optimal"], true);
    let football = certified("public/football_edges.csv", "--graph -k 12");
    assert!(football["epsilon"].as_f64().unwrap() < 0.2, "{}", football["epsilon"]);
}

#[test]
#[ignore = "reads ../shared"]
fn measured_clusterings_are_proved_optimal_and_bounded_near_their_rivals() {
    let run = |name: &str, more: &str| {
        let labels = format!("--labels {{shared}}/public/clusterings/{name}.labels.csv {more}");
        certified(&format!("public/clusterings/{name}.csv"), labels.trim())
    };
    for name in ["iris", "wine", "ecoli", "wdbc", "rice"] {
        assert_eq!(run(name, "")["optimal"], true, "{name}");
    }
    for (name, rival) in [("iris", 5), ("wine", 12), ("wdbc", 35)] {
        let moved = run(name, "--slack 1%")["moved"].as_u64().unwrap();
        assert!((rival..=3 * rival / 2).contains(&moved), "{name}: {moved}");
    }
    let tissue = run("tissue", "--slack 1%");
    assert!(
        tissue["gap"].as_f64() > Some(1.0) && (15..60).contains(&tissue["moved"].as_u64().unwrap())
    );
    assert!(tissue["clusters"].as_array().unwrap().len() >= 3);
    let drifters = certified("public/drifters.csv", "-k 2 --columns lon,lat");
    assert_eq!(drifters["optimal"], true);
}
