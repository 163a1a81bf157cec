//! The answers that come from a [`Regression`]: the functions behind the slow coordinates, and those behind the
//! principal ones where the frames are too few for tangent spaces.

use std::f64::consts::TAU;

use levelset_core::stats::Standardization;
use levelset_core::{Context, Matrix, Result, Seed, View};
use levelset_optim::PrincipalAxes;
use ndarray::Axis;

use crate::dictionary::checked_values;
use crate::regression::{FOLDS, Regression};
use crate::run::NEGLIGIBLE_FIT;
use crate::target::Target;
use crate::time::{Pairs, memory};
use crate::{
    Dictionary, Embedded, Evidence, Explainer, Explanation, Findings, Selected, Slow, Verdict,
};

/// The most coordinates that are explained, and functions that are chosen.
const COORDINATES: usize = 10;
const FUNCTIONS: usize = 12;
/// The most rows of a regression, and values of functions.
const ROWS: usize = 50_000;
const VALUES: usize = 8_000_000;
/// A coordinate is slow if its time scale is at least this share of the lag.
const RESOLVED: f64 = 0.5;
const GOOD_FIT: f64 = 0.8;

/// Whether neighbourhoods of so many `rows` can show `dim` motions.
pub(crate) fn can_resolve(rows: usize, dim: usize) -> bool {
    dim <= 3 || (dim <= 12 && rows >= 1 << dim)
}

/// The leading principal components of `x`, by subspace iteration.
fn principal(x: View, seed: Seed, cx: &Context) -> Result<Matrix> {
    let mean = x.sum_axis(Axis(0)) / x.nrows() as f64;
    let along =
        |axes: &Matrix| Ok::<_, levelset_core::Error>(cx.product(x, axes.view())? - mean.dot(axes));
    let mut axes = seed.random().normal_matrix(x.ncols(), (2 * COORDINATES).min(x.ncols()));
    for _ in 0..5 {
        cx.check_cancelled()?;
        // The scores are centred, so x need not be.
        axes = cx.backend().qr(cx.product(x.t(), along(&axes)?.view())?.view())?.0;
    }
    let scores = along(&axes)?;
    PrincipalAxes::of(scores.view(), cx)?.scores(scores.view(), COORDINATES, cx)
}

impl Explainer {
    /// Fills `findings` with the functions that predict the coordinates `wanted`, and gives their values.
    fn regress(
        &self,
        data: View,
        wanted: View,
        dictionary: &dyn Dictionary,
        findings: &mut Findings,
        cx: &Context,
    ) -> Result<Matrix> {
        let functions = dictionary.functions();
        let offered =
            Vec::from_iter((0..functions.len()).filter(|&j| !(self.screen && functions[j].stiff)));
        let step = data.nrows().div_ceil(ROWS.min(VALUES / offered.len().max(1)));
        let rows = Vec::from_iter(
            (0..data.nrows())
                .step_by(step)
                .filter(|&row| wanted.row(row).iter().all(|own| own.is_finite())),
        );
        let values = checked_values(dictionary, data, &rows, &offered, cx)?;
        let (candidates, wanted) =
            (Vec::from_iter(offered.iter().map(|&j| &functions[j])), wanted.select(Axis(0), &rows));
        let is_possible = rows.len() >= FOLDS && !offered.is_empty();
        if let Some(regression) = is_possible
            .then(|| Regression::new(values.view(), &candidates, wanted.view()))
            .flatten()
        {
            let choice =
                regression.choose(self.n_functions, FUNCTIONS, findings.slow.is_some(), cx)?;
            let selected = |(at, &place): (usize, &usize)| Selected {
                name: candidates[place].name.clone(),
                index: offered[place],
                frequency: choice.folds[at] as f64 / FOLDS as f64,
                atoms: candidates[place].atoms.clone(),
                period: candidates[place].period,
                contribution: choice.gains[at],
                ..Selected::default()
            };
            findings.selected = choice.set.iter().enumerate().map(selected).collect();
            findings.evidence = Some(Evidence {
                global_fit: choice.held_out_fit,
                attainable_fit: 1.0,
                ..Evidence::default()
            });
            (findings.draws, findings.n_functions, findings.offered) =
                (FOLDS, choice.set.len(), offered.len());
        }
        let set = Vec::from_iter(findings.selected.iter().map(|function| function.index));
        checked_values(dictionary, data, &Vec::from_iter(0..data.nrows()), &set, cx)
    }

    /// What can be said of more motions than the rows can show.
    pub(crate) fn survey(
        &self,
        data: View,
        embedded: Option<Embedded>,
        dictionary: &dyn Dictionary,
        mut findings: Findings,
        cx: &Context,
    ) -> Result<Explanation> {
        let wanted = match embedded {
            None | Some(Embedded::Computed(_)) if self.standardize => {
                principal(Standardization::of(data).apply(data).view(), self.seed, cx)?
            }
            None | Some(Embedded::Computed(_)) => principal(data, self.seed, cx)?,
            Some(given) => Target::new(given, data, findings.intrinsic_dim, cx)?.coordinates,
        };
        findings.verdict = Verdict::TooSparse;
        findings.memory = self.restarts.as_ref().and_then(|_| memory(wanted.view(), self.seed));
        let values = self.regress(data, wanted.view(), dictionary, &mut findings, cx)?;
        Ok(Explanation { values, embedding: Some(wanted), findings })
    }

    /// The functions behind the coordinates that last longer than about the `lag`, the slowest first.
    pub(crate) fn slowest(
        &self,
        data: View,
        lag: usize,
        dictionary: &dyn Dictionary,
        mut findings: Findings,
        cx: &Context,
    ) -> Result<Explanation> {
        let pairs = Pairs::new(data.nrows(), self.restarts.as_deref().unwrap_or_default(), lag)?;
        let tica = pairs.tica(
            dictionary.kinetic_features(cx)?.as_ref().map_or(data.view(), |own| own.view()),
            cx,
        )?;
        let is_slow = |value: &&f64| {
            **value > tica.chance && pairs.time_scale(**value) >= RESOLVED * lag as f64
        };
        let count = tica
            .values
            .iter()
            .take_while(is_slow)
            .count()
            .min(self.intrinsic_dim.unwrap_or(COORDINATES));
        let time_scales =
            tica.values[..count].iter().map(|&value| pairs.time_scale(value)).collect();
        (findings.slow, findings.intrinsic_dim) =
            (Some(Slow { lag, features: tica.features(), time_scales }), count);
        if count == 0 {
            return Ok(Explanation {
                values: Matrix::zeros((data.nrows(), 0)),
                embedding: None,
                findings,
            });
        }
        let wanted = tica.coordinates(count, cx)?;
        let values = self.regress(data, wanted.view(), dictionary, &mut findings, cx)?;
        for (selected, own) in findings.selected.iter_mut().zip(values.columns()) {
            let turns = selected.period.map(|period| {
                &own * (TAU * dictionary.functions()[selected.index].symmetry as f64 / period)
            });
            let features = turns.map_or_else(
                || own.insert_axis(Axis(1)).to_owned(),
                |turns| ndarray::stack![Axis(1), turns.cos(), turns.sin()],
            );
            selected.time_scale = pairs
                .tica(features.view(), cx)?
                .values
                .first()
                .map(|&value| pairs.time_scale(value));
        }
        let mut order = Vec::from_iter(0..values.ncols());
        let time_scale = |at: usize| findings.selected[at].time_scale.unwrap_or(0.0);
        order.sort_by(|&a, &b| time_scale(b).total_cmp(&time_scale(a)));
        let fit = findings.evidence.as_ref().map_or(0.0, |evidence| evidence.global_fit);
        let given = findings.selected.iter().map(|own| own.contribution).sum::<f64>();
        findings.verdict = match fit {
            GOOD_FIT.. => Verdict::Explained,
            _ if given >= NEGLIGIBLE_FIT => Verdict::Partial,
            _ => Verdict::Nothing,
        };
        order.retain(|_| findings.verdict != Verdict::Nothing);
        findings.selected = order.iter().map(|&at| findings.selected[at].clone()).collect();
        Ok(Explanation {
            values: values.select(Axis(1), &order),
            embedding: Some(wanted),
            findings,
        })
    }
}
