//! Checks of all the factors together: each output should be a function of its own row's factors.

use std::collections::BTreeMap;

use levelset_core::{Context, Matrix, Result, Seed, Vector, View};
use ndarray::{Axis, concatenate, s};
use rayon::prelude::*;

use crate::design::Design;
use crate::regression::{RIDGE, Smoothers};
use crate::table::FactorSet;

const LANDMARKS: usize = 60;
/// The checks compare errors to about a thousandth, which needs no more rows than this.
const MAX_ROWS: usize = 6000;

/// Regresses outputs on recovered factors.
pub(crate) struct Judge<'a> {
    design: &'a Design,
    y: View<'a>,
    seed: Seed,
}

/// How well the factors explain the sources whose factors were all recovered.
#[derive(Clone)]
pub(crate) struct Explanation {
    /// For each source, the share of its variance that its own factors leave.
    pub(crate) errors: Vec<Option<f64>>,
    /// The largest fall in error from an excluded factor: the fall, the source and the factor.
    pub(crate) cross: Option<(f64, usize, usize)>,
}

impl<'a> Judge<'a> {
    pub(crate) fn new(design: &'a Design, y: View<'a>, seed: Seed) -> Self {
        Self { design, y: y.slice_move(s![..;y.nrows().div_ceil(MAX_ROWS), ..]), seed }
    }

    fn per_source(&self, by_signal: &Vector) -> Vec<f64> {
        let mean = |signals: &std::ops::Range<usize>| {
            by_signal.slice(s![signals.clone()]).sum() / signals.len() as f64
        };
        self.design.sources.iter().map(|source| mean(&source.signals)).collect()
    }

    /// For each of `sets`, every source's error when regressed on those factors.
    pub(crate) fn errors(
        &self,
        factors: &[Option<View>],
        sets: impl IntoIterator<Item = FactorSet>,
        cx: &Context,
    ) -> Result<BTreeMap<FactorSet, Vec<f64>>> {
        let known: Vec<View> = factors
            .iter()
            .flatten()
            .map(|t| t.slice(s![..;t.nrows().div_ceil(MAX_ROWS), ..]))
            .collect();
        let owners: Vec<usize> =
            (0..factors.len()).flat_map(|j| vec![j; factors[j].map_or(0, |t| t.ncols())]).collect();
        let z = concatenate(Axis(1), &known).unwrap_or_else(|_| Matrix::zeros((self.y.nrows(), 0)));
        let smoothers = Smoothers::new(z, LANDMARKS, self.seed);
        let sets: std::collections::BTreeSet<FactorSet> = sets.into_iter().collect();
        let errors = sets.into_par_iter().map(|set| {
            let columns: Vec<usize> =
                (0..owners.len()).filter(|&c| set.contains(owners[c])).collect();
            Ok((set, self.per_source(&smoothers.build(&columns, RIDGE, cx)?.errors(self.y, cx)?)))
        });
        errors.collect()
    }

    /// The sources' errors on their own factors, and with `cross` on each excluded factor too.
    pub(crate) fn explain(
        &self,
        factors: &[Option<View>],
        cross: bool,
        cx: &Context,
    ) -> Result<Explanation> {
        let known: FactorSet = (0..factors.len()).filter(|&j| factors[j].is_some()).collect();
        let rows = self.design.sources.iter().map(|source| source.depends_on).enumerate();
        let rows: Vec<(usize, FactorSet)> = rows.filter(|(_, set)| set.is_within(known)).collect();
        let zeros = |&(source, set): &(usize, FactorSet)| {
            (known - set).iter().map(move |j| (source, set, j))
        };
        let zeros: Vec<_> = rows.iter().filter(|_| cross).flat_map(zeros).collect();
        let sets = rows.iter().map(|row| row.1).chain(zeros.iter().map(|&(_, set, j)| set.with(j)));
        let errors = self.errors(factors, sets, cx)?;
        let falls = zeros.iter().map(|&(source, set, j)| {
            (errors[&set][source] - errors[&set.with(j)][source], source, j)
        });
        let own = |(i, source): (usize, &crate::design::Source)| {
            source.depends_on.is_within(known).then(|| errors[&source.depends_on][i])
        };
        Ok(Explanation {
            errors: self.design.sources.iter().enumerate().map(own).collect(),
            cross: falls.max_by(|a, b| a.0.total_cmp(&b.0)),
        })
    }

    /// For each source, its error when regressed on all the others: about its noise.
    pub(crate) fn noise(&self, cx: &Context) -> Result<Vec<f64>> {
        let smoothers = Smoothers::new(self.y.to_owned(), LANDMARKS, self.seed);
        let noise = self.design.sources.par_iter().map(|source| {
            let others: Vec<usize> =
                (0..self.y.ncols()).filter(|i| !source.signals.contains(i)).collect();
            let own = self.y.slice(s![.., source.signals.clone()]);
            Ok(smoothers.build(&others, RIDGE, cx)?.errors(own, cx)?.sum() / own.ncols() as f64)
        });
        noise.collect()
    }
}

impl Explanation {
    pub(crate) fn total_error(&self) -> f64 {
        self.errors.iter().flatten().sum()
    }

    /// It passes with room to spare.
    pub(crate) fn is_clean(&self) -> bool {
        self.cross.is_none_or(|(fall, ..)| fall <= super::CLEAN_CROSS)
    }

    /// The cross check passes, or has nothing to test.
    pub(crate) fn respects_the_zeros(&self) -> bool {
        self.cross.is_none_or(|(fall, ..)| fall <= super::LIMITS.cross)
    }
}
