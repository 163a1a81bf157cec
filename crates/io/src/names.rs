//! Finding columns by name, and showing names in messages.

use std::collections::{HashMap, HashSet};

use levelset_core::{Error, Message, Result, Setting, find_name, message};

use crate::{ReadOptions, TextColumn};

/// The positions of the `wanted` columns among `width`, which go by number if they have no `names`.
pub(crate) fn select(
    names: Option<&[String]>,
    width: usize,
    wanted: &[String],
) -> Result<Vec<usize>> {
    let mut taken = HashSet::new();
    // Reversed, so that the first of two equal names counts.
    let exact: HashMap<&str, usize> = match names.filter(|_| !wanted.is_empty()) {
        Some(names) => names.iter().enumerate().rev().map(|(at, name)| (&**name, at)).collect(),
        None => HashMap::new(),
    };
    let position = |name: &String| {
        let name = name.trim();
        let column = match names {
            Some(names) => {
                exact.get(name).copied().or_else(|| find_name(names, name)).ok_or_else(|| {
                    format!("there is no column {}; the columns are {}", quote(name), list(names))
                })
            }
            None => name.parse().ok().filter(|&column| column < width).ok_or_else(|| {
                format!(
                    "there is no column {}; the columns have no names, so choose them by number, \
                     from 0 to {}",
                    quote(name),
                    width - 1
                )
            }),
        }
        .map_err(Error::input)?;
        if !taken.insert(column) {
            return Err(Error::input(format!("column {} is chosen twice", quote(name))));
        }
        Ok(column)
    };
    wanted.iter().map(position).collect()
}

/// The names of the two ends of an edge, in order of preference.
pub(crate) const SOURCES: [&str; 3] = ["source", "from", "src"];
pub(crate) const TARGETS: [&str; 3] = ["target", "to", "dst"];

/// The column with the first of the `wanted` names that any has, in any letter case.
pub(crate) fn find_any(names: &[String], wanted: &[&str]) -> Result<Option<usize>> {
    for wanted in wanted {
        let mut found = (0..names.len()).filter(|&c| names[c].eq_ignore_ascii_case(wanted));
        match (found.next(), found.next()) {
            (None, _) => {}
            (column, None) => return Ok(column),
            _ => return Err(Error::input(format!("two columns are called {wanted}; rename one"))),
        }
    }
    Ok(None)
}

/// Fails if one of the `features` shares its name with another column.
pub(crate) fn refuse_twins(names: &[String], features: HashSet<&str>) -> Result<()> {
    let mut seen = HashSet::new();
    match names.iter().find(|name| features.contains(name.as_str()) && !seen.insert(*name)) {
        Some(name) => {
            Err(Error::input(format!("two columns are called {}; rename one", quote(name))))
        }
        None => Ok(()),
    }
}

/// The second cure for a faulty column.
pub(crate) fn or_leave_out() -> Message {
    message![", or leave the column out with ", Setting::new("columns")].offered()
}

/// How the note starts that lists a table's identifiers.
#[doc(hidden)]
pub const SET_ASIDE: &str = "kept as identifiers, not features";

/// The note that lists the `identifiers`, or an error if they leave no `features`.
pub(crate) fn set_aside(
    identifiers: &[TextColumn],
    features: usize,
    options: &ReadOptions,
) -> Result<Option<String>> {
    let names = identifiers.iter().map(|column| column.name.as_str());
    let names = names.filter(|name| !options.is_categorical(name));
    let names: Vec<String> =
        names.map(|name| if name.is_empty() { "(unnamed)" } else { name }.to_owned()).collect();
    if features == 0 && !options.text_sufficient {
        return Err(Error::input(message![
            "it has no column of numbers, only text or identifiers: ",
            list(&names),
            message!["; if one is a feature, name it with ", Setting::new("columns")].offered()
        ]));
    }
    // Whoever chose the columns knows that the others are left out, and may not want them named in a report.
    let is_news = !names.is_empty() && options.columns.is_empty();
    Ok(is_news.then(|| format!("{SET_ASIDE}: {}", list(&names))))
}

/// A note on the first two of `names` that differ only in letter case or in their spaces.
pub(crate) fn look_alikes(names: &[String]) -> Option<String> {
    let (mut seen, mut folded) = (HashSet::new(), HashMap::new());
    let mut words = names.iter().filter(|name| name.parse::<i64>().is_err() && seen.insert(*name));
    words.find_map(|name| {
        let key: String = name.to_lowercase().split_whitespace().collect();
        let (other, name) = (quote(folded.insert(key, name)?), quote(name));
        Some(format!("kept {other} and {name} apart, though they differ only in case or spaces"))
    })
}

/// Whether whole numbers under this name label the rows and measure nothing.
pub(crate) fn is_identifier(name: &str) -> bool {
    const NAMES: [&str; 15] = [
        "id",
        "index",
        "idx",
        "row",
        "rowid",
        "rowindex",
        "rowname",
        "rownames",
        "rownum",
        "rownumber",
        "sampleid",
        "subjectid",
        "patientid",
        "recordid",
        "userid",
    ];
    let lower = name.to_lowercase();
    let separators = ['_', ' ', '.', '-'];
    let camel_case = ["Id", "ID"]
        .iter()
        .any(|end| name.strip_suffix(end).is_some_and(|stem| stem.ends_with(char::is_lowercase)));
    NAMES.contains(&lower.replace(separators, "").as_str())
        || lower.rsplit(separators).next() == Some("id")
        || camel_case
}

/// Whether this is no name, or what pandas or readr call a column that had none.
pub(crate) fn is_unnamed(name: &str) -> bool {
    name.is_empty() || name == "...1" || name.starts_with("Unnamed: 0")
}

/// Text from a file, short and free of control characters, for a message.
pub(crate) fn quote(text: &str) -> String {
    const SHOWN: usize = 60;
    let start = text.chars().take(SHOWN).map(|c| if c.is_control() { ' ' } else { c });
    let more = if text.chars().nth(SHOWN).is_some() { "…" } else { "" };
    format!("\"{}{more}\"", start.collect::<String>())
}

/// The first few of `names`, for a message.
pub(crate) fn list(names: &[String]) -> String {
    const SHOWN: usize = 20;
    let start = names.iter().take(SHOWN).map(|name| quote(name)).collect::<Vec<_>>().join(", ");
    match names.len().saturating_sub(SHOWN) {
        0 => start,
        more => format!("{start} and {more} more"),
    }
}

/// `names`, in which a repeat is numbered as scanpy does it: `TBCE`, `TBCE-1`.
pub(crate) fn made_unique(mut names: Vec<String>) -> Vec<String> {
    let mut taken: HashSet<String> = names.iter().cloned().collect();
    let mut repeats = HashMap::<String, usize>::new();
    for name in &mut names {
        let Some(count) = repeats.get_mut(name) else {
            repeats.insert(name.clone(), 0);
            continue;
        };
        *name = loop {
            *count += 1;
            let numbered = format!("{name}-{count}");
            if taken.insert(numbered.clone()) {
                break numbered;
            }
        };
    }
    names
}
