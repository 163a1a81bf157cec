//! Parquet tables.

#[cfg(feature = "parquet")]
mod file;
#[cfg(feature = "parquet")]
mod folder;
#[cfg(feature = "parquet")]
mod leaf;
#[cfg(feature = "parquet")]
mod metadata;
#[cfg(feature = "parquet")]
mod pages;

use std::path::Path;

use levelset_core::Result;

use crate::{SeekableFile, Table, TableReader};

/// With the first byte of the Thrift structure that follows, as a CSV column may be called PAR1.
const MAGIC: &[u8] = b"PAR1\x15";

#[cfg(feature = "parquet")]
pub use folder::open_folder;

#[cfg(not(feature = "parquet"))]
pub fn open_folder(_: &Path, _: &crate::cancel::Cancel) -> Result<Table> {
    Err(crate::formats::left_out("a folder of Parquet files", "parquet"))
}

pub struct Parquet;

impl TableReader for Parquet {
    fn recognises(&self, _: &Path, start: &[u8]) -> bool {
        start.starts_with(MAGIC)
    }

    #[cfg(feature = "parquet")]
    fn open(&self, file: SeekableFile, _: Option<&str>) -> Result<Table> {
        let file = file::ParquetFile::open(file)?.ok_or_else(file::no_rows)?;
        Ok(Table::of_columns(file))
    }

    #[cfg(not(feature = "parquet"))]
    fn open(&self, _: SeekableFile, _: Option<&str>) -> Result<Table> {
        Err(crate::formats::left_out("Parquet", "parquet"))
    }
}
