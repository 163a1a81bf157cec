//! Each fault on each command that writes. `docs/output.md` gives the rules.

use std::collections::BTreeMap;
use std::fs::{self, File, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, Output, Stdio};

use rayon::prelude::*;

use crate::cases::{Cases, Files, REPORTING};

const LEVELSET: &str = env!("CARGO_BIN_EXE_levelset");

/// A command that writes to `out`, with what it writes there and an earlier result that differs in every file.
struct Trial {
    cases: Cases,
    case: String,
    new: Files,
    old: Files,
}

fn trials() -> impl ParallelIterator<Item = Trial> {
    let others = ["verify made/certificate.json @points", "example swiss-roll"];
    // A mixture of six rows collapses, which spares each run the bound.
    let quick = REPORTING.map(|case| case.replace("mixture @points -k 3", "mixture @depends -k 2"));
    let all = quick.iter().map(String::as_str).chain(others);
    let folders = all.map(|case| format!("{case} --out out"));
    let transform = "transform made/model.json @sheet --out out/y.csv --jacobian out/j.npy";
    Vec::from_iter(folders.chain([transform.to_owned()])).into_par_iter().map(Trial::new)
}

/// `bench` takes seconds and writes one file as `verify` does, so it joins only the tests of refusals.
fn with_bench() -> impl ParallelIterator<Item = Trial> {
    let old = Files::from([("result.json".into(), "{}".into())]);
    let (cases, case) = (Cases::new(120), "bench --out out".into());
    fs::create_dir(cases.folder.path("out")).unwrap();
    trials().chain([Trial { cases, case, new: old.clone(), old }])
}

impl Trial {
    fn new(case: String) -> Self {
        let (cases, case) = (Cases::new(120), case + " --threads 1 --quiet");
        match case.split(' ').next() {
            Some("verify") => drop(cases.run("certify @points -k 3 --out made")),
            Some("transform") => drop(cases.run("embed @sheet --no-report --out made")),
            _ => {}
        }
        cases.run(&case);
        let new = cases.files("out");
        let mut old: Files =
            new.iter().map(|(name, bytes)| (name.clone(), [bytes, &b"\n"[..]].concat())).collect();
        if let Some(result) = old.remove("result.json") {
            // The earlier result also has a file that the new one lacks.
            let mut result: serde_json::Value = serde_json::from_slice(&result).unwrap();
            result["files"] = new.keys().map(String::as_str).chain(["extra.csv"]).collect();
            old.insert("extra.csv".into(), "x\n1\n".into());
            // It is written as a run would, so that it has its digests.
            let (mut output, folder) = (levelset_io::Output::new(&[]), cases.folder.path("old"));
            for (name, bytes) in &old {
                output.text(&folder.join(name), str::from_utf8(bytes).unwrap()).unwrap();
            }
            output.json(&folder.join("result.json"), &result).unwrap();
            output.commit().unwrap();
            old = cases.files("old");
        } else if case.starts_with("example") {
            // It replaces nothing.
            old.clear();
        }
        Self { cases, case, new, old }
    }

    /// Puts the earlier result back.
    fn reset(&self) {
        let out = self.cases.folder.path("out");
        fs::remove_dir_all(&out).and_then(|()| fs::create_dir(&out)).unwrap();
        for (name, bytes) in &self.old {
            fs::write(out.join(name), bytes).unwrap();
        }
    }

    /// The command, started by `program` after its own `arguments`.
    fn under(&self, program: &str, arguments: &[&str]) -> Command {
        let mut command = self.cases.program(program);
        command.args(arguments).arg(LEVELSET).args(self.cases.words(&self.case));
        command
    }

    /// The command with no file larger than `blocks` of 512 bytes.
    fn limited(&self, blocks: usize) -> Command {
        self.under("sh", &["-c", &format!("ulimit -f {blocks} && exec \"$@\""), "sh"])
    }

    #[track_caller]
    fn assert_refused(&self, command: &mut Command, words: &str) {
        let Output { status, stderr, .. } = command.output().unwrap();
        let (message, files) = (String::from_utf8_lossy(&stderr), self.cases.files("out"));
        assert!(status.code() == Some(2) && message.contains(words), "{command:?}: {message}");
        assert!(files == self.old, "{command:?} left {:?}", files.keys());
    }

    /// The files that the command reads.
    fn inputs(&self) -> impl Iterator<Item = String> {
        let words = self.cases.words(&self.case).into_iter();
        words.filter(|word| !word.starts_with("out/") && self.cases.folder.path(word).is_file())
    }

    /// Spoils the inputs, so that only a check made before they are read can blame the destination.
    fn spoil_inputs(&self) {
        self.inputs().for_each(|input| self.cases.folder.write(&input, ""));
    }
}

#[test]
fn a_full_disk_leaves_the_earlier_result_and_is_found_first() {
    with_bench().for_each(|trial| {
        trial.reset();
        let largest = trial.new.values().map(Vec::len).max().unwrap();
        trial.assert_refused(&mut trial.limited(largest * 9 / 10 / 512), "cannot be written");
        trial.spoil_inputs();
        trial.assert_refused(&mut trial.limited(0), "cannot be written");
    });
}

#[test]
fn a_read_only_folder_or_file_is_found_first() {
    // Modes do not bind root, so another user runs a copy that it can reach.
    let public = tempfile::tempdir().unwrap();
    let (copy, is_root) =
        (public.path().join("levelset"), public.path().metadata().unwrap().uid() == 0);
    assert!(Command::new("cp").arg(LEVELSET).arg(&copy).status().unwrap().success());
    let set = |path: &std::path::Path, mode| {
        fs::set_permissions(path, Permissions::from_mode(mode)).unwrap()
    };
    [public.path(), &copy].into_iter().for_each(|path| set(path, 0o755));
    with_bench().for_each(|mut trial| {
        trial.reset();
        trial.spoil_inputs();
        let [home, out] = ["", "out"].map(|name| trial.cases.folder.path(name));
        let mut command = trial.cases.program(&copy);
        command.args(trial.cases.words(&trial.case));
        if is_root {
            command.uid(65534).gid(65534);
        }
        [&home, &out].into_iter().for_each(|path| set(path, 0o555));
        trial.assert_refused(&mut command, "Permission denied");
        set(&out, 0o777);
        if let Some(name) = trial.old.keys().next_back() {
            set(&out.join(name), 0o444);
            trial.assert_refused(&mut command, "it is read-only");
        }
        set(&home, 0o755);
        fs::remove_dir_all(&out).unwrap();
        trial.old.clear();
        set(&home, 0o555);
        trial.assert_refused(&mut command, "Permission denied");
        set(&home, 0o755);
    });
}

fn closed_pipe() -> Stdio {
    std::io::pipe().unwrap().1.into()
}

#[test]
fn a_closed_or_full_stream_does_not_cost_the_result() {
    trials().for_each(|trial| {
        let full = || Stdio::from(File::options().write(true).open("/dev/full").unwrap());
        for (stdout, status) in [(closed_pipe(), 0), (full(), 2)] {
            trial.reset();
            let mut command = trial.cases.command(&trial.case);
            let found = command.stdout(stdout).stderr(closed_pipe()).status().unwrap();
            assert_eq!(found.code(), Some(status), "{command:?}");
            assert!(trial.cases.files("out") == trial.new, "{command:?}");
        }
    });
}

#[test]
fn no_output_replaces_an_input_by_any_link() {
    trials().for_each(|mut trial| {
        let inputs: Vec<_> = trial.inputs().map(|name| trial.cases.folder.path(&name)).collect();
        for (input, name) in
            inputs.iter().flat_map(|own| trial.new.keys().map(move |name| (own, name)))
        {
            for link in [fs::hard_link, symlink] {
                trial.old.clear();
                trial.reset();
                link(input.clone(), trial.cases.folder.path("out").join(name)).unwrap();
                trial.old.insert(name.clone(), fs::read(input).unwrap());
                trial.assert_refused(&mut trial.cases.command(&trial.case), "one of the inputs");
            }
        }
    });
}

/// The system calls that change a folder.
const CALLS: &str = "trace=/^(flock|write|fsync|link|rename|unlink|mkdir)(at2?)?$";

impl Trial {
    /// How often the thread that writes the files makes each of the `CALLS`.
    fn calls(&self) -> BTreeMap<String, usize> {
        self.reset();
        let output = self.under("strace", &["-f", "-o", "trace", "-e", CALLS]).output();
        let output = output.expect("strace is on the PATH");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let trace = self.cases.folder.read("trace");
        let calls = || trace.lines().filter_map(|line| line.split_once('(')?.0.split_once(' '));
        let (writer, _) = calls().find(|(_, call)| call.trim() == "fsync").unwrap();
        let mut counts = BTreeMap::new();
        // strace writes ??? for a call of a thread that the end of the process cuts off.
        for (_, call) in calls().filter(|(thread, call)| *thread == writer && call.trim() != "???")
        {
            *counts.entry(call.trim().to_owned()).or_default() += 1;
        }
        counts
    }

    /// Runs the command with a `fault` at the `nth` `call`, and checks what it leaves.
    fn inject(&self, fault: &str, call: &str, nth: usize) {
        self.reset();
        let (trace, inject) =
            (format!("trace={call}"), format!("inject={call}:{fault}:when={nth}"));
        let mut command = self.under("strace", &["-f", "-o", "trace", "-e", &trace, "-e", &inject]);
        let (status, all) = (command.output().unwrap().status, self.cases.files("out"));
        let place = format!("{}, {inject}: {status}, {:?}", self.case, all.keys());
        let within = |folder: &str| -> Files {
            let names =
                all.iter().filter_map(|(name, own)| Some((name.strip_prefix(folder)?, own)));
            let plain = names.filter(|(name, _)| !name.starts_with('.') && !name.contains('/'));
            plain.map(|(name, own)| (name.to_owned(), own.clone())).collect()
        };
        let (shown, kept) = (within(""), within("earlier-1/"));
        let (is_old, is_new) = (shown == self.old, shown == self.new);
        assert!(kept.is_empty() || kept == self.old, "{place}");
        match (fault, status.code()) {
            ("signal=KILL", _) => {
                assert_eq!(status.signal(), Some(9), "{place}");
                let only_old = shown.iter().all(|(name, own)| self.old.get(name) == Some(own));
                let only_new = shown.iter().all(|(name, own)| self.new.get(name) == Some(own));
                assert!(
                    only_old || only_new,
                    "a file is cut short, or two runs are mixed: {place}"
                );
                assert!(is_old || is_new || !shown.contains_key("result.json"), "{place}");
                assert!(
                    is_old || is_new || kept == self.old,
                    "the earlier result is lost: {place}"
                );
            }
            ("signal=INT", Some(130)) | ("signal=TERM", Some(143)) | ("error=ENOSPC", Some(2)) => {
                assert!(all == self.old, "{place}")
            }
            ("error=EIO", Some(2)) => assert!(is_old, "{place}"),
            // The fault came too late to matter, or in a step that can be done without.
            (_, Some(0)) => assert!(is_new && (call != "write" || all == shown), "{place}"),
            _ => panic!("{place}"),
        }
        assert!((fault, call) != ("error=ENOSPC", "write") || is_old, "{place}");
        // It has no long work to stop.
        let finishes = self.case.starts_with("example");
        assert!((call, nth) != ("flock", 1) || is_old || finishes, "{place}");
    }
}

#[test]
#[ignore = "needs strace"]
fn a_kill_a_signal_or_a_failure_at_any_step_mixes_nothing_and_loses_nothing() {
    let runs = trials().map(|trial| {
        let (calls, mut faults) = (trial.calls(), Vec::new());
        for (call, &count) in &calls {
            let error = if call.starts_with("unlink") { "error=EIO" } else { "error=ENOSPC" };
            // A kill at a flush or a lock leaves what one at the next call does.
            let own: &[&str] = match call.as_str() {
                "flock" => &[],
                "fsync" => &[error],
                _ => &["signal=KILL", error],
            };
            faults.extend(
                own.iter().flat_map(|&fault| (1..=count).map(move |nth| (fault, call, nth))),
            );
            // Signals come before the work, while files are staged, and while they are placed.
            if call == "fsync" || call == "flock" || call.starts_with("rename") {
                faults.extend([("signal=INT", call, 1), ("signal=TERM", call, count.min(2))]);
            }
        }
        faults.iter().for_each(|&(fault, call, nth)| trial.inject(fault, call, nth));

        // The next run removes what a killed one left.
        trial.inject("signal=KILL", "fsync", 1);
        assert!(trial.cases.files("out").keys().any(|name| name.starts_with(".levelset-")));
        trial.cases.run(&trial.case);
        assert!(trial.cases.files("out") == trial.new, "{}", trial.case);
        faults.len() + 1
    });
    println!("{} runs", runs.sum::<usize>());
}

#[test]
#[ignore = "needs strace"]
fn a_hang_up_does_not_stop_a_run_under_nohup() {
    let trial = Trial::new("embed @sheet --out out".into());
    trial.reset();
    let strace = ["strace", "-f", "-o", "trace", "-e", "inject=flock:signal=HUP:when=1"];
    assert!(trial.under("nohup", &strace).output().unwrap().status.success());
    assert!(trial.cases.folder.read("trace").contains("SIGHUP"));
    assert!(trial.cases.files("out") == trial.new);
}
