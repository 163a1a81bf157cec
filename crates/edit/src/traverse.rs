//! Moving along a factor: a row H with the codes z becomes H + S(z′) − S(z).

use derive_setters::Setters;
use levelset_core::batch::{check_finite, check_shape, check_width, map_chunks};
use levelset_core::stats::quantile;
use levelset_core::{
    Context, Error, Event, Matrix, Representation, Result, Sampler, Samples, Seed, Setting,
    TrainedModel, View,
};
use levelset_graph::Index;
use ndarray::{Axis, s};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::codes::{Code, Codes};
use crate::erase::finite;
use crate::frame::Spectrum;
use crate::probe::{Probe, by_factor};
use crate::surface::Surface;
use crate::{KnownFactors, numbered, shuffled};

const CHUNK_ROWS: usize = 256;
/// Of so many rows with the nearest factors, the one that is most like the edit is taken.
const CANDIDATES: usize = 10;
/// An edit that lands among this share of the rows at either end is not judged, since a network reads those poorly.
const ENDS: f64 = 0.05;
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

/// A map of a representation that changes one factor, for any rows. It needs no factors of those.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "Parts", into = "Parts")]
pub struct Traversal(Parts);

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Parts {
    names: Vec<String>,
    codes: Codes,
    /// The factor's column, and how far it moves.
    column: usize,
    by: f64,
    reader: Probe,
    surface: Surface,
}

impl From<Traversal> for Parts {
    fn from(traversal: Traversal) -> Self {
        traversal.0
    }
}

impl TryFrom<Parts> for Traversal {
    type Error = &'static str;

    fn try_from(parts: Parts) -> Result<Self, Self::Error> {
        let (columns, codes) = (parts.names.len(), parts.codes.width());
        let is_sound =
            parts.codes.0.get(parts.column).is_some_and(|code| !matches!(code, Code::Classes(_)))
                && parts.codes.0.iter().all(|code| code.width() > 0)
                && parts.reader.is_sound(columns, codes)
                && parts.surface.is_sound(codes, columns);
        is_sound
            .then_some(Self(parts))
            .ok_or("the parts of the fitted model do not match; fit it again")
    }
}

impl Traversal {
    fn places(&self) -> Vec<usize> {
        self.0.codes.places(&[self.0.column])
    }

    /// The codes `z` after the move.
    fn moved(&self, z: View) -> Matrix {
        let (mut moved, by) = (z.to_owned(), self.0.by);
        for mut row in moved.rows_mut() {
            match self.places()[..] {
                [x, y] => {
                    (row[x], row[y]) = (
                        row[x] * by.cos() - row[y] * by.sin(),
                        row[x] * by.sin() + row[y] * by.cos(),
                    )
                }
                ref line => row[line[0]] += by,
            }
        }
        moved
    }

    fn read(&self, rows: View, cx: &Context) -> Result<Matrix> {
        let mut z = self.0.reader.read(rows, cx)?;
        self.0.codes.tidy(&mut z);
        Ok(z)
    }

    fn edit(&self, rows: View, from: View, to: Matrix, cx: &Context) -> Result<Matrix> {
        Ok(self.0.surface.rise(from, [(to, 1.0)].into_iter(), cx)? + rows)
    }

    /// Calls its outputs by these `names` in place of `x0`, `x1` and so on.
    ///
    /// # Panics
    /// If their number is not that of its columns.
    #[must_use]
    pub fn with_names(self, names: Vec<String>) -> Self {
        assert_eq!(names.len(), self.0.names.len(), "one name for each column");
        Self(Parts { names, ..self.0 })
    }

    /// The same map, moving so far.
    #[must_use]
    pub fn with_by(self, by: f64) -> Self {
        Self(Parts { by, ..self.0 })
    }
}

impl TrainedModel for Traversal {
    fn input_dim(&self) -> usize {
        self.0.names.len()
    }

    fn output_dim(&self) -> usize {
        self.0.names.len()
    }

    fn eval(&self, x: View, cx: &Context) -> Result<Matrix> {
        check_width(x, self.input_dim())?;
        check_finite("the data", x)?;
        finite(map_chunks(x, CHUNK_ROWS, x.ncols(), "mapping rows", cx, |_, rows| {
            let z = self.read(rows, cx)?;
            self.edit(rows, z.view(), self.moved(z.view()), cx)
        })?)
    }
}

impl Representation for Traversal {
    fn names(&self) -> &[String] {
        &self.0.names
    }
}

/// It gives the row `on` the value that the factor has in the row `near`. The residual is how far the
/// other factors are then read to have moved, in standard deviations.
impl Sampler for Traversal {
    fn sample(&self, on: View, near: View, cx: &Context) -> Result<Samples> {
        check_width(on, self.input_dim())?;
        check_shape("the rows to be near", near.dim(), on.dim())?;
        [on, near].into_iter().try_for_each(|rows| check_finite("the data", rows))?;
        let (from, wanted, own) = (self.read(on, cx)?, self.read(near, cx)?, self.places());
        let mut to = from.clone();
        own.iter().for_each(|&place| to.column_mut(place).assign(&wanted.column(place)));
        let points = finite(self.edit(on, from.view(), to, cx)?)?;
        let mut moves = self.read(points.view(), cx)? - from;
        own.iter().for_each(|&place| moves.column_mut(place).fill(0.0));
        Ok(Samples::new(points, moves.pow2().sum_axis(Axis(1)).sqrt()))
    }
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
        let fitted = sample.slice(s![..trained, ..]);
        let varying = Spectrum::of(fitted, cx)?.varying(fitted);
        let surface = Surface::fit(
            &codes,
            own_z.slice(s![..trained, ..]),
            varying.view(),
            self.seed.split(1),
            cx,
        )?;
        let (reader, r2) =
            Probe::fit(sample.view(), own_z.view(), trained, self.seed.split(2), cx)?;
        let readable = by_factor(&codes, &r2)[column];
        let model = Traversal(Parts {
            names: numbered(rows.ncols()),
            codes,
            column,
            by: self.by,
            reader,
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
