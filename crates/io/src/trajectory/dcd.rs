//! The binary trajectories of CHARMM, NAMD, OpenMM and LAMMPS: Fortran records in either byte order.

use std::io::{BufRead, ErrorKind};

use levelset_core::{Error, Result};

use super::frames::{Cell, Frames, cell_from_sides, cosine};
use crate::limits;
use crate::source::{damaged, unreadable};

/// The length of the first record: `CORD` and twenty integers.
const HEADER_BYTES: usize = 84;

struct Records<R> {
    file: R,
    big_endian: bool,
    bytes: Vec<u8>,
}

impl<R: BufRead> Records<R> {
    /// The next `count` bytes, as little-endian numbers of `N` bytes.
    fn take<const N: usize>(&mut self, count: usize, frames: &Frames) -> Result<&[[u8; N]]> {
        self.bytes.resize(count, 0);
        self.file.read_exact(&mut self.bytes).map_err(|error| match error.kind() {
            ErrorKind::UnexpectedEof => frames.cut_short(),
            _ => unreadable(error),
        })?;
        let numbers = self.bytes.as_chunks_mut().0;
        if self.big_endian {
            numbers.iter_mut().for_each(|number| number.reverse());
        }
        Ok(numbers)
    }

    fn integer(&mut self, frames: &Frames) -> Result<usize> {
        Ok(u32::from_le_bytes(self.take(4, frames)?[0]) as usize)
    }

    /// Each record stands between two copies of its length.
    fn marker(&mut self, length: usize, frames: &Frames) -> Result<()> {
        match self.integer(frames)? {
            found if found == length => Ok(()),
            found => Err(damaged(format!("a record has {found} bytes, not {length}"))
                .within(format_args!("frame {}", frames.count))),
        }
    }

    fn record<T, const N: usize>(
        &mut self,
        count: usize,
        decode: fn([u8; N]) -> T,
        frames: &Frames,
    ) -> Result<Vec<T>> {
        self.marker(N * count, frames)?;
        let numbers = self.take(N * count, frames)?.iter().copied().map(decode).collect();
        self.marker(N * count, frames).map(|()| numbers)
    }
}

pub fn read(mut file: impl BufRead, frames: &mut Frames) -> Result<()> {
    let mut start = [0; 8];
    file.read_exact(&mut start).map_err(unreadable)?;
    let big_endian = match &start {
        b"\x54\0\0\0CORD" => false,
        b"\0\0\0\x54CORD" => true,
        _ => {
            return Err(Error::input(
                "it does not start as a DCD file of coordinates with 32-bit records does; convert \
                 it, or correct its extension",
            ));
        }
    };
    let mut records = Records { file, big_endian, bytes: Vec::new() };
    let control = (0..20).map(|_| records.integer(frames)).collect::<Result<Vec<_>>>()?;
    records.marker(HEADER_BYTES, frames)?;
    // X-PLOR has the version 0, and other things where CHARMM has its flags.
    let (declared, fixed_atoms, version) = (control[0], control[8], control[19]);
    let (has_cell, has_fourth) =
        (version != 0 && control[10] != 0, version != 0 && control[11] == 1);
    if fixed_atoms > 0 || has_fourth {
        return Err(Error::input(
            "it has fixed atoms or a fourth dimension; save it again with x, y and z for every atom",
        ));
    }
    let title = records.integer(frames)?;
    if title > limits::ROW_BYTES {
        return Err(damaged("its title is too long"));
    }
    records.take::<1>(title, frames)?;
    records.marker(title, frames)?;
    let atoms = records.record(1, u32::from_le_bytes, frames)?[0] as usize;
    frames.check_atoms(atoms)?;

    while frames.wants_more() && !records.file.fill_buf().map_err(unreadable)?.is_empty() {
        let stored =
            if has_cell { records.record(6, f64::from_le_bytes, frames)? } else { Vec::new() };
        let mut axis = || records.record(atoms, f32::from_le_bytes, frames);
        let (x, y, z) = (axis()?, axis()?, axis()?);
        frames
            .current
            .extend((0..atoms).flat_map(|atom| [x[atom], y[atom], z[atom]]).map(f64::from));
        frames.end(stored.try_into().map_or([0.0; 9], |stored| cell(stored, version)))?;
    }
    if declared != 0 && declared != frames.count {
        frames
            .notes
            .push(format!("read {} frames, though the header declares {declared}", frames.count));
    }
    Ok(())
}

/// Newer versions of CHARMM store the lower triangle of a symmetric matrix of box vectors. Other
/// programs call themselves version 24, and store sides with angles or with their cosines.
fn cell(stored: [f64; 6], version: usize) -> Cell {
    let [a, gamma, b, beta, alpha, c] = stored;
    let angles = [alpha, beta, gamma];
    let are_degrees = angles.iter().all(|angle| (1.0..180.0).contains(angle));
    let are_cosines = angles.iter().all(|angle| angle.abs() <= 1.0);
    match version {
        _ if angles == [90.0; 3] => cell_from_sides([a, b, c], [0.0; 3]),
        ..=25 if are_cosines => cell_from_sides([a, b, c], angles),
        ..=25 if are_degrees => cell_from_sides([a, b, c], angles.map(cosine)),
        _ => [a, gamma, beta, gamma, b, alpha, beta, alpha, c],
    }
}
