//! Files that NumPy wrote, with `data/make_arrays.py`.

use levelset_core::PointCloud;
use levelset_io::{Output, ReadOptions, read_arrays, read_dataset, read_points};
use ndarray::{Array, array};

use crate::{assert_refused, context, fixture, gzip, missing_allowed, strings, with_file};

#[test]
fn every_type_byte_order_and_layout_gives_the_same_array() {
    let expected = Array::range(0.0, 24.0, 1.0).into_shape_with_order(vec![2, 3, 4]).unwrap();
    let arrays = read_arrays(fixture("forms.npz"), &context()).unwrap();
    assert_eq!(arrays.len(), 44);
    for (name, array) in arrays {
        assert!(array == expected && array.is_standard_layout(), "{name}");
    }
}

#[test]
fn images_are_flattened_per_row() {
    let options = ReadOptions::default().with_columns(strings(&["11", "1"]));
    let bytes = std::fs::read(fixture("counting.npy")).unwrap();
    for data in [
        read_dataset(fixture("forms.npz:u1_big_F"), &options, &context()),
        with_file("A.NPY", &bytes, |path| read_dataset(path, &options, &context())),
        with_file("a.npy.gz", gzip(&bytes), |path| read_dataset(path, &options, &context())),
    ] {
        let values = data.unwrap().values;
        assert!(values == array![[11.0, 1.0], [23.0, 13.0]] && values.is_standard_layout());
    }
}

#[test]
fn an_archive_yields_its_numeric_members() {
    let members = read_arrays(fixture("mixed.npz"), &context()).unwrap();
    let names: Vec<&str> = members.iter().map(|(name, _)| name.as_str()).collect();
    assert_eq!(names, ["X", "flags", "infinite", "scalar"]);

    let read = |name: &str| read_dataset(fixture(name), &missing_allowed(), &context());
    assert_eq!(read("mixed.npz").unwrap().values.row(1), array![-3.0, 4.0]);
    assert_eq!(read("mixed.npz:flags").unwrap().values, array![[1.0], [0.0], [1.0]]);
    assert_refused(read("mixed.npz:names"), "no numeric array \"names\", only \"X\", \"flags\"");
    assert_refused(read("mixed.npz:infinite"), "row 1, column 0");
    assert_refused(read("mixed.npz:scalar"), "at least one row");
    assert_refused(read("forms.npz"), "it has the arrays \"f2_little_C\"");
    assert_refused(
        read_dataset(fixture("mixed.npz"), &ReadOptions::default(), &context()),
        "row 0, column 1",
    );
}

#[test]
fn false_headers_and_cut_files_are_refused_at_once() {
    let read = |bytes: &[u8]| with_file("a.npy", bytes, |path| read_arrays(path, &context()));
    let declaring = |kind: &str, shape: &str| {
        let header = format!("{{'descr': {kind}, 'fortran_order': False, 'shape': {shape}}}\n");
        let length = (header.len() as u16).to_le_bytes();
        read(&[b"\x93NUMPY\x01\x00", &length[..], header.as_bytes()].concat())
    };
    assert_refused(declaring("'<f8'", "(4294967296, 4294967296)"), "declared shape");
    assert_refused(declaring("'<f8'", "(1000000, 1000)"), "cut short");
    assert_refused(declaring("'<f8'", "(-1,)"), "header is damaged");
    assert_refused(declaring("'<f16'", "(1,)"), "astype(float)");
    assert_refused(declaring("'|O'", "(1,)"), "objects");
    assert_refused(declaring(&"[".repeat(9000), "(1,)"), "records");
    assert_refused(declaring(&"-".repeat(9000), "(1,)"), "header is damaged");
    assert_refused(read(b"\x93NUMPY\x02\x00\xff\xff\xff\xff"), "bytes in its array header");
    assert_refused(read(b"1,2\n3,4\n"), "does not start as a .npy file");

    let bytes = std::fs::read(fixture("counting.npy")).unwrap();
    assert_refused(read(&bytes[..bytes.len() - 1]), "cut short");
    assert_refused(read(&bytes.repeat(2)), "more data follows");
}

#[test]
fn points_are_single_exactly_when_that_loses_nothing() {
    let expected = Array::range(0.0, 24.0, 1.0).into_shape_with_order((2, 12)).unwrap();
    for (name, _) in read_arrays(fixture("forms.npz"), &context()).unwrap() {
        let path = fixture(&format!("forms.npz:{name}"));
        let single = ["f2", "f4", "i1", "i2", "u1", "u2"].contains(&&name[..2]);
        let expected: PointCloud =
            if single { expected.mapv(|v| v as f32).into() } else { expected.clone().into() };
        assert_eq!(
            read_points(path, &ReadOptions::default(), &context()).unwrap().points,
            expected,
            "{name}"
        );
    }
}

#[test]
fn written_points_read_back_in_either_order() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("points.npy");
    let points = Array::from_shape_fn((700, 101), |(i, j)| (101 * i + j) as f32 / 7.0);
    let mut output = Output::new(&[]);
    output.points(&path, points.t().into()).unwrap();
    output.commit().unwrap();
    let read = || read_points(&path, &ReadOptions::default(), &context()).unwrap().points;
    assert_eq!(read(), points.t().to_owned().into());

    // The same bytes are the transpose in Fortran order.
    let mut bytes = std::fs::read(&path).unwrap();
    for (old, new) in [(&b"False"[..], b"True ".as_slice()), (b"101, 700", b"700, 101")] {
        let at = bytes.windows(old.len()).position(|window| window == old).unwrap();
        bytes[at..at + old.len()].copy_from_slice(new);
    }
    std::fs::write(&path, bytes).unwrap();
    assert_eq!(read(), points.into());
}

#[test]
fn ten_gigabytes_are_within_the_limit_only_in_single_precision() {
    let header = b"{'descr': '<f4', 'fortran_order': False, 'shape': (675000, 3750)}\n";
    let bytes = [b"\x93NUMPY\x01\x00", &[header.len() as u8, 0][..], header].concat();
    with_file("a.npy", bytes, |path| {
        assert_refused(read_points(path, &ReadOptions::default(), &context()), "cut short");
        assert_refused(
            read_dataset(path, &ReadOptions::default(), &context()),
            "limit of 2000000000",
        );
    });
}
