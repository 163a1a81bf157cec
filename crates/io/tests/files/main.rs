//! The readers and the writer, on files.

mod arrays;
mod clusterings;
mod damage;
mod formats;
mod forms;
mod graphs;
mod inputs;
mod marks;
mod output;
mod parquet;
mod real_data;
mod refusals;
mod sparse;
mod tables;
mod trajectories;

use std::io::Write;
use std::path::{Path, PathBuf};

use levelset_core::{Context, Result};
use levelset_io::{Dataset, ReadOptions, read_dataset};

fn context() -> Context {
    Context::new(std::sync::Arc::new(levelset_linalg::Faer))
}

fn with_file<T>(name: &str, bytes: impl AsRef<[u8]>, read: impl FnOnce(&Path) -> T) -> T {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    std::fs::write(&path, bytes).unwrap();
    read(&path)
}

fn read_with(bytes: impl AsRef<[u8]>, options: &ReadOptions) -> Result<Dataset> {
    with_file("data.csv", bytes, |path| read_dataset(path, options, &context()))
}

fn read(bytes: impl AsRef<[u8]>) -> Result<Dataset> {
    read_with(bytes, &ReadOptions::default())
}

fn missing_allowed() -> ReadOptions {
    ReadOptions::default().with_missing_allowed(true)
}

fn strings(texts: &[&str]) -> Vec<String> {
    texts.iter().map(|&text| text.to_owned()).collect()
}

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/files/data").join(name)
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T>, cause: &str) {
    let message = result.expect_err(cause).to_string();
    assert!(message.contains(cause), "expected {cause:?} in: {message}");
}
