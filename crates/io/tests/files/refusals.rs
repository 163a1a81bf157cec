//! Faulty and ambiguous tables get a message that names the cause.

use levelset_io::{read_dataset, read_json};

use crate::{assert_refused, context, gzip, missing_allowed, read, read_with, with_file};

#[test]
fn a_faulty_cell_is_named_by_line_row_and_column() {
    for (cell, fault) in [
        ("oops", "\"oops\" is not a number"),
        ("#DIV/0!", "the value is missing"),
        ("", "the value is missing"),
        ("NaN", "the value is missing"),
        ("-inf", "\"-inf\" is infinite"),
        ("1e999", "\"1e999\" is infinite"),
    ] {
        let table = format!("Title\r\n\r\nx,y\r\n1,2\r\n\r\n3,{cell}\r\n5,6\r\n");
        assert_refused(read(table), &format!("data.csv: line 6 (row 1), column \"y\": {fault}"));
    }
    assert_refused(read_with("x\n1\ninf\n", &missing_allowed()), "is infinite");
}

#[test]
fn a_stray_word_never_makes_a_text_column_or_a_header() {
    assert_refused(read("x,y\noops,2\n3,4\n5,6\n"), "line 2 (row 0), column \"x\"");
    assert_refused(read("oops,2\n3,4\n5,6\n"), "line 1 (row 0), column 0");
    assert_refused(read("x\n1\noops\n3\n4\n"), "line 3 (row 1)");
    let late_word = format!("x,y\n{}1,oops\n", "1,2\n".repeat(5000));
    assert_refused(read(late_word), "line 5002 (row 5000)");
    let late_numbers = format!("x,y\n{}{}", "1,oops\n".repeat(1200), "1,2\n".repeat(5000));
    assert_refused(read(late_numbers), "line 2 (row 0), column \"y\"");
}

#[test]
fn ambiguous_tables_are_not_guessed_at() {
    for (table, cause) in [
        ("x\ty\n1,234\t5\n12,500\t6\n", "may mark decimals or thousands"),
        ("x;y\n1,5;2\n3;1.234\n", "use one decimal mark"),
        ("x\n1,5\n2,25\n", "decimal comma or pairs"),
        ("1,5\n2,05\n", "decimal comma or pairs"),
        ("x\n1\n2,5\n3\n4\n", "sep=;"),
        ("x,y\n12%,1\n13%,2\n", "not a plain number"),
        ("x,y\n12 kg,1\n13 kg,2\n", "not a plain number"),
        ("0,1\n0.5,2.5\n1.5,3.5\n", "may be data or column names"),
        ("land,2020,2021\nA,0.5,2.5\nB,1.5,3.5\n", "may be data or column names"),
        ("x,y\nleft,right\n1,2\n3,4\n5,6\n", "units or a second header"),
        ("x,x\n1,2\n", "two columns are called \"x\""),
        ("x,,z\n1,2,3\n", "column 1 (counting from 0) has numbers but no name"),
        ("x,y\n224,1460,346\n311,1463,355\n", "line 1 has 2 names, but line 2 has 3 cells"),
        ("x,y,z\n1,2\n3,4\n", "line 1 has 3 names, but line 2 has 2 cells"),
        ("name,x\na,1\nb,2\nTotal,3\n", "the last row is called \"Total\""),
    ] {
        assert_refused(read(table), cause);
    }
}

#[test]
fn broken_tables_are_refused() {
    for (table, cause) in [
        (&b""[..], "the file is empty"),
        (b"\n# nothing\n", "no rows"),
        (b"x,y\n", "a header but no rows"),
        (b"x,y\na,b\n", "no column of numbers"),
        (b"x,y\n1,\n2,\n", "column \"y\" has no values"),
        (b"x,y\n1,2\n3,4\n5", "line 4 (\"5\") has 1 cell(s)"),
        (b"x,y\n1,2\n3,4,5\n6,7\n8,9\n", "line 3 (\"3,4,5\") has 3 cell(s)"),
        (b"n,x\na,1\n\"b,2\nc,3\n", "line 3 opens a quote"),
        (b"n,x\n\"a,1\n\"b,2\nc,3\n", "line 2 opens a quote"),
        (b"n,x\na,1\nJos\xe9,2\n", "line 3 is not valid UTF-8"),
        (b"x\0,\0y\0\n\0", "line 1 has a zero byte"),
    ] {
        assert_refused(read(table), cause);
    }
    let packed = gzip("x,y\n1,2\n".repeat(50).as_bytes());
    assert_refused(read(&packed[..packed.len() - 4]), "cut short");
    assert_refused(
        read_dataset("no such file.csv", &missing_allowed(), &context()),
        "no such file.csv: ",
    );
}

#[test]
fn tables_past_a_limit_are_refused() {
    assert_refused(read(gzip(&vec![b'1'; 40 << 20])), "limit of 32 MiB on line 1");
    assert_refused(read("1,".repeat(1_000_001)), "limit of 1000000 columns");
    assert_refused(read("\n".repeat(3 << 20)), "limit of 100000 blank lines");
}

#[test]
fn json_errors_name_the_file() {
    let json = |text: &str| with_file("model.json", text, |path| read_json::<Vec<f64>>(path));
    assert_eq!(json("\u{feff}[0.1, 2]").unwrap(), [0.1, 2.0]);
    assert_refused(json("[1,\n2"), "model.json: it is not valid JSON");
    assert_refused(json("{}"), "model.json: it is not the kind of file expected");
    let nested = with_file("a", "[".repeat(100_000), |path| read_json::<serde_json::Value>(path));
    assert_refused(nested, "recursion limit");
}
