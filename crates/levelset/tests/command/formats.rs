//! Every stored format has a sample of each version, which opens, and refuses a later version.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use levelset::certify::{CertifyResult, NetworkResult, PopulationResult, VerifyJob, VerifyResult};
use levelset::disentangle::{AuditResult, DisentangleResult};
use levelset::edit::{EraseResult, TraverseResult};
use levelset::embed::{DistortionResult, EmbedResult};
use levelset::explain::ExplainResult;
use levelset::flow::FlowResult;
use levelset::mixture::MixtureResult;
use levelset::{BenchResult, Result, StoredModel};
use serde_json::Value;

use crate::folder::Folder;
use crate::stored::{assert_whole, sample};

fn files_beneath(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let beneath = |path: PathBuf| match path.is_dir() {
        true => files_beneath(&path, extension),
        false => {
            Vec::from_iter(path.extension().is_some_and(|own| own == extension).then_some(path))
        }
    };
    paths.flat_map(beneath).collect()
}

/// Each sample with its contents.
fn samples() -> Vec<(PathBuf, Value)> {
    let read = |path: PathBuf| {
        let file = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
        (path, file)
    };
    files_beneath(&sample(""), "json").into_iter().map(read).collect()
}

/// Each format's name and its latest version, as the source declares them.
fn declared() -> Vec<(String, u64)> {
    let mut formats = Vec::new();
    for path in files_beneath(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../jobs/src"), "rs") {
        for rest in std::fs::read_to_string(path).unwrap().split("= Format {").skip(1) {
            let field = |name: &str| {
                let value = rest.split_once(name).unwrap().1.split_once(',').unwrap().0;
                value.trim_matches([' ', '"']).to_owned()
            };
            formats.push((field("name:"), field("version:").parse().unwrap()));
        }
    }
    // Only Python writes and reads this one, and its tests have the sample.
    formats.retain(|(name, _)| name != "levelset-partitioned-result");
    formats
}

/// Opens a file as its `format` is opened. A result must lose nothing, and a certificate must hold.
fn open(format: &str, path: &Path) -> Result<()> {
    macro_rules! whole {
        ($result:ty) => {
            <$result>::open(path).map(|result| assert_whole(path, &result))
        };
    }
    match format.strip_prefix("levelset-").unwrap() {
        "model" | "embedding-model" => StoredModel::open(path).map(drop),
        "certificate"
        | "network-certificate"
        | "population-certificate"
        | "partitioned-certificate" => {
            let beside = ["data.csv", "frames.xyz", "../edges.csv", "../points.csv"];
            let verify =
                |data| VerifyJob::new(path, path.with_file_name(data)).run(&levelset::context());
            let results = beside.map(verify);
            if results.iter().flatten().any(|result| result.valid) {
                return Ok(());
            }
            let [first, ..] = results;
            first.map(|result| panic!("{}", result.statement))
        }
        "audit-result" => whole!(AuditResult),
        "bench-result" => whole!(BenchResult),
        "certify-result" => whole!(CertifyResult),
        "disentangle-result" => whole!(DisentangleResult),
        "distortion-result" => whole!(DistortionResult),
        "embed-result" => whole!(EmbedResult),
        "erase-result" => whole!(EraseResult),
        "traverse-result" => whole!(TraverseResult),
        "explain-result" => whole!(ExplainResult),
        "flow-result" => whole!(FlowResult),
        "mixture-result" => whole!(MixtureResult),
        "network-result" => whole!(NetworkResult),
        "population-result" => whole!(PopulationResult),
        "verify-result" => whole!(VerifyResult),
        other => panic!("add a way to open {other}"),
    }
}

#[test]
fn every_version_of_every_format_has_a_sample_that_opens() {
    let mut opened = BTreeSet::new();
    for (path, file) in samples() {
        let format = file["format"].as_str().unwrap();
        open(format, &path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
        opened.insert((format.to_owned(), file["format_version"].as_u64().unwrap()));
    }
    let versions = |(name, latest): (String, u64)| (1..=latest).map(move |v| (name.clone(), v));
    assert_eq!(opened, declared().into_iter().flat_map(versions).collect());
}

#[test]
fn every_format_refuses_a_later_version_and_asks_for_an_upgrade() {
    let (folder, formats) = (Folder::new(), declared());
    assert!(!formats.is_empty());
    for (format, latest) in formats {
        let later = serde_json::json!({"format": format, "format_version": latest + 1, "levelset": "9.0.0"});
        folder.write("later.json", later.to_string());
        let message = open(&format, &folder.path("later.json")).unwrap_err().to_string();
        let words = ["later.json", &format!("version {}", latest + 1), "9.0.0", "upgrade"];
        assert!(words.iter().all(|word| message.contains(word)), "{format}: {message}");
    }
}
