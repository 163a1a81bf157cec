//! A graph as the matrix of its weights.

use levelset_core::{Csr, Error, Result, Setting, message};

use super::{EdgeList, EdgeOptions, WEIGHTS};
use crate::names::{SOURCES, TARGETS};
use crate::table::SparseTable;
use crate::{Dataset, limits};

/// With fewer columns, the rows of a square array may be edges.
const LEAST_NODES: usize = 4;

/// Whether a dense table is square, with no names for its columns but those of its rows.
pub fn is_adjacency(data: &Dataset) -> bool {
    let names_rows = |names: &Vec<String>| data.identifiers.iter().any(|own| own.cells == *names);
    data.values.is_square()
        && data.values.nrows() >= LEAST_NODES
        && data.names.as_ref().is_none_or(names_rows)
}

pub fn sparse(Dataset { values, names, identifiers, .. }: Dataset) -> Result<SparseTable> {
    let matrix = Csr::from_rows(values.nrows(), values.ncols(), |i, entries| {
        entries.extend((0..).zip(values.row(i).iter().copied()).filter(|entry| entry.1 != 0.0));
    })?;
    SparseTable::new(matrix, names, identifiers)
}

/// An edge for each stored entry. The nodes keep the order of the rows.
pub fn edges(
    SparseTable { matrix, names, mut identifiers }: SparseTable,
    options: &EdgeOptions,
) -> Result<EdgeList> {
    let ((n, columns), flows) = (matrix.shape(), options.flows);
    if n != columns {
        return Err(Error::input(format!(
            "it is {n} × {columns}, but a graph's matrix must be square, as FILE.h5ad:obsp/connectivities is"
        )));
    }
    if !options.columns.is_empty() {
        return Err(Error::input(message![
            "a graph's matrix has no columns to pick; leave out ",
            Setting::new("columns")
        ]));
    }
    if matrix.nnz() > limits::SPARSE_ENTRIES {
        return Err(limits::exceeded(limits::SPARSE_ENTRIES, "edges"));
    }
    if let Some((i, j, weight)) =
        matrix.find(|weight| weight.is_infinite() || !(flows || weight >= 0.0))
    {
        let least = if flows { "" } else { ", 0 or more" };
        return Err(Error::input(format!(
            "the entry ({i}, {j}) is {weight}, but a weight must be a finite number{least}"
        )));
    }
    let edges =
        (0..n).flat_map(|i| matrix.entries(i).map(move |(j, w)| (i as u32, j as u32, w))).collect();
    let nodes = names.or_else(|| identifiers.pop().map(|own| own.cells));
    let nodes = nodes.unwrap_or_else(|| (0..n).map(|node| node.to_string()).collect());
    if let Some(name) = super::declared::unusable(&nodes) {
        return Err(Error::input(format!(
            "the name {name:?} is empty or given to two nodes; give each its own, as AnnData's \
             obs_names_make_unique does"
        )));
    }
    let columns = [SOURCES[0], TARGETS[0], WEIGHTS[0]].map(String::from);
    let (notes, empty_rows) = Default::default();
    Ok(EdgeList { nodes, edges, columns, is_weighted: true, notes, empty_rows })
}
