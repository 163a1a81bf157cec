//! GraphML: one graph of nodes and edges, whose attributes are declared as keys.

use std::collections::HashMap;
use std::io::BufReader;

use levelset_core::{Error, Result};
use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use super::declared::Declared;
use crate::source::{Bytes, damaged};

/// What the elements that follow belong to.
#[derive(Default)]
enum Owner {
    #[default]
    Graph,
    Node(u32),
    Edge(u32),
    /// An attribute's name, and whether edges or nodes have it.
    Key(String, String),
}

#[derive(Default)]
struct Parser {
    graph: Declared,
    /// Each attribute's name, by its key.
    keys: HashMap<String, String>,
    /// Whether edges are directed by default, once the graph has begun.
    is_directed: Option<bool>,
    owner: Owner,
    /// Within a `data` or `default` element: the attribute, and its text so far.
    value: Option<(String, String)>,
    /// How deep a drawing program's own elements are nested in that one.
    depth: usize,
}

impl Parser {
    fn start(&mut self, element: &BytesStart) -> Result<()> {
        let attribute = |name: &str| -> Result<String> {
            let Some(own) = element.try_get_attribute(name).map_err(damaged)? else {
                return Ok(String::new());
            };
            Ok(own.normalized_value(XmlVersion::Implicit1_0).map_err(damaged)?.into_owned())
        };
        match (element.local_name().as_ref(), &self.owner) {
            _ if self.value.is_some() => self.depth += 1,
            ("key", _) => {
                let (id, name) = (attribute("id")?, attribute("attr.name")?);
                let name = if name.is_empty() { id.clone() } else { name };
                self.owner = Owner::Key(name.clone(), attribute("for")?);
                self.keys.insert(id, name);
            }
            ("default", Owner::Key(name, _)) => self.value = Some((name.clone(), String::new())),
            ("graph", _) if self.is_directed.is_none() => {
                self.is_directed = Some(attribute("edgedefault")? == "directed")
            }
            ("graph" | "hyperedge", _) => {
                return Err(Error::input(
                    "it has several graphs, nested ones or hyperedges; save one plain graph",
                ));
            }
            ("node", _) => self.owner = Owner::Node(self.graph.node(&attribute("id")?)?),
            ("edge", _) => {
                let is_directed =
                    attribute("directed")?.parse().ok().or(self.is_directed) == Some(true);
                self.owner = Owner::Edge(self.graph.edge(
                    &attribute("source")?,
                    &attribute("target")?,
                    is_directed,
                )?);
            }
            ("data", _) => {
                let key = attribute("key")?;
                self.value = Some((self.keys.get(&key).cloned().unwrap_or(key), String::new()));
            }
            _ => {}
        }
        Ok(())
    }

    fn end(&mut self, element: &str) -> Result<()> {
        if self.depth > 0 {
            self.depth -= 1;
            return Ok(());
        }
        let Declared { of_nodes, of_edges, .. } = &mut self.graph;
        match (self.value.take(), &self.owner) {
            (Some((name, text)), Owner::Node(node)) => of_nodes.set(*node, &name, &text)?,
            (Some((name, text)), Owner::Edge(edge)) => of_edges.set(*edge, &name, &text)?,
            (Some((name, text)), Owner::Key(_, domain)) => {
                let domains = [("node", of_nodes), ("edge", of_edges)].into_iter();
                let mut own = domains.filter(|own| [own.0, "all", ""].contains(&domain.as_str()));
                own.try_for_each(|own| own.1.set_default(&name, &text))?;
            }
            (None, _) if ["node", "edge", "key"].contains(&element) => self.owner = Owner::Graph,
            _ => {}
        }
        Ok(())
    }

    fn text(&mut self, text: &str) {
        if let Some((_, value)) = self.value.as_mut().filter(|_| self.depth == 0) {
            value.push_str(text);
        }
    }
}

/// The ids that igraph writes only number the nodes, so an attribute `name` takes their place.
pub fn read(text: Bytes) -> Result<Declared> {
    let mut reader = Reader::from_reader(BufReader::new(text));
    reader.config_mut().expand_empty_elements = true;
    let (mut parser, mut buffer) = (Parser::default(), Vec::new());
    loop {
        buffer.clear();
        match reader.read_event_into(&mut buffer).map_err(damaged)? {
            Event::Start(element) => parser.start(&element)?,
            Event::End(element) if element.local_name().as_ref() == "graphml" => break,
            Event::End(element) => parser.end(element.local_name().as_ref())?,
            Event::Text(text) => parser.text(&text.xml10_content()),
            Event::CData(text) => parser.text(&text.xml10_content()),
            Event::GeneralRef(name) => {
                parser.text(&unescape(&format!("&{};", name.xml10_content())).map_err(damaged)?)
            }
            Event::Eof => {
                return Err(Error::input("the file ends inside its graph; copy or save it again"));
            }
            _ => {}
        }
    }
    if parser
        .graph
        .has_only_ids(|id| id.strip_prefix('n').is_some_and(|own| own.parse::<u32>().is_ok()))
    {
        parser.graph.naming = &["name"];
    }
    Ok(parser.graph)
}
