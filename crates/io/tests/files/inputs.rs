//! Inputs in memory, their members and their companions.

use levelset_core::{Matrix, PointCloud};
use levelset_io::{
    Contents, Input, ReadOptions, TextColumn, read_dataset, read_edges, read_labels, read_points,
    read_text_table, read_trajectory,
};
use ndarray::array;

use crate::{assert_refused, context, fixture, missing_allowed, strings};

fn in_memory(name: &str) -> Input {
    Input::memory(name, Contents::bytes(std::fs::read(fixture(name)).unwrap()))
}

#[test]
fn bytes_in_memory_read_as_their_file_does() {
    for name in ["types.parquet", "mixed.npz", "csr.npz", "counting.npy", "coordinate.mtx"] {
        let read = |input: Input| read_points(input, &missing_allowed(), &context()).unwrap();
        let (held, stored) = (read(in_memory(name)), read(fixture(name).into()));
        // NaN differs from itself, but prints the same.
        assert_eq!(format!("{held:?}"), format!("{stored:?}"), "{name}");
    }
    let topology = in_memory("molecules/pair.xyz");
    let frames =
        |input: Input| read_trajectory(input, Some(&topology), &context()).unwrap().0.positions;
    assert_eq!(
        frames(in_memory("molecules/pair.xtc")),
        frames(fixture("molecules/pair.xtc").into())
    );
}

#[test]
fn a_member_chooses_an_array_and_is_refused_where_there_are_none() {
    let read = |input: Input| read_dataset(input, &ReadOptions::default(), &context());
    let by_suffix = read(fixture("forms.npz:u1_big_F").into()).unwrap().values;
    for archive in [fixture("forms.npz").into(), in_memory("forms.npz")] {
        assert_eq!(read(archive.clone().with_member("u1_big_F")).unwrap().values, by_suffix);
        assert_refused(read(archive.with_member("absent")), "no numeric array \"absent\"");
    }
    for input in [in_memory("counting.npy"), table()] {
        assert_refused(read(input.with_member("X")), "it has no members, so \"X\" cannot");
    }
}

#[test]
fn a_name_means_a_companion_before_a_file_beside_the_input() {
    let depends = Input::from("study/depends.csv").with_companion("ruler", Contents::bytes("1"));
    assert_eq!(depends.beside("scale.onnx"), Input::from("study/scale.onnx"));
    let ruler = depends.beside("ruler");
    assert!(ruler.path().is_none() && ruler.is_stored() && ruler == depends.beside("ruler"));
    assert_ne!(ruler, Input::from("ruler"));
    assert_eq!(in_memory("molecules/pair.xyz").beside("a.onnx"), Input::from("a.onnx"));
}

fn table() -> Input {
    let identifiers = [("source", ["a", "b"]), ("target", ["b", "c"]), ("label", ["x", "y"])];
    let identifiers =
        identifiers.map(|(name, cells)| TextColumn::new(name, strings(&cells))).into();
    let (names, values) = (strings(&["weight"]), array![[1.5], [2.0]]);
    Input::memory("held", Contents::Table { identifiers, names, values })
}

#[test]
fn a_table_in_memory_serves_every_reader() {
    let cx = context();
    let data = read_dataset(table(), &ReadOptions::default(), &cx).unwrap();
    assert_eq!((data.values, data.identifiers.len()), (array![[1.5], [2.0]], 3));
    assert_eq!(read_labels(table(), &cx).unwrap().labels, ["x", "y"]);
    assert_eq!(read_edges(table(), &cx).unwrap().edges, [(0, 1, 1.5), (1, 2, 2.0)]);
    let row = read_text_table(table(), &cx).unwrap().rows.pop().unwrap();
    assert_eq!((row.line, row.cells), (3, strings(&["b", "c", "y", "2"])));
}

#[test]
fn a_table_in_memory_whose_parts_do_not_fit_is_refused() {
    let read = |cells: &[&str], names: &[&str], values: Matrix| {
        let identifiers = vec![TextColumn::new("id", strings(cells))];
        let table = Contents::Table { identifiers, names: strings(names), values };
        read_dataset(Input::memory("held", table), &ReadOptions::default(), &context())
    };
    assert_refused(read(&["a"], &["x"], Matrix::eye(2)), "give one name for each");
    assert_refused(read(&["a"], &["x", "y"], Matrix::eye(2)), "\"id\" has 1 cells");
    assert_refused(read(&["a"], &[], Matrix::zeros((1, 0))), "no column of numbers");
}

#[test]
fn a_matrix_in_memory_is_neither_copied_again_nor_widened() {
    let matrix = array![[1.0_f32, 2.0], [3.0, 4.0]];
    let address = matrix.as_ptr();
    let once = std::sync::Mutex::new(Some(matrix));
    let copy = std::sync::Arc::new(move || Ok(once.lock().unwrap().take().unwrap().into()));
    let input = Input::memory("held", Contents::Points { names: None, arrays: Vec::new(), copy });
    let points = read_points(input, &ReadOptions::default(), &context()).unwrap().points;
    assert!(matches!(points, PointCloud::F32(x) if x.as_ptr() == address));
}

#[test]
fn parquet_serves_as_a_table_of_text_and_an_array_does_not() {
    let table = read_text_table(fixture("graph.parquet"), &context()).unwrap();
    let source = table.header.iter().position(|name| name == "source").unwrap();
    assert_eq!(
        Vec::from_iter(table.rows.iter().map(|row| &row.cells[source])),
        ["a, b", "=c", "d"]
    );
    assert_refused(read_text_table(fixture("counting.npy"), &context()), "it is an array");
}
