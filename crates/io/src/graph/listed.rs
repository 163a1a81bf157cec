//! The formats with an edge on each line: DIMACS, KONECT, and networkx's lists.

use std::collections::HashSet;

use levelset_core::{Error, Result};

use super::declared::Declared;
use crate::lines::Lines;
use crate::names::quote;

/// Fails unless `word` is one of the nodes 1 to `count`.
pub fn check_node(word: &str, count: usize, lines: &Lines) -> Result<usize> {
    let node = word.parse().ok().filter(|node| (1..=count).contains(node));
    node.ok_or_else(|| {
        lines.fault(format!("the node is {}, but must be from 1 to {count}", quote(word)))
    })
}

/// `p KIND NODES EDGES`, then `e U V` for an edge or `a U V` for an arc, each perhaps with a weight.
pub fn dimacs(mut lines: Lines) -> Result<Declared> {
    let (mut graph, mut sizes, mut found) = (Declared::default(), None, 0);
    let mut seen = HashSet::new();
    while lines.advance_to_content('c')? {
        match (&Vec::from_iter(lines.text.split_whitespace())[..], sizes) {
            (["p", _, nodes, edges], None)
                if let (Ok(nodes), Ok(edges)) = (nodes.parse(), edges.parse::<usize>()) =>
            {
                sizes = Some((nodes, edges));
            }
            (["n", ..], Some(_)) => {}
            (&[kind @ ("e" | "a"), from, to, ref weight @ ..], Some((nodes, _)))
                if weight.len() <= 1 =>
            {
                let (from, to) = (check_node(from, nodes, &lines)?, check_node(to, nodes, &lines)?);
                found += 1;
                // Many files list an edge from both of its ends.
                if kind == "a" || seen.insert((from.min(to), from.max(to), weight.concat())) {
                    let edge = graph.edge(&from.to_string(), &to.to_string(), kind == "a")?;
                    graph.weigh(edge, weight.first().copied())?;
                }
            }
            _ => {
                let expected = if sizes.is_some() {
                    "an edge such as \"e 1 2\""
                } else {
                    "the sizes, such as \"p edge 10 21\""
                };
                return Err(lines.fault(format!(
                    "{} must be {expected} in the DIMACS format",
                    quote(&lines.text)
                )));
            }
        }
    }
    let (nodes, edges) = sizes.unwrap_or_default();
    // Some count each edge for both of its ends.
    if found < edges && 2 * found != edges {
        return Err(Error::input(format!(
            "the file ends after {found} of its {edges} edges; copy or save it again"
        )));
    }
    graph.add_numbered(nodes)?;
    Ok(graph)
}

/// `% sym|asym|bip WEIGHTS`, then `U V [WEIGHT [TIME]]`. The two sides of a bipartite graph both count from 1.
pub fn konect(mut lines: Lines) -> Result<Declared> {
    lines.advance_to_content('\0')?;
    let (header, mut graph) = (lines.text.to_lowercase(), Declared::default());
    let has = |word: &str| header.split_whitespace().any(|own| own == word);
    if has("dynamic") {
        return Err(lines
            .fault("the graph is a history of added and removed edges; list those of one moment"));
    }
    let [left, right] = if has("bip") { ["left ", "right "] } else { [""; 2] };
    let is_directed = has("asym");
    while lines.advance_to_content('%')? {
        let [from, to, ref rest @ ..] = Vec::from_iter(lines.text.split_whitespace())[..] else {
            return Err(lines.fault(format!(
                "{} must be two nodes, and optionally a weight",
                quote(&lines.text)
            )));
        };
        let edge = graph.edge(&format!("{left}{from}"), &format!("{right}{to}"), is_directed)?;
        graph.weigh(edge, rest.first().copied())?;
    }
    Ok(graph)
}

/// The two nodes of a line such as `a b {'weight': 2}`, and what stands between its braces.
pub fn split_networkx(line: &str) -> Option<([&str; 2], &str)> {
    let (ends, rest) = line.trim().strip_suffix('}')?.split_once('{')?;
    let delimiter = ends.chars().last().filter(|&c| c.is_whitespace() || ",;|".contains(c))?;
    let [from, to, ""] = Vec::from_iter(ends.split(delimiter))[..] else { return None };
    (rest.is_empty() || rest.starts_with('\'')).then_some(([from, to], rest))
}

/// The items of a Python dictionary, which are parted by commas outside quotes and brackets.
fn items(text: &str) -> impl Iterator<Item = &str> {
    let (mut depth, mut quote, mut is_escaped) = (0_usize, None, false);
    let items = text.split(move |c: char| {
        match (quote, c) {
            _ if std::mem::take(&mut is_escaped) => {}
            (Some(_), '\\') => is_escaped = true,
            (Some(open), _) => quote = quote.filter(|_| c != open),
            (None, '\'' | '"') => quote = Some(c),
            (None, '(' | '[' | '{') => depth += 1,
            (None, ')' | ']' | '}') => depth = depth.saturating_sub(1),
            (None, _) => return c == ',' && depth == 0,
        }
        false
    });
    items.filter(|item| !item.trim().is_empty())
}

/// The file does not say whether it is directed, so its edges count as those of a table do.
pub fn networkx(mut lines: Lines) -> Result<Declared> {
    let mut graph = Declared::default();
    while lines.advance_to_content('#')? {
        let fault = || {
            lines.fault(format!(
                "{} must be two nodes and a dictionary; save names with spaces as GraphML",
                quote(&lines.text)
            ))
        };
        let ([from, to], attributes) = split_networkx(&lines.text).ok_or_else(fault)?;
        let edge = graph.edge(from, to, true)?;
        for item in items(attributes) {
            let (name, value) = item.split_once(": ").ok_or_else(fault)?;
            // NumPy 2 prints a number as np.float64(0.5).
            let wrapped =
                value.strip_prefix("np.").and_then(|own| own.strip_suffix(')')?.split_once('('));
            let value = wrapped.map_or(value, |own| own.1).trim_matches(['\'', '"']);
            graph.of_edges.set(edge, name.trim().trim_matches(['\'', '"']), value)?;
        }
    }
    Ok(graph)
}
