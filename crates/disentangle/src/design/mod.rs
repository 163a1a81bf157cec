//! The dependency table laid over the signals.

mod views;

use std::ops::Range;

use crate::OutputKind;
use crate::table::{Cells, FactorSet, Structure, Testing};

/// The most signals that an output is predicted from, so that time grows linearly with the outputs.
const MAX_PEERS: usize = 24;

/// An output is noise when its peers leave more than this share of its variance.
const NOISE: f64 = 0.8;

/// Some measurements, by their positions in the design.
pub(crate) type Measurements = Vec<usize>;

#[derive(Debug, Clone)]
pub(crate) struct Design {
    pub(crate) factors: Vec<String>,
    /// For each factor: 1, unless it is a block.
    pub(crate) dimensions: Vec<usize>,
    /// The factors were found, so their names mean nothing.
    pub(crate) is_learned: bool,
    pub(crate) measurements: Vec<Measurement>,
}

/// One output as the fit reads it: a value, a classifier with a signal for each contrast, or an embedding
/// with one for each direction that is kept.
#[derive(Debug, Clone)]
pub(crate) struct Measurement {
    pub(crate) name: String,
    /// The rows of the user's table that it comes from.
    pub(crate) tasks: Vec<usize>,
    pub(crate) cells: Cells,
    pub(crate) kind: OutputKind,
    pub(crate) signals: Range<usize>,
    /// It is no copy or mean of other measurements, so it can add to a rank.
    pub(crate) counts: bool,
    /// The earlier measurement that it repeats in other units, if it does.
    pub(crate) copy_of: Option<usize>,
    /// The other outputs predict next to nothing of it, so it tests nothing.
    pub(crate) is_noise: bool,
}

impl Measurement {
    /// The factors that the fit allows it to depend on.
    pub(crate) fn factors(&self) -> FactorSet {
        self.cells.possible()
    }

    /// The most that it can add to a rank.
    pub(crate) fn rank(&self) -> usize {
        let rank = if self.kind == OutputKind::Embedding { self.signals.len() } else { 1 };
        if self.counts { rank } else { 0 }
    }
}

impl Design {
    pub(crate) fn has_unknown_cells(&self) -> bool {
        self.measurements.iter().any(|measurement| !measurement.cells.unknown().is_empty())
    }

    /// Each of `measurements`, as often as it can add to a rank.
    fn by_rank(&self, measurements: &[usize]) -> impl Iterator<Item = &Measurement> {
        let measurements = measurements.iter().map(|&i| &self.measurements[i]);
        measurements.flat_map(|measurement| {
            // An embedding with no direction beyond its factors has passed a test, as a spare output does.
            let spanned: usize = measurement.factors().iter().map(|j| self.dimensions[j]).sum();
            let is_spare =
                measurement.kind == OutputKind::Embedding && measurement.rank() == spanned;
            std::iter::repeat_n(measurement, measurement.rank() + usize::from(is_spare))
        })
    }

    /// Whether there are more outputs than it takes to fix every factor.
    pub(crate) fn has_spare_outputs(&self) -> bool {
        let ranks = self.measurements.iter().map(|measurement| measurement.rank().max(1));
        ranks.sum::<usize>() > self.dimensions.iter().sum()
    }

    pub(crate) fn structure(&self) -> Structure {
        self.structure_of(&self.measurements_where(|_| true))
    }

    pub(crate) fn structure_of(&self, measurements: &[usize]) -> Structure {
        Structure::new(
            &self.dimensions,
            self.by_rank(measurements).map(Measurement::factors).collect(),
        )
    }

    /// `unpredicted` is the share of each measurement's variance that its peers leave. A measurement that shares
    /// no factor with another need have nothing in common with them.
    pub(crate) fn mark_noise(&mut self, unpredicted: &[f64]) {
        for (index, &share) in unpredicted.iter().enumerate() {
            let its_factors = self.measurements[index].factors();
            let sharing =
                self.measurements_where(|set| !(set & its_factors).is_empty()).into_iter();
            let has_peer = sharing.filter(|&i| self.measurements[i].counts).count() > 1;
            self.measurements[index].is_noise = has_peer && share > NOISE;
        }
    }

    /// The measurements that are neither noise nor copies.
    pub(crate) fn informed(&self) -> Measurements {
        (0..self.measurements.len())
            .filter(|&i| self.measurements[i].counts && !self.measurements[i].is_noise)
            .collect()
    }

    /// For each factor, whether `witnesses` can test the table.
    pub(crate) fn testing(&self, witnesses: &[usize]) -> Vec<Testing> {
        let outputs: Vec<&str> =
            self.by_rank(witnesses).map(|measurement| measurement.name.as_str()).collect();
        self.structure_of(witnesses).testing(&outputs, &self.factors)
    }

    fn measurements_where(&self, keep: impl Fn(FactorSet) -> bool) -> Measurements {
        (0..self.measurements.len()).filter(|&i| keep(self.measurements[i].factors())).collect()
    }

    /// The factors that any of `measurements` depends on.
    pub(crate) fn factors_of(&self, measurements: &[usize]) -> FactorSet {
        measurements
            .iter()
            .fold(FactorSet::default(), |set, &i| set | self.measurements[i].factors())
    }

    pub(crate) fn signals_of(&self, measurements: &[usize]) -> Vec<usize> {
        measurements.iter().flat_map(|&i| self.measurements[i].signals.clone()).collect()
    }

    pub(crate) fn signals_of_each(&self, views: &[Measurements]) -> Vec<Vec<usize>> {
        views.iter().map(|view| self.signals_of(view)).collect()
    }

    /// The signals whose factors pass `keep`.
    pub(crate) fn signals_where(&self, keep: impl Fn(FactorSet) -> bool) -> Vec<usize> {
        self.signals_of(&self.measurements_where(keep))
    }

    /// The view V_j: the signals that do not depend on `j`.
    pub(crate) fn without(&self, j: usize) -> Vec<usize> {
        self.signals_where(|set| !set.contains(j))
    }

    /// The signals in `views` that depend on `j`.
    pub(crate) fn informative(&self, j: usize, views: &[Measurements]) -> Vec<usize> {
        let mut measurements = self.measurements_where(|set| set.contains(j));
        measurements.retain(|measurement| views.iter().any(|view| view.contains(measurement)));
        self.signals_of(&measurements)
    }

    /// The signals that `measurement` is predicted from: all others that are no copies, or if there
    /// are many, those that share a factor with it and bring in the fewest further ones.
    pub(crate) fn peers(&self, measurement: usize) -> Vec<usize> {
        let its_factors = self.measurements[measurement].factors();
        let mut others: Measurements = (0..self.measurements.len())
            .filter(|&i| i != measurement && self.measurements[i].counts)
            .collect();
        if self.signals_of(&others).len() > MAX_PEERS {
            others.retain(|&i| !(self.measurements[i].factors() & its_factors).is_empty());
            others.sort_by_key(|&i| {
                ((self.measurements[i].factors() - its_factors).len(), i.abs_diff(measurement))
            });
        }
        self.signals_of(&others).into_iter().take(MAX_PEERS).collect()
    }
}
