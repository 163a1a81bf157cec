//! HDF5 with AnnData and LZF, workbooks, and Feather.

use levelset::io::{ReadOptions, read_dataset};

pub use crate::mutate::file as mutate;
use crate::{fixtures, in_memory, read};

pub fn seeds() -> Vec<Vec<u8>> {
    let endings = [".h5ad", ".h5", ".xlsx", ".xls", ".ods", ".feather", ".arrow"];
    fixtures("crates/io/tests/files/data/formats", &endings).iter().map(read).collect()
}

/// Whatever member is read has a name for each column and an identifier for each row.
pub fn check(file: &[u8]) {
    let (input, options) =
        (in_memory("input", file), ReadOptions::default().with_missing_allowed(true));
    let members = if file.starts_with(b"\x89HDF") {
        &["obs", "layers/columns", "layers/dense"][..]
    } else {
        &[]
    };
    for input in
        members.iter().map(|&member| input.clone().with_member(member)).chain([input.clone()])
    {
        let Ok(data) = read_dataset(input, &options, &levelset::context()) else { continue };
        assert!(data.names.is_none_or(|names| names.len() == data.values.ncols()));
        assert!(data.identifiers.iter().all(|column| column.cells.len() == data.values.nrows()));
        assert!(data.values.iter().all(|value| !value.is_infinite()));
    }
}
