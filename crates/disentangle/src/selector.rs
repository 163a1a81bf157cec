//! Choosing among a model's outputs in a table cell: `net.onnx[2]`, `grade.onnx[low<mid<high]`.

use std::ops::Range;

use levelset_core::{Error, Result, find_name};
use levelset_models::OnnxOutput;

use crate::Reading;

/// Some of a model's output columns, under one name.
pub struct Group {
    /// What a cell calls them.
    pub name: String,
    /// Their places among all the outputs.
    pub columns: Range<usize>,
    /// The name of each, if they are classes.
    pub classes: Option<Vec<String>>,
}

impl From<&OnnxOutput> for Group {
    fn from(OnnxOutput { name, columns, classes, .. }: &OnnxOutput) -> Self {
        Self { name: name.clone(), columns: columns.clone(), classes: classes.clone() }
    }
}

/// Splits `file[selector]`.
pub fn split(cell: &str) -> (&str, Option<&str>) {
    match cell.strip_suffix(']').and_then(|rest| rest.rsplit_once('[')) {
        Some((file, selector)) => (file.trim_end(), Some(selector.trim())),
        None => (cell, None),
    }
}

/// Whether a table's `cell` says by itself that it stands for an embedding: `net.onnx[embedding]` or `net_*`.
pub fn names_embedding(cell: &str) -> bool {
    let word = split(cell).1.and_then(|selector| selector.rsplit([' ', ',', ':']).next());
    cell.ends_with('*') || word.and_then(reading) == Some(Reading::Embedding)
}

fn reading(word: &str) -> Option<Reading> {
    match word.to_lowercase().as_str() {
        "ordered" => Some(Reading::OrderedClasses),
        "classes" => Some(Reading::Classes),
        "values" => Some(Reading::Values),
        "embedding" => Some(Reading::Embedding),
        _ => None,
    }
}

/// The columns that one word names, within `scope` if an output was named before it.
fn named(
    word: &str,
    scope: Option<&Group>,
    outputs: &[Group],
    by_class: bool,
) -> Option<Vec<usize>> {
    let within = scope.map_or(outputs, std::slice::from_ref);
    let class = || {
        within
            .iter()
            .find_map(|o| Some(vec![o.columns.start + find_name(o.classes.as_ref()?, word)?]))
    };
    let output = || {
        within
            .iter()
            .find(|output| output.name == word)
            .map(|output| output.columns.clone().collect())
    };
    let position = || {
        let (first, last) = word.split_once('-').unwrap_or((word, word));
        let (first, last): (usize, usize) = (first.parse().ok()?, last.parse().ok()?);
        let columns = within.first()?.columns.start..within.last()?.columns.end;
        (first <= last && last < columns.len())
            .then(|| (columns.start + first..=columns.start + last).collect())
    };
    // In an order of classes a number is a label, if there is such a label. Elsewhere it is a position.
    if by_class { class().or_else(position) } else { position().or_else(output).or_else(class) }
}

/// The columns chosen, or `None` for all, and how they are to be read.
pub fn parse(selector: &str, outputs: &[Group]) -> Result<(Option<Vec<usize>>, Reading)> {
    let scoped =
        outputs.iter().find_map(|o| Some((o, selector.strip_prefix(&o.name)?.strip_prefix(':')?)));
    let (scope, rest) = scoped.map_or((None, selector), |(output, rest)| (Some(output), rest));
    let ordered = rest.contains('<');
    let mut words: Vec<&str> = if ordered {
        rest.split('<').map(str::trim).collect()
    } else {
        rest.split([' ', ',']).filter(|w| !w.is_empty()).collect()
    };
    let mut how = if ordered { Reading::OrderedClasses } else { Reading::Auto };
    if let Some(said) = words.last().and_then(|word| reading(word)).filter(|_| !ordered) {
        how = said;
        // An output that is itself called "embedding" is also chosen by that word.
        let is_output = |word: &&str| outputs.iter().any(|output| output.name == *word);
        if said != Reading::Embedding || words.len() > 1 || !words.iter().all(is_output) {
            words.pop();
        }
    }
    let mut columns = Vec::new();
    for word in &words {
        columns.extend(named(word, scope, outputs, ordered).ok_or_else(|| unknown(word, outputs))?);
    }
    if words.is_empty() {
        return Ok((scope.map(|output| output.columns.clone().collect()), how));
    }
    Ok((Some(columns), how))
}

fn unknown(word: &str, outputs: &[Group]) -> Error {
    let described = outputs.iter().map(|output| {
        let classes =
            output.classes.as_ref().map(|classes| format!(", classes {}", classes.join(" ")));
        format!(
            "{} (columns {}-{}{})",
            output.name,
            output.columns.start,
            output.columns.end.saturating_sub(1),
            classes.unwrap_or_default()
        )
    });
    Error::input(format!(
        "the model has no output '{word}'; choose from {}",
        described.collect::<Vec<_>>().join(", ")
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn positions_names_and_class_orders_choose_columns() {
        let classes = Some(["very high", "1", "low"].map(String::from).to_vec());
        let outputs = [
            Group { name: "size".into(), columns: 0..2, classes: None },
            Group { name: "grade".into(), columns: 2..5, classes },
        ];
        for (selector, columns, reading) in [
            ("", None, Reading::Auto),
            ("Ordered", None, Reading::OrderedClasses),
            ("1", Some(vec![1]), Reading::Auto),
            ("0 3-4 values", Some(vec![0, 3, 4]), Reading::Values),
            ("grade classes", Some(vec![2, 3, 4]), Reading::Classes),
            ("grade:0", Some(vec![2]), Reading::Auto),
            ("LOW < 1 < very high", Some(vec![4, 3, 2]), Reading::OrderedClasses),
        ] {
            assert_eq!(parse(selector, &outputs).unwrap(), (columns, reading), "{selector}");
        }
        assert!(parse("5", &outputs).unwrap_err().to_string().contains("grade (columns 2-4"));
    }
}
