//! Parquet tables.

#[cfg(feature = "parquet")]
mod file;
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
pub const MAGIC: &[u8] = b"PAR1\x15";

pub struct Parquet;

impl TableReader for Parquet {
    fn recognises(&self, _: &Path, start: &[u8]) -> bool {
        start.starts_with(MAGIC)
    }

    #[cfg(feature = "parquet")]
    fn open(&self, file: SeekableFile, _: Option<&str>) -> Result<Table> {
        file::ParquetFile::open(file).map(Table::of_columns)
    }

    #[cfg(not(feature = "parquet"))]
    fn open(&self, _: SeekableFile, _: Option<&str>) -> Result<Table> {
        Err(crate::formats::left_out("Parquet", "parquet"))
    }
}
