//! A graph as a file declares it: nodes and edges, each with attributes.

use std::collections::{HashMap, HashSet};

use levelset_core::{Error, Result, Setting, message};

use super::{EdgeList, EdgeOptions, WEIGHTS, checked_weight, in_order};
use crate::names::{SOURCES, TARGETS, find_any, is_identifier, list, look_alikes, quote, select};
use crate::text::{Cell, canonical_name};
use crate::{Column, Table, limits};

const MOST_ATTRIBUTES: usize = 1_000;

#[derive(Default)]
pub struct Declared {
    /// Each node's number, by the id that edges call it.
    numbers: HashMap<String, u32>,
    /// The ends of each edge, and whether it is directed.
    edges: Vec<([u32; 2], bool)>,
    pub of_nodes: Attributes,
    pub of_edges: Attributes,
    /// The attributes that may name the nodes in place of their ids, in order of preference.
    pub naming: &'static [&'static str],
}

#[derive(Default)]
pub struct Attributes {
    names: Vec<String>,
    /// For each attribute, its default, and the items that have a value of their own.
    values: Vec<(String, Vec<(u32, String)>)>,
}

impl Attributes {
    fn place(&mut self, name: &str) -> Result<usize> {
        if let Some(at) = self.names.iter().position(|own| own == name) {
            return Ok(at);
        }
        if self.names.len() == MOST_ATTRIBUTES {
            return Err(limits::exceeded(MOST_ATTRIBUTES, "attributes"));
        }
        self.names.push(name.to_owned());
        self.values.push(Default::default());
        Ok(self.names.len() - 1)
    }

    pub fn set(&mut self, item: u32, name: &str, value: &str) -> Result<()> {
        let at = self.place(name)?;
        self.values[at].1.push((item, value.trim().to_owned()));
        Ok(())
    }

    pub fn set_default(&mut self, name: &str, value: &str) -> Result<()> {
        let at = self.place(name)?;
        self.values[at].0 = value.trim().to_owned();
        Ok(())
    }

    /// One attribute's value for each of `count` items. It is empty for one that has none.
    fn cells(&self, at: usize, count: usize) -> Vec<&str> {
        let mut cells = vec![self.values[at].0.as_str(); count];
        self.values[at].1.iter().for_each(|(item, value)| cells[*item as usize] = value);
        cells
    }
}

/// The first of `names` that is empty or repeats.
pub fn unusable(names: &[String]) -> Option<&String> {
    let mut seen = HashSet::new();
    names.iter().find(|name| name.is_empty() || !seen.insert(*name))
}

impl Declared {
    /// A graph whose nodes go by the first of these attributes that tells them all apart.
    pub fn named_by(naming: &'static [&'static str]) -> Self {
        Self { naming, ..Self::default() }
    }

    pub fn has_only_ids(&self, test: impl Fn(&str) -> bool) -> bool {
        self.numbers.keys().all(|id| test(id))
    }

    pub fn edge_count(&self) -> usize {
        self.edges.len()
    }

    /// The number of the node `id`, which is added if it is new.
    pub fn node(&mut self, id: &str) -> Result<u32> {
        let (id, next) = (canonical_name(id.trim()), self.numbers.len());
        if id.is_empty() {
            return Err(Error::input("a node, or the end of an edge, has no id; give it one"));
        }
        if next >= limits::TEXT_CELLS {
            return Err(limits::exceeded(limits::TEXT_CELLS, "nodes"));
        }
        let known = self.numbers.get(&*id).copied();
        Ok(known.unwrap_or_else(|| *self.numbers.entry(id.into_owned()).or_insert(next as u32)))
    }

    /// Adds the nodes 1 to `count`, which a file declares by that number alone.
    pub fn add_numbered(&mut self, count: usize) -> Result<()> {
        limits::check_declared(count, self.edges.len())?;
        (1..=count).try_for_each(|id| self.node(&id.to_string()).map(drop))
    }

    /// Adds an edge between these ids, and returns its number.
    pub fn edge(&mut self, source: &str, target: &str, is_directed: bool) -> Result<u32> {
        if 2 * self.edges.len() >= limits::TEXT_CELLS {
            return Err(limits::exceeded(limits::TEXT_CELLS / 2, "edges"));
        }
        let ends = [self.node(source)?, self.node(target)?];
        self.edges.push((ends, is_directed));
        Ok(self.edges.len() as u32 - 1)
    }

    pub fn weigh(&mut self, edge: u32, weight: Option<&str>) -> Result<()> {
        weight.map_or(Ok(()), |weight| self.of_edges.set(edge, WEIGHTS[0], weight))
    }

    /// Each node's name, by its number.
    fn node_names(&self) -> Vec<String> {
        let count = self.numbers.len();
        let places = self
            .naming
            .iter()
            .filter_map(|name| self.of_nodes.names.iter().position(|own| own == name));
        let mut named = places.map(|at| {
            Vec::from_iter(
                self.of_nodes
                    .cells(at, count)
                    .into_iter()
                    .map(|own| canonical_name(own).into_owned()),
            )
        });
        named.find(|names| unusable(names).is_none()).unwrap_or_else(|| {
            let mut ids = vec![String::new(); count];
            self.numbers.iter().for_each(|(id, &number)| ids[number as usize].clone_from(id));
            ids
        })
    }

    /// The column `node`, and each attribute of the nodes.
    pub fn into_node_table(self) -> Result<Table> {
        let (count, attributes) = (self.numbers.len(), &self.of_nodes);
        crate::table::columns::check_text_cells(count, attributes.names.len() + 1)?;
        let column = |(at, name): (usize, &String)| {
            Column::text(name, attributes.cells(at, count).into_iter().map(String::from).collect())
        };
        let others = attributes.names.iter().enumerate().filter(|own| own.1 != "node").map(column);
        Table::from_columns(
            [Column::text("node", self.node_names())].into_iter().chain(others).collect(),
        )
    }

    /// The attribute that holds the weights. As in a table, one of another name is not taken unasked.
    fn weight(&self, options: &EdgeOptions) -> Result<Option<usize>> {
        let names = &self.of_edges.names;
        let columns =
            |names: &str| Setting::new("columns").at(quote(&format!("source,target{names}")));
        match &options.columns[..] {
            [] => {}
            [source, target, weight @ ..]
                if source == SOURCES[0] && target == TARGETS[0] && weight.len() <= 1 =>
            {
                return Ok(select(Some(names), names.len(), weight)?.pop());
            }
            _ => {
                return Err(Error::input(message![
                    "this format names the ends of its edges itself; give ",
                    columns(",ATTRIBUTE"),
                    ", or none"
                ]));
            }
        }
        let named = find_any(names, options.weight_names())?;
        let may_weigh = |&at: &usize| {
            let mut values = self.of_edges.values[at].1.iter();
            !is_identifier(&names[at])
                && names[at] != "key"
                && values.all(|own| own.1.parse::<f64>().is_ok())
        };
        match (0..names.len()).find(may_weigh).filter(|_| named.is_none() && !options.certified) {
            None => Ok(named),
            Some(at) => Err(Error::input(message![
                "the edges' attribute ",
                quote(&names[at]),
                " may hold the weights; take them with ",
                columns(&format!(",{}", names[at])),
                ", or give every edge the weight 1 with ",
                columns("")
            ])),
        }
    }

    pub fn into_edges(self, options: &EdgeOptions) -> Result<EdgeList> {
        let (names, weight) = (self.node_names(), self.weight(options)?);
        let cells = weight.map(|at| self.of_edges.cells(at, self.edges.len()));
        let (mut edges, mut unweighted) = (Vec::new(), 0);
        for (at, &([from, to], is_directed)) in self.edges.iter().enumerate() {
            let text = cells.as_ref().map_or("1", |cells| cells[at]);
            unweighted += usize::from(text.is_empty());
            let cell = if text.is_empty() {
                Cell::Number(1.0)
            } else {
                Some(Cell::parse(text))
                    .filter(|own| !matches!(own, Cell::CommaNumber(_)))
                    .unwrap_or(Cell::Word)
            };
            let weight = checked_weight(cell, text, options.flows).map_err(|fault| {
                let [from, to] = [from, to].map(|node| quote(&names[node as usize]));
                Error::input(format!("the edge from {from} to {to}: {fault}"))
            })?;
            // With their ends in one order, parallel edges add up. As a flow, such an edge runs both ways.
            edges.push(if is_directed {
                (from, to, weight)
            } else {
                (from.min(to), from.max(to), weight)
            });
            edges.extend((options.flows && !is_directed && from != to).then_some((
                from.max(to),
                from.min(to),
                weight,
            )));
        }
        let nodes = in_order(names.into_iter().zip(0..).collect(), &mut edges);
        let mut notes = Vec::from_iter(look_alikes(&nodes));
        notes.extend(
            (unweighted > 0)
                .then(|| format!("gave the weight 1 to the {unweighted} edge(s) that have none")),
        );
        let others = self.of_edges.names.iter().enumerate().filter(|own| Some(own.0) != weight);
        let ignored: Vec<String> = others.map(|own| own.1.clone()).collect();
        notes.extend(
            (!ignored.is_empty())
                .then(|| format!("ignored the edges' attribute(s) {}", list(&ignored))),
        );
        let columns =
            [SOURCES[0], TARGETS[0], weight.map_or(WEIGHTS[0], |at| &self.of_edges.names[at])]
                .map(String::from);
        Ok(EdgeList {
            nodes,
            edges,
            columns,
            is_weighted: weight.is_some(),
            notes,
            empty_rows: Default::default(),
        })
    }
}
