//! A value per point, packed into two bytes, and the colours that show it.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Serialize, Serializer};

/// The code of a point without a value.
pub(super) const MISSING: u16 = u16::MAX;
/// A number's code is `STEPS` times the knot below it, plus its steps towards the next knot.
pub(super) const STEPS: usize = 255;
const KNOTS: usize = 257;
/// The share of the numbers at each end that the colour bar does not stretch to.
const TAIL: f64 = 0.02;
const LABEL_CHARS: usize = 60;

pub(super) const GREY: &str = "#c3c9d1";
pub(super) const DISTINCT: [&str; 20] = [
    "#1f63b5", "#e8790c", "#2ca02c", "#d62728", "#9467bd", "#8c564b", "#d957b0", "#17a2b2",
    "#a3a41c", "#222b55", "#7db4ea", "#f5b971", "#86d17c", "#f0908d", "#c2a5de", "#0b5d46",
    "#7a1040", "#6fdcd0", "#e3cd20", "#6b6f76",
];
/// Viridis.
const RISING: [&str; 11] = [
    "#440154", "#482475", "#414487", "#355f8d", "#2a788e", "#21918c", "#22a884", "#44bf70",
    "#7ad151", "#bddf26", "#fde725",
];
const CYCLIC: [&str; 9] = [
    "#d1435b", "#e07b28", "#c4ad1c", "#5fae45", "#12a594", "#2589d0", "#5b5bd6", "#a846b9",
    "#d1435b",
];

/// The colour of the group or line with this index.
pub(crate) fn colour(index: usize) -> &'static str {
    DISTINCT[index % DISTINCT.len()]
}

/// One way to colour the points of a [`Cloud`](crate::Cloud).
#[derive(Debug, Clone)]
pub struct Colouring {
    /// Its name in the menu.
    pub name: String,
    /// One value per point.
    pub values: ColourValues,
}

/// The values of a [`Colouring`].
#[derive(Debug, Clone)]
pub enum ColourValues {
    /// On a colour bar. NaN and infinities are grey.
    Numbers(Vec<f64>),
    /// Radians, on a cyclic bar that is marked in degrees.
    Angles(Vec<f64>),
    /// Categories. An empty one is grey.
    Text(Vec<String>),
}

#[derive(Serialize, Default)]
pub(super) struct Packed {
    pub name: String,
    kind: &'static str,
    palette: &'static [&'static str],
    #[serde(serialize_with = "base64")]
    pub codes: Vec<u16>,
    /// The categories in order or, if they outnumber the colours, the most frequent first.
    labels: Vec<String>,
    /// Quantiles of the distinct numbers, so that outliers cost the rest no precision.
    knots: Vec<f64>,
    low: f64,
    high: f64,
}

fn base64<S: Serializer>(codes: &[u16], serializer: S) -> Result<S::Ok, S::Error> {
    let bytes: Vec<u8> = codes.iter().flat_map(|code| code.to_le_bytes()).collect();
    serializer.serialize_str(&BASE64_STANDARD.encode(bytes))
}

impl Colouring {
    pub(super) fn pack(&self) -> Packed {
        let packed = match &self.values {
            ColourValues::Numbers(values) => numbers(values),
            ColourValues::Angles(values) => {
                let wrapped = |angle: &f64| (angle.to_degrees() + 180.0).rem_euclid(360.0) - 180.0;
                let degrees: Vec<f64> = values.iter().map(wrapped).collect();
                Packed {
                    kind: "angles",
                    palette: &CYCLIC,
                    low: -180.0,
                    high: 180.0,
                    ..numbers(&degrees)
                }
            }
            ColourValues::Text(values) => categories(values),
        };
        Packed { name: self.name.clone(), ..packed }
    }
}

fn numbers(values: &[f64]) -> Packed {
    let mut sorted: Vec<f64> = values.iter().copied().filter(|value| value.is_finite()).collect();
    sorted.sort_by(f64::total_cmp);
    let ends = |tail: usize| Some((*sorted.get(tail)?, sorted[sorted.len() - 1 - tail]));
    let robust = ends((TAIL * sorted.len() as f64) as usize).filter(|(low, high)| low < high);
    let (low, high) = robust.or(ends(0)).unwrap_or_default();
    sorted.dedup();
    let count = sorted.len().min(KNOTS);
    let knots: Vec<f64> =
        (0..count).map(|k| sorted[k * (sorted.len() - 1) / (count - 1).max(1)]).collect();
    let code = |&value: &f64| {
        if !value.is_finite() {
            return MISSING;
        }
        let below = knots.partition_point(|&knot| knot <= value) - 1;
        if value == knots[below] {
            return (below * STEPS) as u16;
        }
        // The code of a knot is kept for its exact value.
        let share = (value - knots[below]) / (knots[below + 1] - knots[below]);
        (below * STEPS + ((share * STEPS as f64).round() as usize).clamp(1, STEPS - 1)) as u16
    };
    let codes = values.iter().map(code).collect();
    Packed { kind: "numbers", palette: &RISING, codes, knots, low, high, ..Packed::default() }
}

fn categories(values: &[String]) -> Packed {
    let mut counts = BTreeMap::<&str, usize>::new();
    for value in values.iter().filter(|value| !value.is_empty()) {
        *counts.entry(value).or_default() += 1;
    }
    let mut names: Vec<&str> = counts.keys().copied().collect();
    if names.len() > DISTINCT.len() {
        names.sort_by_key(|name| Reverse(counts[name]));
    } else {
        // Cluster 2 has the same colour on every page, and comes before cluster 10.
        names.sort_by_key(|name| name.parse::<i64>().ok());
    }
    let code_of: BTreeMap<&str, u16> = names.iter().copied().zip(0..MISSING).collect();
    let codes = values.iter().map(|value| code_of.get(value.as_str()).copied().unwrap_or(MISSING));
    let label = |name: &&str| match name.char_indices().nth(LABEL_CHARS) {
        Some((end, _)) => format!("{}…", &name[..end]),
        None => (*name).to_owned(),
    };
    let labels = names.iter().map(label).collect();
    Packed { kind: "text", palette: &DISTINCT, codes: codes.collect(), labels, ..Packed::default() }
}

impl Packed {
    /// The colour of the palette that is nearest to a point's.
    pub(super) fn rough_colour(&self, point: usize) -> &'static str {
        let code = usize::from(self.codes[point]);
        if code == usize::from(MISSING) {
            return GREY;
        }
        let Some(knot) = self.knots.get(code / STEPS) else {
            return self.palette[code % self.palette.len()];
        };
        let share = ((knot - self.low) / (self.high - self.low)).clamp(0.0, 1.0);
        self.palette[(share * (self.palette.len() - 1) as f64).round() as usize]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_outlier_costs_neither_precision_nor_range() {
        let mut values: Vec<f64> = (0..10_000).map(f64::from).collect();
        values.extend([1e30, f64::NAN]);
        let Packed { codes, knots, low, high, .. } = numbers(&values);
        assert_eq!((low, high, codes[10_001]), (200.0, 9800.0, MISSING));
        assert_eq!(knots[usize::from(codes[10_000]) / STEPS], 1e30);
        for (value, &code) in values.iter().zip(&codes).take(9900) {
            let (knot, steps) = (usize::from(code) / STEPS, usize::from(code) % STEPS);
            let decoded =
                knots[knot] + (knots[knot + 1] - knots[knot]) * steps as f64 / STEPS as f64;
            // Knots are 40 apart at most, so half a step is below 0.08.
            assert!((decoded - value).abs() < 0.08, "{value} became {decoded}");
        }
    }

    #[test]
    fn few_categories_go_in_order_many_by_frequency_and_angles_wrap() {
        let packed = categories(&["10", "", "2", "10"].map(str::to_owned));
        assert_eq!(packed.codes, [1, MISSING, 0, 1]);
        assert_eq!(packed.labels, ["2", "10"]);
        let many = Vec::from_iter((0..30).chain([7]).map(|label| label.to_string()));
        assert_eq!(categories(&many).labels[0], "7");
        let values = ColourValues::Angles(vec![1.5 * std::f64::consts::PI]);
        assert_eq!(Colouring { name: String::new(), values }.pack().knots, [-90.0]);
    }
}
