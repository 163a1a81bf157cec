//! Which atoms to look at.

use levelset_core::{Error, Message, Result, Setting, Trajectory, element, message};

/// The amino acids, the forms that force fields give them, and the caps of a chain.
const PROTEIN: &str = "ALA ARG ASN ASP CYS GLN GLU GLY HIS ILE LEU LYS MET PHE PRO SER THR TRP TYR VAL \
    AIB ALAD ARGN ASH ASPH CYM CYS1 CYS2 CYSH CYX GLH GLUH HID HIE HIP HIS1 HIS2 HISA HISB HISD HISE HISH HSD HSE HSP \
    HYP LYN LYSH MSE ORN PYL SEC ACE NAC NH2 NHE NMA NME";

/// The name and the number of a residue such as `ALA12`, `GLY52A` or `TIP3_7`.
fn parts(residue: &str) -> (&str, Option<i64>) {
    let start =
        residue.find('_').or_else(|| residue.find(|c: char| c.is_ascii_digit() || c == '-'));
    let (name, number) = residue.split_at(start.unwrap_or(residue.len()));
    (name, number.trim_matches(|c: char| c == '_' || c.is_alphabetic()).parse().ok())
}

fn is_protein(residue: &str) -> bool {
    let is_listed =
        |name: &str| PROTEIN.split_whitespace().any(|own| own.eq_ignore_ascii_case(name));
    // AMBER puts N or C before the residues at the ends.
    is_listed(residue)
        || (residue.len() == 4 && residue.strip_prefix(['N', 'C']).is_some_and(is_listed))
}

/// The atoms that `text` names, in file order.
pub(super) fn select(trajectory: &Trajectory, text: &str) -> Result<Vec<usize>> {
    let words = Vec::from_iter(text.split([',', ' ']).filter(|word| !word.is_empty()));
    let mut atoms = Vec::from_iter(0..trajectory.elements.len());
    for words in words.split(|word| word.eq_ignore_ascii_case("and")) {
        let chosen = any_of(trajectory, words)?;
        atoms.retain(|&atom| chosen[atom]);
    }
    if atoms.is_empty() {
        return Err(Error::parameter(
            Setting::new("atoms"),
            format!("'{text}'"),
            "a choice of at least one atom",
        ));
    }
    Ok(atoms)
}

/// For each atom, whether one of the `words` names it. Numbers after `resid` are those of residues.
fn any_of(trajectory: &Trajectory, words: &[&str]) -> Result<Vec<bool>> {
    let count = trajectory.elements.len();
    let (mut chosen, mut are_residues) = (vec![false; count], false);
    for word in words {
        let numbers = range(word);
        are_residues = word.eq_ignore_ascii_case("resid") || (are_residues && numbers.is_some());
        let found = match numbers {
            None if are_residues => continue,
            Some((first, last)) if are_residues => {
                let numbers = trajectory.residues.iter().flatten().map(|residue| parts(residue).1);
                let is_within = |number: i64| {
                    usize::try_from(number).is_ok_and(|own| (first..=last).contains(&own))
                };
                (0..)
                    .zip(numbers)
                    .filter(|own| own.1.is_some_and(is_within))
                    .map(|own| own.0)
                    .collect()
            }
            Some((first, last)) if first <= last && last < count => (first..=last).collect(),
            Some(_) => Vec::new(),
            None => named(trajectory, word),
        };
        if found.is_empty() {
            return Err(Error::input(message![
                "'{word}' matches none of the {count} atoms; ",
                Setting::new("atoms"),
                " takes all, heavy, protein, backbone, residues such as resid 10-20, indices from 0 such as 0-8,12, or \
                 the names of atoms, residues or elements"
            ]));
        }
        found.into_iter().for_each(|atom| chosen[atom] = true);
    }
    Ok(chosen)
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
    let (first, last) =
        word.split_once(['-', ':']).or(word.split_once("..")).unwrap_or((word, word));
    first.parse().ok().zip(last.parse().ok())
}

/// The first of these that matches anything: a keyword, an atom's name, a residue, an element.
fn named(trajectory: &Trajectory, word: &str) -> Vec<usize> {
    let Trajectory { elements, atom_names, residues, .. } = trajectory;
    let is = |text: &str| text.eq_ignore_ascii_case(word);
    let name = |atom: usize| atom_names.as_ref().map_or("", |names| &names[atom]);
    let residue = |atom: usize| residues.as_ref().map_or("", |names| &names[atom]);
    let rules: [&dyn Fn(usize) -> bool; 7] = [
        &|_| is("all"),
        &|atom| is("heavy") && elements[atom] > 1,
        &|atom| is("protein") && is_protein(parts(residue(atom)).0),
        // CA is also calcium.
        &|atom| is("backbone") && ["N", "CA", "C"].contains(&name(atom)) && elements[atom] < 8,
        &|atom| is(name(atom)),
        &|atom| {
            is(residue(atom))
                || is(parts(residue(atom)).0)
                || is(residue(atom).trim_end_matches(|c: char| c.is_ascii_digit()))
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
