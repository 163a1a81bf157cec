//! Which rows, and which of the user's groups, an embedding puts in the wrong place.

use levelset_core::{Partition, Vector};
use levelset_manifold::Placement;
use levelset_report::{ColourValues, Colouring};
use serde::{Deserialize, Serialize};

use crate::job::{Rows, Shown};

const LISTED_ROWS: usize = 20;
/// A colouring with more values names rows or measures something, and has no groups.
const MOST_GROUPS: usize = 50;

/// Where the misplaced rows are.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Misplaced {
    /// Up to 20 of them, the worst first.
    pub most_misplaced: Vec<usize>,
    /// The groups of each colouring that was asked for, the worst first.
    pub misplacement_by_group: Vec<MisplacedGroup>,
}

/// The rows that share a colour.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct MisplacedGroup {
    /// The colouring's name.
    pub column: String,
    /// The group's value in it.
    pub group: String,
    /// Its rows.
    pub rows: usize,
    /// Their mean misplacement.
    pub misplacement: f64,
    /// How many of them are misplaced.
    pub misplaced_rows: usize,
}

impl Misplaced {
    pub(super) fn of(by_row: &Vector, shown: &Shown, rows: &Rows) -> Self {
        let mut worst: Vec<usize> =
            (0..by_row.len()).filter(|&row| by_row[row] >= Placement::MISPLACED).collect();
        worst.sort_by(|&a, &b| by_row[b].total_cmp(&by_row[a]));
        worst.truncate(LISTED_ROWS);
        rows.renumber(&mut worst);
        let groups = shown.colours.iter().flat_map(|colouring| groups(colouring, by_row));
        Self { most_misplaced: worst, misplacement_by_group: groups.collect() }
    }
}

fn groups(colouring: &Colouring, misplacement: &Vector) -> Vec<MisplacedGroup> {
    let cells: Vec<String> = match &colouring.values {
        ColourValues::Text(cells) => cells.clone(),
        ColourValues::Numbers(values) | ColourValues::Angles(values) => values
            .iter()
            .map(|value| if value.is_nan() { String::new() } else { value.to_string() })
            .collect(),
        ColourValues::Groups(..) => return Vec::new(),
    };
    let known = || {
        cells.iter().zip(misplacement).filter(|(cell, value)| !cell.is_empty() && !value.is_nan())
    };
    let (partition, names) = Partition::of(known().map(|own| own.0));
    if names.len() > MOST_GROUPS.min(partition.len() / 2) {
        return Vec::new();
    }
    let empty = |(name, rows): (&&String, usize)| MisplacedGroup {
        column: colouring.name.clone(),
        group: (*name).clone(),
        rows,
        misplacement: 0.0,
        misplaced_rows: 0,
    };
    let mut groups: Vec<MisplacedGroup> = names.iter().zip(partition.sizes()).map(empty).collect();
    for (&label, (_, &value)) in partition.labels().iter().zip(known()) {
        let group = &mut groups[label as usize];
        group.misplacement += value / group.rows as f64;
        group.misplaced_rows += usize::from(value >= Placement::MISPLACED);
    }
    groups.sort_by(|a, b| b.misplacement.total_cmp(&a.misplacement));
    groups
}
