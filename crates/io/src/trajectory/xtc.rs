//! GROMACS' compressed trajectories.

use std::io::{BufRead, Read};

use levelset_core::{Error, Result, Within};
use molly::reader::NBYTES_POSITIONS_PRELUDE;
use molly::selection::AtomSelection;
use molly::{Frame, Header, Magic, XTCReader};

use super::frames::{ANGSTROM_PER_NM, Frames};
use crate::panics::without_panic;
use crate::source::{damaged, unreadable};

/// Frames of up to this many atoms are not compressed.
const PLAIN_ATOMS: u64 = 9;

pub fn read(mut file: impl BufRead, frames: &mut Frames) -> Result<()> {
    let (mut bytes, mut scratch, mut frame) = (Vec::new(), Vec::new(), Frame::default());
    while frames.wants_more() && !file.fill_buf().map_err(unreadable)?.is_empty() {
        fetch(&mut file, &mut bytes, frames)?;
        let mut reader = XTCReader::new(&bytes[..]);
        let decode = || {
            reader
                .read_frame_with_scratch(&mut frame, &mut scratch, &AtomSelection::All)
                .map_err(damaged)
        };
        without_panic(decode).within(format_args!("frame {}", frames.count))?;
        let widen = |value: f32| ANGSTROM_PER_NM * f64::from(value);
        frames.current.extend(frame.positions.iter().copied().map(widen));
        frames.end(frame.boxvec.map(widen))?;
    }
    Ok(())
}

/// Reads the bytes of one frame. molly would allocate whatever sizes they declare.
fn fetch(file: &mut impl Read, bytes: &mut Vec<u8>, frames: &Frames) -> Result<()> {
    bytes.clear();
    // Gives the last eight bytes so far, as a big-endian number.
    let mut take = |count: u64| {
        if (file.by_ref().take(count).read_to_end(bytes).map_err(unreadable)? as u64) < count {
            return Err(frames.cut_short());
        }
        Ok(bytes.last_chunk().map_or(0, |&last| u64::from_be_bytes(last)))
    };
    let low = |number: u64| number & u64::from(u32::MAX);
    let fault = |reason: &str| damaged(reason).within(format_args!("frame {}", frames.count));
    let start = take(8)?;
    let (magic, atoms) = (Magic::try_from((start >> 32) as i32), low(start));
    let magic = magic.map_err(|_| match frames.count {
        0 => Error::input("it does not start as an XTC file does; correct its extension"),
        _ => fault("the frame does not start as it should"),
    })?;
    frames.check_atoms(atoms as usize)?;
    if low(take(Header::SIZE as u64 - 8)?) != atoms {
        return Err(fault("its two counts of atoms differ"));
    }
    if atoms <= PLAIN_ATOMS {
        return take(12 * atoms).map(drop);
    }
    take(4 + NBYTES_POSITIONS_PRELUDE as u64)?;
    let length = if magic == Magic::Xtc1995 { low(take(4)?) } else { take(8)? };
    if length > 16 * atoms {
        return Err(fault("it declares more bytes than its atoms can fill"));
    }
    take(length.next_multiple_of(4)).map(drop)
}
