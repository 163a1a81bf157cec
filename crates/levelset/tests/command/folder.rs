use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use levelset::io::{ReadOptions, read_dataset};
use levelset::{Matrix, Seed};
use serde_json::Value;

/// Two formulas for each pair of the factors p, q and r, which are the columns a, b and c.
pub const TABLE: &str =
    "model,p,q,r\na+b,1,1,0\na-2*b,1,1,0\na+c,1,0,1\na-2*c,1,0,1\nb+c,0,1,1\nb-2*c,0,1,1\n";

/// A scratch folder to run the command in.
pub struct Folder(tempfile::TempDir);

pub fn csv(header: &str, values: &Matrix) -> String {
    let rows = values
        .rows()
        .into_iter()
        .map(|row| row.iter().map(|v| format!("{v:.5}")).collect::<Vec<_>>().join(","));
    format!("{header}\n{}\n", rows.collect::<Vec<_>>().join("\n"))
}

pub fn matrix(path: &Path) -> Matrix {
    read_dataset(path, &ReadOptions::default().with_missing_allowed(true), &levelset::context())
        .unwrap()
        .values
}

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// With `data.csv` and `depends.csv`.
    pub fn with_formulas() -> Self {
        let folder = Self::new();
        folder.write("data.csv", csv("a,b,c", &Seed::new(0).random().normal_matrix(300, 3)));
        folder.write("depends.csv", TABLE);
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn matrix(&self, name: &str) -> Matrix {
        matrix(&self.path(name))
    }

    /// `{shared}` in an argument stands for the folder of shared data.
    pub fn command(&self, arguments: &str) -> Command {
        let shared = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../shared/data");
        let mut command = Command::new(env!("CARGO_BIN_EXE_levelset"));
        command
            .current_dir(self.0.path())
            .args(arguments.split(' ').map(|word| word.replace("{shared}", shared)));
        command
    }

    /// Standard output and standard error of a run that must end with `status`.
    pub fn ends_with(&self, status: i32, arguments: &str) -> (String, String) {
        let Output { status: found, stdout, stderr } = self.command(arguments).output().unwrap();
        let texts = (String::from_utf8(stdout).unwrap(), String::from_utf8(stderr).unwrap());
        assert_eq!(found.code(), Some(status), "{arguments}: {texts:?}");
        texts
    }

    /// The exit status after Ctrl-C at the first line of progress.
    #[cfg(unix)]
    pub fn interrupt(&self, arguments: &str) -> Option<i32> {
        use std::io::{BufRead, BufReader};
        use std::process::Stdio;
        let mut child =
            self.command(arguments).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stderr.take().unwrap()).lines();
        assert!(lines.next().unwrap().unwrap().contains(" of "), "the first line is progress");
        Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
        child.wait().unwrap().code()
    }

    pub fn run(&self, arguments: &str) -> String {
        self.ends_with(0, arguments).0
    }

    pub fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.run(&format!("{arguments} --json"))).unwrap()
    }

    /// The run must be refused as bad input, with a message that holds each of `words`.
    pub fn refuses(&self, arguments: &str, words: &[&str]) {
        let (stdout, stderr) = self.ends_with(2, arguments);
        assert!(
            stdout.is_empty() && words.iter().all(|word| stderr.contains(word)),
            "{arguments}: {stderr}"
        );
    }
}
