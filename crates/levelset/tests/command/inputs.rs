//! Small clean tables for every input of every command, and what a run on them gives.

use std::collections::BTreeMap;
use std::f64::consts::TAU;
use std::fs;

use levelset::Seed;
use serde_json::Value;

use crate::folder::Folder;

pub const ROWS: usize = 120;
const NODES: usize = 18;

#[derive(Clone)]
pub struct Table {
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

impl Table {
    fn new(header: &str, rows: impl IntoIterator<Item = Vec<String>>) -> Self {
        let header = header.split(',').map(String::from).collect();
        Self { header, rows: rows.into_iter().collect() }
    }

    /// With `cell` of each row as a new first column.
    pub fn with_column(mut self, name: &str, cell: impl Fn(usize) -> String) -> Self {
        self.header.insert(0, name.to_owned());
        self.rows.iter_mut().enumerate().for_each(|(row, cells)| cells.insert(0, cell(row)));
        self
    }

    /// A cell is quoted only if it holds the separator.
    pub fn text(&self, separator: &str) -> String {
        let cell = |own: &String| match own.contains(separator) {
            true => format!("\"{own}\""),
            false => own.clone(),
        };
        let line =
            |cells: &Vec<String>| Vec::from_iter(cells.iter().map(cell)).join(separator) + "\n";
        [&self.header]
            .into_iter()
            .filter(|own| !own.is_empty())
            .chain(&self.rows)
            .map(line)
            .collect()
    }
}

/// The tables by name. If `whole`, every cell is a whole number that any type of array can hold.
/// Otherwise numbers have fractions, and labels, nodes and tracks are words.
pub fn tables(whole: bool) -> BTreeMap<&'static str, Table> {
    let (mut random, unit) = (Seed::new(0).random(), if whole { 1.0 } else { 0.25 });
    let cells =
        |values: &[f64]| Vec::from_iter(values.iter().map(|v| (v.round() * unit).to_string()));
    let table = |header, rows: &[Vec<f64>]| Table::new(header, rows.iter().map(|row| cells(row)));
    let name = |stem: &str, k: usize| if whole { k.to_string() } else { format!("{stem} {k}") };
    let mut draw = |width: usize, most: f64| -> Vec<Vec<f64>> {
        (0..ROWS).map(|_| (0..width).map(|_| random.uniform(1.0, most).round()).collect()).collect()
    };
    let each = |rows: &[Vec<f64>], map: &dyn Fn(usize, &[f64]) -> Vec<f64>| {
        Vec::from_iter(rows.iter().enumerate().map(|(row, own)| map(row, own)))
    };

    let centre = |row: usize, axis| if axis == row % 3 { 80.0 } else { 0.0 };
    let points = each(&draw(4, 20.0), &|row, x| (0..4).map(|k| x[k] + centre(row, k)).collect());
    // The data refutes these weights, which spares each run the slow search for a bound.
    let component = |k: usize| {
        let mean = cells(&[0, 1, 2, 3].map(|axis| 10.0 + centre(k, axis)));
        [vec![["0.03125", "0.03125", "0.9375"][k].to_owned()], cells(&[6.0]), mean].concat()
    };
    let factors = draw(3, 40.0);
    let pairs = [[0, 1], [0, 2], [1, 2]].into_iter().flat_map(|[a, b]| [[a, b, 1], [a, b, 2]]);
    let pairs: Vec<[usize; 3]> = pairs.collect();
    let predict = |_, x: &[f64]| pairs.iter().map(|&[a, b, k]| x[a] + k as f64 * x[b]).collect();
    let depends = |model: &dyn Fn(usize, [usize; 3]) -> String| {
        let marks =
            |[a, b, _]: [usize; 3]| [0, 1, 2].map(|k| u8::from(k == a || k == b).to_string());
        let row = |(at, &pair)| [vec![model(at, pair)], marks(pair).into()].concat();
        Table::new("model,p,q,r", pairs.iter().enumerate().map(row))
    };
    let flat = draw(2, 60.0);
    let bend = |_, x: &[f64]| vec![x[0], x[1], 60.0 * (x[0] / 40.0).sin(), 0.5 * x[1]];
    let distances = each(&flat[..30], &|_, a| {
        flat[..30].iter().map(|b| (a[0] - b[0]).abs() + (a[1] - b[1]).abs()).collect()
    });
    let ring = |radius: f64, turn: f64| {
        let (sin, cos) = (TAU * turn).sin_cos();
        vec![62.0 + radius * cos, 62.0 + radius * sin, 20.0 - 19.0 * sin, 20.0 + 19.0 * cos]
    };
    let wind = each(&draw(1, 20.0), &|row, x| ring(38.0 + x[0], row as f64 / ROWS as f64));
    let step = |row: usize| {
        let place = ring(
            40.0 + (row / 10 % 3 * 8) as f64,
            (row / 10) as f64 / 12.0 + (row % 10) as f64 / 40.0,
        );
        [vec![name("buoy", row / 10)], cells(&[(row % 10 * 3) as f64, place[0], place[1]])].concat()
    };
    let ends = (0..NODES).flat_map(|i| (0..i).map(move |j| (i, j)));
    let edges = ends.filter(|(i, j)| i % 3 == j % 3 || (j + 1 == *i && *i < 4)).map(|(i, j)| {
        let weight = if i % 3 == j % 3 { 9 + (i * j) % 5 } else { 1 };
        [vec![name("town", j), name("town", i)], cells(&[weight as f64])].concat()
    });
    let few =
        (0..ROWS).step_by(6).map(|row| [vec![row.to_string()], cells(&factors[row][..1])].concat());
    let member = |node| vec![name("town", node), name("type", node % 3)];
    let formulas = [["along", "x0"], ["across", "x1 + x3"], ["both", "x0 * x1"]];
    let columns = Vec::from_iter((0..30).map(|k| format!("d{k}"))).join(",");
    BTreeMap::from([
        ("points", table("x0,x1,x2,x3", &points)),
        ("labels", Table::new("label", (0..ROWS).map(|row| vec![name("type", row % 3)]))),
        ("components", Table::new("weight,sigma,x0,x1,x2,x3", (0..3).map(component))),
        ("data", table("x0,x1,x2", &factors)),
        ("truth", table("p,q,r", &factors)),
        ("few", Table::new("row,p", few)),
        ("predictions", table("m0,m1,m2,m3,m4,m5", &each(&factors, &predict))),
        ("depends", depends(&|_, [a, b, k]| format!("x{a} + {k}*x{b}"))),
        ("outputs", depends(&|at, _| format!("m{at}"))),
        ("sheet", table("x0,x1,x2,x3", &each(&flat, &bend))),
        ("flat", table("flat_0,flat_1", &flat)),
        ("colours", table("colours 0", &draw(1, 99.0))),
        ("distances", table(&columns, &distances)),
        ("formulas", Table::new("name,formula", formulas.map(|row| row.map(String::from).into()))),
        ("wind", table("x,y,u,v", &wind)),
        ("tracks", Table::new("buoy,time,x,y", (0..ROWS).map(step))),
        ("edges", Table::new("source,target,weight", edges)),
        ("members", Table::new("node,label", (0..NODES).map(member))),
    ])
}

/// A command, in which `@name` is a table's file and `{name}` one of its columns. Any stored file that
/// it needs is in the folder `made`, from the command before the semicolon.
#[derive(Clone, Copy)]
pub struct Case(pub &'static str);

pub const DISENTANGLE: Case = Case(
    "disentangle @data --depends @depends --truth @truth --calibrate @few --landmarks 8 --no-second-opinion",
);
pub const PREDICTIONS: Case =
    Case("disentangle --predictions @predictions --depends @outputs --landmarks 8");
pub const AUDIT: Case = Case("audit @depends");
pub const TRANSFORM: Case =
    Case("embed @sheet --no-geometry; transform made/model.json @sheet --out out/new.csv");
pub const CERTIFY: Case = Case("certify @points --labels @labels");
pub const POPULATION: Case = Case("certify @points -k 3 --population --radius 200");
pub const CUT: Case = Case("certify @edges --graph --labels @members");
pub const BLOCKS: Case = Case("certify @edges --graph --criterion block-model --labels @members");
pub const VERIFY: Case =
    Case("certify @points -k 3; verify made/certificate.json @points --labels @labels");
pub const VERIFY_CUT: Case =
    Case("certify @edges --graph -k 3; verify made/certificate.json @edges --labels @members");
pub const MIXTURE: Case = Case("mixture @points --parameters @components --tv 0.01");
pub const EMBED: Case = Case("embed @sheet --no-geometry --color @colours");
pub const PRECOMPUTED: Case = Case("embed @distances --metric precomputed --no-geometry");
pub const DISTORTION: Case = Case("distortion @sheet @flat --intrinsic-dim 2");
pub const EXPLAIN: Case =
    Case("explain @sheet --dictionary @flat --intrinsic-dim 2 --draws 1 --n-points 10");
pub const EXPLAIN_EMBEDDING: Case = Case(
    "explain @sheet --dictionary @formulas --embedding @flat --intrinsic-dim 2 --draws 1 --n-points 10",
);
pub const FIELD: Case = Case("flow @wind --vector {u},{v} --landmarks 24 --n-eigenvalues 0");
pub const TRACKS: Case =
    Case("flow @tracks --track {buoy} --time {time} --landmarks 24 --n-eigenvalues 0");
pub const NETWORK: Case = Case("flow @edges --graph");

/// What a run wrote.
pub struct Outcome {
    pub result: Value,
    /// The CSV files by name, as lines of cells.
    pub tables: BTreeMap<String, Vec<Vec<String>>>,
    pub report: String,
}

impl Case {
    pub fn command(self) -> &'static str {
        self.0.rsplit("; ").next().unwrap()
    }

    /// A folder with the `tables` as CSV, and the stored files.
    pub fn prepare(self, tables: &BTreeMap<&str, Table>) -> Folder {
        let folder = Folder::new();
        for (name, table) in tables.iter().filter(|own| self.0.contains(&format!("@{}", own.0))) {
            folder.write(&format!("{name}.csv"), table.text(","));
        }
        if let Some((first, _)) = self.0.split_once("; ") {
            folder.run(&format!("{} --out made --no-report", words(first)));
        }
        folder
    }
}

/// With every table as its CSV file, and every column by its name.
pub fn words(command: &str) -> String {
    let word =
        |word: &str| word.strip_prefix('@').map_or(word.to_owned(), |stem| format!("{stem}.csv"));
    Vec::from_iter(command.split(' ').map(word)).join(" ").replace(['{', '}'], "")
}

/// The outcome of `command`, or the message that it was refused with.
pub fn run(folder: &Folder, command: &str) -> Result<Outcome, String> {
    let _ = fs::remove_dir_all(folder.path("out"));
    let out = if command.contains("--out") { "" } else { " --out out" };
    let report = if command.contains("--color") { "" } else { " --no-report" };
    let arguments = format!("{}{out}{report} --json --quiet --threads 1", words(command));
    let output = folder.command(&arguments).output().unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|own| String::from_utf8(own).unwrap());
    assert!(matches!(output.status.code(), Some(0..=2)), "{arguments}: {stderr}");
    if !output.status.success() {
        return Err(stdout + &stderr);
    }
    let names = fs::read_dir(folder.path("out")).unwrap().map(|entry| entry.unwrap().file_name());
    let names = names.map(|name| name.into_string().unwrap()).filter(|name| name.ends_with(".csv"));
    let cells =
        |line: &str| line.split(',').map(|cell| cell.trim_matches('"').to_owned()).collect();
    let table = |name: String| {
        let lines = folder.read(&format!("out/{name}")).lines().map(cells).collect();
        (name, lines)
    };
    Ok(Outcome {
        result: serde_json::from_str(&stdout).unwrap(),
        tables: names.map(table).collect(),
        report: fs::read_to_string(folder.path("out/report.html")).unwrap_or_default(),
    })
}

/// The numbers and truth values of a result with their places, but for those under the `ignored` keys.
pub fn figures(value: &Value, ignored: &[&str]) -> Vec<(String, String)> {
    let under = |key: String, own| {
        figures(own, ignored)
            .into_iter()
            .map(move |(place, figure)| (format!("{key}/{place}"), figure))
    };
    match value {
        Value::Object(all) => {
            let kept = all.iter().filter(|own| !ignored.contains(&own.0.as_str()));
            kept.flat_map(|(key, own)| under(key.clone(), own)).collect()
        }
        Value::Array(all) => {
            (0..).zip(all).flat_map(|(at, own)| under(format!("{at}"), own)).collect()
        }
        Value::Number(_) | Value::Bool(_) => vec![(String::new(), value.to_string())],
        _ => Vec::new(),
    }
}
