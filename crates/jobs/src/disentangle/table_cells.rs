//! The dependency table on a page, with where each cell came from.

use std::collections::{BTreeSet, HashMap};

use levelset_disentangle::{DependencyTable, Doubt, Findings, TableAudit, Testing};
use levelset_report::{Block, Cell, Look, Table, Words};

use crate::job::summary::{aside, stored_name};

/// What is to be said of a cell, beyond that it was given. The most pressing comes last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Remark {
    Filled,
    Untested,
    Undecided,
    Corrected,
    Contradicted,
}

impl Remark {
    /// Its word, and what that means.
    fn words(self) -> [&'static str; 2] {
        match self {
            Self::Filled => ["filled in", "you left it open, and the outputs decided it"],
            Self::Untested => {
                ["untested", "a factor rests on this 0, and no other output can check it"]
            }
            Self::Undecided => ["undecided", "the outputs cannot decide it, so it counts as 1"],
            Self::Corrected => ["corrected", "you gave the opposite, which the outputs contradict"],
            Self::Contradicted => ["contradicted", "the output does vary with this factor"],
        }
    }

    fn look(self) -> Look {
        if self >= Self::Corrected { Look::Failing } else { Look::Strong }
    }
}

/// The remarks on each cell, by its output and its factor.
#[derive(Default)]
struct Remarks<'a>(HashMap<[&'a str; 2], BTreeSet<Remark>>);

impl<'a> Remarks<'a> {
    fn add(&mut self, remark: Remark, cells: impl IntoIterator<Item = [&'a String; 2]>) {
        for cell in cells {
            self.0.entry(cell.map(String::as_str)).or_default().insert(remark);
        }
    }

    fn add_untested(&mut self, factors: impl Iterator<Item = &'a Testing>) {
        let cells = factors.filter(|own| own.tested == Some(false)).flat_map(|own| &own.rests_on);
        self.add(Remark::Untested, cells.map(|cell| [&cell.output, &cell.factor]));
    }

    fn cell(&self, place: [&'a str; 2], mark: &str) -> Cell {
        let remarks = || self.0.get(&place).into_iter().flatten();
        let mark = if remarks().any(|own| *own == Remark::Undecided) { "?" } else { mark };
        let words = if mark == "0" { Look::Faint } else { Look::Plain }.of(mark);
        let words =
            remarks().fold(words, |words, own| words.and(" ").and(own.look().of(own.words()[0])));
        Cell::from(words).marked(mark == "1")
    }

    /// How to read the table, whose plain cells have this `origin`.
    fn legend(&self, origin: &str) -> Block {
        let plain = Words::from(format!(
            "1: the output depends on the factor. 0: it ignores it. A cell without a remark {origin}."
        ));
        let used = BTreeSet::from_iter(self.0.values().flatten());
        aside(used.into_iter().fold(plain, |words, remark| {
            let [word, meaning] = remark.words();
            words.and(" ").and(remark.look().of(word)).and(format!(": {meaning}."))
        }))
    }
}

pub(super) fn of_audit(audit: &TableAudit, table: &DependencyTable) -> Block {
    let mut remarks = Remarks::default();
    remarks.add_untested(audit.factors.iter().map(|factor| &factor.testing));
    let rows = table.rows.iter().map(|row| {
        let marks =
            table.factors.iter().map(|factor| remarks.cell([&row.name, factor], row.mark(factor)));
        [row.name.as_str().into()].into_iter().chain(marks)
    });
    let cells = Table::new([&["Model".to_owned()], &table.factors[..]].concat(), rows);
    Block::section(
        "Dependency table",
        [
            cells.with_word_columns(0..=table.factors.len()).into(),
            remarks.legend("is as you gave it"),
        ],
    )
}

pub(super) fn of_fit(Findings { outputs, table_factors, table, factors, .. }: &Findings) -> Block {
    let mut remarks = Remarks::default();
    remarks.add(Remark::Filled, table.filled.iter().map(|cell| [&cell.output, &cell.factor]));
    remarks.add(Remark::Corrected, table.corrected.iter().map(|cell| [&cell.output, &cell.factor]));
    remarks.add(Remark::Undecided, table.undecided.iter().map(|cell| [&cell.output, &cell.factor]));
    remarks.add_untested(factors.iter().map(|factor| &factor.testing));
    let conflicts = factors
        .iter()
        .filter(|factor| factor.doubts.contains(&Doubt::Cross))
        .flat_map(|factor| &factor.conflict);
    remarks.add(Remark::Contradicted, conflicts.map(|cell| [&cell.output, &cell.factor]));
    let rows = outputs.iter().map(|output| {
        let kind = stored_name(output.kind) + if output.is_noise { ", noise" } else { "" };
        let marks = table_factors.iter().map(|factor| {
            remarks.cell(
                [&output.name, factor],
                if output.depends_on.contains(factor) { "1" } else { "0" },
            )
        });
        [output.name.as_str().into()].into_iter().chain(marks).chain([Look::Faint.of(kind).into()])
    });
    let cells =
        Table::new([&["Output".into()], &table_factors[..], &["Read as".into()]].concat(), rows);
    let (heading, origin) = match table.learned {
        true => ("Dependency table, as learned", "was learned from the outputs"),
        false => ("Dependency table", "is as you gave it"),
    };
    Block::section(
        heading,
        [cells.with_word_columns(0..table_factors.len() + 2).into(), remarks.legend(origin)],
    )
}
