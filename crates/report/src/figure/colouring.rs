//! A value for each point, and the colours that show it.

use std::cmp::Reverse;
use std::collections::HashMap;

use serde::Serialize;

use super::packed::{Packed, ends};
use super::palette::{CYCLIC, DISTINCT, GREY, RISING, SHAPES, colour};

/// The share of the numbers at each end that the colour bar does not stretch to, and the numbers that decide it.
const TAIL: f64 = 0.02;
const RANKED: usize = 5000;

/// A column of a [`Cloud`](crate::Cloud), by which its points can be coloured.
#[derive(Debug, Clone)]
pub struct Colouring {
    /// Its name in the menu.
    pub name: String,
    /// One value per point.
    pub values: ColourValues,
    /// What the legend says beside each of the [groups](ColourValues::Groups), if anything.
    pub remarks: Vec<String>,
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
    /// Each point's group, which has the [colour](crate::Look::Colour) of that index, and the groups' names. A
    /// group without a name is grey.
    Groups(Vec<u32>, Vec<String>),
}

/// A colouring as the page holds it.
#[derive(Serialize)]
pub(super) struct Column {
    pub(super) name: String,
    values: Packed,
    /// The names of the groups, if the values count them.
    labels: Option<Vec<String>>,
    remarks: Vec<String>,
    is_angle: bool,
    palette: &'static [&'static str],
    /// The ends of the colour bar.
    bar: [f64; 2],
    #[serde(skip)]
    pub(super) numbers: Vec<f64>,
}

impl Colouring {
    /// A colouring without remarks.
    pub fn new(name: impl Into<String>, values: ColourValues) -> Self {
        Self { name: name.into(), values, remarks: Vec::new() }
    }

    /// A colouring by numbers.
    pub fn numbers(name: impl Into<String>, values: impl IntoIterator<Item = f64>) -> Self {
        Self::new(name, ColourValues::Numbers(values.into_iter().collect()))
    }

    /// A colouring by groups: `labels` count among their `names`.
    pub fn groups(name: &str, labels: impl IntoIterator<Item = u32>, names: &[String]) -> Self {
        Self::new(name, ColourValues::Groups(labels.into_iter().collect(), names.to_vec()))
    }

    /// The same for these `points` alone.
    #[must_use]
    pub fn select(&self, points: &[usize]) -> Self {
        fn of<T: Clone>(all: &[T], points: &[usize]) -> Vec<T> {
            points.iter().map(|&point| all[point].clone()).collect()
        }
        let values = match &self.values {
            ColourValues::Numbers(all) => ColourValues::Numbers(of(all, points)),
            ColourValues::Angles(all) => ColourValues::Angles(of(all, points)),
            ColourValues::Text(all) => ColourValues::Text(of(all, points)),
            ColourValues::Groups(all, names) => {
                ColourValues::Groups(of(all, points), names.clone())
            }
        };
        Self { name: self.name.clone(), values, remarks: self.remarks.clone() }
    }

    pub(super) fn column(&self) -> Column {
        let (numbers, labels) = match &self.values {
            ColourValues::Numbers(values) => (values.clone(), None),
            ColourValues::Angles(values) => {
                let wrapped = |angle: &f64| (angle.to_degrees() + 180.0).rem_euclid(360.0) - 180.0;
                (values.iter().map(wrapped).collect(), None)
            }
            ColourValues::Text(cells) => {
                let (codes, names) = categories(cells);
                (codes, Some(names))
            }
            ColourValues::Groups(labels, names) => {
                let code = |&label: &u32| (label as usize).min(names.len()) as f64;
                (labels.iter().map(code).collect(), Some(names.clone()))
            }
        };
        let is_angle = matches!(self.values, ColourValues::Angles(_));
        let (palette, bar): (&[&str], _) = match labels {
            Some(_) => (&DISTINCT, [0.0; 2]),
            None if is_angle => (&CYCLIC, [-180.0, 180.0]),
            None => (&RISING, bar(&numbers)),
        };
        let (name, values) = (self.name.clone(), Packed::of(&numbers));
        Column {
            name,
            values,
            labels,
            remarks: self.remarks.clone(),
            is_angle,
            palette,
            bar,
            numbers,
        }
    }
}

fn bar(values: &[f64]) -> [f64; 2] {
    let sample = values.iter().copied().step_by(values.len() / RANKED + 1);
    let mut sorted = Vec::from_iter(sample.filter(|value| value.is_finite()));
    sorted.sort_unstable_by(f64::total_cmp);
    let tail = (TAIL * sorted.len() as f64) as usize;
    let robust = sorted.get(tail).map(|&low| [low, sorted[sorted.len() - 1 - tail]]);
    robust.filter(|[low, high]| low < high).unwrap_or_else(|| ends(values))
}

/// Each cell's code, and the categories: in order or, if they outnumber the marks, the most frequent first.
fn categories(cells: &[String]) -> (Vec<f64>, Vec<String>) {
    let mut counts = HashMap::<&str, usize>::new();
    for cell in cells.iter().filter(|cell| !cell.is_empty()) {
        *counts.entry(cell).or_default() += 1;
    }
    let mut names = Vec::from_iter(counts.keys().copied());
    let are_many = names.len() > DISTINCT.len() * SHAPES.len();
    // Cluster 2 has the same colour on every page, and comes before cluster 10.
    names.sort_by_cached_key(|&name| {
        (Reverse(are_many.then(|| counts[name])), name.parse::<i64>().ok(), name)
    });
    let code_of: HashMap<&str, usize> = names.iter().copied().zip(0..).collect();
    let code = |cell: &String| code_of.get(cell.as_str()).copied().unwrap_or(names.len()) as f64;
    (cells.iter().map(code).collect(), names.iter().map(|&name| name.to_owned()).collect())
}

impl Column {
    /// About its bytes on the page.
    pub(super) fn size(&self) -> usize {
        self.values.size() + self.labels.iter().flatten().map(|own| own.len() + 4).sum::<usize>()
    }

    /// The colour of the palette that is nearest to a point's.
    pub(super) fn rough_colour(&self, point: usize) -> &'static str {
        let (value, [low, high]) = (self.numbers[point], self.bar);
        match &self.labels {
            Some(labels) if (value as usize) < labels.len() => colour(value as usize),
            None if value.is_finite() => {
                let share = ((value - low) / (high - low)).clamp(0.0, 1.0);
                self.palette[(share * (self.palette.len() - 1) as f64).round() as usize]
            }
            _ => GREY,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_outlier_does_not_stretch_the_bar() {
        let values = (0..1000).map(f64::from).chain([1e30, f64::NAN]);
        let column = Colouring::numbers("", values).column();
        assert_eq!((column.bar, column.rough_colour(1001)), ([20.0, 980.0], GREY));
    }

    #[test]
    fn few_categories_go_in_order_many_by_frequency_and_angles_wrap() {
        let (codes, names) = categories(&["10", "", "2", "10"].map(str::to_owned));
        assert_eq!((codes, names), (vec![1.0, 2.0, 0.0, 1.0], vec!["2".into(), "10".into()]));
        let many = Vec::from_iter((0..50).chain([7]).map(|label| label.to_string()));
        assert_eq!(categories(&many).1[0], "7");
        let values = ColourValues::Angles(vec![1.5 * std::f64::consts::PI]);
        assert_eq!(Colouring::new("", values).column().numbers, [-90.0]);
    }
}
