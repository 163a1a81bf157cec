//! The text dumps of LAMMPS, whose atoms may come in any order.

use levelset_core::Result;

use super::atoms::{Label, SITE, element_of_mass};
use super::frames::{Cell, Frames};
use crate::lines::Lines;

/// The names of x, y and z, and whether they are shares of the box.
const COORDINATES: [([&str; 3], bool); 4] = [
    (["xu", "yu", "zu"], false),
    (["x", "y", "z"], false),
    (["xsu", "ysu", "zsu"], true),
    (["xs", "ys", "zs"], true),
];

#[derive(Default)]
struct Bounds {
    origin: [f64; 3],
    sides: Cell,
    is_periodic: [bool; 3],
}

fn next(lines: &mut Lines, frames: &Frames) -> Result<()> {
    if lines.advance()? { Ok(()) } else { Err(lines.fault(frames.cut_short())) }
}

/// `words` follow `BOX BOUNDS`. A tilted box is given by the upright one around it, and its three tilts.
fn read_bounds(words: &str, lines: &mut Lines, frames: &Frames) -> Result<Bounds> {
    let words = Vec::from_iter(words.split_whitespace());
    let (is_general, mut rows) = (words.first() == Some(&"abc"), [[0.0; 4]; 3]);
    for row in &mut rows {
        next(lines, frames)?;
        for (number, word) in row.iter_mut().zip(lines.text.split_whitespace()) {
            *number = lines.value(word)?;
        }
    }
    let flags = words
        .last_chunk::<3>()
        .filter(|flags| flags.iter().all(|flag| flag.starts_with(['p', 'f', 's', 'm'])));
    let is_periodic = flags.map_or([true; 3], |flags| flags.map(|flag| flag == "pp"));
    if is_general {
        return Ok(Bounds {
            origin: rows.map(|row| row[3]),
            sides: std::array::from_fn(|at| rows[at / 3][at % 3]),
            is_periodic,
        });
    }
    let [xy, xz, yz] = rows.map(|row| row[2]);
    let below = [xy.min(0.0) + xz.min(0.0), yz.min(0.0), 0.0];
    let above = [xy.max(0.0) + xz.max(0.0), yz.max(0.0), 0.0];
    let origin = [0, 1, 2].map(|k| rows[k][0] - below[k]);
    let [a, b, c] = [0, 1, 2].map(|k| rows[k][1] - above[k] - origin[k]);
    Ok(Bounds { origin, sides: [a, 0.0, 0.0, xy, b, 0.0, xz, yz, c], is_periodic })
}

/// `columns` follow `ATOMS`. It gives the atoms' identifiers, in the order in which it adds them.
fn read_atoms(
    columns: &str,
    count: usize,
    bounds: &Bounds,
    lines: &mut Lines,
    frames: &mut Frames,
) -> Result<Vec<u64>> {
    let find = |name: &str| columns.split_whitespace().position(|own| own == name);
    let found = COORDINATES.iter().find_map(|(names, is_scaled)| match names.map(find) {
        [Some(x), Some(y), Some(z)] => Some(([x, y, z], *is_scaled)),
        _ => None,
    });
    let (Some(id), Some((axes, is_scaled))) = (find("id"), found) else {
        return Err(frames.fault(
            lines,
            "the atoms need the columns id, x, y and z; add them to the dump command",
        ));
    };
    let ([element, mass, kind], width) =
        (["element", "mass", "type"].map(find), columns.split_whitespace().count());
    let mut atoms = Vec::new();
    for atom in 0..count {
        next(lines, frames)?;
        let words = Vec::from_iter(lines.text.split_whitespace());
        let (true, Some(Ok(id))) = (
            words.len() == width && lines.is_terminated,
            words.get(id).map(|id| id.parse::<u64>()),
        ) else {
            return Err(frames
                .fault(lines, format!("atom {atom} of {count} needs a whole line of {columns}")));
        };
        let mut place = [
            lines.value(words[axes[0]])?,
            lines.value(words[axes[1]])?,
            lines.value(words[axes[2]])?,
        ];
        if is_scaled {
            place = [0, 1, 2].map(|k| {
                (0..3).fold(bounds.origin[k], |sum, side| {
                    sum + place[side] * bounds.sides[3 * side + k]
                })
            });
        }
        let label = frames.is_first().then(|| {
            let by_mass = mass
                .and_then(|at| words[at].parse().ok())
                .map(element_of_mass)
                .filter(|own| !own.is_empty());
            let element = element.map(|at| words[at]).or(by_mass).unwrap_or(SITE).to_owned();
            Label {
                name: format!("type{}", kind.map_or("", |at| words[at])),
                element,
                line: lines.number,
                ..Label::default()
            }
        });
        atoms.push((id, place, label));
    }
    atoms.sort_unstable_by_key(|atom| atom.0);
    let add = |(id, place, label): (u64, [f64; 3], Option<Label>)| {
        frames.current.extend(place);
        frames.labels.extend(label);
        id
    };
    Ok(atoms.into_iter().map(add).collect())
}

pub fn starts_as_a_dump(mut lines: Lines) -> Result<bool> {
    Ok(lines.advance_to_content('#')? && lines.text.starts_with("ITEM:"))
}

pub fn read(mut lines: Lines, frames: &mut Frames) -> Result<()> {
    let (mut count, mut bounds, mut first_ids, mut is_open) =
        (None, Bounds::default(), None, false);
    while frames.wants_more() && lines.advance_to_content('#')? {
        let Some(item) = lines.text.strip_prefix("ITEM:").map(|item| item.trim().to_owned()) else {
            return Err(frames.fault(
                &lines,
                "a line that starts with ITEM: was expected; give a text dump of LAMMPS",
            ));
        };
        is_open = true;
        if let Some(words) = item.strip_prefix("BOX BOUNDS") {
            bounds = read_bounds(words, &mut lines, frames)?;
        } else if let Some(columns) = item.strip_prefix("ATOMS") {
            let count = count
                .take()
                .ok_or_else(|| frames.fault(&lines, "the number of atoms must come before them"))?;
            let ids = read_atoms(columns.trim(), count, &bounds, &mut lines, frames)?;
            if !ids.is_sorted_by(|a, b| a < b)
                || *first_ids.get_or_insert_with(|| ids.clone()) != ids
            {
                return Err(frames.fault(&lines, "the ids repeat, or are not those of frame 0; every frame must have the same atoms"));
            }
            let cell = std::array::from_fn(|at| {
                if bounds.is_periodic[at / 3] { bounds.sides[at] } else { 0.0 }
            });
            frames.end(cell).map_err(|error| lines.fault(error))?;
            is_open = false;
        } else {
            next(&mut lines, frames)?;
            if item == "NUMBER OF ATOMS" {
                count = Some(frames.declared_atoms(&lines)?);
            }
        }
    }
    if is_open {
        return Err(lines.fault(frames.cut_short()));
    }
    if !frames.has_topology() && frames.labels.iter().all(|label| label.element == SITE) {
        frames.notes.push("the dump names no elements, so no bonds are known; add the column element, or give a topology".into());
    }
    Ok(())
}
