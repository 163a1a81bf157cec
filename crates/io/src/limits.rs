//! The sizes past which input is refused. `docs/limits.md` lists them.

use std::collections::TryReserveError;

use levelset_core::{Error, Result};

/// The fuzzers have lower limits, so that any large allocation is one that a limit missed.
#[allow(unexpected_cfgs)]
const FUZZING: bool = cfg!(fuzzing);

/// Numbers in one table or array, and in all arrays of an archive together.
pub const VALUES: usize = if FUZZING { 500_000 } else { 2_000_000_000 };
/// Entries of a sparse matrix that lists them one by one, and the length of either side.
pub const SPARSE_ENTRIES: usize = if FUZZING { 10_000 } else { 200_000_000 };
/// Entries of one that is stored in compressed rows or columns.
pub const COMPRESSED_ENTRIES: usize = 5 * SPARSE_ENTRIES;
/// Atoms in one frame of a trajectory.
pub const ATOMS: usize = 10_000_000;
/// Columns of a text or Parquet table.
pub const COLUMNS: usize = 1_000_000;
/// Bytes in one row of a text table, or one line of other text.
pub const ROW_BYTES: usize = 32 << 20;
/// Blank lines and comments above a text table.
pub const PREAMBLE_LINES: usize = 100_000;
/// Cells kept as text.
pub const TEXT_CELLS: usize = if FUZZING { 100_000 } else { 100_000_000 };
/// Bytes in one text column of a Parquet table.
#[cfg(feature = "parquet")]
pub const COLUMN_TEXT_BYTES: u64 = 4 << 30;
/// Bytes that a compressed file unpacks to.
const UNPACKED_BYTES: u64 = 32 << 30;
/// Past these bytes, a file may unpack to at most this many times its size. Deflate reaches 1,032.
const FREELY_UNPACKED: u64 = if FUZZING { 1 << 20 } else { 256 << 20 };
const UNPACKED_RATIO: u64 = 300;
/// Bytes that a workbook unpacks to.
#[cfg(feature = "spreadsheets")]
pub const WORKBOOK_BYTES: u64 = 4 << 30;
/// Numbers in the dense form of a sparse matrix.
pub const DENSIFIED: usize = if FUZZING { 500_000 } else { 500_000_000 };
/// Rows or nodes that a file may declare beyond two for each of its entries or edges.
const UNUSED_ROWS: usize = if FUZZING { 10_000 } else { 10_000_000 };
/// Categories in one column.
pub const CATEGORIES: usize = 1_000;
/// Bytes in a JSON file.
pub const JSON_BYTES: u64 = 1 << 30;
/// Bytes in the header of a `.npy` file. NumPy's own reader has the same limit.
pub const NPY_HEADER_BYTES: usize = 10_000;
/// Members of a `.npz` file.
pub const MEMBERS: usize = 10_000;

/// The refusal of more than `limit` `things`.
pub fn exceeded(limit: impl std::fmt::Display, things: &str) -> Error {
    Error::input(format!("it has more than the limit of {limit} {things}; use a part of it"))
}

/// Fails if `packed` bytes of a file stand for too many `unpacked` ones.
pub fn check_unpacked(packed: u64, unpacked: u64) -> Result<()> {
    if unpacked > UNPACKED_BYTES {
        return Err(exceeded(UNPACKED_BYTES >> 30, "GiB when unpacked"));
    }
    if unpacked <= FREELY_UNPACKED.max(packed.saturating_mul(UNPACKED_RATIO)) {
        return Ok(());
    }
    Err(Error::input(format!(
        "it unpacks to more than {} MiB and {UNPACKED_RATIO} times its size, which is the limit; if it \
         is real data, save it without compression, or as a sparse matrix",
        FREELY_UNPACKED >> 20
    )))
}

/// Fails if a file declares far more `rows`, or nodes, than its `entries` can mention.
pub fn check_declared(rows: usize, entries: usize) -> Result<()> {
    if rows <= UNUSED_ROWS.saturating_add(entries.saturating_mul(2)) {
        return Ok(());
    }
    Err(exceeded(UNUSED_ROWS, "rows, columns or nodes without an entry"))
}

/// Fails if `count` numbers of the type `T` are too many: single precision allows twice [`VALUES`].
pub fn check_count<T>(count: usize) -> Result<()> {
    let limit = VALUES * (size_of::<f64>() / size_of::<T>());
    if count > limit { Err(exceeded(limit, "numbers")) } else { Ok(()) }
}

/// Makes room for `more` values, with an error in place of an abort when memory runs out.
pub fn reserve<T>(values: &mut Vec<T>, more: usize) -> Result<()> {
    check_count::<T>(values.len().saturating_add(more))?;
    values.try_reserve(more).map_err(out_of_memory)
}

pub fn out_of_memory(_: TryReserveError) -> Error {
    Error::input("its numbers do not fit in memory; use fewer rows or columns")
}
