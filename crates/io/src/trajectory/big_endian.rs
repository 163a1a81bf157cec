//! The big-endian numbers of TRR and NetCDF files, read in turn.

use std::io::{BufRead, Read};

use levelset_core::Result;

use super::frames::Frames;
use crate::source::unreadable;

pub struct Stream<R> {
    file: R,
    bytes: Vec<u8>,
    /// The bytes that were taken so far.
    pub offset: u64,
}

/// Numbers of four or of eight bytes.
pub fn reals(bytes: &[u8], width: usize) -> impl Iterator<Item = f64> {
    bytes.chunks_exact(width).map(|number| match number.try_into() {
        Ok(double) => f64::from_be_bytes(double),
        Err(_) => f32::from_be_bytes(number.try_into().expect("four bytes")).into(),
    })
}

impl<R: BufRead> Stream<R> {
    pub fn new(file: R) -> Self {
        Self { file, bytes: Vec::new(), offset: 0 }
    }

    pub fn has_more(&mut self) -> Result<bool> {
        Ok(!self.file.fill_buf().map_err(unreadable)?.is_empty())
    }

    /// The next `count` bytes. Room is made only for those that the file has.
    pub fn take(&mut self, count: u64, frames: &Frames) -> Result<&[u8]> {
        self.bytes.clear();
        let found =
            self.file.by_ref().take(count).read_to_end(&mut self.bytes).map_err(unreadable)?;
        self.offset += found as u64;
        if (found as u64) < count { Err(frames.cut_short()) } else { Ok(&self.bytes) }
    }

    pub fn skip(&mut self, count: u64, frames: &Frames) -> Result<()> {
        let found = std::io::copy(&mut self.file.by_ref().take(count), &mut std::io::sink())
            .map_err(unreadable)?;
        self.offset += found;
        if found < count { Err(frames.cut_short()) } else { Ok(()) }
    }

    pub fn integer(&mut self, frames: &Frames) -> Result<u64> {
        Ok(self.take(4, frames)?.iter().fold(0, |sum, &byte| sum << 8 | u64::from(byte)))
    }
}
