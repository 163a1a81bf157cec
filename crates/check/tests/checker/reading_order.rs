//! `docs/checker.md` against the crate's files.

use std::fs;
use std::path::{Path, PathBuf};

const PAGE: &str = include_str!("../../../../docs/checker.md");
/// The length of the path for a dense witness must stay below this, so that one person can audit it.
const DENSE_LINES: usize = 1500;

fn source() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

/// The files that start the rows of the tables in `text`.
fn listed(text: &str) -> Vec<PathBuf> {
    let file = |line: &str| {
        let (name, _) = line.strip_prefix("| `")?.split_once("` |")?;
        Some(source().join(name))
    };
    text.lines().filter_map(file).collect()
}

/// The text from `heading` to the next heading.
fn section(heading: &str) -> &'static str {
    let (_, rest) = PAGE.split_once(heading).expect("the page has this heading");
    rest.split_once("\n#").map_or(rest, |(section, _)| section)
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files = paths.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] });
    files.filter(|file| file.extension().is_some_and(|extension| extension == "rs")).collect()
}

#[test]
fn every_source_file_is_listed_once() {
    let (files, listed) = (files_under(&source()), listed(PAGE));
    for file in &files {
        let rows = listed.iter().filter(|&row| row == file).count();
        assert_eq!(rows, 1, "docs/checker.md needs one row for {}", file.display());
    }
    assert_eq!(listed.len(), files.len(), "docs/checker.md lists a file that does not exist");
}

#[test]
fn the_path_for_a_dense_witness_is_short_enough_to_audit() {
    let path = listed(section("## A dense K-means witness"));
    for needed in ["rounding.rs", "certificate/dense.rs", "certificate/stored.rs"] {
        assert!(path.contains(&source().join(needed)), "the path lacks {needed}");
    }
    let lines: usize =
        path.iter().map(|file| fs::read_to_string(file).unwrap().lines().count()).sum();
    assert!(lines < DENSE_LINES, "the path has {lines} lines; move out what other witnesses need");
}

#[test]
fn the_untrusted_files_are_those_named_propose_and_say_so() {
    let untrusted = listed(section("## Untrusted"));
    for file in files_under(&source()) {
        let proposes = file.ends_with("propose.rs");
        let says_so = fs::read_to_string(&file).unwrap().starts_with("//! Untrusted");
        assert_eq!([untrusted.contains(&file), says_so], [proposes; 2], "{}", file.display());
    }
}

#[test]
fn the_checker_depends_on_no_crate_of_the_workspace_but_core() {
    let (manifest, _) = include_str!("../../Cargo.toml").split_once("[dev-dependencies]").unwrap();
    let crates: Vec<&str> = manifest.lines().filter(|line| line.starts_with("levelset")).collect();
    assert_eq!(crates, ["levelset-core.workspace = true"]);
}
