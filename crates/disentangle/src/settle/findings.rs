//! What became of the table.

use serde::{Deserialize, Serialize};

use crate::design::Design;
use crate::search::Finding;
use crate::table::FactorSet;
use crate::{Cell, DependencyTable, TableRow};

/// The table that the factors come from.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct TableFindings {
    /// The rows as they were given, with what the outputs decided. A row whose outputs came out
    /// differently is split.
    pub rows: Vec<TableRow>,
    /// No factor was given, so their number and every cell come from the outputs.
    pub learned: bool,
    /// The unknown cells that the outputs decided, unless the table was learned.
    pub filled: Vec<Decision>,
    /// The given cells that the outputs contradicted, with their new values.
    pub corrected: Vec<Decision>,
    /// The unknown cells that the outputs cannot decide. They count as 1s, unless a rival is what leaves them open.
    pub undecided: Vec<Cell>,
    /// Other tables that fit the outputs as well, and give other factors.
    pub rivals: Vec<Rival>,
    /// The cell that would rule out the most rivals, with its value in this table.
    pub deciding_cell: Option<Decision>,
}

/// A cell, and what it holds.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Decision {
    /// The row.
    pub output: String,
    /// The column.
    pub factor: String,
    /// It is a 1.
    pub depends: bool,
}

/// A table that fits as well as the one that was used.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Rival {
    /// The cells in which it differs, with its values.
    pub cells: Vec<Decision>,
    /// The factors that it makes something else of.
    pub factors: Vec<String>,
}

/// Each cell of `design` that `chosen` gives for its row, with the value that it has in `table`.
pub(super) fn decisions(
    design: &Design,
    table: &[FactorSet],
    chosen: impl Fn(usize) -> FactorSet,
) -> Vec<Decision> {
    let row = |i: usize| {
        chosen(i).iter().map(move |j| Decision {
            output: design.measurements[i].name.clone(),
            factor: design.factors[j].clone(),
            depends: table[i].contains(j),
        })
    };
    (0..table.len()).flat_map(row).collect()
}

impl TableFindings {
    /// `given` has the user's cells, under the names that the factors have in the end. `rows` are the user's.
    pub(super) fn of(given: &Design, rows: &DependencyTable, finding: &Finding) -> Self {
        let Finding { table, undecided, rivals, .. } = finding;
        let cells = |i: usize| given.measurements[i].cells;
        let disputed = |i: usize| {
            rivals.iter().fold(FactorSet::default(), |set, rival| set | (rival.table[i] ^ table[i]))
        };
        let open = |i: usize| undecided[i] | (disputed(i) & cells(i).unknown());
        let against = |&(i, j): &(usize, usize)| {
            let count =
                rivals.iter().filter(|rival| (rival.table[i] ^ table[i]).contains(j)).count();
            (cells(i).unknown().contains(j), count, std::cmp::Reverse((i, j)))
        };
        let deciding = (0..table.len())
            .flat_map(|i| disputed(i).iter().map(move |j| (i, j)))
            .max_by_key(against);
        let deciding =
            |i: usize| deciding.iter().filter(|cell| cell.0 == i).map(|cell| cell.1).collect();
        let learned = rows.factors.is_empty();
        let names = &given.factors;
        let as_used = |(task, row): (usize, &TableRow)| {
            let own = (0..table.len()).filter(|&i| given.measurements[i].tasks.contains(&task));
            let own = Vec::from_iter(own.map(|i| TableRow {
                name: given.measurements[i].name.clone(),
                depends_on: (table[i] - open(i)).names(names),
                unknown: open(i).names(names),
                is_embedding: row.is_embedding,
            }));
            let is_like = |a: &TableRow, b: &TableRow| {
                (&a.depends_on, &a.unknown) == (&b.depends_on, &b.unknown)
            };
            match own.first() {
                None if learned => vec![TableRow { unknown: names.clone(), ..row.clone() }],
                None => vec![row.clone()],
                Some(first) if own.iter().all(|other| is_like(first, other)) => {
                    vec![TableRow { name: row.name.clone(), ..first.clone() }]
                }
                Some(_) => own,
            }
        };
        let rival = |rival: &crate::search::Rival| Rival {
            cells: decisions(given, &rival.table, |i| rival.table[i] ^ table[i]),
            factors: rival.differing.names(names),
        };
        let undecided = decisions(given, table, open).into_iter();
        Self {
            rows: rows.rows.iter().enumerate().flat_map(as_used).collect(),
            learned,
            filled: if learned {
                Vec::new()
            } else {
                decisions(given, table, |i| cells(i).unknown() - open(i))
            },
            corrected: decisions(given, table, |i| cells(i).changed_by(table[i])),
            undecided: undecided.map(|cell| Cell::new(&cell.output, &cell.factor)).collect(),
            rivals: rivals.iter().map(rival).collect(),
            deciding_cell: decisions(given, table, deciding).pop(),
        }
    }
}
