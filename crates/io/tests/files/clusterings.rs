//! Lists of edges, and files of labels.

use levelset_core::Matrix;
use levelset_io::{EdgeList, LabelFile, Output, TextColumn, read_edges, read_labels};

use super::*;
use crate::context;

fn edges(text: &str) -> Result<EdgeList> {
    with_file("edges.csv", text, |path| read_edges(path, &context()))
}

fn labels(text: &str) -> Result<LabelFile> {
    with_file("labels.csv", text, |path| read_labels(path, &context()))
}

#[test]
fn integer_nodes_sort_by_value_in_every_form() {
    for text in [
        "source,target,weight\n10,2,1.5\n2,-1,3\n",
        "Weight;To;From\r\n1,5;2;10\r\n3;-1;2\r\n",
        ",source,target,weight,kind\n0,10.0,2,1.5,a\n1,2.0,-1,3,b\n",
        "# a graph of three nodes\n10 2 1.5\n2 -1 3\n",
        "node1\tnode2\tweight\n10\t2\t1.5\n2\t-1\t3\n",
    ] {
        let list = edges(text).unwrap();
        assert_eq!(list.nodes, ["-1", "2", "10"], "{text}");
        assert_eq!(list.edges, [(2, 1, 1.5), (1, 0, 3.0)], "{text}");
    }
}

#[test]
fn named_nodes_keep_their_order_with_or_without_a_header() {
    for text in ["SOURCE,TARGET\nc,b\nb,a\n", "c,b\nb,a\n", "c b 1\nb a 1\n"] {
        let list = edges(text).unwrap();
        assert_eq!(list.nodes, ["c", "b", "a"], "{text}");
        assert_eq!(list.edges, [(0, 1, 1.0), (1, 2, 1.0)], "{text}");
    }
}

#[test]
fn bad_edges_name_their_line() {
    assert_refused(
        edges("from,to,weight\n0,1,1\n1,2,-1\n"),
        "line 3: the weight \"-1\" is negative",
    );
    assert_refused(edges("left,right\na,b\nb,c\n"), "line 1 may be a header or an edge");
    assert_refused(edges("a,b,c\n0,1,2\n1,2,3\n"), "put those names in its header");
    assert_refused(edges("0,1,1,0\n1,0,0,1\n"), "4 column(s)");
    assert_refused(edges("source,target\n0,1\n1,NA\n"), "looks like a missing value");
    assert_refused(edges("source,target,value\n0,1,5\n"), "--columns \"source,target,value\"");
}

#[test]
fn labels_are_found_in_every_form() {
    for text in [
        "label\n1\n0\n1\n",
        "1\n0\n1\n",
        "1.000000000000000000e+00\n-0.0\n1\n\n",
        "x;Label;class\n0,5;1,0;a\n0,7;0,0;b\n0,1;1,0;a\n",
        "x cluster\n5 1\n5 0\n5 1\n",
        ",0\n0,1\n1,0\n2,1\n",
        "\"x\"\n\"1\" 1\n\"2\" 0\n\"3\" 1\n",
        "row,name,group\n0,a,1\n1,b,0\n2,c,1\n",
    ] {
        assert_eq!(labels(text).expect(text).labels, ["1", "0", "1"], "{text}");
    }
    for header in ["", "label\n", "type\n", "cell type\n", "Run of May\n\nLabel\n"] {
        let file = labels(&format!("{header}T cell\nB cell\nT cell\nB cell\n")).unwrap();
        assert_eq!(file.labels, ["T cell", "B cell", "T cell", "B cell"], "{header}");
    }
    assert_eq!(
        labels("label\n007\n3E2\n1.10\n1.1\n").unwrap().labels,
        ["007", "3E2", "1.10", "1.1"]
    );
}

#[test]
fn nodes_and_identifiers_come_with_the_labels() {
    let file = labels("Node,team,size,label\n4.0,red,1.5,a\n2,blue,2.5,b\n").unwrap();
    assert_eq!(file.nodes, Some(strings(&["4", "2"])));
    assert_eq!(file.identifiers, [TextColumn::new("team", strings(&["red", "blue"]))]);
    assert_eq!(labels("7 0\n3 1\n5 0\n").unwrap().nodes, Some(strings(&["7", "3", "5"])));
}

#[test]
fn names_with_spaces_and_an_index_leave_the_columns_as_they_are() {
    assert_eq!(edges("bus 1,bus 2\nbus 2,bus 3\n").unwrap().nodes, ["bus 1", "bus 2", "bus 3"]);
    assert_eq!(labels(",0\n0,oak\n1,elm\n2,oak\n").unwrap().labels, ["oak", "elm", "oak"]);
}

#[test]
fn labels_and_edges_may_be_stored_as_text_arrays_or_parquet() {
    assert_eq!(
        read_labels(fixture("words.npy"), &context()).unwrap().labels,
        ["T cell", "ß", "T cell"]
    );
    let file = read_labels(fixture("graph.parquet"), &context()).unwrap();
    assert_eq!(file.labels, ["7", "", "7"]);
    let list = read_edges(fixture("graph.parquet"), &context()).unwrap();
    assert_eq!(list.nodes, ["a, b", "=c", "d"]);
    assert_eq!(list.edges, [(0, 1, 1.5), (1, 2, 2.0), (2, 0, 0.25)]);
    assert_refused(read_edges(fixture("counting.npy"), &context()), "a row source,target[,weight]");
    assert_refused(read_edges(fixture("csr.npz"), &context()), "must be square");
}

#[test]
fn names_that_look_alike_stay_apart_with_a_note() {
    let file = labels("label\nT cell\nt\u{a0}cell\nT cell\n").unwrap();
    assert!(file.labels[0] != file.labels[1] && file.notes[0].contains("only in case or spaces"));
    assert_eq!(file.labels[1], "t cell");
    assert!(edges("from,to\nann,bob\nAnn,bob\n").unwrap().notes[0].contains("\"ann\" and \"Ann\""));
}

#[test]
fn gaps_are_left_for_the_caller_to_judge() {
    let list = edges("from,to,weight\n2,,1\n1,2,NA\n").unwrap();
    assert_eq!(format!("{:?}", list.edges), "[(1, 2, 1.0), (0, 1, NaN)]");
    assert_eq!(list.nodes, ["1", "2", ""]);
    assert_eq!(labels("id,label\n0,1\n1,NaN\n").unwrap().labels, ["1", "NaN"]);
    assert_eq!(labels("NA\na\nb\n").unwrap().labels, ["NA", "a", "b"]);
    for text in ["label\na\n\na\n", "a\n\na\n", "Run of May\n\nlabel\na\n\na\n"] {
        let places =
            levelset_io::EmptyRows::default().align(3, &labels(text).unwrap().empty_rows, 2);
        assert_eq!(places.unwrap(), [Some(0), None, Some(1)], "{text}");
    }
}

#[test]
fn bad_labels_name_their_line() {
    assert_refused(labels("node,label\na,1\na,2\n"), "line 3 lists node \"a\" again");
    assert_refused(labels("a,b\n1,1\n1,1\n"), "call the one with the labels label");
    assert_refused(labels("label,LABEL\n1,2\n"), "two columns");
}

#[test]
fn written_labels_read_back() {
    let folder = tempfile::tempdir().unwrap();
    let [table, vector, matrix] = ["a.csv", "b.npy", "c.npy"].map(|name| folder.path().join(name));
    let names = strings(&["T cell", "=1+1", "a,b", "# c", "-1", "T cell"]);
    let mut output = Output::new(&[]);
    let columns = [TextColumn::new("label", names.clone())];
    output.csv(&table, &columns, &[], Matrix::zeros((0, 0)).view()).unwrap();
    output.npy(&vector, ndarray::array![1.0, -0.0, 2.5].into_dyn().view()).unwrap();
    output.npy(&matrix, Matrix::eye(2).into_dyn().view()).unwrap();
    output.commit().unwrap();
    assert_eq!(read_labels(table, &context()).unwrap().labels, names);
    assert_eq!(read_labels(vector, &context()).unwrap().labels, ["1", "0", "2.5"]);
    assert_refused(read_labels(matrix, &context()), "2 columns");
}
