//! A format that only this file knows serves every job, as data, labels, edges and dependency table.

use std::io::{Cursor, Read};
use std::path::Path;

use levelset::certify::CertifyJob;
use levelset::disentangle::AuditJob;
use levelset::io::{Column, Input, ReadOptions, SeekableFile, Table, TableReader, read_dataset};
use levelset::{Error, Result, context};
use serde_json::{Map, Value, json};

use crate::folder::Folder;

const MAGIC: &str = "BOOK";

/// After `BOOK`, a JSON object of sheets. A sheet is an object of columns, or a text of cells.
struct Book;

impl TableReader for Book {
    fn recognises(&self, _: &Path, start: &[u8]) -> bool {
        start.starts_with(MAGIC.as_bytes())
    }

    fn has_members(&self) -> bool {
        true
    }

    fn open(&self, mut file: SeekableFile, member: Option<&str>) -> Result<Table> {
        let damaged = |error: std::io::Error| Error::input(error.to_string());
        file.read_exact(&mut [0; MAGIC.len()]).map_err(damaged)?;
        let sheets: Map<String, Value> =
            serde_json::from_reader(file).map_err(|error| damaged(error.into()))?;
        match member.map_or(sheets.values().next(), |name| sheets.get(name)) {
            Some(Value::Object(columns)) => {
                Table::from_columns(columns.iter().map(column).collect())
            }
            Some(Value::String(cells)) => Ok(Table::from_text(Cursor::new(cells.clone()))),
            _ => Err(Error::input("it has no such sheet")),
        }
    }
}

fn column((name, cells): (&String, &Value)) -> Column {
    let cells = || cells.as_array().into_iter().flatten();
    match cells().map(|cell| cell.as_str().map(String::from)).collect() {
        Some(words) => Column::text(name, words),
        None => {
            Column::numbers(name, cells().map(|cell| cell.as_f64().unwrap_or(f64::NAN)).collect())
        }
    }
}

/// Each sheet of a book, by its name.
fn book(folder: &Folder) -> impl Fn(&str) -> Input {
    let sheets = json!({
        "points": {"id": [1, 2, 3, 4], "x": [0, 1, 90, 91], "y": [1.5, 0, 90, 90.5]},
        // In another order than the points, so that only the identifiers can match them.
        "labels": {"id": [3, 1, 4, 2], "label": ["far", "near", "far", "near"]},
        "edges": {
            "source": ["a", "b", "c"], "target": ["b", "c", "d"], "weight": [9, 0.5, 9],
        },
        "groups": "A title\n\nnode;label\na;left\nb;left\nc;right\nd;right\n",
        "depends": {"model": ["ruler", "area"], "length": [1, 1], "width": [0, 1]},
        "gap": {"x": [1, null]},
        "ragged": {"x": [1, 2], "y": [1]},
    });
    folder.write("study.book", format!("{MAGIC}{sheets}"));
    let book = Input::from(folder.path("study.book")).with_reader(Book);
    move |sheet| book.clone().with_member(sheet)
}

/// All that a job found, without the names of its inputs.
fn findings(result: Result<impl serde::Serialize>) -> Value {
    let mut result = serde_json::to_value(result.unwrap()).unwrap();
    result.as_object_mut().unwrap().retain(|key, _| key != "inputs" && key != "notes");
    result
}

#[test]
fn its_data_and_labels_give_the_certificate_that_csv_does() {
    let folder = Folder::new();
    let sheet = book(&folder);
    folder.write("points.csv", "id,x,y\n1,0,1.5\n2,1,0\n3,90,90\n4,91,90.5\n");
    folder.write("labels.csv", "label\nnear\nnear\nfar\nfar\n");
    let certify =
        |data, labels| findings(CertifyJob::new(data).with_labels(labels).run(&context()));
    let found = certify(sheet("points"), sheet("labels"));
    assert_eq!(found["optimal"], true);
    assert_eq!(found, certify(folder.path("points.csv").into(), folder.path("labels.csv").into()));
}

#[test]
fn its_edges_give_the_certificate_that_csv_does() {
    let folder = Folder::new();
    let sheet = book(&folder);
    folder.write("edges.csv", "source,target,weight\na,b,9\nb,c,0.5\nc,d,9\n");
    let certify = |edges| {
        findings(
            CertifyJob::new(edges).with_graph(true).with_labels(sheet("groups")).run(&context()),
        )
    };
    let found = certify(sheet("edges"));
    assert_eq!(found["cluster_names"], json!(["left", "right"]));
    assert_eq!(found, certify(folder.path("edges.csv").into()));
}

#[test]
fn its_dependency_table_gives_the_audit_that_csv_does() {
    let folder = Folder::new();
    folder.write("depends.csv", "model,length,width\nruler,1,0\narea,1,1\n");
    let audit = |depends| findings(AuditJob::new(depends).run(&context()));
    assert_eq!(audit(book(&folder)("depends")), audit(folder.path("depends.csv").into()));
}

#[test]
fn its_faults_get_the_usual_messages() {
    let folder = Folder::new();
    let sheet = book(&folder);
    for (name, words) in [
        ("gap", "study.book: row 1 (counting from 0), column \"x\": the value is missing"),
        ("ragged", "study.book: column \"y\" has 1 cells, but the table has 2 rows"),
        ("absent", "study.book: it has no such sheet"),
    ] {
        let error = read_dataset(sheet(name), &ReadOptions::default(), &context()).unwrap_err();
        assert!(error.to_string().contains(words), "{error}");
    }
}
