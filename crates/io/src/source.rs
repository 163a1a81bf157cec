//! Opens a file and tells its format from its first bytes.

use std::fs::File;
use std::io::{self, Cursor, Read, Seek};
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use levelset_core::{Error, Result, Within};

use crate::cancel::Cancel;
use crate::formats::READERS;
use crate::names::quote;
use crate::parquet;
use crate::seekable::{Location, SharedBytes};
use crate::{Contents, Input, SeekableFile, Table, TableReader, limits};

pub type Bytes = Box<dyn Read>;

pub const NPY_MAGIC: &[u8] = b"\x93NUMPY";

const MATRIX_MARKET_MAGIC: &[u8] = b"%%MatrixMarket";

pub enum Source {
    /// UTF-8, not yet validated.
    Text(Bytes),
    MatrixMarket(Bytes),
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
    let (location, path, suffix) = match input.contents() {
        Some(Contents::Bytes(bytes)) => {
            let bytes = Cursor::new(SharedBytes(bytes.clone()));
            (Location::Memory(bytes), input.name().to_owned(), None)
        }
        Some(other) => {
            refuse_member(input).within(input.display())?;
            return Ok(Source::Memory(other.clone()));
        }
        None => {
            let (path, suffix) = split_member(input.name());
            if path.is_dir() {
                let fault = "it is a folder; name one file in it, or save its parts as one table";
                return Err(Error::input(fault).within(input.display()));
            }
            let file = File::open(&path).map_err(|error| Error::io(&path, error))?;
            (Location::Disk(file), path, suffix)
        }
    };
    let file = SeekableFile { location, cancel: cancel.clone() };
    identify(input, &path, file, suffix).within(input.display())
}

/// For a format that has no members.
fn refuse_member(input: &Input) -> Result<()> {
    let Some(member) = input.member() else { return Ok(()) };
    Err(Error::input(format!(
        "it has no members, so {} cannot be chosen; give the input without one",
        quote(member)
    )))
}

/// Splits `file.npz:name`, unless a file has that very name.
pub fn split_member(path: &Path) -> (PathBuf, Option<String>) {
    let split = path.to_str().filter(|_| !path.exists()).and_then(|text| {
        let colon = text.to_ascii_lowercase().rfind(".npz:")? + ".npz".len();
        Some((text[..colon].into(), Some(text[colon + 1..].to_owned())))
    });
    split.unwrap_or_else(|| (path.to_owned(), None))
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

/// `suffix` is the member that followed `path` in the input's name.
fn identify(
    input: &Input,
    path: &Path,
    mut file: SeekableFile,
    suffix: Option<String>,
) -> Result<Source> {
    let start = first_bytes(&mut file)?;
    let mut readers = input.reader().into_iter().chain(READERS.iter().copied());
    if let Some(reader) = readers.find(|reader| reader.recognises(path, &start)) {
        return open_table(input, reader, file).map(Source::Table);
    }
    if start.starts_with(b"PK\x03\x04") || start.starts_with(b"PK\x05\x06") {
        return Ok(Source::Npz(file, input.member().map(String::from).or(suffix)));
    }
    refuse_member(input)?;
    identify_stream(path, start, Box::new(file), suffix.is_some())
}

fn open_table(input: &Input, reader: &dyn TableReader, mut file: SeekableFile) -> Result<Table> {
    if !reader.has_members() {
        refuse_member(input)?;
    }
    file.rewind()
        .map_err(|_| Error::input("this format cannot be read from a pipe; save it as a file"))?;
    reader.open(file, input.member())
}

/// The formats that are read from start to end. `start` has been read already.
fn identify_stream(
    path: &Path,
    mut start: Vec<u8>,
    mut rest: Bytes,
    member: bool,
) -> Result<Source> {
    if start.starts_with(b"\x1f\x8b") {
        let unpacked = MultiGzDecoder::new(Cursor::new(start).chain(rest));
        rest = Box::new(Unpacked(unpacked.take(limits::UNPACKED_BYTES + 1)));
        start = first_bytes(&mut rest)?;
    }
    if start.is_empty() {
        return Err(Error::input("the file is empty; save it again"));
    }
    if start.starts_with(parquet::MAGIC) {
        return Err(Error::input("it is a Parquet file inside gzip; unpack it first"));
    }
    let is_npy = start.starts_with(NPY_MAGIC);
    let bytes = Cursor::new(start).chain(rest);
    if is_npy && !member {
        return Ok(Source::Npy(Box::new(bytes)));
    }
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    if extension == "npy" || extension == "npz" {
        return Err(Error::input(format!(
            "it does not start as a .{extension} file does; save it again with NumPy, or correct \
             its extension"
        )));
    }
    let mut text = decode(bytes);
    let start = first_bytes(&mut text)?;
    let is_matrix_market = start.eq_ignore_ascii_case(MATRIX_MARKET_MAGIC);
    let text = Box::new(Cursor::new(start).chain(text));
    if is_matrix_market {
        Ok(Source::MatrixMarket(text))
    } else if self::extension(path) == "mtx" {
        // Read as a table, its sizes and indices would pass for data.
        Err(Error::input(
            "it does not start with %%MatrixMarket; restore that line, or correct its extension",
        ))
    } else {
        Ok(Source::Text(text))
    }
}

pub fn decode(bytes: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes)
}

fn first_bytes(reader: &mut impl Read) -> Result<Vec<u8>> {
    let mut start = Vec::new();
    reader.take(MATRIX_MARKET_MAGIC.len() as u64).read_to_end(&mut start).map_err(unreadable)?;
    Ok(start)
}

/// Fails at the limit, where `Take` alone would look like the end of the file.
struct Unpacked<R>(io::Take<R>);

impl<R: Read> Read for Unpacked<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.0.limit() == 0 {
            let refusal = limits::exceeded(limits::UNPACKED_BYTES >> 30, "GiB when unpacked");
            return Err(io::Error::other(refusal));
        }
        self.0.read(buffer)
    }
}
