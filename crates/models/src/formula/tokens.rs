//! Cutting a formula into numbers, names and symbols.

use std::fmt::Display;

use levelset_core::{Error, Result};
use unicode_ident::{is_xid_continue, is_xid_start};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Number(f64),
    Name,
    /// A name in backticks, in which a doubled backtick stands for one.
    Quoted,
    /// One of `+ - * / ^ ( ) ,`.
    Symbol(char),
    End,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Token<'a> {
    pub(super) kind: Kind,
    pub(super) text: &'a str,
    /// Characters before it in the formula.
    pub(super) position: usize,
}

pub(super) fn error_at(position: usize, message: impl Display) -> Error {
    Error::input(format!("at character {position} of the formula (counting from 0): {message}"))
}

/// The tokens of `text`, the last of which is [`Kind::End`].
pub(super) fn tokens(text: &str) -> Result<Vec<Token<'_>>> {
    let (mut tokens, mut rest, mut position) = (Vec::new(), text, 0);
    while let Some(first) = rest.chars().next() {
        let mut length = first.len_utf8();
        if !first.is_whitespace() {
            let kind;
            (kind, length) =
                leading_token(first, rest).map_err(|fault| error_at(position, fault))?;
            tokens.push(Token { kind, text: &rest[..length], position });
        }
        position += rest[..length].chars().count();
        rest = &rest[length..];
    }
    tokens.push(Token { kind: Kind::End, text: "", position });
    Ok(tokens)
}

/// The kind and the length in bytes of the token that begins with `first`.
fn leading_token(first: char, text: &str) -> Result<(Kind, usize), String> {
    match first {
        '*' if text.starts_with("**") => Ok((Kind::Symbol('^'), 2)),
        '+' | '-' | '*' | '/' | '^' | '(' | ')' | ',' => Ok((Kind::Symbol(first), 1)),
        '0'..='9' | '.' => number(text),
        '`' => quoted(text),
        _ if first == '_' || is_xid_start(first) => {
            Ok((Kind::Name, span(text, |c| c == '.' || is_xid_continue(c))))
        }
        _ => Err(format!(
            "{first:?} is not one of + - * / ^ ( ) or a comma; if it is part of a column's name, \
             put that name in backticks"
        )),
    }
}

fn span(text: &str, belongs: impl Fn(char) -> bool) -> usize {
    text.len() - text.trim_start_matches(belongs).len()
}

fn number(text: &str) -> Result<(Kind, usize), String> {
    let mut length = span(text, |c| c.is_ascii_digit() || c == '.');
    if let Some(exponent) = text[length..].strip_prefix(['e', 'E']) {
        let digits = exponent.strip_prefix(['+', '-']).unwrap_or(exponent);
        let count = span(digits, |c| c.is_ascii_digit());
        if count > 0 {
            length = text.len() - digits.len() + count;
        }
    }
    match text[..length].parse::<f64>() {
        Ok(value) if value.is_finite() => Ok((Kind::Number(value), length)),
        _ => Err(format!("{:?} is not a finite number such as 2, 0.5 or 1e-3", &text[..length])),
    }
}

fn quoted(text: &str) -> Result<(Kind, usize), String> {
    let mut length = 0;
    while text[length..].starts_with('`') {
        length += 2 + text[length + 1..].find('`').ok_or("this backtick is never closed")?;
    }
    Ok((Kind::Quoted, length))
}
