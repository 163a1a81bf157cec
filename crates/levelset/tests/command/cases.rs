//! Inputs for every command, of any size and with any names, and the commands to run on them.

use std::collections::BTreeMap;
use std::f64::consts::TAU;
use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use levelset::Seed;

use crate::folder::Folder;

/// One run of each job that writes a report. In these, `@points` is that input's file, and `{0}` to
/// `{4}` are the names of columns.
pub const REPORTING: [&str; 11] = [
    "disentangle @normal --depends @depends --truth @truth --landmarks 20 --no-second-opinion",
    "audit @depends",
    "certify @points --labels @labels --max-tier spectral",
    "certify @edges --graph --criterion block-model --labels @members",
    "certify @points --population --radius 1 -k 3 --max-tier spectral",
    "mixture @points -k 3 --tv 0.02",
    "embed @sheet",
    "distortion @sheet @flat",
    "explain @sheet --intrinsic-dim 2 --draws 2 --n-points 30",
    "flow @wind --vector {2},{3} --landmarks 80",
    "flow @edges --graph",
];

/// A folder's files by name, and the files of its folders as `folder/name`.
pub type Files = BTreeMap<String, Vec<u8>>;

pub fn files_in(folder: &Path) -> Files {
    let mut files = Files::new();
    for entry in fs::read_dir(folder).into_iter().flatten().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        if entry.path().is_dir() {
            let inner = files_in(&entry.path()).into_iter();
            files.extend(inner.map(|(own, bytes)| (format!("{name}/{own}"), bytes)));
        } else {
            files.insert(name, fs::read(entry.path()).unwrap());
        }
    }
    files
}

pub struct Cases {
    pub folder: Folder,
    /// What the files' names start with.
    prefix: String,
    names: [String; 5],
}

impl Cases {
    pub fn new(rows: usize) -> Self {
        Self::named(rows, "", ["a", "b", "c", "d", "track"].map(String::from))
    }

    /// The `names` serve for columns, factors, labels, rows, tracks and nodes.
    pub fn named(rows: usize, prefix: &str, names: [String; 5]) -> Self {
        let cases = Self { folder: Folder::new(), prefix: prefix.to_owned(), names };
        cases.write_points(rows);
        cases.write_models(rows);
        cases.write_flows(rows);
        cases.write_graph((rows / 5).clamp(24, 600));
        cases
    }

    fn write(&self, stem: &str, header: &[&str], rows: impl Iterator<Item = Vec<String>>) {
        let cell = |text: &str| match text.parse::<f64>() {
            Ok(_) => text.to_owned(),
            Err(_) => format!("\"{}\"", text.replace('"', "\"\"")),
        };
        let line = |row: Vec<String>| Vec::from_iter(row.iter().map(|own| cell(own))).join(",");
        let header = header.iter().map(|&name| name.to_owned()).collect();
        let text: String = [header].into_iter().chain(rows).map(|row| line(row) + "\n").collect();
        self.folder.write(&self.word(&format!("@{stem}")), text);
    }

    fn name(&self, number: usize) -> String {
        format!("{}{number}", self.names[number % 5])
    }

    fn row(&self, number: usize, values: &[f64]) -> Vec<String> {
        let values = values.iter().map(|value| format!("{value:.6}"));
        [self.name(number)].into_iter().chain(values).collect()
    }

    /// Three clusters within the unit ball, and a bent sheet with its flat coordinates.
    fn write_points(&self, rows: usize) {
        let ([a, b, c, ..], mut random) = (&self.names, Seed::new(0).random());
        let point = |row: usize| {
            let centre = |axis| if axis == row % 3 { 0.6 } else { -0.2 };
            self.row(row, &[0, 1, 2].map(|axis| centre(axis) + random.uniform(-0.1, 0.1)))
        };
        self.write("points", &["id", a, b, c], (0..rows).map(point));
        // The first row is mislabelled, so there are better labels.
        let label = |row: usize| vec![self.names[row.max(1) % 3].clone()];
        self.write("labels", &["label"], (0..rows).map(label));
        let draw = |_| [random.uniform(0.0, 2.0), random.uniform(0.0, 1.2)];
        let flat: Vec<[f64; 2]> = (0..rows).map(draw).collect();
        let bent = |(row, [u, v]): (usize, &[f64; 2])| self.row(row, &[u.cos(), u.sin(), *v]);
        self.write("sheet", &["id", a, b, c], flat.iter().enumerate().map(bent));
        self.write("flat", &["id", a, b], (0..rows).map(|row| self.row(row, &flat[row])));
    }

    /// Two formulas for each pair of three factors, which are the columns.
    fn write_models(&self, rows: usize) {
        let ([a, b, c, ..], x) = (&self.names, Seed::new(1).random().normal_matrix(rows, 3));
        for stem in ["normal", "truth"] {
            let row = |row| self.row(row, &x.row(row).to_vec());
            self.write(stem, &["id", a, b, c], (0..rows).map(row));
        }
        let models = [[0, 1], [0, 2], [1, 2]].into_iter().flat_map(|pair| {
            ["+", "-2*"].map(|sign| {
                let formula = pair.map(|k| format!("`{}`", self.names[k])).join(sign);
                let marks = (0..3).map(|k| u8::from(pair.contains(&k)).to_string());
                [formula].into_iter().chain(marks).collect()
            })
        });
        self.write("depends", &["model", a, b, c], models);
    }

    /// A current round an island, as vectors and as tracks.
    fn write_flows(&self, rows: usize) {
        let ([x, y, u, v, track], mut random) = (&self.names, Seed::new(2).random());
        let mut draw = || (random.uniform(1.0, 4.0).sqrt(), random.uniform(0.0, TAU));
        let wind = |row| {
            let (r, angle) = draw();
            self.row(row, &[r * angle.cos(), r * angle.sin(), -angle.sin(), angle.cos()])
        };
        self.write("wind", &["id", x, y, u, v], (0..rows).map(wind));
        let steps = (0..rows / 4).flat_map(|number| {
            let (r, start) = draw();
            let at =
                |step: f64| [step, r * (start + step / 9.0).cos(), r * (start + step / 9.0).sin()];
            [0.0, 1.0, 2.0, 3.0].map(|step| self.row(number, &at(step)))
        });
        self.write("tracks", &[track, "time", x, y], steps);
    }

    /// Three communities, and each node's own.
    fn write_graph(&self, nodes: usize) {
        let (mut random, within) = (Seed::new(3).random(), (40.0 / nodes as f64).clamp(0.25, 0.9));
        let pairs = (0..nodes).flat_map(|i| (0..i).map(move |j| [i, j]));
        let edges = pairs.filter(|[i, j]| {
            (j + 1 == *i && *i < 4)
                || random.uniform(0.0, 1.0) < if i % 3 == j % 3 { within } else { 0.01 }
        });
        self.write(
            "edges",
            &["source", "target"],
            edges.map(|ends| ends.map(|own| self.name(own)).into()),
        );
        let member = |node: usize| vec![self.name(node), self.names[node % 3].clone()];
        self.write("members", &["node", "label"], (0..nodes).map(member));
    }

    fn word(&self, word: &str) -> String {
        match word.strip_prefix('@') {
            Some(stem) => format!("{}{stem}.csv", self.prefix),
            None => (0..5)
                .fold(word.to_owned(), |own, k| own.replace(&format!("{{{k}}}"), &self.names[k])),
        }
    }

    pub fn words(&self, case: &str) -> Vec<String> {
        case.split(' ').map(|word| self.word(word)).collect()
    }

    /// `program`, to be run among the inputs.
    pub fn program(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.folder.path(""));
        command
    }

    pub fn command(&self, case: &str) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_levelset"));
        command.args(self.words(case));
        command
    }

    /// Standard output of a run that must succeed.
    pub fn run(&self, case: &str) -> String {
        let Output { status, stdout, stderr } = self.command(case).output().unwrap();
        assert!(status.success(), "{case}: {}", String::from_utf8_lossy(&stderr));
        String::from_utf8(stdout).unwrap()
    }

    pub fn files(&self, folder: &str) -> Files {
        files_in(&self.folder.path(folder))
    }
}
