//! Graphs: tables of edges, matrices, and the formats that are made for them.

mod declared;
mod format;
mod gml;
mod graphml;
mod listed;
mod matrix;
mod pajek;

use derive_setters::Setters;
use levelset_core::{Context, Result};

use crate::names::quote;
use crate::precision::Precision;
use crate::source::{self, Source};
use crate::table::Cells;
use crate::text::{Cell, read_edge_table};
use crate::{EmptyRows, Input, Table};
pub(crate) use format::GraphFormat;

pub(crate) const WEIGHTS: [&str; 2] = ["weight", "weights"];
const FLOWS: [&str; 3] = ["flow", "weight", "weights"];

/// A graph as its file lists it.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct EdgeList {
    /// The names of the nodes: by value if all are integers, otherwise by first appearance.
    /// If an edge lacks an end, the last name is empty and stands for that.
    pub nodes: Vec<String>,
    /// Source, target and weight for each row, in file order. Without weights, each is 1. A missing
    /// one is NaN.
    pub edges: Vec<(u32, u32, f64)>,
    /// The names of those three columns, or their positions if they have none.
    pub columns: [String; 3],
    /// Whether the file gives weights.
    pub is_weighted: bool,
    /// What was skipped, set aside or assumed, for the user.
    pub notes: Vec<String>,
    /// The rows that were skipped.
    pub empty_rows: EmptyRows,
}

/// How a list of edges is read.
#[derive(Debug, Clone, Default, Setters)]
#[non_exhaustive]
#[setters(prefix = "with_")]
pub struct EdgeOptions {
    /// The columns of the source, the target and, if there is one, the weight. If empty, they are found
    /// by their names.
    pub columns: Vec<String>,
    /// A weight may be called `flow`, and be negative.
    pub flows: bool,
    /// Columns that may be weights are ignored, and every point is a decimal point, since a certificate's
    /// fingerprint will confirm the graph.
    pub certified: bool,
}

impl EdgeOptions {
    /// As [`read_edges`], with these settings.
    ///
    /// # Errors
    /// As that, but a flow may be negative.
    pub fn read(&self, input: impl Into<Input>, cx: &Context) -> Result<EdgeList> {
        source::read(&input.into(), cx, |source| match source {
            Source::Graph(format, text) => format.read(text)?.into_edges(self),
            other => {
                match Table::open(other, &Cells::options(), Precision::Double)?.into_sparse() {
                    Ok(sparse) => matrix::edges(sparse, self),
                    Err(table) => self.of_dense(*table),
                }
            }
        })
    }

    fn of_dense(&self, table: Table) -> Result<EdgeList> {
        let is_matrix = table.is_measured;
        let (cells, picked) = Cells::of(table)?;
        let mut options = self.clone();
        if let Some(picked) = picked.filter(|_| self.columns.is_empty()) {
            options.columns = picked.split(',').map(String::from).collect();
        }
        match cells {
            Cells::Typed(data) if is_matrix || matrix::is_adjacency(&data) => {
                matrix::edges(matrix::sparse(data)?, &options)
            }
            cells => read_edge_table(cells, &options),
        }
    }

    /// What a weight may be called, in order of preference.
    pub(crate) fn weight_names(&self) -> &'static [&'static str] {
        if self.flows { &FLOWS } else { &WEIGHTS }
    }
}

/// Reads a table with the columns `source,target[,weight]`, a square matrix of weights, or a file in a
/// format for graphs. `docs/graphs.md` gives the forms.
///
/// # Errors
/// If the columns cannot be told, or a weight is negative, infinite or not a number.
pub fn read_edges(input: impl Into<Input>, cx: &Context) -> Result<EdgeList> {
    EdgeOptions::default().read(input, cx)
}

/// The weight that `text`, read as `cell`, stands for, or what is wrong with it. A missing one is NaN.
pub(crate) fn checked_weight(cell: Cell, text: &str, flows: bool) -> Result<f64, String> {
    let fault = match cell.value() {
        Some(value) if (flows || value >= 0.0) && value.is_finite() => return Ok(value),
        None if cell == Cell::Missing => return Ok(f64::NAN),
        Some(value) if !flows && value < 0.0 => "is negative; use a similarity that is 0 or more",
        Some(_) => "is infinite; correct it",
        None => "is not a plain number; correct it",
    };
    Err(format!("the weight {} {fault}", quote(text)))
}

/// The names of the `nodes` in their final order, in which the `edges` are then numbered. Each comes with the
/// number that the edges use so far.
pub(crate) fn in_order(
    mut nodes: Vec<(String, u32)>,
    edges: &mut [(u32, u32, f64)],
) -> Vec<String> {
    nodes.sort_unstable_by_key(|(name, number)| (name.is_empty(), *number));
    if nodes.iter().all(|(name, _)| name.is_empty() || name.parse::<i128>().is_ok()) {
        nodes.sort_by_cached_key(|(name, _)| (name.is_empty(), name.parse::<i128>().ok()));
    }
    let mut places = vec![0; nodes.len()];
    nodes.iter().zip(0..).for_each(|((_, number), place)| places[*number as usize] = place);
    for (source, target, _) in edges {
        (*source, *target) = (places[*source as usize], places[*target as usize]);
    }
    nodes.into_iter().map(|(name, _)| name).collect()
}
