//! Missing values, in every file that has rows. The reference is the same command on files from which
//! those rows were deleted.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::folder::Folder;
use crate::inputs::*;

/// The first row, and one further down.
const GAPS: [usize; 2] = [0, 17];
/// The tables that share their rows.
const BY_ROW: [&str; 10] = [
    "points",
    "labels",
    "data",
    "truth",
    "predictions",
    "sheet",
    "flat",
    "colours",
    "wind",
    "tracks",
];

type Tables = BTreeMap<&'static str, Table>;

fn with_ids() -> Tables {
    let mut all = tables(false);
    for name in ["points", "data", "predictions", "sheet", "wind", "tracks"] {
        let table = all[name].clone().with_column("id", |row| (700 + row).to_string());
        all.insert(name, table);
    }
    all
}

fn with_gaps(mut all: Tables, input: &str, column: &str) -> Tables {
    let table = all.get_mut(input).unwrap();
    let column = table.header.iter().position(|name| name == column).unwrap();
    // NA may be a node's name.
    let second = if table.header[column] == "target" { "" } else { "NA" };
    GAPS.into_iter()
        .zip(["", second])
        .for_each(|(row, cell)| table.rows[row][column] = cell.into());
    all
}

fn without_rows(mut all: Tables, names: &[&str]) -> Tables {
    for (_, table) in all.iter_mut().filter(|own| names.contains(own.0)) {
        GAPS.iter().rev().for_each(|&row| drop(table.rows.remove(row)));
    }
    // Calibration counts the rows of its own data file.
    let few = &mut all.get_mut("few").unwrap().rows;
    few.remove(0);
    for cells in few {
        let row: usize = cells[0].parse().unwrap();
        cells[0] = (row - GAPS.iter().filter(|&&gap| gap < row).count()).to_string();
    }
    all
}

fn in_file(place: usize) -> usize {
    (0..).filter(|row| !GAPS.contains(row)).nth(place).unwrap()
}

fn dropping(folder: &Folder, case: Case) -> Outcome {
    let command = format!("{} --drop-incomplete", case.command());
    run(folder, &command).unwrap_or_else(|error| panic!("{command}: {error}"))
}

/// The outcomes with gaps in a `column` of `input`, and with those rows deleted. Unless the job can do
/// without the values, it must stop at the first gap.
fn both(case: Case, input: &str, column: &str, is_needed: bool) -> (Outcome, Outcome) {
    let folder = case.prepare(&with_ids());
    let deleted = without_rows(with_ids(), if input == "edges" { &["edges"] } else { &BY_ROW });
    deleted.iter().for_each(|(name, table)| folder.write(&format!("{name}.csv"), table.text(",")));
    let expected = run(&folder, case.command()).unwrap();
    for (name, table) in with_gaps(with_ids(), input, column) {
        folder.write(&format!("{name}.csv"), table.text(","));
    }
    match run(&folder, case.command()) {
        Ok(_) => assert!(!is_needed, "{}", case.0),
        Err(message) => {
            let words =
                [&format!("{input}.csv"), "row 0", &format!("\"{column}\""), "--drop-incomplete"];
            assert!(is_needed && words.iter().all(|word| message.contains(word)), "{message}");
        }
    }
    let found = dropping(&folder, case);
    assert_eq!(found.result["dropped_rows"], json!(GAPS), "{}", case.0);
    assert!(found.result.to_string().contains("Dropped 2 of the"), "{}", case.0);
    (found, expected)
}

#[test]
fn a_gap_in_any_file_drops_its_row_from_all_and_leaves_its_place() {
    for (case, input, column, is_needed) in [
        (DISENTANGLE, "data", "x1", true),
        (DISENTANGLE, "truth", "q", false),
        (PREDICTIONS, "predictions", "m2", false),
        (TRANSFORM, "sheet", "x3", true),
        (CERTIFY, "points", "x0", true),
        (CERTIFY, "labels", "label", true),
        (POPULATION, "points", "x2", true),
        (MIXTURE, "points", "x1", true),
        (EMBED, "sheet", "x1", true),
        (DISTORTION, "sheet", "x0", true),
        (DISTORTION, "flat", "flat_1", true),
        (EXPLAIN, "sheet", "x2", true),
        (EXPLAIN, "flat", "flat_0", false),
        (EXPLAIN_EMBEDDING, "flat", "flat_0", false),
        (FIELD, "wind", "y", true),
        (FIELD, "wind", "u", false),
        (TRACKS, "tracks", "x", true),
        (TRACKS, "tracks", "time", true),
        (TRACKS, "tracks", "buoy", true),
    ] {
        let (found, mut expected) = both(case, input, column, is_needed);
        let label = format!("{}, {input}, {column}", case.0);
        let loops = expected.result["loops"].as_array_mut().into_iter().flatten();
        for row in loops.flat_map(|path| path["rows"].as_array_mut().unwrap()) {
            *row = in_file(row.as_u64().unwrap() as usize).into();
        }
        let ignored = ["seconds", "dropped_rows", "drop_incomplete"];
        assert_eq!(
            figures(&found.result, &ignored),
            figures(&expected.result, &ignored),
            "{label}"
        );
        assert!(!expected.tables.is_empty() && found.tables.keys().eq(expected.tables.keys()));
        for (name, mut lines) in expected.tables {
            let header = lines[0].clone();
            for column in
                (0..header.len()).filter(|&at| ["landmark", "row"].contains(&&*header[at]))
            {
                for cells in &mut lines[1..] {
                    cells[column] = in_file(cells[column].parse().unwrap()).to_string();
                }
            }
            for row in GAPS.into_iter().filter(|_| header[0] == "id") {
                let mut cells = vec![String::new(); header.len()];
                cells[0] = (700 + row).to_string();
                if header[1] == "buoy" {
                    cells[1] = with_gaps(with_ids(), input, column)["tracks"].rows[row][1].clone();
                }
                lines.insert(row + 1, cells);
            }
            assert_eq!(found.tables[&name], lines, "{label}: {name}");
        }
    }
}

#[test]
fn an_edge_without_a_weight_or_an_end_is_dropped() {
    for (case, column, is_needed) in [
        (CUT, "weight", true),
        (BLOCKS, "target", true),
        (NETWORK, "target", true),
        (NETWORK, "weight", false),
    ] {
        let (found, expected) = both(case, "edges", column, is_needed);
        // The nodes come in another order once the first edge is deleted, which changes the rounding.
        let figure = |own: &Outcome| {
            own.result["loss"].as_f64().or(own.result["energy"]["gradient"].as_f64()).unwrap()
        };
        assert!((figure(&found) - figure(&expected)).abs() < 1e-6, "{}", case.0);
        if let Some(lines) = found.tables.get("edge-flows.csv") {
            assert_eq!(lines.len(), 1 + tables(false)["edges"].rows.len());
            assert_eq!([&lines[1][0], &lines[1][2], &lines[18][2]], ["town 0", "", ""]);
        }
    }
}

/// A folder with a certificate for `case`, made with the gaps.
fn certified(case: Case, input: &str, column: &str) -> (Folder, Outcome) {
    let folder = case.prepare(&with_gaps(with_ids(), input, column));
    let found = dropping(&folder, case);
    std::fs::rename(folder.path("out"), folder.path("made")).unwrap();
    (folder, found)
}

#[test]
fn a_certificate_says_that_it_is_about_the_complete_rows_and_verifies_on_the_same_file() {
    for (case, input, column, data) in [
        (CERTIFY, "points", "x0", "@points"),
        (CERTIFY, "labels", "label", "@points"),
        (POPULATION, "points", "x0", "@points"),
        (CUT, "edges", "weight", "@edges"),
        (CUT, "members", "label", "@edges"),
        (BLOCKS, "edges", "weight", "@edges"),
        (BLOCKS, "members", "label", "@edges"),
    ] {
        let (folder, made) = certified(case, input, column);
        let verify = format!("verify made/certificate.json {data}");
        let alone = match run(&folder, &verify) {
            Ok(found) if column != "label" => Some(found.result),
            Err(message) if column == "label" && message.contains("with --labels") => None,
            _ => panic!("only the labels can show which rows had none: {}", case.0),
        };
        let compared = run(&folder, &format!("{verify} --labels made/labels.csv")).unwrap().result;
        let says = |result: &Value, words| result["statement"].as_str().unwrap().contains(words);
        for result in [&made.result, &compared].into_iter().chain(&alone) {
            assert!(says(result, " complete ") && says(result, "and not the other"));
            assert_eq!(result["epsilon"], made.result["epsilon"]);
            assert_eq!(result["dropped_rows"], made.result["dropped_rows"]);
        }
    }
}

#[test]
fn a_certificate_cannot_pass_off_complete_rows_as_incomplete() {
    let verify = "verify made/certificate.json points.csv";
    let (folder, _) = certified(CERTIFY, "points", "x0");
    // With its gaps filled in, the file holds two rows that nothing was proved of.
    folder.write("points.csv", with_ids()["points"].text(","));
    assert!(folder.ends_with(1, verify).0.contains("NOT VALID"));
    folder.ends_with(1, &format!("{verify} --drop-incomplete"));

    let (folder, _) = certified(CERTIFY, "labels", "label");
    folder.write("labels.csv", with_ids()["labels"].text(","));
    folder.ends_with(1, &format!("{verify} --labels labels.csv"));
    let honest: Value = serde_json::from_str(&folder.read("made/certificate.json")).unwrap();
    assert_eq!(honest["complete_rows_only"], json!({"missing_values": [], "missing_labels": GAPS}));
    for (values, labels) in [
        (json!(GAPS), json!([])),
        (json!([]), json!([])),
        (json!([]), json!([0, 18])),
        (json!([]), json!([0, 17, 17])),
        (json!([]), json!([0, 17, ROWS])),
    ] {
        let mut forged = honest.clone();
        forged["complete_rows_only"] = json!({"missing_values": values, "missing_labels": labels});
        folder.write("made/certificate.json", forged.to_string());
        folder.ends_with(1, verify);
        folder.ends_with(1, &format!("{verify} --labels made/labels.csv"));
    }
}

#[test]
fn errors_and_reports_count_rows_as_the_file_does() {
    let mut all = with_gaps(with_ids(), "sheet", "x1");
    let folder = EMBED.prepare(&all);
    let report = dropping(&folder, EMBED).report;
    let data =
        report.split_once("application/json\">").unwrap().1.split_once("</script>").unwrap().0;
    let rows = &serde_json::from_str::<serde_json::Value>(data).unwrap()["rows"];
    let bytes =
        base64::Engine::decode(&base64::prelude::BASE64_STANDARD, rows["bytes"].as_str().unwrap())
            .unwrap();
    let shown = bytes
        .chunks(bytes.len() / (ROWS - 2))
        .map(|own| own.iter().rfold(0, |row, &byte| 256 * row + usize::from(byte)));
    assert!(shown.eq((0..ROWS - 2).map(in_file)));
    all.get_mut("sheet").unwrap().rows[40][1..].fill("0".into());
    folder.write("sheet.csv", all["sheet"].text(","));
    folder.refuses("embed sheet.csv --metric cosine --drop-incomplete", &["row 40 ", "all zeros"]);

    folder.write("empty.csv", "a,b\n1,\n,2\n");
    folder.refuses("certify empty.csv -k 2 --drop-incomplete", &["empty.csv", "every row lacks"]);
    folder.write("empty.csv", "a,notes\n1,\n2,\n");
    folder.refuses("embed empty.csv --drop-incomplete", &["\"notes\" has no values"]);
}

#[test]
fn arrays_keep_a_nan_for_each_dropped_row() {
    let folder = DISENTANGLE.prepare(&with_gaps(with_ids(), "data", "x1"));
    folder.run(&words(&format!("{} --drop-incomplete --format npy --out made", DISENTANGLE.0)));
    let transform = "transform made/model.json data.csv --out new.npy --jacobian slopes.npy";
    folder.refuses(transform, &["data.csv", "row 0", "--drop-incomplete"]);
    folder.run(&format!("{transform} --drop-incomplete"));
    for file in ["made/factors.npy", "new.npy", "slopes.npy"] {
        let values = folder.matrix(file);
        let gaps = (0..ROWS).filter(|&row| values.row(row).iter().any(|value| value.is_nan()));
        assert_eq!((values.nrows(), Vec::from_iter(gaps)), (ROWS, GAPS.to_vec()), "{file}");
    }
}

#[test]
fn a_row_of_empty_cells_keeps_its_label_from_sliding_up() {
    let mut all = tables(false);
    all.get_mut("points").unwrap().rows[5].fill(String::new());
    let folder = CERTIFY.prepare(&all);
    let (skipped, dropped) = (run(&folder, CERTIFY.0).unwrap(), dropping(&folder, CERTIFY));
    assert_eq!([&skipped.result["optimal"], &dropped.result["optimal"]], [true, true]);
    assert_eq!(dropped.tables["labels.csv"][5..8], [["type 1"], [""], ["type 0"]]);
}

#[test]
fn a_gap_in_a_label_column_of_the_data_matters_only_if_it_is_the_labels() {
    let folder = Folder::new();
    folder.write("both.csv", "x,label\n0,1\n1,\n2,1\n90,2\n92,2\n");
    assert_eq!(folder.json("certify both.csv -k 2")["sizes"], json!([3, 2]));
    let command = "certify both.csv --labels both.csv";
    folder.refuses(command, &["both.csv", "row 1", "\"label\"", "--drop-incomplete"]);
    assert_eq!(folder.json(&format!("{command} --drop-incomplete"))["sizes"], json!([2, 2]));
}

#[test]
fn labels_that_are_also_a_feature_are_refused() {
    let folder = Folder::new();
    folder.write("both.csv", "x,class\n0,0\n1,9\n2,0\n3,9\n");
    folder.refuses("certify both.csv --labels both.csv", &["'class'", "--columns"]);
    assert_eq!(folder.json("certify both.csv --labels both.csv --columns x")["optimal"], false);
}

#[test]
fn blank_or_repeated_identifiers_do_not_move_a_label() {
    for [first, dropped] in [["", ""], ["a", "a"], ["a", ""]] {
        let folder = Folder::new();
        folder.write("data.csv", format!("id,x\n{first},0\nb,1\n{dropped},NA\nd,90\ne,91\n"));
        folder.write("labels.csv", format!("id,label\n{first},A\nb,A\n{dropped},B\nd,B\ne,B\n"));
        let result =
            folder.json("certify data.csv --labels labels.csv --drop-incomplete --out out");
        assert_eq!(result["sizes"], json!([2, 2]), "{first:?}, {dropped:?}");
        folder.run("verify out/certificate.json data.csv --labels out/labels.csv");
    }
}

#[test]
fn an_empty_row_among_edges_counts_as_a_row() {
    let mut all = with_gaps(with_ids(), "edges", "target");
    all.get_mut("edges").unwrap().rows.insert(3, vec![String::new(); 3]);
    let found = dropping(&NETWORK.prepare(&all), NETWORK);
    assert_eq!(found.result["dropped_rows"], json!([0, 3, 18]));
    assert_eq!(found.tables["edge-flows.csv"].len(), 1 + all["edges"].rows.len());
}

#[test]
fn an_empty_column_of_the_truth_is_not_scored_and_drops_nothing() {
    let mut all = tables(false);
    all.get_mut("truth").unwrap().rows.iter_mut().for_each(|cells| cells[1].clear());
    let result = dropping(&DISENTANGLE.prepare(&all), DISENTANGLE).result;
    assert_eq!(
        [&result["truth"]["factors"], &result["dropped_rows"]],
        [&json!(["p", "r"]), &json!([])]
    );
}

#[test]
fn an_error_quotes_a_name_unchanged_beside_the_row_of_the_file() {
    let folder = Folder::new();
    let rows = (0..60).map(|row| format!("{},{row}\n", if row == 1 { 1 } else { 2 + row }));
    folder.write("data.csv", format!("seat row 3 price,b\n,1\n,1\n{}", String::from_iter(rows)));
    folder.write("depends.csv", "model,p,q\nb,0,1\nlog(`seat row 3 price` - 1.5),1,1\n");
    folder.refuses(
        "disentangle data.csv --depends depends.csv --drop-incomplete",
        &["log(`seat row 3 price` - 1.5) gives NaN for row 3 "],
    );
}
