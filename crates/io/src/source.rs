//! Opens a file and tells its format from its first bytes.

use std::io::{self, Cursor, Read, Seek};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use levelset_core::{Error, Result, Within};

use crate::cancel::Cancel;
use crate::formats::READERS;
use crate::graph::GraphFormat;
use crate::gzip::Unpacked;
use crate::names::quote;
use crate::seekable::{Location, SharedBytes};
use crate::{
    Contents, Encoding, Input, SeekableFile, Table, TableReader, parquet, series, sparse,
    spreadsheet, unread,
};

pub type Bytes = Box<dyn Read>;

pub const NPY_MAGIC: &[u8] = b"\x93NUMPY";

const MATRIX_MARKET_MAGIC: &[u8] = b"%%MatrixMarket";
/// The text in which a graph's format shows, after any comments.
const HEAD_BYTES: usize = 1 << 16;

pub enum Source {
    /// UTF-8, not yet validated.
    Text(Bytes),
    /// A binary trajectory, going by its extension.
    Frames(Bytes),
    Json(Bytes),
    MatrixMarket(Bytes),
    Graph(GraphFormat, Bytes),
    /// What a [`TableReader`] has opened.
    Table(Table),
    Npy(Bytes),
    /// An archive, and the member that is asked for.
    Npz(SeekableFile, Option<String>),
    /// Anything in memory but bytes.
    Memory(Contents),
}

/// Runs `reader` on `input`. Every error names the input.
pub fn read<T>(
    input: &Input,
    cancel: impl Into<Cancel>,
    reader: impl FnOnce(Source) -> Result<T>,
) -> Result<T> {
    let cancel = cancel.into();
    let outcome = open(input, &cancel).and_then(|source| reader(source).within(input.display()));
    // To a decoder, a cancelled read looks like a damaged file.
    outcome.or_else(|error| cancel.check().and(Err(error)))
}

fn open(input: &Input, cancel: &Cancel) -> Result<Source> {
    let (path, member) = input.file_and_member();
    let file = match input.contents() {
        Some(Contents::Bytes(bytes)) => SeekableFile {
            location: Location::Memory(Cursor::new(SharedBytes(bytes.clone()))),
            cancel: cancel.clone(),
        },
        Some(other) => {
            return picked(Source::Memory(other.clone()), member).within(input.display());
        }
        None => {
            let of_files = several_files(&path, cancel).within(input.display())?;
            if let Some(table) = of_files {
                return Ok(Source::Table(table.picking(member)));
            }
            SeekableFile::open(&path, cancel)?
        }
    };
    identify(input, &path, file, member).within(input.display())
}

/// The file at `path`, whatever lies beside it.
pub fn open_alone(path: &Path, cancel: &Cancel) -> Result<Source> {
    identify(&path.into(), path, SeekableFile::open(path, cancel)?, None)
}

/// The table at `path`, if that is a folder, or a matrix with its names in the files beside it.
fn several_files(path: &Path, cancel: &Cancel) -> Result<Option<Table>> {
    match sparse::tenx::open(path, cancel)? {
        None if path.is_dir() => {
            unread::refuse_folder(path)?;
            parquet::open_folder(path, cancel).map(Some)
        }
        cells => Ok(cells),
    }
}

/// In a format that holds one table, a member is a column.
fn picked(source: Source, member: Option<String>) -> Result<Source> {
    let Some(name) = &member else { return Ok(source) };
    let table = match source {
        Source::Text(text) => Table::of_text(text),
        Source::Graph(format, text) => format.read(text)?.into_node_table()?,
        Source::Table(table) => table,
        _ => {
            return Err(Error::input(format!(
                "it has no members, so {} cannot be chosen; give the input without one",
                quote(name)
            )));
        }
    };
    Ok(Source::Table(table.picking(member)))
}

/// A failure part of the way through a file.
pub fn unreadable(error: io::Error) -> Error {
    use io::ErrorKind::{InvalidData, InvalidInput, UnexpectedEof};
    match error.kind() {
        UnexpectedEof => Error::input("the file is cut short; copy or save it again"),
        InvalidData | InvalidInput => damaged(error),
        _ => Error::input(error.to_string()),
    }
}

pub fn damaged(reason: impl std::fmt::Display) -> Error {
    Error::input(format!("the file is damaged ({reason}); copy or save it again"))
}

/// The extension in lower case, or the one before `.gz`.
pub fn extension(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let parts = name.strip_suffix(".gz").unwrap_or(&name).rsplit_once('.');
    parts.map_or("", |(_, extension)| extension).to_owned()
}

fn identify(
    input: &Input,
    path: &Path,
    mut file: SeekableFile,
    member: Option<String>,
) -> Result<Source> {
    let start = first_bytes(&mut file, MATRIX_MARKET_MAGIC.len())?;
    let mut readers = input.reader().into_iter().chain(READERS.iter().copied());
    if let Some(reader) = readers.find(|reader| reader.recognises(path, &start)) {
        return open_table(reader, file, member).map(Source::Table);
    }
    if start.starts_with(b"PK\x03\x04") || start.starts_with(b"PK\x05\x06") {
        unread::refuse(path, &start)?;
        return match spreadsheet::Workbook::in_zip(&file) {
            Some(workbook) => open_table(&workbook, file, member).map(Source::Table),
            None => Ok(Source::Npz(file, member)),
        };
    }
    picked(identify_stream(path, start, Box::new(file), input.encoding())?, member)
}

fn open_table(
    reader: &dyn TableReader,
    mut file: SeekableFile,
    member: Option<String>,
) -> Result<Table> {
    file.rewind()
        .map_err(|_| Error::input("this format cannot be read from a pipe; save it as a file"))?;
    match reader.has_members() {
        true => reader.open(file, member.as_deref()),
        false => Ok(reader.open(file, None)?.picking(member)),
    }
}

/// The formats that are read from start to end. `start` has been read already.
fn identify_stream(
    path: &Path,
    mut start: Vec<u8>,
    mut rest: Bytes,
    encoding: Option<Encoding>,
) -> Result<Source> {
    if start.starts_with(b"\x1f\x8b") {
        rest = Box::new(Unpacked::new(Cursor::new(start).chain(rest)));
        start = first_bytes(&mut rest, MATRIX_MARKET_MAGIC.len())?;
        if start.starts_with(b"PK\x03\x04")
            || READERS.iter().any(|own| own.recognises(path, &start))
        {
            return Err(Error::input("this format cannot be read inside gzip; unpack it first"));
        }
    }
    if start.is_empty() {
        return Err(Error::input("the file is empty; save it again"));
    }
    if start.starts_with(NPY_MAGIC) {
        return Ok(Source::Npy(Box::new(Cursor::new(start).chain(rest))));
    }
    let extension = extension(path);
    if crate::trajectory::is_binary(&extension) {
        return Ok(Source::Frames(Box::new(Cursor::new(start).chain(rest))));
    }
    unread::refuse(path, &start)?;
    if extension == "npy" || extension == "npz" {
        return Err(Error::input(format!(
            "it does not start as a .{extension} file does; save it again with NumPy, or correct \
             its extension"
        )));
    }
    identify_text(&extension, decode(Cursor::new(start).chain(rest), encoding))
}

fn identify_text(extension: &str, mut text: impl Read + 'static) -> Result<Source> {
    let head = first_bytes(&mut text, HEAD_BYTES)?;
    let banner = head.get(..MATRIX_MARKET_MAGIC.len()).unwrap_or_default();
    let is_matrix_market = banner.eq_ignore_ascii_case(MATRIX_MARKET_MAGIC);
    let is_json =
        extension.contains("json") && matches!(head.trim_ascii_start(), [b'{' | b'[', ..]);
    let graph = GraphFormat::of(extension, &String::from_utf8_lossy(&head));
    let is_series = extension == "xvg" || head.starts_with(series::FIELDS.as_bytes());
    let text = Box::new(Cursor::new(head).chain(text));
    match graph {
        _ if is_series => series::read(text).map(Source::Table),
        _ if is_matrix_market => Ok(Source::MatrixMarket(text)),
        _ if is_json => Ok(Source::Json(text)),
        Some(format) => Ok(Source::Graph(format, text)),
        // Read as a table, its sizes and indices would pass for data.
        None if extension == "mtx" => Err(Error::input(
            "it does not start with %%MatrixMarket; restore that line, or correct its extension",
        )),
        None => Ok(Source::Text(text)),
    }
}

/// UTF-8 is passed on as it is, so that a faulty byte is refused with its line.
pub fn decode(bytes: impl Read, encoding: Option<Encoding>) -> impl Read {
    let encoding = encoding.map(|own| own.0).filter(|&own| own != encoding_rs::UTF_8);
    let mut builder = DecodeReaderBytesBuilder::new();
    builder.encoding(encoding).bom_override(true).utf8_passthru(encoding.is_none());
    builder.strip_bom(true).build(bytes)
}

fn first_bytes(reader: &mut impl Read, count: usize) -> Result<Vec<u8>> {
    let mut start = Vec::new();
    reader.take(count as u64).read_to_end(&mut start).map_err(unreadable)?;
    Ok(start)
}
