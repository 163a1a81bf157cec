//! Unpacks gzip, within the limits.

use std::io::{self, Read};

use flate2::read::MultiGzDecoder;

use crate::limits;

pub struct Unpacked<R> {
    /// `Take` counts the packed bytes.
    decoder: MultiGzDecoder<io::Take<R>>,
    length: u64,
}

impl<R: Read> Unpacked<R> {
    pub fn new(packed: R) -> Self {
        Self { decoder: MultiGzDecoder::new(packed.take(u64::MAX)), length: 0 }
    }
}

impl<R: Read> Read for Unpacked<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.decoder.read(buffer)?;
        self.length += count as u64;
        let packed = u64::MAX - self.decoder.get_ref().limit();
        limits::check_unpacked(packed, self.length).map_err(io::Error::other)?;
        Ok(count)
    }
}
