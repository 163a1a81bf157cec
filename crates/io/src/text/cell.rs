//! What one cell holds.

use std::borrow::Cow;

use crate::formula_guard;

/// The spellings of a missing value in pandas, R, spreadsheets, databases and statistics packages.
const MISSING: [&str; 21] = [
    "", "NA", "na", "N/A", "n/a", "#N/A", "#NA", "<NA>", "null", "NULL", "Null", "None", "?", ".",
    "-", "#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!",
];

/// Below this, floating point holds every whole number.
pub const EXACT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Cell {
    /// A number, which may be infinite.
    Number(f64),
    /// A number with a decimal comma.
    CommaNumber(f64),
    Missing,
    Word,
}

impl Cell {
    #[inline]
    pub fn parse(text: &str) -> Self {
        match text.parse::<f64>() {
            Ok(value) if value.is_nan() => Self::Missing,
            Ok(value) => Self::Number(value),
            Err(_) => Self::parse_other(text),
        }
    }

    fn parse_other(text: &str) -> Self {
        if let Some((whole, fraction)) = text.split_once(',') {
            if !fraction.starts_with(|c: char| c.is_ascii_digit()) {
                return Self::Word;
            }
            let with_point = [&whole.replace('−', "-"), ".", fraction].concat();
            return with_point.parse().map_or(Self::Word, Self::CommaNumber);
        }
        match text {
            "True" | "TRUE" | "true" => Self::Number(1.0),
            "False" | "FALSE" | "false" => Self::Number(0.0),
            _ if MISSING.contains(&text) => Self::Missing,
            _ if text.starts_with('−') => Self::parse(&text.replace('−', "-")),
            _ => Self::Word,
        }
    }

    pub fn value(self) -> Option<f64> {
        match self {
            Self::Number(value) | Self::CommaNumber(value) => Some(value),
            Self::Missing | Self::Word => None,
        }
    }

    pub fn is_fraction(self) -> bool {
        self.value().is_some_and(|value| value.fract() != 0.0)
    }
}

/// Whether `text` is empty, or one of the spellings of a missing value, such as `NA`.
pub fn is_missing(text: &str) -> bool {
    Cell::parse(text) == Cell::Missing
}

/// The name of a node or a cluster. A whole number that passed through floating point, such as `1.0`
/// or `1e+05`, gets its plain digits back; codes such as `007`, `3E2` and `1.10` stay as they are.
/// A no-break space is a space.
pub fn canonical_name(text: &str) -> Cow<'_, str> {
    if text.contains('\u{a0}') {
        return canonical_name(&text.replace('\u{a0}', " ")).into_owned().into();
    }
    let text = formula_guard::remove(text);
    let is_float = text.contains(['.', '+']) || (text.contains(',') && !is_grouped(&text));
    match is_float.then(|| Cell::parse(&text).value()).flatten() {
        Some(value) if value.fract() == 0.0 && value.abs() < EXACT => {
            (value as i64).to_string().into()
        }
        _ => text,
    }
}

/// Whether `text` is a whole number in groups of three digits, such as `12,345`.
pub fn is_grouped(text: &str) -> bool {
    let mut groups = text.trim_start_matches(['-', '+', '−']).split(is_group_mark);
    let digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
    let first = groups.next().unwrap_or_default();
    (1..=3).contains(&first.len())
        && digits(first)
        && !first.starts_with('0')
        && groups.all(|group| group.len() == 3 && digits(group))
}

fn is_group_mark(c: char) -> bool {
    matches!(c, ',' | '.' | '\'' | '’') || c.is_whitespace()
}

/// Whether a word is a quantity dressed for display, such as `1,234.5`, `12%`, `$3` or `5 kg`.
pub fn is_formatted_number(text: &str) -> bool {
    let without_unit = text
        .rsplit_once(char::is_whitespace)
        .filter(|(_, unit)| unit.chars().count() <= 4 && !unit.contains(char::is_numeric))
        .map_or(text, |(number, _)| number);
    let bare =
        without_unit.trim_matches(|c: char| "$€£¥₹%°<>()-−".contains(c) || c.is_whitespace());
    let grouped_with_decimals = bare.rfind(['.', ',']).is_some_and(|at| {
        let (whole, decimals) = bare.split_at(at);
        is_grouped(whole) && !whole.contains(&decimals[..1]) && decimals[1..].parse::<u64>().is_ok()
    });
    Cell::parse(bare).value().is_some() || is_grouped(bare) || grouped_with_decimals
}

/// How many cells of a column are of each kind.
#[derive(Debug, Clone, Copy, Default)]
pub struct Tally {
    pub numbers: usize,
    fractions: usize,
    formatted: usize,
    pub words: usize,
}

impl Tally {
    pub fn add(&mut self, text: &str) {
        match Cell::parse(text) {
            Cell::Missing => {}
            Cell::Word if is_formatted_number(text) => self.formatted += 1,
            Cell::Word => self.words += 1,
            number => {
                self.numbers += 1;
                self.fractions += usize::from(number.is_fraction());
            }
        }
    }

    pub fn is_text(self) -> bool {
        self.words > self.numbers + self.formatted
    }

    pub fn is_numeric(self) -> bool {
        self.numbers + self.formatted > 0 && !self.is_text()
    }

    pub fn has_fractions(self) -> bool {
        self.fractions > 0
    }
}
