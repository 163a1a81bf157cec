//! From what a file calls its atoms to their elements.

use std::collections::{BTreeMap, BTreeSet};

use levelset_core::element::{from_symbol, symbol};
use levelset_core::{Error, Result, Trajectory};

use crate::names::quote;

/// The symbols that win over their first letter in an atom's name. CA, HG and NE, say, do not.
const TWO_LETTERS: [&str; 12] =
    ["AL", "BR", "CL", "CU", "FE", "LI", "MG", "MN", "NI", "SE", "SI", "ZN"];
/// The ions of the CHARMM force field.
const IONS: [(&str, u8); 8] = [
    ("LIT", 3),
    ("SOD", 11),
    ("CLA", 17),
    ("POT", 19),
    ("CAL", 20),
    ("RUB", 37),
    ("CES", 55),
    ("BAR", 56),
];

/// The masses of the elements that force fields have most, by which a topology without elements is read.
#[rustfmt::skip]
const MASSES: [(&str, f64); 17] = [
    ("H", 1.008), ("C", 12.011), ("N", 14.007), ("O", 15.999), ("F", 18.998), ("Na", 22.990), ("Mg", 24.305),
    ("Si", 28.086), ("P", 30.974), ("S", 32.06), ("Cl", 35.45), ("K", 39.098), ("Ca", 40.08), ("Fe", 55.847),
    ("Zn", 65.38), ("Br", 79.904), ("I", 126.904),
];
/// The element of what has none: a virtual site, a bead or a bare type.
pub const SITE: &str = "X";

/// The element with this `mass`, or nothing. The match is close, since a nitrogen that has given mass to its
/// hydrogen is within 0.02 of carbon.
pub fn element_of_mass(mass: f64) -> &'static str {
    let known = MASSES.iter().find(|(_, own)| (own - mass).abs() < 0.011);
    known.map_or(if mass < 0.5 { SITE } else { "" }, |(symbol, _)| symbol)
}

/// What a file says of an atom. What it does not say is empty.
#[derive(Default)]
pub struct Label<S = String> {
    /// A name, a symbol or an atomic number.
    pub name: S,
    /// The symbol in a field of its own.
    pub element: S,
    pub residue: S,
    pub residue_number: S,
    /// The line that it stands on, or 0 in an array.
    pub line: usize,
}

pub struct Atoms {
    pub elements: Vec<u8>,
    pub names: Option<Vec<String>>,
    pub residues: Option<Vec<String>>,
    pub bonds: Option<Vec<[usize; 2]>>,
    pub notes: Vec<String>,
}

impl Atoms {
    pub fn of(frames: &Trajectory) -> Self {
        let (names, residues, bonds) =
            (frames.atom_names.clone(), frames.residues.clone(), frames.bonds.clone());
        Self { elements: frames.elements.clone(), names, residues, bonds, notes: Vec::new() }
    }
}

impl Label<&str> {
    pub fn to_owned(&self) -> Label {
        let [name, element, residue, residue_number] =
            [self.name, self.element, self.residue, self.residue_number].map(str::to_owned);
        Label { name, element, residue, residue_number, line: self.line }
    }
}

impl Label {
    pub fn matches(&self, other: &Label<&str>) -> bool {
        let same_element = || plain(&self.name).is_some_and(|z| plain(other.name) == Some(z));
        self.element.eq_ignore_ascii_case(other.element)
            && (self.name == other.name || same_element())
    }

    pub fn shown(&self) -> String {
        match self.element.as_str() {
            "" => quote(&self.name),
            element => quote(&format!("{} ({element})", self.name)),
        }
    }
}

/// The element that is written as its symbol or its number.
fn plain(name: &str) -> Option<u8> {
    from_symbol(name).or_else(|| name.parse().ok().filter(|&z| from_symbol(symbol(z)).is_some()))
}

/// The first run of letters, such as `HB` in `1HB2`.
fn letters(name: &str) -> &str {
    let rest = name.trim_start_matches(|c: char| c.is_ascii_digit());
    rest.split(|c: char| !c.is_ascii_alphabetic()).next().unwrap_or_default()
}

/// The element of an atom that is named as in a force field.
fn from_name(label: &Label, has_hydrogen: impl Fn() -> bool) -> Option<u8> {
    let stem = letters(&label.name);
    if stem.eq_ignore_ascii_case(letters(&label.residue)) {
        let ion = IONS.iter().find(|(name, _)| *name == stem).map(|&(_, z)| z);
        if let Some(z) = ion.or_else(|| from_symbol(stem)) {
            return Some(z);
        }
    }
    let (first, two) = (stem.get(..1)?, stem.get(..2).unwrap_or_default());
    let is_capitalised = two.starts_with(char::is_uppercase) && two.ends_with(char::is_lowercase);
    // CHARMM calls the left methyl carbon of a dipeptide CL, and GROMACS the dummy masses of an amine MN.
    let is_listed = TWO_LETTERS.contains(&&*stem.to_uppercase())
        && !(["CL", "MN"].contains(&stem) && has_hydrogen());
    if is_capitalised || is_listed {
        from_symbol(two)
    } else {
        from_symbol(first).filter(|_| "HBCNOFPSKI".contains(&first.to_uppercase()))
    }
}

/// Whether an atom that is listed near `atom` lies closer to it than any can to a chlorine.
fn has_hydrogen(positions: &[[f64; 3]], atom: usize) -> bool {
    let mut others = (atom.saturating_sub(8)..positions.len().min(atom + 9)).filter(|&i| i != atom);
    let square = |other: usize| {
        (0..3).map(|k| (positions[other][k] - positions[atom][k]).powi(2)).sum::<f64>()
    };
    atom < positions.len() && others.any(|other| square(other).sqrt() < 1.2)
}

/// `positions` are those of the labelled frame, if there is one.
pub fn identify(labels: &[Label], positions: &[f64]) -> Result<Atoms> {
    let positions = positions.as_chunks().0;
    let has_residues = labels.iter().any(|label| !label.residue.is_empty());
    let as_symbol = |label: &Label| {
        let stem = letters(&label.name);
        plain(&label.name).or_else(|| from_symbol(stem)).or((stem == SITE).then_some(0))
    };
    // CA is calcium among symbols, and carbon among names such as CB.
    let are_symbols = !has_residues && labels.iter().all(|label| as_symbol(label).is_some());
    let (mut elements, mut guesses) = (Vec::new(), BTreeMap::<u8, BTreeSet<&str>>::new());
    for (atom, label) in labels.iter().enumerate() {
        let found = match label.element.as_str() {
            "" if are_symbols || letters(&label.name).is_empty() => as_symbol(label),
            "" => from_name(label, || has_hydrogen(positions, atom)),
            SITE => Some(0),
            element => from_symbol(element),
        };
        // A force field's names are its own, whereas a list of symbols has been mistyped.
        let found = found.or(has_residues.then_some(0));
        let z = found.ok_or_else(|| {
            let line = if label.line > 0 { format!("line {}: ", label.line) } else { String::new() };
            Error::input(format!(
                "{line}atom {atom} is {}, which is no known element; give a symbol such as C or Cl, \
                 or X for a virtual site",
                label.shown()
            ))
        })?;
        if label.element.is_empty() && label.name != symbol(z) && label.line > 0 {
            guesses.entry(z).or_default().insert(&label.name);
        }
        elements.push(z);
    }
    let guess = |(&z, names): (&u8, &BTreeSet<&str>)| {
        let shown: Vec<String> = names.iter().take(4).map(|name| quote(name)).collect();
        format!(
            "{} for {}{}",
            if z == 0 { "none" } else { symbol(z) },
            shown.join(", "),
            if names.len() > 4 { ", …" } else { "" }
        )
    };
    let guesses: Vec<String> = guesses.iter().map(guess).collect();
    let note = format!("told the elements from the atoms' labels: {}", guesses.join("; "));
    let has_names = has_residues || labels.iter().any(|label| plain(&label.name).is_none());
    let residue = |Label { residue, residue_number, .. }: &Label| {
        let joint = if residue.ends_with(|c: char| c.is_ascii_digit()) { "_" } else { "" };
        format!("{residue}{joint}{residue_number}")
    };
    Ok(Atoms {
        elements,
        names: has_names.then(|| labels.iter().map(|label| label.name.clone()).collect()),
        residues: has_residues.then(|| labels.iter().map(residue).collect()),
        bonds: None,
        notes: if guesses.is_empty() { Vec::new() } else { vec![note] },
    })
}
