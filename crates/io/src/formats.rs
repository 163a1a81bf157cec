//! The formats that hold only tables, and how another one is added.

use std::path::Path;

use levelset_core::Result;

use crate::feather::Feather;
use crate::hdf5::Hdf5;
use crate::parquet::Parquet;
use crate::spreadsheet::Workbook;
use crate::{SeekableFile, Table};

/// Each is asked in turn whether a file is its own. What none claims is tried as NumPy's, as Matrix
/// Market and as text, which the readers of arrays, matrices and trajectories share.
pub(crate) const READERS: &[&dyn TableReader] = &[
    // One line for each format.
    &Feather,
    &Hdf5,
    &Parquet,
    &Workbook::Xls,
];

/// A file format for tables. Its [`Table`] serves as data, labels, edges and dependency table.
///
/// Give one to [`Input::with_reader`](crate::Input::with_reader). `docs/extending.md` has an example.
pub trait TableReader: Send + Sync {
    /// Whether the file called `name` is in this format. `start` has its first 14 bytes, or all if it is
    /// shorter.
    fn recognises(&self, name: &Path, start: &[u8]) -> bool;

    /// Whether a file has several tables, which [`Input::with_member`](crate::Input::with_member) chooses from.
    /// Otherwise a member is a column.
    fn has_members(&self) -> bool {
        false
    }

    /// The table in `file`, which stands at its start. `member` is `None` unless the format has members.
    ///
    /// # Errors
    /// If the file is damaged, or lacks that member. The caller adds the file's name.
    fn open(&self, file: SeekableFile, member: Option<&str>) -> Result<Table>;
}

/// The refusal of a `format` whose Cargo `feature` is off.
#[allow(dead_code, reason = "a build with every format has no use for it")]
pub(crate) fn left_out(format: &str, feature: &str) -> levelset_core::Error {
    levelset_core::Error::input(format!(
        "this build cannot read {format}; build levelset with the Cargo feature `{feature}`, or convert \
         the file"
    ))
}
