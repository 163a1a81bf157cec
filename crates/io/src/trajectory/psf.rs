//! The topologies of CHARMM, NAMD and X-PLOR. Each section starts with a line such as `3341 !NATOM`.

use levelset_core::{Error, Result};

use super::atoms::{Atoms, Label, element_of_mass, identify};
use crate::limits;
use crate::lines::Lines;

/// Moves to the section with this `title`, and gives its count.
fn section(lines: &mut Lines, title: &str) -> Result<Option<usize>> {
    while lines.advance()? {
        let Some((count, _)) = lines.text.split_once(title) else { continue };
        match count.trim().parse() {
            Ok(count) if count > limits::ATOMS => {
                return Err(limits::exceeded(limits::ATOMS, "atoms or bonds"));
            }
            Ok(count) => return Ok(Some(count)),
            // A remark may mention the title.
            Err(_) => {}
        }
    }
    Ok(None)
}

pub fn read(mut lines: Lines) -> Result<Atoms> {
    let count = section(&mut lines, "!NATOM")?;
    let count = count.ok_or_else(|| {
        Error::input("it has no !NATOM line, as a PSF file does; correct its extension")
    })?;
    let mut labels = Vec::new();
    for atom in 0..count {
        let mut words = if lines.advance()? {
            Vec::from_iter(lines.text.split_whitespace())
        } else {
            Vec::new()
        };
        // The segment's name may be blank.
        if words.len() == 8 && words[5].contains('.') {
            words.insert(1, "");
        }
        let [_, _, residue_number, residue, name, _, _, mass, ..] = words[..] else {
            return Err(lines.fault(format!("atom {atom} of {count} needs its residue, name, type, charge and mass; save the file again")));
        };
        let element = element_of_mass(lines.value(mass)?);
        labels
            .push(Label { name, element, residue, residue_number, line: lines.number }.to_owned());
    }
    let (wanted, mut ends) = (2 * section(&mut lines, "!NBOND")?.unwrap_or(0), Vec::new());
    while ends.len() < wanted {
        let fault = |lines: &Lines| {
            lines.fault(format!(
                "the bonds must be pairs of atoms from 1 to {count}; save the file again"
            ))
        };
        if !lines.advance()? {
            return Err(fault(&lines));
        }
        for word in lines.text.split_whitespace() {
            ends.push(
                word.parse::<usize>()
                    .ok()
                    .filter(|end| (1..=count).contains(end))
                    .ok_or_else(|| fault(&lines))?
                    - 1,
            );
        }
    }
    Ok(Atoms {
        bonds: (wanted > 0).then(|| ends.as_chunks().0.to_vec()),
        ..identify(&labels, &[])?
    })
}
