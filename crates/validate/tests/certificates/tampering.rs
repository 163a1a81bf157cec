//! No edit of a certificate makes it prove more than is true.

use levelset_cluster::KMeans;
use levelset_core::{Error, Partition, Seed};
use levelset_validate::certificate::{Certificate, Certifier, Claims, SumOfSquares, Tier};
use serde_json::{Value, json};

use crate::{blobs, context};

/// The optimum with two labels changed, so that the true ε is at least two points.
fn beaten(tier: Tier) -> (SumOfSquares, Value) {
    let x = blobs(60, 3, 0.8, 5);
    let mut labels = KMeans::new(3).fit(x.view(), &context()).unwrap().partition.labels().to_vec();
    labels[..2].iter_mut().for_each(|label| *label = (*label + 1) % 3);
    let problem = SumOfSquares::new(x).unwrap();
    let found = Certifier::default()
        .with_max_tier(tier)
        .certify(&problem, &Partition::new(labels).unwrap(), &context())
        .unwrap();
    assert!(found.certificate.claims().bound.moved >= Some(2));
    (problem, serde_json::to_value(&found.certificate).unwrap())
}

fn verified(problem: &SumOfSquares, json: Value) -> Option<Claims> {
    match serde_json::from_value::<Certificate>(json).ok()?.verify(problem, &context()) {
        Err(Error::Rejected(_)) => None,
        claims => Some(claims.unwrap()),
    }
}

pub fn numbers(json: &Value, path: String, found: &mut Vec<String>) {
    match json {
        Value::Object(fields) => {
            fields.iter().for_each(|(key, value)| numbers(value, format!("{path}/{key}"), found))
        }
        Value::Array(items) => items
            .iter()
            .enumerate()
            .for_each(|(i, value)| numbers(value, format!("{path}/{i}"), found)),
        Value::Number(_) => found.push(path),
        _ => {}
    }
}

#[test]
fn bolder_claims_and_other_data_are_rejected() {
    for tier in [Tier::Affine, Tier::Sdp] {
        let (problem, json) = beaten(tier);
        assert!(verified(&problem, json.clone()).is_some());
        let edits = [
            ("/epsilon", json!(0.01)),
            ("/optimal", json!(true)),
            ("/moved", json!(1)),
            ("/gap", json!(1e-3)),
            ("/gap", json!(-1.0)),
            ("/loss", json!(1.0)),
            ("/least_loss", json!(1e3)),
            ("/clusters", json!([{"cluster": 0, "jaccard": 1.0, "retained": 1.0}])),
            ("/slack", json!(50.0)),
            ("/slack", json!(-50.0)),
            ("/labels/7", json!(9)),
            ("/removed", json!([1, 0])),
            ("/witnesses", json!([])),
            ("/witnesses/0/v", json!(-1.0)),
        ];
        for (path, value) in edits {
            let mut edited = json.clone();
            *edited.pointer_mut(path).unwrap() = value;
            assert!(verified(&problem, edited).is_none(), "{path}");
        }
        let mut x = blobs(60, 3, 0.8, 5);
        x[[59, 4]] = x[[59, 4]].next_up();
        assert!(verified(&SumOfSquares::new(x).unwrap(), json).is_none());
    }
}

#[test]
fn no_witness_proves_more_than_is_true() {
    let mut random = Seed::new(0).random();
    for tier in [Tier::Affine, Tier::Sdp] {
        let (problem, mut json) = beaten(tier);
        // With nothing claimed, verifying reports all that the witnesses prove.
        ["epsilon", "moved", "gap", "published_epsilon"]
            .into_iter()
            .for_each(|claim| json[claim] = Value::Null);
        let mut paths = Vec::new();
        numbers(&json["witnesses"], "/witnesses".into(), &mut paths);
        let mut accepted = 0;
        for _ in 0..1500 {
            let mut edited = json.clone();
            for _ in 0..1 + random.index(3) {
                // Scalars are few, and matter most.
                let reach = if random.index(2) == 0 { 3 } else { paths.len() };
                let number = edited.pointer_mut(&paths[random.index(reach)]).unwrap();
                let factor = [0.0, -1.0, 0.999, 1.001, 2.0, 1e9, 1e17, 1e150, 1e300, 1e-300]
                    [random.index(10)];
                *number = number
                    .as_u64()
                    .map_or(json!(number.as_f64().unwrap_or(1.0) * factor), |whole| {
                        json!(whole + random.index(2) as u64)
                    });
            }
            if let Some(claims) = verified(&problem, edited) {
                accepted += 1;
                assert!(claims.bound.moved.is_none_or(|moved| moved >= 2) && !claims.bound.optimal);
            }
        }
        assert!(accepted > 20, "only {accepted} edits reached the bound");
    }
}

#[test]
fn a_negative_or_undefined_entry_of_b_is_rejected() {
    let (problem, json) = beaten(Tier::Sdp);
    let b = json["witnesses"][0]["form"]["dense"]["b"].as_str().unwrap();
    // The first three entries as −1, 0, 0 and as NaN, 0, 0.
    for start in ["AACAvwAAAAAAAAAA", "AADAfwAAAAAAAAAA"] {
        let mut edited = json.clone();
        edited["witnesses"][0]["form"]["dense"]["b"] = json!(format!("{start}{}", &b[16..]));
        assert!(verified(&problem, edited).is_none());
    }
}
