//! Opens a file and tells its format from its first bytes.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use levelset_core::{Error, Result, Within};

use crate::cancel::Cancel;
use crate::names::quote;
use crate::{Contents, Input, limits};

pub type Bytes = Box<dyn Read>;

pub const NPY_MAGIC: &[u8] = b"\x93NUMPY";

/// With the first byte of the Thrift structure that follows, as a CSV column may be called PAR1.
const PARQUET_MAGIC: &[u8] = b"PAR1\x15";
const MATRIX_MARKET_MAGIC: &[u8] = b"%%MatrixMarket";

pub enum Source {
    /// UTF-8, not yet validated.
    Text(Bytes),
    MatrixMarket(Bytes),
    Parquet(Seekable),
    Npy(Bytes),
    /// An archive, and the member that is asked for.
    Npz(Seekable, Option<String>),
    /// Anything in memory but bytes.
    Memory(Contents),
}

/// A file that is read in no fixed order, so that its reader must watch for cancelling itself.
pub struct Seekable {
    pub file: File,
    pub cancel: Cancel,
}

impl Seekable {
    pub fn try_clone(&self) -> Result<Self> {
        Ok(Self { file: self.file.try_clone().map_err(unreadable)?, cancel: self.cancel.clone() })
    }
}

/// Lets a cursor read shared bytes.
struct Shared(Arc<Vec<u8>>);

impl AsRef<[u8]> for Shared {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

/// Runs `reader` on `input`. Every error names the input.
pub fn read<T>(
    input: &Input,
    cancel: impl Into<Cancel>,
    reader: impl FnOnce(Source) -> Result<T>,
) -> Result<T> {
    let cancel = cancel.into();
    let outcome = open(input, &cancel).and_then(|source| {
        with_member(source, input.member()).and_then(reader).within(input.display())
    });
    // To a decoder, a cancelled read looks like a damaged file.
    outcome.or_else(|error| cancel.check().and(Err(error)))
}

fn open(input: &Input, cancel: &Cancel) -> Result<Source> {
    let source = match input.contents() {
        Some(Contents::Bytes(bytes)) => {
            let mut bytes = Cursor::new(Shared(bytes.clone()));
            first_bytes(&mut bytes).and_then(|start| {
                identify_stream(input.name(), start, Box::new(bytes), false, cancel)
            })
        }
        Some(other) => Ok(Source::Memory(other.clone())),
        None => match split_member(input.name()) {
            (path, _) if path.is_dir() => Err(Error::input(
                "it is a folder; name one file in it, or save its parts as one table",
            )),
            (path, member) => {
                let file = File::open(&path).map_err(|error| Error::io(&path, error))?;
                identify(&path, file, member, cancel)
            }
        },
    };
    source.within(input.display())
}

fn with_member(source: Source, member: Option<&str>) -> Result<Source> {
    match (source, member) {
        (source, None) => Ok(source),
        (Source::Npz(file, _), Some(member)) => Ok(Source::Npz(file, Some(member.into()))),
        (_, Some(member)) => Err(Error::input(format!(
            "it has no members, so {} cannot be chosen; give the input without one",
            quote(member)
        ))),
    }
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

fn identify(
    path: &Path,
    mut file: File,
    member: Option<String>,
    cancel: &Cancel,
) -> Result<Source> {
    let start = first_bytes(&mut file)?;
    if start.starts_with(b"PK\x03\x04") || start.starts_with(b"PK\x05\x06") {
        return Ok(Source::Npz(Seekable { file, cancel: cancel.clone() }, member));
    }
    if start.starts_with(PARQUET_MAGIC) {
        return Ok(Source::Parquet(Seekable { file, cancel: cancel.clone() }));
    }
    identify_stream(path, start, Box::new(file), member.is_some(), cancel)
}

/// The formats that are read from start to end. `start` has been read already.
fn identify_stream(
    path: &Path,
    mut start: Vec<u8>,
    mut rest: Bytes,
    member: bool,
    cancel: &Cancel,
) -> Result<Source> {
    if start.starts_with(b"\x1f\x8b") {
        let unpacked = MultiGzDecoder::new(Cursor::new(start).chain(rest));
        rest = Box::new(Unpacked(unpacked.take(limits::UNPACKED_BYTES + 1)));
        start = first_bytes(&mut rest)?;
    }
    if start.is_empty() {
        return Err(Error::input("the file is empty; save it again"));
    }
    if start.starts_with(PARQUET_MAGIC) {
        return Err(Error::input("it is a Parquet file inside gzip; unpack it first"));
    }
    let is_npy = start.starts_with(NPY_MAGIC);
    let bytes = cancel.watch(Cursor::new(start).chain(rest));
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

fn decode(bytes: impl Read) -> impl Read {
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
