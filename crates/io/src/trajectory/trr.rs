//! GROMACS' trajectories in full precision. A frame has a header, and then any of its box, virial, pressure,
//! positions, velocities and forces.

use std::io::BufRead;

use levelset_core::{Error, Result};

use super::big_endian::{Stream, reals};
use super::frames::{ANGSTROM_PER_NM, Frames};
use crate::source::damaged;

/// The number 1993, and a text with its two lengths.
const START: &[u8; 24] = b"\0\0\x07\xc9\0\0\0\x0d\0\0\0\x0cGMX_trn_file";

pub fn read(file: impl BufRead, frames: &mut Frames) -> Result<()> {
    let mut file = Stream::new(file);
    while frames.wants_more() && file.has_more()? {
        let fault = |reason: &str| damaged(reason).within(format_args!("frame {}", frames.count));
        if file.take(24, frames)? != START {
            return Err(match file.offset {
                24 => Error::input("it does not start as a TRR file does; correct its extension"),
                _ => fault("the frame does not start as it should"),
            });
        }
        let mut header = [0; 13];
        for number in &mut header {
            *number = file.integer(frames)?;
        }
        let [_, _, cell, virial, pressure, _, _, positions, velocities, forces, atoms, ..] = header;
        frames.check_atoms(atoms as usize)?;
        let blocks =
            [(cell, 9), (positions, 3 * atoms), (velocities, 3 * atoms), (forces, 3 * atoms)];
        let fits =
            |width: &u64| blocks.iter().all(|&(bytes, count)| bytes == 0 || bytes == width * count);
        let width =
            [4, 8].into_iter().find(fits).ok_or_else(|| fault("its sizes do not fit its atoms"))?;
        // The time and λ.
        file.skip(2 * width, frames)?;
        let mut sides = [0.0; 9];
        (sides.iter_mut().zip(reals(file.take(cell, frames)?, width as usize)))
            .for_each(|(side, value)| *side = ANGSTROM_PER_NM * value);
        file.skip(virial + pressure, frames)?;
        let values = reals(file.take(positions, frames)?, width as usize);
        frames.current.extend(values.map(|value| ANGSTROM_PER_NM * value));
        file.skip(velocities + forces, frames)?;
        // Velocities and forces may be saved more often than positions.
        if positions > 0 {
            frames.end(sides)?;
        }
    }
    Ok(())
}
