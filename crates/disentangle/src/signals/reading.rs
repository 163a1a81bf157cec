//! Deciding which of a model's columns are values, classifiers and embeddings.

use std::collections::HashMap;

use levelset_core::{Context, Error, Result, View};

use super::classes::{contrasts, declared_classes, in_evident_order, leading_classes, lone_column};
use super::readout::{Classes, Readout, Scale};
use crate::table::Cells;
use crate::{OutputKind, Reading, Task};

/// More columns than this under one row of the table are an embedding.
const WIDE_ROW: usize = 16;
/// So are more columns than this that have a row each, with the same cells. Unless those are all known, their
/// names must also differ only in a last number.
const WIDE_RUN: usize = 48;

/// An output column of a table row.
#[derive(Clone)]
pub(super) struct Slot<'a> {
    task: &'a Task,
    /// The task's place in the table.
    row: usize,
    pub(super) column: usize,
    pub(super) name: String,
}

/// Columns that are read as one measurement.
pub(super) struct Group {
    pub(super) name: String,
    /// The rows of the table that name them.
    pub(super) tasks: Vec<usize>,
    pub(super) kind: OutputKind,
    /// For an embedding, each of its columns as it is.
    pub(super) readouts: Vec<Readout>,
}

impl Group {
    fn of(slots: &[Slot], (name, kind, readouts): (String, OutputKind, Vec<Readout>)) -> Self {
        let mut tasks = Vec::from_iter(slots.iter().map(|slot| slot.row));
        tasks.dedup();
        Self { name, tasks, kind, readouts }
    }

    fn embedding(slots: &[Slot]) -> Self {
        let (first, last) = (&slots[0], &slots[slots.len() - 1]);
        let name = match first.row == last.row {
            true => first.task.name.clone(),
            false => format!("{} … {}", first.name, last.name),
        };
        let readouts = slots.iter().map(|slot| Readout::Value(slot.column)).collect();
        Self::of(slots, (name, OutputKind::Embedding, readouts))
    }
}

/// A model's columns, grouped so that those which might be one classifier stand together: a table
/// may give each class a row of its own.
pub(super) fn runs<'a>(
    tasks: impl Iterator<Item = (usize, (&'a Task, &'a Cells))>,
) -> Result<Vec<(Cells, Vec<Slot<'a>>)>> {
    let mut runs: Vec<(Cells, Vec<Slot>)> = Vec::new();
    let mut claimed: HashMap<usize, (&Task, Cells)> = HashMap::new();
    for (row, (task, &cells)) in tasks {
        let columns = task.checked_columns()?;
        for &column in &columns {
            let (other, other_cells) = *claimed.entry(column).or_insert((task, cells));
            if other_cells != cells {
                return Err(Error::input(format!(
                    "{} and {} name the same output, but give it different factors; keep one row for it",
                    other.name, task.name
                )));
            }
        }
        // A row called net[3-5] has the outputs net[3], net[4] and net[5].
        let chosen = task
            .name
            .strip_prefix(task.model.name())
            .is_some_and(|rest| rest.trim_start().starts_with('['));
        let stem = if chosen { task.model.name() } else { &task.name };
        let slots = columns.iter().map(|&column| {
            let name =
                if columns.len() == 1 { task.name.clone() } else { format!("{stem}[{column}]") };
            Slot { task, row, column, name }
        });
        let open = |run: &&mut (Cells, Vec<Slot>)| {
            run.0 == cells
                && run.1[0].task.reading == Reading::Auto
                && task.reading == Reading::Auto
        };
        match runs.iter_mut().find(open) {
            Some(run) => run.1.extend(slots),
            None => runs.push((cells, slots.collect())),
        }
    }
    Ok(runs)
}

/// Splits a run of columns into classifiers, embeddings and values. It has these `cells`, if there is a table.
pub(super) fn read_run(
    y: View,
    slots: &[Slot],
    cells: Option<Cells>,
    notes: &mut Vec<String>,
    cx: &Context,
) -> Result<Vec<Group>> {
    let Some(reading) = slots.first().map(|slot| slot.task.reading) else { return Ok(Vec::new()) };
    if reading == Reading::Embedding {
        return Ok(vec![Group::embedding(slots)]);
    }
    let columns: Vec<usize> = slots.iter().map(|slot| slot.column).collect();
    // Each group goes with the place of its first column, so that the table's order can be restored.
    let (mut groups, mut lone, mut at) = (Vec::new(), Vec::new(), 0);
    while at < slots.len() {
        let classes = match reading {
            // Among many units, a few that seldom fire pass for probabilities with a class left out.
            Reading::Auto => leading_classes(y, &columns[at..]).filter(|classes| {
                let is_wide = slots.len() > WIDE_RUN
                    || slots.iter().filter(|slot| slot.row == slots[at].row).count() > WIDE_ROW;
                classes.scale != Scale::AllButLast
                    || classes.columns.len() == slots.len()
                    || !is_wide
            }),
            Reading::Classes | Reading::OrderedClasses => Some(declared_classes(y, &columns[at..])),
            Reading::Values | Reading::Embedding => None,
        };
        let taken = &slots[at..][..classes.as_ref().map_or(1, |classes| classes.columns.len())];
        match classes {
            Some(classes) => {
                groups.push((at, Group::of(taken, read_classes(y, classes, taken, notes, cx)?)))
            }
            None => lone.push(at),
        }
        at += taken.len();
    }
    let embedding = |places: &[usize]| {
        (places[0], Group::embedding(&Vec::from_iter(places.iter().map(|&at| slots[at].clone()))))
    };
    if reading == Reading::Auto {
        let by_row = lone.chunk_by(|&a, &b| slots[a].row == slots[b].row);
        let (wide, narrow): (Vec<_>, Vec<_>) = by_row.partition(|places| places.len() > WIDE_ROW);
        groups.extend(wide.into_iter().map(embedding));
        lone = narrow.concat();
        let is_known = cells.is_some_and(|cells| cells.unknown().is_empty());
        let stem = |at: usize| {
            slots[at]
                .name
                .rsplit_once('_')
                .filter(|(_, end)| end.parse::<usize>().is_ok())
                .map(|(stem, _)| stem)
        };
        let alike = lone.chunk_by(|&a, &b| is_known || (stem(a).is_some() && stem(a) == stem(b)));
        // One embedding alone has no table to learn, so those are many models' predictions.
        let is_wide = |places: &&[usize]| {
            places.len() > WIDE_RUN && (cells.is_some() || places.len() < slots.len())
        };
        let (wide, narrow): (Vec<_>, Vec<_>) = alike.partition(is_wide);
        groups.extend(wide.into_iter().map(embedding));
        lone = narrow.concat();
    }
    groups.extend(lone.into_iter().map(|at| {
        let Slot { name, column, .. } = slots[at].clone();
        let (kind, readout) = match lone_column(y.column(column), column) {
            logit @ Readout::Logit { .. } if reading == Reading::Auto => {
                (OutputKind::TwoClasses, logit)
            }
            _ => (OutputKind::Value, Readout::Value(column)),
        };
        (at, Group::of(&slots[at..=at], (name, kind, vec![readout])))
    }));
    groups.sort_by_key(|(at, _)| *at);
    Ok(groups.into_iter().map(|(_, group)| group).collect())
}

fn read_classes(
    y: View,
    classes: Classes,
    slots: &[Slot],
    notes: &mut Vec<String>,
    cx: &Context,
) -> Result<(String, OutputKind, Vec<Readout>)> {
    let task = slots[0].task;
    let whole_task = slots.iter().all(|slot| std::ptr::eq(slot.task, task))
        && task.checked_columns()?.len() == slots.len();
    let names: Vec<&str> = slots.iter().map(|slot| slot.name.as_str()).collect();
    let name = if whole_task { task.name.clone() } else { names.join("|") };
    if !whole_task {
        notes.push(format!(
            "{} are one classifier's probabilities, and count as one output.",
            names.join(", ")
        ));
    }
    if classes.count() == 2 {
        return Ok((name, OutputKind::TwoClasses, vec![Readout::Ordered(classes)]));
    }
    if task.reading == Reading::OrderedClasses {
        if classes.scale == Scale::AllButLast {
            notes.push(format!(
                "The probabilities of {name} sum to less than 1, so the rest was taken as a highest \
                 class. If that is wrong, name every class."
            ));
        }
        return Ok((name, OutputKind::OrderedClasses, vec![Readout::Ordered(classes)]));
    }
    Ok(match in_evident_order(y, &classes, cx)? {
        Some(ordered) => {
            let place = |column: &usize| classes.columns.iter().position(|c| c == column);
            let order: Vec<String> =
                ordered.columns.iter().filter_map(place).map(|p| p.to_string()).collect();
            notes.push(format!(
                "The classes of {name} were found to lie in the order {} (by position, from 0).",
                order.join(" < ")
            ));
            (name, OutputKind::OrderedClasses, vec![Readout::Ordered(ordered)])
        }
        None => (name, OutputKind::UnorderedClasses, contrasts(&classes)),
    })
}
