//! Files that releases wrote. They are never regenerated: every later release must open them.

use std::path::{Path, PathBuf};

use levelset::certify::{CertifyResult, VerifyJob, VerifyResult};
use levelset::disentangle::{AuditResult, DisentangleResult};
use levelset::{StoredModel, TrainedModel};
use serde_json::Value;

use crate::folder::{Folder, matrix};

pub fn sample(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored").join(name)
}

/// Whatever `stored` holds is in `opened` too. A later release may add to it.
pub fn assert_whole(stored: &Path, opened: &impl serde::Serialize) {
    fn holds(opened: &Value, stored: &Value) -> bool {
        match (opened, stored) {
            (Value::Object(opened), Value::Object(stored)) => stored
                .iter()
                .all(|(key, value)| opened.get(key).is_some_and(|own| holds(own, value))),
            (Value::Array(opened), Value::Array(stored)) => {
                opened.len() == stored.len() && opened.iter().zip(stored).all(|(a, b)| holds(a, b))
            }
            _ => opened == stored,
        }
    }
    let file: Value = serde_json::from_slice(&std::fs::read(stored).unwrap()).unwrap();
    assert!(holds(&serde_json::to_value(opened).unwrap(), &file), "{}", stored.display());
}

#[test]
fn version_1_models_and_results_open_whole() {
    for name in ["models", "predictions", "smoothed"] {
        let file = |file: &str| sample(&format!("v1/{name}/{file}"));
        let values = StoredModel::open(file("model.json"))
            .unwrap()
            .eval(matrix(&file("rows.csv")).view(), &levelset::context());
        // Processors round single-precision models differently.
        assert!(
            (values.unwrap() - matrix(&file("expected.csv"))).iter().all(|miss| miss.abs() < 1e-3)
        );
        assert_whole(&file("result.json"), &DisentangleResult::open(file("result.json")).unwrap());
    }
    assert_whole(&sample("v1/audit.json"), &AuditResult::open(sample("v1/audit.json")).unwrap());
}

#[test]
fn a_later_version_asks_for_an_upgrade() {
    let folder = Folder::with_formulas();
    folder.write(
        "model.json",
        r#"{"format": "levelset-model", "format_version": 999, "levelset": "9.0.0", "model": 1}"#,
    );
    folder.refuses(
        "transform model.json data.csv --out new.csv",
        &["model.json", "version 999", "upgrade"],
    );
}

#[test]
fn a_smoothed_factor_survives_one_missing_prediction() {
    let model = StoredModel::open(sample("v1/smoothed/model.json")).unwrap();
    let mut rows = matrix(&sample("v1/smoothed/rows.csv"));
    rows.column_mut(0).fill(f64::NAN);
    let misses = model.eval(rows.view(), &levelset::context()).unwrap()
        - matrix(&sample("v1/smoothed/expected.csv"));
    // The factors have variance 1, and the lost prediction is one of nine.
    assert!(misses.pow2().mean().unwrap() < 0.1, "{misses}");
}

#[test]
fn version_1_certificates_verify_and_their_results_open_whole() {
    for name in ["affine", "sdp", "removed", "clusters"] {
        let file = |file: &str| sample(&format!("v1/certify-{name}/{file}"));
        let verified = VerifyJob::new(file("certificate.json"), file("data.csv"))
            .run(&levelset::context())
            .unwrap();
        let result = CertifyResult::open(file("result.json")).unwrap();
        assert!(verified.valid, "{}", verified.statement);
        assert_eq!(verified.claims.unwrap().clusters.len(), result.claims.clusters.len());
        assert_whole(&file("result.json"), &result);
    }
    assert_whole(&sample("v1/verify.json"), &VerifyResult::open(sample("v1/verify.json")).unwrap());
}
