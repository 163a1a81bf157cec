//! Files of cluster labels.

use std::collections::HashSet;

use levelset_core::{Context, Error, Result};

use super::cell::{Cell, canonical_name};
use super::records::{Record, Separator};
use super::rows::Rows;
use super::separator;
use crate::names::{find_any, is_identifier, is_unnamed, list, look_alikes, quote, select};
use crate::source;
use crate::table::Cells;
use crate::{Dataset, EmptyRows, Input, TextColumn, formula_guard, limits};

/// In order of preference.
const LABELS: [&str; 8] =
    ["label", "labels", "cluster", "clusters", "cluster_id", "class", "classes", "community"];
/// Lines that may stand between a title and the header of a single column.
const TITLE_LINES: usize = 10;
const NODES: [&str; 3] = ["node", "nodes", "node_id"];

/// One label for each row of some data, or for each node of a graph.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct LabelFile {
    /// The labels in file order. A whole number such as `1.0` is spelled `1`, and some may be
    /// [missing](crate::is_missing).
    pub labels: Vec<String>,
    /// The name of their column, or its position if it has none.
    pub column: String,
    /// The `node` column, if there is one, spelled as [`read_edges`](crate::read_edges) spells nodes.
    pub nodes: Option<Vec<String>>,
    /// The other columns that hold text or number the rows.
    pub identifiers: Vec<TextColumn>,
    /// What was skipped, set aside or assumed, for the user.
    pub notes: Vec<String>,
    /// The rows that were skipped. In a single column, they may be missing labels.
    pub empty_rows: EmptyRows,
}

/// Reads the `label` column of a table, or an array of one column. `docs/files.md` gives the
/// other forms.
///
/// # Errors
/// If the column of labels cannot be told, or a node is missing or listed twice.
pub fn read_labels(input: impl Into<Input>, cx: &Context) -> Result<LabelFile> {
    source::read(&input.into(), cx, |source| match Cells::open(source)? {
        (Cells::Text(text), None) => from_rows(Rows::open_with(text, label_separator)?, None),
        (Cells::Text(text), Some(column)) => from_rows(Rows::open(text)?, Some(column)),
        (Cells::Typed(data), Some(column)) => from_column(data, column),
        (Cells::Typed(data), None) if data.names.is_some() => from_named(data),
        (Cells::Typed(data), None) => from_array(data),
    })
}

/// The column that was picked, with those that name the rows.
fn from_column(data: Dataset, wanted: String) -> Result<LabelFile> {
    let Dataset { values, names, identifiers: mut columns, .. } = data;
    let (texts, numeric) = (columns.len(), names.unwrap_or_default());
    let all: Vec<String> = columns.iter().map(|own| own.name.clone()).chain(numeric).collect();
    let (label, node) = (select(Some(&all), all.len(), &[wanted])?[0], find_any(&all, &NODES)?);
    let cells = |at: usize| -> Vec<String> {
        match columns.get(at) {
            Some(own) => own.cells.iter().cloned().map(respelled).collect(),
            None => {
                TextColumn::of_numbers("", values.column(at - texts).iter().map(|own| own + 0.0))
                    .cells
            }
        }
    };
    let (labels, nodes) = (cells(label), node.filter(|&at| at != label).map(cells));
    columns.retain(|own| own.name != all[label]);
    let (notes, empty_rows) = (Vec::from_iter(look_alikes(&labels)), EmptyRows::default());
    Ok(LabelFile {
        labels,
        column: all[label].clone(),
        nodes,
        identifiers: columns,
        notes,
        empty_rows,
    })
}

/// The file may hold the data too, whose features are left aside.
fn from_named(Dataset { values, names, identifiers, .. }: Dataset) -> Result<LabelFile> {
    let names = names.unwrap_or_default();
    let is_wanted = |&at: &usize| {
        names.len() <= 2
            || LABELS.iter().chain(&NODES).any(|own| own.eq_ignore_ascii_case(&names[at]))
    };
    let wanted: Vec<usize> = (0..names.len()).filter(is_wanted).collect();
    let names: Vec<String> = wanted.iter().map(|&at| names[at].clone()).collect();
    if identifiers.is_empty() && names.is_empty() {
        return Err(Error::input(
            "no column is called label; give that name to the one with the labels, or name it as FILE:COLUMN",
        ));
    }
    let values = values.select(ndarray::Axis(1), &wanted);
    from_rows(super::as_text(&identifiers, &names, values.view())?, None)
}

fn from_array(Dataset { values, notes, mut identifiers, .. }: Dataset) -> Result<LabelFile> {
    if values.nrows() > 1 && values.ncols() > 1 {
        return Err(Error::input(format!(
            "the array has {} columns; save one label per row, as a one-dimensional array",
            values.ncols()
        )));
    }
    if values.len() > limits::TEXT_CELLS {
        return Err(limits::exceeded(limits::TEXT_CELLS, "labels"));
    }
    // Adding zero turns −0 into 0.
    let numbers = || values.iter().map(|value| (value + 0.0).to_string()).collect();
    let (labels, empty_rows) =
        (identifiers.pop().map_or_else(numbers, |text| text.cells), EmptyRows::default());
    Ok(LabelFile { labels, column: "0".into(), nodes: None, identifiers, notes, empty_rows })
}

/// Labels such as `T cell` look like two columns. They are one if a lone name heads them, or if
/// there is neither a header of as many parts nor a part that could be an index.
fn label_separator(head: &[u8]) -> Separator {
    const ONE_COLUMN: Separator = Separator::Byte(b',');
    let detected = separator::detect(head);
    let (sample, _) = separator::sample(head, detected);
    let rows: Vec<&Record> = sample.iter().filter(|row| row.filled() > 0).collect();
    let [first, data @ ..] = &rows[..] else { return detected };
    let is_name = |text: &str| LABELS.iter().any(|name| name.eq_ignore_ascii_case(text));
    if is_name(first.raw.trim()) || data.iter().take(TITLE_LINES).any(|row| is_label(&row.raw)) {
        return ONE_COLUMN;
    }
    if detected != Separator::Spaces {
        return detected;
    }
    let width = separator::usual_length(&rows);
    let is_even = separator::later_half(&rows).iter().all(|row| row.len() == width);
    let is_header =
        |c| is_name(first.cell(c)) && data.iter().all(|row| row.cell(c) != first.cell(c));
    let is_index = |c| {
        let mut seen = HashSet::new();
        data.iter().filter(|row| row.len() == width).all(|row| seen.insert(row.cell(c)))
    };
    if is_even && (0..width).any(|c| is_header(c) || is_index(c)) { detected } else { ONE_COLUMN }
}

fn from_rows(mut rows: Rows, picked: Option<String>) -> Result<LabelFile> {
    let (header, width) = (rows.layout.header.clone(), rows.layout.width);
    let names = header.clone().unwrap_or_else(|| vec![String::new(); width]);
    let mut label = match picked {
        Some(name) => select(header.as_deref(), width, &[name])?.pop(),
        None => find_any(&names, &LABELS)?,
    };
    let mut node = find_any(&names, &NODES)?.filter(|&at| Some(at) != label);
    let is_index = |c: usize| is_unnamed(&names[c]) || is_identifier(&names[c]);
    let is_text = |c: usize| rows.layout.tallies[c].is_text();
    // The data may be keyed by a counter under any name, which is likely the first column of numbers.
    let counter = (0..width).find(|&c| rows.layout.tallies[c].is_numeric() && Some(c) != label);
    let counter = counter.filter(|&c| !rows.layout.tallies[c].has_fractions());
    let is_carried: Vec<bool> =
        (0..width).map(|c| is_index(c) || is_text(c) || Some(c) == counter).collect();
    let is_kept: Vec<bool> = (0..width)
        .map(|c| label.is_none() || [node, label].contains(&Some(c)) || is_carried[c])
        .collect();

    let (mut columns, mut lines) = (vec![Vec::<String>::new(); width], Vec::new());
    let kept = is_kept.iter().filter(|&&kept| kept).count();
    let skipped = rows.for_each(false, |record| {
        if (lines.len() + 1) * kept > limits::TEXT_CELLS {
            return Err(limits::exceeded(limits::TEXT_CELLS, "cells of text"));
        }
        for (c, cells) in columns.iter_mut().enumerate().filter(|(c, _)| is_kept[*c]) {
            cells.push(record.cell(c).to_owned());
        }
        lines.push(record.line);
        Ok(())
    })?;

    let (layout, runs) = (&mut rows.layout, &mut rows.empty.runs);
    // Above a single column of text, a title looks like the header.
    if let ([cells], None) = (&mut columns[..], label)
        && let Some(at) = cells.iter().rposition(|cell| is_label(cell))
        && at < TITLE_LINES.min(cells.len() - 1)
    {
        layout.notes.push(format!("skipped what stands above the header on line {}", lines[at]));
        cells.drain(..=at);
        lines.drain(..=at);
        runs.retain(|run| run.0 > at);
        runs.iter_mut().for_each(|run| run.0 -= at + 1);
        label = Some(0);
    }
    if label.is_none() {
        // Words on the first line were taken for names. One that comes up again is a label.
        let last = &names[width - 1];
        let recurs = || columns[width - 1].iter().any(|cell| formula_guard::remove(cell) == *last);
        let is_data = header.is_some()
            && node.is_none()
            && Cell::parse(last).value().is_none()
            && (recurs() || (width == 1 && Cell::parse(last) == Cell::Missing));
        if is_data {
            layout.read_header_as_data();
            columns.iter_mut().zip(&names).for_each(|(cells, name)| cells.insert(0, name.clone()));
            lines.insert(0, layout.first_line);
            runs.iter_mut().for_each(|run| run.0 += 1);
        }
        if layout.header.is_some() {
            let others = (0..width).filter(|&c| Some(c) != node && (width == 1 || !is_index(c)));
            let column = only_grouping(others.collect(), &columns).ok_or_else(|| {
                let names = list(&names);
                Error::input(format!("its columns are {names}; call the one with the labels label, or name it as FILE:COLUMN"))
            })?;
            layout.notes.push(format!("read the column {} as the labels", quote(&names[column])));
            label = Some(column);
        } else if width == 2 && first_repeat(&columns[0]).is_none() {
            layout.notes.push("read the first column as names and the second as labels".to_owned());
            node = Some(0);
        } else if width > 1 {
            return Err(Error::input(format!(
                "it has {width} columns and no header; add a header that calls one of them label"
            )));
        }
    }

    let label = label.unwrap_or(width - 1);
    let column = layout.header.as_ref().map_or_else(|| label.to_string(), |_| names[label].clone());
    let mut take = |column: usize| -> Vec<String> {
        std::mem::take(&mut columns[column]).into_iter().map(respelled).collect()
    };
    let (labels, nodes) = (take(label), node.map(take));
    if let Some(row) = nodes.iter().flatten().position(String::is_empty) {
        return Err(Error::input(format!(
            "line {} (row {row}): the node is missing; name it, or delete the line",
            lines[row]
        )));
    }
    if let Some(nodes) = &nodes
        && let Some(row) = first_repeat(nodes)
    {
        let (line, name) = (lines[row], quote(&nodes[row]));
        return Err(Error::input(format!(
            "line {line} lists node {name} again; keep one of its rows"
        )));
    }
    let carried = columns
        .into_iter()
        .enumerate()
        .filter(|(c, cells)| is_carried[*c] && cells.iter().any(|cell| !cell.is_empty()));
    let identifier = |(c, cells): (usize, Vec<String>)| {
        let cells = cells.iter().map(|cell| formula_guard::remove(cell).into_owned());
        TextColumn::new(&names[c], cells.collect())
    };
    let identifiers = carried.map(identifier).collect();
    let notes = rows.layout.notes.into_iter().chain(skipped).chain(look_alikes(&labels)).collect();
    Ok(LabelFile { labels, column, nodes, identifiers, notes, empty_rows: rows.empty })
}

fn is_label(text: &str) -> bool {
    text.trim().eq_ignore_ascii_case(LABELS[0])
}

/// The only one of `candidates`, or else the only one that does more than name the rows.
fn only_grouping(mut candidates: Vec<usize>, columns: &[Vec<String>]) -> Option<usize> {
    if candidates.len() > 1 {
        candidates.retain(|&c| first_repeat(&columns[c]).is_some());
    }
    candidates.pop().filter(|_| candidates.is_empty())
}

fn first_repeat(cells: &[String]) -> Option<usize> {
    let mut seen = HashSet::new();
    cells.iter().position(|cell| !seen.insert(cell))
}

fn respelled(cell: String) -> String {
    match canonical_name(&cell) {
        name if name == cell => cell,
        name => name.into_owned(),
    }
}
