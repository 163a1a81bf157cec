//! Every input of every command, saved in each ordinary way. It must give the clean file's result, to
//! the last digit, unless it is listed as ambiguous, with the cause that must be named.

use std::io::{Cursor, Write};

use crate::inputs::*;

/// How a table is saved.
struct Form {
    name: &'static str,
    extension: &'static str,
    save: fn(&Table) -> Vec<u8>,
}

const fn text(name: &'static str, save: fn(&Table) -> Vec<u8>) -> Form {
    Form { name, extension: "csv", save }
}

const fn array(name: &'static str, save: fn(&Table) -> Vec<u8>) -> Form {
    Form { name, extension: "npy", save }
}

const TEXT: [Form; 24] = [
    text("semicolons", |table| table.text(";").into()),
    text("tabs", |table| table.text("\t").into()),
    text("spaces", |table| table.text(" ").into()),
    text("aligned", |table| {
        changed(table, |cell| format!("{:>14}", quoted_if(cell, " ")))
            .text("\0")
            .replace('\0', " ")
            .into()
    }),
    text("decimal commas", |table| with_commas(table).text(";").into()),
    text("quoted decimal commas", |table| with_commas(table).text(",").into()),
    text("all quoted", |table| changed(table, |cell| quoted_if(cell, "")).text(",").into()),
    text("byte-order mark", |table| format!("\u{feff}{}", table.text(",")).into()),
    text("UTF-16", |table| utf16(&table.text("\t"), u16::to_le_bytes)),
    text("big-endian UTF-16", |table| utf16(&table.text(","), u16::to_be_bytes)),
    text("CRLF", |table| table.text(",").replace('\n', "\r\n").into()),
    text("no header", |table| Table { header: Vec::new(), ..table.clone() }.text(",").into()),
    text("title", |table| format!("Survey of May\n\n{}", table.text(",")).into()),
    text("comments", |table| format!("# made by hand\n# units: m, s\n{}", table.text(",")).into()),
    text("blank lines", |table| spaced(table, "").into()),
    text("empty rows", |table| spaced(table, &",".repeat(table.header.len() - 1)).into()),
    text("pandas index", |table| {
        table.clone().with_column("", |row| row.to_string()).text(",").into()
    }),
    text("R's write.csv", |table| as_from_r(table).text(",").into()),
    text("R's write.table", |table| {
        as_from_r(table).text("\0").replacen("\"\"\0", "", 1).replace('\0', " ").into()
    }),
    text("identifier", |table| {
        table.clone().with_column("id", |row| (700 + 3 * row).to_string()).text(",").into()
    }),
    text("text column", |table| {
        table.clone().with_column("note", |row| format!("site {}", row % 7)).text(",").into()
    }),
    text("European spreadsheet", |table| {
        format!("\u{feff}{}", with_commas(table).text(";").replace('\n', ";\r\n")).into()
    }),
    text("no last line end", |table| table.text(",").trim_end().into()),
    Form { name: "gzip", extension: "csv.gz", save: |table| gzip(table.text(",").as_bytes()) },
];

const ARRAYS: [Form; 18] = [
    array("float64", |table| npy(table, "<f8", false, false)),
    array("float32", |table| npy(table, "<f4", false, false)),
    array("float16", |table| npy(table, "<f2", false, false)),
    array("int64", |table| npy(table, "<i8", false, false)),
    array("int32", |table| npy(table, "<i4", false, false)),
    array("int16", |table| npy(table, "<i2", false, false)),
    array("int8", |table| npy(table, "|i1", false, false)),
    array("uint64", |table| npy(table, "<u8", false, false)),
    array("uint32", |table| npy(table, "<u4", false, false)),
    array("uint16", |table| npy(table, "<u2", false, false)),
    array("uint8", |table| npy(table, "|u1", false, false)),
    array("big-endian floats", |table| npy(table, ">f8", false, false)),
    array("big-endian integers", |table| npy(table, ">i4", false, false)),
    array("Fortran order", |table| npy(table, "<f8", true, false)),
    array("image stack", |table| npy(table, "|u1", false, true)),
    array("image stack in Fortran order", |table| npy(table, "<f4", true, true)),
    Form {
        name: "gzipped array",
        extension: "npy.gz",
        save: |table| gzip(&npy(table, "<f8", false, false)),
    },
    Form { name: "archive", extension: "npz", save: |table| npz(&npy(table, "<f8", false, false)) },
];

/// The forms that add a column, and its name.
const ADDED: [(&str, &str); 5] = [
    ("pandas index", ""),
    ("R's write.csv", ""),
    ("R's write.table", ""),
    ("identifier", "id"),
    ("text column", "note"),
];

/// These mean nothing without the names of their columns, so they are tried as text only.
const NAMED: [&str; 5] = ["depends", "few", "components", "formulas", "members"];

/// An input, a form of it that is truly ambiguous, and the cause that an error or a note must name.
const AMBIGUOUS: &[(&str, &str, &str)] = &[
    ("depends", "no header", "header"),
    ("depends", "identifier", "a column that is no factor"),
    ("few", "no header", "use the names p, q, r"),
    ("components", "no header", "weight and sigma"),
    ("formulas", "no header", "name,formula"),
    ("colours", "decimal commas", "a decimal comma or pairs"),
    ("predictions", "empty rows", "1 empty row(s) as missing values"),
];

fn changed(table: &Table, change: impl Fn(&str) -> String) -> Table {
    let line = |cells: &Vec<String>| cells.iter().map(|cell| change(cell)).collect();
    Table { header: line(&table.header), rows: table.rows.iter().map(line).collect() }
}

fn quoted_if(cell: &str, holds: &str) -> String {
    if cell.contains(holds) { format!("\"{cell}\"") } else { cell.to_owned() }
}

fn with_commas(table: &Table) -> Table {
    changed(table, |cell| cell.replace('.', ","))
}

fn as_from_r(table: &Table) -> Table {
    let cell = |own: &str| if own.parse::<f64>().is_ok() { own.into() } else { quoted_if(own, "") };
    changed(table, cell).with_column("\"\"", |row| format!("\"{}\"", row + 1))
}

/// With `spacer` below the second row, and twice at the end.
fn spaced(table: &Table, spacer: &str) -> String {
    let text = table.text(",");
    let lines: Vec<&str> = text.lines().collect();
    [&lines[..3], &[spacer], &lines[3..], &[spacer, spacer, ""]].concat().join("\n")
}

fn utf16(text: &str, order: fn(u16) -> [u8; 2]) -> Vec<u8> {
    [0xfeff].into_iter().chain(text.encode_utf16()).flat_map(order).collect()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn npz(array: &[u8]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    archive.start_file("arr_0.npy", zip::write::SimpleFileOptions::default()).unwrap();
    archive.write_all(array).unwrap();
    archive.finish().unwrap().into_inner()
}

/// Version 1 of NumPy's format, for whole numbers from 0 to 127.
fn npy(table: &Table, dtype: &str, fortran: bool, images: bool) -> Vec<u8> {
    let (rows, width) = (table.rows.len(), table.header.len());
    let height = if images && width % 2 == 0 { 2 } else { 1 };
    let shape = match (images, width) {
        (true, _) => format!("{rows}, {height}, {}", width / height),
        (_, 1) => format!("{rows},"),
        _ => format!("{rows}, {width}"),
    };
    let order = if fortran { "True" } else { "False" };
    let header = format!("{{'descr': '{dtype}', 'fortran_order': {order}, 'shape': ({shape}), }}");
    let bytes = |at: usize| {
        let (row, column) = match fortran {
            true => (at % rows, at / rows % height * (width / height) + at / rows / height),
            false => (at / width, at % width),
        };
        let value = i8::try_from(table.rows[row][column].parse::<u8>().unwrap()).unwrap();
        let single = f32::from(value).to_bits();
        let bits = match &dtype[1..] {
            "f8" => f64::from(value).to_bits(),
            "f4" => single.into(),
            // The exponent's bias falls from 127 to 15.
            "f2" => (single >> 13).saturating_sub(112 << 10).into(),
            _ => value as u64,
        };
        let mut bytes = bits.to_le_bytes()[..dtype[2..].parse().unwrap()].to_vec();
        if dtype.starts_with('>') {
            bytes.reverse();
        }
        bytes
    };
    let start = [&b"\x93NUMPY\x01\x00\x76\x00"[..], format!("{header:117}\n").as_bytes()].concat();
    start.into_iter().chain((0..rows * width).flat_map(bytes)).collect()
}

/// The first way in which `found` is not `clean`. Its tables may have one more column, called `added`.
fn difference(clean: &Outcome, found: &Outcome, added: Option<&str>) -> Option<String> {
    let [ours, theirs] = [clean, found].map(|own| figures(&own.result, &["seconds"]));
    if ours != theirs {
        return Some(format!("{:?}", ours.iter().zip(&theirs).find(|(a, b)| a != b)));
    }
    let colours = |own: &Outcome| Some(own.report.split_once("colours 0\"")?.1[..200].to_owned());
    if colours(clean) != colours(found) || clean.report.is_empty() != colours(clean).is_none() {
        return Some("the colours".into());
    }
    let differs = |(name, lines): &(&String, &Vec<Vec<String>>)| {
        let Some(own) = found.tables.get(*name) else { return true };
        let extra =
            usize::from(added.is_some() && lines.len() != 1 && own[0].len() > lines[0].len());
        !lines[1..].iter().map(|cells| &cells[..]).eq(own[1..].iter().map(|cells| &cells[extra..]))
    };
    clean.tables.iter().find(differs).map(|(name, _)| name.clone())
}

/// Tries `input` in each form. If it is the one whose rows the output has, `table` names that output.
fn faults(
    case: Case,
    input: &str,
    table: Option<&str>,
    forms: &[Form],
    whole: bool,
) -> Vec<String> {
    let tables = tables(whole);
    let (folder, own) = (case.prepare(&tables), &tables[input]);
    let clean = run(&folder, case.command()).unwrap_or_else(|error| panic!("{}: {error}", case.0));
    assert!(!figures(&clean.result, &[]).is_empty());
    let fault = |form: &Form| {
        let (file, bytes) = (format!("saved/{input}.{}", form.extension), (form.save)(own));
        std::fs::create_dir_all(folder.path("saved")).unwrap();
        folder.write(&file, &bytes);
        let mut command = case.command().replace(&format!("@{input}"), &file);
        for (at, name) in
            own.header.iter().enumerate().filter(|_| whole || form.name == "no header")
        {
            command = command.replace(&format!("{{{name}}}"), &at.to_string());
        }
        let added = ADDED.iter().find(|own| own.0 == form.name).map(|own| own.1);
        let ambiguous = AMBIGUOUS.iter().find(|own| (own.0, own.1) == (input, form.name));
        let is_carried = |found: &Outcome, table: &str, name: &str| {
            let lines = &found.tables[table];
            let expected = ["1", "2", "703", "site 1"];
            lines[0][0] == name && expected.contains(&lines[2][0].as_str())
        };
        match (run(&folder, &command), ambiguous) {
            (Err(message), Some((.., cause)))
                if message.contains(cause) && message.contains(&file) =>
            {
                None
            }
            (Err(message), _) => Some(message),
            (Ok(found), Some((.., cause))) => {
                (!found.result["notes"].to_string().contains(cause)).then(|| "no message".into())
            }
            (Ok(found), None) => match table.zip(added) {
                Some((table, name)) if !is_carried(&found, table, name) => {
                    Some("the column was lost".into())
                }
                _ => difference(&clean, &found, added),
            },
        }
    };
    let named = |form: &Form| fault(form).map(|fault| format!("{input}, {}: {fault}", form.name));
    forms.iter().filter_map(named).collect()
}

/// A test for each pair of a command and one of its inputs, and the list of those inputs.
macro_rules! pairs {
    ($($test:ident: $case:ident, $input:literal $(=> $table:literal)?;)*) => {
        const INPUTS: &[&str] = &[$($input),*];
        $(#[test]
        fn $test() {
            let table = None $(.or(Some($table)))?;
            let mut all = faults($case, $input, table, &TEXT, false);
            if !NAMED.contains(&$input) {
                all.extend(faults($case, $input, None, &ARRAYS, true));
            }
            assert!(all.is_empty(), "{}:\n{}", $case.0, all.join("\n"));
        })*
    };
}

pairs! {
    disentangle_data: DISENTANGLE, "data" => "factors.csv";
    disentangle_table: DISENTANGLE, "depends";
    disentangle_truth: DISENTANGLE, "truth";
    disentangle_calibration: DISENTANGLE, "few";
    disentangle_predictions: PREDICTIONS, "predictions" => "factors.csv";
    audit_table: AUDIT, "depends";
    transform_data: TRANSFORM, "sheet" => "new.csv";
    certify_data: CERTIFY, "points" => "labels.csv";
    certify_labels: CERTIFY, "labels";
    certify_population: POPULATION, "points" => "labels.csv";
    certify_edges: CUT, "edges";
    certify_node_labels: CUT, "members";
    block_model_edges: BLOCKS, "edges";
    block_model_labels: BLOCKS, "members";
    verify_data: VERIFY, "points";
    verify_labels: VERIFY, "labels";
    verify_edges: VERIFY_CUT, "edges";
    mixture_data: MIXTURE, "points" => "labels.csv";
    mixture_parameters: MIXTURE, "components";
    embed_data: EMBED, "sheet" => "embedding.csv";
    embed_colours: EMBED, "colours";
    embed_distances: PRECOMPUTED, "distances" => "embedding.csv";
    distortion_data: DISTORTION, "sheet" => "distortion.csv";
    distortion_embedding: DISTORTION, "flat";
    explain_data: EXPLAIN, "sheet" => "selected.csv";
    explain_values: EXPLAIN, "flat";
    explain_formulas: EXPLAIN_EMBEDDING, "formulas";
    explain_embedding: EXPLAIN_EMBEDDING, "flat";
    flow_vectors: FIELD, "wind" => "field.csv";
    flow_tracks: TRACKS, "tracks" => "field.csv";
    flow_edges: NETWORK, "edges";
}

#[test]
fn the_manual_counts_what_is_tried() {
    let (text, arrays, pairs) = (TEXT.len(), ARRAYS.len(), INPUTS.len());
    let numeric = INPUTS.iter().filter(|input| !NAMED.contains(input)).count();
    let ambiguous =
        AMBIGUOUS.iter().map(|own| INPUTS.iter().filter(|&&input| input == own.0).count());
    let (runs, ambiguous) = (pairs * text + numeric * arrays, ambiguous.sum::<usize>());
    let manual =
        Vec::from_iter(include_str!("../../../../docs/contributing.md").split_whitespace())
            .join(" ");
    for words in [
        format!("{text} forms of text on each of {pairs} pairs"),
        format!("{arrays} forms of array on the {numeric}"),
        format!("Of the {runs} runs, {} give", runs - ambiguous),
        format!("The other {ambiguous} are ambiguous"),
    ] {
        assert!(manual.contains(&words), "docs/contributing.md should say: {words}");
    }
}

#[test]
fn pandas_numbers_for_names_are_a_header_if_the_rows_then_match() {
    let mut tables = tables(false);
    let clean = run(&DISTORTION.prepare(&tables), DISTORTION.0).unwrap();
    tables.get_mut("flat").unwrap().header = vec!["0".into(), "1".into()];
    let found = run(&DISTORTION.prepare(&tables), DISTORTION.0).unwrap();
    assert_eq!(difference(&clean, &found, None), None);
}

#[test]
fn verify_passes_on_what_the_reader_skipped() {
    let folder = VERIFY.prepare(&tables(false));
    folder.write("points.csv", format!("Survey of May\n\n{}", folder.read("points.csv")));
    assert!(folder.run(&words(VERIFY.command())).contains("Note: skipped 1 line(s) above"));
}

#[test]
fn a_table_in_another_order_is_refused_if_an_identifier_shows_it() {
    let attempt = |[ours, theirs]: [&str; 2], cell: &dyn Fn(usize) -> usize| {
        let mut all = tables(false);
        all.insert("sheet", all["sheet"].clone().with_column(ours, |row| row.to_string()));
        all.insert("flat", all["flat"].clone().with_column(theirs, |row| cell(row).to_string()));
        run(&DISTORTION.prepare(&all), DISTORTION.0).err()
    };
    assert!(attempt(["id", "ID"], &|row| ROWS - 1 - row).unwrap().contains("same order"));
    assert!(attempt(["id", "id"], &|row| ROWS - row).unwrap().contains("same order"));
    // One was saved by pandas, and the other by R.
    assert_eq!(attempt(["", ""], &|row| row + 1), None);
}
