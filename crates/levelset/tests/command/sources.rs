//! The crates below the jobs do not know whether their caller typed a flag or a keyword, so their
//! messages name an option as a `Setting`.

use std::fs;
use std::path::{Path, PathBuf};

const METHOD_CRATES: [&str; 11] = [
    "check",
    "cluster",
    "disentangle",
    "explain",
    "flow",
    "graph",
    "io",
    "manifold",
    "models",
    "optim",
    "validate",
];

fn rust_files(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files = paths.flat_map(|path| if path.is_dir() { rust_files(&path) } else { vec![path] });
    files.filter(|path| path.extension().is_some_and(|end| end == "rs")).collect()
}

/// The string literals of Rust `code`, as they are written, without those in line comments.
fn literals(mut code: &str) -> Vec<&str> {
    let mut found = Vec::new();
    while let Some(first) = code.chars().next() {
        let after_hashes = code.strip_prefix('r').map(|rest| rest.trim_start_matches('#'));
        let length = if code.starts_with("//") {
            code.find('\n').unwrap_or(code.len())
        } else if let Some(quote) =
            ["'\"'", "'\\\"'"].into_iter().find(|&quote| code.starts_with(quote))
        {
            quote.len()
        } else if let Some(raw) = after_hashes.and_then(|rest| rest.strip_prefix('"')) {
            let opening = code.len() - raw.len();
            let closing = format!("\"{}", "#".repeat(opening - 2));
            let end = raw.find(&closing).unwrap();
            found.push(&raw[..end]);
            opening + end + closing.len()
        } else if let Some(text) = code.strip_prefix('"') {
            let mut is_escaped = false;
            let end = text.find(|letter| {
                let closes = letter == '"' && !is_escaped;
                is_escaped = letter == '\\' && !is_escaped;
                closes
            });
            found.push(&text[..end.unwrap()]);
            end.unwrap() + 2
        } else {
            first.len_utf8()
        };
        code = &code[length..];
    }
    found
}

/// The literals of `code` that name a flag, or build one. Its unit tests may expect one in a message.
fn flags(code: &str) -> Vec<&str> {
    let before_tests = code.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let starts_name = |rest: &str| rest.starts_with(|c: char| c.is_ascii_lowercase() || c == '{');
    let mut found = literals(before_tests);
    found.retain(|text| text.split("--").skip(1).any(starts_name));
    found
}

#[test]
fn the_scan_finds_flags_in_literals_and_nowhere_else() {
    let code = r##"
        // "--comment"
        let quotes = ['"', '\"']; a --b;
        say("see http://x, \"raise\" \
             --radius", r#"a "--raw" one\"#, "-- \\", "--{name}");
    "##;
    let found = flags(code);
    assert!(found[0].starts_with("see") && found[0].ends_with("--radius"), "{found:?}");
    assert_eq!(found[1..], [r#"a "--raw" one\"#, "--{name}"]);
}

#[test]
fn no_literal_in_a_method_crate_names_a_flag() {
    let crates = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let mut faults = Vec::new();
    for path in METHOD_CRATES.iter().flat_map(|name| rust_files(&crates.join(name).join("src"))) {
        let code = fs::read_to_string(&path).unwrap();
        faults.extend(flags(&code).iter().map(|text| format!("{}: {text}", path.display())));
    }
    assert!(faults.is_empty(), "name these options with a Setting:\n{}", faults.join("\n"));
}
