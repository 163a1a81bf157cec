//! HDF5 files: AnnData's `.h5ad`, Cell Ranger's `.h5`, and any plain array in one.

#[cfg(feature = "hdf5")]
mod anndata;
#[cfg(feature = "hdf5")]
mod file;
#[cfg(feature = "hdf5")]
mod lzf;
#[cfg(feature = "hdf5")]
mod others;

use std::path::Path;

use levelset_core::Result;

use crate::{SeekableFile, Table, TableReader};

const MAGIC: &[u8] = b"\x89HDF\r\n\x1a\n";

pub struct Hdf5;

impl TableReader for Hdf5 {
    fn recognises(&self, _: &Path, start: &[u8]) -> bool {
        start.starts_with(MAGIC)
    }

    fn has_members(&self) -> bool {
        true
    }

    #[cfg(feature = "hdf5")]
    fn open(&self, file: SeekableFile, member: Option<&str>) -> Result<Table> {
        crate::panics::without_panic(|| {
            let (file, member) = (file::File::open(file)?, member.map(|own| own.trim_matches('/')));
            match file.has("obs") && file.has("var") && !file.has("mod") {
                true => anndata::read(&file, member.unwrap_or("X")),
                false => others::read(&file, member),
            }
        })
    }

    #[cfg(not(feature = "hdf5"))]
    fn open(&self, _: SeekableFile, _: Option<&str>) -> Result<Table> {
        Err(crate::formats::left_out("HDF5", "hdf5"))
    }
}
