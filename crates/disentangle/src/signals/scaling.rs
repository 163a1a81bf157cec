//! Putting an output on a common scale, whatever its units and tails.

use levelset_core::Vector;
use levelset_core::stats::{correlation, mean_and_deviation};
use levelset_models::writing::Value;
use ndarray::ArrayView1;
use serde::{Deserialize, Serialize};

use super::classes::range;
use crate::quantiles::QuantileMap;

/// Below this correlation with its own normal scores, a few values dominate a column's variance.
/// A uniform column has 0.98, an exponential one 0.90, and a lognormal one 0.76.
const LEAST_NORMALITY: f64 = 0.88;

/// No code for a missing value is smaller in size.
pub(super) const LEAST_CODE: f64 = 99.0;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Scaling {
    Linear { mean: f64, deviation: f64 },
    NormalScores(QuantileMap),
}

impl Scaling {
    /// Leaves values as they are.
    pub(super) const NONE: Self = Self::Linear { mean: 0.0, deviation: 1.0 };

    /// `None` if the values are constant, to the precision of a model's arithmetic.
    pub(crate) fn of(values: ArrayView1<f64>) -> Option<Self> {
        let (mean, deviation) = mean_and_deviation(values);
        if deviation <= 1e-13 * mean.abs() {
            return None;
        }
        let map = QuantileMap::to_normal(values);
        let scores: Vector = values.mapv(|value| map.at(value).0);
        Some(if correlation(values, scores.view()) < LEAST_NORMALITY {
            Self::NormalScores(map)
        } else {
            Self::Linear { mean, deviation }
        })
    }

    pub(super) fn written<'a>(&self, value: Value<'a>) -> Value<'a> {
        match self {
            Self::Linear { mean, deviation } => (value - *mean) / *deviation,
            Self::NormalScores(map) => map.written(value),
        }
    }

    /// Whether single precision would keep under five digits of how the values differ.
    pub(crate) fn needs_doubles(&self) -> bool {
        let blur = match self {
            Self::Linear { mean, deviation } => mean.abs() / deviation,
            Self::NormalScores(map) => map.steepest_by_ratio(),
        };
        blur > 100.0
    }

    /// The scaled value and its slope.
    pub(crate) fn at(&self, value: f64) -> (f64, f64) {
        match self {
            Self::Linear { mean, deviation } => ((value - mean) / deviation, 1.0 / deviation),
            Self::NormalScores(map) => map.at(value),
        }
    }
}

/// Values such as −999 that would stand for a missing prediction, here or in new rows: all nines,
/// and further from the other values than those spread.
pub(super) fn missing_value_codes(values: ArrayView1<f64>) -> Vec<f64> {
    let all_nines = (2..10).map(|digits| 10_f64.powi(digits) - 1.0);
    let mut codes: Vec<f64> = all_nines.flat_map(|code| [-code, code]).collect();
    let (least, most) = range(
        values.iter().copied().filter(|value| value.abs() < LEAST_CODE || !codes.contains(value)),
    );
    codes.retain(|&code| most > least && (least - code).max(code - most) > most - least);
    codes
}
