//! One table and one set of cells, as other programs write them. `data/formats/make.py` made the files.

use std::io::Write;
use std::path::PathBuf;

use levelset_core::Features;
use levelset_io::{
    Categories, Contents, Dataset, Input, ReadOptions, read_dataset, read_distances, read_features,
    read_labels,
};
use ndarray::{array, s};

use crate::{
    assert_refused, context, fixture, gzip, missing_allowed, read, read_with, strings, with_file,
};

pub fn sample(name: &str) -> PathBuf {
    fixture(&format!("formats/{name}"))
}

fn data(name: &str) -> levelset_core::Result<Dataset> {
    read_dataset(sample(name), &ReadOptions::default(), &context())
}

const TABLES: [&str; 11] = [
    "pandas.xlsx",
    "openpyxl.xlsx",
    "libre.xlsx",
    "libre.ods",
    "libre.xls",
    "two.xlsx:again",
    "brotli.parquet",
    "lz4.feather",
    "zstd.feather",
    "polars.arrow",
    "stream.arrow",
];

#[test]
fn each_table_has_the_numbers_names_and_dates_of_the_csv() {
    let clean = data("table.csv").unwrap();
    assert_eq!(clean.identifiers[1].cells[9], "2024-02-29");
    for name in TABLES {
        let own = data(name).unwrap_or_else(|error| panic!("{error}"));
        assert_eq!(
            (&own.values, &own.names, &own.identifiers),
            (&clean.values, &clean.names, &clean.identifiers),
            "{name}"
        );
    }
}

#[test]
fn a_folder_of_parquet_files_has_its_keys_as_identifiers() {
    let (own, clean) = (data("parts").unwrap(), data("table.csv").unwrap());
    assert_eq!((own.values, &own.identifiers[..3]), (clean.values, &clean.identifiers[..]));
    let sites = &own.identifiers[3];
    assert_eq!((&*sites.name, &*sites.cells[1], &*sites.cells[2]), ("site", "a b/c", "z"));
}

#[test]
fn parts_are_read_in_the_order_of_their_numbers_and_must_be_of_one_table() {
    let folder = tempfile::tempdir().unwrap();
    let add = |from: &str, to: &str| std::fs::copy(sample(from), folder.path().join(to)).unwrap();
    add("parts/site=z/part-0.parquet", "part.10.parquet");
    add("parts/site=a%20b%2Fc/part-0.parquet", "part.2.parquet");
    add("table.csv", "_SUCCESS");
    let read = || read_dataset(folder.path(), &ReadOptions::default(), &context());
    assert_eq!(read().unwrap().values, data("table.csv").unwrap().values);
    std::fs::copy(fixture("snappy.parquet"), folder.path().join("other.parquet")).unwrap();
    assert_refused(read(), "not parts of one table");
    std::fs::create_dir(folder.path().join("_delta_log")).unwrap();
    assert_refused(read(), "Delta");
}

#[test]
fn a_member_picks_a_column_in_every_format() {
    let (kinds, lengths) = (strings(&["a", "b", "c"].repeat(4)), data("table.csv").unwrap().values);
    for file in [
        "table.csv:",
        "pandas.xlsx:",
        "libre.ods:Données/",
        "lz4.feather:",
        "brotli.parquet:",
        "parts:",
    ] {
        assert_eq!(
            read_labels(sample(&format!("{file}kind")), &context()).unwrap().labels,
            kinds,
            "{file}"
        );
        assert_eq!(
            data(&format!("{file}length")).unwrap().values,
            lengths.slice(s![.., ..1]),
            "{file}"
        );
        assert_refused(read_labels(sample(&format!("{file}kin")), &context()), "no column \"kin\"");
    }
    assert_refused(data("two.xlsx"), "\"Données\", \"Again\"; choose one as FILE:SHEET");
    assert_refused(data("two.xlsx:Third"), "no sheet \"Third\"");
}

#[test]
fn cells_are_rows_in_every_format_and_sparse_ones_stay_sparse() {
    let clean = data("cells.csv").unwrap();
    let members = ["", ":X", ":raw/X", ":layers/dense", ":layers/columns"];
    let files =
        ["plain", "gzip", "lzf"].map(|file| members.map(|member| format!("{file}.h5ad{member}")));
    for name in
        files.concat().into_iter().chain(strings(&["tenx", "tenx/matrix.mtx.gz", "tenx.h5"]))
    {
        let own = data(&name).unwrap_or_else(|error| panic!("{error}"));
        assert_eq!((&own.values, &own.names), (&clean.values, &clean.names), "{name}");
        assert_eq!(own.identifiers[0].cells, clean.identifiers[0].cells, "{name}");
        let kept = read_features(
            sample(&name),
            &ReadOptions::default().with_sparse_kept(true),
            &context(),
        );
        assert_eq!(
            matches!(kept.unwrap().points, Features::Sparse(_)),
            !name.ends_with("dense"),
            "{name}"
        );
    }
    assert_eq!(data("lzf.h5ad:obsm/X_pca").unwrap().values, clean.values.slice(s![.., ..3]));
    assert_refused(data("gzip.h5ad:obsm/X_umap"), "It has \"obsm/X_pca\"");
}

#[test]
fn the_columns_of_obs_keep_their_gaps() {
    let labels = |name: &str| {
        read_labels(sample(&format!("gzip.h5ad:obs/{name}")), &context()).unwrap().labels
    };
    assert_eq!(labels("type"), ["T", "B", "", "T", "B", "B", "T", "T"]);
    assert_eq!(labels("batch"), ["1", "1", "2", "", "2", "1", "1", "2"]);
    let (obs, counts) = (
        read_dataset(sample("lzf.h5ad:obs"), &missing_allowed(), &context()).unwrap(),
        data("cells.csv").unwrap().values,
    );
    assert_eq!(obs.names.unwrap(), ["depth", "batch", "kept"]);
    assert_eq!(obs.values.column(0), counts.sum_axis(ndarray::Axis(1)));
    assert_eq!(obs.values.column(2), counts.column(0).mapv(|count| f64::from(count > 0.0)));
}

#[test]
fn a_file_that_is_cut_short_is_refused() {
    for name in [
        "gzip.h5ad",
        "tenx.h5",
        "libre.ods",
        "libre.xlsx",
        "libre.xls",
        "lz4.feather",
        "zstd.feather",
    ] {
        let bytes = std::fs::read(sample(name)).unwrap();
        for length in [20, bytes.len() / 20, bytes.len() / 3] {
            let input = Input::memory(name, Contents::bytes(&bytes[..length]));
            assert_refused(read_dataset(input, &ReadOptions::default(), &context()), name);
        }
    }
}

#[test]
fn a_small_file_that_unpacks_to_a_huge_one_is_refused() {
    assert_refused(data("hollow.h5"), "300 times its size");
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    zip.start_file("xl/workbook.xml", zip::write::SimpleFileOptions::default()).unwrap();
    (0..300).for_each(|_| zip.write_all(&[b' '; 1 << 20]).unwrap());
    assert_refused(read(zip.finish().unwrap().into_inner()), "300 times its size");
}

#[test]
fn a_format_that_is_not_read_is_named() {
    for (name, bytes, format) in [
        ("x.mat", &b"MATLAB 5.0 MAT-file, Platform"[..], "MATLAB"),
        ("x", b"BZh91AY&SY\x80", "bunzip2"),
        ("x.csv.xz", b"\xfd7zXZ\0\0\x04", "unxz"),
        ("x", &gzip(b"X\n\0\0\0\x03\0\x04"), "R data"),
        ("x.json", b"[{\"a\": 1}]", "read_json"),
        ("x.gexf", b"<?xml version='1.0'?>", "GEXF"),
    ] {
        assert_refused(
            with_file(name, bytes, |path| read_dataset(path, &ReadOptions::default(), &context())),
            format,
        );
    }
    assert_eq!(read("MATLAB,BZh\n1,2\n").unwrap().values, array![[1.0, 2.0]]);
}

#[test]
fn an_encoding_is_named_and_never_guessed() {
    let bytes = b"\xb5m,\xb0C\n1,2\n";
    assert_refused(read(bytes), "windows-1252");
    let input = Input::memory("x.csv", Contents::bytes(bytes))
        .with_encoding("Windows-1252".parse().unwrap());
    assert_eq!(
        read_dataset(input, &ReadOptions::default(), &context()).unwrap().names.unwrap(),
        ["µm", "°C"]
    );
}

#[test]
fn categories_become_indicators_and_new_ones_are_refused() {
    let text = "id,kind,x,site\na,u,0.5,2\nb,v,1.5,1\nc,u,2.5,1\n";
    let options =
        ReadOptions::default().with_categories(["Kind", "site"].map(Categories::of).into());
    let table = with_file("x.csv", text, |path| read_features(path, &options, &context())).unwrap();
    assert_eq!(table.names.unwrap(), ["x", "Kind=u", "Kind=v", "site=1", "site=2"]);
    let expected =
        array![[0.5, 1.0, 0.0, 0.0, 1.0], [1.5, 0.0, 1.0, 1.0, 0.0], [2.5, 1.0, 0.0, 1.0, 0.0]];
    assert_eq!(table.points.into_matrix(), expected);
    let again = ReadOptions::default().with_categories(table.categories);
    assert_eq!(
        read_with("site,x,kind\n1.0,7,v\n", &again).unwrap().values,
        array![[7.0, 0.0, 1.0, 1.0, 0.0]]
    );
    assert_refused(read_with("site,x,kind\n1,7,w\n", &again), "\"w\" is not among the categories");
    let alone = again.with_columns(strings(&["kind", "site"]));
    assert_eq!(read_with(text, &alone).unwrap().values, expected.slice(s![.., 1..]));
}

#[test]
fn one_triangle_of_distances_stands_for_both() {
    let read = |text: &str| {
        with_file("d.csv", text, |path| read_distances(path, &context())).map(|own| own.points)
    };
    let whole = read("0,1.5,2.5,4.5\n1.5,0,3.5,5.5\n2.5,3.5,0,6.5\n4.5,5.5,6.5,0\n").unwrap();
    for text in [
        "0,1.5,2.5,4.5\n0,0,3.5,5.5\n0,0,0,6.5\n0,0,0,0\n",
        ",a,b,c,d\na,0,,,\nb,1.5,0,,\nc,2.5,3.5,0,\nd,4.5,5.5,6.5,0\n",
        "1.5\n2.5\n4.5\n3.5\n5.5\n6.5\n",
    ] {
        assert_eq!(read(text).unwrap(), whole, "{text}");
    }
    assert_refused(read("0,1.5,NA\n1.5,0,3.5\n2.5,3.5,0\n"), "row 0, column 2");
}
