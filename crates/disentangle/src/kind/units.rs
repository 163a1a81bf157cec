//! Maps from a fitted factor to the user's units, and those that can be fitted to labels.

use std::f64::consts::TAU;

use levelset_core::{Context, Matrix, Result, Vector, View};
use levelset_models::writing::Value;
use ndarray::{ArrayView1, Axis};
use serde::{Deserialize, Serialize};

use super::FactorKind;
use crate::quantiles::normal_cdf;

/// The factor's scores beyond which the bent shapes go on straight.
const REACH: f64 = 3.0;
/// The rate at which their slope grows or falls.
const BEND: f64 = 0.7;

/// A map from a recovered factor to the user's units.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Units {
    /// An intercept plus weights of one sign on the increasing [`shapes`].
    Line { intercept: f64, weights: [f64; 4] },
    /// The angle sign·θ + offset + a·cos θ + b·sin θ + c·cos 2θ + d·sin 2θ, scaled to the period.
    Circle { period: f64, sign: f64, offset: f64, bends: [f64; 4] },
    /// The number that stands for each class.
    Classes { values: Vec<f64> },
    /// A block's coordinates times the `weights`, plus the `intercepts`.
    Affine { weights: Matrix, intercepts: Vec<f64> },
}

/// What turns a normal score into a normal, a uniform, or a right- or left-skewed variable: values
/// and slopes.
fn shapes(g: f64) -> [(f64, f64); 4] {
    let inside = g.clamp(-REACH, REACH);
    let bent = |rate: f64| {
        let slope = (rate * inside).exp();
        (slope / rate + slope * (g - inside), slope)
    };
    let uniform = if g.is_nan() { g } else { normal_cdf(g) };
    [(g, 1.0), (uniform, (-0.5 * g * g).exp() / TAU.sqrt()), bent(BEND), bent(-BEND)]
}

fn harmonics(angle: f64) -> [(f64, f64); 4] {
    let ((sin, cos), (sin2, cos2)) = (angle.sin_cos(), (2.0 * angle).sin_cos());
    [(cos, -sin), (sin, cos), (cos2, -2.0 * sin2), (sin2, 2.0 * cos2)]
}

fn combine(start: (f64, f64), weights: &[f64; 4], terms: [(f64, f64); 4]) -> (f64, f64) {
    weights.iter().zip(terms).fold(start, |sum, (w, term)| (sum.0 + w * term.0, sum.1 + w * term.1))
}

/// `difference`, taken the short way around a circle.
pub(super) fn wrapped(difference: f64, period: f64) -> f64 {
    difference - period * (difference / period).round()
}

impl Units {
    /// Only rescales an angle from 2π to `period`.
    pub(super) fn of_period(period: f64) -> Self {
        Self::Circle { period, sign: 1.0, offset: 0.0, bends: [0.0; 4] }
    }

    /// Whether stored units can be those of a factor of this `kind`.
    pub(crate) fn suits(&self, kind: FactorKind) -> bool {
        match (self, kind) {
            (Self::Classes { values }, FactorKind::Classes { count }) => {
                Some(values.len()) == count
            }
            (Self::Affine { weights, intercepts }, FactorKind::Block { dimension }) => {
                weights.dim() == (dimension, dimension) && intercepts.len() == dimension
            }
            (Self::Line { .. } | Self::Circle { .. }, _) => kind.is_path(),
            _ => false,
        }
    }

    /// The value in the user's units, and its slope.
    pub(crate) fn at(&self, g: f64) -> (f64, f64) {
        match self {
            Self::Classes { values } => (
                values.get(g as usize).filter(|_| !g.is_nan()).map_or(f64::NAN, |&value| value),
                0.0,
            ),
            Self::Affine { .. } => unreachable!("a block has no single value"),
            Self::Line { intercept, weights } => combine((*intercept, 0.0), weights, shapes(g)),
            Self::Circle { period, sign, offset, bends } => {
                let (angle, slope) = combine((sign * g + offset, *sign), bends, harmonics(g));
                ((angle / TAU).rem_euclid(1.0) * period, slope / TAU * period)
            }
        }
    }

    /// A factor's `columns` in the user's units.
    pub(crate) fn apply(&self, columns: View) -> Matrix {
        match self {
            Self::Affine { weights, intercepts } => {
                columns.dot(weights) + ArrayView1::from(intercepts)
            }
            _ => columns.mapv(|value| self.at(value).0),
        }
    }

    /// [`apply`](Self::apply), in a graph.
    pub(crate) fn written<'a>(&self, g: Value<'a>) -> Value<'a> {
        let combined = |start: Value<'a>, weights: &[f64; 4], terms: [Value<'a>; 4]| {
            weights.iter().zip(terms).fold(start, |sum, (&weight, term)| sum + weight * term)
        };
        match self {
            Self::Classes { values } => g.or(0.0).look_up(values.iter().copied()) + 0.0 * g,
            Self::Affine { weights, intercepts } => {
                g.dot(weights.view()) + g.row(intercepts.iter().copied())
            }
            Self::Line { intercept, weights } => {
                let inside = g.max(-REACH).min(REACH);
                let bent = |rate: f64| (rate * inside).exp() * (1.0 / rate + (g - inside));
                combined(g.row([*intercept]), weights, [g, g.normal_cdf(), bent(BEND), bent(-BEND)])
            }
            Self::Circle { period, sign, offset, bends } => {
                let angle = combined(
                    *sign * g + *offset,
                    bends,
                    [g.cos(), g.sin(), (2.0 * g).cos(), (2.0 * g).sin()],
                );
                (angle / TAU).fraction() * *period
            }
        }
    }

    /// How far it puts the fitted value `g` from its `label`.
    pub(crate) fn miss(&self, (g, label): (f64, f64)) -> f64 {
        match *self {
            Self::Circle { period, .. } => wrapped(self.at(g).0 - label, period),
            _ => self.at(g).0 - label,
        }
    }
}

/// Least squares of `targets` on the `chosen` of four terms: the intercept and the weights.
fn least_squares(
    terms: &[[(f64, f64); 4]],
    chosen: &[usize],
    targets: &Vector,
    cx: &Context,
) -> Result<(f64, [f64; 4])> {
    let (n, mut weights) = (targets.len() as f64, [0.0; 4]);
    let mean = targets.sum() / n;
    if chosen.is_empty() {
        return Ok((mean, weights));
    }
    let design =
        Matrix::from_shape_fn((terms.len(), chosen.len()), |(row, c)| terms[row][chosen[c]].0);
    let means = design.sum_axis(Axis(0)) / n;
    let svd = cx.backend().svd((design - &means).view())?;
    let inverse =
        svd.values.mapv(|value| if value > 1e-10 * svd.values[0] { 1.0 / value } else { 0.0 });
    let solution = svd.v.dot(&(svd.u.t().dot(&(targets - mean)) * inverse));
    chosen.iter().zip(&solution).for_each(|(&term, &weight)| weights[term] = weight);
    Ok((mean - means.dot(&solution), weights))
}

/// One fit for each subset of the [`shapes`], if its weights have one sign.
pub(super) fn line_candidates(pairs: &[(f64, f64)], cx: &Context) -> Result<Vec<(Units, usize)>> {
    let terms: Vec<_> = pairs.iter().map(|pair| shapes(pair.0)).collect();
    let labels: Vector = pairs.iter().map(|pair| pair.1).collect();
    let mut candidates = Vec::new();
    for subset in 1..16_usize {
        let chosen: Vec<usize> = (0..4).filter(|term| subset >> term & 1 == 1).collect();
        let (intercept, weights) = least_squares(&terms, &chosen, &labels, cx)?;
        if weights.iter().all(|&w| w >= 0.0) || weights.iter().all(|&w| w <= 0.0) {
            // Any shape but the straight one has to earn its place.
            candidates.push((
                Units::Line { intercept, weights },
                chosen.len() + usize::from(subset != 1),
            ));
        }
    }
    Ok(candidates)
}

/// Turns in either sense with 0, 2 or 4 [`harmonics`], if they never turn back.
pub(super) fn angle_candidates(
    pairs: &[(f64, f64)],
    period: f64,
    cx: &Context,
) -> Result<Vec<(Units, usize)>> {
    let terms: Vec<_> = pairs.iter().map(|pair| harmonics(pair.0)).collect();
    let mut candidates = Vec::new();
    for sign in [1.0, -1.0] {
        let gaps: Vector = pairs.iter().map(|(g, label)| label / period * TAU - sign * g).collect();
        let centre = gaps.sin().sum().atan2(gaps.cos().sum());
        let gaps = gaps.mapv(|gap| wrapped(gap - centre, TAU));
        for count in [0, 2, 4] {
            let (shift, bends) = least_squares(&terms, &[0, 1, 2, 3][..count], &gaps, cx)?;
            let units = Units::Circle { period, sign, offset: centre + shift, bends };
            if (0..64).all(|i| sign * units.at(TAU * f64::from(i) / 64.0).1 > 0.0) {
                candidates.push((units, count));
            }
        }
    }
    Ok(candidates)
}
