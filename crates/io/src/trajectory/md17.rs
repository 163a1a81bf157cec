//! The archives of MD17 and revised MD17.

use levelset_core::{Error, Result};

use super::atoms::Label;
use super::frames::Frames;
use crate::arrays::{Archive, Member};
use crate::names::quote;

/// The arrays of positions and of atomic numbers.
pub fn members(archive: &Archive) -> Option<(Member, Member)> {
    let names = [("R", "z"), ("coords", "nuclear_charges")];
    names
        .into_iter()
        .find_map(|(positions, numbers)| archive.find(positions).zip(archive.find(numbers)))
}

pub fn read(mut archive: Archive, frames: &mut Frames) -> Result<()> {
    let (positions, numbers) = members(&archive).ok_or_else(|| {
        Error::input(
            "it needs the arrays R and z, or coords and nuclear_charges; save it with those",
        )
    })?;
    let atoms = numbers.size;
    frames.check_atoms(atoms)?;
    let values = archive.read(&positions)?;
    let count = match *values.shape() {
        [count, length, 3] if length == atoms => count,
        [count, length] if length == 3 * atoms => count,
        [length, 3] if length == atoms => 1,
        _ => {
            return Err(Error::input(format!(
                "array {} has the shape {:?}, but must be frames × {atoms} × 3, as {} has {atoms} \
                 numbers",
                quote(&positions.name),
                values.shape(),
                quote(&numbers.name)
            )));
        }
    };
    let label = |number: &f64| Label { name: number.to_string(), ..Label::default() };
    frames.labels = archive.read(&numbers)?.iter().map(label).collect();
    for frame in values.into_raw_vec_and_offset().0.chunks_exact((3 * atoms).max(1)).take(count) {
        frames.current.extend(frame);
        frames.end([0.0; 9])?;
    }
    match archive.word("r_unit")? {
        Some(unit) if !unit.to_lowercase().starts_with("ang") => {
            frames
                .notes
                .push(format!("read the positions as ångström, though r_unit is {}", quote(&unit)));
        }
        _ => {}
    }
    Ok(())
}
