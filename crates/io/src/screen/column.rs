//! Whether one column of numbers measures anything.

use std::collections::HashSet;
use std::ops::Range;

use ndarray::ArrayView1;

use crate::TextColumn;
use crate::names::is_identifier;
use crate::precision::Real;

/// Fewer numbers fall into a pattern by chance.
pub(super) const LEAST_ROWS: usize = 20;
/// Whole numbers under these names stand for people, even if they repeat.
const SUBJECTS: [&str; 5] = ["subject", "subj", "patient", "participant", "seqn"];
const DATES: [&str; 3] = ["date", "datetime", "timestamp"];
const TIMES: [&str; 7] = ["time", "t", "day", "step", "frame", "epoch", "ts"];
/// The years 1995 to 2096, in seconds since 1970.
const UNIX_SECONDS: Range<f64> = 8e8..4e9;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Measurement,
    Counter,
    /// With what it may be instead.
    Unsure(&'static str),
}

impl Role {
    /// Every test stops at the first value that rules it out, so a measurement costs a few reads.
    pub(super) fn of<T: Real>(name: &str, column: ArrayView1<T>) -> Self {
        let values = || column.iter().map(|&value| value.into()).filter(|v: &f64| !v.is_nan());
        let steps = || values().zip(values().skip(1)).map(|(from, to)| to - from);
        let lower = name.to_lowercase();
        let has_word = |words: &[&str]| {
            lower.split(|c: char| !c.is_alphabetic()).any(|own| words.contains(&own))
        };
        let is_whole = || values().all(|value| value.fract() == 0.0);
        let names_rows = is_identifier(name) || SUBJECTS.contains(&lower.as_str());
        if names_rows && is_whole() {
            return Self::Counter;
        }
        if values().nth(LEAST_ROWS - 1).is_none() {
            return Self::Measurement;
        }
        let mut seen = HashSet::new();
        let are_different_and_whole =
            values().all(|value| value.fract() == 0.0 && seen.insert((value + 0.0).to_bits()));
        if are_different_and_whole && has_constant_step(values().collect()) {
            return Self::Counter;
        }
        let rises = || steps().all(|step| step >= 0.0) && steps().any(|step| step > 0.0);
        let is_unix_time = || {
            let in_unit = |unit: &f64| values().all(|value| UNIX_SECONDS.contains(&(value / unit)));
            [1.0, 1e3, 1e6, 1e9].iter().any(in_unit)
        };
        let signs_of_time = [has_word(&TIMES), rises(), is_unix_time()];
        if has_word(&DATES) || signs_of_time.iter().filter(|&&sign| sign).count() >= 2 {
            Self::Unsure("may be a time stamp")
        } else if are_different_and_whole && rises() {
            Self::Unsure("holds rising whole numbers, and may only number the rows")
        } else {
            Self::Measurement
        }
    }
}

fn has_constant_step(mut values: Vec<f64>) -> bool {
    values.sort_unstable_by(f64::total_cmp);
    values.windows(2).all(|pair| pair[1] - pair[0] == values[1] - values[0])
}

/// The name of an identifier `row` that may be the partner of a feature such as `col`.
pub(super) fn misread_coordinate<'a>(
    identifiers: &'a [TextColumn],
    features: &'a [String],
) -> Option<&'a String> {
    let is_any =
        |name: &str, names: &[&str]| names.iter().any(|own| own.eq_ignore_ascii_case(name));
    let numbered =
        identifiers.iter().filter(|own| own.cells.iter().all(|c| c.parse::<f64>().is_ok()));
    let row = numbered.map(|own| &own.name).chain(features).find(|name| is_any(name, &["row"]))?;
    features.iter().any(|name| is_any(name, &["col", "column"])).then_some(row)
}
