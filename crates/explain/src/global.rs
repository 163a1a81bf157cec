//! How well a set of functions predicts the data. Gradients cannot see that two distant rows share
//! their values; this can.

use std::collections::{HashMap, HashSet};
use std::f64::consts::TAU;
use std::sync::{Arc, Mutex};

use levelset_core::stats::ranks;
use levelset_core::{Context, Error, Matrix, Result, Seed, Vector, View};
use levelset_graph::Index;
use ndarray::{Axis, s};
use rayon::prelude::*;

use crate::Dictionary;
use crate::dictionary::checked_values;
use crate::scene::Scene;
use crate::spread::capped_mean;
use crate::target::Target;

/// The rows that predict, those of them that are predicted, and the neighbours that are averaged.
const SAMPLE: usize = 4000;
const QUERIES: usize = 1000;
const NEIGHBORS: usize = 5;

pub(crate) struct GlobalFit<'a> {
    dictionary: &'a dyn Dictionary,
    data: View<'a>,
    rows: Vec<usize>,
    /// So many of the first are predicted by the others alone. If none are, the first predict each other too.
    held_out: usize,
    /// What is predicted, at those rows.
    wanted: Matrix,
    /// The variance of the rows that are predicted.
    variance: f64,
    /// The share of it that no functions could be shown to predict.
    pub(crate) floor: f64,
    /// The plain variance. A miss of this size always counts in full.
    least_cap: f64,
    axes: Mutex<HashMap<usize, Arc<Matrix>>>,
    errors: Mutex<HashMap<Vec<usize>, f64>>,
    cx: Context,
}

/// No lock is held while `make` runs, since it may itself wait for other threads.
fn remembered<K: std::hash::Hash + Eq, V: Clone>(
    memory: &Mutex<HashMap<K, V>>,
    key: K,
    make: impl FnOnce(&K) -> Result<V>,
) -> Result<V> {
    let known = memory.lock().expect("no holder panics").get(&key).cloned();
    let value = known.map_or_else(|| make(&key), Ok)?;
    memory.lock().expect("no holder panics").insert(key, value.clone());
    Ok(value)
}

/// Any functions predict a row from its own copy, so copies go, unless too few points would be left.
fn unequal(scene: &Scene, points: Vec<usize>) -> Vec<usize> {
    let (mut seen, mut kept) = (HashSet::new(), points.clone());
    kept.retain(|&point| seen.insert(scene.points.row(point).mapv(f64::to_bits)));
    if kept.len() > NEIGHBORS { kept } else { points }
}

/// Puts first those of the `points` that are to be predicted, and gives their count. They lie in every fifth stretch of
/// time, and the stretches on either side, which would remember them, are dropped.
fn hold_out(points: &mut Vec<usize>, memory: usize, rows: usize) -> usize {
    let stretch = (2 * memory).min(rows.div_ceil(20));
    let within = |phases: &[usize]| {
        Vec::from_iter(
            points.iter().copied().filter(|point| phases.contains(&(point / stretch % 5))),
        )
    };
    let (mut predicted, mut others) = (within(&[3]), within(&[0, 1]));
    // Near-copies among the neighbours would not average out their noise.
    let mut moments = HashSet::new();
    others.retain(|point| moments.insert(point / stretch.div_ceil(4)));
    if predicted.is_empty() || others.len() <= NEIGHBORS {
        return 0;
    }
    predicted.truncate(QUERIES);
    *points = [&predicted[..], &others[..others.len().min(SAMPLE)]].concat();
    predicted.len()
}

impl<'a> GlobalFit<'a> {
    pub(crate) fn new(
        scene: &Scene<'a>,
        dictionary: &'a dyn Dictionary,
        given: Option<&Target>,
        (noise, memory): (f64, Option<usize>),
        seed: Seed,
        cx: &Context,
    ) -> Result<Self> {
        let drawn = if memory.is_some() { 5 * SAMPLE / 2 } else { SAMPLE };
        let mut points = unequal(scene, seed.random().distinct(scene.len(), drawn));
        let held_out = memory.map_or(0, |memory| hold_out(&mut points, memory, scene.len()));
        let rows = scene.rows_of(&points);
        let wanted = match given {
            Some(target) => target.coordinates.select(Axis(0), &rows),
            None => scene.points.select(Axis(0), &points),
        };
        let wanted = (&wanted - &wanted.row(0)).as_standard_layout().into_owned();
        let centred = &wanted - wanted.sum_axis(Axis(0)) / rows.len() as f64;
        let least_cap = centred.pow2().sum() / rows.len() as f64;
        let squares = centred
            .outer_iter()
            .take(if held_out > 0 { held_out } else { QUERIES })
            .map(|row| row.dot(&row));
        let variance = capped_mean(squares, least_cap);
        if !variance.is_normal() {
            return Err(Error::input(format!(
                "the {} has the variance {variance}; it must vary, and be of ordinary size",
                if given.is_some() { "embedding" } else { "data" }
            )));
        }
        let (axes, errors) = Default::default();
        let (data, cx) = (scene.data, cx.silent());
        let fit = Self {
            dictionary,
            data,
            rows,
            held_out,
            wanted,
            variance,
            least_cap,
            floor: 0.0,
            axes,
            errors,
            cx,
        };
        // Even the true neighbours leave an error, since they are some way off.
        let floor = fit.error_from(fit.wanted.view())?.max(noise / variance).min(1.0);
        Ok(Self { floor, ..fit })
    }

    /// A function's ranks, which no monotone change alters. An angle goes on a circle, halfway between its rank and its value.
    fn axes(&self, j: usize) -> Result<Arc<Matrix>> {
        remembered(&self.axes, j, |&j| {
            let values = checked_values(self.dictionary, self.data, &self.rows, &[j], &self.cx)?;
            let period = self.dictionary.functions()[j].period;
            let values =
                values.column(0).mapv(|value| period.map_or(value, |p| value.rem_euclid(p)));
            let shares = ranks(values.view()) / self.rows.len() as f64;
            Ok(Arc::new(match period {
                Some(period) => {
                    // Ranks alone would close the gaps between wells.
                    let shares = (shares + values / period) / 2.0;
                    ndarray::stack![Axis(1), (&shares * TAU).cos(), (&shares * TAU).sin()] / TAU
                }
                None => shares.insert_axis(Axis(1)),
            }))
        })
    }

    fn error_from(&self, coordinates: View) -> Result<f64> {
        let count = if self.held_out > 0 { self.held_out } else { QUERIES.min(self.rows.len()) };
        let (queries, known) =
            (coordinates.slice(s![..count, ..]), coordinates.slice(s![self.held_out.., ..]));
        let lists = Index::new(known.into(), &self.cx)?.nearest(
            known.into(),
            queries,
            NEIGHBORS + 1,
            &self.cx,
        )?;
        let mut miss = Vector::zeros(self.wanted.ncols());
        let squares = (0..lists.len()).map(|i| {
            miss.assign(&self.wanted.row(i));
            for other in lists
                .entries(i)
                .map(|entry| self.held_out + entry.0)
                .filter(|&other| other != i)
                .take(NEIGHBORS)
            {
                miss.scaled_add(-1.0 / NEIGHBORS as f64, &self.wanted.row(other));
            }
            miss.dot(&miss)
        });
        // A mean of k neighbours adds 1/k of the variance that they leave.
        let mean = capped_mean(squares, self.least_cap) / (1.0 + 1.0 / NEIGHBORS as f64);
        Ok((mean / self.variance).min(1.0))
    }

    /// The share of the variance that the functions of `set` leave.
    pub(crate) fn error(&self, set: &[usize]) -> Result<f64> {
        let mut set = set.to_vec();
        set.sort_unstable();
        remembered(&self.errors, set, |set| {
            let axes: Vec<Arc<Matrix>> =
                set.iter().map(|&j| self.axes(j)).collect::<Result<_>>()?;
            let views: Vec<View> = axes.iter().map(|axes| axes.view()).collect();
            let joined = ndarray::concatenate(Axis(1), &views);
            joined.map_or(Ok(1.0), |joined| self.error_from(joined.as_standard_layout().view()))
        })
    }

    /// The error of `base` with each of `extras` that it lacks.
    pub(crate) fn extended(&self, base: &[usize], extras: &[usize]) -> Result<Vec<(usize, f64)>> {
        let extras = extras.par_iter().filter(|j| !base.contains(j));
        let errors = extras.map(|&j| Ok((j, self.error(&[base, &[j]].concat())?)));
        errors.collect::<Vec<_>>().into_iter().collect()
    }

    /// The one of `sets` with the least error, and that error.
    pub(crate) fn best(&self, sets: Vec<Vec<usize>>) -> Result<(Vec<usize>, f64)> {
        let errors: Vec<Result<f64>> = sets.par_iter().map(|set| self.error(set)).collect();
        let errors: Vec<f64> = errors.into_iter().collect::<Result<_>>()?;
        let best = sets.into_iter().zip(errors).min_by(|a, b| a.1.total_cmp(&b.1));
        Ok(best.unwrap_or((Vec::new(), 1.0)))
    }

    /// Whether `error` is near the floor. With little noise, even a small excess shows a fold.
    pub(crate) fn predicts(&self, error: f64) -> bool {
        error <= (0.005 + 4.0 * self.floor).min(0.05 + 1.5 * self.floor)
    }
}

pub(crate) fn without(set: &[usize], j: usize) -> Vec<usize> {
    set.iter().copied().filter(|&k| k != j).collect()
}
