//! Matrix Market and SciPy files. Those in `data` are from `make_matrices.py`.

use levelset_core::{Csr, Result};
use levelset_io::{ReadOptions, read_dataset, read_sparse};
use ndarray::array;

use crate::{assert_refused, context, fixture, gzip, read, with_file};

fn market(rest: &str) -> Result<Csr> {
    with_file("a.mtx", format!("%%MatrixMarket matrix {rest}"), |path| {
        read_sparse(path, &context())
    })
}

#[test]
fn scipy_files_keep_their_stored_zeros() {
    let expected = Csr::from_triplets(2, 3, [(0, 2, 1.5), (1, 0, 0.0), (1, 1, -2.0)]).unwrap();
    let dense = array![[0.0, 0.0, 1.5], [0.0, -2.0, 0.0]];
    for name in ["csr.npz", "csc.npz", "coo.npz", "coordinate.mtx"] {
        assert_eq!(read_sparse(fixture(name), &context()).unwrap(), expected, "{name}");
        assert_eq!(
            read_dataset(fixture(name), &ReadOptions::default(), &context()).unwrap().values,
            dense
        );
    }
    let bytes = std::fs::read(fixture("array.mtx")).unwrap();
    assert_eq!(read(gzip(&bytes)).unwrap().values, dense);
    assert_eq!(read_sparse(fixture("array.mtx"), &context()).unwrap().nnz(), 6);
}

#[test]
fn one_triangle_is_mirrored() {
    let square = |entries: &[(u32, u32, f64)]| Csr::from_triplets(2, 2, entries.to_vec()).unwrap();
    let pattern =
        market("coordinate PATTERN symmetric\r\n% note\r\n\r\n2 2 2\r\n1 1\r\n2 1").unwrap();
    assert_eq!(pattern, square(&[(0, 0, 1.0), (0, 1, 1.0), (1, 0, 1.0)]));
    let full = square(&[(0, 0, 1.0), (0, 1, 2.0), (1, 0, 2.0), (1, 1, 3.0)]);
    assert_eq!(market("array integer symmetric\n2 2\n1\n2\n3\n").unwrap(), full);
    let skew = read("%%MatrixMarket matrix array real skew-symmetric\n3 3\n1\n2\n.3D1\n").unwrap();
    assert_eq!(skew.values, array![[0.0, -1.0, -2.0], [1.0, 0.0, -3.0], [2.0, 3.0, 0.0]]);
}

#[test]
fn a_square_table_stores_every_entry() {
    let read = |text: &str| with_file("d.csv", text, |path| read_sparse(path, &context()));
    let entries = [(0, 0, 0.0), (0, 1, 2.5), (1, 0, 2.5), (1, 1, 0.0)];
    for text in [",a,b\na,0,2.5\nb,2.5,0\n", ",0,1\n0,0,2.5\n1,2.5,0\n", "0.0 2.5\n2.5 0.0\n"] {
        assert_eq!(read(text).unwrap(), Csr::from_triplets(2, 2, entries).unwrap());
    }
    assert_refused(read("a,b\n1,2\n"), "must be square");
}

#[test]
fn faults_are_named() {
    for (rest, cause) in [
        (
            "coordinate real general\n2 2 2\n1 2 1\n1 2 1\n",
            "row 0, column 1 (counting from 0) is given twice",
        ),
        ("coordinate real symmetric\n2 2 2\n1 2 1\n2 1 1\n", "only one triangle"),
        ("coordinate real general\n2 2 2\n1 2 1\n", "after 1 of its 2 entries"),
        ("coordinate real general\n2 2 1\n1 2 1\n2 2 1\n", "line 4: more follows"),
        ("coordinate real general\n2 2 1\n0 1 1\n", "line 3: the row is \"0\""),
        ("coordinate real general\n2 2 1\n1 1\n", "a column and a value"),
        ("coordinate real general\n2 2 1\n1 1 1,5\n", "not a number"),
        ("coordinate real general\n2 2 1\n1 1 nan\n", "is NaN"),
        ("coordinate real general\n9999999999 2 0\n", "limit"),
        ("coordinate real symmetric\n2 3 0\n", "is square"),
        ("coordinate complex general\n1 1 1\n1 1 1 1\n", "real numbers"),
        ("array real general\n99999999999 99999999999\n", "limit"),
    ] {
        assert_refused(market(rest), cause);
    }
    assert_refused(read("%%MatrixMarket matrix coordinate real general\n99999 99999 0\n"), "limit");
    assert_refused(
        with_file("a.mtx", "2 2 1\n1 1 1\n", |path| read_sparse(path, &context())),
        "%%MatrixMarket",
    );
}
