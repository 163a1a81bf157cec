//! The formats that are made for graphs, and how each is told.

use std::fmt;

use levelset_core::{Error, Result};

use super::declared::Declared;
use super::{gml, graphml, listed, pajek};
use crate::lines::Lines;
use crate::source::Bytes;

#[derive(Clone, Copy)]
pub enum GraphFormat {
    GraphMl,
    Gml,
    Pajek,
    Dimacs,
    Konect,
    /// Pairs, each followed by a Python dictionary.
    Networkx,
}

impl GraphFormat {
    /// The format of a file that starts with `head`, if it is one of these.
    pub fn of(extension: &str, head: &str) -> Option<Self> {
        let lines = || head.lines().map(str::trim).filter(|line| !line.is_empty());
        let first_without = |marks: &[&str]| {
            lines().find(|line| !marks.iter().any(|own| line.starts_with(own))).unwrap_or("")
        };
        let words = |line: &str| -> Vec<String> {
            line.split_whitespace().take(5).map(str::to_lowercase).collect()
        };
        let is_count = |word: &String| word.parse::<u64>().is_ok();
        let (top, pajek, dimacs) =
            (words(first_without(&[])), words(first_without(&["%"])), words(first_without(&["c"])));
        let mut gml = lines().skip_while(|line| {
            ["#", "Creator ", "Version "].iter().any(|own| line.starts_with(own))
        });
        let gml: String = gml.by_ref().take(2).flat_map(str::split_whitespace).take(2).collect();
        if head.trim_start().starts_with('<') && head.contains("<graphml") {
            Some(Self::GraphMl)
        } else if gml.starts_with("graph[") {
            Some(Self::Gml)
        } else if pajek.first().is_some_and(|own| own == "*vertices" || own == "*network") {
            // Pajek's partitions and vectors start in the same way, and are columns.
            (extension != "clu" && extension != "vec").then_some(Self::Pajek)
        } else if matches!(&dimacs[..], [p, kind, n, m] if p == "p" && !is_count(kind) && is_count(n) && is_count(m))
            || ["col", "clq", "dimacs"].contains(&extension)
        {
            Some(Self::Dimacs)
        } else if matches!(&top[..], [mark, kind, _] if mark == "%" && ["sym", "asym", "bip"].contains(&kind.as_str()))
        {
            Some(Self::Konect)
        } else {
            listed::split_networkx(first_without(&["#"])).map(|_| Self::Networkx)
        }
    }

    pub fn read(self, text: Bytes) -> Result<Declared> {
        let graph = match self {
            Self::GraphMl => graphml::read(text),
            Self::Gml => gml::read(text),
            Self::Pajek => pajek::read(Lines::new(text)),
            Self::Dimacs => listed::dimacs(Lines::new(text)),
            Self::Konect => listed::konect(Lines::new(text)),
            Self::Networkx => listed::networkx(Lines::new(text)),
        }?;
        if graph.edge_count() == 0 {
            return Err(Error::input("the graph has no edges"));
        }
        Ok(graph)
    }
}

impl fmt::Display for GraphFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::GraphMl => "GraphML",
            Self::Gml => "GML",
            Self::Pajek => "Pajek",
            Self::Dimacs => "DIMACS",
            Self::Konect => "KONECT",
            Self::Networkx => "networkx",
        })
    }
}
