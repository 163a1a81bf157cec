//! Choosing a factor's views: sets of outputs that can each compute it, and that share no other factor.
//!
//! A *gauge* is an output that the table gives to one factor alone. It lies in every V_k, so each of
//! those would reproduce it, noise and all. Gauges are therefore kept apart, as views of their own.

use std::collections::BTreeSet;

use super::{Design, Measurements};
use crate::table::FactorSet;

/// A view takes in neighbouring factors up to this many. Their outputs steady it, but each further
/// dimension coarsens its regression.
const VIEW_FACTORS: usize = 4;
/// Where a view cannot do with so few factors, the whole of V_k is used, which other factors share.
const MOST_VIEW_FACTORS: usize = 8;
/// Views beyond those that are needed are added up to this number, so that more outputs have a say.
const WANTED_VIEWS: usize = 6;
const MAX_GAUGE_VIEWS: usize = 4;

/// Those of `views` that hold no other.
fn least(mut views: Vec<Measurements>) -> Vec<Measurements> {
    views.sort();
    views.dedup();
    let holds = |big: &Measurements, small: &Measurements| {
        big != small && small.iter().all(|i| big.binary_search(i).is_ok())
    };
    views.iter().filter(|view| !views.iter().any(|other| holds(view, other))).cloned().collect()
}

/// The outputs that views of one factor are drawn from.
struct Pool<'a> {
    design: &'a Design,
    factor: usize,
    measurements: Measurements,
}

impl Pool<'_> {
    fn within(&self, factors: FactorSet) -> Measurements {
        let fits = |i: &usize| self.design.measurements[*i].factors().is_within(factors);
        self.measurements.iter().copied().filter(fits).collect()
    }

    fn determines(&self, view: &[usize]) -> bool {
        self.design.structure_of(view).determined().contains(self.factor)
    }

    /// 0 if `view` does not determine the factor, 2 if it does without any one output, and else 1.
    fn grade(&self, view: &[usize]) -> usize {
        let twice = self.design.structure_of(view).determined_twice();
        usize::from(self.determines(view)) + usize::from(twice.contains(self.factor))
    }

    fn rows(&self) -> BTreeSet<FactorSet> {
        self.measurements.iter().map(|&i| self.design.measurements[i].factors()).collect()
    }

    /// Few factors of `allowed`, from `start` on, whose outputs reach `grade`. Those outside `used`
    /// are preferred, and only they are taken in for steadiness.
    fn grow(
        &self,
        start: FactorSet,
        allowed: FactorSet,
        used: FactorSet,
        grade: usize,
    ) -> Option<FactorSet> {
        let (rows, mut factors) = (self.rows(), start);
        while factors.len() <= MOST_VIEW_FACTORS {
            let enough = self.grade(&self.within(factors)) >= grade;
            let touching = rows.iter().filter(|row| !(**row & factors).is_empty());
            let wider = touching
                .map(|&row| row | factors)
                .filter(|wider| *wider != factors && wider.is_within(allowed))
                .filter(|wider| !enough || wider.len() <= VIEW_FACTORS)
                .filter(|&wider| !enough || ((wider - factors) & used).is_empty())
                .min_by_key(|&wider| {
                    let outputs = std::cmp::Reverse(self.within(wider).len());
                    (wider.len(), (wider & used).len(), outputs)
                });
            match wider {
                Some(wider) => factors = wider,
                None => return enough.then_some(factors),
            }
        }
        None
    }

    /// Small views, so that every other factor is left out of one. Each V_k must determine the factor.
    fn local_views(&self) -> Vec<Measurements> {
        let all = FactorSet::first(self.design.factors.len());
        let itself = FactorSet::from_iter([self.factor]);
        let own_rows: Vec<FactorSet> =
            self.rows().into_iter().filter(|row| row.contains(self.factor)).collect();
        let neighbours = own_rows.iter().fold(itself, |set, &row| set | row) - itself;
        let (mut views, mut in_all, mut used) = (Vec::new(), all - itself, FactorSet::default());
        while let Some(k) = (in_all & neighbours).iter().chain(in_all.iter()).next() {
            let whole = all.without(k);
            let grade = self.grade(&self.within(whole));
            let apart = (!views.is_empty()).then(|| self.grow(itself, all - in_all, used, grade));
            let factors = apart.flatten().or_else(|| self.grow(itself, whole, used, grade));
            let factors = factors.unwrap_or(whole);
            (in_all, used) = (in_all & factors, (used | factors) - itself);
            views.push(factors);
        }
        for row in own_rows {
            let unheard = !views.iter().any(|&view| row.is_within(view));
            if unheard && views.len() < WANTED_VIEWS && row.len() <= VIEW_FACTORS {
                let grown = self.grow(row, all, used, 2);
                let small = grown.filter(|view| view.len() <= VIEW_FACTORS && *view != all);
                used = used | small.unwrap_or_default();
                views.extend(small);
            }
        }
        views.into_iter().map(|factors| self.within(factors)).collect()
    }
}

impl Design {
    /// The measurements for factor `j`. Copies are left out. So is noise, unless only it makes the
    /// table identify `j`.
    fn usable(&self, j: usize) -> Measurements {
        let informed = self.informed();
        let enough = informed.len() == self.measurements.len()
            || self.structure_of(&informed).identifiable().contains(j);
        let counts = |&i: &usize| self.measurements[i].counts;
        if enough { informed } else { (0..self.measurements.len()).filter(counts).collect() }
    }

    /// The gauges of `j`, each as a view, or dealt into a few views if there are many.
    pub(crate) fn gauges(&self, j: usize) -> Vec<Measurements> {
        let mut gauges = self.usable(j);
        gauges.retain(|&i| self.measurements[i].factors() == FactorSet::from_iter([j]));
        let dealt =
            |first: usize| gauges[first..].iter().copied().step_by(MAX_GAUGE_VIEWS).collect();
        (0..gauges.len().min(MAX_GAUGE_VIEWS)).map(dealt).collect()
    }

    /// The views of `j`. Its gauges are among them only if the other outputs do not identify it.
    pub(crate) fn views(&self, j: usize) -> Vec<Measurements> {
        let mut measurements = self.usable(j);
        measurements.retain(|&i| !self.measurements[i].factors().without(j).is_empty());
        let pool = Pool { design: self, factor: j, measurements };
        let others = FactorSet::first(self.factors.len()).without(j);
        let whole = others.iter().map(|k| pool.within(others.without(k).with(j)));
        let whole: Vec<Measurements> = whole.filter(|view| pool.determines(view)).collect();
        if whole.len() == others.len() && !others.is_empty() {
            return least(if others.len() > VIEW_FACTORS { pool.local_views() } else { whole });
        }
        let mut views = self.gauges(j);
        let room = if views.is_empty() { whole.len() } else { WANTED_VIEWS - views.len() };
        views.extend(least(whole).into_iter().take(room));
        if views.is_empty() { vec![self.measurements_where(|_| true)] } else { views }
    }

    /// Whether one of `views` of s > 1 dimensions has fewer than s + 2 outputs, and so may fold.
    pub(crate) fn has_thin_view(&self, views: &[Measurements]) -> bool {
        views.iter().any(|view| {
            let dimension: usize = self.factors_of(view).iter().map(|j| self.dimensions[j]).sum();
            dimension > 1 && self.by_rank(view).count() < dimension + 2
        })
    }
}
