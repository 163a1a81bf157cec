//! Models find their columns by name, and say so when they cannot.

use levelset::ndarray::{Axis, s};
use levelset::{Matrix, Seed};
use levelset_core::stats::{correlation, ranks};
use serde_json::Value;

use crate::folder::{Folder, csv};
use crate::graphs::{FLOAT, graph_to_y, node, rows_input};

const COLUMNS: [&str; 3] = ["length (cm)", "width", "3rd"];
/// As skl2onnx spells them.
const INPUTS: [&str; 3] = ["length__cm_", "width", "_3rd"];

fn sides() -> Matrix {
    let mut random = Seed::new(0).random();
    Matrix::from_shape_simple_fn((400, 3), || (random.uniform(1.0, 3.0) * 1e4).round() / 1e4)
}

fn model(operator: &str, operands: [&str; 2], inputs: &[&str]) -> Vec<u8> {
    let inputs = inputs.iter().map(|name| rows_input(name, FLOAT, 1));
    graph_to_y(&Vec::from_iter(inputs.chain([node(operator, &operands, "y", &[])])))
}

fn write_data(folder: &Folder, name: &str, order: [usize; 3]) {
    let header = order.map(|column| COLUMNS[column]).join(",");
    folder.write(name, csv(&header, &sides().select(Axis(1), &order)));
}

/// Three models for each pair of sides, with inputs for `all` three sides or only for their own.
fn boxes(all: bool) -> Folder {
    let (folder, mut table) = (Folder::new(), "model,p,q,r\n".to_owned());
    for (a, b, marks) in [(0, 1, "1,1,0"), (0, 2, "1,0,1"), (1, 2, "0,1,1")] {
        for operator in ["Mul", "Div", "Sub"] {
            let (name, own) = (format!("{operator}{a}{b}.onnx"), [INPUTS[a], INPUTS[b]]);
            folder.write(&name, model(operator, own, if all { &INPUTS } else { &own }));
            table += &format!("{name},{marks}\n");
        }
    }
    folder.write("depends.csv", table);
    write_data(&folder, "data.csv", [2, 0, 1]);
    folder
}

fn assert_recovered(factors: &Matrix) {
    for (found, side) in factors.columns().into_iter().zip(sides().columns()) {
        let agreement = correlation(ranks(found).view(), ranks(side).view());
        assert!(agreement.abs() > 0.99, "{agreement}");
    }
}

fn order_note(result: &Value) -> Option<&str> {
    let mut notes = result["notes"].as_array().unwrap().iter().filter_map(Value::as_str);
    notes.find(|note| note.contains("by name"))
}

/// The data with more columns in front, of which one has gaps.
fn with_others(folder: &Folder, name: &str) {
    let data = folder.read("data.csv");
    let lines = data.lines().enumerate().map(|(line, text)| match line {
        0 => format!("sample,price,{text}\n"),
        _ => format!("s{line},{},{text}\n", if line % 7 == 0 { "" } else { "2.5" }),
    });
    folder.write(name, lines.collect::<String>());
}

#[test]
fn factors_are_recovered_and_stored_whatever_the_order_of_the_columns() {
    for all in [true, false] {
        let folder = boxes(all);
        with_others(&folder, "wide.csv");
        let result =
            folder.json("disentangle wide.csv --depends depends.csv --out out --no-report");
        assert_eq!(order_note(&result), None);
        let factors = folder.matrix("out/factors.csv");
        assert_recovered(&factors);

        // The new rows need none of the columns that no model reads.
        write_data(&folder, "new.csv", [1, 2, 0]);
        folder.run("transform out/model.json new.csv --out again.npy");
        assert!((folder.matrix("again.npy") - factors).iter().all(|miss| miss.abs() < 1e-6));
    }
}

#[test]
fn a_stored_model_that_records_no_columns_feeds_its_graphs_in_order() {
    let folder = boxes(true);
    write_data(&folder, "data.csv", [0, 1, 2]);
    folder.run("disentangle data.csv --depends depends.csv --out out --no-report");
    // Earlier releases stored this for a fit on columns of the inputs' names in another order.
    let mut stored: Value = serde_json::from_str(&folder.read("out/model.json")).unwrap();
    stored["columns"] = serde_json::json!(["width", "3rd", "length (cm)"]);
    assert!(!stored.to_string().contains("\"reads\""));
    folder.write("earlier.json", stored.to_string());
    folder.write("new.csv", csv("width,3rd,length (cm)", &sides()));
    folder.run("transform earlier.json new.csv --out again.npy");
    let misses = folder.matrix("again.npy") - folder.matrix("out/factors.csv");
    assert!(misses.iter().all(|miss| miss.abs() < 1e-6));
}

#[test]
fn transform_feeds_an_onnx_file_by_name() {
    let (folder, x) = (boxes(false), sides());
    with_others(&folder, "wide.csv");
    folder.write(
        "ids.csv",
        csv("width,store_id", &x.slice(s![.., 1..]).round()).replace(".00000", ""),
    );
    folder.write("ids.onnx", model("Sub", ["store_id", "width"], &["store_id", "width"]));
    let ratio = &x.column(0) / &x.column(2);
    for (arguments, expected) in [
        ("Div02.onnx wide.csv", ratio),
        ("Sub12.onnx data.csv --columns 3rd,width", &x.column(1) - &x.column(2)),
        ("ids.onnx ids.csv", x.column(2).round() - x.column(1).round()),
    ] {
        let result = folder.json(&format!("transform {arguments} --out y.npy"));
        assert_eq!(order_note(&result), None);
        // The models are in single precision.
        let misses = &folder.matrix("y.npy").column(0) - &expected;
        assert!(misses.iter().all(|miss| miss.abs() < 1e-5), "{arguments}");
    }
}

#[test]
fn names_that_do_not_all_match_are_refused_unless_the_columns_are_listed_in_order() {
    let folder = boxes(true);
    folder.write("data.csv", csv("length,width,3rd", &sides()));
    for job in
        ["disentangle data.csv --depends depends.csv", "transform Mul01.onnx data.csv --out y.npy"]
    {
        let cause = ["Mul01.onnx", "lacks 'length__cm_'"];
        folder.refuses(job, &cause);
        folder.refuses(&format!("{job} --columns width,length,3rd"), &cause);
        let result = folder.json(&format!("{job} --columns length,width,3rd"));
        assert!(order_note(&result).unwrap().contains("'length', 'width', '3rd'"));
    }
    folder.write("data.csv", csv("length [cm],length (cm),width", &sides()));
    folder.refuses("transform Mul01.onnx data.csv --out y.npy", &["could be any of the columns"]);
}

#[test]
fn the_summary_gives_the_order_that_was_used_without_names() {
    let folder = boxes(true);
    folder.write("data.csv", csv("a,b,c", &sides()));
    let result = folder.json("disentangle data.csv --depends depends.csv");
    assert!(order_note(&result).unwrap().contains("in this order: 'a', 'b', 'c'"));
    assert!(folder.run("transform Mul01.onnx data.csv --out y.npy").contains("'a', 'b', 'c'"));

    folder.write("bare.csv", csv("", &sides()).trim_start());
    assert!(folder.run("transform Mul01.onnx bare.csv --out y.npy").contains("no header"));
    folder.write("Sub12.onnx", model("Sub", ["width", "_3rd"], &["width", "_3rd", "length__cm_"]));
    folder.refuses("disentangle bare.csv --depends depends.csv", &["Sub12.onnx", "no one order"]);
}

#[test]
fn explain_feeds_its_models_by_name() {
    let folder = Folder::new();
    let line =
        Matrix::from_shape_fn((300, 3), |(row, column)| [2.0, 1.0, row as f64 / 100.0][column]);
    folder.write("data.csv", csv("two,one,long", &line));
    folder.write("varies.onnx", model("Mul", ["long", "one"], &["long", "one", "two"]));
    folder.write("ratio.onnx", model("Div", ["long", "two"], &["two", "long"]));
    for (arguments, slope) in [
        ("--dictionary varies.onnx", 1.0),
        ("--dictionary ratio.onnx", 0.5),
        ("--dictionary ratio.onnx --columns long,one", 0.5),
    ] {
        folder
            .run(&format!("explain data.csv --intrinsic-dim 1 --out out --no-report {arguments}"));
        let misses = &folder.matrix("out/selected.csv").column(0) - &line.column(2) * slope;
        assert!(misses.iter().all(|miss| miss.abs() < 1e-5), "{arguments}");
    }
    folder.write("data.csv", csv("two,uno,long", &line));
    folder.refuses("explain data.csv --dictionary varies.onnx", &["varies.onnx", "lacks 'one'"]);
}
