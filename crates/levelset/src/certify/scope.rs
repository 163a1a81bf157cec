//! Which rows a certificate is about.

use std::path::Path;

use levelset_core::{Error, Partition, Result};
use serde::{Deserialize, Serialize};

use super::labels::Labels;
use crate::job::Rows;

/// The rows that a certificate is not about. Its own labels and indices count the others only.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct LeftOut {
    /// The rows of the data, or of a list of edges, that lack a value.
    missing_values: Vec<usize>,
    /// The other rows, or the nodes, that lack a label.
    missing_labels: Vec<usize>,
}

impl LeftOut {
    pub(super) fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub(super) fn has_unlabelled(&self) -> bool {
        !self.missing_labels.is_empty()
    }
}

/// How the rows are chosen.
#[derive(Clone, Copy)]
pub(crate) struct Selection<'a> {
    drop_incomplete: bool,
    labels: Option<&'a Path>,
    claimed: Option<&'a LeftOut>,
}

/// The rows or nodes that are clustered.
pub(crate) struct Scope {
    pub(crate) rows: Rows,
    /// The rows of the file, if `rows` are a graph's nodes.
    pub(super) edges: Option<Rows>,
    pub(super) left_out: LeftOut,
    pub(super) labels: Option<Labels>,
}

impl<'a> Selection<'a> {
    /// For a job that makes a claim, about these `labels` or its own.
    pub(crate) fn new(drop_incomplete: bool, labels: Option<&'a Path>) -> Self {
        Self { drop_incomplete, labels, claimed: None }
    }

    /// For the check of a certificate.
    pub(super) fn claimed(drop_incomplete: bool, left_out: &'a LeftOut) -> Self {
        Self { drop_incomplete, labels: None, claimed: Some(left_out) }
    }

    pub(super) fn drops(self) -> bool {
        self.drop_incomplete || self.claimed.is_some_and(|claimed| !claimed.is_empty())
    }

    /// Drops those of the `rows` that lack a label. For a graph they are nodes, and the file's rows are
    /// `edges`. The rows that lack a value are dropped already, and a claim must list exactly those.
    pub(super) fn apply(self, mut rows: Rows, edges: Option<Rows>) -> Result<Scope> {
        let missing_values = edges.as_ref().unwrap_or(&rows).dropped().to_vec();
        let labels = self.labels.map(|path| Labels::read(path, &rows, edges.is_some()));
        let labels = labels.transpose()?;
        let mut missing_labels = labels.as_ref().map_or_else(Vec::new, |own| own.gaps(&rows));
        if let Some(claimed) = self.claimed.filter(|claimed| !claimed.is_empty()) {
            if claimed.missing_values != missing_values {
                let fault = "the rows that lack a value are not those that the certificate lists";
                return Err(Error::input(fault));
            }
            missing_labels.clone_from(&claimed.missing_labels);
            let is_row = |&row: &usize| row < rows.total() && rows.is_kept(row);
            if !missing_labels.is_sorted_by(|a, b| a < b) || !missing_labels.iter().all(is_row) {
                return Err(Error::input(
                    "it does not have the rows that are listed as unlabelled",
                ));
            }
        }
        rows.drop_rows(missing_labels.iter().copied())?;
        Ok(Scope { rows, edges, left_out: LeftOut { missing_values, missing_labels }, labels })
    }
}

impl Scope {
    /// The rows of the file that were dropped.
    pub(super) fn dropped_rows(&self) -> Vec<usize> {
        self.edges.as_ref().unwrap_or(&self.rows).dropped().to_vec()
    }

    /// The notes on the labels, and on the rows of a table that were dropped.
    pub(super) fn notes(&self) -> impl Iterator<Item = String> {
        let labels = self.labels.iter().flat_map(|labels| labels.notes.clone());
        labels.chain(self.rows.note().filter(|_| self.edges.is_none()))
    }

    /// What a statement must end with: nothing, or a space and a sentence.
    pub(crate) fn caveat(&self) -> String {
        let counts = |rows: &Rows| (rows.total() - rows.dropped().len(), rows.dropped().len());
        match (counts(&self.rows), self.edges.as_ref().map(counts)) {
            ((_, 0), None | Some((_, 0))) => String::new(),
            ((kept, dropped), None) => {
                format!(
                    " This is about the {kept} complete rows only, and not the other {dropped}."
                )
            }
            ((nodes, lost), Some((kept, dropped))) => format!(
                " This is about the complete part of the graph only, {kept} edges among {nodes} \
                 nodes, and not the other {dropped} edge(s) or {lost} node(s)."
            ),
        }
    }

    /// The given clustering of the kept rows, and its clusters' names.
    pub(super) fn given(&self) -> Result<Option<(Partition, Vec<String>)>> {
        self.labels.as_ref().map(|labels| labels.partition(&self.rows)).transpose()
    }

    /// Whether exactly the rows that are said to lack a label do so, apart from those dropped anyway.
    pub(super) fn agrees_with(&self, labels: &Labels) -> bool {
        labels.gaps(&self.rows).is_empty()
            && self.left_out.missing_labels.iter().all(|&row| labels.is_missing(row))
    }
}
