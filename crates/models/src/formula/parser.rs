//! Recursive descent over this grammar:
//!
//! ```text
//! sum     = product (("+" | "-") product)*
//! product = signed (("*" | "/") signed)*
//! signed  = ("+" | "-") signed | atom ("^" signed)?
//! atom    = number | name | name "(" sum ("," sum)* ")" | "(" sum ")"
//! ```

use std::f64::consts::PI;

use levelset_core::{Error, Result};

use super::Node;
use super::operations::{
    ADD, Binary, DIVIDE, FUNCTIONS, Function, MULTIPLY, NEGATE, POWER, SUBTRACT,
};
use super::tokens::{Kind, Token, error_at, tokens};

/// Bounds the recursion, and with it the stack.
const MAX_NESTING: usize = 100;
const MAX_COLUMNS_LISTED: usize = 40;

pub(super) fn parse(text: &str, columns: &[String]) -> Result<Vec<Node>> {
    let mut parser = Parser { tokens: &tokens(text)?, columns, nodes: Vec::new(), nesting: 0 };
    parser.sum()?;
    if parser.tokens[0].kind != Kind::End {
        return Err(unexpected(parser.tokens[0], "an operator such as *, or the end"));
    }
    Ok(parser.nodes)
}

/// Each rule appends its nodes, and returns the index of the last.
struct Parser<'a> {
    /// Those not yet read.
    tokens: &'a [Token<'a>],
    columns: &'a [String],
    nodes: Vec<Node>,
    nesting: usize,
}

impl Parser<'_> {
    fn push(&mut self, node: Node) -> usize {
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    fn accept(&mut self, symbol: char) -> bool {
        let found = self.tokens[0].kind == Kind::Symbol(symbol);
        self.tokens = &self.tokens[usize::from(found)..];
        found
    }

    fn close(&mut self, expected: &str) -> Result<()> {
        if self.accept(')') { Ok(()) } else { Err(unexpected(self.tokens[0], expected)) }
    }

    fn chain(
        &mut self,
        operators: [(char, &'static Binary); 2],
        operand: fn(&mut Self) -> Result<usize>,
    ) -> Result<usize> {
        let mut left = operand(self)?;
        while let Some((_, operation)) = operators.iter().find(|(symbol, _)| self.accept(*symbol)) {
            let right = operand(self)?;
            left = self.push(Node::Binary(operation, left, right));
        }
        Ok(left)
    }

    fn sum(&mut self) -> Result<usize> {
        self.chain([('+', &ADD), ('-', &SUBTRACT)], Self::product)
    }

    fn product(&mut self) -> Result<usize> {
        self.chain([('*', &MULTIPLY), ('/', &DIVIDE)], Self::signed)
    }

    /// Every cycle of the grammar passes through here.
    fn signed(&mut self) -> Result<usize> {
        if self.nesting > MAX_NESTING {
            let message = format!("nesting passes the limit of {MAX_NESTING} levels; flatten it");
            return Err(error_at(self.tokens[0].position, message));
        }
        self.nesting += 1;
        let node = if self.accept('+') {
            self.signed()?
        } else if self.accept('-') {
            let operand = self.signed()?;
            self.push(Node::Unary(&NEGATE, operand))
        } else {
            self.power()?
        };
        self.nesting -= 1;
        Ok(node)
    }

    fn power(&mut self) -> Result<usize> {
        let base = self.atom()?;
        if !self.accept('^') {
            return Ok(base);
        }
        let exponent = self.signed()?;
        Ok(self.push(Node::Binary(&POWER, base, exponent)))
    }

    fn atom(&mut self) -> Result<usize> {
        let token = self.tokens[0];
        self.tokens = &self.tokens[1..];
        let node = match token.kind {
            Kind::Number(value) => Node::Constant(value),
            Kind::Symbol('(') => {
                let inner = self.sum()?;
                return self.close("an operator or \")\"").map(|()| inner);
            }
            Kind::Name if self.accept('(') => return self.call(token),
            Kind::Name | Kind::Quoted => resolve(token, self.columns)?,
            _ => return Err(unexpected(token, "a number, a name or \"(\"")),
        };
        Ok(self.push(node))
    }

    fn call(&mut self, token: Token) -> Result<usize> {
        let known = FUNCTIONS.iter().find(|(name, _)| name.eq_ignore_ascii_case(token.text));
        let Some((name, function)) = known else {
            let names: Vec<&str> = FUNCTIONS.iter().map(|(name, _)| *name).collect();
            let message = format!(
                "there is no function {:?}; the functions are {}. A column's name that has \
                 brackets goes in backticks",
                token.text,
                names.join(", ")
            );
            return Err(error_at(token.position, message));
        };
        let mut arguments = vec![self.sum()?];
        while self.accept(',') {
            arguments.push(self.sum()?);
        }
        self.close("an operator, a comma or \")\"")?;
        let wanted = match (function, arguments.as_slice()) {
            (Function::One(operation), &[a]) => return Ok(self.push(Node::Unary(operation, a))),
            (Function::Two(operation), &[a, b]) => {
                return Ok(self.push(Node::Binary(operation, a, b)));
            }
            (Function::Many(operation), &[first, ref rest @ ..]) if !rest.is_empty() => {
                return Ok(rest
                    .iter()
                    .fold(first, |a, &b| self.push(Node::Binary(operation, a, b))));
            }
            (Function::One(_), _) => "1 argument",
            (Function::Two(_), _) => "2 arguments",
            (Function::Many(_), _) => "2 or more arguments",
        };
        Err(error_at(token.position, format!("{name} takes {wanted}, not {}", arguments.len())))
    }
}

fn unexpected(token: Token, expected: &str) -> Error {
    let found =
        if token.kind == Kind::End { "the end".into() } else { format!("{:?}", token.text) };
    error_at(token.position, format!("expected {expected}, but found {found}"))
}

/// An exact column, else the constant `pi`, else a column in another case.
fn resolve(token: Token, columns: &[String]) -> Result<Node> {
    let name = match token.kind {
        Kind::Quoted => token.text[1..token.text.len() - 1].replace("``", "`"),
        _ => token.text.to_owned(),
    };
    let mut matches: Vec<usize> = (0..columns.len()).filter(|&i| columns[i] == name).collect();
    if matches.is_empty() {
        if token.text == "pi" {
            return Ok(Node::Constant(PI));
        }
        let lowercase = name.to_lowercase();
        matches.extend((0..columns.len()).filter(|&i| columns[i].to_lowercase() == lowercase));
    }
    let message = match matches[..] {
        [column] => return Ok(Node::Column(column)),
        [] if columns.is_empty() => format!("there is no column {name:?}; no column has a name"),
        [] => format!("there is no column {name:?}; the columns are {}", listed(columns)),
        [first, second, ..] => format!(
            "{name:?} could be column {first} ({:?}) or column {second} ({:?}); write the name \
             exactly, or rename a column",
            columns[first], columns[second]
        ),
    };
    Err(error_at(token.position, message))
}

/// The names as a formula must spell them.
fn listed(columns: &[String]) -> String {
    let spelled =
        columns.iter().take(MAX_COLUMNS_LISTED).map(|name| match tokens(name).as_deref() {
            Ok([Token { kind: Kind::Name, text, .. }, _]) if text == name => name.clone(),
            _ => format!("`{}`", name.replace('`', "``")),
        });
    let list = spelled.collect::<Vec<_>>().join(", ");
    match columns.len().saturating_sub(MAX_COLUMNS_LISTED) {
        0 => list,
        more => format!("{list} and {more} more"),
    }
}
