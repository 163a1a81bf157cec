//! Leaves out the functions that cannot be coordinates, and merges those that are the same one.

use std::f64::consts::TAU;

use levelset_core::stats::{Standardization, ranks};
use levelset_core::{Context, Matrix, Result, Seed};
use ndarray::Axis;

use crate::design::Design;
use crate::dictionary::checked_values;
use crate::scene::Scene;
use crate::spread::{deviations, root_mean_square};
use crate::{Dictionary, Reason};

const SAMPLE: usize = 1000;
/// A function travels its deviation divided by its gradient. It is near-constant below this share
/// of the longest travel, if that is also less than half of a neighbourhood's width.
const LEAST_TRAVEL: f64 = 0.1;
/// Values are unrelated to the data if a neighbourhood leaves this share of their variance.
const UNRELATED: f64 = 0.6;
/// The share of variance by which copies may differ: a rank correlation of 0.995, or for angles,
/// thermal noise of about 0.25 rad.
const COPY_RANKS: f64 = 0.01;
const COPY_ANGLES: f64 = 0.03;
/// Of copies whose alignments are this close, the earlier is kept.
const TIE: f64 = 0.995;

#[derive(Default)]
pub(crate) struct Screen {
    pub(crate) kept: Vec<usize>,
    /// Those, and the near-constant ones that are not quite constant.
    pub(crate) varying: Vec<usize>,
    /// Each with its reason, and the function that it was merged into.
    pub(crate) omitted: Vec<(usize, Reason, Option<usize>)>,
    pub(crate) spreads: Vec<f64>,
}

/// A function's values on the sample, ready for comparing.
struct Signature {
    /// With mean 0 and variance 1.
    ranks: Vec<f64>,
    /// For an angle, its unit vectors and its circular variance.
    circle: Option<(Vec<[f64; 2]>, f64)>,
}

impl Signature {
    fn new(values: &[f64], period: Option<f64>) -> Self {
        let ranks = ranks(values.into()).insert_axis(Axis(1));
        let circle = period.map(|period| {
            let turns = values.iter().map(|value| value * TAU / period);
            let units: Vec<[f64; 2]> = turns.map(|turn| [turn.cos(), turn.sin()]).collect();
            let sum = units.iter().fold([0.0; 2], |[x, y], unit| [x + unit[0], y + unit[1]]);
            let variance = 1.0 - sum[0].hypot(sum[1]) / values.len() as f64;
            (units, variance)
        });
        let ranks = Standardization::of(ranks.view()).apply(ranks.view());
        Self { ranks: ranks.iter().copied().collect(), circle }
    }

    /// Both sums of mismatch only grow, so most pairs are told apart after a few rows.
    fn is_copy(&self, other: &Self, sign: f64) -> bool {
        let rows = self.ranks.len() as f64;
        let mut squares = 0.0;
        let same_ranks = self.ranks.iter().zip(&other.ranks).all(|(a, b)| {
            squares += (a - sign * b).powi(2);
            squares <= COPY_RANKS * rows
        });
        let Some((ours, theirs)) = self.circle.as_ref().zip(other.circle.as_ref()) else {
            return same_ranks;
        };
        let (mut x, mut y, mut count) = (0.0, 0.0, 0.0);
        let allowed = COPY_ANGLES * rows * ours.1.min(theirs.1);
        same_ranks
            || ours.0.iter().zip(&theirs.0).all(|(a, b)| {
                x += a[0] * b[0] + sign * a[1] * b[1];
                y += a[1] * b[0] - sign * a[0] * b[1];
                count += 1.0;
                count - f64::sqrt(x * x + y * y) <= allowed
            })
    }
}

impl Screen {
    /// Without `strict`, only exact constants go. With `trust_stiff`, so do functions marked stiff.
    pub(crate) fn new(
        scene: &Scene,
        dictionary: &dyn Dictionary,
        design: &Design,
        (strict, trust_stiff): (bool, bool),
        seed: Seed,
        cx: &Context,
    ) -> Result<Self> {
        let functions = dictionary.functions();
        let all: Vec<usize> = (0..functions.len()).collect();
        let rows = scene.rows_of(&seed.random().distinct(scene.len(), SAMPLE));
        let values: Matrix = checked_values(dictionary, scene.data, &rows, &all, cx)?;
        let column = |j: usize| values.column(j).to_vec();
        let spread = |&j: &usize| root_mean_square(&deviations(&column(j), functions[j].period));
        let spreads: Vec<f64> = all.iter().map(spread).collect();

        let is_constant = |j: usize| spreads[j] <= 1e-13 * values[[0, j]].abs();
        let travel = |j: usize| Some(spreads[j] / design.lengths[j]).filter(|t| t.is_finite());
        let longest = all.iter().filter_map(|&j| travel(j)).fold(0.0, f64::max);
        let least = (LEAST_TRAVEL * longest).min(0.5 * design.width);
        let fault = |j: usize| match &functions[j] {
            _ if is_constant(j) => Some(Reason::NearConstant),
            _ if !strict => None,
            function if function.stiff && trust_stiff => Some(Reason::NearConstant),
            function if function.is_motion && trust_stiff => None,
            function if function.has_gradient => {
                travel(j).is_some_and(|travel| travel < least).then_some(Reason::NearConstant)
            }
            _ => (design.misfits[j].sqrt() > UNRELATED.sqrt() * spreads[j])
                .then_some(Reason::Unrelated),
        };
        let mut screen = Self::default();
        let mut groups: Vec<(Signature, Vec<usize>)> = Vec::new();
        let mut order = all.clone();
        order.sort_by_key(|&j| !functions[j].preferred);
        for j in order {
            cx.check_cancelled()?;
            if let Some(reason) = fault(j) {
                screen.omitted.push((j, reason, None));
                continue;
            }
            let own = Signature::new(&column(j), functions[j].period);
            let is_copy = |first: &Signature| own.is_copy(first, 1.0) || own.is_copy(first, -1.0);
            match groups.iter_mut().find(|(first, _)| strict && is_copy(first)) {
                Some((_, members)) => members.push(j),
                None => groups.push((own, vec![j])),
            }
        }
        for (_, members) in groups {
            let may_lead = |j: &&usize| functions[**j].preferred == functions[members[0]].preferred;
            let alignments = members.iter().take_while(may_lead).map(|&j| design.alignment(j));
            let alignments: Vec<f64> = alignments.collect();
            let best = alignments.iter().copied().fold(0.0, f64::max);
            let leader = members[alignments.iter().position(|&a| a >= TIE * best).unwrap_or(0)];
            screen.kept.push(leader);
            let copies = members.into_iter().filter(|&j| j != leader);
            screen.omitted.extend(copies.map(|j| (j, Reason::NearCopy, Some(leader))));
        }
        screen.kept.sort_unstable();
        screen.omitted.sort_unstable_by_key(|omitted| omitted.0);
        let slight =
            screen.omitted.iter().filter(|it| it.1 == Reason::NearConstant && !is_constant(it.0));
        let mut varying: Vec<usize> = slight.map(|it| it.0).chain(screen.kept.clone()).collect();
        varying.sort_unstable();
        Ok(Self { spreads, varying, ..screen })
    }
}
