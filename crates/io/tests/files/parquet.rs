//! Files that pyarrow and pandas wrote, with `data/make_matrices.py`.

use levelset_core::{PointCloud, Seed};
use levelset_io::{ReadOptions, TextColumn, read_dataset, read_points};
use ndarray::{Array2, array};

use crate::{assert_refused, context, fixture, gzip, missing_allowed, read, strings, with_file};

fn choosing(names: &[&str]) -> ReadOptions {
    ReadOptions::default().with_columns(strings(names))
}

#[test]
fn every_type_keeps_its_value() {
    let data = read_dataset(fixture("types.parquet"), &ReadOptions::default(), &context()).unwrap();
    let halves = [7, 15, 31, 63].map(|bits| 2_f64.powi(bits));
    let mut expected = halves.map(|half| [-half, half - 1.0]).to_vec();
    expected.extend(halves.map(|half| [0.0, 2.0 * half - 1.0]));
    expected.extend([[[-1.5, 0.25]; 3], [[-12.34, 0.07]; 3]].concat());
    expected.extend([[1.0, 0.0], [1.0, 2.0]]);
    assert_eq!(data.values, Array2::from(expected).t());
    assert_eq!(data.names.unwrap()[14..], ["flag", "point.x"]);
    let identifiers = [
        ("name", ["é", ""]),
        ("sample_id", ["4611686018427387905", "7"]),
        ("day", ["1969-07-20", ""]),
        ("time", ["20:17:40.500", ""]),
        ("moment", ["1969-07-20 20:17:40.500", ""]),
    ];
    assert_eq!(
        data.identifiers,
        identifiers.map(|(name, cells)| TextColumn::new(name, strings(&cells)))
    );
    assert!(data.notes[1].ends_with("\"blob\", \"tags\""), "{:?}", data.notes);

    let spark =
        read_dataset(fixture("spark.parquet"), &ReadOptions::default(), &context()).unwrap();
    assert_eq!(spark.values, array![[-12.34], [0.07]]);
    assert_eq!(spark.identifiers, data.identifiers[4..]);
    assert_refused(
        read_dataset(fixture("types.parquet"), &choosing(&["day"]), &context()),
        "does not hold numbers",
    );
}

#[test]
fn lists_expand_under_every_codec_and_stay_single() {
    let expected = Array2::from_shape_fn((2100, 3), |(i, j)| ((3 * i + j) % 11) as f32);
    for codec in ["none", "snappy", "gzip", "zstd", "lz4", "brotli"] {
        let table =
            read_points(fixture(&format!("{codec}.parquet")), &ReadOptions::default(), &context())
                .unwrap();
        assert_eq!(table.points, PointCloud::F32(expected.clone()), "{codec}");
        assert_eq!(table.names.unwrap(), ["x", "v_0", "v_1"]);
    }
    let chosen =
        read_dataset(fixture("zstd.parquet"), &choosing(&["v_1", "X"]), &context()).unwrap();
    assert_eq!(chosen.values.row(1), array![5.0, 3.0]);
}

#[test]
fn the_index_of_pandas_is_an_identifier() {
    let data =
        read_dataset(fixture("pandas.parquet"), &ReadOptions::default(), &context()).unwrap();
    assert_eq!(data.values, Array2::from_shape_fn((3, 20), |(i, j)| (20 * i + j) as f64));
    assert_eq!(data.identifiers[0].cells, ["a", "b", "a"]);
    assert_eq!(data.identifiers[1], TextColumn::new("", strings(&["5", "3", "9"])));
    let data = read_dataset(fixture("range.parquet"), &ReadOptions::default(), &context()).unwrap();
    assert_eq!(data.identifiers, [TextColumn::new("", strings(&["1", "2"]))]);
}

#[test]
fn nulls_and_ragged_lists_are_named() {
    let read = |options: ReadOptions| read_dataset(fixture("gaps.parquet"), &options, &context());
    assert_refused(
        read(choosing(&["x"])),
        "row 1 (counting from 0), column \"x\": the value is missing",
    );
    assert_refused(
        read(missing_allowed()),
        "row 2 (counting from 0), column \"ragged\": the list has 2",
    );
    let values = read(choosing(&["v", "x"]).with_missing_allowed(true)).unwrap().values;
    let filled = values.mapv(|value| if value.is_nan() { -1.0 } else { value });
    assert_eq!(filled, array![[-1.0, -1.0, 1.0], [1.0, 2.0, -1.0], [-1.0, 4.0, 3.0]]);
}

#[test]
fn a_column_called_par1_is_not_parquet() {
    assert_eq!(read("PAR1,PAR2\n1.5,2\n").unwrap().values, array![[1.5, 2.0]]);
}

#[test]
fn damage_is_an_error_and_never_a_panic() {
    let read = |bytes: &[u8]| {
        with_file("a.parquet", bytes, |path| read_dataset(path, &missing_allowed(), &context()))
    };
    let samples = ["types", "none", "zstd", "pandas"]
        .map(|name| std::fs::read(fixture(&format!("{name}.parquet"))).unwrap());
    assert_refused(read(&samples[0][..500]), "damaged");
    assert_refused(read(&gzip(&samples[0])), "unpack it first");
    let mut refused = 0;
    for case in 0..2000 {
        let mut random = Seed::new(case as u64).random();
        let mut bytes = samples[case % samples.len()].clone();
        for _ in 0..=random.index(3) {
            let at = random.index(bytes.len());
            bytes[at] = random.index(256) as u8;
        }
        match read(&bytes) {
            Ok(data) => {
                assert!(data.identifiers.iter().all(|c| c.cells.len() == data.values.nrows()))
            }
            Err(_) => refused += 1,
        }
    }
    assert!(refused > 300, "only {refused} files were refused");
}

#[test]
fn durations_periods_and_categories_are_no_measurements_unless_chosen() {
    for file in ["counts-arrow.parquet", "counts-pandas.parquet"].map(fixture) {
        let read = |names: &[&str]| {
            read_dataset(&file, &choosing(names).with_measurements_only(true), &context())
        };
        assert_eq!(read(&[]).unwrap().values, array![[0.5], [1.5]]);
        assert_eq!(read(&["category"]).unwrap().values, array![[100.0], [200.0]]);
    }
}
