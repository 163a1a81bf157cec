//! Arrow's IPC format: Feather files, and streams.

#[cfg(feature = "feather")]
mod cells;
#[cfg(feature = "feather")]
mod file;

use std::path::Path;

use levelset_core::Result;

use crate::{SeekableFile, Table, TableReader};

const FILE_MAGIC: &[u8] = b"ARROW1\0\0";
/// What each message starts with.
const CONTINUATION: &[u8] = &[0xff; 4];

pub struct Feather;

impl TableReader for Feather {
    fn recognises(&self, _: &Path, start: &[u8]) -> bool {
        start.starts_with(FILE_MAGIC) || start.starts_with(CONTINUATION)
    }

    #[cfg(feature = "feather")]
    fn open(&self, file: SeekableFile, _: Option<&str>) -> Result<Table> {
        crate::panics::without_panic(|| file::read(file))
    }

    #[cfg(not(feature = "feather"))]
    fn open(&self, _: SeekableFile, _: Option<&str>) -> Result<Table> {
        Err(crate::formats::left_out("Feather", "feather"))
    }
}
