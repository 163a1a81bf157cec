//! Workbooks of Excel and LibreOffice. A sheet becomes a text table, in which the header has yet to be found.

#[cfg(feature = "spreadsheets")]
mod book;
#[cfg(feature = "spreadsheets")]
mod sheet;

use std::path::Path;

use levelset_core::Result;
use zip::ZipArchive;

use crate::{SeekableFile, Table, TableReader};

/// Of Microsoft's compound files.
const XLS_MAGIC: &[u8] = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1";

#[derive(Clone, Copy, PartialEq)]
pub enum Workbook {
    Xlsx,
    Ods,
    Xls,
}

impl Workbook {
    /// The kind of workbook that a zip archive is, if it is one.
    pub fn in_zip(file: &SeekableFile) -> Option<Self> {
        let zip = ZipArchive::new(file.try_clone().ok()?).ok()?;
        let marks = [("xl/workbook.xml", Self::Xlsx), ("content.xml", Self::Ods)];
        marks.into_iter().find(|mark| zip.index_for_name(mark.0).is_some()).map(|mark| mark.1)
    }
}

impl TableReader for Workbook {
    /// The others are told by [`in_zip`](Self::in_zip).
    fn recognises(&self, _: &Path, start: &[u8]) -> bool {
        *self == Self::Xls && start.starts_with(XLS_MAGIC)
    }

    fn has_members(&self) -> bool {
        true
    }

    #[cfg(feature = "spreadsheets")]
    fn open(&self, file: SeekableFile, member: Option<&str>) -> Result<Table> {
        crate::panics::without_panic(|| book::read(*self, file, member))
    }

    #[cfg(not(feature = "spreadsheets"))]
    fn open(&self, _: SeekableFile, _: Option<&str>) -> Result<Table> {
        Err(crate::formats::left_out("workbooks", "spreadsheets"))
    }
}
