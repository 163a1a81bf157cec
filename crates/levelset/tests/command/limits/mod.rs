//! The limits of `docs/limits.md`, each tried in a process whose memory and CPU time are capped. Only
//! Linux enforces the cap on memory.

mod files;
mod jobs;
mod models;

use std::process::Command;

use crate::folder::Folder;

/// 512 MiB of address space, in KiB, and 20 seconds. What is refused would need far more of one.
const CAPS: &str = "ulimit -v 524288 && ulimit -t 20";

/// The exit status, which is `None` after a signal, and standard error.
fn capped(folder: &Folder, arguments: &str) -> (Option<i32>, String) {
    let threads = if arguments.contains("--threads") { "" } else { "--threads 1" };
    let output = Command::new("sh")
        .args(["-c", &format!("{CAPS} && exec \"$0\" {arguments} {threads} --quiet")])
        .arg(env!("CARGO_BIN_EXE_levelset"))
        .current_dir(folder.path(""))
        .output()
        .unwrap();
    (output.status.code(), String::from_utf8(output.stderr).unwrap())
}

/// Each command must end with status 2 and one error, which holds its words.
fn assert_refused(folder: &Folder, cases: &[(&str, &str)]) {
    let fault = |&(arguments, words): &(&str, &str)| {
        let (status, stderr) = capped(folder, arguments);
        let is_refused = status == Some(2) && stderr.starts_with("error") && stderr.contains(words);
        (!is_refused).then(|| format!("{arguments}: {status:?}, without {words:?}: {stderr:.400}"))
    };
    let faults: Vec<String> = cases.iter().filter_map(fault).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
