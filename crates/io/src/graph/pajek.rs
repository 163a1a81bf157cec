//! Pajek's `.net` files.

use levelset_core::Result;

use super::declared::Declared;
use super::listed::check_node;
use crate::lines::Lines;
use crate::names::quote;

#[derive(Clone, Copy)]
enum Section {
    Vertices,
    /// `U V [WEIGHT]`, and whether those are directed.
    Pairs(bool),
    /// A node and all its neighbours.
    Lists(bool),
    /// Rows of weights, with the number read so far.
    Matrix(usize),
}

/// The label at the start of `text`, which is quoted if it has spaces.
fn label(text: &str) -> &str {
    match text.strip_prefix('"') {
        Some(rest) => rest.split('"').next(),
        None => text.split_whitespace().next(),
    }
    .unwrap_or_default()
}

pub fn read(mut lines: Lines) -> Result<Declared> {
    let (mut graph, mut count, mut section) =
        (Declared::named_by(&["label"]), None, Section::Vertices);
    while lines.advance_to_content('%')? {
        let words: Vec<&str> = lines.text.split_whitespace().collect();
        let unexpected = || {
            lines.fault(format!(
                "{} is not expected here; give one network of vertices, edges and arcs",
                quote(&lines.text)
            ))
        };
        if let Some(heading) = words[0].strip_prefix('*') {
            section = match (heading.to_lowercase().as_str(), count) {
                ("network", None) => section,
                ("vertices", None) => {
                    count =
                        Some(words.get(1).and_then(|own| own.parse().ok()).ok_or_else(unexpected)?);
                    Section::Vertices
                }
                ("edges" | "arcs", Some(_)) => Section::Pairs(heading.len() == "arcs".len()),
                ("edgeslist" | "arcslist", Some(_)) => {
                    Section::Lists(heading.len() == "arcslist".len())
                }
                ("matrix", Some(_)) => Section::Matrix(0),
                ("partition" | "vector", Some(_)) => break,
                _ => return Err(unexpected()),
            };
            continue;
        }
        let count = count.ok_or_else(unexpected)?;
        let id = |word: &str| check_node(word, count, &lines).map(|node| node.to_string());
        match (section, &words[..]) {
            (Section::Vertices, [node, ..]) => {
                let number = graph.node(&id(node)?)?;
                graph.of_nodes.set(
                    number,
                    "label",
                    label(lines.text.trim_start()[node.len()..].trim_start()),
                )?;
            }
            (Section::Pairs(is_directed), [from, to, rest @ ..]) => {
                let edge = graph.edge(&id(from)?, &id(to)?, is_directed)?;
                // Words after the ends say how the line is drawn.
                graph.weigh(
                    edge,
                    rest.first().copied().filter(|own| {
                        !own.starts_with(char::is_alphabetic) || own.parse::<f64>().is_ok()
                    }),
                )?;
            }
            (Section::Lists(is_directed), [from, others @ ..]) => {
                for to in others {
                    graph.edge(&id(from)?, &id(to)?, is_directed)?;
                }
            }
            (Section::Matrix(done), weights) if done < count && weights.len() == count => {
                for (to, &weight) in (1..).zip(weights).filter(|own| own.1.parse() != Ok(0.0)) {
                    let edge = graph.edge(&(done + 1).to_string(), &usize::to_string(&to), true)?;
                    graph.weigh(edge, Some(weight))?;
                }
                section = Section::Matrix(done + 1);
            }
            _ => return Err(unexpected()),
        }
    }
    graph.add_numbered(count.unwrap_or(0))?;
    Ok(graph)
}
