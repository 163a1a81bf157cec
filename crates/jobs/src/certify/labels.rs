//! A file of labels, matched to the rows of the data.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use levelset_core::{Context, Error, Partition, Result, Setting, Within, message};
use levelset_io::{Input, LabelFile, TextColumn, is_missing, read_labels};

use crate::job::{NOISE, Rows, missing, notes_on};

/// A label for every row, dropped or not.
pub(super) struct Labels {
    path: PathBuf,
    /// The name of their column.
    pub(super) column: String,
    cells: Vec<Option<String>>,
    pub(super) notes: Vec<String>,
}

/// The column that names the rows in both files, and the label file's cells in it.
fn key<'a>(
    file: &'a LabelFile,
    rows: &'a Rows,
    are_nodes: bool,
) -> Option<(&'a TextColumn, &'a [String])> {
    if are_nodes && let Some(nodes) = &file.nodes {
        return Some((&rows.identifiers[0], nodes));
    }
    let by_name = rows.identifiers.iter().filter(|own| !own.name.is_empty()).find_map(|own| {
        let key = file.identifiers.iter().find(|key| key.name.eq_ignore_ascii_case(&own.name))?;
        rows.index(own).map(|_| (own, &key.cells[..]))
    });
    by_name.or_else(|| rows.same_rows(&file.identifiers).map(|(own, key)| (own, &key.cells[..])))
}

/// For each row, its row in the label file: by node or a shared identifier, or else by position.
fn places(file: &LabelFile, rows: &Rows, are_nodes: bool) -> Result<Vec<Option<usize>>> {
    let miscounted = || {
        let (count, size) = (file.labels.len(), rows.total());
        let things = if are_nodes { "nodes" } else { "rows" };
        let hint = if count == size + 1 {
            ", and if the first line is a header, make it: label"
        } else {
            ""
        };
        Error::input(format!(
            "there are {count} labels for {size} {things}; give one label for each{hint}"
        ))
    };
    let Some((own, keys)) = key(file, rows, are_nodes) else {
        let places = rows.places_in(file.labels.len(), &file.identifiers, &file.empty_rows);
        return places.unwrap_or_else(|| Err(miscounted()));
    };
    let called = if own.name.is_empty() { "the row" } else { &own.name };
    let by_key: HashMap<&String, usize> =
        keys.iter().zip(0..).filter(|(key, _)| !key.is_empty()).collect();
    let places: Vec<Option<usize>> = own.cells.iter().map(|key| by_key.get(key).copied()).collect();
    if !rows.drops
        && let Some(row) = places.iter().position(Option::is_none)
    {
        return Err(Error::input(message![
            called,
            " '",
            &own.cells[row],
            "' has no label; give one label for each",
            message![", or go on without such rows with ", Setting::new("drop_incomplete")]
                .offered()
        ]));
    }
    let known: HashSet<&String> = own.cells.iter().collect();
    match keys.iter().find(|key| !known.contains(key)) {
        Some(key) if are_nodes => Err(Error::input(format!(
            "node '{key}' is isolated, since it has a label but no edge; remove it"
        ))),
        Some(key) => Err(Error::input(format!("{called} '{key}' is not in the data; remove it"))),
        None if keys.iter().zip(0..).any(|(key, row)| !key.is_empty() && by_key[key] != row) => {
            Err(miscounted())
        }
        None => Ok(places),
    }
}

/// A note on a label that only one row has, which is often a slip.
fn lone(labels: &[String]) -> Option<String> {
    let (partition, names) =
        Partition::of(labels.iter().filter(|label| !is_missing(label) && *label != NOISE));
    let cluster = partition.sizes().iter().position(|&size| size == 1)?;
    Some(format!("only one row has the label {:?}, so it is a cluster by itself", names[cluster]))
}

impl Labels {
    /// A missing label is an error, unless `rows` drops the incomplete ones.
    pub(super) fn read(input: &Input, rows: &Rows, are_nodes: bool, cx: &Context) -> Result<Self> {
        let file = read_labels(input, cx)?;
        let places = places(&file, rows, are_nodes).within(input.display())?;
        let cell = |place: Option<usize>| place.map_or("", |place| &file.labels[place]);
        if !rows.drops
            && let Some(row) = places.iter().position(|&at| is_missing(cell(at)))
        {
            return Err(missing(
                input.name(),
                places[row].unwrap_or(row),
                &file.column,
                cell(places[row]),
            ));
        }
        let cells = places.iter().map(|&at| (!is_missing(cell(at))).then(|| cell(at).to_owned()));
        let notes = notes_on(
            input.name(),
            &[file.notes.clone(), Vec::from_iter(lone(&file.labels))].concat(),
        );
        Ok(Self {
            path: input.name().to_owned(),
            column: file.column.clone(),
            cells: cells.collect(),
            notes,
        })
    }

    pub(super) fn is_missing(&self, row: usize) -> bool {
        self.cells[row].is_none()
    }

    /// Whether `values` are the labels of the kept rows, or whole numbers that stand for them one to one.
    pub(super) fn are(&self, values: impl Iterator<Item = f64>, rows: &Rows) -> bool {
        let (mut numbers, mut labels) = (HashMap::new(), HashMap::new());
        rows.kept().zip(values).all(|(row, value)| {
            let (label, bits) = (&self.cells[row], (value + 0.0).to_bits());
            let is_number =
                value.fract() == 0.0 || label.as_ref().is_some_and(|own| own.parse() == Ok(value));
            is_number
                && *numbers.entry(label).or_insert(bits) == bits
                && *labels.entry(bits).or_insert(label) == label
        })
    }

    pub(super) fn is_noise(&self, row: usize) -> bool {
        self.cells[row].as_deref() == Some(NOISE)
    }

    /// The kept rows with the label −1, if the others have 0, 1, … and at least two. Beside one other label, as in
    /// ±1, it is a cluster.
    pub(super) fn noise(&self, rows: &Rows) -> Vec<usize> {
        let noise: Vec<usize> = rows.kept().filter(|&row| self.is_noise(row)).collect();
        if noise.is_empty() {
            return noise;
        }
        let others: HashSet<&String> =
            self.cells.iter().flatten().filter(|label| *label != NOISE).collect();
        let count_up =
            others.len() >= 2 && (0..others.len()).all(|k| others.contains(&k.to_string()));
        if count_up { noise } else { Vec::new() }
    }

    /// The kept rows that have no label.
    pub(super) fn gaps(&self, rows: &Rows) -> Vec<usize> {
        rows.kept().filter(|&row| self.is_missing(row)).collect()
    }

    /// The clustering of the kept rows, which all have a label, and its clusters' names.
    pub(super) fn partition(&self, rows: &Rows) -> Result<(Partition, Vec<String>)> {
        let (partition, names) =
            Partition::of(rows.kept().filter_map(|row| self.cells[row].clone()));
        if names.len() < 2 {
            let fault = "all the labels are the same; a clustering needs at least two clusters";
            return Err(Error::input(fault).within(self.path.display()));
        }
        Ok((partition, names))
    }
}
