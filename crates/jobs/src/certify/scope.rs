//! Which rows a certificate is about.

use levelset_core::{Context, Error, Partition, Result};
use levelset_io::Input;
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
    /// The rows, or the nodes, that are labelled as noise.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    noise: Vec<usize>,
    /// The nodes that have no edge at all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) isolated: Vec<usize>,
}

/// What a certificate says of how its data was read.
#[derive(Clone, Copy)]
pub(super) struct Recorded<'a> {
    /// Of its format.
    pub(super) version: u32,
    pub(super) features: &'a [String],
    pub(super) left_out: &'a LeftOut,
}

impl LeftOut {
    pub(super) fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub(super) fn has_unlabelled(&self) -> bool {
        !self.missing_labels.is_empty()
    }

    pub(super) fn has_noise(&self) -> bool {
        !self.noise.is_empty()
    }

    fn has_incomplete(&self) -> bool {
        self.has_unlabelled() || !self.missing_values.is_empty() || !self.isolated.is_empty()
    }
}

/// How the rows are chosen.
#[derive(Clone, Copy)]
pub(crate) struct Selection<'a> {
    drop_incomplete: bool,
    labels: Option<&'a Input>,
    pub(super) weights: Option<&'a Input>,
    /// Present when a certificate is checked.
    pub(super) recorded: Option<Recorded<'a>>,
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
    pub(crate) fn new(drop_incomplete: bool, labels: Option<&'a Input>) -> Self {
        Self { drop_incomplete, labels, weights: None, recorded: None }
    }

    /// For the check of a certificate.
    pub(super) fn recorded(drop_incomplete: bool, recorded: Recorded<'a>) -> Self {
        Self { drop_incomplete, labels: None, weights: None, recorded: Some(recorded) }
    }

    pub(super) fn with_weights(self, weights: Option<&'a Input>) -> Self {
        Self { weights, ..self }
    }

    /// The columns of `data` that the labels or the weights are taken from.
    pub(super) fn columns_of(self, data: &Input) -> impl Iterator<Item = String> {
        self.labels.into_iter().chain(self.weights).filter_map(move |own| own.column_of(data))
    }

    pub(super) fn drops(self) -> bool {
        self.drop_incomplete || self.recorded.is_some_and(|own| own.left_out.has_incomplete())
    }

    /// Whether the data is read as certificates of version 1 read it.
    pub(super) fn is_version_1(self) -> bool {
        self.recorded.is_some_and(|own| own.version == 1)
    }

    /// Drops those of the `rows` that lack a label, or are noise. For a graph they are nodes, and the file's rows are
    /// `edges`. The rows that lack a value are dropped already, and a claim must list exactly those.
    pub(super) fn apply(self, mut rows: Rows, edges: Option<Rows>, cx: &Context) -> Result<Scope> {
        let missing_values = edges.as_ref().unwrap_or(&rows).dropped().to_vec();
        let labels = self.labels.map(|input| Labels::read(input, &rows, edges.is_some(), cx));
        let labels = labels.transpose()?;
        let mut missing_labels = labels.as_ref().map_or_else(Vec::new, |own| own.gaps(&rows));
        let mut noise = labels.as_ref().map_or_else(Vec::new, |own| own.noise(&rows));
        if let Some(claimed) = self.recorded.map(|own| own.left_out).filter(|own| !own.is_empty()) {
            if claimed.has_incomplete() && claimed.missing_values != missing_values {
                let fault = "the rows that lack a value are not those that the certificate lists; give the same data, with its rows in the same order";
                return Err(Error::input(fault));
            }
            (missing_labels, noise) = (claimed.missing_labels.clone(), claimed.noise.clone());
            let is_row = |&row: &usize| row < rows.total() && rows.is_kept(row);
            let are_rows =
                |listed: &[usize]| listed.is_sorted_by(|a, b| a < b) && listed.iter().all(is_row);
            if !are_rows(&missing_labels) || !are_rows(&noise) {
                return Err(Error::input(
                    "it does not have the rows that are listed as unlabelled or as noise",
                ));
            }
        }
        rows.drop_rows(missing_labels.iter().copied())?;
        rows.set_noise_aside(&noise)?;
        Ok(Scope {
            rows,
            edges,
            left_out: LeftOut { missing_values, missing_labels, noise, isolated: Vec::new() },
            labels,
        })
    }
}

/// For a headline, if some rows or nodes are `noise`.
pub(super) fn noise_sentence(kept: usize, noise: usize, are_nodes: bool) -> Option<String> {
    let things = if are_nodes { "nodes" } else { "rows" };
    (noise > 0).then(|| format!("The {noise} {things} labelled -1 are set aside as noise, and ε covers the other {kept}."))
}

impl Scope {
    /// The rows of the file that were dropped.
    pub(super) fn dropped_rows(&self) -> Vec<usize> {
        self.edges.as_ref().unwrap_or(&self.rows).incomplete()
    }

    /// The notes on the labels, and on the rows of a table that were dropped.
    pub(super) fn notes(&self) -> impl Iterator<Item = String> {
        let labels = self.labels.iter().flat_map(|labels| labels.notes.clone());
        labels.chain(self.rows.note().filter(|_| self.edges.is_none()))
    }

    pub(super) fn noise_sentence(&self) -> Option<String> {
        noise_sentence(
            self.rows.total() - self.rows.dropped().len(),
            self.rows.noise().len(),
            self.edges.is_some(),
        )
    }

    /// What a statement must end with: nothing, or sentences that each follow a space.
    pub(crate) fn caveat(&self) -> String {
        let noise =
            self.noise_sentence().map(|sentence| format!(" {sentence}")).unwrap_or_default();
        if self.left_out.has_incomplete() { self.incomplete_caveat() + &noise } else { noise }
    }

    fn incomplete_caveat(&self) -> String {
        let counts =
            |rows: &Rows| (rows.total() - rows.incomplete().len(), rows.incomplete().len());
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

    /// Whether exactly the rows that are said to lack a label do so, apart from those dropped anyway, and those
    /// that are said to be noise are.
    pub(super) fn agrees_with(&self, labels: &Labels) -> bool {
        labels.gaps(&self.rows).is_empty()
            && self.left_out.missing_labels.iter().all(|&row| labels.is_missing(row))
            && self.left_out.noise.iter().all(|&row| labels.is_noise(row))
    }
}
