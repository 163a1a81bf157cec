//! AMBER's topologies. A section has a `%FLAG` line, a `%FORMAT` such as `(10I8)`, and fields of that width.

use std::collections::HashMap;
use std::str::FromStr;

use levelset_core::element::symbol;
use levelset_core::{Error, Result};

use super::atoms::{Atoms, Label, element_of_mass, identify};
use crate::limits;
use crate::lines::Lines;
use crate::source::damaged;

const BONDS: [&str; 2] = ["BONDS_INC_HYDROGEN", "BONDS_WITHOUT_HYDROGEN"];
const OF_ATOMS: [&str; 5] =
    ["ATOM_NAME", "ATOMIC_NUMBER", "MASS", "RESIDUE_LABEL", "RESIDUE_POINTER"];

struct Sections(HashMap<&'static str, Vec<String>>);

impl Sections {
    fn read(mut lines: Lines) -> Result<Self> {
        let (mut sections, mut flag, mut width) = (HashMap::<_, Vec<String>>::new(), None, 0);
        while lines.advance()? {
            let line = lines.text.trim_end();
            if let Some(name) = line.strip_prefix("%FLAG") {
                flag = OF_ATOMS.into_iter().chain(BONDS).find(|own| *own == name.trim());
            } else if let Some(format) = line.strip_prefix("%FORMAT") {
                let digits = format
                    .rsplit(char::is_alphabetic)
                    .next()
                    .and_then(|rest| rest.split(['.', ')']).next());
                width = digits.and_then(|digits| digits.parse().ok()).unwrap_or(0);
            } else if let Some(flag) = flag.filter(|_| !line.starts_with('%')) {
                let fields = sections.entry(flag).or_default();
                if width == 0 || fields.len() > 3 * limits::ATOMS {
                    return Err(
                        lines.fault(damaged(format!("{flag} has no format, or is too long")))
                    );
                }
                fields.extend(
                    line.as_bytes()
                        .chunks(width)
                        .map(|field| String::from_utf8_lossy(field).trim().to_owned()),
                );
            }
        }
        Ok(Self(sections))
    }

    fn get<T: FromStr>(&self, flag: &str) -> Result<Vec<T>> {
        let fields = self.0.get(flag).into_iter().flatten();
        fields
            .map(|field| {
                field.parse().map_err(|_| damaged(format!("{flag} has a field that is no number")))
            })
            .collect()
    }
}

pub fn read(lines: Lines) -> Result<Atoms> {
    let sections = Sections::read(lines)?;
    let (names, residues): (Vec<String>, Vec<String>) =
        (sections.get("ATOM_NAME")?, sections.get("RESIDUE_LABEL")?);
    if names.is_empty() {
        return Err(Error::input(
            "it has no %FLAG ATOM_NAME, as AMBER's topologies do; for GROMACS give the .gro file",
        ));
    }
    let (numbers, masses): (Vec<i64>, Vec<f64>) =
        (sections.get("ATOMIC_NUMBER")?, sections.get("MASS")?);
    let firsts: Vec<usize> = sections.get("RESIDUE_POINTER")?;
    if masses.len() != names.len()
        || firsts.len() != residues.len()
        || firsts.first() != Some(&1)
        || !firsts.is_sorted()
    {
        return Err(damaged("its atoms, masses and residues do not agree"));
    }
    let label = |(atom, name): (usize, &String)| {
        let residue = firsts.partition_point(|&first| first <= atom + 1);
        let element = match numbers.get(atom).map(|&z| u8::try_from(z)) {
            Some(Ok(z @ 1..)) => symbol(z),
            _ => element_of_mass(masses[atom]),
        };
        Label {
            name: &name[..],
            element,
            residue: &residues[residue - 1],
            residue_number: &residue.to_string(),
            line: 0,
        }
        .to_owned()
    };
    let mut bonds = Vec::new();
    for flag in BONDS {
        // A bond is its atoms' places among the coordinates, and its type.
        bonds.extend(
            sections.get::<usize>(flag)?.as_chunks().0.iter().map(|[a, b, _]| [a / 3, b / 3]),
        );
    }
    let labels = Vec::from_iter(names.iter().enumerate().map(label));
    Ok(Atoms { bonds: (!bonds.is_empty()).then_some(bonds), ..identify(&labels, &[])? })
}
