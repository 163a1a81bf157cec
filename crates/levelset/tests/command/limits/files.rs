//! Small files that declare, or unpack to, too much.

use std::io::{Cursor, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use levelset::io::{ReadOptions, read_dataset};

use super::assert_refused;
use crate::folder::Folder;

/// An array's header, with no data but one number.
fn npy(shape: &str) -> Vec<u8> {
    let header = format!("{{'descr': '<f8', 'fortran_order': False, 'shape': ({shape}), }}\n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), &[0; 8]]
        .concat()
}

fn npz(members: impl IntoIterator<Item = Vec<u8>>) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let stored =
        zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    for (index, bytes) in members.into_iter().enumerate() {
        zip.start_file(format!("arr_{index}.npy"), stored).unwrap();
        zip.write_all(&bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// `start`, and then `piece` over and over for about 4 GiB, in a few megabytes of gzip.
fn bomb(start: &[u8], piece: &[u8]) -> Vec<u8> {
    let gzip = |bytes: &[u8]| {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
        encoder.write_all(bytes).unwrap();
        encoder.finish().unwrap()
    };
    [gzip(start), gzip(&piece.repeat((1 << 20) / piece.len())).repeat(4096)].concat()
}

#[test]
fn declared_sizes_are_refused_before_any_data_is_read() {
    let folder = Folder::new();
    folder.write("shape.npy", npy("1000000, 1000000"));
    folder.write("overflow.npy", npy("4294967296, 4294967296"));
    folder.write("short.npy", npy("100000000, 10"));
    folder.write("header.npy", b"\x93NUMPY\x02\x00\xff\xff\xff\xff{'descr'");
    folder.write("shape.npz", npz([npy("1000000, 1000000")]));
    folder.write("members.npz", npz(vec![npy("1,"); 10_001]));
    let banner = "%%MatrixMarket matrix";
    folder.write("dense.mtx", format!("{banner} array real general\n100000 100000\n1\n"));
    folder.write("wide.mtx", format!("{banner} coordinate real general\n100000 100000 1\n1 1 1\n"));
    folder.write("many.mtx", format!("{banner} coordinate real general\n9 9 200000001\n"));
    folder.write("fits.mtx", format!("{banner} coordinate real general\n20000 20000 1\n1 1 1\n"));
    folder.write("atoms.xyz", "10000001\n\nC 0 0 0\n");
    folder.write("columns.csv", "1,".repeat(1_000_000) + "1\n");
    assert_refused(
        &folder,
        &[
            ("embed shape.npy", "limit of 4000000000 numbers"),
            ("embed overflow.npy", "limit of 4000000000 numbers"),
            ("embed short.npy", "cut short"),
            ("embed header.npy", "limit of 10000 bytes"),
            ("embed shape.npz", "limit of 4000000000 numbers"),
            ("embed members.npz", "limit of 10000 members"),
            ("embed dense.mtx", "limit of 2000000000 numbers"),
            ("embed wide.mtx", "limit of 500000000 numbers"),
            ("embed many.mtx --metric precomputed", "limit of 200000000 entries"),
            ("embed fits.mtx", "do not fit in memory"),
            ("explain atoms.xyz", "limit of 10000000 atoms"),
            ("embed columns.csv", "limit of 1000000 columns"),
        ],
    );
}

#[test]
fn gzip_is_never_unpacked_whole() {
    let folder = Folder::with_formulas();
    folder.write("line.csv.gz", bomb(b"x\n", b"1"));
    folder.write("quote.csv.gz", bomb(b"x,y\n1,2\n\"", b"1\n"));
    folder.write("blank.csv.gz", bomb(b"\n", b"\n"));
    folder.write("line.xyz.gz", bomb(b"1\n", b"c"));
    folder.write("array.npy.gz", bomb(&npy("500000000,"), b"\0"));
    folder.write("tail.npy.gz", bomb(&npy("1,"), b"\0"));
    folder.write("model.json.gz", bomb(b"{", b" "));
    assert_refused(
        &folder,
        &[
            ("embed line.csv.gz", "32 MiB"),
            ("embed quote.csv.gz", "not closed"),
            ("embed blank.csv.gz", "limit of 100000"),
            ("explain line.xyz.gz", "32 MiB"),
            ("embed array.npy.gz", "do not fit in memory"),
            ("embed tail.npy.gz", "more data follows the array"),
            ("transform model.json.gz data.csv --out new.csv", "memory"),
        ],
    );
}

#[test]
fn json_is_limited_in_size_and_depth() {
    let folder = Folder::with_formulas();
    folder.write("large.json", "{");
    let large = std::fs::File::options().write(true).open(folder.path("large.json")).unwrap();
    large.set_len((1 << 30) + 1).unwrap();
    let stamp = r#"{"format": "levelset-model", "format_version": 1, "more": "#;
    folder.write("deep.json", [stamp, &"[".repeat(100_000), &"]".repeat(100_000), "}"].concat());
    assert_refused(
        &folder,
        &[
            ("verify large.json data.csv", "limit of 1 GiB"),
            ("transform deep.json data.csv --out new.csv", "recursion limit"),
        ],
    );
}

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/../io/tests/files/data/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// Thrift keeps a number as a varint of twice its value.
#[test]
fn parquet_counts_and_sizes_are_checked_before_they_are_allocated() {
    let (folder, whole) = (Folder::new(), fixture("spark.parquet"));
    // The first dictionary's 2 entries become 2³¹ − 1. Its column is cut to its old length.
    assert_eq!(whole[10..13], [0x4c, 0x15, 4]);
    let count = [0xfe, 0xff, 0xff, 0xff, 0x0f];
    folder.write("entries.parquet", [&whole[..12], &count, &whole[13..81], &whole[85..]].concat());
    // That column's 79 bytes become 2⁴¹, which lengthens the footer by five.
    assert_eq!(whole[232..235], [0x16, 0x9e, 1]);
    let mut large = [&whole[..233], &[0x80; 6], &[1], &whole[235..]].concat();
    large[whole.len() - 3] += 5;
    folder.write("unpacked.parquet", large);
    assert_refused(
        &folder,
        &[
            ("embed entries.parquet", "declares more values"),
            ("embed unpacked.parquet", "limit of 32 GiB"),
        ],
    );
}

#[test]
fn delta_coded_text_cannot_list_more_lengths_than_its_page_has_values() {
    let folder = Folder::new();
    let names =
        (0..140).map(|row| if row == 7 { String::new() } else { format!("n{}", row * row) });
    let names: Vec<String> = names.collect();
    for whole in ["delta1.parquet", "delta2.parquet"].map(fixture) {
        folder.write("whole.parquet", &whole);
        let data = read_dataset(
            folder.path("whole.parquet"),
            &ReadOptions::default(),
            &levelset::context(),
        )
        .unwrap();
        assert_eq!([&data.identifiers[0].cells, &data.identifiers[1].cells], [&names; 2]);
        // Blocks of 128 in four parts, and 139 lengths: those of a, and of b's prefixes and suffixes.
        let is_list = |&at: &usize| whole[at..].starts_with(&[0x80, 1, 4, 0x8b, 1]);
        let lists: Vec<usize> = (0..whole.len()).filter(is_list).collect();
        assert_eq!(lists.len(), 3);
        for at in lists {
            let mut bytes = whole.clone();
            bytes[at + 3..at + 10].copy_from_slice(&[0xff, 0xff, 0xff, 0xff, 0xff, 0x7f, 0]);
            folder.write("lengths.parquet", bytes);
            assert_refused(&folder, &[("embed lengths.parquet", "declares more values")]);
        }
    }
}

#[test]
fn a_decoder_that_panics_gives_one_error() {
    let folder = Folder::new();
    folder.write("atoms.gro", fixture("molecules/serine.gro"));
    for (name, original, at) in [
        ("range.xtc", "molecules/serine.xtc", 61),
        ("index.xtc", "molecules/serine.xtc", 84),
        ("offset.parquet", "spark.parquet", 241),
    ] {
        let mut bytes = fixture(original);
        bytes[at] = 0x7f;
        folder.write(name, bytes);
    }
    assert_refused(
        &folder,
        &[
            ("embed range.xtc --topology atoms.gro", "contradict"),
            ("embed index.xtc --topology atoms.gro", "contradict"),
            ("embed offset.parquet", "contradict"),
        ],
    );
}
