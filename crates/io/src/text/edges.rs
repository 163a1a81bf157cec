//! Lists of edges.

use std::collections::HashMap;

use derive_setters::Setters;
use levelset_core::{Context, Error, Result, Setting, message};

use super::cell::{Cell, canonical_name, is_missing};
use super::decimal::DecimalMarks;
use super::layout::Layout;
use super::records::Record;
use super::rows::Rows;
use crate::arrays::Archive;
use crate::names::{
    SOURCES, TARGETS, find_any, is_identifier, is_unnamed, list, look_alikes, quote, select,
};
use crate::source::{self, Source};
use crate::table::Cells;
use crate::{Dataset, EmptyRows, Input, limits};

const WEIGHTS: [&str; 2] = ["weight", "weights"];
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
        open(&input.into(), self, cx)
    }
}

/// Reads a table or an array with the columns `source,target[,weight]`. `docs/files.md` gives the forms.
///
/// # Errors
/// If the columns cannot be told, or a weight is negative, infinite or not a number.
pub fn read_edges(input: impl Into<Input>, cx: &Context) -> Result<EdgeList> {
    EdgeOptions::default().read(input, cx)
}

fn open(input: &Input, options: &EdgeOptions, cx: &Context) -> Result<EdgeList> {
    source::read(input, cx, |source| match source {
        Source::Memory(crate::Contents::Sparse(matrix)) => of_matrix(&matrix, options.flows),
        other if is_matrix(&other)? => Err(Error::input(
            "it is a matrix; save the edges as CSV, with the columns source,target and optionally \
             weight",
        )),
        other => match Cells::open(other)? {
            Cells::Text(text) => read(Rows::open(text)?, options),
            Cells::Typed(data) => read(typed_rows(data)?, options),
        },
    })
}

/// Whether it is a sparse matrix, which may be too large to be read as an array.
fn is_matrix(source: &Source) -> Result<bool> {
    let Source::Npz(file, None) = source else {
        return Ok(matches!(source, Source::MatrixMarket(_)));
    };
    let mut archive = Archive::open(file.try_clone().map_err(source::unreadable)?)?;
    Ok(archive.word("format")?.is_some())
}

/// Named columns, or an array with an edge in each row.
fn typed_rows(Dataset { values, names, identifiers, .. }: Dataset) -> Result<Rows> {
    let (rows, width) = values.dim();
    if names.is_none() && (!(2..=3).contains(&width) || rows == width) {
        return Err(Error::input(format!(
            "the array is {rows} × {width}, but must have a row source,target[,weight] for each \
             edge, and not be square; list the edges of an adjacency matrix in that way"
        )));
    }
    let usual = || [SOURCES[0], TARGETS[0], WEIGHTS[0]].map(String::from)[..width].to_vec();
    super::as_text(&identifiers, &names.unwrap_or_else(usual), values.view())
}

fn of_matrix(matrix: &levelset_core::Csr, flows: bool) -> Result<EdgeList> {
    let (n, columns) = matrix.shape();
    if n != columns {
        return Err(Error::input(format!(
            "it is {n} × {columns}, but a graph's matrix must be square"
        )));
    }
    let edges = (0..n).flat_map(|i| matrix.entries(i).map(move |(j, w)| (i as u32, j as u32, w)));
    let edges: Vec<_> = edges.collect();
    let usable = |weight: f64| !weight.is_infinite() && (flows || weight >= 0.0);
    if let Some((i, j, weight)) = edges.iter().find(|edge| !usable(edge.2)) {
        let least = if flows { "" } else { ", 0 or more" };
        return Err(Error::input(format!(
            "the entry ({i}, {j}) is {weight}, but a weight must be a finite number{least}"
        )));
    }
    let columns = [SOURCES[0], TARGETS[0], WEIGHTS[0]].map(String::from);
    let nodes = (0..n).map(|node| node.to_string()).collect();
    let (notes, empty_rows) = Default::default();
    Ok(EdgeList { nodes, edges, columns, is_weighted: true, notes, empty_rows })
}

/// Where the parts of an edge stand in a row.
struct Columns {
    ends: [usize; 2],
    weight: Option<usize>,
    /// The first row was taken for an edge, although it may be a header of unknown names.
    doubtful: bool,
}

impl Columns {
    fn of(layout: &mut Layout, options: &EdgeOptions) -> Result<Self> {
        match select(layout.header.as_deref(), layout.width, &options.columns)?[..] {
            [] => Self::by_name(layout, options),
            [source, target, ref weight @ ..] if weight.len() <= 1 => Ok(Self {
                ends: [source, target],
                weight: weight.first().copied(),
                doubtful: false,
            }),
            _ => Err(Error::input(message![
                Setting::new("columns"),
                " names a graph's source, its target and optionally its weight; give two or three"
            ])),
        }
    }

    fn by_name(layout: &mut Layout, options: &EdgeOptions) -> Result<Self> {
        let weights: &[&str] = if options.flows { &FLOWS } else { &WEIGHTS };
        let unclear = |found: String| {
            Error::input(message![
                "{found}, but a list of edges has the columns source,target and optionally weight; \
                 put those names in its header, or name the columns with ",
                Setting::new("columns")
            ])
        };
        let Some(names) = &layout.header else {
            let weight = (layout.width == 3).then_some(2);
            return match layout.width {
                2 | 3 => Ok(Self { ends: [0, 1], weight, doubtful: false }),
                width => Err(unclear(format!("it has {width} column(s) and no header"))),
            };
        };
        let weight = find_any(names, weights)?;
        let mut others: Vec<usize> =
            (0..names.len()).filter(|&c| Some(c) != weight && !is_unnamed(&names[c])).collect();
        if let (Some(source), Some(target)) =
            (find_any(names, &SOURCES)?, find_any(names, &TARGETS)?)
        {
            others.retain(|&c| c != source && c != target);
            let may_weigh =
                |&&c: &&usize| layout.tallies[c].is_numeric() && !is_identifier(&names[c]);
            if let Some(&c) =
                others.iter().find(may_weigh).filter(|_| weight.is_none() && !options.certified)
            {
                let ends = format!("{},{}", names[source], names[target]);
                let (name, columns) =
                    (quote(&names[c]), |names: &str| Setting::new("columns").at(quote(names)));
                return Err(Error::input(message![
                    "column {name} may hold the weights; take them with ",
                    columns(&format!("{ends},{}", names[c])),
                    ", or give every edge the weight 1 with ",
                    columns(&ends)
                ]));
            }
            if !others.is_empty() {
                let ignored: Vec<String> = others.iter().map(|&c| names[c].clone()).collect();
                layout.notes.push(format!("ignored the column(s) {}", list(&ignored)));
            }
            return Ok(Self { ends: [source, target], weight, doubtful: false });
        }
        let [source, target] = others[..] else {
            return Err(unclear(format!("its columns are {}", list(names))));
        };
        let doubtful = layout.width == 2 && layout.tallies.iter().any(|tally| tally.words > 0);
        if doubtful {
            layout.read_header_as_data();
        } else {
            let (source, target) = (quote(&names[source]), quote(&names[target]));
            layout.notes.push(format!("read {source} as the source and {target} as the target"));
        }
        Ok(Self { ends: [source, target], weight, doubtful })
    }
}

fn read(mut rows: Rows, options: &EdgeOptions) -> Result<EdgeList> {
    let (columns, flows) = (Columns::of(&mut rows.layout, options)?, options.flows);
    let (mut numbers, mut edges) = (HashMap::<String, u32>::new(), Vec::new());
    let mut marks = DecimalMarks::default();
    let skipped = rows.for_each(false, |record| {
        if 2 * edges.len() >= limits::TEXT_CELLS {
            return Err(limits::exceeded(limits::TEXT_CELLS / 2, "edges"));
        }
        let [source, target] = columns.ends.map(|column| {
            let name = canonical_name(record.cell(column));
            let next = numbers.len() as u32;
            let known = numbers.get(name.as_ref()).copied();
            known.unwrap_or_else(|| *numbers.entry(name.into_owned()).or_insert(next))
        });
        let weight =
            columns.weight.map_or(Ok(1.0), |column| weight(record, column, flows, &mut marks));
        edges.push((source, target, weight?));
        Ok(())
    })?;
    if columns.doubtful && edges[1..].iter().all(|edge| edge.0.min(edge.1) > edges[0].1) {
        return Err(Error::input(format!(
            "line {} may be a header or an edge; make the first line source,target",
            rows.layout.first_line
        )));
    }

    let mut nodes: Vec<(String, u32)> = numbers.into_iter().collect();
    nodes.sort_unstable_by_key(|(name, number)| (name.is_empty(), *number));
    if nodes.iter().all(|(name, _)| name.is_empty() || name.parse::<i128>().is_ok()) {
        nodes.sort_by_cached_key(|(name, _)| (name.is_empty(), name.parse::<i128>().ok()));
    }
    let mut places = vec![0; nodes.len()];
    nodes.iter().zip(0..).for_each(|((_, number), place)| places[*number as usize] = place);
    for (source, target, _) in &mut edges {
        (*source, *target) = (places[*source as usize], places[*target as usize]);
    }
    let nodes: Vec<String> = nodes.into_iter().map(|(name, _)| name).collect();

    let mut notes = rows.layout.notes;
    notes.extend(skipped);
    if !options.certified {
        marks.check_points(rows.separator)?;
    }
    notes.extend(marks.check(rows.separator)?);
    notes.extend(look_alikes(&nodes));
    if let Some(name) = nodes.iter().find(|name| !name.is_empty() && is_missing(name)) {
        let is_numbered = |own: &String| is_missing(own) || own.parse::<i128>().is_ok();
        if !options.certified && nodes.iter().all(is_numbered) {
            let name = quote(name);
            let dropping =
                message!["empty those cells and pass ", Setting::new("drop_incomplete"), ", or "];
            return Err(Error::input(message![
                "the node {name} among numbered ones looks like a missing value; ",
                dropping.offered(),
                "give the node a number"
            ]));
        }
        notes.push(format!("read {} as the name of a node, not as a missing value", quote(name)));
    }
    let header = rows.layout.header.unwrap_or_default();
    let name = |column: usize| header.get(column).cloned().unwrap_or_else(|| column.to_string());
    let is_weighted = columns.weight.is_some();
    let columns = [columns.ends[0], columns.ends[1], columns.weight.unwrap_or(2)].map(name);
    Ok(EdgeList { nodes, edges, columns, is_weighted, notes, empty_rows: rows.empty })
}

fn weight(record: &Record, column: usize, flows: bool, marks: &mut DecimalMarks) -> Result<f64> {
    let text = record.cell(column);
    let cell = Cell::parse(text);
    marks.add(cell, text, record.line);
    let fault = match cell.value() {
        Some(value) if (flows || value >= 0.0) && value.is_finite() => return Ok(value),
        None if cell == Cell::Missing => return Ok(f64::NAN),
        Some(value) if !flows && value < 0.0 => "is negative; use a similarity that is 0 or more",
        Some(_) => "is infinite; correct it",
        None => "is not a plain number; correct it",
    };
    Err(Error::input(format!("line {}: the weight {} {fault}", record.line, quote(text))))
}
