//! A model that reads some of a table's columns, in an order of its own.

use std::collections::HashSet;

use levelset_core::Result;
use serde::{Deserialize, Serialize};

use super::{OnnxModel, RowLayout};
use crate::{ColumnMatch, NamedInput};

/// The columns of a table that feed a graph.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Selection {
    /// For each number that the graph takes, its column.
    pub columns: Vec<usize>,
    /// The table's number of columns.
    pub width: usize,
}

impl OnnxModel {
    /// The graph's inputs, in order.
    pub fn inputs(&self) -> &[NamedInput] {
        &self.inputs
    }

    /// Takes rows with these `columns`, and feeds each input the one that it is named after. If no
    /// input is named after a column, they are fed in order.
    ///
    /// # Errors
    /// If only some inputs name a column, or a name fits two columns.
    pub fn with_column_names(mut self, columns: &[String]) -> Result<Self> {
        self.settle_sizes(RowLayout { width: columns.len(), names: Some(columns), arrays: &[] })?;
        match ColumnMatch::new(&self.inputs, columns)?.places()? {
            Some(places) => {
                self.with_selection(Selection { columns: places, width: columns.len() })
            }
            None => Ok(Self { selection: None, ..self }),
        }
    }

    /// Takes rows of the selection's width. Derivatives are zero in the columns that it leaves out.
    ///
    /// # Errors
    /// Unless the selection has a different column for each number that the graph takes.
    #[doc(hidden)]
    pub fn with_selection(self, selection: Selection) -> Result<Self> {
        let Selection { columns, width } = &selection;
        let mut seen = HashSet::new();
        ensure!(
            columns.len() == self.graph_width()
                && columns.iter().all(|column| column < width && seen.insert(column)),
            "the model reads {} different columns of {width}, but is given {columns:?}",
            self.graph_width()
        );
        let is_whole = columns.iter().copied().eq(0..*width);
        Ok(Self { selection: (!is_whole).then_some(selection), ..self })
    }

    /// The columns that it reads, unless those are all, in order.
    #[doc(hidden)]
    pub fn selection(&self) -> Option<&Selection> {
        self.selection.as_ref()
    }

    /// The numbers that the graph takes from each row.
    pub(super) fn graph_width(&self) -> usize {
        self.feeds.last().map_or(0, |feed| feed.columns.end)
    }

    /// The data's column for the graph's number at `place`.
    pub(super) fn column_of(&self, place: usize) -> usize {
        self.selection.as_ref().map_or(place, |selection| selection.columns[place])
    }
}
