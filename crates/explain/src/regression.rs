//! Chooses the functions whose curves, added up, predict some coordinates. It needs no neighbourhoods, so it also
//! serves where the dimension is too high for those.

use std::f64::consts::{PI, TAU};
use std::ops::Range;

use levelset_core::stats::ranks;
use levelset_core::{Context, Event, Matrix, Result, Vector, View};
use ndarray::{ArrayView1, Axis, s};
use rayon::prelude::*;

use crate::Function;

/// The curves of one function.
const CURVES: usize = 4;
/// The stretches of rows that are held out in turn.
pub(crate) const FOLDS: usize = 5;
/// A function is worth having if it predicts this share of the variance.
const WORTHWHILE: f64 = 0.01;
/// A function that gives this share of one coordinate is that coordinate.
const SAME: f64 = 0.9;
/// It keeps the fit to curves that hardly vary among the fitted rows bounded.
const RIDGE: f64 = 1e-6;

pub(crate) struct Regression {
    /// Each function's curves, as rows, which are centred and orthonormal or else zero.
    curves: Matrix,
    /// What is predicted: centred, and with squares that sum to 1.
    wanted: Matrix,
}

pub(crate) struct Choice {
    /// Places among the functions, in the order of choice.
    pub(crate) set: Vec<usize>,
    /// For each, the folds that chose it too, and the fit that it added.
    pub(crate) folds: Vec<usize>,
    pub(crate) gains: Vec<f64>,
    /// The share of the variance that as many functions predict in stretches that took no part in their choice.
    pub(crate) held_out_fit: f64,
}

/// A step of the search: the function added, and the squares that are then left in the fitted and the held-out rows.
struct Step(usize, [f64; 2]);

/// Two harmonics of an angle. For another function, itself and three cosines of its rank.
fn curves(values: ArrayView1<f64>, function: &Function) -> [Vector; CURVES] {
    if let Some(period) = function.period {
        let turns = &values * (TAU * function.symmetry as f64 / period);
        return [turns.cos(), turns.sin(), (2.0 * &turns).cos(), (2.0 * &turns).sin()];
    }
    let turns = ranks(values) * (PI / values.len() as f64);
    let scale = values.fold(f64::MIN_POSITIVE, |most, value| most.max((value - values[0]).abs()));
    [(&values - values[0]) / scale, turns.cos(), (2.0 * &turns).cos(), (3.0 * &turns).cos()]
}

impl Regression {
    /// `values` has a column for each of the `functions`. It is `None` if nothing that is `wanted` varies.
    pub(crate) fn new(values: View, functions: &[&Function], wanted: View) -> Option<Self> {
        let rows = values.nrows();
        let mut all = Matrix::zeros((CURVES * functions.len(), rows));
        all.axis_chunks_iter_mut(Axis(0), CURVES).into_par_iter().enumerate().for_each(
            |(j, mut own)| {
                for (k, mut curve) in curves(values.column(j), functions[j]).into_iter().enumerate()
                {
                    curve -= curve.sum() / rows as f64;
                    for earlier in own.rows().into_iter().take(k) {
                        let along = curve.dot(&earlier);
                        curve.scaled_add(-along, &earlier);
                    }
                    let length = curve.dot(&curve).sqrt();
                    if length > 1e-8 * (rows as f64).sqrt() {
                        own.row_mut(k).assign(&(curve / length));
                    }
                }
            },
        );
        let wanted = &wanted - wanted.sum_axis(Axis(0)) / rows as f64;
        let length = wanted.pow2().sum().sqrt();
        length.is_normal().then(|| Self { curves: all, wanted: wanted / length })
    }

    /// What the functions of `set` leave of every row, when they are fitted without those that are `held_out`.
    fn residuals(&self, set: &[usize], held_out: &Range<usize>, cx: &Context) -> Result<Matrix> {
        let rows = self.wanted.nrows();
        let mut design = self.curves.select(
            Axis(0),
            &Vec::from_iter(set.iter().flat_map(|j| CURVES * j..CURVES * (j + 1))),
        );
        design
            .push_row(Vector::from_elem(rows, (rows as f64).sqrt().recip()).view())
            .expect("a value for each row");
        let mut fitted = design.clone();
        fitted.slice_mut(s![.., held_out.clone()]).fill(0.0);
        let gram = cx.backend().gram(fitted.t())? + RIDGE * Matrix::eye(design.nrows());
        let moments = cx.product(fitted.view(), self.wanted.view())?;
        let mut slopes = Matrix::zeros(moments.dim());
        cx.backend().cholesky(gram.view())?.apply(moments.view(), slopes.view_mut(), cx)?;
        Ok(&self.wanted - cx.product(design.t(), slopes.view())?)
    }

    /// Adds up to `most` functions in turn, each the one whose curves hold most of what is left.
    fn search(&self, held_out: Range<usize>, most: usize, cx: &Context) -> Result<Vec<Step>> {
        let (mut set, mut steps) = (Vec::new(), Vec::new());
        let mut left = self.residuals(&set, &held_out, cx)?;
        while set.len() < most {
            cx.check_cancelled()?;
            left.slice_mut(s![held_out.clone(), ..]).fill(0.0);
            let along = cx.product(self.curves.view(), left.view())?.pow2();
            let gains = along.axis_chunks_iter(Axis(0), CURVES).map(|own| own.sum()).enumerate();
            // Of equal functions the first is taken.
            let Some((best, _)) =
                gains.filter(|(j, _)| !set.contains(j)).min_by(|a, b| b.1.total_cmp(&a.1))
            else {
                break;
            };
            set.push(best);
            left = self.residuals(&set, &held_out, cx)?;
            let outside = left.slice(s![held_out.clone(), ..]).pow2().sum();
            steps.push(Step(best, [left.pow2().sum() - outside, outside]));
        }
        Ok(steps)
    }

    /// Whether the function is nearly one of the coordinates, which then needs no second stretch to show it.
    fn is_a_coordinate(&self, j: usize) -> bool {
        let along = self
            .curves
            .slice(s![CURVES * j..CURVES * (j + 1), ..])
            .dot(&self.wanted)
            .pow2()
            .sum_axis(Axis(0));
        along
            .iter()
            .zip(self.wanted.pow2().sum_axis(Axis(0)))
            .any(|(along, all)| *along >= SAME * all)
    }

    /// `count` functions or, without one, as many of up to `most` as improve the fit to rows that are held out. If
    /// the coordinates `are_slow`, their events may be in one stretch alone.
    pub(crate) fn choose(
        &self,
        count: Option<usize>,
        most: usize,
        are_slow: bool,
        cx: &Context,
    ) -> Result<Choice> {
        let (rows, most) = (self.wanted.nrows(), count.unwrap_or(most));
        let whole = self.search(0..0, most, cx)?;
        let before = std::iter::once(1.0).chain(whole.iter().map(|step| step.1[0]));
        let mut gains = Vec::from_iter(before.zip(&whole).map(|(before, step)| before - step.1[0]));
        let useful = count.map_or_else(
            || gains.iter().take_while(|&&gain| gain >= WORTHWHILE).count(),
            |_| whole.len(),
        );
        let fold = |fold: usize| {
            cx.step(Event::new("selecting functions", fold, FOLDS))?;
            self.search(fold * rows / FOLDS..(fold + 1) * rows / FOLDS, useful, cx)
        };
        let folds = (0..FOLDS).map(fold).collect::<Result<Vec<_>>>()?;
        let fit = |size: usize| {
            size.checked_sub(1)
                .map_or(0.0, |last| 1.0 - folds.iter().map(|steps| steps[last].1[1]).sum::<f64>())
        };
        let confirmed = (1..=useful).fold(0, |best, size| {
            if fit(size) > fit(best) + WORTHWHILE / 2.0 { size } else { best }
        });
        let evident = (1..=useful)
            .rfind(|&size| are_slow && self.is_a_coordinate(whole[size - 1].0))
            .unwrap_or(0);
        let size = if count.is_some() { useful } else { confirmed.max(evident) };
        let set = Vec::from_iter(whole[..size].iter().map(|step| step.0));
        let choosers = |&j: &usize| {
            folds.iter().filter(|steps| steps[..size].iter().any(|step| step.0 == j)).count()
        };
        gains.truncate(size);
        Ok(Choice {
            folds: set.iter().map(choosers).collect(),
            set,
            gains,
            held_out_fit: fit(size).max(0.0),
        })
    }
}
