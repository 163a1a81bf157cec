//! One table, saved in many ways.

use ndarray::array;

use crate::{gzip, read, strings};

const CLEAN: &str = "a,b,c\n1.5,-2,30\n4,0.25,6\n7,8,9.75\n";

#[track_caller]
fn assert_same(bytes: impl AsRef<[u8]>, named: bool, identifiers: usize) {
    let form = String::from_utf8_lossy(bytes.as_ref()).into_owned();
    let data = read(bytes).unwrap_or_else(|error| panic!("{form:?}: {error}"));
    let expected = array![[1.5, -2.0, 30.0], [4.0, 0.25, 6.0], [7.0, 8.0, 9.75]];
    assert_eq!(data.values, expected, "{form:?}");
    assert_eq!(data.names, named.then(|| strings(&["a", "b", "c"])), "{form:?}");
    assert_eq!(data.identifiers.len(), identifiers, "{form:?}");
}

#[test]
fn every_combination_of_separator_mark_line_end_and_preamble_reads_alike() {
    let preambles = ["", "Boxes\n", "Boxes, measured in May\n\n", "# one\n# two, \"three\n", "\n"];
    for separator in [",", ", ", ";", " ; ", "\t", "|", " ", "   "] {
        for mark in [".", ","].into_iter().filter(|mark| !separator.contains(mark)) {
            let table = CLEAN.replace(',', separator).replace('.', mark);
            for line_end in ["\n", "\r\n", "\r"] {
                for preamble in preambles {
                    assert_same(format!("{preamble}{table}").replace('\n', line_end), true, 0);
                }
                assert_same(table.split_once('\n').unwrap().1.replace('\n', line_end), false, 0);
            }
        }
    }
}

#[test]
fn encodings_and_gzip_read_alike() {
    let marked = format!("\u{feff}{CLEAN}");
    assert_same(&marked, true, 0);
    for order in [u16::to_le_bytes, u16::to_be_bytes] {
        let bytes: Vec<u8> = marked.encode_utf16().flat_map(order).collect();
        assert_same(gzip(&bytes), true, 0);
        assert_same(bytes, true, 0);
    }
    let (start, end) = CLEAN.as_bytes().split_at(13);
    assert_same([gzip(start), gzip(end)].concat(), true, 0);
}

#[test]
fn what_surrounds_the_table_is_skipped() {
    for form in [
        CLEAN.trim_end().to_owned(),
        format!("sep=;\n{}", CLEAN.replace(',', ";")),
        format!("sep=:\n{}", CLEAN.replace(',', ":")),
        format!("# {CLEAN}"),
        format!("#{CLEAN}"),
        format!("# {}", CLEAN.replace(',', " ")),
        format!("#####\n##source=lab\n#x,y,z\n{CLEAN}"),
        format!("Boxes,,\nRows,3,\n,,\n{CLEAN},,\n,,\n"),
        format!("Size,Weight,\n{CLEAN}"),
        format!("```csv\n{CLEAN}```\n"),
        CLEAN.replace('\n', ",,\n"),
        CLEAN.replace('\n', ",\n").replacen(",\n", "\n", 1),
        CLEAN.replacen('\n', ",\n", 1),
        CLEAN.replace("\n4", "\n\n  \n,,\n# checked\n#again\n4"),
        CLEAN.replace('-', "−"),
        "\"a\", \"b\",\"c\"\n\"1,5\", \"-2\",30\n4,\"0,25\",6\n7,8,\"9,75\"\n".to_owned(),
        "    a     b  c\n15e-1    -2\t30\n   +4   .25  6.\n    7     8  9.75  \n".to_owned(),
    ] {
        assert_same(form, true, 0);
    }
}

#[test]
fn index_and_text_columns_are_not_features() {
    let labelled = |name: &str, labels: [&str; 3]| {
        let starts = [name.to_owned()].into_iter().chain(labels.map(|label| format!("{label},")));
        starts
            .zip(CLEAN.lines())
            .map(|(start, line)| format!("{start}{line}\n"))
            .collect::<String>()
    };
    for name in [",", "\"\",", "Unnamed: 0,", "#,", "ID,", "Row,", "sample_id,", "patientId,", ""] {
        assert_same(labelled(name, ["1", "2", "3"]), true, 1);
    }
    for name in ["name,", ",", ""] {
        assert_same(labelled(name, ["#ff0", "\"b, c\"", "d e"]), true, 1);
    }
    assert_same(labelled("day,", ["2024-01-02 10:00", "02.01.2024", "10.1.2024"]), true, 1);
    assert_same(labelled("", ["\"7\"", "\"3\"", "\"5\""]).replace(',', " "), true, 1);
    assert_same(labelled("", ["x", "y", "z"]).split_once('\n').unwrap().1, false, 1);
}
