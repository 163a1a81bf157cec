//! Output is all or nothing, and reads back as it was written.

use std::fs;
use std::path::Path;

use levelset_core::{Matrix, Seed};
use levelset_io::{Output, TextColumn, read_arrays, read_dataset, read_json};
use ndarray::{Array, array};

use crate::{assert_refused, context, missing_allowed, read_with, strings};

fn listing(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name());
    let mut names: Vec<String> = entries.map(|name| name.into_string().unwrap()).collect();
    names.sort();
    names
}

fn csv_text(identifiers: &[TextColumn], names: &[String], values: &Matrix) -> String {
    let folder = tempfile::tempdir().unwrap();
    let (path, mut output) = (folder.path().join("out.csv"), Output::new(&[]));
    output.csv(&path, identifiers, names, values.view()).unwrap();
    output.commit().unwrap();
    fs::read_to_string(path).unwrap()
}

#[test]
fn numbers_read_back_bit_for_bit() {
    let mut random = Seed::new(1).random();
    let mut values = random.normal_matrix(30_000, 3);
    values.mapv_inplace(|value| value * 10f64.powf(random.uniform(-300.0, 300.0)));
    values.row_mut(0).assign(&array![-0.0, f64::MAX, 5e-324]);
    values.row_mut(7).fill(f64::NAN);
    values.row_mut(29_999).fill(f64::NAN);
    let names = strings(&["1", "2", "NA"]);
    let data = read_with(csv_text(&[], &names, &values), &missing_allowed()).unwrap();
    assert!(data.values.mapv(f64::to_bits) == values.mapv(f64::to_bits));
    assert_eq!(data.names.unwrap(), names);
    let short = csv_text(&[], &strings(&["x"]), &array![[0.1], [-3.0], [f64::NAN], [1e21]]);
    assert_eq!(short, "x\n0.1\n-3\n\"\"\n1e21\n");
}

#[test]
fn formulas_stay_text_and_read_back() {
    let pairs = [
        ("=1+1", "'=1+1"),
        ("+x", "'+x"),
        ("-2+3", "'-2+3"),
        ("@SUM(A1)", "'@SUM(A1)"),
        ("'=1", "''=1"),
        ("-2.5", "-2.5"),
        ("x;=1+1;-2;\"@y\n+z", "x;'=1+1;-2;'\"@y\n'+z"),
        ("x;'=1", "x;''=1"),
        ("'tis", "'tis"),
        ("# a", "# a"),
        ("a,\"b\";\nc", "a,\"b\";\nc"),
        ("</script>", "</script>"),
    ];
    let identifiers = [TextColumn::new("@name", strings(&pairs.map(|(text, _)| text)))];
    let text = csv_text(&identifiers, &strings(&["=y"]), &Matrix::ones((pairs.len(), 1)));

    let mut peer = csv::Reader::from_reader(text.as_bytes());
    assert_eq!(peer.headers().unwrap(), vec!["'@name", "'=y"]);
    let stored: Vec<String> = peer.records().map(|row| row.unwrap()[0].to_owned()).collect();
    assert_eq!(stored, pairs.map(|(_, stored)| stored));

    let data = read_with(text, &missing_allowed()).unwrap();
    assert_eq!((data.identifiers, data.names.unwrap()), (identifiers.to_vec(), strings(&["=y"])));
}

#[test]
fn arrays_and_json_read_back() {
    let folder = tempfile::tempdir().unwrap();
    let (npy, json) = (folder.path().join("a/b/j.npy"), folder.path().join("a/r.json"));
    let array = Array::range(0.0, 24.0, 1.0).into_shape_with_order(vec![2, 3, 4]).unwrap();
    let mut output = Output::new(&[]);
    output.npy(&npy, array.t()).unwrap();
    output.json(&json, &[0.1 + 0.2]).unwrap();
    assert!(!npy.exists() && !json.exists());
    output.commit().unwrap();
    assert_eq!(read_arrays(&npy, &context()).unwrap(), [("j".to_owned(), array.t().to_owned())]);
    assert_eq!(read_dataset(&npy, &missing_allowed(), &context()).unwrap().values.dim(), (4, 6));
    assert_eq!(read_json::<[f64; 1]>(&json).unwrap(), [0.1 + 0.2]);
    assert_eq!(listing(&folder.path().join("a")), ["b", "r.json"]);
}

#[test]
fn without_a_commit_nothing_changes() {
    let folder = tempfile::tempdir().unwrap();
    let earlier = folder.path().join("earlier.txt");
    fs::write(&earlier, "old").unwrap();
    let mut output = Output::new(&[]);
    output.text(&earlier, "new").unwrap();
    output.text(&folder.path().join("a/b/c.txt"), "new").unwrap();
    assert_refused(output.text(&earlier, "again"), "two outputs have this name");
    let uneven = output.csv(&folder.path().join("t.csv"), &[], &[], array![[1.0]].view());
    assert_refused(uneven, "the number of names is 0");
    drop(output);
    assert_eq!(listing(folder.path()), ["earlier.txt"]);
    assert_eq!(fs::read_to_string(earlier).unwrap(), "old");
}

#[test]
fn a_commit_that_fails_midway_is_undone() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name: &str| folder.path().join(name);
    fs::write(at("earlier"), "old").unwrap();
    let mut output = Output::new(&[]);
    for name in ["earlier", "fresh", "lost/third", "last"] {
        output.text(&at(name), "new").unwrap();
    }
    fs::remove_dir_all(at("lost")).unwrap();
    assert_refused(output.commit(), "third");
    assert_eq!(listing(folder.path()), ["earlier"]);
    assert_eq!(fs::read_to_string(at("earlier")).unwrap(), "old");
}

#[test]
fn inputs_and_folders_are_not_destinations() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name: &str| folder.path().join(name);
    fs::write(at("in.npz"), "input").unwrap();
    fs::hard_link(at("in.npz"), at("link")).unwrap();
    let mut output = Output::new(&[at("in.npz:X")]);
    for name in ["in.npz", "link", "new/../in.npz"] {
        assert_refused(output.text(&at(name), ""), "it is one of the inputs");
    }
    assert_refused(output.plan(folder.path()), "names a folder");
    assert_refused(output.plan(&at("in.npz/a/b.csv")), "is a file, not a folder");
    output.plan(Path::new("new/folder/out.csv")).unwrap();
    drop(output);
    assert_eq!(listing(folder.path()), ["in.npz", "link"]);
}

#[cfg(unix)]
#[test]
fn permissions_are_ordinary_and_links_are_written_through() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let folder = tempfile::tempdir().unwrap();
    let at = |name: &str| folder.path().join(name);
    for (name, mode) in [("private", 0o600), ("locked", 0o444)] {
        fs::write(at(name), "old").unwrap();
        fs::set_permissions(at(name), fs::Permissions::from_mode(mode)).unwrap();
    }
    fs::write(at("plain"), "").unwrap();
    symlink(at("private"), at("link")).unwrap();
    let mut output = Output::new(&[]);
    output.text(&at("fresh"), "new").unwrap();
    output.text(&at("link"), "new").unwrap();
    assert_refused(output.text(&at("locked"), "new"), "read-only");
    output.commit().unwrap();

    let mode = |name: &str| fs::metadata(at(name)).unwrap().permissions().mode() & 0o777;
    assert_eq!((mode("fresh"), mode("private")), (mode("plain"), 0o600));
    assert_eq!(fs::read_to_string(at("private")).unwrap(), "new");
    assert_eq!(listing(folder.path()), ["fresh", "link", "locked", "plain", "private"]);
}
