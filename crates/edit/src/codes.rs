//! Factors as the regressions see them: a line in standard units, an angle as a point on a circle, and
//! classes as marks.

use std::f64::consts::{SQRT_2, TAU};
use std::ops::Range;

use levelset_core::stats::{is_rounding, mean_and_deviation};
use levelset_core::{Error, Matrix, Result, View};
use ndarray::{ArrayView1, s};
use serde::{Deserialize, Serialize};

use crate::KnownFactors;

/// The most classes that are recognised, and that may be declared.
const MOST_CLASSES: (usize, usize) = (12, 40);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Code {
    Line {
        mean: f64,
        deviation: f64,
    },
    Angle {
        period: f64,
    },
    /// Their values, ascending.
    Classes(Vec<f64>),
}

impl Code {
    pub(crate) fn width(&self) -> usize {
        match self {
            Self::Line { .. } => 1,
            Self::Angle { .. } => 2,
            Self::Classes(values) => values.len(),
        }
    }
}

/// One code for each column of some factors.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Codes(pub(crate) Vec<Code>);

/// The distinct `values`, ascending, unless there are more than `most`.
fn levels(values: ArrayView1<f64>, most: usize) -> Option<Vec<f64>> {
    let mut levels: Vec<f64> = Vec::new();
    for &value in values {
        if let Err(place) = levels.binary_search_by(|level| level.total_cmp(&(value + 0.0))) {
            levels.insert(place, value + 0.0);
        }
        if levels.len() > most {
            return None;
        }
    }
    Some(levels)
}

impl Codes {
    /// The columns that are `kept_as_lines` are classes only if they were declared to be.
    pub(crate) fn of(factors: &KnownFactors, kept_as_lines: &[usize]) -> Result<Self> {
        let code = |(column, name): (usize, &String)| {
            let values = factors.values.column(column);
            let is_named = |declared: &String| {
                factors.columns_of(declared).is_ok_and(|own| own.contains(&column))
            };
            let (mean, deviation) = mean_and_deviation(values);
            if is_rounding(mean, deviation, values.iter().copied()) {
                return Err(Error::input(format!(
                    "{name} has the same value in every row; leave it out"
                )));
            }
            if let Some((_, &period)) = factors.periods.iter().find(|(name, _)| is_named(name)) {
                return Ok(Code::Angle { period });
            }
            if factors.classes.iter().any(is_named) {
                let most = MOST_CLASSES.1;
                let too_many = || {
                    Error::input(format!(
                        "{name} has more than {most} values, so it cannot be classes"
                    ))
                };
                return levels(values, most).map(Code::Classes).ok_or_else(too_many);
            }
            let counts_up =
                |levels: &Vec<f64>| levels.iter().zip(0..).all(|(&level, k)| level == f64::from(k));
            let classes = levels(values, MOST_CLASSES.0)
                .filter(counts_up)
                .filter(|_| !kept_as_lines.contains(&column));
            Ok(classes.map_or(Code::Line { mean, deviation }, Code::Classes))
        };
        factors.names.iter().enumerate().map(code).collect::<Result<_>>().map(Self)
    }

    pub(crate) fn width(&self) -> usize {
        self.0.iter().map(Code::width).sum()
    }

    /// Each code, with its places.
    pub(crate) fn each(&self) -> impl Iterator<Item = (&Code, Range<usize>)> {
        self.0.iter().scan(0, |next, code| {
            *next += code.width();
            Some((code, *next - code.width()..*next))
        })
    }

    /// The places of the codes of these `columns`.
    pub(crate) fn places(&self, columns: &[usize]) -> Vec<usize> {
        let own = self.each().enumerate().filter(|(column, _)| columns.contains(column));
        own.flat_map(|(_, (_, places))| places).collect()
    }

    pub(crate) fn apply(&self, values: View) -> Matrix {
        let mut z = Matrix::zeros((values.nrows(), self.width()));
        for ((code, places), column) in self.each().zip(values.columns()) {
            for (mut own, &value) in z.slice_mut(s![.., places]).rows_mut().into_iter().zip(column)
            {
                match code {
                    Code::Line { mean, deviation } => own[0] = (value - mean) / deviation,
                    Code::Angle { period } => {
                        let (sin, cos) = (TAU * value / period).sin_cos();
                        (own[0], own[1]) = (SQRT_2 * cos, SQRT_2 * sin);
                    }
                    Code::Classes(levels) => {
                        own.iter_mut()
                            .zip(levels)
                            .for_each(|(mark, &level)| *mark = f64::from(level == value));
                    }
                }
            }
        }
        z
    }

    /// The codes `z` with the line of this `column` moved `by` so many standard deviations, or its angle by so many radians.
    pub(crate) fn moved(&self, z: View, column: usize, by: f64) -> Matrix {
        let (mut moved, places, (sin, cos)) = (z.to_owned(), self.places(&[column]), by.sin_cos());
        for mut row in moved.rows_mut() {
            match places[..] {
                [x, y] => {
                    (row[x], row[y]) = (row[x] * cos - row[y] * sin, row[x] * sin + row[y] * cos)
                }
                _ => row[places[0]] += by,
            }
        }
        moved
    }

    /// Makes codes of what a regression has read: one class, or a point on the circle. Their errors
    /// could otherwise carry another factor along.
    pub(crate) fn tidy(&self, z: &mut Matrix) {
        for (code, places) in self.each() {
            for mut own in z.slice_mut(s![.., places]).rows_mut() {
                match code {
                    Code::Line { .. } => {}
                    Code::Angle { .. } => own *= SQRT_2 / own[0].hypot(own[1]).max(1e-12),
                    Code::Classes(_) => {
                        let class = greatest(own.view());
                        own.fill(0.0);
                        own[class] = 1.0;
                    }
                }
            }
        }
    }
}

/// The place of the greatest of `values`.
pub(crate) fn greatest(values: ArrayView1<f64>) -> usize {
    (1..values.len()).fold(0, |best, at| if values[at] > values[best] { at } else { best })
}
