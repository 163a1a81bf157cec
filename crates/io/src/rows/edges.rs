//! The edges that a job runs on, and the nodes that they join.

use std::path::Path;

use levelset_core::Result;

use super::{Rows, missing};
use crate::{EdgeList, EmptyRows, TextColumn};

/// A list of edges from which rows can be dropped. A node goes once it has no edge left.
pub struct Edges {
    /// The edges.
    pub list: EdgeList,
    /// The rows of the file.
    pub rows: Rows,
    /// Every node that the file names, with the names as the identifier column.
    pub nodes: Rows,
}

impl Edges {
    /// An edge is incomplete if it lacks an end, or a weight. Unless it `drops` those, a missing weight
    /// is an error only if the job `needs_weights`.
    pub fn new(path: &Path, mut list: EdgeList, needs_weights: bool, drops: bool) -> Result<Self> {
        list.nodes.pop_if(|name| name.is_empty());
        let count = list.nodes.len();
        // An empty row is then an edge that lacks both ends, as in a table it is a row of gaps.
        let (filled, empty) = (list.edges.len(), list.empty_rows.count());
        if drops && empty > 0 {
            let places = EmptyRows::default().align(filled + empty, &list.empty_rows, filled);
            let none = (count as u32, count as u32, f64::NAN);
            let edge = |place: Option<usize>| place.map_or(none, |row| list.edges[row]);
            list.edges = places.into_iter().flatten().map(edge).collect();
        }
        let gap = |&(source, target, weight): &(u32, u32, f64)| {
            let [source, target] = [source, target].map(|node| node as usize == count);
            let gaps = [source, target, weight.is_nan() && (needs_weights || drops)];
            gaps.iter().position(|&gap| gap)
        };
        let mut gaps = (0..).zip(&list.edges).filter_map(|(row, edge)| Some((row, gap(edge)?)));
        if !drops && let Some((row, column)) = gaps.next() {
            return Err(missing(path, row, &list.columns[column], ""));
        }
        let mut rows = Rows::new(path, list.edges.len(), drops);
        let gaps: Vec<usize> = gaps.map(|(row, _)| row).collect();
        if !gaps.is_empty() {
            rows.drop_rows(gaps)?;
        }
        let mut nodes = Rows::new(path, count, drops);
        nodes.identifiers.push(TextColumn::new("node", list.nodes.clone()));
        Ok(Self { list, rows, nodes })
    }

    /// Drops the edges of dropped nodes, then the nodes that have no edge, and leaves the rest in `list`.
    pub fn restrict(list: &mut EdgeList, rows: &mut Rows, nodes: &mut Rows) -> Result<()> {
        if rows.dropped().is_empty() && nodes.dropped().is_empty() {
            return Ok(());
        }
        let ends = |edge: &(u32, u32, f64)| [edge.0 as usize, edge.1 as usize];
        let is_cut = |&row: &usize| ends(&list.edges[row]).iter().any(|&end| !nodes.is_kept(end));
        rows.drop_rows((0..list.edges.len()).filter(is_cut))?;
        list.edges = rows.keep_cells(std::mem::take(&mut list.edges));
        let mut is_joined = vec![false; nodes.total()];
        list.edges.iter().flat_map(ends).for_each(|node| is_joined[node] = true);
        nodes.drop_rows((0..is_joined.len()).filter(|&node| !is_joined[node]))?;
        list.nodes = nodes.keep_cells(std::mem::take(&mut list.nodes));
        for edge in &mut list.edges {
            [edge.0, edge.1] = ends(edge).map(|node| nodes.among_kept(node) as u32);
        }
        list.notes.extend(rows.note().filter(|_| nodes.noise().is_empty()));
        let lost = nodes.incomplete();
        list.notes.extend(lost.first().map(|&first| {
            format!(
                "That leaves {} node(s) without an edge, the first being '{}'.",
                lost.len(),
                nodes.identifiers[0].cells[first]
            )
        }));
        Ok(())
    }
}
