//! The bytes of an input, wherever they are.

use std::fs::File;
use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::Arc;

use levelset_core::{Error, Result};

use crate::cancel::Cancel;

/// A file on disk or in memory, to be read in any order. Reads fail once the work is cancelled.
pub struct SeekableFile {
    pub(crate) location: Location,
    pub(crate) cancel: Cancel,
}

pub(crate) enum Location {
    Disk(File),
    Memory(Cursor<SharedBytes>),
}

/// Lets a cursor read an input's bytes without a copy.
#[derive(Clone)]
pub(crate) struct SharedBytes(pub(crate) Arc<Vec<u8>>);

impl AsRef<[u8]> for SharedBytes {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl SeekableFile {
    pub(crate) fn open(path: &Path, cancel: &Cancel) -> Result<Self> {
        let file = File::open(path).map_err(|error| Error::io(path, error))?;
        Ok(Self { location: Location::Disk(file), cancel: cancel.clone() })
    }

    /// Its size in bytes, or 0 if that cannot be told.
    pub(crate) fn size(&self) -> u64 {
        match &self.location {
            Location::Disk(file) => file.metadata().map_or(0, |own| own.len()),
            Location::Memory(bytes) => bytes.get_ref().0.len() as u64,
        }
    }

    /// Another handle. On disk the two share one position.
    pub(crate) fn try_clone(&self) -> io::Result<Self> {
        let location = match &self.location {
            Location::Disk(file) => Location::Disk(file.try_clone()?),
            Location::Memory(bytes) => Location::Memory(bytes.clone()),
        };
        Ok(Self { location, cancel: self.cancel.clone() })
    }
}

impl Read for SeekableFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.cancel.check().map_err(io::Error::other)?;
        match &mut self.location {
            Location::Disk(file) => file.read(buffer),
            Location::Memory(bytes) => bytes.read(buffer),
        }
    }
}

impl Seek for SeekableFile {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        match &mut self.location {
            Location::Disk(file) => file.seek(to),
            Location::Memory(bytes) => bytes.seek(to),
        }
    }
}
