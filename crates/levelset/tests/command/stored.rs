//! Files that releases wrote. They are never regenerated: every later release must open them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use levelset::certify::{CertifyResult, VerifyJob, VerifyResult};
use levelset::disentangle::{AuditResult, DisentangleResult};
use levelset::io::{Contents, Input};
use levelset::models::Closure;
use levelset::{StoredModel, TrainedModel, TransformJob};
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
fn version_2_models_map_their_rows_and_know_the_last_to_be_far() {
    for name in ["named", "smoothed"] {
        let file = |file: &str| sample(&format!("v2/{name}/{file}"));
        let (model, rows) =
            (StoredModel::open(file("model.json")).unwrap(), matrix(&file("rows.csv")));
        let (values, far_rows) = model.place(rows.view(), &levelset::context()).unwrap();
        assert!((values - matrix(&file("expected.csv"))).iter().all(|miss| miss.abs() < 1e-3));
        assert_eq!(far_rows.unwrap(), [rows.nrows() - 1]);
    }
}

#[test]
fn a_version_2_model_of_classes_a_block_and_embeddings_opens_whole() {
    let (file, cx) = (|file: &str| sample(&format!("v2/kinds/{file}")), levelset::context());
    let (model, rows) = (StoredModel::open(file("model.json")).unwrap(), matrix(&file("rows.csv")));
    let (_, confidence) = model.confidence(rows.view(), &cx).unwrap();
    for (values, expected) in
        [(model.eval(rows.view(), &cx).unwrap(), "expected.csv"), (confidence, "confidence.csv")]
    {
        assert!((values - matrix(&file(expected))).iter().all(|miss| miss.abs() < 1e-3));
    }
    assert!(model.factors().unwrap().class_names("rock").contains(&Some("quartz".into())));
    assert_whole(&file("result.json"), &DisentangleResult::open(file("result.json")).unwrap());
}

/// The one model of `v1/networks` that is code, which its file only names.
fn own_code() -> Arc<Closure> {
    Arc::new(Closure::new(3, 1, |x, y| y[0] = x[1] - x[2]))
}

#[test]
fn a_version_1_model_of_networks_and_code_opens_with_that_code() {
    let (path, cx) = (sample("v1/networks/model.json"), levelset::context());
    let rows = matrix(&sample("v1/models/rows.csv"));
    let with_code = Input::from(&path).with_companion("own", Contents::Model(own_code()));
    let values = StoredModel::open(with_code).unwrap().eval(rows.view(), &cx);
    let misses = values.unwrap() - matrix(&sample("v1/networks/expected.csv"));
    assert!(misses.iter().all(|miss| miss.abs() < 1e-8));
    assert!(StoredModel::open(&path).unwrap().eval(rows.view(), &cx).is_err());
}

#[test]
fn version_1_models_of_distances_and_angles_place_frames_as_they_did() {
    let folder = Folder::new();
    for features in ["distances", "angles"] {
        let file = |name: &str| sample(&format!("v1/trajectory/{features}/{name}"));
        TransformJob::new(file("model.json"), file("../frames.xyz"), folder.path("placed.csv"))
            .run(&levelset::context())
            .unwrap();
        let misses = folder.matrix("placed.csv") - matrix(&file("expected.csv"));
        assert!(misses.iter().all(|miss| miss.abs() < 1e-6), "{features}");
    }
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
fn version_2_certificates_verify_with_each_kind_of_proof() {
    for name in ["separation", "triangles", "overlap", "boxes", "merged", "eigengap"] {
        let file = |file: &str| sample(&format!("v2/certify-{name}/{file}"));
        let text = std::fs::read_to_string(file("certificate.json")).unwrap();
        let verified = VerifyJob::new(file("certificate.json"), file("data.csv"))
            .run(&levelset::context())
            .unwrap();
        assert!(
            text.contains(&format!("\"{name}\"")) && verified.epsilon.is_some(),
            "{}",
            verified.statement
        );
    }
    assert_whole(
        &sample("v2/certify-boxes/result.json"),
        &CertifyResult::open(sample("v2/certify-boxes/result.json")).unwrap(),
    );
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
