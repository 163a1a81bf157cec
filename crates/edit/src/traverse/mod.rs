//! Moving along a factor.

mod map;
mod rest;

use derive_setters::Setters;
use levelset_core::stats::quantile;
use levelset_core::{Context, Error, Event, Matrix, Result, Seed, Setting, TrainedModel, View};
use levelset_graph::Index;
use ndarray::{Axis, concatenate, s};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::codes::{Code, Codes};
use crate::frame::Spectrum;
use crate::probe::{Probe, by_factor};
use crate::surface::Surface;
use crate::{KnownFactors, numbered, shuffled};
use map::Parts;
pub use map::Traversal;
use rest::Rest;

/// Of so many rows with the nearest factors, the one that is most like the edit is taken.
const CANDIDATES: usize = 10;
/// An edit that lands among this share of the rows at either end is not judged, since a network reads those poorly.
const ENDS: f64 = 0.05;
/// The length of a step depends on where it starts, so the factors are read more closely than a probe needs to.
const READER_STEPS: usize = 3600;
const FARTHEST: f64 = 10.0;

/// Fits a map that changes one factor in a representation: see [`fit`](Self::fit).
#[derive(Debug, Clone, Serialize, Deserialize, Setters)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
#[setters(prefix = "with_")]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct Traverser {
    /// The factor to change: a line, an angle, or one column of a block.
    #[setters(skip)]
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME"))]
    pub factor: String,
    /// How far, in the factor's standard deviations. An angle turns by so many radians.
    #[cfg_attr(feature = "cli", arg(long, default_value_t = Self::default().by, value_name = "SD", allow_negative_numbers = true))]
    pub by: f64,
    /// The seed of every random choice.
    #[cfg_attr(feature = "cli", arg(from_global))]
    pub seed: Seed,
}

impl Default for Traverser {
    fn default() -> Self {
        Self { factor: String::new(), by: 1.0, seed: Seed::default() }
    }
}

/// The evidence on a traversal. It comes from a network that reads the factors, on rows that neither it nor the map was
/// fitted to, and that stay within the factor's range.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TraversalFindings {
    /// The R² with which that network reads the factor. Where it is low, the rows do not hold the factor.
    pub readable: f64,
    /// The root mean square by which the factor's move misses, in standard deviations. There is none if no row stays in range.
    pub error: Option<f64>,
    /// The same for the other factor that moves most.
    pub drift: Option<f64>,
    /// The rows that are moved past the least or greatest value of the factor, so that their edit is a guess.
    pub beyond_range: Vec<usize>,
}

/// The edited rows, the map, and the evidence.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct TraverserFit {
    /// One row for each that was given, with the same columns.
    pub values: Matrix,
    /// For each row, a real one that has nearly the factors of its edit.
    pub nearest: Vec<usize>,
    /// The same map, for new rows.
    pub model: Traversal,
    /// How well the factor moved alone.
    pub findings: TraversalFindings,
}

/// For each of the `edits`, the one of the `rows` that is most like it among those whose codes `z` are nearest to the `wanted`.
fn nearest(rows: View, z: View, edits: View, wanted: View, cx: &Context) -> Result<Vec<usize>> {
    let found = Index::new(z.into(), cx)?.nearest(z.into(), wanted, CANDIDATES, cx)?;
    let best = |row: usize| {
        let (candidates, gaps) = found.row(row);
        // A candidate whose factors are much further off than the best one's would not show the move.
        let close = candidates.iter().zip(gaps).filter(|(_, gap)| **gap <= 1.5 * gaps[0]);
        let rated = close.map(|(&other, _)| {
            ((&rows.row(other as usize) - &edits.row(row)).pow2().sum(), other as usize)
        });
        rated.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(row, |(_, other)| other)
    };
    Ok((0..rows.nrows()).into_par_iter().map(best).collect())
}

impl Traverser {
    /// For the `factor` of this name.
    pub fn new(factor: impl Into<String>) -> Self {
        Self { factor: factor.into(), ..Self::default() }
    }

    /// Moves the factor in `rows`, which are any representation of the rows that the `factors` belong to.
    ///
    /// At most 12,000 random rows are used, of which up to a quarter are kept for the audit. All are mapped.
    ///
    /// # Errors
    /// If there is no such factor, it is classes or a whole block, a value is not finite, or there are fewer than 100 rows or
    /// more than 4,096 columns.
    pub fn fit(&self, rows: View, factors: &KnownFactors, cx: &Context) -> Result<TraverserFit> {
        if !(-FARTHEST..=FARTHEST).contains(&self.by) {
            return Err(Error::parameter(
                Setting::new("by"),
                self.by,
                format!("from -{FARTHEST} to {FARTHEST}"),
            ));
        }
        factors.check_beside(rows)?;
        let (name, columns) = (&self.factor, factors.columns_of(&self.factor)?);
        let codes = Codes::of(factors, &columns)?;
        let column = match columns[..] {
            [column] if !matches!(codes.0[column], Code::Classes(_)) => column,
            [_] => {
                return Err(Error::input(format!(
                    "{name} is classes, which have no direction to move in; choose another factor"
                )));
            }
            _ => {
                return Err(Error::input(format!(
                    "{name} is a block; choose one of its columns, such as {name}_0"
                )));
            }
        };
        let (z, (order, trained)) =
            (codes.apply(factors.values.view()), shuffled(rows.nrows(), self.seed));
        let (sample, own_z) = (rows.select(Axis(0), &order), z.select(Axis(0), &order));
        cx.step(Event::new("fitting", 0, 1))?;
        let (fitted, fitted_z) = (sample.slice(s![..trained, ..]), own_z.slice(s![..trained, ..]));
        let varying = Spectrum::of(fitted, cx)?.varying(fitted);
        let surface_on = |z: View| Surface::fit(&codes, z, varying.view(), self.seed.split(1), cx);
        let mut surface = surface_on(fitted_z)?;
        let rest = Rest::fit(fitted, varying.view(), fitted_z, &surface, cx)?;
        if let Some(rest) = &rest {
            surface =
                surface_on(concatenate![Axis(1), fitted_z, rest.of(fitted, fitted_z, cx)?].view())?;
        }
        let (reader, r2) = Probe::fit_for(
            READER_STEPS,
            sample.view(),
            own_z.view(),
            trained,
            self.seed.split(2),
            cx,
        )?;
        let readable = by_factor(&codes, &r2)[column];
        let model = Traversal(Parts {
            names: numbered(rows.ncols()),
            codes,
            column,
            by: self.by,
            reader,
            rest,
            surface,
        });

        let (values, wanted) = (model.eval(rows, cx)?, model.moved(z.view()));
        let is_within = |margin: f64| {
            let ends = match model.places()[..] {
                [line] => Some((
                    line,
                    [margin, 1.0 - margin]
                        .map(|level| quantile(z.column(line).iter().copied(), level)),
                )),
                _ => None,
            };
            let wanted = &wanted;
            move |row: &usize| {
                ends.is_none_or(|(line, [least, most])| {
                    (least..=most).contains(&wanted[[*row, line]])
                })
            }
        };
        let (is_in_range, is_clear_of_ends) = (is_within(0.0), is_within(ENDS));
        let beyond_range = Vec::from_iter((0..z.nrows()).filter(|row| !is_in_range(row)));
        let judged = Vec::from_iter(order[trained..].iter().copied().filter(is_clear_of_ends));
        let (mut error, mut drift) = (None, None);
        if !judged.is_empty() {
            let read = |rows: View| model.0.reader.read(rows.select(Axis(0), &judged).view(), cx);
            let misses =
                read(values.view())? - read(rows)? - (&wanted - &z).select(Axis(0), &judged);
            let mut misses =
                by_factor(&model.0.codes, &(misses.pow2().sum_axis(Axis(0)) / judged.len() as f64));
            error = Some(misses.remove(column).sqrt());
            drift = misses.into_iter().reduce(f64::max).map(f64::sqrt);
        }
        let nearest = nearest(rows, z.view(), values.view(), wanted.view(), cx)?;
        Ok(TraverserFit {
            values,
            nearest,
            model,
            findings: TraversalFindings { readable, error, drift, beyond_range },
        })
    }
}
