//! Tables of edges.

use std::collections::HashMap;

use levelset_core::{Error, Result, Setting, message};

use super::cell::{canonical_name, is_missing};
use super::decimal::DecimalMarks;
use super::layout::Layout;
use super::rows::Rows;
use crate::graph::{WEIGHTS, checked_weight, in_order};
use crate::names::{
    SOURCES, TARGETS, find_any, is_identifier, is_unnamed, list, look_alikes, quote, select,
};
use crate::table::Cells;
use crate::{Dataset, EdgeList, EdgeOptions, limits};

/// A table with an edge in each row.
pub fn read_edge_table(cells: Cells, options: &EdgeOptions) -> Result<EdgeList> {
    match cells {
        Cells::Text(text) => read(Rows::open(text)?, options),
        Cells::Typed(data) => read(typed_rows(data)?, options),
    }
}

/// Named columns, or an array with an edge in each row.
fn typed_rows(Dataset { values, names, identifiers, .. }: Dataset) -> Result<Rows> {
    let (rows, width) = values.dim();
    if names.is_none() && (!(2..=3).contains(&width) || rows == width) {
        return Err(Error::input(format!(
            "the array is {rows} × {width}, but must have a row source,target[,weight] for each \
             edge and not be square, or be the square matrix of four nodes or more"
        )));
    }
    let usual = || [SOURCES[0], TARGETS[0], WEIGHTS[0]].map(String::from)[..width].to_vec();
    super::as_text(&identifiers, &names.unwrap_or_else(usual), values.view())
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
        let weight = find_any(names, options.weight_names())?;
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
        let weight = columns.weight.map_or(Ok(1.0), |column| {
            let text = record.cell(column);
            checked_weight(marks.read(text, edges.len(), record.line), text, flows)
                .map_err(|fault| Error::input(format!("line {}: {fault}", record.line)))
        });
        edges.push((source, target, weight?));
        Ok(())
    })?;
    if columns.doubtful && edges[1..].iter().all(|edge| edge.0.min(edge.1) > edges[0].1) {
        return Err(Error::input(format!(
            "line {} may be a header or an edge; make the first line source,target",
            rows.layout.first_line
        )));
    }

    let nodes = in_order(numbers.into_iter().collect(), &mut edges);

    let mut notes = rows.layout.notes;
    notes.extend(skipped);
    let (thousands, note) = marks.thousands(rows.separator, options.certified)?;
    marks.regroup(thousands, edges.iter_mut().map(|edge| &mut edge.2));
    notes.extend(note);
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
