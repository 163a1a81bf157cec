//! Which atoms to look at.

use levelset_core::{Error, Message, Result, Setting, Trajectory, element, message};

/// The atoms that `text` names, in file order.
pub(super) fn select(trajectory: &Trajectory, text: &str) -> Result<Vec<usize>> {
    let count = trajectory.elements.len();
    let mut chosen = vec![false; count];
    for word in text.split([',', ' ']).filter(|word| !word.is_empty()) {
        let found = match range(word) {
            Some((first, last)) if first <= last && last < count => (first..=last).collect(),
            Some(_) => Vec::new(),
            None => named(trajectory, word),
        };
        if found.is_empty() {
            return Err(Error::input(message![
                "'{word}' matches none of the {count} atoms; ",
                Setting::new("atoms"),
                " takes all, heavy, backbone, indices from 0 such as 0-8,12, or the names of atoms, \
                 residues or elements"
            ]));
        }
        found.into_iter().for_each(|atom| chosen[atom] = true);
    }
    Ok((0..count).filter(|&atom| chosen[atom]).collect())
}

/// A text that selects these sorted `atoms`, such as `0-8,12`.
pub(super) fn ranges(atoms: &[usize]) -> String {
    let runs = atoms.chunk_by(|a, b| b.checked_sub(*a) == Some(1)).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    runs.collect::<Vec<_>>().join(",")
}

fn range(word: &str) -> Option<(usize, usize)> {
    let (first, last) = word.split_once('-').or(word.split_once("..")).unwrap_or((word, word));
    first.parse().ok().zip(last.parse().ok())
}

/// The first of these that matches anything: a keyword, an atom's name, a residue, an element.
fn named(trajectory: &Trajectory, word: &str) -> Vec<usize> {
    let Trajectory { elements, atom_names, residues, .. } = trajectory;
    let is = |text: &str| text.eq_ignore_ascii_case(word);
    let name = |atom: usize| atom_names.as_ref().map_or("", |names| &names[atom]);
    let residue = |atom: usize| residues.as_ref().map_or("", |names| &names[atom]);
    let rules: [&dyn Fn(usize) -> bool; 6] = [
        &|_| is("all"),
        &|atom| is("heavy") && elements[atom] > 1,
        &|atom| is("backbone") && ["N", "CA", "C"].contains(&name(atom)),
        &|atom| is(name(atom)),
        &|atom| {
            is(residue(atom)) || is(residue(atom).trim_end_matches(|c: char| c.is_ascii_digit()))
        },
        &|atom| is(element::symbol(elements[atom])),
    ];
    let mut matches = rules.iter().map(|rule| (0..elements.len()).filter(|&a| rule(a)).collect());
    matches.find(|found: &Vec<usize>| !found.is_empty()).unwrap_or_default()
}

/// The end of a cure that chooses other atoms: the option that does so.
pub(super) fn with_atoms() -> Message {
    message![" with ", Setting::new("atoms")].offered()
}
