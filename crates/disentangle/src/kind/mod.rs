//! What a factor's values are, and all that follows from that alone.
//!
//! A fitted factor has one value per row, or a block several. Regressions and checks see it as
//! *coordinates* instead: columns with a variance near 1, in which close values lie close together.

mod units;

use std::f64::consts::TAU;

use levelset_core::{Context, Error, Matrix, Result, Vector, View};
use ndarray::{Axis, concatenate};

use crate::Kind;
use crate::joint::Spread;
use crate::quantiles::ranked;
pub(crate) use units::Units;
use units::{angle_candidates, line_candidates, wrapped};

/// The space that a factor's values lie in.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum FactorKind {
    /// Numbers in an order, known up to a monotone change of scale.
    Line,
    /// Places on a circle, given from 0 to `period`.
    Angle { period: f64 },
    /// Classes, numbered from 0. The user may declare them without their `count`.
    Classes { count: Option<usize> },
    /// Points in so many dimensions, known up to a change of coordinates.
    Block { dimension: usize },
}

/// Width and scaling.
impl FactorKind {
    /// An angle as it is fitted.
    pub(crate) const RADIANS: Self = Self::Angle { period: TAU };

    /// An angle of this `period`. An error calls the period `name`.
    pub(crate) fn angle(period: f64, name: &str) -> Result<Self> {
        if period > 0.0 && period.is_finite() {
            Ok(Self::Angle { period })
        } else {
            Err(Error::parameter(name, period, "above 0"))
        }
    }

    pub(crate) fn period(self) -> Option<f64> {
        match self {
            Self::Angle { period } => Some(period),
            _ => None,
        }
    }

    pub(crate) fn public(self) -> Kind {
        match self {
            Self::Line => Kind::Line,
            Self::Angle { .. } => Kind::Angle,
            Self::Classes { .. } => Kind::Classes,
            Self::Block { .. } => Kind::Block,
        }
    }

    /// The number of columns that the user is given, which is also what it takes up of a rank.
    pub(crate) fn columns(self) -> usize {
        if let Self::Block { dimension } = self { dimension } else { 1 }
    }

    /// The number of its coordinates.
    pub(crate) const fn width(self) -> usize {
        match self {
            Self::Line | Self::Classes { count: None } => 1,
            Self::Angle { .. } => 2,
            Self::Classes { count: Some(count) } => count - 1,
            Self::Block { dimension } => dimension,
        }
    }

    /// The coordinates of fitted `values`: for an angle, its cosine and sine. Classes lie at the corners of a
    /// regular simplex.
    pub(crate) fn coordinates(self, values: Matrix, spread: Spread) -> Matrix {
        match (self, spread) {
            (Self::Line, Spread::Normal) => ranked(values),
            (Self::Line | Self::Block { .. }, _) => values,
            (Self::Angle { .. }, _) => concatenate![Axis(1), values.cos(), values.sin()],
            (Self::Classes { .. }, _) => {
                // Helmert's contrasts: each sets one class against all before it.
                let scale = (self.width() + 1) as f64;
                let corners =
                    Matrix::from_shape_fn((values.nrows(), self.width()), |(row, axis)| {
                        let (class, before) = (values[[row, 0]], (axis + 1) as f64);
                        let side =
                            if class == before { before } else { -f64::from(class < before) };
                        side * (scale / (before * (before + 1.0))).sqrt()
                    });
                &corners - &(corners.sum_axis(Axis(0)) / corners.nrows() as f64)
            }
        }
    }

    /// Where each row of the coordinates `t` lies along the factor: for an angle, from −π to π.
    pub(crate) fn places(self, t: View) -> Vector {
        match self {
            Self::Angle { .. } => t.map_axis(Axis(1), |point| point[1].atan2(point[0])),
            _ => t.column(0).to_owned(),
        }
    }

    /// A `difference` of two values, taken the shortest way.
    pub(crate) fn shortest(self, difference: f64) -> f64 {
        match self {
            Self::Angle { period } => wrapped(difference, period),
            _ => difference,
        }
    }
}

/// Which checks apply.
impl FactorKind {
    /// Whether its values run from lowest to highest, so that ties and rank correlations have a meaning.
    pub(crate) fn has_ranks(self) -> bool {
        self == Self::Line
    }

    /// Whether a path along it returns to its start, so that it can also bend where its ends meet.
    pub(crate) fn is_closed(self) -> bool {
        self.period().is_some()
    }

    /// Whether its values lie along one path. Otherwise each of its directions is checked by itself.
    pub(crate) fn is_path(self) -> bool {
        self.has_ranks() || self.is_closed()
    }
}

/// Units and calibration.
impl FactorKind {
    /// The units of a factor that was fitted as this kind, where the user `declared` others for it.
    pub(crate) fn units_as(self, declared: Self) -> Option<Units> {
        match (self, declared) {
            (Self::Angle { .. }, Self::Angle { period }) => Some(Units::of_period(period)),
            _ => None,
        }
    }

    /// The fitted value behind a `value` that is not calibrated: for an angle, in radians.
    pub(crate) fn as_fitted(self, value: f64) -> f64 {
        match self {
            Self::Angle { period } => value * (TAU / period),
            _ => value,
        }
    }

    /// The kind of this factor's labels, whose `period` may be another than its own.
    pub(crate) fn of_labels(self, period: Option<f64>) -> Result<Self> {
        match (self, period) {
            (Self::Angle { .. }, Some(period)) => Self::angle(period, "period"),
            _ => Ok(self),
        }
    }

    /// Monotone maps through the pairs (fitted value, label), each with what its choice costs in parameters.
    pub(crate) fn calibrations(
        self,
        pairs: &[(f64, f64)],
        cx: &Context,
    ) -> Result<Vec<(Units, usize)>> {
        match self {
            Self::Angle { period } => angle_candidates(pairs, period, cx),
            _ => line_candidates(pairs, cx),
        }
    }

    /// The mean of `values`: for an angle, the direction of the mean of their points on the circle.
    pub(crate) fn mean(self, values: &Vector) -> f64 {
        match self {
            Self::Angle { period } => {
                let angles = values * (TAU / period);
                angles.sin().sum().atan2(angles.cos().sum()) / TAU * period
            }
            _ => values.sum() / values.len() as f64,
        }
    }
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    #[test]
    fn coordinates_have_the_kinds_width_and_give_the_places_back() {
        let values = array![-3.0, -0.5, 0.25, 2.0];
        for kind in [FactorKind::Line, FactorKind::RADIANS] {
            let t = kind.coordinates(values.clone().insert_axis(Axis(1)), Spread::Natural);
            assert_eq!(t.dim(), (4, kind.width()));
            // Rounding in a sine, a cosine and an arc tangent.
            assert!((kind.places(t.view()) - &values).abs().sum() < 1e-14, "{kind:?}");
        }
    }

    #[test]
    fn all_classes_are_equally_far_apart() {
        let kind = FactorKind::Classes { count: Some(4) };
        let t = kind.coordinates(array![[0.0], [1.0], [2.0], [3.0]], Spread::Natural);
        for (a, b) in [(0, 1), (0, 3), (1, 2), (2, 3)] {
            assert!(((&t.row(a) - &t.row(b)).pow2().sum() - 8.0).abs() < 1e-12);
        }
    }

    #[test]
    fn hours_are_averaged_and_subtracted_across_midnight() {
        let hours = FactorKind::Angle { period: 24.0 };
        assert!((hours.mean(&array![23.0, 3.0]) - 1.0).abs() < 1e-12);
        assert_eq!(hours.shortest(1.0 - 23.0), 2.0);
        assert_eq!(FactorKind::Line.shortest(1.0 - 23.0), -22.0);
    }
}
