//! Choosing columns, missing values, and tables of text.

use levelset_core::find_name;
use levelset_io::{ReadOptions, TextColumn, read_text_table};
use ndarray::array;

use crate::{assert_refused, context, missing_allowed, read, read_with, strings, with_file};

fn columns(names: &[&str]) -> ReadOptions {
    ReadOptions::default().with_columns(strings(names))
}

#[test]
fn names_match_exactly_or_else_in_one_other_case() {
    let names = strings(&["x", "X", "Größe", "ab", "AB"]);
    let found = ["X", "größe", "Ab", "y"].map(|wanted| find_name(&names, wanted));
    assert_eq!(found, [Some(1), Some(2), None, None]);
}

#[test]
fn chosen_columns_come_in_order_and_the_others_are_not_parsed() {
    let table = "id,name,x,broken,Y\n7,a,1,1,2\n8,b,3,oops,4\n";
    let data = read_with(table, &columns(&["y", "id"])).unwrap();
    assert_eq!(data.values, array![[2.0, 7.0], [4.0, 8.0]]);
    assert_eq!(data.names.unwrap(), ["Y", "id"]);
    assert_eq!(data.identifiers, [TextColumn::new("name", strings(&["a", "b"]))]);
    assert_refused(read_with(table, &columns(&["z"])), "the columns are \"id\", \"name\"");
    assert_refused(read_with(table, &columns(&["x", "X"])), "chosen twice");
    assert_refused(read_with(table, &columns(&["name"])), "\"a\" is not a number");
    assert_eq!(read_with("5,6,4\n", &columns(&["2", "0"])).unwrap().values, array![[4.0, 5.0]]);
    assert_refused(read_with("5,6,4\n", &columns(&["3"])), "from 0 to 2");
}

#[test]
fn identifiers_keep_their_spelling_and_fractions_are_features() {
    let data = read("id,index,ok\n007,1.5,True\n9007199254740993,2,FALSE\n").unwrap();
    assert_eq!(data.identifiers[0].cells, ["007", "9007199254740993"]);
    assert_eq!(data.values, array![[1.5, 1.0], [2.0, 0.0]]);
    assert_eq!(data.notes, ["kept as identifiers, not features: \"id\""]);
}

#[test]
fn a_spreadsheets_errors_are_missing_values_and_its_serial_dates_get_a_note() {
    assert_refused(
        read("x,y\n1,2\n#DIV/0!,3\n4,5\n"),
        "(row 1), column \"x\": the value is missing",
    );
    assert!(read("Date,y\n45294,2\n45295,3\n").unwrap().notes[0].contains("spreadsheet's dates"));
    assert!(read("Date,y\n1,45294\n2,45295\n").unwrap().notes.is_empty());
}

#[test]
fn a_column_that_starts_empty_is_judged_by_its_later_cells() {
    let table = format!("x,late,note,index,y\n{}1,2.5,hello,0.5,4\n", "1,,,3,4\n".repeat(1500));
    let data = read_with(table, &missing_allowed()).unwrap();
    assert_eq!(data.names.unwrap(), ["x", "late", "index", "y"]);
    assert_eq!(data.values.row(1500), array![1.0, 2.5, 0.5, 4.0]);
    assert!(data.values[[0, 1]].is_nan());
    assert_eq!(data.identifiers[0].cells[1500], "hello");
}

#[test]
fn marks_inside_cells_are_not_taken_for_the_separator() {
    for table in [
        "name,body weight kg\nplot 1 a,-1.5\nplot 2 b,2.5\n",
        "name weight\ne;f -1,5\ng;h 2,5\n",
        "tags\tweight\n1,2,x\t-1.5\n4,5,y\t2.5\n",
        "sep=;\nweight\n-1,5\n2,5\n",
    ] {
        assert_eq!(read(table).unwrap().values, array![[-1.5], [2.5]], "{table:?}");
    }
    assert_eq!(read("a 3 -1,5\nb 4 2,5\n").unwrap().values, array![[3.0, -1.5], [4.0, 2.5]]);
}

#[test]
fn numbers_can_be_names() {
    for (table, names) in [
        (",0,1\n0,5,6\n1,7,8\n", &["0", "1"][..]),
        ("id,950,951\n0,5,6\n1,7,8\n", &["950", "951"]),
        ("\"2020\",\"2021\"\n5,6\n7,8\n", &["2020", "2021"]),
        ("0,1,2,3\n5,1,9,2\n7,8,1,1\n", &["0", "1", "2", "3"]),
    ] {
        let data = read(table).unwrap();
        assert_eq!((data.values.nrows(), data.names.unwrap()), (2, strings(names)));
    }
    let falling = read(format!("0,1,2,3\n{}", "5.1,3.5,1.4,0.2\n".repeat(10))).unwrap();
    assert_eq!(falling.values.nrows(), 10);
    assert_eq!(read("0,1,2,3\n4,5,6,7\n").unwrap().values.nrows(), 2);
}

#[test]
fn empty_rows_keep_their_place_when_values_may_be_missing() {
    let first_column = |table: &str| {
        format!("{:?}", read_with(table, &missing_allowed()).unwrap().values.column(0).to_vec())
    };
    assert_eq!(first_column("x,y\n,\n1,2\n\n,\n3,4\n,\n,\n"), "[NaN, 1.0, NaN, 3.0]");
    assert_eq!(first_column("x\n1\n\n3\n\n"), "[1.0, NaN, 3.0]");
    assert_eq!(first_column("x\n1\n\"\"\n"), "[1.0, NaN]");
    assert_eq!(first_column("x,y\n#N/A,1\nnull,2\nNA,3\n4,nan\n"), "[NaN, NaN, NaN, 4.0]");
    let skipped = read("x,y\n1,2\n,\n3,4\n").unwrap();
    assert_eq!(skipped.notes, ["skipped 1 empty row(s) within the data, the first on line 3"]);
}

#[test]
fn rows_that_cross_buffers_are_whole() {
    let rows: String = (0..90_000).map(|row| format!("\"é\r\n{row}\";{row},5\r\n")).collect();
    let data = read(format!("name;x\r\n{rows}")).unwrap();
    assert_eq!(data.values.nrows(), 90_000);
    for (row, name) in data.identifiers[0].cells.iter().enumerate() {
        assert_eq!((name, data.values[[row, 0]]), (&format!("é\n{row}"), row as f64 + 0.5));
    }
}

#[test]
fn a_dependency_table_keeps_its_paths_and_formulas() {
    let table =
        |text: &str| with_file("depends.csv", text, |path| read_text_table(path, &context()));
    for text in [
        "# note\nmodel,a,b\nmy models/m 1.onnx,1,0\n\"atan2(y, x)\",0,1\n2 * x + 1, 1, 1\n",
        "sep=;\nmodel;a;b;\nmy models/m 1.onnx;1;0;\natan2(y, x);0;1;\n2 * x + 1;1;1;\n;;;\n",
        "\n,model,a,b\n0,my models/m 1.onnx,1,0\n1,\"atan2(y, x)\",0,1\n2,2 * x + 1,1,1\n",
        "\nmodel a b\n\"my models/m 1.onnx\" 1 0\n\"atan2(y, x)\" 0 1\n\"2 * x + 1\" 1 1\n",
    ] {
        let table = table(text).unwrap();
        assert_eq!(table.header, ["model", "a", "b"]);
        let rows: Vec<_> = table.rows.iter().map(|row| (row.line, row.cells.join("|"))).collect();
        let expected =
            [(3, "my models/m 1.onnx|1|0"), (4, "atan2(y, x)|0|1"), (5, "2 * x + 1|1|1")];
        assert_eq!(rows, expected.map(|(line, cells)| (line, cells.to_owned())));
    }
    assert_eq!(table(",a\nm.onnx,1\n").unwrap().rows[0].cells, ["m.onnx", "1"]);
    assert_eq!(table("source,target\nA,B\nB,C\n").unwrap().rows.len(), 2);
    assert_refused(table("model,a,b\natan2(y, x),0,1\n"), "put quotes around");
    assert_refused(table("m.onnx,1,0\nn.onnx,0,1\n"), "put a header");
}
