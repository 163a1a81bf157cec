//! What becomes of the files that a destination already holds.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::cases::Cases;
use crate::stored::sample;

fn names(cases: &Cases, folder: &str) -> String {
    Vec::from_iter(cases.files(folder).into_keys()).join(" ")
}

#[test]
fn a_second_run_leaves_no_file_of_the_first_and_every_file_of_the_users() {
    let cases = Cases::new(120);
    cases.run("certify @points --labels @labels --out out");
    assert!(names(&cases, "out").contains("better-labels.csv"));
    cases.folder.write("out/notes.txt", "mine");
    cases.folder.write("out/embedding.csv", "mine");
    let summary = cases.run("certify @points -k 3 --format npy --no-report --out out");
    assert_eq!(
        names(&cases, "out"),
        "certificate.json embedding.csv labels.npy notes.txt result.json stability.npy"
    );
    assert!(summary.contains("out/embedding.csv is not from this run"), "{summary}");
    let result: Value = serde_json::from_str(&cases.folder.read("out/result.json")).unwrap();
    assert_eq!(
        result["files"],
        json!(["labels.npy", "stability.npy", "certificate.json", "result.json"])
    );
}

#[test]
fn another_commands_result_is_kept_whole_and_apart() {
    let cases = Cases::new(120);
    cases.run("certify @points -k 3 --out out");
    let certified = cases.files("out");
    let summary = cases.run("mixture @points -k 3 --tv 0.02 --out out");
    assert!(summary.contains("kept in out/earlier-1"), "{summary}");
    assert!(!cases.folder.path("out/certificate.json").exists());
    cases.run("embed @sheet --out out");
    // An input stays where it is.
    cases.run("distortion @sheet out/embedding.csv --out out");
    assert_eq!(
        cases.folder.read("out/embedding.csv"),
        cases.folder.read("out/earlier-3/embedding.csv")
    );
    assert!(cases.files("out/earlier-1") == certified);
}

#[test]
fn a_file_that_the_user_wrote_or_changed_is_kept() {
    let cases = Cases::new(120);
    let own = cases.folder.read("labels.csv");
    cases.run("certify @points -k 3 --format npy --out out");
    cases.folder.write("out/report.html", "changed");
    cases.run("certify @points -k 3 --no-report --out out");
    assert_eq!(cases.folder.read("out/earlier-1/report.html"), "changed");
    cases.run("mixture @points -k 3 --tv 0.02 --out .");
    assert_eq!(cases.folder.read("earlier-1/labels.csv"), own);
}

#[test]
fn an_older_file_in_a_results_place_or_list_is_kept_whatever_the_times() {
    let cases = Cases::new(120);
    let (folder, run) = (&cases.folder, || cases.run("audit @depends --out out"));
    folder.write("older.html", "older");
    run();
    folder.write("out/thesis.txt", "thesis");
    fs::rename(folder.path("older.html"), folder.path("out/report.html")).unwrap();
    run();
    assert_eq!(folder.read("out/earlier-1/report.html"), "older");

    let open = |name| File::options().write(true).open(folder.path(name)).unwrap();
    let sealed = open("out/result.json").metadata().unwrap().modified().unwrap();
    let listed = folder.read("out/result.json").replacen(
        "\"report.html",
        "\"thesis.txt\", \"report.html",
        1,
    );
    folder.write("out/result.json", listed);
    open("out/result.json").set_modified(sealed).unwrap();
    run();
    assert_eq!(folder.read("out/earlier-2/thesis.txt"), "thesis");

    folder.write("out/report.html", "edited, then copied");
    let tick = SystemTime::UNIX_EPOCH + Duration::from_secs(1_700_000_000);
    for name in ["out/report.html", "out/result.json"] {
        open(name).set_modified(tick).unwrap();
    }
    run();
    assert_eq!(folder.read("out/earlier-3/report.html"), "edited, then copied");
    run();
    assert!(!folder.path("out/earlier-4").exists());
}

#[test]
fn a_result_that_lists_files_elsewhere_does_not_reach_them() {
    let cases = Cases::new(120);
    cases.run("audit @depends --out out");
    let listed = cases.folder.read("out/result.json").replace("report.html", "../points.csv");
    cases.folder.write("out/result.json", listed);
    cases.run("audit @depends --out out");
    assert!(cases.folder.path("points.csv").exists());
}

#[test]
fn runs_into_one_folder_at_once_leave_one_whole_result() {
    let cases = Cases::new(120);
    let each = [2, 3, 4, 5].map(|k| format!("certify @points -k {k} --max-tier spectral --out"));
    std::thread::scope(|scope| {
        for case in &each {
            scope.spawn(|| cases.run(&format!("{} shared", *case)));
        }
    });
    // Which of them were kept as stronger depends on their order.
    let latest = |folder: &str| {
        let mut files = cases.files(folder);
        files.retain(|name, _| !name.starts_with("earlier-"));
        files
    };
    let alone = |case: &String| {
        cases.run(&format!("{case} alone"));
        latest("alone") == latest("shared")
    };
    assert!(each.iter().any(alone), "{}", names(&cases, "shared"));
}

#[test]
fn an_earlier_output_or_a_side_file_that_is_read_is_not_replaced() {
    let Cases { folder, .. } = &Cases::new(120);
    let refused = |arguments: &str, name: &str| {
        let before = fs::read(folder.path(name)).unwrap();
        folder.refuses(arguments, &[name, "one of the inputs"]);
        assert_eq!(fs::read(folder.path(name)).unwrap(), before);
    };
    let link = |from: &str, to: &str| fs::hard_link(folder.path(from), folder.path(to)).unwrap();
    folder.run("certify points.csv --labels labels.csv --out out");
    for name in ["out/labels.csv", "out/better-labels.csv"] {
        refused(&format!("certify points.csv --labels {name} --out out"), name);
    }

    fs::create_dir(folder.path("side")).unwrap();
    for (name, bytes) in crate::cases::files_in(&sample("v1/embed/beside")) {
        folder.write(&name, bytes);
    }
    refused("transform model.json normal.csv --out model.table.npy", "model.table.npy");
    link("model.points.npy", "side/selected.csv");
    for role in ["embedding", "dictionary"] {
        refused(&format!("explain normal.csv --{role} model.json --out side"), "side/selected.csv");
    }

    folder.write("topology.xyz", "1\n\nO 0 0 0\n");
    link("topology.xyz", "side/labels.csv");
    for command in [
        "certify frames.dcd -k 2 --out side",
        "transform model.json frames.dcd --out side/labels.csv",
    ] {
        refused(&format!("{command} --topology topology.xyz"), "side/labels.csv");
    }

    folder.write("double.onnx", doubling_model("weights.npy"));
    folder.write("weights.npy", 2_f32.to_le_bytes());
    folder.write("table.csv", "model,p\ndouble.onnx,1\n");
    link("weights.npy", "side/factors.csv");
    refused("transform double.onnx normal.csv --out weights.npy", "weights.npy");
    refused("disentangle normal.csv --depends table.csv --out side", "side/factors.csv");
}

/// ONNX for y = x·w on three columns, with w in a side file. The numbers are the fields of onnx.proto.
fn doubling_model(side_file: &str) -> Vec<u8> {
    let field = |number: u8, parts: &[&[u8]]| {
        let body = parts.concat();
        let length = [body.len() as u8 | 0x80, (body.len() >> 7) as u8];
        [&[number << 3 | 2], &length[..], &body].concat()
    };
    let text = |number, text: &str| field(number, &[text.as_bytes()]);
    let shape = field(2, &[&field(1, &[&text(2, "n")]), &field(1, &[&[8, 3]])]);
    let value = |number, name| {
        field(number, &[&text(1, name), &field(2, &[&field(1, &[&[8, 1], &shape])])])
    };
    let node = field(1, &[&text(1, "x"), &text(1, "w"), &text(2, "y"), &text(4, "Mul")]);
    let location = field(13, &[&text(1, "location"), &text(2, side_file)]);
    let weight = field(5, &[&[8, 1, 16, 1], &text(8, "w"), &location, &[14 << 3, 1]]);
    let graph = field(7, &[&node, &weight, &value(11, "x"), &value(12, "y")]);
    [&[8, 8], &graph[..], &field(8, &[&[16, 17]])].concat()
}

#[test]
fn no_example_replaces_a_users_file() {
    let examples = "boxes rectangles relu-network blobs islands communities gaussians population swiss-roll ethanol";
    for example in examples.split(' ') {
        let folder = crate::folder::Folder::new();
        let names = ["data.csv", "edges.csv", "ethanol.xyz", "islands.csv"];
        names.iter().for_each(|name| folder.write(name, "mine"));
        let before = crate::cases::files_in(&folder.path(""));
        folder.refuses(&format!("example {example} --out ."), &["other contents"]);
        assert_eq!(crate::cases::files_in(&folder.path("")), before);
    }
}
