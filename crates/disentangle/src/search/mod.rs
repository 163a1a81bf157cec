//! Reading the dependency table off the outputs: its unknown cells, its wrong ones, or all of it.
//!
//! A [free fit](crate::latent) gives the outputs' Jacobian, whose [still sets](stillness) propose columns.
//! Whole tables are then [fitted and scored](trial), and the best is [improved](descent) and set against
//! its [rivals].

mod candidates;
mod descent;
mod prior;
mod rivals;
mod stillness;
mod trial;

use std::ops::Range;

use levelset_core::stats::{Standardization, correlation, ranks};
use levelset_core::{Context, Event, Matrix, Result, Seed, Vector, View};
use ndarray::{ArrayView1, Axis, concatenate};

use crate::audit::SAME_TASK;
use crate::design::Design;
use crate::latent::{Fit, Places, Sample};
use crate::table::{Cells, FactorSet};
use candidates::Candidates;
use descent::Descent;
pub(crate) use prior::Table;
use prior::{Output, Prior};
pub(crate) use rivals::Rival;
use stillness::Jacobians;
use trial::Bench;

/// Rows that are searched on: so many for each dimension, within these limits.
const ROWS: (usize, Range<usize>) = (128, 640..1280);
/// An output is noise when the free fit leaves more than this share of it.
const NOISE: f64 = 0.8;

/// What the outputs say of the table. Its rows are the design's measurements.
#[derive(Clone)]
pub(crate) struct Finding {
    pub(crate) table: Table,
    /// For each measurement, the unknown cells that the outputs do not decide.
    pub(crate) undecided: Vec<FactorSet>,
    pub(crate) rivals: Vec<Rival>,
    /// How much worse the table fits than no table at all, in claims.
    pub(crate) excess: f64,
    /// By how many claims it beats every table that keeps the given cells.
    pub(crate) gain: f64,
}

/// The outputs of one design, ready to be searched.
pub(crate) struct Search<'a> {
    design: &'a Design,
    outputs: Vec<Output>,
    /// The places of the sample's rows among those of the fit.
    rows: Vec<usize>,
    sample: Sample,
    /// For each factor, the number of its held variables. It moves if that is 0.
    held: Vec<usize>,
    free: Fit,
}

impl<'a> Search<'a> {
    /// `y` are the signals. A factor with `held` coordinates stays there. A design without factors starts
    /// with one variable.
    pub(crate) fn new(
        design: &'a Design,
        y: View,
        held: &[Option<View>],
        seed: Seed,
        cx: &Context,
    ) -> Result<Self> {
        cx.step(Event::new("laying a surface through the outputs", 0, 1))?;
        let (mut outputs, informed) = (Vec::<Output>::new(), design.informed());
        for &index in &informed {
            let measurement = &design.measurements[index];
            let first = outputs.last().map_or(0, |output| output.signals.end);
            let mut others =
                design.measurements.iter().filter(|other| !std::ptr::eq(*other, measurement));
            outputs.push(Output {
                measurement: index,
                signals: first..first + measurement.signals.len(),
                rank: measurement.rank(),
                given: measurement.cells,
                keeps_ones: measurement.tasks.len() > 1
                    || others.any(|other| other.tasks == measurement.tasks),
            });
        }
        let moving =
            design.dimensions.iter().zip(held).filter(|(_, held)| held.is_none()).map(|own| own.0);
        let moving = if design.factors.is_empty() { 1 } else { moving.sum() };
        let count =
            (ROWS.0 * design.dimensions.iter().sum::<usize>()).clamp(ROWS.1.start, ROWS.1.end);
        let rows = seed.random().distinct(y.nrows(), count);
        let by_rows = |values: Matrix| values.t().as_standard_layout().into_owned();
        let parts = Vec::from_iter(held.iter().flatten().copied());
        let fixed = concatenate(Axis(1), &parts).unwrap_or_else(|_| Matrix::zeros((y.nrows(), 0)));
        let fixed = fixed.select(Axis(0), &rows);
        let sample = Sample {
            y: by_rows(y.select(Axis(0), &rows).select(Axis(1), &design.signals_of(&informed))),
            held: by_rows(Standardization::of(fixed.view()).apply(fixed.view())),
            seed,
        };
        let free = sample.free_fit(moving, cx)?;
        let held = held.iter().map(|held| held.map_or(0, |held| held.ncols())).collect();
        Ok(Self { design, outputs, rows, sample, held, free })
    }

    /// The number of variables that the outputs show, beyond those that are held.
    pub(crate) fn dimension(&self) -> usize {
        self.free.places.z.nrows()
    }

    /// How many more variables the outputs show than the search has.
    pub(crate) fn missing(&self, cx: &Context) -> Result<usize> {
        Ok(self.sample.widened(self.free.clone(), cx)?.places.z.nrows() - self.dimension())
    }

    /// The search with as many variables as the outputs show.
    pub(crate) fn widened(self, cx: &Context) -> Result<Self> {
        Ok(Self { free: self.sample.widened(self.free, cx)?, ..self })
    }

    /// Each output that measures the same thing as an earlier one, with that one. Without names, such a
    /// pair would pass for the two models of a factor.
    fn twins(&self) -> Vec<(usize, usize)> {
        let single =
            self.outputs.iter().enumerate().filter(|(_, output)| output.signals.len() == 1);
        let fitted = |signal: usize| {
            ranks(
                (&self.sample.y.row(signal)
                    - &ArrayView1::from(&self.free.accounts[signal].residuals))
                    .view(),
            )
        };
        let fitted = Vec::from_iter(single.map(|(i, output)| (i, fitted(output.signals.start))));
        let first_like = |at: usize| {
            let (twin, own) = &fitted[at];
            let is_like = |(_, other): &&(usize, Vector)| {
                correlation(own.view(), other.view()).powi(2) > SAME_TASK
            };
            fitted[..at].iter().find(is_like).map(|(first, _)| (*twin, *first))
        };
        (0..fitted.len()).filter_map(first_like).collect()
    }

    /// The best table. With `holds` it keeps every given cell. A `start` is a table with its factors' coordinates.
    pub(crate) fn run(
        &self,
        holds: bool,
        start: Option<(&Design, &[Option<View>])>,
        cx: &Context,
    ) -> Result<Finding> {
        let has_names = !self.design.factors.is_empty();
        let dimensions =
            if has_names { self.design.dimensions.clone() } else { vec![1; self.dimension()] };
        let (all, mut outputs) = (FactorSet::first(dimensions.len()), self.outputs.clone());
        let is_noise = |output: &Output| {
            output.signals.clone().all(|signal| self.free.accounts[signal].noise > NOISE)
        };
        for output in &mut outputs {
            if !has_names {
                output.given = Cells::known(all).forgetting(all);
            }
            if is_noise(output) {
                (output.rank, output.keeps_ones) = (0, true);
            }
        }
        let is_users = has_names && !self.design.is_learned;
        let twins = if is_users { Vec::new() } else { self.twins() };
        twins.iter().for_each(|&(twin, _)| outputs[twin].rank = 0);
        let prior = Prior { outputs, dimensions, holds, has_names, is_users };
        let moving: FactorSet =
            all.iter().filter(|&j| self.held.get(j).is_none_or(|&count| count == 0)).collect();
        let bench =
            Bench::new(&prior, &self.sample, self.variables(&prior, moving), &self.free, cx)?;
        let signals = prior.outputs.iter().map(|output| output.signals.clone()).collect();
        let (is_flat, seed) = (self.sample.is_flat(self.dimension()), self.sample.seed);
        let jacobians = Jacobians::of(&self.free, &bench.noise, signals, is_flat, seed);
        let candidates = Candidates::explore(&prior, jacobians, moving, seed, cx)?;

        let table_of = |design: &Design| -> Table {
            prior
                .outputs
                .iter()
                .map(|output| design.measurements[output.measurement].factors())
                .collect()
        };
        let base = prior.outputs.iter().map(|output| output.given.possible()).collect();
        let mut first = Vec::from_iter(
            candidates
                .tables(&base, if has_names { 1 } else { 4 })
                .into_iter()
                .map(|table| (table, None)),
        );
        if let Some((design, factors)) = start {
            let table = table_of(design);
            let known: Option<Vec<View>> = moving.iter().map(|j| factors[j]).collect();
            let z = known.and_then(|known| concatenate(Axis(1), &known).ok());
            let z = z.filter(|z| z.ncols() == self.dimension());
            first.push((table, z.map(|z| Places::at(z.select(Axis(0), &self.rows).view()))));
        }
        let mut descent =
            Descent { bench: &bench, candidates, free: &self.free, trials: Vec::new() };
        descent.fit(first, cx)?;
        descent.descend(cx)?;
        let best = if has_names { descent.trials[0].clone() } else { descent.with_blocks(cx)? };
        let (table, rivals, undecided) = rivals::weigh(&bench, &best, &descent.trials, moving, cx)?;
        let kept = descent
            .trials
            .iter()
            .find(|trial| prior.changes(&trial.table).iter().all(|row| row.is_empty()));
        let gain = kept.map_or(0.0, |kept| kept.score - best.score);

        // Noise keeps its cells, and a copy takes its unknown ones from the original.
        let given = |index: usize| {
            if has_names {
                self.design.measurements[index].cells
            } else {
                Cells::known(all).forgetting(all)
            }
        };
        let spread = |searched: &[FactorSet], otherwise: fn(Cells) -> FactorSet| {
            let mut rows = Vec::from_iter(
                (0..self.design.measurements.len()).map(|index| otherwise(given(index))),
            );
            let searched = prior.outputs.iter().zip(searched).filter(|(output, _)| output.rank > 0);
            searched.for_each(|(output, &row)| rows[output.measurement] = row);
            for &(twin, first) in &twins {
                rows[prior.outputs[twin].measurement] = rows[prior.outputs[first].measurement];
            }
            for (index, measurement) in self.design.measurements.iter().enumerate() {
                let Some(original) = measurement.copy_of else { continue };
                rows[index] = (rows[index] - given(index).unknown())
                    | (rows[original] & given(index).unknown());
            }
            rows
        };
        let rivals = rivals
            .into_iter()
            .map(|rival| Rival { table: spread(&rival.table, Cells::possible), ..rival });
        Ok(Finding {
            table: spread(&table, Cells::possible),
            undecided: spread(&undecided, Cells::unknown),
            rivals: rivals.collect(),
            excess: best.excess,
            gain,
        })
    }

    /// Each factor's variables: those that move come first.
    fn variables(&self, prior: &Prior, moving: FactorSet) -> Vec<Range<usize>> {
        let mut next = [self.dimension(), 0];
        let range = |j: usize| {
            let count = if moving.contains(j) { prior.dimensions[j] } else { self.held[j] };
            let next = &mut next[usize::from(moving.contains(j))];
            *next += count;
            *next - count..*next
        };
        (0..prior.factors()).map(range).collect()
    }
}
