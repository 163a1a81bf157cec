//! The Graph Modelling Language: keys, each followed by a value or by a list in square brackets.

use std::borrow::Cow;
use std::io::Read;

use levelset_core::{Error, Result};

use super::declared::Declared;
use crate::source::{Bytes, unreadable};

type Pairs<'a> = Vec<(&'a str, Cow<'a, str>)>;

struct Tokens<'a> {
    text: &'a str,
    rest: &'a str,
}

impl<'a> Tokens<'a> {
    /// A bracket, a word, or text with its quotes.
    fn next(&mut self) -> Result<&'a str> {
        self.rest = self.rest.trim_start();
        while self.rest.starts_with('#') {
            self.rest = self.rest.split_once('\n').map_or("", |own| own.1).trim_start();
        }
        let length = match self.rest.chars().next() {
            None => None,
            Some('[' | ']') => Some(1),
            Some('"') => self.rest[1..].find('"').map(|at| at + 2),
            Some(_) => self.rest.find(|c: char| c.is_whitespace() || c == '[' || c == ']'),
        };
        let length = length
            .ok_or_else(|| self.fault("the file ends inside its graph; copy or save it again"))?;
        let token;
        (token, self.rest) = self.rest.split_at(length);
        Ok(token)
    }

    fn fault(&self, fault: &str) -> Error {
        let line = self.text[..self.text.len() - self.rest.len()].matches('\n').count() + 1;
        Error::input(format!("line {line}: {fault}"))
    }

    /// The next key of a list and the token after it, or `None` at the list's end.
    fn pair(&mut self) -> Result<Option<(&'a str, &'a str)>> {
        match self.next()? {
            "]" => Ok(None),
            key if key.starts_with(|c: char| c.is_alphabetic() || c == '_') => match self.next()? {
                "]" => Err(self.fault("a key has no value; give it one")),
                value => Ok(Some((key, value))),
            },
            _ => Err(self.fault("a key such as node or id must stand here; correct it")),
        }
    }

    /// The plain values of the list that has just opened. Lists within it, such as `graphics`, are passed over.
    fn list(&mut self) -> Result<Pairs<'a>> {
        let (mut pairs, mut depth) = (Vec::new(), 1_usize);
        while depth > 0 {
            match self.pair()? {
                None => depth -= 1,
                Some((_, "[")) => depth += 1,
                Some((key, value)) if depth == 1 => {
                    let text = value.trim_matches('"');
                    pairs.push((key, quick_xml::escape::unescape(text).unwrap_or(text.into())));
                }
                Some(_) => {}
            }
        }
        Ok(pairs)
    }

    fn take(&self, pairs: &mut Pairs<'a>, key: &str) -> Result<Cow<'a, str>> {
        let at = pairs.iter().position(|own| own.0 == key);
        Ok(pairs
            .remove(at.ok_or_else(|| {
                self.fault(&format!("the list that ends here has no {key}; give it one"))
            })?)
            .1)
    }
}

pub fn read(mut bytes: Bytes) -> Result<Declared> {
    let mut text = Vec::new();
    bytes.read_to_end(&mut text).map_err(unreadable)?;
    let text = &String::from_utf8_lossy(&text);
    let (mut tokens, mut graph) =
        (Tokens { text, rest: text }, Declared::named_by(&["label", "name"]));
    while tokens.pair()?.is_some_and(|pair| pair != ("graph", "[")) {}
    let (mut is_directed, mut edges) = (false, Vec::new());
    while let Some(pair) = tokens.pair()? {
        match pair {
            ("directed", value) => is_directed = value == "1",
            ("node", "[") => {
                let mut pairs = tokens.list()?;
                let node = graph.node(&tokens.take(&mut pairs, "id")?)?;
                pairs.iter().try_for_each(|(name, value)| graph.of_nodes.set(node, name, value))?;
            }
            ("edge", "[") => {
                let mut pairs = tokens.list()?;
                edges.push((
                    tokens.take(&mut pairs, "source")?,
                    tokens.take(&mut pairs, "target")?,
                    pairs,
                ));
            }
            (_, "[") => drop(tokens.list()?),
            _ => {}
        }
    }
    // The direction may be declared after the edges.
    for (source, target, pairs) in edges {
        let edge = graph.edge(&source, &target, is_directed)?;
        pairs.iter().try_for_each(|(name, value)| graph.of_edges.set(edge, name, value))?;
    }
    Ok(graph)
}
